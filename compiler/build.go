// Package compiler turns a recipe and the scene files that it pins into a
// world: one glTF file with instanced, compressed chains of levels of detail,
// and a manifest that describes it.
//
// The same recipe gives the same bytes on every machine, for any number of jobs
// and whatever the cache holds.
//
// An error that says what to fix in a file or a recipe is a [Warning], which errors.As can find.
package compiler

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/thor-world/thorctl/compiler/recipe"
	"github.com/thor-world/thorctl/internal/base/memo"
	"github.com/thor-world/thorctl/internal/base/memory"
	"github.com/thor-world/thorctl/internal/base/parallel"
	"github.com/thor-world/thorctl/internal/image/texture"
	"github.com/thor-world/thorctl/internal/scene"
	"github.com/thor-world/thorctl/internal/world/graph"
	"github.com/thor-world/thorctl/provenance"
)

// Revision numbers the algorithms. It rises whenever some recipe would build to
// other bytes, and is part of every cache key.
const Revision = 3

// Options control how a build runs, and what it returns. None of them changes a byte of that.
type Options struct {
	Jobs  int               // 0 for every core
	Cache *provenance.Cache // nil for none
	// Progress, if not nil, is called from any goroutine with the amount of work done.
	Progress func(done, total int64)
	// Stages asks for World.Stages. Every step then runs, whatever the cache holds.
	Stages bool
	// Pages asks for World.Pages. A world of more than 2²⁶ triangles then has no GLB.
	Pages bool
	// OnlyPages, with Pages, spares the work of the GLB and its levels in a world of any size.
	OnlyPages bool
	// NoManifest spares the work of World.Manifest, which is then nil.
	NoManifest bool
	// HasPack, if not nil, reports from any goroutine whether the caller has a pack, and so needs none of its bytes.
	HasPack func(provenance.Digest) bool
}

// Warning is something that a build dropped or got wrong, and that the user can
// put right. [recipe.Warning] lists its fields.
type Warning = recipe.Warning

// World is a built version.
type World struct {
	GLB      []byte             // nil if there are Pages, and it would be too large
	Digests  provenance.Digests // of GLB
	Manifest []byte             // canonical JSON and a newline
	Pages    *Pages             // nil unless Options.Pages is set
	Warnings []Warning

	Templates, Instances int // as the world file has them, so without entries that were dropped
	// Triangles counts each template once at each level; a shorter chain counts with its last.
	Triangles []int
	// TrianglesDrawn counts each instance at level 0.
	TrianglesDrawn int

	Steps  []Step  // one for each distinct geometry
	Stages []Stage // nil unless Options.Stages is set
}

// Step is the build of one geometry's levels of detail.
type Step struct {
	Name   string // the first entry that draws it
	Cached bool
	Why    string // what changed since this world's last build, if it was not cached
}

// Stage is a hash of the output of one stage of the pipeline. The first that
// differs between two machines shows where they diverge.
type Stage struct {
	Name   string
	Digest provenance.Digest
}

// A build is the state of compiling one recipe.
type build struct {
	recipe   *recipe.Recipe
	placed   *recipe.Recipe // the same, upgraded
	options  Options
	textures texture.Options
	progress taskProgress

	// namesCount keeps materials apart that differ only in their names.
	namesCount bool
	// withPages says that shapes get pages too, and onlyPages that they get no levels.
	withPages, onlyPages bool

	graph       *graph.Graph // of the pruned sources
	conversions map[conversionKey]*conversion
	pagedImages map[scene.Span]*pagedImage // by the bytes of the materials' images
	inputs      map[string]*input          // by the name that entries use
	shapes      []*shape
	templates   []*template
	dropped     []string
	warnings    []Warning
}

// Build compiles a recipe. sources holds its main source, then its further ones
// in the order of their names. It changes neither the recipe nor the files.
func Build(ctx context.Context, r *recipe.Recipe, sources []*Source, options Options) (_ *World, err error) {
	defer memory.Recover(&err)
	if options.Stages {
		options.Cache = nil
	}
	ctx = parallel.WithJobs(ctx, options.Jobs)
	b, err := startBuild(ctx, r, sources, options, nil)
	if err != nil {
		return nil, err
	}
	b.withPages = options.Pages
	b.checkWorldFileSize()
	steps, err := b.runSteps(ctx)
	if err != nil {
		return nil, err
	}
	b.checkShapes()
	world, err := b.assemble(ctx)
	if err != nil {
		return nil, err
	}
	world.Steps = steps
	if options.Stages {
		world.Stages = b.stages(world)
	}
	return world, nil
}

// runSteps takes the shapes and the images from the cache, or else builds them.
func (b *build) runSteps(ctx context.Context) ([]Step, error) {
	defer memo.TakeTurn(ctx)()
	b.loadShapes(ctx)
	steps := b.explain()
	return steps, b.buildShapesAndMaterials(ctx)
}

// startBuild goes as far as finding the templates, which builds no geometry and reads no texture.
func startBuild(ctx context.Context, r *recipe.Recipe, sources []*Source, options Options, earlier *build) (*build, error) {
	b, err := newBuild(ctx, r, sources, options, earlier)
	if err != nil {
		return nil, err
	}
	if err := b.checkNodes(); err != nil {
		return nil, err
	}
	b.warnOfSourceLevels()
	b.graph = graph.Compose(b.placed, b.prunedSources(), graph.KeepTracks)
	return b, b.findTemplates()
}

// newBuild indexes the sources. It reuses the indexes and converted images of an earlier build, which may be nil.
func newBuild(ctx context.Context, r *recipe.Recipe, sources []*Source, options Options, earlier *build) (b *build, err error) {
	defer memory.Recover(&err)
	if r == nil {
		return nil, errors.New("compiler: the recipe is nil")
	}
	if err := r.Validate(); err != nil {
		return nil, err
	}
	names := append([]string{""}, slices.Sorted(maps.Keys(r.Sources))...)
	if len(sources) != len(names) || slices.Contains(sources, nil) {
		return nil, errors.New("compiler: there must be one Source for each that the recipe pins")
	}
	if earlier == nil {
		earlier = &build{conversions: map[conversionKey]*conversion{}}
	}
	b = &build{
		recipe: r, options: options, textures: textureOptions(r), progress: taskProgress{report: options.Progress},
		inputs: map[string]*input{}, conversions: earlier.conversions,
	}
	for i, name := range names {
		if err := b.addInput(ctx, name, sources[i], earlier); err != nil {
			return nil, err
		}
	}
	b.placed, err = graph.Upgrade(r, b.prunedSources())
	return b, err
}

func (b *build) stages(world *World) []Stage {
	var stages []Stage
	for _, name := range []string{"import", "weld", "simplify", "fit", "measure", "encode"} {
		var digests []byte
		for _, s := range b.shapes {
			digests = fmt.Append(digests, s.stages[name])
		}
		stages = append(stages, Stage{name, provenance.Sum(digests)})
	}
	if b.textures.MayEncode() || b.isFlat() {
		var identities []byte
		for _, t := range b.templates {
			identities = append(identities, t.materials.identity()...)
		}
		stages = append(stages, Stage{"textures", provenance.Sum(identities)})
	}
	if world.GLB != nil {
		stages = append(stages, Stage{"assemble", world.Digests.BLAKE3})
	}
	if world.Pages != nil {
		stages = append(stages, Stage{"pages", world.Pages.Digests.BLAKE3}) // which names each pack by its hash
	}
	return append(stages, Stage{"manifest", provenance.Sum(world.Manifest)})
}

// taskProgress sums the progress of a build's tasks.
type taskProgress struct {
	report      func(done, total int64)
	mu          sync.Mutex
	done, total int64
}

// addTask registers a task whose cost is given in triangles, and returns the
// function that reports what fraction of it is done.
func (p *taskProgress) addTask(triangles int) func(fraction float64) {
	if p.report == nil {
		return func(float64) {}
	}
	size, counted := int64(max(triangles, 1)), int64(0)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.total += size
	p.report(p.done, p.total)
	return func(fraction float64) {
		p.mu.Lock()
		defer p.mu.Unlock()
		done := int64(fraction * float64(size))
		p.done += done - counted
		counted = done
		p.report(p.done, p.total)
	}
}
