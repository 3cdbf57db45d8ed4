package lod

// How firmly an outline stays in place: the weight of the plane that stands on
// each of its edges, as a share of the squared edge length.
var (
	borderWeight = tune("BW", 2)
	seamWeight   = tune("SW", 0.25)
	ridgeWeight  = tune("RW", 0.05)
	ridgeCosine  = int32(tune("RC", 0.3) * directionUnit * directionUnit) // faces that meet more sharply make a ridge
)

// describe fills in the original's adjacency and traits at a point, completes
// its quadric and gives it a first cost.
func (w *worker) describe(p uint32, facing []direction) {
	f := &w.from
	whole := w.gather(f, p)
	if len(f.spokes) == 0 {
		w.near[p], w.cost[p] = none, never
		return
	}
	w.near[p] = f.spokes[0].corner / 4
	if whole {
		w.addOutlines(facing)
	} else {
		w.traits[p] |= crowded | onBorder
	}
	if w.lockable != nil && w.traits[p]&onBorder != 0 {
		for wedge, end := w.wedgesAt(p); wedge < end; wedge++ {
			if w.lockable[wedge] {
				w.traits[p] |= locked
			}
		}
	}
	w.listMoves(whole)
	w.recordCost()
}

// addOutlines stands a plane on each edge of w.from that outlines something.
// Face planes alone would let it wander: they are the same on both sides of a
// seam or of a thin sheet, and the rim of a plate has too little area to count.
func (w *worker) addOutlines(facing []direction) {
	f := &w.from
	open := f.hasBorder()
	if open {
		w.traits[f.centre] |= onBorder
	}
	first, end := w.wedgesAt(f.centre)
	f.index()
	for _, spoke := range f.spokes {
		t, k := spoke.corner/4, spoke.corner%4
		if open && f.isBorder(spoke.prev) {
			w.standPlane(spoke.prev, t, borderWeight)
			w.near[f.centre] = t // so that turning one way from it covers the fan
		}
		if open && f.isBorder(spoke.next) {
			w.standPlane(spoke.next, t, borderWeight)
			continue
		}
		other := f.across(spoke.next)
		w.faces[t].across[preceding[k]] = other / 4
		var weight float32
		if cosine := facing[t].dot(facing[other/4]); cosine < ridgeCosine {
			weight = ridgeWeight
		}
		if end-first > 1 && w.edgeBetween(w.wedges[t][k], w.wedges[other/4][other%4]) {
			weight = seamWeight
		}
		if weight > 0 {
			w.standPlane(spoke.next, t, weight)
			w.standPlane(spoke.next, other/4, weight)
		}
	}
}

// standPlane adds the plane at right angles to a face, through its edge from the centre to p.
func (w *worker) standPlane(p, face uint32, weight float32) {
	edge := w.sites[p].at.Sub(w.sites[w.from.centre].at)
	w.points[w.from.centre].quadric.addSquare(edge.Cross(w.normalOf(face).Unit()), weight)
}
