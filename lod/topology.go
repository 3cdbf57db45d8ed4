package lod

import "slices"

// What a move does to the way that the surface is connected.
type effect int

const (
	keeps   effect = iota
	pinches        // it closes a hole or a handle, or flattens a tube
	tears          // it leaves nothing where there was something
)

// judgeTopology judges moving w.from's centre onto w.onto's by the link condition of
// Dey, Edelsbrunner, Guha and Nekhayev, "Topology Preserving Edge Contraction", 1999.
func (w *worker) judgeTopology() effect {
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
	open := w.traits[from.centre]&onBorder != 0
	plain := !open && len(wings) == 2 && wings[0] != wings[1]
	if plain && len(from.spokes) == 3 && len(onto.spokes) == 3 && w.traits[onto.centre]&onBorder == 0 {
		return tears // a tetrahedron is the smallest solid
	}
	for i := 0; i < len(wings) && !plain; i++ {
		if !from.touchesWithout(wings[i], onto.centre) && !onto.touchesWithout(wings[i], from.centre) {
			return tears // the dying triangles are all that holds it
		}
	}

	var mask uint64 // rules out most points without a search
	for _, s := range onto.spokes {
		mask |= 1<<(s.next%64) | 1<<(s.prev%64)
	}
	shared := func(p uint32) bool {
		return mask>>(p%64)&1 != 0 && p != onto.centre && !slices.Contains(wings, p) && onto.touches(p)
	}
	for _, s := range from.spokes {
		if shared(s.next) || open && shared(s.prev) {
			return pinches
		}
	}
	return keeps
}

// pinchWeight charges a pinch as if it had moved the surface by a share of its
// longest edge. A small hole is then cheap to close, but a rope or a chair's
// leg, whose edges are long however thin it is, is dear to flatten.
const pinchWeight = 1.0 / 16

// pinchDrift returns that share, squared.
func (w *worker) pinchDrift() (longest float32) {
	at := w.sites[w.from.centre].at
	for _, s := range w.from.spokes {
		edge := w.sites[s.next].at.Sub(at)
		longest = max(longest, edge.Dot(edge))
	}
	return float32(longest * pinchWeight)
}
