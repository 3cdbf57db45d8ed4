package meshopt

import (
	"context"

	"github.com/thor-world/thorctl/internal/parallel"
)

// Reorder orders a mesh's triangles and vertices so that they compress well.
// It returns the triangles in the new numbering, and for each new vertex the old
// one. Vertices are numbered by first use, and unused ones are dropped.
func Reorder(ctx context.Context, indices []uint32, vertexCount int) (reordered, order []uint32) {
	reordered = ReorderTriangles(ctx, indices, vertexCount)
	renumbered := make([]uint32, vertexCount)
	for i, v := range reordered {
		if renumbered[v] == 0 {
			order = append(order, v)
			renumbered[v] = uint32(len(order))
		}
		reordered[i] = renumbered[v] - 1
	}
	return reordered, order
}

// ReorderTriangles orders triangles whose vertices [Reorder] has numbered.
func ReorderTriangles(ctx context.Context, indices []uint32, _ int) []uint32 {
	out := make([]uint32, len(indices))
	parallel.Ranges(ctx, len(indices), 3*patchSize, func(lo, hi int) {
		p := patches.Get().(*patch)
		defer patches.Put(p)
		p.load(indices[lo:hi])
		done := make([]bool, (hi-lo)/3)
		for seed := range done {
			for stack := []corner{corner(4 * seed)}; len(stack) > 0; {
				c := stack[len(stack)-1]
				stack = stack[:len(stack)-1]
				if c == noCorner || done[c.triangle()] {
					continue
				}
				done[c.triangle()] = true
				out[lo], out[lo+1], out[lo+2] = p.global[p.vertex[c]], p.global[p.vertex[c.next()]], p.global[p.vertex[c.previous()]]
				lo += 3
				stack = append(stack, p.opposite[c], p.opposite[c.previous()], p.opposite[c.next()])
			}
		}
	})
	return out
}
