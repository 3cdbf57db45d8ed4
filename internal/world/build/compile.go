package build

import (
	"cmp"
	"context"
	"errors"

	"github.com/thor-world/thorctl/internal/base/atomicfile"
	"github.com/thor-world/thorctl/internal/base/diag"
	"github.com/thor-world/thorctl/internal/world/output"
	"github.com/thor-world/thorctl/internal/world/store"
	"github.com/thor-world/thorctl/provenance"
)

// Compile builds a request into the directory. That commits a version unless
// the source and options are the head's, or the recipe is stored already.
func Compile(ctx context.Context, d *store.Dir, req *Request) (*Result, error) {
	tx := d.NewWriteTx()
	defer tx.Rollback()
	result, err := tryCompile(ctx, d, req, tx)

	// A world file holds its version's number, so the loser of a race for one
	// builds again. It holds the write lock for its last try, or it could lose to a
	// stream of edits for ever. To make that brief, it needs its meshes in some cache.
	if errors.Is(err, store.ErrConflict) && req.Options.Cache == nil {
		if scratch, remove, failure := atomicfile.ScratchDir(); failure == nil {
			defer remove()
			req = new(*req)
			req.Options.Cache = provenance.NewCache(scratch, nil)
			result, err = tryCompile(ctx, d, req, tx)
		}
	}
	if !errors.Is(err, store.ErrConflict) && !errors.Is(err, store.ErrCollected) {
		return result, err
	}
	if req.Library != nil { // gc may have taken its objects
		req = new(*req)
		req.Library = nil
	}
	if err := tx.Begin(ctx); err != nil {
		return nil, err
	}
	return tryCompile(ctx, d, req, tx)
}

func tryCompile(ctx context.Context, d *store.Dir, req *Request, tx *store.WriteTx) (*Result, error) {
	if err := d.Err(); err != nil {
		return nil, err
	}
	guard := &copyGuard{dir: d}
	if !d.Exists() { // then any version gets this copy, and planning may mean a long bake
		if err := guard.checkNames(ctx, store.NewestManifest); err != nil {
			return nil, err
		}
	}
	defer atomicfile.TrackNewDirs(d.Path())()
	objects := d.Objects.Begin()
	defer objects.Discard()
	p, err := planner{Request: req, dir: d, batch: objects}.plan(ctx)
	if err != nil {
		return nil, err
	}
	if p.recipe.Version == 0 { // which stands for the head wherever a version is asked for
		return nil, diag.New("bad-recipe", p.file, "version", "a world directory counts its versions from 1").
			WithFix(`raise "version", or write a single file with -o X.glb`)
	}
	guard.protect(req.Input, p)
	if err := guard.checkVersion(ctx, p.recipe.Version); err != nil {
		return nil, err
	}
	stored, err := d.Lookup(ctx, p.recipe.Version)
	if err != nil {
		return nil, err
	}
	result, err := p.build(ctx, WithPagesOf(d, req.Options), stored)
	if err == nil {
		result.Version.Author, result.Version.Note = req.Author, req.Note
		tx.BeforeCommit = p.remember
		err = req.save(ctx, guard, result, stored, objects, tx, p.followsHead)
	}
	if errors.Is(err, store.ErrConflict) && !p.followsHead {
		err = versionDiffers(ctx, d, p)
	}
	if err != nil {
		return nil, err
	}
	return result, nil
}

func versionDiffers(ctx context.Context, d *store.Dir, p *plan) error {
	head, err := d.Head(ctx)
	if err != nil {
		return err
	}
	return diag.New("version-differs", p.file, "version", "%s already has a version %d, with another recipe or other files, and a version never changes", d.Path(), p.recipe.Version).
		WithFix(`set "version" to %d to commit this one, or write it elsewhere with --out`, head.Number+1)
}

// save writes objects and named copies side by side, and names them in the
// order that package store requires.
func (r *Request) save(ctx context.Context, guard *copyGuard, result *Result, stored *store.Version, objects *provenance.Batch, tx *store.WriteTx, asHead bool) error {
	d, v := guard.dir, result.Version
	switch {
	case stored != nil && !stored.SameAs(v):
		return store.ErrConflict
	case stored != nil && stored.Build != nil && stored.Build.Revision == v.Build.Revision && *stored.Build != *v.Build:
		result.Warnings = append(result.Warnings, diag.New("not-reproduced", store.Output{Version: v.Number, Kind: v.Build.MainKind()}.Name(), "",
			"differs from the last build of the same recipe and revision, and replaces it").
			WithFix("run `thorctl verify --rebuild`, and report a bug if that fails"))
	}
	files, shown, err := guard.namedCopies(ctx, result)
	if err != nil {
		return err
	}
	if err := r.check(result); err != nil {
		return err
	}
	result.Path = files[0].Path
	for digest, data := range result.Objects() {
		objects.Put(digest, data)
	}

	var copies atomicfile.Batch
	defer copies.Discard()
	if err := output.Stage(&copies, result.Statement, files...); err != nil {
		return err
	}
	if err := cmp.Or(copies.Wait(), ctx.Err()); err != nil {
		return err
	}
	result.Committed, err = tx.Commit(ctx, objects, v, result.recipeText, asHead)
	if err != nil {
		return err
	}
	if result.Committed && v.Number > 1 { // a first has no parent, and keeps its own copy as it is built
		defer d.PruneCopies(context.WithoutCancel(ctx), v.Number)
	}
	if err = copies.Commit(); err == nil {
		err = d.UpdateNewestManifest(context.WithoutCancel(ctx), shown)
	}
	if err == nil || !result.Committed {
		return err
	}
	warning := d.CopyWarning(err)
	if r.Checks.Strict {
		return warning.WithFix("version %d is committed, and %s", v.Number, warning.Fix)
	}
	result.Warnings = append(result.Warnings, warning)
	return nil
}
