package gltf

import (
	"cmp"
	"slices"
)

// parents returns each node's parent, or -1, once it is sure that they form trees.
func (r *reader) parents() ([]int, error) {
	// A cycle that hangs from a root also gives a node two parents. Following
	// both the first and the last parent of each names it for what it is.
	first, last := slices.Repeat([]int{-1}, len(r.Nodes)), slices.Repeat([]int{-1}, len(r.Nodes))
	var shared error
	for index := range r.Nodes {
		for _, child := range r.Nodes[index].Children {
			if err := r.checkRef(item{"nodes", index}, "nodes", child, len(r.Nodes)); err != nil {
				return nil, err
			}
			if first[child] < 0 {
				first[child] = index
			} else if shared == nil {
				shared = r.twoParents(child, item{"nodes", first[child]}, item{"nodes", index})
			}
			last[child] = index
		}
	}
	return first, cmp.Or(r.checkCycles(first), r.checkCycles(last), shared)
}

// checkCycles climbs from each node until it meets a root or an earlier climb.
func (r *reader) checkCycles(parents []int) error {
	climbs := slices.Repeat([]int{-1}, len(parents)) // which climb reached each node
	for start := range parents {
		node := start
		for ; node >= 0 && climbs[node] < 0; node = parents[node] {
			climbs[node] = start
		}
		if node >= 0 && climbs[node] == start {
			return r.problem("node-cycle", item{"nodes", node}.String(), "the nodes form a cycle: it is its own ancestor").
				WithFix("remove it from the children of nodes[%d]", parents[node])
		}
	}
	return nil
}

func (r *reader) twoParents(node int, first, second item) error {
	return r.problem("two-parents", item{"nodes", node}.String(), "it is listed by both %s and %s", first, second).
		WithFix("give each place a node of its own; nodes may share a mesh")
}

// depthFirst keeps its own stack, since a hierarchy may be as deep as it is large.
func (r *reader) depthFirst(roots []int) (order []int) {
	stack := slices.Clone(roots)
	slices.Reverse(stack)
	for len(stack) > 0 {
		top := len(stack) - 1
		order = append(order, stack[top])
		stack = append(stack[:top], r.Nodes[stack[top]].Children...)
		slices.Reverse(stack[top:])
	}
	return order
}
