package lod

import (
	"cmp"
	"context"
	"slices"

	"github.com/thor-world/thorctl/internal/base/memory"
	"github.com/thor-world/thorctl/internal/base/parallel"
	"github.com/thor-world/thorctl/internal/base/vecmath"
)

// A mesh that deforms is simplified in all of its poses at once. Each point has a
// quadric for each pose, as in Mohr and Gleicher, "Deformation Sensitive Decimation",
// 2003. Since a level's error is that of its worst pose, a collapse is charged for
// its worst pose too, where they take the sum.

// A pose is where an original's points lie in one of the Mesh's poses.
type pose struct {
	positions []position
	bvh       bvh
}

// inPose returns the original's surface in a pose.
func (o *original) inPose(p *pose) *surface {
	return &surface{positions: p.positions, faces: o.faces, faceAt: o.faceAt, bvh: p.bvh}
}

// poseTolerance is the share of the mesh's longest side by which the vertices of one point may part.
const poseTolerance = 1.0 / (1 << 16)

// splitPoints divides each run of coincident vertices into those that stay
// together in every pose, and returns where the new runs start.
func splitPoints(ctx context.Context, order, starts []uint32, poses [][]float32, tolerance float64) []uint32 {
	isStart := memory.Make[bool](len(order))
	parallel.Ranges(ctx, len(starts)-1, parallel.Grain/8, func(lo, hi int) {
		for p := lo; p < hi; p++ {
			vertices, marks := order[starts[p]:starts[p+1]], isStart[starts[p]:starts[p+1]]
			marks[0] = true
			for i := 0; i < 3*len(poses) && slices.Contains(marks, false); i++ {
				splitRuns(vertices, marks, poses[i/3][i%3:], tolerance)
			}
		}
	})
	return parallel.Select(ctx, len(order)+1, func(i int) bool { return i == len(order) || isStart[i] })
}

// splitRuns sorts each run of vertices by the coordinate at coordinates[3*vertex],
// and starts a new run wherever one would be longer than the tolerance.
func splitRuns(vertices []uint32, isStart []bool, coordinates []float32, tolerance float64) {
	at := func(vertex uint32) float64 { return float64(coordinates[3*vertex]) }
	for lo, hi := 0, 0; lo < len(vertices); lo = hi {
		hi++
		for hi < len(vertices) && !isStart[hi] {
			hi++
		}
		slices.SortStableFunc(vertices[lo:hi], func(a, b uint32) int { return cmp.Compare(at(a), at(b)) })
		for first, i := lo, lo; i < hi; i++ {
			if at(vertices[i])-at(vertices[first]) > tolerance {
				isStart[i] = true
				first = i
			}
		}
	}
}

// setPoses needs the original's faces and flags.
func (o *original) setPoses(ctx context.Context, poses [][]float32) {
	o.poses = make([]pose, len(poses))
	parallel.For(ctx, len(poses), func(k int) {
		posed := surface{positions: memory.Clone(o.positions), faces: o.faces}
		for p := range o.pointCount() {
			at := &posed.positions[p]
			at.xyz = vecmath.At(poses[k], int(o.source[at.firstWedge])).Scale(o.scale)
		}
		posed.buildBVH(ctx)
		o.poses[k] = pose{posed.positions, posed.bvh}
	})
	// Two borders that meet at rest, like closed lips, would not if each went its own way.
	for p := 1; p < o.pointCount(); p++ {
		if o.positions[p].xyz == o.positions[p-1].xyz {
			o.flags[p-1] |= lockIfBorder
			o.flags[p] |= lockIfBorder
		}
	}
}

// quadricsOf returns a point's quadrics of shape alone: one for each pose, and last the one at rest.
func (s *simplifier) quadricsOf(p uint32) []quadric {
	count := len(s.poses) + 1
	return s.poseQuadrics[int(p)*count:][:count]
}

// positionsIn returns the positions that go with the k'th of quadricsOf.
func (s *simplifier) positionsIn(k int) []position {
	if k == len(s.poses) {
		return s.positions
	}
	return s.poses[k].positions
}

func (s *simplifier) allocatePoseQuadrics() {
	if len(s.poses) > 0 {
		s.poseQuadrics = memory.Make[quadric](len(s.points) * (len(s.poses) + 1))
	}
}

// initPoseQuadrics sums the planes of the faces and borders around the centre of w.from.
// The point's area becomes its largest, since a part may have none until it opens.
func (w *worker) initPoseQuadrics() {
	f, point := &w.from, &w.points[w.from.centre]
	nextIsBorder, prevIsBorder := f.borders()
	quadrics := w.quadricsOf(f.centre)
	for k := range quadrics {
		positions := w.positionsIn(k)
		here := positions[f.centre].xyz
		var area float32
		for i, t := range f.triangles() {
			toNext, toPrev := positions[t.next].xyz.Sub(here), positions[t.prev].xyz.Sub(here)
			normal := toNext.Cross(toPrev)
			share, unit := float32(normal.Len()*(1.0/6)), normal.Unit()
			area += share
			quadrics[k].addPlane(unit, share)
			if nextIsBorder.Has(i) {
				quadrics[k].addPlane(toNext.Cross(unit), borderWeight)
			}
			if prevIsBorder.Has(i) {
				quadrics[k].addPlane(toPrev.Cross(unit), borderWeight)
			}
		}
		point.area = max(point.area, area)
	}
}

// sumPosedArea brings the whole area into line with those of the points.
func (s *simplifier) sumPosedArea() {
	var area float64
	for i := range s.points {
		area += float64(s.points[i].area)
	}
	s.area = float32(area)
}

// poseError returns how much more quadric error a collapse has in its worst pose than at rest.
func (s *simplifier) poseError(from, to uint32) float32 {
	var worst, last float32
	quadrics := s.quadricsOf(from)
	for k := range quadrics {
		positions := s.positionsIn(k)
		last = quadrics[k].eval(positions[to].xyz.Sub(positions[from].xyz))
		worst = max(worst, last)
	}
	return worst - last
}

func (s *simplifier) mergePoseQuadrics(from, to uint32) {
	src, dst := s.quadricsOf(from), s.quadricsOf(to)
	for k := range src {
		positions := s.positionsIn(k)
		dst[k].merge(&src[k], positions[to].xyz.Sub(positions[from].xyz))
	}
}

// posedDeviation returns the largest deviation of a collapse, at rest or in any pose. Triangles
// fold over where a joint bends, so a flip counts only for a fan that has no normal at rest.
func (w *worker) posedDeviation(to uint32, atRest errorEstimate) (worst errorEstimate, flips bool) {
	worst = atRest
	rest := w.positions
	defer func() { w.positions = rest }()
	for k := range w.poses {
		w.positions = w.poses[k].positions
		if !w.from.moves(rest, w.positions) {
			continue
		}
		w.loadShape(&w.posedShape)
		if w.hasTriangleFlips(&w.posedShape, to) && w.shape.fanNormal == (vec{}) {
			return worst, true
		}
		here := w.deviation(&w.posedShape, to, infinity)
		worst = errorEstimate{max(worst.geometric, here.geometric), max(worst.texture, here.texture)}
	}
	return worst, false
}

// moves reports whether any of the fan's points differs between two poses. Most morph targets leave most alone.
func (f *fan) moves(a, b []position) bool {
	for _, t := range f.triangles() {
		if a[t.next] != b[t.next] || a[t.prev] != b[t.prev] {
			return true
		}
	}
	return a[f.centre] != b[f.centre]
}

// posedHausdorff returns the squared distance between the original and a level
// in their worst pose, or floor if that is more.
func (s *simplifier) posedHausdorff(ctx context.Context, coarse *snapshot, floor float32) float32 {
	for k := range s.poses {
		posed := *coarse
		posed.positions = s.poses[k].positions
		posed.buildBVH(ctx)
		floor = s.hausdorff(ctx, s.inPose(&s.poses[k]), &posed, floor)
	}
	return floor
}
