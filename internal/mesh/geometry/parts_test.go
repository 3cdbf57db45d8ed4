package geometry

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/thor-world/thorctl/internal/format/soup"
	"github.com/thor-world/thorctl/internal/scene"
)

// No two pieces are joined at first, so only searches find those that share a position.
func TestPartsAreJudgedWhole(t *testing.T) {
	outcomes := map[bool]int{}
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		const pieces, places = 40, 24
		p := &parts{joined: soup.NewUnionFind(pieces), searched: make([]bool, pieces)}
		whole := soup.NewUnionFind(pieces + places)
		before, after := make([]float64, pieces), make([]float64, pieces)
		for piece := range uint32(pieces) {
			for range 1 + seed%2 {
				place := random.Uint32N(places)
				p.positions, p.pieceOf = append(p.positions, vec{X: float32(place)}), append(p.pieceOf, piece)
				whole.Union(piece, pieces+place)
			}
			before[piece], after[piece] = 1, 1
			if random.IntN(12) == 0 {
				after[piece] += float64(random.NormFloat64() / 4)
			}
		}
		var sums [pieces][2]float64
		for piece := range uint32(pieces) {
			sum := &sums[whole.Find(piece)]
			sum[0], sum[1] = sum[0]+before[piece], sum[1]+after[piece]
		}
		want := true
		for _, sum := range sums {
			want = want && math.Abs(sum[1]-sum[0]) <= areaTolerance*sum[0]
		}
		if got := p.keepAreas(t.Context(), before, after); got != want {
			t.Fatalf("seed %d: got %v, want %v", seed, got, want)
		}
		outcomes[want]++
	}
	if outcomes[true] < 30 || outcomes[false] < 30 {
		t.Errorf("the outcomes are one-sided: %v", outcomes)
	}
}

func TestAMeshIsClosedWhateverItsVertices(t *testing.T) {
	solid := triangles([]float32{0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 1}, 0, 2, 1, 0, 1, 3, 1, 2, 3, 2, 0, 3)
	faceted := solid.WithVertices(solid.Indices, []uint32{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11})
	faceted.Positions()[0] = float32(math.Copysign(0, -1))
	for name, test := range map[string]struct {
		p    *scene.Primitive
		want bool
	}{"a solid": {solid, true}, "a faceted one": {faceted, true}, "one with a hole": {faceted.WithIndices(faceted.Indices[3:]), false}, "hills": {hills(9), false}} {
		if got := isClosed(t.Context(), test.p); got != test.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
