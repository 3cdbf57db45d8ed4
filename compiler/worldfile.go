package compiler

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/thor-world/thorctl/internal/base/diag"
	"github.com/thor-world/thorctl/internal/base/jsondoc"
	"github.com/thor-world/thorctl/internal/base/parallel"
	"github.com/thor-world/thorctl/internal/base/vecmath"
	"github.com/thor-world/thorctl/internal/format/gltf"
	"github.com/thor-world/thorctl/internal/scene"
	"github.com/thor-world/thorctl/internal/world/graph"
	"github.com/thor-world/thorctl/internal/world/manifest"
	"github.com/thor-world/thorctl/meshopt"
	"github.com/thor-world/thorctl/provenance"
)

// A worldFile is a GLB being written.
type worldFile struct {
	*build
	streamWriter
	sections    manifest.Sections
	binaryStart int // in the finished file

	drawing    []drawingNode
	nodeCounts map[*template]int
	graphNodes *manifest.Graph // nil if there are none

	primitivesOf map[*shape][]gltf.Primitive
	lods         [][]manifest.LOD // by template
}

// A drawingNode is a node that draws some of a template's instances. It gets
// its mesh and its extras last, since nodes come first in the binary chunk.
type drawingNode struct {
	number   int
	template *template
	ids      []string
}

func (b *build) newWorldFile() *worldFile {
	return &worldFile{
		build:        b,
		streamWriter: newStreamWriter(b.recipe),
		nodeCounts:   map[*template]int{},
		primitivesOf: map[*shape][]gltf.Primitive{},
	}
}

// writeWorldFile fills a writer with everything but the asset's extras.
func (b *build) writeWorldFile(ctx context.Context) (*worldFile, error) {
	f := b.newWorldFile()
	var shapes shapePools
	steps := []func() error{
		func() error { return f.writeNodes(ctx) },
		func() (err error) {
			shapes, err = f.poolShapes(ctx)
			return err
		},
	}
	if err := parallel.Try(ctx, len(steps), func(i int) error { return steps[i]() }); err != nil {
		return nil, err
	}
	f.sections.Instances = manifest.Range{0, f.writer.BinaryLength()}
	f.writeShapes(shapes)
	lodsOf := make(map[*template][]manifest.LOD, len(b.templates))
	for _, t := range b.templates {
		lods := f.writeMeshes(t)
		lodsOf[t], f.lods = lods, append(f.lods, lods)
	}
	parallel.For(ctx, len(f.drawing), func(i int) {
		lods := lodsOf[f.drawing[i].template]
		f.finishNode(f.drawing[i], &lods[0].Mesh, lods)
	})
	f.writer.FlushArrays(ctx)
	f.sections.Tracks = manifest.Range{f.sections.Finer[1], f.writer.BinaryLength()}
	tagImages(ctx, f.writer, nil)
	return f, nil
}

// writeNodes writes the instances and the graph, whose nodes then wait for finishNode.
func (f *worldFile) writeNodes(ctx context.Context) error {
	f.addHeader(f.graph.Scene)
	stretches := &stretchFinder{sync.OnceValue(func() *graph.Tree { return graph.TreeOf(f.placed, nil) })}
	for _, t := range f.templates {
		if err := f.writeStaticNodes(t, stretches); err != nil {
			return err
		}
	}
	f.writeGraph(func(*scene.Mesh) *int { return new(0) })
	f.writer.FlushRestPose(ctx)
	return nil
}

// addHeader also numbers the clips that share a name. A file leaves out those that have no
// channel in it, so a client could not tell by counting which of them a fragment adds to.
func (f *worldFile) addHeader(s *scene.Scene) {
	f.writer.AddHeader(s)
	for i, clip := range s.Clips {
		if clip.ID.Repeat > 0 {
			f.writer.Animations[i].Extras = mergeExtras(clip.Extras, map[string]int{"worldRepeat": clip.ID.Repeat})
		}
	}
}

// shapePools are the buffer views of the two sections of shapes.
type shapePools struct{ coarsest, finer []*pool }

// poolShapes leaves the writer alone.
func (f *worldFile) poolShapes(ctx context.Context) (pools shapePools, err error) {
	coarsest, finer := sectionsOf(f.shapes)
	f.locations = make(map[*meshopt.Stream]*streamLocation, len(coarsest)+len(finer))
	pools.coarsest, err = f.poolStreams(ctx, coarsest)
	if err == nil {
		pools.finer, err = f.poolStreams(ctx, finer)
	}
	return pools, err
}

func (f *worldFile) writeShapes(pools shapePools) {
	f.writer.Accessors = slices.Grow(f.writer.Accessors, len(f.locations))
	f.sections.Coarsest = f.addSection(pools.coarsest)
	f.sections.Finer = f.addSection(pools.finer)
}

// nextNodeName returns the name of another node of a template.
func (f *worldFile) nextNodeName(t *template) string {
	name := "tpl_" + t.hash[:12]
	if count := f.nodeCounts[t]; count > 0 {
		name += fmt.Sprint("_", count)
	}
	f.nodeCounts[t]++
	return name
}

// extras returns what every node of a template says, whatever file it is in.
func (t *template) extras() manifest.NodeExtras {
	spec := t.shape.spec
	dequant := manifest.Dequant{Offset: spec.Lattice.DequantOffset().Array(), Scale: spec.Scale()}
	return manifest.NodeExtras{WorldTemplate: t.hash, WorldGeometry: t.shape.id(), Dequant: dequant}
}

// checkInstances refuses a placement that a loader could not hold.
func (f *worldFile) checkInstances(t *template) error {
	for _, each := range t.instances {
		world := t.shape.dequantized(each.transform).Affine()
		if !(max(world.Translation.MaxNorm(), world.Linear.MaxScale()) <= math.MaxFloat32) {
			return diag.New("bad-placement", f.recipe.Source.File, entryPlace(each.id),
				"its placement is too large for a 32-bit float").WithFix("check its scale and translation")
		}
	}
	return nil
}

func (f *worldFile) writeStaticNodes(t *template, stretches *stretchFinder) error {
	if err := f.checkInstances(t); err != nil {
		return err
	}
	write := func(node gltf.Node, transform scene.Transform, ids ...string) {
		node.Name = f.nextNodeName(t)
		number := gltf.Append(&f.writer.Nodes, node)
		gltf.Append(&f.writer.Scenes[0].Nodes, f.writer.Place(number, transform))
		f.drawing = append(f.drawing, drawingNode{number, t, ids})
	}
	if !t.isInstanced() {
		for _, each := range t.instances {
			if !each.dynamic {
				write(gltf.Node{}, t.shape.dequantized(each.transform), each.id)
			}
		}
		return nil
	}
	for _, group := range t.groupInstances(stretches) {
		ids, transforms := make([]string, len(group.members)), make([]scene.Transform, len(group.members))
		for n, i := range group.members {
			ids[n] = t.instances[i].id
			transforms[n] = group.relative(t.shape.dequantized(t.instances[i].transform))
		}
		write(gltf.Node{Extensions: gltf.NodeExtensions{Instancing: f.writer.AddInstances(transforms)}}, group.transform(), ids...)
	}
	return nil
}

func (f *worldFile) finishNode(each drawingNode, mesh *int, lods []manifest.LOD) {
	node, extras := &f.writer.Nodes[each.number], each.template.extras()
	extras.SourceNodes = each.ids
	extras.LODs = lods
	node.Mesh = mesh
	node.Extras = mergeExtras(node.Extras, extras)
}

// mergeExtras returns a source's extras with the members of our own.
func mergeExtras(source json.RawMessage, own any) json.RawMessage {
	text, _ := jsondoc.Marshal(own) // its numbers have been checked
	if source == nil {
		return text
	}
	members := extrasObject(source)
	_ = json.Unmarshal(text, &members)
	text, _ = jsondoc.Marshal(members) // made of JSON that was just read
	return text
}

// writeMeshes writes one mesh for each level.
func (f *worldFile) writeMeshes(t *template) (lods []manifest.LOD) {
	if f.primitivesOf[t.shape] == nil {
		f.writer.Require(gltf.MeshQuantization)
		f.primitivesOf[t.shape] = f.addPrimitives(t.shape.built)
	}
	for i, primitive := range f.primitivesOf[t.shape] {
		mesh := gltf.Mesh{Primitives: []gltf.Primitive{t.withMaterials(f.writer, primitive)}}
		if i == 0 {
			names := &t.instances[0].names
			mesh.Name = names.Mesh
			mesh.Extras = names.MeshExtras
			mesh.Extensions = f.writer.AddExtensions(t.extensions[0])
			mesh.Primitives[0].Extras = names.PrimitiveExtras
		}
		level := &t.shape.built.Levels[i]
		lod := manifest.LOD{Level: i, Mesh: gltf.Append(&f.writer.Meshes, mesh), Triangles: level.Triangles}
		if level.WorldError > 0 {
			lod.WorldError = fiveDigits(level.WorldError)
			lod.Error = fiveDigits(level.WorldError / t.shape.spec.Lattice.Side)
		}
		lods = append(lods, lod)
	}
	return lods
}

// withMaterials returns a primitive with the template's materials and extensions.
func (t *template) withMaterials(w *gltf.Writer, primitive gltf.Primitive) gltf.Primitive {
	if m := t.materials.defaultMaterial(); m != nil {
		primitive.Material = new(w.AddMaterial(m))
	}
	primitive.Extensions.Variants = w.AddVariants(t.materials.variants())
	primitive.Extensions.Others = w.AddExtensions(t.extensions[1])
	return primitive
}

// fiveDigits drops the digits that are only noise in a measurement.
func fiveDigits(x float64) float64 { return vecmath.RoundSignificant(x, 5) }

// placeholderPNG is a PNG of one white pixel. glTF has no way to leave an image out.
const placeholderPNG = "\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR\x00\x00\x00\x01\x00\x00\x00\x01\x08\x00\x00\x00\x00:~\x9bU" +
	"\x00\x00\x00\nIDATx\x9cc\xf8\x0f\x00\x01\x01\x01\x00\xb18\xf6\x14\x00\x00\x00\x00IEND\xaeB`\x82"

// tagImages puts each image's SHA-256, by which clients identify it, in its extras.
// It replaces the images that the client holds with placeholderPNG.
func tagImages(ctx context.Context, w *gltf.Writer, held map[provenance.Digest]bool) {
	data := w.ImageData()
	parallel.For(ctx, len(data), func(i int) {
		image, sum := &w.Images[i], imageSHA256(data[i])
		extras := extrasObject(image.Extras)
		delete(extras, "held")
		if len(held) > 0 && held[provenance.Sum(data[i])] {
			extras = map[string]json.RawMessage{"held": json.RawMessage("true")}
			image.MIME, data[i] = "image/png", []byte(placeholderPNG)
		}
		extras["sha256"] = json.RawMessage(`"` + sum + `"`)
		image.Extras, _ = jsondoc.Marshal(extras) // made of JSON that was just read
	})
}

// extrasObject returns extras as an object that can take more members.
func extrasObject(extras json.RawMessage) (members map[string]json.RawMessage) {
	if len(extras) > 0 && json.Unmarshal(extras, &members) != nil {
		return map[string]json.RawMessage{"source_extras": extras}
	}
	if members == nil {
		return map[string]json.RawMessage{}
	}
	return members
}

func imageSHA256(data []byte) string {
	return fmt.Sprintf("%x", sha256.Sum256(data))
}
