package source

import (
	"context"

	"github.com/thor-world/thorctl/internal/base/memo"
	"github.com/thor-world/thorctl/provenance"
)

// A Library has files that were hashed for an earlier scene, and of which the caller holds copies,
// by their real paths. A set takes their digests from it, reads only those that it must parse, and
// offers none to Keep. One that it reads must still have the same bytes.
type Library map[string]*Hashed

// Hashed is what a Library knows of a file.
type Hashed struct {
	provenance.Digests
	size        int64
	fingerprint memo.Fingerprint
}

// Hash returns the record of a file with these bytes.
func Hash(ctx context.Context, data []byte) *Hashed {
	return &Hashed{provenance.SumBoth(ctx, data), int64(len(data)), memo.FingerprintOf(data)}
}

// UseLibrary must be called before the set is parsed.
func (s *Set) UseLibrary(library Library) { s.library = library }

// find returns nil unless a reference is to one of the library's files, within the resolver's roots.
func (l Library) find(r *resolver, name, reference string) *file {
	if len(l) == 0 {
		return nil
	}
	path := r.join(reference)
	known := l[path]
	if known == nil {
		return nil
	}
	root := r.rootOf(path)
	if root == "" {
		return nil
	}
	return &file{name: name, location: location{root, path, known.size}, known: known, digests: &known.Digests}
}
