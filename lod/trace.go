package lod

import (
	"slices"

	"github.com/thor-world/thorctl/internal/base/lanes"
)

// To find where an edge of a level crosses those of the original, we intersect the
// original with a plane that stands on the edge, and trace the intersection from
// one end to the other: the straight walk of Devillers, Pion and Teillaud, "Walking
// in a Triangulation", 2001.

// A trace gives up after so many steps, or so many crossings beyond the lower bound.
const (
	maxTraceSteps   = 1 << 12
	maxFarCrossings = 6
)

// traceLanes is how many traces run side by side. A new one takes the lane of each that ends.
const traceLanes = 32

// traces are paths over the original, each under a level's edge from a to b.
type traces struct {
	a, b   lanes.Uints
	origin lanes.Vecs // where a is, before any fitting; other vectors start here
	edge   lanes.Vecs // to b, likewise
	normal lanes.Vecs // of the plane, pointing left
	// The edge as the level has it.
	levelStart, levelEdge lanes.Vecs

	// The next step enters face, or none in an idle lane, between the points left and right.
	// A trace first turns about a, which is right until it has found its way out.
	face, left, right   lanes.Uints
	leftAt, rightAt     lanes.Vecs
	leftSide, rightSide lanes.Floats // their heights over the plane
	apex, steps         lanes.Uints  // the point last reached, and a count
}

// A crossing is where a trace meets an edge of the original, and the closest
// point to that on the level's edge. Between two crossings, the trace and the
// edge are no further apart than at one of them.
type crossing struct{ onOriginal, onLevel vec }

func (c crossing) squaredGap() float32 {
	gap := c.onLevel.Sub(c.onOriginal)
	return gap.Dot(gap)
}

func (t *traces) crossingAt(i int, onOriginal vec) crossing {
	along := closestOnSegment(onOriginal, t.edge.At(i))
	return crossing{onOriginal, t.levelStart.At(i).Add(t.levelEdge.At(i).Scale(along))}
}

func (t *traces) isTurning(i int) bool { return t.right[i] == t.a[i] }

// lastCrossing is for a trace that is no longer turning.
func (t *traces) lastCrossing(i int) crossing {
	left := t.leftAt.At(i)
	return t.crossingAt(i, left.Add(t.rightAt.At(i).Sub(left).Scale(t.leftSide[i]/(t.leftSide[i]-t.rightSide[i]))))
}

func (t *traces) isLost(i int) bool {
	return t.face[i] == none || t.steps[i] == maxTraceSteps || t.steps[i] == maxValence && t.isTurning(i)
}

// stepTracesAt crosses one face, and reports whether the trace has ended or is further than bound from its edge.
//
//vectorize:kernel
func stepTracesAt(i int, t *traces, faces []face, positions []position, bound float32) bool {
	if t.face[i] == none {
		return false
	}
	f := faces[t.face[i]]
	apex := f.apex(t.left[i], t.right[i])
	at := positions[apex].xyz.Sub(t.origin.At(i))
	side := at.Dot(t.normal.At(i))
	behind := t.left[i]
	if side < 0 && t.leftSide[i] >= 0 {
		behind = t.right[i]
		t.right[i], t.rightSide[i] = apex, side
		t.rightAt.Set(i, at)
	} else {
		t.left[i], t.leftSide[i] = apex, side
		t.leftAt.Set(i, at)
	}
	t.face[i], t.apex[i] = f.opposite(behind), apex
	t.steps[i]++
	return apex == t.b[i] || apex == t.a[i] || t.isLost(i) || !t.isTurning(i) && t.lastCrossing(i).squaredGap() > bound
}

// A tracer measures a level's edges.
type tracer struct {
	*hausdorffTask
	traces
	idle      lanes.Mask
	levelFace [traceLanes]uint32
	// far holds the crossings beyond the lower bound. Some other part of the
	// surface may still be closer to them.
	far      [traceLanes][maxFarCrossings]farCrossing
	farCount [traceLanes]int
}

type farCrossing struct {
	crossing
	face uint32 // of the original
}

// measureEdges measures the edges of the level's faces, and flags the faces with
// one that cannot be traced.
func (h *hausdorffTask) measureEdges(lo, hi uint32) {
	fine, coarse := h.fine, h.coarse
	r := tracer{hausdorffTask: h, idle: lanes.First(traceLanes)}
	for i := range traceLanes {
		r.face[i] = none
	}
	for t := lo; t < hi; t++ {
		if t%256 == 0 {
			fine.prefetch(coarse.triangleOf[t], coarse.triangleOf[min(t+256, hi-1)])
		}
		face, originalFace := &coarse.faces[t], &fine.faces[coarse.triangleOf[t]]
		if face.point == originalFace.point {
			continue
		}
		if (coarse.nonManifold[face.point[0]] || coarse.nonManifold[face.point[1]] || coarse.nonManifold[face.point[2]]) && h.isWide(t) {
			h.flagged = append(h.flagged, t)
		}
		for k := range uint8(3) {
			a, b := face.point[nextCorner[k]], face.point[prevCorner[k]]
			if a > b && face.adjacent[k] != none {
				continue // the other face has it the other way round
			}
			if a == originalFace.point[nextCorner[k]] && b == originalFace.point[prevCorner[k]] {
				continue // an edge of the original is as far as its ends
			}
			for r.idle == 0 {
				r.step()
			}
			r.start(t, a, b, face.point[k], face.adjacent[k])
		}
	}
	for r.idle != lanes.First(traceLanes) {
		r.step()
	}
	slices.Sort(h.flagged)
}

// start takes an idle lane for the edge from a to b, which lies between a level's face and other.
func (r *tracer) start(face, a, b, apex, other uint32) {
	i, positions := r.idle.Lowest()%traceLanes, r.fine.positions
	origin, levelStart := positions[a].xyz, r.coarse.positions[a].xyz
	edge := positions[b].xyz.Sub(origin)
	r.levelFace[i], r.farCount[i] = face, 0
	r.a[i], r.b[i] = a, b
	r.origin.Set(i, origin)
	r.edge.Set(i, edge)
	r.levelStart.Set(i, levelStart.Sub(origin))
	r.levelEdge.Set(i, r.coarse.positions[b].xyz.Sub(levelStart))
	if other == none {
		r.finish(i, r.borderWalk(i))
		return
	}
	first := r.fine.faceAt[a]
	left := r.fine.faces[first].point[prevCorner[r.fine.faces[first].cornerOf(a)]]
	if left == b {
		return
	}
	leftward := positions[apex].xyz.Sub(positions[r.coarse.faces[other].apex(a, b)].xyz)
	normal, leftAt := leftward.Scale(edge.Dot(edge)).Sub(edge.Scale(leftward.Dot(edge))), positions[left].xyz.Sub(origin)
	r.normal.Set(i, normal)
	r.leftAt.Set(i, leftAt)
	r.face[i], r.left[i], r.right[i] = first, left, a
	r.leftSide[i], r.steps[i] = leftAt.Dot(normal), 0
	r.idle &^= 1 << i
}

func (r *tracer) step() {
	for i := range stepTraces(traceLanes, &r.traces, r.fine.faces, r.fine.positions, r.lowerBound+squaredEpsilon).All() {
		if r.apex[i] == r.b[i] || r.apex[i] == r.a[i] || r.isLost(i) || !r.noteCrossing(i, r.lastCrossing(i), r.face[i]) {
			r.finish(i, r.apex[i] == r.b[i])
		}
	}
}

// noteCrossing keeps a crossing on one of the original's faces if it is far, and reports whether to go on.
func (r *tracer) noteCrossing(i int, c crossing, face uint32) bool {
	if c.squaredGap() > r.lowerBound+squaredEpsilon {
		r.far[i][r.farCount[i]] = farCrossing{c, face}
		r.farCount[i]++
	}
	return r.farCount[i] < maxFarCrossings
}

// finish frees a lane, and measures its far crossings if the trace reached b.
func (r *tracer) finish(i int, traced bool) {
	r.face[i] = none
	r.idle |= 1 << i
	if !traced {
		r.flagged = append(r.flagged, r.levelFace[i])
		return
	}
	for _, c := range r.far[i][:r.farCount[i]] {
		r.measurePoint(r.origin.At(i).Add(c.onLevel), r.fine, c.face)
		r.measurePoint(r.origin.At(i).Add(c.onOriginal), &r.coarse.surface, r.levelFace[i])
		if c.squaredGap() > r.lowerBound+squaredEpsilon {
			r.flagged = append(r.flagged, r.levelFace[i]) // the peak may lie beside it
		}
	}
}

// borderWalk traces a border edge, whose trace is the original's border, and reports whether it reached b.
func (r *tracer) borderWalk(i int) bool {
	faces := r.fine.faces
	t, p := r.fine.faceAt[r.a[i]], r.a[i]
	for range maxTraceSteps {
		k := faces[t].cornerOf(p)
		if beside := faces[t].adjacent[prevCorner[k]]; beside != none {
			t = beside
			continue
		}
		p = faces[t].point[nextCorner[k]]
		if p == r.b[i] || p == r.a[i] {
			return p == r.b[i]
		}
		if !r.noteCrossing(i, r.crossingAt(i, r.fine.positions[p].xyz.Sub(r.origin.At(i))), t) {
			break
		}
	}
	return false
}
