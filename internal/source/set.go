// Package source reads a scene file and the files that it refers to. It keeps
// those references inside their root, checks them against a recipe's pins, and
// records every one, so that a build can say exactly what it was made from.
package source

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"sync"

	"github.com/thor-world/thorctl/compiler/recipe"
	"github.com/thor-world/thorctl/internal/base/diag"
	"github.com/thor-world/thorctl/internal/base/memory"
	"github.com/thor-world/thorctl/internal/base/parallel"
	"github.com/thor-world/thorctl/internal/base/progress"
	"github.com/thor-world/thorctl/internal/base/refpath"
	"github.com/thor-world/thorctl/internal/base/sniff"
	"github.com/thor-world/thorctl/internal/scene"
	"github.com/thor-world/thorctl/provenance"
)

// Options say where a set's files may come from; compiler.SourceOptions explains them.
type Options struct {
	Root   string
	Stored func(sha256 string) (path string, digest provenance.Digest, ok bool)
	Keep   func(digest provenance.Digest, data []byte)
}

// Set is a scene file and those that it refers to. It is safe for concurrent use.
type Set struct {
	main     *file
	resolver *resolver // nil if the scene file is a stored copy
	options  Options
	library  Library

	mu         sync.Mutex
	references map[string]*file  // all that are pinned or were asked for; nil for a missing one
	pins       map[string]string // the SHA-256 of some of those, or "" for a missing one

	parseMu sync.Mutex
	parsed  *scene.Scene
	kind    string
	groups  []int // with which it was last parsed; nil for the default
	old     bool  // whether that read it as the first release did
}

// Size returns the length of the scene file.
func (s *Set) Size() int64 { return s.main.size }

// TotalSize returns the length of all the files that Files would list.
func (s *Set) TotalSize() (size int64) {
	for _, f := range s.files() {
		size += f.size
	}
	return size
}

// Name returns the scene file's base name.
func (s *Set) Name() string { return s.main.name }

// Parse returns the scene, with its bakes, and names its format. It reads it
// once until the set is released. Groups choose the geoms of MJCF; with none,
// they stay as they were, which at first is the default.
func (s *Set) Parse(ctx context.Context, groups ...int) (parsed *scene.Scene, kind string, err error) {
	s.parseMu.Lock()
	defer s.parseMu.Unlock()
	if len(groups) > 0 {
		s.choose(groups, s.old)
	}
	return s.parseOnce(ctx)
}

// ParseAs is Parse with a choice, which then stays, of whether to read the scene as the
// first release did. Here no groups are the default.
func (s *Set) ParseAs(ctx context.Context, groups []int, old bool) (parsed *scene.Scene, kind string, err error) {
	s.parseMu.Lock()
	defer s.parseMu.Unlock()
	s.choose(groups, old)
	return s.parseOnce(ctx)
}

// IsOld reports whether a pin is of an OBJ file or an MJCF model as the first release read it.
func IsOld(pin recipe.Source) bool { return !pin.SplitGroups && !pin.AllShapes }

// choose drops the parsed scene if these choices would change it.
func (s *Set) choose(groups []int, old bool) {
	if len(groups) == 0 {
		groups = nil
	}
	if s.parsed != nil {
		sameGroups := s.parsed.Rig == nil || slices.Equal(groups, s.groups) || slices.Equal(groups, s.parsed.Groups)
		if !sameGroups || old != s.old && (s.kind == "obj" || s.kind == "mjcf") {
			s.parsed = nil
		}
	}
	s.groups, s.old = groups, old
}

func (s *Set) parseOnce(ctx context.Context) (parsed *scene.Scene, kind string, err error) {
	if s.parsed == nil {
		parsed, s.kind, err = s.parse(ctx)
		if err == nil {
			s.parsed, err = s.withBakes(ctx, parsed)
		}
	}
	return s.parsed, s.kind, err
}

// parse reads the scene, and hashes its files in parallel. A file that does not
// match its pin is reported in preference to any parse error, which it may have caused.
func (s *Set) parse(ctx context.Context) (parsed *scene.Scene, kind string, err error) {
	defer memory.Recover(&err)
	defer progress.Phase(ctx, "reading "+s.main.name)()
	main, err := s.main.read(ctx, s.options)
	if err != nil {
		return nil, "", err
	}
	var mu sync.Mutex
	loaded := []*contents{main}
	open := func(reference string) ([]byte, error) {
		if isBake(path.Clean(reference)) {
			return nil, diag.New("reserved-name", s.main.name, "", "refers to %q, but recipes keep %s for bakes", reference, bakesPrefix).WithFix("rename that folder")
		}
		r, err := s.open(ctx, path.Clean(reference))
		if err != nil {
			return nil, err
		}
		mu.Lock()
		defer mu.Unlock()
		loaded = append(loaded, r)
		return r.data, sniff.CheckPlaceholder(reference, r.data)
	}
	format, err := formatOf(s.main.name, main.data)
	if err == nil {
		// A hash takes one core, so they start first, and parsing spreads over the rest.
		parallel.Do(ctx, main.sha256, main.blake3, func() {
			parsed, err = format.read(ctx, scene.Input{Name: s.main.name, Data: main.data, Open: open, Groups: s.groups, JoinGroups: s.old, GeomsOnly: s.old})
		})
	}
	pinErr := parallel.Try(ctx, len(loaded), func(i int) error { return loaded[i].check() })
	if err := cmp.Or(pinErr, err); err != nil {
		return nil, "", s.advise(ctx, err, s.groups)
	}
	return parsed, format.kind, checkNotPaged(s.main.name, parsed)
}

func (s *Set) open(ctx context.Context, name string) (*contents, error) {
	f, err := s.lookup(name)
	if err != nil {
		return nil, err
	}
	if f == nil {
		return nil, notExistError(name)
	}
	return f.read(ctx, s.options)
}

// lookup returns the file of a reference, or nil if it is missing, and records it.
func (s *Set) lookup(reference string) (*file, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	name := refpath.Pinned(reference)
	if _, pinned := s.pins[reference]; pinned { // as the first release pinned absolute paths
		name = reference
	}
	f, seen := s.references[name]
	if !seen && s.resolver != nil {
		f = s.library.find(s.resolver, name, reference)
	}
	if !seen && s.resolver != nil && f == nil {
		if at, err := s.resolver.find(reference); err == nil {
			f = &file{name: name, location: at}
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	s.references[name] = f
	return f, nil
}

// Files returns the scene file and then, by name, every other that is pinned or
// has been read. It checks the pins, but takes a stored copy on trust.
func (s *Set) Files(ctx context.Context) ([]provenance.File, error) {
	files := s.files()
	found := make([]provenance.File, len(files))
	return found, parallel.Try(ctx, len(files), func(i int) (err error) {
		found[i].Name = files[i].name
		found[i].Digests, err = files[i].digest(ctx, s.options)
		return err
	})
}

func (s *Set) files() []*file {
	s.mu.Lock()
	defer s.mu.Unlock()
	files := []*file{s.main}
	for _, name := range slices.Sorted(maps.Keys(s.references)) {
		if f := s.references[name]; f != nil {
			files = append(files, f)
		}
	}
	return files
}

// PinAll pins every reference that Parse has followed.
func (s *Set) PinAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for name, f := range s.references {
		if _, pinned := s.pins[name]; pinned {
			continue
		}
		if f == nil {
			s.pins[name] = ""
		} else if digests := f.knownDigests(); digests != nil {
			s.pins[name] = digests.SHA256
		}
	}
}

// Pins returns the SHA-256 of the scene file and of each pinned reference, and
// whether those are all the references that have been followed so far.
func (s *Set) Pins(ctx context.Context) (main string, references map[string]string, complete bool) {
	main = s.main.pin
	if main == "" {
		digests, _ := s.main.digest(ctx, s.options) // if this fails, so does Parse
		main = digests.SHA256
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return main, maps.Clone(s.pins), main != "" && len(s.pins) == len(s.references)
}

// Release frees the scene, and the bytes of every file that can be read again.
func (s *Set) Release() {
	s.parseMu.Lock()
	defer s.parseMu.Unlock()
	s.parsed = nil
	for _, f := range s.files() {
		f.release()
	}
}

// Paths returns those of the files that Files would list. One that is only in memory has "".
func (s *Set) Paths() (paths []string) {
	for _, f := range s.files() {
		paths = append(paths, f.path)
	}
	return paths
}
