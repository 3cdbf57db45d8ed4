package morton

import (
	"context"
	"math/bits"

	"github.com/thor-world/thorctl/internal/base/lanes"
	"github.com/thor-world/thorctl/internal/base/memory"
	"github.com/thor-world/thorctl/internal/base/parallel"
)

// A Place is where a vertex comes in Morton order: its new number, and that of its position.
type Place struct{ Vertex, Point uint32 }

// SortTriangles returns triangles in their vertices' new numbers, which are below count, and
// ordered by the lowest. Those with two corners at one point cover nothing, and are left out.
func SortTriangles(ctx context.Context, indices []uint32, places []Place, count int) []uint32 {
	// They are scattered into buckets that fit a core's cache, and each of those is then sorted.
	shift := max(bits.Len(uint(count))-digitBits, digitBits)
	buckets := count>>shift + 1
	triangles := lanes.Triples(indices)
	cursors := memory.Make[uint32](parallel.Blocks(len(triangles), largeBlock) * buckets)
	parallel.Ranges(ctx, len(triangles), largeBlock, func(lo, hi int) {
		countBuckets(cursors[lo/largeBlock*buckets:][:buckets], triangles[lo:hi], places, uint(shift))
	})
	starts := make([]uint32, buckets+1)
	for bucket := range buckets {
		at := starts[bucket]
		for i := bucket; i < len(cursors); i += buckets {
			cursors[i], at = at, at+cursors[i]
		}
		starts[bucket+1] = at
	}
	sorted := memory.MakeDirty[uint32](3 * int(starts[buckets]))
	parallel.Ranges(ctx, len(triangles), largeBlock, func(lo, hi int) {
		scatter(lanes.Triples(sorted), cursors[lo/largeBlock*buckets:][:buckets], triangles[lo:hi], places, uint(shift))
	})
	parallel.For(ctx, buckets, func(bucket int) {
		sorter := bucketSorters.Get()
		defer bucketSorters.Put(sorter)
		first := bucket << shift
		sorter.sort(lanes.Triples(sorted)[starts[bucket]:starts[bucket+1]], uint32(first), min(1<<shift, count-first))
	})
	return sorted
}

func hasArea(a, b, c Place) bool {
	return a.Point != b.Point && b.Point != c.Point && c.Point != a.Point
}

func countBuckets(counts []uint32, triangles [][3]uint32, places []Place, shift uint) {
	for i := range triangles {
		t := &triangles[i]
		if a, b, c := places[t[0]], places[t[1]], places[t[2]]; hasArea(a, b, c) {
			counts[Lowest(a.Vertex, b.Vertex, c.Vertex)>>(shift&31)]++
		}
	}
}

func scatter(out [][3]uint32, cursors []uint32, triangles [][3]uint32, places []Place, shift uint) {
	for i := range triangles {
		t := &triangles[i]
		if a, b, c := places[t[0]], places[t[1]], places[t[2]]; hasArea(a, b, c) {
			cursor := &cursors[Lowest(a.Vertex, b.Vertex, c.Vertex)>>(shift&31)]
			to := &out[*cursor]
			*cursor++
			to[0], to[1], to[2] = a.Vertex, b.Vertex, c.Vertex
		}
	}
}

// Lowest is min without a branch, which the compiler would choose where the result is an index.
func Lowest(a, b, c uint32) uint32 {
	x := int64(a) - int64(b)
	x = int64(b) + x&(x>>63) - int64(c)
	return c + uint32(x&(x>>63))
}

type bucketSorter struct {
	cursors  []uint32
	unsorted [][3]uint32
}

var bucketSorters memory.Pool[bucketSorter]

// sort is a counting sort of triangles whose lowest vertices are among so many, from first on.
func (s *bucketSorter) sort(triangles [][3]uint32, first uint32, count int) {
	s.cursors, s.unsorted = memory.Zeroed(s.cursors, count), memory.Resized(s.unsorted, len(triangles))
	cursors, unsorted := s.cursors, s.unsorted
	memory.Copy(unsorted, triangles)
	for i := range unsorted {
		t := &unsorted[i]
		cursors[Lowest(t[0], t[1], t[2])-first]++
	}
	at := uint32(0)
	for v, count := range cursors {
		cursors[v], at = at, at+count
	}
	for i := range unsorted {
		a, b, c := unsorted[i][0], unsorted[i][1], unsorted[i][2]
		cursor := &cursors[Lowest(a, b, c)-first]
		to := &triangles[*cursor]
		*cursor++
		to[0], to[1], to[2] = a, b, c
	}
}
