package compiler

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"github.com/thor-world/thorctl/internal/format/gltf"
	"github.com/thor-world/thorctl/internal/pages"
	"github.com/thor-world/thorctl/internal/scene"
	"github.com/thor-world/thorctl/internal/world/manifest"
	"github.com/thor-world/thorctl/provenance"
)

// Pages are a world as a client fetches it by view. docs/pages.md defines the format.
type Pages struct {
	// File is the paged file: the world file with its meshes and images moved to the packs.
	File    []byte
	Digests provenance.Digests // of File
	Packs   []Pack
}

// Pack is a file of pages and image levels, which its BLAKE3 names.
type Pack struct {
	Digests provenance.Digests
	Size    int
	Data    []byte // may be nil if Options.HasPack said so
}

// A pagedFile is a paged file being written.
type pagedFile struct {
	*worldFile
	layout   pages.Layout
	index    pages.Index
	standIns map[string][]float32 // the arrays that they share, by attribute
}

// assemblePages writes the paged file and lays out its packs.
func (b *build) assemblePages(ctx context.Context, asset manifest.AssetExtras) (*Pages, *worldFile, error) {
	f := &pagedFile{
		worldFile: b.newWorldFile(), standIns: map[string][]float32{},
		index: pages.Index{Version: pages.Version, Packs: []provenance.Digest{}, Formats: []pages.Format{}, Geometries: map[string]*pages.Geometry{}},
	}
	if err := f.writeNodes(ctx); err != nil {
		return nil, nil, err
	}
	meshes := map[*template]*int{}
	for _, t := range b.templates {
		meshes[t] = f.addStandIn(t)
	}
	for _, each := range f.drawing {
		f.finishNode(each, meshes[each.template], nil)
	}
	images, err := f.pageImages(ctx)
	if err != nil {
		return nil, nil, err
	}
	f.layOut(ctx, images)
	f.indexGeometries()
	f.writer.FlushArrays(ctx)
	f.indexImages(images)

	out := new(Pages)
	for _, pack := range f.layout.Packs {
		f.index.Packs = append(f.index.Packs, pack.Digests.BLAKE3)
		out.Packs = append(out.Packs, Pack(pack))
	}
	asset.Graph = f.graphNodes
	f.writer.Asset.Extras, err = json.Marshal(struct {
		manifest.AssetExtras
		Pages pages.Index `json:"pages"`
	}{asset, f.index})
	if err != nil {
		return nil, nil, err
	}
	out.File, _, err = f.writer.GLB(ctx)
	out.Digests = provenance.SumBoth(ctx, out.File)
	return out, f.worldFile, err
}

// addStandIn adds a mesh of one point, which has a template's materials and suits its nodes.
func (f *pagedFile) addStandIn(t *template) *int {
	h, from := t.shape.paged, t.shape.ref
	skinned := slices.ContainsFunc(h.Format.Attributes, func(a pages.Attribute) bool { return a.Name == scene.Joints+"0" })
	mesh := onePoint(h.Targets, skinned)
	p := mesh.Primitives[0]
	for set := range from.input.Meshes[from.mesh].Primitives[from.primitive].UVSets {
		p.Attributes = append(p.Attributes, scene.Attribute{Name: scene.TexCoord + strconv.Itoa(set), Width: 2, Values: make([]float32, 2)})
	}
	for i, a := range p.Attributes {
		if f.standIns[a.Name] == nil {
			f.standIns[a.Name] = a.Values
		}
		p.Attributes[i].Values = f.standIns[a.Name]
	}
	p.Indices, p.Material, p.Variants = onlyVertex, t.materials.defaultMaterial(), t.materials.variants()
	return f.writer.AddPlainMesh(mesh)
}

var onlyVertex = []uint32{0}

// layOut gives each source packs of its own, so that adding a file to a world changes none.
func (f *pagedFile) layOut(ctx context.Context, images []*pagedImage) {
	bySource := map[*input][]*pages.Segment{}
	for _, s := range f.shapes {
		for i := range s.paged.Segments {
			bySource[s.ref.input] = append(bySource[s.ref.input], &s.paged.Segments[i])
		}
	}
	for _, image := range images {
		bySource[image.input] = append(bySource[image.input], image.segments()...)
	}
	for _, in := range f.sortedInputs() {
		f.layout.Add(ctx, bySource[in])
	}
}

func (f *pagedFile) indexGeometries() {
	var roots []byte
	var formats orderedSet[string]
	for _, s := range f.shapes {
		h := s.paged
		if h.Root == nil {
			continue
		}
		g := &pages.Geometry{
			Format: formats.add(fmt.Sprint(h.Format)), Triangles: h.Triangles, UVLengths: h.UVLengths,
			Min: h.Box.Min.Float64().Array(), Max: h.Box.Max.Float64().Array(), Root: [2]int{len(roots), len(h.Root)},
		}
		if g.Format == len(f.index.Formats) {
			f.index.Formats = append(f.index.Formats, h.Format)
		}
		for i := range h.Segments {
			g.Segments = append(g.Segments, f.layout.PlaceOf(&h.Segments[i]))
		}
		f.index.Geometries[s.id()] = g
		roots = append(roots, h.Root...)
	}
	if len(roots) > 0 {
		f.index.Roots = new(f.writer.AddView(roots, 0, gltf.NoTarget))
	}
}
