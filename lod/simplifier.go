package lod

import (
	"context"
	"math"

	"github.com/thor-world/thorctl/internal/parallel"
)

// never is the cost of a point that cannot be removed, or is gone.
const never = math.MaxFloat32

// obstacle is why a point stays.
type obstacle uint8

const (
	free       obstacle = iota
	byDistance          // it can go, but costs more than its quadric says
	byTopology
	bySeam
	byLock
	byErrorLimit
	obstacles
)

// A simplifier removes points by half-edge collapse: each moves onto a
// neighbour, so every level can index the original's vertices.
type simplifier struct {
	*mesh
	patches   []patch
	wedgeArea []float32
	trends    []trend   // one for each channel of each wedge
	cost      []float32 // of each point's cheapest collapse

	chunkTriangles int
	area           float32 // of the whole surface

	// For the level being built:
	maxDrift   float32
	driftPrice float32
}

func newSimplifier(ctx context.Context, in *Mesh, chunkTriangles int) *simplifier {
	m := newMesh(ctx, in)
	m.chart = make([]uint32, len(m.source))
	s := &simplifier{
		mesh:           m,
		patches:        make([]patch, m.pointCount()),
		wedgeArea:      make([]float32, len(m.source)),
		trends:         make([]trend, len(m.values)),
		cost:           make([]float32, m.pointCount()),
		chunkTriangles: chunkTriangles,
	}
	for _, area := range parallel.Map(ctx, m.pointCount(), parallel.Grain/4, func(lo, hi int) (area float32) {
		var f fan
		for p := uint32(lo); p < uint32(hi); p++ {
			if m.gather(&f, p) {
				s.describe(&f, in)
			} else {
				s.describeCrowded(p)
			}
			area += s.patches[p].area
		}
		return area
	}) {
		s.area += area
	}
	parallel.Ranges(ctx, m.pointCount(), parallel.Grain/4, func(lo, hi int) {
		w := worker{simplifier: s}
		for p := lo; p < hi; p++ {
			w.reprice(uint32(p))
		}
	})
	return s
}

func (s *simplifier) trendsOf(wedge uint32) []trend {
	at := int(wedge) * s.width
	return s.trends[at : at+s.width : at+s.width]
}

// A worker is one core's scratch space.
type worker struct {
	*simplifier
	from, onto fan
	moves      []move
	moveStore  [2 * maxValence]move
	landing    []uint32 // for each wedge of the point that moves, the wedge that it becomes
}
