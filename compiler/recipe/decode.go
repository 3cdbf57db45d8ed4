package recipe

import (
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"unicode/utf8"
)

// A decoder stores JSON in structs. It relies on the text being valid. The
// strings that it returns are, where possible, parts of that text.
type decoder struct{ rest string }

// peek returns the first byte of the next token. Valid JSON can be read without
// its commas and colons.
func (d *decoder) peek() byte {
	for c := d.rest[0]; c <= ' ' || c == ',' || c == ':'; c = d.rest[0] {
		d.rest = d.rest[1:]
	}
	return d.rest[0]
}

// skip passes over the next token if it is that one.
func (d *decoder) skip(token string) bool {
	if d.peek() != token[0] {
		return false
	}
	d.rest = d.rest[len(token):]
	return true
}

// generic reads the next value as encoding/json does, which is much slower.
func (d *decoder) generic() (value any, problem *fault) {
	d.peek()
	reader := json.NewDecoder(strings.NewReader(d.rest))
	if reader.Decode(&value) != nil {
		return nil, &fault{text: "has a number that is too large"}
	}
	d.rest = d.rest[reader.InputOffset():]
	return value, nil
}

// expected refuses the next value.
func (d decoder) expected(what string) *fault {
	found, problem := d.generic()
	if problem != nil {
		return problem
	}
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

func (d *decoder) string() string {
	d.peek()
	plain := d.rest[1 : 1+strings.IndexByte(d.rest[1:], '"')]
	if strings.IndexByte(plain, '\\') >= 0 || !utf8.ValidString(plain) {
		unescaped, _ := d.generic()
		return unescaped.(string)
	}
	d.rest = d.rest[len(plain)+2:]
	return plain
}

// number reads nothing unless it can report true.
func (d *decoder) number() (x float64, ok bool) {
	end := 0
	for d.peek(); end < len(d.rest) && inNumber(d.rest[end]); {
		end++
	}
	x, err := strconv.ParseFloat(d.rest[:end], 64)
	if err == nil {
		d.rest = d.rest[end:]
	}
	return x, err == nil
}

func inNumber(c byte) bool {
	return c >= '0' && c <= '9' || c == '.' || c == '-' || c == '+' || c == 'e' || c == 'E'
}

// value stores the next value in out, which must be zero.
func (d *decoder) value(out reflect.Value) *fault {
	switch start := *d; out.Kind() {
	case reflect.Pointer:
		out.Set(reflect.New(out.Type().Elem()))
		return d.value(out.Elem())
	case reflect.Struct:
		return d.object(out)
	case reflect.Map:
		return d.mapping(out)
	case reflect.Slice:
		return d.list(out)
	case reflect.Array:
		return d.array(out)
	case reflect.String:
		if d.peek() != '"' {
			return start.expected("a string")
		}
		out.SetString(d.string())
	case reflect.Bool:
		if out.SetBool(d.skip("true")); !out.Bool() && !d.skip("false") {
			return start.expected("true or false")
		}
	case reflect.Int:
		x, ok := d.number()
		if !ok || x != math.Trunc(x) || math.Abs(x) > math.MaxInt32 {
			return start.expected("a whole number")
		}
		out.SetInt(int64(x))
	default:
		x, ok := d.number()
		if !ok {
			return start.expected("a number")
		}
		out.SetFloat(x)
	}
	return nil
}

// object keeps the last value of a repeated key, as JavaScript does.
func (d *decoder) object(out reflect.Value) (problem *fault) {
	if !d.skip("{") {
		return d.expected("an object")
	}
	was, table := writtenOf(out), fieldsOf(out.Type())
	for was.parsed = true; !d.skip("}"); {
		key := d.string()
		if f := table.named(key); f != nil {
			problem = d.member(was, f, out.Field(f.index))
		} else {
			if was.unknown == nil {
				was.unknown = map[string]any{}
			}
			was.unknown[key], problem = d.generic()
		}
		if problem != nil {
			return problem.under(".%s", key)
		}
	}
	for i := range table {
		if f := &table[i]; was.given&f.bit == 0 {
			if f.required {
				return &fault{place: "." + f.key, text: "is missing"}
			}
			f.reset(out.Field(f.index))
		}
	}
	return nil
}

func (d *decoder) member(was *written, f *field, out reflect.Value) *fault {
	out.SetZero()
	was.given, was.zero, was.null = was.given&^f.bit, was.zero&^f.bit, was.null&^f.bit
	if d.skip("null") {
		was.null |= f.bit
		return nil
	}
	problem := d.value(out)
	if was.given |= f.bit; f.omitEmpty && out.IsZero() {
		was.zero |= f.bit
	}
	return problem
}

func (d *decoder) mapping(out reflect.Value) *fault {
	if !d.skip("{") {
		return d.expected("an object")
	}
	out.Set(reflect.MakeMap(out.Type()))
	for value := reflect.New(out.Type().Elem()).Elem(); !d.skip("}"); value.SetZero() {
		key := d.string()
		if problem := d.value(value); problem != nil {
			return problem.under("[%q]", key)
		}
		out.SetMapIndex(reflect.ValueOf(key), value)
	}
	return nil
}

func (d *decoder) list(out reflect.Value) *fault {
	if !d.skip("[") {
		return d.expected("a list")
	}
	out.Grow(1) // an empty list is not a nil one
	for i := 0; !d.skip("]"); i++ {
		if i == out.Cap() {
			out.Grow(i) // append would grow a long list by a mere quarter
		}
		out.SetLen(i + 1)
		if problem := d.value(out.Index(i)); problem != nil {
			return problem.under("[%d]", i)
		}
	}
	return nil
}

func (d *decoder) array(out reflect.Value) *fault {
	start, count := *d, 0
	if d.skip("[") {
		for ; count < out.Len() && d.peek() != ']'; count++ {
			if problem := d.value(out.Index(count)); problem != nil {
				return problem.under("[%d]", count)
			}
		}
	}
	if count < out.Len() || !d.skip("]") {
		return start.expected(fmt.Sprintf("a list of %d numbers", out.Len()))
	}
	return nil
}
