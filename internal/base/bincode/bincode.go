// Package bincode writes plain Go values in a compact binary form, for the step cache.
//
// Where encoding/gob describes and compiles a value's types for each message, which costs more than
// a small mesh, this has only a hash of their layout. So data is refused once its type has changed.
package bincode

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"math"
	"reflect"
	"sync"

	"github.com/thor-world/thorctl/internal/base/memory"
)

// Marshal encodes a value made of numbers, booleans, strings, arrays, slices, pointers, and
// structs whose fields are exported. It panics on any other type, which must not be recursive.
func Marshal[T any](value *T) []byte {
	e := encoder{tail: append(make([]byte, 0, 1<<10), layoutOf(reflect.TypeFor[T]())...)}
	e.encode(reflect.ValueOf(value).Elem())
	return memory.Concat(append(e.parts, e.tail)...)
}

// ErrMalformed is the error for data that Marshal did not write, or wrote for another type.
var ErrMalformed = errors.New("bincode: the data is malformed")

// Unmarshal decodes a value, whose byte slices share the memory of data. Empty slices become nil.
func Unmarshal[T any](data []byte) (*T, error) {
	rest, sameType := bytes.CutPrefix(data, layoutOf(reflect.TypeFor[T]()))
	if !sameType {
		return nil, ErrMalformed
	}
	value, d := new(T), decoder{rest: rest}
	d.decode(reflect.ValueOf(value).Elem())
	if d.failed || len(d.rest) > 0 {
		return nil, ErrMalformed
	}
	return value, nil
}

var layouts sync.Map // from a reflect.Type to its hash

func layoutOf(t reflect.Type) []byte {
	sum, known := layouts.Load(t)
	if !known {
		hash := fnv.New64a()
		describe(hash, t)
		sum = hash.Sum(nil)
		layouts.Store(t, sum)
	}
	return sum.([]byte)
}

func describe(w io.Writer, t reflect.Type) {
	_, _ = fmt.Fprint(w, t.Kind(), "(") // a hash takes everything
	switch kind := t.Kind(); {
	case kind == reflect.Array:
		_, _ = fmt.Fprint(w, t.Len())
		describe(w, t.Elem())
	case kind == reflect.Slice, kind == reflect.Pointer:
		describe(w, t.Elem())
	case kind == reflect.Struct:
		for field := range t.Fields() {
			if !field.IsExported() {
				panic("bincode: " + t.String() + " has an unexported field")
			}
			_, _ = fmt.Fprint(w, field.Name, " ")
			describe(w, field.Type)
		}
	case kind > reflect.Float64 && kind != reflect.String:
		panic("bincode: cannot encode a " + t.String())
	}
	_, _ = fmt.Fprint(w, ")")
}

func isBytes(v reflect.Value) bool { return v.Type().Elem().Kind() == reflect.Uint8 }

// An encoder leaves byte slices where they are, so that they are copied only once.
type encoder struct {
	parts [][]byte
	tail  []byte
}

func (e *encoder) number(n uint64) { e.tail = binary.AppendUvarint(e.tail, n) }

func (e *encoder) flag(set bool) {
	if set {
		e.number(1)
	} else {
		e.number(0)
	}
}

func (e *encoder) encode(v reflect.Value) {
	switch kind := v.Kind(); {
	case kind == reflect.Bool:
		e.flag(v.Bool())
	case v.CanInt():
		e.number(uint64(v.Int()))
	case v.CanUint():
		e.number(v.Uint())
	case v.CanFloat():
		e.tail = binary.LittleEndian.AppendUint64(e.tail, math.Float64bits(v.Float()))
	case kind == reflect.String:
		e.number(uint64(v.Len()))
		e.tail = append(e.tail, v.String()...)
	case kind == reflect.Pointer:
		e.flag(!v.IsNil())
		if !v.IsNil() {
			e.encode(v.Elem())
		}
	case kind == reflect.Struct:
		for i := range v.NumField() {
			e.encode(v.Field(i))
		}
	case kind == reflect.Slice:
		e.number(uint64(v.Len()))
		fallthrough
	default:
		e.elements(v)
	}
}

func (e *encoder) elements(v reflect.Value) {
	if isBytes(v) {
		e.parts = append(e.parts, e.tail, v.Bytes())
		e.tail = e.tail[len(e.tail):]
		return
	}
	for i := range v.Len() {
		e.encode(v.Index(i))
	}
}

// A decoder reads zeros once it has failed.
type decoder struct {
	rest   []byte
	failed bool
}

func (d *decoder) fail() { d.rest, d.failed = nil, true }

func (d *decoder) number() uint64 {
	n, length := binary.Uvarint(d.rest)
	if length <= 0 {
		d.fail()
		return 0
	}
	d.rest = d.rest[length:]
	return n
}

// take returns nil for no bytes.
func (d *decoder) take(n uint64) (taken []byte) {
	if n > uint64(len(d.rest)) {
		d.fail()
	} else if n > 0 {
		taken, d.rest = d.rest[:n:n], d.rest[n:]
	}
	return taken
}

func (d *decoder) decode(v reflect.Value) {
	switch kind := v.Kind(); {
	case kind == reflect.Bool:
		v.SetBool(d.number() != 0)
	case v.CanInt():
		v.SetInt(int64(d.number()))
	case v.CanUint():
		v.SetUint(d.number())
	case v.CanFloat():
		var bits [8]byte
		copy(bits[:], d.take(8))
		v.SetFloat(math.Float64frombits(binary.LittleEndian.Uint64(bits[:])))
	case kind == reflect.String:
		v.SetString(string(d.take(d.number())))
	case kind == reflect.Pointer:
		if d.number() != 0 {
			v.Set(reflect.New(v.Type().Elem()))
			d.decode(v.Elem())
		}
	case kind == reflect.Struct:
		for i := range v.NumField() {
			d.decode(v.Field(i))
		}
	case kind == reflect.Slice:
		d.slice(v)
	case isBytes(v):
		copy(v.Bytes(), d.take(uint64(v.Len())))
	default:
		for i := range v.Len() {
			d.decode(v.Index(i))
		}
	}
}

// slice grows as its elements arrive, since its length may be false.
func (d *decoder) slice(v reflect.Value) {
	length := d.number()
	if isBytes(v) {
		v.SetBytes(d.take(length))
		return
	}
	if length > uint64(len(d.rest)) {
		d.fail()
		return
	}
	const firstCapacity = 16
	v.Grow(min(int(length), firstCapacity))
	for i := 0; i < int(length) && !d.failed; i++ {
		v.Grow(1)
		v.SetLen(i + 1)
		d.decode(v.Index(i))
	}
}
