package uastc

import (
	"math"
	"math/bits"
)

func sqrt(x float32) float32 { return float32(math.Sqrt(float64(x))) }

// A group is the texels that share a pair of endpoints and a plane of weights.
// Channels that are not its business are zero, so they cost nothing.
type group struct {
	mode     *mode
	rounding rounding
	channels channelSet
	n        int
	texels   tile
	sum      texel
}

// A line is one encoding of a group.
type line struct {
	low, high texel
	weights   [16]uint8
	err       int32 // the sum of squared differences
}

func (g *group) gather(t *tile, members uint16, channels channelSet) {
	keep := texel{-int32(channels & 1), -int32(channels >> 1 & 1), -int32(channels >> 2 & 1), -int32(channels >> 3 & 1)}
	g.channels, g.n, g.sum = channels, 0, texel{}
	for ; members != 0; members &= members - 1 {
		from, to := &t[bits.TrailingZeros16(members)&15], &g.texels[g.n&15]
		to[0], to[1], to[2], to[3] = from[0]&keep[0], from[1]&keep[1], from[2]&keep[2], from[3]&keep[3]
		g.sum[0] += to[0]
		g.sum[1] += to[1]
		g.sum[2] += to[2]
		g.sum[3] += to[3]
		g.n++
	}
}

// margins are how far, in steps of weight, a first guess reaches past the lowest
// and the highest texel. Each leads the descent to another local minimum.
var margins = [...][2]float32{{0, 0}, {1, 0}, {0, 1}, {1, 1}, {-0.4, -0.4}, {2, 0}, {0, 2}, {2, 2}}

// fit returns the best line that it finds from some first guesses along the axis.
func (g *group) fit(axis vector, guesses [][2]float32) line {
	var places [16]float32
	lowest, highest := float32(math.MaxFloat32), float32(-math.MaxFloat32)
	for i := range g.texels[:g.n] {
		place := axis.dot(g.texels[i].vector())
		if places[i] = place; place < lowest {
			lowest = place
		}
		if place > highest {
			highest = place
		}
	}
	best, scale := line{err: math.MaxInt32}, g.mode.weights
	for _, margin := range guesses {
		steps := float32(scale.last) - margin[0] - margin[1]
		if steps < 1 {
			continue
		}
		var guess line
		stretch := steps / (highest - lowest + 1e-3)
		for i, place := range places[:g.n] {
			guess.weights[i] = min(uint8(float32((place-lowest)*stretch)+margin[0]+0.5), scale.last)
		}
		if g.descend(guess, &best); best.err == 0 {
			break
		}
	}
	return best
}

var rounds = int(tune("RD", 2))

// descend alternates between the best endpoints for the weights and the best
// weights for the endpoints, and keeps in best whatever betters it.
func (g *group) descend(l line, best *line) {
	for range rounds {
		before := l.weights
		g.placeEnds(&l)
		if g.placeTexels(&l); l.err < best.err {
			*best = l
		}
		if l.weights == before || l.err > best.err+best.err/4 {
			return
		}
	}
}

// placeEnds solves for the endpoints by least squares. It rounds each pair
// together, so that the error of one end makes up for that of the other.
func (g *group) placeEnds(l *line) {
	var sumW, sumWW int32
	var weighted texel
	for i := range g.texels[:g.n] {
		w, p := g.mode.weights.value[l.weights[i]&31], &g.texels[i]
		sumW += w
		sumWW += w * w
		weighted[0] += w * p[0]
		weighted[1] += w * p[1]
		weighted[2] += w * p[2]
		weighted[3] += w * p[3]
	}
	// The error is ll·low² + 2·lh·low·high + hh·high² − 2·(x·low + y·high), and a constant.
	n, hh := int64(g.n), int64(sumWW)
	lh := fullWeight*int64(sumW) - hh
	ll := n*fullWeight*fullWeight - 2*lh - hh
	determinant := ll*hh - lh*lh
	inverse, scale := 1/float64(max(determinant, 1)), g.mode.ends
	for c := range 4 {
		if g.channels>>c&1 == 0 {
			continue
		}
		y := fullWeight * int64(weighted[c])
		x := fullWeight*fullWeight*int64(g.sum[c]) - y
		low, high := int64(float64(x*hh-y*lh)*inverse), int64(float64(y*ll-x*lh)*inverse)
		if determinant == 0 { // every texel has the same weight
			low = int64(g.sum[c]) / n
			high = low
		}
		least := int64(math.MaxInt64)
		for _, a := range scale.around(low) {
			partial, slope := a*(ll*a-2*x), 2*(lh*a-y)
			for _, b := range scale.around(high) {
				if err := partial + b*(hh*b+slope); err < least {
					least, l.low[c], l.high[c] = err, int32(a), int32(b)
				}
			}
		}
	}
}

// around returns the values on either side of a number that was rounded down to v.
func (s *endScale) around(v int64) [2]int64 {
	v = min(max(v, 0), 254)
	return [2]int64{int64(s.below[v]), int64(s.above[v+1])}
}

// placeTexels gives each texel the weight nearest to its projection on the line, and measures the error.
func (g *group) placeTexels(l *line) {
	d := texel{l.high[0] - l.low[0], l.high[1] - l.low[1], l.high[2] - l.low[2], l.high[3] - l.low[3]}
	origin, scale := d.dot(&l.low), g.mode.weights
	toHalves := int64(float32(2*fullWeight<<24) / float32(max(d.dot(&d), 1)))
	ramp := g.rounding.ramp(l)
	var err int32
	for i := range g.texels[:g.n] {
		p := &g.texels[i]
		index := scale.nearest[min(max(int64(d.dot(p)-origin)*toHalves>>24, 0), 2*fullWeight)]
		l.weights[i] = index
		err += ramp.miss(p, scale.value[index&31])
	}
	l.err = err
}

func (p *texel) dot(q *texel) int32 { return p[0]*q[0] + p[1]*q[1] + p[2]*q[2] + p[3]*q[3] }

// A ramp is rounding.blend with the endpoints multiplied out.
type ramp struct{ start, slope texel }

func (r rounding) ramp(l *line) (p ramp) {
	for c := range 4 {
		p.start[c], p.slope[c] = l.low[c]*fullWeight*r.scale+r.offset, (l.high[c]-l.low[c])*r.scale
	}
	return p
}

// miss returns the squared distance of p from the colour at a weight.
func (r *ramp) miss(p *texel, weight int32) int32 {
	red := (r.start[0]+r.slope[0]*weight)>>14 - p[0]
	green := (r.start[1]+r.slope[1]*weight)>>14 - p[1]
	blue := (r.start[2]+r.slope[2]*weight)>>14 - p[2]
	opacity := (r.start[3]+r.slope[3]*weight)>>14 - p[3]
	return red*red + green*green + blue*blue + opacity*opacity
}
