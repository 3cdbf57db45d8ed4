package memory

import (
	"runtime"
	"runtime/metrics"
	"testing"
	"time"
)

func TestMakeGivesZeros(t *testing.T) {
	for _, n := range []int{0, 1, hugePage} {
		if values := Make[uint32](n); len(values) != n || n > 0 && values[n-1] != 0 {
			t.Errorf("asked for %d values, got %d", n, len(values))
		}
	}
}

func TestGCPercentFollowsTheHeap(t *testing.T) {
	t.Setenv("GOGC", "")
	TuneGC()
	mesh := make([]byte, 10*maxHeadroom)
	percent := []metrics.Sample{{Name: "/gc/gogc:percent"}}
	for range 500 {
		runtime.GC()
		if metrics.Read(percent); percent[0].Value.Uint64() <= 10 {
			runtime.KeepAlive(mesh)
			return
		}
		time.Sleep(10 * time.Millisecond)
	}
	t.Errorf("the heap may still grow by %d%%", percent[0].Value.Uint64())
}

func TestAPoolKeepsNothingThroughACollection(t *testing.T) {
	var pool Pool[[]byte]
	pool.Put(new(make([]byte, 100)))
	runtime.GC()
	if kept := *pool.Get(); kept != nil {
		t.Errorf("%d bytes are still there", len(kept))
	}
}
