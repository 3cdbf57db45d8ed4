package provenance

import (
	"bytes"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/thor-world/thorctl/internal/save"
)

// Cache maps the keys of build steps to their outputs, in a folder that any
// number of goroutines and processes may share. A nil *Cache holds nothing.
//
// An entry is a file of the key's ID, the output's digest and the output. One
// that fails either check is a miss, so entries are never synced to disk and
// may be deleted at any time. Its modification time says when it was last
// used, to within an hour.
type Cache struct {
	dir    string
	warn   func(error)
	warned atomic.Bool
}

// NewCache returns the cache in dir, which is made when first needed. If an
// entry cannot be written, warn, unless nil, is told: once, from any goroutine.
func NewCache(dir string, warn func(error)) *Cache { return &Cache{dir: dir, warn: warn} }

func (c *Cache) path(id ID) string {
	name := id.String()
	return filepath.Join(c.dir, name[:2], name)
}

// Get returns the output that was put under the key.
func (c *Cache) Get(key *Key) ([]byte, bool) {
	if c == nil {
		return nil, false
	}
	id := key.ID()
	entry, err := os.ReadFile(c.path(id))
	rest, ours := bytes.CutPrefix(entry, id[:])
	if err != nil || !ours || len(rest) < len(Digest{}) {
		return nil, false
	}
	output := rest[len(Digest{}):]
	if Sum(output) != Digest(rest) {
		return nil, false
	}
	markUsed(c.path(id))
	return output, true
}

// markUsed spares an entry from trimming. Doing so only hourly keeps a warm
// build from writing to the disk.
func markUsed(path string) {
	now := time.Now()
	if info, err := os.Stat(path); err == nil && now.Sub(info.ModTime()) > time.Hour {
		_ = os.Chtimes(path, now, now) // a read-only cache still serves
	}
}

// Put records the output of the step that the key describes.
func (c *Cache) Put(key *Key, output []byte) {
	if c == nil {
		return
	}
	id, digest := key.ID(), Sum(output)
	var entry save.Batch
	entry.Add(c.path(id), append(id[:], digest[:]...), output)
	if err := entry.Commit(); err != nil && c.warn != nil && !c.warned.Swap(true) {
		c.warn(err)
	}
}
