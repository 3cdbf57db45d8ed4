package memo

import (
	"context"
	"hash/maphash"
	"sync"
	"unsafe"
)

// These are for the builds of many scenes that are furnished from one library of files.

type (
	cacheKey struct{}
	turnKey  struct{}
)

// WithCache returns a context in which [Shared] keeps its results.
func WithCache(ctx context.Context, c *Cache) context.Context {
	return context.WithValue(ctx, cacheKey{}, c)
}

// Shared is [Get] in the context's cache. If that has none, it just loads, and needs no key.
func Shared[K comparable, V any](ctx context.Context, key func() K, load func() (value V, size int, err error)) (V, error) {
	if c, ok := ctx.Value(cacheKey{}).(*Cache); ok {
		return Get(context.WithoutCancel(ctx), c, key(), load)
	}
	value, _, err := load()
	return value, err
}

// WithTurns returns a context in which [TakeTurn] admits one caller at a time.
func WithTurns(ctx context.Context) context.Context {
	return context.WithValue(ctx, turnKey{}, new(sync.Mutex))
}

// TakeTurn is for work whose results a concurrent build may find in the step cache, if only it waits. Calls must not nest.
func TakeTurn(ctx context.Context) (done func()) {
	turn, ok := ctx.Value(turnKey{}).(*sync.Mutex)
	if !ok {
		return func() {}
	}
	turn.Lock()
	return turn.Unlock
}

// A Fingerprint tells whether some values are those that this process saw earlier. It takes
// a tenth of the time of a digest. Its seed is random, so it must shape no output.
type Fingerprint struct {
	bytes int
	hash  uint64
}

var seed = maphash.MakeSeed()

// FingerprintOf hashes the memory of an array.
func FingerprintOf[T byte | uint32 | float32](values []T) Fingerprint {
	var one T
	data := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(one)))
	return Fingerprint{len(data), maphash.Bytes(seed, data)}
}

// And returns the fingerprint of f followed by more. That is a fingerprint too, or has no pointer but strings.
func And[T comparable](f Fingerprint, more T) Fingerprint {
	type pair struct {
		first  Fingerprint
		second T
	}
	return Fingerprint{f.bytes, maphash.Comparable(seed, pair{f, more})}
}
