package gltf

import (
	"cmp"
	"context"
	"encoding/binary"
	"math"
	"slices"
	"sync"
	"unsafe"

	"github.com/thor-world/thorctl/internal/base/memory"
	"github.com/thor-world/thorctl/internal/base/parallel"
	"github.com/thor-world/thorctl/internal/base/vecmath"
)

// blockSize is how many elements one job converts or checks.
const blockSize = 1 << 14

// maxZeroFilled is how long an accessor with no data may always be.
const maxZeroFilled = 1 << 16

// floatArray is a decoded accessor.
type floatArray struct {
	values    []float32
	width     int
	notFinite int // the first element with a NaN or an infinity, or -1
	// zeroed, if there is such an element, returns a copy with each of those cleared.
	zeroed func() []float32
}

func (a floatArray) count() int { return len(a.values) / a.width }

// indexArray is a decoded accessor of indices.
type indexArray struct {
	values          []uint32
	lowest, highest uint32
}

// Floats returns an accessor's components as a loader sees them: normalized
// integers become fractions. They may be NaN or infinite.
func (f *File) Floats(ctx context.Context, accessor int) ([]float32, error) {
	array, err := f.floatArray(ctx, itemRef{}, accessor)
	return array.values, err
}

// Indices returns the values of a scalar accessor of unsigned integers.
func (f *File) Indices(ctx context.Context, accessor int) ([]uint32, error) {
	array, err := f.indexArray(ctx, itemRef{}, accessor)
	return array.values, err
}

func (f *File) floatArray(ctx context.Context, from location, index int) (floatArray, error) {
	if err := f.checkRef(from, "accessors", index, len(f.Accessors)); err != nil {
		return floatArray{}, err
	}
	return f.floats[index].get(func() (floatArray, error) {
		values, err := decodeAccessor(ctx, f, index, Float32, stridedArray.toFloats)
		if err != nil {
			return floatArray{}, err
		}
		array := floatArray{values: values, width: f.Accessors[index].Width(), notFinite: -1}
		_, compressed := f.draco.sources[index] // a stream may hold floats, whatever its accessor says
		if compressed || f.Accessors[index].ComponentType == Float32 {
			array.notFinite = firstNotFinite(ctx, values, array.width)
		}
		if array.notFinite >= 0 {
			array.zeroed = sync.OnceValue(func() []float32 { return zeroNotFinite(values, array.width) })
		}
		return array, nil
	})
}

func (f *File) indexArray(ctx context.Context, from location, index int) (indexArray, error) {
	if err := f.checkRef(from, "accessors", index, len(f.Accessors)); err != nil {
		return indexArray{}, err
	}
	return f.indices[index].get(func() (indexArray, error) {
		if accessor := &f.Accessors[index]; accessor.Width() != 1 || accessor.ComponentType == Float32 {
			return indexArray{}, f.invalid(itemRef{"accessors", index}, "indices must be scalar integers")
		}
		values, err := decodeAccessor(ctx, f, index, Uint32, stridedArray.toIndices)
		array := indexArray{values: values, lowest: math.MaxUint32}
		for _, span := range parallel.Map(ctx, len(values), 4*blockSize, func(lo, hi int) [2]uint32 { return minMax(values[lo:hi]) }) {
			array.lowest, array.highest = min(array.lowest, span[0]), max(array.highest, span[1])
		}
		return array, err
	})
}

func minMax(values []uint32) [2]uint32 {
	lowest, highest := values[0], values[0]
	for _, value := range values {
		lowest, highest = min(lowest, value), max(highest, value)
	}
	return [2]uint32{lowest, highest}
}

func isFinite(x float32) bool {
	const exponent = 0xFF << 23
	return math.Float32bits(x)&exponent != exponent
}

// firstNotFinite returns the first element with a NaN or an infinity, or -1.
func firstNotFinite(ctx context.Context, values []float32, width int) int {
	for _, element := range parallel.Map(ctx, len(values), 4*blockSize, func(lo, hi int) int {
		for i, value := range values[lo:hi] {
			if !isFinite(value) {
				return (lo + i) / width
			}
		}
		return -1
	}) {
		if element >= 0 {
			return element
		}
	}
	return -1
}

func zeroNotFinite(values []float32, width int) []float32 {
	values = memory.Clone(values)
	for element := range slices.Chunk(values, width) {
		if slices.ContainsFunc(element, func(x float32) bool { return !isFinite(x) }) {
			clear(element)
		}
	}
	return values
}

// decodeAccessor returns an accessor's components as T, whose name in glTF is native.
// Data that is already a plain array of T is not copied.
func decodeAccessor[T float32 | uint32](ctx context.Context, f *File, index int, native ComponentType, convert func(stridedArray, []T)) ([]T, error) {
	base, err := f.denseElements(index)
	if err != nil {
		return nil, err
	}
	accessor := &f.Accessors[index]
	if accessor.Sparse == nil && base.componentType == native {
		if values, ok := viewInPlace[T](base); ok {
			return values, nil
		}
	}
	var values []T
	width := base.width
	if base.data == nil {
		values = memory.Make[T](base.count * width)
	} else {
		values = memory.MakeDirty[T](base.count * width)
		parallel.Ranges(ctx, base.count, blockSize, func(lo, hi int) { convert(base.slice(lo, hi), values[lo*width:hi*width]) })
	}
	if accessor.Sparse == nil {
		return values, nil
	}
	targets, replacements, err := f.sparseElements(index, base)
	if err != nil {
		return nil, err
	}
	for i, target := range targets {
		convert(replacements.slice(i, i+1), values[int(target)*width:][:width])
	}
	return values, nil
}

// denseElements returns an accessor's elements before any sparse replacement.
func (f *File) denseElements(index int) (stridedArray, error) {
	here, accessor := itemRef{"accessors", index}, &f.Accessors[index]
	base := stridedArray{componentType: accessor.ComponentType, normalized: accessor.Normalized, width: accessor.Width(), count: accessor.Count}
	source, compressed := f.draco.sources[index]
	switch {
	case base.size() == 0:
		return base, f.invalid(here, "type %q with componentType %d is unknown", accessor.Type, base.componentType)
	case base.count < 0:
		return base, f.invalid(here, "its count is negative")
	case compressed:
		return f.dracoElements(here, base, source)
	case accessor.BufferView != nil:
		return f.bindView(here, base, *accessor.BufferView, accessor.ByteOffset)
	case base.count > maxZeroFilled && !f.hasStoredArray(base.count):
		return base, f.invalid(here, "it has %d elements but no data", base.count)
	}
	return base, nil
}

// hasStoredArray reports whether the file really holds an array of the given length.
// An accessor of zeros costs no bytes, so nothing else limits its count.
func (f *File) hasStoredArray(count int) bool {
	for index, accessor := range f.Accessors {
		if _, compressed := f.draco.sources[index]; compressed && accessor.Count == count {
			return true // not decoded, since the budget may not have been charged for it
		}
		if accessor.Count == count && accessor.BufferView != nil {
			if _, err := f.denseElements(index); err == nil {
				return true
			}
		}
	}
	return false
}

func (f *File) sparseElements(index int, base stridedArray) (targets []uint32, replacements stridedArray, err error) {
	here, sparse := itemRef{"accessors", index}, f.Accessors[index].Sparse
	list := stridedArray{componentType: sparse.Indices.ComponentType, width: 1, count: sparse.Count}
	if list.count < 0 || list.size() == 0 || list.componentType == Float32 {
		return nil, base, f.invalid(here, "its sparse indices have a bad count or type")
	}
	list, err = f.bindView(here, list, sparse.Indices.BufferView, sparse.Indices.ByteOffset)
	if err != nil {
		return nil, base, err
	}
	targets = memory.Make[uint32](list.count)
	list.toIndices(targets)
	if at := slices.IndexFunc(targets, func(target uint32) bool { return int(target) >= base.count }); at >= 0 {
		return nil, base, f.malformed("index-out-of-range", here, "a sparse index is %d, but there are %d elements", targets[at], base.count)
	}
	base.count = sparse.Count
	replacements, err = f.bindView(here, base, sparse.Values.BufferView, sparse.Values.ByteOffset)
	return targets, replacements, err
}

// bindView gives elements their bytes and stride, and checks that they all fit.
func (f *File) bindView(from itemRef, e stridedArray, view, offset int) (stridedArray, error) {
	data, err := f.view(from, view)
	if err != nil || e.count == 0 {
		return e, err
	}
	e.stride = cmp.Or(f.BufferViews[view].ByteStride, e.size())
	if e.stride < e.size() {
		return e, f.invalid(from, "its elements take %d bytes, but bufferViews[%d] has a stride of %d", e.size(), view, e.stride)
	}
	if offset < 0 || offset > len(data)-e.size() || e.count-1 > (len(data)-e.size()-offset)/e.stride {
		return e, f.invalid(from, "%d elements at offset %d do not fit in the %d bytes of bufferViews[%d]", e.count, offset, len(data), view)
	}
	e.data = data[offset:]
	return e, nil
}

// preloadViews decodes the buffer views behind some accessors in parallel, longest
// first. Packers put all meshes in a few views, and jobs that each decoded one
// accessor would queue up for the first of them. Errors are reported later.
func (f *File) preloadViews(ctx context.Context, accessors []int) {
	var views []int
	for _, index := range accessors {
		if index >= 0 && index < len(f.Accessors) {
			views = append(views, valueOr(f.Accessors[index].BufferView, absent))
		}
	}
	slices.Sort(views)
	views = slices.DeleteFunc(slices.Compact(views), func(view int) bool { return view < 0 || view >= len(f.BufferViews) })
	slices.SortStableFunc(views, func(a, b int) int { return cmp.Compare(f.BufferViews[b].ByteLength, f.BufferViews[a].ByteLength) })
	parallel.For(ctx, len(views), func(i int) { _, _ = f.View(views[i]) })
}

// stridedArray is an array of vectors that is known to lie within its data.
type stridedArray struct {
	data          []byte
	componentType ComponentType
	normalized    bool
	width         int // components in an element
	stride        int // bytes from one element to the next
	count         int
}

// size returns the bytes in one element.
func (e stridedArray) size() int { return e.width * e.componentType.Size() }

func (e stridedArray) slice(lo, hi int) stridedArray {
	e.data, e.count = e.data[lo*e.stride:], hi-lo
	return e
}

var littleEndian = binary.NativeEndian.Uint16([]byte{1, 0}) == 1

// viewInPlace views four-byte components as a slice, if they are laid out as one.
func viewInPlace[T float32 | uint32](e stridedArray) ([]T, bool) {
	start := unsafe.Pointer(unsafe.SliceData(e.data))
	if !littleEndian || len(e.data) == 0 || e.stride != e.size() || uintptr(start)%4 != 0 {
		return nil, false
	}
	return unsafe.Slice((*T)(start), e.count*e.width), true
}

// Unpack returns the components of an accessor whose elements are all of data, as Floats would.
func Unpack(data []byte, stride int, accessor Accessor) []float32 {
	values := memory.Make[float32](accessor.Count * accessor.Width())
	stridedArray{data, accessor.ComponentType, accessor.Normalized, accessor.Width(), stride, accessor.Count}.toFloats(values)
	return values
}

// toFloats fills out with the components.
func (e stridedArray) toFloats(out []float32) {
	var full float32 // the integer that stands for 1
	switch e.componentType {
	case Int8:
		full = math.MaxInt8
		gather8[int8](e, out)
	case Uint8:
		full = math.MaxUint8
		gather8[uint8](e, out)
	case Int16:
		full = math.MaxInt16
		gather16[int16](e, out)
	case Uint16:
		full = math.MaxUint16
		gather16[uint16](e, out)
	case Uint32:
		full = math.MaxUint32
		gather32(e, out)
	case Float32:
		gatherFloats(e, out)
		return
	}
	if !e.normalized {
		return
	}
	for i, value := range out {
		if value < -full { // the most negative integer also means -1
			value = -full
		}
		out[i] = value / full
	}
}

// toIndices fills out with the components, taken as unsigned.
func (e stridedArray) toIndices(out []uint32) {
	switch e.componentType.Size() {
	case 1:
		gather8[uint8](e, out)
	case 2:
		gather16[uint16](e, out)
	case 4:
		gather32(e, out)
	}
}

// gatherFloats reads interleaved vertices, which is most of the work in some
// large files, so the common widths are spelled out.
func gatherFloats(e stridedArray, out []float32) {
	float := func(b []byte) float32 { return math.Float32frombits(binary.LittleEndian.Uint32(b)) }
	data, stride := e.data, e.stride
	for i := range e.count {
		switch e.width {
		case 2:
			from := (*[8]byte)(data[i*stride:])
			*(*[2]float32)(out[2*i:]) = [2]float32{float(from[:]), float(from[4:])}
		case 3:
			from := (*[12]byte)(data[i*stride:])
			vecmath.V(float(from[:]), float(from[4:]), float(from[8:])).Put(out, i)
		default:
			for c := range e.width {
				out[i*e.width+c] = float(data[i*stride+4*c:])
			}
		}
	}
}

// The other gathers go down one component at a time, which keeps their inner
// loops long whatever the width. Callers pass blocks that stay in the cache.

func gather8[C int8 | uint8, T float32 | uint32](e stridedArray, out []T) {
	for c := range e.width {
		for i, at := c, c; i < len(out); i, at = i+e.width, at+e.stride {
			out[i] = T(C(e.data[at]))
		}
	}
}

func gather16[C int16 | uint16, T float32 | uint32](e stridedArray, out []T) {
	for c := range e.width {
		for i, at := c, 2*c; i < len(out); i, at = i+e.width, at+e.stride {
			out[i] = T(C(binary.LittleEndian.Uint16(e.data[at : at+2])))
		}
	}
}

func gather32[T float32 | uint32](e stridedArray, out []T) {
	for c := range e.width {
		for i, at := c, 4*c; i < len(out); i, at = i+e.width, at+e.stride {
			out[i] = T(binary.LittleEndian.Uint32(e.data[at : at+4]))
		}
	}
}
