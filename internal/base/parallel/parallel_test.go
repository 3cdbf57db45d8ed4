package parallel

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// This comes first, so that the bubble is the first to use the default limit.
func TestTheDefaultLimitOutlivesABubble(t *testing.T) {
	var ran atomic.Int64
	loop := func(t *testing.T) { For(t.Context(), 3, func(int) { ran.Add(1) }) }
	synctest.Test(t, loop)
	if loop(t); ran.Load() != 6 {
		t.Errorf("%d items ran, want 6", ran.Load())
	}
}

func TestNestedLoopsRunEachItemOnceWithinTheLimit(t *testing.T) {
	for _, jobs := range []int{1, 2, 7} {
		ctx := WithJobs(t.Context(), jobs)
		var running atomic.Int64
		var visits [20][50]int
		For(ctx, len(visits), func(i int) {
			For(ctx, len(visits[i]), func(j int) {
				if now := running.Add(1); now > int64(jobs) {
					t.Errorf("%d items at once with %d jobs", now, jobs)
				}
				runtime.Gosched()
				visits[i][j]++
				running.Add(-1)
			})
		})
		for i := range visits {
			if slices.Min(visits[i][:]) != 1 || slices.Max(visits[i][:]) != 1 {
				t.Fatalf("%d jobs: row %d was visited %v times", jobs, i, visits[i])
			}
		}
	}
}

func TestEveryJobIsUsed(t *testing.T) {
	const jobs = 5
	ctx := WithJobs(t.Context(), jobs)
	var passed atomic.Int64
	var barrier sync.WaitGroup
	barrier.Add(jobs)
	For(ctx, jobs, func(int) {
		barrier.Done()
		barrier.Wait() // returns only if all run at once
		passed.Add(1)
	})
	if passed.Load() != jobs {
		t.Errorf("%d items met, want %d", passed.Load(), jobs)
	}
}

func TestACoreThatComesFreeJoinsALoopInProgress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, began := WithJobs(t.Context(), 2), time.Now()
		Do(ctx,
			func() { time.Sleep(time.Second) },
			func() { For(ctx, 2, func(int) { time.Sleep(10 * time.Second) }) },
		)
		if took := time.Since(began); took != 11*time.Second {
			t.Errorf("took %v by the bubble's clock, want 11s", took)
		}
	})
}

func TestMakeClearsMemoryThatWasInUse(t *testing.T) {
	for range 3 {
		values := Make[uint64](t.Context(), 1<<20+1)
		for i := range values {
			if values[i] != 0 {
				t.Fatalf("value %d is %d", i, values[i])
			}
			values[i] = 7
		}
		runtime.GC()
	}
}

func TestMapKeepsOrder(t *testing.T) {
	got := Map(t.Context(), 10, 4, func(lo, hi int) [2]int { return [2]int{lo, hi} })
	if want := [][2]int{{0, 4}, {4, 8}, {8, 10}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestTryReportsTheLowestFailure(t *testing.T) {
	err := Try(t.Context(), 100, func(i int) error {
		if i%10 == 7 {
			return fmt.Errorf("item %d", i)
		}
		return nil
	})
	if err == nil || err.Error() != "item 7" {
		t.Errorf("got %v, want item 7", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := Try(ctx, 3, func(int) error { return nil }); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v after cancelling", err)
	}
}
