package lod

import (
	"context"
	"math"
	"slices"

	"github.com/thor-world/thorctl/internal/memory"
	"github.com/thor-world/thorctl/internal/parallel"
)

// Collapses leave every vertex on the original surface, so a level lies inside
// its bumps and outside its dents. Fitting moves the vertices until the gap is
// least in the mean square, and does the same for the normals. It is one step
// of the vertex optimisation in Hoppe, DeRose, Duchamp, McDonald and Stuetzle,
// "Mesh Optimization", 1993, with the samples taken on the level.

// fitSamples is a quadrature rule of equal weights, in barycentric coordinates
// (Strang and Fix, "An Analysis of the Finite Element Method", 1973).
var fitSamples = [3][3]float32{{2.0 / 3, 1.0 / 6, 1.0 / 6}, {1.0 / 6, 2.0 / 3, 1.0 / 6}, {1.0 / 6, 1.0 / 6, 2.0 / 3}}

// A misfit is the mean, over a face, of what the original has and the face
// lacks, weighted towards each corner.
type misfit [3]vec

// fit moves a level's points, and returns its vertices and each face's three of them.
func (s *simplifier) fit(ctx context.Context, coarse *snapshot, lattice float32) (*Vertices, [][3]uint32) {
	count := len(coarse.faces)
	areas, gaps, turns := make([]float32, count), memory.Make[misfit](count), memory.Make[misfit](count)
	parallel.Ranges(ctx, count, parallel.Grain/8, func(lo, hi int) {
		for t := lo; t < hi; t++ {
			areas[t], gaps[t], turns[t] = s.misfits(coarse, uint32(t))
		}
	})

	pinnedBy := func(these traits) func(corner uint32) bool {
		return func(corner uint32) bool { return s.traits[coarse.faces[corner/4].point[corner%4]]&these != 0 }
	}
	var points, wedges unknowns
	var shifts, bends []vec
	parallel.Do(ctx,
		func() {
			points = newUnknowns(ctx, count, coarse.pointCount(), func(t int) [3]uint32 { return coarse.faces[t].point })
			shifts = points.solve(ctx, areas, gaps, pinnedBy(onBorder|onFold|locked))
		},
		func() {
			wedges = newUnknowns(ctx, count, len(s.source), func(t int) [3]uint32 { return s.triangles[coarse.triangleOf[t]].wedge })
			if s.normals != nil {
				bends = wedges.solve(ctx, areas, turns, pinnedBy(locked)) // or a line would show where meshes meet
			}
		},
	)

	before := coarse.surface
	coarse.sites = slices.Clone(coarse.sites)
	parallel.Ranges(ctx, len(shifts), parallel.Grain/4, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			if at := &coarse.sites[points.ids[i]].at; shifts[i] != (vec{}) {
				*at = s.settle(at.Add(shifts[i]), lattice)
			}
		}
	})
	undoFlips(ctx, &before, &coarse.surface)

	vertices := &Vertices{Source: parallel.Gather(ctx, s.source, 1, wedges.ids), Positions: make([]float32, 3*len(wedges.ids))}
	if bends != nil {
		vertices.Normals = make([]float32, 3*len(bends))
	}
	parallel.Ranges(ctx, len(wedges.ids), parallel.Grain/4, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			corner := wedges.corners[wedges.starts[i]]
			coarse.sites[coarse.faces[corner/4].point[corner%4]].at.Scale(1/s.scale).Put(vertices.Positions, i)
			if bends != nil {
				s.normals[wedges.ids[i]].Unit().Add(bends[i]).Unit().Put(vertices.Normals, i)
			}
		}
	})
	return vertices, wedges.ofFace
}

// misfits compares one face of the level with the original beneath it.
func (s *simplifier) misfits(coarse *snapshot, t uint32) (area float32, gap, turn misfit) {
	face := &coarse.faces[t]
	a, b, c := coarse.corners(t)
	normal := b.Sub(a).Cross(c.Sub(a))
	reach := float32(4*max(s.points[face.point[0]].strain.drift, s.points[face.point[1]].strain.drift, s.points[face.point[2]].strain.drift)) + noise
	for i, weights := range &fitSamples {
		p := a.Scale(weights[0]).Add(b.Scale(weights[1])).Add(c.Scale(weights[2]))
		found := s.walk(p, s.near[face.point[i]])
		if found.squared > reach && found.onEdge() {
			found = s.search(p, found, reach) // the walk lost its way
		}
		x, y, z := s.corners(found.face)
		if y.Sub(x).Cross(z.Sub(x)).Dot(normal) <= 0 {
			continue // the far side of something thin
		}
		offset := x.Sub(p).Add(y.Sub(x).Scale(found.u)).Add(z.Sub(x).Scale(found.v))
		var bend vec
		if s.normals != nil {
			bend = s.normalAt(&s.wedges[found.face], [3]float32{1 - found.u - found.v, found.u, found.v}).Sub(s.normalAt(&s.triangles[coarse.triangleOf[t]].wedge, weights))
		}
		for k, weight := range weights {
			share := float32(weight / float32(len(fitSamples)))
			gap[k], turn[k] = gap[k].Add(offset.Scale(share)), turn[k].Add(bend.Scale(share))
		}
	}
	return normal.Len(), gap, turn
}

func (o *original) normalAt(wedges *[3]uint32, weights [3]float32) (normal vec) {
	for k, w := range wedges {
		normal = normal.Add(o.normals[w].Scale(weights[k]))
	}
	return normal.Unit()
}

// settle puts a position on the lattice and inside the original's box.
func (o *original) settle(p vec, lattice float32) vec {
	snap := func(x, lo, hi float32) float32 {
		if lattice > 0 {
			x = float32(float32(math.RoundToEven(float64(x/lattice))) * lattice)
		}
		return min(max(x, lo), hi)
	}
	return vec{X: snap(p.X, o.box.Min.X, o.box.Max.X), Y: snap(p.Y, o.box.Min.Y, o.box.Max.Y), Z: snap(p.Z, o.box.Min.Z, o.box.Max.Z)}
}

// undoFlips puts back the corners of every face that fitting turned by more than 45°.
func undoFlips(ctx context.Context, before, after *surface) {
	for {
		flipped := parallel.Select(ctx, len(before.faces), func(t int) bool {
			old, turned := before.normalOf(uint32(t)), after.normalOf(uint32(t))
			return old != turned && old.Unit().Dot(turned.Unit()) < math.Sqrt2/2
		})
		if len(flipped) == 0 {
			return
		}
		for _, t := range flipped {
			for _, p := range before.faces[t].point {
				after.sites[p] = before.sites[p]
			}
		}
	}
}
