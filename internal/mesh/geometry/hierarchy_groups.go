package geometry

import (
	"context"
	"iter"
	"math"
	"slices"

	"github.com/thor-world/thorctl/internal/base/lanes"
	"github.com/thor-world/thorctl/internal/base/memory"
	"github.com/thor-world/thorctl/internal/base/parallel"
	"github.com/thor-world/thorctl/internal/base/vecmath"
	"github.com/thor-world/thorctl/internal/mesh/morton"
	"github.com/thor-world/thorctl/internal/scene"
)

// Groups are the leaves of a k-d tree, each of whose planes crosses as few triangles as it can
// while staying near the median. That keeps locked borders short, and it keeps them off the
// last tier's, which are still dense. A border that stayed put would grow denser every round.

// A group is a compact part of a tier.
type group struct {
	primitives []uint32
	runs       []run
	isOnBorder func(vertex uint32) bool // whether another group has its point
}

// groupsOf divides a tier, and counts the Outputs of its sources. Neighbours come together.
func (p *Pager) groupsOf(ctx context.Context, t *tier) []group {
	k := newPartitioner(ctx, t.vertices.steps, p.asTriangles(t.piece))
	members := k.leaves(ctx)
	isOnBorder := func(uint32) bool { return false }
	if len(members) > 1 && p.Format.Mode == scene.Triangles {
		isOnBorder = borderOf(ctx, t.piece, members)
	}
	groups := make([]group, len(members))
	parallel.For(ctx, len(groups), func(i int) {
		runs := t.runsOf(members[i])
		if t.sources != nil && len(groups) > 1 { // or else no box decides on much
			runs = k.splitHollowRuns(members[i], runs)
		}
		groups[i] = group{members[i], runs, isOnBorder}
	})
	for _, g := range groups {
		for _, r := range g.runs {
			if r.source != nil {
				r.source.Outputs += uint32(parallel.Blocks(r.count, pageSize))
			}
		}
	}
	return groups
}

type partitioner struct {
	positions []vec
	corners   [][3]uint32
	clusters  []box // around each clusterSize triangles, which lie together, so that few need be read
}

const clusterSize = 64

func newPartitioner(ctx context.Context, positions []float32, indices []uint32) partitioner {
	k := partitioner{lanes.Vectors(positions), lanes.Triples(indices), memory.Make[box](parallel.Blocks(len(indices), 3*clusterSize))}
	parallel.Ranges(ctx, len(k.clusters), parallel.Grain/clusterSize, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			around := vecmath.EmptyBox[float32]()
			for _, v := range indices[3*clusterSize*i : min(3*clusterSize*(i+1), len(indices))] {
				around.Add(k.positions[v])
			}
			k.clusters[i] = around
		}
	})
	return k
}

// leaves returns the numbers of each group's triangles, in rising order.
func (k partitioner) leaves(ctx context.Context) [][]uint32 {
	triangles := memory.Make[uint32](len(k.corners))
	for t := range triangles {
		triangles[t] = uint32(t)
	}
	return k.bisect(ctx, triangles, memory.Make[uint32](len(triangles)))
}

func (k partitioner) bisect(ctx context.Context, triangles, scratch []uint32) [][]uint32 {
	if len(triangles) <= groupSize || ctx.Err() != nil {
		return [][]uint32{triangles}
	}
	axis, plane := k.choosePlane(triangles)
	middle := k.partition(ctx, triangles, scratch, axis, plane)
	if min(middle, len(triangles)-middle) < len(triangles)/8 { // most are in one place
		middle = len(triangles) / 2
		slices.Sort(triangles)
	}
	var below, above [][]uint32
	parallel.Do(ctx,
		func() { below = k.bisect(ctx, triangles[:middle], scratch[:middle]) },
		func() { above = k.bisect(ctx, triangles[middle:], scratch[middle:]) },
	)
	return append(below, above...)
}

// partition moves the triangles whose middles are below a plane to the front, and returns how many there are. It is stable.
func (k partitioner) partition(ctx context.Context, items, scratch []uint32, axis int, plane float32) (count int) {
	// Each block's low items stay at its front, and its others go to the scratch.
	lows := parallel.Map(ctx, len(items), parallel.Grain, func(lo, hi int) int {
		low, high := items[lo:lo], scratch[lo:lo]
		for _, t := range items[lo:hi] {
			cluster := &k.clusters[t/clusterSize]
			from, to := component(cluster.Min, axis), component(cluster.Max, axis)
			if from < plane && plane <= to {
				from, to = k.extent(t, axis)
			}
			if from+to < plane+plane {
				low = append(low, t)
			} else {
				high = append(high, t)
			}
		}
		return len(low)
	})
	for block, n := range lows {
		count += copy(items[count:], items[block*parallel.Grain:][:n])
	}
	end := count
	for block, n := range lows {
		lo := block * parallel.Grain
		end += copy(items[end:], scratch[lo:min(lo+parallel.Grain, len(items))-n])
	}
	return count
}

func (k partitioner) extent(t uint32, axis int) (low, high float32) {
	v := &k.corners[t]
	a, b, c := component(k.positions[v[0]], axis), component(k.positions[v[1]], axis), component(k.positions[v[2]], axis)
	return min(a, b, c), max(a, b, c)
}

func component(v vec, axis int) float32 {
	switch axis {
	case 0:
		return v.X
	case 1:
		return v.Y
	}
	return v.Z
}

const (
	medianSamples = 512
	// A plane crosses about the square root of the triangles. So many of those are in the sample.
	crossingSamples = 48
	planeChoices    = 32
	minShare        = 0.36 // of the triangles, on either side of a plane
)

// strided yields about count of some triangles. Its odd stride keeps it from following the pairs of a grid.
func strided(triangles []uint32, count int) iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		for i, stride := 0, len(triangles)/count|1; i < len(triangles) && yield(triangles[i]); {
			i += stride
		}
	}
}

func (k partitioner) choosePlane(triangles []uint32) (axis int, plane float32) {
	box := vecmath.EmptyBox[float32]()
	for t := range strided(triangles, medianSamples) {
		box.Add(k.positions[k.corners[t][0]])
	}
	sides := box.Max.Sub(box.Min).Array()
	axis = slices.Index(sides[:], slices.Max(sides[:]))
	var centres []float64
	for t := range strided(triangles, medianSamples) {
		low, high := k.extent(t, axis)
		centres = append(centres, (float64(low)+float64(high))/2)
	}
	slices.Sort(centres)
	margin := int(minShare * float64(len(centres)))
	first := centres[margin]
	spacing := (centres[len(centres)-1-margin] - first) / planeChoices
	if spacing == 0 {
		return axis, float32(first)
	}

	// A plane's crossings are the sum of the changes up to it.
	var changes [planeChoices + 2]int
	planeAbove := func(x float32) int { return int(min(max((float64(x)-first)/spacing+1, 0), planeChoices+1)) }
	last := first + float64(planeChoices*spacing)
	for t := range strided(triangles, crossingSamples*int(math.Sqrt(float64(len(triangles))))) {
		if cluster := &k.clusters[t/clusterSize]; float64(component(cluster.Max, axis)) < first || float64(component(cluster.Min, axis)) > last {
			continue
		}
		low, high := k.extent(t, axis)
		changes[planeAbove(low)]++
		changes[planeAbove(high)]--
	}
	best, least, crossings := 0, math.MaxInt, 0
	for i := range planeChoices + 1 {
		crossings += changes[i]
		offCentre := max(i-planeChoices/2, planeChoices/2-i)
		if cost := (crossings + 1) * (4*planeChoices + offCentre); cost < least {
			best, least = i, cost
		}
	}
	return axis, float32(first + float64(float64(best)*spacing))
}

// borderOf returns a function that reports whether several groups have a vertex's point. members has each group's triangles.
func borderOf(ctx context.Context, from *piece, members [][]uint32) func(vertex uint32) bool {
	order, starts := morton.Vertices(ctx, from.vertices.steps)
	pointOf := memory.Make[uint32](len(order))
	parallel.Ranges(ctx, len(starts)-1, parallel.Grain, func(lo, hi int) {
		for point := lo; point < hi; point++ {
			for _, v := range order[starts[point]:starts[point+1]] {
				pointOf[v] = uint32(point)
			}
		}
	})
	const unowned, several = 0, math.MaxUint32
	owners := memory.Make[uint32](len(starts) - 1) // otherwise a group's number, plus one
	for g, triangles := range members {
		for _, t := range triangles {
			for _, v := range from.indices[3*int(t):][:3] {
				if owner := &owners[pointOf[v]]; *owner == unowned {
					*owner = uint32(g + 1)
				} else if *owner != uint32(g+1) {
					*owner = several
				}
			}
		}
	}
	return func(v uint32) bool { return owners[pointOf[v]] == several }
}
