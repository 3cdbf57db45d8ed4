package meshopt

import "math/bits"

// Where the vertices are numbered already, most cost a byte or two each time they are encoded, so
// the order stays close to those that are still in the vertex FIFO. Of the triangles across an edge
// in the edge FIFO, it takes the one that scores best: whose third vertex is cheap to encode, and
// that leaves few live triangles around the other two, so that neither has to be encoded again.
// Scoring by valence is from Tom Forsyth, "Linear-Speed Vertex Cache Optimisation" (2006).

// The terms of a score come from a search for the fewest bytes over scans, machined parts and rooms.
var (
	// By the ways to encode the third vertex: 1 for a delta of one byte, 2 for its age, and 4 for a delta of one.
	apexScores = [8]int32{0, 46, 112, 112, 126, 126, 126, 126}
	// For each end of the edge, by its live triangles.
	valenceScores = [8]int32{20, 51, 38, 35, 25, 0, 20, 20}
)

// A gate is an edge in the edge FIFO, as a half-edge of the triangle on its far side.
type gate struct {
	edge    corner
	a, b, c uint32 // that triangle's vertices, from the edge on
}

// A gateFIFO simulates the edge FIFO.
type gateFIFO struct {
	gates  [16]gate
	pushed uint32
	open   uint32 // a bit for each age, which is clear if the gate's triangle is known to be emitted
}

func (f *gateFIFO) push(p *patch, edge corner, a, b uint32) {
	f.pushed++
	g := &f.gates[f.pushed&15]
	g.edge, g.a, g.b, g.c = edge, a, b, p.edges[edge.prev()].from
	f.open = f.open<<1&(1<<edgeWindow-1) | oneIf[uint32](!p.emitted[edge.triangle()])
}

// best returns the edge of the open gate that scores best, or else outside.
func (f *gateFIFO) best(p *patch, coder vertexCoder) corner {
	vertices, emitted := p.vertices, p.emitted
	best := int32(0) // a score, and below it the youth that settles a tie
	for rest := f.open; rest != 0; rest &= rest - 1 {
		age := uint32(bits.TrailingZeros32(rest))
		g := &f.gates[(f.pushed-age)&15]
		c := &vertices[g.c]
		delta := c.number - coder.last
		ways := oneIf[int32](uint32(delta+64) < 128) + 2*oneIf[int32](coder.clock-c.pushedAt < vertexWindow) + 4*oneIf[int32]((delta+1)&^2 == 0)
		score := apexScores[ways&7] + valenceScores[min(uint32(vertices[g.a].liveTriangles), 7)&7] + valenceScores[min(uint32(vertices[g.b].liveTriangles), 7)&7]
		isLive := -oneIf[int32](!emitted[g.edge.triangle()]) // as a mask
		best = max(best, (score<<4|int32(15-age))&isLive)
		f.open &^= rest & -rest &^ uint32(isLive)
	}
	if best == 0 {
		return outside
	}
	return f.gates[(f.pushed+uint32(best)+1)&15].edge
}

// orderAsClusters writes the triangles to out, with the numbers that their vertices have in the mesh.
func (p *patch) orderAsClusters(out []uint32) {
	for v, index := range p.global {
		p.vertices[v].number = int32(index)
	}
	edges, vertices, stack := p.edges, p.vertices, p.stack[:0]
	var coder vertexCoder
	var fifo gateFIFO
	for edge := outside; len(out) >= 3; out = out[3:] {
		if edge == outside {
			edge = fifo.best(p, coder)
		}
		if edge == outside {
			edge, stack = p.resolveDeadEnd(stack)
			from, to := edges[edge].from, edges[edge.next()].from
			coder = coder.after(&vertices[from]).after(&vertices[to])
			fifo.push(p, edges[edge].opposite, to, from)
			stack = append(stack, edges[edge].opposite)
		}
		p.emitted[edge.triangle()] = true
		ab, bc, ca := edges[edge], edges[edge.next()], edges[edge.prev()]
		a, b, c := &vertices[ab.from], &vertices[bc.from], &vertices[ca.from]
		coder = coder.after(c)
		out[0], out[1], out[2] = uint32(a.number), uint32(b.number), uint32(c.number)
		a.liveTriangles--
		b.liveTriangles--
		c.liveTriangles--

		fifo.push(p, bc.opposite, ca.from, bc.from)
		fifo.push(p, ca.opposite, ab.from, ca.from)
		stack = append(stack, bc.opposite)[:len(stack)+int(fifo.open>>1&1)]
		stack = append(stack, ca.opposite)[:len(stack)+int(fifo.open&1)]
		// A vertex's last triangle needs no scoring.
		edge = outside
		if a.liveTriangles == 1 && fifo.open&1 != 0 {
			edge = ca.opposite
		} else if b.liveTriangles == 1 && fifo.open&2 != 0 {
			edge = bc.opposite
		}
	}
}
