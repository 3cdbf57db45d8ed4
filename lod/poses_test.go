package lod_test

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/thor-world/thorctl/internal/base/parallel"
	"github.com/thor-world/thorctl/internal/base/vecmath"
	"github.com/thor-world/thorctl/lod"
)

// withPoses adds a pose for each function, which moves a vertex from its place at rest.
func withPoses(mesh *lod.Mesh, moves ...func(vertex int, p vec) vec) *lod.Mesh {
	for _, move := range moves {
		pose := make([]float32, len(mesh.Positions))
		for v := range len(pose) / 3 {
			move(v, vecmath.At(mesh.Positions, v).Float64()).Float32().Put(pose, v)
		}
		mesh.Poses = append(mesh.Poses, pose)
	}
	return mesh
}

// worstPose measures a level by brute force, at rest and in each pose.
func worstPose(mesh *lod.Mesh, level lod.Level) (worst float64) {
	for _, positions := range append([][]float32{mesh.Positions}, mesh.Poses...) {
		fine, coarse := trianglesOf(positions, mesh.Indices), trianglesOf(positions, level.Indices)
		// The peaks lie where edges cross, between the usual samples.
		worst = max(worst, hausdorff(fine, coarse), slices.Max(distances(samples(fine, 5), coarse)))
	}
	return worst
}

func bulge(_ int, p vec) vec {
	return p.Add(vec{Z: 0.2 * math.Exp(-60*((p.X-0.3)*(p.X-0.3)+(p.Y-0.6)*(p.Y-0.6)))})
}

// bend turns the far half of a unit square by a right angle, over a narrow band.
func bend(_ int, p vec) vec {
	angle := math.Pi / 2 * min(max((p.X-0.6)*5, 0), 1)
	return vecmath.V(0.7+(p.X-0.7)*math.Cos(angle)-p.Z*math.Sin(angle), p.Y, (p.X-0.7)*math.Sin(angle)+p.Z*math.Cos(angle))
}

func TestALevelKeepsItsShapeInEveryPose(t *testing.T) {
	for name, shape := range map[string]*meshBuilder{"sheet": sheet(20), "hills": hills(20)} {
		mesh, target := withPoses(shape.textured(), bulge, bend), upTo(200)
		target.Fit = true
		level := reduce(t, mesh, target)
		found, blind := worstPose(mesh, level), worstPose(mesh, reduce(t, shape.textured(), upTo(200)))
		if level.Fitted != nil || len(level.Indices) > 3*200 || level.Error < 0.99*found || level.Error > 1.15*found {
			t.Errorf("%s: %d triangles claim an error of %.5f, and have %.5f", name, len(level.Indices)/3, level.Error, found)
		}
		if found > blind/2 {
			t.Errorf("%s: the error is %.5f, and %.5f where the poses are unknown", name, found, blind)
		}
	}
}

func TestTheErrorLimitHoldsInEveryPose(t *testing.T) {
	mesh := withPoses(sheet(20).mesh(), bulge, bend)
	for _, limit := range []float64{0.003, 0.03} {
		level := reduce(t, mesh, lod.Target{MaxError: limit})
		if found := worstPose(mesh, level); found > 1.01*limit || found < limit/3 || level.Obstacle != lod.ErrorLimit {
			t.Errorf("a limit of %v gives an error of %v and obstacle %q", limit, found, level.Obstacle)
		}
	}
}

func TestARigidPoseCostsNothing(t *testing.T) {
	turned := withPoses(rock(10).mesh(), func(_ int, p vec) vec { return vecmath.V(p.Y+3, -p.X, p.Z) })
	if still, posed := reduce(t, rock(10).mesh(), upTo(300)), reduce(t, turned, upTo(300)); posed.Error > 1.1*still.Error {
		t.Errorf("the error is %v, and %v with no pose", posed.Error, still.Error)
	}
}

func TestClosedLipsOpenAndClose(t *testing.T) {
	lips := sheet(10)
	upper := lips.count()
	lips.patch(10, 10, func(u, v float64) vec { return vecmath.V(u, -v, 0).Add(vec{X: 1 - 2*u}) })
	part := func(gap float64) *lod.Mesh {
		return withPoses(lips.mesh(), func(v int, p vec) vec {
			if v >= upper {
				p.Y -= gap * math.Sin(math.Pi*p.X)
			}
			return p
		})
	}
	mesh := part(0.2)
	level := reduce(t, mesh, upTo(60))
	if found := worstPose(mesh, level); found > 1e-4 && found > 1.01*level.Error || found > 0.02 {
		t.Errorf("the level claims an error of %v, and has %v", level.Error, found)
	}
	for edge := range openEdges(surfaceOf(mesh, level)) {
		if edge[0].Y == 0 && edge[1].Y == 0 {
			t.Errorf("the lips no longer meet along %v", edge)
		}
	}
	if level := reduce(t, part(1e-6), upTo(4)); len(level.Indices) > 3*4 {
		t.Errorf("noise in a pose leaves %d triangles", len(level.Indices)/3)
	}
}

func TestAPartThatHasNoAreaAtRest(t *testing.T) {
	open := rock(8).mesh()
	mesh := &lod.Mesh{Positions: make([]float32, len(open.Positions)), Indices: open.Indices, Poses: [][]float32{open.Positions}}
	levels := chain(t, mesh, lod.Options{}, upTo(len(open.Indices)), upTo(200))
	if len(levels[0].Indices) != len(open.Indices) {
		t.Fatalf("only %d of %d triangles are in the full level", len(levels[0].Indices)/3, len(open.Indices)/3)
	}
	coarse := surfaceOf(open, levels[1])
	found, plain := hausdorff(trianglesOf(open.Positions, open.Indices), coarse), reduce(t, open, upTo(200)).Error
	if len(coarse) > 200 || len(openEdges(coarse)) > 0 || levels[1].Error < 0.99*found || found > 2*plain {
		t.Errorf("%d triangles claim an error of %v and have %v; the open shape alone has %v", len(coarse), levels[1].Error, found, plain)
	}
}

func TestASmallPartThatLeavesIsNotPruned(t *testing.T) {
	shape := rock(8)
	first := shape.count()
	shape.sphere(2, vecmath.V(0, 0, 1.0), 0.01)
	hasBall := func(mesh *lod.Mesh) bool { return slices.Max(reduce(t, mesh, upTo(100)).Indices) >= uint32(first) }
	thrown := withPoses(shape.mesh(), func(v int, p vec) vec {
		if v >= first {
			p.Z += 2
		}
		return p
	})
	if held, flies := hasBall(shape.mesh()), hasBall(thrown); held || !flies {
		t.Errorf("the ball is kept: %v if it stays on the rock, and %v if it is thrown", held, flies)
	}
}

func TestPosedTriangleSoups(t *testing.T) {
	for seed := range uint64(25) {
		random := rand.New(rand.NewPCG(seed, 2))
		anywhere := func(int, vec) vec {
			return vecmath.V(float64(random.IntN(3)), float64(random.IntN(3)), float64(random.IntN(2)))
		}
		mesh := withPoses(&lod.Mesh{Positions: make([]float32, 3*(4+random.IntN(30)))}, anywhere, anywhere, anywhere)
		mesh.Positions, mesh.Poses = mesh.Poses[0], mesh.Poses[1:]
		for range 3 * (10 + random.IntN(50)) {
			mesh.Indices = append(mesh.Indices, uint32(random.IntN(len(mesh.Positions)/3)))
		}
		limit := 2 * random.Float64()
		levels := chain(t, mesh, lod.Options{}, upTo(len(mesh.Indices)), lod.Target{MaxError: limit})
		mesh.Indices = levels[0].Indices
		if found := worstPose(mesh, levels[1]); levels[1].Error > limit || found > 1.25*levels[1].Error+1e-4 {
			t.Errorf("seed %d: claims %v of a limit of %v, and has %v", seed, levels[1].Error, limit, found)
		}
	}
}

func TestJobsNeverChangeAPosedLevel(t *testing.T) {
	mesh, targets := withPoses(hills(70).textured(), bulge, bend), []lod.Target{{Triangles: 500, MaxError: 0.01}}
	one, _ := lod.Chain(parallel.WithJobs(t.Context(), 1), mesh, targets, lod.Options{})
	seven, err := lod.Chain(parallel.WithJobs(t.Context(), 7), mesh, targets, lod.Options{})
	if err != nil || !reflect.DeepEqual(one, seven) {
		t.Errorf("one job and seven differ (error %v)", err)
	}
}

func TestBadPosesAreRefused(t *testing.T) {
	for _, pose := range [][]float32{{0, 0, 0}, slices.Repeat([]float32{float32(math.NaN())}, 12)} {
		mesh := sheet(1).mesh()
		mesh.Poses = [][]float32{mesh.Positions, pose}
		if _, err := lod.Chain(t.Context(), mesh, nil, lod.Options{}); err == nil || !strings.Contains(err.Error(), "pose 1") {
			t.Errorf("the pose %v gives %v", pose, err)
		}
	}
}

func BenchmarkPosedChain(b *testing.B) {
	mesh := hills(100).textured()
	for range 8 {
		withPoses(mesh, bulge, bend)
	}
	for b.Loop() {
		if _, err := lod.Chain(b.Context(), mesh, []lod.Target{upTo(10000), upTo(2500), upTo(600)}, lod.Options{}); err != nil {
			b.Fatal(err)
		}
	}
}
