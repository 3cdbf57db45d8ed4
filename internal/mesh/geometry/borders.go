package geometry

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/thor-world/thorctl/internal/base/lanes"
	"github.com/thor-world/thorctl/internal/base/memory"
	"github.com/thor-world/thorctl/internal/base/parallel"
	"github.com/thor-world/thorctl/internal/base/vecmath"
	"github.com/thor-world/thorctl/internal/format/soup"
	"github.com/thor-world/thorctl/internal/scene"
)

// Separate meshes share a border where an open edge of one runs between two points of the
// other's outline, as the tiles of a terrain do. Both keep those points in every level, and
// round them to one place. Closed objects, and open ones that meet at a point or lie on
// each other, share nothing.

// A PlacedMesh is a mesh with every place where its scene draws it.
type PlacedMesh struct {
	Primitives []*scene.Primitive
	Lattice    Lattice
	Placements []vecmath.Affine
}

// A Border is where a mesh meets others, or itself in another place.
type Border struct {
	Points []float32 // x, y and z of each, in order; nil if it meets none
	// Step, unless 0, is the finer step that they need to stay with their neighbours. See [Lattice.Refined].
	Step float64
}

// FindBorders returns each mesh's border. Its cost is linear in the meshes and in their placements.
func FindBorders(ctx context.Context, meshes []PlacedMesh) []Border {
	borders := make([]Border, len(meshes))
	if len(meshes) == 0 || len(meshes) == 1 && len(meshes[0].Placements) < 2 {
		return borders
	}
	f := &borderFinder{meshes: meshes, outlines: make([]outline, len(meshes)), tolerances: make([]float64, len(meshes))}
	parallel.For(ctx, len(meshes), func(i int) {
		f.outlines[i] = outlineOf(ctx, meshes[i].Primitives)
		f.tolerances[i] = toleranceOf(meshes[i], f.outlines[i])
	})
	for i, mesh := range meshes {
		for _, world := range mesh.Placements {
			scale := world.Linear.MaxScale()
			if len(f.outlines[i]) > 0 && scale > 0 && scale+world.Translation.Len() <= math.MaxFloat32 && mesh.Lattice.Representable() {
				f.placements = append(f.placements, placement{world, scale, uint32(i)})
			}
		}
	}
	chosen, sampled := f.choosePlacements(ctx)
	shared := f.sharedPoints(ctx, chosen)

	marks := make([][]bool, len(meshes))
	for _, pair := range shared {
		for _, end := range pair {
			mesh := f.placements[end.placement].mesh
			if marks[mesh] == nil {
				marks[mesh] = memory.Make[bool](len(f.outlines[mesh]))
			}
			marks[mesh][end.point] = true
		}
	}
	steps := f.stepsFor(shared, sampled)
	parallel.For(ctx, len(meshes), func(i int) {
		if marks[i] != nil {
			borders[i] = Border{f.outlines[i].sortedPoints(marks[i]), steps[i]}
		}
	})
	return borders
}

type borderFinder struct {
	meshes     []PlacedMesh
	outlines   []outline   // by mesh
	tolerances []float64   // likewise
	placements []placement // of the meshes that have one, grouped by mesh
}

type placement struct {
	world vecmath.Affine
	scale float64
	mesh  uint32
}

// A placedPoint is a point of an outline, in one placement.
type placedPoint struct{ placement, point uint32 }

func (f *borderFinder) pointOf(p placedPoint) *outlinePoint {
	return &f.outlines[f.placements[p.placement].mesh][p.point]
}

func (o outline) sortedPoints(marks []bool) (flat []float32) {
	var points []vecmath.Vec3f
	for n, marked := range marks {
		if marked {
			points = append(points, o[n].at.Add(vecmath.Vec3f{})) // and never -0
		}
	}
	slices.SortFunc(points, func(p, q vecmath.Vec3f) int {
		return cmp.Or(cmp.Compare(p.X, q.X), cmp.Compare(p.Y, q.Y), cmp.Compare(p.Z, q.Z))
	})
	for _, p := range points {
		flat = append(flat, p.X, p.Y, p.Z)
	}
	return flat
}

// A forest has far too many points to compare. So beyond placedPointBudget a mesh takes part only with its
// first placements, at least minPlacements, and with those that meet another at a corner in a new way.
const (
	placedPointBudget = 1 << 18
	minPlacements     = 4
)

// Pin marks the vertices of a mesh's triangle primitives that round to the same place as a point of its Border.
// shared is from SharedVertices, and is changed in place.
func (l Lattice) Pin(ctx context.Context, shared [][]Sharing, primitives []*scene.Primitive, border []float32) {
	if len(border) == 0 {
		return
	}
	places := newPositionSet(lanes.Vectors(l.snap(ctx, border)))
	for i, p := range primitives {
		if p.Mode != scene.Triangles || l.IsDegenerate(ctx, p) {
			continue
		}
		snapped := l.snap(ctx, p.Positions())
		for _, v := range parallel.Select(ctx, p.VertexCount(), func(v int) bool { return places.has(vecmath.At(snapped, v)) }) {
			if shared[i] == nil {
				shared[i] = memory.Make[Sharing](p.VertexCount())
			}
			shared[i][v] = pinned
		}
	}
}

// choosePlacements returns those to compare, and which meshes have others.
func (f *borderFinder) choosePlacements(ctx context.Context) (chosen, sampled []bool) {
	cost := func(quota int) (points int) {
		for i, mesh := range f.meshes {
			points += min(len(mesh.Placements), quota) * len(f.outlines[i])
		}
		return points
	}
	quota := minPlacements
	for quota < len(f.placements) && cost(2*quota) <= placedPointBudget {
		quota *= 2
	}
	chosen, sampled = make([]bool, len(f.placements)), make([]bool, len(f.meshes))
	counts := make([]int, len(f.meshes))
	for i, p := range f.placements {
		chosen[i] = counts[p.mesh] < quota
		if chosen[i] {
			counts[p.mesh]++
		} else {
			sampled[p.mesh] = true
		}
	}
	if !slices.Contains(sampled, true) {
		return chosen, sampled
	}

	corners := make([][]uint32, len(f.meshes))
	samples := f.samplesOf(ctx, chosen)
	for i, p := range f.placements {
		if chosen[i] {
			continue
		}
		if corners[p.mesh] == nil {
			corners[p.mesh] = f.outlines[p.mesh].corners()
		}
		for _, n := range corners[p.mesh] {
			samples = memory.Append(samples, f.sampleOf(placedPoint{uint32(i), n}))
		}
	}
	seen := map[[4]uint32]bool{}
	for _, pair := range f.appendContacts(ctx, nil, samples) {
		a, b := pair[0], pair[1]
		way := [4]uint32{f.placements[a.placement].mesh, a.point, f.placements[b.placement].mesh, b.point}
		if seen[way] || f.overlap(a, b) {
			continue
		}
		seen[way] = true
		for _, i := range [2]uint32{a.placement, b.placement} {
			if mesh := f.placements[i].mesh; !chosen[i] && counts[mesh] < 2*quota+maxCornerPlacements {
				chosen[i] = true
				counts[mesh]++
			}
		}
	}
	return chosen, sampled
}

// maxCornerPlacements is enough for every way in which the tiles of a set can meet.
const maxCornerPlacements = 256

// sharedPoints returns the pairs of points at which the chosen placements share an edge.
func (f *borderFinder) sharedPoints(ctx context.Context, chosen []bool) (shared [][2]placedPoint) {
	contacts := f.appendContacts(ctx, nil, f.samplesOf(ctx, chosen))
	for _, pair := range contacts {
		contacts = memory.Append(contacts, contact{pair[1], pair[0]})
	}
	compare := func(x, y [2]placedPoint) int {
		if x[0].placement != y[0].placement {
			return cmp.Compare(x[0].placement, y[0].placement)
		}
		return cmp.Or(cmp.Compare(x[0].point, y[0].point), cmp.Compare(x[1].placement, y[1].placement))
	}
	slices.SortFunc(contacts, func(x, y [2]placedPoint) int {
		if order := compare(x, y); order != 0 {
			return order
		}
		return cmp.Compare(x[1].point, y[1].point)
	})
	isShared := memory.Make[bool](len(contacts))
	for i, start := range contacts {
		wanted := start
		wanted[0].point = f.pointOf(start[0]).next
		if end, found := slices.BinarySearchFunc(contacts, wanted, compare); found {
			if !f.overlap(start[0], start[1]) || !f.overlap(contacts[end][0], contacts[end][1]) {
				isShared[i], isShared[end] = true, true
			}
		}
	}
	shared = contacts[:0]
	for i, pair := range contacts {
		if isShared[i] {
			shared = append(shared, pair)
		}
	}
	return shared
}

// overlap reports whether two meshes lie on each other at a point, as a copy or a decal does.
func (f *borderFinder) overlap(a, b placedPoint) bool {
	const cosine = 0.99
	inward := func(p placedPoint) vecmath.Vec3 {
		return f.placements[p.placement].world.Linear.Apply(f.pointOf(p).inward.Float64()).Unit()
	}
	return inward(a).Dot(inward(b)) > cosine
}

// stepsFor returns the step of each mesh's Border. Meshes that are joined, directly or through others,
// keep their own steps if those open no gap, or else all take the finest of them. Where that too opens
// one, as it does between turned tiles, they keep the digits that a placement can resolve.
func (f *borderFinder) stepsFor(shared [][2]placedPoint, sampled []bool) []float64 {
	meshOf := func(p placedPoint) uint32 { return f.placements[p.placement].mesh }
	surfaces := soup.NewUnionFind(len(f.meshes))
	for _, pair := range shared {
		surfaces.Union(meshOf(pair[0]), meshOf(pair[1]))
	}
	type surface struct {
		finest                      float64
		partsAtOwnSteps, partsAtOne bool
	}
	all := slices.Repeat([]surface{{finest: math.Inf(1)}}, len(f.meshes))
	for i, mesh := range f.meshes {
		s := &all[surfaces.Find(uint32(i))]
		s.finest = min(s.finest, mesh.Lattice.Step)
		if sampled[i] { // nothing is known of its other placements
			s.partsAtOwnSteps, s.partsAtOne = true, true
		}
	}
	for _, pair := range shared {
		a, b := meshOf(pair[0]), meshOf(pair[1])
		s := &all[surfaces.Find(a)]
		s.partsAtOwnSteps = s.partsAtOwnSteps || f.parts(pair, f.meshes[a].Lattice.Step, f.meshes[b].Lattice.Step)
		s.partsAtOne = s.partsAtOne || f.parts(pair, s.finest, s.finest)
	}
	steps := make([]float64, len(f.meshes))
	for i, mesh := range f.meshes {
		switch s := &all[surfaces.Find(uint32(i))]; {
		case !s.partsAtOwnSteps:
		case !s.partsAtOne:
			steps[i] = s.finest
		default:
			steps[i] = mesh.Lattice.exactStep()
		}
	}
	return steps
}

// parts reports whether rounding two points to their steps would widen the gap between them.
func (f *borderFinder) parts(pair [2]placedPoint, stepA, stepB float64) bool {
	a, b := &f.placements[pair[0].placement], &f.placements[pair[1].placement]
	p, q := f.pointOf(pair[0]).at.Float64(), f.pointOf(pair[1]).at.Float64()
	gap := func(p, q vecmath.Vec3) float64 { return a.world.Apply(p).Sub(b.world.Apply(q)).Len() }
	noise := float64(min(a.scale*f.meshes[a.mesh].Lattice.exactStep(), b.scale*f.meshes[b.mesh].Lattice.exactStep()))
	return gap(nearestMultiple(p, stepA), nearestMultiple(q, stepB))-gap(p, q) > noise
}

func nearestMultiple(p vecmath.Vec3, step float64) vecmath.Vec3 {
	return vecmath.V(math.RoundToEven(p.X/step), math.RoundToEven(p.Y/step), math.RoundToEven(p.Z/step)).Scale(step)
}
