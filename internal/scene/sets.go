package scene

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

// maxSets is how many sets of UVs or colours a primitive can have.
const maxSets = 100

// Materials returns those that the primitive's geometry must suit: its own, its
// variants', and the one that a bake replaced, so that a bake changes no geometry.
func (p *Primitive) Materials() (all []*Material) {
	for _, m := range []*Material{p.Material, p.Unbaked} {
		if m != nil {
			all = append(all, m)
		}
	}
	for _, variant := range p.Variants {
		all = append(all, variant.Material)
	}
	return all
}

// Sets returns one more than the highest number among the attributes whose
// names start with prefix, TexCoord or Color.
func (p *Primitive) Sets(prefix string) (count int) {
	for _, attribute := range p.Attributes {
		if number, ok := strings.CutPrefix(attribute.Name, prefix); ok {
			set, _ := strconv.Atoi(number)
			count = max(count, min(set+1, maxSets))
		}
	}
	return count
}

// WithAllSets returns the primitive with the UVs and colours that it needs to
// be valid glTF: sets numbered without gaps, and every set that a texture
// names. Their values are those that a GPU assumes when there are none.
func (p *Primitive) WithAllSets() *Primitive {
	var missing []Attribute
	fill := func(prefix string, needed, width int, value float32) {
		for set := range max(needed, p.Sets(prefix)) {
			if name := prefix + strconv.Itoa(set); p.Attribute(name).Width == 0 {
				missing = append(missing, Attribute{name, width, slices.Repeat([]float32{value}, width*p.VertexCount())})
			}
		}
	}
	needed := 0
	for _, material := range p.Materials() {
		TextureRefs(material.JSON, func(_ string, ref map[string]any) {
			set, _ := CoordinatesOf(ref)
			own, _ := ref["texCoord"].(float64) // for loaders that ignore the transform
			needed = max(needed, set+1, clampSet(own)+1)
		})
	}
	fill(TexCoord, needed, 2, 0)
	fill(Color, 0, 3, 1)
	if missing == nil {
		return p
	}
	out := *p
	out.Attributes = slices.Concat(p.Attributes, missing)
	slices.SortFunc(out.Attributes[1:], func(a, b Attribute) int { return strings.Compare(a.Name, b.Name) })
	return &out
}

// CoordinatesOf returns the UV set that a texture reference samples, and the
// factor, at least 1, by which its transform magnifies it.
func CoordinatesOf(ref map[string]any) (set int, magnification float64) {
	transform := Extension(ref, "KHR_texture_transform")
	for _, object := range []map[string]any{ref, transform} {
		if number, ok := object["texCoord"].(float64); ok {
			set = clampSet(number)
		}
	}
	magnification = 1
	scale, _ := transform["scale"].([]any)
	for _, value := range scale {
		factor, _ := value.(float64)
		magnification = max(magnification, math.Abs(factor))
	}
	return set, magnification
}

func clampSet(number float64) int { return int(min(max(number, 0), maxSets-1)) }

// Extension returns the named extension of a JSON object, or nil.
func Extension(object map[string]any, name string) map[string]any {
	extensions, _ := object["extensions"].(map[string]any)
	extension, _ := extensions[name].(map[string]any)
	return extension
}
