// Package lanes has the types that vector kernels work on.
//
// A kernel is a Go function for one lane, such as one triangle of a batch. From it,
// scripts/vectorize writes a function that does up to [Max] lanes, in AVX2 or NEON
// where it can. Both give the same bits, and the Go function is the definition.
package lanes

import (
	"iter"
	"math/bits"
	"unsafe"

	"github.com/thor-world/thorctl/internal/base/vecmath"
)

// Max is the most lanes that a kernel takes at once.
const Max = 64

// Floats and Uints have a value for each lane. A kernel leaves any value at all
// in those past its count, and in no other memory.
type (
	Floats = [Max]float32
	Uints  = [Max]uint32
)

// Vecs has a vector for each lane.
type Vecs struct{ X, Y, Z Floats }

// At returns a lane's vector.
func (v *Vecs) At(i int) vecmath.Vec3f { return vecmath.Vec3f{X: v.X[i], Y: v.Y[i], Z: v.Z[i]} }

// Set sets a lane's vector.
func (v *Vecs) Set(i int, to vecmath.Vec3f) { v.X[i], v.Y[i], v.Z[i] = to.X, to.Y, to.Z }

// A Mask is a set of lanes, with a bit for each.
type Mask uint64

// First returns the set of the first n lanes.
func First(n int) Mask { return 1<<uint(n) - 1 }

// Lowest returns the lowest lane of a set that is not empty.
func (m Mask) Lowest() int { return bits.TrailingZeros64(uint64(m)) & (Max - 1) }

// Count returns the size of the set.
func (m Mask) Count() int { return bits.OnesCount64(uint64(m)) }

// Has reports whether a lane is in the set.
func (m Mask) Has(i int) bool { return m>>(i&(Max-1))&1 != 0 }

// All yields the lanes in rising order.
func (m Mask) All() iter.Seq[int] {
	return func(yield func(int) bool) {
		for m != 0 && yield(m.Lowest()) {
			m &= m - 1
		}
	}
}

// Triples returns a flat list as a table with rows of three, in the same memory.
func Triples[T any](flat []T) [][3]T {
	return unsafe.Slice((*[3]T)(unsafe.Pointer(unsafe.SliceData(flat))), len(flat)/3)
}

// Quads does the same for rows of four.
func Quads[T any](flat []T) [][4]T {
	return unsafe.Slice((*[4]T)(unsafe.Pointer(unsafe.SliceData(flat))), len(flat)/4)
}

// Words returns bytes as words in the same memory. Every platform that thorctl supports is little-endian.
func Words(data []byte) []uint32 {
	return unsafe.Slice((*uint32)(unsafe.Pointer(unsafe.SliceData(data))), len(data)/4)
}

// Bytes undoes Words.
func Bytes(words []uint32) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(words))), 4*len(words))
}

// Vectors returns a flat x, y, z list as vectors, in the same memory.
func Vectors(flat []float32) []vecmath.Vec3f {
	return unsafe.Slice((*vecmath.Vec3f)(unsafe.Pointer(unsafe.SliceData(flat))), len(flat)/3)
}

// CanGather reports whether assembly can read a table. It needs a row for idle
// lanes to read, and numbers the table's words in 32 bits.
func CanGather[T any](table []T) bool {
	var row T
	return uint64(len(table)-1) < 1<<34/uint64(unsafe.Sizeof(row))
}
