package meshopt

// Where the vertices are still to be numbered, the triangles go in long strips, each beside the last.
// Old vertices then come up in the order in which they were made, which the triangle codec encodes
// for nothing, and each new one is near the one before, which suits the attribute codec.
//
// A strip turns about the old vertex that it reached last, until that has no triangle left. The
// stack of edges that it passes is the dead-end stack of Sander, Nehab and Barczak, "Fast Triangle
// Reordering for Vertex Locality and Reduced Overdraw" (2007).

// orderAsStrips numbers the vertices by first use, and writes the triangles to out.
func (p *patch) orderAsStrips(out []uint32) {
	edges, emitted, vertices := p.edges, p.emitted, p.vertices
	stack := p.stack[:0]
	var coder vertexCoder
	edge, side := outside, uint32(1)
	for ; len(out) >= 3; out = out[3:] {
		isDeadEnd := emitted[edge.triangle()]
		if isDeadEnd {
			edge, stack = p.resolveDeadEnd(stack)
		}
		emitted[edge.triangle()] = true
		bc, ca := edges[edge.next()], edges[edge.prev()]
		a, b, c := &vertices[edges[edge].from], &vertices[bc.from], &vertices[ca.from]
		if isDeadEnd || a.number|b.number == noNumber { // as after a false pair
			coder = coder.after(a).after(b)
			stack = append(stack, edges[edge].opposite)
		}
		coder = coder.after(c)
		out[0], out[1], out[2] = uint32(a.number), uint32(b.number), uint32(c.number)
		a.liveTriangles--
		b.liveTriangles--
		c.liveTriangles--

		// A side is 1 for going on around a, and 0 for b. The strip turns back at a border,
		// and steps aside rather than leave a vertex with one triangle.
		aroundA, aroundB := ca.opposite, bc.opposite
		side = overrule(side, a.number == coder.last, b.number == coder.last)
		side ^= oneIf[uint32](choose(side, aroundA, aroundB) == outside)
		step := overrule(side, a.liveTriangles == 1, b.liveTriangles == 1)
		step = overrule(step, emitted[aroundB.triangle()], emitted[aroundA.triangle()])
		edge = choose(step, aroundA, aroundB)
		passed := choose(step, aroundB, aroundA)
		stack = append(stack, passed)[:len(stack)+int(oneIf[uint32](!emitted[passed.triangle()]))]
	}
}

// overrule returns 1 if only forOne holds, 0 if only forZero does, and otherwise the choice.
func overrule(choice uint32, forOne, forZero bool) uint32 {
	return (choice + oneIf[uint32](forOne) + oneIf[uint32](!forZero)) >> 1
}

// choose takes no branch, which the processor could not predict.
func choose(choice uint32, ifOne, ifZero corner) corner {
	return ifZero ^ (ifOne^ifZero)&-corner(choice)
}

// resolveDeadEnd pops the stack down to an edge of a live triangle, or else starts an island.
func (p *patch) resolveDeadEnd(stack []corner) (edge corner, rest []corner) {
	for n := len(stack) - 1; n >= 0; n-- {
		if !p.emitted[stack[n].triangle()] {
			return stack[n], stack[:n]
		}
	}
	return p.nextIsland(), stack[:0]
}
