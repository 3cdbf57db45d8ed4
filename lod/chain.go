package lod

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"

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
	c := chain{mesh: mesh, targets: targets, options: options}
	c.restart(ctx)
	c.fine = c.snapshot(ctx, c.positions(ctx))
	c.fine.growTree(ctx)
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
	mesh    *Mesh
	targets []Target
	options Options

	*simplifier
	fine   *surface
	guards []float32 // the estimated distance that each finished level was allowed
	worst  float32   // the squared error of the last finished level
}

// restart brings a new simplifier to the last finished level. Repeating the
// work when a level overshoots is cheaper than always keeping a copy.
func (c *chain) restart(ctx context.Context) {
	chunk := defaultChunkTriangles
	if c.options.ChunkTriangles > 0 {
		chunk = min(chunk, c.options.ChunkTriangles)
	}
	c.simplifier = nil
	c.simplifier = newSimplifier(ctx, c.mesh, chunk)
	for i, guard := range c.guards {
		if guard >= 0 {
			c.reduce(ctx, c.targets[i].Triangles, guard)
		}
	}
}

var guardShare = tune("GS", 1)

// next builds one level. The simplifier only estimates distances, so if the
// measured one passes the limit, it tries again with a stricter estimate.
func (c *chain) next(ctx context.Context, target Target) Level {
	limit := float32(min(target.MaxError*float64(c.scale), 1e9))
	guard := float32(limit * guardShare)
	for attempt := 0; ; attempt++ {
		obstacle := ErrorLimit
		if attempt == maxAttempts {
			guard = -1
		} else {
			obstacle = c.reduce(ctx, target.Triangles, guard)
		}
		level, squared := c.measure(ctx, target.Fit && guard >= 0)
		if level.Error > target.MaxError && level.Fitted != nil {
			level, squared = c.measure(ctx, false)
		}
		if level.Error <= target.MaxError || guard < 0 || ctx.Err() != nil {
			level.Obstacle, c.worst, c.guards = obstacle, squared, append(c.guards, guard)
			return level
		}
		if os.Getenv("T_V") != "" {
			fmt.Fprintln(os.Stderr, "retry", len(c.triangles), target.Triangles, attempt, level.Error/target.MaxError)
		}
		guard = float32(min(guard, c.largestDrift()) * float32(0.85*target.MaxError/level.Error))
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
	coarse := c.snapshot(ctx, c.fine.at)
	heirs := c.heirs(ctx, coarse)
	vertexOf := c.source
	if fit && len(coarse.points) < len(c.fine.points) {
		coarse, level.Fitted, vertexOf = c.fitLevel(ctx, coarse)
	}
	level.Indices = make([]uint32, 3*len(coarse.wedges))
	parallel.Ranges(ctx, len(coarse.wedges), parallel.Grain, func(lo, hi int) {
		for t := lo; t < hi; t++ {
			for k, w := range coarse.wedges[t] {
				level.Indices[3*t+k] = vertexOf[w]
			}
		}
	})
	if len(coarse.points) < len(c.fine.points) {
		coarse.growTree(ctx)
		squared = distance(ctx, c.fine, coarse, heirs, c.worst)
	}
	level.Error = math.Sqrt(float64(squared)) / float64(c.scale)
	return level, squared
}

// fitLevel gives a level vertices of its own, and returns each wedge's number among them.
func (c *chain) fitLevel(ctx context.Context, coarse *surface) (*surface, *Vertices, []uint32) {
	slot := make([]uint32, len(c.source))
	for t, wedges := range coarse.wedges {
		for k, w := range wedges {
			slot[w] = coarse.points[t][k] + 1
		}
	}
	used := parallel.Select(ctx, len(slot), func(w int) bool { return slot[w] != 0 })
	owners := parallel.Gather(ctx, slot, 1, used)
	for i, w := range used {
		slot[w] = uint32(i)
	}
	fitted, normals := c.fit(ctx, c.fine, coarse, used, slot, float32(c.options.Lattice*c.scale))
	vertices := &Vertices{Source: parallel.Gather(ctx, c.source, 1, used), Positions: make([]float32, 3*len(used))}
	if normals != nil {
		vertices.Normals = make([]float32, 3*len(used))
	}
	for i := range used {
		fitted.at[owners[i]-1].Scale(1/c.scale).Put(vertices.Positions, i)
		if normals != nil {
			normals[i].Put(vertices.Normals, i)
		}
	}
	return fitted, vertices, slot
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
