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
)

// describe works out the traits and the patch of the point at the fan's centre.
func (s *simplifier) describe(f *fan, in *Mesh) {
	p := f.centre
	point, patch := &s.points[p], &s.patches[p]
	s.findCharts(f, in.Attributes)

	var store [maxValence]vec
	normals := store[:len(f.spokes)]
	for i, spoke := range f.spokes {
		normals[i] = s.addFace(patch, point.at, spoke)
	}

	var balance uint64 // cancels when every edge has its opposite
	for _, spoke := range f.spokes {
		balance += scramble(spoke.next) - scramble(spoke.prev)
	}
	if balance != 0 {
		point.traits |= onBorder
	}
	standOn := func(other uint32, normal vec, weight float32) {
		patch.shape.addSquare(s.points[other].at.Sub(point.at).Cross(normal), weight)
	}
	for i, spoke := range f.spokes {
		if balance != 0 && f.isBorder(spoke.prev) {
			standOn(spoke.prev, normals[i], borderWeight)
		}
		if balance != 0 && f.isBorder(spoke.next) {
			standOn(spoke.next, normals[i], borderWeight)
		} else if j := f.across(spoke.next); j >= 0 {
			if weight := s.outlineWeight(spoke, f.spokes[j], normals[i].Dot(normals[j])); weight > 0 {
				standOn(spoke.next, normals[i], weight)
				standOn(spoke.next, normals[j], weight)
			}
		}
	}

	if balance != 0 && in.LockBorder != nil {
		for w, end := s.wedges(p); w < end; w++ {
			if in.LockBorder[s.source[w]] {
				point.traits |= locked
			}
		}
	}
}

// scramble spreads point numbers over 64 bits, so that two different sets of
// them do not have the same sum.
func scramble(p uint32) uint64 {
	x := (uint64(p) + 1) * 0x9e3779b97f4a7c15
	x = (x ^ x>>32) * 0xd6e8feb86659fd93
	return x ^ x>>32
}

// outlineWeight tells whether the edge between two spokes outlines something.
// Face planes alone would let it wander: they are the same on both sides of a
// seam or of a thin sheet, and the rim of a plate has too little area to count.
func (s *simplifier) outlineWeight(left, right spoke, cosine float32) float32 {
	a, _, _ := s.wedgesOf(left)
	b, _, _ := s.wedgesOf(right)
	switch {
	case a != b && (s.chart[a] != s.chart[b] || s.colorEdgeBetween(a, b)):
		return seamWeight
	case cosine < ridgeCosine && cosine != 0:
		return ridgeWeight
	}
	return 0
}

// findCharts groups the wedges in use at the fan's centre by the seams between them.
func (s *simplifier) findCharts(f *fan, attributes []Attribute) {
	first, end := s.wedges(f.centre)
	for w := first; w < end; w++ {
		s.chart[w] = none
	}
	for _, spoke := range f.spokes {
		w, _, _ := s.wedgesOf(spoke)
		s.chart[w] = w
	}
	charts := 0
	for w := first; w < end; w++ {
		for other := first; other < w && s.chart[w] == w; other++ {
			if s.chart[other] == other && !seamBetween(attributes, s.source[w], s.source[other]) {
				s.chart[w] = other
			}
		}
		if s.chart[w] == w {
			charts++
		}
	}
	if charts > 1 {
		s.points[f.centre].traits |= onSeam
	}
}

// describeCrowded marks a point that has too many triangles to describe. It never moves.
func (s *simplifier) describeCrowded(p uint32) {
	s.points[p].traits = crowded | onBorder
	for w, end := s.wedges(p); w < end; w++ {
		s.chart[w] = none
	}
	for corner := s.points[p].corner; corner != none; corner = s.triangles[corner/4].next[corner%4] {
		w := s.triangles[corner/4].wedge[corner%4]
		s.chart[w] = w
	}
}

// addFace adds a third of a triangle to the patch at one corner, and returns its unit normal.
func (s *simplifier) addFace(patch *patch, at vec, spoke spoke) vec {
	e1, e2 := s.points[spoke.next].at.Sub(at), s.points[spoke.prev].at.Sub(at)
	normal := e1.Cross(e2)
	squared := normal.Dot(normal)
	if squared < 1e-24 {
		return vec{}
	}
	length := geom.Sqrt(squared)
	area, unit := float32(length*(1.0/6)), normal.Scale(1/length)
	patch.area += area
	patch.shape.addSquare(unit, area)

	// The gradients of the barycentric coordinates. Across a sliver they would
	// turn rounding noise into a cliff, so they fade as it thins.
	reach := e1.Dot(e1) + e2.Dot(e2)
	inverse := 1 / (squared + float32(sliver*reach*reach))
	toNext, toPrev := e2.Cross(normal).Scale(inverse), normal.Cross(e1).Scale(inverse)
	w, next, prev := s.wedgesOf(spoke)
	s.wedgeArea[w] += area
	values, trends := s.row(w), s.trendsOf(w)
	nextValues, prevValues := s.row(next)[:len(values)], s.row(prev)[:len(values)]
	for k, value := range values {
		gradient := toNext.Scale(nextValues[k] - value).Add(toPrev.Scale(prevValues[k] - value))
		patch.looks.addSquare(gradient, area)
		trends[k].gradient = trends[k].gradient.Add(gradient.Scale(area))
	}
	return unit
}
