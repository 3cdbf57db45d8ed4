package meshopt

import (
	"context"

	"github.com/thor-world/thorctl/internal/base/memory"
	"github.com/thor-world/thorctl/internal/base/parallel"
)

// Reorder orders a mesh's triangles and vertices so that they compress well and
// reuse a GPU's vertex cache. It returns the triangles in the new numbering, and
// for each new vertex the old one. Vertices are numbered by first use, and unused
// ones are dropped. Triangles keep their winding but may start at another corner.
//
// Every index must be below vertexCount. Any order will do, but it does best with
// a spatial one such as Morton's: it works on long runs of triangles in parallel,
// and takes pieces that share no edge in the order given.
func Reorder(ctx context.Context, indices []uint32, vertexCount int) (reordered, order []uint32) {
	size := patchIndices(indices)
	reordered = memory.MakeDirty[uint32](len(indices))
	patchVertices := parallel.Map(ctx, len(indices), size, func(lo, hi int) []uint32 {
		p := newPatch(indices[lo:hi], vertexCount)
		p.orderAsStrips(reordered[lo:hi])
		vertices := memory.MakeDirty[uint32](len(p.global))
		for v, index := range p.global {
			vertices[p.vertices[v].number] = index
		}
		patches.Put(p)
		return vertices
	})

	// A vertex that patches share takes its number from the first of them.
	order = memory.Make[uint32](min(vertexCount, len(indices)))[:0]
	numbers := memory.Make[uint32](vertexCount) // plus one
	for _, vertices := range patchVertices {
		for i, v := range vertices {
			if numbers[v] == 0 {
				order = append(order, v)
				numbers[v] = uint32(len(order))
			}
			vertices[i] = numbers[v] - 1
		}
	}
	parallel.Ranges(ctx, len(indices), size, func(lo, hi int) {
		vertices := patchVertices[lo/size]
		for i, v := range reordered[lo:hi] {
			reordered[lo+i] = vertices[v]
		}
	})
	return reordered, order
}

// ReorderTriangles is [Reorder] for triangles whose vertices must keep their
// numbers, such as a coarser level that shares the vertices of a finer one.
func ReorderTriangles(ctx context.Context, indices []uint32, vertexCount int) []uint32 {
	reordered := memory.MakeDirty[uint32](len(indices))
	parallel.Ranges(ctx, len(indices), patchIndices(indices), func(lo, hi int) {
		p := newPatch(indices[lo:hi], vertexCount)
		p.orderAsClusters(reordered[lo:hi])
		patches.Put(p)
	})
	return reordered
}

// patchIndices returns the number of indices that cuts a mesh into even patches.
func patchIndices(indices []uint32) int {
	triangles := max(1, triangleCount(indices))
	return 3 * parallel.Blocks(triangles, parallel.Blocks(triangles, maxPatchTriangles))
}

// maxPatchTriangles is the most triangles that are ordered together. Vertices on the
// border of a patch cost bytes: half of this size adds 0.4% to a mesh.
const maxPatchTriangles = 1 << 17
