package scene

import (
	"encoding/json"
	"slices"
)

// Mode is what a primitive's indices describe. The values are glTF's; readers
// turn strips, loops and fans into lists.
type Mode int

// The modes.
const (
	Points    Mode = 0
	Lines     Mode = 1
	Triangles Mode = 4
)

// Names of the attributes with a fixed meaning. Texture coordinates and
// colours are numbered from 0; custom attributes start with an underscore.
const (
	Position = "POSITION" // width 3
	Normal   = "NORMAL"   // width 3, not always of unit length
	Tangent  = "TANGENT"  // width 4, the last being the handedness
	TexCoord = "TEXCOORD_"
	Color    = "COLOR_" // width 3 or 4, linear
)

// Attribute is Width finite values for each vertex.
type Attribute struct {
	Name   string
	Width  int
	Values []float32
}

// Primitive is geometry with one material. Every index is in range and every
// vertex is used. One with no indices draws nothing, but keeps its siblings'
// numbers as they are in the file.
type Primitive struct {
	Mode       Mode
	Attributes []Attribute // Position first, then by name
	Indices    []uint32    // always present, and whole points, lines or triangles
	Material   *Material   // nil for glTF's default
	Variants   []Variant   // KHR_materials_variants, in the file's order of variants
	Unbaked    *Material   // what it wore before a bake, if anything
	Extras     json.RawMessage
}

// Variant is the material that a primitive takes in a named look.
type Variant struct {
	Name     string
	Material *Material
}

// Positions returns x, y and z of each vertex.
func (p *Primitive) Positions() []float32 { return p.Attribute(Position).Values }

// Attribute returns the named attribute, or one with no values.
func (p *Primitive) Attribute(name string) Attribute {
	for _, attribute := range p.Attributes {
		if attribute.Name == name {
			return attribute
		}
	}
	return Attribute{}
}

// VertexCount returns the number of vertices.
func (p *Primitive) VertexCount() int { return len(p.Positions()) / 3 }

// TriangleCount returns the number of triangles, which is 0 for points and lines.
func (p *Primitive) TriangleCount() int {
	if p.Mode != Triangles {
		return 0
	}
	return len(p.Indices) / 3
}

// WithIndices returns a primitive that draws the given indices and holds only
// the vertices that they use, in their old order.
func (p *Primitive) WithIndices(indices []uint32) *Primitive {
	if len(indices) < p.VertexCount()/32 { // cutting many small pieces must not cost a pass over the whole for each
		kept := slices.Compact(slices.Sorted(slices.Values(indices)))
		return p.WithVertices(kept, renumber(indices, func(v uint32) uint32 {
			at, _ := slices.BinarySearch(kept, v)
			return uint32(at)
		}))
	}
	used := make([]bool, p.VertexCount())
	for _, v := range indices {
		used[v] = true
	}
	if !slices.Contains(used, false) {
		out := *p
		out.Indices = indices
		return &out
	}
	var kept []uint32
	numbers := make([]uint32, len(used))
	for v, isUsed := range used {
		if isUsed {
			numbers[v] = uint32(len(kept))
			kept = append(kept, uint32(v))
		}
	}
	return p.WithVertices(kept, renumber(indices, func(v uint32) uint32 { return numbers[v] }))
}

func renumber(indices []uint32, number func(uint32) uint32) []uint32 {
	out := make([]uint32, len(indices))
	for i, v := range indices {
		out[i] = number(v)
	}
	return out
}

// WithVertices returns a primitive with copies of the picked vertices, and with
// indices that count into picks.
func (p *Primitive) WithVertices(picks, indices []uint32) *Primitive {
	out := *p
	out.Indices, out.Attributes = indices, make([]Attribute, len(p.Attributes))
	for i, attribute := range p.Attributes {
		width, values := attribute.Width, make([]float32, 0, len(picks)*attribute.Width)
		for _, v := range picks {
			values = append(values, attribute.Values[int(v)*width:][:width]...)
		}
		out.Attributes[i] = Attribute{attribute.Name, width, values}
	}
	return &out
}
