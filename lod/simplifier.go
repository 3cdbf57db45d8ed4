package lod

import (
	"context"
	"math"

	"github.com/thor-world/thorctl/internal/memory"
	"github.com/thor-world/thorctl/internal/parallel"
)

// never is the cost of a point that cannot be removed, or is gone.
const never = math.MaxFloat32

// A simplifier removes points by half-edge collapse: each moves onto a
// neighbour, so every level can index the original's vertices.
type simplifier struct {
	*original
	points    []point
	triangles []triangle
	alive     int // triangles

	wedgeArea []float32
	trends    []trend // one for each channel of each wedge

	// cost is that of each point's cheapest collapse when it was last priced. It
	// only picks the points to try; trying one prices it afresh.
	cost []float32

	chunkTriangles int
	area           float32 // of the whole surface

	// For the level being built:
	maxDrift   float32
	driftPrice float32
}

// A point stands for a patch of the original: its own, and those of the points
// that it has taken over. It fills one cache line.
type point struct {
	quadric  quadric // summed by area over the patch
	area     float32
	drift    float32 // an estimate of the largest squared distance to the patch
	exposure float32 // the squared error of removing its whole piece

	corner uint32   // the head of the list of its corners
	heir   uint32   // once it is gone, the point that took it
	stuck  obstacle // what has refused its cheapest moves
}

type obstacle uint8

const (
	free obstacle = iota
	byTopology
	bySeam
	byLock
	byErrorLimit
	obstacles
)

// A triangle's corners are numbered 4×triangle + 0, 1, 2. Each is a link in
// its point's list, from which it is removed some time after the triangle dies.
type triangle struct {
	point [3]uint32 // point[0] is none once the triangle is dead
	next  [3]uint32
	wedge [3]uint32
}

func newSimplifier(ctx context.Context, o *original, chunkTriangles int) *simplifier {
	s := &simplifier{
		original:       o,
		points:         memory.Make[point](o.pointCount()),
		triangles:      memory.Make[triangle](len(o.faces)),
		alive:          len(o.faces),
		wedgeArea:      memory.Make[float32](len(o.source)),
		trends:         memory.Make[trend](len(o.values)),
		cost:           memory.Make[float32](o.pointCount()),
		chunkTriangles: chunkTriangles,
	}
	parallel.Ranges(ctx, len(s.points), parallel.Grain, func(lo, hi int) {
		for p := lo; p < hi; p++ {
			s.points[p] = point{corner: none, heir: none, exposure: never}
		}
	})
	for _, area := range parallel.Map(ctx, len(s.triangles), parallel.Grain, func(lo, hi int) (area float32) {
		for t := lo; t < hi; t++ {
			s.triangles[t].point, s.triangles[t].wedge = o.faces[t].point, o.faces[t].wedge
			area += o.normalOf(uint32(t)).Len()
		}
		return area
	}) {
		s.area += float32(area * 0.5)
	}
	o.eachCorner(ctx, func(t, k uint32) {
		head := &s.points[s.triangles[t].point[k]].corner
		s.triangles[t].next[k], *head = *head, 4*t+k
	})
	parallel.Ranges(ctx, len(s.points), parallel.Grain/4, func(lo, hi int) {
		w := worker{simplifier: s}
		for p := uint32(lo); p < uint32(hi); p++ {
			w.describe(p)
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
	normals    [2][maxValence]vec
}
