package lod

import (
	"context"

	"github.com/thor-world/thorctl/internal/geom"
	"github.com/thor-world/thorctl/internal/parallel"
)

// A tree is a bounding volume hierarchy over triangles that are already in
// spatial order, so that it needs no sorting: a node is a run of the nodes in
// the tier below, and the lowest tier is runs of triangles.
type tree [][]geom.Box[float32]

const treeWidth = 8

func (s *surface) growTree(ctx context.Context) {
	tier := func(count int, add func(box *geom.Box[float32], i int)) []geom.Box[float32] {
		boxes := make([]geom.Box[float32], parallel.Blocks(count, treeWidth))
		parallel.Ranges(ctx, count, parallel.Grain, func(lo, hi int) {
			for i := lo; i < hi; i++ {
				if i%treeWidth == 0 {
					boxes[i/treeWidth] = geom.EmptyBox[float32]()
				}
				add(&boxes[i/treeWidth], i)
			}
		})
		return boxes
	}
	s.tree = tree{tier(len(s.faces), func(box *geom.Box[float32], t int) {
		for _, p := range s.faces[t].point {
			box.Add(s.sites[p].at)
		}
	})}
	for below := s.tree[0]; len(below) > treeWidth; below = s.tree[len(s.tree)-1] {
		s.tree = append(s.tree, tier(len(below), func(box *geom.Box[float32], i int) { *box = box.Union(below[i]) }))
	}
}

// search improves best to the nearest point of the whole surface, or to any
// within a squared distance of enough.
func (s *surface) search(p vec, best *hit, enough float32) {
	s.searchRun(p, len(s.tree)-1, 0, best, enough)
}

func (s *surface) searchRun(p vec, tier, first int, best *hit, enough float32) {
	if tier < 0 {
		for t := uint32(first); t < uint32(min(first+treeWidth, len(s.faces))); t++ {
			a, b, c := s.corners(t)
			if here := nearestOnTriangle(p, a, b, c); here.squared < best.squared {
				*best = hit{here, t}
			}
		}
		return
	}
	var store [treeWidth]float32
	boxes := s.tree[tier][first:min(first+treeWidth, len(s.tree[tier]))]
	gaps := store[:len(boxes)]
	for i := range boxes {
		gaps[i] = squaredDistanceToBox(p, &boxes[i])
	}
	for best.squared > enough {
		nearest := 0
		for i, gap := range gaps {
			if gap < gaps[nearest] {
				nearest = i
			}
		}
		if gaps[nearest] >= best.squared {
			return
		}
		gaps[nearest] = never
		s.searchRun(p, tier-1, (first+nearest)*treeWidth, best, enough)
	}
}

func squaredDistanceToBox(p vec, box *geom.Box[float32]) float32 {
	below, above := box.Min.Sub(p), p.Sub(box.Max)
	gap := vec{X: max(below.X, above.X, 0), Y: max(below.Y, above.Y, 0), Z: max(below.Z, above.Z, 0)}
	return gap.Dot(gap)
}
