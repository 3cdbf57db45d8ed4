package lod

import (
	"context"
	"math"
	"slices"
	"sync"

	"github.com/thor-world/thorctl/internal/base/lanes"
	"github.com/thor-world/thorctl/internal/base/memory"
	"github.com/thor-world/thorctl/internal/base/parallel"
)

// The two-sided Hausdorff distance between the original and a level. Where one
// lies over the other, the distance peaks at a vertex or where two edges cross,
// and we visit all of those. Where the two have diverged, as at a border that has
// moved or a component that is gone, we sample the faces, as in Cignoni, Rocchini
// and Scopigno, "Metro: Measuring Error on Simplified Surfaces", 1998.
//
// Only the largest distance matters, which makes it cheap. The largest so far is
// a lower bound, the search for a point stops at any triangle within that bound,
// and a short walk usually finds one.

// squaredEpsilon is the squared distance, in the mesh's scaled units, that float32 cannot tell from zero.
const squaredEpsilon = 1.0 / (1 << 20)

// A hausdorffTask is one core's part of a measurement.
type hausdorffTask struct {
	fine       *surface
	coarse     *snapshot
	lowerBound float32  // the largest squared distance so far
	flagged    []uint32 // points or faces around which faces must be sampled
	batch      walkBatch
	covers     coverBatch
}

var hausdorffTasks = sync.Pool{New: func() any { return new(hausdorffTask) }}

// hausdorff returns the squared distance between the original and a level, or
// floor if that is more.
func (s *simplifier) hausdorff(ctx context.Context, fine *surface, coarse *snapshot, floor float32) float32 {
	lowerBound := floor
	// Each range starts from what the passes before it found, and not from its
	// neighbours' progress, which would depend on timing.
	pass := func(count, grain int, measure func(h *hausdorffTask, lo, hi uint32)) (flagged []uint32) {
		if lowerBound > coarse.squaredLimit && floor <= coarse.squaredLimit {
			return nil
		}
		type result struct {
			lowerBound float32
			flagged    []uint32
		}
		results := parallel.Map(ctx, count, grain, func(lo, hi int) result {
			h := hausdorffTasks.Get().(*hausdorffTask)
			defer hausdorffTasks.Put(h)
			h.fine, h.coarse, h.lowerBound = fine, coarse, lowerBound
			measure(h, uint32(lo), uint32(hi))
			r := result{h.lowerBound, memory.Keep(h.flagged)}
			h.fine, h.coarse, h.flagged = nil, nil, nil
			return r
		})
		for _, r := range results {
			lowerBound = max(lowerBound, r.lowerBound)
			flagged = memory.Append(flagged, r.flagged...)
		}
		return flagged
	}

	// The likeliest points go first, to raise the lower bound for the rest.
	pass(fine.pointCount(), 4*parallel.Grain, func(h *hausdorffTask, lo, hi uint32) {
		var points []uint32
		for ; lo < hi; lo += 64 {
			points = append(points, s.worstEstimated(lo, min(lo+64, hi)))
		}
		h.measureVertices(points)
	})
	farPoints := pass(fine.pointCount(), parallel.Grain/4, func(h *hausdorffTask, lo, hi uint32) {
		first, end := s.facesNear(pointRange{lo, hi})
		from, _ := slices.BinarySearch(coarse.triangleOf, first)
		to, _ := slices.BinarySearch(coarse.triangleOf, end)
		lanes.Prefetch(coarse.faces[from:to])
		lanes.Prefetch(coarse.positions[lo:hi])
		lanes.Prefetch(coarse.faceAt[lo:hi])
		var buffer [4 * lanes.Max]uint32
		for ; lo < hi; lo += uint32(len(buffer)) {
			points := buffer[:min(int(hi-lo), len(buffer))]
			for i := range points {
				points[i] = lo + uint32(i)
			}
			h.measureVertices(points)
		}
	})
	untraced := pass(len(coarse.faces), parallel.Grain/4, (*hausdorffTask).measureEdges)

	// Where the surfaces have diverged, sample the level's faces, and then the original's.
	untraced = slices.Compact(untraced)
	divisions := divisionsFor(len(untraced), len(fine.faces), len(coarse.faces))
	pass(len(untraced), parallel.Grain/64, func(h *hausdorffTask, lo, hi uint32) {
		for _, t := range untraced[lo:hi] {
			if h.isLarge(&coarse.surface, t) {
				h.sampleFace(&coarse.surface, t, fine, fine.faceAt[s.landmark(&coarse.faces[t])], divisions)
			}
		}
	})
	diverged := coarse.divergedPoints(ctx, farPoints, untraced)
	pass(len(fine.faces), parallel.Grain/4, func(h *hausdorffTask, lo, hi uint32) {
		kept, _ := slices.BinarySearch(coarse.triangleOf, lo) // the first face of the level from t on
		var buffer lanes.Uints
		for lo < hi {
			faces := buffer[:0]
			for ; lo < hi && len(faces) < len(buffer); lo++ {
				if point := &fine.faces[lo].point; (diverged[point[0]] || diverged[point[1]] || diverged[point[2]]) && h.isLarge(fine, lo) {
					for kept < len(coarse.faces) && coarse.triangleOf[kept] < lo {
						kept++
					}
					if kept == len(coarse.faces) || !h.isNear(lo, uint32(kept)) {
						faces = append(faces, lo)
					}
				}
			}
			for _, t := range h.uncovered(faces) {
				h.sampleFace(fine, t, &coarse.surface, coarse.faceNear[s.landmark(&fine.faces[t])], 2)
			}
		}
	})
	return lowerBound
}

// divergedPoints marks farPoints, and the points that have collapsed into a corner
// of an untraced face.
func (s *snapshot) divergedPoints(ctx context.Context, farPoints, untraced []uint32) []bool {
	onUntraced, diverged := memory.Make[bool](len(s.remap)), memory.Make[bool](len(s.remap))
	for _, t := range untraced {
		for _, p := range s.faces[t].point {
			onUntraced[p] = true
		}
	}
	parallel.Ranges(ctx, len(s.remap), parallel.Grain, func(lo, hi int) {
		for p := lo; p < hi; p++ {
			to := s.remap[p]
			diverged[p] = to != none && onUntraced[to] && to != uint32(p)
		}
	})
	for _, p := range farPoints {
		diverged[p] = true
	}
	return diverged
}

// divisionsFor gives a face as many samples as the original has under it, and
// more if so few are sampled that it costs nothing.
func divisionsFor(sampled, fine, coarse int) int {
	samples := max(fine/coarse, (fine/32+min(4*fine, 4096))/max(sampled, 1))
	return min(max(int(math.Round(math.Sqrt(float64(samples)))), 3), 12)
}

// worstEstimated returns the collapsed point in [lo, hi) with the largest error estimate.
func (s *simplifier) worstEstimated(lo, hi uint32) (worst uint32) {
	worst, most := lo, float32(0)
	for i := range s.points[lo:hi] {
		if point := &s.points[lo+uint32(i)]; point.estimate.geometric > most && point.collapsedTo != none {
			worst, most = lo+uint32(i), point.estimate.geometric
		}
	}
	return worst
}

// measurePoint raises the lower bound to the distance from p to a surface, starting at one of
// its faces. It returns a point there, which is the closest unless it is within the bound.
func (h *hausdorffTask) measurePoint(p vec, to *surface, start uint32) surfacePoint {
	found := to.walk(p, start)
	if found.squared > h.lowerBound+squaredEpsilon {
		return h.search(p, to, found)
	}
	return found
}

// search is the rest of measurePoint, for a walk that ended beyond the bound.
func (h *hausdorffTask) search(p vec, to *surface, found surfacePoint) surfacePoint {
	bound := h.lowerBound + squaredEpsilon
	found = to.closest(p, found, bound)
	if found.squared > bound {
		h.lowerBound = found.squared
	}
	return found
}

// measureBatch measures the points of the batch's walks, and returns those that needed a search.
// It leaves a point within the lower bound of each in the batch.
func (h *hausdorffTask) measureBatch(to *surface) (searched lanes.Mask) {
	for i, found := range h.batch.run(to) {
		if found.squared > h.lowerBound+squaredEpsilon {
			searched |= 1 << i
			h.batch.found[i] = h.search(h.batch.walks[i].p, to, found)
		}
	}
	return searched
}

// isWide reports whether a level's face could be much further away than its edges.
func (h *hausdorffTask) isWide(t uint32) bool {
	a, b, c := longestEdgeFirst(h.coarse.corners(t))
	base := b.Sub(a)
	normal := base.Cross(c.Sub(a))
	return normal.Dot(normal) > fineSpacing*fineSpacing*h.lowerBound*base.Dot(base)
}

// isLarge reports whether a face could be much further away than its corners.
func (h *hausdorffTask) isLarge(of *surface, t uint32) bool {
	a, b, c := of.corners(t)
	ab, bc, ca := b.Sub(a), c.Sub(b), a.Sub(c)
	return ab.Dot(ab) > h.lowerBound || bc.Dot(bc) > h.lowerBound || ca.Dot(ca) > h.lowerBound
}

// isNear reports whether each corner of an original face is within the lower bound of that of a level's. All of it then is.
func (h *hausdorffTask) isNear(original, level uint32) bool {
	a, b, c := h.fine.corners(original)
	x, y, z := h.coarse.corners(level)
	a, b, c = a.Sub(x), b.Sub(y), c.Sub(z)
	return max(a.Dot(a), b.Dot(b), c.Dot(c)) <= h.lowerBound
}

// measureVertices measures points against the other surface, and flags those that
// are far from the faces of the point that they have collapsed into.
func (h *hausdorffTask) measureVertices(points []uint32) {
	fine, coarse := h.fine, h.coarse
	changed := points[:0]
	for _, p := range points {
		if fine.faceAt[p] != none && (coarse.remap[p] != p || coarse.positions[p].xyz != fine.positions[p].xyz) {
			changed = append(changed, p)
		}
	}
	for batch := range slices.Chunk(changed, lanes.Max) {
		for _, p := range batch {
			h.batch.add(fine.positions[p].xyz, coarse.faceNear[p])
		}
		searched := h.measureBatch(&coarse.surface)
		for i, p := range batch {
			to := coarse.remap[p]
			coarse.faceNear[p] = h.batch.found[i].face
			if searched.Has(i) || to == none || coarse.nonManifold[to] {
				h.flagged = append(h.flagged, p)
			}
			if to == p {
				h.batch.add(coarse.positions[p].xyz, fine.faceAt[p])
			}
		}
		h.measureBatch(fine)
	}
}

// A coverBatch has a lane for each of some original faces: two of its points, and the level's face near the third.
type coverBatch struct{ first, second, face lanes.Uints }

// uncovered drops the original faces whose corners are all within the lower bound of one face
// of the level. The distance from a face is convex, so the rest of them is too.
func (h *hausdorffTask) uncovered(faces []uint32) []uint32 {
	b := &h.covers
	for k := 0; k < 3 && len(faces) > 0; k++ {
		for i, t := range faces {
			point := &h.fine.faces[t].point
			b.face[i], b.first[i], b.second[i] = h.coarse.faceNear[point[k]], point[nextCorner[k]], point[prevCorner[k]]
		}
		rest := faces[:0]
		for i := range isUncovered(len(faces), b, h.fine.positions, h.coarse.faces, h.coarse.positions, h.lowerBound+squaredEpsilon).All() {
			rest = append(rest, faces[i])
		}
		faces = rest
	}
	return faces
}

//vectorize:kernel
func isUncoveredAt(i int, batch *coverBatch, points []position, faces []face, positions []position, bound float32) bool {
	a, b, c := faces[batch.face[i]].corners(positions)
	return greater(closestOnTriangle(points[batch.first[i]].xyz, a, b, c).squared, closestOnTriangle(points[batch.second[i]].xyz, a, b, c).squared) > bound
}
