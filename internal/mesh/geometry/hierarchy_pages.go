package geometry

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"

	"github.com/thor-world/thorctl/internal/base/memory"
	"github.com/thor-world/thorctl/internal/base/parallel"
	"github.com/thor-world/thorctl/internal/base/vecmath"
	"github.com/thor-world/thorctl/internal/mesh/morton"
	"github.com/thor-world/thorctl/internal/pages"
	"github.com/thor-world/thorctl/internal/scene"
	"github.com/thor-world/thorctl/lod"
	"github.com/thor-world/thorctl/meshopt"
)

// From a group's triangles to its compressed pages.

// A piece is a whole mesh, or a group's part of it.
type piece struct {
	vertices *vertexBuffer
	indices  []uint32 // none for points
}

func (p *Pager) primitivesOf(from *piece) int {
	return p.Format.Primitives(&pages.PageHeader{Vertices: uint32(from.vertices.count()), Indices: uint32(len(from.indices))})
}

// withOnly returns the vertices with the attributes that keep accepts.
func (v *vertexBuffer) withOnly(ctx context.Context, keep func(attribute string) bool) *vertexBuffer {
	out := &vertexBuffer{steps: v.steps, position: v.position, rows: v.rows}
	var columns []uint32
	for i, f := range v.formats {
		if keep(f.Name) {
			out.formats = append(out.formats, f)
			for k := range f.Stream.Stride {
				columns = append(columns, uint32(v.offsetOf(i)+k))
			}
		}
	}
	out.stride = len(columns)
	if out.stride < v.stride {
		out.rows = memory.Make[byte](v.count() * out.stride)
		parallel.Ranges(ctx, v.count(), parallel.Grain, func(lo, hi int) {
			for n := lo; n < hi; n++ {
				for k, column := range columns {
					out.rows[n*out.stride+k] = v.rows[n*v.stride+int(column)]
				}
			}
		})
	}
	return out
}

func (v *vertexBuffer) pageAttributes() (attributes []pages.Attribute) {
	for _, f := range slices.Insert(slices.Clone(v.formats), 0, v.position) {
		attributes = append(attributes, pages.Attribute{
			Name: f.Name, Component: f.Component, Width: f.Width, Normalized: f.Normalized, Stride: f.Stream.Stride, Filter: f.Stream.Filter,
		})
	}
	return attributes
}

// asTriangles returns a triangle, which may have no area, for each of a piece's primitives.
func (p *Pager) asTriangles(from *piece) []uint32 {
	if p.Format.Mode == scene.Triangles {
		return from.indices
	}
	corners := memory.Make[uint32](3 * p.primitivesOf(from))
	for i := range corners {
		corners[i] = uint32(i / 3)
		if p.Format.Mode == scene.Lines {
			corners[i] = from.indices[i/3*2+min(i%3, 1)]
		}
	}
	return corners
}

// concat joins pieces, and welds none of their vertices.
func concat(pieces []*piece) *piece {
	if len(pieces) == 1 {
		return pieces[0]
	}
	var steps [][]float32
	var rows [][]byte
	var indices [][]uint32
	for _, each := range pieces {
		steps, rows, indices = append(steps, each.vertices.steps), append(rows, each.vertices.rows), append(indices, each.indices)
	}
	joined := &piece{new(*pieces[0].vertices), memory.Concat(indices...)}
	joined.vertices.steps, joined.vertices.rows = memory.Concat(steps...), memory.Concat(rows...)
	rest, first := joined.indices, 0
	for _, each := range pieces {
		for i := range each.indices {
			rest[i] += uint32(first)
		}
		rest, first = rest[len(each.indices):], first+each.vertices.count()
	}
	return joined
}

// An extract is a group with vertices of its own.
type extract struct {
	*piece
	locked []bool // by vertex: whether another group has its point
}

func (p *Pager) extract(ctx context.Context, from *tier, g *group) *extract {
	part, used := &piece{}, g.primitives
	if p.Format.Mode != scene.Points {
		part.indices, used = renumber(parallel.Gather(ctx, from.indices, p.cornersPerPrimitive(), g.primitives))
	}
	part.vertices = from.vertices.gather(ctx, used)
	locked := make([]bool, len(used))
	for n, v := range used {
		locked[n] = g.isOnBorder(v)
	}
	return &extract{part, locked}
}

func (p *Pager) cornersPerPrimitive() int {
	if p.Format.Mode == scene.Lines {
		return 2
	}
	return 3
}

// paginate compresses a group. It makes as many pages as groupsOf has counted.
func (p *Pager) paginate(ctx context.Context, g *group, part *extract) (*pages.Group, error) {
	stored, corners := new(pages.Group), p.asTriangles(part.piece)
	for i, r := range g.runs {
		if r.source != nil && (i == 0 || r.source != g.runs[i-1].source) {
			stored.Sources = append(stored.Sources, *r.source)
		}
		header := pages.PageHeader{Source: pages.FullDetail}
		if r.source != nil {
			header.Source = int32(len(stored.Sources) - 1)
		}
		run := corners[:3*r.count]
		corners = corners[len(run):]
		members, err := lod.Split(ctx, part.vertices.steps, run, pageSize)
		if err != nil {
			return nil, err
		}
		for _, triangles := range members {
			page := pages.Page{PageHeader: header}
			p.encodePage(ctx, &page, part.vertices, parallel.Gather(ctx, run, 3, triangles))
			stored.Pages = append(stored.Pages, page)
		}
	}
	return stored, nil
}

// pageCodec is the version of the vertex codec. No glTF loader reads a page, so it is the newest.
const pageCodec = 1

// encodePage compresses primitives, given as by asTriangles.
func (p *Pager) encodePage(ctx context.Context, page *pages.Page, v *vertexBuffer, corners []uint32) {
	var indices, used []uint32
	switch p.Format.Mode {
	case scene.Triangles:
		indices, used = meshopt.Reorder(ctx, corners, v.count())
	case scene.Lines:
		indices, used = renumber(corners)
		for i := range len(indices) / 3 {
			copy(indices[2*i:], indices[3*i:3*i+2])
		}
		indices = indices[:len(indices)/3*2]
	case scene.Points:
		_, used = renumber(corners)
	}
	var level Level
	v.encode(ctx, &level, used, p.spec, pageCodec)
	page.Box = pages.Box{Min: vecmath.FromArray(level.Min).Float32(), Max: vecmath.FromArray(level.Max).Float32()}
	page.Vertices, page.Indices = uint32(len(used)), uint32(len(indices))
	page.Streams = make([][]byte, len(level.Attributes)+1)
	for k := range level.Attributes {
		page.Streams[k] = level.Attributes[k].Stream.Data
	}
	if len(indices) > 0 {
		page.Streams[len(level.Attributes)] = encodeIndices(p.Format.IndexMode(), indices)
	}
}

// renumber numbers up to 65,535 vertices of a large mesh in the order of their first use.
func renumber(corners []uint32) (indices, used []uint32) {
	indices = make([]uint32, len(corners))
	table := make([]uint16, 2*len(corners)) // a vertex's new number, plus one
	for i, v := range corners {
		slot := int(morton.Hash(v) >> 32 * uint64(len(table)) >> 32)
		for table[slot] != 0 && used[table[slot]-1] != v {
			slot = (slot + 1) % len(table)
		}
		if table[slot] == 0 {
			used = append(used, v)
			table[slot] = uint16(len(used))
		}
		indices[i] = uint32(table[slot] - 1)
	}
	return indices, used
}

// primitive returns a piece with its attributes as a loader sees them, and its positions in steps.
func (p *Pager) primitive(of *piece) *scene.Primitive {
	v := of.vertices
	out := &scene.Primitive{Mode: p.Format.Mode, Indices: of.indices, Attributes: []scene.Attribute{{Name: scene.Position, Width: 3, Values: v.steps}}}
	for i, a := range p.Format.Attributes[1:] {
		data, offset := make([]byte, v.count()*a.Stride), v.offsetOf(i)
		for n := range v.count() {
			copy(data[n*a.Stride:][:a.Stride], v.rows[n*v.stride+offset:])
		}
		a.Filter.Apply(data, a.Stride)
		out.Attributes = append(out.Attributes, a.Floats(data))
	}
	return out
}

// unitsPerStep returns the length of a lattice step in decoded units.
func (p *Pager) unitsPerStep() float64 { return p.spec.Lattice.Step / p.spec.Scale() }

const (
	uvSamples = 2048
	// uvCoverage is the share of the surface whose textures are stretched no further than uvLengths says.
	uvCoverage = 0.9
	// maxUVLength stands for a face that has one texel, as with a palette. It needs the finest image.
	maxUVLength = 1e30
)

// uvLengths returns, for each set of texture coordinates, how long a unit of them is on the surface.
func (p *Pager) uvLengths(ctx context.Context, whole *piece) (lengths []float64) {
	var corners []uint32
	for t := 0; t < len(whole.indices)/3 && p.Format.Mode == scene.Triangles; t += 1 + len(whole.indices)/3/uvSamples {
		corners = append(corners, whole.indices[3*t:][:3]...)
	}
	sample := p.primitive(&piece{vertices: whole.vertices.gather(ctx, corners)})
	for set := range sample.SetCount(scene.TexCoord) {
		type face struct{ area, stretch float64 }
		var faces []face
		var area float64
		for uv, v := sample.Attribute(scene.TexCoord+strconv.Itoa(set)).Values, 0; 2*v < len(uv); v += 3 {
			t := triangle{vecmath.At(sample.Positions(), v), vecmath.At(sample.Positions(), v+1), vecmath.At(sample.Positions(), v+2)}
			faces = append(faces, face{t.area(), float64(t.stretch(uv[2*v:]) * p.unitsPerStep())})
			area += t.area()
		}
		slices.SortStableFunc(faces, func(a, b face) int { return cmp.Compare(a.stretch, b.stretch) })
		length, left := maxUVLength, float64(uvCoverage*area)
		for i := 0; i < len(faces) && left > 0; i++ {
			length = faces[i].stretch
			left -= faces[i].area
		}
		lengths = append(lengths, vecmath.RoundSignificant(min(length, maxUVLength), 3))
	}
	return lengths
}

// stretch returns the largest singular value of the map from the corners' texture coordinates
// to the triangle (Sander, Snyder, Gortler and Hoppe, "Texture Mapping Progressive Meshes", 2001).
func (t triangle) stretch(uv []float32) float64 {
	e, f := t.b.Float64().Sub(t.a.Float64()), t.c.Float64().Sub(t.a.Float64())
	eu, ev := float64(uv[2])-float64(uv[0]), float64(uv[3])-float64(uv[1])
	fu, fv := float64(uv[4])-float64(uv[0]), float64(uv[5])-float64(uv[1])
	det := math.Abs(float64(eu*fv) - float64(fu*ev))
	if det == 0 {
		return math.Inf(1)
	}
	alongU, alongV := e.Scale(fv).Sub(f.Scale(ev)), f.Scale(eu).Sub(e.Scale(fu))
	a, b, c := alongU.Dot(alongU), alongU.Dot(alongV), alongV.Dot(alongV)
	return math.Sqrt((a+c+math.Sqrt(float64((a-c)*(a-c))+float64(4*b*b)))/2) / det
}
