package meshopt

import (
	"context"
	"encoding/binary"
	"fmt"
	"math/bits"

	"github.com/thor-world/thorctl/internal/base/lanes"
	"github.com/thor-world/thorctl/internal/base/memory"
	"github.com/thor-world/thorctl/internal/base/parallel"
)

// The attribute codec: KHR_meshopt_compression, appendix A, mode 0.
//
// Elements are cut into attribute blocks, and an element into channels of four
// bytes. In a block, each channel becomes deltas between neighbouring elements,
// and each byte of those deltas is stored as one data block.

const (
	attributesHeader = 0xa0 // plus the version
	maxStride        = 256
	maxBlockElements = 256
	blocksPerTask    = 32
)

func validAttributeStride(stride int) bool {
	return stride >= 4 && stride <= maxStride && stride%4 == 0
}

func blockElements(stride int) int { return min(8192/stride&^(groupElements-1), maxBlockElements) }

// tailSize returns the size of the tail block, which holds the baseline element
// and the channel modes, without and with the padding before it.
func tailSize(stride, version int) (size, padded int) {
	if version == 0 {
		return stride, max(stride, 32)
	}
	return stride + stride/4, max(stride+stride/4, 24)
}

// A channelMode says how four bytes are delta-coded against the element before.
type channelMode byte

const (
	byteDeltas    channelMode = 0 // the only mode in version 0
	twoByteDeltas channelMode = 1
	xorDeltas     channelMode = 2 // the high four bits hold a rotation
)

func (c channelMode) valid() bool { return c == byteDeltas || c == twoByteDeltas || c&15 == xorDeltas }

// swarMasks returns the place of the sign bit in each of the numbers that a channel
// packs into a word, and the mask of those bits. With them, plain integer arithmetic
// works on all the numbers at once (SIMD within a register).
func (c channelMode) swarMasks() (shift uint, signs uint32) {
	if c == byteDeltas {
		return 7, 0x80808080
	}
	return 15, 0x80008000
}

// channelDeltas holds the four data blocks of a channel, padded with zeros to whole groups.
type channelDeltas [4]lanes.Uints

func (d *channelDeltas) dataBlock(k int) *[maxBlockElements]byte {
	return (*[maxBlockElements]byte)(lanes.Bytes(d[k][:]))
}

// A channelLayout says where a block's words of one channel are. A lane takes four of them.
type channelLayout struct {
	stride, last uint32 // in words
	skipped      uint32 // 1 if the word before the block comes first, and 0 if the stream has none
}

// word returns the k'th of a lane's, counting from the one before them. The
// first and the last repeat for ever, which makes deltas of zero.
func (l *channelLayout) word(words []uint32, lane int, k uint32) uint32 {
	return words[min((max(uint32(lane)<<2+k+l.skipped, 1)-1)*l.stride, l.last)]
}

// set spreads a lane's deltas over the data blocks, which transposes their bytes.
func (d *channelDeltas) set(i int, p, q, r, s uint32) {
	const even, low = 0x00ff00ff, 0x0000ffff
	pqEven, pqOdd := p&even|q&even<<8, p>>8&even|q&^even
	rsEven, rsOdd := r&even|s&even<<8, r>>8&even|s&^even
	d[0][i], d[2][i] = pqEven&low|rsEven<<16, pqEven>>16|rsEven&^low
	d[1][i], d[3][i] = pqOdd&low|rsOdd<<16, pqOdd>>16|rsOdd&^low
}

// difference subtracts and zigzags all the numbers in a word at once. signs is from swarMasks.
func difference(word, previous, signs uint32) uint32 {
	delta := ((word | signs) - (previous &^ signs)) ^ (word^previous^signs)&signs
	negative := delta & signs
	lowest := negative >> 15
	if signs&0x80 != 0 {
		lowest = negative >> 7
	}
	return (delta&^signs)<<1 ^ (negative<<1 - lowest)
}

//vectorize:kernel
func subtractElementsAt(i int, out *channelDeltas, words []uint32, l *channelLayout, signs uint32) {
	v, w, x, y, z := l.word(words, i, 0), l.word(words, i, 1), l.word(words, i, 2), l.word(words, i, 3), l.word(words, i, 4)
	out.set(i, difference(w, v, signs), difference(x, w, signs), difference(y, x, signs), difference(z, y, signs))
}

// rotate turns a word left by up to 16 bits, given that power of two.
func rotate(word, power uint32) uint32 { return word*power | word>>16*power>>16 }

//vectorize:kernel
func xorElementsAt(i int, out *channelDeltas, words []uint32, l *channelLayout, power uint32) {
	v, w, x, y, z := l.word(words, i, 0), l.word(words, i, 1), l.word(words, i, 2), l.word(words, i, 3), l.word(words, i, 4)
	out.set(i, rotate(w^v, power), rotate(x^w, power), rotate(y^x, power), rotate(z^y, power))
}

// decodeDeltas undoes encodeDeltas.
func (c channelMode) decodeDeltas(data []byte, in *channelDeltas, n, stride int, word uint32) {
	shift, signs := c.swarMasks()
	ones := signs >> shift
	b0, b1, b2, b3 := in.dataBlock(0), in.dataBlock(1), in.dataBlock(2), in.dataBlock(3)
	for i := range b0[:n] {
		delta := uint32(b0[i]) | uint32(b1[i])<<8 | uint32(b2[i])<<16 | uint32(b3[i])<<24
		if c&15 == xorDeltas {
			word ^= bits.RotateLeft32(delta, -int(c>>4))
		} else {
			negative := delta & ones
			delta = (delta&^ones)>>1 ^ (negative<<(shift&31)<<1 - negative)
			word = (word&^signs + delta&^signs) ^ (word^delta)&signs
		}
		binary.LittleEndian.PutUint32(data[i*stride:], word)
	}
}

// EncodeVertices compresses elements of stride bytes, for mode [Attributes]. The
// stride is a multiple of 4 up to 256. Version 0 suits both extensions; version 1
// is smaller, and needs KHR_meshopt_compression.
func EncodeVertices(ctx context.Context, data []byte, stride, version int) []byte {
	if !validAttributeStride(stride) || len(data)%stride != 0 || version != 0 && version != 1 {
		panic(fmt.Sprintf("meshopt: cannot encode %d bytes with stride %d as version %d", len(data), stride, version))
	}
	e := attributeEncoder{data: data, stride: stride, version: version, channels: make([]channelMode, stride/4)}
	if version == 1 {
		parallel.For(ctx, len(e.channels), func(i int) { e.channels[i] = e.bestChannelMode(4 * i) })
	}
	block := blockElements(stride)
	parts := [][]byte{{attributesHeader + byte(version)}}
	parts = append(parts, parallel.Map(ctx, len(data)/stride, blocksPerTask*block, func(lo, hi int) []byte {
		scratch := encoderScratch.Get()
		defer encoderScratch.Put(scratch)
		*scratch = memory.Resized(*scratch, parallel.Blocks(hi-lo, block)*stride*(1+maxDataBlockSize))
		out := (*scratch)[:0]
		for ; lo < hi; lo += block {
			out = e.appendBlock(out, lo, min(block, hi-lo))
		}
		return memory.Keep(out)
	})...)
	return memory.Concat(append(parts, e.tailBlock())...)
}

var encoderScratch memory.Pool[[]byte]

type attributeEncoder struct {
	data            []byte
	stride, version int
	channels        []channelMode
}

// encodeDeltas fills out for the channel at offset, from n elements starting at first.
func (e *attributeEncoder) encodeDeltas(out *channelDeltas, c channelMode, offset, first, n int) {
	skipped, stride := min(first, 1), e.stride/4
	words := lanes.Words(e.data[(first-skipped)*e.stride+offset : (first+n)*e.stride])
	layout := channelLayout{uint32(stride), uint32((skipped + n - 1) * stride), uint32(skipped)}
	if c&15 == xorDeltas {
		xorElements(roundUpToGroups(n)/4, out, words, &layout, 1<<(c>>4))
		return
	}
	_, signs := c.swarMasks()
	subtractElements(roundUpToGroups(n)/4, out, words, &layout, signs)
}

// bestChannelMode tries each mode on a sample of the blocks.
func (e *attributeEncoder) bestChannelMode(offset int) channelMode {
	const samples = 16
	count, block := len(e.data)/e.stride, blockElements(e.stride)
	step := block * max(4, count/block/samples)
	var scratch channelDeltas
	var measured measuredBlock
	size := func(c channelMode) (total int) {
		for first := 0; first < count; first += step {
			n := min(block, count-first)
			e.encodeDeltas(&scratch, c, offset, first, n)
			for k := range scratch {
				measured.measure(&scratch[k], n)
				_, blockSize := measured.bestControlMode(n)
				total += blockSize
			}
		}
		return total
	}
	best, least := byteDeltas, size(byteDeltas)
	if least == 0 {
		return best
	}
	// A rotation by eight more would only swap data blocks.
	for _, c := range [...]channelMode{twoByteDeltas, 0x02, 0x12, 0x22, 0x32, 0x42, 0x52, 0x62, 0x72} {
		if s := size(c); s < least {
			best, least = c, s
		}
	}
	return best
}

func (e *attributeEncoder) appendBlock(out []byte, first, n int) []byte {
	controls := len(out)
	if e.version == 1 {
		out = append(out, make([]byte, len(e.channels))...)
	}
	var scratch channelDeltas
	var measured measuredBlock
	for i, c := range e.channels {
		e.encodeDeltas(&scratch, c, 4*i, first, n)
		for k := range scratch {
			measured.measure(&scratch[k], n)
			mode := controlVersion0
			if e.version == 1 {
				mode, _ = measured.bestControlMode(n)
				out[controls+i] |= byte(mode) << (2 * k)
			}
			out = measured.appendTo(out, n, mode)
		}
	}
	return out
}

func (e *attributeEncoder) tailBlock() []byte {
	size, padded := tailSize(e.stride, e.version)
	out := make([]byte, padded)
	tail := out[padded-size:]
	copy(tail[:e.stride], e.data)
	for i := range tail[e.stride:] {
		tail[e.stride+i] = byte(e.channels[i])
	}
	return out
}

func decodeAttributes(data []byte, count, stride int) ([]byte, error) {
	version := int(data[0]) - attributesHeader
	if version != 0 && version != 1 {
		return nil, errHeader(Attributes, data[0])
	}
	size, padded := tailSize(stride, version)
	if len(data) < 1+padded {
		return nil, errTruncated
	}
	body, tail := data[1:len(data)-padded], data[len(data)-size:]
	// An attribute block has at least a byte for each channel.
	block := blockElements(stride)
	if count > len(body)/(stride/4)*block {
		return nil, errCount(count, len(data))
	}
	channels := make([]channelMode, stride/4)
	for i, b := range tail[stride:] {
		channels[i] = channelMode(b)
		if !channels[i].valid() {
			return nil, fmt.Errorf("unknown channel mode %#02x", b)
		}
	}

	out := memory.Make[byte](count * stride)
	previous := tail[:stride]
	var scratch channelDeltas
	for first := 0; first < count; first += block {
		n := min(block, count-first)
		if len(body) < version*len(channels) {
			return nil, errTruncated
		}
		controls := body[:version*len(channels)]
		body = body[len(controls):]
		for i, c := range channels {
			for k := range scratch {
				mode := controlVersion0
				if version == 1 {
					mode = controlMode(controls[i] >> (2 * k) & 3)
				}
				var ok bool
				body, ok = readDataBlock(scratch.dataBlock(k), body, n, mode)
				if !ok {
					return nil, errTruncated
				}
			}
			c.decodeDeltas(out[first*stride+4*i:], &scratch, n, stride, binary.LittleEndian.Uint32(previous[4*i:]))
		}
		previous = out[(first+n-1)*stride:]
	}
	if len(body) > 0 {
		return nil, errLeftover
	}
	return out, nil
}
