package lod

import (
	"context"

	"github.com/thor-world/thorctl/internal/parallel"
)

// A surface is one state of the mesh, arranged for finding nearest points.
type surface struct {
	at     []vec       // by point
	points [][3]uint32 // by triangle
	wedges [][3]uint32
	across [][3]uint32 // the triangle beyond the edge opposite each corner, or none
	near   []uint32    // by point: one of its triangles, or none if it is gone
	origin []uint32    // each triangle's number in the original
	tree   tree
}

// snapshot returns the living triangles as a surface. Points never move, so
// every snapshot can share at.
func (m *mesh) snapshot(ctx context.Context, at []vec) *surface {
	living := parallel.Select(ctx, len(m.triangles), func(t int) bool { return m.triangles[t].point[0] != none })
	s := &surface{
		at:     at,
		points: make([][3]uint32, len(living)),
		wedges: make([][3]uint32, len(living)),
		across: make([][3]uint32, len(living)),
		near:   make([]uint32, len(at)),
		origin: living,
	}
	renumbered := make([]uint32, len(m.triangles))
	parallel.Ranges(ctx, len(living), parallel.Grain, func(lo, hi int) {
		for t := lo; t < hi; t++ {
			triangle := &m.triangles[living[t]]
			s.points[t], s.wedges[t], s.across[t] = triangle.point, triangle.wedge, [3]uint32{none, none, none}
			renumbered[living[t]] = uint32(t)
		}
	})
	parallel.Ranges(ctx, len(at), parallel.Grain, func(lo, hi int) {
		var f fan
		for p := lo; p < hi; p++ {
			m.gather(&f, uint32(p))
			s.near[p] = none
			for _, spoke := range f.spokes {
				t := renumbered[spoke.corner/4]
				s.near[p] = t
				if other := f.across(spoke.next); other >= 0 {
					s.across[t][preceding[spoke.corner%4]] = renumbered[f.spokes[other].corner/4]
				}
			}
		}
	})
	return s
}

func (m *mesh) positions(ctx context.Context) []vec {
	at := make([]vec, m.pointCount())
	parallel.Ranges(ctx, len(at), parallel.Grain, func(lo, hi int) {
		for p := lo; p < hi; p++ {
			at[p] = m.points[p].at
		}
	})
	return at
}

// heirs returns, for each point, the living point that has taken it over, or
// none if it never had a triangle.
func (m *mesh) heirs(ctx context.Context, now *surface) []uint32 {
	heirs := make([]uint32, m.pointCount())
	parallel.Ranges(ctx, len(heirs), parallel.Grain, func(lo, hi int) {
		for p := lo; p < hi; p++ {
			heir := uint32(p)
			for heir != none && now.near[heir] == none {
				heir = m.points[heir].target
			}
			heirs[p] = heir
		}
	})
	return heirs
}

func (s *surface) corners(t uint32) (a, b, c vec) {
	points := &s.points[t]
	return s.at[points[0]], s.at[points[1]], s.at[points[2]]
}

// A hit is a point on a surface.
type hit struct {
	foot
	triangle uint32
}

// maxWalk is where a walk gives up, and the tree is quicker.
const maxWalk = 24

// walk steps from a triangle towards p until p lies over the triangle, or is
// within a squared distance of enough. It finds the nearest point of that part
// of the surface, which need not be the nearest of all.
func (s *surface) walk(p vec, from uint32, enough float32) hit {
	best := hit{foot{squared: never}, from}
	previous := uint32(none)
	for step, t := 0, from; step < maxWalk && t != none; step++ {
		a, b, c := s.corners(t)
		here := nearestOnTriangle(p, a, b, c)
		if here.squared < best.squared {
			best = hit{here, t}
		}
		if here.beyond < 0 || here.squared <= enough || s.across[t][here.beyond] == previous {
			break
		}
		previous, t = t, s.across[t][here.beyond]
	}
	return best
}
