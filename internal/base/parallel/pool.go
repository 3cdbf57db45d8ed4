package parallel

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/thor-world/thorctl/internal/base/memory"
)

// A pool shares some cores among loops. A core that comes free joins the oldest
// loop that has items left, so none idles while there is one.
type pool struct {
	mu   sync.Mutex
	idle int
	open []*loop // those whose callers are still taking items, oldest first
}

// newPool counts the caller as the first job.
func newPool(jobs int) *pool { return &pool{idle: jobs - 1} }

type loop struct {
	n       int64
	do      func(int)
	next    atomic.Int64
	failure atomic.Pointer[error]

	// The pool's lock guards these.
	helpers int           // the goroutines that work on it, besides its caller
	done    chan struct{} // nil unless the caller waits for them
}

// run returns when all of a loop's items have finished.
func (p *pool) run(l *loop) {
	p.mu.Lock()
	helpers := min(p.idle, int(l.n-1))
	p.idle -= helpers
	l.helpers = helpers
	p.open = append(p.open, l)
	p.mu.Unlock()
	for range helpers {
		go p.help(l)
	}
	l.work()
	if done := p.close(l); done != nil {
		<-done
	}
}

// close ends the caller's part in a loop. If others are still at work, it lends the caller's
// core, and returns a channel through which the last of them hands over its own.
func (p *pool) close(l *loop) (done chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	at := slices.Index(p.open, l)
	p.open = slices.Delete(p.open, at, at+1)
	if l.helpers == 0 {
		return nil
	}
	l.done = make(chan struct{})
	if other := p.assignCore(); other != nil {
		go p.help(other)
	}
	return l.done
}

// help works on a loop, and then on others for as long as it keeps its core.
func (p *pool) help(l *loop) {
	for l != nil {
		l.work()
		l = p.leave(l)
	}
}

// leave ends a helper's part in a loop, and returns its next, if any.
func (p *pool) leave(l *loop) *loop {
	p.mu.Lock()
	defer p.mu.Unlock()
	l.helpers--
	if l.helpers == 0 && l.done != nil {
		close(l.done)
		return nil
	}
	return p.assignCore()
}

// assignCore returns the loop that a free core is to help, or nil if it is now idle. The caller holds the lock.
func (p *pool) assignCore() *loop {
	for _, l := range p.open {
		if l.next.Load() < l.n {
			l.helpers++
			return l
		}
	}
	p.idle++
	return nil
}

func (l *loop) work() {
	if err := memory.Try(l.takeItems); err != nil {
		l.failure.Store(new(err))
		l.next.Store(l.n)
	}
}

func (l *loop) takeItems() {
	for i := l.next.Add(1) - 1; i < l.n; i = l.next.Add(1) - 1 {
		memory.Trim()
		l.do(int(i))
	}
}
