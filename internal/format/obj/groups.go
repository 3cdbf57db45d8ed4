package obj

import (
	"cmp"
	"context"
	"slices"

	"github.com/thor-world/thorctl/internal/format/soup"
	"github.com/thor-world/thorctl/internal/scene"
)

// joinGroups finds the groups that continue each other's surface: both have an
// open edge in the same place. Closed shapes that merely touch stay apart.
func (v *vertices) joinGroups(ctx context.Context, o *object) soup.Sets {
	sets := make(soup.Sets, len(o.groups))
	for g := range sets {
		sets[g] = uint32(g)
	}
	if len(sets) == 1 {
		return sets
	}
	uses := v.edgesBetweenGroups(ctx, o)
	slices.SortFunc(uses, func(a, b edgeUse) int { return cmp.Or(cmp.Compare(a.edge, b.edge), cmp.Compare(a.group, b.group)) })
	var lastOpen *edgeUse
	for i, use := range uses {
		if i > 0 && uses[i-1] == use || i+1 < len(uses) && uses[i+1] == use {
			continue
		}
		if lastOpen != nil && lastOpen.edge == use.edge {
			sets.Join(lastOpen.group, use.group)
		}
		lastOpen = &uses[i]
	}
	return sets
}

type edgeUse struct {
	edge  uint64 // its two points, the lower first
	group uint32
}

// edgesBetweenGroups lists the sides of triangles whose ends both lie in several groups.
func (v *vertices) edgesBetweenGroups(ctx context.Context, o *object) (uses []edgeUse) {
	var corners []corner
	var groups []uint32 // of each triangle
	for _, run := range o.runs {
		if run.mode == scene.Triangles {
			corners = append(corners, run.corners...)
			groups = appendCopies(groups, run.group, len(run.corners)/3)
		}
	}
	points, firsts := soup.Number(ctx, len(corners), func(c int) soup.Key { return soup.PointKey(v.point(corners[c])) })
	shared := make([]bool, len(firsts))
	for c, p := range points {
		shared[p] = shared[p] || groups[c/3] != groups[firsts[p]/3]
	}
	for c, p := range points {
		if q := points[c-c%3+(c+1)%3]; shared[p] && shared[q] && p != q {
			uses = append(uses, edgeUse{uint64(min(p, q))<<32 | uint64(max(p, q)), groups[c/3]})
		}
	}
	return uses
}

func appendCopies[T any](list []T, value T, n int) []T {
	list = slices.Grow(list, n)
	for range n {
		list = append(list, value)
	}
	return list
}
