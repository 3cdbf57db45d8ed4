package lod

import (
	"context"

	"github.com/thor-world/thorctl/internal/memory"
	"github.com/thor-world/thorctl/internal/parallel"
)

// A surface is one state of the mesh, arranged for finding nearest points.
type surface struct {
	sites []site // with one more at the end, to close the last one's wedges
	faces []face
	near  []uint32 // by point: one of its faces, or none if it is gone
	tree  tree
}

type face struct {
	point  [3]uint32
	across [3]uint32 // the face beyond the edge opposite each corner, or none
	wedge  [3]uint32
}

func (s *surface) pointCount() int { return len(s.sites) - 1 }

func (s *surface) corners(t uint32) (a, b, c vec) {
	point := &s.faces[t].point
	return s.sites[point[0]].at, s.sites[point[1]].at, s.sites[point[2]].at
}

// normalOf returns a face's normal, as long as twice its area.
func (s *surface) normalOf(t uint32) vec {
	a, b, c := s.corners(t)
	return b.Sub(a).Cross(c.Sub(a))
}

// A snapshot is the simplifier's living triangles.
type snapshot struct {
	surface
	faceOf []uint32 // by triangle, if it lives
	// heirs gives, for each point, the living one that has taken it over. That is
	// none if its piece is gone, or if it never had a triangle.
	heirs []uint32
}

func (s *simplifier) snapshot(ctx context.Context) *snapshot {
	living := parallel.Select(ctx, len(s.triangles), func(t int) bool { return s.triangles[t].point[0] != none })
	now := &snapshot{
		surface: surface{sites: s.sites, faces: memory.Make[face](len(living)), near: memory.Make[uint32](len(s.points))},
		faceOf:  memory.Make[uint32](len(s.triangles)),
		heirs:   memory.Make[uint32](len(s.points)),
	}
	parallel.Ranges(ctx, len(living), parallel.Grain, func(lo, hi int) {
		for t := lo; t < hi; t++ {
			triangle := &s.triangles[living[t]]
			now.faces[t] = face{triangle.point, [3]uint32{none, none, none}, triangle.wedge}
			now.faceOf[living[t]] = uint32(t)
		}
	})
	parallel.Ranges(ctx, len(s.points), parallel.Grain/2, func(lo, hi int) {
		var f fan
		for p := lo; p < hi; p++ {
			now.near[p], now.heirs[p] = none, s.points[p].heir
			s.gather(&f, uint32(p))
			for _, spoke := range f.spokes {
				t := now.faceOf[spoke.corner/4]
				now.near[p], now.heirs[p] = t, uint32(p)
				if other := f.across(spoke.next); other >= 0 {
					now.faces[t].across[preceding[spoke.corner%4]] = now.faceOf[f.spokes[other].corner/4]
				}
			}
		}
	})
	parallel.Ranges(ctx, len(s.points), parallel.Grain, func(lo, hi int) {
		for p := lo; p < hi; p++ {
			for heir := &now.heirs[p]; *heir != none && now.near[*heir] == none; {
				*heir = s.points[*heir].heir
			}
		}
	})
	return now
}

// A hit is a point on a surface.
type hit struct {
	foot
	face uint32
}

// maxWalk is where a walk gives up, and the tree is quicker.
const maxWalk = 32

// walk steps from a face towards p until p lies over the face, or over the
// ridge that it has just crossed (Devillers, Pion and Teillaud, "Walking in a
// Triangulation", 2001). It finds the nearest point of that part of the surface,
// which need not be the nearest of all.
func (s *surface) walk(p vec, t uint32) hit {
	previous := uint32(none)
	for step := 0; ; step++ {
		a, b, c := s.corners(t)
		d, e, f := p.Sub(a), b.Sub(a), c.Sub(a)
		u, v, whole := project(d, e, f)
		// Leave by the edge opposite the corner with the most negative weight.
		least, edge := whole-u-v, 0
		if u < least {
			least, edge = u, 1
		}
		if v < least {
			least, edge = v, 2
		}
		if least >= 0 && whole > 0 {
			u, v = u/whole, v/whole
			return hit{foot{squaredGap(d, e, f, u, v), u, v}, t}
		}
		next := s.faces[t].across[edge]
		if next == previous || next == none || step == maxWalk {
			return hit{nearestOnTriangle(p, a, b, c), t}
		}
		previous, t = t, next
	}
}
