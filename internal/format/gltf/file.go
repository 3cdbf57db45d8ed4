package gltf

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/thor-world/thorctl/internal/diag"
	"github.com/thor-world/thorctl/internal/scene"
	"github.com/thor-world/thorctl/internal/sniff"
)

// File is a parsed file whose binary data is loaded, checked and decoded on
// demand, once. Its methods are safe for concurrent use, and what they return
// is shared and must not be changed.
type File struct {
	Document

	in          scene.Input
	opening     sync.Mutex // in.Open is called by one goroutine at a time
	binaryChunk []byte

	buffers, views []lazy[[]byte]
	floats         []lazy[floatArray]
	indices        []lazy[indexArray]
}

// lazy is a result that is worked out when first asked for.
type lazy[T any] struct {
	once  sync.Once
	value T
	err   error
}

func (l *lazy[T]) get(compute func() (T, error)) (T, error) {
	l.once.Do(func() { l.value, l.err = compute() })
	return l.value, l.err
}

// Open parses a .gltf or GLB, whatever its name says.
func Open(in scene.Input) (*File, error) {
	f := &File{in: in}
	text := sniff.Text(in.Data)
	if isGLB(text) {
		var err error
		if text, err = f.splitGLB(text); err != nil {
			return nil, err
		}
	}
	if err := f.parse(sniff.Text(text)); err != nil {
		return nil, err
	}
	f.buffers = make([]lazy[[]byte], len(f.Buffers))
	f.views = make([]lazy[[]byte], len(f.BufferViews))
	f.floats = make([]lazy[floatArray], len(f.Accessors))
	f.indices = make([]lazy[indexArray], len(f.Accessors))
	return f, nil
}

func (f *File) parse(text []byte) error {
	if !bytes.HasPrefix(sniff.Start(text), []byte("{")) {
		return f.problem("not-gltf", "", "this is neither glTF JSON nor a GLB").WithFix("check that the whole file was copied, and its format")
	}
	if err := f.checkNesting(text); err != nil {
		return err
	}
	if !utf8.Valid(text) {
		// Names in a legacy code page would make raw extras invalid in our output.
		text = bytes.ToValidUTF8(text, []byte("\uFFFD"))
	}
	var syntax *json.SyntaxError
	var mistyped *json.UnmarshalTypeError
	err := json.Unmarshal(text, &f.Document)
	if errors.As(err, &mistyped) && mistyped.Type.Kind() == reflect.Int {
		f.Document, text = Document{}, withPlainIntegers(text)
		err = json.Unmarshal(text, &f.Document)
	}
	version := f.Asset.Version
	switch {
	case errors.As(err, &syntax) && strings.HasPrefix(syntax.Error(), "unexpected end"):
		return f.problem("truncated", lineAt(text, syntax.Offset), "the JSON ends too early").WithFix(copyAgain)
	case errors.As(err, &syntax):
		return f.invalid(lineAt(text, syntax.Offset), "bad JSON: %v", syntax)
	case version != "" && version != "2" && !strings.HasPrefix(version, "2."):
		return f.wrongVersion("asset.version", version)
	case errors.As(err, &mistyped):
		return f.invalid(lineAt(text, mistyped.Offset), "%s cannot be a JSON %s", mistyped.Field, mistyped.Value)
	case err != nil:
		return f.invalid("", "bad JSON: %v", err)
	case version == "":
		return f.problem("not-gltf", "", "this JSON has no asset.version, so it is not glTF").WithFix("check the file's format")
	}
	return nil
}

// withPlainIntegers respells numbers such as 3.0 and 1e3, which glTF allows
// for integers and encoding/json does not.
func withPlainIntegers(text []byte) []byte {
	stringOrNumber := regexp.MustCompile(`"(?:[^"\\]|\\.)*"|[-0-9][-+.0-9eE]*`)
	return stringOrNumber.ReplaceAllFunc(text, func(token []byte) []byte {
		if token[0] == '"' {
			return token
		}
		value, err := strconv.ParseFloat(string(token), 64)
		if err != nil || value != math.Trunc(value) || math.Abs(value) >= 1<<53 {
			return token
		}
		return strconv.AppendInt(nil, int64(value), 10)
	})
}

func lineAt(text []byte, offset int64) string {
	return fmt.Sprintf("line %d", 1+bytes.Count(text[:min(int(offset), len(text))], []byte("\n")))
}

const (
	copyAgain   = "copy or export the file again"
	exportAgain = "repair the model and export it again"
)

func (f *File) problem(code, place, format string, args ...any) diag.Message {
	return diag.New(code, f.in.Name, place, format, args...)
}

func (f *File) invalid(place, format string, args ...any) error {
	return f.problem("invalid-gltf", place, format, args...).WithFix(exportAgain)
}

func (f *File) truncated(place, what string, have, want int) error {
	return f.problem("truncated", place, "%s is cut short: it has %d of %d bytes", what, have, want).WithFix(copyAgain)
}

func (f *File) wrongVersion(place, version string) error {
	return f.problem("unsupported-version", place, "glTF version %s is not supported", version).WithFix("export the file as glTF 2.0")
}

// checkRef checks that the object at a place refers to an item that exists.
func (f *File) checkRef(from place, list string, index, length int) error {
	if index >= 0 && index < length {
		return nil
	}
	return f.problem("index-out-of-range", from.String(), "it refers to %s, but the file has %d", item{list, index}, length).WithFix(exportAgain)
}

// place is somewhere in the Document. It becomes text only if a message needs it.
type place = fmt.Stringer

// item is a place in one of the lists of the Document.
type item struct {
	list  string
	index int
}

func (i item) String() string {
	if i.list == "" {
		return ""
	}
	return fmt.Sprintf("%s[%d]", i.list, i.index)
}
