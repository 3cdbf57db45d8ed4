package lod

// sliverWidth is a share of the worst distance.
const sliverWidth = 0.25

// firstDoubt is how far below the worst distance a sample may be, and still be
// worth following uphill. Distance along an edge is like a tent, whose middle is
// at least half as high as its peak; each halving of the step halves the doubt.
const firstDoubt = 0.5

// scan samples a face on a grid, but for its corners, and climbs from the
// highest sample to the peak beside it. It returns the face where it ended.
func (g *gauge) scan(from *surface, t uint32, to *surface, start uint32, divisions int) uint32 {
	a, b, c := longestFirst(from.corners(t))
	e, f := b.Sub(a), c.Sub(a)
	var top, topU, topV float32
	visit := func(u, v float32) {
		found, _ := g.sample(a.Add(e.Scale(u)).Add(f.Scale(v)), to, start)
		if start = found.face; found.squared > top {
			top, topU, topV = found.squared, u, v
		}
	}
	// A sliver is everywhere so near its longest edge that the first row of the grid will do.
	rows, normal := divisions, e.Cross(f)
	if normal.Dot(normal) < float32(e.Dot(e)*g.worst)*(sliverWidth*sliverWidth) {
		rows = 1
	}
	step := 1 / float32(divisions)
	for j := range rows {
		for i := max(0, 1-j); i < divisions && i+j <= divisions; i++ {
			visit(float32(float32(i)*step), float32(float32(j)*step))
		}
	}
	for doubt := float32(firstDoubt); top > float32((1-doubt)*(1-doubt)*g.worst)+noise && step > 1.0/128; doubt = float32(doubt * 0.5) {
		step = float32(step * 0.5)
		u, v := topU, topV
		for _, way := range [6][2]float32{{1, 0}, {0, 1}, {-1, 1}, {-1, 0}, {0, -1}, {1, -1}} {
			if u, v := u+float32(way[0]*step), v+float32(way[1]*step); u >= 0 && v >= 0 && u+v <= 1.000001 {
				visit(u, v)
			}
		}
	}
	return start
}

// longestFirst turns a triangle so that its first two corners are the furthest apart.
func longestFirst(a, b, c vec) (_, _, _ vec) {
	ab, bc, ca := b.Sub(a), c.Sub(b), a.Sub(c)
	switch first, second, third := ab.Dot(ab), bc.Dot(bc), ca.Dot(ca); {
	case first >= second && first >= third:
		return a, b, c
	case second >= third:
		return b, c, a
	}
	return c, a, b
}
