package lod

import "github.com/thor-world/thorctl/internal/geom"

// How firmly an outline stays in place: the weight of the plane that stands on
// each of its edges, as a share of the squared edge length.
var (
	borderWeight = tune("BW", 2)
	seamWeight   = tune("SW", 0.25)
	ridgeWeight  = tune("RW", 0.05)
	ridgeCosine  = tune("RC", 0.3) // faces that meet more sharply make a ridge
	sliver       = tune("SL", 0.0001)
	local        = tune("LOCAL", 0.5)
)

// describe works out a point's quadric and first cost, and fills in the
// original's adjacency and traits there.
func (w *worker) describe(p uint32) {
	f := &w.from
	whole := w.gather(f, p)
	if len(f.spokes) == 0 {
		w.near[p], w.cost[p] = none, never
		return
	}
	w.near[p] = f.spokes[0].corner / 4
	if !whole {
		w.traits[p] |= crowded | onBorder
	} else {
		w.addFaces()
		w.addOutlines()
	}
	for wedge, end := w.wedges(p); wedge < end && w.lockable != nil; wedge++ {
		if w.lockable[wedge] && w.traits[p]&onBorder != 0 {
			w.traits[p] |= locked
		}
	}
	w.listMoves(whole)
	w.recordCost()
}

// addFaces gives the centre of w.from a third of each of its triangles, and
// leaves their unit normals in w.normals[0].
func (w *worker) addFaces() {
	f := &w.from
	point, at := &w.points[f.centre], w.sites[f.centre].at
	var shape, looks quadric
	for i, spoke := range f.spokes {
		e1, e2 := w.sites[spoke.next].at.Sub(at), w.sites[spoke.prev].at.Sub(at)
		normal := e1.Cross(e2)
		squared := normal.Dot(normal)
		if w.normals[0][i] = (vec{}); squared < 1e-24 {
			continue
		}
		length := geom.Sqrt(squared)
		area, unit := float32(length*(1.0/6)), normal.Scale(1/length)
		w.normals[0][i] = unit
		point.area += area
		shape.addSquare(unit, area)

		// The gradients of the barycentric coordinates. Across a sliver they would
		// turn rounding noise into a cliff, so they fade as it thins.
		reach := e1.Dot(e1) + e2.Dot(e2)
		inverse := 1 / (squared + float32(sliver*reach*reach))
		toNext, toPrev := e2.Cross(normal).Scale(inverse), normal.Cross(e1).Scale(inverse)
		here, next, prev := w.wedgesOf(spoke)
		w.wedgeArea[here] += area
		values := w.row(here)
		trends, nextValues, prevValues := w.trendsOf(here)[:len(values)], w.row(next)[:len(values)], w.row(prev)[:len(values)]
		for k, value := range values {
			gradient := toNext.Scale(nextValues[k] - value).Add(toPrev.Scale(prevValues[k] - value))
			looks.addSquare(gradient, area)
			trends[k].gradient = trends[k].gradient.Add(gradient.Scale(area))
		}
	}

	mean := w.area / float32(len(w.points))
	price := mean
	switch local {
	case 1:
		price = point.area
	case 0.5:
		price = geom.Sqrt(mean * point.area)
	case 2:
		price = (mean + point.area) / 2
	}
	point.quadric = blend(&shape, 1, &looks, price)
	for wedge, end := w.wedges(f.centre); wedge < end; wedge++ {
		w.wedgeArea[wedge] *= price
		trends := w.trendsOf(wedge)
		for k := range trends {
			trends[k].gradient = trends[k].gradient.Scale(price)
		}
	}
}

// addOutlines stands a plane on each edge of w.from that outlines something.
// Face planes alone would let it wander: they are the same on both sides of a
// seam or of a thin sheet, and the rim of a plate has too little area to count.
func (w *worker) addOutlines() {
	f, normals := &w.from, &w.normals[0]
	point, at := &w.points[f.centre], w.sites[f.centre].at
	standOn := func(other uint32, normal vec, weight float32) {
		point.quadric.addSquare(w.sites[other].at.Sub(at).Cross(normal), weight)
	}
	open := f.hasBorder()
	if open {
		w.traits[f.centre] |= onBorder
	}
	for i, spoke := range f.spokes {
		here, _, _ := w.wedgesOf(spoke)
		if open && f.isBorder(spoke.prev) {
			standOn(spoke.prev, normals[i], borderWeight)
		}
		if open && f.isBorder(spoke.next) {
			standOn(spoke.next, normals[i], borderWeight)
			continue
		}
		j := f.across(spoke.next)
		w.faces[spoke.corner/4].across[preceding[spoke.corner%4]] = f.spokes[j].corner / 4
		var weight float32
		if cosine := normals[i].Dot(normals[j]); cosine < ridgeCosine && cosine != 0 {
			w.traits[f.centre], weight = w.traits[f.centre]|onRidge, ridgeWeight
		}
		if there, _, _ := w.wedgesOf(f.spokes[j]); here != there && (w.chart[here] != w.chart[there] || w.colorEdgeBetween(here, there)) {
			weight = seamWeight
		}
		if weight > 0 {
			standOn(spoke.next, normals[i], weight)
			standOn(spoke.next, normals[j], weight)
		}
	}
}
