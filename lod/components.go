package lod

import (
	"context"

	"github.com/thor-world/thorctl/internal/base/memory"
	"github.com/thor-world/thorctl/internal/base/parallel"
	"github.com/thor-world/thorctl/internal/base/vecmath"
)

// Pruning of connected components. Collapses alone leave every screw and speck with
// a few triangles, and must then wreck the rest to reach the count. So removing a
// whole component has a cost too: that of its distance from the nearest much larger
// component, which will outlast it.

const (
	componentWeight = 0.25 // from the square of its worst distance to the mean
	largerFactor    = 2    // how many times its radius makes a component much larger
)

// A component is a connected part of the mesh.
type component struct {
	point  uint32  // one of them
	radius float32 // in its largest pose
	area   float32
	stays  bool // in every level

	isElement bool   // of an aggregate
	triangles uint32 // in the original; counted only where there may be an aggregate

	// removalError bounds the distance from any part of it to a much larger component.
	// The radius stands in for it, and it is measured only once that looks cheap.
	removalError float32
	measured     bool
}

// A componentSet is empty if the mesh has only one component.
type componentSet struct {
	list    []component
	ofPoint []uint32
	runs    []uint32 // where each short run of points of one component starts, and last their count
	centres [][]vec  // by pose, as in positionsIn, and then by component

	hasElements bool
}

// A pointForest is a union-find in which a parent is lower than its children.
type pointForest []uint32

func (parent pointForest) find(p uint32) uint32 {
	for parent[p] != p {
		parent[p] = parent[parent[p]]
		p = parent[p]
	}
	return p
}

// join takes the faces of a call from forEachFace. One that straddles its range waits for the second.
func (parent pointForest) join(all []face, faces []uint32, owned pointRange) {
	for _, t := range faces {
		if point := &all[t].point; max(point[0], point[1], point[2]) < owned.hi {
			a, b, c := parent.find(point[0]), parent.find(point[1]), parent.find(point[2])
			lowest := min(a, b, c)
			parent[a], parent[b], parent[c] = lowest, lowest, lowest
		}
	}
}

// components takes over the forest's memory.
func (parent pointForest) components(ctx context.Context) componentSet {
	found := componentSet{ofPoint: parent}
	for p, above := range parent {
		if above == uint32(p) {
			found.ofPoint[p] = uint32(len(found.list))
			found.list = append(found.list, component{point: above})
		} else {
			found.ofPoint[p] = found.ofPoint[above]
		}
	}
	if len(found.list) < 2 {
		return componentSet{}
	}
	found.runs = parallel.Select(ctx, len(parent)+1, func(p int) bool {
		return p%blockPoints == 0 || p == len(parent) || parent[p] != parent[p-1]
	})
	return found
}

// summarize describes each run of points on every core, and then adds those up in order.
func summarize[T any](ctx context.Context, set *componentSet, describe func(points pointRange) T, add func(component uint32, part T)) {
	parts := memory.Make[T](len(set.runs) - 1)
	parallel.Ranges(ctx, len(parts), parallel.Blocks(parallel.Grain*len(parts), len(set.ofPoint)), func(lo, hi int) {
		for i := lo; i < hi; i++ {
			parts[i] = describe(pointRange{set.runs[i], set.runs[i+1]})
		}
	})
	for i, part := range parts {
		add(set.ofPoint[set.runs[i]], part)
	}
}

// measureComponents finds their bounds and areas. It needs the points' areas and flags.
func (s *simplifier) measureComponents(ctx context.Context) {
	set := &s.components
	if len(set.list) == 0 {
		return
	}
	for k := range len(s.poses) + 1 {
		set.centres = append(set.centres, set.enclose(ctx, s.positionsIn(k)))
	}
	type patch struct {
		area  float32
		stays bool
	}
	summarize(ctx, set, func(r pointRange) (sum patch) {
		for p := r.lo; p < r.hi; p++ {
			sum.area += s.points[p].area
			sum.stays = sum.stays || s.flags[p]&locked != 0 || s.faceAt[p] == none
		}
		return sum
	}, func(i uint32, part patch) {
		c := &set.list[i]
		c.area += part.area
		c.removalError = max(c.removalError, c.radius)
		if part.stays {
			c.stays, c.removalError, c.measured = true, infinity, true
		}
	})
	s.markElements()
}

func (set *componentSet) boxes(ctx context.Context, positions []position) []box {
	boxes := memory.Repeat(vecmath.EmptyBox[float32](), len(set.list))
	summarize(ctx, set, func(r pointRange) box {
		low, high := positions[r.lo].xyz, positions[r.lo].xyz
		for _, p := range positions[r.lo+1 : r.hi] {
			low, high = lower(low, p.xyz), higher(high, p.xyz)
		}
		return box{Min: low, Max: high}
	}, func(i uint32, part box) { boxes[i] = boxes[i].Union(part) })
	return boxes
}

// enclose returns the components' centres in one pose, and grows their radii to suit it.
func (set *componentSet) enclose(ctx context.Context, positions []position) []vec {
	boxes := set.boxes(ctx, positions)
	centres := memory.Make[vec](len(boxes))
	for i, box := range boxes {
		centres[i] = box.Centre()
		set.list[i].radius = max(set.list[i].radius, box.Max.Sub(centres[i]).Len())
	}
	return centres
}

// rankComponent sets its cost, which depends on the error limit.
func (s *simplifier) rankComponent(i int) {
	c, cost := &s.components.list[i], &s.cost[len(s.points)+i]
	*cost = infinity
	if squared := float32(c.removalError * c.removalError); squared <= s.squaredErrorLimit {
		*cost = min(float32(squared*componentWeight*max(areaWeight(c.area), s.estimateScale)), infinity)
	}
}

// pruneComponents removes the pass's candidates whose measured cost is still
// within its threshold.
func (s *simplifier) pruneComponents(ctx context.Context, pass passPlan, target int) {
	costs := s.cost[len(s.points):]
	chosen := pass.candidates(costs, 0, len(costs))
	parallel.Ranges(ctx, len(chosen), 64, func(lo, hi int) {
		for _, i := range chosen[lo:hi] {
			if c := &s.components.list[i]; !c.measured {
				c.removalError = s.removalError(i)
				c.measured = true
				s.rankComponent(int(i))
			}
		}
	})
	for _, i := range chosen {
		if c := &s.components.list[i]; costs[i] <= pass.threshold && s.triangleCount > target {
			s.removeComponent(c.point)
			c.removalError = infinity
			costs[i] = infinity
		}
	}
}

func (s *simplifier) removalError(i uint32) float32 {
	small, centres := &s.components.list[i], s.components.centres
	worst := s.distanceToLarger(small, &s.surface, centres[len(s.poses)][i])
	for k := 0; k < len(s.poses) && worst < infinity; k++ {
		worst = max(worst, s.distanceToLarger(small, s.inPose(&s.poses[k]), centres[k][i]))
	}
	return worst
}

// distanceToLarger bounds the distance from any part of a component to a much larger one, in one pose.
func (s *simplifier) distanceToLarger(small *component, posed *surface, centre vec) float32 {
	// Without a limit, each leaf of a model of a tree would search all the foliage.
	searchRadius := max(4*small.radius, s.box.LongestSide()/64)
	query := closestQuery{
		surface: posed,
		p:       centre,
		best:    surfacePoint{closestPoint{squared: searchRadius * searchRadius}, s.faceAt[small.point]},
		filter: func(t uint32) bool {
			return s.components.list[s.components.ofPoint[s.faces[t].point[0]]].radius > largerFactor*small.radius
		},
	}
	found := query.run()
	if found.squared >= searchRadius*searchRadius {
		return infinity
	}
	return vecmath.Sqrt(found.squared) + small.radius
}

// removeComponent flood-fills from a point, or from the one that it has collapsed into.
func (s *simplifier) removeComponent(p uint32) {
	for s.points[p].collapsedTo != none {
		p = s.points[p].collapsedTo
	}
	for stack := []uint32{p}; len(stack) > 0; {
		p, stack = stack[len(stack)-1], stack[:len(stack)-1]
		for corner := range s.liveCorners(p) {
			t := &s.triangles[corner/4]
			stack = append(stack, t.point[:]...)
			t.point[0] = none
			s.triangleCount--
		}
		s.points[p].live = false
		s.points[p].blockedBy = notBlocked
		s.cost[p] = infinity
	}
}
