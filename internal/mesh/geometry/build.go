package geometry

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/thor-world/thorctl/internal/base/memory"
	"github.com/thor-world/thorctl/internal/base/parallel"
	"github.com/thor-world/thorctl/internal/base/vecmath"
	"github.com/thor-world/thorctl/internal/mesh/morton"
	"github.com/thor-world/thorctl/internal/scene"
	"github.com/thor-world/thorctl/lod"
	"github.com/thor-world/thorctl/meshopt"
	"github.com/thor-world/thorctl/provenance"
)

// Welded is a primitive on its lattice, with equal vertices merged. It shares no
// memory with the source, which can therefore be freed before the long work starts.
type Welded struct {
	spec      *Spec
	mode      scene.Mode
	vertices  *vertexBuffer
	mesh      *lod.Mesh
	alike     []uint32 // see firstAlike
	motion    motion
	triangles int
}

// Weld quantizes and welds a primitive. shared is from [Lattice.SharedVertices] and [Lattice.Pin], and poses from [SamplePoses].
func Weld(ctx context.Context, p *scene.Primitive, shared []Sharing, poses []scene.Deformation, spec *Spec) *Welded {
	w, kept := weld(ctx, p, shared, spec)
	if p.Mode != scene.Triangles {
		return w
	}
	w.alike = w.vertices.firstAlike(ctx, spec)
	w.mesh.Positions, w.mesh.Attributes = w.vertices.steps, AttributesForLOD(ctx, p, kept, spec)
	if slices.ContainsFunc(p.Attributes, movesVertices) {
		w.motion = motion{withOnlyMotion(p).WithVertices(kept, nil), poses}
	}
	if shared != nil {
		w.mesh.LockBorder, w.mesh.Lock = memory.Make[bool](len(kept)), memory.Make[bool](len(kept))
		for n, v := range kept {
			w.mesh.LockBorder[n] = shared[v] != unshared
			w.mesh.Lock[n] = shared[v] >= Joined
		}
	}
	return w
}

// WeldLevel0 is [Weld] for a primitive that will not be simplified.
func WeldLevel0(ctx context.Context, p *scene.Primitive, shared []Sharing, spec *Spec) *Welded {
	w, _ := weld(ctx, p, shared, spec)
	return w
}

// weld also returns the primitive's vertices that its triangles keep.
func weld(ctx context.Context, p *scene.Primitive, shared []Sharing, spec *Spec) (w *Welded, kept []uint32) {
	w = &Welded{spec: spec, mode: p.Mode, mesh: new(lod.Mesh), vertices: quantize(ctx, p, spec)}
	switch p.Mode {
	case scene.Points:
		order, _ := morton.Vertices(ctx, w.vertices.steps)
		w.vertices = w.vertices.gather(ctx, order)
	case scene.Lines:
		w.mesh.Indices = memory.Clone(p.Indices)
	case scene.Triangles:
		spec.Lattice.snapPinned(w.vertices.steps, p.Positions(), shared)
		w.mesh.Indices, kept = WeldTriangles(ctx, p, w.vertices.steps, w.vertices.rows, w.vertices.stride)
		w.vertices = w.vertices.gather(ctx, kept)
		w.triangles = len(w.mesh.Indices) / 3
	}
	return w, kept
}

// AttributesForLOD tells the simplifier what the attributes of the given
// vertices mean. It gets them unquantized, since it would take rounding noise
// for detail.
func AttributesForLOD(ctx context.Context, p *scene.Primitive, indices []uint32, spec *Spec) (attributes []lod.Attribute) {
	for _, from := range p.Attributes[1:] {
		matters := spec.IsRead(from.Name)
		if matters && from.Deforms() {
			from, matters = morphedAppearance(p, from)
		}
		if !matters {
			continue
		}
		to := lod.Attribute{Kind: lod.Label, Width: from.Width, Values: parallel.Gather(ctx, from.Values, from.Width, indices)}
		switch {
		case from.Name == scene.Normal:
			to.Kind = lod.Normal
			parallel.Ranges(ctx, len(indices), parallel.Grain, func(lo, hi int) {
				for v := lo; v < hi; v++ {
					vecmath.At(to.Values, v).Float64().Unit().Float32().Put(to.Values, v)
				}
			})
		case from.Name == scene.Tangent:
			// Tangents follow from normals and UVs, but for where a texture is mirrored.
			signs := memory.Make[float32](len(indices))
			for v := range signs {
				signs[v] = handedness(to.Values[4*v+3])
			}
			to.Width, to.Values = 1, signs
		case strings.HasPrefix(from.Name, scene.Color):
			to.Kind = lod.Color
		case strings.HasPrefix(from.Name, scene.TexCoord):
			to.Kind, to.Tolerance = lod.TexCoord, float32(math.Ldexp(1, spec.uvExponent(from.Name)))
		}
		attributes = append(attributes, to)
	}
	return attributes
}

// A level that falls short of its target is worth its bytes only if it has at
// most this share of the triangles of the one before.
const maxKeptShare = 0.9

// Every level of a tiny mesh is fitted. Its faces are large, so one normal taken
// from level 0 shows, and vertices of its own cost little.
const tinyMesh = 512 // triangles

// A mesh of more vertices than hugeMesh keeps only level 0's compressed copy of
// them while it is simplified, which saves a tenth of its memory.
const hugeMesh = 1 << 22

// Hooks let a caller watch a build. Either may be nil.
type Hooks struct {
	// Progress is told the share of the work that is done.
	Progress func(share float64)
	// Stage is told the hash of what each stage made, so that two builds that
	// differ can say in which stage.
	Stage func(name string, digest provenance.Digest)
}

// Build simplifies, reorders and compresses. w cannot be used afterwards.
func (w *Welded) Build(ctx context.Context, policy Policy, hooks Hooks) (*Geometry, error) {
	g := &Geometry{Mode: w.mode, Scale: w.spec.Scale(), Degenerate: w.spec.Triangles - w.triangles}
	if hooks.Stage != nil {
		hooks.Stage("weld", provenance.Sum(fmt.Append(nil,
			DigestSlice(ctx, w.vertices.steps), DigestSlice(ctx, w.vertices.rows), DigestSlice(ctx, w.mesh.Indices))))
	}
	switch {
	case w.mode != scene.Triangles:
		g.Levels = []Level{w.encodePointsOrLines(ctx, policy)}
	case w.triangles > 0:
		if err := w.buildLevels(ctx, g, policy, hooks); err != nil {
			return nil, err
		}
	}
	if hooks.Stage != nil {
		for level := range g.Levels {
			for _, stream := range g.StreamsOf(level) {
				hooks.Stage("encode", provenance.Sum(stream.Data))
			}
		}
	}
	return g, nil
}

func (w *Welded) buildLevels(ctx context.Context, g *Geometry, policy Policy, hooks Hooks) (err error) {
	finest := Level{Triangles: w.triangles}
	var remap []uint32 // from welded vertices to those of level 0
	var chain []lod.Level
	// Reordering goes first, since its scratch space would add to the simplifier's. Each
	// task then takes what it needs, so that it is freed as soon as that task is past it.
	reordered, order := meshopt.Reorder(ctx, w.mesh.Indices, w.vertices.count())
	parallel.Do(ctx,
		func() {
			order := take(&order)
			w.encode(ctx, &finest, w.vertices, take(&reordered), order, policy)
			if policy.Simplifies(w.triangles) {
				remap = inverse(ctx, order, w.vertices.count())
			}
			if len(order) > hugeMesh {
				w.vertices.steps, w.vertices.rows = nil, nil
			}
		},
		func() { chain, g.Stopped, err = w.simplify(ctx, take(&w.mesh), policy, hooks) },
	)
	if err != nil {
		return err
	}
	if w.vertices.steps == nil && len(chain) > 0 {
		if err := w.vertices.decode(ctx, &finest, remap, w.spec); err != nil {
			return err
		}
	}
	g.Levels = append([]Level{finest}, make([]Level, len(chain))...)
	// Encoding a level's triangles takes one core, so the next is ordered meanwhile.
	var encodeFrom func(i int)
	encodeFrom = func(i int) {
		if i == len(chain) {
			return
		}
		from, level := &chain[i], &g.Levels[i+1]
		level.Triangles = len(from.Indices) / 3
		level.WorldError = max(from.Error*w.spec.Lattice.Step, w.spec.Lattice.unmeasuredError())
		var encode func()
		switch {
		case from.Fitted != nil:
			encode = w.prepareStandalone(ctx, level, w.vertices.fitted(ctx, from.Fitted), from.Indices, policy)
		case i == len(chain)-1: // the coarsest is drawn before level 0 arrives
			encode = w.prepareStandalone(ctx, level, w.vertices, from.Indices, policy)
		default:
			count := finest.Attributes[0].Stream.Count
			indices := meshopt.ReorderTriangles(ctx, parallel.Gather(ctx, remap, 1, from.Indices), count)
			encode = func() { level.Indices = indexStream(meshopt.Triangles, indices, count) }
		}
		parallel.Do(ctx, encode, func() { encodeFrom(i + 1) })
	}
	encodeFrom(0)
	return nil
}

// inverse returns each of so many vertices' place in an order.
func inverse(ctx context.Context, order []uint32, count int) []uint32 {
	places := memory.Make[uint32](count)
	parallel.Ranges(ctx, len(order), parallel.Grain, func(lo, hi int) {
		for n := lo; n < hi; n++ {
			places[order[n]] = uint32(n)
		}
	})
	return places
}

// take returns a value and clears its variable, which then keeps no memory alive.
func take[T any](from *T) (value T) {
	value, *from = *from, value
	return value
}

// simplify returns the levels below level 0 that are worth keeping.
func (w *Welded) simplify(ctx context.Context, mesh *lod.Mesh, policy Policy, hooks Hooks) (kept []lod.Level, stopped lod.Obstacle, err error) {
	targets, locksHoldBack := w.targets(mesh, policy)
	if locksHoldBack {
		stopped = lod.LockedBorders
	}
	if len(targets) == 0 {
		return nil, stopped, nil
	}
	if w.spec.Lattice.Side == 0 { // it grows from a point, and limits are shares of its size at rest
		return nil, lod.ErrorLimit, nil
	}
	if alike := take(&w.alike); alike != nil {
		mesh.Indices = parallel.Gather(ctx, alike, 1, mesh.Indices)
	}
	mesh.Poses = take(&w.motion).inSteps(ctx, w.spec.Lattice, mesh.Positions)
	targets[len(targets)-1].Fit = true // it has vertices of its own in any case
	levels, err := lod.Chain(ctx, mesh, targets, lod.Options{
		Lattice: w.spec.Lattice.stepsApart(), Thin: true, MinReduction: 1 - maxKeptShare,
		ChunkTriangles: policy.ChunkTriangles, Progress: hooks.Progress,
	})
	if err != nil {
		return nil, "", err
	}
	count := w.triangles
	var limit float64 // of the last level that is kept
	for i, level := range levels {
		switch triangles := len(level.Indices) / 3; {
		case triangles == 0: // it was not worth building, or only a pose that was not sampled gives it an area
		case triangles < count && (level.Obstacle == "" || float64(triangles) <= maxKeptShare*float64(count)):
			kept = append(kept, level)
			count = triangles
			limit = targets[i].MaxError
		case len(kept) > 0 && kept[len(kept)-1].Fitted == nil && level.Fitted != nil && level.Error <= limit:
			kept[len(kept)-1] = level // much the same triangles, with better vertices
		}
		if hooks.Stage != nil {
			hooks.Stage("simplify", DigestSlice(ctx, level.Indices))
			if level.Fitted != nil {
				hooks.Stage("fit", provenance.Sum(fmt.Append(nil, DigestSlice(ctx, level.Fitted.Positions), DigestSlice(ctx, level.Fitted.Normals))))
			}
			hooks.Stage("measure", provenance.Sum(fmt.Append(nil, math.Float64bits(level.Error))))
		}
	}
	return kept, cmp.Or(levels[len(levels)-1].Obstacle, stopped), nil
}

// maxHeldBackShare is the most of the triangles before it that a level may have, if locks raise its count.
const maxHeldBackShare = 0.75

// targets returns the levels to ask for, and whether the last is finer than the policy's for the sake of locked points.
func (w *Welded) targets(mesh *lod.Mesh, policy Policy) (targets []lod.Target, heldBack bool) {
	count, locked := w.triangles, lockedPoints(mesh)
	for level, ratio := range policy.Ratios {
		asked := policy.trianglesAt(ratio, w.triangles)
		if asked >= count {
			continue
		}
		wanted := withRoomFor(locked, asked)
		heldBack = wanted > asked
		if !heldBack || float64(wanted) <= maxHeldBackShare*float64(count) {
			limit := policy.Errors[level] * w.spec.Lattice.Side / w.spec.Lattice.Step
			targets = append(targets, lod.Target{Triangles: wanted, MaxError: limit, Fit: w.triangles <= tinyMesh})
			count = wanted
		}
	}
	return targets, heldBack
}

// withRoomFor raises a count of triangles until half of it is left to the inside of a mesh.
// Each locked point needs a triangle, so a long border would otherwise wreck the rest.
func withRoomFor(lockedPoints, triangles int) int { return max(triangles, lockedPoints+triangles/2) }

// lockedPoints counts those of a welded mesh.
func lockedPoints(mesh *lod.Mesh) (count int) {
	for v, locked := range mesh.Lock {
		if locked && (v == 0 || vecmath.At(mesh.Positions, v) != vecmath.At(mesh.Positions, v-1)) {
			count++
		}
	}
	return count
}

// prepareStandalone reorders a level that has vertices of its own, and returns the function that encodes it.
func (w *Welded) prepareStandalone(ctx context.Context, level *Level, v *vertexBuffer, indices []uint32, policy Policy) func() {
	indices, order := meshopt.Reorder(ctx, indices, v.count())
	return func() { w.encode(ctx, level, v, indices, order, policy) }
}

// encode compresses triangles, and the vertices that order lists.
func (w *Welded) encode(ctx context.Context, level *Level, v *vertexBuffer, indices, order []uint32, policy Policy) {
	parallel.Do(ctx,
		func() { level.Indices = indexStream(meshopt.Triangles, indices, len(order)) },
		func() { v.encode(ctx, level, order, w.spec, policy.VertexCodec) },
	)
}

func (w *Welded) encodePointsOrLines(ctx context.Context, policy Policy) (level Level) {
	order := memory.Make[uint32](w.vertices.count())
	for v := range order {
		order[v] = uint32(v)
	}
	w.vertices.encode(ctx, &level, order, w.spec, policy.VertexCodec)
	if w.mode == scene.Lines {
		level.Indices = indexStream(meshopt.Indices, w.mesh.Indices, len(order))
	}
	return level
}

// Compress returns a stream of the same mode, filter and stride as like, that
// holds the given elements.
func Compress(ctx context.Context, like meshopt.Stream, elements []byte, vertexCodec int) meshopt.Stream {
	like.Count = len(elements) / like.Stride
	if like.Mode == meshopt.Attributes {
		like.Data = meshopt.EncodeVertices(ctx, elements, like.Stride, vertexCodec)
		return like
	}
	like.Data = encodeIndices(like.Mode, unpackIndices(elements, like.Stride))
	return like
}

func indexStream(mode meshopt.Mode, indices []uint32, vertexCount int) meshopt.Stream {
	stream := meshopt.Stream{Mode: mode, Count: len(indices), Stride: 4, Data: encodeIndices(mode, indices)}
	if vertexCount <= math.MaxUint16 { // the index 65535 itself is reserved
		stream.Stride = 2
	}
	return stream
}

func encodeIndices(mode meshopt.Mode, indices []uint32) []byte {
	if mode == meshopt.Triangles {
		return meshopt.EncodeTriangles(indices)
	}
	return meshopt.EncodeIndices(indices)
}
