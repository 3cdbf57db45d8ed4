// Package morton puts vertices and triangles in Morton order (Morton, "A
// Computer Oriented Geodetic Data Base", 1966). In that order a range of
// numbers is a compact patch of surface, which is all that later stages need
// to stay in cache and to split their work.
package morton

//go:generate go run ../../../scripts/vectorize .

import (
	"context"
	"math"
	"slices"

	"github.com/thor-world/thorctl/internal/base/lanes"
	"github.com/thor-world/thorctl/internal/base/memory"
	"github.com/thor-world/thorctl/internal/base/parallel"
	"github.com/thor-world/thorctl/internal/base/vecmath"
)

// A sort item is a cell's Morton code above a vertex's number.
const (
	axisBits  = 12
	indexBits = 64 - 3*axisBits

	// MaxVertices is the most that Vertices can order.
	MaxVertices = 1 << indexBits
)

type vec = vecmath.Vec3f

// Bounds returns the box around a flat x, y, z list.
func Bounds(ctx context.Context, positions []float32) vecmath.Box[float32] {
	parts := parallel.Map(ctx, len(positions)/3, parallel.Grain, func(lo, hi int) vecmath.Box[float32] {
		return boundsOf(positions[3*lo : 3*hi])
	})
	box := vecmath.EmptyBox[float32]()
	for _, part := range parts {
		box = box.Union(part)
	}
	return box
}

// boundsOf keeps a box for each lane.
func boundsOf(positions []float32) vecmath.Box[float32] {
	points := lanes.Vectors(positions)
	if len(points) < 4*lanes.Max { // too few to pay for joining those
		return vecmath.Bounds(positions)
	}
	var low, high lanes.Vecs
	for i, p := range points[len(points)-lanes.Max:] {
		low.Set(i, p)
		high.Set(i, p)
	}
	for ; len(points) > lanes.Max; points = points[lanes.Max:] {
		extendBoxes(lanes.Max, &low, &high, points)
	}
	return vecmath.Box[float32]{
		Min: vec{X: slices.Min(low.X[:]), Y: slices.Min(low.Y[:]), Z: slices.Min(low.Z[:])},
		Max: vec{X: slices.Max(high.X[:]), Y: slices.Max(high.Y[:]), Z: slices.Max(high.Z[:])},
	}
}

//vectorize:kernel
func extendBoxesAt(i int, low, high *lanes.Vecs, points []vec) {
	box := vecmath.Box[float32]{Min: low.At(i), Max: high.At(i)}
	box.Add(points[i])
	low.Set(i, box.Min)
	high.Set(i, box.Max)
}

// Vertices returns the vertices' numbers in Morton order, and where in that
// order each distinct position starts, with the count as a last entry.
// Vertices at one position keep their own order.
func Vertices(ctx context.Context, positions []float32) (order, starts []uint32) {
	isStart := memory.Make[bool](len(positions)/3 + 1)
	isStart[len(isStart)-1] = true
	order = mortonOrder(ctx, positions, isStart)
	return order, parallel.Marked(ctx, isStart)
}

// mortonOrder marks the places in the order where a new position starts.
func mortonOrder(ctx context.Context, positions []float32, isStart []bool) []uint32 {
	count := len(positions) / 3
	box := Bounds(ctx, positions)
	origin := box.Min.Float64()
	size := box.Max.Float64().Sub(origin)
	cellsPerUnit := 0.0
	if side := max(size.X, size.Y, size.Z); side > 0 {
		cellsPerUnit = (1<<axisBits - 1) / side
	}
	items := memory.MakeDirty[uint64](count)
	parallel.Ranges(ctx, count, parallel.Grain, func(lo, hi int) {
		encodeCells(items[lo:hi], lanes.Vectors(positions)[lo:hi], uint64(lo), origin, cellsPerUnit)
	})
	radixSort(ctx, items)

	order := memory.MakeDirty[uint32](count)
	startsCell := func(i int) bool { return i == 0 || i == count || (items[i]^items[i-1])>>indexBits != 0 }
	parallel.Ranges(ctx, count, parallel.Grain, func(lo, hi int) {
		for lo < hi && !startsCell(lo) { // the range before finishes its last cell
			lo++
		}
		for lo < hi && !startsCell(hi) {
			hi++
		}
		if anyMixed := markPositions(lanes.Vectors(positions), items[lo:hi], order[lo:hi], isStart[lo:hi]); !anyMixed || cellsPerUnit == 0 {
			return
		}
		for cell := lo; cell < hi; {
			end, isMixed := cell+1, false
			for ; !startsCell(end); end++ {
				isMixed = isMixed || isStart[end]
			}
			if isMixed {
				orderCell(ctx, positions, order[cell:end], isStart[cell:end])
			}
			cell = end
		}
	})
	return order
}

// encodeCells makes the sort items of vertices, whose numbers start at first.
func encodeCells(items []uint64, points []vec, first uint64, origin vecmath.Vec3, cellsPerUnit float64) {
	for i, p := range points[:len(items)] {
		x := spreadBits(float64(float64(p.X)-origin.X) * cellsPerUnit)
		y := spreadBits(float64(float64(p.Y)-origin.Y) * cellsPerUnit)
		z := spreadBits(float64(float64(p.Z)-origin.Z) * cellsPerUnit)
		items[i] = (x+2*y+4*z)<<indexBits + first + uint64(i)
	}
}

// markPositions takes the vertices from sorted items, and marks each that lies elsewhere than
// the one before. It reports whether any cell has several positions. It has no branch that
// depends on a position, so many of those load at once.
func markPositions(points []vec, items []uint64, order []uint32, isStart []bool) (anyMixed bool) {
	var previous vec
	var previousItem, mixed uint64
	order, isStart = order[:len(items)], isStart[:len(items)]
	for i, item := range items {
		p := points[item%MaxVertices].Add(vec{}) // and never -0
		differs := changedBits(p.X, previous.X) | changedBits(p.Y, previous.Y) | changedBits(p.Z, previous.Z)
		order[i], isStart[i] = uint32(item%MaxVertices), differs != 0
		if (item^previousItem)>>indexBits != 0 {
			differs = 0
		}
		mixed |= uint64(differs)
		previous, previousItem = p, item
	}
	if len(items) > 0 {
		isStart[0] = true
	}
	return mixed != 0
}

func changedBits(x, y float32) uint32 { return math.Float32bits(x) ^ math.Float32bits(y) }

// orderCell orders the vertices of a cell that has several positions. A full one holds
// a small, dense part of a large mesh, and gets a grid of its own.
func orderCell(ctx context.Context, positions []float32, cell []uint32, isStart []bool) {
	if len(cell) > 64 {
		inner := mortonOrder(ctx, parallel.Gather(ctx, positions, 3, cell), isStart)
		copy(cell, parallel.Gather(ctx, cell, 1, inner))
		return
	}
	points := lanes.Vectors(positions)
	for i, v := range cell {
		for ; i > 0 && precedes(points[v], points[cell[i-1]]); i-- {
			cell[i] = cell[i-1]
		}
		cell[i] = v
	}
	for i := 1; i < len(cell); i++ {
		isStart[i] = points[cell[i]] != points[cell[i-1]]
	}
}

func precedes(p, q vec) bool {
	return p.X < q.X || p.X == q.X && (p.Y < q.Y || p.Y == q.Y && p.Z < q.Z)
}

// spreadTable has each number of six bits, with two zero bits after each of those.
var spreadTable = func() (table [64]uint64) {
	for x := range table {
		for bit := range 6 {
			table[x] |= uint64(x) >> bit & 1 << (3 * bit)
		}
	}
	return table
}()

// spreadBits does the same for the whole part of a coordinate on the grid.
func spreadBits(coordinate float64) uint64 {
	x := int64(coordinate)
	return spreadTable[x&63] | spreadTable[x>>6&63]<<18
}

// Triangles returns the triangles' numbers, ordered by their lowest point.
// point gives each vertex's place among the distinct positions; triangles with
// two corners at one point cover nothing, and are left out.
func Triangles(ctx context.Context, indices, point []uint32) []uint32 {
	const degenerate = 1<<32 - 1
	items := memory.MakeDirty[uint64](len(indices) / 3)
	parallel.Ranges(ctx, len(items), parallel.Grain, func(lo, hi int) {
		for t := lo; t < hi; t++ {
			a, b, c := point[indices[3*t]], point[indices[3*t+1]], point[indices[3*t+2]]
			key := min(a, b, c)
			if a == b || b == c || c == a {
				key = degenerate
			}
			items[t] = uint64(key)<<32 | uint64(t)
		}
	})
	radixSort(ctx, items)
	count, _ := slices.BinarySearch(items, degenerate<<32)
	order := memory.MakeDirty[uint32](count)
	parallel.Ranges(ctx, count, parallel.Grain, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			order[i] = uint32(items[i])
		}
	})
	return order
}

// Hash mixes the bits of a point's number, so that sums of hashes tell sets of points apart.
func Hash(point uint32) uint64 {
	x := (uint64(point) + 1) * 0x9e3779b97f4a7c15
	x = (x ^ x>>32) * 0xd6e8feb86659fd93
	return x ^ x>>32
}
