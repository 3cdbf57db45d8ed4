package lod

import (
	"context"
	"math"
	"slices"

	"github.com/thor-world/thorctl/internal/parallel"
)

// The two-sided Hausdorff distance, by sampling, as in Cignoni, Rocchini and
// Scopigno, "Metro: Measuring Error on Simplified Surfaces", 1998. Only the
// largest distance matters, which makes it cheap: a sample is done with once
// any triangle is nearer than the worst so far, and a short walk finds one.

// noise is the squared distance, in the mesh's scaled units, that float32 cannot tell from zero.
const noise = 1.0 / (1 << 20)

// A gauge finds the point of one surface that is furthest from another.
type gauge struct {
	to    *surface
	worst float32 // squared
	last  uint32  // the face of to that the last sample was near
}

// sample returns the squared distance from p to the surface. It is exact above
// the worst so far, and may be too high below it.
func (g *gauge) sample(p vec) float32 {
	found := g.to.walk(p, g.last)
	if found.squared > g.worst+noise {
		g.to.search(p, &found, g.worst+noise)
		if found.squared > g.worst+noise {
			g.worst = found.squared
		}
	}
	g.last = found.face
	return found.squared
}

// firstDoubt is how far below the worst distance a sample may be, and still be
// worth following uphill. Distance along an edge is like a tent, whose middle is
// at least half as high as its peak; each halving of the step halves the doubt.
const firstDoubt = 0.5

// scan samples a face on a grid, and climbs from the highest sample to the
// peak beside it. It leaves out the corners.
func (g *gauge) scan(from *surface, t uint32, divisions int) {
	a, b, c := from.corners(t)
	e, f := b.Sub(a), c.Sub(a)
	var top, topU, topV float32
	visit := func(u, v float32) {
		if squared := g.sample(a.Add(e.Scale(u)).Add(f.Scale(v))); squared > top {
			top, topU, topV = squared, u, v
		}
	}
	step := 1 / float32(divisions)
	for i := range divisions {
		for j := max(0, 1-i); j < divisions && i+j <= divisions; j++ {
			visit(float32(float32(i)*step), float32(float32(j)*step))
		}
	}
	for doubt := float32(firstDoubt); top > float32((1-doubt)*(1-doubt)*g.worst)+noise && step > 1.0/128; doubt = float32(doubt * 0.5) {
		step = float32(step * 0.5)
		u, v := topU, topV
		for _, way := range [6][2]float32{{1, 0}, {0, 1}, {-1, 1}, {-1, 0}, {0, -1}, {1, -1}} {
			if u, v := u+float32(way[0]*step), v+float32(way[1]*step); u >= 0 && v >= 0 && u+v <= 1.000001 {
				visit(u, v)
			}
		}
	}
}

var suspectShare = tune("SUS", 0.5)

// distance returns the squared distance between the original and a level, or
// floor if that is more.
func (s *simplifier) distance(ctx context.Context, coarse *snapshot, floor float32) float32 {
	fine, heirs, worst := s.surface, coarse.heirs, floor
	// Each range starts from what the passes before it found, and not from its
	// neighbours' progress, which would depend on timing.
	pass := func(count int, to *surface, measure func(g *gauge, i uint32)) {
		worst = slices.Max(append(parallel.Map(ctx, count, parallel.Grain/4, func(lo, hi int) float32 {
			g := gauge{to: to, worst: worst}
			for i := lo; i < hi; i++ {
				measure(&g, uint32(i))
			}
			return g.worst
		}), worst))
	}
	moved := func(p uint32) bool { return heirs[p] != p || coarse.sites[p].at != fine.sites[p].at }
	startAt := func(g *gauge, p uint32) {
		if heirs[p] != none {
			g.last = coarse.near[heirs[p]]
		}
	}

	// Every vertex of each against the other. A sparse pass first raises the bar for the rest.
	for _, stride := range []uint32{61, 1} {
		pass(fine.pointCount()/int(stride), &coarse.surface, func(g *gauge, i uint32) {
			if p := i * stride; fine.near[p] != none && moved(p) {
				startAt(g, p)
				g.sample(fine.sites[p].at)
			}
		})
	}
	pass(fine.pointCount(), fine, func(g *gauge, p uint32) {
		if heirs[p] == p && moved(p) {
			g.last = fine.near[p]
			g.sample(coarse.sites[p].at)
		}
	})

	// Then the edges and faces, wherever they could be further than that.
	bar := float32(worst*suspectShare*suspectShare) + noise
	strays := parallel.Select(ctx, len(fine.faces), func(t int) bool {
		point := &fine.faces[t].point
		return (moved(point[0]) || moved(point[1]) || moved(point[2])) && s.mayStray(coarse, uint32(t), bar)
	})
	suspect := make([]bool, len(heirs))
	for _, t := range strays {
		for _, p := range fine.faces[t].point {
			if heirs[p] != none {
				suspect[heirs[p]] = true
			}
		}
	}
	divisions := min(max(int(math.Round(math.Sqrt(float64(len(fine.faces))/float64(len(coarse.faces))))), 2), 8)
	pass(len(coarse.faces), fine, func(g *gauge, t uint32) {
		if point := &coarse.faces[t].point; suspect[point[0]] || suspect[point[1]] || suspect[point[2]] {
			g.last = fine.near[point[0]]
			g.scan(&coarse.surface, t, divisions)
		}
	})
	pass(len(strays), &coarse.surface, func(g *gauge, i uint32) {
		if t := strays[i]; s.mayStray(coarse, t, g.worst+noise) {
			startAt(g, fine.faces[t].point[0])
			g.scan(fine, t, 2)
		}
	})
	return worst
}

// mayStray reports whether an original face, or what it has become, could be
// further than a squared distance of bar from the other surface. It cannot if
// its corners' heirs stayed that close to its plane (Ronfard and Rossignac,
// "Full-range Approximation of Triangulated Polyhedra", 1996), and, on an
// outline, did not slide that far sideways.
func (s *simplifier) mayStray(coarse *snapshot, t uint32, bar float32) bool {
	face := &s.faces[t]
	a, b, c := s.corners(t)
	normal := b.Sub(a).Cross(c.Sub(a))
	leaves := func(p uint32, origin, normal vec) bool {
		height := float64(coarse.sites[coarse.heirs[p]].at.Sub(origin).Dot(normal))
		return height*height > float64(bar)*float64(normal.Dot(normal))
	}
	for _, p := range face.point {
		if coarse.heirs[p] == none || leaves(p, a, normal) {
			return true
		}
	}
	for k, p := range face.point {
		q := face.point[following[k]]
		if other := face.across[preceding[k]]; other == none || s.traits[p]&s.traits[q]&onRidge != 0 && s.normalOf(other).Dot(normal) < 0 {
			origin := s.sites[p].at
			if side := s.sites[q].at.Sub(origin).Cross(normal.Unit()); leaves(p, origin, side) || leaves(q, origin, side) {
				return true
			}
		}
	}
	return false
}
