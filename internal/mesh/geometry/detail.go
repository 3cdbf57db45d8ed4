package geometry

//go:generate go run ../../../scripts/vectorize .

import (
	"context"
	"math"
	"slices"
	"sync/atomic"

	"github.com/thor-world/thorctl/internal/base/lanes"
	"github.com/thor-world/thorctl/internal/base/memory"
	"github.com/thor-world/thorctl/internal/base/parallel"
	"github.com/thor-world/thorctl/internal/base/vecmath"
	"github.com/thor-world/thorctl/internal/mesh/morton"
	"github.com/thor-world/thorctl/internal/scene"
)

// What the default lattice keeps of each primitive.
const (
	stepsPerSpacing      = 4    // see medianSpacing
	trianglesPerCollapse = 1000 // the fewest triangles for each one that collapses
	areaTolerance        = 0.04 // of each connected part

	// A length below this share of a triangle's largest coordinate is rounding
	// in the source, as between the corners at a sphere's pole.
	noiseShare = 0x1p-22
)

// stepForDetail returns the largest power of two, from coarsest down to finest,
// whose lattice keeps the detail of every primitive.
func stepForDetail(ctx context.Context, primitives []*scene.Primitive, coarsest, finest float64) float64 {
	step := coarsest
	var surfaces []*surface
	for _, p := range primitives {
		if p.TriangleCount() == 0 {
			step = min(step, medianSpacing(ctx, p)/stepsPerSpacing)
			continue
		}
		s := newSurface(ctx, p)
		step = min(step, s.spacing/stepsPerSpacing)
		surfaces = append(surfaces, s)
	}
	// A finer step rounds differently, so the surfaces take turns until all have passed at one.
	for i, passed := 0, 0; passed < len(surfaces) && step > finest && ctx.Err() == nil; {
		if surfaces[i%len(surfaces)].isDistorted(ctx, step) {
			step, passed = float64(step/2), 0
		} else {
			i, passed = i+1, passed+1
		}
	}
	return max(step, finest)
}

// medianSpacing returns the median, rounded down to a power of two, of a primitive's
// lines, or of the gaps between its points. Unlike the
// primitive's extent, it does not depend on a few stray vertices.
func medianSpacing(ctx context.Context, p *scene.Primitive) float64 {
	positions, indices := p.Positions(), p.Indices
	gap := func(i, j int) float32 {
		return maxNorm(vecmath.At(positions, int(indices[i])).Sub(vecmath.At(positions, int(indices[j]))))
	}
	count, stride := len(indices)/2, 2
	if p.Mode == scene.Points {
		indices, _ = morton.Vertices(ctx, positions)
		count, stride = max(len(indices)-1, 0), 1
	}
	return medianOf(parallel.Map(ctx, count, parallel.Grain, func(lo, hi int) (gaps lengthCounts) {
		for i := lo; i < hi; i++ {
			gaps.add(gap(stride*i, stride*i+1))
		}
		return gaps
	}))
}

// lengthCounts count lengths by their exponents.
type lengthCounts [256]uint32

const mantissaBits, exponentBias = 23, 127

func (c *lengthCounts) add(length float32) { c[uint8(math.Float32bits(length)>>mantissaBits)]++ }

// medianOf ignores lengths of 0, and returns infinity if there are no others.
func medianOf(blocks []lengthCounts) float64 {
	var histogram [len(lengthCounts{})]int
	count := 0
	for i := range blocks {
		for exponent, n := range &blocks[i] {
			histogram[exponent] += int(n)
			count += int(n)
		}
	}
	below := (count - histogram[0]) / 2
	for exponent := 1; exponent < len(histogram); exponent++ {
		below -= histogram[exponent]
		if below < 0 {
			return math.Ldexp(1, exponent-exponentBias)
		}
	}
	return math.Inf(1)
}

// A surface is a primitive's triangles, grouped into the parts that they connect.
type surface struct {
	positions []vec
	triangles [][3]uint32
	spacing   float64 // as medianSpacing, of each triangle's shortest edge
	parts     *parts
	areas     []float64 // by piece
}

type vec = vecmath.Vec3f

func newSurface(ctx context.Context, p *scene.Primitive) *surface {
	s := &surface{positions: lanes.Vectors(p.Positions()), triangles: lanes.Triples(p.Indices)}
	s.parts = newParts(ctx, s.positions, s.triangles)
	edges := memory.Make[lengthCounts](parallel.Blocks(len(s.triangles), parallel.Grain))
	s.areas = s.sumByPiece(ctx, 1, func(block int, sizes *triangleSizes, triangles [][3]uint32) {
		measureTriangles(len(triangles), sizes, triangles, s.positions)
		for _, length := range sizes.shortestEdge[:len(triangles)] {
			edges[block].add(length)
		}
	})
	s.spacing = medianOf(edges)
	return s
}

// isDistorted reports whether a lattice would collapse too many triangles, or change the area of a part.
func (s *surface) isDistorted(ctx context.Context, step float64) bool {
	var collapsed atomic.Int64
	areas := s.sumByPiece(ctx, step*step, func(_ int, sizes *triangleSizes, triangles [][3]uint32) {
		if lost := measureSnapped(len(triangles), sizes, triangles, s.positions, float32(1/step)); lost != 0 {
			lost &= measureTriangles(len(triangles), new(triangleSizes), triangles, s.positions)
			collapsed.Add(int64(lost.Count()))
		}
	})
	return int(collapsed.Load()) > len(s.triangles)/trianglesPerCollapse || !s.parts.keepAreas(ctx, s.areas, areas)
}

// sumByPiece adds up twice the areas that measure gives, for some triangles of a block at a time, and scales them.
func (s *surface) sumByPiece(ctx context.Context, scale float64, measure func(block int, sizes *triangleSizes, triangles [][3]uint32)) []float64 {
	type run struct {
		piece uint32
		sum   float64
	}
	blocks := parallel.Map(ctx, len(s.triangles), parallel.Grain, func(lo, hi int) (runs []run) {
		var sizes triangleSizes
		pieceOf := s.parts.pieceOf
		last := run{piece: pieceOf[s.triangles[lo][0]]}
		for triangles := range slices.Chunk(s.triangles[lo:hi], lanes.Max) {
			measure(lo/parallel.Grain, &sizes, triangles)
			for i := range triangles {
				if piece := pieceOf[triangles[i][0]]; piece != last.piece {
					runs, last = append(runs, last), run{piece: piece}
				}
				unit := float64(sizes.unit[i])
				last.sum += float64(float64(sizes.twiceArea[i]) * unit * unit)
			}
		}
		runs = append(runs, last)
		return memory.Keep(runs)
	})
	sums := memory.Make[float64](len(s.parts.joined))
	for _, runs := range blocks {
		for _, r := range runs {
			sums[r.piece] += float64(r.sum * scale)
		}
	}
	return sums
}

// triangleSizes have a lane for each of some triangles.
type triangleSizes struct {
	shortestEdge lanes.Floats
	// Each area is in a unit of length of its own, so that float32 holds it at any size.
	twiceArea, unit lanes.Floats
}

// setArea returns the triangle's longest edge, in its unit.
func (s *triangleSizes) setArea(i int, t triangle) (base float32) {
	const exponent, smallest, largest = 0xff << mantissaBits, 1 << mantissaBits, 253 << mantissaBits
	longest := max(normBits(t.a.Sub(t.b)), normBits(t.b.Sub(t.c)), normBits(t.c.Sub(t.a)))
	unit := min(max(longest&exponent, smallest), largest)
	perUnit := math.Float32frombits(2*exponentBias<<mantissaBits - unit)
	s.unit[i] = math.Float32frombits(unit)
	s.twiceArea[i] = t.b.Sub(t.a).Scale(perUnit).Cross(t.c.Sub(t.a).Scale(perUnit)).Len()
	return math.Float32frombits(longest) * perUnit
}

// measureTrianglesAt gives no area to a sliver, whose height is only noise. It reports whether every edge is more than noise.
//
//vectorize:kernel
func measureTrianglesAt(i int, sizes *triangleSizes, triangles [][3]uint32, positions []vec) bool {
	t := triangle{positions[triangles[i][0]], positions[triangles[i][1]], positions[triangles[i][2]]}
	noise := float32(noiseShare * math.Float32frombits(max(normBits(t.a), normBits(t.b), normBits(t.c))))
	base := sizes.setArea(i, t)
	if sizes.twiceArea[i] <= base*(noise/sizes.unit[i]) {
		sizes.twiceArea[i] = 0
	}
	sizes.shortestEdge[i] = math.Float32frombits(min(normBits(t.a.Sub(t.b)), normBits(t.b.Sub(t.c)), normBits(t.c.Sub(t.a))))
	return sizes.shortestEdge[i] > noise
}

// measureSnappedAt measures in steps, and reports whether two corners snap together.
//
//vectorize:kernel
func measureSnappedAt(i int, sizes *triangleSizes, triangles [][3]uint32, positions []vec, perStep float32) bool {
	v := &triangles[i]
	t := triangle{rounded(positions[v[0]].Scale(perStep)), rounded(positions[v[1]].Scale(perStep)), rounded(positions[v[2]].Scale(perStep))}
	sizes.setArea(i, t)
	return min(normBits(t.a.Sub(t.b)), normBits(t.b.Sub(t.c)), normBits(t.c.Sub(t.a))) == 0
}

func rounded(v vec) vec { return vec{X: roundToEven(v.X), Y: roundToEven(v.Y), Z: roundToEven(v.Z)} }

// roundToEven adds 2²³, from which on a float32 has no fraction, and takes it away again.
func roundToEven(x float32) float32 {
	const whole = (exponentBias + mantissaBits) << mantissaBits
	if magnitudeBits(x) >= whole {
		return x
	}
	shift := math.Float32frombits(math.Float32bits(x)&(1<<31) | whole)
	return x + shift - shift
}

type triangle struct{ a, b, c vecmath.Vec3f }

func triangleAt(positions []float32, indices []uint32, t int) triangle {
	v := indices[3*t:][:3]
	return triangle{vecmath.At(positions, int(v[0])), vecmath.At(positions, int(v[1])), vecmath.At(positions, int(v[2]))}
}

func (t triangle) isCollapsed() bool { return t.a == t.b || t.b == t.c || t.c == t.a }

func (t triangle) area() float64 {
	a := t.a.Float64()
	return float64(t.b.Float64().Sub(a).Cross(t.c.Float64().Sub(a)).Len() / 2)
}

// maxNorm returns the largest magnitude of a component, which decides whether two points can snap together.
func maxNorm(v vec) float32 { return math.Float32frombits(normBits(v)) }

// normBits returns the bits of maxNorm, which sort as it does.
func normBits(v vec) uint32 { return max(magnitudeBits(v.X), magnitudeBits(v.Y), magnitudeBits(v.Z)) }

func magnitudeBits(x float32) uint32 { return math.Float32bits(x) &^ (1 << 31) }
