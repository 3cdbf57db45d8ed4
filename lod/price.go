package lod

import "github.com/thor-world/thorctl/internal/geom"

var (
	// lengthPrice orders the collapses that cost nothing else, shortest first,
	// which keeps flat regions free of slivers and of crowded points.
	lengthPrice = tune("LP", 1e-8)
	beta        = tune("BETA", 0.5)
	incr        = tune("INC", 0)
)

// A move is a way to remove a point: onto a neighbour.
type move struct {
	onto  uint32
	spoke uint32 // one that has the edge
	cost  float32
}

// importance scales the mean squared error of a patch. Scaling by the area
// would give the least error on average, but sacrifice small parts; not scaling
// would spend triangles where no one looks. The square root lies between.
func importance(area float32) float32 {
	switch beta {
	case 0:
		return 1
	case 1:
		return area
	case 0.75:
		return geom.Sqrt(area * geom.Sqrt(area))
	}
	return geom.Sqrt(area)
}

// reprice records the cheapest move of p.
func (w *worker) reprice(p uint32) {
	w.listMoves(p, w.gather(&w.from, p))
	w.recordCheapest(p)
}

func (w *worker) recordCheapest(p uint32) {
	best := move{onto: none, cost: never}
	for _, m := range w.moves {
		if m.cost < best.cost {
			best = m
		}
	}
	w.cost[p], w.points[p].target = best.cost, best.onto
}

// listMoves prices the moves that borders and seams allow p, whose fan is in w.from.
func (w *worker) listMoves(p uint32, wholeFan bool) {
	point, f := &w.points[p], &w.from
	w.moves, point.stuck = w.moveStore[:0], free
	switch {
	case point.traits&locked != 0:
		point.stuck = byLock
		return
	case !wholeFan || point.traits&crowded != 0:
		point.stuck = byTopology
		return
	}
	for i, s := range f.spokes {
		// A border may only shorten along itself.
		if point.traits&onBorder == 0 || f.isBorder(s.next) {
			w.moves = append(w.moves, move{onto: s.next, spoke: uint32(i)})
		}
		if point.traits&onBorder != 0 && f.isBorder(s.prev) {
			w.moves = append(w.moves, move{onto: s.prev, spoke: uint32(i)})
		}
	}

	patch := &w.patches[p]
	area := patch.area + 1e-12
	scale := importance(area)
	total := blend(&patch.shape, 1/area, &patch.looks, 1)
	total.c *= 1 - incr
	first, end := w.wedges(p)
	legal := w.moves[:0]
	for _, m := range w.moves {
		onto := &w.points[m.onto]
		d := onto.at.Sub(point.at)
		cost := total.at(d)
		if end-first == 1 && w.points[m.onto+1].wedge-onto.wedge == 1 {
			cost += w.change(first, onto.wedge, d)
		} else if change, ok := w.land(m, d); ok {
			cost += change
		} else {
			continue
		}
		if cost < 0 {
			cost = 0
		}
		if m.cost = float32((cost + float32(lengthPrice*d.Dot(d))) * scale); m.cost < never {
			legal = append(legal, m)
		}
	}
	if len(legal) == 0 && len(f.spokes) > 0 {
		point.stuck = byTopology
		if len(w.moves) > 0 {
			point.stuck = bySeam
		}
	}
	w.moves = legal
}

// change returns what is added to a patch's looks when a wedge moves by d and
// takes the values of another.
func (s *simplifier) change(from, to uint32, d vec) (sum float32) {
	values, area := s.row(from), s.wedgeArea[from]
	taken, trends := s.row(to)[:len(values)], s.trendsOf(from)[:len(values)]
	for k, value := range values {
		step, expected := taken[k]-value, trends[k].at(d)
		sum += float32(step * (float32(area*step) - expected - expected))
	}
	return sum
}

// land chooses, into w.landing, the wedge that each wedge of the moving point
// becomes, and returns the sum of their changes. A wedge takes the closest
// match within its own chart, which is how creases are crossed. The move is
// illegal if a chart does not reach the other end of the edge, or reaches it
// in two pieces: so a seam, too, may only shorten along itself.
func (w *worker) land(m move, d vec) (sum float32, legal bool) {
	f := &w.from
	first, end := w.wedges(f.centre)
	w.landing = w.landing[:0]
	if (w.points[f.centre].traits|w.points[m.onto].traits)&(onSeam|crowded) == 0 {
		for from := first; from < end; from++ {
			to, change := w.closestWedge(from, m.onto, none, d)
			w.landing, sum = append(w.landing, to), sum+change
		}
		return sum, true
	}

	for range end - first {
		w.landing = append(w.landing, none)
	}
	chartBeyond := w.landing // at first, by chart, the chart at the other end
	var anyChart uint32
	for _, s := range f.spokes {
		here, beyond, prev := w.wedgesOf(s)
		if s.prev == m.onto {
			beyond = prev
		} else if s.next != m.onto {
			continue
		}
		known := &chartBeyond[w.chart[here]-first]
		if anyChart = w.chart[beyond]; *known != none && *known != anyChart {
			return 0, false
		}
		*known = anyChart
	}
	for _, s := range f.spokes {
		if here, _, _ := w.wedgesOf(s); chartBeyond[w.chart[here]-first] == none {
			return 0, false
		}
	}
	// A chart is named by its first wedge, so going backwards overwrites its entry last.
	for from := end; from > first; {
		from--
		chart := anyChart
		if w.chart[from] != none && chartBeyond[w.chart[from]-first] != none {
			chart = chartBeyond[w.chart[from]-first]
		}
		to, change := w.closestWedge(from, m.onto, chart, d)
		w.landing[from-first], sum = to, sum+change
	}
	return sum, true
}

// closestWedge returns the wedge at p that changes from the least. With a
// chart other than none, it looks only there.
func (s *simplifier) closestWedge(from, p, chart uint32, d vec) (best uint32, least float32) {
	first, end := s.wedges(p)
	if s.points[p].traits&crowded != 0 {
		first, end = chart, chart+1
	}
	best = none
	for to := first; to < end; to++ {
		if s.chart[to] == none || chart != none && s.chart[to] != chart {
			continue
		}
		if change := s.change(from, to, d); best == none || change < least {
			best, least = to, change
		}
	}
	return best, least
}
