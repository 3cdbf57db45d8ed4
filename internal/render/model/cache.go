package model

import (
	"container/list"
	"context"
	"sync"
)

// Cache keeps decoded meshes and textures by their content, so that they serve
// every version of every world. It is safe for concurrent use.
//
// What it holds is never changed. Whatever was used longest ago leaves first,
// and a frame that is still drawing it keeps it alive until it ends.
type Cache struct {
	mutex   sync.Mutex
	limit   int64
	stats   Stats
	entries map[any]*entry
	byUse   list.List // of finished entries, the latest first
}

// Stats says what a cache holds and has done.
type Stats struct {
	Bytes   int64
	Decodes int
}

type entry struct {
	key   any
	ready chan struct{}
	value sized
	err   error
	place *list.Element
}

type sized interface{ bytes() int64 }

// NewCache returns a cache of at most limit bytes.
func NewCache(limit int64) *Cache { return &Cache{limit: limit, entries: map[any]*entry{}} }

// Stats returns the cache's counts.
func (c *Cache) Stats() Stats {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.stats
}

// get decodes a value once, however many ask at once. A caller that is cancelled
// leaves at once, but the decoding goes on, for the others and for its next try.
func (c *Cache) get(ctx context.Context, key any, decode func(context.Context) (sized, error)) (sized, error) {
	c.mutex.Lock()
	e := c.entries[key]
	if e == nil {
		e = &entry{key: key, ready: make(chan struct{})}
		c.entries[key] = e
		go func() {
			e.value, e.err = decode(context.WithoutCancel(ctx))
			c.admit(e)
			close(e.ready)
		}()
	} else if e.place != nil {
		c.byUse.MoveToFront(e.place)
	}
	c.mutex.Unlock()
	select {
	case <-e.ready:
		return e.value, e.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (c *Cache) admit(e *entry) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.stats.Decodes++
	if e.err != nil || e.value.bytes() > c.limit {
		delete(c.entries, e.key)
		return
	}
	e.place = c.byUse.PushFront(e)
	for c.stats.Bytes += e.value.bytes(); c.stats.Bytes > c.limit; {
		oldest := c.byUse.Remove(c.byUse.Back()).(*entry)
		c.stats.Bytes -= oldest.value.bytes()
		delete(c.entries, oldest.key)
	}
}
