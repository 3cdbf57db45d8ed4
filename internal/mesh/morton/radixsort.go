package morton

import (
	"context"
	"math/bits"
	"slices"

	"github.com/thor-world/thorctl/internal/base/memory"
	"github.com/thor-world/thorctl/internal/base/parallel"
)

const (
	digitBits   = 10
	smallSort   = 40 // up to here, insertion sort is faster
	smallBucket = 16
	largeBlock  = 1 << 15 // items that one core counts and scatters at a time
)

type digitCounts [1 << digitBits]uint32

// radixSort sorts items in place, most significant digit first. On a million random
// keys it takes about a third of the time of slices.Sort on one core, and it can use more.
func radixSort(ctx context.Context, items []uint64) {
	if !slices.IsSorted(items) {
		sortParallel(ctx, items, memory.MakeDirty[uint64](len(items)))
	}
}

// sortParallel scatters items into buckets on every core, then sorts the buckets side by side.
func sortParallel(ctx context.Context, items, scratch []uint64) {
	if len(items) <= largeBlock {
		sortSerial(items, scratch)
		return
	}
	parts := parallel.Map(ctx, len(items), largeBlock, func(lo, hi int) uint64 { return differingBits(items[lo:hi], items[0]) })
	var differing uint64
	for _, part := range parts {
		differing |= part
	}
	if differing == 0 {
		return
	}
	shift := max(bits.Len64(differing)-digitBits, 0)
	next := parallel.Map(ctx, len(items), largeBlock, func(lo, hi int) (counts digitCounts) {
		for _, item := range items[lo:hi] {
			counts[item>>shift%(1<<digitBits)]++
		}
		return counts
	})
	var starts [1<<digitBits + 1]uint32
	for digit := range 1 << digitBits {
		at := starts[digit]
		for block := range next {
			next[block][digit], at = at, at+next[block][digit]
		}
		starts[digit+1] = at
	}
	parallel.Ranges(ctx, len(items), largeBlock, func(lo, hi int) {
		next := &next[lo/largeBlock]
		for _, item := range items[lo:hi] {
			digit := item >> shift % (1 << digitBits)
			scratch[next[digit]] = item
			next[digit]++
		}
	})
	parallel.For(ctx, 1<<digitBits, func(digit int) {
		lo, hi := starts[digit], starts[digit+1]
		memory.Copy(items[lo:hi], scratch[lo:hi])
		sortParallel(ctx, items[lo:hi], scratch[lo:hi])
	})
}

// sortSerial is the same on one core, with no more buckets than items.
func sortSerial(items, scratch []uint64) {
	if len(items) <= smallSort {
		insertionSort(items)
		return
	}
	differing := differingBits(items, items[0])
	if differing == 0 {
		return
	}
	width := min(digitBits, bits.Len(uint(len(items)))-1)
	shift, mask := max(bits.Len64(differing)-width, 0), uint64(1)<<width-1
	var counts digitCounts
	next := counts[:mask+1]
	for _, item := range items {
		next[item>>shift&mask]++
	}
	var at uint32
	for digit, count := range next {
		next[digit], at = at, at+count
	}
	for _, item := range items {
		digit := item >> shift & mask
		scratch[next[digit]] = item
		next[digit]++
	}
	copy(items, scratch)
	var lo uint32
	for _, hi := range next {
		if hi-lo > smallBucket {
			sortSerial(items[lo:hi], scratch[lo:hi])
		}
		lo = hi
	}
	insertionSort(items) // which finishes the small buckets
}

func differingBits(items []uint64, from uint64) (differing uint64) {
	for _, item := range items {
		differing |= item ^ from
	}
	return differing
}

func insertionSort(items []uint64) {
	for i, item := range items {
		for ; i > 0 && items[i-1] > item; i-- {
			items[i] = items[i-1]
		}
		items[i] = item
	}
}
