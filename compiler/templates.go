package compiler

import (
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/thor-world/thorctl/compiler/recipe"
	"github.com/thor-world/thorctl/internal/base/diag"
	"github.com/thor-world/thorctl/internal/base/limit"
	"github.com/thor-world/thorctl/internal/mesh/geometry"
	"github.com/thor-world/thorctl/internal/scene"
	"github.com/thor-world/thorctl/internal/world/manifest"
	"github.com/thor-world/thorctl/provenance"
)

// A template is one shape with one material, and every place where it is drawn.
type template struct {
	hash      string
	shape     *shape
	materials materialSet
	// Extensions of the mesh and of the primitive.
	extensions [2]scene.Extensions
	instances  []instance
}

type instance struct {
	id              string
	transform       scene.Transform // from its shape to the world, while no clip plays
	baked           bakedTransform
	dynamic, hidden bool // a dynamic one is drawn by a node of the graph
	names           manifest.SourceNames
	file            string // of its source
	inlineMaterial  bool   // whether the entry gives all of its material
}

// repeatedBytesLimit bounds the manifest, where each entry repeats what its node and its mesh say.
var repeatedBytesLimit = limit.Limit{Max: 1 << 29, Unit: "bytes of names and extras, counted once for each entry,", Fix: "export the scene without its extras"}

// A templateFinder groups entries by content.
type templateFinder struct {
	*build
	shapeOfSpec   map[*geometry.Spec]*shape
	shapeOfKey    map[provenance.ID]*shape
	found         templateSet
	images        func() map[string]*scene.Image
	repeatedBytes int // see repeatedBytesLimit
}

func (b *build) newTemplateFinder() *templateFinder {
	return &templateFinder{
		build:       b,
		shapeOfSpec: map[*geometry.Spec]*shape{}, shapeOfKey: map[provenance.ID]*shape{},
		found:  templateSet{namesCount: b.namesCount},
		images: sync.OnceValue(b.imagesBySHA256),
	}
}

// findTemplates lists shapes and templates in the order of their first entry's id.
func (b *build) findTemplates() error {
	f := b.newTemplateFinder()
	nodes, rest := b.dynamicNodes(), b.graph.Rest()
	entries := slices.Clone(b.placed.Entries)
	slices.SortFunc(entries, func(a, b recipe.Entry) int { return strings.Compare(a.ID, b.ID) })
	for i := range entries {
		entry := &entries[i]
		each := instance{id: entry.ID}
		each.transform, each.baked = splitTransform(&entry.Params)
		if node, dynamic := nodes[entry.ID]; dynamic {
			each.placeAt(b.graph, rest, node, entry)
		}
		part, err := f.partOf(entry)
		if err == nil {
			err = f.add(entry, part, each, false)
		}
		if err != nil {
			return err
		}
	}
	b.templates = f.found.templates
	return nil
}

func (b *build) partOf(entry *recipe.Entry) (partInfo, error) {
	in := b.inputs[entry.Source]
	part, found := in.Parts[entry.Src]
	if !found {
		return part, diag.New("unknown-src", in.file, entryPlace(entry.ID), "the source draws nothing called %q", entry.Src).
			WithFix("remove the entry, or derive a new recipe to see what the source holds")
	}
	return part, nil
}

// add adds an instance of a part, with an entry's source and material. floats asks for a shape that needs no dequantization.
func (f *templateFinder) add(entry *recipe.Entry, part partInfo, each instance, floats bool) error {
	in, baked := f.inputs[entry.Source], each.baked
	mesh := &in.Meshes[part.Mesh]
	primitive := &mesh.Primitives[part.Primitive]
	names := manifest.SourceNames{Node: part.Node, Mesh: mesh.Name, Extras: part.Extras, MeshExtras: mesh.Extras, PrimitiveExtras: primitive.Extras}
	if part.Member != nil {
		names.Member = part.Member
		names.Label = in.Graph.Rig.Bodies[part.Member.Body].Label
	}
	if primitive.Material != noMaterial {
		names.Material = in.Materials[primitive.Material].name()
	}
	f.repeatedBytes += len(names.Node) + len(names.Mesh) + len(names.Material) + len(names.Extras) + len(names.MeshExtras) + len(names.PrimitiveExtras)
	if err := repeatedBytesLimit.Check(int64(f.repeatedBytes), in.file, ""); err != nil {
		return err
	}

	if !mesh.variant(baked).Specs[part.Primitive].Lattice.Representable() {
		return diag.New("too-large", in.file, entryPlace(entry.ID), "its mesh is too large to store").
			WithFix("check the mesh's coordinates")
	}
	from := primitiveRef{in, part.Mesh, part.Primitive, baked}
	if in.canonicalMesh != nil && baked == noTransform { // a canonical mesh has only the variants that its own entries need
		from.mesh = in.canonicalMesh[part.Mesh]
	}
	materials, err := f.materialsOf(entry, in, part)
	if err != nil {
		return err
	}
	inlineMaterial := entry.Material != nil && entry.Material.BaseColorTexture == ""
	spec := &from.variant().Specs[from.primitive]
	if entry.Material != nil && !inlineMaterial { // the mesh may have had no image, or only smaller ones
		spec = new(*spec)
		spec.UVExponents, spec.Unread = slices.Clone(spec.UVExponents), slices.Clone(spec.Unread)
		needsOf(materials.defaultMaterial()).applyTo(spec)
	}
	each.names, each.file, each.inlineMaterial = names, in.file, inlineMaterial
	f.found.add(&template{
		shape: f.shapeFor(entry.ID, from, spec, floats), materials: materials,
		extensions: [2]scene.Extensions{mesh.Extensions.Without(in.omitted...), primitive.Extensions.Without(in.omitted...)},
		instances:  []instance{each},
	})
	return nil
}

func (f *templateFinder) shapeFor(id string, from primitiveRef, spec *geometry.Spec, floats bool) *shape {
	if s := f.shapeOfSpec[spec]; s != nil {
		return s
	}
	built := spec
	if floats {
		built = new(spec.WithFloats())
	}
	s := newShape(id, from, built, f.recipe)
	if known := f.shapeOfKey[s.keyID]; known != nil {
		s = known
	} else {
		f.shapeOfKey[s.keyID] = s
		f.shapes = append(f.shapes, s)
	}
	f.shapeOfSpec[spec] = s
	return s
}

// materialsOf returns an entry's materials, with their textures as they are in the source.
func (f *templateFinder) materialsOf(entry *recipe.Entry, in *input, part partInfo) (materials materialSet, err error) {
	primitive := &in.Meshes[part.Mesh].Primitives[part.Primitive]
	if entry.Material == nil {
		if primitive.Material != noMaterial {
			materials = materialSet{{material: in.materials[primitive.Material]}}
		}
		for _, each := range primitive.MaterialVariants {
			materials = append(materials, materialSlot{in.materials[each.Material], &each.Name})
		}
		if entry.BaseColor != nil {
			materials = materials.recolored(*entry.BaseColor)
		}
		return materials, nil
	}
	var image *scene.Image
	if sum := entry.Material.BaseColorTexture; sum != "" {
		const fix = "correct or remove the material's baseColorTexture"
		image = f.images()[sum]
		if image == nil {
			return nil, diag.New("unknown-image", in.file, entryPlace(entry.ID), "no source has an image whose SHA-256 is %s", sum).WithFix(fix)
		}
		if primitive.UVSets == 0 {
			return nil, diag.New("missing-uvs", in.file, entryPlace(entry.ID), "its material has a texture, but its mesh has no texture coordinates").WithFix(fix)
		}
	}
	m := overrideMaterial(entry.Material, image)
	if f.namesCount && primitive.Material != noMaterial {
		m.takeLabels(in.materials[primitive.Material])
	}
	if image != nil && f.isFlat() {
		m = m.withSurfaces(surface{in, part.Mesh, part.Primitive, unitWeight})
	}
	return materialSet{{material: m}}, nil
}

func entryPlace(id string) string { return "entry " + strconv.Quote(id) }

func (t *template) entryIDs() []string {
	ids := make([]string, len(t.instances))
	for i := range t.instances {
		ids[i] = t.instances[i].id
	}
	return ids
}

// A templateSet keeps one template for each shape and material set, in the order of first use.
type templateSet struct {
	templates  []*template
	byKey      map[templateKey]*template
	namesCount bool
}

type templateKey struct {
	shape                        *shape
	materials, names, extensions string
}

// add adds a template or, if the set has its like, only its instances.
func (set *templateSet) add(t *template) {
	key := templateKey{shape: t.shape, materials: t.materials.identity()}
	if set.namesCount {
		key.names = t.materials.names()
	}
	if t.extensions[0] != nil || t.extensions[1] != nil {
		key.extensions = provenance.NewKey("extensions").Add("all", t.extensions).ID().String()
	}
	if known := set.byKey[key]; known != nil {
		known.instances = append(known.instances, t.instances...)
		return
	}
	t.hash = provenance.NewKey("template").Add("shape", t.shape.identity()).Add("materials", key.materials+key.extensions).ID().String()
	if set.byKey == nil {
		set.byKey = map[templateKey]*template{}
	}
	set.byKey[key] = t
	set.templates = append(set.templates, t)
}

// replaceMaterials substitutes materials, and merges the templates that then look the same.
func (b *build) replaceMaterials(replacements map[*material]*material) {
	if len(replacements) == 0 {
		return
	}
	set := templateSet{namesCount: b.namesCount}
	for _, t := range b.templates {
		for i, slot := range t.materials {
			if next := replacements[slot.material]; next != nil {
				t.materials[i].material = next
			}
		}
		set.add(t)
	}
	for _, t := range set.templates {
		slices.SortFunc(t.instances, func(a, b instance) int { return strings.Compare(a.id, b.id) })
	}
	b.templates = set.templates
}
