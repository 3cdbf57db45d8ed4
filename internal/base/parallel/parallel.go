// Package parallel runs loops on several cores under one limit, however the
// loops nest.
//
// The job count only decides who runs an item. Callers split their work by the
// data alone and let item i write result i, so it never changes a result.
package parallel

import (
	"context"
	"sync"
	"unsafe"

	"github.com/thor-world/thorctl/internal/base/memory"
)

const maxJobs = 1 << 12

type contextKey struct{}

// The default pool is made on first use, after main may have set GOMAXPROCS.
var defaultPool = sync.OnceValue(func() *pool { return newPool(memory.Processors()) })

// WithJobs returns a context whose loops share the given number of jobs. Zero
// keeps the limit of ctx, which by default is every core.
func WithJobs(ctx context.Context, jobs int) context.Context {
	if jobs <= 0 {
		return ctx
	}
	return context.WithValue(ctx, contextKey{}, newPool(min(jobs, maxJobs)))
}

// For calls do(i) for every i in [0, n), starting them in order, and returns
// when all have finished. It ignores cancellation, so results are always complete.
// If an item runs out of space for its arrays, the rest are skipped, and the caller panics
// as if it had run that item: see [memory.Recover].
func For(ctx context.Context, n int, do func(i int)) {
	if n <= 1 {
		for i := range n {
			do(i)
		}
		return
	}
	cores, ok := ctx.Value(contextKey{}).(*pool)
	if !ok {
		cores = defaultPool()
	}
	l := &loop{n: int64(n), do: do}
	cores.run(l)
	if failure := l.failure.Load(); failure != nil {
		memory.Fail(*failure)
	}
}

// Blocks returns how many blocks of the given size cover n items.
func Blocks(n, size int) int { return (n + size - 1) / size }

// Ranges calls do on consecutive ranges of [0, n), each of the given size but
// the last. A range's number is lo/size.
func Ranges(ctx context.Context, n, size int, do func(lo, hi int)) {
	For(ctx, Blocks(n, size), func(i int) { do(i*size, min(n, (i+1)*size)) })
}

// Map returns the results of do on the ranges that Ranges would give, in order.
func Map[T any](ctx context.Context, n, size int, do func(lo, hi int) T) []T {
	results := memory.Make[T](Blocks(n, size))
	Ranges(ctx, n, size, func(lo, hi int) { results[lo/size] = do(lo, hi) })
	return results
}

// Do runs the tasks concurrently.
func Do(ctx context.Context, tasks ...func()) {
	For(ctx, len(tasks), func(i int) { tasks[i]() })
}

// Try is For with errors. It skips items once ctx is cancelled, and returns the
// error of the lowest item that failed, so the message never depends on timing.
func Try(ctx context.Context, n int, do func(i int) error) error {
	errs := make([]error, n)
	For(ctx, n, func(i int) {
		errs[i] = ctx.Err()
		if errs[i] == nil {
			errs[i] = do(i)
		}
	})
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}

// Grain is a good number of cheap items for one range: enough to pay for the
// scheduling, and few enough to keep many cores busy.
const Grain = 1 << 14

// Make is [memory.Make], but that it clears a large array on every core.
func Make[T any](ctx context.Context, n int) []T {
	var one T
	perRange := memory.Stride / max(int(unsafe.Sizeof(one)), 1)
	if spilled, _ := memory.Spilled(); n < 4*perRange || spilled > 0 { // a new file needs no clearing
		return memory.Make[T](n)
	}
	values := memory.MakeDirty[T](n)
	Ranges(ctx, n, max(perRange, 1), func(lo, hi int) { clear(values[lo:hi]) })
	return values
}

// Select returns, in order, the numbers in [0, n) that keep accepts. It calls
// keep once for each.
func Select(ctx context.Context, n int, keep func(i int) bool) []uint32 {
	kept := memory.Make[bool](n)
	Ranges(ctx, n, Grain, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			kept[i] = keep(i)
		}
	})
	return Marked(ctx, kept)
}

// Marked returns, in order, the places of the marks that are true.
func Marked(ctx context.Context, marks []bool) []uint32 {
	starts := Map(ctx, len(marks), Grain, func(lo, hi int) (count int) {
		for _, mark := range marks[lo:hi] {
			count += oneIf(mark)
		}
		return count
	})
	total := 0
	for block, count := range starts {
		starts[block] = total
		total += count
	}
	selected := memory.Make[uint32](total)
	starts = append(starts, total)
	Ranges(ctx, len(marks), Grain, func(lo, hi int) {
		out := selected[starts[lo/Grain]:starts[lo/Grain+1]]
		for i, at := lo, 0; at < len(out); i++ {
			out[at] = uint32(i)
			at += oneIf(marks[i])
		}
	})
	return selected
}

// oneIf compiles to no branch, which the processor could not predict.
func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// Gather returns the rows of a flat table at the given indices, in that order.
func Gather[T any](ctx context.Context, table []T, width int, indices []uint32) []T {
	rows := memory.MakeDirty[T](len(indices) * width)
	Ranges(ctx, len(indices), Grain, func(lo, hi int) {
		gatherRows(rows[lo*width:hi*width], table, width, indices[lo:hi])
	})
	return rows
}

// gatherRows spells out the common widths. With few instructions for each row, more cache misses overlap.
func gatherRows[T any](out, table []T, width int, indices []uint32) {
	switch width {
	case 1:
		for i, index := range indices {
			out[i] = table[index]
		}
	case 2:
		for i, index := range indices {
			out[2*i], out[2*i+1] = table[2*int(index)], table[2*int(index)+1]
		}
	case 3:
		for i, index := range indices {
			from, to := (*[3]T)(table[3*int(index):]), (*[3]T)(out[3*i:])
			to[0], to[1], to[2] = from[0], from[1], from[2]
		}
	case 4:
		for i, index := range indices {
			row := [4]T(table[4*int(index):])
			*(*[4]T)(out[4*i:]) = row
		}
	default:
		for i, index := range indices {
			copy(out[i*width:], table[int(index)*width:][:width])
		}
	}
}
