package memory

import (
	"slices"
	"unsafe"
)

// The functions of package slices that allocate, within the budget.

// Stride is how many bytes to hand at a time to a function that cannot be preempted, such as
// copy or bytes.IndexByte. A call on a whole file would bring it all into memory.
const Stride = 1 << 20

// Copy is copy, for slices that do not overlap.
func Copy[T any](to, from []T) {
	var one T
	step := max(Stride/max(int(unsafe.Sizeof(one)), 1), 1)
	for len(from) > step && len(to) > step {
		copy(to, from[:step])
		to, from = to[step:], from[step:]
		Trim()
	}
	copy(to, from)
}

// Clone is [slices.Clone].
func Clone[S ~[]T, T any](values S) S {
	if len(values) == 0 {
		return values[:0:0]
	}
	return Concat(values)
}

// Concat is [slices.Concat].
func Concat[S ~[]T, T any](parts ...S) S {
	total := 0
	for _, part := range parts {
		total += len(part)
	}
	if total == 0 {
		return nil
	}
	all := MakeDirty[T](total)
	rest := all
	for _, part := range parts {
		Copy(rest, part)
		rest = rest[len(part):]
		Trim()
	}
	return all
}

// Repeat returns n copies of a value.
func Repeat[T any](value T, n int) []T {
	values := Make[T](n)
	for i := range values {
		values[i] = value
	}
	return values
}

// Grow is [slices.Grow].
func Grow[S ~[]T, T any](values S, n int) S {
	if n <= cap(values)-len(values) {
		return values
	}
	return regrow(values, n)
}

func regrow[S ~[]T, T any](values S, n int) S {
	var one T
	if (len(values)+n)*int(unsafe.Sizeof(one)) < minSpill {
		return slices.Grow(values, n)
	}
	grown := Make[T](len(values) + max(n, len(values)/2))
	Copy(grown, values)
	return grown[:len(values)]
}

// Append is append.
func Append[S ~[]T, T any](values S, more ...T) S {
	values = Grow(values, len(more))
	Copy(values[len(values):cap(values)], more)
	return values[:len(values)+len(more)]
}
