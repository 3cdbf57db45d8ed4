package lod

// try removes p by its cheapest sound move, if that costs at most threshold,
// and returns how many triangles went with it. Otherwise it records what it
// has learnt of p's cost. The fan of p must be in w.from.
func (w *worker) try(p uint32, wholeFan bool, threshold float32) (removed int) {
	w.listMoves(p, wholeFan)
	point := &w.points[p]
	for i := range w.moves {
		// Selection sort, since the first move nearly always serves.
		for j := i + 1; j < len(w.moves); j++ {
			if w.moves[j].cost < w.moves[i].cost {
				w.moves[i], w.moves[j] = w.moves[j], w.moves[i]
			}
		}
		m := &w.moves[i]
		if m.cost > threshold {
			break
		}
		if w.turnsOver(m.onto) || !w.gather(&w.onto, m.onto) || !w.keepsTopology() {
			m.cost, point.stuck = never, max(point.stuck, byTopology)
			continue
		}
		drift := point.drift + w.gap(m.onto, 0)
		patch := &w.patches[p]
		planes := patch.shape.at(w.points[m.onto].at.Sub(point.at)) / (patch.area + 1e-12)
		if drift > w.maxDrift || float32(planes*planeShare) > w.maxDrift {
			m.cost, point.stuck = never, byErrorLimit
			continue
		}
		if price := float32(drift * w.driftPrice); price > threshold {
			m.cost, point.stuck = price, max(point.stuck, byDistance)
			continue
		}
		return w.collapse(*m, drift)
	}
	w.recordCheapest(p)
	return 0
}

var planeShare = tune("PS", 0.25)

// collapse makes a move, and returns how many triangles died.
func (w *worker) collapse(m move, drift float32) (removed int) {
	p := w.from.centre
	from, onto := &w.points[p], &w.points[m.onto]
	d := onto.at.Sub(from.at)
	w.land(m, d)
	w.mergePatches(p, m.onto, d)

	var store [2 * maxValence]uint32
	stale := append(store[:0], m.onto)
	check := func(neighbour uint32) {
		if n := &w.points[neighbour]; neighbour != m.onto && (n.target == p || n.stuck != free) {
			stale = append(stale, neighbour)
		}
	}
	for _, s := range w.from.spokes {
		check(s.next)
		if from.traits&onBorder != 0 && w.from.isBorder(s.prev) {
			check(s.prev)
		}
		t, k := &w.triangles[s.corner/4], s.corner%4
		if s.next == m.onto || s.prev == m.onto {
			t.point[0] = none
			removed++
			continue
		}
		t.point[k], t.wedge[k] = m.onto, w.landing[t.wedge[k]-from.wedge]
		t.next[k], onto.corner = onto.corner, s.corner
	}
	onto.drift = max(onto.drift, drift)
	from.corner, from.target, from.stuck, w.cost[p] = none, m.onto, free, never
	for _, neighbour := range stale {
		w.reprice(neighbour)
	}
	return removed
}

// mergePatches hands the patch of from to onto, which lies at d from it.
func (w *worker) mergePatches(from, onto uint32, d vec) {
	giver, taker := &w.patches[from], &w.patches[onto]
	taker.area += giver.area
	taker.shape.absorb(&giver.shape, d)
	taker.looks.absorb(&giver.looks, d)
	for i, to := range w.landing {
		wedge := w.points[from].wedge + uint32(i)
		values, area := w.row(wedge), w.wedgeArea[wedge]
		taken, given, trends := w.row(to), w.trendsOf(wedge), w.trendsOf(to)
		taker.looks.c += w.change(wedge, to, d)
		w.wedgeArea[to] += area
		for k, value := range values {
			step := taken[k] - value
			taker.looks.b = taker.looks.b.Sub(given[k].gradient.Scale(step))
			trends[k].gradient = trends[k].gradient.Add(given[k].gradient)
			trends[k].offset += given[k].at(d) - float32(area*step)
		}
	}
}
