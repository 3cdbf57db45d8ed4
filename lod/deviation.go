package lod

import (
	"math"

	"github.com/thor-world/thorctl/internal/base/lanes"
	"github.com/thor-world/thorctl/internal/base/vecmath"
)

// How far one collapse moves the surface. A quadric knows planes and not their extent, so it
// takes the tip of a needle or the corner of a sheet to be nearly free to remove. The old fan
// and the new lie furthest apart at the old centre, or where a new edge crosses an old one.

// deviation returns how far a collapse moves the surface, and its textures along it.
// hasTriangleFlips must have tried it on the shape. It may return less if even that
// passes the error limit, or costs more than threshold.
func (w *worker) deviation(shape *fanShape, to uint32, threshold float32) errorEstimate {
	tri, closest := w.closestOnNewFan(shape)
	if w.passesLimit(closest.squared) {
		return errorEstimate{geometric: closest.squared}
	}
	added := errorEstimate{closest.squared, w.textureDeviation(tri, closest)}
	// A shorter collapse moves no edge even half as far as the limit.
	if (w.minimax || shape.move.Dot(shape.move) > w.squaredErrorLimit) && closest.squared*w.estimateScale <= threshold {
		added.geometric = max(added.geometric, w.edgeDeviation(shape, to))
	}
	return added
}

// passesLimit reports whether a squared distance rules out a collapse of w.from, so that no more need be known.
func (w *worker) passesLimit(added float32) bool {
	return w.points[w.from.centre].estimate.geometric+added > w.squaredErrorLimit
}

// squaredHeight returns how far the centre of w.from stands out from all of its neighbours.
// Any collapse leaves the surface at least that far from it.
func (w *worker) squaredHeight() float32 {
	lowest, highest := float32(infinity), float32(-infinity)
	normal := w.shape.fanNormal.Unit()
	for i := range w.from.live.All() {
		next, prev := w.shape.toNext.At(i).Dot(normal), w.shape.toPrev.At(i).Dot(normal)
		lowest, highest = lesser(lowest, lesser(next, prev)), greater(highest, greater(next, prev))
	}
	height := max(lowest, -highest, 0)
	return float32(height * height)
}

// closestOnNewFan returns the point that is closest to the centre of w.from, on the triangles that would replace its fan.
func (w *worker) closestOnNewFan(shape *fanShape) (fanTriangle, closestPoint) {
	f := &w.from
	i := least(&shape.closest.squared, f.live)
	if !(shape.closest.squared[i] < infinity) { // seldom does it lie over none of them
		closestOnMovedFan(f.count, shape)
		i = least(&shape.closest.squared, f.live)
	}
	return f.triangle(i), shape.closest.at(i)
}

// closestOnMovedFanAt also takes a triangle on the collapsed edge, which leaves its far edge behind.
//
//vectorize:kernel
func closestOnMovedFanAt(i int, shape *fanShape) {
	shape.closest.set(i, closestOnTriangle(vec{}, shape.move, shape.toNext.At(i), shape.toPrev.At(i)))
}

// edgeDeviation returns the squared distance by which a new edge cuts through a ridge, bridges a valley or swings out over nothing.
func (w *worker) edgeDeviation(shape *fanShape, to uint32) (widest float32) {
	f := &w.from
	loadSpokes(f.count, &w.spokes, shape)
	for i := range (f.live &^ f.with(to)).All() {
		crossSpokes(f.count, &w.spokes, shape, shape.toNext.X[i], shape.toNext.Y[i], shape.toNext.Z[i])
	}
	var bits uint32 // which sort as the distances do, with no branches
	for _, gap := range w.spokes.gap[:f.count] {
		bits = max(bits, math.Float32bits(gap))
	}
	widest = math.Float32frombits(bits)
	if w.flags[f.centre]&onBorder == 0 {
		return widest
	}
	for i := range w.collapses.valid.All() { // which are along the border
		end := w.positions[w.collapses.to[i]].xyz.Sub(w.positions[f.centre].xyz)
		middle := end.Add(shape.move).Scale(0.5)
		widest = greater(widest, lesser(squaredToSpoke(middle, end), squaredToSpoke(middle, shape.move)))
	}
	return widest
}

// spokes are the old edges of a fan, from its centre to each triangle's next point.
type spokes struct {
	across, outward lanes.Vecs   // at right angles to the fan's normal
	side            lanes.Floats // of the collapse's target, along across
	perSquared      lanes.Floats // of the length
	gap             lanes.Floats // squared: the largest so far from a new edge that crosses it
}

//vectorize:kernel
func loadSpokesAt(i int, s *spokes, shape *fanShape) {
	spoke := shape.toNext.At(i)
	across := shape.fanNormal.Cross(spoke)
	s.across.Set(i, across)
	s.outward.Set(i, across.Cross(shape.fanNormal))
	s.side[i], s.perSquared[i], s.gap[i] = shape.move.Dot(across), 1/spoke.Dot(spoke), 0
}

// crossSpokesAt takes the far end of a new edge.
//
//vectorize:kernel
func crossSpokesAt(i int, s *spokes, shape *fanShape, x, y, z float32) {
	end, spoke := vec{X: x, Y: y, Z: z}, shape.toNext.At(i)
	side := end.Dot(s.across.At(i))
	crossing := shape.move.Add(end.Sub(shape.move).Scale(s.side[i] / (s.side[i] - side)))
	gap := crossing.Sub(spoke.Scale(lesser(greater(crossing.Dot(spoke)*s.perSquared[i], 0), 1)))
	if squared := gap.Dot(gap); float32(s.side[i]*side) < 0 && crossing.Dot(s.outward.At(i)) > 0 && squared > s.gap[i] {
		s.gap[i] = squared
	}
}

// squaredToSpoke takes a point and the end of a spoke, both from the centre.
func squaredToSpoke(p, spoke vec) float32 {
	gap := p.Sub(spoke.Scale(closestOnSegment(p, spoke)))
	return gap.Dot(gap)
}

// textureDeviation returns the squared distance by which a collapse shifts a
// texture along the surface, at the result of closestOnNewFan. The term is from
// Cohen, Olano and Manocha, "Appearance-Preserving Simplification", 1998.
func (w *worker) textureDeviation(tri fanTriangle, at closestPoint) (worst float32) {
	for i := range w.uvSets {
		set := &w.uvSets[i]
		centre, next, prev := w.wedgesOf(tri)
		remapped := set.at(w.wedgeRemap[centre-w.positions[w.from.centre].firstWedge])
		shift := vecmath.Sqrt(squaredDistance(set.at(centre).Sub(remapped), set.at(next).Sub(remapped), set.at(prev).Sub(remapped), at.u, at.v))
		if length := float32((shift - set.tolerance) * set.unitLength); length > worst {
			worst = length
		}
	}
	return float32(worst * worst)
}
