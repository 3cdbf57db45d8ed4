package procthor

import "sync/atomic"

// Progress starts a bar for one phase of the work. It, or its report, may be nil.
type Progress func(label string) (report func(done, total int64), finish func())

// Start returns a function that counts work as done, from any goroutine.
func (p Progress) Start(label string, total int64) (advance func(int64), finish func()) {
	if p == nil {
		return func(int64) {}, func() {}
	}
	report, finish := p(label)
	var done atomic.Int64
	return func(n int64) {
		if report != nil {
			report(done.Add(n), total)
		}
	}, finish
}
