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
	last  uint32  // the triangle of to that the last sample was near
}

// sample returns the squared distance from p to the surface. It is exact above
// the worst so far, and may be too high below it.
func (g *gauge) sample(p vec, enough float32) float32 {
	found := g.to.walk(p, g.last, enough+noise)
	if found.squared > g.worst+noise {
		g.to.search(p, &found, g.worst+noise)
		if found.squared > g.worst+noise {
			g.worst = found.squared
		}
	}
	g.last = found.triangle
	return found.squared
}

// firstClimb is the share of the worst distance from which a sample is worth
// following uphill. Distance along an edge is like a tent, whose middle is at
// least half as high as its peak; each halving of the step halves the doubt.
const firstClimb = 0.45

// scan samples a triangle on a grid, and climbs from the highest sample to the
// peak beside it. It leaves out the corners, and the edges in skip, which are
// numbered by their opposite corner.
func (g *gauge) scan(a, b, c vec, divisions int, skip [3]bool) {
	e, f := b.Sub(a), c.Sub(a)
	var top, topU, topV float32
	doubt := float32(1 - firstClimb)
	promising := func() float32 { return float32((1 - doubt) * (1 - doubt) * g.worst) }
	visit := func(u, v float32) {
		if squared := g.sample(a.Add(e.Scale(u)).Add(f.Scale(v)), promising()); squared > top {
			top, topU, topV = squared, u, v
		}
	}
	step := 1 / float32(divisions)
	for i := range divisions {
		for j := 0; i+j <= divisions && j < divisions; j++ {
			if i+j > 0 && (i > 0 || !skip[1]) && (j > 0 || !skip[2]) && (i+j < divisions || !skip[0]) {
				visit(float32(float32(i)*step), float32(float32(j)*step))
			}
		}
	}
	if divisions == 2 {
		visit(1.0/3, 1.0/3)
	}
	for ; top > promising()+noise && step > 1.0/128; doubt = float32(doubt * 0.5) {
		step = float32(step * 0.5)
		u, v := topU, topV
		for _, way := range [6][2]float32{{1, 0}, {0, 1}, {-1, 1}, {-1, 0}, {0, -1}, {1, -1}} {
			if u, v := u+float32(way[0]*step), v+float32(way[1]*step); u >= 0 && v >= 0 && u+v <= 1.000001 {
				visit(u, v)
			}
		}
	}
}

// distance returns the squared distance between the original and a level, or
// floor if that is more. heirs leads from each original point into the level.
func distance(ctx context.Context, fine, coarse *surface, heirs []uint32, floor float32) float32 {
	worst := floor
	// Each range starts from what the passes before it found, and not from its
	// neighbours' progress, which would depend on timing.
	pass := func(count int, to *surface, measure func(g *gauge, i int)) {
		worst = slices.Max(append(parallel.Map(ctx, count, parallel.Grain/4, func(lo, hi int) float32 {
			g := gauge{to: to, worst: worst}
			for i := lo; i < hi; i++ {
				measure(&g, i)
			}
			return g.worst
		}), worst))
	}
	moved := func(p uint32) bool { return heirs[p] != p || coarse.at[p] != fine.at[p] }
	unchanged := func(points *[3]uint32) bool { return !moved(points[0]) && !moved(points[1]) && !moved(points[2]) }

	pass(len(fine.at), coarse, func(g *gauge, p int) {
		if heirs[p] != none && moved(uint32(p)) {
			g.last = coarse.near[heirs[p]]
			g.sample(fine.at[p], g.worst)
		}
	})

	divisions := min(max(int(math.Round(math.Sqrt(float64(len(fine.points))/float64(len(coarse.points))))), 2), 8)
	pass(len(coarse.points), fine, func(g *gauge, t int) {
		if unchanged(&fine.points[coarse.origin[t]]) {
			return
		}
		for _, p := range coarse.points[t] {
			if g.last = fine.near[p]; moved(p) {
				g.sample(coarse.at[p], g.worst)
			}
		}
		a, b, c := coarse.corners(uint32(t))
		across := &coarse.across[t]
		g.scan(a, b, c, divisions, [3]bool{across[0] < uint32(t), across[1] < uint32(t), across[2] < uint32(t)})
	})

	pass(len(fine.points), coarse, func(g *gauge, t int) {
		if points := &fine.points[t]; !unchanged(points) && mayStray(fine, coarse, heirs, uint32(t), g.worst) {
			g.last = coarse.near[heirs[points[0]]]
			a, b, c := fine.corners(uint32(t))
			g.scan(a, b, c, 2, [3]bool{})
		}
	})
	return worst
}

// mayStray reports whether the inside of an original triangle could be further
// from the level than its corners are. It cannot if the corners' heirs stayed
// close to its plane and it has no open edge to have slid away from (Ronfard
// and Rossignac, "Full-range Approximation of Triangulated Polyhedra", 1996).
func mayStray(fine, coarse *surface, heirs []uint32, t uint32, worst float32) bool {
	if across := &fine.across[t]; across[0] == none || across[1] == none || across[2] == none {
		return true
	}
	a, b, c := fine.corners(t)
	normal := b.Sub(a).Cross(c.Sub(a))
	limit := float32(worst+noise) * normal.Dot(normal)
	for _, p := range fine.points[t] {
		if height := coarse.at[heirs[p]].Sub(a).Dot(normal); height*height > limit {
			return true
		}
	}
	return false
}
