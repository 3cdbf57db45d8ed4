// Package meshopt makes meshes small. It orders triangles and vertices for
// compression, and reads and writes the bitstreams of the glTF extensions
// EXT_meshopt_compression and KHR_meshopt_compression. It knows no file format.
//
// To compress a mesh, quantize its vertices (the Pack functions write filtered
// elements), call [Weld] and [Reorder], and pass the results to
// [EncodeTriangles] and [EncodeVertices]. [Stream.Decode] undoes every encoder.
//
// The same input gives the same bytes on every machine and for any number of
// jobs. Decoding distrusts its input and returns errors; the other functions
// panic on arguments that break their documented rules. For an index that is out
// of range that may be on another goroutine, so check those from a file first.
//
// Functions that take a context work on every core. Cancelling it stops none of them.
package meshopt

//go:generate go run ../scripts/vectorize .

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// Mode names the codec of a stream, as glTF spells it.
type Mode string

// The three codecs.
const (
	Attributes Mode = "ATTRIBUTES" // written by EncodeVertices
	Triangles  Mode = "TRIANGLES"  // written by EncodeTriangles
	Indices    Mode = "INDICES"    // written by EncodeIndices
)

// Stream is one compressed buffer view.
type Stream struct {
	Mode   Mode
	Filter Filter // "NONE" means NoFilter
	Count  int    // number of elements; each index is an element
	Stride int    // bytes in a decoded element
	Data   []byte
}

var (
	errTruncated = errors.New("the compressed data ends too early")
	errLeftover  = errors.New("the compressed data has bytes left over")
	errVarint    = errors.New("an index is longer than five bytes")
)

// Decode returns the Count×Stride bytes of the view, with the filter applied.
// It refuses a Count that Data cannot hold before it allocates, so the result is
// at most 1024 times as long as Data. Indices are not checked against any vertex
// count.
func (s Stream) Decode() ([]byte, error) {
	if err := s.check(); err != nil {
		return nil, err
	}
	switch s.Mode {
	case Triangles:
		return decodeTriangles(s.Data, s.Count, s.Stride)
	case Indices:
		return decodeIndices(s.Data, s.Count, s.Stride)
	}
	data, err := decodeAttributes(s.Data, s.Count, s.Stride)
	if err != nil {
		return nil, err
	}
	s.Filter.Apply(data, s.Stride)
	return data, nil
}

func (s Stream) check() error {
	switch s.Mode {
	case Attributes:
		if !validAttributeStride(s.Stride) {
			return fmt.Errorf("mode %s needs a stride that is a multiple of 4 from 4 to %d, not %d", s.Mode, maxStride, s.Stride)
		}
	case Triangles, Indices:
		if s.Stride != 2 && s.Stride != 4 {
			return fmt.Errorf("mode %s needs a stride of 2 or 4, not %d", s.Mode, s.Stride)
		}
		if !s.Filter.none() {
			return fmt.Errorf("mode %s cannot have filter %q", s.Mode, s.Filter)
		}
	default:
		return fmt.Errorf("unknown mode %q", s.Mode)
	}
	switch {
	case s.Count < 0:
		return fmt.Errorf("count %d is negative", s.Count)
	case s.Mode == Triangles && s.Count%3 != 0:
		return fmt.Errorf("mode %s needs a count that is a multiple of 3, not %d", s.Mode, s.Count)
	case len(s.Data) == 0:
		return errTruncated
	}
	return s.Filter.check(s.Stride)
}

func errHeader(mode Mode, header byte) error {
	return fmt.Errorf("the compressed data starts with %#02x, which is not a known version of mode %s", header, mode)
}

func errCount(count, size int) error {
	return fmt.Errorf("%d bytes of compressed data cannot hold %d elements", size, count)
}

// zigzag moves the sign of a delta to its lowest bit, so that small
// deltas of either sign are small numbers.
func zigzag(delta uint32) uint32 { return delta<<1 ^ -(delta >> 31) }

func unzigzag(v uint32) uint32 { return v>>1 ^ -(v & 1) }

// reader takes numbers from the front of its data. It keeps its first error, so
// a loop can check once at its end.
type reader struct {
	data []byte
	err  error
}

func (r *reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

func (r *reader) byte() byte {
	if len(r.data) == 0 {
		r.fail(errTruncated)
		return 0
	}
	b := r.data[0]
	r.data = r.data[1:]
	return b
}

func (r *reader) varint() (v uint32) {
	for shift := 0; shift < 32; shift += 7 {
		b := r.byte()
		v |= uint32(b&0x7f) << shift
		if b < 0x80 {
			return v
		}
	}
	r.fail(errVarint)
	return 0
}

// finish returns the first error, or complains of unread data.
func (r *reader) finish() error {
	if len(r.data) > 0 {
		r.fail(errLeftover)
	}
	return r.err
}

func putIndex(out []byte, i, stride int, index uint32) {
	if stride == 2 {
		binary.LittleEndian.PutUint16(out[2*i:], uint16(index))
	} else {
		binary.LittleEndian.PutUint32(out[4*i:], index)
	}
}
