package memory

import (
	"sync"
	"weak"
)

// A Pool lends scratch space. Unlike a [sync.Pool], it keeps none through a
// collection, so what one stage has used is not held while the next runs.
type Pool[T any] struct{ idle sync.Pool }

// Get returns a value that was put, or else a new one.
func (p *Pool[T]) Get() *T {
	for {
		idle, ok := p.idle.Get().(*weak.Pointer[T])
		if !ok {
			return new(T)
		}
		if value := idle.Value(); value != nil {
			return value
		}
	}
}

// Put offers a value that the caller no longer uses.
func (p *Pool[T]) Put(value *T) { p.idle.Put(new(weak.Make(value))) }

// Resized returns n elements: those of scratch if it has room for them, and otherwise zeros.
func Resized[T any](scratch []T, n int) []T {
	if n > cap(scratch) {
		return Make[T](n + n/8)[:n] // the next job is often a little larger
	}
	return scratch[:n]
}

// Zeroed is [Resized] with zeros.
func Zeroed[T any](scratch []T, n int) []T {
	if n <= cap(scratch) {
		clear(scratch[:n])
	}
	return Resized(scratch, n)
}
