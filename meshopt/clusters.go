package meshopt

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

// A gate is an edge that has entered the edge FIFO, as a half-edge of the triangle on its far side.
type gate struct {
	edge     corner
	pushedAt int32
	a, b, c  uint32 // that triangle's vertices, from the edge on
}

type clusterer struct {
	patch
	coder      vertexCoder
	edgeClock  int32 // the pushes to the edge FIFO so far
	firstFresh int   // the gates before this have left the FIFO, and are a dead-end stack
}

// orderAsClusters writes the triangles to out, with the numbers that their vertices have in the mesh.
func (p *patch) orderAsClusters(out []uint32) {
	for v, index := range p.global {
		p.vertices[v].number = int32(index)
	}
	o := clusterer{patch: *p}
	o.gates = o.gates[:0] // oldest first; some lead to triangles that have since been emitted
	for g := (gate{}); len(out) >= 3; out = out[3:] {
		if g.edge == outside {
			g = o.bestGate()
		}
		o.emitted[g.edge.triangle()] = true
		a, b, c := &o.vertices[g.a], &o.vertices[g.b], &o.vertices[g.c]
		o.coder = o.coder.after(c)
		out[0], out[1], out[2] = uint32(a.number), uint32(b.number), uint32(c.number)
		a.liveTriangles--
		b.liveTriangles--
		c.liveTriangles--

		o.edgeClock += 2
		aroundB := o.gateAt(o.edges[g.edge.next()].opposite, o.edgeClock-1)
		aroundA := o.gateAt(o.edges[g.edge.prev()].opposite, o.edgeClock)
		switch { // a vertex's last triangle needs no scoring
		case a.liveTriangles == 1 && o.isLive(aroundA):
			g = aroundA
			o.push(aroundB)
		case b.liveTriangles == 1 && o.isLive(aroundB):
			g = aroundB
			o.push(aroundA)
		default:
			g.edge = outside
			o.push(aroundB)
			o.push(aroundA)
		}
	}
	p.gates = o.gates
}

func (p *patch) gateAt(edge corner, pushedAt int32) gate {
	return gate{edge, pushedAt, p.edges[edge].from, p.edges[edge.next()].from, p.edges[edge.prev()].from}
}

func (o *clusterer) isLive(g gate) bool { return !o.emitted[g.edge.triangle()] }

// push keeps a gate if its triangle is live, without a branch.
func (o *clusterer) push(g gate) {
	o.gates = append(o.gates, g)[:len(o.gates)+int(oneIf[uint32](o.isLive(g)))]
}

// bestGate returns the best gate in the edge FIFO, or else restarts. It drops those that are no longer live.
func (o *clusterer) bestGate() gate {
	for o.firstFresh < len(o.gates) && o.edgeClock-o.gates[o.firstFresh].pushedAt >= edgeWindow {
		o.firstFresh++
	}
	gates, vertices, kept := o.gates[o.firstFresh:], o.vertices, int32(0)
	best := int32(0) // a score, and below it a place; ties go to the younger
	for _, g := range gates {
		c := &vertices[g.c]
		delta := c.number - o.coder.last
		ways := oneIf[int32](uint32(delta+64) < 128) + 2*oneIf[int32](o.coder.clock-c.pushedAt < vertexWindow) + 4*oneIf[int32]((delta+1)&^2 == 0)
		score := apexScores[ways&7] + valenceScores[min(vertices[g.a].liveTriangles, 7)&7] + valenceScores[min(vertices[g.b].liveTriangles, 7)&7]
		isLive := oneIf[int32](o.isLive(g))
		best = max(best, (score<<4|kept)&-isLive)
		gates[kept] = g
		kept += isLive
	}
	o.gates = o.gates[:o.firstFresh+int(kept)]
	if kept == 0 {
		return o.restart()
	}
	return gates[best&15]
}

// restart returns a gate to a triangle that has no edge in the FIFO, and encodes that edge's ends.
func (o *clusterer) restart() gate {
	edge := outside
	for o.firstFresh > 0 && o.emitted[edge.triangle()] {
		o.firstFresh--
		edge = o.gates[o.firstFresh].edge
	}
	o.gates = o.gates[:o.firstFresh]
	if o.emitted[edge.triangle()] {
		edge = o.nextIsland()
	}
	o.edgeClock++
	o.push(o.gateAt(o.edges[edge].opposite, o.edgeClock))
	g := o.gateAt(edge, o.edgeClock)
	o.coder = o.coder.after(&o.vertices[g.a]).after(&o.vertices[g.b])
	return g
}
