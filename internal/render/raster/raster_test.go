package raster

import (
	"math"
	"math/rand/v2"
	"testing"
)

func spansOf(g Grid, a, b, c Point) (spans []Span) {
	for _, t := range g.Append(nil, a, b, c, 1) {
		spans = g.Spans(spans, &t, 0, g.Rows())
	}
	return spans
}

// A net that reaches past the picture must cover each sample once, even where
// its corners lie exactly on samples.
func TestNeighboursShareNoSampleAndMissNone(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, samples := range []int{1, 2, 4} {
		for _, lattice := range []float64{8, 1 << 20} {
			g := Grid{23, 17, samples}
			var net [12][12]Point
			for y := range net {
				for x := range net[y] {
					near := func(i int) float32 { return float32(math.Round((float64(3*i-4)+random.Float64())*lattice) / lattice) }
					net[y][x] = Point{near(x), near(y), 1}
				}
			}
			covered := make([]int, g.Width*g.Rows())
			for y := range len(net) - 1 {
				for x := range len(net) - 1 {
					a, b, c, d := net[y][x], net[y][x+1], net[y+1][x+1], net[y+1][x]
					for _, span := range append(spansOf(g, a, b, c), spansOf(g, a, d, c)...) {
						for column := span.From; column < span.To; column++ {
							covered[span.Row*g.Width+column]++
						}
					}
				}
			}
			for i, n := range covered {
				if n != 1 {
					t.Fatalf("%d samples: column %d of row %d is covered %d times", samples, i%g.Width, i/g.Width, n)
				}
			}
		}
	}
}

func TestDepthFollowsThePlane(t *testing.T) {
	plane := func(x, y float64) float64 { return 5 + 0.25*x - 0.125*y }
	corner := func(x, y float32) Point { return Point{x, y, float32(plane(float64(x), float64(y)))} }
	b := NewBuffer(Grid{16, 16, 4})
	b.Clear(0, b.Rows())
	b.Fill(spansOf(b.Grid, corner(-9, -3), corner(60, 7), corner(-20, 70)), 1)
	b.Fill(spansOf(b.Grid, Point{-9, -9, 1}, Point{99, 0, 1}, Point{0, 99, 1}), 2)
	for row := range b.Rows() {
		for column, got := range b.Row(row) {
			x, y := b.Position(column, row)
			if inside := y > -3+(x+9)*10/69; inside != (got.ID == 1) || inside && math.Abs(float64(got.Depth)-plane(x, y)) > 1e-5 {
				t.Fatalf("at %v,%v: got %v, want depth %v", x, y, got, plane(x, y))
			}
		}
	}
}

func TestWildCornersStayInThePicture(t *testing.T) {
	g, wild := Grid{8, 8, 4}, []float32{float32(math.NaN()), float32(math.Inf(1)), float32(math.Inf(-1)), 1e38, -1e38, 3}
	for _, x := range wild {
		for _, y := range wild {
			for _, span := range spansOf(g, Point{x, y, 1}, Point{1, 1, 1}, Point{y, 7, 1}) {
				if span.Row < 0 || span.Row >= g.Rows() || span.From < 0 || span.To > g.Width {
					t.Errorf("a corner at %v,%v gives %+v", x, y, span)
				}
			}
		}
	}
}
