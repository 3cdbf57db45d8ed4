package geometry

import (
	"math"
	"math/bits"

	"github.com/thor-world/thorctl/internal/base/memory"
)

// positionHash is equal for equal positions. Its high bits are the best mixed.
func positionHash(p vec) uint32 {
	x, y, z := math.Float32bits(p.X+0), math.Float32bits(p.Y+0), math.Float32bits(p.Z+0) // and never -0
	return (x^x>>15)*0x9e3779b1 + (y^y>>14)*0x85ebca6b + (z^z>>13)*0xc2b2ae35
}

// A positionSet is a hash table that is at most a quarter full, so that most misses take one probe.
type positionSet struct {
	members []vec
	slots   []uint32 // a member's number, plus one
	shift   int
}

func newPositionSet(members []vec) positionSet {
	width := min(bits.Len(uint(len(members)))+2, 32)
	s := positionSet{members, memory.Make[uint32](1 << width), 32 - width}
	for i, p := range members {
		*s.slotOf(p) = uint32(i + 1)
	}
	return s
}

func (s *positionSet) has(p vec) bool { return *s.slotOf(p) != 0 }

// slotOf returns the one that has a position, or else the free one for it.
func (s *positionSet) slotOf(p vec) *uint32 {
	at := int(positionHash(p) >> (s.shift & 31))
	for s.slots[at] != 0 && s.members[s.slots[at]-1] != p {
		at = (at + 1) & (len(s.slots) - 1)
	}
	return &s.slots[at]
}
