package geometry

import (
	"math"
	"slices"
	"testing"

	"github.com/thor-world/thorctl/internal/base/vecmath"
	"github.com/thor-world/thorctl/internal/scene/scenetest"
	"github.com/thor-world/thorctl/internal/testutil"
)

func TestARunIsSplitOnlyIfItsBoxIsHollow(t *testing.T) {
	for name, test := range map[string]struct {
		surface scenetest.Surface
		counts  []int
	}{
		"hills":              {scenetest.Hills, []int{2048}},
		"a floor and a wall": {func(u, v float64) vecmath.Vec3 { return vecmath.V(min(2*u, 1), max(2*u-1, 0), v) }, []int{1024, 1024}},
	} {
		p := test.surface.Mesh(32, 32)
		k := newPartitioner(t.Context(), p.Positions(), p.Indices)
		triangles := k.leaves(t.Context())[0]
		before := slices.Clone(triangles)
		runs := k.splitHollowRuns(triangles, []run{{nil, len(triangles)}})
		if !slices.EqualFunc(runs, test.counts, func(r run, count int) bool { return math.Abs(float64(r.count-count)) <= 64 }) {
			t.Errorf("%s: the runs are %v", name, runs)
		}
		testutil.Equal(t, name, slices.Sorted(slices.Values(triangles)), before)
	}
}
