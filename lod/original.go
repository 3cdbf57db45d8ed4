package lod

import (
	"context"
	"math"

	"github.com/thor-world/thorctl/internal/geom"
	"github.com/thor-world/thorctl/internal/memory"
	"github.com/thor-world/thorctl/internal/parallel"
	"github.com/thor-world/thorctl/internal/spatial"
)

type vec = geom.Vec3f

// none is the missing point, corner, wedge or triangle.
const none = math.MaxUint32

// A site is a distinct position, which the rest of the package calls a point.
// Its wedges are the vertices there, one for each set of attributes (Hoppe,
// "Efficient Implementation of Progressive Meshes", 1998).
type site struct {
	at    vec
	wedge uint32 // the first; the next site's first is the end
}

// traits are fixed at the start: a collapse never makes a border or a seam.
type traits uint8

const (
	onBorder traits = 1 << iota
	onSeam
	onRidge
	locked
	crowded // more triangles than a fan holds
)

// An original is a Mesh in the form that simplifying wants. Once the first
// simplifier has filled in its adjacency and traits, it never changes.
// Points are numbered in Morton order, wedges by point, and triangles by their
// lowest point.
type original struct {
	*surface
	channels

	traits   []traits // by point
	source   []uint32 // each wedge's vertex in the Mesh
	chart    []uint32 // the first wedge at its point with no seam between them; none if unused
	lockable []bool   // by wedge; nil if none is

	// scale is the power of two from the Mesh's units to ours. It keeps sixth
	// powers of lengths within float32's range.
	scale float32
	box   geom.Box[float32]
}

func newOriginal(ctx context.Context, in *Mesh) *original {
	order, starts := spatial.Vertices(ctx, in.Positions)
	box := spatial.Bounds(ctx, in.Positions)
	_, exponent := math.Frexp(geom.Box[float64]{Min: box.Min.Wide(), Max: box.Max.Wide()}.LongestSide())
	o := &original{
		surface: &surface{sites: memory.Make[site](len(starts))},
		source:  order,
		scale:   float32(math.Ldexp(1, min(12-exponent, 100))),
	}
	o.box = geom.Box[float32]{Min: box.Min.Scale(o.scale), Max: box.Max.Scale(o.scale)}

	pointOf, wedgeOf := memory.Make[uint32](len(order)), memory.Make[uint32](len(order))
	o.sites[o.pointCount()].wedge = uint32(len(order))
	parallel.Ranges(ctx, o.pointCount(), parallel.Grain, func(lo, hi int) {
		for p := lo; p < hi; p++ {
			o.sites[p] = site{geom.At(in.Positions, int(order[starts[p]])).Scale(o.scale), starts[p]}
			for w := starts[p]; w < starts[p+1]; w++ {
				pointOf[order[w]], wedgeOf[order[w]] = uint32(p), w
			}
		}
	})

	sorted := spatial.Triangles(ctx, in.Indices, pointOf)
	o.faces = memory.Make[face](len(sorted))
	parallel.Ranges(ctx, len(sorted), parallel.Grain, func(lo, hi int) {
		for t := lo; t < hi; t++ {
			for k, v := range (*[3]uint32)(in.Indices[3*int(sorted[t]):]) {
				o.faces[t].point[k], o.faces[t].wedge[k] = pointOf[v], wedgeOf[v]
			}
			o.faces[t].across = [3]uint32{none, none, none}
		}
	})
	o.near, o.traits = memory.Make[uint32](o.pointCount()), make([]traits, o.pointCount())
	o.growTree(ctx)
	o.channels = newChannels(ctx, o, in.Attributes)
	o.findCharts(ctx, in)
	if in.LockBorder != nil {
		o.lockable = parallel.Gather(ctx, in.LockBorder, 1, order)
	}
	return o
}

func (o *original) wedges(p uint32) (lo, hi uint32) { return o.sites[p].wedge, o.sites[p+1].wedge }

// findCharts groups the wedges at each point by the seams between them.
func (o *original) findCharts(ctx context.Context, in *Mesh) {
	const used = none - 1
	o.chart = memory.Make[uint32](len(o.source))
	parallel.Ranges(ctx, len(o.chart), parallel.Grain, func(lo, hi int) {
		for w := lo; w < hi; w++ {
			o.chart[w] = none
		}
	})
	o.eachCorner(ctx, func(t, k uint32) { o.chart[o.faces[t].wedge[k]] = used })
	parallel.Ranges(ctx, o.pointCount(), parallel.Grain, func(lo, hi int) {
		for p := lo; p < hi; p++ {
			first, end := o.wedges(uint32(p))
			charts := 0
			for w := first; w < end; w++ {
				if o.chart[w] != used {
					continue
				}
				o.chart[w] = w
				for other := first; other < min(w, first+maxValence) && o.chart[w] == w; other++ {
					if o.chart[other] == other && !seamBetween(in.Attributes, o.source[w], o.source[other]) {
						o.chart[w] = other
					}
				}
				if o.chart[w] == w {
					charts++
				}
			}
			if charts > 1 || end-first > maxValence {
				o.traits[p] |= onSeam
			}
		}
	})
}

// eachCorner visits every corner, on every core, but never two of one point at
// once. A range of triangles has to itself the points up to the lowest of the
// next range; only the few corners beyond that are left for afterwards.
func (o *original) eachCorner(ctx context.Context, visit func(t, k uint32)) {
	for _, beyond := range parallel.Map(ctx, len(o.faces), 2*parallel.Grain, func(lo, hi int) (beyond []uint32) {
		end := uint32(none)
		if hi < len(o.faces) {
			end = min(o.faces[hi].point[0], o.faces[hi].point[1], o.faces[hi].point[2])
		}
		for t := uint32(lo); t < uint32(hi); t++ {
			for k, p := range &o.faces[t].point {
				if p < end {
					visit(t, uint32(k))
				} else {
					beyond = append(beyond, 4*t+uint32(k))
				}
			}
		}
		return beyond
	}) {
		for _, corner := range beyond {
			visit(corner/4, corner%4)
		}
	}
}
