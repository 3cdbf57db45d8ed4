package compiler

import (
	"context"

	"github.com/thor-world/thorctl/internal/base/parallel"
	"github.com/thor-world/thorctl/internal/format/gltf"
	"github.com/thor-world/thorctl/internal/mesh/geometry"
	"github.com/thor-world/thorctl/internal/scene"
	"github.com/thor-world/thorctl/meshopt"
	"github.com/thor-world/thorctl/provenance"
)

// A meshWriter adds one of the exporter's meshes to the file, and returns its index or nil.
type meshWriter func(*scene.Mesh) *int

func (e *exporter) write(ctx context.Context) (*Exported, error) {
	f := newStreamWriter(e.recipe)
	w := f.writer
	f.addStream = w.AddSmallest
	w.Compress = !e.Plain
	w.AddHeader(e.graph.Scene)
	newMeshWriter := e.compressedMeshes
	if e.Plain {
		newMeshWriter = e.plainMeshes
	}
	addMesh, err := newMeshWriter(ctx, &f)
	if err != nil {
		return nil, err
	}
	out := &Exported{Warnings: e.warnings}
	w.AddScene(e.graph.Scene, func(mesh *scene.Mesh) *int {
		known := len(w.Meshes)
		index := addMesh(mesh)
		if contents := e.contents[mesh]; len(w.Meshes) > known && contents.level == e.Level {
			out.Triangles += e.trianglesOf(contents)
		}
		return index
	})
	w.FlushArrays(ctx)
	w.ShortenBounds()
	out.Nodes, out.Meshes, out.Animations = len(w.Nodes), len(w.Meshes), len(animationsOf(&w.Document))
	if e.SideFileStem == "" {
		out.Data, _, err = w.GLB(ctx)
		return out, err
	}
	var files []gltf.SideFile
	out.Data, files, err = w.GLTF(e.SideFileStem)
	for _, file := range files {
		out.SideFiles = append(out.SideFiles, SideFile(file))
	}
	return out, err
}

func (e *exporter) trianglesOf(contents meshContents) (triangles int) {
	for _, t := range contents.templates {
		if e.Plain && (contents.level == 0 || t.shape.nearestLevel(contents.level) == 0) { // see plainLevels
			triangles += t.shape.spec.Triangles
		} else {
			triangles += t.shape.built.Levels[t.shape.nearestLevel(contents.level)].Triangles
		}
	}
	return triangles
}

// nearestLevel returns a level, or the shape's last if its chain ends before that.
func (s *shape) nearestLevel(level int) int { return min(level, len(s.built.Levels)-1) }

// drawnShapes returns those of the templates, which lack any that has collapsed.
func (e *exporter) drawnShapes() []*shape {
	var shapes orderedSet[*shape]
	for _, t := range e.templates {
		shapes.add(t.shape)
	}
	return shapes.items
}

// compressedMeshes writes the shapes' streams, of which meshes are then made.
func (e *exporter) compressedMeshes(ctx context.Context, f *streamWriter) (meshWriter, error) {
	shapes := e.drawnShapes()
	written := make([]*geometry.Geometry, len(shapes))
	var streams []*meshopt.Stream
	for i, s := range shapes {
		written[i] = s.built.From(s.nearestLevel(e.Level))
		for level := range written[i].Levels {
			streams = append(streams, written[i].StreamsOf(level)...)
		}
	}
	if err := f.addDistinct(ctx, streams); err != nil {
		return nil, err
	}
	chains := map[*shape][]gltf.Primitive{}
	for i, s := range shapes {
		chains[s] = f.addPrimitives(written[i])
		if s.built.IsQuantized() {
			f.writer.Require(gltf.MeshQuantization)
		}
	}
	return func(mesh *scene.Mesh) *int {
		contents, out := e.contents[mesh], gltf.Mesh{Name: mesh.Name, Weights: mesh.Weights, Extras: mesh.Extras}
		for i, t := range contents.templates {
			chain := chains[t.shape]
			primitive := t.withMaterials(f.writer, chain[min(contents.level-e.Level, len(chain)-1)])
			primitive.Extras = mesh.Primitives[i].Extras
			out.Primitives = append(out.Primitives, primitive)
		}
		return f.writer.AddMesh(out, mesh.Extensions)
	}, nil
}

// addDistinct adds a section that has equal streams once, as when two sets of texture coordinates are the same.
func (f *streamWriter) addDistinct(ctx context.Context, streams []*meshopt.Stream) error {
	type content struct {
		streamKind
		count  int
		digest provenance.Digest
	}
	groups := groupBy(streams, func(s *meshopt.Stream) content { return content{kindOf(s), s.Count, provenance.Sum(s.Data)} })
	distinct := make([]*meshopt.Stream, len(groups))
	for i, equal := range groups {
		distinct[i] = equal[0]
	}
	pools, err := f.poolStreams(ctx, distinct)
	if err != nil {
		return err
	}
	f.addSection(pools)
	for _, equal := range groups {
		for _, s := range equal[1:] {
			f.locations[s] = f.locations[equal[0]]
		}
	}
	return nil
}

// plainMeshes makes meshes of floats.
func (e *exporter) plainMeshes(ctx context.Context, f *streamWriter) (meshWriter, error) {
	shapes := e.drawnShapes()
	decoded := make([][]*scene.Primitive, len(shapes))
	err := parallel.Try(ctx, len(shapes), func(i int) (err error) {
		decoded[i], err = e.plainLevels(shapes[i])
		return err
	})
	chains := map[*shape][]*scene.Primitive{}
	for i, s := range shapes {
		chains[s] = decoded[i]
	}
	return func(mesh *scene.Mesh) *int {
		contents, out := e.contents[mesh], *mesh
		out.Primitives = nil
		for i, t := range contents.templates {
			chain := chains[t.shape]
			p := *chain[min(contents.level-e.Level, len(chain)-1)]
			p.Material, p.Unbaked, p.Variants = t.materials.defaultMaterial(), nil, t.materials.variants()
			p.Extras, p.Extensions = mesh.Primitives[i].Extras, t.extensions[1]
			out.Primitives = append(out.Primitives, &p)
		}
		return f.writer.AddPlainMesh(&out)
	}, err
}

// plainLevels returns a shape's levels from e.Level on. Level 0 is the source's own floats.
func (e *exporter) plainLevels(s *shape) (levels []*scene.Primitive, err error) {
	source := e.sourceMeshes[s.ref.input][s.ref.mesh].Primitives[s.ref.primitive]
	if !e.needsShapes() {
		return []*scene.Primitive{source}, nil
	}
	for level := s.nearestLevel(e.Level); level < len(s.built.Levels); level++ {
		p := source
		if level > 0 {
			p, err = s.built.Decode(level)
		}
		if err != nil {
			return nil, err
		}
		levels = append(levels, p)
	}
	return levels, nil
}
