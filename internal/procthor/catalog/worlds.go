package catalog

import (
	"context"
	"path"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/thor-world/thorctl/compiler"
	"github.com/thor-world/thorctl/internal/base/atomicfile"
	"github.com/thor-world/thorctl/internal/base/diag"
	"github.com/thor-world/thorctl/internal/base/memo"
	"github.com/thor-world/thorctl/internal/base/memory"
	"github.com/thor-world/thorctl/internal/render"
	"github.com/thor-world/thorctl/internal/world/build"
	"github.com/thor-world/thorctl/internal/world/store"
	"github.com/thor-world/thorctl/internal/world/verify"
	"github.com/thor-world/thorctl/provenance"
)

// stagedVersion is the version that no edit has touched.
const stagedVersion = 1

// buildRequest asks for the first version if there is one, and otherwise for the staged files.
func (c *Catalog) buildRequest(h house, first *store.Version, cache *provenance.Cache) *build.Request {
	if first != nil {
		return &build.Request{Version: stagedVersion, Options: compiler.Options{Cache: cache}}
	}
	return &build.Request{
		Input: c.tree.Path(h.XML), Root: string(c.tree.Tree), Author: "stage-procthor",
		Settings: build.Settings{World: h.ID, Textures: string(textureOptions.Mode), TextureSize: new(textureOptions.Size)},
		Options:  compiler.Options{Cache: cache},
	}
}

// openWorld returns a house's directory, and its first version unless it has none yet.
func (c *Catalog) openWorld(ctx context.Context, h house) (dir *store.Dir, first *store.Version, err error) {
	if _, err := c.tree.Folder(path.Join(h.World(), "objects")); err != nil {
		return nil, nil, err
	}
	dir, err = store.Open(ctx, c.tree.Path(h.World()))
	if err != nil {
		return nil, nil, err
	}
	first, err = dir.Version(ctx, stagedVersion)
	if err != nil && diag.From(err).Code == "no-world" {
		return dir, nil, nil
	}
	if err == nil {
		err = c.checkWorldMatches(dir, first, h)
	}
	if err != nil {
		dir.Close()
	}
	return dir, first, err
}

// checkWorldMatches refuses a world that is not the one which buildRequest would give.
func (c *Catalog) checkWorldMatches(dir *store.Dir, first *store.Version, h house) error {
	r, err := dir.Recipe(first)
	if err != nil {
		return err
	}
	differs := func(in store.Input) bool {
		return c.files[path.Join(path.Dir(h.XML), in.Name)].SHA256 != in.Digests.SHA256
	}
	if r.Source.SHA256 != c.files[h.XML].SHA256 || r.World != h.ID || r.Textures != string(textureOptions.Mode) || slices.ContainsFunc(first.Inputs, differs) {
		return diag.New("other-world", c.tree.Path(h.World()), "", "was compiled from other files or with other options than %s as it is staged", h.ID).
			WithFix("move it away, with any edits that it holds")
	}
	return nil
}

// loadWorld returns a house as it was staged, from its world if that is built.
func (c *Catalog) loadWorld(ctx context.Context, h house) (*render.World, error) {
	dir, first, err := c.openWorld(ctx, h)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return render.Load(ctx, dir, c.buildRequest(h, first, c.Cache))
}

// Reading and storing a house leave most cores idle, and wait for the disk, so several are under way at once.
const housesAtOnce = 3

// A worldJob is the compiling or checking of one house.
type worldJob struct {
	house
	dir     *store.Dir
	first   *store.Version
	request *build.Request // nil unless it must be compiled

	sha256  string
	outcome *outcome // of compiling it
	err     error
}

type outcome struct {
	simplified int
	warnings   []diag.Message
}

// buildWorlds returns the SHA-256 of each house's world file, or else of its paged file. Only one house at
// a time builds its shapes and images, on every core, so that a prefab is in the cache before a second house asks for it.
func (b *builder) buildWorlds(ctx context.Context) (sums []string, err error) {
	cache := b.Cache
	shared := objectPool{}
	if cache == nil && !b.Check {
		scratch, remove, err := atomicfile.ScratchDir()
		if err != nil {
			return nil, err
		}
		defer remove()
		cache = provenance.NewCache(scratch, nil)
	}
	advance, finish := b.Progress.Start("compiling houses", int64(len(b.houses)))
	defer finish()
	var jobs []*worldJob
	ctx = memo.WithTurns(ctx)
	var running errgroup.Group
	var failed atomic.Bool
	running.SetLimit(housesAtOnce)
	for _, h := range b.houses {
		job := &worldJob{house: h}
		jobs = append(jobs, job)
		job.err = b.prepareWorld(ctx, job, cache, shared)
		if job.err != nil {
			break
		}
		running.Go(func() error {
			defer job.dir.Close()
			job.err = b.finishWorld(ctx, job, cache)
			failed.CompareAndSwap(false, job.err != nil)
			advance(1)
			return nil
		})
		if failed.Load() {
			break
		}
	}
	_ = running.Wait() // each job has its own error, so that the first house's is reported
	for _, job := range jobs {
		if job.err != nil {
			return nil, job.err
		}
		if job.outcome != nil {
			b.addToResult(job.outcome)
		}
		sums = append(sums, job.sha256)
	}
	return sums, nil
}

// prepareWorld opens a house's world and, if it must be compiled, gives it its sources.
func (b *builder) prepareWorld(ctx context.Context, job *worldJob, cache *provenance.Cache, shared objectPool) (err error) {
	job.dir, job.first, err = b.openWorld(ctx, job.house)
	switch {
	case err != nil || b.Check:
		return err
	case job.first == nil:
		job.request = b.buildRequest(job.house, nil, cache)
		job.request.Library, err = b.stock(ctx, shared, job.dir.Objects, job.house)
		if err != nil {
			job.dir.Close()
		}
		return err
	case !job.dir.HasBuild(ctx, job.first) || !job.dir.HasCopies(ctx, job.first): // a killed run may not have written them
		job.request = b.buildRequest(job.house, job.first, cache)
		shared.linkInto(ctx, job.dir.Objects, b.filesAt(job.references))
	}
	shared.add(job.dir.Objects, job.first)
	return nil
}

func (b *builder) finishWorld(ctx context.Context, job *worldJob, cache *provenance.Cache) (err error) {
	defer memory.Recover(&err)
	dir, first := job.dir, job.first
	switch {
	case b.Check && (first == nil || !dir.HasBuild(ctx, first)):
		b.markStale(job.World())
		return nil
	case b.Check:
		report, err := verify.World(ctx, dir, cache == nil)
		if err != nil {
			return err
		} else if len(report.Problems) > 0 {
			return report.Problems[0]
		}
	case job.request != nil:
		result, err := build.Compile(ctx, dir, job.request)
		if err != nil {
			return err
		}
		job.request, job.outcome = nil, outcomeOf(result)
		first, err = dir.Version(ctx, stagedVersion)
		if err != nil { // the result is a later version, if another process committed first
			return err
		}
	}
	job.sha256, job.first = first.Build.Main().SHA256, nil
	return nil
}

func outcomeOf(result *build.Result) *outcome {
	o := &outcome{warnings: result.Warnings}
	for _, step := range result.World.Steps {
		if !step.Cached {
			o.simplified++
		}
	}
	return o
}

func (b *builder) addToResult(o *outcome) {
	b.result.Built++
	b.result.Simplified += o.simplified
	for _, warning := range o.warnings {
		if !slices.ContainsFunc(b.result.Warnings, func(earlier diag.Message) bool { return earlier.Code == warning.Code }) {
			b.result.Warnings = append(b.result.Warnings, warning)
		} else {
			b.result.MoreWarnings++
		}
	}
}
