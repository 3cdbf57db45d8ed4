package geometry

import (
	"context"
	"math"
	"slices"
	"sync/atomic"

	"github.com/thor-world/thorctl/internal/base/lanes"
	"github.com/thor-world/thorctl/internal/base/memory"
	"github.com/thor-world/thorctl/internal/base/parallel"
	"github.com/thor-world/thorctl/internal/base/vecmath"
	"github.com/thor-world/thorctl/internal/format/soup"
	"github.com/thor-world/thorctl/internal/scene"
)

// An outline is the points on a mesh's open edges, which are those that only one triangle has.
type outline []outlinePoint

type outlinePoint struct {
	at       vecmath.Vec3f
	inward   vecmath.Vec3f // across its open edges, into the mesh
	shortest float32       // of those edges
	next     uint32        // the point at the other end of one of them
}

func outlineOf(ctx context.Context, primitives []*scene.Primitive) outline {
	var points []vecmath.Vec3f
	type edge struct {
		from, to uint32 // into points
		apex     vecmath.Vec3f
	}
	var edges []edge
	for _, p := range primitives {
		positions, pointOf := p.Positions(), openPoints(ctx, p, &points)
		for t := p.Indices; len(t) >= 3 && pointOf != nil; t = t[3:] {
			for k, v := range t[:3] {
				if from, to := pointOf[v], pointOf[t[(k+1)%3]]; from != closed && to != closed && from != to {
					edges = memory.Append(edges, edge{from, to, vecmath.At(positions, int(t[(k+2)%3]))})
				}
			}
		}
	}
	// Primitives may close each other's edges.
	pointOf, firsts := soup.Weld(ctx, len(points), func(i int) soup.VertexKey { return soup.PositionKey(points[i]) })
	edgeOf, distinct := soup.Weld(ctx, len(edges), func(i int) soup.VertexKey {
		a, b := pointOf[edges[i].from], pointOf[edges[i].to]
		return soup.VertexKey{A: min(a, b), B: max(a, b)}
	})
	uses := memory.Make[uint32](len(distinct))
	for _, e := range edgeOf {
		uses[e]++
	}

	var found outline
	numbers := memory.Repeat[uint32](closed, len(firsts))
	add := func(point, next uint32, inward vecmath.Vec3f, length float32) uint32 {
		number := &numbers[pointOf[point]]
		if *number == closed {
			*number = uint32(len(found))
			found = memory.Append(found, outlinePoint{at: points[point], shortest: length, next: next})
		}
		p := &found[*number]
		p.inward, p.shortest = p.inward.Add(inward), min(p.shortest, length)
		return *number
	}
	for i, e := range edges {
		if uses[edgeOf[i]] > 1 {
			continue
		}
		start := points[e.from].Float64()
		along := points[e.to].Float64().Sub(start)
		inward, length := along.Cross(e.apex.Float64().Sub(start)).Cross(along).Unit().Float32(), float32(along.Len())
		from := add(e.from, closed, inward, length)
		to := add(e.to, from, inward, length)
		found[from].next = to
	}
	return found
}

// closed stands for a point that has no open edge.
const closed = math.MaxUint32

// openPoints appends the points at which a primitive has open edges to a list, and returns
// each vertex's place there. It returns nil if there are none. See edgeBalances.
func openPoints(ctx context.Context, p *scene.Primitive, points *[]vecmath.Vec3f) []uint32 {
	if p.TriangleCount() == 0 || isClosed(ctx, p) {
		return nil
	}
	positions := p.Positions()
	keyOf := func(v uint32) soup.VertexKey { return soup.PositionKey(vecmath.At(positions, int(v))) }
	hash, balance := memory.Make[uint64](p.VertexCount()), memory.Make[uint64](p.VertexCount())
	parallel.Ranges(ctx, len(hash), parallel.Grain, func(lo, hi int) {
		for v := lo; v < hi; v++ {
			hash[v] = keyOf(uint32(v)).Hash()
		}
	})
	addEdgeBalances(balance, hash, p.Indices)
	// Most vertices are closed by their own triangles, so only the others are welded.
	unbalanced := parallel.Select(ctx, len(balance), func(v int) bool { return balance[v] != 0 })
	pointOf, firsts := soup.Weld(ctx, len(unbalanced), func(i int) soup.VertexKey { return keyOf(unbalanced[i]) })
	sums := memory.Make[uint64](len(firsts))
	for i, v := range unbalanced {
		sums[pointOf[i]] += balance[v]
	}
	if !slices.ContainsFunc(sums, func(sum uint64) bool { return sum != 0 }) {
		return nil
	}
	places := memory.Repeat[uint32](closed, len(balance))
	for i, v := range unbalanced {
		switch first := unbalanced[firsts[pointOf[i]]]; {
		case sums[pointOf[i]] == 0:
		case first == v:
			places[v] = uint32(len(*points))
			*points = memory.Append(*points, vecmath.At(positions, int(v)))
		default:
			places[v] = places[first]
		}
	}
	return places
}

// isClosed reports whether each edge has one that runs the other way. It sums a hash of the edges that
// changes its sign with their direction, which needs no weld. One open mesh in 2³⁰ passes for closed.
func isClosed(ctx context.Context, p *scene.Primitive) bool {
	triangles, positions := lanes.Triples(p.Indices), lanes.Vectors(p.Positions())
	var total atomic.Uint32
	parallel.Ranges(ctx, len(triangles), parallel.Grain, func(lo, hi int) {
		var hashes lanes.Uints
		var sum uint32
		for batch := range slices.Chunk(triangles[lo:hi], lanes.Max) {
			hashEdges(len(batch), &hashes, batch, positions)
			for _, hash := range hashes[:len(batch)] {
				sum += hash
			}
		}
		total.Add(sum)
	})
	return total.Load() == 0
}

//vectorize:kernel
func hashEdgesAt(i int, hashes *lanes.Uints, triangles [][3]uint32, positions []vec) {
	a, p := twoHashes(positions[triangles[i][0]])
	b, q := twoHashes(positions[triangles[i][1]])
	c, r := twoHashes(positions[triangles[i][2]])
	hashes[i] = a*(q-r) + b*(r-p) + c*(p-q)
}

func twoHashes(p vec) (first, second uint32) {
	first = positionHash(p)
	first ^= first >> 16
	second = first * 0x7feb352d
	return first, second ^ second>>15
}

// corners returns the points that reach furthest in some directions, which for a tile are its corners.
func (o outline) corners() (corners []uint32) {
	for i := range 27 {
		// Along the axes and the diagonals. The tilt settles the tie on a straight side for one of its ends.
		direction := vecmath.V(float64(i%3-1), float64(i/3%3-1), float64(i/9-1))
		if squared := direction.Dot(direction); squared != 1 && squared != 3 {
			continue
		}
		direction = direction.Add(vecmath.V(0.011, 0.017, 0.029))
		best, most := 0, math.Inf(-1)
		for n := range o {
			if reach := o[n].at.Float64().Dot(direction); reach > most {
				best, most = n, reach
			}
		}
		corners = append(corners, uint32(best))
	}
	slices.Sort(corners)
	return slices.Compact(corners)
}
