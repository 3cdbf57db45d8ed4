// Package uastc encodes and decodes UASTC, the 4×4 block format that a viewer
// transcodes to ASTC, BC7, ETC or BC1, whichever its GPU has. It follows the
// Khronos Data Format Specification 1.4, "Universal ASTC Compressed Texture Images".
package uastc

import (
	"context"
	"image"

	"github.com/thor-world/thorctl/internal/parallel"
)

const blockBytes = 16

// DefaultQuality is the lowest quality that gives up nothing to save bytes.
const DefaultQuality = 85

// Size returns the length of an encoded image.
func Size(width, height int) int { return blocksAcross(width) * blocksAcross(height) * blockBytes }

func blocksAcross(texels int) int { return parallel.Blocks(texels, 4) }

// effort is what a quality means to the search.
type effort struct {
	fits     int     // the most plans to fit, with one subset and again with several
	hope     float32 // a plan is fitted if its estimate is below this many times the best cost
	patterns int     // how many of each mode's patterns to estimate
	guesses  int     // how many margins the winner's lines start from
	polishes int
}

func effortFor(quality int) effort {
	return effort{int(tune("F", 3)), tune("H", 1.3), int(tune("P", 3)), int(tune("G", 4)), int(tune("PO", 2))}
}

// runBlocks is how many blocks one job encodes in a row.
const runBlocks = 4096

// Encode returns the blocks of img, row by row. Quality runs from 1 to 100.
func Encode(ctx context.Context, img *image.NRGBA, quality int) ([]byte, error) {
	out := make([]byte, Size(img.Rect.Dx(), img.Rect.Dy()))
	across, blocks := blocksAcross(img.Rect.Dx()), len(out)/blockBytes
	err := parallel.Try(ctx, parallel.Blocks(blocks, runBlocks), func(run int) error {
		s := &search{effort: effortFor(quality)}
		s.group.rounding = srgbRounding
		if tune("LIN", 0) == 1 {
			s.group.rounding = linearRounding
		}
		var t tile
		for i := run * runBlocks; i < min(blocks, (run+1)*runBlocks); i++ {
			t.load(img, i%across*4, i/across*4)
			b := s.encode(&t)
			b.pack(out[i*blockBytes:])
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return out, nil
}

// load repeats the image's last row and column where the tile overhangs them.
func (t *tile) load(img *image.NRGBA, left, top int) {
	for i := range t {
		x, y := min(left+i%4, img.Rect.Dx()-1), min(top+i/4, img.Rect.Dy()-1)
		p := img.Pix[y*img.Stride+4*x:][:4]
		t[i] = texel{int32(p[0]), int32(p[1]), int32(p[2]), int32(p[3])}
	}
}

func (t *tile) solid() bool {
	for i := range t {
		if t[i] != t[0] {
			return false
		}
	}
	return true
}

func (s *search) encode(t *tile) block {
	if t.solid() {
		b := block{mode: solidMode, hints: hints{etc1: solidETC1(&t[0])}}
		for c, v := range t[0] {
			b.ends[0][0][c] = uint8(v)
		}
		return b
	}
	s.run(t)
	b := s.best.block()
	b.addHints()
	return b
}

// addHints works from the decoded texels, since those are all that a transcoder has.
func (b *block) addHints() {
	var decoded tile
	b.decode(&decoded, linearRounding)
	b.hints.etc1 = chooseETC1(&decoded, !b.mode.fewHints)
	if b.mode.channels != rgb {
		b.hints.eacTable, b.hints.eacScale = chooseEAC(&decoded)
	}
}
