package compiler

import (
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/thor-world/thorctl/compiler/recipe"
	"github.com/thor-world/thorctl/internal/base/diag"
	"github.com/thor-world/thorctl/internal/scene"
	"github.com/thor-world/thorctl/internal/world/graph"
	"github.com/thor-world/thorctl/provenance"
)

// An input is one of a build's sources.
type input struct {
	*sourceIndex
	source  *Source
	file    string
	pin     recipe.Source
	indexID provenance.ID
	pinned  bool // whether indexID covers every file that the source reads

	// materials are the index's, in metres. In flat mode they list their surfaces,
	// and meshes that differ only in texture coordinates share a canonical one.
	materials     []*material
	canonicalMesh []int
	omitted       []string // see graph.OmittedExtensions
}

// addInput indexes a source, or finds its index in an earlier build or the cache.
func (b *build) addInput(ctx context.Context, name string, source *Source, earlier *build) error {
	pin := b.recipe.SourceNamed(name)
	if err := source.checkPin(ctx, pin); err != nil {
		return err
	}
	transforms := map[string][]bakedTransform{}
	for i := range b.recipe.Entries {
		entry := &b.recipe.Entries[i]
		if needed := bakedTransformOf(entry); entry.Source == name && needed != noTransform && !slices.Contains(transforms[entry.Src], needed) {
			transforms[entry.Src] = append(transforms[entry.Src], needed)
		}
	}
	key := indexKey(source, pin, b.recipe.Precision, transforms)

	var index *sourceIndex
	pinned := true
	if prior := earlier.inputs[name]; prior != nil && prior.source == source && prior.indexID == key.ID() {
		index, pinned = prior.sourceIndex, prior.pinned
	} else {
		index = loadIndex(ctx, b.options.Cache, key, transforms)
	}
	if index == nil {
		parsed, err := source.sceneAs(ctx, pin)
		if err != nil {
			return err
		}
		index = indexScene(ctx, parsed, transforms, b.recipe.Precision)
		_, pinned = source.pins()
		if pinned {
			saveIndex(ctx, b.options.Cache, key, index)
		}
	}
	in := &input{
		sourceIndex: index, source: source, file: pin.File, pin: pin,
		indexID: key.ID(), pinned: pinned,
	}
	in.scaleMaterials(graph.UnitOf(b.recipe, name))
	b.inputs[name] = in
	b.warnings = append(b.warnings, index.Graph.Warnings...)
	b.omitExtensions(name, in)
	if b.isFlat() {
		return in.prepareFlat(ctx, b.options.Cache)
	}
	return nil
}

// scaleMaterials brings the lengths in the input's materials to metres.
func (in *input) scaleMaterials(unit float64) {
	in.materials = slices.Clone(in.Materials)
	for i, m := range in.materials {
		if scaled := m.InMetres(unit); scaled != m.Material {
			in.materials[i] = &material{Material: scaled, Images: m.Images}
			in.materials[i].digest()
		}
	}
}

func (b *build) prunedSources() map[string]*graph.Source {
	sources := map[string]*graph.Source{}
	for name, in := range b.inputs {
		sources[name] = in.Graph
	}
	return sources
}

// checkNodes refuses a node that its source does not have.
func (b *build) checkNodes() error {
	for i := range b.placed.Nodes {
		node := &b.placed.Nodes[i]
		in := b.inputs[node.Source]
		if _, found := in.Graph.Empties[node.Src]; !found {
			return diag.New("unknown-src", in.file, "node "+strconv.Quote(node.ID), "the source has no light, camera, joint or empty node called %q", node.Src).
				WithFix("remove the node, or derive a new recipe to see what the source holds")
		}
	}
	return nil
}

// parsedMeshes holds the meshes of inputs, in the order of their indexes.
type parsedMeshes map[*input][]*scene.Mesh

func (all parsedMeshes) read(ctx context.Context, in *input) error {
	if all[in] != nil {
		return nil
	}
	parsed, err := in.scene(ctx)
	if err == nil {
		all[in], _ = meshesOf(parsed)
	}
	return err
}

// scene parses the source, and checks it against the index, which may be from the cache.
func (in *input) scene(ctx context.Context) (*scene.Scene, error) {
	parsed, err := in.source.sceneAs(ctx, in.pin)
	if err != nil {
		return nil, err
	}
	meshes, _ := meshesOf(parsed)
	if !slices.EqualFunc(meshes, in.Meshes, func(a *scene.Mesh, b meshInfo) bool { return len(a.Primitives) == len(b.Primitives) }) {
		return nil, diag.New("damaged-cache", in.file, "", "the step cache describes another scene under this file's hash").
			WithFix("compile with --no-cache, or delete the cache")
	}
	return parsed, nil
}

// imagesBySHA256 lists every image of every source, as recipes name them: with or without its metadata.
func (b *build) imagesBySHA256() map[string]*scene.Image {
	images, hashed := map[string]*scene.Image{}, map[provenance.Digest]bool{}
	for _, in := range b.sortedInputs() {
		for digest, image := range in.images() {
			if !hashed[digest] {
				images[imageSHA256(image.Data)] = image
				hashed[digest] = true
			}
			if sum := image.SourceSHA256; sum != "" && images[sum] == nil {
				images[sum] = image
			}
		}
	}
	return images
}

func (b *build) sortedInputs() (inputs []*input) {
	for _, name := range slices.Sorted(maps.Keys(b.inputs)) {
		inputs = append(inputs, b.inputs[name])
	}
	return inputs
}
