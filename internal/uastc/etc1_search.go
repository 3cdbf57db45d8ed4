package uastc

import (
	"math"
	"sync"

	"github.com/thor-world/thorctl/internal/etc1s"
)

// ETC1 moves a texel from its half's base colour along the grey axis alone. So
// the error is one part across that axis, which the sums of the texels give, and
// one along it, which a table gives. Only clamping breaks this, and is checked last.

// A half is the eight texels that share an ETC1 base colour. A grey is the sum of three channels.
type half struct {
	texels [8]*texel
	greys  [8]int32
	sum    [3]int32
	// known remembers bestTable by the low bits of the base's grey.
	known [32]struct {
		grey, err int32
		table     uint8
		set       bool
	}
}

// halves lists the texels of each half, by flip.
var halves = [2][2][8]uint8{
	{{0, 1, 4, 5, 8, 9, 12, 13}, {2, 3, 6, 7, 10, 11, 14, 15}},
	{{0, 1, 2, 3, 4, 5, 6, 7}, {8, 9, 10, 11, 12, 13, 14, 15}},
}

// greyErrors holds, for each distance between two greys, the squared distance to each table's nearest modifier.
var greyErrors = sync.OnceValue(func() *[3*255 + 1][8]int32 {
	var errs [3*255 + 1][8]int32
	for distance := range errs {
		for table, modifiers := range etc1s.Modifiers {
			near, far := int32(distance)-3*modifiers[2], int32(distance)-3*modifiers[3]
			errs[distance][table] = min(near*near, far*far)
		}
	}
	return &errs
})

// An etc1Trial is hints with the base colours that follow from them, and three times their error less a constant.
type etc1Trial struct {
	etc1Hints
	bases [2][3]int32
	err   int32
}

// chooseETC1 returns hints for decoded texels.
func chooseETC1(t *tile, hasBias bool) etc1Hints {
	var (
		all   [2][2]half
		means [2][3]int32
		best  = etc1Trial{err: math.MaxInt32}
	)
	for flip := range uint8(2) {
		pair := &all[flip]
		pair[0].gather(t, &halves[flip][0])
		pair[1].gather(t, &halves[flip][1])
		for differential := range uint8(2) {
			trial := etc1Trial{etc1Hints: etc1Hints{flip: flip, differential: differential, bias: noBias}}
			for c := range 3 {
				trial.bases[0][c] = (pair[0].sum[c]*etc1Limit(differential) + 1020) / 2040
				trial.bases[1][c] = (pair[1].sum[c]*etc1Limit(differential) + 1020) / 2040
			}
			if unbiased := trial.bases; trial.beats(&best, pair) {
				best, means = trial, unbiased
			}
		}
	}
	pair := &all[best.flip]
	if hasBias {
		best = bestBias(best.etc1Hints, &means, pair)
	}
	for i := range pair {
		best.tables[i] = pair[i].allowForClamping(&best.bases[i], best.tables[i])
	}
	return best.etc1Hints
}

func bestBias(h etc1Hints, means *[2][3]int32, pair *[2]half) etc1Trial {
	var moved [2][3][4]int32 // by half, channel and step
	for i := range moved {
		for c := range moved[i] {
			for step := range moved[i][c] {
				moved[i][c][step] = biased(means[i][c], int32(step-2), etc1Limit(h.differential))
			}
		}
	}
	best, trial := etc1Trial{err: math.MaxInt32}, etc1Trial{etc1Hints: h}
	for n := range uint8(len(biases)) {
		trial.bias = (n + noBias) % 32 // ties go to no bias
		for i, steps := range &biases[trial.bias] {
			trial.bases[i] = [3]int32{moved[i][0][(steps[0]+2)&3], moved[i][1][(steps[1]+2)&3], moved[i][2][(steps[2]+2)&3]}
		}
		if trial.beats(&best, pair) {
			best = trial
		}
	}
	return best
}

// beats widens the trial's base colours and, unless it has lost by then, picks its tables.
func (t *etc1Trial) beats(best *etc1Trial, pair *[2]half) bool {
	for c := range 3 {
		first, second := t.bases[0][c], t.bases[1][c]
		if t.differential != 0 {
			second = first + min(max(second-first, -4), 3)
		}
		t.bases[0][c], t.bases[1][c] = widenETC1(first, t.differential), widenETC1(second, t.differential)
	}
	t.err = pair[0].hueError(&t.bases[0]) + pair[1].hueError(&t.bases[1])
	for i := range pair {
		if t.err >= best.err {
			return false
		}
		table, err := pair[i].bestTable(t.bases[i][0] + t.bases[i][1] + t.bases[i][2])
		t.tables[i], t.err = table, t.err+err
	}
	return t.err < best.err
}

func (h *half) gather(t *tile, members *[8]uint8) {
	for i, at := range members {
		p := &t[at&15]
		h.texels[i], h.greys[i] = p, p[0]+p[1]+p[2]
		h.sum[0] += p[0]
		h.sum[1] += p[1]
		h.sum[2] += p[2]
	}
}

// hueError returns three times the error across the grey axis, less the tile's constant.
func (h *half) hueError(base *[3]int32) int32 {
	rg, gb, br := base[0]-base[1], base[1]-base[2], base[2]-base[0]
	return rg*(8*rg-2*(h.sum[0]-h.sum[1])) + gb*(8*gb-2*(h.sum[1]-h.sum[2])) + br*(8*br-2*(h.sum[2]-h.sum[0]))
}

// bestTable returns the table for a base's grey, and three times its error along the grey axis.
func (h *half) bestTable(grey int32) (table uint8, err int32) {
	known := &h.known[grey>>3&31]
	if known.set && known.grey == grey {
		return known.table, known.err
	}
	var sums [8]int32
	errs := greyErrors()
	for _, g := range h.greys {
		e := &errs[max(g-grey, grey-g)]
		sums = [8]int32{sums[0] + e[0], sums[1] + e[1], sums[2] + e[2], sums[3] + e[3], sums[4] + e[4], sums[5] + e[5], sums[6] + e[6], sums[7] + e[7]}
	}
	least := int32(math.MaxInt32)
	for i, sum := range sums {
		least = min(least, sum<<3|int32(i))
	}
	known.grey, known.table, known.err, known.set = grey, uint8(least&7), least>>3, true
	return known.table, known.err
}

// allowForClamping tries wider tables, which do better than foreseen where black or white cuts them short.
func (h *half) allowForClamping(base *[3]int32, table uint8) uint8 {
	reach := etc1s.Modifiers[min(table+1, 7)][3]
	if min(base[0], base[1], base[2]) >= reach && max(base[0], base[1], base[2]) <= 255-reach {
		return table
	}
	best, least := table, int32(math.MaxInt32)
	for other := max(table, 1) - 1; other < 8 && other <= max(best, table)+1; other++ {
		if err := h.exactError(base, other); err < least {
			best, least = other, err
		}
	}
	return best
}

// exactError picks selectors by luma, as transcoders do.
func (h *half) exactError(base *[3]int32, table uint8) (err int32) {
	var (
		palette [4]texel
		lumas   [4]int32
		weights = texel{54, 183, 19}
	)
	for i, m := range etc1s.Modifiers[table] {
		palette[i] = texel{clamp255(base[0] + m), clamp255(base[1] + m), clamp255(base[2] + m)}
		lumas[i] = weights.dot(&palette[i])
	}
	for _, p := range h.texels {
		twice := 2 * weights.dot(p)
		above := func(i int) int32 { return (lumas[i] + lumas[i+1] - twice - 1) >> 31 & 1 }
		q := &palette[above(0)+above(1)+above(2)]
		r, g, b := p[0]-q[0], p[1]-q[1], p[2]-q[2]
		err += r*r + g*g + b*b
	}
	return err
}
