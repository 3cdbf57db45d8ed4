package lod

import (
	"context"
	"math"
	"slices"
	"sync"

	"github.com/thor-world/thorctl/internal/base/lanes"
	"github.com/thor-world/thorctl/internal/base/memory"
	"github.com/thor-world/thorctl/internal/base/parallel"
)

// infinity is the cost of a point that cannot be removed, or is gone, and the
// distance to something that was not found.
const infinity = math.MaxFloat32

// A simplifier removes points by half-edge collapse (Kobbelt, Campagna and Seidel,
// "A General Framework for Mesh Decimation", 1998): each moves onto a neighbour,
// so every level can index the original's vertices.
type simplifier struct {
	afterPass func(triangles int) // or nil

	original
	points        []point
	triangles     []triangle
	lists         cornerLists
	layers        []layer
	poseQuadrics  []quadric // see quadricsOf; nil if the mesh has no poses
	components    componentSet
	triangleCount int // those that are live

	// cost holds the last known cost of each point's cheapest collapse, followed
	// by the cost of pruning each component. It may be stale: it only picks the
	// candidates, and trying one computes its cost again.
	cost []float32

	chunkTriangles int
	keepTopology   bool

	// For the level being built:
	squaredErrorLimit float32 // on each part of an errorEstimate
	estimateScale     float32 // from an errorEstimate to a cost
	minimax           bool    // see goal
}

// A point stands for a patch of the original: its own share of its faces, and
// the patches of the points that have collapsed into it. It fills one cache line.
type point struct {
	quadric  quadric // summed by area over the patch
	area     float32
	estimate errorEstimate

	collapsedTo uint32  // none while it is live
	leastError  float32 // squared, of the collapses that the error limit ruled out
	blockedBy   blocker // what ruled out its cheapest collapses
	nonManifold bool    // its patch is not a topological disc
	live        bool    // it is a corner of some triangle
	filled      uint8   // the slots of its first block, while the lists are built
}

func (p *point) blockByError(squared float32) {
	if p.blockedBy != byErrorLimit || squared < p.leastError {
		p.blockedBy, p.leastError = byErrorLimit, squared
	}
}

// An errorEstimate is the largest error that collapses have piled up in a patch,
// as squared distances.
type errorEstimate struct {
	geometric float32 // away from the surface
	texture   float32 // along it: the texture deviation
}

// A blocker is the reason that a point cannot collapse. See [Obstacle].
type blocker uint8

const (
	notBlocked blocker = iota
	byTopology
	bySeam
	byLock
	byErrorLimit
	blockerCount
)

// A triangle's corners are numbered 4×triangle + 0, 1, 2.
type triangle struct {
	point [3]uint32 // point[0] is none once the triangle is dead
	wedge [3]uint32
}

func (t *triangle) dead() bool { return t.point[0] == none }

// A layer is up to three attribute channels, with their terms of the quadrics.
// Both slices are by wedge.
type layer struct {
	values    []vec
	gradients []quadricGradient
}

func newSimplifier(ctx context.Context, o *original, options *Options) *simplifier {
	s := &simplifier{
		original:       *o,
		points:         parallel.Make[point](ctx, o.pointCount()),
		triangles:      parallel.Make[triangle](ctx, len(o.faces)),
		lists:          newCornerLists(o.pointCount()),
		triangleCount:  len(o.faces),
		chunkTriangles: min(max(len(o.faces)/wantedChunks, minChunkTriangles), maxChunkTriangles),
		keepTopology:   options.KeepTopology,
	}
	if options.ChunkTriangles > 0 {
		s.chunkTriangles = min(s.chunkTriangles, options.ChunkTriangles)
	}
	for _, values := range o.layerValues {
		s.layers = append(s.layers, layer{values, parallel.Make[quadricGradient](ctx, len(values))})
	}
	s.allocatePoseQuadrics()
	forest := pointForest(memory.Make[uint32](len(s.points)))
	parallel.Ranges(ctx, len(s.points), parallel.Grain, func(lo, hi int) {
		for p := lo; p < hi; p++ {
			s.points[p].collapsedTo, forest[p] = none, uint32(p)
			*s.lists.block(uint32(p)) = emptyBlock
		}
	})
	faceNormals := parallel.Make[snormVec](ctx, len(o.faces))
	o.forEachFace(ctx, func(faces []uint32, owned pointRange) {
		s.addFaces(faces, owned, faceNormals)
		forest.join(o.faces, faces, owned)
	})
	if !s.keepTopology {
		s.components = forest.components(ctx)
	}
	s.cost = memory.Make[float32](len(s.points) + len(s.components.list))
	parallel.Ranges(ctx, len(s.points), parallel.Grain/4, func(lo, hi int) {
		w := s.newWorker()
		for block := range blocks(lo, hi) {
			w.prefetchBlock(block)
			first, end := o.facesNear(block)
			lanes.Prefetch(o.faces[first:end])
			for p := block.lo; p < block.hi; p++ {
				w.initPoint(p, faceNormals)
			}
		}
		w.release()
	})
	s.linkHubs(o.faces, o.faceAt, func(t uint32) uint32 { return t })
	if s.poseQuadrics != nil {
		s.sumPosedArea()
	}
	s.measureComponents(ctx)
	return s
}

func (s *simplifier) clone() *simplifier {
	c := *s
	c.points = memory.Clone(s.points)
	c.triangles = memory.Clone(s.triangles)
	c.lists = s.lists.clone()
	c.cost = memory.Clone(s.cost)
	c.layers = slices.Clone(s.layers)
	c.poseQuadrics = memory.Clone(s.poseQuadrics)
	c.components.list = memory.Clone(s.components.list)
	for i := range c.layers {
		c.layers[i].gradients = memory.Clone(s.layers[i].gradients)
	}
	return &c
}

// A worker is one core's scratch space. It holds a copy of the simplifier's
// slices, which saves the inner loops a pointer to follow.
type worker struct {
	simplifier
	from, to          fan // around the two ends of the edge being tried
	collapses         collapseSet
	shape, posedShape fanShape
	spokes            spokes
	wedgeRemap        []uint32 // for each wedge at from, the wedge at to that it becomes
	topology          topologyChange
	borderTargets     lanes.Uints
	matching          lanes.Uints // see fan.match
	merged            []uint32    // corners
	blocks            []uint32
	cursors           [prefetchBatch]uint32
	prefetchSink      uint32 // keeps the compiler from dropping a load
	pair              wedgePair
	matches           [maxValence]wedgeMatch // by wedge at from
}

var workerPool = sync.Pool{New: func() any { return new(worker) }}

func (s *simplifier) newWorker() *worker {
	w := workerPool.Get().(*worker)
	w.simplifier = *s
	return w
}

func (w *worker) release() {
	w.simplifier = simplifier{} // or the pool would keep the mesh alive
	workerPool.Put(w)
}
