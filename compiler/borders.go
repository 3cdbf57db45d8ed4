package compiler

import (
	"context"

	"github.com/thor-world/thorctl/internal/base/parallel"
	"github.com/thor-world/thorctl/internal/base/vecmath"
	"github.com/thor-world/thorctl/internal/mesh/geometry"
	"github.com/thor-world/thorctl/internal/scene"
)

// joinBorders finds the borders that meshes share where their source places them, so no edit
// changes one. Equal meshes get the borders of them all, so that they stay one geometry.
func (index *sourceIndex) joinBorders(ctx context.Context, s *scene.Scene) {
	meshes, numbers := meshesOf(s)
	type content struct {
		vertices string
		lattice  geometry.Lattice
	}
	var contents orderedSet[content]
	var placed []geometry.PlacedMesh
	placedAs := make([]int, len(meshes))
	for i, mesh := range meshes {
		var vertices []byte
		var lattice geometry.Lattice
		for _, spec := range index.Meshes[i].variant(noTransform).Specs {
			vertices, lattice = append(vertices, spec.Vertices[:]...), spec.Lattice
		}
		placedAs[i] = contents.add(content{string(vertices), lattice})
		if placedAs[i] == len(placed) {
			placed = append(placed, geometry.PlacedMesh{Primitives: mesh.Primitives, Lattice: lattice})
		}
	}
	rest := s.Rest()
	for i := range s.Nodes {
		node := &s.Nodes[i]
		if node.Mesh == nil {
			continue
		}
		placements := node.WorldMatrices()
		if node.Skin != nil {
			placements = []vecmath.Affine{rest.MeshFrame(i)}
		}
		mesh := &placed[placedAs[numbers[node.Mesh]]]
		mesh.Placements = append(mesh.Placements, placements...)
	}

	borders := geometry.FindBorders(ctx, placed)
	parallel.For(ctx, len(meshes), func(i int) {
		if border := borders[placedAs[i]]; border.Points != nil {
			index.Meshes[i].setBorder(ctx, meshes[i], border)
		}
	})
}

func (m *meshInfo) setBorder(ctx context.Context, mesh *scene.Mesh, border geometry.Border) {
	m.Border = border.Points
	for _, v := range m.Variants {
		points := m.borderIn(v.Transform)
		for k := range v.Specs {
			v.Specs[k].Lattice = v.Specs[k].Lattice.Refined(border.Step, points)
		}
		shared := m.sharedVertices(ctx, v.Specs[0].Lattice, primitivesOf(mesh, v.Transform), v.Transform)
		for k := range v.Specs {
			if shared[k] != nil {
				v.Specs[k].Shared = geometry.DigestSlice(ctx, shared[k])
			}
		}
	}
}

// sharedVertices marks those of primitivesOf that meet another primitive, or another mesh.
func (m *meshInfo) sharedVertices(ctx context.Context, lattice geometry.Lattice, primitives []*scene.Primitive, transform bakedTransform) [][]geometry.Sharing {
	shared := lattice.SharedVertices(ctx, primitives)
	lattice.Pin(ctx, shared, primitives[:len(m.Primitives)], m.borderIn(transform))
	return shared
}

func (m *meshInfo) borderIn(transform bakedTransform) []float32 {
	border := &scene.Primitive{Mode: scene.Points, Attributes: []scene.Attribute{{Name: scene.Position, Width: 3, Values: m.Border}}}
	return border.Transformed(vecmath.Affine{Linear: vecmath.Mat3FromArray(transform)}).Positions()
}
