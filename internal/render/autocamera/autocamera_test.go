package autocamera

import (
	"encoding/json"
	"image"
	"math"
	"slices"
	"testing"

	"github.com/thor-world/thorctl/internal/base/vecmath"
	"github.com/thor-world/thorctl/internal/render/frame"
	"github.com/thor-world/thorctl/internal/render/model"
	"github.com/thor-world/thorctl/internal/render/rendertest"
	"github.com/thor-world/thorctl/internal/scene"
	"github.com/thor-world/thorctl/internal/scene/scenetest"
)

func finderOf(t *testing.T, nodes ...scene.Node) Finder {
	t.Helper()
	loader := rendertest.Loader(t, nodes...)
	layout, err := Analyze(t.Context(), loader)
	if err != nil {
		t.Fatal(err)
	}
	return Finder{Loader: loader, Layout: layout, Size: image.Pt(160, 90), FOV: 35}
}

func pixelsOf(t *testing.T, f Finder, view View, id string) int {
	t.Helper()
	pixels, err := f.CountPixels(t.Context(), view, f.Parts, f.PartsUnder(id))
	if err != nil {
		t.Fatal(err)
	}
	return pixels
}

func TestFitFillsTheTighterSideAndCentresBoth(t *testing.T) {
	f := Finder{Size: image.Pt(200, 100), FOV: 40}
	for _, size := range []vecmath.Vec3{{X: 9, Y: 1, Z: 1}, {X: 1, Y: 9, Z: 1}} {
		corners := model.Box{Min: vecmath.V(5.0, 5, 5), Max: size.Add(vecmath.V(5.0, 5, 5))}.Corners()
		view := f.fit(corners[:], direction(30, 25), 0.8, nil)
		right, up, forward := view.Axes()
		onScreen := vecmath.EmptyBox[float64]() // from -1 to 1
		for _, p := range corners {
			p = p.Sub(view.Position)
			onScreen.Add(vecmath.V(p.Dot(right)/2, p.Dot(up), 0).Scale(1 / (p.Dot(forward) * view.TanHalfFOV())))
		}
		if math.Abs(onScreen.LongestSide()-1.6) > 0.01 || onScreen.Centre().Len() > 0.1 {
			t.Errorf("a box of %v spans %v", size, onScreen)
		}
	}
}

func TestAnalyzeFindsARoomTurnedAnyWay(t *testing.T) {
	for _, degrees := range []float64{0, 25, 45} {
		turn := vecmath.Compose(vecmath.Vec3{}, vecmath.AxisAngle(vecmath.Vec3{Y: 1}, degrees), vecmath.V(1.0, 1, 1))
		nodes := rendertest.ClosedRoom()
		for i := range nodes {
			nodes[i].World = turn
		}
		f := finderOf(t, nodes...)
		if floor, ceiling, ok := f.Ceiling(); !ok || math.Abs(floor) > 0.01 || math.Abs(ceiling-2.6) > 0.01 || len(f.Cuts()) != 5 {
			t.Errorf("at %v°: from %v to %v, with the cuts %v", degrees, floor, ceiling, f.Cuts())
		}
		for position, want := range map[vecmath.Vec3]int{{Y: 1}: 0, {X: 2.9, Y: 1}: 0, {X: 3.1, Y: 1}: 1, {Y: 9}: 1, {X: 9, Y: 9, Z: 9}: 3} {
			if got := f.Cutaway(turn.Apply(position)); len(got) != want {
				t.Errorf("at %v°, from %v: %d cuts, want %d", degrees, position, len(got), want)
			}
		}
	}
}

func TestOnlyARoofedRoomHasACeiling(t *testing.T) {
	for name, nodes := range map[string][]scene.Node{
		"a crate":         {rendertest.Box("crate", 0, 0, 0, 3, 3, 3)},
		"furniture alone": rendertest.ClosedRoom()[6:],
		"no ceiling":      slices.Delete(rendertest.ClosedRoom(), 1, 2),
	} {
		if _, _, ok := finderOf(t, nodes...).Ceiling(); ok {
			t.Errorf("%s has a ceiling", name)
		}
	}
}

func TestTheSubjectHasNoGroundOrOutliers(t *testing.T) {
	f := finderOf(t, append(rendertest.ClosedRoom(), rendertest.Box("lawn", -200, -0.3, -200, 200, -0.25, 200), rendertest.Box("far", 9000, 0, 0, 9001, 1, 1))...)
	if len(f.subject) != len(rendertest.ClosedRoom()) || f.box.LongestSide() > 7 {
		t.Errorf("the subject is %d parts, in %v", len(f.subject), f.box)
	}
}

func TestOpeningLooksFromTheOpenSide(t *testing.T) {
	f := finderOf(t, rendertest.Box("screen", -2, 0, 0.6, 2, 1.5, 0.7),
		rendertest.Box("a", -1.5, 0, -0.2, -0.9, 0.6, 0.4), rendertest.Box("b", -0.3, 0, -0.2, 0.3, 0.6, 0.4), rendertest.Box("c", 0.9, 0, -0.2, 1.5, 0.6, 0.4))
	view, err := f.Opening(t.Context())
	if err != nil || view.Position.Z > 0 || pixelsOf(t, f, view, "b") == 0 {
		t.Errorf("got %+v, %v", view, err)
	}
}

func TestAHouseInAGardenOpensOnItsFurniture(t *testing.T) {
	for name, nodes := range map[string][]scene.Node{
		"with a floor": append(rendertest.ClosedRoom(), rendertest.Box("lawn", -12, -0.4, -12, 12, -0.2, 12),
			rendertest.Box("fence", -12, -0.2, -12, 12, 1, -11.9), rendertest.Box("tree", 8, -0.2, 8, 10, 6, 10)),
		"on bare ground": append(rendertest.ClosedRoom()[1:], rendertest.Box("ground", -20, -0.1, -20, 20, 0, 20)),
	} {
		f := finderOf(t, nodes...)
		view, err := f.Opening(t.Context())
		if err != nil || pixelsOf(t, f, view, "table") < 50 || pixelsOf(t, f, view, "stool") == 0 {
			t.Errorf("%s: got %+v, %v", name, view, err)
		}
		if !f.ShutsOut(vecmath.V(7.0, 1, 0)) || f.ShutsOut(vecmath.V(2.0, 1, 0)) {
			t.Errorf("%s: its cuts are %v", name, f.Cuts())
		}
	}
}

func TestCloseUpCutsOnlyWhatItCannotSeePast(t *testing.T) {
	ring := rendertest.Box("ring", -0.1, -0.1, -0.1, 0.1, 0.1, 0.1)
	for _, c := range []struct {
		other scene.Node
		cuts  int
	}{{rendertest.Box("screen", -1, -1, 0.15, 1, 0.5, 0.2), 0}, {rendertest.Box("safe", -0.2, -0.2, -0.2, 0.2, 0.2, 0.2), 1}} {
		f := finderOf(t, ring, c.other)
		view, err := f.CloseUp(t.Context(), f.PartsUnder("ring"), nil)
		if err != nil || len(view.Cuts) != c.cuts || pixelsOf(t, f, view, "ring") < 500 {
			t.Errorf("with a %s: %+v, %v", c.other.Name, view, err)
		}
	}
}

func TestAnAuthoredCameraMustFaceTheWorld(t *testing.T) {
	const perspective, orthographic = `{"type":"perspective","perspective":{"yfov":0.5,"znear":0.1}}`, `{"type":"orthographic","orthographic":{"xmag":1,"ymag":1,"znear":0,"zfar":9}}`
	for _, c := range []struct {
		z      float64
		camera string
		ok     bool
	}{{5, perspective, true}, {-5, perspective, false}, {5, orthographic, false}} {
		camera := scene.Node{Name: "camera", Parent: -1, World: scenetest.Translation(0, 0, c.z), Camera: json.RawMessage(c.camera)}
		view, ok := Authored(rendertest.Loader(t, rendertest.Box("crate", -1, -1, -1, 1, 1, 1), camera).World)
		if ok != c.ok || ok && (view.Position.Z != 5 || view.Target.Len() > 1e-3 || math.Abs(view.FOV-28.648) > 1e-3) {
			t.Errorf("%s at z = %v: %+v, %v", c.camera, c.z, view, ok)
		}
	}
}

func TestInteriorStandsClearOfWallsAndFacesTheFocus(t *testing.T) {
	plan := FloorPlan{Floor: Polygon{{}, {X: 4}, {X: 4, Z: 4}, {Z: 4}}, Focus: []vecmath.Vec3{{X: 1, Y: 0.5, Z: 1}}}
	view, ok := Interior(t.Context(), plan, new(scene.Scene))
	want := InteriorView{frame.Camera{Position: view.Position, Target: plan.Focus[0], FOV: interiorFOV}, 15, maxDepth}
	if !ok || view != want || view.Position.Y != eyeHeight || plan.Floor.edgeDistance(onFloor(view.Position)) < edgeMargin {
		t.Errorf("got %+v", view)
	}
	if _, ok := Interior(t.Context(), FloorPlan{Floor: plan.Floor[:2]}, new(scene.Scene)); ok {
		t.Error("a line has a place to stand")
	}
}

func TestRaysMeetTheNearestFace(t *testing.T) {
	tree := newBVH(&scene.Scene{Nodes: []scene.Node{
		rendertest.Box("crate", 2, -1, -1, 4, 1, 1), rendertest.Box("wall", 4.9, -9, -9, 5.1, 9, 9),
		scenetest.Node("ceiling", scenetest.Translation(-0.5, 3, -0.5), scenetest.Surface(func(u, v float64) vecmath.Vec3 { return vecmath.V(u, 0, v) }).Mesh(16, 16)),
	}}, vecmath.Vec3{X: 5})
	for r, want := range map[ray]float64{
		{vecmath.Vec3{}, vecmath.Vec3{X: 1}, 6}:     2,
		{vecmath.Vec3{}, vecmath.Vec3{X: 1}, 1}:     1,
		{vecmath.Vec3{}, vecmath.Vec3{X: -1}, 6}:    6,
		{vecmath.Vec3{X: 3}, vecmath.Vec3{X: 1}, 6}: 1,
		{vecmath.Vec3{}, vecmath.Vec3{Y: 1}, 6}:     3,
	} {
		tree.intersect(&r)
		if math.Abs(r.length-want) > 1e-6 {
			t.Errorf("%v: want %v", r, want)
		}
	}
}

func TestRoundKeepsWhatShowsAtADistance(t *testing.T) {
	for distance, want := range map[float64]float64{1000: 1, 5: 1.23, 0.06: 1.2346} {
		if got := Round(vecmath.V(1.23456, -1e-9, 0), distance); got.X != want || math.Signbit(got.Y) {
			t.Errorf("at %v m: %v, want %v", distance, got, want)
		}
	}
}
