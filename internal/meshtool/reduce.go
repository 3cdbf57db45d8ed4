package meshtool

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync/atomic"

	"github.com/thor-world/thorctl/internal/geom"
	"github.com/thor-world/thorctl/internal/parallel"
	"github.com/thor-world/thorctl/internal/scene"
	"github.com/thor-world/thorctl/lod"
)

// Giving every mesh the same share of its triangles would wreck a wall of twelve
// to spare a statue of a million. So each surface gets a ladder of levels, and the
// scene steps down whichever ladder adds the least error, until it is in budget.

// A model is a mesh, and how the scene draws it.
type model struct {
	*scene.Mesh
	copies   int
	scale    float64 // the most that any copy stretches a distance
	surfaces []*surface
}

func modelsOf(s *scene.Scene) (models []*model) {
	known := map[*scene.Mesh]*model{}
	for _, node := range s.Nodes {
		for _, placement := range node.Placements() {
			m := known[node.Mesh]
			if m == nil {
				m = &model{Mesh: node.Mesh}
				known[node.Mesh], models = m, append(models, m)
			}
			m.copies, m.scale = m.copies+1, max(m.scale, stretch(placement.Linear))
		}
	}
	return models
}

// stretch returns the most that m lengthens a vector. With shear it is an upper
// bound: Gershgorin's, on the eigenvalues of MᵀM.
func stretch(m geom.Mat3) float64 {
	var most float64
	for _, column := range []geom.Vec3{m.X, m.Y, m.Z} {
		most = max(most, math.Abs(column.Dot(m.X))+math.Abs(column.Dot(m.Y))+math.Abs(column.Dot(m.Z)))
	}
	return math.Sqrt(most)
}

// reduce returns the scene with its meshes simplified, and what that measured.
func reduce(ctx context.Context, s *scene.Scene, options SimplifyOptions, progress func(done, total int64)) (*scene.Scene, *Simplified, error) {
	models := modelsOf(s)
	parallel.For(ctx, len(models), func(i int) { models[i].findSurfaces(ctx, options.LockBorder) })
	var surfaces []*surface
	for _, m := range models {
		surfaces = append(surfaces, m.surfaces...)
	}
	result := &Simplified{Target: options.budget(drawn(surfaces)), Meshes: []MeshReduction{}}
	result.SourceTriangles = drawn(surfaces)
	if drawn(surfaces) > result.Target {
		if err := buildLadders(ctx, surfaces, options, result.Target, progress); err != nil {
			return nil, nil, err
		}
		if err := descend(ctx, surfaces, options, result.Target); err != nil {
			return nil, nil, err
		}
	}
	result.Triangles = drawn(surfaces)
	short := result.Triangles > result.Target
	if short {
		result.Stopped = mainObstacle(surfaces)
	}

	meshes := make([]*scene.Mesh, len(models))
	parallel.For(ctx, len(models), func(i int) { meshes[i] = models[i].reduced(ctx) })
	replacement := map[*scene.Mesh]*scene.Mesh{}
	for i, m := range models {
		own := MeshReduction{Name: m.Name, Copies: m.copies}
		for _, each := range m.surfaces {
			own.SourceTriangles, own.Triangles = own.SourceTriangles+each.sourceTriangles, own.Triangles+each.triangles()
			own.Error = max(own.Error, each.worldError(each.level))
		}
		if short {
			own.Stopped = mainObstacle(m.surfaces)
		}
		replacement[m.Mesh], result.Meshes, result.Error = meshes[i], append(result.Meshes, own), max(result.Error, own.Error)
	}
	out := *s
	out.Nodes = slices.Clone(s.Nodes)
	for i := range out.Nodes {
		out.Nodes[i].Mesh = replacement[out.Nodes[i].Mesh]
	}
	return &out, result, nil
}

func drawn(surfaces []*surface) (triangles int) {
	for _, s := range surfaces {
		triangles += s.model.copies * s.triangles()
	}
	return triangles
}

// mainObstacle returns the one that holds the most triangles.
func mainObstacle(surfaces []*surface) (main lod.Obstacle) {
	held := map[lod.Obstacle]int{}
	for _, s := range surfaces {
		if held[s.obstacle] += s.model.copies * s.triangles(); main == "" || held[s.obstacle] > held[main] {
			main = s.obstacle
		}
	}
	return main
}

func buildLadders(ctx context.Context, surfaces []*surface, options SimplifyOptions, budget int, progress func(done, total int64)) error {
	var done atomic.Int64
	var total int64
	for _, s := range surfaces {
		total += int64(s.sourceTriangles)
	}
	ratio := float64(budget) / float64(drawn(surfaces))
	// The largest go first, so that none is left to finish alone.
	bySize := slices.SortedStableFunc(slices.Values(surfaces), func(a, b *surface) int { return cmp.Compare(b.sourceTriangles, a.sourceTriangles) })
	return parallel.Try(ctx, len(bySize), func(i int) (err error) {
		s := bySize[i]
		counts := []int{budget / s.model.copies}
		if budget > 0 && len(surfaces) > 1 {
			counts = rungs(s.sourceTriangles, ratio)
		}
		var own atomic.Int64
		report := func(share float64) {
			if now := int64(share * float64(s.sourceTriangles)); progress != nil {
				progress(done.Add(now-own.Swap(now)), total)
			}
		}
		report(0)
		s.ladder, s.obstacle, err = s.simplify(ctx, counts, options, report)
		report(1)
		return err
	})
}

// rungs returns falling counts of triangles. They lie closest around the even
// share, which is where meshes that are alike end up.
func rungs(triangles int, ratio float64) (counts []int) {
	for _, factor := range []float64{512, 64, 16, 4, 2, 1, 1.0 / 2, 1.0 / 4, 1.0 / 16, 1.0 / 128, 0} {
		if count := max(int(float64(ratio*float64(triangles))*factor), 1); count < triangles {
			counts = append(counts, count)
		}
	}
	return slices.Compact(counts)
}

// descend picks each surface's level.
func descend(ctx context.Context, surfaces []*surface, options SimplifyOptions, budget int) error {
	type step struct {
		*surface
		to *lod.Level
	}
	var steps []step
	for _, s := range surfaces {
		for i := range s.ladder {
			steps = append(steps, step{s, &s.ladder[i]})
		}
	}
	// Errors never fall along a ladder, so its steps stay in order.
	slices.SortStableFunc(steps, func(a, b step) int { return cmp.Compare(a.worldError(a.to), b.worldError(b.to)) })
	excess := drawn(surfaces) - budget
	for _, s := range steps {
		enough := s.triangles() - (excess+s.model.copies-1)/s.model.copies
		excess -= s.model.copies * (s.triangles() - len(s.to.Indices)/3)
		if s.level = s.to; excess > 0 {
			continue
		}
		if len(surfaces) == 1 || -excess <= budget/100 || enough == s.triangles() {
			return nil
		}
		// The last step went too far: make one of just the right length.
		exact, _, err := s.simplify(ctx, []int{enough}, options, nil)
		if len(exact) > 0 && len(exact[0].Indices)/3 <= enough && exact[0].Error <= s.to.Error {
			s.level = &exact[0]
		}
		return err
	}
	return nil
}
