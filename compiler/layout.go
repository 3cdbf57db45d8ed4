package compiler

import (
	"bytes"
	"context"
	"fmt"

	"github.com/thor-world/thorctl/compiler/recipe"
	"github.com/thor-world/thorctl/internal/base/parallel"
	"github.com/thor-world/thorctl/internal/format/gltf"
	"github.com/thor-world/thorctl/internal/mesh/geometry"
	"github.com/thor-world/thorctl/internal/scene"
	"github.com/thor-world/thorctl/internal/world/manifest"
	"github.com/thor-world/thorctl/meshopt"
)

// Streams of up to smallStreamBytes share a buffer view with others of their
// kind, since the JSON of a view is as long as the vertices of a small mesh. A
// pool is closed at maxPoolBytes, so that it can be decoded while the next loads.
const (
	smallStreamBytes = 8 << 10
	maxPoolBytes     = 256 << 10
)

type streamLocation struct {
	view, offset int
	bytes        manifest.Range // of the view, in the binary chunk
	accessors    []int          // that read it
}

// Streams of one kind can share a buffer view.
type streamKind struct {
	mode   meshopt.Mode
	filter meshopt.Filter
	stride int
}

func kindOf(s *meshopt.Stream) streamKind { return streamKind{s.Mode, s.Filter, s.Stride} }

// A pool is a group of streams that become one buffer view.
type pool struct {
	members []*meshopt.Stream
	size    int
	merged  meshopt.Stream
}

// A streamWriter lays out compiled geometry in a GLB.
type streamWriter struct {
	writer    *gltf.Writer
	codec     int
	addStream func(meshopt.Stream, gltf.Target) int
	locations map[*meshopt.Stream]*streamLocation
}

func newStreamWriter(r *recipe.Recipe) streamWriter {
	extension := gltf.ExtMeshopt
	if vertexCodec(r) == 1 {
		extension = gltf.KHRMeshopt
	}
	w := gltf.NewWriter(extension)
	w.Compress = true
	return streamWriter{w, vertexCodec(r), w.AddStream, map[*meshopt.Stream]*streamLocation{}}
}

// poolStreams returns the buffer views of a section.
func (f *streamWriter) poolStreams(ctx context.Context, streams []*meshopt.Stream) ([]*pool, error) {
	var pools []*pool
	open := map[streamKind]*pool{}
	for _, s := range streams {
		k := kindOf(s)
		p := open[k]
		if small := len(s.Data) <= smallStreamBytes; !small || p == nil || p.size >= maxPoolBytes {
			p = new(pool)
			pools = append(pools, p)
			if small {
				open[k] = p
			}
		}
		p.members = append(p.members, s)
		p.size += len(s.Data)
	}
	return pools, parallel.Try(ctx, len(pools), func(i int) error { return pools[i].merge(ctx, f.codec) })
}

// addSection appends pools to the binary chunk, and returns the range that they take up.
func (f *streamWriter) addSection(pools []*pool) manifest.Range {
	start := f.writer.BinaryLength()
	for _, p := range pools {
		at, target := f.writer.BinaryLength(), gltf.VertexTarget
		if p.merged.Mode != meshopt.Attributes {
			target = gltf.IndexTarget
		}
		view := f.addStream(p.merged, target)
		offset, locations := 0, make([]streamLocation, len(p.members))
		for i, s := range p.members {
			locations[i] = streamLocation{view: view, offset: offset, bytes: manifest.Range{at, f.writer.BinaryLength()}}
			f.locations[s] = &locations[i]
			offset += s.Count * s.Stride
		}
	}
	return manifest.Range{start, f.writer.BinaryLength()}
}

func (p *pool) merge(ctx context.Context, codec int) error {
	p.merged = *p.members[0]
	if len(p.members) == 1 {
		return nil
	}
	parts := make([][]byte, len(p.members))
	for i, member := range p.members {
		packed := *member
		packed.Filter = meshopt.NoFilter
		var err error
		parts[i], err = packed.Decode()
		if err != nil {
			return fmt.Errorf("a compiled stream does not decode: %w", err)
		}
	}
	p.merged = geometry.Compress(ctx, p.merged, bytes.Join(parts, nil), codec)
	return nil
}

// sectionsOf divides the shapes' streams. The first section is all that is
// needed to draw every shape; the second runs from coarse to fine.
func sectionsOf(shapes []*shape) (coarsest, finer []*meshopt.Stream) {
	depth := 0
	for _, s := range shapes {
		if levels := s.built.Levels; len(levels) > 0 {
			coarsest = append(coarsest, s.built.StreamsOf(len(levels)-1)...)
			depth = max(depth, len(levels))
		}
	}
	hasVertices := make([]bool, len(shapes)) // those of level 0, which several levels may share
	for level := depth - 2; level >= 0; level-- {
		for i, s := range shapes {
			if level >= len(s.built.Levels)-1 {
				continue
			}
			streams := s.built.StreamsOf(level)
			if level == 0 || s.built.Levels[level].Attributes == nil {
				if hasVertices[i] {
					streams = streams[len(s.built.Levels[0].Attributes):]
				}
				hasVertices[i] = true
			}
			finer = append(finer, streams...)
		}
	}
	return coarsest, finer
}

// addAccessor returns the same one for streams that lie in one place and are read in one way.
func (f *streamWriter) addAccessor(stream *meshopt.Stream, accessor gltf.Accessor) int {
	at := f.locations[stream]
	for _, number := range at.accessors {
		known := &f.writer.Accessors[number]
		sameType := known.ComponentType == accessor.ComponentType && known.Type == accessor.Type && known.Normalized == accessor.Normalized
		if sameType && (known.Min == nil) == (accessor.Min == nil) {
			return number
		}
	}
	accessor.BufferView = &at.view
	accessor.ByteOffset = at.offset
	accessor.Count = stream.Count
	number := gltf.Append(&f.writer.Accessors, accessor)
	at.accessors = append(at.accessors, number)
	return number
}

// addPrimitives returns a primitive for each of a geometry's levels, with no material.
func (f *streamWriter) addPrimitives(g *geometry.Geometry) []gltf.Primitive {
	primitives := make([]gltf.Primitive, len(g.Levels))
	for i := range g.Levels {
		level, primitive := &g.Levels[i], &primitives[i]
		primitive.Attributes, primitive.Targets = primitives[0].Attributes, primitives[0].Targets
		if level.Attributes != nil {
			primitive.Attributes, primitive.Targets = map[string]int{}, nil
		}
		for k := range level.Attributes {
			a := &level.Attributes[k]
			accessor := gltf.Accessor{ComponentType: a.Component, Normalized: a.Normalized, Type: gltf.TypeOfWidth(a.Width), Min: a.Min, Max: a.Max}
			if a.Name == scene.Position {
				accessor.Min, accessor.Max = level.Min[:], level.Max[:]
			}
			primitive.SetAttribute(a.Name, f.addAccessor(&a.Stream, accessor))
		}
		if g.Mode != scene.Triangles {
			primitive.Mode = new(int(g.Mode))
		}
		if g.Mode != scene.Points {
			component := gltf.Uint32
			if level.Indices.Stride == 2 {
				component = gltf.Uint16
			}
			primitive.Indices = new(f.addAccessor(&level.Indices, gltf.Accessor{ComponentType: component, Type: gltf.TypeOfWidth(1)}))
		}
	}
	return primitives
}
