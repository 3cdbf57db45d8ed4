package lod

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/thor-world/thorctl/internal/base/lanes"
	"github.com/thor-world/thorctl/internal/base/memory"
	"github.com/thor-world/thorctl/internal/base/parallel"
	"github.com/thor-world/thorctl/internal/base/vecmath"
	"github.com/thor-world/thorctl/internal/mesh/morton"
)

type vec = vecmath.Vec3f

// none is the missing point, corner, wedge or triangle.
const none = math.MaxUint32

// A position is where a point lies. Throughout the package, a point is a distinct
// position, and its wedges are the vertices there, one for each set of attribute
// values (Hoppe, "Efficient Implementation of Progressive Meshes", 1998).
type position struct {
	xyz        vec
	firstWedge uint32 // its wedges end where those of the next point start
}

// pointFlags are fixed at the start: a collapse never makes a border.
type pointFlags uint8

const (
	onBorder     pointFlags = 1 << iota
	onFold                  // the rim of a sheet that has both a front and a back
	lockIfBorder            // if it proves to be on a border or a fold
	locked
	highValence // it has more than maxValence triangles
)

// An original is a Mesh, indexed for simplification. Points are numbered in
// Morton order, wedges by point, and faces by their lowest point. Each new
// simplifier fills in its adjacency and flags, always alike; nothing else changes.
type original struct {
	surface
	attributes

	wedges [][3]uint32  // by face
	flags  []pointFlags // by point
	source []uint32     // each wedge's vertex in the Mesh
	poses  []pose

	faceIndex []uint32 // see indexFaces

	// scale is the power of two from the Mesh's units to scaled units. It keeps
	// sixth powers of lengths within float32's range.
	scale float32
	box   vecmath.Box[float32]
	area  float32
}

func newOriginal(ctx context.Context, in *Mesh) *original {
	order, starts := morton.Vertices(ctx, in.Positions)
	box := morton.Bounds(ctx, in.Positions)
	reach := box
	for _, positions := range in.Poses {
		reach = reach.Union(morton.Bounds(ctx, positions))
	}
	if len(in.Poses) > 0 {
		side := box.Max.Float64().Sub(box.Min.Float64()).MaxNorm()
		starts = splitPoints(ctx, order, starts, in.Poses, float64(poseTolerance*side))
	}
	o := &original{source: order, scale: scaleFor(reach)}
	o.box = vecmath.Box[float32]{Min: box.Min.Scale(o.scale), Max: box.Max.Scale(o.scale)}

	pointOf, wedgeOf := memory.Make[uint32](len(order)), memory.Make[uint32](len(order))
	o.positions = parallel.Make[position](ctx, len(starts))
	o.positions[o.pointCount()].firstWedge = uint32(len(order))
	parallel.Ranges(ctx, o.pointCount(), parallel.Grain, func(lo, hi int) {
		for p := lo; p < hi; p++ {
			o.positions[p] = position{vecmath.At(in.Positions, int(order[starts[p]])).Scale(o.scale), starts[p]}
			for w := starts[p]; w < starts[p+1]; w++ {
				pointOf[order[w]], wedgeOf[order[w]] = uint32(p), w
			}
		}
	})
	o.setFaces(ctx, in.Indices, pointOf, wedgeOf)
	o.indexFaces(ctx)
	o.faceAt = memory.Make[uint32](o.pointCount())
	o.flags = memory.Make[pointFlags](o.pointCount())
	o.buildBVH(ctx)
	o.setAttributes(ctx, in.Attributes)
	o.findCharts(ctx, in.Attributes)
	o.setFlag(in.LockBorder, pointOf, lockIfBorder)
	o.setFlag(in.Lock, pointOf, locked)
	if len(in.Poses) > 0 {
		o.setPoses(ctx, in.Poses)
	}
	return o
}

// scaleFor brings the longest side to about 2¹². A flat mesh can lie any number
// of its sizes from the origin, and must not be taken beyond where squares overflow.
func scaleFor(box vecmath.Box[float32]) float32 {
	wide := vecmath.Box[float64]{Min: box.Min.Float64(), Max: box.Max.Float64()}
	_, size := math.Frexp(wide.LongestSide())
	_, distance := math.Frexp(wide.Min.Len())
	return float32(math.Ldexp(1, min(12-size, 60-distance, 100)))
}

func (o *original) setFlag(vertices []bool, pointOf []uint32, flag pointFlags) {
	for v, marked := range vertices {
		if marked {
			o.flags[pointOf[v]] |= flag
		}
	}
}

func (o *original) setFaces(ctx context.Context, indices, pointOf, wedgeOf []uint32) {
	sorted := morton.Triangles(ctx, indices, pointOf)
	o.faces = parallel.Make[face](ctx, len(sorted))
	o.wedges = parallel.Make[[3]uint32](ctx, len(sorted))
	sums := parallel.Map(ctx, len(sorted), parallel.Grain, func(lo, hi int) (twiceArea float32) {
		for t := lo; t < hi; t++ {
			v := (*[3]uint32)(indices[3*int(sorted[t]):])
			o.faces[t].setIsolated(pointOf[v[0]], pointOf[v[1]], pointOf[v[2]])
			w := &o.wedges[t]
			w[0], w[1], w[2] = wedgeOf[v[0]], wedgeOf[v[1]], wedgeOf[v[2]]
		}
		var areas lanes.Floats
		for faces := range slices.Chunk(o.faces[lo:hi], lanes.Max) {
			twiceAreas(len(faces), &areas, faces, o.positions)
			for _, area := range areas[:len(faces)] {
				twiceArea += area
			}
		}
		return twiceArea
	})
	for _, twiceArea := range sums {
		o.area += float32(twiceArea * 0.5)
	}
}

//vectorize:kernel
func twiceAreasAt(i int, areas *lanes.Floats, faces []face, positions []position) {
	a, b, c := faces[i].corners(positions)
	areas[i] = b.Sub(a).Cross(c.Sub(a)).Len()
}

func (o *original) wedgesAt(p uint32) (first, end uint32) {
	return o.positions[p].firstWedge, o.positions[p+1].firstWedge
}

func (o *original) hasOneWedge(p uint32) bool {
	return o.positions[p+1].firstWedge == o.positions[p].firstWedge+1
}

// A pointRange is the points from lo up to hi.
type pointRange struct{ lo, hi uint32 }

func (r pointRange) contains(p uint32) bool { return p-r.lo < r.hi-r.lo }

// forEachFace lets visit write to the points of every face, in parallel and with
// no locks: a call may touch only the points that it owns. A range of faces owns
// the points below the lowest of the next range, and the few faces that straddle
// that limit are visited a second time afterwards. A call gets up to lanes.Max faces.
func (o *original) forEachFace(ctx context.Context, visit func(faces []uint32, owned pointRange)) {
	const size = 2 * parallel.Grain
	lowestPoint := func(t int) uint32 {
		if t >= len(o.faces) {
			return none
		}
		return o.faces[t].lowestPoint()
	}
	byRange := parallel.Map(ctx, len(o.faces), size, func(lo, hi int) (straddling []uint32) {
		owned := pointRange{0, lowestPoint(hi)}
		batch := make([]uint32, 0, lanes.Max)
		for t := uint32(lo); t < uint32(hi); t++ {
			if point := &o.faces[t].point; max(point[0], point[1], point[2]) >= owned.hi {
				straddling = append(straddling, t)
			}
			batch = append(batch, t)
			if len(batch) == lanes.Max || t == uint32(hi-1) {
				visit(batch, owned)
				batch = batch[:0]
			}
		}
		return straddling
	})
	for i, straddling := range byRange {
		for batch := range slices.Chunk(straddling, lanes.Max) {
			visit(batch, pointRange{lowestPoint((i + 1) * size), none})
		}
	}
}

// The error of a unit change in each attribute, as a share of the local edge length.
const (
	normalWeight = 0.9
	colorWeight  = 1.0
)

// attributes are a Mesh's, by wedge.
type attributes struct {
	// A layer is up to three weighted channels, which the quadrics cover.
	layerValues [][]vec
	colors      [][]vec // those of the layers that are colours
	normals     []vec   // the layer of normals, or nil

	uvSets []uvSet
	onSeam []bool   // by point
	chart  []uint32 // by wedge: the first wedge at its point with no seam between them; none if unused
}

// A uvSet is one set of texture coordinates.
type uvSet struct {
	uv         []float32 // u and v of each wedge
	unitLength float32   // the typical length on the surface of a unit of u or v
	tolerance  float32
}

func (t *uvSet) at(wedge uint32) vec { return vec{X: t.uv[2*wedge], Y: t.uv[2*wedge+1]} }

func (o *original) setAttributes(ctx context.Context, all []Attribute) {
	for i := range all {
		switch attribute := &all[i]; attribute.Kind {
		case Normal:
			o.normals = o.addLayer(ctx, attribute, 0, normalWeight*cmp.Or(attribute.Weight, 1))
		case Color:
			for first := 0; first < attribute.Width; first += 3 {
				o.colors = append(o.colors, o.addLayer(ctx, attribute, first, colorWeight))
			}
		case TexCoord:
			t := uvSet{uv: parallel.Gather(ctx, attribute.Values, 2, o.source), tolerance: attribute.Tolerance}
			t.unitLength = o.uvUnitLength(&t)
			o.uvSets = append(o.uvSets, t)
		}
	}
}

// addLayer makes a layer of up to three of an attribute's channels, from first on.
func (o *original) addLayer(ctx context.Context, attribute *Attribute, first int, weight float32) []vec {
	layer, count := parallel.Make[vec](ctx, len(o.source)), min(attribute.Width-first, 3)
	parallel.Ranges(ctx, len(layer), parallel.Grain, func(lo, hi int) {
		var value [3]float32
		for w := lo; w < hi; w++ {
			for k, x := range attribute.Values[int(o.source[w])*attribute.Width+first:][:count] {
				value[k] = x
				if !(-1e6 < x && x < 1e6) {
					value[k] = 0 // its square would swamp every cost
				}
			}
			layer[w] = vecmath.FromArray(value).Scale(weight)
		}
	})
	o.layerValues = append(o.layerValues, layer)
	return layer
}

// uvUnitLength estimates a set's unitLength from a sample of the edges.
func (o *original) uvUnitLength(t *uvSet) float32 {
	var onSurface, inTexture float64
	for f := 0; f < len(o.faces); f += 1 + len(o.faces)/4096 {
		a, b, _ := o.corners(uint32(f))
		onSurface += float64(b.Sub(a).Len())
		inTexture += t.at(o.wedges[f][1]).Float64().Sub(t.at(o.wedges[f][0]).Float64()).Len()
	}
	// A palette's coordinates hardly vary, and what they do must not be magnified.
	if limit := 32 * o.box.LongestSide(); !(onSurface < float64(float64(limit)*inTexture)) {
		return limit
	}
	return float32(onSurface / inTexture)
}

// findCharts groups the wedges at each point by the seams between them.
func (o *original) findCharts(ctx context.Context, all []Attribute) {
	const used = 1
	o.chart = memory.Make[uint32](len(o.source))
	o.onSeam = memory.Make[bool](o.pointCount())
	o.forEachFace(ctx, func(faces []uint32, owned pointRange) {
		for _, t := range faces {
			for k, p := range &o.faces[t].point {
				if owned.contains(p) {
					o.chart[o.wedges[t][k]] = used
				}
			}
		}
	})
	parallel.Ranges(ctx, o.pointCount(), parallel.Grain, func(lo, hi int) {
		for p := lo; p < hi; p++ {
			first, end := o.wedgesAt(uint32(p))
			charts := 0 // an unused wedge counts as one, since nothing may become it
			for w := first; w < end; w++ {
				if o.chart[w] != used {
					o.chart[w] = none
					charts++
					continue
				}
				o.chart[w] = w
				for other := first; other < min(w, first+maxValence) && o.chart[w] == w; other++ {
					if o.chart[other] == other && !seamBetween(all, o.source[w], o.source[other]) {
						o.chart[w] = other
					}
				}
				if o.chart[w] == w {
					charts++
				}
			}
			o.onSeam[p] = charts > 1 || end-first > maxValence
		}
	})
}

// seamBetween reports whether two vertices differ in an attribute whose seams are kept.
func seamBetween(all []Attribute, a, b uint32) bool {
	for i := range all {
		attribute := &all[i]
		if attribute.Kind != TexCoord && attribute.Kind != Label {
			continue
		}
		others := attribute.Values[int(b)*attribute.Width:]
		for k, value := range attribute.Values[int(a)*attribute.Width:][:attribute.Width] {
			if math.Abs(float64(value-others[k])) > float64(attribute.Tolerance) {
				return true
			}
		}
	}
	return false
}

// discontinuous reports whether two wedges at one point are in different charts,
// or differ visibly in colour.
func (a *attributes) discontinuous(w0, w1 uint32) bool {
	for _, layer := range a.colors {
		if layer[w0].Sub(layer[w1]).Len() > colorWeight/32 {
			return true
		}
	}
	return a.chart[w0] != a.chart[w1]
}
