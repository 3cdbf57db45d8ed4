package gltf

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/thor-world/thorctl/internal/base/jsondoc"
	"github.com/thor-world/thorctl/internal/base/memory"
	"github.com/thor-world/thorctl/internal/image/texture"
	"github.com/thor-world/thorctl/internal/scene"
	"github.com/thor-world/thorctl/meshopt"
)

// Writer builds a GLB. Callers add a whole scene with AddScene, or fill in the Document's
// nodes, meshes and accessors themselves and add all else through the methods. The
// bytes that it is given are not copied until GLB, and must not change.
type Writer struct {
	Document

	// Compress rounds tracks, within the tolerances in keyframes.go, and compresses
	// them along with the scene's other arrays.
	Compress bool

	meshopt  string // the extension that AddStream writes
	binary   binaryChunk
	fallback int      // length of the buffer that streams decompress into
	required []string // extensions that are required if they are used
	err      error

	linked      linkedObjects
	arrays      arrayPools
	clips       map[scene.ClipID]int // in Document.Animations
	nodeNumbers []int                // in Document.Nodes, of those of the scene that is being added

	interned     map[internKey]int
	materials    map[*scene.Material]int
	plainArrays  map[arrayKey]int // accessors
	images       [][]byte         // the bytes of each of Document.Images
	imagesBySpan map[scene.Span]int
	imagesBySize map[int][]int // which images have each length
}

// NewWriter returns a Writer with one empty scene. Its streams use the given
// extension, ExtMeshopt or KHRMeshopt.
func NewWriter(meshoptExtension string) *Writer {
	return &Writer{
		Document:     Document{Asset: Asset{Version: "2.0", Generator: "thorctl"}, Scene: new(0), Scenes: []Scene{{}}},
		meshopt:      meshoptExtension,
		arrays:       arrayPools{accessors: map[pooledArray]int{}},
		clips:        map[scene.ClipID]int{},
		interned:     map[internKey]int{},
		materials:    map[*scene.Material]int{},
		plainArrays:  map[arrayKey]int{},
		imagesBySpan: map[scene.Span]int{},
		imagesBySize: map[int][]int{},
	}
}

// Use lists an extension that a loader may ignore, unless the scene says otherwise.
func (w *Writer) Use(extension string) {
	insertSorted(&w.ExtensionsUsed, extension)
	if slices.Contains(w.required, extension) {
		insertSorted(&w.ExtensionsRequired, extension)
	}
}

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
	if len(*list) == cap(*list) { // append would grow a long list by only a quarter
		*list = slices.Grow(*list, len(*list))
	}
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
	view.Extensions = newMeshoptExtensions(w.meshopt, compression)
	w.fallback += align4(view.ByteLength)
	return Append(&w.BufferViews, view)
}

// streamOverhead is about how much longer the JSON of a compressed view is than that of a plain one.
const streamOverhead = 130

// AddSmallest is AddStream, unless the stream is so short that its decoded bytes take less room.
func (w *Writer) AddSmallest(stream meshopt.Stream, target Target) int {
	if stream.Count*stream.Stride > len(stream.Data)+streamOverhead {
		return w.AddStream(stream, target)
	}
	data, err := stream.Decode()
	w.err = cmp.Or(w.err, err)
	return w.AddView(data, stream.Stride, target)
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
// Images and the buffer views of extensions go last, from BinaryLength on.
func (w *Writer) GLB(ctx context.Context) (file []byte, binaryStart int, err error) {
	doc := w.finishedDocument()
	chunk := w.binary.clone()
	for i, data := range w.images {
		doc.Images[i].BufferView = new(Append(&doc.BufferViews, BufferView{ByteOffset: chunk.add(data), ByteLength: len(data)}))
	}
	w.placeViews(&doc, &chunk)
	doc.Buffers = w.buffers(chunk)
	text, err := doc.encode(ctx)
	if err = cmp.Or(w.err, err); err != nil {
		return nil, 0, fmt.Errorf("cannot write glTF: %w", err)
	}
	length := 0
	for _, part := range text {
		length += len(part)
	}
	padded := align4(length)
	if len(w.linked.views) > 0 && (glbHeaderSize+padded)%8 != 0 { // see placeViews
		padded += 4
	}

	parts := slices.Concat([][]byte{nil, packUint32s(padded, jsonChunkType)}, text, [][]byte{bytes.Repeat([]byte(" "), padded-length)})
	binaryStart = glbHeaderSize + chunkHeaderSize + padded
	if chunk.length > 0 {
		parts = append(append(parts, packUint32s(chunk.length, binaryChunkType)), chunk.parts...)
		binaryStart += chunkHeaderSize
	}
	size := binaryStart + chunk.length
	if uint64(size) > math.MaxUint32 {
		return nil, 0, fmt.Errorf("the output would take %d bytes, and a GLB holds at most 4 GiB; split the scene", size)
	}
	parts[0] = packUint32s(glbMagic, 2, size)
	return memory.Concat(parts...), binaryStart, nil
}

// finishedDocument returns a copy of the Document, whose images have yet to be given a place.
func (w *Writer) finishedDocument() Document {
	w.FlushArrays(context.Background())
	doc := w.Document
	doc.Animations = slices.DeleteFunc(slices.Clone(doc.Animations), func(a Animation) bool { return len(a.Channels) == 0 })
	doc.Images = slices.Clone(doc.Images)
	doc.BufferViews = slices.Clone(doc.BufferViews)
	w.finishLinks(&doc)
	return doc
}

func (w *Writer) buffers(chunk binaryChunk) (buffers []Buffer) {
	if chunk.length > 0 {
		buffers = []Buffer{{ByteLength: chunk.length}}
	}
	if w.fallback > 0 {
		buffers = append(buffers, Buffer{ByteLength: w.fallback, Extensions: newMeshoptExtensions(w.meshopt, Fallback{true})})
	}
	return buffers
}

// encode returns compact JSON. An error waits for GLB to report it.
func (w *Writer) encode(value any) []byte {
	text, err := jsondoc.Marshal(value)
	w.err = cmp.Or(w.err, err)
	return text
}

func packUint32s(values ...int) (data []byte) {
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

// clone returns a chunk that can grow without changing c.
func (c *binaryChunk) clone() binaryChunk { return binaryChunk{slices.Clip(c.parts), c.length} }

func (c *binaryChunk) add(data []byte) (offset int) {
	offset, padded := c.length, align4(len(data))
	c.parts = append(c.parts, data, make([]byte, padded-len(data)))
	c.length += padded
	return offset
}

func align4(n int) int { return (n + 3) &^ 3 }

// internKey finds an item of one of the Document's lists by its JSON.
type internKey struct {
	list any // a pointer to the list, or the id of the clip that has it
	json string
}

// intern adds an item to a list, unless an equal one is there.
func intern[T any](w *Writer, list *[]T, item T) int {
	key := internKey{list, string(w.encode(item))}
	index, found := w.interned[key]
	if !found {
		index = Append(list, item)
		w.interned[key] = index
	}
	return index
}

// AddMaterial adds a material with its textures, samplers and images, storing
// equal ones once, and the channels that animate it.
func (w *Writer) AddMaterial(material *scene.Material) int {
	index, found := w.materials[material]
	if found {
		return index
	}
	object := w.cloneObject(material.JSON)
	scene.TextureRefs(object, func(_ string, ref map[string]any) {
		own, _ := ref["index"].(float64)
		ref["index"] = w.addTexture(material.Textures[int(own)])
	})
	for name, text := range w.AddExtensions(material.Extensions) {
		extensions, _ := object["extensions"].(map[string]any)
		put(&extensions, name, any(text))
		object["extensions"] = extensions
	}
	index = w.addObject(&w.Materials, object, material.IsDriven())
	if material.Label != 0 {
		put(&w.linked.labels, material.Label, index)
	}
	for _, c := range material.Channels {
		if hasTextureOf(object, c.Path) {
			w.addChannel(c, pointerTarget(fmt.Sprintf("/materials/%d/%s", index, c.Path)), 1)
		}
	}
	w.materials[material] = index
	return index
}

// AddVariants adds the materials of a primitive's variants, and returns the
// value for its Extensions.Variants, which is nil if it has none.
func (w *Writer) AddVariants(variants []scene.Variant) *VariantMappings {
	if len(variants) == 0 {
		return nil
	}
	w.Use(materialsVariants)
	var mappings []VariantMapping
	for _, variant := range variants {
		material := w.AddMaterial(variant.Material)
		at := slices.IndexFunc(mappings, func(m VariantMapping) bool { return m.Material == material })
		if at < 0 {
			at = Append(&mappings, VariantMapping{Material: material})
		}
		mappings[at].Variants = append(mappings[at].Variants, intern(w, &w.Extensions.Variants.Variants, Variant{Name: variant.Name}))
	}
	return &VariantMappings{mappings}
}

// hasTextureOf reports whether a material still has the texture that a path leads into, if it leads into one.
func hasTextureOf(object map[string]any, path string) bool {
	for key := range strings.SplitSeq(path, "/") {
		object, _ = object[key].(map[string]any)
		if object == nil && strings.Contains(key, "Texture") {
			return false
		}
	}
	return true
}

func (w *Writer) addTexture(texture scene.Texture) int {
	out := Texture{Name: texture.Name, Extras: texture.Extras, Extensions: RawExtensions{}}
	maps.Copy(out.Extensions, w.AddExtensions(texture.Extensions))
	if texture.Sampler != nil {
		out.Sampler = new(w.addObject(&w.Samplers, w.cloneObject(texture.Sampler), false))
	}
	for _, extension := range slices.Sorted(maps.Keys(texture.Images)) {
		source := new(w.addImage(texture.Images[extension]))
		if extension == "" {
			out.Source = source
		} else {
			w.Use(extension)
			out.Extensions[extension] = w.encode(TextureSource{source})
		}
	}
	return w.internTexture(out)
}

// internTexture requires the encodings of a texture that has no PNG or JPEG.
func (w *Writer) internTexture(texture Texture) int {
	for _, extension := range imageExtensions {
		if texture.Source == nil && texture.Extensions[extension] != nil {
			w.Require(extension)
		}
	}
	return intern(w, &w.Textures, texture)
}

// addImage adds an image without its metadata.
func (w *Writer) addImage(image *scene.Image) int {
	span := scene.SpanOf(image.Data)
	index, found := w.imagesBySpan[span]
	if !found {
		described := Image{Name: image.Name, MIME: image.MIME, Extras: image.Extras, Extensions: w.AddExtensions(image.Extensions)}
		index = w.internImage(described, texture.StripMetadata(image.Data))
		w.imagesBySpan[span] = index
	}
	return index
}

// internImage compares bytes alone, so the first name of an image is the one kept.
func (w *Writer) internImage(image Image, data []byte) int {
	size := len(data)
	for _, index := range w.imagesBySize[size] {
		if bytes.Equal(w.images[index], data) {
			return index
		}
	}
	w.imagesBySize[size] = append(w.imagesBySize[size], Append(&w.images, data))
	return Append(&w.Images, image)
}

// ImageData returns the bytes of each of Document.Images. Once every material
// has been added, the caller may put others in their place.
func (w *Writer) ImageData() [][]byte { return w.images }

// cloneObject returns a copy of a JSON object that the Writer may change.
func (w *Writer) cloneObject(value any) map[string]any {
	var object scene.Object
	err := json.Unmarshal(w.encode(value), &object)
	w.err = cmp.Or(w.err, err)
	if object == nil {
		return map[string]any{}
	}
	return object
}

// addObject stores a free-form object and lists the extensions in it. One that
// is driven by a clip or an extension never stands for another that is equal at rest.
func (w *Writer) addObject(list *[]json.RawMessage, object map[string]any, driven bool) int {
	scene.FilterExtensions(object, func(name string) bool {
		w.Use(name)
		return true
	})
	if driven {
		return Append(list, w.encode(object))
	}
	return intern(w, list, w.encode(object))
}
