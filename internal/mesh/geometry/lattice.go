package geometry

import (
	"context"
	"math"
	"slices"

	"github.com/thor-world/thorctl/internal/base/memory"
	"github.com/thor-world/thorctl/internal/base/parallel"
	"github.com/thor-world/thorctl/internal/base/vecmath"
	"github.com/thor-world/thorctl/internal/mesh/morton"
	"github.com/thor-world/thorctl/internal/scene"
)

const (
	defaultSteps = 16383
	// maxFilteredSteps keeps coordinates within the 23 bits of the exponential filter.
	maxFilteredSteps = 1<<23 - 2
	// maxSteps bounds the search for a step. Only vertices next to the mesh's origin have finer digits.
	maxSteps = 1 << 44
	// The filter's exponents end at ±100.
	minStep = 0x1p-100
)

// Lattice is the grid that all of a mesh's primitives snap to. It is anchored at
// the mesh's origin and its step is a power of two, so that meshes with
// different steps still agree on the points they have in common.
type Lattice struct {
	Step   float64
	Offset [3]float64 // the lattice point from which steps are counted
	Side   float64    // the longest side of the mesh
	Reach  float64    `json:",omitzero"` // a bound on the coordinates, where the offset does not bring them within Side
	// Coarse, unless 0, is the multiple of Step to which vertices are rounded that are not on a [Border].
	Coarse float64 `json:",omitzero"`
	// Origin is the mesh's [scene.Mesh.Origin]. Offset is relative to it, as positions are.
	Origin [3]float64 `json:",omitzero"`
}

// NewLattice returns a mesh's lattice. A precision of 0 chooses by its size and its detail.
func NewLattice(ctx context.Context, primitives []*scene.Primitive, precision float64) Lattice {
	box := vecmath.EmptyBox[float32]()
	for _, p := range primitives {
		box = box.Union(morton.Bounds(ctx, p.Positions()))
	}
	if box.Empty() {
		return Lattice{Step: 1}
	}
	low, high := box.Min.Float64(), box.Max.Float64()
	l := Lattice{Side: vecmath.Box[float64]{Min: low, Max: high}.LongestSide()}
	finest := powerOfTwoAtMost(l.Side / maxSteps)
	switch {
	case l.Side == 0: // a single point, which a step this fine leaves where it is
		l.Step = powerOfTwoAtMost(low.Len() / (1 << 30))
	case precision > 0:
		l.Step = max(powerOfTwoAtMost(precision), finest)
	case l.Side < math.Inf(1):
		l.Step = stepForDetail(ctx, primitives, powerOfTwoAtMost(l.Side/defaultSteps), finest)
	default: // not Representable
		l.Step = finest
	}
	for k, x := range low.Array() {
		if l.fitsFilter() || subtractsExactly(x, high.Array()[k]) {
			l.Offset[k] = float64(math.RoundToEven(x/l.Step)*l.Step) + 0 // and never -0
		}
	}
	return l
}

// Refined returns a lattice that rounds the points of the mesh's Border as a finer step would, or
// itself if step is 0. The other vertices stay where they were.
func (l Lattice) Refined(step float64, border []float32) Lattice {
	needsDigit := func(x float32) bool { return math.Mod(math.RoundToEven(float64(x)/step), 2) != 0 }
	for step > 0 && step < l.Step && !slices.ContainsFunc(border, needsDigit) {
		step *= 2
	}
	if step == 0 || step >= l.Step {
		return l
	}
	l.Step, l.Coarse = step, l.Step
	if l.Reach > 0 || !l.fitsFilter() {
		l.Offset = [3]float64{}
		return l
	}
	for k := range l.Offset {
		l.Offset[k] -= l.Coarse // a point of the border may lie below the lowest multiple
	}
	return l
}

// exactStep returns a step that float32 could hardly refine, across the mesh. It adds a whole byte to the default.
func (l Lattice) exactStep() float64 {
	return min(l.Step, powerOfTwoAtMost(l.Side/(defaultSteps<<8)))
}

// spacing returns that of the vertices that are not on a Border.
func (l Lattice) spacing() float64 { return max(l.Step, l.Coarse) }

// stepsApart returns the spacing in steps.
func (l Lattice) stepsApart() float32 { return float32(l.spacing() / l.Step) }

// subtractsExactly reports whether a float32 holds the difference of any two in a
// range (Sterbenz, "Floating-Point Computation", 1974).
func subtractsExactly(low, high float64) bool { return high <= 2*low || low >= 2*high }

// DequantOffset returns the point of the source's mesh from which steps are counted.
func (l Lattice) DequantOffset() vecmath.Vec3 {
	return vecmath.FromArray(l.Origin).Add(vecmath.FromArray(l.Offset))
}

func powerOfTwoAtMost(x float64) float64 {
	_, exponent := math.Frexp(max(x, minStep))
	return math.Ldexp(1, exponent-1)
}

// Representable reports whether the mesh is finite, and its step within the filter's exponents.
func (l Lattice) Representable() bool {
	return l.Step <= 1/minStep && l.Side+vecmath.FromArray(l.Offset).Len() <= 4*math.MaxFloat32
}

// fits16Bits reports whether every coordinate is an unsigned short.
func (l Lattice) fits16Bits() bool { return (l.Side+l.Coarse+l.Coarse)/l.Step < math.MaxUint16-1 }

// fitsFilter reports whether the exponential filter holds every coordinate. If not, they are
// plain floats, which keep the detail near the mesh's origin however far other vertices lie.
func (l Lattice) fitsFilter() bool {
	return (max(l.Side, l.Reach)+l.Coarse+l.Coarse)/l.Step < maxFilteredSteps
}

// unmeasuredError returns the most that a level's measurement can miss (see [lod.Level]), if the
// lattice resolves that much. A viewer would take an error of 0 to mean that no detail is lost.
func (l Lattice) unmeasuredError() float64 {
	if resolution := l.Side / (1 << 21); resolution > l.Step {
		return resolution
	}
	return 0
}

// snap returns positions as whole numbers of steps from the offset.
func (l Lattice) snap(ctx context.Context, positions []float32) []float32 {
	snapped := memory.MakeDirty[float32](len(positions))
	perUnit, steps := 1/l.spacing(), l.spacing()/l.Step
	origin := vecmath.FromArray(l.Offset).Scale(1 / l.Step)
	parallel.Ranges(ctx, len(positions)/3, parallel.Grain, func(lo, hi int) {
		for v := lo; v < hi; v++ {
			p := vecmath.At(positions, v).Float64().Scale(perUnit)
			nearest := vecmath.V(math.RoundToEven(p.X), math.RoundToEven(p.Y), math.RoundToEven(p.Z))
			nearest.Scale(steps).Sub(origin).Float32().Put(snapped, v)
		}
	})
	return snapped
}

// snapPinned snaps the vertices of a Border again, to the step itself.
func (l Lattice) snapPinned(snapped, positions []float32, shared []Sharing) {
	for v, sharing := range shared {
		if sharing == pinned {
			nearest := nearestMultiple(vecmath.At(positions, v).Float64(), l.Step)
			nearest.Sub(vecmath.FromArray(l.Offset)).Scale(1/l.Step).Float32().Put(snapped, v)
		}
	}
}

// IsDegenerate reports whether a primitive's Geometry will have no levels, because
// every triangle has two corners that never leave one lattice point. For nearly
// every mesh the first few triangles settle it.
func (l Lattice) IsDegenerate(ctx context.Context, p *scene.Primitive) bool {
	if p.Mode != scene.Triangles {
		return false
	}
	moving := withOnlyMotion(p).Attributes[1:]
	for batch := range slices.Chunk(p.Indices, 3*64) {
		corners := l.snap(ctx, parallel.Gather(ctx, p.Positions(), 3, batch))
		for v := 0; v < len(batch); v += 3 {
			if t := (triangle{vecmath.At(corners, v), vecmath.At(corners, v+1), vecmath.At(corners, v+2)}); t.canOpen(moving, batch[v:]) {
				return false
			}
		}
	}
	return true
}

// Sharing says how a vertex meets the other primitives of its mesh. Each is
// simplified on its own, so the vertices where they join must be in every level.
type Sharing = byte

const (
	unshared Sharing = iota
	touching         // at a lattice point that another primitive uses
	// Joined is touching, at a point where one of the primitives has an open border.
	Joined
	pinned // on the mesh's Border
)

// SharedVertices marks the vertices of each of a mesh's triangle primitives. An
// entry is nil where none is shared.
func (l Lattice) SharedVertices(ctx context.Context, primitives []*scene.Primitive) [][]Sharing {
	shared := make([][]Sharing, len(primitives))
	if len(primitives) < 2 {
		return shared
	}
	positions, first := make([][]float32, len(primitives)), make([]int, len(primitives)+1)
	for i, p := range primitives {
		if p.Mode == scene.Triangles {
			positions[i] = p.Positions()
		}
		first[i+1] = first[i] + len(positions[i])/3
	}
	owner := memory.Make[int32](first[len(primitives)])
	for i := range primitives {
		for v := first[i]; v < first[i+1]; v++ {
			owner[v] = int32(i)
		}
	}
	order, starts := morton.Vertices(ctx, l.snap(ctx, memory.Concat(positions...)))
	balance := edgeBalances(primitives, first, order, starts)
	for point := range len(starts) - 1 {
		// Coincident vertices keep their order, so they are grouped by owner.
		coincident := order[starts[point]:starts[point+1]]
		if owner[coincident[0]] == owner[coincident[len(coincident)-1]] {
			continue
		}
		sharing := touching
		sum := uint64(0)
		for k, v := range coincident {
			sum += balance[v]
			if sum != 0 && (k == len(coincident)-1 || owner[coincident[k+1]] != owner[v]) {
				sharing = Joined
			}
		}
		for _, v := range coincident {
			i := owner[v]
			if shared[i] == nil {
				shared[i] = memory.Make[Sharing](primitives[i].VertexCount())
			}
			shared[i][int(v)-first[i]] = sharing
		}
	}
	return shared
}

// edgeBalances returns, for each vertex, the hashes of the points that its edges
// lead to, less those of the points that they come from. Over a primitive's
// vertices at one point they sum to zero, unless it has an open border there.
func edgeBalances(primitives []*scene.Primitive, first []int, order, starts []uint32) []uint64 {
	hash, balance := memory.Make[uint64](len(order)), memory.Make[uint64](len(order))
	for point := range len(starts) - 1 {
		for _, v := range order[starts[point]:starts[point+1]] {
			hash[v] = morton.Hash(uint32(point))
		}
	}
	for i, p := range primitives {
		if p.Mode == scene.Triangles {
			addEdgeBalances(balance[first[i]:], hash[first[i]:], p.Indices)
		}
	}
	return balance
}

func addEdgeBalances(balance, hash []uint64, indices []uint32) {
	for t := indices; len(t) >= 3; t = t[3:] {
		balance[t[0]] += hash[t[1]] - hash[t[2]]
		balance[t[1]] += hash[t[2]] - hash[t[0]]
		balance[t[2]] += hash[t[0]] - hash[t[1]]
	}
}
