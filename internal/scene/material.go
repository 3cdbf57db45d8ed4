package scene

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/thor-world/thorctl/internal/base/diag"
)

// Material is a glTF material that stands alone. It stays JSON so that
// extensions we have never heard of pass through whole.
type Material struct {
	// JSON is the glTF object. The "index" of each texture reference in it counts into Textures.
	JSON     Object
	Textures []Texture
	Channels []Channel `json:",omitempty"` // that animate it
	// Extensions has those that refer to more than textures. The others are in JSON.
	Extensions Extensions `json:",omitempty"`
	// Label is the number by which an extension of the file refers to the material, or 0.
	Label int `json:",omitempty"`
	// LostTextures has the reader's warning for each texture that is missing or unusable, by a
	// key such as "normalTexture". A material with no definition has lost its "baseColorTexture".
	LostTextures map[string]diag.Message `json:"-"`
}

// IsDriven reports whether a clip or an extension may change the material, which then stands for no other.
func (m *Material) IsDriven() bool { return len(m.Channels) > 0 || m.Label != 0 }

// LoseTexture records why the material goes without a texture.
func (m *Material) LoseTexture(key string, warning diag.Message) {
	if m.LostTextures == nil {
		m.LostTextures = map[string]diag.Message{}
	}
	m.LostTextures[key] = warning
}

// Texture is a sampler and the same picture in one or more encodings.
type Texture struct {
	Name    string          `json:"name,omitempty"`
	Sampler json.RawMessage `json:"sampler,omitempty"` // a glTF sampler
	Extras  json.RawMessage `json:"extras,omitempty"`
	// Images is keyed by the extension that offers each, such as
	// "EXT_texture_webp"; the core PNG or JPEG is under "".
	Images     map[string]*Image `json:"images"`
	Extensions Extensions        `json:"extensions,omitempty"` // those that offer no image
}

// Image is an image file.
type Image struct {
	Name   string          `json:"name,omitempty"`
	File   string          `json:"file,omitempty"` // for messages: its path from the scene, or its place in it
	MIME   string          `json:"mimeType"`
	Extras json.RawMessage `json:"extras,omitempty"`
	Data   []byte          `json:"-"`
	// Separate says that Data is no part of a larger array, which it would keep in memory.
	Separate bool `json:"-"`

	Extensions Extensions `json:"extensions,omitempty"`
	// SourceSHA256 is the hash of the file as the source has it, if Data has since lost its metadata.
	SourceSHA256 string `json:"sourceSHA256,omitempty"`
}

// A Span is equal for slices of the same memory, as when many images or buffers name one file.
type Span struct {
	start  *byte
	length int
}

// SpanOf returns the address and length of data.
func SpanOf(data []byte) Span {
	if len(data) == 0 {
		return Span{}
	}
	return Span{&data[0], len(data)}
}

// TextureRefs calls visit with every texture reference in a material's JSON,
// in a fixed order. By glTF's convention, which extensions follow, those are
// the objects with an "index" under a key that holds "Texture".
func TextureRefs(object map[string]any, visit func(key string, ref map[string]any)) {
	TextureRefsWithOwner(object, func(_ map[string]any, key string, ref map[string]any) { visit(key, ref) })
}

// TextureRefsWithOwner also gives the object that holds each reference, which visit may change.
func TextureRefsWithOwner(object map[string]any, visit func(owner map[string]any, key string, ref map[string]any)) {
	for _, key := range slices.Sorted(maps.Keys(object)) {
		child, ok := object[key].(map[string]any)
		if !ok || key == "extras" {
			continue
		}
		if _, indexed := child["index"]; indexed && strings.Contains(key, "Texture") {
			visit(object, key, child)
		} else {
			TextureRefsWithOwner(child, visit)
		}
	}
}

// Object is a JSON object as encoding/json decodes it, except that an integer
// which a float64 might round, such as an id in extras, stays a json.Number.
type Object map[string]any

// UnmarshalJSON implements json.Unmarshaler.
func (o *Object) UnmarshalJSON(text []byte) error {
	var members map[string]any
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&members); err != nil {
		return err
	}
	*o = members
	_, err := numbersToFloats(members)
	return err
}

// Clone copies the object and those within it, and shares its lists.
func (o Object) Clone() Object {
	out := maps.Clone(o)
	for key, value := range o {
		if child, ok := value.(map[string]any); ok {
			out[key] = map[string]any(Object(child).Clone())
		}
	}
	return out
}

// numbersToFloats replaces each json.Number that a float64 holds exactly enough.
func numbersToFloats(value any) (_ any, err error) {
	switch value := value.(type) {
	case json.Number:
		x, err := value.Float64()
		if err == nil && max(x, -x) >= 1<<53 && !strings.ContainsAny(value.String(), ".eE") {
			return value, nil
		}
		return x, err
	case []any:
		for i := 0; i < len(value) && err == nil; i++ {
			value[i], err = numbersToFloats(value[i])
		}
	case map[string]any:
		for key, member := range value {
			value[key], err = numbersToFloats(member)
			if err != nil {
				break
			}
		}
	}
	return value, err
}

// TexCoordOf returns the UV set that a texture reference samples.
func TexCoordOf(ref map[string]any) (set int) {
	transform := Extension(ref, "KHR_texture_transform")
	for _, object := range []map[string]any{ref, transform} {
		if number, ok := object["texCoord"].(float64); ok {
			set = clampSet(number)
		}
	}
	return set
}

func clampSet(number float64) int { return int(min(max(number, 0), MaxSets-1)) }

// Extension returns the named extension of a JSON object, or nil.
func Extension(object map[string]any, name string) map[string]any {
	extensions, _ := object["extensions"].(map[string]any)
	extension, _ := extensions[name].(map[string]any)
	return extension
}
