package recipe

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
)

// This file, decode.go and encode.go map JSON objects to structs and back.
// encoding/json would drop unknown members, and could not tell absent from zero
// or null. And an edit waits for both directions, so neither builds a tree of values.

// written is how an object stood in the text that it was parsed from.
type written struct {
	unknown map[string]any // never changed in place, so copies of a struct may share it
	// Which fields had a value, which of those were zero, and which were null.
	given, zero, null fieldSet
	parsed            bool
}

// fieldSet has a bit for each field of a struct.
type fieldSet uint32

func (w *written) asWritten() *written { return w }

func (w written) with(key string, value any) written {
	unknown := map[string]any{}
	maps.Copy(unknown, w.unknown)
	unknown[string([]rune(key))] = value // as it will come back from JSON
	w.unknown = unknown
	return w
}

// has reports whether a member of an object of that type had a value.
func (w written) has(t reflect.Type, key string) bool {
	return w.given&fieldsOf(t).named(key).bit != 0
}

func writtenOf(object reflect.Value) *written {
	return object.Addr().Interface().(interface{ asWritten() *written }).asWritten()
}

type field struct {
	index               int
	bit                 fieldSet
	key                 string
	required, omitEmpty bool
	absent              reflect.Value // what it is when not written, unless that is zero
}

func (f *field) reset(value reflect.Value) {
	if f.absent.IsValid() {
		value.Set(f.absent)
	} else {
		value.SetZero()
	}
}

func (f *field) isAsIfAbsent(value reflect.Value) bool {
	if f.absent.IsValid() {
		return value.Equal(f.absent)
	}
	return value.IsZero()
}

// fields are those of one struct, sorted by key.
type fields []field

func (table fields) named(key string) *field {
	for i := range table {
		if table[i].key == key {
			return &table[i]
		}
	}
	return nil
}

var fieldTables sync.Map // of reflect.Type to fields

func fieldsOf(t reflect.Type) fields {
	if table, ok := fieldTables.Load(t); ok {
		return table.(fields)
	}
	var table fields
	for i := range t.NumField() {
		declared := t.Field(i)
		if !declared.IsExported() {
			continue
		}
		f := field{index: i, bit: 1 << i, required: declared.Tag.Get("recipe") == "required"}
		f.key, f.omitEmpty = strings.CutSuffix(declared.Tag.Get("json"), ",omitempty")
		if blank, ok := defaults[t]; ok && !reflect.ValueOf(blank).Field(i).IsZero() {
			f.absent = reflect.ValueOf(blank).Field(i)
		}
		table = append(table, f)
	}
	slices.SortFunc(table, func(a, b field) int { return strings.Compare(a.key, b.key) })
	fieldTables.Store(t, table)
	return table
}
