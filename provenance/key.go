package provenance

import (
	"encoding/hex"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// Key describes one run of a build step as labelled lines of text, so that two
// keys can be compared by eye. A step must read nothing that its key lacks.
type Key struct{ lines []string }

// ID is the hash of a Key. It names a computation, where a Digest names bytes.
type ID [32]byte

// String returns the ID in hexadecimal.
func (id ID) String() string { return hex.EncodeToString(id[:]) }

// NewKey starts the key of the named step.
func NewKey(step string) *Key { return new(Key).Add("step", step) }

// Add appends the line "label value" to k, and returns k. The whole value
// counts, through pointers and unexported fields; a []byte is given by its
// digest. Add panics on a function or a channel, which has no content. The value
// must hold no cycle, and the label no line break.
func (k *Key) Add(label string, value any) *Key {
	k.lines = append(k.lines, label+" "+describe(reflect.ValueOf(value)))
	return k
}

// Lines returns the key's text, a line for each Add.
func (k *Key) Lines() []string { return slices.Clone(k.lines) }

// ID returns the hash of the key's text.
func (k *Key) ID() ID { return ID(Sum([]byte(strings.Join(k.lines, "\n")))) }

// describe stands in for fmt's %+v, which prints the addresses of pointers and
// does not tell ["a b"] from ["a" "b"].
func describe(v reflect.Value) string {
	var parts []string
	switch v.Kind() {
	case reflect.Invalid:
		return "nil"
	case reflect.Pointer, reflect.Interface:
		return describe(v.Elem())
	case reflect.String:
		return strconv.Quote(v.String())
	case reflect.Slice, reflect.Array:
		if v.Type().Elem().Kind() == reflect.Uint8 {
			return describeBytes(v)
		}
		for i := range v.Len() {
			parts = append(parts, describe(v.Index(i)))
		}
		return "[" + strings.Join(parts, " ") + "]"
	case reflect.Struct:
		for i := range v.NumField() {
			parts = append(parts, v.Type().Field(i).Name+":"+describe(v.Field(i)))
		}
	case reflect.Map:
		for key, value := range v.Seq2() {
			parts = append(parts, describe(key)+":"+describe(value))
		}
		slices.Sort(parts)
	case reflect.Func, reflect.Chan, reflect.UnsafePointer:
		panic("provenance: a key cannot hold a " + v.Type().String())
	default:
		return fmt.Sprint(v)
	}
	return "{" + strings.Join(parts, " ") + "}"
}

func describeBytes(v reflect.Value) string {
	if v.Kind() == reflect.Slice {
		return "blake3:" + Sum(v.Bytes()).String()
	}
	array := make([]byte, v.Len())
	for i := range array {
		array[i] = byte(v.Index(i).Uint())
	}
	return hex.EncodeToString(array)
}
