package lod

// maxTurnCosine is the cosine of the furthest that one collapse may turn a triangle.
var maxTurnCosine = tune("TURN", 0.25)
var noLink = tune("NOLINK", 0)
var shadeCheck = tune("SHADE", 1)

// keepsTopology reports whether moving w.from's centre onto w.onto's leaves
// the surface connected as it was: the link condition of Dey, Edelsbrunner, Guha
// and Nekhayev, "Topology Preserving Edge Contraction", 1999.
func (w *worker) keepsTopology() bool {
	from, onto := &w.from, &w.onto
	var store [maxValence]uint32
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
	open := w.points[from.centre].traits&onBorder != 0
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
// line. Small turns add up, so each is also held against the whole fan.
func (w *worker) turnsOver(onto uint32) bool {
	f := &w.from
	here, there := w.points[f.centre].at, w.points[onto].at
	var before, after [maxValence]vec
	var overall vec
	n := 0
	for _, s := range f.spokes {
		a := w.points[s.next].at
		edge := w.points[s.prev].at.Sub(a)
		old := edge.Cross(here.Sub(a))
		overall = overall.Add(old)
		if s.next == onto || s.prev == onto {
			continue
		}
		turned := edge.Cross(there.Sub(a))
		dot, oldSquared := float64(old.Dot(turned)), float64(old.Dot(old))
		if oldSquared > 0 && (dot <= 0 || dot*dot <= float64(maxTurnCosine*maxTurnCosine)*oldSquared*float64(turned.Dot(turned))) {
			return true
		}
		before[n], after[n] = old, turned
		n++
	}
	for i, turned := range after[:n] {
		if turned.Dot(overall) < 0 && before[i].Dot(overall) >= 0 {
			return true
		}
	}
	return false
}

// gap returns the squared distance from the moving point to the triangles that
// would replace its fan, or any such distance that is at most enough. A quadric
// knows planes and not their extent, so it takes the tip of a needle or the
// corner of a sheet to be nearly free; this does not.
func (w *worker) gap(onto uint32, enough float32) float32 {
	f := &w.from
	here, there := w.points[f.centre].at, w.points[onto].at
	least := here.Sub(there).Dot(here.Sub(there))
	for _, s := range f.spokes {
		if least <= enough {
			break
		}
		if s.next == onto || s.prev == onto {
			if len(f.spokes) > 2 {
				continue // a surviving triangle has what is left of this one
			}
		}
		if squared := nearestOnTriangle(here, there, w.points[s.next].at, w.points[s.prev].at).squared; squared < least {
			least = squared
		}
	}
	return least
}
