package geometry

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/thor-world/thorctl/internal/base/lanes"
	"github.com/thor-world/thorctl/internal/scene"
	"github.com/thor-world/thorctl/meshopt"
)

func TestArraysPackAsSingleElementsDo(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	values := []float32{0, 0, 0, 1, 0, 0, -1, -1, 0.5 / 16, -0.5 / 16, -1.5 / 16, 1, 3e38, 3e38, 0, 1}
	for range 4 * 300 {
		values = append(values, float32(random.NormFloat64()))
	}
	got, want := make([]byte, 4*len(values)), make([]byte, 4*len(values))
	packTangents(got, 16, values)
	for n, v := range lanes.Quads(values) {
		meshopt.PackOctahedral(want[16*n:][:4], v[0], v[1], v[2], handedness(v[3]), normalBits)
	}
	if !bytes.Equal(got, want) {
		t.Error("the tangents differ")
	}
	values[12], values[13] = 1<<18, -1<<18
	exponentialPacker(2, 16, -4)(got, 8, values)
	for i, x := range values {
		meshopt.PackExponential(want[4*i:], x, -4)
	}
	if !bytes.Equal(got, want) {
		t.Error("the exponential values differ")
	}
}

func TestValuesOnACoarseGridTakeFewBytes(t *testing.T) {
	// One of them lies off the grid in the second set, which therefore keeps every bit.
	p := hills(64)
	onGrid := slices.Clone(p.Attribute(scene.TexCoord + "0").Values)
	for i := range onGrid {
		onGrid[i] = float32(math.Round(float64(onGrid[i])*64))/64 - 0.25
	}
	offGrid := slices.Clone(onGrid)
	offGrid[0], offGrid[1] = 1.0/4096, 1.0/4096
	p.Attributes = []scene.Attribute{p.Attributes[0], {Name: "TEXCOORD_0", Width: 2, Values: onGrid}, {Name: "TEXCOORD_1", Width: 2, Values: offGrid}}
	attributes := build(t, p, specOf(t, p, 0), Policy{}).Levels[0].Attributes
	for i, a := range attributes[1:] {
		if got := decodeAttribute(t, a); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(p.Attributes[i+1].Values))) {
			t.Errorf("%s has changed", a.Name)
		}
	}
	if few, all := len(attributes[1].Stream.Data), len(attributes[2].Stream.Data); 2*few > all {
		t.Errorf("the grid takes %d bytes, and %d with a value off it", few, all)
	}
}
