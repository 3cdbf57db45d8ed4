package lod

// maxTurnCosine is the cosine of the furthest that one collapse may turn a triangle.
const maxTurnCosine = 0.25

// examine returns the strain of moving the centre of w.from onto a neighbour,
// and the least that this makes the move cost: never, if it is unsound. It
// leaves w.landing and w.effect ready for the move.
func (w *worker) examine(onto uint32) (after strain, floor float32) {
	overall, flips := w.turnsOver(onto)
	if flips || !w.gather(&w.onto, onto) {
		return after, never
	}
	switch w.effect = w.judgeTopology(); {
	case w.effect == tears, w.effect == pinches && w.keepTopology:
		return after, never
	case w.effect == pinches:
		floor = w.pinchDrift()
	}
	d := w.sites[onto].at.Sub(w.sites[w.from.centre].at)
	if w.alone(w.from.centre) && w.alone(onto) {
		w.landing = append(w.landing[:0], w.sites[onto].wedge)
	} else {
		w.land(onto, d)
	}
	beneath, foot := w.footprint(onto, overall)
	if d.Dot(d) > w.maxDrift { // a shorter move takes no edge's middle even half that far
		foot.squared = w.sweep(onto, foot.squared)
	}
	after = w.points[w.from.centre].strain
	after.drift += foot.squared
	after.slide += w.slide(beneath, foot)
	return after, float32((floor + after.drift + after.slide) * w.driftPrice)
}

// A turn is a triangle's normal on each side of a move.
type turn struct{ before, after vec }

// turnsOver reports whether the move would flip a triangle, or flatten it to a
// line. Small turns add up, so each is also held against the fan's overall normal.
func (w *worker) turnsOver(onto uint32) (overall vec, flips bool) {
	f := &w.from
	here, there := w.sites[f.centre].at, w.sites[onto].at
	turns := w.turns[:0]
	for _, s := range f.spokes {
		a := w.sites[s.next].at
		edge := w.sites[s.prev].at.Sub(a)
		old := edge.Cross(here.Sub(a))
		overall = overall.Add(old)
		if s.next == onto || s.prev == onto {
			continue
		}
		turned := edge.Cross(there.Sub(a))
		dot, oldSquared := float64(old.Dot(turned)), float64(old.Dot(old))
		if oldSquared > 0 && (dot <= 0 || dot*dot <= maxTurnCosine*maxTurnCosine*oldSquared*float64(turned.Dot(turned))) {
			return overall, true
		}
		turns = append(turns, turn{old, turned})
	}
	for _, t := range turns {
		if t.after.Dot(overall) < 0 && t.before.Dot(overall) >= 0 {
			return overall, true
		}
	}
	return overall, false
}
