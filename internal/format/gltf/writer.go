package gltf

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"slices"

	"github.com/thor-world/thorctl/internal/scene"
	"github.com/thor-world/thorctl/meshopt"
)

// Writer builds a GLB. Callers fill in the Document's asset, scene, nodes,
// meshes and accessors themselves, and add all else through the methods. The
// bytes that it is given are not copied until GLB, and must not change.
type Writer struct {
	Document

	meshopt  string // the extension that AddStream writes
	binary   binaryChunk
	fallback int // length of the buffer that streams decompress into
	err      error

	stored    map[storedKey]int
	materials map[*scene.Material]int
	images    [][]byte      // the bytes of each of Document.Images
	imageSize map[int][]int // which images have each length
}

// NewWriter returns a Writer with one empty scene. Its streams use the given
// extension, ExtMeshopt or KHRMeshopt.
func NewWriter(meshoptExtension string) *Writer {
	return &Writer{
		Document:  Document{Asset: Asset{Version: "2.0", Generator: "thorctl"}, Scene: new(0), Scenes: []Scene{{}}},
		meshopt:   meshoptExtension,
		stored:    map[storedKey]int{},
		materials: map[*scene.Material]int{},
		imageSize: map[int][]int{},
	}
}

// Use lists an extension that a loader may ignore.
func (w *Writer) Use(extension string) { insertSorted(&w.ExtensionsUsed, extension) }

// Require lists an extension that a loader must know.
func (w *Writer) Require(extension string) {
	w.Use(extension)
	insertSorted(&w.ExtensionsRequired, extension)
}

func insertSorted(set *[]string, name string) {
	if at, found := slices.BinarySearch(*set, name); !found {
		*set = slices.Insert(*set, at, name)
	}
}

// Append adds an item to one of a Document's lists and returns its index.
func Append[T any](list *[]T, item T) int {
	*list = append(*list, item)
	return len(*list) - 1
}

// BinaryLength returns where in the binary chunk the next view will start.
func (w *Writer) BinaryLength() int { return w.binary.length }

// AddView adds a buffer view of data, which must not be empty.
func (w *Writer) AddView(data []byte, stride int, target Target) int {
	return Append(&w.BufferViews, newView(0, w.binary.add(data), len(data), stride, target))
}

// AddStream adds a compressed buffer view.
func (w *Writer) AddStream(stream meshopt.Stream, target Target) int {
	w.Require(w.meshopt)
	compression := Compression{
		ByteOffset: w.binary.add(stream.Data),
		ByteLength: len(stream.Data),
		ByteStride: stream.Stride,
		Count:      stream.Count,
		Mode:       string(stream.Mode),
	}
	if stream.Filter != "NONE" {
		compression.Filter = string(stream.Filter)
	}
	view := newView(1, w.fallback, stream.Count*stream.Stride, stream.Stride, target)
	view.Extensions = underMeshopt(w.meshopt, compression)
	w.fallback += align4(view.ByteLength)
	return Append(&w.BufferViews, view)
}

// newView leaves out the stride where glTF forbids one.
func newView(buffer, offset, length, stride int, target Target) BufferView {
	view := BufferView{Buffer: buffer, ByteOffset: offset, ByteLength: length, Target: target}
	if target == VertexTarget {
		view.ByteStride = stride
	}
	return view
}

// GLB returns the file, and where in it the data of the binary chunk starts.
// Images go last, from BinaryLength on.
func (w *Writer) GLB() (file []byte, binaryStart int, err error) {
	doc, chunk := w.Document, w.binary
	doc.Images, doc.BufferViews, chunk.parts = slices.Clone(doc.Images), slices.Clip(doc.BufferViews), slices.Clip(chunk.parts)
	for i, data := range w.images {
		doc.Images[i].BufferView = new(Append(&doc.BufferViews, BufferView{ByteOffset: chunk.add(data), ByteLength: len(data)}))
	}
	if chunk.length > 0 {
		doc.Buffers = []Buffer{{ByteLength: chunk.length}}
	}
	if w.fallback > 0 {
		doc.Buffers = append(doc.Buffers, Buffer{ByteLength: w.fallback, Extensions: underMeshopt(w.meshopt, Fallback{true})})
	}
	text := w.encode(doc)
	if w.err != nil {
		return nil, 0, fmt.Errorf("cannot write glTF: %w", w.err)
	}
	text = append(text, "   "[:align4(len(text))-len(text)]...)

	parts := [][]byte{nil, words(len(text), jsonChunkType), text}
	binaryStart = glbHeaderSize + chunkHeaderSize + len(text)
	if chunk.length > 0 {
		parts = append(append(parts, words(chunk.length, binaryChunkType)), chunk.parts...)
		binaryStart += chunkHeaderSize
	}
	size := binaryStart + chunk.length
	if uint64(size) > math.MaxUint32 {
		return nil, 0, fmt.Errorf("the output would take %d bytes, and a GLB holds at most 4 GiB; split the scene", size)
	}
	parts[0] = words(glbMagic, 2, size)
	return bytes.Join(parts, nil), binaryStart, nil
}

// encode returns compact JSON. An error waits for GLB to report it.
func (w *Writer) encode(value any) []byte {
	text, err := Marshal(value)
	w.err = cmp.Or(w.err, err)
	return text
}

// Marshal is json.Marshal without the escapes that only HTML needs.
func Marshal(value any) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSpace(text.Bytes()), err
}

func words(values ...int) (data []byte) {
	for _, value := range values {
		data = binary.LittleEndian.AppendUint32(data, uint32(value))
	}
	return data
}

// binaryChunk is a list of byte slices, each padded to a multiple of four.
type binaryChunk struct {
	parts  [][]byte
	length int
}

func (c *binaryChunk) add(data []byte) (offset int) {
	offset, padded := c.length, align4(len(data))
	c.parts = append(c.parts, data, make([]byte, padded-len(data)))
	c.length += padded
	return offset
}

func align4(n int) int { return (n + 3) &^ 3 }
