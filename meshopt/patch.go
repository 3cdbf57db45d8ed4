package meshopt

import "slices"

// patchSize is the most triangles that are ordered together. Vertices on the
// border of a patch cost bytes: a quarter of this size adds 1% to a mesh.
const patchSize = 1 << 16

// corner is one of a patch's indices, and also the edge that leaves it. A
// triangle takes four, the last unused, so that finding it needs no division.
type corner int32

// Triangle 0 stands for the outside of the patch, so no edge lacks a neighbour.
const (
	outside     corner = 0
	firstCorner corner = 4
)

func (c corner) triangle() int { return int(c >> 2) }

func (c corner) next() corner { return c&^3 | 0b00_10_01>>(c&3*2)&3 }

func (c corner) previous() corner { return c&^3 | 0b01_00_10>>(c&3*2)&3 }

// patch is a run of triangles with its own small vertex numbers and adjacency.
type patch struct {
	vertex   []int32  // by corner
	opposite []corner // by corner: the same edge in the neighbouring triangle
	global   []uint32 // by vertex: its number in the mesh

	local    []int32       // by vertex of the mesh: its number here plus one; all zero between loads
	unpaired []corner      // by vertex: the list of its edges to lower vertices that have no opposite yet
	waiting  []waitingEdge // by corner: the links of those lists
}

type waitingEdge struct {
	key  int32 // the lower vertex, and which way the edge runs
	rest corner
}

// resized returns n elements of any value, in the memory of s if it has room.
func resized[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

func zeroed[T any](s []T, n int) []T {
	s = resized(s, n)
	clear(s)
	return s
}

func (p *patch) load(indices []uint32, vertexCount int) {
	p.numberVertices(indices, vertexCount)
	p.pairEdges()
}

func (p *patch) numberVertices(indices []uint32, vertexCount int) {
	// A table for the whole mesh is faster than a hash table, and only the pages
	// that a patch touches take up memory.
	if cap(p.local) < vertexCount {
		p.local = make([]int32, vertexCount)
	}
	local := p.local[:vertexCount]
	vertex := resized(p.vertex, int(firstCorner)+len(indices)/3*4)
	global := resized(p.global, len(indices))
	count, c := int32(0), firstCorner
	for ; len(indices) >= 3; indices, c = indices[3:], c+4 {
		for k, index := range indices[:3] {
			// No branch here: whether a vertex is new cannot be predicted.
			number := local[index]
			global[count] = index
			count += oneIf(number == 0)
			number |= count & -oneIf(number == 0)
			local[index] = number
			vertex[int(c)+k] = number - 1
		}
	}
	p.vertex, p.global = vertex, global[:count]
	for _, index := range p.global {
		local[index] = 0
	}
}

// oneIf compiles to no branch.
func oneIf(condition bool) int32 {
	if condition {
		return 1
	}
	return 0
}

// pairEdges joins each edge to one that runs the other way. Where more than two
// triangles share an edge, they pair off as they come.
func (p *patch) pairEdges() {
	const patience = 16 // keeps a vertex with thousands of loose edges from taking quadratic time
	p.opposite = zeroed(p.opposite, len(p.vertex))
	p.unpaired = zeroed(p.unpaired, len(p.global))
	p.waiting = resized(p.waiting, len(p.vertex))
	vertex, opposite, unpaired, waiting := p.vertex, p.opposite, p.unpaired, p.waiting
	for first := firstCorner; int(first) < len(vertex); first += 4 {
		from := vertex[first]
	edges:
		for c := first + 2; c >= first; c-- {
			to := from
			from = vertex[c]
			head, key := &unpaired[max(from, to)], min(from, to)<<1|oneIf(from < to)
			for at, tries := head, 0; *at != outside && tries < patience; at, tries = &waiting[*at].rest, tries+1 {
				if other := *at; waiting[other].key == key^1 {
					*at = waiting[other].rest
					opposite[c], opposite[other] = other, c
					continue edges
				}
			}
			waiting[c], *head = waitingEdge{key, *head}, c
		}
	}
}
