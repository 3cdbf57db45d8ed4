package lod

import "github.com/thor-world/thorctl/internal/geom"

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
	w.land(onto, w.sites[onto].at.Sub(w.sites[w.from.centre].at))
	beneath, foot := w.footprint(onto, overall)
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

// footprint returns the nearest point to the one that moves, on the triangles
// that would replace its fan. A quadric knows planes and not their extent, so it
// takes the tip of a needle or the corner of a sheet to be nearly free; this
// does not.
func (w *worker) footprint(onto uint32, normal vec) (beneath spoke, nearest foot) {
	f, sites := &w.from, w.sites
	there := sites[onto].at
	d := sites[f.centre].at.Sub(there)
	// Nearly always, the point lies over the triangle whose sides are left and right of it.
	left := normal.Cross(d)
	for _, s := range f.spokes {
		e, g := sites[s.next].at.Sub(there), sites[s.prev].at.Sub(there)
		if e.Dot(left) <= 0 && g.Dot(left) >= 0 {
			if u, v, whole := project(d, e, g); u >= 0 && v >= 0 && u+v <= whole && whole > 0 {
				u, v = u/whole, v/whole
				return s, foot{squaredGap(d, e, g, u, v), u, v}
			}
		}
	}
	for i, s := range f.spokes {
		// A dying triangle leaves its far edge behind.
		if here := nearestOnTriangle(d, vec{}, sites[s.next].at.Sub(there), sites[s.prev].at.Sub(there)); i == 0 || here.squared < nearest.squared {
			beneath, nearest = s, here
		}
	}
	return beneath, nearest
}

// slide returns the squared distance by which the move shifts a texture at its footprint.
func (w *worker) slide(beneath spoke, at foot) (worst float32) {
	for i := range w.textures {
		t := &w.textures[i]
		centre, next, prev := w.wedgesOf(beneath)
		landed := t.at(w.landing[centre-w.sites[w.from.centre].wedge])
		shift := geom.Sqrt(squaredGap(t.at(centre).Sub(landed), t.at(next).Sub(landed), t.at(prev).Sub(landed), at.u, at.v))
		if length := float32((shift - t.tolerance) * t.length); length > worst {
			worst = length
		}
	}
	return float32(worst * worst)
}
