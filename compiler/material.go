package compiler

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"sync"

	"github.com/thor-world/thorctl/compiler/recipe"
	"github.com/thor-world/thorctl/internal/base/memo"
	"github.com/thor-world/thorctl/internal/base/parallel"
	"github.com/thor-world/thorctl/internal/image/texture"
	"github.com/thor-world/thorctl/internal/mesh/geometry"
	"github.com/thor-world/thorctl/internal/scene"
	"github.com/thor-world/thorctl/provenance"
)

// A material is identified by its appearance. Its name does not count, since
// exporters copy a material under a new name for each object.
type material struct {
	*scene.Material
	Images []provenance.Digest // in the order of imagesOf
	Digest provenance.Digest

	surfaces   []surface // see withSurfaces
	surfacesID provenance.ID
}

// imagesOf lists a material's images in a fixed order.
func imagesOf(m *scene.Material) (images []*scene.Image) {
	for _, t := range m.Textures {
		for _, extension := range slices.Sorted(maps.Keys(t.Images)) {
			images = append(images, t.Images[extension])
		}
	}
	return images
}

// digestMaterials also copies the images out of the source's bytes, which would
// otherwise stay in memory for their sake. The copies have no metadata, so that
// their digests are those of the world's images, and no shared cache gets any.
func (index *sourceIndex) digestMaterials(ctx context.Context) {
	var unique orderedSet[*scene.Image]
	for _, m := range index.Materials {
		for _, image := range imagesOf(m.Material) {
			unique.add(image)
		}
	}
	originals, numbers := unique.items, unique.indexOf
	copies, digests := make([]scene.Image, len(originals)), make([]provenance.Digest, len(originals))
	// Images that name the same file or buffer view share one copy.
	copiers := map[scene.Span]func() imageCopy{}
	for _, image := range originals {
		copiers[scene.SpanOf(image.Data)] = sync.OnceValue(func() imageCopy { return copyImage(ctx, image) })
	}
	parallel.For(ctx, len(originals), func(i int) {
		copied := copiers[scene.SpanOf(originals[i].Data)]()
		copies[i] = *originals[i]
		copies[i].Data = copied.data
		copies[i].SourceSHA256 = copied.sourceSHA256
		digests[i] = copied.digest
	})
	for _, m := range index.Materials {
		for _, image := range imagesOf(m.Material) {
			m.Images = append(m.Images, digests[numbers[image]])
		}
		m.Material = new(*m.Material)
		m.Textures, m.LostTextures = slices.Clone(m.Textures), nil
		for i := range m.Textures {
			images := map[string]*scene.Image{}
			for extension, image := range m.Textures[i].Images {
				images[extension] = &copies[numbers[image]]
			}
			m.Textures[i].Images = images
		}
		m.digest()
	}
}

// An imageCopy is an image file without its metadata, in memory of its own.
type imageCopy struct {
	data         []byte
	digest       provenance.Digest
	sourceSHA256 string // if it had metadata
}

func copyImage(ctx context.Context, image *scene.Image) imageCopy {
	type key struct {
		name    string
		content memo.Fingerprint
	}
	keyOf := func() key { return key{image.Name, memo.FingerprintOf(image.Data)} }
	data := texture.StripMetadata(image.Data)
	stripped := !bytes.Equal(data, image.Data)
	copied, _ := memo.Shared(ctx, keyOf, func() (hashes imageCopy, _ int, _ error) {
		hashes.digest = provenance.Sum(data)
		if stripped {
			hashes.sourceSHA256 = imageSHA256(image.Data)
		}
		return hashes, 0, nil
	})
	copied.data = data
	if !stripped && !image.Separate {
		copied.data = bytes.Clone(data)
	}
	return copied
}

func (m *material) digest() {
	appearance := maps.Clone(m.JSON)
	delete(appearance, "name")
	key := provenance.NewKey("material").Add("json", appearance).Add("images", m.Images)
	for _, t := range m.Textures {
		var sampler map[string]any
		_ = json.Unmarshal(t.Sampler, &sampler) // an absent one stays nil
		delete(sampler, "name")
		key.Add("sampler", sampler).Add("encodings", slices.Sorted(maps.Keys(t.Images)))
		if t.Extensions != nil {
			key.Add("extensions", t.Extensions)
		}
	}
	if m.Channels != nil {
		key.Add("channels", m.Channels)
	}
	if m.Extensions != nil || m.Label != 0 {
		key.Add("links", []any{m.Extensions, m.Label})
	}
	m.Digest = provenance.Digest(key.ID())
}

func (m *material) name() string {
	name, _ := m.JSON["name"].(string)
	return name
}

// overrideMaterial returns the material that an entry asks for. image is its
// base colour texture, if it has one.
func overrideMaterial(from *recipe.Material, image *scene.Image) *material {
	color := from.BaseColorFactor
	pbr := map[string]any{
		"baseColorFactor": []any{color[0], color[1], color[2], color[3]},
		"metallicFactor":  from.MetallicFactor,
		"roughnessFactor": from.RoughnessFactor,
	}
	m := &material{Material: &scene.Material{JSON: map[string]any{"pbrMetallicRoughness": pbr}}}
	if from.DoubleSided {
		m.JSON["doubleSided"] = true
	}
	if color[3] < 1 {
		m.JSON["alphaMode"] = "BLEND"
	}
	if image != nil {
		pbr["baseColorTexture"] = map[string]any{"index": 0.0}
		_, extension := texture.MIMEType(image.Data)
		m.Textures = []scene.Texture{{Images: map[string]*scene.Image{extension: image}}}
		m.Images = []provenance.Digest{provenance.Sum(image.Data)}
	}
	m.digest()
	return m
}

// recolored returns the material with another base colour factor. Its alpha and its textures stay.
func (m *material) recolored(color [3]float64) *material {
	withFactor := func(object any, key string) map[string]any {
		old, _ := object.(map[string]any)
		factor := []any{color[0], color[1], color[2], 1.0}
		if was, _ := old[key].([]any); len(was) == len(factor) {
			factor[3] = was[3]
		}
		return withMember(old, key, factor)
	}
	const pbr, specularGlossiness = "pbrMetallicRoughness", "KHR_materials_pbrSpecularGlossiness"
	out := &material{Material: new(*m.Material), Images: m.Images}
	out.JSON = withMember(m.JSON, pbr, withFactor(m.JSON[pbr], "baseColorFactor"))
	if extensions, _ := m.JSON["extensions"].(map[string]any); extensions[specularGlossiness] != nil {
		out.JSON["extensions"] = withMember(extensions, specularGlossiness, withFactor(extensions[specularGlossiness], "diffuseFactor"))
	}
	out.digest()
	if m.surfaces != nil {
		return out.withSurfaces(m.surfaces...)
	}
	return out
}

// withMember returns a copy of a JSON object, which may be nil, with one member set.
func withMember(object map[string]any, key string, value any) map[string]any {
	out := make(map[string]any, len(object)+1)
	maps.Copy(out, object)
	out[key] = value
	return out
}

// takeLabels gives a material the name and extras of the one that it replaces, by which programs find it.
func (m *material) takeLabels(replaced *material) {
	for _, key := range []string{"name", "extras"} {
		if value, has := replaced.JSON[key]; has {
			m.JSON[key] = value
		}
	}
	m.digest()
}

// materialNeeds are what a material asks of the vertices that it is drawn on.
type materialNeeds struct {
	uvExponents map[int]int
	attributes  []string
}

func needsOf(m *scene.Material) materialNeeds {
	return materialNeeds{geometry.UVExponents(m), geometry.AttributesRead(m)}
}

// applyTo changes a spec's slices in place.
func (n materialNeeds) applyTo(spec *geometry.Spec) {
	for set, exponent := range spec.UVExponents {
		spec.UVExponents[set] = min(exponent, n.uvExponents[set])
	}
	spec.Unread = slices.DeleteFunc(spec.Unread, func(name string) bool { return slices.Contains(n.attributes, name) })
}

// hasVolume reports whether a material has a thickness, which is in the units
// of the mesh and would be scaled along with quantized positions.
func hasVolume(m *scene.Material) bool {
	return scene.Extension(m.JSON, "KHR_materials_volume") != nil
}

// A materialSet is the materials of a template: the default, if it has one, and then its variants.
type materialSet []materialSlot

// A materialSlot is a primitive's default material, or that of a variant in KHR_materials_variants.
type materialSlot struct {
	*material
	variant *string // nil for the default
}

// identity is equal for sets that look the same.
func (set materialSet) identity() (identity string) {
	for _, slot := range set {
		if slot.variant != nil {
			identity += strconv.Quote(*slot.variant)
		}
		identity += slot.Digest.String()
	}
	return identity
}

// recolored gives every material of a set a base colour. glTF's default material takes it too.
func (set materialSet) recolored(color [3]float64) (out materialSet) {
	if set.defaultMaterial() == nil {
		set = slices.Concat(materialSet{{material: &material{Material: new(scene.Material)}}}, set)
	}
	for _, slot := range set {
		out = append(out, materialSlot{slot.recolored(color), slot.variant})
	}
	return out
}

func (set materialSet) names() (names string) {
	for _, slot := range set {
		names += strconv.Quote(slot.name())
	}
	return names
}

// defaultMaterial returns the material that is no variant, or nil for glTF's default.
func (set materialSet) defaultMaterial() *scene.Material {
	if len(set) == 0 || set[0].variant != nil {
		return nil
	}
	return set[0].Material
}

func (set materialSet) variants() (variants []scene.Variant) {
	for _, slot := range set {
		if slot.variant != nil {
			variants = append(variants, scene.Variant{Name: *slot.variant, Material: slot.Material})
		}
	}
	return variants
}
