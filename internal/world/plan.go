package world

import (
	"cmp"
	"context"
	"database/sql"
	"maps"
	"path/filepath"
	"slices"

	"github.com/thor-world/thorctl/compiler"
	"github.com/thor-world/thorctl/compiler/recipe"
	"github.com/thor-world/thorctl/internal/diag"
	"github.com/thor-world/thorctl/provenance"
)

// plan is a recipe with its sources found: all that a build needs.
type plan struct {
	recipe  *recipe.Recipe
	sources []*compiler.Source // in the order of sourceNames

	file     string        // the recipe's path, if the user gave one
	base     sql.Null[int] // see schema.sql
	next     bool          // whether its number is simply the one after the head's
	warnings []diag.Message
}

func sourceNames(r *recipe.Recipe) []string {
	return append([]string{""}, slices.Sorted(maps.Keys(r.Sources))...)
}

func pinOf(r *recipe.Recipe, name string) recipe.Source {
	if name == "" {
		return r.Source
	}
	return r.Sources[name]
}

// planner decides what a request means in a directory.
type planner struct {
	*Request
	dir *Dir
	// batch receives the sources. Without one, nothing is going to be committed,
	// and the directory only lends its objects and stored versions.
	batch *provenance.Batch
}

func (p planner) plan(ctx context.Context) (*plan, error) {
	if p.Input == "" {
		return p.fromLog(ctx)
	}
	r, scene, err := p.open(ctx, p.sourceOptions())
	switch {
	case err != nil:
		return nil, err
	case r != nil:
		return p.fromRecipe(ctx, r)
	case p.Source != "":
		return nil, diag.New("not-a-recipe", p.Input, "", "this is not a recipe, so --source does not apply").
			WithFix("give either a scene, or a recipe and its source")
	case p.batch == nil || !p.dir.exists():
		return p.derive(ctx, scene, recipe.Recipe{})
	default:
		return p.fromSceneAndHead(ctx, scene)
	}
}

func (p planner) derive(ctx context.Context, scene *compiler.Source, settings recipe.Recipe) (*plan, error) {
	p.Settings.apply(&settings)
	r, err := compiler.Derive(ctx, scene, settings)
	if err != nil {
		return nil, err
	}
	return &plan{recipe: r, sources: []*compiler.Source{scene}, base: sql.Null[int]{V: r.Version, Valid: true}, next: true}, nil
}

// fromSceneAndHead keeps the head's entries, edits and all, if the scene is the
// one that the head was made from.
func (p planner) fromSceneAndHead(ctx context.Context, scene *compiler.Source) (*plan, error) {
	head, err := p.dir.Head(ctx)
	if err != nil {
		return nil, err
	}
	r, err := p.dir.Recipe(head)
	if err != nil {
		return nil, err
	}
	derived, err := p.deriveAfter(ctx, scene, head, *r)
	if err != nil {
		return nil, err
	}
	files, err := scene.Files(ctx)
	if err != nil {
		return nil, err
	}
	changed, moved := p.Settings.apply(r)
	if moved || !slices.Equal(files, head.files("")) {
		return derived, nil
	}
	return p.keepEntries(ctx, head, r, changed, scene)
}

// deriveAfter plans the version after the head, with its options and new entries.
func (p planner) deriveAfter(ctx context.Context, scene *compiler.Source, head *Version, settings recipe.Recipe) (*plan, error) {
	before := settings.Source.File
	settings.Version, settings.Source, settings.Edits = p.numberAfter(head), recipe.Source{}, nil
	derived, err := p.derive(ctx, scene, settings)
	if err == nil && derived.recipe.Source.File != before && p.Settings.inheritsAxes(&settings) {
		derived.warnings = append(derived.warnings, diag.New("axes-kept", derived.recipe.Source.File, "",
			"is read with --up %s --unit-scale %v, as %s was", cmp.Or(derived.recipe.Up, "y"), cmp.Or(derived.recipe.UnitScale, 1), before).
			WithFix("if it differs, give those options; the defaults are --up y --unit-scale 1"))
	}
	if err == nil && !head.base.Valid {
		derived.warnings = append(derived.warnings, diag.New("entries-replaced", recipeName(head.Number), "",
			"came from a recipe file; the new entries come from the scene, without any changes that were made in that file").
			WithFix("that version is kept, and `thorctl recipe --version %d` prints it", head.Number))
	}
	return derived, err
}

func (p planner) numberAfter(head *Version) int {
	if p.batch == nil {
		return head.Number
	}
	return head.Number + 1
}

func (p planner) fromLog(ctx context.Context) (*plan, error) {
	v, err := p.dir.Pick(ctx, p.Version)
	if err != nil {
		return nil, err
	}
	r, err := p.dir.Recipe(v)
	if err != nil {
		return nil, err
	}
	changed, moved := p.Settings.apply(r)
	if changed && p.Version != 0 && p.batch != nil {
		return nil, diag.New("version-differs", p.dir.path, "", "these options would change version %d, and a version never changes", v.Number).
			WithFix("leave out --version to commit a new one, or write a single file with -o X.glb")
	}
	scene, err := compiler.FindSource(ctx, v.pin(r, ""), "", p.Source, p.sourceOptions())
	if err != nil {
		return nil, err
	}
	if moved {
		return p.deriveAfter(ctx, scene, v, *r)
	}
	return p.keepEntries(ctx, v, r, changed, scene)
}

// keepEntries plans a stored version or, if its options have changed, the next.
func (p planner) keepEntries(ctx context.Context, v *Version, r *recipe.Recipe, changed bool, main *compiler.Source) (*plan, error) {
	if changed {
		r.Version = p.numberAfter(v)
	}
	kept := &plan{recipe: r, sources: []*compiler.Source{main}, base: v.base, next: changed}
	for _, name := range sourceNames(r)[1:] {
		further, err := compiler.FindSource(ctx, v.pin(r, name), "", "", p.sourceOptions())
		if err != nil {
			return nil, err
		}
		kept.sources = append(kept.sources, further)
	}
	return kept, r.Validate()
}

func (p planner) fromRecipe(ctx context.Context, r *recipe.Recipe) (*plan, error) {
	path := cmp.Or(p.Path(), "stdin")
	if _, moved := p.Settings.apply(r); moved {
		return nil, diag.New("bad-option", path, "", "a recipe's placements are in metres with Y up already, so --up and --unit-scale do not apply").
			WithFix("compile the scene itself with those options")
	}
	if err := r.Validate(); err != nil {
		return nil, err
	}
	sources, err := p.findAll(ctx, r, path)
	if err != nil {
		return nil, err
	}
	warnings, err := p.warnOfStranger(ctx, r, path)
	return &plan{recipe: r, sources: sources, file: path, warnings: warnings}, err
}

// warnOfStranger notices a recipe that is going into another world's history.
func (p planner) warnOfStranger(ctx context.Context, r *recipe.Recipe, path string) ([]diag.Message, error) {
	if p.batch == nil || !p.dir.exists() {
		return nil, nil
	}
	head, err := p.dir.Head(ctx)
	if err != nil {
		return nil, err
	}
	known, err := p.dir.Recipe(head)
	if err != nil || known.World == r.World && known.Branch == r.Branch {
		return nil, err
	}
	return []diag.Message{diag.New("other-world", path, "", "is of the world %q and branch %q, but %s holds %q and %q", r.World, r.Branch, p.dir.path, known.World, known.Branch).
		WithFix("give each world a directory of its own, with --dir")}, nil
}

// findAll finds the sources of a recipe that lies at path. That may be in
// another world's directory, whose objects then serve too.
func (p planner) findAll(ctx context.Context, r *recipe.Recipe, path string) (sources []*compiler.Source, err error) {
	opts := p.borrowing(ctx, filepath.Dir(path))
	for i, name := range sourceNames(r) {
		at := ""
		if i == 0 {
			at = p.Source
		}
		found, err := compiler.FindSource(ctx, pinOf(r, name), path, at, opts)
		if err != nil {
			return nil, err
		}
		sources = append(sources, found)
	}
	return sources, nil
}

// files returns the inputs of the named source, its scene file first.
func (v *Version) files(source string) (files []provenance.File) {
	for _, in := range v.Inputs {
		if in.Source == source {
			files = append(files, in.File)
		}
	}
	return files
}

// pin adds to a recipe's pin the files that the log knows of. A recipe from
// worldc lists none, and must still build when the originals are gone.
func (v *Version) pin(r *recipe.Recipe, source string) recipe.Source {
	pin := pinOf(r, source)
	files := map[string]string{}
	maps.Copy(files, pin.Files)
	for _, in := range v.Inputs {
		if in.Source == source && in.Position > 0 {
			files[in.Name] = in.Digests.SHA256
		}
	}
	pin.Files = files
	return pin
}
