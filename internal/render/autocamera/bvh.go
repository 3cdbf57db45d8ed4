package autocamera

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"github.com/thor-world/thorctl/internal/base/vecmath"
	"github.com/thor-world/thorctl/internal/scene"
)

type triangle [3]vecmath.Vec3

// A bvh is a node of a bounding volume hierarchy: a box around a few triangles, or around other nodes.
type bvh struct {
	box       vecmath.Box[float64]
	triangles []triangle
	children  []bvh
	// contents, unless nil, stands for both. It builds them when a ray first meets the box.
	contents func() *bvh
}

// newBVH bounds each mesh, and within it halves of halves. Meshes list their triangles in a coherent order, so they
// need no sorting for so few rays. Those nearest to the rays come first, so that most that walls hide are never built.
func newBVH(s *scene.Scene, near vecmath.Vec3) bvh {
	var meshes []bvh
	for _, node := range s.Nodes {
		for _, placement := range node.WorldMatrices() {
			for _, p := range node.Mesh.Primitives {
				if p.TriangleCount() > 0 {
					contents := sync.OnceValue(func() *bvh { return new(buildBVH(placedTriangles(p, placement))) })
					meshes = append(meshes, bvh{box: placedBox(p, placement), contents: contents})
				}
			}
		}
	}
	return groupMeshes(meshes, near)
}

// groupMeshes halves them across the longer side of their floor plan, again and again.
func groupMeshes(meshes []bvh, near vecmath.Vec3) bvh {
	const groupSize = 4
	all := parentOf(meshes...)
	if size := all.box.Max.Sub(all.box.Min); len(meshes) > groupSize {
		slices.SortStableFunc(meshes, func(a, b bvh) int {
			if size.X > size.Z {
				return cmp.Compare(a.box.Centre().X, b.box.Centre().X)
			}
			return cmp.Compare(a.box.Centre().Z, b.box.Centre().Z)
		})
		all.children = []bvh{groupMeshes(meshes[:len(meshes)/2], near), groupMeshes(meshes[len(meshes)/2:], near)}
	}
	gap := func(b *bvh) float64 {
		return max(b.box.Min.X-near.X, near.X-b.box.Max.X, b.box.Min.Z-near.Z, near.Z-b.box.Max.Z)
	}
	slices.SortStableFunc(all.children, func(a, b bvh) int { return cmp.Compare(gap(&a), gap(&b)) })
	return all
}

func placedTriangles(p *scene.Primitive, placement vecmath.Affine) []triangle {
	positions := p.Positions()
	points := make([]vecmath.Vec3, p.VertexCount())
	for v := range points {
		points[v] = placement.Apply(vecmath.At(positions, v).Float64())
	}
	triangles := make([]triangle, p.TriangleCount())
	for i := range 3 * len(triangles) {
		triangles[i/3][i%3] = points[p.Indices[i]]
	}
	return triangles
}

// placedBox holds all of placedTriangles, since rounding is monotonic.
func placedBox(p *scene.Primitive, placement vecmath.Affine) vecmath.Box[float64] {
	own, placed := vecmath.EmptyBox[float64](), vecmath.EmptyBox[float64]()
	positions := p.Positions()
	for v := range p.VertexCount() {
		own.Add(vecmath.At(positions, v).Float64())
	}
	for _, corner := range own.Corners() {
		placed.Add(placement.Apply(corner))
	}
	return placed
}

func buildBVH(triangles []triangle) bvh {
	const leafSize = 16
	if half := len(triangles) / 2; len(triangles) > leafSize {
		return parentOf(buildBVH(triangles[:half]), buildBVH(triangles[half:]))
	}
	b := bvh{box: vecmath.EmptyBox[float64](), triangles: triangles}
	for _, t := range triangles {
		for _, corner := range t {
			b.box.Add(corner)
		}
	}
	return b
}

func parentOf(children ...bvh) bvh {
	b := bvh{box: vecmath.EmptyBox[float64](), children: children}
	for i := range children {
		b.box = b.box.Union(children[i].box)
	}
	return b
}

// A ray has a direction of length 1, and ends at the nearest hit so far.
type ray struct {
	origin, direction vecmath.Vec3
	length            float64
}

// intersect shortens a ray to the first face that it meets, from either side.
func (b *bvh) intersect(r *ray) {
	if !r.hitsBox(&b.box) {
		return
	}
	if b.contents != nil {
		b.contents().intersect(r)
	}
	for i := range b.children {
		b.children[i].intersect(r)
	}
	for i := range b.triangles {
		r.length = min(r.length, r.distanceTo(&b.triangles[i]))
	}
}

// hitsBox is the slab test.
func (r *ray) hitsBox(box *vecmath.Box[float64]) bool {
	near, far := 0.0, r.length
	clip := func(from, along, low, high float64) bool {
		if along == 0 {
			return low <= from && from <= high
		}
		if along < 0 {
			low, high = high, low
		}
		if in := (low - from) / along; in > near {
			near = in
		}
		if out := (high - from) / along; out < far {
			far = out
		}
		return near <= far
	}
	return clip(r.origin.Y, r.direction.Y, box.Min.Y, box.Max.Y) && clip(r.origin.X, r.direction.X, box.Min.X, box.Max.X) && clip(r.origin.Z, r.direction.Z, box.Min.Z, box.Max.Z)
}

// distanceTo is Möller and Trumbore's test, with a little slack so that no ray slips between two faces.
func (r *ray) distanceTo(t *triangle) float64 {
	const slack = 1e-9
	ab, ac, offset := t[1].Sub(t[0]), t[2].Sub(t[0]), r.origin.Sub(t[0])
	p, q := r.direction.Cross(ac), offset.Cross(ab)
	if det := ab.Dot(p); det != 0 {
		u, v, distance := offset.Dot(p)/det, r.direction.Dot(q)/det, ac.Dot(q)/det
		if u >= -slack && v >= -slack && u+v <= 1+slack && distance >= 0 {
			return distance
		}
	}
	return math.Inf(1)
}
