package meshopt

import (
	"encoding/binary"
	"math/bits"
)

// A column is one byte of the differences of a block. It is stored in groups of
// 16, each at one of four widths. A value too large for the width is written as
// all ones, and follows the group in full.

const groupLength = 16

func wholeGroups(n int) int { return (n + groupLength - 1) &^ (groupLength - 1) }

// headerSize returns the bytes that give the width of each group, two bits each.
func headerSize(n int) int { return (n + 4*groupLength - 1) / (4 * groupLength) }

// control says how a column is stored.
type control byte

const (
	controlNarrow control = iota
	controlWide
	controlZero    // not at all
	controlLiteral // as it is
	controlVersion0
)

// widths holds the bits a value that each control offers.
var widths = [...][4]uint8{
	controlNarrow:   {0, 1, 2, 4},
	controlWide:     {1, 2, 4, 8},
	controlVersion0: {0, 2, 4, 8},
}

// groupSizes holds the bytes that each group of a column takes at each width.
type groupSizes [maxBlock / groupLength][9]uint8

// atLeast counts the bytes of a word that are at least limit, from 1 to 128.
func atLeast(word, limit uint64) int {
	const ones, signs = 0x0101010101010101, 0x8080808080808080
	return bits.OnesCount64((word | ((word | signs) - limit*ones)) & signs)
}

func (s *groupSizes) measure(column []byte) {
	for g := range len(column) / groupLength {
		lo, hi := binary.LittleEndian.Uint64(column[g*groupLength:]), binary.LittleEndian.Uint64(column[g*groupLength+8:])
		size := &s[g]
		size[0] = 0
		if lo|hi != 0 {
			size[0] = 255 // never the least
		}
		size[1] = uint8(2 + atLeast(lo, 1) + atLeast(hi, 1))
		size[2] = uint8(4 + atLeast(lo, 3) + atLeast(hi, 3))
		size[4] = uint8(8 + atLeast(lo, 15) + atLeast(hi, 15))
		size[8] = groupLength
	}
}

// bestControl returns the control of version 1 that stores n values in the
// fewest bytes, and how many those are.
func (s *groupSizes) bestControl(n int) (control, int) {
	var narrow, wide int
	for _, size := range s[:wholeGroups(n)/groupLength] {
		shared := min(size[1], size[2], size[4])
		narrow += int(min(shared, size[0]))
		wide += int(min(shared, size[8]))
	}
	switch size := headerSize(n) + min(narrow, wide); {
	case narrow == 0:
		return controlZero, 0
	case n <= size:
		return controlLiteral, n
	case narrow <= wide:
		return controlNarrow, size
	default:
		return controlWide, size
	}
}

func appendColumn(out []byte, column *[maxBlock]byte, n int, mode control, sizes *groupSizes) []byte {
	switch mode {
	case controlZero:
		return out
	case controlLiteral:
		return append(out, column[:n]...)
	}
	header := len(out)
	out = append(out, make([]byte, headerSize(n))...)
	offered := &widths[mode]
	for g := range wholeGroups(n) / groupLength {
		// Ties go to the wider, which has fewer exceptions to decode.
		best := 3
		for choice := 2; choice >= 0; choice-- {
			if sizes[g][offered[choice]] < sizes[g][offered[best]] {
				best = choice
			}
		}
		out[header+g/4] |= byte(best) << (g % 4 * 2)
		out = appendGroup(out, (*[groupLength]byte)(column[g*groupLength:]), offered[best])
	}
	return out
}

func appendGroup(out []byte, group *[groupLength]byte, width uint8) []byte {
	switch width {
	case 0:
		return out
	case 8:
		return append(out, group[:]...)
	}
	var buffer [8 + groupLength]byte
	var packed uint64
	escape, end := byte(1)<<width-1, 2*int(width)
	for _, v := range group {
		packed = packed<<(width&7) | uint64(min(v, escape))
		buffer[end] = v
		if v >= escape {
			end++
		}
	}
	packed <<= 64 - groupLength*width
	if width == 1 {
		packed = bits.ReverseBytes64(bits.Reverse64(packed)) // single bits start at the low end
	}
	var front [8]byte
	binary.BigEndian.PutUint64(front[:], packed)
	copy(buffer[:2*width], front[:])
	return append(out, buffer[:end]...)
}

// readColumn fills column from the front of data and returns the rest.
func readColumn(column *[maxBlock]byte, data []byte, n int, mode control) (rest []byte, ok bool) {
	switch mode {
	case controlZero:
		clear(column[:n])
		return data, true
	case controlLiteral:
		copied := copy(column[:n], data)
		return data[copied:], copied == n
	}
	if len(data) < headerSize(n) {
		return nil, false
	}
	header, data := data, data[headerSize(n):]
	for g := range wholeGroups(n) / groupLength {
		width := widths[mode][header[g/4]>>(g%4*2)&3]
		size := readGroup((*[groupLength]byte)(column[g*groupLength:]), data, width)
		if size > len(data) {
			return nil, false
		}
		data = data[size:]
	}
	return data, true
}

// readGroup returns the size of the group at the front of data, which is more
// than len(data) if it is cut short.
func readGroup(group *[groupLength]byte, data []byte, width uint8) int {
	switch width {
	case 0:
		clear(group[:])
		return 0
	case 8:
		copy(group[:], data)
		return groupLength
	}
	var buffer [32]byte // room for the longest group, so the loop needs no checks
	copy(buffer[:], data)
	packed := binary.BigEndian.Uint64(buffer[:])
	if width == 1 {
		packed = bits.ReverseBytes64(bits.Reverse64(packed))
	}
	escape, end := byte(1)<<width-1, 2*int(width)
	for i := range group {
		packed = bits.RotateLeft64(packed, int(width))
		v, full := byte(packed)&escape, buffer[end&31]
		if v == escape {
			v = full
			end++
		}
		group[i] = v
	}
	return end
}
