package stream

import "context"

// slots limit how much of one kind of work goes on at a time.
type slots chan struct{}

func (s slots) tryTake() bool {
	select {
	case s <- struct{}{}:
		return true
	default:
		return false
	}
}

func (s slots) free() { <-s }

// within calls work once there is a slot for it.
func within[V any](ctx context.Context, s slots, work func() (V, error)) (value V, err error) {
	select {
	case s <- struct{}{}:
		defer s.free()
		return work()
	case <-ctx.Done():
		return value, ctx.Err()
	}
}
