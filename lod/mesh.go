package lod

import (
	"context"
	"math"

	"github.com/thor-world/thorctl/internal/geom"
	"github.com/thor-world/thorctl/internal/parallel"
	"github.com/thor-world/thorctl/internal/spatial"
)

type vec = geom.Vec3f

// none is the missing point, corner, wedge or triangle.
const none = math.MaxUint32

// A point is a distinct position. Its wedges are the vertices there, one for
// each set of attributes (Hoppe, "Efficient Implementation of Progressive
// Meshes", 1998). Points are numbered in Morton order, and wedges by point.
type point struct {
	at     vec
	wedge  uint32 // the first; the next point's first is the end
	traits traits
	stuck  obstacle // why its cost is not simply that of its cheapest edge
	corner uint32   // the head of the list of its corners
	target uint32   // its cheapest neighbour; once it is gone, the point that took it
	drift  float32  // an estimate of the squared error around it
}

// traits are fixed at the start: a collapse never makes a border or a seam.
type traits uint8

const (
	onBorder traits = 1 << iota
	onSeam
	locked
	crowded // more triangles than a fan holds
)

// A triangle's corners are numbered 4×triangle + 0, 1, 2. Each is a link in
// its point's list, from which it is removed some time after the triangle dies.
type triangle struct {
	point [3]uint32 // point[0] is none once the triangle is dead
	wedge [3]uint32
	next  [3]uint32
}

// mesh is the simplifier's working copy of a Mesh.
type mesh struct {
	points    []point // with one more at the end, to close the last one's wedges
	triangles []triangle
	alive     int // triangles

	source []uint32 // each wedge's vertex in the Mesh
	chart  []uint32 // the first wedge at its point with no seam between them; none if unused
	channels

	// scale is the power of two from the Mesh's units to ours. It keeps fourth
	// powers of lengths within float32's range.
	scale float32
	box   geom.Box[float32]
}

func newMesh(ctx context.Context, in *Mesh) *mesh {
	order, starts := spatial.Vertices(ctx, in.Positions)
	box := spatial.Bounds(ctx, in.Positions)
	_, exponent := math.Frexp(float64(box.LongestSide()))
	m := &mesh{
		points: make([]point, len(starts)),
		source: order,
		scale:  float32(math.Ldexp(1, min(12-exponent, 100))),
	}
	m.box = geom.Box[float32]{Min: box.Min.Scale(m.scale), Max: box.Max.Scale(m.scale)}

	pointOf, wedgeOf := make([]uint32, len(order)), make([]uint32, len(order))
	m.points[m.pointCount()].wedge = uint32(len(order))
	parallel.Ranges(ctx, m.pointCount(), parallel.Grain, func(lo, hi int) {
		for p := lo; p < hi; p++ {
			at := geom.At(in.Positions, int(order[starts[p]])).Scale(m.scale)
			m.points[p] = point{at: at, wedge: starts[p], corner: none, target: none}
			for w := starts[p]; w < starts[p+1]; w++ {
				pointOf[order[w]], wedgeOf[order[w]] = uint32(p), w
			}
		}
	})

	sorted := spatial.Triangles(ctx, in.Indices, pointOf)
	m.triangles, m.alive = make([]triangle, len(sorted)), len(sorted)
	parallel.Ranges(ctx, len(sorted), parallel.Grain, func(lo, hi int) {
		for t := lo; t < hi; t++ {
			for k, v := range (*[3]uint32)(in.Indices[3*int(sorted[t]):]) {
				m.triangles[t].point[k], m.triangles[t].wedge[k] = pointOf[v], wedgeOf[v]
			}
		}
	})
	m.linkCorners(ctx)
	m.channels = newChannels(ctx, m, in.Attributes)
	return m
}

func (m *mesh) pointCount() int { return len(m.points) - 1 }

func (m *mesh) wedges(p uint32) (lo, hi uint32) { return m.points[p].wedge, m.points[p+1].wedge }

func (t *triangle) lowestPoint() uint32 { return min(t.point[0], t.point[1], t.point[2]) }

// linkCorners builds each point's list. Triangles are sorted by their lowest
// point, so a range of triangles has a range of points to itself; only the few
// corners outside it are left for afterwards.
func (m *mesh) linkCorners(ctx context.Context) {
	link := func(corner uint32) {
		t := &m.triangles[corner/4]
		p := &m.points[t.point[corner%4]]
		t.next[corner%4], p.corner = p.corner, corner
	}
	for _, outside := range parallel.Map(ctx, len(m.triangles), 4*parallel.Grain, func(lo, hi int) (outside []uint32) {
		end := uint32(none)
		if hi < len(m.triangles) {
			end = m.triangles[hi].lowestPoint()
		}
		for t := lo; t < hi; t++ {
			for k, p := range m.triangles[t].point {
				if corner := uint32(4*t + k); p < end {
					link(corner)
				} else {
					outside = append(outside, corner)
				}
			}
		}
		return outside
	}) {
		for _, corner := range outside {
			link(corner)
		}
	}
}
