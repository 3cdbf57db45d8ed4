package memory

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"sync/atomic"
)

// The shares of [usable] memory that the heap may fill, in sixths. Large arrays spill first, since
// a few of them hold most of a mesh. Small ones are mostly scratch space, which is much quicker on
// the heap. What is left is for the spilled pages that are in use.
const (
	largeSixths    = 4 // with large arrays, while none has spilled
	spillingSixths = 2 // with large arrays, after that
	smallSixths    = 5 // with small arrays
)

const (
	programBytes = 24 << 20 // about what the code and the runtime take

	largePerBudget = 128     // an array is large if the budget holds no more than so many
	minSpill       = 4 << 10 // bytes; smaller arrays are not worth counting
)

var (
	budget    atomic.Int64 // 0 for none
	reserved  atomic.Int64 // for arrays that are about to be made on the heap
	allowance atomic.Int64 // what small arrays may take before the heap is measured again

	measuring   sync.Mutex
	collectedAt int64       // the bytes that had been allocated by the last collection
	released    atomic.Bool // whether a spilled array has gone since then
)

// SetBudget sets the resident memory, in bytes, that the process is to stay within, and
// returns the previous setting. With 0, as at first, nothing spills.
func SetBudget(bytes int64) (previous int64) {
	if !canSpill {
		return 0
	}
	defer allowance.Store(0)
	return budget.Swap(bytes)
}

// usable is the budget, less a margin for the pages that are touched between two trims.
func usable() int64 {
	all := budget.Load()
	return all - max(all/4, min(all*3/8, 128<<20))
}

func sixths(n int64) int64 { return max(usable()-programBytes, usable()/2) / 6 * n }

func isLarge(size int64) bool { return size >= max(budget.Load()/largePerBudget, Stride/4) }

// reserveHeap reports whether an array belongs on the heap, and if so adds it to reserved.
func reserveHeap(size int64, kept bool) bool {
	small := !kept && !isLarge(size)
	if budget.Load() == 0 || small && allowance.Add(-size) >= 0 {
		reserved.Add(size)
		return true
	}
	Trim()
	measuring.Lock()
	defer measuring.Unlock()
	limit := sixths(largeSixths)
	if small {
		limit = sixths(smallSixths)
	} else if spilled.Load() > 0 {
		limit = sixths(spillingSixths)
	}
	room := roomAfter(size, limit)
	if room < 0 {
		return false
	}
	if small {
		allowance.Store(min(room, budget.Load()/32))
	}
	reserved.Add(size)
	return true
}

// roomAfter returns how far the heap would be below a limit with size more bytes, after
// collecting garbage if that may help. The caller holds measuring.
func roomAfter(size, limit int64) int64 {
	h := measureHeap()
	// A collection takes time by the pointers that it scans, so that much must come between two.
	interval := max(budget.Load()/16, h.scannable/2, 4*Stride)
	if h.used+size > limit && (released.Swap(false) || h.allocated+size-collectedAt >= interval) {
		runtime.GC()
		h = measureHeap()
		collectedAt = h.allocated
	}
	// Some idle memory is left, or the next garbage would have to fault it all in again.
	if h.used+h.idle+size > limit && h.idle > 2*interval {
		debug.FreeOSMemory()
	}
	return limit - h.used - size
}

// heapSize is in bytes.
type heapSize struct {
	used      int64 // by objects that have not spilled, garbage included
	idle      int64 // free, but not yet returned to the system
	scannable int64
	allocated int64 // since the start
	marked    int64 // by the last collection, with the arrays that have spilled
}

func measureHeap() heapSize {
	samples := []metrics.Sample{
		{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/heap/free:bytes"},
		{Name: "/gc/scan/heap:bytes"}, {Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/heap/live:bytes"},
	}
	metrics.Read(samples)
	value := func(i int) int64 { return int64(samples[i].Value.Uint64()) }
	return heapSize{value(0) + reserved.Load() - spilled.Load(), value(1), value(2), value(3), value(4)}
}
