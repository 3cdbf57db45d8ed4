package geometry

import (
	"context"
	"math"
	"math/bits"
	"slices"

	"github.com/thor-world/thorctl/internal/base/lanes"
	"github.com/thor-world/thorctl/internal/base/parallel"
)

// Whole arrays in the two filters that nearly every vertex has. Package meshopt packs single elements.

const (
	maxExponent  = 100
	mantissaMask = 1<<24 - 1
)

// exponentialPacker is meshopt.PackExponential for values that scale, a power of two, makes mantissas that fit.
func exponentialPacker(width int, scale float32, exponent int) packer {
	return func(elements []byte, stride int, values []float32) {
		words, high, perHalf := lanes.Words(elements), uint32(exponent)<<24, scale+scale
		for k := range width {
			for i, at := k, k; i < len(values); i, at = i+width, at+stride>>2 {
				halves := int32(values[i] * perHalf)
				words[at] = high | uint32((halves+1+halves>>31)>>1)&mantissaMask
			}
		}
	}
}

// raiseExponents drops the low bits that are zero in every mantissa of a component, which changes no
// value. The deltas of a grid, a model of voxels or an atlas of tiles then take a fraction of the bits.
func raiseExponents(ctx context.Context, words []uint32, width int) {
	for k := range min(width, len(words)) {
		var used uint32
		for _, part := range parallel.Map(ctx, len(words), 4*parallel.Grain*width, func(lo, hi int) (used uint32) {
			for i := lo + k; i < hi && used&1 == 0; i += width {
				used |= words[i]
			}
			return used
		}) {
			used |= part & mantissaMask
		}
		shift := min(bits.TrailingZeros32(used), maxExponent-int(int8(words[k]>>24)))
		if used == 0 || shift == 0 {
			continue
		}
		high := words[k]&^mantissaMask + uint32(shift)<<24
		parallel.Ranges(ctx, len(words), 4*parallel.Grain*width, func(lo, hi int) {
			for i := lo + k; i < hi; i += width {
				words[i] = high | uint32(int32(words[i]<<8)>>((8+shift)&31))&mantissaMask
			}
		})
	}
}

func packNormals(elements []byte, stride int, normals []float32) {
	var packed lanes.Uints
	words, at := lanes.Words(elements), 0
	for batch := range slices.Chunk(lanes.Vectors(normals), lanes.Max) {
		packDirections(len(batch), &packed, batch)
		for _, word := range packed[:len(batch)] {
			words[at] = word
			at += stride >> 2
		}
	}
}

func packTangents(elements []byte, stride int, tangents []float32) {
	directions := make([]float32, 0, len(tangents)/4*3)
	for _, t := range lanes.Quads(tangents) {
		directions = append(directions, t[0], t[1], t[2])
	}
	packNormals(elements, stride, directions)
	for n, t := range lanes.Quads(tangents) {
		elements[n*stride+3] = byte(int8(handedness(t[3])) * math.MaxInt8)
	}
}

// packDirectionsAt is meshopt.PackOctahedral with normalBits, but that a tie goes to the even number.
//
//vectorize:kernel
func packDirectionsAt(i int, packed *lanes.Uints, directions []vec) {
	x, y, z := directions[i].X, directions[i].Y, directions[i].Z
	var u, v float32
	if length := magnitude(x) + magnitude(y) + magnitude(z); length > 0 && length <= math.MaxFloat32 {
		u, v = x/length, y/length
		if z < 0 {
			u, v = withSign(1-magnitude(v), u), withSign(1-magnitude(u), v)
		}
	}
	packed[i] = signedByte(u) | signedByte(v)<<8 | math.MaxInt8<<16
}

// signedByte maps [-1, 1] to a normalized byte. Adding 1.5×2²³ leaves the nearest integer in the low bits.
func signedByte(x float32) uint32 { return math.Float32bits(float32(x*math.MaxInt8)+0x1.8p23) & 0xff }

func magnitude(x float32) float32 { return math.Float32frombits(magnitudeBits(x)) }

// withSign counts both zeros as positive.
func withSign(magnitude, sign float32) float32 {
	if sign < 0 {
		return -magnitude
	}
	return magnitude
}
