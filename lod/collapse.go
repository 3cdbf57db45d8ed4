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
		switch strain, floor := w.examine(m.onto); {
		case !(floor < never/2):
			m.cost, point.stuck = never, max(point.stuck, byTopology)
		case strain.drift > w.maxDrift || strain.slide > w.maxDrift:
			m.cost, point.stuck = never, byErrorLimit
		case floor > threshold:
			m.cost = floor
		default:
			return w.collapse(*m, strain)
		}
	}
	w.recordCost()
	return 0
}

// collapse makes a move, and returns how many triangles died.
func (w *worker) collapse(m move, after strain) (removed int) {
	p := w.from.centre
	from, onto := &w.points[p], &w.points[m.onto]
	w.handOver(p, m.onto)

	firstWedge := w.sites[p].wedge
	for _, s := range w.from.spokes {
		// What held a neighbour may have changed, so it deserves another try.
		if w.cost[s.next] == never {
			w.cost[s.next] = m.cost
		}
		if w.cost[s.prev] == never {
			w.cost[s.prev] = m.cost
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
	onto.strain = strain{max(onto.strain.drift, after.drift), max(onto.strain.slide, after.slide)}
	w.cost[m.onto] += m.cost // a guess, until it is tried
	onto.tangled = onto.tangled || from.tangled || w.effect == pinches
	from.strain = after
	from.corner, from.heir, from.stuck, w.cost[p] = none, m.onto, free, never
	return removed
}

// handOver adds the patch of from to that of onto.
func (w *worker) handOver(from, onto uint32) {
	giver, taker := &w.points[from], &w.points[onto]
	d := w.sites[onto].at.Sub(w.sites[from].at)
	taker.area += giver.area
	taker.quadric.absorb(&giver.quadric, d)
	for k := range w.fields {
		values, trends := w.fields[k].values, w.fields[k].trends
		for i, to := range w.landing {
			wedge := w.sites[from].wedge + uint32(i)
			trends[to].absorb(&trends[wedge], d, values[to].Sub(values[wedge]), &taker.quadric)
		}
	}
}
