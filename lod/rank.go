package lod

import (
	"math"

	"github.com/thor-world/thorctl/internal/base/lanes"
	"github.com/thor-world/thorctl/internal/base/vecmath"
)

// Ranking the collapses of one point by their quadric error, with a lane for each.

// A collapseSet is the collapses that could move the centre of w.from onto a neighbour.
type collapseSet struct {
	count int
	valid lanes.Mask
	to    lanes.Uints
	cost  lanes.Floats

	offset               lanes.Vecs  // from the centre
	firstWedge, endWedge lanes.Uints // at to
	attributeError       lanes.Floats
	matched              lanes.Mask // those whose wedges are in w.matches
}

// least returns the lane, of some, that has the least of values that are not negative.
// It compares their bits, which needs no branches.
func least(values *lanes.Floats, among lanes.Mask) int {
	key := uint64(math.MaxUint64)
	for ; among != 0; among &= among - 1 {
		i := among.Lowest()
		key = min(key, uint64(math.Float32bits(values[i]))*lanes.Max+uint64(i))
	}
	return int(key % lanes.Max)
}

// recordCost stores the cost of the cheapest of w.collapses.
func (w *worker) recordCost() {
	c, cheapest := &w.collapses, math.Float32bits(infinity)
	for i := range c.valid.All() {
		cheapest = min(cheapest, math.Float32bits(c.cost[i]))
	}
	w.cost[w.from.centre] = math.Float32frombits(cheapest)
}

// pickCollapses fills w.collapses with those that locks and borders allow the
// centre of w.from, and returns those that cost at most threshold.
func (w *worker) pickCollapses(fanComplete bool, threshold float32) lanes.Mask {
	f, c := &w.from, &w.collapses
	point, flags := &w.points[f.centre], w.flags[f.centre]
	c.valid = 0
	point.blockedBy = notBlocked
	switch {
	case flags&locked != 0:
		point.blockedBy = byLock
		return 0
	case !fanComplete || flags&highValence != 0:
		point.blockedBy = byTopology
		return 0
	}

	if flags&onBorder == 0 {
		c.count, c.valid = f.count, f.live
		return w.rankCollapses(point, &f.next, threshold)
	}
	// A border may only shorten along itself.
	targets := w.borderTargets[:0]
	next, prev := f.borders()
	for i := range next.All() {
		targets = append(targets, f.next[i])
	}
	for i := range prev.All() {
		if len(targets) < lanes.Max {
			targets = append(targets, f.prev[i])
		}
	}
	c.count, c.valid = len(targets), lanes.First(len(targets))
	return w.rankCollapses(point, &w.borderTargets, threshold)
}

// edgeLengthWeight orders the collapses that cost nothing else, shortest first,
// which keeps flat regions free of slivers and of points of high valence.
const edgeLengthWeight = 1e-8

// areaWeight scales the mean squared error of a patch. Scaling by the area
// would give the least error on average, but sacrifice small parts; not scaling
// would spend triangles where no one looks. The square root lies between.
func areaWeight(area float32) float32 { return vecmath.Sqrt(area) }

// rankCollapses sets the cost of each of w.collapses. One that would break a seam costs infinity.
func (w *worker) rankCollapses(point *point, targets *lanes.Uints, threshold float32) lanes.Mask {
	c, centre := &w.collapses, w.from.centre
	from := &w.positions[centre]
	unmatched := shapeErrors(c.count, c, targets, &point.quadric, from, w.positions) & c.valid
	if !w.hasOneWedge(centre) {
		unmatched = c.valid
	}
	c.matched = 0
	if unmatched != 0 && len(w.layers) == 1 && !w.onSeam[centre] {
		w.matchWedges()
		for i := range unmatched.All() {
			if !w.onSeam[c.to[i]] {
				c.matched |= 1 << i
			}
		}
		unmatched &^= c.matched
	} else if unmatched != c.valid {
		for k := range w.layers {
			l := &w.layers[k]
			addLayerErrors(c.count, c, &l.gradients[from.firstWedge], &l.values[from.firstWedge], l.values)
		}
	}
	for i := range unmatched.All() {
		sum, legal := w.remapWedges(c.to[i], c.offset.At(i))
		c.attributeError[i] = sum
		if !legal {
			c.attributeError[i] = float32(math.Inf(1))
			point.blockedBy = bySeam
		}
	}
	if w.poseQuadrics != nil {
		for i := range c.valid.All() {
			c.attributeError[i] += w.poseError(centre, c.to[i])
		}
	}
	area := point.area + 1e-12
	return totalCosts(c.count, c, areaWeight(area)/area, float32(edgeLengthWeight*area), threshold) & c.valid
}

// shapeErrorsAt starts a collapse's cost, and reports whether it has a choice of wedges.
//
//vectorize:kernel
func shapeErrorsAt(i int, c *collapseSet, targets *lanes.Uints, q *quadric, from *position, positions []position) bool {
	c.to[i] = targets[i]
	to := positions[c.to[i]]
	d := to.xyz.Sub(from.xyz)
	c.offset.Set(i, d)
	c.cost[i], c.attributeError[i] = q.eval(d), 0
	c.firstWedge[i], c.endWedge[i] = to.firstWedge, positions[c.to[i]+1].firstWedge
	return c.endWedge[i] != to.firstWedge+1
}

// addLayerErrorsAt is for a collapse between points that have one wedge each.
//
//vectorize:kernel
func addLayerErrorsAt(i int, c *collapseSet, gradient *quadricGradient, value *vec, values []vec) {
	c.attributeError[i] += attributeError(gradient.weight, values[c.firstWedge[i]].Sub(*value), gradient.eval(c.offset.At(i)))
}

//vectorize:kernel
func totalCostsAt(i int, c *collapseSet, scale, perLength, threshold float32) bool {
	cost, d := c.cost[i]+c.attributeError[i], c.offset.At(i)
	if cost < 0 {
		cost = 0
	}
	cost = float32((cost + float32(perLength*d.Dot(d))) * scale)
	if !(cost < infinity/2) {
		cost = infinity
	}
	c.cost[i] = cost
	return cost <= threshold
}

// A wedgeMatch is what one wedge at the centre becomes in each collapse, and the error of that.
type wedgeMatch struct {
	wedge lanes.Uints
	error lanes.Floats
}

// A wedgePair is two of the wedges at each collapse's target.
type wedgePair struct {
	wedge [2]lanes.Uints
	value [2]lanes.Vecs
}

// matchWedges is remapWedges for all the collapses at once, where there is one layer and no seam.
func (w *worker) matchWedges() {
	c, l := &w.collapses, &w.layers[0]
	first, end := w.wedgesAt(w.from.centre)
	matches := w.matches[:end-first]
	for skip, more := uint32(0), true; more && skip < maxValence; skip += 2 {
		more = loadWedgePairs(c.count, &w.pair, c, l.values, skip)&c.valid != 0
		for k := range matches {
			from := int(first) + k
			improveMatches(c.count, &matches[k], &w.pair, c, &l.gradients[from], &l.values[from], skip)
		}
	}
	for k := range matches {
		for i, wedgeError := range matches[k].error[:c.count] {
			c.attributeError[i] += wedgeError
		}
	}
}

// loadWedgePairsAt skips some wedges, repeats the last if it must, and reports whether more follow.
//
//vectorize:kernel
func loadWedgePairsAt(i int, pair *wedgePair, c *collapseSet, values []vec, skip uint32) bool {
	wedge, last := c.firstWedge[i]+skip, c.endWedge[i]-1
	pair.wedge[0][i], pair.wedge[1][i] = min(wedge, last), min(wedge+1, last)
	pair.value[0].Set(i, values[pair.wedge[0][i]])
	pair.value[1].Set(i, values[pair.wedge[1][i]])
	return wedge+1 < last
}

//vectorize:kernel
func improveMatchesAt(i int, match *wedgeMatch, pair *wedgePair, c *collapseSet, gradient *quadricGradient, value *vec, skip uint32) {
	expected := gradient.eval(c.offset.At(i))
	first := attributeError(gradient.weight, pair.value[0].At(i).Sub(*value), expected)
	second := attributeError(gradient.weight, pair.value[1].At(i).Sub(*value), expected)
	if skip == 0 || first < match.error[i] {
		match.wedge[i], match.error[i] = pair.wedge[0][i], first
	}
	if second < match.error[i] {
		match.wedge[i], match.error[i] = pair.wedge[1][i], second
	}
}

// setWedgeRemap fills w.wedgeRemap for one of w.collapses.
func (w *worker) setWedgeRemap(lane int) {
	c := &w.collapses
	first, end := w.wedgesAt(w.from.centre)
	switch {
	case c.matched.Has(lane):
		w.wedgeRemap = w.wedgeRemap[:0]
		for k := range w.matches[:end-first] {
			w.wedgeRemap = append(w.wedgeRemap, w.matches[k].wedge[lane])
		}
	case end-first == 1 && c.endWedge[lane]-c.firstWedge[lane] == 1:
		w.wedgeRemap = append(w.wedgeRemap[:0], c.firstWedge[lane])
	default:
		w.remapWedges(c.to[lane], c.offset.At(lane))
	}
}

// remapWedges fills w.wedgeRemap for a collapse onto target, and returns the sum
// of the wedges' attribute errors. A wedge becomes the closest match within its
// own chart, which is how creases are crossed. The collapse is illegal if a chart
// does not reach the other end of the edge, or reaches it in two parts: so a seam,
// like a border, may only shorten along itself.
func (w *worker) remapWedges(target uint32, d vec) (sum float32, legal bool) {
	f := &w.from
	first, end := w.wedgesAt(f.centre)
	w.wedgeRemap = w.wedgeRemap[:0]
	if !w.onSeam[f.centre] && !w.onSeam[target] {
		for from := first; from < end; from++ {
			to, wedgeError := w.closestWedge(from, target, none, d)
			w.wedgeRemap = append(w.wedgeRemap, to)
			sum += wedgeError
		}
		return sum, true
	}

	for range end - first {
		w.wedgeRemap = append(w.wedgeRemap, none)
	}
	chartRemap := w.wedgeRemap // borrows its memory: for each chart here, the chart at target
	var anyChart uint32
	for i := range f.with(target).All() {
		here, there, prev := w.wedgesOf(f.triangle(i))
		if f.prev[i] == target {
			there = prev
		}
		known := &chartRemap[w.chart[here]-first]
		anyChart = w.chart[there]
		if *known != none && *known != anyChart {
			return 0, false
		}
		*known = anyChart
	}
	for _, t := range f.triangles() {
		if here, _, _ := w.wedgesOf(t); chartRemap[w.chart[here]-first] == none {
			return 0, false
		}
	}
	// A chart is identified by its first wedge, so going backwards overwrites its entry last.
	for from := end; from > first; {
		from--
		chart := anyChart
		if w.chart[from] != none && chartRemap[w.chart[from]-first] != none {
			chart = chartRemap[w.chart[from]-first]
		}
		to, wedgeError := w.closestWedge(from, target, chart, d)
		w.wedgeRemap[from-first] = to
		sum += wedgeError
	}
	return sum, true
}

// closestWedge returns the wedge at p that from can become with the least
// attribute error, and that error. With a chart other than none, it looks only there.
func (w *worker) closestWedge(from, p, chart uint32, d vec) (best uint32, least float32) {
	first, end := w.wedgesAt(p)
	if end-first > maxValence {
		first, end = chart, chart+1
	}
	// The first layer, usually the only one, is worked out once for all the candidates.
	var weight float32
	var value, expected vec
	var values []vec
	others := w.layers
	if len(others) > 0 {
		values, others = others[0].values, others[1:]
		weight = w.layers[0].gradients[from].weight
		value = values[from]
		expected = w.layers[0].gradients[from].eval(d)
	}
	best = none
	for to := first; to < end; to++ {
		if c := w.chart[to]; c == none || c != chart && chart != none {
			continue
		}
		var sum float32
		if values != nil {
			sum = attributeError(weight, values[to].Sub(value), expected)
		}
		for k := range others {
			sum += others[k].collapseError(from, to, d)
		}
		if best == none || sum < least {
			best, least = to, sum
		}
	}
	return best, least
}
