package meshopt

import (
	"math/bits"
	"slices"
	"sync"
)

// patchSize is the number of triangles that are ordered together. A larger patch
// has fewer vertices on its border, which cost bytes; a smaller one stays in cache.
const patchSize = 1 << 14

// corner is one of a patch's indices, and also the edge that leaves it. A
// triangle takes four, the last unused, so that finding it needs no division.
type corner int32

const noCorner corner = -1

func (c corner) triangle() int { return int(c >> 2) }

func (c corner) next() corner { return c&^3 | 0b00_10_01>>(c&3*2&7)&3 }

func (c corner) previous() corner { return c&^3 | 0b01_00_10>>(c&3*2&7)&3 }

// patch is a run of triangles with its own small vertex numbers and adjacency.
type patch struct {
	vertex   []int32  // by corner
	opposite []corner // by corner: the same edge in the neighbouring triangle
	global   []uint32 // by vertex: its number in the mesh

	table    []int32  // hash table of vertices, plus one
	unpaired []corner // by vertex: the list of edges that leave it and have no opposite yet
	link     []corner // by corner: the rest of that list
}

var patches = sync.Pool{New: func() any { return new(patch) }}

// filled returns n copies of value, in the memory of s if it has room.
func filled[T any](s []T, n int, value T) []T {
	s = slices.Grow(s[:0], n)[:n]
	for i := range s {
		s[i] = value
	}
	return s
}

func (p *patch) load(indices []uint32) {
	corners := len(indices) / 3 * 4
	p.vertex = filled(p.vertex, corners, 0)
	p.global = p.global[:0]
	tableBits := bits.Len(uint(len(indices) * 5 / 4))
	p.table = filled(p.table, 1<<tableBits, 0)
	for i, index := range indices {
		slot := int(index * 0x9e3779b1 >> (32 - tableBits))
		for p.table[slot] != 0 && p.global[p.table[slot]-1] != index {
			slot = (slot + 1) & (len(p.table) - 1)
		}
		if p.table[slot] == 0 {
			p.global = append(p.global, index)
			p.table[slot] = int32(len(p.global))
		}
		p.vertex[i+i/3] = p.table[slot] - 1
	}

	p.opposite = filled(p.opposite, corners, noCorner)
	p.link = filled(p.link, corners, noCorner)
	p.unpaired = filled(p.unpaired, len(p.global), noCorner)
	for c := corner(0); int(c) < corners; c += 4 {
		v := p.vertex[c : c+3]
		p.pair(c, v[0], v[1])
		p.pair(c+1, v[1], v[2])
		p.pair(c+2, v[2], v[0])
	}
}

// pair joins edge c to one that runs the other way, or leaves it waiting for
// one. Where more than two triangles share an edge, they pair off as they come.
func (p *patch) pair(c corner, from, to int32) {
	const patience = 16 // keeps a vertex with thousands of loose edges from taking quadratic time
	at := &p.unpaired[to]
	for tries := 0; *at != noCorner && tries < patience; tries++ {
		other := *at
		if p.vertex[other.next()] == from {
			*at = p.link[other]
			p.opposite[c], p.opposite[other] = other, c
			return
		}
		at = &p.link[other]
	}
	p.link[c], p.unpaired[from] = p.unpaired[from], c
}
