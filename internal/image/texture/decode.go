// Package texture decodes, resizes, averages and encodes the images of
// materials, with the same bytes on every machine.
package texture

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	stdjpeg "image/jpeg"

	xwebp "golang.org/x/image/webp"

	"github.com/thor-world/thorctl/internal/image/avif"
	"github.com/thor-world/thorctl/internal/image/jpeg"
	"github.com/thor-world/thorctl/internal/image/ktx2"
	"github.com/thor-world/thorctl/internal/image/png"
	"github.com/thor-world/thorctl/internal/image/webp"
)

// MaxSide is the longest side of an image that GPUs take.
const MaxSide = 16384

// WebP and KTX2 can describe a vast picture in a few bytes. One of more than
// uncheckedPixels is decoded only if it has a byte for every pixelsPerByte.
const (
	uncheckedPixels  = 8192 * 8192
	maxPixelsPerByte = 1 << 14
)

// Every error of Size and Decode wraps one of these. Their texts follow the
// name of an image and "is", and do not depend on the Go version.
var (
	ErrBroken      = errors.New("broken")
	ErrOversized   = errors.New("too large")
	ErrUnsupported = errors.New("in an encoding that thorctl does not read")
)

// A format is one type of image file.
type format struct {
	name, mime  string
	extension   string // that offers it in glTF
	magicOffset int
	magic       string
	// size also checks whatever can be checked without decoding.
	size   func(data []byte) (width, height int, err error)
	decode func(data []byte) (image.Image, error)
	// withoutMetadata takes a file that has the magic, however damaged.
	withoutMetadata func(data []byte) (parts [][]byte)
}

var (
	pngFormat  = &format{"PNG", "image/png", "", 0, png.Signature, png.Size, png.Decode, png.WithoutMetadata}
	jpegFormat = &format{"JPEG", "image/jpeg", "", 0, "\xff\xd8\xff", jpegSize, decodeJPEG, jpeg.WithoutMetadata}
	webpFormat = &format{"WebP", "image/webp", "EXT_texture_webp", 8, "WEBP", webpSize, decodeWebP, webp.WithoutMetadata}
	ktx2Format = &format{"KTX2", "image/ktx2", "KHR_texture_basisu", 0, ktx2.Magic, ktx2.Size, decodeKTX2, ktx2.WithoutMetadata}
	avifFormat = &format{"AVIF", "image/avif", "EXT_texture_avif", 4, "ftypavi", avifSize, nil, avif.WithoutMetadata}

	// formats is in order of fidelity.
	formats = []*format{pngFormat, jpegFormat, webpFormat, ktx2Format, avifFormat}
)

func formatOf(data []byte) *format {
	for _, f := range formats {
		if len(data) > f.magicOffset && bytes.HasPrefix(data[f.magicOffset:], []byte(f.magic)) {
			return f
		}
	}
	return nil
}

// Size returns the size of an image. It finds a file that is cut short, and
// other damage that shows without decoding.
func Size(data []byte) (width, height int, err error) {
	f := formatOf(data)
	if f == nil {
		return 0, 0, fmt.Errorf("%w: it is not PNG, JPEG, WebP or KTX2", ErrBroken)
	}
	return f.checkedSize(data)
}

func (f *format) checkedSize(data []byte) (width, height int, err error) {
	width, height, err = f.size(data)
	switch {
	case max(width, height) > MaxSide:
		return 0, 0, fmt.Errorf("%w: %d×%d, where a side may be %d", ErrOversized, width, height, MaxSide)
	case err != nil || min(width, height) < 1:
		return 0, 0, f.wrapError(err)
	}
	return width, height, nil
}

// Decode returns the pixels of a PNG, JPEG, WebP or KTX2 file, with their
// origin at 0,0. Like glTF, it ignores colour profiles and orientation.
func Decode(data []byte) (*image.NRGBA, error) {
	width, height, err := Size(data)
	if err != nil {
		return nil, err
	}
	if width*height > max(uncheckedPixels, maxPixelsPerByte*len(data)) {
		return nil, fmt.Errorf("%w: %d×%d from only %d bytes", ErrOversized, width, height, len(data))
	}
	f := formatOf(data)
	img, err := f.decode(data)
	if err != nil {
		return nil, f.wrapError(err)
	}
	return toNRGBA(img), nil
}

// wrapError replaces a decoder's error with fixed text, since it is stored in manifests.
func (f *format) wrapError(err error) error {
	if errors.Is(err, ErrUnsupported) {
		return fmt.Errorf("%w (%s)", ErrUnsupported, f.name)
	}
	return fmt.Errorf("%w: its %s data is damaged or cut short", ErrBroken, f.name)
}

func decodeJPEG(data []byte) (image.Image, error) {
	img, err := stdjpeg.Decode(bytes.NewReader(data))
	if _, unsupported := errors.AsType[stdjpeg.UnsupportedError](err); unsupported {
		return nil, ErrUnsupported
	}
	if planes, ok := img.(*image.YCbCr); ok && err == nil {
		return fromYCbCr(planes, fullRange), nil
	}
	return img, err
}

func decodeWebP(data []byte) (image.Image, error) {
	if isAnimatedWebP(data) {
		return nil, ErrUnsupported
	}
	img, err := xwebp.Decode(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	switch planes := img.(type) {
	case *image.YCbCr:
		return fromYCbCr(planes, studioRange), nil
	case *image.NYCbCrA:
		out := fromYCbCr(&planes.YCbCr, studioRange)
		for y := range out.Rect.Dy() {
			for x, alpha := range planes.A[y*planes.AStride:][:out.Rect.Dx()] {
				out.Pix[y*out.Stride+4*x+3] = alpha
			}
		}
		return out, nil
	}
	return img, nil
}

// toNRGBA keeps the colour of transparent pixels, which image/draw would lose.
func toNRGBA(img image.Image) *image.NRGBA {
	box := img.Bounds()
	switch from := img.(type) {
	case *image.NRGBA:
		return from
	case *image.RGBA: // decoders use it for opaque pictures alone
		return (*image.NRGBA)(from)
	case *image.RGBA64:
		return from16Bit(from.Pix, box)
	case *image.NRGBA64:
		return from16Bit(from.Pix, box)
	case *image.Paletted:
		return fromPalette(from)
	}
	out := image.NewRGBA(box) // grey or CMYK, so opaque
	draw.Draw(out, box, img, box.Min, draw.Src)
	return (*image.NRGBA)(out)
}

// A jpegFrame is what a JPEG says of itself before its first scan.
type jpegFrame struct {
	width, height, components int
	huffman                   bool // and not arithmetic coding
}

// readJPEGFrame walks the segments up to the first scan, and looks for the end of the image after it.
func readJPEGFrame(data []byte) (frame jpegFrame, complete bool) {
	const startOfScan, endOfImage = 0xda, "\xff\xd9"
	for rest := data[2:]; len(rest) >= 10; {
		marker := rest[1]
		switch {
		case rest[0] != 0xff || marker == 0xff || marker == 0: // decoders skip padding
			rest = rest[1:]
			continue
		case marker == startOfScan:
			return frame, bytes.LastIndex(rest, []byte(endOfImage)) > 0
		case marker&0xf0 == 0xc0 && marker != 0xc4 && marker != 0xc8 && marker != 0xcc: // a frame
			frame.width = max(frame.width, int(binary.BigEndian.Uint16(rest[7:])))
			frame.height = max(frame.height, int(binary.BigEndian.Uint16(rest[5:])))
			frame.components, frame.huffman = int(rest[9]), marker < 0xc8
		}
		rest = rest[min(2+int(binary.BigEndian.Uint16(rest[2:])), len(rest)):]
	}
	return frame, false
}

func jpegSize(data []byte) (width, height int, err error) {
	const bestRatio = 8 * 64 // at best, Huffman coding spends one bit on a block
	frame, complete := readJPEGFrame(data)
	if !complete || frame.huffman && frame.width*frame.height > bestRatio*len(data) {
		err = ErrBroken
	}
	return frame.width, frame.height, err
}

func isCMYK(data []byte) bool {
	if formatOf(data) != jpegFormat {
		return false
	}
	frame, _ := readJPEGFrame(data)
	return frame.components == 4
}

func webpSize(data []byte) (width, height int, err error) {
	if uint64(binary.LittleEndian.Uint32(data[4:]))+8 > uint64(len(data)) {
		return 0, 0, ErrBroken
	}
	config, err := xwebp.DecodeConfig(bytes.NewReader(data))
	return config.Width, config.Height, err
}

// avifSize never succeeds, since thorctl has no AV1 decoder.
func avifSize(data []byte) (width, height int, err error) {
	return 0, 0, cmp.Or(avif.Check(data), ErrUnsupported)
}

func isAnimatedWebP(data []byte) bool {
	const animation = 2 // among the flags of the extended header
	return len(data) > 20 && string(data[12:16]) == "VP8X" && data[20]&animation != 0
}

// from16Bit rounds 16-bit channels to 8 bits.
func from16Bit(wide []byte, box image.Rectangle) *image.NRGBA {
	out := image.NewNRGBA(box)
	for i := range out.Pix {
		out.Pix[i] = uint8((int(binary.BigEndian.Uint16(wide[2*i:])) + 128) / 257)
	}
	return out
}

func fromPalette(from *image.Paletted) *image.NRGBA {
	var palette [256][4]byte
	for i, entry := range from.Palette {
		c := color.NRGBAModel.Convert(entry).(color.NRGBA)
		palette[i] = [4]byte{c.R, c.G, c.B, c.A}
	}
	out := image.NewNRGBA(from.Rect)
	for i, index := range from.Pix {
		copy(out.Pix[4*i:], palette[index][:])
	}
	return out
}

// A ycbcrMatrix is the BT.601 matrix for one range of samples, in 65536ths.
type ycbcrMatrix struct{ black, y, redCr, greenCb, greenCr, blueCb int }

var (
	fullRange   = ycbcrMatrix{0, 65536, 91881, 22554, 46802, 116130}   // JPEG
	studioRange = ycbcrMatrix{16, 76309, 104597, 25675, 53279, 132201} // WebP
)

// fromYCbCr converts as browsers do. Package image would repeat chroma samples
// where they interpolate, and knows only the full range.
func fromYCbCr(from *image.YCbCr, m ycbcrMatrix) *image.NRGBA {
	width, height := from.Rect.Dx(), from.Rect.Dy()
	h, v := subsampling(from.SubsampleRatio)
	out := image.NewNRGBA(from.Rect)
	samples, pixels := make([]chroma, (width+h-1)/h), make([]chroma, width+h)
	for y := range height {
		near, far := chromaSamples(y, v, (height+v-1)/v)
		nearCb, farCb := from.Cb[near*from.CStride:][:len(samples)], from.Cb[far*from.CStride:][:len(samples)]
		nearCr, farCr := from.Cr[near*from.CStride:][:len(samples)], from.Cr[far*from.CStride:][:len(samples)]
		for x := range samples {
			samples[x] = chroma{3*int32(nearCb[x]) + int32(farCb[x]) - 4*128, 3*int32(nearCr[x]) + int32(farCr[x]) - 4*128}
		}
		spreadChroma(pixels, samples, h)
		m.convertRow(out.Pix[y*out.Stride:], from.Y[y*from.YStride:][:width], pixels)
	}
	return out
}

type chroma struct{ blue, red int32 }

// mixedWith returns four times a mean in which c has three quarters.
func (c chroma) mixedWith(far chroma) chroma { return chroma{3*c.blue + far.blue, 3*c.red + far.red} }

// spreadChroma gives each pixel of a row its chroma, by the rule of chromaSamples.
func spreadChroma(pixels, samples []chroma, step int) {
	if step != 2 {
		for x := range step * len(samples) {
			pixels[x] = samples[x/step].mixedWith(samples[x/step])
		}
		return
	}
	last := samples[0]
	pixels[0] = last.mixedWith(last)
	for x, next := range samples[1:] {
		*(*[2]chroma)(pixels[2*x+1:]) = [2]chroma{last.mixedWith(next), next.mixedWith(last)}
		last = next
	}
	pixels[2*len(samples)-1] = last.mixedWith(last)
}

// convertRow takes chroma in sixteenths.
func (m ycbcrMatrix) convertRow(out, lumas []byte, chromas []chroma) {
	const shift = 20
	out, chromas = out[:4*len(lumas)], chromas[:len(lumas)]
	scale, offset := 16*m.y, 1<<(shift-1)-16*m.y*m.black
	for x, luma := range lumas {
		grey, cb, cr := scale*int(luma)+offset, int(chromas[x].blue), int(chromas[x].red)
		r, g, b := (grey+m.redCr*cr)>>shift, (grey-m.greenCb*cb-m.greenCr*cr)>>shift, (grey+m.blueCb*cb)>>shift
		if uint(r|g|b) > 255 {
			r, g, b = min(max(r, 0), 255), min(max(g, 0), 255), min(max(b, 0), 255)
		}
		binary.LittleEndian.PutUint32(out[4*x:], uint32(r|g<<8|b<<16)|255<<24)
	}
}

// subsampling returns how many pixels share a chroma sample, each way.
func subsampling(ratio image.YCbCrSubsampleRatio) (h, v int) {
	switch ratio {
	case image.YCbCrSubsampleRatio420:
		return 2, 2
	case image.YCbCrSubsampleRatio422:
		return 2, 1
	case image.YCbCrSubsampleRatio440:
		return 1, 2
	case image.YCbCrSubsampleRatio411:
		return 4, 1
	case image.YCbCrSubsampleRatio410:
		return 4, 2
	}
	return 1, 1
}

// chromaSamples returns the samples that give a pixel three quarters and one quarter of its chroma.
func chromaSamples(pixel, step, samples int) (near, far int) {
	if step != 2 {
		return pixel / step, pixel / step
	}
	return pixel >> 1, min(max(pixel>>1+2*(pixel&1)-1, 0), samples-1)
}
