package memory

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"sync/atomic"
)

// Between collections, garbage may pile up to a quarter of the heap, within these limits.
const minHeadroom, maxHeadroom = 24 << 20, 48 << 20

// TuneGC paces the collector by the part of the heap that it must scan.
// By default it lets the heap double, but a mesh is a few arrays with no
// pointers, which cost nothing to collect however large they are. It is for a
// program's main, and leaves a setting of GOGC alone.
func TuneGC() {
	if os.Getenv("GOGC") == "" {
		growth.isPaced.Store(true)
		tuneGC(struct{}{})
	}
}

// Once a collection must scan more than costlyScan, a batch job may pile up batchFactor times that, up to maxBatchHeadroom.
const costlyScan, batchFactor, maxBatchHeadroom = 6 << 20, 6, 256 << 20

var inBatch atomic.Bool

// PaceForBatch gives memory for time, in a process that ends with its job. A scene of many
// small meshes has many pointers, and each collection follows them all.
func PaceForBatch() { inBatch.Store(true) }

// tuneGC sets the GC percentage, and schedules itself to run after the next collection.
func tuneGC(struct{}) {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
	metrics.Read(samples)
	debug.SetGCPercent(growthPercent(samples[0].Value.Uint64(), samples[1].Value.Uint64()))
	runtime.AddCleanup(new(*int), tuneGC, struct{}{})
}

func growthPercent(live, scannable uint64) int {
	const smallestHeap = 4 << 20 // below it, the runtime counts the percentage from there
	headroom := max(min(live/4, maxHeadroom), minHeadroom, 2*scannable)
	if inBatch.Load() && scannable > costlyScan {
		headroom = max(headroom, min(batchFactor*scannable, maxBatchHeadroom))
	}
	return int(max(100*headroom/max(live, smallestHeap), 1))
}

// growth is the state of collectBeforeGrowing.
var growth struct {
	isPaced    atomic.Bool
	unmeasured atomic.Int64 // the bytes of arrays since the heap was last measured

	sync.Mutex
	peak int64 // the most that the heap has held
}

// collectBeforeGrowing waits for a collection if an array would take the heap to a new peak, and much
// of that may be garbage. The collector itself starts only after the array is made, which is too late
// to reuse any memory for it. Below the peak garbage costs nothing, since its pages are resident already.
func collectBeforeGrowing(size int64) {
	const (
		interval     = 1 << 20
		smallestPeak = 60 << 20
		leastGarbage = 4 << 20
	)
	if !growth.isPaced.Load() || growth.unmeasured.Add(size) < interval || spilled.Load() > 0 {
		return
	}
	growth.Lock()
	defer growth.Unlock()
	growth.unmeasured.Store(0)
	h := measureHeap()
	isWorthIt := h.used-h.marked > max(h.marked/16, leastGarbage, 4*h.scannable) && h.scannable <= costlyScan
	if isWorthIt && h.used+size > max(growth.peak, smallestPeak) {
		runtime.GC()
		h = measureHeap()
	}
	growth.peak = max(growth.peak, h.used+size)
}
