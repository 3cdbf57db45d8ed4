package meshopt

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/thor-world/thorctl/internal/base/lanes"
	"github.com/thor-world/thorctl/internal/base/vecmath"
)

// The filters: KHR_meshopt_compression, appendix B.

// Filter names the last step of decoding attributes, as glTF spells it.
type Filter string

// The filters. Color needs KHR_meshopt_compression.
const (
	NoFilter    Filter = ""
	Octahedral  Filter = "OCTAHEDRAL"  // written by PackOctahedral
	Quaternion  Filter = "QUATERNION"  // written by PackQuaternion
	Exponential Filter = "EXPONENTIAL" // written by PackExponential
	Color       Filter = "COLOR"       // written by PackColor
)

const (
	maxExponent = 100
	maxMantissa = 1<<23 - 1
)

func (f Filter) none() bool { return f == NoFilter || f == "NONE" }

func (f Filter) check(stride int) error {
	var ok bool
	switch f {
	case Octahedral, Color:
		ok = stride == 4 || stride == 8
	case Quaternion:
		ok = stride == 8
	case Exponential:
		ok = stride > 0 && stride%4 == 0
	default:
		if f.none() {
			return nil
		}
		return fmt.Errorf("unknown filter %q", f)
	}
	if !ok {
		return fmt.Errorf("filter %s cannot have a stride of %d", f, stride)
	}
	return nil
}

// Apply decodes packed elements in place, giving what a loader will see. The
// filter must be known and allow the stride: 4 or 8 for Octahedral and Color, 8
// for Quaternion, and a multiple of 4 for Exponential.
func (f Filter) Apply(data []byte, stride int) {
	if err := f.check(stride); err != nil {
		panic("meshopt: " + err.Error())
	}
	var unpack func(element []byte)
	switch f {
	case Octahedral:
		if stride == 4 {
			unpackDirections(lanes.Words(data))
			return
		}
		unpack = unpackOctahedral
	case Quaternion:
		unpack = unpackQuaternion
	case Exponential:
		unpack, stride = unpackExponential, 4
	case Color:
		unpack = unpackColor
	default:
		return
	}
	for ; len(data) >= stride; data = data[stride:] {
		unpack(data[:stride])
	}
}

// PackOctahedral writes the direction of (x, y, z) to dst, which is 4 bytes long
// for 2 to 8 bits of precision or 8 bytes long for up to 16. A vector with no
// direction becomes +Z. The fourth component, w, is a tangent's sign or 0.
func PackOctahedral(dst []byte, x, y, z, w float32, bits int) {
	checkBits(dst, bits, 2)
	var u, v float32
	if length := abs(x) + abs(y) + abs(z); length > 0 && length <= math.MaxFloat32 {
		u, v = x/length, y/length
		if z < 0 {
			u, v = withSign(1-abs(v), u), withSign(1-abs(u), v)
		}
	}
	one := signedMax(bits)
	store(dst, snorm(u, one), snorm(v, one), one, snorm(w, signedMax(2*len(dst))))
}

func unpackOctahedral(element []byte) {
	u, v, one, w := load(element)
	x, y, z := direction(float32(u), float32(v), float32(one))
	limit := signedMax(2 * len(element))
	store(element, snorm(x, limit), snorm(y, limit), snorm(z, limit), w)
}

func direction(u, v, one float32) (x, y, z float32) {
	x, y = u/one, v/one
	z = 1 - abs(x) - abs(y)
	if z < 0 {
		x, y = x-withSign(-z, x), y-withSign(-z, y)
	}
	length := vecmath.Sqrt(float32(x*x) + float32(y*y) + float32(z*z))
	return x / length, y / length, z / length
}

// unpackDirections is unpackOctahedral for elements of four bytes, as nearly all normals are.
func unpackDirections(elements []uint32) {
	var words lanes.Uints
	for batch := range slices.Chunk(elements, lanes.Max) {
		copy(words[:], batch)
		unpackDirection(len(batch), &words)
		copy(batch, words[:])
	}
}

//vectorize:kernel
func unpackDirectionAt(i int, words *lanes.Uints) {
	word := words[i]
	x, y, z := direction(fromSignedByte(word), fromSignedByte(word>>8), fromSignedByte(word>>16))
	words[i] = toSignedByte(x) | toSignedByte(y)<<8 | toSignedByte(z)<<16 | word&0xff000000
}

// wholeBits are those of 2²³, from which on the low bits of a float32 count whole numbers.
const wholeBits = 0x4b000000

func fromSignedByte(b uint32) float32 {
	return math.Float32frombits(wholeBits|(b&0xff^0x80)) - (0x1p23 + 0x80)
}

// toSignedByte is snorm for a component of a unit vector, or NaN.
func toSignedByte(x float32) uint32 {
	whole := float32(abs(x)*math.MaxInt8) + 0x1p23
	// Both differences are exact near a tie, so they undo the rounding of the product and of the sum.
	excess := float32(abs(x)*128) - (whole - 0x1p23)
	magnitude := math.Float32bits(whole)
	if excess-0.5 >= abs(x) {
		magnitude++
	} else if excess+0.5 < abs(x) {
		magnitude--
	}
	switch {
	case x > 0:
		return magnitude & 0xff
	case x < 0:
		return (0 - magnitude) & 0xff
	}
	return 0
}

// PackQuaternion writes the unit quaternion q to the 8 bytes of dst, with 4 to
// 16 bits of precision. It may decode as -q, which is the same rotation.
func PackQuaternion(dst []byte, q [4]float32, bits int) {
	if len(dst) != 8 {
		panic(fmt.Sprintf("meshopt: cannot pack a quaternion into %d bytes", len(dst)))
	}
	checkBits(dst, bits, 4)
	largest := 0
	for i := range q {
		if abs(q[i]) > abs(q[largest]) {
			largest = i
		}
	}
	one, scale := signedMax(bits), withSign(math.Sqrt2, q[largest])
	other := func(i int) int32 { return snorm(float32(q[(largest+i)%4]*scale), one) }
	store(dst, other(1), other(2), other(3), one&^3|int32(largest))
}

func unpackQuaternion(element []byte) {
	a, b, c, last := load(element)
	scale := (1 / math.Sqrt2) / float32(last|3)
	x, y, z := float32(float32(a)*scale), float32(float32(b)*scale), float32(float32(c)*scale)
	w := vecmath.Sqrt(max(0, 1-float32(x*x)-float32(y*y)-float32(z*z)))
	var q [4]int32
	for i, component := range [...]float32{w, x, y, z} {
		q[(int(last)+i)&3] = snorm(component, math.MaxInt16)
	}
	store(element, q[0], q[1], q[2], q[3])
}

// PackExponential writes the multiple of 2^exponent nearest to value to the first
// 4 bytes of dst, raising the exponent until 24 bits hold the multiple. The format
// keeps exponents within ±100, so values saturate near 10³⁷. NaN becomes 0.
func PackExponential(dst []byte, value float32, exponent int) {
	exponent = min(max(exponent, -maxExponent), maxExponent)
	scaled := float64(float64(value) * powerOfTwo(-exponent))
	for math.Abs(scaled) >= maxMantissa+0.5 && exponent < maxExponent {
		scaled, exponent = float64(scaled/2), exponent+1
	}
	binary.LittleEndian.PutUint32(dst, uint32(exponent)<<24|uint32(round(scaled, maxMantissa))&0xffffff)
}

func unpackExponential(element []byte) {
	packed := int32(binary.LittleEndian.Uint32(element))
	exponent := min(max(int(packed>>24), -maxExponent), maxExponent)
	value := float32(float64(packed<<8>>8) * powerOfTwo(exponent))
	binary.LittleEndian.PutUint32(element, math.Float32bits(value))
}

// PackColor writes a colour with components in [0, 1] to dst, which is 4 bytes
// long for 2 to 8 bits of precision or 8 bytes long for up to 16. Alpha gets one
// bit fewer.
func PackColor(dst []byte, rgba [4]float32, bits int) {
	checkBits(dst, bits, 2)
	one := int32(1)<<bits - 1
	unorm := func(i int) int32 { return max(0, snorm(rgba[i], one)) }
	r, g, b := unorm(0), unorm(1), unorm(2)
	// Halving toward zero keeps each channel between its true value and the mean of
	// red and blue, so that nothing decodes out of range.
	co := (r - b) / 2
	mean := (r + b) / 2
	cg := (g - mean) / 2
	store(dst, mean+cg, co, cg, unorm(3)>>1|1<<(bits-1))
}

func unpackColor(element []byte) {
	y, co, cg, alpha := load(element)
	limit := int32(1)<<(2*len(element)) - 1
	y, alpha = y&limit, alpha&limit
	one := int32(1)<<bits.Len32(uint32(alpha)) - 1
	alpha &= one >> 1
	scale := float32(limit) / float32(one)
	widen := func(v int32) int32 { return max(0, round(float64(float32(float32(v)*scale)), limit)) }
	store(element, widen(y+co-cg), widen(y+cg), widen(y-co-cg), widen(alpha<<1|alpha&1))
}

func checkBits(dst []byte, bits, least int) {
	if len(dst) != 4 && len(dst) != 8 || bits < least || bits > 2*len(dst) {
		panic(fmt.Sprintf("meshopt: cannot pack components of %d bits into %d bytes", bits, len(dst)))
	}
}

// load returns the four signed components of an element of 4 or 8 bytes.
func load(element []byte) (a, b, c, d int32) {
	if len(element) == 4 {
		return int32(int8(element[0])), int32(int8(element[1])), int32(int8(element[2])), int32(int8(element[3]))
	}
	word := binary.LittleEndian.Uint64(element)
	return int32(int16(word)), int32(int16(word >> 16)), int32(int16(word >> 32)), int32(int16(word >> 48))
}

func store(element []byte, a, b, c, d int32) {
	if len(element) == 4 {
		element[0], element[1], element[2], element[3] = byte(a), byte(b), byte(c), byte(d)
		return
	}
	binary.LittleEndian.PutUint64(element, uint64(uint16(a))|uint64(uint16(b))<<16|uint64(uint16(c))<<32|uint64(uint16(d))<<48)
}

func signedMax(bits int) int32 { return 1<<(bits-1) - 1 }

// snorm maps [-1, 1] to the integers from -one to one.
func snorm(x float32, one int32) int32 { return round(float64(float64(x)*float64(one)), one) }

// round returns the integer within ±limit that is nearest to x, or 0 for NaN.
func round(x float64, limit int32) int32 {
	switch {
	case math.Abs(x) < float64(limit):
		return int32(x + math.Copysign(0.5, x))
	case x > 0:
		return limit
	case x < 0:
		return -limit
	}
	return 0
}

func powerOfTwo(exponent int) float64 { return math.Float64frombits(uint64(1023+exponent) << 52) }

func abs(x float32) float32 { return math.Float32frombits(math.Float32bits(x) &^ (1 << 31)) }

// withSign counts both zeros as positive.
func withSign(magnitude, sign float32) float32 {
	if sign < 0 {
		return -magnitude
	}
	return magnitude
}
