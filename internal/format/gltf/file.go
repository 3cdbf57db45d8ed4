package gltf

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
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

	"github.com/thor-world/thorctl/internal/base/diag"
	"github.com/thor-world/thorctl/internal/base/jsondoc"
	"github.com/thor-world/thorctl/internal/base/memory"
	"github.com/thor-world/thorctl/internal/base/sniff"
	"github.com/thor-world/thorctl/internal/format/gltf/draco"
	"github.com/thor-world/thorctl/internal/scene"
)

// File is a parsed file whose binary data is loaded, checked and decoded on
// demand, once. Its methods are safe for concurrent use, and what they return
// is shared and must not be changed.
type File struct {
	Document

	in          scene.Input
	openMu      sync.Mutex // in.Open is called by one goroutine at a time
	binaryChunk []byte

	buffers, views []lazy[[]byte]
	floats         []lazy[floatArray]
	indices        []lazy[indexArray]

	draco       dracoBindings
	dracoMeshes []lazy[*draco.Mesh] // by buffer view
}

// lazy is a result that is worked out when first asked for.
type lazy[T any] struct {
	once  sync.Once
	value T
	err   error
}

func (l *lazy[T]) get(compute func() (T, error)) (T, error) {
	l.once.Do(func() {
		defer memory.Recover(&l.err) // or those who wait would take the zero value for the result
		l.value, l.err = compute()
	})
	return l.value, l.err
}

// Open parses a .gltf or GLB, whatever its name says.
func Open(in scene.Input) (*File, error) { return open(context.Background(), in) }

func open(ctx context.Context, in scene.Input) (*File, error) {
	f := &File{in: in}
	text := in.Data
	if isGLB(text) {
		var err error
		text, err = f.splitGLB(text)
		if err != nil {
			return nil, err
		}
	}
	if err := f.parse(ctx, sniff.Text(text)); err != nil {
		return nil, err
	}
	f.bindDraco()
	return f.Clone(), nil
}

// Clone returns the same file with nothing decoded, so that what is decoded
// through it can be freed while f is kept.
func (f *File) Clone() *File {
	return &File{
		Document: f.Document, in: f.in, binaryChunk: f.binaryChunk,
		buffers: make([]lazy[[]byte], len(f.Buffers)), views: make([]lazy[[]byte], len(f.BufferViews)),
		floats: make([]lazy[floatArray], len(f.Accessors)), indices: make([]lazy[indexArray], len(f.Accessors)),
		draco: f.draco, dracoMeshes: make([]lazy[*draco.Mesh], len(f.BufferViews)),
	}
}

const (
	fixCopyAgain   = "copy or export the file again"
	fixExportAgain = "repair the model and export it again"
)

func (f *File) message(code, place, format string, args ...any) diag.Message {
	return diag.New(code, f.in.Name, place, format, args...)
}

// malformed is an error that only a new export mends.
func (f *File) malformed(code string, at location, format string, args ...any) error {
	return f.message(code, at.String(), format, args...).WithFix(fixExportAgain)
}

func (f *File) invalid(at location, format string, args ...any) error {
	return f.malformed("invalid-gltf", at, format, args...)
}

func (f *File) truncated(place, what string, have, want int) error {
	return f.message("truncated", place, "%s is cut short: it has %d of %d bytes", what, have, want).WithFix(fixCopyAgain)
}

func (f *File) wrongVersion(place, version string) error {
	fix := "export the file as glTF 2.0"
	if major, _, _ := strings.Cut(version, "."); major == "1" {
		fix = sniff.FixOldGLTF(f.in.Name)
	}
	return f.message("unsupported-version", place, "glTF version %s is not supported", version).WithFix("%s", fix)
}

// checkRef checks that the object at a place refers to an item that exists.
func (f *File) checkRef(from location, list string, index, length int) error {
	if index >= 0 && index < length {
		return nil
	}
	return f.malformed("index-out-of-range", from, "it refers to %s, but the file has %d", itemRef{list, index}, length)
}

// location is somewhere in the Document. It becomes text only if a message needs it.
type location = fmt.Stringer

// namedPlace is a location that is text already.
type namedPlace string

func (p namedPlace) String() string { return string(p) }

// itemRef is a place in one of the lists of the Document.
type itemRef struct {
	list  string
	index int
}

func (i itemRef) String() string {
	if i.list == "" {
		return ""
	}
	return fmt.Sprintf("%s[%d]", i.list, i.index)
}

// The GLB container: a header of magic, version and length, then chunks that
// each start with a length and a type.
const (
	glbMagic        = 0x46546C67 // "glTF"
	jsonChunkType   = 0x4E4F534A // "JSON"
	binaryChunkType = 0x004E4942 // "BIN"
	glbHeaderSize   = 12
	chunkHeaderSize = 8
)

func isGLB(data []byte) bool { return len(data) >= 4 && uint32At(data, 0) == glbMagic }

func uint32At(data []byte, offset int) int { return int(binary.LittleEndian.Uint32(data[offset:])) }

// splitGLB returns the JSON and keeps the binary chunk. Bytes after the length
// in the header, and chunks of other types, are ignored.
func (f *File) splitGLB(data []byte) (text []byte, err error) {
	if len(data) < glbHeaderSize {
		return nil, f.truncated("header", "the file", len(data), glbHeaderSize)
	}
	if version := uint32At(data, 4); version != 2 {
		return nil, f.wrongVersion("header", strconv.Itoa(version))
	}
	length := uint32At(data, 8)
	if length > len(data) {
		return nil, f.truncated("header", "the file", len(data), length)
	}
	if sniff.HasCRLFDamage(data, int64(len(data)-length)) {
		return nil, f.message("line-ends", "header", "the file was copied as text, which put a carriage return before each line feed").
			WithFix("copy it again as binary; in Git, add `*.glb binary` to .gitattributes")
	}
	for at, chunk := glbHeaderSize, 0; at+chunkHeaderSize <= length && f.binaryChunk == nil; chunk++ {
		size, kind, start := uint32At(data, at), uint32At(data, at+4), at+chunkHeaderSize
		if size > length-start {
			return nil, f.truncated("chunk "+strconv.Itoa(chunk), "the chunk", length-start, size)
		}
		at = start + size
		switch {
		case chunk == 0 && kind == jsonChunkType:
			text = data[start:at]
		case kind == binaryChunkType:
			f.binaryChunk = data[start:at]
		}
	}
	if text == nil {
		return nil, f.invalid(namedPlace("chunk 0"), "a GLB must start with a JSON chunk")
	}
	return bytes.TrimRight(text, "\x00"), nil // some exporters pad with zeros
}

func (f *File) parse(ctx context.Context, text []byte) error {
	if err := sniff.CheckBOM(f.in.Name, text); err != nil {
		return err
	}
	if !bytes.HasPrefix(sniff.Start(text), []byte("{")) {
		if bytes.Contains(sniff.Start(text), []byte(`"asset"`)) {
			return f.badJSON(text, "", "it does not start with a brace")
		}
		return f.message("not-gltf", "", "this is neither glTF JSON nor a GLB").WithFix("check that the whole file was copied, and its format")
	}
	lists, err := f.checkNesting(text)
	if err := cmp.Or(f.checkUTF8(text), err); err != nil {
		return err
	}
	var syntax *json.SyntaxError
	var mistyped *json.UnmarshalTypeError
	err = f.decode(ctx, text, lists)
	if errors.As(err, &mistyped) && mistyped.Type.Kind() == reflect.Int {
		f.Document = Document{}
		text = normalizeIntegers(text)
		err = json.Unmarshal(text, &f.Document)
	}
	version := f.Asset.Version
	switch {
	case errors.As(err, &syntax) && strings.HasPrefix(syntax.Error(), "unexpected end"):
		return f.message("truncated", lineAt(text, syntax.Offset), "the JSON ends too early").WithFix(fixCopyAgain)
	case errors.As(err, &syntax):
		return f.badJSON(text, lineAt(text, syntax.Offset), syntax.Error())
	case version != "" && version != "2" && !strings.HasPrefix(version, "2."):
		return f.wrongVersion("asset.version", version)
	case version == "" && errors.As(err, &mistyped) && keyedLists.Match(text):
		return f.wrongVersion("", "1.0")
	case errors.As(err, &mistyped):
		return f.invalid(namedPlace(lineAt(text, mistyped.Offset)), "%s cannot be a JSON %s", mistyped.Field, mistyped.Value)
	case err != nil:
		return f.invalid(namedPlace(""), "bad JSON: %v", err)
	case version == "":
		return f.message("not-gltf", "", "this JSON has no asset.version, so it is not glTF").WithFix("check the file's format")
	}
	f.restoreNaNs(text)
	return nil
}

// keyedLists matches glTF 1.0, whose lists are objects, and whose version may be a number or missing.
var keyedLists = regexp.MustCompile(`"accessors"\s*:\s*\{`)

// checkUTF8 names the first string with invalid bytes. encoding/json would
// replace them without a word, which can make two names one.
func (f *File) checkUTF8(text []byte) error {
	if utf8.Valid(text) {
		return nil
	}
	offset := 0
	for part := range bytes.SplitSeq(text, []byte(`"`)) {
		if !utf8.Valid(part) {
			return sniff.NotUTF8(f.in.Name, lineAt(text, int64(offset)), string(part)).
				WithFix("glTF must be UTF-8: export it again, or convert a .gltf file with `iconv -f latin1 -t utf-8` if it is Latin-1")
		}
		offset += len(part) + 1
	}
	return nil
}

// badJSON names the usual mistakes in hand-written JSON, such as a comment or a decimal comma.
func (f *File) badJSON(text []byte, place, cause string) error {
	_, err := jsondoc.Kind{Code: "invalid-gltf", Fix: fixExportAgain}.Open(f.in.Name, text)
	return cmp.Or(err, f.invalid(namedPlace(place), "not valid JSON: %s", cause))
}

const quietNaN = 0x7FF8 << 48

// restoreNaNs finds the nulls in transforms. JavaScript writes NaN as null, and
// encoding/json reads it as 0, which would move or flatten the node unnoticed.
func (f *File) restoreNaNs(text []byte) {
	var nullable struct {
		Nodes []struct{ Matrix, Translation, Rotation, Scale []*float64 }
	}
	if !bytes.Contains(text, []byte("null")) || json.Unmarshal(text, &nullable) != nil {
		return
	}
	restore := func(values []float64, written []*float64) {
		for i := range values {
			if written[i] == nil {
				values[i] = math.Float64frombits(quietNaN)
			}
		}
	}
	for i, from := range nullable.Nodes {
		node := &f.Nodes[i]
		restore(node.Matrix, from.Matrix)
		restore(node.Translation, from.Translation)
		restore(node.Rotation, from.Rotation)
		restore(node.Scale, from.Scale)
	}
}

// normalizeIntegers rewrites numbers such as 3.0 and 1e3, which glTF allows
// for integers and encoding/json does not.
func normalizeIntegers(text []byte) []byte {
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

// checkNesting checks the depth and the list lengths of the JSON before any of it
// is stored, and returns its lists. Syntax errors are left for the parser to report.
func (f *File) checkNesting(text []byte) ([]listText, error) {
	var depth, count int64
	lists, stopped := scanLists(text, func(levels, items int64) bool {
		depth, count = levels, items
		return depth > maxJSONDepth.Max || count > maxListItems.Max
	})
	if stopped < 0 {
		return lists, nil
	}
	line := lineAt(text, int64(stopped))
	return nil, cmp.Or(maxJSONDepth.Check(depth, f.in.Name, line), maxListItems.Check(count, f.in.Name, line))
}
