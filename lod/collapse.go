package lod

// try removes the centre of w.from by its cheapest sound move, if that costs at
// most threshold, and returns how many triangles went with it. Otherwise it
// records what it has learnt of the cost.
func (w *worker) try(wholeFan bool, threshold float32) (removed int) {
	w.listMoves(wholeFan)
	point := &w.points[w.from.centre]
	for i := range w.moves {
		// Selection sort, since the first move nearly always serves.
		cheapest := i
		for j := i + 1; j < len(w.moves); j++ {
			if w.moves[j].cost < w.moves[cheapest].cost {
				cheapest = j
			}
		}
		w.moves[i], w.moves[cheapest] = w.moves[cheapest], w.moves[i]
		m := &w.moves[i]
		if m.cost > threshold {
			break
		}
		gap, sound := w.examine(m.onto)
		drift := point.drift + gap
		switch price := float32(drift * w.driftPrice); {
		case !sound:
			m.cost, point.stuck = never, max(point.stuck, byTopology)
		case drift > w.maxDrift:
			m.cost, point.stuck = never, byErrorLimit
		case price > threshold:
			m.cost = price
		default:
			return w.collapse(*m, drift)
		}
	}
	w.recordCost()
	return 0
}

var bump = tune("BUMP", 1)

// collapse makes a move, and returns how many triangles died.
func (w *worker) collapse(m move, drift float32) (removed int) {
	p := w.from.centre
	from, onto := &w.points[p], &w.points[m.onto]
	d := w.sites[m.onto].at.Sub(w.sites[p].at)
	w.land(m.onto, d)
	w.handOver(p, m.onto, d)

	firstWedge := w.sites[p].wedge
	for _, s := range w.from.spokes {
		// What held a neighbour may have changed, so it deserves another try.
		for _, neighbour := range [2]uint32{s.next, s.prev} {
			if w.cost[neighbour] == never {
				w.cost[neighbour] = m.cost
			}
		}
		t, k := &w.triangles[s.corner/4], s.corner%4
		if s.next == m.onto || s.prev == m.onto {
			t.point[0] = none
			removed++
			continue
		}
		t.point[k], t.wedge[k] = m.onto, w.landing[t.wedge[k]-firstWedge]
		t.next[k], onto.corner = onto.corner, s.corner
	}
	onto.drift = max(onto.drift, drift)
	w.cost[m.onto] += float32(m.cost * bump) // a guess, until it is tried
	from.corner, from.heir, from.stuck, w.cost[p] = none, m.onto, free, never
	return removed
}

// handOver adds the patch of from to that of onto, which lies at d from it.
func (w *worker) handOver(from, onto uint32, d vec) {
	giver, taker := &w.points[from], &w.points[onto]
	taker.area += giver.area
	taker.quadric.absorb(&giver.quadric, d)
	for i, to := range w.landing {
		wedge := w.sites[from].wedge + uint32(i)
		values, area := w.row(wedge), w.wedgeArea[wedge]
		taken, given, trends := w.row(to)[:len(values)], w.trendsOf(wedge)[:len(values)], w.trendsOf(to)[:len(values)]
		w.wedgeArea[to] += area
		for k, value := range values {
			step, expected := taken[k]-value, given[k].at(d)
			shortfall := expected - float32(area*step)
			taker.quadric.b = taker.quadric.b.Sub(given[k].gradient.Scale(step))
			taker.quadric.c -= float32(step * (shortfall + expected))
			trends[k].gradient = trends[k].gradient.Add(given[k].gradient)
			trends[k].offset += shortfall
		}
	}
}
