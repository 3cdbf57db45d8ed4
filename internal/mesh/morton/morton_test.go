package morton

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/thor-world/thorctl/internal/base/vecmath"
)

func TestRadixSort(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, count := range []int{0, 1, smallSort, 1000, 3 * largeBlock} {
		for _, mask := range []uint64{0, 7, 1<<63 | 0xff00, 1<<64 - 1} {
			items := make([]uint64, count)
			for i := range items {
				items[i] = random.Uint64() & mask
			}
			want := slices.Sorted(slices.Values(items))
			if radixSort(t.Context(), items); !slices.Equal(items, want) {
				t.Errorf("%d items under the mask %#x are out of order", count, mask)
			}
		}
	}
}

func TestVerticesGroupsEqualPositions(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	// One far vertex puts all the others in a single cell, which needs its own grid.
	for _, far := range []float32{1, 1e9} {
		positions, distinct := []float32{far, 0, 0}, map[vecmath.Vec3f]bool{{X: far}: true}
		for range 50000 {
			p := vecmath.V(float32(random.IntN(30)), float32(random.IntN(30)), float32(random.IntN(30)))
			positions, distinct[p] = append(positions, p.X, p.Y, p.Z), true
		}
		order, starts := Vertices(t.Context(), positions)
		if len(starts)-1 != len(distinct) || len(slices.Compact(slices.Sorted(slices.Values(order)))) != len(positions)/3 {
			t.Fatalf("%d positions, want %d, or the order misses a vertex", len(starts)-1, len(distinct))
		}
		var path float32
		for p := range len(starts) - 1 {
			coincident := order[starts[p]:starts[p+1]]
			at := vecmath.At(positions, int(coincident[0]))
			if !slices.IsSorted(coincident) || at != vecmath.At(positions, int(coincident[len(coincident)-1])) {
				t.Fatalf("%v are not one position's vertices in their own order", coincident)
			}
			if p > 0 {
				path += min(at.Sub(vecmath.At(positions, int(order[starts[p-1]]))).Len(), 100)
			}
		}
		if mean := path / float32(len(distinct)); mean > 2.5 {
			t.Errorf("neighbours in the order are %v apart", mean)
		}
	}
}

func TestTrianglesDropsThoseWithNoArea(t *testing.T) {
	point := []uint32{3, 2, 1, 0, 3}
	got := Triangles(t.Context(), []uint32{0, 1, 2 /**/, 0, 1, 4 /**/, 1, 2, 3}, point)
	if want := []uint32{2, 0}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestSortTrianglesIsStable(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for _, count := range []uint32{4, 5000} {
		places := make([]Place, 2*count)
		for v := range places {
			vertex := random.Uint32N(count)
			places[v] = Place{vertex, vertex * 3 / 4}
		}
		var indices []uint32
		var want [][]uint32
		for range 2*largeBlock + 7 {
			v := []uint32{random.Uint32N(2 * count), random.Uint32N(2 * count), random.Uint32N(2 * count)}
			indices = append(indices, v...)
			if a, b, c := places[v[0]], places[v[1]], places[v[2]]; a.Point != b.Point && b.Point != c.Point && c.Point != a.Point {
				want = append(want, []uint32{a.Vertex, b.Vertex, c.Vertex})
			}
		}
		slices.SortStableFunc(want, func(a, b []uint32) int { return int(slices.Min(a)) - int(slices.Min(b)) })
		if !slices.Equal(SortTriangles(t.Context(), indices, places, int(count)), slices.Concat(want...)) {
			t.Errorf("the triangles of %d vertices are out of order", count)
		}
	}
}

func TestBoundsHoldEveryPoint(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	for _, count := range []int{0, 1, 256, 300, 40000} {
		positions := make([]float32, 3*count)
		for i := range positions {
			positions[i] = 5 + float32(random.NormFloat64())
		}
		if got, want := Bounds(t.Context(), positions), vecmath.Bounds(positions); got != want {
			t.Errorf("%d points: got %v, want %v", count, got, want)
		}
	}
}
