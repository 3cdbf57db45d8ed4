// Package webp runs libwebp's encoder, as WebAssembly.
//
// Go cannot preempt that code. While it runs no collection can start, and once
// one is due every goroutine waits for it, the one that hears Ctrl-C too. So a
// program may have large pictures encoded by copies of itself, to the same bytes.
package webp

import (
	"bytes"
	"context"
	"image"

	// It starts its WebAssembly runtime on the first call.
	libwebp "github.com/gen2brain/webp"
)

// Options are libwebp's.
type Options = libwebp.Options

// briefPixels take about a tenth of a second, which is less than starting a worker does.
const briefPixels = 512 * 512

// Encode returns a WebP file.
func Encode(ctx context.Context, picture *image.NRGBA, o Options) ([]byte, error) {
	if picture.Rect.Dx()*picture.Rect.Dy() > briefPixels {
		if w := hire(); w != nil {
			return w.encode(ctx, picture, o)
		}
	}
	return encode(picture, o)
}

func encode(picture *image.NRGBA, o Options) ([]byte, error) {
	var file bytes.Buffer
	err := libwebp.Encode(&file, picture, o)
	return file.Bytes(), err
}
