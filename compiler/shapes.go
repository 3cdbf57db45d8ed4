package compiler

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/thor-world/thorctl/compiler/recipe"
	"github.com/thor-world/thorctl/internal/geometry"
	"github.com/thor-world/thorctl/internal/parallel"
	"github.com/thor-world/thorctl/internal/scene"
	"github.com/thor-world/thorctl/provenance"
)

// A shape is one geometry, which any number of templates may share.
type shape struct {
	name   string // the first entry that draws it
	origin origin
	spec   *geometry.Spec
	policy geometry.Policy
	key    *provenance.Key

	welded *geometry.Welded
	built  *geometry.Geometry
	stages map[string][]provenance.Digest
}

// An origin is where to find a shape's vertices.
type origin struct {
	input           *input
	mesh, primitive int
	bake            bake
}

func (o origin) form() *form { return o.input.Meshes[o.mesh].form(o.bake) }

func newShape(name string, from origin, spec *geometry.Spec, r *recipe.Recipe) *shape {
	levels := r.LODPolicy.Effective()
	policy := geometry.Policy{Ratios: levels.Ratios, Errors: levels.Errors, MinTriangles: levels.MinTriangles, VertexCodec: vertexCodec(r)}
	if chunk := levels.Chunk; chunk != nil && spec.Triangles > chunk.AboveTriangles {
		policy.ChunkTriangles = chunk.TargetTriangles
	}
	// The labels are what --explain says has changed.
	key := provenance.NewKey("geometry").Add("revision", Revision).
		Add("vertices", spec.Vertices).Add("lattice", spec.Lattice).Add("shared-borders", spec.Shared).
		Add("float-positions", spec.Floats).Add("uv-precision", spec.UVExponents).
		Add("ratios", policy.Ratios).Add("errors", policy.Errors).Add("min-triangles", policy.MinTriangles).
		Add("chunk", policy.ChunkTriangles).Add("codec", policy.VertexCodec)
	return &shape{name: name, origin: from, spec: spec, policy: policy, key: key}
}

// id names the geometry to clients. Its 64 bits need only tell apart those of one world.
func (s *shape) id() string { return s.key.ID().String()[:16] }

// collapsed reports whether the shape draws nothing, even before it is built.
func (s *shape) collapsed() bool {
	return slices.Contains(s.origin.form().Collapsed, s.origin.primitive)
}

func vertexCodec(r *recipe.Recipe) int {
	if r.Meshopt == "khr" {
		return 1
	}
	return 0
}

// loadShapes takes from the cache the levels of the shapes that it has.
func (b *build) loadShapes(ctx context.Context) {
	parallel.For(ctx, len(b.shapes), func(i int) {
		if entry, ok := b.options.Cache.Get(b.shapes[i].key); ok {
			if built, err := geometry.Unmarshal(entry); err == nil {
				b.shapes[i].built = built
			}
		}
	})
}

// buildShapes makes the levels of the other shapes.
func (b *build) buildShapes(ctx context.Context) error {
	missing := slices.DeleteFunc(slices.Clone(b.shapes), func(s *shape) bool { return s.built != nil })
	// The largest go first, so that none is left to finish alone.
	slices.SortStableFunc(missing, func(a, b *shape) int { return cmp.Compare(b.spec.Triangles, a.spec.Triangles) })
	if err := weld(ctx, missing); err != nil {
		return err
	}
	for _, in := range b.inputs {
		in.source.release()
	}

	bar := newProgress(b.options.Progress, missing)
	return parallel.Try(ctx, len(missing), func(i int) (err error) {
		s := missing[i]
		hooks := geometry.Hooks{Progress: func(share float64) { bar.set(i, share) }}
		if b.options.Stages {
			s.stages = map[string][]provenance.Digest{"import": {provenance.Digest(s.key.ID())}}
			hooks.Stage = func(name string, digest provenance.Digest) { s.stages[name] = append(s.stages[name], digest) }
		}
		welded := s.welded
		s.welded = nil
		if s.built, err = welded.Build(ctx, s.policy, hooks); err != nil {
			return fmt.Errorf("%s: entry %q: %w", s.origin.input.file, s.name, err)
		}
		if bar.set(i, 1); b.options.Cache != nil {
			if entry, err := s.built.Marshal(); err == nil {
				b.options.Cache.Put(s.key, entry)
			}
		}
		return nil
	})
}

// weld reads the shapes' vertices, one form of a mesh at a time, since its
// primitives share a bake and their borders.
func weld(ctx context.Context, shapes []*shape) error {
	var groups [][]*shape
	groupOf := map[origin]int{}
	for _, s := range shapes {
		whole := s.origin
		whole.primitive = 0
		if _, listed := groupOf[whole]; !listed {
			groupOf[whole], groups = len(groups), append(groups, nil)
		}
		groups[groupOf[whole]] = append(groups[groupOf[whole]], s)
	}
	meshes := map[*input][]*scene.Mesh{}
	for _, s := range shapes {
		if in := s.origin.input; meshes[in] == nil {
			parsed, err := in.source.scene(ctx)
			if err != nil {
				return err
			}
			meshes[in], _ = meshesOf(parsed)
		}
	}
	return parallel.Try(ctx, len(groups), func(i int) error {
		group := groups[i]
		from := group[0].origin
		primitives := primitivesOf(meshes[from.input][from.mesh], from.bake)
		shared := group[0].spec.Lattice.SharedVertices(ctx, primitives)
		parallel.For(ctx, len(group), func(k int) {
			s := group[k]
			s.welded = geometry.Weld(ctx, primitives[s.origin.primitive], shared[s.origin.primitive], s.spec)
		})
		return nil
	})
}

// progress adds up the shapes' progress, weighted by their triangles.
type progress struct {
	report      func(done, total int64)
	mu          sync.Mutex
	sizes, each []int64
	done, total int64
}

func newProgress(report func(done, total int64), shapes []*shape) *progress {
	p := &progress{report: report, each: make([]int64, len(shapes))}
	for _, s := range shapes {
		size := int64(max(s.spec.Triangles, 1))
		p.sizes, p.total = append(p.sizes, size), p.total+size
	}
	if len(shapes) > 0 {
		p.set(0, 0)
	}
	return p
}

func (p *progress) set(shape int, share float64) {
	if p.report == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	done := int64(share * float64(p.sizes[shape]))
	p.done, p.each[shape] = p.done+done-p.each[shape], done
	p.report(p.done, p.total)
}
