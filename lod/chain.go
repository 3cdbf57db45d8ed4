package lod

import (
	"context"
	"math"
	"slices"

	"github.com/thor-world/thorctl/internal/base/lanes"
	"github.com/thor-world/thorctl/internal/base/memory"
	"github.com/thor-world/thorctl/internal/base/parallel"
	"github.com/thor-world/thorctl/internal/base/vecmath"
)

// Chain returns one level for each target, each made from the one before.
// Targets go from fine to coarse. A level that nothing could be removed from
// has the triangles of the one before. Triangles with two corners at one
// point are in no level.
//
// Chain neither changes the mesh nor, after a first pass, keeps it alive. It
// fails only if ctx is cancelled, or an argument is not as its type describes.
func Chain(ctx context.Context, mesh *Mesh, targets []Target, options Options) ([]Level, error) {
	if err := validate(ctx, mesh, targets, options); err != nil {
		return nil, err
	}
	c := chainBuilder{original: newOriginal(ctx, mesh), options: options}
	c.rollBack(ctx)
	c.before = len(c.original.faces)
	allFit := !slices.ContainsFunc(targets, func(t Target) bool { return !t.Fit })
	if (options.Thin || allFit) && len(c.original.poses) == 0 {
		c.aggregate = c.simplifier.newAggregate(ctx)
	}
	levels := make([]Level, len(targets))
	c.progress = newChainProgress(options.Progress, len(c.original.faces), targets)
	for i, target := range targets {
		levels[i] = c.buildLevel(ctx, target, i == len(targets)-1)
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		c.progress.finishLevel(target)
	}
	return levels, nil
}

// A chainBuilder runs one simplifier through all the targets, and measures a
// level each time that it reaches one.
type chainBuilder struct {
	original  *original
	options   Options
	aggregate *aggregate // nil unless the chain thins
	progress  chainProgress

	simplifier *simplifier
	checkpoint *simplifier // a copy from the last finished level, or nil
	goals      []goal      // that the simplifier has been given, to replay without a checkpoint
	finished   int         // how many of them gave the finished levels
	before     int         // the simplifier's triangles after those
	obstacle   Obstacle    // that the latest goal met
	last       measuredLevel
}

type measuredLevel struct {
	Level
	squared float32 // its error, in scaled units
	thinned bool
	strays  []uint32 // see boundDistance
}

// A goal is a Target as the simplifier sees it.
type goal struct {
	triangles   int
	maxEstimate float32 // the limit on the error estimate, in scaled units
	// minimax follows every new edge, and lets the estimate count for more. That
	// takes a fifth more time, and leaves a third less error.
	minimax bool
}

// smallMesh is the size up to which the builder keeps a checkpoint, since the
// levels of small meshes often overshoot their error limit. For a large mesh,
// replaying the goals now and then is cheaper than the memory.
const smallMesh = 1 << 16 // triangles

// rollBack replaces the simplifier by one at the last finished level, or at the
// original if there is none.
func (c *chainBuilder) rollBack(ctx context.Context) {
	c.goals = c.goals[:c.finished]
	if c.checkpoint != nil {
		c.simplifier = c.checkpoint.clone()
		return
	}
	c.simplifier = nil // let the old one be collected while the new one is built
	c.simplifier = newSimplifier(ctx, c.original, &c.options)
	for _, g := range c.goals {
		c.simplifier.simplify(ctx, g)
	}
}

func (c *chainBuilder) collapse(ctx context.Context, g goal) Obstacle {
	// What has stalled under one limit would only stall again under the same, or a lower.
	if n := len(c.goals); n == c.finished || c.goals[n-1].triangles != g.triangles || c.goals[n-1].maxEstimate < g.maxEstimate {
		c.goals = append(c.goals, g)
		c.obstacle = c.simplifier.simplify(ctx, g)
	}
	return c.obstacle
}

// estimateMargin is the share of the error limit that the estimate may reach,
// since it tends to be below the measured error.
const estimateMargin = 0.85

// backoff is the share of its collapses that a level gives up after each
// overshoot. The costliest come last, so a small share is usually enough.
var backoff = [...]float64{1.0 / 64, 1.0 / 16, 1.0 / 8, 1.0 / 4, 1.0 / 2, 1}

// buildLevel builds one level. The simplifier only estimates distances, so if
// the measured one exceeds the limit, it rolls back and makes fewer collapses.
func (c *chainBuilder) buildLevel(ctx context.Context, target Target, last bool) Level {
	before := c.before
	if len(c.goals) == c.finished { // or else the last target gave no level, and its collapses are not measured yet
		c.checkpoint = nil
		if len(c.original.faces) <= smallMesh && !math.IsInf(target.MaxError, 1) {
			c.checkpoint = c.simplifier.clone()
		}
	}
	g := goal{target.Triangles, float32(min(estimateMargin*target.MaxError*float64(c.original.scale), 1e9)), target.Fit}
	for attempt := 0; ; attempt++ {
		c.simplifier.afterPass = c.progress.reach
		if c.aggregate != nil {
			if level := c.thinnedLevel(ctx, target, g); level != nil {
				return c.finish(level, target)
			}
		}
		obstacle := c.collapse(ctx, g)
		if ctx.Err() != nil {
			return Level{}
		}
		if last {
			c.simplifier.layers, c.simplifier.poseQuadrics = nil, nil // most of its memory; only collapses need them
		}
		reached := c.simplifier.triangleCount
		if reached > target.Triangles && (obstacle == "" || c.aggregate != nil && !math.IsInf(target.MaxError, 1)) {
			obstacle = ErrorLimit
		}
		if c.isNotWorthBuilding(target) {
			return Level{Obstacle: obstacle}
		}
		level := c.collapsedLevel(ctx, target, reached < before)
		if level.Error <= target.MaxError || reached == before {
			level.Obstacle = obstacle
			return c.finish(level, target)
		}
		g.maxEstimate = float32(min(g.maxEstimate, c.simplifier.largestEstimate()) * float32(target.MaxError/level.Error))
		g.triangles = reached + int(math.Ceil(backoff[attempt]*float64(before-reached)))
		c.rollBack(ctx)
	}
}

func (c *chainBuilder) isNotWorthBuilding(target Target) bool {
	last, reached := len(c.original.faces), c.simplifier.triangleCount
	if c.last.Indices != nil {
		last = len(c.last.Indices) / 3
	}
	refits := target.Fit && c.last.Indices != nil && c.last.Fitted == nil
	return c.options.MinReduction > 0 && !refits && reached > target.Triangles && float64(reached) > (1-c.options.MinReduction)*float64(last)
}

// collapsedLevel measures a level from which no element is dropped.
func (c *chainBuilder) collapsedLevel(ctx context.Context, target Target, changed bool) *measuredLevel {
	s := c.simplifier
	if c.last.thinned && (!changed || 3*s.triangleCount >= len(c.last.Indices)) {
		return new(c.last)
	}
	if c.aggregate != nil && changed {
		if regrown := s.regrowth(c.aggregate, target.Fit); regrown != nil {
			return c.measure(ctx, fitEverything, regrown, target.MaxError)
		}
	}
	if !target.Fit || s.triangleCount == len(s.faces) || len(s.poses) > 0 {
		return c.measure(ctx, fitNothing, nil, target.MaxError)
	}
	if level := c.measure(ctx, fitEverything, nil, target.MaxError); level.Error <= target.MaxError {
		return level
	}
	return c.measure(ctx, fitNormals, nil, target.MaxError)
}

// finish makes a level the last. Each level thins on its own, so the one before may have fewer triangles, and then stays.
func (c *chainBuilder) finish(level *measuredLevel, target Target) Level {
	c.finished, c.before = len(c.goals), c.simplifier.triangleCount
	if c.last.thinned && len(level.Indices) >= len(c.last.Indices) {
		c.last.Obstacle = level.Obstacle
	} else {
		c.last = *level
	}
	if len(c.last.Indices)/3 <= target.Triangles {
		c.last.Obstacle = ""
	}
	return c.last.Level
}

func (s *simplifier) largestEstimate() float32 {
	var largest float32
	for i := range s.points {
		largest = max(largest, s.points[i].estimate.geometric)
	}
	return vecmath.Sqrt(largest)
}

// measure returns the simplifier's present state as a level. thin may be nil.
// An error beyond limit may be understated, though it stays beyond it.
func (c *chainBuilder) measure(ctx context.Context, mode fitMode, thin *thinning, limit float64) *measuredLevel {
	s, level := c.simplifier, &measuredLevel{thinned: thin != nil}
	coarse, lattice := s.snapshot(ctx, thin), float32(c.options.Lattice*s.scale)
	var fittedIndices [][3]uint32
	collapsed := s.triangleCount < len(s.faces)
	switch {
	case mode != fitNothing && collapsed:
		level.Fitted, fittedIndices = s.fit(ctx, coarse, mode, lattice)
	case mode != fitNothing:
		level.Fitted, fittedIndices = s.copyVertices(ctx, coarse)
	}
	live := coarse.triangleOf
	if thin == nil && collapsed {
		coarse.squaredLimit = float32(min(float64(1.001*limit*float64(s.scale))*float64(limit*float64(s.scale)), infinity))
		coarse.buildBVH(ctx)
		level.squared = s.posedHausdorff(ctx, coarse, s.hausdorff(ctx, &s.surface, coarse, c.last.squared))
	}
	if c.options.MeasureDrift && collapsed {
		level.Drift = s.drift(ctx, coarse, level.Fitted, fittedIndices) / float64(s.scale)
	}
	if thin != nil {
		s.enlarge(ctx, coarse, thin.cells, level.Fitted, fittedIndices, lattice)
		coarse.buildBVH(ctx)
		level.squared, level.strays = boundDistance(ctx, &s.surface, &coarse.surface, c.last.squared, limit*float64(s.scale), thin.wantsStrays)
	}
	level.Error = math.Sqrt(float64(level.squared)) / float64(s.scale)

	level.Indices = parallel.Make[uint32](ctx, 3*len(live))
	parallel.Ranges(ctx, len(live), parallel.Grain, func(lo, hi int) {
		for t := lo; t < hi; t++ {
			indices := (*[3]uint32)(level.Indices[3*t:])
			if fittedIndices != nil {
				*indices = fittedIndices[t]
			} else {
				wedge := &s.triangles[live[t]].wedge
				*indices = [3]uint32{s.source[wedge[0]], s.source[wedge[1]], s.source[wedge[2]]}
			}
		}
	})
	return level
}

// A snapshot is the simplifier's live triangles, compacted into a surface.
type snapshot struct {
	surface
	triangleOf []uint32 // by face: its number in the simplifier, and so in the original
	// remap gives, for each point, the live point that it has collapsed into. That
	// is none if its component was pruned, or if it never had a triangle.
	remap       []uint32
	nonManifold []bool // by live point
	// faceNear gives, for each point, a face from which to walk to it. Once the
	// point has been measured, that is a face within the lower bound of it.
	faceNear []uint32

	squaredLimit float32 // beyond which the level is of no use, and its measurement may end
}

// snapshot leaves out the elements that thin drops, unless that is nil.
func (s *simplifier) snapshot(ctx context.Context, thin *thinning) *snapshot {
	dropped := func(p uint32) bool { return thin != nil && thin.dropped[s.components.ofPoint[p]] }
	live := parallel.Select(ctx, len(s.triangles), func(t int) bool { return !s.triangles[t].dead() && !dropped(s.triangles[t].point[0]) })
	snap := &snapshot{
		surface:     surface{positions: s.positions, faces: parallel.Make[face](ctx, len(live)), faceAt: memory.Make[uint32](len(s.points))},
		triangleOf:  live,
		remap:       memory.Make[uint32](len(s.points)),
		nonManifold: memory.Make[bool](len(s.points)),
	}
	faceOf, collapsedTo := parallel.Make[uint32](ctx, len(s.triangles)), memory.Make[uint32](len(s.points))
	parallel.Ranges(ctx, len(live), parallel.Grain, func(lo, hi int) {
		for t := lo; t < hi; t++ {
			point := &s.triangles[live[t]].point
			snap.faces[t].setIsolated(point[0], point[1], point[2])
			faceOf[live[t]] = uint32(t)
		}
	})
	parallel.Ranges(ctx, len(s.points), parallel.Grain/2, func(lo, hi int) {
		var f fan
		var across lanes.Uints
		for p := lo; p < hi; p++ {
			if p%blockPoints == 0 {
				first, end := s.facesNear(pointRange{uint32(p), uint32(min(p+blockPoints, hi))})
				lanes.Prefetch(s.triangles[first:end])
				lanes.Prefetch(faceOf[first:end])
			}
			collapsedTo[p] = s.points[p].collapsedTo
			snap.faceAt[p], snap.remap[p] = none, collapsedTo[p]
			if !s.points[p].live || dropped(uint32(p)) {
				continue
			}
			s.collectFan(&f, uint32(p))
			joined := f.match(&across, &f.prev, f.count)
			snap.nonManifold[p] = s.points[p].nonManifold
			if f.live != 0 {
				snap.faceAt[p], snap.remap[p] = faceOf[f.corner[f.live.Lowest()]/4], uint32(p)
			}
			for ; joined != 0; joined &= joined - 1 { // an iterator would be allocated, once a profile has had this inlined
				i := joined.Lowest()
				corner := f.corner[i]
				snap.faces[faceOf[corner/4]].adjacent[prevCorner[corner%4]] = faceOf[f.corner[across[i]%lanes.Max]/4]
			}
		}
	})
	s.linkHubs(snap.faces, snap.faceAt, func(t uint32) uint32 { return faceOf[t] })
	// Follow each chain of collapses to its end.
	parallel.Ranges(ctx, len(s.points), parallel.Grain, func(lo, hi int) {
		for p := lo; p < hi; p++ {
			for to := &snap.remap[p]; *to != none && snap.faceAt[*to] == none; {
				*to = collapsedTo[*to]
			}
		}
	})
	snap.faceNear = collapsedTo // reuses its memory
	parallel.Ranges(ctx, len(s.points), parallel.Grain, func(lo, hi int) {
		for p := lo; p < hi; p++ {
			if to := snap.remap[p]; to != none {
				snap.faceNear[p] = snap.faceAt[to]
			} else { // its component was pruned, so take about the same place in the Morton order
				snap.faceNear[p] = uint32(uint64(p) * uint64(len(live)) / uint64(len(s.points)))
			}
		}
	})
	return snap
}
