package meshopt

import (
	"slices"

	"github.com/thor-world/thorctl/internal/base/lanes"
	"github.com/thor-world/thorctl/internal/base/memory"
)

// A corner is one of a patch's indices, and also the half-edge that leaves it. A
// triangle takes four, the last unused, so that finding it needs no division.
type corner uint32

// Triangle 0 stands for the outside of the patch, so no edge lacks a neighbour.
const (
	outside     corner = 0
	firstCorner corner = 4
)

func (c corner) triangle() corner { return c >> 2 }

func (c corner) next() corner { return c&^3 | 0b00_10_01>>(c&3*2)&3 }

func (c corner) prev() corner { return c&^3 | 0b01_00_10>>(c&3*2)&3 }

type halfEdge struct {
	from     uint32 // a vertex of the patch
	opposite corner // in the neighbouring triangle
}

type vertexState struct {
	number        int32 // as the codec will see it
	pushedAt      int32 // when it last entered the vertex FIFO
	liveTriangles int32 // those around it that are not emitted yet
}

const noNumber = -1

// A patch is a run of triangles that are ordered together. It has its own small vertex numbers.
type patch struct {
	edges    []halfEdge // by corner
	emitted  []bool     // by triangle
	vertices []vertexState
	global   []uint32 // by vertex: its number in the mesh
	cursor   corner   // the triangles before this are emitted

	// The rest is scratch space.
	local   []uint32 // by vertex of the mesh: its number here plus one; all zero between patches
	leaving []leavingEdges
	stack   []corner
}

var patches memory.Pool[patch]

// newPatch returns one whose vertices have no numbers. It belongs back in the pool.
func newPatch(indices []uint32, vertexCount int) *patch {
	p := patches.Get()
	p.renumber(indices, vertexCount)
	p.vertices = memory.Resized(p.vertices, len(p.global))
	for v := range p.vertices {
		p.vertices[v] = vertexState{number: noNumber, pushedAt: -vertexWindow}
	}
	p.stack = memory.Resized(p.stack, len(indices))
	p.pairEdges()
	p.emitted = memory.Zeroed(p.emitted, len(p.edges)/4)
	p.emitted[outside.triangle()] = true
	p.cursor = outside
	return p
}

func (p *patch) renumber(indices []uint32, vertexCount int) {
	p.local = memory.Resized(p.local, vertexCount) // a table for the whole mesh is faster than a hash table
	p.edges = memory.Resized(p.edges, int(firstCorner)+len(indices)/3*4)
	local, global := p.local, memory.Resized(p.global, min(len(indices), vertexCount)+1)
	count := uint32(0)
	// No branch here: whether a vertex is new cannot be predicted.
	numberOf := func(index uint32) uint32 {
		number := local[index]
		global[count] = index
		count += oneIf[uint32](number == 0)
		number |= count & -oneIf[uint32](number == 0)
		local[index] = number
		return number - 1
	}
	triangles := lanes.Quads(p.edges[firstCorner:])
	for t, source := 0, lanes.Triples(indices); t < len(source); t++ {
		from, to := &source[t], &triangles[t]
		to[0].from = numberOf(from[0])
		to[1].from = numberOf(from[1])
		to[2].from = numberOf(from[2])
	}
	p.global = global[:count]
	for _, index := range p.global {
		local[index] = 0
	}
}

// oneIf compiles to no branch.
func oneIf[T int32 | uint32](condition bool) T {
	if condition {
		return 1
	}
	return 0
}

// leavingEdges are the first half-edges that leave a vertex. Each is its corner, above the low bits of the
// vertex that it leads to. Should those bits mislead, a pair is false, which only costs bytes.
type leavingEdges [8]uint32

const (
	tagBits = 12 // which leaves room for the corners of maxPatchTriangles
	tagMask = 1<<tagBits - 1
)

// to returns the edge that leads to a vertex, or else outside.
func (l *leavingEdges) to(vertex uint32) uint32 {
	return max(ifTo(l[0], vertex), ifTo(l[1], vertex), ifTo(l[2], vertex), ifTo(l[3], vertex),
		ifTo(l[4], vertex), ifTo(l[5], vertex), ifTo(l[6], vertex), ifTo(l[7], vertex)) >> tagBits
}

func ifTo(edge, vertex uint32) uint32 {
	if edge&tagMask == vertex&tagMask {
		return edge
	}
	return 0
}

//vectorize:kernel
func findOppositesAt(i int, opposites *[3]lanes.Uints, triangles [][4]halfEdge, leaving []leavingEdges) {
	a, b, c := triangles[i][0].from, triangles[i][1].from, triangles[i][2].from
	opposites[0][i], opposites[1][i], opposites[2][i] = leaving[b].to(a), leaving[c].to(b), leaving[a].to(c)
}

// pairEdges gives each half-edge one that runs the other way, and counts the triangles at each vertex.
func (p *patch) pairEdges() {
	p.leaving = memory.Zeroed(p.leaving, len(p.vertices))
	edges, vertices, leaving, unlisted := p.edges, p.vertices, p.leaving, p.stack[:0]
	list := func(edge corner, from, to uint32) {
		count := uint32(vertices[from].liveTriangles)
		vertices[from].liveTriangles++
		if count < uint32(len(leavingEdges{})) {
			leaving[from][count] = uint32(edge)<<tagBits | to&tagMask
		} else {
			unlisted = append(unlisted, edge)
		}
	}
	triangles := lanes.Quads(edges)
	for t := 1; t < len(triangles); t++ {
		a, b, c := triangles[t][0].from, triangles[t][1].from, triangles[t][2].from
		list(corner(4*t), a, b)
		list(corner(4*t+1), b, c)
		list(corner(4*t+2), c, a)
	}
	var opposites [3]lanes.Uints
	for batch := range slices.Chunk(triangles[1:], lanes.Max) {
		findOpposites(len(batch), &opposites, batch, leaving)
		for i := range batch {
			t := &batch[i]
			t[0].opposite, t[1].opposite, t[2].opposite = corner(opposites[0][i]), corner(opposites[1][i]), corner(opposites[2][i])
		}
	}
	for _, edge := range unlisted {
		edges[edges[edge].opposite].opposite = edge
	}
}

// nextIsland returns an edge of the first live triangle, which is near the last in space.
func (p *patch) nextIsland() corner {
	for p.emitted[p.cursor.triangle()] {
		p.cursor += 4
	}
	// Leave by the last edge, so that the vertices of a quad go round it.
	edge := p.cursor
	for range 3 {
		if p.edges[edge].opposite == outside && p.edges[edge.prev()].opposite != outside {
			break
		}
		edge = edge.next()
	}
	return edge
}

// A vertexCoder simulates how the triangle codec encodes vertices.
type vertexCoder struct {
	clock      int32 // the pushes to the vertex FIFO so far
	last, next int32 // as in codecState
}

// after returns the coder once it has encoded a vertex, which it numbers if that is new.
// It avoids branches, as the processor could not predict them.
func (c vertexCoder) after(v *vertexState) vertexCoder {
	isNew := v.number >> 31 // as a mask
	number := v.number&^isNew | c.next&isNew
	pushes := -(oneIf[int32](c.clock-v.pushedAt >= vertexWindow) | oneIf[int32]((number-c.last+1)&^2 == 0))
	c.next -= isNew
	c.clock -= pushes
	c.last ^= (c.last ^ number) & pushes &^ isNew
	v.number = number
	v.pushedAt ^= (v.pushedAt ^ c.clock) & pushes
	return c
}
