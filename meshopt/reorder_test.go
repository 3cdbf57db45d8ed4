package meshopt

import (
	"slices"
	"testing"

	"github.com/thor-world/thorctl/internal/base/parallel"
)

func sortedTriangles(indices []uint32) [][3]uint32 {
	return slices.SortedFunc(slices.Values(canonicalRotations(indices)), compareTriples)
}

// checkReorder checks that both orders keep every triangle and its winding, and
// that Reorder numbers each used vertex once, by first use.
func checkReorder(t *testing.T, indices []uint32, vertexCount int) {
	t.Helper()
	want := sortedTriangles(indices)
	if !slices.Equal(sortedTriangles(ReorderTriangles(t.Context(), indices, vertexCount)), want) {
		t.Error("ReorderTriangles changed the triangles")
	}
	reordered, order := Reorder(t.Context(), indices, vertexCount)
	var next uint32
	for i, v := range reordered {
		if v > next {
			t.Fatalf("vertex %d is used before vertex %d", v, next)
		}
		next = max(next, v+1)
		reordered[i] = order[v]
	}
	if !slices.Equal(sortedTriangles(reordered), want) {
		t.Error("Reorder changed the triangles")
	}
	if used := slices.Compact(slices.Sorted(slices.Values(indices))); len(order) != len(used) {
		t.Errorf("the order has %d vertices, want %d", len(order), len(used))
	}
}

func TestReorderKeepsTheMesh(t *testing.T) {
	rng := seeded(1)
	checkReorder(t, nil, 0)
	checkReorder(t, []uint32{9, 4, 7}, 12)
	for _, vertexCount := range []uint32{1, 3, 8, 50, 5000} {
		checkReorder(t, soup(rng, 1000, vertexCount), int(vertexCount))
	}
	checkReorder(t, soup(rng, 30000, 3<<tagBits), 3<<tagBits) // in which some pairs of edges are false
	var fan, book []uint32
	for i := range uint32(3000) {
		fan = append(fan, 0, i+1, i+2)
		book = append(book, i%2, 1-i%2, i+2) // every page on one edge
	}
	checkReorder(t, fan, 3002)
	checkReorder(t, book, 3002)

	grid, vertexCount := mortonGrid(rng, 190) // two patches
	checkReorder(t, grid, vertexCount)
	loose := make([]uint32, 3*maxPatchTriangles) // the most vertices that a patch can have
	for i := range loose {
		loose[i] = uint32(len(loose) - 1 - i)
	}
	checkReorder(t, loose, len(loose))
}

func TestReorderIsTheSameForAnyJobs(t *testing.T) {
	grid, vertexCount := mortonGrid(seeded(2), 260)
	run := func(jobs int) []uint32 {
		ctx := parallel.WithJobs(t.Context(), jobs)
		reordered, order := Reorder(ctx, grid, vertexCount)
		return slices.Concat(reordered, order, ReorderTriangles(ctx, grid, vertexCount))
	}
	if !slices.Equal(run(1), run(5)) {
		t.Error("the order depends on how the work is shared")
	}
}

// cacheMisses returns the vertices that a GPU with a queue of 16 would transform.
func cacheMisses(indices []uint32) int {
	var cache fifo[uint32]
	for _, v := range indices {
		if cache.find(v, 0, 16) < 0 {
			cache.push(v)
		}
	}
	return cache.pushed
}

func TestReorderSavesBytes(t *testing.T) {
	const side = 120
	rng := seeded(3)
	grid, vertexCount := mortonGrid(rng, side)
	fine, order := Reorder(t.Context(), grid, vertexCount)

	// The coarse level uses every second row and column of the fine one's vertices.
	numbers := make([]uint32, vertexCount)
	for number, v := range order {
		numbers[v] = uint32(number)
	}
	coarse, _ := mortonGrid(rng, side/2)
	for i, v := range coarse {
		coarse[i] = numbers[v/(side/2+1)*2*(side+1)+v%(side/2+1)*2]
	}

	for _, level := range []struct {
		name    string
		indices []uint32
		most    float64
	}{{"fine", fine, 1.2}, {"coarse", ReorderTriangles(t.Context(), coarse, vertexCount), 2.1}} {
		triangles := float64(len(level.indices) / 3)
		size, misses := float64(len(EncodeTriangles(level.indices)))/triangles, float64(cacheMisses(level.indices))/triangles
		if size > level.most || misses > 1.05 {
			t.Errorf("a %s triangle takes %.2f bytes and %.2f cache misses", level.name, size, misses)
		}
	}
}

func BenchmarkReorderAndEncode(b *testing.B) {
	grid, vertexCount := mortonGrid(seeded(4), 256)
	for b.Loop() {
		reordered, _ := Reorder(b.Context(), grid, vertexCount)
		EncodeTriangles(reordered)
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(grid)/3), "ns/triangle")
}
