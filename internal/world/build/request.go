package build

import (
	"cmp"
	"context"
	"io"
	"os"

	"github.com/thor-world/thorctl/compiler"
	"github.com/thor-world/thorctl/compiler/recipe"
	"github.com/thor-world/thorctl/internal/base/sniff"
	"github.com/thor-world/thorctl/internal/format/blend"
	"github.com/thor-world/thorctl/internal/source"
	"github.com/thor-world/thorctl/internal/world/output"
	"github.com/thor-world/thorctl/internal/world/store"
)

// Request says what to compile, and how.
type Request struct {
	Input   string    // a scene or a recipe, "-" for Stdin, or "" for a stored version
	Stdin   io.Reader // read at most once
	Version int       // the stored version; 0 is the head
	Source  string    // where a recipe's source is, if not beside it
	Root    string    // a further folder that references may reach into
	Bakes   string    // a folder of bakes, NoBakes, or "" to keep those of the recipe or the head
	Blend   BlendOptions

	Guard  *output.Guard // of what the caller is going to write, or nil; it is told of the sources
	Output string        // the file beside which SaveExport writes, if any

	Settings     Settings
	DropEdits    bool // take the entries from the scene, and replay no edit on them
	Options      compiler.Options
	Checks       Checks
	Author, Note string // for the log

	Library source.Library // those of the scene's references that the caller has put among the directory's objects

	onlyAdded bool // whether the input may only update what was added from it
	empty     bool // whether it starts an empty world

	buffered []byte       // the input, if it cannot be read again
	export   *blendExport // of the input, if that is a .blend file
	links    source.Links // of that file, even if exporting it failed
}

// Path returns the input's path, which is "" for standard input.
func (r *Request) Path() string {
	if r.Input == "-" {
		return ""
	}
	return r.Input
}

// Read returns the input's bytes.
func (r *Request) Read(ctx context.Context) (data []byte, err error) {
	switch info, statErr := os.Stat(r.Input); {
	case r.buffered != nil:
	case r.Input == "-":
		r.buffered, err = source.ReadAll(ctx, "stdin", r.Stdin)
	case statErr == nil && !info.Mode().IsRegular():
		r.buffered, err = source.ReadFile(ctx, r.Input)
	default:
		return source.ReadFile(ctx, r.Input)
	}
	return r.buffered, err
}

// open returns the input as a recipe or else as a scene. The directory, which
// may be nil, may hold the export of a .blend file.
func (r *Request) open(ctx context.Context, d *store.Dir, opts compiler.SourceOptions) (*recipe.Recipe, *compiler.Source, error) {
	data, err := r.Read(ctx)
	if err != nil {
		return nil, nil, err
	}
	if blend.Sniff(data) {
		scene, err := r.openBlend(ctx, data, d, opts)
		return nil, scene, err
	}
	r.export, r.links = nil, nil
	name := cmp.Or(r.Path(), "stdin")
	meantAsRecipe := r.Source != "" && sniff.CheckUsable(name, data) != nil // which Parse then says
	if meantAsRecipe || source.IsRecipe(name, data) {
		parsed, err := recipe.Parse(name, data)
		return parsed, nil, err
	}
	scene, err := compiler.NewSource(ctx, r.Path(), data, opts)
	if err != nil {
		return nil, nil, err
	}
	(*source.Set)(scene).UseLibrary(r.Library)
	return nil, scene, r.addBakes(ctx, scene)
}
