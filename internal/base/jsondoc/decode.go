package jsondoc

import (
	"cmp"
	"encoding"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/thor-world/thorctl/internal/base/diag"
)

// A Decoder stores the tokens of a document in Go values.
//
// json.Unmarshal, even of version 2, reads null in a list as zero, refuses 4.0 as
// an int and does not report unknown keys. With hooks to mend that, it took 2.3
// times as long to parse a recipe of 200,000 entries, which every edit waits for.
type Decoder struct {
	doc    *Document
	tokens *jsontext.Decoder
	path   []pathStep
	object func(*Decoder, reflect.Value) error // nil for decodeStruct
}

// A pathStep leads to a field of a struct, a value of a map, or an item of a list.
type pathStep struct {
	parent reflect.Kind
	key    string
	index  int
}

// Decode stores the document in what a pointer points to, which must be zero.
// Keys find their fields as in encoding/json, and a member that is null stays zero.
func (d *Document) Decode(into any) error { return d.DecodeWith(into, nil) }

// DecodeWith is Decode with a function that fills each struct. Null is then
// accepted only where that function takes it, or in a value of type any. Several goroutines may call it at once.
func (d *Document) DecodeWith(into any, object func(*Decoder, reflect.Value) error) error {
	decoder := Decoder{doc: d, tokens: newTokenizer(d.text[d.start:]), object: object}
	return decoder.Value(reflect.ValueOf(into).Elem())
}

// Value stores the next value in out, which must be zero.
func (d *Decoder) Value(out reflect.Value) error {
	switch out.Kind() {
	case reflect.Pointer:
		out.Set(reflect.New(out.Type().Elem()))
		return d.Value(out.Elem())
	case reflect.Struct:
		if d.object != nil {
			return d.object(d, out)
		}
		return d.decodeStruct(out)
	case reflect.Map:
		return d.decodeMap(out)
	case reflect.Slice:
		if out.Type() == reflect.TypeFor[Numbers]() && d.tokens.PeekKind() != '[' {
			out.Set(reflect.ValueOf(Numbers{0}))
			return d.decodeNumber(out.Index(0))
		}
		return d.decodeSlice(out)
	case reflect.Array:
		if out.Type().Elem().Kind() == reflect.Uint8 {
			return d.decodeText(out.Addr().Interface().(encoding.TextUnmarshaler))
		}
		return d.decodeArray(out)
	case reflect.Interface:
		if json.Unmarshal(d.readValue(), out.Addr().Interface()) != nil {
			return d.tooLarge()
		}
	case reflect.String:
		token := d.readToken()
		if token.Kind() != '"' {
			return d.mismatch("a string")
		}
		out.SetString(token.String())
	case reflect.Bool:
		kind := d.readToken().Kind()
		if kind != 't' && kind != 'f' {
			return d.mismatch("true or false")
		}
		out.SetBool(kind == 't')
	default:
		return d.decodeNumber(out)
	}
	return nil
}

// Members calls read with each key of the next object. It must read that key's value.
func (d *Decoder) Members(read func(key string) error) error { return d.members(reflect.Struct, read) }

// Null skips the next value if it is null, and reports whether it was.
func (d *Decoder) Null() bool { return d.tokens.PeekKind() == 'n' && d.tokens.SkipValue() == nil }

// Missing returns the error for a member that the object just read must have.
func (d *Decoder) Missing(key string) error { return d.doc.ErrorAt(join(d.here(), key), "is missing") }

func (d *Decoder) readToken() jsontext.Token {
	token, _ := d.tokens.ReadToken() // the text is valid
	return token
}

func (d *Decoder) readValue() jsontext.Value {
	value, _ := d.tokens.ReadValue() // the text is valid
	return value
}

func (d *Decoder) members(parent reflect.Kind, read func(key string) error) error {
	if d.readToken().Kind() != '{' {
		return d.mismatch("an object")
	}
	for token := d.readToken(); token.Kind() == '"'; token = d.readToken() {
		key := token.String()
		d.path = append(d.path, pathStep{parent: parent, key: key})
		if err := read(key); err != nil {
			return err
		}
		d.path = d.path[:len(d.path)-1]
	}
	return nil
}

func (d *Decoder) decodeNumber(out reflect.Value) error {
	const maxExact = 1 << 53 // past which a float64 lacks some integers
	expected := "a number"
	if out.CanInt() {
		expected = "a whole number"
	}
	token := d.readToken()
	if token.Kind() != '0' {
		return d.mismatch(expected)
	}
	switch x, err := token.Float(); {
	case err != nil || out.CanInt() && math.Abs(x) > maxExact:
		return d.tooLarge()
	case !out.CanInt():
		out.SetFloat(x)
	case x != math.Trunc(x):
		return d.mismatch(expected)
	default:
		out.SetInt(int64(x))
	}
	return nil
}

// decodeText fills a digest.
func (d *Decoder) decodeText(out encoding.TextUnmarshaler) error {
	token := d.readToken()
	if token.Kind() != '"' {
		return d.mismatch("a string")
	}
	if err := out.UnmarshalText([]byte(token.String())); err != nil {
		return d.doc.ErrorAt(d.here(), "%v", err)
	}
	return nil
}

func (d *Decoder) decodeMap(out reflect.Value) error {
	out.Set(reflect.MakeMap(out.Type()))
	value := reflect.New(out.Type().Elem()).Elem()
	return d.members(reflect.Map, func(key string) (err error) {
		value.SetZero()
		if d.object != nil || !d.Null() {
			err = d.Value(value)
		}
		out.SetMapIndex(reflect.ValueOf(key), value)
		return err
	})
}

func (d *Decoder) decodeSlice(out reflect.Value) error {
	if out.Type() == reflect.TypeFor[json.RawMessage]() {
		out.SetBytes(d.readValue().Clone())
		return nil
	}
	if d.readToken().Kind() != '[' {
		return d.mismatch("a list")
	}
	if list := d.longList(); list != nil {
		return d.decodePieces(out, list)
	}
	out.Grow(1) // an empty list is not a nil one
	for i := 0; d.tokens.PeekKind() != ']'; i++ {
		if i == out.Cap() {
			out.Grow(i) // append would grow a long list by only a quarter
		}
		out.SetLen(i + 1)
		if err := d.decodeItem(out, i); err != nil {
			return err
		}
	}
	d.readToken()
	return nil
}

func (d *Decoder) decodeArray(out reflect.Value) error {
	count := 0
	if d.readToken().Kind() == '[' {
		for ; count < out.Len() && d.tokens.PeekKind() != ']'; count++ {
			if err := d.decodeItem(out, count); err != nil {
				return err
			}
		}
	}
	if count == out.Len() && d.readToken().Kind() == ']' {
		return nil
	}
	m := d.mismatch(fmt.Sprintf("a list of %d numbers", out.Len()))
	if count == out.Len() && m.Fix != useDecimalPoint {
		m.Fix = "remove the others, or " + useDecimalPoint
	}
	return m
}

func (d *Decoder) decodeItem(list reflect.Value, i int) error {
	d.path = append(d.path, pathStep{parent: reflect.Slice, index: i})
	err := d.Value(list.Index(i))
	d.path = d.path[:len(d.path)-1]
	return err
}

// decodeStruct matches keys to fields without regard to case.
func (d *Decoder) decodeStruct(out reflect.Value) error {
	fields := fieldsOf(out.Type())
	var unknown []string
	err := d.Members(func(key string) error {
		n := slices.IndexFunc(fields.keys, func(known string) bool { return strings.EqualFold(known, key) })
		if n < 0 {
			unknown = append(unknown, key)
			return d.tokens.SkipValue()
		}
		if d.Null() {
			return nil
		}
		field := out
		for _, i := range fields.indexes[n] {
			if field.Kind() == reflect.Pointer && field.IsNil() {
				field.Set(reflect.New(field.Type().Elem()))
			}
			field = reflect.Indirect(field).Field(i)
		}
		field.SetZero()
		return d.Value(field)
	})
	if err != nil {
		return err
	}
	for _, key := range unknown {
		d.Unknown(key, Suggest(key, fields.keys))
	}
	return nil
}

// structFields has the key of each field of a struct, and its index as in reflect.StructField.
type structFields struct {
	keys    []string
	indexes [][]int
}

var fieldCache sync.Map // of reflect.Type to *structFields

func fieldsOf(t reflect.Type) *structFields {
	if cached, ok := fieldCache.Load(t); ok {
		return cached.(*structFields)
	}
	fields := new(structFields)
	for _, f := range reflect.VisibleFields(t) {
		if key, _, _ := strings.Cut(f.Tag.Get("json"), ","); f.IsExported() && !f.Anonymous && key != "-" {
			fields.keys = append(fields.keys, cmp.Or(key, f.Name))
			fields.indexes = append(fields.indexes, f.Index)
		}
	}
	fieldCache.Store(t, fields)
	return fields
}

// here returns the path of the value being decoded.
func (d *Decoder) here() (path string) {
	for _, step := range d.path {
		switch step.parent {
		case reflect.Struct:
			path = join(path, step.key)
		case reflect.Map:
			path += fmt.Sprintf("[%q]", step.key)
		default:
			path += fmt.Sprintf("[%d]", step.index)
		}
	}
	return path
}

func (d *Decoder) tooLarge() error { return d.doc.ErrorAt(d.here(), "has a number that is too large") }

var quotedNumber = regexp.MustCompile(`^"-?\d+([.,]\d+)?"`)

// mismatch returns the error for a value of the wrong type.
func (d *Decoder) mismatch(expected string) diag.Message {
	at, _ := d.doc.find(d.here())
	value := d.doc.text[at:]
	m := d.doc.ErrorAt(d.here(), "must be %s, not %s", expected, describe(value))
	if strings.HasSuffix(expected, "number") && quotedNumber.Match(value) {
		m.Fix = "write it without quotes, and decimals with a point"
	}
	return m
}

// describe names the value that starts a text, for a message.
func describe(text []byte) string {
	tokens := newTokenizer(text)
	switch token, _ := tokens.ReadToken(); token.Kind() {
	case '{':
		return "an object"
	case '[':
		count := 0
		for tokens.PeekKind() != ']' && tokens.SkipValue() == nil {
			count++
		}
		return fmt.Sprint("a list of ", count)
	case '"':
		return fmt.Sprintf("%.40q", token)
	default:
		return fmt.Sprintf("%.40s", token)
	}
}

// A typo is an unknown key that is much like a known one.
type typo struct {
	parent          string // the path of the first object that has it
	key, suggestion string
	count           int
}

const maxTypos = 20

// Suggest returns the known key of which an unknown one is probably a misspelling,
// or "". A key that starts like a comment or a disabled member is not one.
func Suggest(key string, known []string) string {
	const maxLength = 40 // far more than any known key has
	if len(key) > maxLength || strings.IndexAny(key, "_$#/") == 0 {
		return ""
	}
	return diag.DidYouMean(key, known)
}

// Unknown records an unknown key of the object just read, and the known key
// that was probably meant, if any.
func (d *Decoder) Unknown(key, suggestion string) {
	doc := d.doc
	if doc.firstUnknown == "" {
		doc.firstUnknown = join(d.here(), key)
	}
	if suggestion != "" {
		doc.addTypo(typo{d.here(), key, suggestion, 1})
	}
}

func (d *Document) addTypo(t typo) {
	if i := slices.IndexFunc(d.typos, func(known typo) bool { return known.key == t.key && known.suggestion == t.suggestion }); i >= 0 {
		d.typos[i].count += t.count
	} else if len(d.typos) < maxTypos {
		d.typos = append(d.typos, t)
	}
}

// TypoWarnings returns a warning for each key that decoding took for a misspelling.
func (d *Document) TypoWarnings() (warnings []diag.Message) {
	for _, t := range d.typos {
		m := d.ErrorAt(join(t.parent, t.key), "is not a known key, so it has no effect").WithFix("did you mean %q?", t.suggestion)
		m.Code = "misspelt-key"
		if t.count > 1 {
			m.Text += fmt.Sprintf(" (%d times)", t.count)
		}
		warnings = append(warnings, m)
	}
	return warnings
}

// RejectUnknown returns an error if decoding met a key that it did not know.
func (d *Document) RejectUnknown() error {
	const unknown = "is not a known key"
	if len(d.typos) > 0 {
		t := d.typos[0]
		return d.ErrorAt(join(t.parent, t.key), unknown).WithFix("did you mean %q?", t.suggestion)
	}
	if d.firstUnknown != "" {
		return d.ErrorAt(d.firstUnknown, unknown)
	}
	return nil
}
