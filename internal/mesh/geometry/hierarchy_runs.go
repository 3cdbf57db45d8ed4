package geometry

import (
	"math"
	"slices"

	"github.com/thor-world/thorctl/internal/base/vecmath"
	"github.com/thor-world/thorctl/internal/pages"
)

// A viewer judges a page at the nearest point of its box. The box of a page that has some of a
// ceiling and some of a wall holds the camera too, and would call for every finer page. So such
// parts get pages of their own, by the surface area heuristic (MacDonald and Booth, "Heuristics
// for Ray Tracing Using Space Subdivision", 1990).

const (
	maxSplitArea  = 0.8 // of a box's area, in its two parts together
	flatShare     = 0.2 // a box that is no thicker than this share of its width holds little air
	maxSplitDepth = 3
	minRun        = 16 // primitives
	splitBins     = 16
)

// A run is some of a group's primitives in a row, which share pages.
type run struct {
	source *pages.Source // nil at full detail
	count  int
}

// runsOf divides a group's primitives, which are in rising order, by their sources.
func (t *tier) runsOf(primitives []uint32) (runs []run) {
	if t.sources == nil {
		return []run{{nil, len(primitives)}}
	}
	for _, primitive := range primitives {
		source := &t.sources[t.sourceOf[primitive]]
		if len(runs) == 0 || runs[len(runs)-1].source != source {
			runs = append(runs, run{source, 0})
		}
		runs[len(runs)-1].count++
	}
	return runs
}

type box = vecmath.Box[float32]

type boxedTriangle struct {
	box
	number uint32
}

// splitHollowRuns reorders a group's triangles within their runs, and returns the shorter runs.
func (k partitioner) splitHollowRuns(triangles []uint32, runs []run) (split []run) {
	boxed := make([]boxedTriangle, len(triangles))
	for i, t := range triangles {
		boxed[i] = boxedTriangle{vecmath.EmptyBox[float32](), t}
		for _, v := range k.corners[t] {
			boxed[i].Add(k.positions[v])
		}
	}
	rest := boxed
	for _, r := range runs {
		for _, count := range splitHollow(rest[:r.count], maxSplitDepth) {
			split = append(split, run{r.source, count})
		}
		rest = rest[r.count:]
	}
	for i := range boxed {
		triangles[i] = boxed[i].number
	}
	return split
}

// splitHollow reorders some triangles into parts, and returns their sizes.
func splitHollow(triangles []boxedTriangle, depth int) []int {
	whole := vecmath.EmptyBox[float32]()
	for i := range triangles {
		whole = whole.Union(triangles[i].box)
	}
	sides := whole.Max.Sub(whole.Min).Array()
	slices.Sort(sides[:])
	if depth == 0 || sides[0] <= flatShare*sides[1] {
		return []int{len(triangles)}
	}
	best := binSplit{area: maxSplitArea * halfArea(whole)}
	for axis := range 3 {
		if s := bestBinSplit(triangles, binsAlong(whole, axis)); s.area < best.area {
			best = s
		}
	}
	if best.below == 0 {
		return []int{len(triangles)}
	}
	low, high := triangles[:0], make([]boxedTriangle, 0, len(triangles)-best.below)
	for _, t := range triangles {
		if best.binOf(t.box) < best.firstAbove {
			low = append(low, t)
		} else {
			high = append(high, t)
		}
	}
	copy(triangles[best.below:], high)
	return slices.Concat(splitHollow(low, depth-1), splitHollow(triangles[best.below:], depth-1))
}

func halfArea(b box) float64 {
	side := b.Max.Float64().Sub(b.Min.Float64())
	return side.Dot(vecmath.V(side.Y, side.Z, side.X))
}

// bins divide a box evenly along one axis.
type bins struct {
	axis         int
	low, perUnit float64
}

func binsAlong(b box, axis int) bins {
	low, high := float64(component(b.Min, axis)), float64(component(b.Max, axis))
	return bins{axis, low, splitBins / max(high-low, minStep)}
}

func (b bins) binOf(of box) int {
	middle := float64((float64(component(of.Min, b.axis)) + float64(component(of.Max, b.axis))) / 2)
	return min(int((middle-b.low)*b.perUnit), splitBins-1)
}

type binSplit struct {
	bins
	firstAbove, below int // a bin, and a count of triangles
	area              float64
}

func bestBinSplit(triangles []boxedTriangle, along bins) binSplit {
	boxes := slices.Repeat([]box{vecmath.EmptyBox[float32]()}, splitBins)
	var counts [splitBins]int
	for i := range triangles {
		bin := along.binOf(triangles[i].box)
		boxes[bin] = boxes[bin].Union(triangles[i].box)
		counts[bin]++
	}
	above := slices.Clone(boxes)
	for bin := splitBins - 2; bin > 0; bin-- {
		above[bin] = above[bin].Union(above[bin+1])
	}
	best, low, below := binSplit{area: math.Inf(1)}, boxes[0], counts[0]
	for bin := 1; bin < splitBins; bin++ {
		if area := halfArea(low) + halfArea(above[bin]); min(below, len(triangles)-below) >= minRun && area < best.area {
			best = binSplit{along, bin, below, area}
		}
		low = low.Union(boxes[bin])
		below += counts[bin]
	}
	return best
}
