package geometry

import (
	"bytes"
	"context"
	"errors"
	"math"
	"reflect"
	"slices"
	"testing"

	"github.com/thor-world/thorctl/internal/base/parallel"
	"github.com/thor-world/thorctl/internal/base/vecmath"
	"github.com/thor-world/thorctl/internal/scene"
	"github.com/thor-world/thorctl/internal/scene/scenetest"
	"github.com/thor-world/thorctl/lod"
	"github.com/thor-world/thorctl/meshopt"
	"github.com/thor-world/thorctl/provenance"
)

func TestWeldMergesWhatQuantizesAlike(t *testing.T) {
	// Two unindexed triangles on a lattice of whole numbers, and a third that is
	// narrower than a step. Vertices 3 and 4 are slightly off 0 and 2.
	//
	//	5───2,4
	//	│ ╱ │
	//	0,3─1
	positions := []float32{
		0, 0, 0, 8, 0, 0, 8, 8, 0,
		0.2, 0, 0, 8, 7.9, 0, 0, 8, 0,
		0, 0, 0, 0.1, 0, 0, 8, 0, 0,
	}
	for name, test := range map[string]struct {
		u        float32 // of vertex 4
		vertices int
	}{"rounding noise": {1e-6, 4}, "a texture seam": {0.5, 5}} {
		p := triangles(positions, 0, 1, 2, 3, 4, 5, 6, 7, 8)
		uvs := make([]float32, 2*9)
		uvs[2*4] = test.u
		p.Attributes = append(p.Attributes, scene.Attribute{Name: "TEXCOORD_0", Width: 2, Values: uvs})
		g := build(t, p, specOf(t, p, 1), Policy{})
		if level := g.Levels[0]; level.Triangles != 2 || g.Degenerate != 1 || level.Attributes[0].Stream.Count != test.vertices {
			t.Errorf("%s: %d triangles, %d degenerate, on %d vertices", name, level.Triangles, g.Degenerate, level.Attributes[0].Stream.Count)
		}
	}
}

func TestWeldSharesNoMemoryWithItsSource(t *testing.T) {
	for _, mode := range []scene.Mode{scene.Points, scene.Lines, scene.Triangles} {
		p := hills(8)
		p.Mode = mode
		spec := specOf(t, p, 0)
		want := build(t, p, spec, threeLevels)
		w := Weld(t.Context(), p, nil, nil, spec)
		clear(p.Indices)
		for _, a := range p.Attributes {
			clear(a.Values)
		}
		if got, err := w.Build(t.Context(), threeLevels, Hooks{}); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("mode %d: clearing the source changed the build (error %v)", mode, err)
		}
	}
}

func TestLevelsFollowThePolicy(t *testing.T) {
	p := hills(24)
	spec := specOf(t, p, 0)
	g := build(t, p, spec, threeLevels)
	if len(g.Levels) != 3 || g.Stopped != "" {
		t.Fatalf("got levels of %v triangles, stopped by %q", triangleCounts(g), g.Stopped)
	}
	for i, level := range g.Levels {
		if want := int(threeLevels.Ratios[i] * float64(p.TriangleCount())); level.Triangles > want || level.Triangles < want-2 {
			t.Errorf("level %d has %d triangles, want %d", i, level.Triangles, want)
		}
		if level.WorldError > threeLevels.Errors[i]*spec.Lattice.Side || i > 0 && level.WorldError <= g.Levels[i-1].WorldError {
			t.Errorf("level %d has an error of %v", i, level.WorldError)
		}
		// The coarsest level is drawn first, so only the middle one can share vertices.
		if shares := level.Attributes == nil; shares != (i == 1) {
			t.Errorf("level %d: sharing the vertices of level 0 is %v", i, shares)
		}
		indices, vertices := decodeIndices(t, level.Indices), g.StreamsOf(i)[0].Count
		if len(indices) != 3*level.Triangles || int(slices.Max(indices)) >= vertices {
			t.Errorf("level %d has %d indices, up to %d, for %d vertices", i, len(indices), slices.Max(indices), vertices)
		}
	}
}

// A level that indexed the wrong vertices would have triangles that cross the sheet.
func TestEveryLevelCoversTheSurfaceOnce(t *testing.T) {
	p := hills(24)
	g := build(t, p, specOf(t, p, 0), threeLevels)
	for i, level := range g.Levels {
		attributes := level.Attributes
		if attributes == nil {
			attributes = g.Levels[0].Attributes
		}
		positions := decodeAttribute(t, attributes[0])
		at := func(v uint32) vecmath.Vec3 { return vecmath.At(positions, int(v)).Float64().Scale(g.Scale) }
		var signed, unsigned float64 // areas, seen from above
		for v := range slices.Chunk(decodeIndices(t, level.Indices), 3) {
			area := at(v[1]).Sub(at(v[0])).Cross(at(v[2]).Sub(at(v[0]))).Y / 2
			signed += area
			unsigned += math.Abs(area)
		}
		if math.Abs(signed-1) > 0.01 || math.Abs(unsigned-1) > 0.01 {
			t.Errorf("level %d covers an area of %v, of which %v faces up; want 1", i, unsigned, signed)
		}
	}
}

func TestWhatEndsAChain(t *testing.T) {
	p := hills(24) // 1152 triangles
	spec := specOf(t, p, 0)

	policy := threeLevels
	policy.MinTriangles = 600
	if g := build(t, p, spec, policy); len(g.Levels) != 2 || g.Levels[1].Triangles < 598 || g.Stopped != "" {
		t.Errorf("with a minimum of 600: levels of %v triangles, stopped by %q", triangleCounts(g), g.Stopped)
	}
	policy = threeLevels
	policy.Errors = []float64{0, 1e-7, 1e-7}
	if g := build(t, p, spec, policy); len(g.Levels) != 1 || g.Stopped != lod.ErrorLimit {
		t.Errorf("with a strict limit: levels of %v triangles, stopped by %q", triangleCounts(g), g.Stopped)
	}
	joined := slices.Repeat([]Sharing{Joined}, p.VertexCount())
	g, err := Weld(t.Context(), p, joined, nil, spec).Build(t.Context(), threeLevels, Hooks{})
	if err != nil || len(g.Levels) != 1 || g.Stopped != lod.LockedBorders {
		t.Errorf("with every vertex joined to another primitive: got %+v, %v", g, err)
	}
}

func TestALongLockedBorderLeavesTheInsideItsTriangles(t *testing.T) {
	p := scenetest.Surface(scenetest.Hills).Mesh(100, 8)
	shared := make([]Sharing, p.VertexCount())
	for v := range shared {
		if row := v / 101; row == 0 || row == 8 {
			shared[v] = Joined
		}
	}
	policy := Policy{Ratios: []float64{1, 0.5, 0.1}, Errors: []float64{0, 1, 1}}
	g, err := Weld(t.Context(), p, shared, nil, specOf(t, p, 0)).Build(t.Context(), policy, Hooks{})
	if err != nil {
		t.Fatal(err)
	}
	if counts := triangleCounts(g); len(counts) != 3 || counts[2] < 280 || counts[2] > 202+80 || g.Stopped != lod.LockedBorders {
		t.Errorf("the levels have %v triangles, and were stopped by %q", counts, g.Stopped)
	}
}

func TestPointsAndLinesHaveOneLevel(t *testing.T) {
	p := triangles([]float32{4, 0, 0, 0, 0, 0, 2, 0, 0}, 0, 1, 1, 2)
	p.Mode = scene.Lines
	g := build(t, p, specOf(t, p, 1), threeLevels)
	if len(g.Levels) != 1 || !slices.Equal(decodeIndices(t, g.Levels[0].Indices), p.Indices) ||
		!slices.Equal(decodeAttribute(t, g.Levels[0].Attributes[0]), p.Positions()) {
		t.Errorf("lines became %+v", g.Levels)
	}
	p.Mode, p.Indices = scene.Points, []uint32{0, 1, 2}
	g = build(t, p, specOf(t, p, 1), threeLevels)
	inMortonOrder := []float32{0, 0, 0, 2, 0, 0, 4, 0, 0}
	if len(g.Levels) != 1 || len(g.StreamsOf(0)) != 1 || !slices.Equal(decodeAttribute(t, g.Levels[0].Attributes[0]), inMortonOrder) {
		t.Errorf("points became %+v", g.Levels)
	}
}

func TestIndicesNeverUseThePrimitiveRestartValue(t *testing.T) {
	for vertices, stride := range map[uint32]int{65535: 2, 65536: 4} {
		indices := []uint32{0, 1, vertices - 1}
		s := indexStream(meshopt.Triangles, indices, int(vertices))
		if s.Stride != stride || !slices.Equal(decodeIndices(t, s), indices) {
			t.Errorf("%d vertices give %+v, want a stride of %d", vertices, s, stride)
		}
	}
}

func TestCompressRoundTrip(t *testing.T) {
	elements := []byte{0, 0, 0, 0, 1, 0, 0, 0, 9, 0, 0, 0}
	for _, like := range []meshopt.Stream{
		{Mode: meshopt.Attributes, Stride: 4}, {Mode: meshopt.Triangles, Stride: 4}, {Mode: meshopt.Indices, Stride: 2},
	} {
		if got := mustDecode(t, Compress(t.Context(), like, elements, 1)); !bytes.Equal(got, elements) {
			t.Errorf("mode %s decodes as %v", like.Mode, got)
		}
	}
}

func TestStagesAreTheSameForAnyJobs(t *testing.T) {
	p := hills(24)
	spec := specOf(t, p, 0)
	stages := func(jobs int) map[string][]provenance.Digest {
		ctx, digests := parallel.WithJobs(t.Context(), jobs), map[string][]provenance.Digest{}
		hooks := Hooks{Stage: func(name string, d provenance.Digest) { digests[name] = append(digests[name], d) }}
		if _, err := Weld(ctx, p, nil, nil, spec).Build(ctx, threeLevels, hooks); err != nil {
			t.Fatal(err)
		}
		return digests
	}
	one := stages(1)
	for _, name := range []string{"weld", "simplify", "fit", "measure", "encode"} {
		if len(one[name]) == 0 {
			t.Errorf("the stage %q was not reported", name)
		}
	}
	if !reflect.DeepEqual(one, stages(5)) {
		t.Error("one job and five differ")
	}
}

func TestBuildStopsWhenCancelled(t *testing.T) {
	p := hills(8)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := Weld(ctx, p, nil, nil, specOf(t, p, 0)).Build(ctx, threeLevels, Hooks{Progress: func(float64) { cancel() }})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
