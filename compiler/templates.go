package compiler

import (
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/thor-world/thorctl/compiler/recipe"
	"github.com/thor-world/thorctl/internal/diag"
	"github.com/thor-world/thorctl/internal/geometry"
	"github.com/thor-world/thorctl/internal/manifest"
	"github.com/thor-world/thorctl/internal/scene"
	"github.com/thor-world/thorctl/provenance"
)

// A template is one shape with one material, and every place where it is drawn.
type template struct {
	hash      string
	shape     *shape
	material  *scene.Material // nil for glTF's default
	variants  []scene.Variant
	images    []provenance.Digest // of all those materials
	instances []instance
}

type instance struct {
	id         string
	place      placement
	names      manifest.SourceNames
	overridden bool // whether its material is the recipe's
}

// A templateFinder groups entries by content.
type templateFinder struct {
	*build
	shapeOfSpec   map[*geometry.Spec]*shape
	shapeOfKey    map[provenance.ID]*shape
	templateOfKey map[templateKey]*template
	images        func() map[string]*scene.Image
}

type templateKey struct {
	shape     *shape
	materials string // digests, and the names of variants
}

// findTemplates lists shapes and templates in the order of their first entry's id.
func (b *build) findTemplates() error {
	f := templateFinder{
		build:       b,
		shapeOfSpec: map[*geometry.Spec]*shape{}, shapeOfKey: map[provenance.ID]*shape{}, templateOfKey: map[templateKey]*template{},
		images: sync.OnceValue(b.imagesBySHA256),
	}
	entries := slices.Clone(b.recipe.Entries)
	slices.SortFunc(entries, func(a, b recipe.Entry) int { return strings.Compare(a.ID, b.ID) })
	for i := range entries {
		if err := f.add(&entries[i]); err != nil {
			return err
		}
	}
	return nil
}

func (f *templateFinder) add(entry *recipe.Entry) error {
	in := f.inputs[entry.Source]
	part, found := in.Parts[entry.Src]
	if !found {
		return diag.New("unknown-src", in.file, entryPlace(entry.ID), "the source draws nothing called %q", entry.Src).
			WithFix("remove the entry, or derive a new recipe to see what the source holds")
	}
	mesh := &in.Meshes[part.Mesh]
	primitive := &mesh.Primitives[part.Primitive]
	place, baked := split(&entry.Params)
	names := manifest.SourceNames{Node: part.Node, Mesh: mesh.Name, Extras: part.Extras, MeshExtras: mesh.Extras, PrimitiveExtras: primitive.Extras}
	if primitive.Material != noMaterial {
		names.Material = in.Materials[primitive.Material].name()
	}

	if !mesh.form(baked).Specs[part.Primitive].Lattice.Storable() {
		return diag.New("too-large", in.file, entryPlace(entry.ID), "its mesh, after any shear, is too large to store").
			WithFix("check its shear and the mesh's coordinates")
	}
	t := &template{shape: f.shape(entry.ID, origin{in, part.Mesh, part.Primitive, baked})}
	materials, err := f.dress(t, entry, in, primitive)
	if err != nil {
		return err
	}
	key := templateKey{t.shape, materials}
	if known := f.templateOfKey[key]; known != nil {
		t = known
	} else {
		t.hash = provenance.NewKey("template").Add("shape", t.shape.key.ID()).Add("materials", materials).ID().String()
		f.templateOfKey[key], f.templates = t, append(f.templates, t)
	}
	t.instances = append(t.instances, instance{entry.ID, place, names, entry.Material != nil})
	return nil
}

func (f *templateFinder) shape(id string, from origin) *shape {
	spec := &from.form().Specs[from.primitive]
	if s := f.shapeOfSpec[spec]; s != nil {
		return s
	}
	s := newShape(id, from, spec, f.recipe)
	if known := f.shapeOfKey[s.key.ID()]; known != nil {
		s = known
	} else {
		f.shapeOfKey[s.key.ID()], f.shapes = s, append(f.shapes, s)
	}
	f.shapeOfSpec[spec] = s
	return s
}

// dress gives a template an entry's materials, and returns what identifies them.
func (f *templateFinder) dress(t *template, entry *recipe.Entry, in *input, primitive *surveyedPrimitive) (identity string, err error) {
	wear := func(m *material) *scene.Material {
		identity, t.images = identity+m.Digest.String(), append(t.images, m.Images...)
		return m.Material
	}
	if entry.Material == nil {
		if primitive.Material != noMaterial {
			t.material = wear(in.Materials[primitive.Material])
		}
		for _, each := range primitive.Variants {
			identity += strconv.Quote(each.Name)
			t.variants = append(t.variants, scene.Variant{Name: each.Name, Material: wear(in.Materials[each.Material])})
		}
		return identity, nil
	}
	var image *scene.Image
	if sum := entry.Material.BaseColorTexture; sum != "" {
		const fix = "correct or remove the material's baseColorTexture"
		if image = f.images()[sum]; image == nil {
			return "", diag.New("unknown-image", in.file, entryPlace(entry.ID), "no source has an image whose SHA-256 is %s", sum).WithFix(fix)
		}
		if primitive.UVSets == 0 {
			return "", diag.New("missing-uvs", in.file, entryPlace(entry.ID), "its material has a texture, but its mesh has no texture coordinates").WithFix(fix)
		}
	}
	t.material = wear(overrideMaterial(entry.Material, image))
	return identity, nil
}

func entryPlace(id string) string { return "entry " + strconv.Quote(id) }

func (t *template) entryIDs() []string {
	ids := make([]string, len(t.instances))
	for i := range t.instances {
		ids[i] = t.instances[i].id
	}
	return ids
}
