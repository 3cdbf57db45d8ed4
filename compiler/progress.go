package compiler

import "sync"

// progress adds up that of a build's tasks.
type progress struct {
	report      func(done, total int64)
	mu          sync.Mutex
	done, total int64
}

// add counts a task that takes about as long as so many triangles, and returns
// the function to tell what share of it is done.
func (p *progress) add(triangles int) func(share float64) {
	if p.report == nil {
		return func(float64) {}
	}
	size, counted := int64(max(triangles, 1)), int64(0)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.total += size
	p.report(p.done, p.total)
	return func(share float64) {
		p.mu.Lock()
		defer p.mu.Unlock()
		done := int64(share * float64(size))
		p.done, counted = p.done+done-counted, done
		p.report(p.done, p.total)
	}
}
