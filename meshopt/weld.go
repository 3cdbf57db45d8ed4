package meshopt

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/thor-world/thorctl/internal/base/memory"
	"github.com/thor-world/thorctl/internal/base/parallel"
	"github.com/thor-world/thorctl/internal/mesh/morton"
)

// Weld merges the vertices of a triangle list that agree in their position and
// in their row of attributes. Each vertex has a finite x, y and z in positions,
// and stride bytes of attributes, which may be none. Quantize both first, so that
// rounding noise keeps no vertices apart.
//
// It returns the triangles, less those with two corners at one position, and
// for each new vertex the first old one that became it. Both are in spatial
// order, as Reorder wants them.
func Weld(ctx context.Context, indices []uint32, positions []float32, attributes []byte, stride int) (welded, kept []uint32) {
	triangleCount(indices) // panics on a partial one
	if len(positions)%3 != 0 || stride < 0 || len(attributes) != len(positions)/3*stride {
		panic(fmt.Sprintf("meshopt: %d coordinates do not go with %d bytes of attributes at a stride of %d", len(positions), len(attributes), stride))
	}
	order, starts := morton.Vertices(ctx, positions)
	rows := attributeRows{attributes, stride}
	isFirst := memory.Make[bool](len(order))
	firstVertices := parallel.Map(ctx, len(starts)-1, parallel.Grain, func(lo, hi int) int {
		return rows.markDistinct(order, starts[lo:hi+1], isFirst)
	})
	count := 0
	for i, distinct := range firstVertices {
		firstVertices[i], count = count, count+distinct
	}

	kept = memory.MakeDirty[uint32](count)
	places := memory.MakeDirty[morton.Place](len(order))
	parallel.Ranges(ctx, len(starts)-1, parallel.Grain, func(lo, hi int) {
		next := uint32(firstVertices[lo/parallel.Grain])
		for point := lo; point < hi; point++ {
			for i := starts[point]; i < starts[point+1]; i++ {
				if isFirst[i] {
					kept[next] = order[i]
					next++
				}
				places[order[i]] = morton.Place{Vertex: next - 1, Point: uint32(point)}
			}
		}
	})
	return morton.SortTriangles(ctx, indices, places, count), kept
}

type attributeRows struct {
	data   []byte
	stride int
}

// markDistinct sorts the vertices at each of some points by their attributes, marks
// the first of each run of equal ones, and returns how many it has marked.
func (r attributeRows) markDistinct(order, starts []uint32, isFirst []bool) (count int) {
	for point, start := range starts[:len(starts)-1] {
		isFirst[start] = true
		count++
		coincident := order[start:starts[point+1]]
		if len(coincident) == 1 || !r.sort(coincident) {
			continue
		}
		for i := 1; i < len(coincident); i++ {
			differs := r.compare(coincident[i-1], coincident[i]) != 0
			isFirst[int(start)+i] = differs
			count += int(oneIf[int32](differs))
		}
	}
	return count
}

// sort is stable, and reports whether any two vertices may differ.
func (r attributeRows) sort(vertices []uint32) (differ bool) {
	if len(vertices) > 16 {
		slices.SortStableFunc(vertices, r.compare)
		return true
	}
	for i, v := range vertices {
		for ; i > 0; i-- {
			order := r.compare(vertices[i-1], v)
			differ = differ || order != 0
			if order <= 0 {
				break
			}
			vertices[i] = vertices[i-1]
		}
		vertices[i] = v
	}
	return differ
}

// compare is [bytes.Compare] of two rows, which is slow on so few bytes.
func (r attributeRows) compare(a, b uint32) int {
	i, k, end := int(a)*r.stride, int(b)*r.stride, int(a)*r.stride+r.stride
	for ; i+4 <= end; i, k = i+4, k+4 {
		if x, y := binary.BigEndian.Uint32(r.data[i:i+4]), binary.BigEndian.Uint32(r.data[k:k+4]); x != y {
			return int(oneIf[int32](x > y))*2 - 1
		}
	}
	if i == end {
		return 0
	}
	return bytes.Compare(r.data[i:end], r.data[k:k+end-i])
}
