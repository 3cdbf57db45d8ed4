package compiler

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/thor-world/thorctl/compiler/recipe"
	"github.com/thor-world/thorctl/internal/base/diag"
	"github.com/thor-world/thorctl/internal/base/parallel"
	"github.com/thor-world/thorctl/internal/base/progress"
	"github.com/thor-world/thorctl/internal/image/texture"
	"github.com/thor-world/thorctl/internal/mesh/geometry"
	"github.com/thor-world/thorctl/provenance"
)

// A shape is one geometry, which any number of templates may share.
type shape struct {
	name   string // the first entry that draws it
	ref    primitiveRef
	spec   *geometry.Spec
	policy geometry.Policy
	key    *provenance.Key
	keyID  provenance.ID
	// stripped says that the world leaves out the texture coordinates and tangents.
	// They are built all the same, so that every mode shares one cache entry.
	stripped bool

	welded *geometry.Welded
	built  *geometry.Geometry
	paged  *geometry.Hierarchy
	stages map[string][]provenance.Digest
}

// A primitiveRef says where to find a shape's vertices.
type primitiveRef struct {
	input           *input
	mesh, primitive int
	transform       bakedTransform
}

func (r primitiveRef) variant() *meshVariant { return r.input.Meshes[r.mesh].variant(r.transform) }

func newShape(name string, from primitiveRef, spec *geometry.Spec, r *recipe.Recipe) *shape {
	levels := r.LODPolicy.Effective()
	policy := geometry.Policy{Ratios: levels.Ratios, Errors: levels.Errors, MinTriangles: levels.MinTriangles, VertexCodec: vertexCodec(r)}
	if chunk := levels.Chunk; chunk != nil && spec.Triangles > chunk.AboveTriangles {
		policy.ChunkTriangles = chunk.TargetTriangles
	}
	// The labels are what --explain says has changed.
	key := provenance.NewKey("geometry").Add("revision", Revision).
		Add("vertices", spec.Vertices).Add("lattice", spec.Lattice).Add("shared-borders", spec.Shared).
		Add("float-positions", spec.Floats).Add("uv-precision", spec.UVExponents).Add("unread-attributes", spec.Unread).
		Add("ratios", policy.Ratios).Add("errors", policy.Errors).Add("min-triangles", policy.MinTriangles).
		Add("chunk", policy.ChunkTriangles).Add("codec", policy.VertexCodec)
	if needsPoses(spec, policy) {
		key.Add("poses", spec.Poses)
	}
	primitive := &from.input.Meshes[from.mesh].Primitives[from.primitive]
	stripped := textureOptions(r).Mode == texture.Flat && (primitive.UVSets > 0 || primitive.Tangents) && !primitive.Sampled
	return &shape{name: name, ref: from, spec: spec, policy: policy, key: key, keyID: key.ID(), stripped: stripped}
}

// identity is a hash that determines the shape's streams in the world.
func (s *shape) identity() provenance.ID {
	if s.stripped {
		return provenance.NewKey("stripped").Add("geometry", s.keyID).ID()
	}
	return s.keyID
}

func (s *shape) setBuilt(built *geometry.Geometry) {
	s.built = built
	if s.stripped {
		built.StripTextureAttributes()
	}
}

// id names the geometry to clients. Its 64 bits need only tell apart those of one world.
func (s *shape) id() string { return s.identity().String()[:16] }

// collapsed reports whether the shape draws nothing, even before it is built.
func (s *shape) collapsed() bool {
	return slices.Contains(s.ref.variant().Collapsed, s.ref.primitive)
}

func vertexCodec(r *recipe.Recipe) int {
	if r.Meshopt == "khr" {
		return 1
	}
	return 0
}

func (b *build) lacksLevels(s *shape) bool { return !b.onlyPages && s.built == nil }
func (b *build) lacksPages(s *shape) bool  { return b.withPages && s.paged == nil }
func (b *build) isComplete(s *shape) bool  { return !b.lacksLevels(s) && !b.lacksPages(s) }

func (b *build) loadShapes(ctx context.Context) {
	if b.withPages {
		b.loadPages(ctx)
	}
	if b.onlyPages {
		return
	}
	loadEach(ctx, b.options.Cache, b.shapes, func(s *shape) *provenance.Key { return s.key }, func(s *shape, entry []byte) {
		if built, err := geometry.Unmarshal(entry); err == nil {
			s.setBuilt(built)
		}
	})
}

// buildShapes builds the levels and pages that loadShapes did not find.
func (b *build) buildShapes(ctx context.Context) error {
	missing := slices.DeleteFunc(slices.Clone(b.shapes), b.isComplete)
	// The largest go first, so that none is left to finish alone.
	slices.SortStableFunc(missing, func(a, b *shape) int { return cmp.Compare(b.spec.Triangles, a.spec.Triangles) })
	if err := b.weld(ctx, missing); err != nil {
		return err
	}
	for _, in := range b.inputs {
		in.source.files().Release() // lets the collector free the scene
	}

	var steps []func() error
	var owners []*shape
	for _, s := range missing {
		welded := s.welded
		s.welded = nil
		if b.lacksPages(s) {
			pager, report := welded.Pager(), b.progress.addTask(s.spec.Triangles)
			steps, owners = append(steps, func() error { return b.buildPages(ctx, s, pager, report) }), append(owners, s)
		}
		if b.lacksLevels(s) {
			report := b.progress.addTask(s.spec.Triangles)
			steps, owners = append(steps, func() error { return b.buildLevels(ctx, s, welded, report) }), append(owners, s)
		}
	}
	return parallel.Try(ctx, len(steps), func(i int) error {
		step := steps[i]
		steps[i] = nil // which holds the vertices
		if err := step(); err != nil {
			return fmt.Errorf("%s: entry %q: %w", owners[i].ref.input.file, owners[i].name, err)
		}
		return nil
	})
}

func (b *build) buildLevels(ctx context.Context, s *shape, welded *geometry.Welded, report func(fraction float64)) error {
	hooks := geometry.Hooks{Progress: report}
	if b.options.Stages {
		s.stages = map[string][]provenance.Digest{"import": {provenance.Digest(s.keyID)}}
		hooks.Stage = func(name string, digest provenance.Digest) { s.stages[name] = append(s.stages[name], digest) }
	}
	built, err := welded.Build(ctx, s.policy, hooks)
	if err != nil {
		return err
	}
	report(1)
	if b.options.Cache != nil {
		b.options.Cache.Put(s.key, built.Marshal())
	}
	s.setBuilt(built)
	return nil
}

// weld reads the shapes' vertices, one meshVariant at a time, since its
// primitives share a baked transform and their borders.
func (b *build) weld(ctx context.Context, shapes []*shape) error {
	groups := groupBy(shapes, func(s *shape) primitiveRef {
		whole := s.ref
		whole.primitive = 0
		return whole
	})
	meshes := parsedMeshes{}
	for _, s := range shapes {
		if err := meshes.read(ctx, s.ref.input); err != nil {
			return err
		}
	}
	defer progress.Phase(ctx, "welding")()
	poses, err := b.posesFor(ctx, shapes)
	if err != nil {
		return err
	}
	return parallel.Try(ctx, len(groups), func(i int) error {
		group := groups[i]
		from := group[0].ref
		primitives := primitivesOf(meshes[from.input][from.mesh], from.transform)
		shared := from.input.Meshes[from.mesh].sharedVertices(ctx, group[0].spec.Lattice, primitives, from.transform)
		parallel.For(ctx, len(group), func(k int) {
			s := group[k]
			if s.policy.Simplifies(s.spec.Triangles) || b.lacksPages(s) {
				s.welded = geometry.Weld(ctx, primitives[s.ref.primitive], shared[s.ref.primitive], poses[s.spec.Poses], s.spec)
			} else {
				s.welded = geometry.WeldLevel0(ctx, primitives[s.ref.primitive], shared[s.ref.primitive], s.spec)
			}
		})
		return nil
	})
}

// checkShapes drops the templates that draw nothing, and warns of whatever fell
// short of the recipe. A house has thousands of meshes, so there is one warning for
// each kind. Short chains and degenerate triangles are no fault, and only reach the manifest.
func (b *build) checkShapes() {
	for _, s := range b.shapes {
		if b.onlyPages {
			s.built = s.paged.Outline(s.spec)
		}
	}
	b.templates = slices.DeleteFunc(b.templates, func(t *template) bool {
		if len(t.shape.built.Levels) > 0 {
			return false
		}
		b.dropped = append(b.dropped, t.entryIDs()...)
		return true
	})
	slices.Sort(b.dropped)
	precision := b.recipe.Precision
	if precision == 0 {
		b.warnAbout(b.dropped, "dropped", "left out, since none of its triangles has an area", "repair it or remove it, and export the scene again")
		return
	}
	b.warnAbout(b.dropped, "dropped", fmt.Sprintf("left out, since none of its triangles has an area at a precision of %g", precision),
		"lower --precision, or remove it if it has none in the scene either")

	var coarsened []string
	var coarsest float64
	for _, s := range b.shapes {
		if lattice := s.spec.Lattice; lattice.Step > precision && lattice.Side > 0 {
			coarsened = append(coarsened, s.name)
			coarsest = max(coarsest, lattice.Step)
		}
	}
	b.warnAbout(coarsened, "precision-too-fine", fmt.Sprintf("too large for a precision of %g, so a coarser one is used", precision),
		fmt.Sprintf("ask for --precision %g, or leave that out", coarsest))
}

// warnAbout adds a warning that names the first few entries, if there are any.
func (b *build) warnAbout(ids []string, code, text, fix string) {
	if len(ids) > 0 {
		b.warnings = append(b.warnings, diag.Message{Code: code, File: b.recipe.Source.File, Place: diag.QuoteTruncated(ids), Text: text, Fix: fix})
	}
}
