package source

import (
	"cmp"
	"context"
	"sync"

	"github.com/thor-world/thorctl/internal/diag"
	"github.com/thor-world/thorctl/provenance"
)

// file is read when first needed, and each reading of it is hashed once.
type file struct {
	name     string
	location        // with no path if the bytes cannot be read again
	archived bool   // whether the location is in the archive
	pin      string // the SHA-256 that it must have, if any

	mu      sync.Mutex
	held    *reading
	digests *provenance.Digests // once they are known
}

type reading struct {
	data  []byte
	check func() error // hashes the data and compares; only the first call does the work
}

func (f *file) read(ctx context.Context, archive Archive) (*reading, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.held == nil {
		data, err := f.location.read(ctx)
		if err != nil {
			return nil, err
		}
		f.hold(ctx, data, archive)
	}
	return f.held, nil
}

func (f *file) hold(ctx context.Context, data []byte, archive Archive) {
	f.held = &reading{data, sync.OnceValue(func() error {
		digests := provenance.SumBoth(ctx, data)
		f.mu.Lock()
		defer f.mu.Unlock()
		if err := f.compare(digests); err != nil {
			return err
		}
		if f.digests = &digests; archive != nil {
			archive.Keep(digests.BLAKE3, data)
		}
		return nil
	})}
}

func (f *file) compare(found provenance.Digests) error {
	switch {
	case f.archived && found != *f.digests:
		return diag.New("damaged-object", f.path, "", "the stored copy of %s is damaged", f.name).
			WithFix("delete it and compile the original file again")
	case f.pin != "" && found.SHA256 != f.pin:
		return diag.New("wrong-source", cmp.Or(f.path, f.name), "", "does not match the recipe: its sha256 is %s, not %s", found.SHA256, f.pin).
			WithFix("give the right file with --source, or compile this one to derive a new recipe")
	case f.digests != nil && found != *f.digests:
		return diag.New("changed-source", f.path, "", "changed while it was being compiled").WithFix("try again")
	}
	return nil
}

// identify returns the digests, reading the file only if they are not known.
func (f *file) identify(ctx context.Context, archive Archive) (provenance.Digests, error) {
	if f.known() == nil {
		r, err := f.read(ctx, archive)
		if err == nil {
			err = r.check()
		}
		if err != nil {
			return provenance.Digests{}, err
		}
	}
	return *f.known(), nil
}

func (f *file) known() *provenance.Digests {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.digests
}

func (f *file) release() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.path != "" {
		f.held = nil
	}
}
