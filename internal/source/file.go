package source

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"sync"

	"github.com/thor-world/thorctl/internal/base/diag"
	"github.com/thor-world/thorctl/internal/base/memo"
	"github.com/thor-world/thorctl/internal/base/parallel"
	"github.com/thor-world/thorctl/provenance"
)

// A file is read when first needed, and its contents are hashed once for each read.
type file struct {
	name     string
	location         // with no path if the bytes cannot be read again
	stored   bool    // whether the location is that of a stored copy
	pin      string  // the SHA-256 that it must have, if any
	known    *Hashed // if it is in a Library

	mu      sync.Mutex
	loaded  *contents
	digests *provenance.Digests // nil until they are known
}

type contents struct {
	data []byte
	// Only the first call of each of these does its work.
	sha256, blake3 func()       // the long parts of check, for a caller that has other tasks to run beside them
	check          func() error // hashes the data and compares
}

func (f *file) read(ctx context.Context, opts Options) (*contents, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.loaded == nil {
		data, err := f.location.read(ctx)
		if err != nil {
			return nil, err
		}
		f.setContents(ctx, data, opts)
	}
	return f.loaded, nil
}

func (f *file) setContents(ctx context.Context, data []byte, opts Options) {
	var digests provenance.Digests
	isKnown := sync.OnceValue(func() bool { return f.known != nil && memo.FingerprintOf(data) == f.known.fingerprint })
	unlessKnown := func(hash func()) func() {
		return sync.OnceFunc(func() {
			if !isKnown() {
				hash()
			}
		})
	}
	sumSHA256 := unlessKnown(func() { digests.SHA256 = fmt.Sprintf("%x", sha256.Sum256(data)) })
	sumBLAKE3 := unlessKnown(func() { digests.BLAKE3 = provenance.Sum(data) })
	f.loaded = &contents{data, sumSHA256, sumBLAKE3, sync.OnceValue(func() error {
		if isKnown() {
			return nil
		}
		parallel.Do(ctx, sumSHA256, sumBLAKE3)
		f.mu.Lock()
		defer f.mu.Unlock()
		if err := f.checkDigests(digests); err != nil {
			return err
		}
		f.digests = &digests
		if opts.Keep != nil {
			opts.Keep(digests.BLAKE3, data)
		}
		return nil
	})}
}

func (f *file) checkDigests(found provenance.Digests) error {
	switch {
	case f.stored && found != *f.digests:
		return diag.New("damaged-object", f.path, "", "the stored copy of %s is damaged", f.name).
			WithFix("run `thorctl verify --repair` on its world")
	case f.pin != "" && found.SHA256 != f.pin:
		return diag.New("wrong-source", cmp.Or(f.path, f.name), "", "does not match the recipe: its sha256 is %s, not %s", found.SHA256, f.pin).
			WithFix("give the right file with --source, or compile this one to derive a new recipe")
	case f.digests != nil && found != *f.digests:
		return diag.New("changed-source", f.path, "", "changed while it was being compiled").WithFix("try again")
	}
	return nil
}

// digest returns the digests, reading the file only if they are not known.
func (f *file) digest(ctx context.Context, opts Options) (provenance.Digests, error) {
	if f.knownDigests() == nil && !f.verifyStreaming(ctx, opts) {
		r, err := f.read(ctx, opts)
		if err == nil {
			err = r.check()
		}
		if err != nil {
			return provenance.Digests{}, err
		}
	}
	return *f.knownDigests(), nil
}

// verifyStreaming tries to learn the digests of a pinned file without loading it.
// It gives up as soon as another goroutine has loaded it.
func (f *file) verifyStreaming(ctx context.Context, opts Options) bool {
	if f.pin == "" || f.isLoaded() {
		return false
	}
	var found *provenance.Digests
	if stored := opts.storedCopy(f.pin); stored != nil && f.sameBytes(ctx, stored.location) {
		found = stored.digests
	} else if opts.Keep == nil {
		found = f.streamDigests(ctx, f.isLoaded)
	}
	if found == nil || found.SHA256 != f.pin {
		return false
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.digests = found
	return true
}

func (f *file) isLoaded() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.loaded != nil
}

func (f *file) knownDigests() *provenance.Digests {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.digests
}

func (f *file) release() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.path != "" {
		f.loaded = nil
	}
}
