package provenance

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/thor-world/thorctl/internal/save"
)

// ErrDamaged is wrapped by the error for an object whose bytes do not match its name.
var ErrDamaged = errors.New("its bytes do not match its name")

// Store is a folder of immutable files, each named by its digest. Any number
// of goroutines and processes may share one.
type Store struct{ dir string }

// NewStore returns the store in dir, which is made when first needed.
func NewStore(dir string) *Store { return &Store{dir} }

// Path returns where the object lies, if the store holds it.
func (s *Store) Path(d Digest) string { return filepath.Join(s.dir, d.String()) }

// Get returns an object, checked against its digest.
func (s *Store) Get(d Digest) ([]byte, error) {
	data, err := os.ReadFile(s.Path(d))
	if err != nil {
		return nil, err
	}
	if Sum(data) != d {
		return nil, fmt.Errorf("%s: %w", s.Path(d), ErrDamaged)
	}
	return data, nil
}

// Batch is a set of objects on their way into a store. They are written in the
// background, and appear only if it is committed.
type Batch struct {
	store *Store
	files save.Batch
}

// Begin starts a batch, which must end with Commit or Discard.
func (s *Store) Begin() *Batch { return &Batch{store: s, files: save.Batch{Durable: true}} }

// Put starts to store data, which must have the digest d and must not change
// afterwards. It costs nothing if the object is there, and may be called from
// any goroutine. The batch lets go of data as soon as it is written.
func (b *Batch) Put(d Digest, data []byte) {
	path := b.store.Path(d)
	if info, err := os.Stat(path); err != nil || info.Size() != int64(len(data)) {
		b.files.Add(path, data)
	}
}

// Commit returns when every object is in the store and would outlast a power cut.
func (b *Batch) Commit() error { return b.files.Commit() }

// Discard leaves the store as it was. After Commit it does nothing.
func (b *Batch) Discard() { b.files.Discard() }
