package provenance

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/thor-world/thorctl/internal/base/atomicfile"
	"github.com/thor-world/thorctl/internal/base/memory"
	"github.com/thor-world/thorctl/internal/base/parallel"
)

// Cache maps the keys of build steps to their outputs, in a folder that any
// number of goroutines and processes may share. [NewCache] makes one; a nil
// *Cache holds nothing.
//
// An entry is a file of the key's ID, the output's digest and the output. One
// that fails either check is a miss, so entries are written in place, are never
// synced to disk, and may be deleted at any time. Its modification time says when it was last
// used, to within an hour.
type Cache struct {
	dir    string
	warn   func(error)
	remote Remote // nil for none
}

// Remote is a store of entries that the caches of several machines share. Its
// methods are called from many goroutines, and deal with their own failures.
type Remote interface {
	// Fetch hands the store's entry, if it has one, to accept before it returns.
	// That reports whether the entry is sound.
	Fetch(id ID, accept func(entry []byte) bool)
	// Offer names the file of an entry that has just been used or made, and that
	// the store may lack. It should not wait for the store.
	Offer(id ID, path string)
}

// maxConcurrentFetches is not the job count, since a fetch only waits.
const maxConcurrentFetches = 64

// NewCache returns the cache in dir, which is made when first needed. If an
// entry cannot be written, warn, unless nil, is told: once, from any goroutine.
func NewCache(dir string, warn func(error)) *Cache {
	var once sync.Once
	return &Cache{dir: dir, warn: func(err error) {
		if warn != nil {
			once.Do(func() { warn(err) })
		}
	}}
}

// WithRemote returns a cache in the same folder that fetches from remote what
// the folder lacks, and offers it the rest. With nil it is the folder alone,
// which is the place for a step that may end differently on another machine.
func (c *Cache) WithRemote(remote Remote) *Cache {
	if c == nil {
		return nil
	}
	return &Cache{dir: c.dir, warn: c.warn, remote: remote}
}

// Get returns the output that was put under the key.
func (c *Cache) Get(key *Key) ([]byte, bool) {
	output := c.GetAll(context.Background(), []*Key{key})[0]
	return output, output != nil
}

// GetAll returns the output of each key, or nil where there is none. It waits
// for a Remote about as long as one Get does.
func (c *Cache) GetAll(ctx context.Context, keys []*Key) [][]byte {
	outputs := make([][]byte, len(keys))
	if c == nil {
		return outputs
	}
	parallel.For(ctx, len(keys), func(i int) { outputs[i] = c.read(keys[i].ID()) })
	if c.remote != nil {
		parallel.For(parallel.WithJobs(ctx, maxConcurrentFetches), len(keys), func(i int) {
			if outputs[i] == nil && ctx.Err() == nil {
				outputs[i] = c.fetch(keys[i].ID())
			}
		})
	}
	return outputs
}

// Put records the output of the step that the key describes.
func (c *Cache) Put(key *Key, output []byte) {
	if c == nil {
		return
	}
	id := key.ID()
	digest := Sum(output)
	if c.write(id, append(id[:], digest[:]...), output) {
		c.offer(id)
	}
}

func (c *Cache) path(id ID) string {
	name := id.String()
	return filepath.Join(c.dir, name[:2], name)
}

func (c *Cache) read(id ID) []byte {
	entry, _ := memory.ReadFile(c.path(id)) // what cannot be read fails the checks
	output := verifyEntry(id, entry)
	if output != nil {
		touch(c.path(id))
		c.offer(id)
	}
	return output
}

func (c *Cache) write(id ID, header, output []byte) bool {
	if create(c.path(id), header, output) == nil {
		return true
	}
	// This makes the folder, or replaces an entry that others may be reading, or else words the error.
	var entry atomicfile.Batch
	entry.Add(c.path(id), header, output)
	err := entry.Commit()
	if err != nil {
		c.warn(err)
	}
	return err == nil
}

// create writes a file that does not exist yet. It takes a third of the time that a temporary name would.
func create(path string, header, output []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	const copied = 16 << 10 // so many bytes are quicker to copy than a system call is to make
	first := min(len(output), copied)
	_, err = file.Write(slices.Concat(header, output[:first]))
	if err == nil && first < len(output) {
		_, err = file.Write(output[first:])
	}
	if err = errors.Join(err, file.Close()); err != nil {
		_ = os.Remove(path) // one that stays is only a miss
	}
	return err
}

func (c *Cache) fetch(id ID) (output []byte) {
	c.remote.Fetch(id, func(entry []byte) bool {
		output = verifyEntry(id, entry)
		if output != nil {
			c.write(id, entry[:len(entry)-len(output)], output)
		}
		return output != nil
	})
	return output
}

func (c *Cache) offer(id ID) {
	if c.remote != nil {
		c.remote.Offer(id, c.path(id))
	}
}

// verifyEntry returns nil unless the entry has that ID and matches its digest.
func verifyEntry(id ID, entry []byte) []byte {
	rest, ours := bytes.CutPrefix(entry, id[:])
	if !ours || len(rest) < len(Digest{}) {
		return nil
	}
	if output := rest[len(Digest{}):]; Sum(output) == Digest(rest) {
		return output
	}
	return nil
}

// touch marks an entry as used, so that trimming keeps it. Doing so only hourly keeps a warm
// build from writing to the disk.
func touch(path string) {
	now := time.Now()
	if info, err := os.Stat(path); err == nil && now.Sub(info.ModTime()) > time.Hour {
		_ = os.Chtimes(path, now, now) // a read-only cache still serves
	}
}
