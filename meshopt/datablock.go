package meshopt

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/thor-world/thorctl/internal/base/lanes"
)

// A data block is stored in groups of 16 deltas, each group at one of four bit
// lengths. A delta too large for the length is written as a sentinel of all ones,
// and follows the group as a whole byte.

const groupElements = 16

func roundUpToGroups(n int) int { return (n + groupElements - 1) &^ (groupElements - 1) }

// headerSize returns the size of a data block's header, which has two bits for each group.
func headerSize(n int) int { return (n + 4*groupElements - 1) / (4 * groupElements) }

// A controlMode says how a data block is stored.
type controlMode byte

const (
	controlNarrow controlMode = iota
	controlWide
	controlZero    // every delta is 0, and nothing is stored
	controlLiteral // the deltas are stored as bytes, with no header
	controlVersion0
)

// bitLengths holds the four lengths that a group can choose from in each control mode.
var bitLengths = [...][4]uint8{
	controlNarrow:   {0, 1, 2, 4},
	controlWide:     {1, 2, 4, 8},
	controlVersion0: {0, 2, 4, 8},
}

// maxDataBlockSize leaves room for the whole words that appendTo writes.
const maxDataBlockSize = maxBlockElements/groupElements/4 + maxBlockElements + groupElements

// A measuredBlock is a data block, with a lane for each of its groups.
type measuredBlock struct {
	deltas *lanes.Uints
	isZero bool // in which case its groups are not measured
	groups measuredGroups
}

// measuredGroups have three bit lengths: 1, 2 and 4.
type measuredGroups struct {
	sizes   [3]lanes.Uints // in bytes
	escapes [3]lanes.Uints // a bit for each delta that follows as a whole byte
	packed  [4]lanes.Uints // the bytes before those; the longest takes two words
}

const everyByte = 0x01010101

// bytesAtLeast returns the low bit of each byte of a word that is at least limit, from 1 to 128.
func bytesAtLeast(word, limit uint32) uint32 {
	const signs = 0x80 * everyByte
	return (word | ((word | signs) - limit)) & signs >> 7
}

// A quarter is four deltas of a group, at one bit length.
type quarter struct {
	escapes uint32 // the low bit of each byte
	numbers uint32 // with a sentinel for each of those
}

func quarterOf(word, sentinel, sentinels uint32) quarter {
	escapes := bytesAtLeast(word, sentinels)
	return quarter{escapes, (word | escapes*sentinel) & sentinels}
}

// twoBits and fourBits join the numbers, with the first in the higher bits of a byte.
func (q quarter) twoBits() uint32 { return q.numbers * 0x40100401 >> 24 }

func (q quarter) fourBits() uint32 {
	pairs := (q.numbers<<4 | q.numbers>>8) & 0x00ff00ff
	return (pairs | pairs>>8) & 0xffff
}

// escapesOf returns a bit for each of a group's escapes, and their number.
func escapesOf(p, q, r, s quarter) (marks, count uint32) {
	const gather = 0x01020408 // brings each byte's bits to the top one, a place further for each
	return (p.escapes|q.escapes<<4)*gather>>24 | (r.escapes|s.escapes<<4)*gather>>24<<8, (p.escapes + q.escapes + r.escapes + s.escapes) * everyByte >> 24
}

func quartersOf(group *[4]uint32, sentinel, sentinels uint32) (p, q, r, s quarter) {
	return quarterOf(group[0], sentinel, sentinels), quarterOf(group[1], sentinel, sentinels),
		quarterOf(group[2], sentinel, sentinels), quarterOf(group[3], sentinel, sentinels)
}

//vectorize:kernel
func measureGroupsAt(i int, out *measuredGroups, groups [][4]uint32) {
	marks, count := escapesOf(quartersOf(&groups[i], 1, everyByte))
	out.escapes[0][i], out.sizes[0][i] = marks, 2+count
	out.packed[0][i] = marks // single bits start at the low end

	p, q, r, s := quartersOf(&groups[i], 3, 3*everyByte)
	marks, count = escapesOf(p, q, r, s)
	out.escapes[1][i], out.sizes[1][i] = marks, 4+count
	out.packed[1][i] = p.twoBits() | q.twoBits()<<8 | r.twoBits()<<16 | s.twoBits()<<24

	p, q, r, s = quartersOf(&groups[i], 15, 15*everyByte)
	marks, count = escapesOf(p, q, r, s)
	out.escapes[2][i], out.sizes[2][i] = marks, 8+count
	out.packed[2][i], out.packed[3][i] = p.fourBits()|q.fourBits()<<16, r.fourBits()|s.fourBits()<<16
}

var zeroDeltas [maxBlockElements]byte

func (m *measuredBlock) measure(deltas *lanes.Uints, n int) {
	words := deltas[:roundUpToGroups(n)/4]
	m.deltas = deltas
	m.isZero = bytes.Equal(lanes.Bytes(words), zeroDeltas[:4*len(words)]) // as high bytes often are
	if !m.isZero {
		measureGroups(len(words)/4, &m.groups, lanes.Quads(words))
	}
}

// sizeAtNoBits is never the least unless all of a group's deltas are zero.
func (m *measuredGroups) sizeAtNoBits(g int) uint32 { return m.escapes[0][g] << 5 }

// bestControlMode returns the mode of version 1 that stores n deltas in the
// fewest bytes, and how many those are.
func (m *measuredBlock) bestControlMode(n int) (controlMode, int) {
	if m.isZero {
		return controlZero, 0
	}
	var narrow, wide uint32
	for g := range m.groups.sizes[0][:roundUpToGroups(n)/groupElements] {
		shared := min(m.groups.sizes[0][g], m.groups.sizes[1][g], m.groups.sizes[2][g])
		narrow += min(shared, m.groups.sizeAtNoBits(g))
		wide += min(shared, groupElements)
	}
	switch size := headerSize(n) + int(min(narrow, wide)); {
	case n <= size:
		return controlLiteral, n
	case narrow <= wide:
		return controlNarrow, size
	default:
		return controlWide, size
	}
}

// appendTo needs room in out for maxDataBlockSize bytes.
func (m *measuredBlock) appendTo(out []byte, n int, mode controlMode) []byte {
	deltas := lanes.Bytes(m.deltas[:])
	switch mode {
	case controlZero:
		return out
	case controlLiteral:
		return append(out, deltas[:n]...)
	}
	block := (*[maxDataBlockSize]byte)(out[len(out):cap(out)])
	size := headerSize(n)
	var header uint32
	for g := 0; g < roundUpToGroups(n)/groupElements && !m.isZero; g++ {
		choice := m.groups.bestLength(g, mode)
		header |= choice << (2 * g)
		size += m.groups.put(block[size:], g, bitLengths[mode][choice], (*[groupElements]byte)(deltas[g*groupElements:]))
	}
	for i := range headerSize(n) {
		block[i] = byte(header >> (8 * i))
	}
	return out[:len(out)+size]
}

// bestLength returns a place in the mode's bitLengths. Ties go to the longer, which has fewer sentinels to decode.
func (m *measuredGroups) bestLength(g int, mode controlMode) uint32 {
	a, b, c, d := m.sizeAtNoBits(g), m.sizes[1][g], m.sizes[2][g], uint32(groupElements)
	switch mode {
	case controlNarrow:
		b, c, d = m.sizes[0][g], b, c
	case controlWide:
		a = m.sizes[0][g]
	}
	return 3 - min(a<<2|3, b<<2|2, c<<2|1, d<<2)&3
}

// put writes a group at the front of out, and returns its size. It may write past that.
func (m *measuredGroups) put(out []byte, g int, bitLength uint8, deltas *[groupElements]byte) (size int) {
	switch bitLength {
	case 0:
		return 0
	case 8:
		*(*[groupElements]byte)(out) = *deltas
		return groupElements
	}
	k := bitLength / 2
	binary.LittleEndian.PutUint64(out, uint64(m.packed[k][g])|uint64(m.packed[3][g])<<32)
	size = 2 * int(bitLength)
	for escapes := m.escapes[k][g]; escapes != 0; escapes &= escapes - 1 {
		out[size] = deltas[bits.TrailingZeros32(escapes)%groupElements]
		size++
	}
	return size
}

// readDataBlock fills deltas from the front of data and returns the rest.
func readDataBlock(deltas *[maxBlockElements]byte, data []byte, n int, mode controlMode) (rest []byte, ok bool) {
	switch mode {
	case controlZero:
		clear(deltas[:n])
		return data, true
	case controlLiteral:
		copied := copy(deltas[:n], data)
		return data[copied:], copied == n
	}
	if len(data) < headerSize(n) {
		return nil, false
	}
	header, data := data, data[headerSize(n):]
	for g := range roundUpToGroups(n) / groupElements {
		bitLength := bitLengths[mode][header[g/4]>>(g%4*2)&3]
		size := readGroup((*[groupElements]byte)(deltas[g*groupElements:]), data, bitLength)
		if size > len(data) {
			return nil, false
		}
		data = data[size:]
	}
	return data, true
}

// readGroup returns the size of the group at the front of data, which is more
// than len(data) if it is cut short.
func readGroup(group *[groupElements]byte, data []byte, bitLength uint8) int {
	switch bitLength {
	case 0:
		clear(group[:])
		return 0
	case 8:
		copy(group[:], data)
		return groupElements
	}
	var buffer [32]byte // room for the longest group, so the loop needs no checks
	copy(buffer[:], data)
	packed := binary.BigEndian.Uint64(buffer[:])
	if bitLength == 1 {
		packed = bits.ReverseBytes64(bits.Reverse64(packed))
	}
	sentinel, end := byte(1)<<bitLength-1, 2*int(bitLength)
	for i := range group {
		packed = bits.RotateLeft64(packed, int(bitLength))
		v, full := byte(packed)&sentinel, buffer[end&31]
		if v == sentinel {
			v = full
			end++
		}
		group[i] = v
	}
	return end
}
