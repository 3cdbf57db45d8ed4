package lod

import (
	"iter"
	"sync"

	"github.com/thor-world/thorctl/internal/base/lanes"
	"github.com/thor-world/thorctl/internal/base/memory"
)

// cornerLists hold the corners at each point, in blocks that each fill a vector. Block p starts
// the list of point p, and is nearly always all of it. A corner stays for some time after its triangle dies.
type cornerLists struct {
	points   uint32
	slots    []uint32    // of the points' blocks, and enough more to make the last a lanes.Uints
	overflow []block     // the blocks from number points on, for lists that are long from the start
	growing  *sync.Mutex // guards overflow while the lists are built
}

// A block has corners and none in any order, but its last slot may be a link: 4×block + 3.
type block [blockSlots]uint32

const (
	blockSlots = 8
	lastSlot   = blockSlots - 1
)

var emptyBlock = block{none, none, none, none, none, none, none, none}

func isCorner(slot uint32) bool { return slot&3 != 3 }

func linkTo(block uint32) uint32 { return 4*block + 3 }

// next returns the block that follows in the list, or none.
func (b *block) next() uint32 {
	if isCorner(b[lastSlot]) || b[lastSlot] == none {
		return none
	}
	return b[lastSlot] / 4
}

func newCornerLists(points int) cornerLists {
	return cornerLists{points: uint32(points), slots: memory.Make[uint32](blockSlots*points + lanes.Max), growing: new(sync.Mutex)}
}

func (l cornerLists) clone() cornerLists {
	l.slots, l.overflow = memory.Clone(l.slots), memory.Clone(l.overflow)
	return l
}

func (l *cornerLists) block(number uint32) *block {
	if number >= l.points {
		return &l.overflow[number-l.points]
	}
	return (*block)(l.slots[blockSlots*int(number):])
}

// add puts a corner in the list of p, while the lists are built. It takes and returns the count of slots that are filled.
func (l *cornerLists) add(p, corner uint32, filled uint8) uint8 {
	if filled >= lastSlot {
		filled = l.makeRoom(p, filled)
	}
	l.slots[blockSlots*int(p)+int(filled)] = corner
	return filled + 1
}

// makeRoom moves the first block of p further down its list if it is full, and returns a free slot.
func (l *cornerLists) makeRoom(p uint32, filled uint8) uint8 {
	first := l.block(p)
	if first[lastSlot] == none {
		return filled
	}
	l.growing.Lock()
	defer l.growing.Unlock()
	l.overflow = memory.Append(l.overflow, *first)
	*first = emptyBlock
	first[lastSlot] = linkTo(l.points + uint32(len(l.overflow)) - 1)
	return 0
}

// appendBlocks appends the numbers of the blocks in the list of p.
func (l *cornerLists) appendBlocks(blocks []uint32, p uint32) []uint32 {
	for ; p != none; p = l.block(p).next() {
		blocks = append(blocks, p)
	}
	return blocks
}

// write makes a list of the corners, in as many of the blocks as it needs.
func (l *cornerLists) write(blocks, corners []uint32) {
	for ; len(corners) > blockSlots; blocks, corners = blocks[1:], corners[lastSlot:] {
		b := l.block(blocks[0])
		copy(b[:], corners)
		b[lastSlot] = linkTo(blocks[1])
	}
	b := l.block(blocks[0])
	*b = emptyBlock
	copy(b[:], corners)
}

// liveCorners yields the corners at p whose triangles are live. It drops the blocks
// that it finds to have none, so that a long list costs no more than its live corners.
func (s *simplifier) liveCorners(p uint32) iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		for b := s.lists.block(p); ; {
			found := false
			for _, corner := range b {
				if isCorner(corner) && !s.triangles[corner/4].dead() {
					found = true
					if !yield(corner) {
						return
					}
				}
			}
			switch next := b.next(); {
			case next == none:
				return
			case found:
				b = s.lists.block(next)
			default:
				*b = *s.lists.block(next)
			}
		}
	}
}
