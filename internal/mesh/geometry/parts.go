package geometry

import (
	"context"
	"math"
	"math/bits"
	"slices"

	"github.com/thor-world/thorctl/internal/base/memory"
	"github.com/thor-world/thorctl/internal/base/parallel"
	"github.com/thor-world/thorctl/internal/format/soup"
	"github.com/thor-world/thorctl/internal/mesh/morton"
)

// Triangles are of one connected part if they share a position, but to weld every vertex costs more than
// all else that chooses a lattice. So they are first joined into pieces, as far as that is cheap. A part
// keeps its area if each of its pieces does, and only one that does not needs its neighbours found.
type parts struct {
	positions []vec
	pieceOf   []uint32       // by vertex
	joined    soup.UnionFind // of pieces
	searched  []bool         // by piece: whether it is joined to all its neighbours
	searches  int
}

func newParts(ctx context.Context, positions []vec, triangles [][3]uint32) *parts {
	parents := soup.UnionFind(memory.Make[uint32](len(positions)))
	// Most files use their vertices in order. So each range of triangles owns those from its first
	// to the next range's, and leaves for afterwards the triangles that have others.
	const size = 4 * parallel.Grain
	starts := make([]uint32, parallel.Blocks(len(triangles), size), parallel.Blocks(len(triangles), size)+1)
	for i := 1; i < len(starts); i++ {
		starts[i] = max(starts[i-1], triangles[i*size][0])
	}
	starts = append(starts, uint32(len(positions)))
	straddling := parallel.Map(ctx, len(triangles), size, func(lo, hi int) [][3]uint32 {
		first, end := starts[lo/size], starts[lo/size+1]
		linkRepeats(parents, positions, int(first), int(end))
		return memory.Keep(joinCorners(parents, triangles[lo:hi], first, end))
	})
	for _, rest := range straddling {
		joinCorners(parents, rest, 0, uint32(len(positions)))
	}
	count := len(soup.Compact(parents))
	return &parts{positions: positions, pieceOf: parents, joined: soup.NewUnionFind(count), searched: memory.Make[bool](count)}
}

// joinCorners joins those of the triangles whose vertices are from first up to end, and returns the others.
func joinCorners(parents soup.UnionFind, triangles [][3]uint32, first, end uint32) (others [][3]uint32) {
	for i := range triangles {
		t := &triangles[i]
		if max(t[0]-first, t[1]-first, t[2]-first) >= end-first {
			others = append(others, *t)
			continue
		}
		a, b, c := parents[parents[t[0]]], parents[parents[t[1]]], parents[parents[t[2]]]
		if (parents[a]^a)|(parents[b]^b)|(parents[c]^c) != 0 { // seldom, so the branch can be predicted
			a, b, c = parents.Find(a), parents.Find(b), parents.Find(c)
		}
		root := morton.Lowest(a, b, c)
		parents[a], parents[b], parents[c] = root, root, root
		parents[t[0]], parents[t[1]], parents[t[2]] = root, root, root
	}
	return others
}

var recentVertices memory.Pool[[]uint32]

// linkRepeats gives each vertex of a range, as its parent, a recent one at its position, or else itself.
func linkRepeats(parents []uint32, positions []vec, lo, hi int) {
	table := recentVertices.Get()
	defer recentVertices.Put(table)
	tableBits := min(bits.Len(uint(hi-lo)), 14)
	*table = memory.Zeroed(*table, 1<<tableBits)
	recent := *table
	for v := lo; v < hi; v++ {
		slot := &recent[positionHash(positions[v])>>((32-tableBits)&31)]
		parents[v] = uint32(v)
		if other := lo + int(*slot); positions[other] == positions[v] {
			parents[v] = parents[other]
		}
		*slot = uint32(v - lo)
	}
}

// keepAreas reports whether each part does, given the areas of the pieces before and after a change.
func (p *parts) keepAreas(ctx context.Context, before, after []float64) bool {
	type change struct{ before, after float64 }
	for {
		sums := memory.Make[change](len(before))
		for piece := range before {
			sum := &sums[p.joined.Find(uint32(piece))]
			sum.before += before[piece]
			sum.after += after[piece]
		}
		kept, wanted := true, memory.Make[bool](len(before))
		for piece := range before {
			if sum := sums[p.joined.Find(uint32(piece))]; math.Abs(sum.after-sum.before) > areaTolerance*sum.before {
				kept = kept && sum.before == 0
				wanted[piece] = !p.searched[piece]
			}
		}
		if !slices.Contains(wanted, true) {
			return kept
		}
		p.joinNeighbours(ctx, wanted)
	}
}

// maxSearches is how often the vertices are searched for some pieces, before they are for all.
const maxSearches = 3

// joinNeighbours joins the wanted pieces to all that share a position with them.
func (p *parts) joinNeighbours(ctx context.Context, wanted []bool) {
	p.searches++
	for piece := range wanted {
		wanted[piece] = wanted[piece] || p.searches > maxSearches
		p.searched[piece] = p.searched[piece] || wanted[piece]
	}
	own := p.selectVertices(ctx, func(selected []uint32, lo, hi int) []uint32 {
		for v, piece := range p.pieceOf[lo:hi] {
			if wanted[piece] {
				selected = append(selected, uint32(lo+v))
			}
		}
		return selected
	})
	// A Bloom filter of their positions spares most other vertices the weld.
	filterBits := min(bits.Len(uint(len(own)))+6, 24)
	filter, shift := make([]uint64, 1<<filterBits/64), (32-filterBits)&31
	for _, v := range own {
		bit := positionHash(p.positions[v]) >> shift
		filter[bit/64] |= 1 << (bit % 64)
	}
	near := p.selectVertices(ctx, func(selected []uint32, lo, hi int) []uint32 {
		for v, position := range p.positions[lo:hi] {
			if bit := positionHash(position) >> (shift & 31); filter[bit/64]>>(bit%64)&1 != 0 {
				selected = append(selected, uint32(lo+v))
			}
		}
		return selected
	})
	pointOf, firsts := soup.Weld(ctx, len(near), func(i int) soup.VertexKey { return soup.PositionKey(p.positions[near[i]]) })
	for i, v := range near {
		p.joined.Union(p.pieceOf[v], p.pieceOf[near[firsts[pointOf[i]]]])
	}
}

// selectVertices returns those that appendRange selects from each range.
func (p *parts) selectVertices(ctx context.Context, appendRange func(selected []uint32, lo, hi int) []uint32) []uint32 {
	return memory.Concat(parallel.Map(ctx, len(p.positions), parallel.Grain, func(lo, hi int) []uint32 {
		return memory.Keep(appendRange(nil, lo, hi))
	})...)
}
