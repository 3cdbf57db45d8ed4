package main

import (
	"os"
	"sync"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
)

// progress returns a callback that draws a bar, or nil if stderr is no terminal,
// and a function that takes the bar away. Work that never reports shows none.
func (a *app) progress(label string) (report func(done, total int64), finish func()) {
	if !isTerminal(a.stderr) || os.Getenv("TERM") == "dumb" {
		return nil, func() {}
	}
	var (
		mu   sync.Mutex
		bars *mpb.Progress
		bar  *mpb.Bar
	)
	report = func(done, total int64) {
		mu.Lock()
		defer mu.Unlock()
		if bar == nil {
			bars = mpb.New(mpb.WithOutput(a.stderr), mpb.WithWidth(48), mpb.WithRefreshRate(60*time.Millisecond))
			bar = bars.AddBar(0,
				mpb.PrependDecorators(decor.Name(label)),
				mpb.AppendDecorators(decor.Percentage(decor.WCSyncSpaceR), decor.Elapsed(decor.ET_STYLE_GO)))
		}
		bar.SetTotal(total, false)
		bar.SetCurrent(max(done, bar.Current())) // reports from several cores overtake each other
	}
	finish = func() {
		mu.Lock()
		defer mu.Unlock()
		if bar != nil {
			bar.Abort(true)
			bars.Wait()
		}
	}
	return report, finish
}
