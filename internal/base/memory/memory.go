// Package memory allocates the arrays that grow with a mesh, and keeps the process within a budget.
//
// An array is always a plain slice that the garbage collector frees. Once the heap has had its
// share of the budget, new arrays spill: a temporary file backs their pages, which can then leave
// memory and come back when they are touched. So code that works through its arrays in order, or
// in compact pieces, runs at any size and never knows where they lie.
//
// When a temporary file cannot be written, the functions here panic. See [Recover].
package memory

import (
	"reflect"
	"sync/atomic"
	"unsafe"
)

// Make is make([]T, n) within the budget. Only elements without pointers can spill.
func Make[T any](n int) []T { return allocate[T](n, cleared) }

// MakeDirty is [Make] for a caller that sets every element, so they may start with any value.
// The runtime would clear them on one core.
func MakeDirty[T any](n int) []T { return allocate[T](n, dirty) }

// A use says how an array is to be allocated.
type use int

const (
	cleared use = iota
	dirty
	kept // see Keep
)

// minDirty is in bytes. So large an object starts on a page, which aligns it for any type.
const minDirty = 64 << 10

// Keep returns a copy of a small result that will be held along with very many others, such as
// that of one block of a file. It spills sooner than [Clone], so that the heap stays free for work.
func Keep[T any](values []T) []T {
	if len(values) == 0 {
		return nil
	}
	copied := allocate[T](len(values), kept)
	Copy(copied, values)
	return copied
}

func allocate[T any](n int, how use) []T {
	var one T
	size := n * int(unsafe.Sizeof(one))
	if size < minSpill {
		return make([]T, n)
	}
	collectBeforeGrowing(int64(size))
	if reserveHeap(int64(size), how == kept) {
		defer reserved.Add(-int64(size)) // by then the runtime counts it
	} else if !hasPointers(reflect.TypeFor[T]()) {
		return unsafe.Slice((*T)(spill(size)), n)
	}
	var values []T
	if how == dirty && size >= minDirty && !hasPointers(reflect.TypeFor[T]()) {
		values = unsafe.Slice((*T)(unsafe.Pointer(untouchedObject(size))), n)
	} else {
		values = make([]T, n)
	}
	useHugePages(uintptr(unsafe.Pointer(&values[0])), uintptr(size))
	return values
}

// hugePage is the size of a transparent huge page on amd64, and on arm64 with 4 KiB pages.
const hugePage = 2 << 20

// hugeEnd is the address up to which the heap has been given huge pages.
var hugeEnd atomic.Uintptr

// useHugePages asks for them around a new array, and for the rest of the piece by which the heap has
// grown to hold it. A compile touches most of its memory once or in no order, so page faults and TLB
// misses would otherwise be a quarter of its time. A small heap is not worth their size.
func useHugePages(start, size uintptr) {
	const heapGrowth = 4 << 20 // the runtime maps so much at a time, and aligned
	end, advised := start+size, hugeEnd.Load()
	switch {
	case everSpilled.Load() > 0: // the pages around it may be a file's
		if size >= hugePage {
			adviseHugePages(start, size)
		}
	case size >= hugePage || advised != 0 && end > advised:
		start, end = start&^(heapGrowth-1), (end+heapGrowth-1)&^(heapGrowth-1)
		adviseHugePages(start, end-start)
		hugeEnd.Store(max(end, advised))
	}
}

func hasPointers(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Array:
		return hasPointers(t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			if hasPointers(field.Type) {
				return true
			}
		}
		return false
	}
	return t.Kind() > reflect.Complex128 // the last kind of number
}
