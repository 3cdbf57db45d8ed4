package placement

import (
	"slices"
	"testing"

	"github.com/thor-world/thorctl/internal/geom"
	"github.com/thor-world/thorctl/internal/scene/scenetest"
)

func ring(place geom.Affine) (triangles []triangle) {
	mesh := scenetest.Surface(scenetest.Torus).Mesh(24, 8)
	for three := range slices.Chunk(mesh.Indices, 3) {
		var t triangle
		for i, index := range three {
			t[i] = place.Apply(geom.At(mesh.Positions(), int(index)).Wide())
		}
		triangles = append(triangles, t)
	}
	return triangles
}

func TestHalvingFindsWhatEveryPairWould(t *testing.T) {
	a, everywhere, outcomes := ring(geom.Identity()), padded(geom.Box[float64]{}, 8), map[bool]int{}
	for step := range 24 {
		// One ring passes through the other, and for a while they are linked and do not touch.
		b := ring(geom.Compose(geom.Vec3{X: float64(step) / 7}, geom.AxisAngle(geom.Vec3{X: 1}, 90), geom.V(1.0, 1, 1)))
		want := crossWithin(t.Context(), a, b, everywhere, 0)
		if outcomes[want]++; cross(t.Context(), a, b, everywhere) != want {
			t.Errorf("at step %d it is not %v", step, want)
		}
	}
	if len(outcomes) != 2 {
		t.Errorf("the outcomes were %v", outcomes)
	}
}
