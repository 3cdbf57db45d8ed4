package lod

import (
	"iter"

	"github.com/thor-world/thorctl/internal/base/lanes"
	"github.com/thor-world/thorctl/internal/base/parallel"
)

// maxValence bounds the work of one collapse. Nothing collapses into a point while
// it has more triangles than this, and a point that starts with more never moves.
const maxValence = lanes.Max

// A fan is the one-ring of triangles around a point, with a lane for each, in no
// particular order. Nothing assumes that they form a disc.
type fan struct {
	centre uint32
	count  int        // of lanes: a multiple of blockSlots
	live   lanes.Mask // the other lanes have the centre as their next and prev

	// A triangle's corner at the centre, and its other two points in winding order.
	corner, next, prev lanes.Uints
}

// A fanTriangle is one lane of a fan.
type fanTriangle struct{ corner, next, prev uint32 }

func (f *fan) triangle(i int) fanTriangle { return fanTriangle{f.corner[i], f.next[i], f.prev[i]} }

// triangles yields the live lanes.
func (f *fan) triangles() iter.Seq2[int, fanTriangle] {
	return func(yield func(int, fanTriangle) bool) {
		for m := f.live; m != 0 && yield(m.Lowest(), f.triangle(m.Lowest())); {
			m &= m - 1
		}
	}
}

// nextCorner and prevCorner give a corner's neighbours within its triangle.
var nextCorner, prevCorner = [4]uint8{1, 2, 0, 0}, [4]uint8{2, 0, 1, 0}

// collectFan fills f with the triangles around p, and reports whether they all fit.
func (s *simplifier) collectFan(f *fan, p uint32) bool {
	corners := (*lanes.Uints)(s.lists.slots[blockSlots*int(p):])
	if (*block)(corners[:]).next() != none {
		return s.collectLongFan(f, p)
	}
	f.centre, f.count = p, blockSlots
	f.live = readCorners(blockSlots, f, corners, s.triangles)
	return true
}

func (s *simplifier) collectLongFan(f *fan, p uint32) (complete bool) {
	var corners lanes.Uints
	n := 0
	complete = true
	for corner := range s.liveCorners(p) {
		if n == maxValence {
			complete = false
			break
		}
		corners[n] = corner
		n++
	}
	if n <= blockSlots {
		s.lists.write([]uint32{p}, corners[:n]) // so that it is short next time
	}
	f.centre, f.count = p, blockSlots*max(parallel.Blocks(n, blockSlots), 1)
	copy(corners[n:], emptyBlock[:])
	f.live = readCorners(f.count, f, &corners, s.triangles)
	return complete
}

// readCornersAt reports whether a slot has the corner of a live triangle.
//
//vectorize:kernel
func readCornersAt(i int, f *fan, slots *lanes.Uints, triangles []triangle) bool {
	corner := slots[i]
	f.corner[i], f.next[i], f.prev[i] = corner, f.centre, f.centre
	if !isCorner(corner) || triangles[corner>>2].dead() {
		return false
	}
	switch point := &triangles[corner>>2].point; corner & 3 {
	case 0:
		f.next[i], f.prev[i] = point[1], point[2]
	case 1:
		f.next[i], f.prev[i] = point[2], point[0]
	default:
		f.next[i], f.prev[i] = point[0], point[1]
	}
	return true
}

// wedgesOf returns the wedges at a fan triangle's centre, next and prev.
func (s *simplifier) wedgesOf(tri fanTriangle) (centre, next, prev uint32) {
	t, k := &s.triangles[tri.corner/4], tri.corner%4
	return t.wedge[k], t.wedge[nextCorner[k]], t.wedge[prevCorner[k]]
}

// withNext returns the triangles that have a neighbour in that place.
func (f *fan) withNext(p uint32) lanes.Mask { return equalTo(f.count, &f.next, p) & f.live }

//vectorize:kernel
func equalToAt(i int, values *lanes.Uints, value uint32) bool { return values[i] == value }

// with returns the triangles that have a neighbour.
func (f *fan) with(p uint32) lanes.Mask { return hasPoint(f.count, f, p) & f.live }

//vectorize:kernel
func hasPointAt(i int, f *fan, p uint32) bool { return f.next[i] == p || f.prev[i] == p }

// borders returns the triangles whose edge to next is a border, and those whose edge to prev is.
// More triangles run along such an edge one way than the other.
func (f *fan) borders() (next, prev lanes.Mask) {
	var nextBalance, prevBalance lanes.Uints
	for first := 0; first < f.count; first += blockSlots {
		nexts, prevs := (*block)(f.next[first:]), (*block)(f.prev[first:])
		next = addBalances(f.count, &nextBalance, &f.next, nexts, prevs)
		prev = addBalances(f.count, &prevBalance, &f.prev, nexts, prevs)
	}
	return next & f.live, prev & f.live
}

//vectorize:kernel
func addBalancesAt(i int, balances, keys *lanes.Uints, nexts, prevs *block) bool {
	balances[i] += nexts.count(keys[i]) - prevs.count(keys[i])
	return balances[i] != 0
}

func (b *block) count(key uint32) uint32 {
	low := oneIf(key == b[0]) + oneIf(key == b[1]) + oneIf(key == b[2]) + oneIf(key == b[3])
	return low + oneIf(key == b[4]) + oneIf(key == b[5]) + oneIf(key == b[6]) + oneIf(key == b[7])
}

func oneIf(condition bool) uint32 {
	if condition {
		return 1
	}
	return 0
}

// hasTriangleWithout reports whether some triangle has p but not other.
func (f *fan) hasTriangleWithout(p, other uint32) bool { return f.with(p)&^f.with(other) != 0 }

// match returns the triangles whose next is among the first count of some points, and
// stores a place at which each found it. With its own prevs, that is the triangle across the edge.
func (f *fan) match(places, points *lanes.Uints, count int) (found lanes.Mask) {
	for first := 0; first < count; first += blockSlots {
		found |= findInBlock(f.count, places, &f.next, (*block)(points[first:]), uint32(first))
	}
	return found & f.live
}

//vectorize:kernel
func findInBlockAt(i int, places, keys *lanes.Uints, b *block, first uint32) bool {
	key := keys[i]
	low := min(placeIf(key == b[0], 0), placeIf(key == b[1], 1), placeIf(key == b[2], 2), placeIf(key == b[3], 3))
	place := min(low, placeIf(key == b[4], 4), placeIf(key == b[5], 5), placeIf(key == b[6], 6), placeIf(key == b[7], 7))
	if place == none {
		return false
	}
	places[i] = first + place
	return true
}

func placeIf(found bool, place uint32) uint32 {
	if !found {
		return none
	}
	return place
}

// within reports whether every neighbour is in a range.
func (f *fan) within(owned pointRange) bool { return outside(f.count, f, owned.lo, owned.hi) == 0 }

//vectorize:kernel
func outsideAt(i int, f *fan, lo, hi uint32) bool { return max(f.next[i]-lo, f.prev[i]-lo) >= hi-lo }
