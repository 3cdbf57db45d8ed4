// Package memo lets the concurrent requests of a process share work and its results.
package memo

import (
	"context"
	"errors"
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/sync/semaphore"
)

// A Cache keeps the most recently used values within a budget of bytes, and loads
// each once however many callers ask for it. Keys of different types never
// collide, so one cache can hold values of many types.
//
// Requests favour the newest version of a world, so eviction is by recency. With
// room for 8 versions, otter's frequency-based admission made 381 loads of 201
// successive ones. Loads are not shared through singleflight, whose keys are strings
// and whose waiters cannot leave unless the load outlives the request that began it.
type Cache struct {
	budget, minEntries int

	mu      sync.Mutex
	loading map[any]*entry
	loaded  *simplelru.LRU[any, *entry]
	size    int // of the loaded entries
}

type entry struct {
	done  chan struct{} // closed once the other fields are set
	value any
	size  int
	err   error
}

// entryOverhead is the cost in bytes of an empty value.
const entryOverhead = 512

var errLoadPanicked = errors.New("internal error in the server")

// New returns a cache with a budget of bytes. It keeps the last minEntries values
// whatever their size.
func New(budget, minEntries int) *Cache {
	c := &Cache{budget: budget, minEntries: minEntries, loading: map[any]*entry{}}
	onEvict := func(_ any, e *entry) { c.size -= e.size + entryOverhead }
	c.loaded, _ = simplelru.NewLRU(math.MaxInt, onEvict) // fails only for a size below 1
	return c
}

// Get returns the value of a key. The first caller runs load to its end, and the
// others wait for that until their ctx ends. An error is shared, but not cached.
func Get[V any](ctx context.Context, c *Cache, key any, load func() (value V, size int, err error)) (value V, err error) {
	e, first := c.lookup(key)
	if first {
		defer c.finish(key, e)
		value, e.size, e.err = load()
		e.value = value
		return value, e.err
	}
	select {
	case <-e.done:
		value, _ = e.value.(V)
		return value, e.err
	case <-ctx.Done():
		return value, ctx.Err()
	}
}

func (c *Cache) lookup(key any) (e *entry, first bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e, ok := c.loaded.Get(key); ok {
		return e, false
	}
	if e, ok := c.loading[key]; ok {
		return e, false
	}
	e = &entry{done: make(chan struct{}), err: errLoadPanicked} // unless load returns
	c.loading[key] = e
	return e, true
}

func (c *Cache) finish(key any, e *entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	close(e.done)
	delete(c.loading, key)
	if e.err != nil {
		return
	}
	c.loaded.Add(key, e)
	c.size += e.size + entryOverhead
	for c.size > c.budget && c.loaded.Len() > c.minEntries {
		c.loaded.RemoveOldest()
	}
}

// Remove drops a value that has gone stale.
func (c *Cache) Remove(key any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.loaded.Remove(key)
}

// Clear drops every value.
func (c *Cache) Clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.loaded.Purge()
}

// Size returns the bytes that the cache holds.
func (c *Cache) Size() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.size
}

// WithSlot runs work while it holds one slot of a semaphore.
func WithSlot[V any](ctx context.Context, slots *semaphore.Weighted, work func() (V, error)) (zero V, err error) {
	if err := slots.Acquire(ctx, 1); err != nil {
		return zero, err
	}
	defer slots.Release(1)
	return work()
}
