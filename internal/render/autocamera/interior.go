package autocamera

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/thor-world/thorctl/internal/base/parallel"
	"github.com/thor-world/thorctl/internal/base/vecmath"
	"github.com/thor-world/thorctl/internal/render/frame"
	"github.com/thor-world/thorctl/internal/scene"
)

// Lengths are in metres.
const (
	eyeHeight    = 1.5
	targetHeight = 1.0
	interiorFOV  = 60 // degrees

	gridSpacing  = 0.25 // of the viewpoints that are tried
	edgeMargin   = 0.45 // from the walls; a narrow room halves this and the spacing
	objectMargin = 0.6  // from any object's centre, where there is such a place
	targetMargin = 1.0  // from the target, likewise

	clearDistance = 1.25 // a ray that gets this far is clear
	maxDepth      = 6.0

	millimetres = 3 // as decimals of a metre
)

// A viewpoint's 15 rays go through these places on a plane one metre ahead.
var (
	rayColumns = []float64{-0.7, -0.35, 0, 0.35, 0.7}
	rayRows    = []float64{-0.3, 0, 0.3}
)

// FloorPlan describes a room whose floor is at height 0.
type FloorPlan struct {
	Floor   Polygon
	Objects []vecmath.Vec3 // the centres of those in the room
	Focus   []vecmath.Vec3 // what to look at; if nil, all of the objects
}

// InteriorView is a camera at eye level, and how open its view is.
type InteriorView struct {
	frame.Camera
	ClearRays int
	Depth     float64 // the mean length of the rays
}

// Interior returns the viewpoint in a room that has the most clear rays, and of
// those the deepest view. It reports false if the floor has no place to stand.
//
// It takes a source scene and casts rays, where a [Finder] draws a compiled world,
// so that a camera can be chosen, reviewed and stored before anything is compiled.
func Interior(ctx context.Context, plan FloorPlan, obstacles *scene.Scene) (best InteriorView, ok bool) {
	eyes, target := plan.viewpoints()
	if len(eyes) == 0 {
		return best, false
	}
	eyes = awayFrom(eyes, []vecmath.Vec3{target}, targetMargin)
	eyes = awayFrom(eyes, plan.Objects, objectMargin)

	tree := newBVH(obstacles, target)
	views := make([]InteriorView, len(eyes))
	parallel.For(ctx, len(eyes), func(i int) {
		views[i] = scoreView(&tree, frame.Camera{Position: eyes[i].Add(vecmath.Vec3{Y: eyeHeight}), Target: target, FOV: interiorFOV})
	})
	return slices.MaxFunc(views, func(a, b InteriorView) int { return cmp.Or(a.ClearRays-b.ClearRays, cmp.Compare(a.Depth, b.Depth)) }), true
}

// viewpoints returns the target, and the points of a grid on the floor from which no wall hides it.
func (p FloorPlan) viewpoints() (eyes []vecmath.Vec3, target vecmath.Vec3) {
	if len(p.Floor) < 3 {
		return nil, target
	}
	for scale := 1.0; len(eyes) == 0 && scale >= 1.0/8; scale = float64(scale / 2) {
		if points := p.Floor.sample(float64(gridSpacing*scale), float64(edgeMargin*scale)); len(points) > 0 {
			target = p.target(points)
			eyes = slices.DeleteFunc(points, func(q vecmath.Vec3) bool { return q == onFloor(target) || !p.Floor.sees(q, onFloor(target)) })
		}
	}
	return eyes, target
}

// target returns the mean of the focus, or else of the objects, or else of the floor.
// In a concave room that may be outside, and then moves to the nearest point inside.
func (p FloorPlan) target(inside []vecmath.Vec3) vecmath.Vec3 {
	target := mean(inside)
	if len(p.Objects) > 0 {
		target = mean(p.Objects)
	}
	target.Y = targetHeight
	if len(p.Focus) > 0 {
		target = mean(p.Focus)
	}
	target = roundVec(target, millimetres)
	if below := onFloor(target); !p.Floor.Contains(below) || p.Floor.edgeDistance(below) == 0 {
		nearest := slices.MinFunc(inside, func(a, b vecmath.Vec3) int { return cmp.Compare(a.Sub(below).Len(), b.Sub(below).Len()) })
		target.X, target.Z = nearest.X, nearest.Z
	}
	return target
}

// awayFrom keeps the points that are a margin from all the others or, if few can be, nearly as far as any.
func awayFrom(points, others []vecmath.Vec3, margin float64) (kept []vecmath.Vec3) {
	distances := make([]float64, len(points))
	for i, p := range points {
		distances[i] = 2 * margin
		for _, other := range others {
			distances[i] = min(distances[i], p.Sub(onFloor(other)).Len())
		}
	}
	margin = min(margin, 0.8*slices.Max(distances))
	for i, p := range points {
		if distances[i] >= margin {
			kept = append(kept, p)
		}
	}
	return kept
}

func scoreView(obstacles *bvh, camera frame.Camera) InteriorView {
	view := InteriorView{Camera: camera}
	right, up, forward := camera.Axes()
	for _, x := range rayColumns {
		for _, y := range rayRows {
			r := ray{camera.Position, forward.Add(right.Scale(x)).Add(up.Scale(y)).Unit(), maxDepth}
			obstacles.intersect(&r)
			if r.length > clearDistance {
				view.ClearRays++
			}
			view.Depth += r.length
		}
	}
	view.Depth = round(view.Depth/float64(len(rayColumns)*len(rayRows)), millimetres)
	return view
}

func onFloor(p vecmath.Vec3) vecmath.Vec3 { return vecmath.Vec3{X: p.X, Z: p.Z} }

// Polygon is a floor's corners at height 0. It is not closed, and may be concave.
type Polygon []vecmath.Vec3

func (p Polygon) edges(yield func(a, b vecmath.Vec3) bool) {
	for i, a := range p {
		if !yield(a, p[(i+1)%len(p)]) {
			return
		}
	}
}

// Area is in square metres.
func (p Polygon) Area() float64 {
	var twice vecmath.Vec3
	for a, b := range p.edges {
		twice = twice.Add(a.Cross(b))
	}
	return float64(math.Abs(twice.Y) / 2)
}

// Contains ignores the height of the point.
func (p Polygon) Contains(q vecmath.Vec3) (inside bool) {
	for a, b := range p.edges {
		if (a.Z > q.Z) != (b.Z > q.Z) && (orient(a, b, q) > 0) == (b.Z > a.Z) {
			inside = !inside
		}
	}
	return inside
}

// orient is positive on one side of the line from a to b, and negative on the other.
func orient(a, b, q vecmath.Vec3) float64 { return b.Sub(a).Cross(q.Sub(a)).Y }

// edgeDistance returns the distance from a point on the floor to the nearest edge.
func (p Polygon) edgeDistance(q vecmath.Vec3) float64 {
	least := math.Inf(1)
	for a, b := range p.edges {
		along, t := b.Sub(a), 0.0
		if length := along.Dot(along); length > 0 {
			t = max(0, min(1, q.Sub(a).Dot(along)/length))
		}
		least = min(least, q.Sub(a.Add(along.Scale(t))).Len())
	}
	return least
}

// sees reports whether the line between two points inside touches no edge.
func (p Polygon) sees(from, to vecmath.Vec3) bool {
	straddles := func(x, y float64) bool { return min(x, y) <= 0 && max(x, y) >= 0 && x != y }
	for a, b := range p.edges {
		if straddles(orient(a, b, from), orient(a, b, to)) && straddles(orient(from, to, a), orient(from, to, b)) {
			return false
		}
	}
	return true
}

// sample returns the points of a grid that are inside by a margin.
func (p Polygon) sample(spacing, margin float64) (points []vecmath.Vec3) {
	const maxSteps = 128 // a hall gets a coarser grid
	box := vecmath.EmptyBox[float64]()
	for _, corner := range p {
		box.Add(corner)
	}
	size := box.Max.Sub(box.Min)
	spacing = max(spacing, float64(box.LongestSide()/maxSteps))
	for row := range int(size.Z/spacing) + 1 {
		for column := range int(size.X/spacing) + 1 {
			q := box.Min.Add(vecmath.V(float64(column), 0, float64(row)).Scale(spacing))
			q = roundVec(q, millimetres)
			if p.Contains(q) && p.edgeDistance(q) >= margin {
				points = append(points, q)
			}
		}
	}
	return points
}

func mean(points []vecmath.Vec3) (sum vecmath.Vec3) {
	for _, p := range points {
		sum = sum.Add(p)
	}
	return sum.Scale(1 / float64(len(points)))
}
