package lod

// maxTurnCosine is the cosine of the furthest that one collapse may turn a triangle.
var maxTurnCosine = tune("TURN", 0.25)
var noLink = tune("NOLINK", 0)

// examine reports whether the centre of w.from can move onto a neighbour, and
// the squared distance that it would then be from the surface.
func (w *worker) examine(onto uint32) (gap float32, sound bool) {
	overall, flips := w.turnsOver(onto)
	if flips || !w.gather(&w.onto, onto) || !w.keepsTopology() {
		return 0, false
	}
	return w.gap(onto, overall), true
}

// keepsTopology reports whether moving w.from's centre onto w.onto's leaves
// the surface connected as it was: the link condition of Dey, Edelsbrunner, Guha
// and Nekhayev, "Topology Preserving Edge Contraction", 1999.
func (w *worker) keepsTopology() bool {
	from, onto := &w.from, &w.onto
	var store [4]uint32
	wings := store[:0] // the third points of the triangles that die
	for _, s := range from.spokes {
		if s.next == onto.centre {
			wings = append(wings, s.prev)
		} else if s.prev == onto.centre {
			wings = append(wings, s.next)
		}
	}
	mayShare := func(p uint32) bool {
		for _, wing := range wings {
			if p == wing {
				return true
			}
		}
		return p == onto.centre
	}
	open := w.traits[from.centre]&onBorder != 0
	if noLink == 0 {
		for _, s := range from.spokes {
			if !mayShare(s.next) && onto.touches(s.next) || open && !mayShare(s.prev) && onto.touches(s.prev) {
				return false
			}
		}
	}
	if !open && len(wings) == 2 && wings[0] != wings[1] {
		return len(from.spokes)+len(onto.spokes) > 6 // a tetrahedron is the smallest solid
	}
	for _, wing := range wings {
		if !from.touchesWithout(wing, onto.centre) && !onto.touchesWithout(wing, from.centre) {
			return false // the dying triangles are all that holds it
		}
	}
	return true
}

// turnsOver reports whether the move would flip a triangle, or flatten it to a
// line. Small turns add up, so each is also held against the fan's overall normal.
func (w *worker) turnsOver(onto uint32) (overall vec, flips bool) {
	f := &w.from
	here, there := w.sites[f.centre].at, w.sites[onto].at
	before, after := &w.normals[0], &w.normals[1]
	n := 0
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
		if oldSquared > 0 && (dot <= 0 || dot*dot <= float64(maxTurnCosine*maxTurnCosine)*oldSquared*float64(turned.Dot(turned))) {
			return overall, true
		}
		before[n], after[n] = old, turned
		n++
	}
	for i, turned := range after[:n] {
		if turned.Dot(overall) < 0 && before[i].Dot(overall) >= 0 {
			return overall, true
		}
	}
	return overall, false
}

// gap returns the squared distance from the moving point to the triangles that
// would replace its fan. A quadric knows planes and not their extent, so it
// takes the tip of a needle or the corner of a sheet to be nearly free; this
// does not.
func (w *worker) gap(onto uint32, normal vec) float32 {
	f := &w.from
	there := w.sites[onto].at
	d := w.sites[f.centre].at.Sub(there)
	// Nearly always, the point lies over the triangle whose sides are left and right of it.
	left := normal.Cross(d)
	for _, s := range f.spokes {
		e, g := w.sites[s.next].at.Sub(there), w.sites[s.prev].at.Sub(there)
		if e.Dot(left) < 0 && g.Dot(left) > 0 {
			if u, v, whole := project(d, e, g); u >= 0 && v >= 0 && u+v <= whole && whole > 0 {
				return squaredGap(d, e, g, u/whole, v/whole)
			}
		}
	}
	least := d.Dot(d)
	for _, s := range f.spokes {
		// A dying triangle leaves its far edge behind.
		if squared := nearestOnTriangle(d, vec{}, w.sites[s.next].at.Sub(there), w.sites[s.prev].at.Sub(there)).squared; squared < least {
			least = squared
		}
	}
	return least
}
