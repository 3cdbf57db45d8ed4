package provenance

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// Key describes one run of a build step as labelled lines of text, so that two
// keys can be compared by eye. A step must read nothing that its key lacks.
type Key struct{ text []byte }

// ID is the hash of a Key. It names a computation, where a Digest names bytes.
type ID [32]byte

// String returns the ID in hexadecimal.
func (id ID) String() string { return hex.EncodeToString(id[:]) }

// NewKey starts the key of the named step.
func NewKey(step string) *Key { return (&Key{make([]byte, 0, 256)}).Add("step", step) }

// Add appends the line "label value" to k, and returns k. The whole value
// counts, through pointers and unexported fields; a []byte is given by its
// digest. Add panics on a function or a channel, which has no content. The value
// must hold no cycle, and the label no line break.
func (k *Key) Add(label string, value any) *Key {
	if len(k.text) > 0 {
		k.text = append(k.text, '\n')
	}
	k.text = append(append(k.text, label...), ' ')
	k.text = describe(k.text, reflect.ValueOf(value))
	return k
}

// Lines returns the key's text, a line for each Add.
func (k *Key) Lines() []string {
	if len(k.text) == 0 {
		return nil
	}
	return strings.Split(string(k.text), "\n")
}

// ID returns the hash of the key's text.
func (k *Key) ID() ID { return ID(Sum(k.text)) }

// describe stands in for fmt's %+v, which prints the addresses of pointers and
// does not tell ["a b"] from ["a" "b"].
func describe(text []byte, v reflect.Value) []byte {
	switch v.Kind() {
	case reflect.Invalid:
		return append(text, "nil"...)
	case reflect.Pointer, reflect.Interface:
		return describe(text, v.Elem())
	case reflect.String:
		return strconv.AppendQuote(text, v.String())
	case reflect.Slice, reflect.Array:
		return describeList(text, v)
	case reflect.Struct:
		text = append(text, '{')
		for i := range v.NumField() {
			text = append(separate(text, i), v.Type().Field(i).Name...)
			text = describe(append(text, ':'), v.Field(i))
		}
		return append(text, '}')
	case reflect.Map:
		var pairs [][]byte
		for key, value := range v.Seq2() {
			pairs = append(pairs, describe(append(describe(nil, key), ':'), value))
		}
		slices.SortFunc(pairs, bytes.Compare)
		return fmt.Appendf(text, "{%s}", bytes.Join(pairs, []byte(" ")))
	case reflect.Func, reflect.Chan, reflect.UnsafePointer:
		panic("provenance: a key cannot hold a " + v.Type().String())
	}
	switch v.Type() { // the commonest, as fmt has them
	case reflect.TypeFor[int]():
		return strconv.AppendInt(text, v.Int(), 10)
	case reflect.TypeFor[float64]():
		return strconv.AppendFloat(text, v.Float(), 'g', -1, 64)
	}
	return fmt.Append(text, v)
}

func describeList(text []byte, v reflect.Value) []byte {
	isBytes := v.Type().Elem().Kind() == reflect.Uint8
	switch {
	case isBytes && v.Kind() == reflect.Slice:
		digest := Sum(v.Bytes())
		return hex.AppendEncode(append(text, "blake3:"...), digest[:])
	case isBytes:
		array := make([]byte, 0, len(Digest{}))
		for i := range v.Len() {
			array = append(array, byte(v.Index(i).Uint()))
		}
		return hex.AppendEncode(text, array)
	}
	text = append(text, '[')
	for i := range v.Len() {
		text = describe(separate(text, i), v.Index(i))
	}
	return append(text, ']')
}

// separate puts a space before each item but the first.
func separate(text []byte, item int) []byte {
	if item == 0 {
		return text
	}
	return append(text, ' ')
}
