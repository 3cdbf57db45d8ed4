package geometry

import (
	"testing"

	"github.com/thor-world/thorctl/internal/base/vecmath"
	"github.com/thor-world/thorctl/internal/scene"
	"github.com/thor-world/thorctl/internal/scene/scenetest"
	"github.com/thor-world/thorctl/internal/testutil"
)

// flatTile returns a unit square of n by n quads.
func flatTile(tb testing.TB, n int, placements ...vecmath.Affine) PlacedMesh {
	primitives := []*scene.Primitive{scenetest.Surface(func(u, v float64) vecmath.Vec3 { return vecmath.V(u, 0, 1-v) }).Mesh(n, n)}
	return PlacedMesh{primitives, NewLattice(tb.Context(), primitives, 0), placements}
}

func TestABorderIsTheEdgesThatAreShared(t *testing.T) {
	at := scenetest.Translation
	for name, test := range map[string]struct {
		other  PlacedMesh
		points [2]int
	}{
		"a whole side":       {flatTile(t, 8, at(1, 0, 0)), [2]int{9, 9}},
		"half of one":        {flatTile(t, 8, at(1, 0, 0.5)), [2]int{5, 5}},
		"a finer neighbour":  {flatTile(t, 16, at(1, 0, 0)), [2]int{9, 9}},
		"rounded transforms": {flatTile(t, 8, at(1.00001, 0, 0)), [2]int{9, 9}},
		"a corner":           {flatTile(t, 8, at(1, 0, 1)), [2]int{}},
		"nowhere":            {flatTile(t, 8, vecmath.Affine{}), [2]int{}},
	} {
		borders := FindBorders(t.Context(), []PlacedMesh{flatTile(t, 8, at(0, 0, 0)), test.other})
		testutil.Equal(t, name, [2]int{len(borders[0].Points) / 3, len(borders[1].Points) / 3}, test.points)
	}
}

func TestARaggedMeshSharesOnlyThePointsThatAgreeExactly(t *testing.T) {
	strip := func(z float64) PlacedMesh {
		primitives := []*scene.Primitive{scenetest.Surface(func(u, v float64) vecmath.Vec3 { return vecmath.V(100*u, 0, 1-v) }).Mesh(100, 1)}
		return PlacedMesh{primitives, NewLattice(t.Context(), primitives, 0), []vecmath.Affine{scenetest.Translation(0, 0, z)}}
	}
	for z, points := range map[float64]int{1: 101, 1.005: 0} {
		testutil.Equal(t, "points", len(FindBorders(t.Context(), []PlacedMesh{strip(0), strip(z)})[0].Points)/3, points)
	}
}

func TestABorderGetsNoMoreDigitsThanItHas(t *testing.T) {
	for x, step := range map[float32]float64{6: 2, 7: 1, 7.01: 1, 7.3: 0.25} {
		testutil.Equal(t, "step", Lattice{Step: 2, Side: 100}.Refined(0.25, []float32{0, 4, x}).Step, step)
	}
}

func TestTheLastOfVeryManyPlacementsIsFoundToShareABorder(t *testing.T) {
	const n = 64
	tile := flatTile(t, n)
	for i := range 2 * placedPointBudget / (4 * n) {
		tile.Placements = append(tile.Placements, scenetest.Translation(0, 0, float64(2*i)))
	}
	tile.Placements = append(tile.Placements, scenetest.Translation(1, 0, 0).Mul(tile.Placements[len(tile.Placements)-1]))
	testutil.Equal(t, "points", len(FindBorders(t.Context(), []PlacedMesh{tile})[0].Points)/3, 2*(n+1))
}

func BenchmarkFindBorders(b *testing.B) {
	grid := func(i int) vecmath.Affine { return scenetest.Translation(float64(i%400), 0, float64(i/400)) }
	instanced, separate := []PlacedMesh{flatTile(b, 32)}, make([]PlacedMesh, 20_000)
	for i := range 200_000 {
		instanced[0].Placements = append(instanced[0].Placements, grid(i))
	}
	for i := range separate {
		separate[i] = flatTile(b, 7, grid(i))
	}
	for name, meshes := range map[string][]PlacedMesh{"instances": instanced, "meshes": separate} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				FindBorders(b.Context(), meshes)
			}
		})
	}
}
