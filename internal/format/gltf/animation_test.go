package gltf

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/thor-world/thorctl/internal/base/vecmath"
	"github.com/thor-world/thorctl/internal/scene"
	"github.com/thor-world/thorctl/internal/scene/scenetest"
)

var walk = scene.ClipID{Name: "walk"}

func nodeChannel(path string) string { return `{"node":0,"path":"` + path + `"}` }

func pointerChannel(pointer string) string {
	return `{"path":"pointer","extensions":{"KHR_animation_pointer":{"pointer":"` + pointer + `"}}}`
}

// clipOf returns the document's member for one clip of one channel.
func clipOf(target, sampler string) string {
	return `"animations":[{"name":"walk","channels":[{"sampler":0,"target":` + target + `}],"samplers":[{` + sampler + `}]}]`
}

// keyframed has two times in accessor 1, two vectors in 2, a spline's six in 3, two numbers in 4 and two booleans in 5.
func keyframed() *fixture {
	return triangle().array("SCALAR", []float32{0, 2}).array("VEC3", []float32{0, 0, 0, 4, 0, 0}).
		array("VEC3", []float32{9, 9, 9, 0, 0, 0, 0, 4, 0, 0, 0, 0, 4, 0, 0, 9, 9, 9}).array("SCALAR", []float32{0.25, 0.75}).array("SCALAR", []uint8{1, 0})
}

func TestInterpolations(t *testing.T) {
	for sampler, want := range map[string][]vecmath.Vec3{
		`"output":2`:                               {{}, {X: 1}, {X: 2}, {X: 4}},
		`"output":2,"interpolation":"STEP"`:        {{}, {}, {}, {X: 4}},
		`"output":3,"interpolation":"CUBICSPLINE"`: {{}, {X: 0.625, Y: 1.125}, {X: 2, Y: 1}, {X: 4}},
	} {
		s := keyframed().with(clipOf(nodeChannel("translation"), `"input":1,`+sampler)).read(t)
		for i, time := range []float64{-1, 0.5, 1, 3} {
			same(t, s.At(walk, time).World(0).Translation, want[i])
		}
		same(t, mustRead(t, mustWrite(t, s)), s)
	}
}

// animated has a channel of a pointer for each kind of object. Two nodes have the light.
func animated() *fixture {
	var channels []string
	for _, c := range []struct {
		pointer string
		sampler int
	}{
		{"/nodes/1/extensions/KHR_node_visibility/visible", 1}, {"/materials/1/alphaCutoff", 0}, {"/cameras/1/perspective/yfov", 0},
		{"/extensions/KHR_lights_punctual/lights/0/intensity", 0}, {"/meshes/0/weights", 0}, {"/extensions/ACME_fog/density", 0},
	} {
		channels = append(channels, fmt.Sprintf(`{"sampler":%d,"target":%s}`, c.sampler, pointerChannel(c.pointer)))
	}
	const light = `"extensions":{"KHR_lights_punctual":{"light":0}}`
	return keyframed().primitive(`"material":1,"targets":[{"POSITION":0}]`).
		with(`"materials":[{},{"name":"leaf"}],"cameras":[{},{"type":"perspective"}],"scenes":[{"nodes":[0,1]}],
		"nodes":[{"mesh":0,` + light + `},{"camera":1,` + light + `}],"extensions":{"ACME_fog":{"density":1},"KHR_lights_punctual":{"lights":[{"type":"point"}]}},
		"animations":[{"name":"walk","channels":[` + strings.Join(channels, ",") + `],"samplers":[{"input":1,"output":4},{"input":1,"output":5,"interpolation":"STEP"}]}]`)
}

func TestPointersFollowWhatTheyAnimate(t *testing.T) {
	s := animated().read(t)
	same(t, warnings(s), []string(nil))
	same(t, []bool{s.At(walk, 1).Drawn(1), s.At(walk, 2).Drawn(1)}, []bool{true, false})
	same(t, drawsIn(s.At(walk, 1))[0].Positions()[3], float32(1.5))

	file := written(t, s)
	var pointers []string
	for _, c := range file.Animations[0].Channels {
		pointers = append(pointers, c.Target.Extensions.Pointer.Pointer)
	}
	slices.Sort(pointers)
	same(t, pointers, []string{
		"/cameras/0/perspective/yfov", "/extensions/ACME_fog/density", "/extensions/KHR_lights_punctual/lights/0/intensity",
		"/extensions/KHR_lights_punctual/lights/1/intensity", "/materials/0/alphaCutoff", "/nodes/0/weights", "/nodes/1/extensions/KHR_node_visibility/visible",
	})
	same(t, file.ExtensionsUsed, []string{"ACME_fog", animationPointer, lightsPunctual, nodeVisibility})
}

func TestBadChannelsAreLeftOut(t *testing.T) {
	for want, clip := range map[string]string{
		"a rotation needs one VEC4 for each keyframe":            clipOf(nodeChannel("rotation"), `"input":1,"output":2`),
		"its 2 values do not match its 2 keyframes":              clipOf(nodeChannel("scale"), `"input":1,"output":2,"interpolation":"CUBICSPLINE"`),
		"its weights do not match the morph targets of nodes[0]": clipOf(nodeChannel("weights"), `"input":1,"output":4`),
		`a node has no "colour"`:                                 clipOf(nodeChannel("colour"), `"input":1,"output":2`),
		"it refers to accessors[9], but the file has 7":          clipOf(nodeChannel("scale"), `"input":1,"output":9`),
		"it refers to nodes[5], but the file has 1":              clipOf(`{"node":5,"path":"scale"}`, `"input":1,"output":2`),
		"it refers to cameras[2], but the file has 0":            clipOf(pointerChannel("/cameras/2/perspective/yfov"), `"input":1,"output":4`),
		"a keyframe is NaN or infinite":                          clipOf(nodeChannel("scale"), `"input":6,"output":2`),
		`"/asset/version" is nothing that can be animated`:       clipOf(pointerChannel("/asset/version"), `"input":1,"output":4`),
		`"/extensions/ACME_a/b" is in no extension that is kept`: clipOf(pointerChannel("/extensions/ACME_a/b"), `"input":1,"output":4`),
	} {
		s := keyframed().array("SCALAR", []float32{0, nan}).with(clip).read(t)
		if len(s.Warnings) != 1 || s.Warnings[0].Code != "dropped-channel" || s.Warnings[0].Text != want+", so the channel is left out" {
			t.Errorf("got %q, want %s", warnings(s), want)
		}
		same(t, len(s.Nodes[0].Channels)+len(s.Channels), 0)
	}
}

func TestKeyframesAreSortedByTime(t *testing.T) {
	s := triangle().array("SCALAR", []float32{0, 2, 1}).array("VEC3", corners).with(clipOf(nodeChannel("translation"), `"input":1,"output":2`)).read(t)
	same(t, s.At(walk, 1).World(0).Translation, vecmath.Vec3{Y: 1})
	same(t, s.At(walk, 2).World(0).Translation, vecmath.Vec3{X: 1})
	if len(s.Warnings) != 1 || s.Warnings[0].Code != "keyframe-order" {
		t.Errorf("got %q", warnings(s))
	}
}

func TestTwoKeyframesAtOneTimeStayAJump(t *testing.T) {
	s := triangle().array("SCALAR", []float32{0, 1, 1}).array("VEC3", corners).with(clipOf(nodeChannel("translation"), `"input":1,"output":2`)).read(t)
	same(t, s.At(walk, 1).World(0).Translation, vecmath.Vec3{X: 1})
	same(t, s.At(walk, 1.001).World(0).Translation, vecmath.Vec3{Y: 1})
}

func TestEverythingThatMovesSurvivesARoundTrip(t *testing.T) {
	stage := scenetest.Stage()
	back := mustRead(t, mustWrite(t, stage))
	for _, clip := range stage.Clips {
		for _, time := range []float64{0, 0.3, 0.5, 0.8} {
			got, want := drawsIn(back.At(clip.ID, time)), drawsIn(stage.At(clip.ID, time))
			same(t, len(got), len(want))
			for i := range min(len(got), len(want)) {
				same(t, got[i].positions(), want[i].positions())
			}
		}
	}
	same(t, []any{back.Others[0].Name, back.Nodes[back.Others[0].Roots[0]].Name}, []any{"upstairs", "attic"})
}

// compressedChannel returns a channel as it comes back from a compressed file.
func compressedChannel(t *testing.T, c scene.Channel, parentScale float64) scene.Channel {
	parent := scenetest.Node("parent", vecmath.Affine{Linear: vecmath.Diagonal(vecmath.V(parentScale, parentScale, parentScale))})
	child := scene.Node{Index: 1, World: parent.World, Channels: []scene.Channel{c}}
	w := NewWriter(ExtMeshopt)
	w.Compress = true
	w.AddScene(&scene.Scene{Nodes: []scene.Node{parent, child}}, w.AddPlainMesh)
	data, _, err := w.GLB(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return mustRead(t, scene.Input{Data: data}).Nodes[1].Channels[0]
}

func TestCompressedTracksKeepToTheirTolerances(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	const keys = 600
	for trial := range 36 {
		path := []string{scene.PathTranslation, scene.PathRotation, scene.PathScale}[trial%3]
		size, unit := math.Pow(10, 4*random.Float64()-2), math.Pow(10, 3*random.Float64()-2)
		track := &scene.Track{Width: scene.TransformWidths[path], Interpolation: []scene.Interpolation{scene.Linear, scene.Step}[trial/3%2]}
		for key := range keys {
			x := float64(min(key, keys/2)) / 200 // smooth, and then still
			track.Times = append(track.Times, float32(key)/60)
			value := []float64{size * math.Sin(x), size * x, size * math.Cos(3*x)}
			if path == scene.PathRotation {
				value = new(vecmath.AxisAngle(vecmath.V(1, x, 2).Unit(), 150*x).Array())[:]
			}
			for _, each := range value {
				track.Values = append(track.Values, float32(each))
			}
		}
		c := scene.Channel{Path: path, Track: track}
		back := compressedChannel(t, c, unit)
		if len(back.Track.Times) > keys/2+2 {
			t.Errorf("%s: %d of %d keyframes are left, though half of them are still", path, len(back.Track.Times), keys)
		}
		tolerance := 1.5 * size / 10_000 // as docs/formats.md has them
		switch path {
		case scene.PathRotation:
			tolerance = 0.02 * math.Pi / 180
		case scene.PathTranslation:
			tolerance = min(tolerance, 0.15e-3/unit)
		}
		for sample := range 2 * keys {
			time := float64(sample)/120 + 1e-4
			var want []float32
			for _, x := range c.Sample(time) {
				want = append(want, float32(x))
			}
			if off := distance(c, back.Sample(time), want); off > tolerance {
				t.Fatalf("%s of size %g is off by %g at %g s, where %g is allowed", path, size, off, time, tolerance)
			}
		}
	}
}

func TestCompressionKeepsSplinesAndHalfTurnsExact(t *testing.T) {
	for _, c := range []scene.Channel{
		{Path: scene.PathRotation, Track: &scene.Track{Width: 4, Times: []float32{0, 1, 2}, Values: []float32{0, 0, 0, 1, 0, 1, 0, 1e-6, 0, 0, 0, -1}}},
		{Path: scene.PathScale, Track: &scene.Track{
			Width: 3, Interpolation: scene.CubicSpline, Times: []float32{0}, Values: []float32{1e9, 0, 0, 1.23456, 1, 1, 1e-9, 0, 0},
		}},
	} {
		if back := compressedChannel(t, c, 1).Track; !slices.Equal(back.Values, c.Track.Values) {
			t.Errorf("%s became %v", c.Path, back.Values)
		}
	}
}
