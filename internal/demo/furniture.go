package demo

import "github.com/thor-world/thorctl/internal/scene"

// Each piece stands on its origin and faces +Z.

// legs are splayed and tapered, under the corners of a rectangle of the given half sizes.
func legs(x, z, height, splay, radius float64) shape {
	return fourWays(func(sx, sz float64) shape {
		return rod(xyz(mul(sx, x+splay), 0, mul(sz, z+splay)), xyz(mul(sx, x), height, mul(sz, z)), mul(radius, 0.6), radius)
	})
}

// seating is a sofa or an armchair, with the given number of seats.
func (s *studio) seating(name string, seats int, cover *scene.Material) *scene.Mesh {
	const seat, armWidth = 0.66, 0.16
	width := mul(seat, float64(seats))
	arm, armX := rounded(xyz(armWidth, 0.46, 0.88), 0.06, 4, 1).tiled(0.25), mul(width+armWidth-0.02, 0.5)
	padding := []shape{
		rounded(xyz(width+0.1, 0.15, 0.84), 0.03, 3, 1).tiled(0.25).at(0, 0.245, 0),
		rounded(xyz(width+0.1, 0.58, 0.15), 0.06, 4, 1).tiled(0.25).at(0, 0.47, -0.37),
		arm.at(-armX, 0.39, 0), arm.at(armX, 0.39, 0),
	}
	for i := range seats {
		x := mul(width, share(2*i+1, 2*seats)-0.5)
		padding = append(padding,
			cushion(seat-0.005, 0.12, 0.72, 0.4).at(x, 0.385, 0.09),
			cushion(seat-0.01, 0.12, 0.44, 0.7).turned(xAxis, 78).at(x, 0.66, -0.235))
	}
	return mesh(name, part(cover, padding...), part(s.walnut, legs(armX-0.04, 0.34, 0.18, 0.025, 0.028)))
}

func pillow(name string, cover *scene.Material) *scene.Mesh {
	// Stuffing draws the sides in, and leaves the corners standing out.
	stuffed := cushion(0.44, 0.025, 0.42, 5.5).each(func(v *vertex) {
		x, z := v.point.X/0.22, v.point.Z/0.21
		v.point.X, v.point.Z = mul(v.point.X, mix(0.9, 1, mul(z, z))), mul(v.point.Z, mix(0.9, 1, mul(x, x)))
	})
	return mesh(name, part(cover, stuffed.turned(xAxis, 62).at(0, 0.19, 0)))
}

func (s *studio) pouf() *scene.Mesh {
	body := lathe(40, profile{{0, 0}, {0.22, 0}, {0.3, 0.08}, {0.3, 0.28}, {0.22, 0.36}, {0.03, 0.36}, {0, 0.345}}.smoothed())
	return mesh("pouf", part(s.rust, body.each(func(v *vertex) { v.v += v.point.Y }).tiled(0.25)))
}

func (s *studio) coffeeTable() *scene.Mesh {
	return mesh("table_coffee", part(s.walnut, board(1.14, 0.025, 0.6).at(0, 0.395, 0), board(1.04, 0.045, 0.5).at(0, 0.36, 0),
		board(0.9, 0.02, 0.42).at(0, 0.16, 0), legs(0.44, 0.2, 0.35, 0.03, 0.022)))
}

// disc is a round top with an eased edge, whose upper face is at the given height.
func disc(radius, thickness, top float64) shape {
	return lathe(64, profile{
		{0, top - thickness}, {radius - thickness, top - thickness}, {radius, top - 0.012},
		{radius - 0.001, top - 0.005}, {radius - 0.006, top - 0.001}, {radius - 0.012, top}, {0, top},
	})
}

func (s *studio) diningTable() *scene.Mesh {
	return mesh("table_dining", part(s.walnut, disc(0.6, 0.035, 0.75), disc(0.42, 0.06, 0.72), legs(0.25, 0.25, 0.7, 0.09, 0.03)))
}

func (s *studio) chair() *scene.Mesh {
	// The back is an arc behind the seat, which leans as it rises.
	arc := func(t, radius, height float64) vec {
		x, z := circle(mix(0.07, 0.43, t))
		return xyz(mul(x, radius), height, -mul(z, radius))
	}
	const spindles = 7
	wood := []shape{disc(0.215, 0.03, 0.45), legs(0.125, 0.125, 0.43, 0.065, 0.017)}
	for i := range spindles {
		t := mix(0.06, 0.94, share(i, spindles-1))
		wood = append(wood, rod(arc(t, 0.185, 0.44), arc(t, 0.255, 0.78), 0.008, 0.006))
	}
	rail := rounded(xyz(1, 0.06, 0.022), 0.009, 2, 12).each(func(v *vertex) {
		v.point = arc(0.5-v.point.X, 0.255-v.point.Z, 0.8+v.point.Y)
	})
	pad := lathe(32, profile{{0.17, 0.45}, {0.19, 0.465}, {0.15, 0.485}, {0, 0.485}}.smoothed()).tiled(0.25)
	return mesh("chair", part(s.oak, append(wood, rail)...), part(s.linen, pad))
}

// The shelf's measures, which the things on it need too.
const (
	shelfWidth, shelfDepth = 1.7, 0.32
	shelfBase, shelfPitch  = 0.16, 0.37 // the top of the lowest board, and the step to the next
	shelfRows              = 5
)

func shelfLevel(row int) float64 { return shelfBase + mul(shelfPitch, float64(row)) }

func (s *studio) shelf() *scene.Mesh {
	const height = shelfBase + shelfRows*shelfPitch
	side := board(0.03, height+0.01, shelfDepth+0.01)
	boards := []shape{side.at(-shelfWidth/2, height/2+0.005, 0), side.at(0, height/2+0.005, 0), side.at(shelfWidth/2, height/2+0.005, 0)}
	for row := range shelfRows + 1 {
		boards = append(boards, board(shelfWidth, 0.028, shelfDepth).at(0, shelfLevel(row)-0.014, 0))
	}
	return mesh("shelf", part(s.oak, boards...))
}

const bulbHeight = 1.52

func (s *studio) lamp() *scene.Mesh {
	return mesh("lamp",
		part(s.brass, disc(0.16, 0.025, 0.025), rod(vec{}, xyz(0, bulbHeight-0.1, 0), 0.012, 0.01)),
		part(s.shade, lathe(48, profile{{0.25, bulbHeight - 0.16}, {0.17, bulbHeight + 0.17}})))
}

func (s *studio) rug() *scene.Mesh {
	const width, depth = 3.0, 2.15
	return mesh("rug", part(s.kilim, rounded(xyz(width, 0.012, depth), 0.005, 2, 1).at(0, 0.004, 0).each(func(v *vertex) {
		v.u, v.v = 0.5+v.point.X/width, 0.5+v.point.Z/depth
	})))
}
