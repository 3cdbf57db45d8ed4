package lod

import (
	"context"
	"math"
	"math/bits"
	"slices"
	"sort"

	"github.com/thor-world/thorctl/internal/base/memory"
	"github.com/thor-world/thorctl/internal/base/parallel"
	"github.com/thor-world/thorctl/internal/base/vecmath"
)

// Leaves, grass and gravel are many small components, from which a collapse can only take
// area. Such an aggregate is thinned instead: most of its elements go, and the others grow
// to cover as much. See Cook, Halstead, Planck and Ryu, "Stochastic Simplification of
// Aggregate Detail", 2007. They drop elements at random. We keep one for each cell of a k-d
// tree, which leaves no gap by chance, and keeps the area in each place.

// Components are an aggregate if many have about one area and one number of triangles, and they are much of the mesh.
const (
	minElements   = 16
	sizeOctaves   = 2       // how far the area of an element may be from that of its class
	minAreaShare  = 1.0 / 5 // of the mesh's area,
	minCardShare  = 1.0 / 4 // or else of its triangles, if each has at most
	cardTriangles = 8
	// Those with less than this share of the triangles, such as the panels of a house, only keep their area.
	minThinnedShare = 1.0 / 8

	// maxAreaLoss is the share of an element's area that one collapse may take.
	maxAreaLoss = 0.1
)

// An aggregate is the elements that may go, in the order of a k-d tree. Each node of
// the tree is a run of them, and has a spread: an estimate of the error if one stood for all.
type aggregate struct {
	elements []element
	// rank has an entry for each element but the first, which belongs to the node that is split
	// before it. A cut into n cells makes the splits whose rank is below n.
	rank    []uint32
	spreads []float32 // by rank, falling; spreads[n] is the largest in a cut into n cells
}

type element struct {
	bounds    elementBounds
	area      float32
	component uint32
}

// elementBounds are a box's lowest corner and then its highest. Elements that are close
// in all six lie alike, where their centres alone would not tell a post from the rail across it.
type elementBounds [6]float32

func (b *elementBounds) low() vec    { return vecmath.At(b[:], 0) }
func (b *elementBounds) high() vec   { return vecmath.At(b[:], 1) }
func (b *elementBounds) centre() vec { return b.low().Add(b.high()).Scale(0.5) }

func (b *elementBounds) squaredDistance(to *elementBounds) float32 {
	low, high := b.low().Sub(to.low()), b.high().Sub(to.high())
	return max(low.Dot(low), high.Dot(high))
}

// markElements finds the components that belong to an aggregate. They are never pruned.
func (s *simplifier) markElements() {
	set := &s.components
	if len(set.list) < minElements {
		return
	}
	for t := range s.faces {
		set.list[set.ofPoint[s.faces[t].point[0]]].triangles++
	}
	type class struct {
		count, triangles int
		area             float64
	}
	type classKey struct{ area, triangles int16 } // as octaves
	keyOf := func(c *component) classKey {
		return classKey{int16(math.Float32bits(c.area) >> 23), int16(bits.Len32(c.triangles))}
	}
	exact := map[classKey]class{}
	for i := range set.list {
		c := &set.list[i]
		sum := exact[keyOf(c)]
		exact[keyOf(c)] = class{sum.count + 1, sum.triangles + int(c.triangles), sum.area + float64(c.area)}
	}
	near := map[classKey]class{}
	for key := range exact {
		for octave := key.area - sizeOctaves; octave <= key.area+sizeOctaves; octave++ {
			sum, more := near[key], exact[classKey{octave, key.triangles}]
			near[key] = class{sum.count + more.count, sum.triangles + more.triangles, sum.area + more.area}
		}
	}
	for i := range set.list {
		c := &set.list[i]
		alike := near[keyOf(c)]
		share := float64(alike.triangles) / float64(len(s.faces))
		isMuch := alike.area >= minAreaShare*float64(s.area) || c.triangles <= cardTriangles && share >= minCardShare
		if c.area > 0 && alike.count >= minElements && isMuch {
			c.isElement, set.hasElements = true, true
			c.stays = c.stays || share < minThinnedShare
			c.removalError, c.measured = infinity, true
		}
	}
	for p, i := range set.ofPoint {
		if c := &set.list[i]; c.isCard() {
			s.cost[p], s.points[p].blockedBy = infinity, byTopology
		}
	}
}

// isCard reports whether a component is an element that any collapse would halve or erase.
func (c *component) isCard() bool { return c.isElement && c.triangles <= 2 }

// shrinksElement reports whether collapsing the centre of w.from would take too much of an element's area.
func (w *worker) shrinksElement(to uint32) bool {
	c := &w.components.list[w.components.ofPoint[to]]
	if !c.isElement {
		return false
	}
	here, there := w.positions[w.from.centre].xyz, w.positions[to].xyz
	var twiceLoss float32
	for _, t := range w.from.triangles() {
		a := w.positions[t.next].xyz
		edge := w.positions[t.prev].xyz.Sub(a)
		twiceLoss += edge.Cross(here.Sub(a)).Len() - edge.Cross(there.Sub(a)).Len()
	}
	return twiceLoss > 2*maxAreaLoss*c.area
}

// newAggregate returns nil unless there are elements that are free to go.
func (s *simplifier) newAggregate(ctx context.Context) *aggregate {
	set := &s.components
	if !set.hasElements {
		return nil
	}
	free := parallel.Select(ctx, len(set.list), func(i int) bool { return set.list[i].isElement && !set.list[i].stays })
	if len(free) == 0 {
		return nil
	}
	a := &aggregate{elements: memory.Make[element](len(free)), rank: memory.Make[uint32](len(free)), spreads: memory.Make[float32](len(free) + 1)}
	boxes := set.boxes(ctx, s.positions)
	for n, i := range free {
		e := &a.elements[n]
		e.area, e.component = set.list[i].area, i
		boxes[i].Min.Put(e.bounds[:], 0)
		boxes[i].Max.Put(e.bounds[:], 1)
	}
	splits := memory.Make[float32](len(free))
	splits[0] = infinity
	a.split(ctx, splits, 0, len(free), infinity)

	// Reversing the bits of its place scatters the splits of one spread, as on a regular grid.
	keys := memory.Make[uint64](len(free))
	for n, spread := range splits {
		keys[n] = uint64(^math.Float32bits(spread))<<32 | uint64(bits.Reverse32(uint32(n)))
	}
	slices.Sort(keys)
	for rank, key := range keys {
		n := bits.Reverse32(uint32(key))
		a.rank[n], a.spreads[rank] = uint32(rank), splits[n]
	}
	return a
}

// split halves a node's widest range, and so on. It stores each node's spread,
// which is below its parent's, at the place where the node is split.
func (a *aggregate) split(ctx context.Context, splits []float32, lo, hi int, parent float32) {
	if hi-lo < 2 {
		return
	}
	elements := a.elements[lo:hi]
	middle, widest := middleOf(elements)
	var farthest, area, largest float32
	below := 0
	for i := range elements {
		e := &elements[i]
		farthest, largest = max(farthest, e.bounds.squaredDistance(&middle)), max(largest, e.area)
		area += e.area
		if e.bounds[widest] < middle[widest] {
			elements[below], *e = *e, elements[below]
			below++
		}
	}
	if below == 0 { // they coincide
		below = len(elements) / 2
	}
	growth := float32((vecmath.Sqrt(area) - vecmath.Sqrt(largest)) / 2)
	spread := min(vecmath.Sqrt(farthest)+growth, math.Nextafter32(parent, 0))
	splits[lo+below] = spread
	if len(elements) < parallel.Grain {
		a.split(ctx, splits, lo, lo+below, spread)
		a.split(ctx, splits, lo+below, hi, spread)
		return
	}
	parallel.Do(ctx, func() { a.split(ctx, splits, lo, lo+below, spread) }, func() { a.split(ctx, splits, lo+below, hi, spread) })
}

// middleOf returns the middle of the range of each of some elements' bounds, and which range is the widest.
func middleOf(elements []element) (middle elementBounds, widest int) {
	var least, most [len(middle)]int32 // as integers, which compare with no branches
	for k, x := range &elements[0].bounds {
		least[k], most[k] = orderedBits(x), orderedBits(x)
	}
	for i := 1; i < len(elements); i++ {
		for k, x := range &elements[i].bounds {
			least[k], most[k] = min(least[k], orderedBits(x)), max(most[k], orderedBits(x))
		}
	}
	var width float32
	for k := range middle {
		low, high := fromOrderedBits(least[k]), fromOrderedBits(most[k])
		middle[k] = float32((low + high) / 2)
		if high-low > width {
			width, widest = high-low, k
		}
	}
	return middle, widest
}

// A cell is a node of the tree, and the element that stands for it.
type cell struct {
	lo, hi    uint32 // its elements
	component uint32
	centre    vec
	area      float32
}

// cut returns the cells of a cut into so many nodes, which is also split before each element that is marked.
func (a *aggregate) cut(count int, marked []bool) []cell {
	cells := memory.Make[cell](count)[:0]
	for lo, hi := 0, 1; lo < len(a.elements); lo, hi = hi, hi+1 {
		for hi < len(a.elements) && int(a.rank[hi]) >= count && !marked[hi] {
			hi++
		}
		cells = memory.Append(cells, a.cellOf(lo, hi))
	}
	return cells
}

// cellOf keeps the element that is most like the middle of them all.
func (a *aggregate) cellOf(lo, hi int) cell {
	middle, _ := middleOf(a.elements[lo:hi])
	c, least := cell{lo: uint32(lo), hi: uint32(hi), centre: middle.centre()}, float32(infinity)
	for i := lo; i < hi; i++ {
		e := &a.elements[i]
		c.area += e.area
		if squared := e.bounds.squaredDistance(&middle); squared < least {
			c.component, least = e.component, squared
		}
	}
	return c
}

// markSplits marks the next split of each cell that holds a straying component. It reports whether there was any.
func (a *aggregate) markSplits(marked []bool, cells []cell, straying []bool) (found bool) {
	for _, c := range cells {
		if c.hi-c.lo > 1 && slices.ContainsFunc(a.elements[c.lo:c.hi], func(e element) bool { return straying[e.component] }) {
			inner := a.rank[c.lo+1 : c.hi]
			marked[int(c.lo)+1+slices.Index(inner, slices.Min(inner))], found = true, true
		}
	}
	return found
}

// cellsWithin returns the fewest cells whose spreads are all within a limit.
func (a *aggregate) cellsWithin(limit float32) int {
	return 1 + sort.Search(len(a.elements)-1, func(i int) bool { return a.spreads[i+1] <= limit })
}
