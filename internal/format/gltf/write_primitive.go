package gltf

import (
	"encoding/binary"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/thor-world/thorctl/internal/geom"
	"github.com/thor-world/thorctl/internal/scene"
)

// arrayKey identifies a slice by its memory, so that shared arrays stay shared.
type arrayKey struct {
	name   string
	first  any // a pointer to the first value
	length int
}

func (w *sceneWriter) shared(key arrayKey, add func() int) int {
	accessor, known := w.arrays[key]
	if !known {
		accessor = add()
		w.arrays[key] = accessor
	}
	return accessor
}

func (w *sceneWriter) addPrimitive(p *scene.Primitive) Primitive {
	out := Primitive{Attributes: map[string]int{}, Extras: p.Extras}
	if p.Mode != scene.Triangles {
		out.Mode = new(int(p.Mode))
	}
	for _, attribute := range append(missingSets(p), p.Attributes...) {
		key := arrayKey{attribute.Name, &attribute.Values[0], len(attribute.Values)}
		out.Attributes[attribute.Name] = w.shared(key, func() int { return w.addAttribute(attribute) })
	}
	out.Indices = new(w.shared(arrayKey{"", &p.Indices[0], len(p.Indices)}, func() int { return w.addIndices(p) }))
	if p.Material != nil {
		out.Material = new(w.AddMaterial(p.Material))
	}
	out.Extensions.Variants = w.AddVariants(p.Variants)
	return out
}

// maxSets is how many sets of UVs or colours a primitive can have.
const maxSets = 100

// missingSets returns the UVs and colours that p needs to be valid: glTF wants
// sets numbered without gaps, and every set that a texture names. Their values
// are those that a GPU assumes when there are none.
func missingSets(p *scene.Primitive) (missing []scene.Attribute) {
	fill := func(prefix string, needed, width int, value float32) {
		for _, attribute := range p.Attributes {
			if number, ok := strings.CutPrefix(attribute.Name, prefix); ok {
				set, _ := strconv.Atoi(number)
				needed = max(needed, set)
			}
		}
		for set := range min(needed, maxSets) {
			if name := prefix + strconv.Itoa(set); p.Attribute(name).Values == nil {
				missing = append(missing, scene.Attribute{Name: name, Width: width, Values: slices.Repeat([]float32{value}, width*p.VertexCount())})
			}
		}
	}
	needed := uvSets(p.Material)
	for _, variant := range p.Variants {
		needed = max(needed, uvSets(variant.Material))
	}
	fill(scene.TexCoord, needed, 2, 0)
	fill(scene.Color, 0, 3, 1)
	return missing
}

// uvSets returns how many UV sets a material's textures count on.
func uvSets(material *scene.Material) (count int) {
	if material == nil {
		return 0
	}
	scene.TextureRefs(material.JSON, func(_ string, ref map[string]any) {
		extensions, _ := ref["extensions"].(map[string]any)
		transform, _ := extensions["KHR_texture_transform"].(map[string]any)
		for _, object := range []map[string]any{ref, transform} {
			set, _ := object["texCoord"].(float64)
			count = max(count, 1+int(min(max(set, 0), maxSets)))
		}
	})
	return count
}

func (w *sceneWriter) addAttribute(attribute scene.Attribute) int {
	accessor := w.addFloats(legalValues(attribute), attribute.Width, VertexTarget)
	if attribute.Name == scene.Position {
		box := geom.Bounds(attribute.Values)
		lowest, highest := box.Min.Wide().Array(), box.Max.Wide().Array()
		w.Accessors[accessor].Min, w.Accessors[accessor].Max = lowest[:], highest[:]
	}
	return accessor
}

// legalValues returns unit normals and tangents, and a first colour from 0 to 1.
func legalValues(attribute scene.Attribute) []float32 {
	values := attribute.Values
	switch attribute.Name {
	case scene.Normal:
		values = slices.Clone(values)
		for normal := range slices.Chunk(values, 3) {
			makeUnit(normal, geom.Vec3f{Y: 1})
		}
	case scene.Tangent:
		values = slices.Clone(values)
		for tangent := range slices.Chunk(values, 4) {
			makeUnit(tangent, geom.Vec3f{X: 1})
			tangent[3] = float32(math.Copysign(1, float64(tangent[3])))
		}
	case scene.Color + "0":
		values = slices.Clone(values)
		for i, value := range values {
			values[i] = min(max(value, 0), 1)
		}
	}
	return values
}

// makeUnit leaves a vector alone if it is unit already, so that writing what
// was read back changes no bit.
func makeUnit(xyz []float32, fallback geom.Vec3f) {
	v := geom.At(xyz, 0).Wide()
	if length := v.Len(); length == 0 {
		fallback.Put(xyz, 0)
	} else if math.Abs(length-1) > 1e-6 {
		v.Unit().Narrow().Put(xyz, 0)
	}
}

func (w *sceneWriter) addFloats(values []float32, width int, target Target) int {
	data := make([]byte, 0, 4*len(values))
	for _, value := range values {
		data = binary.LittleEndian.AppendUint32(data, math.Float32bits(value))
	}
	view := w.AddView(data, 4*width, target)
	return Append(&w.Accessors, Accessor{BufferView: &view, ComponentType: Float32, Count: len(values) / width, Type: TypeOfWidth(width)})
}

func (w *sceneWriter) addIndices(p *scene.Primitive) int {
	kind := Uint32
	if p.VertexCount() <= math.MaxUint16 { // the highest value would restart a strip
		kind = Uint16
	}
	data := make([]byte, 0, kind.Size()*len(p.Indices))
	for _, index := range p.Indices {
		if kind == Uint16 {
			data = binary.LittleEndian.AppendUint16(data, uint16(index))
		} else {
			data = binary.LittleEndian.AppendUint32(data, index)
		}
	}
	view := w.AddView(data, kind.Size(), IndexTarget)
	return Append(&w.Accessors, Accessor{BufferView: &view, ComponentType: kind, Count: len(p.Indices), Type: TypeOfWidth(1)})
}
