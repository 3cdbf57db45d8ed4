package lod

import (
	"slices"

	"github.com/thor-world/thorctl/internal/base/lanes"
)

// One half-edge collapse, from start to finish: rank the edges that the point may
// move along, check the cheapest for flipped triangles, distance and topology, and
// perform the first that passes.

// tryCollapse removes the centre of w.from by its cheapest valid collapse, if that
// costs at most threshold, and returns how many triangles went with it. Otherwise
// it updates the point's recorded cost.
func (w *worker) tryCollapse(fanComplete bool, threshold float32) (removed int) {
	c, point := &w.collapses, &w.points[w.from.centre]
	untried := w.pickCollapses(fanComplete, threshold)
	if untried != 0 {
		w.loadShape(&w.shape)
		edge := w.shape.toNext.At(w.from.live.Lowest()) // which is no shorter than the height
		if w.passesLimit(edge.Dot(edge)) {
			if height := w.squaredHeight(); w.passesLimit(height) {
				point.blockByError(point.estimate.geometric + height)
				w.cost[w.from.centre] = infinity
				return 0
			}
		}
	}
	for dearer := c.valid &^ untried; untried != 0; {
		i := least(&c.cost, untried)
		untried &^= 1 << i
		if c.cost[i] == infinity {
			break
		}
		estimate, minCost := w.checkCollapse(i, max(threshold, c.cost[i]))
		switch worst := max(estimate.geometric, estimate.texture); {
		case !(minCost < infinity/2):
			c.cost[i] = infinity
			point.blockedBy = max(point.blockedBy, byTopology)
		case worst > w.squaredErrorLimit:
			c.cost[i] = infinity
			point.blockByError(worst)
			untried, dearer = untried|dearer, 0 // most will pass it too, and would take a pass each to show that
		case c.cost[i] > threshold:
			c.cost[i], untried = max(c.cost[i], minCost), 0
		case minCost > threshold:
			c.cost[i] = minCost
		default:
			return w.performCollapse(c.to[i], c.cost[i], estimate)
		}
	}
	w.recordCost()
	return 0
}

// checkCollapse returns the error estimate after one of w.collapses, and the lowest cost
// that this implies: infinity, if the collapse is invalid. If that is within the threshold,
// it leaves w.wedgeRemap and w.topology ready for performCollapse.
func (w *worker) checkCollapse(lane int, threshold float32) (estimate errorEstimate, minCost float32) {
	to := w.collapses.to[lane]
	if w.hasTriangleFlips(&w.shape, to) || w.components.hasElements && w.shrinksElement(to) {
		return estimate, infinity
	}
	w.setWedgeRemap(lane)
	added, flips := w.deviation(&w.shape, to, threshold), false
	if w.poseQuadrics != nil {
		added, flips = w.posedDeviation(to, added)
	}
	if flips {
		return estimate, infinity
	}
	estimate = w.points[w.from.centre].estimate
	estimate.geometric += added.geometric
	estimate.texture += added.texture
	squared := estimate.geometric + estimate.texture
	if cost := float32(squared * w.estimateScale); cost > threshold || estimate.geometric > w.squaredErrorLimit {
		return estimate, cost // which spares reading a second fan
	}
	if !w.collectFan(&w.to, to) {
		return estimate, infinity
	}
	w.topology = w.checkLinkCondition()
	switch {
	case w.topology == erasesSurface, w.topology == pinchesSurface && w.keepTopology:
		return estimate, infinity
	case w.topology == pinchesSurface:
		squared += w.pinchError()
	}
	return estimate, float32(squared * w.estimateScale)
}

// A fanShape is the geometry of w.from, with a lane for each triangle.
type fanShape struct {
	toNext, toPrev lanes.Vecs // from the centre
	normal         lanes.Vecs
	normalLength   lanes.Floats
	fanNormal      vec // the sum of the normals

	// For the last collapse that was tried:
	move    vec
	closest closestPoints // to the old centre, on the new triangles that it lies over
}

func (w *worker) loadShape(shape *fanShape) {
	f := &w.from
	loadFan(f.count, shape, f, &w.positions[f.centre], w.positions)
	var sum vec
	for i := range f.count {
		sum = sum.Add(shape.normal.At(i % lanes.Max))
	}
	shape.fanNormal = sum
}

//vectorize:kernel
func loadFanAt(i int, shape *fanShape, f *fan, centre *position, positions []position) {
	toNext, toPrev := positions[f.next[i]].xyz.Sub(centre.xyz), positions[f.prev[i]].xyz.Sub(centre.xyz)
	normal := toNext.Cross(toPrev)
	shape.toNext.Set(i, toNext)
	shape.toPrev.Set(i, toPrev)
	shape.normal.Set(i, normal)
	shape.normalLength[i] = normal.Len()
}

// hasTriangleFlips reports whether a collapse would flip a triangle, or make it degenerate.
func (w *worker) hasTriangleFlips(shape *fanShape, to uint32) bool {
	shape.move = w.positions[to].xyz.Sub(w.positions[w.from.centre].xyz)
	return moveFan(w.from.count, shape, &w.from, to) != 0
}

// flipCosine is the cosine of the largest angle by which one collapse may turn a triangle.
const flipCosine = 0.25

// moveFanAt reports whether a triangle flips. Small turns add up, so it is also
// compared with the normal of the whole fan.
//
//vectorize:kernel
func moveFanAt(i int, shape *fanShape, from *fan, to uint32) bool {
	e, f := shape.toNext.At(i).Sub(shape.move), shape.toPrev.At(i).Sub(shape.move)
	shape.closest.set(i, projection(vec{}.Sub(shape.move), e, f))
	if hasPointAt(i, from, to) {
		return false
	}
	before, after, length := shape.normal.At(i), e.Cross(f), shape.normalLength[i]
	turns := length > 0 && before.Dot(after) <= flipCosine*length*after.Len()
	return turns || after.Dot(shape.fanNormal) < 0 && before.Dot(shape.fanNormal) >= 0
}

// A topologyChange is what a collapse does to the way that the surface is connected.
type topologyChange int

const (
	preservesTopology topologyChange = iota
	pinchesSurface                   // it closes a hole or a handle, or flattens a tube
	erasesSurface                    // it removes the last triangles at some point
)

// checkLinkCondition classifies the collapse of w.from's centre onto w.to's. It
// preserves topology if the two have no common neighbour outside the link of their
// edge (Dey, Edelsbrunner, Guha and Nekhayev, "Topology Preserving Edge
// Contraction", 1999).
func (w *worker) checkLinkCondition() topologyChange {
	from, to := &w.from, &w.to
	var buffer [4]uint32
	edgeLink := buffer[:0] // the third points of the triangles on the edge
	onEdge := from.with(to.centre)
	for i := range onEdge.All() {
		edgeLink = append(edgeLink, from.next[i]^from.prev[i]^to.centre)
	}
	open, targetOpen := w.flags[from.centre]&onBorder != 0, w.flags[to.centre]&onBorder != 0
	interior := !open && len(edgeLink) == 2 && edgeLink[0] != edgeLink[1]
	if interior && from.live.Count() == 3 && to.live.Count() == 3 && !targetOpen {
		return erasesSurface // a tetrahedron is the smallest solid
	}
	for i := 0; i < len(edgeLink) && !interior; i++ {
		if !from.hasTriangleWithout(edgeLink[i], to.centre) && !to.hasTriangleWithout(edgeLink[i], from.centre) {
			return erasesSurface // this point has no triangles but those on the edge
		}
	}

	// Without a border, a fan's prev points are the same as its next points.
	common := from.match(&w.matching, &to.next, to.count)
	if targetOpen {
		common |= from.match(&w.matching, &to.prev, to.count)
	}
	for i := range (common &^ onEdge).All() {
		if !slices.Contains(edgeLink, from.next[i]) {
			return pinchesSurface
		}
	}
	if open {
		for i := range (from.live &^ onEdge).All() {
			if to.with(from.prev[i]) != 0 && !slices.Contains(edgeLink, from.prev[i]) {
				return pinchesSurface
			}
		}
	}
	return preservesTopology
}

// pinchWeight charges a pinch as if it had moved the surface by a share of its
// longest edge. A small hole is then cheap to close, but a rope or a chair's
// leg, whose edges are long however thin it is, is costly to flatten.
const pinchWeight = 1.0 / 16

// pinchError returns the squared distance that is charged for a pinch at w.from.
func (w *worker) pinchError() (longest float32) {
	at := w.positions[w.from.centre].xyz
	for _, t := range w.from.triangles() {
		edge := w.positions[t.next].xyz.Sub(at)
		longest = max(longest, edge.Dot(edge))
	}
	return float32(longest * pinchWeight)
}

// performCollapse applies the collapse that was last checked, and returns how
// many triangles it removed.
func (w *worker) performCollapse(target uint32, cost float32, estimate errorEstimate) int {
	p := w.from.centre
	from, to := &w.points[p], &w.points[target]
	w.mergeQuadrics(p, target)

	firstWedge := w.positions[p].firstWedge
	w.merged = w.merged[:0]
	for _, tri := range w.from.triangles() {
		// What blocked a neighbour may have changed, so make it a candidate again.
		if w.cost[tri.next] == infinity {
			w.cost[tri.next] = cost
		}
		if w.cost[tri.prev] == infinity {
			w.cost[tri.prev] = cost
		}
	}
	onEdge := w.from.with(target)
	for i := range onEdge.All() {
		w.triangles[w.from.corner[i]/4].point[0] = none
	}
	for i := range (w.from.live &^ onEdge).All() {
		corner := w.from.corner[i]
		t, k := &w.triangles[corner/4], corner%4
		t.point[k], t.wedge[k] = target, w.wedgeRemap[t.wedge[k]-firstWedge]
		w.merged = append(w.merged, corner)
	}
	for i := range (w.to.live &^ w.to.with(p)).All() {
		w.merged = append(w.merged, w.to.corner[i])
	}
	w.blocks = append(w.blocks[:0], target)
	if len(w.merged) > blockSlots { // the blocks of both lists have room for them
		w.blocks = w.lists.appendBlocks(w.lists.appendBlocks(w.blocks[:0], target), p)
	}
	w.lists.write(w.blocks, w.merged)
	to.estimate = errorEstimate{max(to.estimate.geometric, estimate.geometric), max(to.estimate.texture, estimate.texture)}
	w.cost[target] += cost // a guess, until it is tried
	to.nonManifold = to.nonManifold || from.nonManifold || w.topology == pinchesSurface
	from.estimate = estimate
	from.live = false
	from.collapsedTo = target
	from.blockedBy = notBlocked
	w.cost[p] = infinity
	return onEdge.Count()
}

func (w *worker) mergeQuadrics(from, to uint32) {
	src, dst := &w.points[from], &w.points[to]
	d := w.positions[to].xyz.Sub(w.positions[from].xyz)
	dst.area += src.area
	dst.quadric.merge(&src.quadric, d)
	if w.poseQuadrics != nil {
		w.mergePoseQuadrics(from, to)
	}
	for k := range w.layers {
		values, gradients := w.layers[k].values, w.layers[k].gradients
		for i, remapped := range w.wedgeRemap {
			wedge := w.positions[from].firstWedge + uint32(i)
			gradients[remapped].merge(&gradients[wedge], d, values[remapped].Sub(values[wedge]), &dst.quadric)
		}
	}
}
