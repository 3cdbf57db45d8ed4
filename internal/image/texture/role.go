package texture

import (
	"math"

	"github.com/thor-world/thorctl/internal/base/vecmath"
)

// Kind is what the red, green and blue of a texture hold.
type Kind int

// The kinds.
const (
	Color  Kind = iota // sRGB-encoded colour
	Normal             // a tangent-space normal
	Data               // three unrelated numbers
)

// Role is how a material interprets a texture, which decides how it is filtered.
type Role struct {
	Kind Kind
	// Coverage says that alpha is opacity. Otherwise it is a fourth data
	// channel, and even a texel of alpha 0 shows its colour.
	Coverage bool
	// Cutoff is the least alpha that a MASK material draws, or 0 for other alpha modes.
	Cutoff uint8
	// Blocky says that the magnification filter is NEAREST, as in a palette.
	Blocky bool
}

var unorm, snorm = func() (unsigned, signed [256]float32) {
	for i := range 256 {
		unsigned[i], signed[i] = float32(i)/255, float32(2*i-255)/255
	}
	return unsigned, signed
}()

// DecodeTable returns the linear value of each byte of red, green or blue.
func (k Kind) DecodeTable() *[256]float32 {
	switch k {
	case Color:
		return &srgb.linear
	case Normal:
		return &snorm
	}
	return &unorm
}

// SRGBToLinear decodes an 8-bit sRGB value.
func SRGBToLinear(code uint8) float32 { return srgb.linear[code] }

// LinearToSRGB encodes a linear value as the nearest 8-bit sRGB value. NaN gives 0.
func LinearToSRGB(linear float32) uint8 {
	switch {
	case !(linear > 0):
		return 0
	case linear >= 1:
		return 255
	}
	// Positive floats are in the order of their bits, which can be compared with no branch to mispredict.
	code := srgb.binStart[int(linear*srgbBins)%srgbBins]
	return code + uint8((math.Float32bits(srgb.thresholds[code])-1-math.Float32bits(linear))>>31)
}

// srgbBins divides the linear range so finely that no bin holds two thresholds.
const srgbBins = 4096

type srgbTables struct {
	linear     [256]float32
	thresholds [256]float32    // the linear value at which each code rounds up to the next
	binStart   [srgbBins]uint8 // the code at the start of each bin
}

var srgb = func() (t srgbTables) {
	bin := 0
	for code := range 256 {
		t.linear[code] = float32(vecmath.LinearFromSRGB(float64(code) / 255))
		t.thresholds[code] = float32(vecmath.LinearFromSRGB((float64(code) + 0.5) / 255))
		for ; bin < srgbBins && float32(bin) < t.thresholds[code]*srgbBins; bin++ {
			t.binStart[bin] = uint8(code)
		}
	}
	return t
}()

// toUnorm rounds a value from 0 to 1 to 8 bits.
func toUnorm(x float32) uint8 {
	switch {
	case !(x > 0):
		return 0
	case x >= 1:
		return 255
	}
	return uint8(float32(x*255) + 0.5)
}
