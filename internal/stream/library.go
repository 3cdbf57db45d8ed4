package stream

import (
	"context"
	"os"

	"github.com/thor-world/thorctl/compiler"
	"github.com/thor-world/thorctl/compiler/recipe"
	"github.com/thor-world/thorctl/internal/delta"
	"github.com/thor-world/thorctl/internal/world"
	"github.com/thor-world/thorctl/provenance"
)

// A library makes what requests ask for, and keeps what they may ask for again.
// Many requests wait for one piece of work, so that runs under the server's
// context and never under a request's.
type library struct {
	ctx     context.Context
	options compiler.Options

	recipes, replies *cache
	// Building takes every core and much memory, so it goes one at a time. Other
	// work has its own slots, and the delta of a move never waits for a build.
	building, working slots
	encoders          slots // for large bodies, each of which keeps one while it is sent
}

func newLibrary(ctx context.Context, options compiler.Options) *library {
	return &library{
		ctx: ctx, options: options, recipes: newCache(48 << 20), replies: newCache(64 << 20),
		building: make(slots, 1), working: make(slots, 4), encoders: make(slots, 8),
	}
}

// close waits for a build that is being cancelled to take its files away.
func (l *library) close() { l.building <- struct{}{} }

// An instant is the part of a key that ties a value to one state of the log.
type instant struct{ epoch, seq int }

func instantOf(now *world.Moment) instant { return instant{now.Epoch, now.Seq} }

func (l *library) version(ctx context.Context, now *world.Moment, number int) (*world.Version, error) {
	type key struct {
		instant
		number int
	}
	return cached(ctx, l.replies, key{instantOf(now), number}, func() (*world.Version, int, error) {
		v, err := now.Dir.Version(l.ctx, number)
		return v, 1 << 10, err
	})
}

// recipe returns one that must not be changed.
func (l *library) recipe(ctx context.Context, now *world.Moment, v *world.Version) (*recipe.Recipe, error) {
	const parsedRecord = 1 << 10 // roughly, in bytes
	return cached(ctx, l.recipes, v.Recipe, func() (*recipe.Recipe, int, error) {
		r, err := now.Dir.Recipe(v)
		if err != nil {
			return nil, 0, err
		}
		return r, parsedRecord * (2*len(r.Entries) + len(r.Origins) + len(r.Edits)), nil
	})
}

// A head is the current version, as clients are told of it.
type head struct {
	Branch string `json:"branch"`
	Head   int    `json:"head"`
}

func (l *library) head(ctx context.Context, now *world.Moment) (head, error) {
	v, err := l.version(ctx, now, now.Head)
	if err != nil {
		return head{}, err
	}
	r, err := l.recipe(ctx, now, v)
	if err != nil {
		return head{}, err
	}
	return head{r.Branch, v.Number}, nil
}

// output returns a version's output, which it builds if need be.
func (l *library) output(ctx context.Context, now *world.Moment, o world.Output) (*world.Version, provenance.File, error) {
	v, err := l.version(ctx, now, o.Version)
	if err != nil {
		return nil, provenance.File{}, err
	}
	if file, ok := now.Dir.Stored(v, o); ok {
		return v, file, nil
	}
	v, err = within(ctx, l.building, func() (*world.Version, error) {
		v, err := now.Dir.Version(l.ctx, o.Version)
		if err != nil {
			return nil, err
		}
		if _, ok := now.Dir.Stored(v, o); ok { // by whoever had the slot before
			return v, nil
		}
		built, err := now.Dir.Compile(l.ctx, &world.Request{Version: v.Number, Options: l.options, Author: "thorctl stream"})
		if err != nil {
			return nil, err
		}
		return built.Version, nil
	})
	if err != nil {
		return nil, provenance.File{}, err
	}
	file, _ := now.Dir.Stored(v, o)
	return v, file, nil
}

// open returns a stored output. It is hashed when first sent, and again
// whenever its file has changed.
func (l *library) open(ctx context.Context, now *world.Moment, file provenance.File) (*os.File, int64, error) {
	type key struct{ provenance.Digest }
	for {
		checked, err := cached(ctx, l.replies, key{file.Digests.BLAKE3}, func() (*world.Checked, int, error) {
			checked, err := now.Dir.Check(file)
			return checked, 0, err
		})
		if err != nil {
			return nil, 0, err
		}
		if opened, ok := checked.Open(); ok {
			return opened, checked.Size(), nil
		}
		l.replies.forget(key{file.Digests.BLAKE3})
	}
}

// A spanKey names a file of a delta, which no later commit changes.
type spanKey struct {
	epoch int
	name  string
}

// A madeFile is an output that is kept in memory alone.
type madeFile struct {
	provenance.File
	data []byte
	how  provenance.Statement
}

// deltaFile returns the delta or fragment with that name. A delta is sent
// without waiting for its fragment to be built.
func (l *library) deltaFile(ctx context.Context, now *world.Moment, span delta.Span, name string) (*madeFile, error) {
	return cached(ctx, l.replies, spanKey{now.Epoch, name}, func() (*madeFile, int, error) {
		d, err := within(l.ctx, l.working, func() (*world.Delta, error) { return l.delta(now, span) })
		f := &madeFile{File: provenance.File{Name: name}}
		switch {
		case err != nil:
		case name == span.Name():
			f.data, err = d.Text()
		case d.HasFragment():
			f.data, err = within(l.ctx, l.building, func() ([]byte, error) { return d.Fragment(l.ctx) })
		default:
			err = notFound("version %d needs no fragment beside version %d", span.To, span.From).WithFix("ask only for files that templates_added names")
		}
		if err != nil {
			return nil, 0, err
		}
		f.Digests = provenance.SumBoth(l.ctx, f.data)
		f.how, err = d.Statement(l.ctx)
		return f, len(f.data), err
	})
}

func (l *library) delta(now *world.Moment, span delta.Span) (*world.Delta, error) {
	from, err := l.version(l.ctx, now, span.From)
	if err != nil {
		return nil, err
	}
	to, err := l.version(l.ctx, now, span.To)
	if err != nil {
		return nil, err
	}
	return now.Dir.Delta(l.ctx, from, to, func(v *world.Version) (*recipe.Recipe, error) { return l.recipe(l.ctx, now, v) }, l.options)
}
