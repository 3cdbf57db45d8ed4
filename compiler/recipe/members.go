package recipe

import (
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
	"sync"
)

// This file maps JSON objects to structs and back. encoding/json alone would
// drop unknown members, could not tell absent from zero or null, and would
// pad or cut an array of the wrong length without a word.

// written is how an object stood in the text that it was parsed from. It is
// never changed in place, so copies of a struct may share it.
type written struct {
	members map[string]any
	parsed  bool
}

func (w *written) asWritten() *written { return w }

func (w written) with(key string, value any) written {
	members := map[string]any{}
	maps.Copy(members, w.members)
	members[key] = value
	return written{members, w.parsed}
}

func writtenOf(object reflect.Value) *written {
	return object.Addr().Interface().(interface{ asWritten() *written }).asWritten()
}

type field struct {
	index               int
	key                 string
	required, omitEmpty bool
	absent              reflect.Value // what it is when not written
}

var fieldTables sync.Map // of reflect.Type to []field

func fieldsOf(t reflect.Type) []field {
	if table, ok := fieldTables.Load(t); ok {
		return table.([]field)
	}
	blank := reflect.Zero(t)
	if value, ok := defaults[t]; ok {
		blank = reflect.ValueOf(value)
	}
	var table []field
	for i := range t.NumField() {
		if f := t.Field(i); f.IsExported() {
			key, omitEmpty := strings.CutSuffix(f.Tag.Get("json"), ",omitempty")
			table = append(table, field{i, key, f.Tag.Get("recipe") == "required", omitEmpty, blank.Field(i)})
		}
	}
	fieldTables.Store(t, table)
	return table
}

// fault is what is wrong at a place such as ".entries[3].params.t".
type fault struct{ place, text, fix string }

func (f *fault) under(format string, step any) *fault {
	f.place = fmt.Sprintf(format, step) + f.place
	return f
}

func expected(what string, found any) *fault {
	switch found := found.(type) {
	case nil:
		what += ", not null"
	case map[string]any:
		what += ", not an object"
	case []any:
		what += fmt.Sprintf(", not a list of %d", len(found))
	case string:
		what += fmt.Sprintf(", not %.40q", found)
	default:
		what += fmt.Sprintf(", not %v", found)
	}
	return &fault{text: "must be " + what}
}

// decode stores a value, as encoding/json decodes it, in out.
func decode(in any, out reflect.Value) *fault {
	switch out.Kind() {
	case reflect.Pointer:
		out.Set(reflect.New(out.Type().Elem()))
		return decode(in, out.Elem())
	case reflect.Struct:
		return decodeObject(in, out)
	case reflect.Map:
		return decodeMap(in, out)
	case reflect.Slice, reflect.Array:
		return decodeList(in, out)
	case reflect.Int:
		x, ok := in.(float64)
		if !ok || x != math.Trunc(x) || math.Abs(x) > math.MaxInt32 {
			return expected("a whole number", in)
		}
		out.SetInt(int64(x))
	default:
		if reflect.TypeOf(in) != out.Type() {
			return expected(scalarNames[out.Kind()], in)
		}
		out.Set(reflect.ValueOf(in))
	}
	return nil
}

var scalarNames = map[reflect.Kind]string{reflect.Bool: "true or false", reflect.Float64: "a number", reflect.String: "a string"}

func decodeObject(in any, out reflect.Value) *fault {
	members, ok := in.(map[string]any)
	if !ok {
		return expected("an object", in)
	}
	*writtenOf(out) = written{members, true}
	for _, f := range fieldsOf(out.Type()) {
		var problem *fault
		switch member := members[f.key]; {
		case member != nil:
			problem = decode(member, out.Field(f.index))
		case f.required:
			problem = &fault{text: "is missing"}
		default:
			out.Field(f.index).Set(f.absent)
		}
		if problem != nil {
			return problem.under(".%s", f.key)
		}
	}
	return nil
}

func decodeMap(in any, out reflect.Value) *fault {
	members, ok := in.(map[string]any)
	if !ok {
		return expected("an object", in)
	}
	out.Set(reflect.MakeMapWithSize(out.Type(), len(members)))
	for _, key := range slices.Sorted(maps.Keys(members)) {
		value := reflect.New(out.Type().Elem()).Elem()
		if problem := decode(members[key], value); problem != nil {
			return problem.under("[%q]", key)
		}
		out.SetMapIndex(reflect.ValueOf(key), value)
	}
	return nil
}

func decodeList(in any, out reflect.Value) *fault {
	items, ok := in.([]any)
	switch {
	case out.Kind() == reflect.Array && len(items) != out.Len():
		return expected(fmt.Sprintf("a list of %d numbers", out.Len()), in)
	case !ok:
		return expected("a list", in)
	case out.Kind() == reflect.Slice:
		out.Set(reflect.MakeSlice(out.Type(), len(items), len(items)))
	}
	for i, item := range items {
		if problem := decode(item, out.Index(i)); problem != nil {
			return problem.under("[%d]", i)
		}
	}
	return nil
}

// encode returns an addressable value in a form for encoding/json.
func encode(v reflect.Value) any {
	switch v.Kind() {
	case reflect.Pointer:
		if v.IsNil() {
			return nil
		}
		return encode(v.Elem())
	case reflect.Struct:
		return encodeObject(v)
	case reflect.Map:
		members, value := make(map[string]any, v.Len()), reflect.New(v.Type().Elem()).Elem()
		for key, each := range v.Seq2() {
			value.Set(each)
			members[key.String()] = encode(value)
		}
		return members
	case reflect.Slice:
		items := make([]any, v.Len())
		for i := range items {
			items[i] = encode(v.Index(i))
		}
		return items
	default:
		return v.Interface()
	}
}

func encodeObject(v reflect.Value) map[string]any {
	was, members := writtenOf(v), map[string]any{}
	maps.Copy(members, was.members)
	for _, f := range fieldsOf(v.Type()) {
		value := v.Field(f.index)
		switch {
		case was.members[f.key] != nil: // it had a value, and keeps its place
		case was.parsed && reflect.DeepEqual(value.Interface(), f.absent.Interface()):
			continue // absent or null, as it was
		case !was.parsed && f.omitEmpty && value.IsZero():
			continue
		}
		if f.omitEmpty && value.IsZero() && !isZero(was.members[f.key]) {
			delete(members, f.key) // it was cleared
		} else {
			members[f.key] = encode(value)
		}
	}
	return members
}

func isZero(member any) bool { return member == nil || reflect.ValueOf(member).IsZero() }
