package soup

import (
	"math"
	"slices"

	"github.com/thor-world/thorctl/internal/diag"
	"github.com/thor-world/thorctl/internal/geom"
	"github.com/thor-world/thorctl/internal/scene"
)

// Flatten returns one mesh in world space, named after its node, for each time
// that the scene draws one. Tangents are left as they were.
func Flatten(s *scene.Scene) ([]scene.Mesh, error) {
	var meshes []scene.Mesh
	for _, node := range s.Nodes {
		if node.Mesh == nil {
			continue
		}
		placements := []geom.Affine{node.World}
		if len(node.Instances) > 0 {
			placements = nil
			for _, instance := range node.Instances {
				placements = append(placements, node.World.Mul(instance))
			}
		}
		for _, placement := range placements {
			mesh := scene.Mesh{Name: node.Name}
			for _, p := range node.Mesh.Primitives {
				if len(p.Indices) == 0 {
					continue
				}
				p = place(p, placement)
				if slices.ContainsFunc(p.Positions(), NotFinite) {
					return nil, diag.New("not-finite", "", "node "+Quote([]byte(node.Name)),
						"its world positions overflow 32-bit floats").WithFix("reduce its scale")
				}
				mesh.Primitives = append(mesh.Primitives, p)
			}
			meshes = append(meshes, mesh)
		}
	}
	return meshes, nil
}

// NotFinite reports whether x is infinite or NaN.
func NotFinite(x float32) bool { return !(math.Abs(float64(x)) <= math.MaxFloat32) }

func place(p *scene.Primitive, placement geom.Affine) *scene.Primitive {
	if placement == geom.Identity() {
		return p
	}
	out := *p
	out.Attributes = slices.Clone(p.Attributes)
	forNormals := placement.Linear.ForNormals()
	for i, attribute := range out.Attributes {
		switch attribute.Name {
		case scene.Position:
			out.Attributes[i].Values = mapped(attribute.Values, placement.Apply)
		case scene.Normal:
			out.Attributes[i].Values = mapped(attribute.Values, func(n geom.Vec3) geom.Vec3 {
				return firstDirection(forNormals.Apply(n))
			})
		}
	}
	if p.Mode == scene.Triangles && placement.Linear.Det() < 0 {
		out.Indices = slices.Clone(p.Indices)
		for triangle := range slices.Chunk(out.Indices, 3) {
			triangle[1], triangle[2] = triangle[2], triangle[1]
		}
	}
	return &out
}

func mapped(vectors []float32, f func(geom.Vec3) geom.Vec3) []float32 {
	out := make([]float32, len(vectors))
	for i := range len(vectors) / 3 {
		f(geom.At(vectors, i).Wide()).Narrow().Put(out, i)
	}
	return out
}
