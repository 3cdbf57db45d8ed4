package geometry

import (
	"context"

	"github.com/thor-world/thorctl/internal/base/lanes"
	"github.com/thor-world/thorctl/internal/base/memory"
	"github.com/thor-world/thorctl/internal/base/parallel"
	"github.com/thor-world/thorctl/internal/base/vecmath"
	"github.com/thor-world/thorctl/internal/format/gltf"
	"github.com/thor-world/thorctl/internal/mesh/morton"
	"github.com/thor-world/thorctl/internal/scene"
	"github.com/thor-world/thorctl/lod"
	"github.com/thor-world/thorctl/meshopt"
)

// A vertexBuffer holds vertices that are quantized, but not yet compressed.
type vertexBuffer struct {
	steps    []float32 // positions, in whole lattice steps
	position vertexFormat

	rows    []byte // the other attributes, interleaved
	stride  int
	formats []vertexFormat
}

func quantize(ctx context.Context, p *scene.Primitive, spec *Spec) *vertexBuffer {
	v := &vertexBuffer{steps: spec.Lattice.snap(ctx, p.Positions()), position: positionFormat(spec)}
	others := withRoundedWeights(p).Attributes[1:]
	for _, attribute := range others {
		f := formatOf(ctx, attribute, spec)
		v.formats = append(v.formats, f)
		v.stride += f.Stream.Stride
	}
	v.rows = memory.Make[byte](v.count() * v.stride)
	for i, attribute := range others {
		v.pack(ctx, i, attribute.Values)
	}
	return v
}

func (v *vertexBuffer) count() int { return len(v.steps) / 3 }

// offsetOf returns where in a row the i'th format starts.
func (v *vertexBuffer) offsetOf(i int) (offset int) {
	for _, f := range v.formats[:i] {
		offset += f.Stream.Stride
	}
	return offset
}

// pack packs values into the i'th format's place in every row.
func (v *vertexBuffer) pack(ctx context.Context, i int, values []float32) {
	f, offset := &v.formats[i], v.offsetOf(i)
	parallel.Ranges(ctx, v.count(), parallel.Grain, func(lo, hi int) {
		f.pack(v.rows[lo*v.stride+offset:], v.stride, values[lo*f.Width:hi*f.Width])
	})
}

// gather returns the given vertices, in that order.
func (v *vertexBuffer) gather(ctx context.Context, indices []uint32) *vertexBuffer {
	gathered := *v
	gathered.steps = parallel.Gather(ctx, v.steps, 3, indices)
	gathered.rows = parallel.Gather(ctx, v.rows, v.stride, indices)
	return &gathered
}

// fitted returns the vertices of a level that has moved them.
func (v *vertexBuffer) fitted(ctx context.Context, fit *lod.Vertices) *vertexBuffer {
	moved := v.gather(ctx, fit.Source)
	moved.steps = fit.Positions
	for i, f := range v.formats {
		if f.Name == scene.Normal {
			moved.pack(ctx, i, fit.Normals)
		}
	}
	return moved
}

// encode compresses the given vertices, in that order, into a level.
func (v *vertexBuffer) encode(ctx context.Context, level *Level, order []uint32, spec *Spec, codec int) {
	level.Attributes = make([]Attribute, 1+len(v.formats))
	parallel.For(ctx, len(level.Attributes), func(i int) {
		f := v.position
		if i > 0 {
			f = v.formats[i-1]
		}
		stride := f.Stream.Stride
		data := memory.MakeDirty[byte](len(order) * stride)
		if i == 0 {
			box, perStep := v.packPositions(ctx, data, order), spec.Lattice.Step/spec.Scale()
			level.Min, level.Max = box.Min.Float64().Scale(perStep).Array(), box.Max.Float64().Scale(perStep).Array()
		} else {
			columns := lanes.Words(v.rows)[min(v.offsetOf(i-1), len(v.rows))/4:]
			parallel.Ranges(ctx, len(order), parallel.Grain, func(lo, hi int) {
				gatherColumns(lanes.Words(data[lo*stride:hi*stride]), columns, stride/4, v.stride/4, order[lo:hi])
			})
		}
		if f.Stream.Filter == meshopt.Exponential {
			raiseExponents(ctx, lanes.Words(data), f.Width)
		}
		f.Stream = Compress(ctx, f.Stream, data, codec)
		if target, name := scene.SplitTarget(f.Name); target >= 0 && name == scene.Position {
			f.Stream.Filter.Apply(data, stride)
			box := vecmath.Bounds(gltf.Unpack(data, stride, gltf.Accessor{ComponentType: gltf.Float32, Count: len(order), Type: gltf.TypeOfWidth(3)}))
			f.Min, f.Max = new(box.Min.Float64().Array())[:], new(box.Max.Float64().Array())[:]
		}
		level.Attributes[i] = f.Attribute
	})
}

var gatheredSteps memory.Pool[[]float32]

// packPositions packs those of the given vertices, and returns their box in steps.
func (v *vertexBuffer) packPositions(ctx context.Context, data []byte, order []uint32) vecmath.Box[float32] {
	stride, box := v.position.Stream.Stride, vecmath.EmptyBox[float32]()
	for _, part := range parallel.Map(ctx, len(order), parallel.Grain, func(lo, hi int) vecmath.Box[float32] {
		steps := gatheredSteps.Get()
		defer gatheredSteps.Put(steps)
		*steps = memory.Resized(*steps, 3*(hi-lo))
		from, to := lanes.Vectors(v.steps), lanes.Vectors(*steps)
		for n, vertex := range order[lo:hi] {
			to[n] = from[vertex]
		}
		v.position.pack(data[lo*stride:], stride, *steps)
		return morton.Bounds(ctx, *steps)
	}) {
		box = box.Union(part)
	}
	return box
}

// gatherColumns copies the first words of the given rows.
func gatherColumns(out, table []uint32, width, stride int, rows []uint32) {
	for k := range width {
		for n, row := range rows {
			out[n*width+k] = table[int(row)*stride+k]
		}
	}
}

// decode undoes encode, but that exponents stay raised. remap gives each vertex's number in the level.
func (v *vertexBuffer) decode(ctx context.Context, level *Level, remap []uint32, spec *Spec) error {
	v.steps = memory.Make[float32](3 * len(remap))
	v.rows = memory.Make[byte](len(remap) * v.stride)
	return parallel.Try(ctx, len(level.Attributes), func(i int) error {
		stream := level.Attributes[i].Stream
		if i > 0 {
			stream.Filter = meshopt.NoFilter
		}
		data, err := decodeStream(stream)
		if err != nil {
			return err
		}
		offset := v.offsetOf(max(i-1, 0))
		for n, at := range remap {
			element := data[int(at)*stream.Stride:][:stream.Stride]
			if i == 0 {
				unpackPosition(element, spec).Put(v.steps, n)
			} else {
				copy(v.rows[n*v.stride+offset:], element)
			}
		}
		return nil
	})
}
