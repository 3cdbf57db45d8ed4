package lod

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/thor-world/thorctl/internal/parallel"
	"github.com/thor-world/thorctl/internal/spatial"
)

// maxTriangles keeps the number of every corner below none.
const maxTriangles = 1<<30 - 1

// check refuses a mesh whose arrays do not fit together.
func (m *Mesh) check(ctx context.Context) error {
	count := len(m.Positions) / 3
	switch {
	case len(m.Positions)%3 != 0 || len(m.Indices)%3 != 0:
		return errors.New("lod: positions and indices must come in threes")
	case count >= spatial.MaxVertices || len(m.Indices)/3 > maxTriangles:
		return fmt.Errorf("lod: a mesh of %d vertices and %d triangles is too large", count, len(m.Indices)/3)
	case m.LockBorder != nil && len(m.LockBorder) != count:
		return fmt.Errorf("lod: LockBorder has %d entries for %d vertices", len(m.LockBorder), count)
	case m.Lock != nil && len(m.Lock) != count:
		return fmt.Errorf("lod: Lock has %d entries for %d vertices", len(m.Lock), count)
	}
	for i, a := range m.Attributes {
		if a.Width < 1 || a.Kind == Normal && a.Width != 3 || a.Kind == TexCoord && a.Width != 2 {
			return fmt.Errorf("lod: attribute %d cannot have a width of %d", i, a.Width)
		}
		if len(a.Values) != count*a.Width {
			return fmt.Errorf("lod: attribute %d has %d values for %d vertices of width %d", i, len(a.Values), count, a.Width)
		}
	}
	return parallel.Try(ctx, 2, func(part int) error {
		if part == 0 {
			return checkIndices(m.Indices, count)
		}
		return checkPositions(m.Positions)
	})
}

func checkIndices(indices []uint32, count int) error {
	for i, v := range indices {
		if int(v) >= count {
			return fmt.Errorf("lod: triangle %d names vertex %d of %d", i/3, v, count)
		}
	}
	return nil
}

func checkPositions(positions []float32) error {
	const exponent = 0xff << 23
	for i, x := range positions {
		if math.Float32bits(x)&exponent == exponent {
			return fmt.Errorf("lod: vertex %d has a position that is not finite", i/3)
		}
	}
	return nil
}
