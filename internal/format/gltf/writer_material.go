package gltf

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/thor-world/thorctl/internal/scene"
)

// storedKey finds an item of one of the Document's lists by its JSON.
type storedKey struct {
	list any // a pointer to the list
	json string
}

// store adds an item to a list, unless an equal one is there.
func store[T any](w *Writer, list *[]T, item T) int {
	key := storedKey{list, string(w.encode(item))}
	index, found := w.stored[key]
	if !found {
		index = Append(list, item)
		w.stored[key] = index
	}
	return index
}

// AddMaterial adds a material with its textures, samplers and images, storing
// equal ones once.
func (w *Writer) AddMaterial(material *scene.Material) int {
	index, found := w.materials[material]
	if found {
		return index
	}
	object := w.object(material.JSON)
	scene.TextureRefs(object, func(_ string, ref map[string]any) {
		own, _ := ref["index"].(float64)
		ref["index"] = w.addTexture(material.Textures[int(own)])
	})
	index = w.storeObject(&w.Materials, object)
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
		mappings[at].Variants = append(mappings[at].Variants, store(w, &w.Extensions.Variants.Variants, Variant{variant.Name}))
	}
	return &VariantMappings{mappings}
}

// AddCamera adds a camera and returns its index.
func (w *Writer) AddCamera(camera json.RawMessage) int {
	return w.storeObject(&w.Cameras, w.object(camera))
}

// AddLight adds a light and returns the value for a node's Extensions.Light.
func (w *Writer) AddLight(light json.RawMessage) *LightRef {
	w.Use(lightsPunctual)
	return &LightRef{w.storeObject(&w.Extensions.Lights.Lights, w.object(light))}
}

func (w *Writer) addTexture(texture scene.Texture) int {
	out := Texture{Name: texture.Name, Extras: texture.Extras, Extensions: map[string]TextureSource{}}
	if texture.Sampler != nil {
		out.Sampler = new(w.storeObject(&w.Samplers, w.object(texture.Sampler)))
	}
	for _, extension := range slices.Sorted(maps.Keys(texture.Images)) {
		source := new(w.addImage(texture.Images[extension]))
		switch {
		case extension == "":
			out.Source = source
			continue
		case texture.Images[""] == nil:
			w.Require(extension)
		default:
			w.Use(extension)
		}
		out.Extensions[extension] = TextureSource{source}
	}
	return store(w, &w.Textures, out)
}

// addImage compares bytes alone, so the first name of a picture is the one kept.
func (w *Writer) addImage(image *scene.Image) int {
	size := len(image.Data)
	for _, index := range w.imageSize[size] {
		if bytes.Equal(w.images[index], image.Data) {
			return index
		}
	}
	w.imageSize[size] = append(w.imageSize[size], Append(&w.images, image.Data))
	return Append(&w.Images, Image{Name: image.Name, MIME: image.MIME, Extras: image.Extras})
}

// ImageData returns the bytes of each of Document.Images. Once every material
// has been added, the caller may put others in their place.
func (w *Writer) ImageData() [][]byte { return w.images }

// object returns a copy of a JSON object that the Writer may change.
func (w *Writer) object(value any) map[string]any {
	var object scene.Object
	err := json.Unmarshal(w.encode(value), &object)
	w.err = cmp.Or(w.err, err)
	if object == nil {
		return map[string]any{}
	}
	return object
}

// storeObject stores a free-form object and lists the extensions in it.
func (w *Writer) storeObject(list *[]json.RawMessage, object map[string]any) int {
	eachExtension(object, func(name string) bool {
		w.Use(name)
		return true
	})
	return store(w, list, w.encode(object))
}

// eachExtension calls keep with the name of every extension in an object, at
// any depth and in no order, and deletes those that it turns down.
func eachExtension(object map[string]any, keep func(name string) bool) {
	if extensions, ok := object["extensions"].(map[string]any); ok {
		maps.DeleteFunc(extensions, func(name string, _ any) bool { return !keep(name) })
		if len(extensions) == 0 {
			delete(object, "extensions")
		}
	}
	for key, value := range object {
		if child, ok := value.(map[string]any); ok && key != "extras" {
			eachExtension(child, keep)
		}
	}
}
