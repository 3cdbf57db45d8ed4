package lod

import (
	"context"
	"math"
	"slices"

	"github.com/thor-world/thorctl/internal/parallel"
)

// Collapses leave every vertex on the original surface, so a level lies inside
// its bumps and outside its dents. Fitting moves the vertices until the gap is
// least in the mean square, and does the same for the normals. It is one step
// of the vertex optimisation in Hoppe, DeRose, Duchamp, McDonald and Stuetzle,
// "Mesh Optimization", 1993, with the samples taken on the level.

var fitIterations = int(tune("FI", 4))
var fitNormals = tune("FN", 1)

// fitSamples is a six-point quadrature rule (Strang and Fix, "An Analysis of
// the Finite Element Method", 1973), in barycentric coordinates, of equal weights.
var fitSamples = [6][3]float32{
	{0.659028, 0.231933, 0.109039}, {0.231933, 0.659028, 0.109039}, {0.109039, 0.659028, 0.231933},
	{0.109039, 0.231933, 0.659028}, {0.231933, 0.109039, 0.659028}, {0.659028, 0.109039, 0.231933},
}

// A misfit is the mean, over a triangle, of what the original has and the
// triangle lacks, weighted towards each corner.
type misfit [3]vec

// fit returns the level with its points moved, and a normal for each of the
// wedges that it uses, in the order given.
func (s *simplifier) fit(ctx context.Context, fine, coarse *surface, used, slot []uint32, lattice float32) (*surface, []vec) {
	areas := make([]float32, len(coarse.points))
	gaps, turns := make([]misfit, len(areas)), make([]misfit, len(areas))
	parallel.Ranges(ctx, len(areas), parallel.Grain/8, func(lo, hi int) {
		for t := lo; t < hi; t++ {
			areas[t], gaps[t], turns[t] = s.misfits(fine, coarse, uint32(t))
		}
	})

	living := parallel.Select(ctx, len(coarse.at), func(p int) bool { return coarse.near[p] != none })
	shifts := make([]vec, len(coarse.at))
	var normals []vec
	if s.normal >= 0 {
		normals = make([]vec, len(used))
	}
	newShifts, newNormals := make([]vec, len(living)), make([]vec, len(normals))
	renumbered := func(t int) uint32 { i, _ := slices.BinarySearch(coarse.origin, uint32(t)); return uint32(i) }
	_ = renumbered
	place := make([]uint32, len(s.triangles))
	for t, origin := range coarse.origin {
		place[origin] = uint32(t)
	}
	for range fitIterations {
		parallel.Ranges(ctx, len(living), parallel.Grain/8, func(lo, hi int) {
			var f fan
			for i := lo; i < hi; i++ {
				p := living[i]
				whole := s.gather(&f, p)
				if !whole {
					continue
				}
				var pull vec
				var weight float32
				for _, spoke := range f.spokes {
					t := place[spoke.corner/4]
					pull = pull.Add(residual(gaps[t][spoke.corner%4], shifts[p], shifts[spoke.next], shifts[spoke.prev]).Scale(areas[t]))
					weight += areas[t]
				}
				if weight > 0 && s.points[p].traits&onBorder == 0 {
					newShifts[i] = shifts[p].Add(pull.Scale(relaxation / weight))
				}
				if normals == nil {
					continue
				}
				for w, end := s.wedges(p); w < end; w++ {
					pull, weight = vec{}, 0
					for _, spoke := range f.spokes {
						if here, next, prev := s.wedgesOf(spoke); here == w {
							t := place[spoke.corner/4]
							pull = pull.Add(residual(turns[t][spoke.corner%4], normals[slot[w]], normals[slot[next]], normals[slot[prev]]).Scale(areas[t]))
							weight += areas[t]
						}
					}
					if weight > 0 {
						newNormals[slot[w]] = normals[slot[w]].Add(pull.Scale(relaxation / weight))
					}
				}
			}
		})
		for i, p := range living {
			shifts[p] = newShifts[i]
		}
		copy(normals, newNormals)
	}

	fitted := *coarse
	fitted.at = shifts
	parallel.Ranges(ctx, len(living), parallel.Grain, func(lo, hi int) {
		for _, p := range living[lo:hi] {
			fitted.at[p] = s.settle(coarse.at[p].Add(shifts[p]), lattice)
		}
	})
	undoFlips(ctx, coarse, &fitted)
	for i := range normals {
		normals[i] = s.shadingNormal(used[i]).Unit().Add(normals[i].Scale(fitNormals)).Unit()
	}
	return &fitted, normals
}

// relaxation is the step of the Jacobi iteration. Three would solve a uniform
// misfit at once, and above six it diverges.
var relaxation = tune("RELAX", 4)

// residual is a corner's misfit less what the corrections so far make up for.
func residual(misfit, here, next, prev vec) vec {
	return misfit.Sub(here.Add(here).Add(next).Add(prev).Scale(1.0 / 12))
}

// misfits compares one triangle of the level with the original beneath it.
func (s *simplifier) misfits(fine, coarse *surface, t uint32) (area float32, gap, turn misfit) {
	a, b, c := coarse.corners(t)
	normal := b.Sub(a).Cross(c.Sub(a))
	for i, weights := range fitSamples {
		p := a.Scale(weights[0]).Add(b.Scale(weights[1])).Add(c.Scale(weights[2]))
		found := fine.walk(p, fine.near[coarse.points[t][(i+1)/2%3]], 0)
		if found.beyond >= 0 {
			fine.search(p, &found, 0)
		}
		x, y, z := fine.corners(found.triangle)
		if y.Sub(x).Cross(z.Sub(x)).Dot(normal) <= 0 {
			continue // the far side of something thin
		}
		there := [3]float32{1 - found.u - found.v, found.u, found.v}
		offset := x.Sub(p).Add(y.Sub(x).Scale(found.u)).Add(z.Sub(x).Scale(found.v))
		var bend vec
		if s.normal >= 0 {
			bend = s.normalAt(&fine.wedges[found.triangle], there).Sub(s.normalAt(&coarse.wedges[t], weights))
		}
		for k, weight := range weights {
			share := float32(weight / float32(len(fitSamples)))
			gap[k], turn[k] = gap[k].Add(offset.Scale(share)), turn[k].Add(bend.Scale(share))
		}
	}
	return normal.Len(), gap, turn
}

func (s *simplifier) normalAt(wedges *[3]uint32, weights [3]float32) (normal vec) {
	for k, w := range wedges {
		normal = normal.Add(s.shadingNormal(w).Scale(weights[k]))
	}
	return normal.Unit()
}

// settle puts a position on the lattice and inside the original's box.
func (m *mesh) settle(p vec, lattice float32) vec {
	snap := func(x, lo, hi float32) float32 {
		if lattice > 0 {
			x = float32(float32(math.RoundToEven(float64(x/lattice))) * lattice)
		}
		return min(max(x, lo), hi)
	}
	return vec{X: snap(p.X, m.box.Min.X, m.box.Max.X), Y: snap(p.Y, m.box.Min.Y, m.box.Max.Y), Z: snap(p.Z, m.box.Min.Z, m.box.Max.Z)}
}

// undoFlips puts back the corners of every triangle that fitting turned over.
func undoFlips(ctx context.Context, before, after *surface) {
	for {
		flipped := parallel.Select(ctx, len(before.points), func(t int) bool {
			a, b, c := before.corners(uint32(t))
			x, y, z := after.corners(uint32(t))
			return (a != x || b != y || c != z) && turnsTooFar(b.Sub(a).Cross(c.Sub(a)), y.Sub(x).Cross(z.Sub(x)))
		})
		if len(flipped) == 0 {
			return
		}
		for _, t := range flipped {
			for _, p := range before.points[t] {
				after.at[p] = before.at[p]
			}
		}
	}
}

func turnsTooFar(before, after vec) bool {
	return before.Unit().Dot(after.Unit()) < 0.7
}
