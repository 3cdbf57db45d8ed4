package lod

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"

	"github.com/thor-world/thorctl/internal/memory"
	"github.com/thor-world/thorctl/internal/parallel"
	"github.com/thor-world/thorctl/internal/spatial"
)

// maxAttempts is how often a level is tried before it is left as coarse as the one before.
const maxAttempts = 4

// Chain returns one level for each target, each made from the one before.
// Targets go from fine to coarse. A level that nothing could be removed from
// has the triangles of the one before.
func Chain(ctx context.Context, mesh *Mesh, targets []Target, options Options) ([]Level, error) {
	if err := mesh.check(); err != nil {
		return nil, err
	}
	c := chain{original: newOriginal(ctx, mesh), targets: targets, options: options}
	c.restart(ctx)
	levels := make([]Level, len(targets))
	for i, target := range targets {
		levels[i] = c.next(ctx, target)
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if options.Progress != nil {
			options.Progress(float64(i+1) / float64(len(targets)))
		}
	}
	return levels, nil
}

type chain struct {
	original *original
	targets  []Target
	options  Options

	simplifier *simplifier
	guards     []float32 // the estimated distance that each finished level was allowed
	worst      float32   // the squared error of the last finished level
}

// restart brings a new simplifier to the last finished level. Repeating the
// work when a level overshoots is cheaper than always keeping a copy.
func (c *chain) restart(ctx context.Context) {
	chunk := defaultChunkTriangles
	if c.options.ChunkTriangles > 0 {
		chunk = min(chunk, c.options.ChunkTriangles)
	}
	c.simplifier = nil
	c.simplifier = newSimplifier(ctx, c.original, chunk)
	for i, guard := range c.guards {
		if guard >= 0 {
			c.simplifier.reduce(ctx, c.targets[i].Triangles, guard)
		}
	}
}

var guardShare = tune("GS", 1)

// next builds one level. The simplifier only estimates distances, so if the
// measured one passes the limit, it tries again with a stricter estimate.
func (c *chain) next(ctx context.Context, target Target) Level {
	limit := float32(min(target.MaxError*float64(c.original.scale), 1e9))
	guard := float32(limit * guardShare)
	for attempt := 0; ; attempt++ {
		obstacle := ErrorLimit
		if attempt == maxAttempts {
			guard = -1
		} else {
			obstacle = c.simplifier.reduce(ctx, target.Triangles, guard)
		}
		level, squared := c.measure(ctx, target.Fit && guard >= 0)
		if level.Error > target.MaxError && level.Fitted != nil {
			level, squared = c.measure(ctx, false)
		}
		if level.Error <= target.MaxError || guard < 0 || ctx.Err() != nil {
			level.Obstacle, c.worst, c.guards = obstacle, squared, append(c.guards, guard)
			return level
		}
		if verbose > 0 {
			fmt.Fprintln(os.Stderr, "retry", len(c.original.faces), target.Triangles, attempt, level.Error/target.MaxError)
		}
		guard = float32(min(guard, c.simplifier.largestDrift()) * float32(0.85*target.MaxError/level.Error))
		c.restart(ctx)
	}
}

func (s *simplifier) largestDrift() float32 {
	var largest float32
	for i := range s.points {
		largest = max(largest, s.points[i].drift)
	}
	return float32(math.Sqrt(float64(largest)))
}

// measure returns the simplifier's present state as a level, with its squared error in our units.
func (c *chain) measure(ctx context.Context, fit bool) (level Level, squared float32) {
	s := c.simplifier
	coarse := s.snapshot(ctx)
	changed := len(coarse.faces) < len(s.faces)
	var own [][3]uint32
	if fit && changed {
		level.Fitted, own = s.fit(ctx, coarse, float32(c.options.Lattice*s.scale))
	}
	level.Indices = memory.Make[uint32](3 * len(coarse.faces))
	parallel.Ranges(ctx, len(coarse.faces), parallel.Grain, func(lo, hi int) {
		for t := lo; t < hi; t++ {
			indices := (*[3]uint32)(level.Indices[3*t:])
			if wedge := &coarse.faces[t].wedge; own == nil {
				*indices = [3]uint32{s.source[wedge[0]], s.source[wedge[1]], s.source[wedge[2]]}
			} else {
				*indices = own[t]
			}
		}
	})
	if changed {
		coarse.growTree(ctx)
		squared = s.distance(ctx, coarse, c.worst)
	}
	level.Error = math.Sqrt(float64(squared)) / float64(s.scale)
	return level, squared
}

// check refuses a mesh whose arrays do not fit together.
func (m *Mesh) check() error {
	count := len(m.Positions) / 3
	switch {
	case len(m.Positions)%3 != 0 || len(m.Indices)%3 != 0:
		return errors.New("lod: positions and indices must come in threes")
	case count >= spatial.MaxVertices || len(m.Indices) >= 3<<29:
		return fmt.Errorf("lod: a mesh of %d vertices and %d triangles is too large", count, len(m.Indices)/3)
	case m.LockBorder != nil && len(m.LockBorder) != count:
		return fmt.Errorf("lod: LockBorder has %d entries for %d vertices", len(m.LockBorder), count)
	}
	return nil
}
