package source

import (
	"context"
	"path"

	"github.com/thor-world/thorctl/compiler/recipe"
	"github.com/thor-world/thorctl/internal/base/diag"
	"github.com/thor-world/thorctl/internal/base/parallel"
	"github.com/thor-world/thorctl/internal/base/refpath"
	"github.com/thor-world/thorctl/internal/base/sniff"
	"github.com/thor-world/thorctl/internal/format/mjcf"
	"github.com/thor-world/thorctl/internal/scene"
)

// AddUndrawn hashes the files of an MJCF or URDF model that Parse has no need of, such as the
// meshes of colliders, so that PinAll pins them too. A world does not depend on them, so it
// passes over any that is unreadable or outside the roots, and lists those that are missing.
func (s *Set) AddUndrawn(ctx context.Context) (missing []diag.Message, err error) {
	main, err := s.main.read(ctx, s.options)
	if err != nil {
		return nil, err
	}
	var found []*contents
	open := func(reference string) ([]byte, error) {
		read, err := s.openIfPresent(ctx, path.Clean(reference))
		if err != nil {
			return nil, err
		}
		found = append(found, read)
		return read.data, nil
	}
	missing = mjcf.VisitAll(scene.Input{Name: s.main.name, Data: main.data, Open: open}, func(reference string) (err error) {
		if !s.isInLibrary(path.Clean(reference)) {
			_, err = open(reference)
		}
		return err
	})
	return missing, parallel.Try(ctx, len(found), func(i int) error { return found[i].check() })
}

// isInLibrary records a reference, if it is to a file that is hashed and stored already.
func (s *Set) isInLibrary(reference string) bool {
	if len(s.library) == 0 || isBake(reference) || s.library[s.resolver.join(reference)] == nil {
		return false
	}
	f, _ := s.lookup(reference) // opening it then meets the same error
	return f != nil && f.known != nil
}

// openIfPresent is open, but keeps no record of a reference that it cannot read.
func (s *Set) openIfPresent(ctx context.Context, reference string) (*contents, error) {
	if isBake(reference) {
		return nil, notExistError(reference)
	}
	name := refpath.Pinned(reference)
	s.mu.Lock()
	_, known := s.references[name]
	s.mu.Unlock()
	read, err := s.open(ctx, reference)
	if err != nil && !known {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.references, name)
	}
	return read, err
}

// OpenModel reads an MJCF or URDF model as a recipe has pinned it, to write it again.
// It returns nil for a scene of another format.
func (s *Set) OpenModel(ctx context.Context, pin recipe.Source) (*mjcf.Model, error) {
	main, err := s.main.read(ctx, s.options)
	if err != nil {
		return nil, err
	}
	if format, _ := formatOf(s.main.name, main.data); format.kind != "mjcf" && format.kind != "urdf" {
		return nil, nil
	}
	if err := main.check(); err != nil {
		return nil, err
	}
	open := func(reference string) ([]byte, error) {
		read, err := s.open(ctx, path.Clean(reference))
		if err == nil {
			err = read.check()
		}
		if err != nil {
			return nil, err
		}
		return read.data, sniff.CheckPlaceholder(reference, read.data)
	}
	groups := pin.Groups
	if len(groups) == 0 {
		groups = mjcf.ViewerGroups()
	}
	return mjcf.Open(ctx, scene.Input{Name: s.main.name, Data: main.data, Open: open, Groups: groups, GeomsOnly: IsOld(pin)})
}
