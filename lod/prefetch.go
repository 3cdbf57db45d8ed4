package lod

import (
	"context"
	"iter"
	"math"
	"sort"

	"github.com/thor-world/thorctl/internal/base/lanes"
	"github.com/thor-world/thorctl/internal/base/memory"
	"github.com/thor-world/thorctl/internal/base/parallel"
)

// A large mesh does not fit the cache, and following its indices would wait for memory half of
// the time. In Morton order, though, what lies near a range of points is a range of each array.

// blockPoints is how many points' data fit in a core's cache, with room to spare.
const blockPoints = 1 << 10

// fitsCache reports whether all of the mesh stays in the caches, if not in the fastest.
func (o *original) fitsCache() bool { return o.pointCount() <= 8*blockPoints }

// blocks cuts a range of points into pieces of blockPoints.
func blocks(lo, hi int) iter.Seq[pointRange] {
	return func(yield func(pointRange) bool) {
		for lo < hi && yield(pointRange{uint32(lo), uint32(min(lo+blockPoints, hi))}) {
			lo += blockPoints
		}
	}
}

// indexFaces notes the first face of every faceIndexStep'th point.
func (o *original) indexFaces(ctx context.Context) {
	o.faceIndex = memory.Make[uint32](o.pointCount()/faceIndexStep + 2)
	parallel.Ranges(ctx, len(o.faceIndex), parallel.Grain/faceIndexStep, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			o.faceIndex[i] = uint32(sort.Search(len(o.faces), func(t int) bool { return o.faces[t].lowestPoint() >= uint32(i*faceIndexStep) }))
		}
	})
}

const faceIndexStep = 256

// facesNear returns a range that has the faces whose lowest points are in r.
func (o *original) facesNear(r pointRange) (lo, hi uint32) {
	return o.faceIndex[r.lo/faceIndexStep], o.faceIndex[(r.hi+faceIndexStep-1)/faceIndexStep]
}

// prefetchBlock loads what collapsing some points will read.
func (s *simplifier) prefetchBlock(r pointRange) {
	if s.fitsCache() {
		return
	}
	lo, hi := s.facesNear(r)
	lanes.Prefetch(s.triangles[lo:hi])
	lanes.Prefetch(s.cost[r.lo:r.hi])
	for _, set := range s.uvSets {
		lanes.Prefetch(set.uv[2*s.positions[r.lo].firstWedge : 2*s.positions[r.hi].firstWedge])
	}
	s.prefetchSums(r)
}

// prefetchSums loads what faces add to at some points, and what they compute it from.
func (s *simplifier) prefetchSums(r pointRange) {
	lanes.Prefetch(s.points[r.lo:r.hi])
	lanes.Prefetch(s.positions[r.lo:r.hi])
	lanes.Prefetch(s.lists.slots[blockSlots*int(r.lo) : blockSlots*int(r.hi)])
	first, end := s.positions[r.lo].firstWedge, s.positions[r.hi].firstWedge
	for _, l := range s.layers {
		lanes.Prefetch(l.gradients[first:end])
		lanes.Prefetch(l.values[first:end])
	}
}

// prefetch loads the original's faces from one up to another, and their points.
func (s *surface) prefetch(firstFace, lastFace uint32) {
	lanes.Prefetch(s.faces[firstFace:lastFace])
	lo, hi := s.faces[firstFace].lowestPoint(), s.faces[lastFace].lowestPoint()
	lanes.Prefetch(s.positions[lo:hi])
	lanes.Prefetch(s.faceAt[lo:hi])
}

const prefetchBatch = 16

// prefetchFans loads into the cache what tryCollapse will read for those of the points
// that cost at most limit. Each loop's cache misses overlap, as none depends on another.
func (w *worker) prefetchFans(points []uint32, limit float32) {
	n := 0
	for _, p := range points {
		w.cursors[n] = p
		if w.cost[p] <= limit {
			n++
		}
	}
	var sum uint32
	for _, p := range w.cursors[:n] {
		sum += w.lists.slots[blockSlots*int(p)] + w.points[p].collapsedTo + w.positions[p].firstWedge
	}
	for _, p := range w.cursors[:n] {
		for k := range w.layers {
			sum += math.Float32bits(w.layers[k].gradients[w.positions[p].firstWedge].weight)
		}
		sum += w.touchTriangles(w.lists.block(p))
	}
	w.prefetchSink += sum
}

// touchTriangles may read one that another chunk is writing, but its result means nothing.
//
//go:norace
func (s *simplifier) touchTriangles(b *block) (sum uint32) {
	triangles := s.triangles
	for _, slot := range b {
		sum += triangles[min(int(slot/4), len(triangles)-1)].point[2]
	}
	return sum
}
