package compiler

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/thor-world/thorctl/internal/base/parallel"
	"github.com/thor-world/thorctl/internal/base/vecmath"
	"github.com/thor-world/thorctl/internal/format/gltf"
	"github.com/thor-world/thorctl/internal/world/manifest"
	"github.com/thor-world/thorctl/provenance"
)

// assemble writes the world file, the pages, and the manifest that describes them.
func (b *build) assemble(ctx context.Context) (world *World, err error) {
	r := b.recipe
	m := &manifest.Manifest{
		Schema:   manifest.Schema,
		Identity: manifest.Identity{World: r.World, Branch: r.Branch, Version: r.Version, SourceSHA256: r.Source.SHA256},
		Compiler: fmt.Sprint("thorctl/", Revision), Revision: Revision, SourceBytes: b.inputs[""].source.files().Size(),
		Groups:  b.inputs[""].Groups,
		Dropped: append([]string{}, b.dropped...), Warnings: append([]Warning{}, b.warnings...),
	}
	m.RecipeSHA256, err = r.SHA256()
	if err != nil {
		return nil, err
	}
	world = &World{Warnings: b.warnings, Templates: len(b.templates)}
	b.addTotals(world, m)
	asset := manifest.AssetExtras{
		Identity: m.Identity, SourceKind: r.Source.Kind, Engine: m.Compiler, SourceExtras: b.graph.AssetExtras,
		Templates: world.Templates, Instances: world.Instances, TrianglesLOD0: m.TrianglesLOD0,
	}
	if rig := b.inputs[""].Graph.Rig; rig != nil {
		asset.Background = rig.Background
	} else if earlier, isWorld := manifest.AssetOf(b.inputs[""].Graph.AssetExtras); isWorld {
		asset.Background = earlier.Background
	}

	var file *worldFile // either has the same nodes and clips
	if b.withPages {
		world.Pages, file, err = b.assemblePages(ctx, asset)
	}
	if err == nil && !b.onlyPages {
		file, err = b.assembleWorldFile(ctx, asset, world, m)
	}
	if err != nil {
		return nil, err
	}
	if !b.options.NoManifest {
		world.Manifest, err = file.finishManifest(ctx, m)
	}
	if err != nil {
		return nil, err
	}
	return world, nil
}

// finishManifest adds the lists to a manifest, and returns its text.
func (f *worldFile) finishManifest(ctx context.Context, m *manifest.Manifest) ([]byte, error) {
	m.Entries, m.Rig, m.Animations = f.manifestEntries(), f.manifestRig(), animationsOf(&f.writer.Document)
	firstNodes := make(map[*template]string, len(f.templates))
	for _, each := range slices.Backward(f.drawing) {
		firstNodes[each.template] = f.writer.Nodes[each.number].Name
	}
	m.Templates = make([]manifest.Template, len(f.templates))
	parallel.For(ctx, len(f.templates), func(i int) { m.Templates[i] = f.manifestTemplate(i, firstNodes[f.templates[i]]) })
	text, err := provenance.Canonical(m)
	return append(text, '\n'), err
}

// assembleWorldFile puts the GLB in the world, and describes it in the manifest.
func (b *build) assembleWorldFile(ctx context.Context, asset manifest.AssetExtras, world *World, m *manifest.Manifest) (*worldFile, error) {
	file, err := b.writeWorldFile(ctx)
	if err != nil {
		return nil, err
	}
	asset.Graph = file.graphNodes
	file.writer.Asset.Extras, err = json.Marshal(asset)
	if err != nil {
		return nil, err
	}
	imagesStart := file.writer.BinaryLength()
	world.GLB, file.binaryStart, err = file.writer.GLB(ctx)
	if err != nil {
		return nil, err
	}
	world.Digests = provenance.SumBoth(ctx, world.GLB)
	m.File = fmt.Sprintf("world@%d.glb", b.recipe.Version)
	m.GLBSHA256 = world.Digests.SHA256
	m.GLBBytes = len(world.GLB)
	m.BinBytes = len(world.GLB) - file.binaryStart
	m.Sections = manifest.Sections{
		Instances: file.inFile(file.sections.Instances), Coarsest: file.inFile(file.sections.Coarsest), Finer: file.inFile(file.sections.Finer),
		Tracks: file.inFile(file.sections.Tracks), Images: file.inFile(manifest.Range{imagesStart, m.BinBytes}),
	}
	return file, nil
}

// inFile takes a range of the binary chunk.
func (f *worldFile) inFile(r manifest.Range) manifest.Range {
	return manifest.Range{f.binaryStart + r[0], f.binaryStart + r[1]}
}

func (b *build) addTotals(world *World, m *manifest.Manifest) {
	depth := 0
	for _, t := range b.templates {
		depth = max(depth, len(t.shape.built.Levels))
	}
	world.Triangles = make([]int, depth)
	box := vecmath.EmptyBox[float64]()
	for _, t := range b.templates {
		levels := t.shape.built.Levels
		for i := range world.Triangles {
			world.Triangles[i] += levels[min(i, len(levels)-1)].Triangles
		}
		world.Instances += len(t.instances)
		m.TrianglesLOD0 += levels[0].Triangles
		corners := t.shape.box().Corners()
		for _, each := range t.instances {
			if each.hidden {
				continue
			}
			m.TrianglesDrawn += levels[0].Triangles
			transform := each.transform.Affine()
			for _, corner := range corners {
				box.Add(transform.Apply(corner))
			}
		}
	}
	world.TrianglesDrawn = m.TrianglesDrawn
	if !box.Empty() {
		m.Bounds = new(manifest.BoundsOf(box))
	}
}

func animationsOf(doc *gltf.Document) (animations []manifest.Animation) {
	for _, clip := range doc.Animations {
		if len(clip.Channels) > 0 {
			animations = append(animations, manifest.Animation{Name: clip.Name, Duration: vecmath.RoundSignificant(doc.Duration(&clip), 7)})
		}
	}
	return animations
}

// box returns the box around level 0, in the mesh's own space.
func (s *shape) box() vecmath.Box[float64] {
	offset := s.spec.Lattice.DequantOffset()
	finest := &s.built.Levels[0]
	return vecmath.Box[float64]{
		Min: offset.Add(vecmath.FromArray(finest.Min).Scale(s.built.Scale)),
		Max: offset.Add(vecmath.FromArray(finest.Max).Scale(s.built.Scale)),
	}
}

func (f *worldFile) manifestTemplate(number int, node string) manifest.Template {
	t := f.templates[number]
	built := t.shape.built
	out := manifest.Template{
		Hash: t.hash, Node: node, EntryIDs: t.entryIDs(), Bounds: manifest.BoundsOf(t.shape.box()),
		Stopped: string(built.Stopped), Degenerate: built.Degenerate, LODs: []manifest.Level{},
	}
	if f.onlyPages {
		out.Triangles = built.Levels[0].Triangles
		return out
	}
	for i, lod := range f.lods[number] {
		var ranges []manifest.Range
		for _, stream := range built.StreamsOf(i) {
			ranges = append(ranges, f.inFile(f.locations[stream].bytes))
		}
		out.LODs = append(out.LODs, manifest.Level{LOD: lod, Ranges: mergeRanges(ranges)})
	}
	return out
}

// mergeRanges sorts ranges, and merges those that touch or repeat.
func mergeRanges(ranges []manifest.Range) []manifest.Range {
	slices.SortFunc(ranges, func(a, b manifest.Range) int { return cmp.Compare(a[0], b[0]) })
	merged := ranges[:1]
	for _, next := range ranges[1:] {
		if last := &merged[len(merged)-1]; next[0] <= last[1] {
			last[1] = next[1]
		} else {
			merged = append(merged, next)
		}
	}
	return merged
}
