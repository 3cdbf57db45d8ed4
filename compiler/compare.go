package compiler

import (
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"

	"github.com/thor-world/thorctl/compiler/recipe"
	"github.com/thor-world/thorctl/internal/base/diag"
	"github.com/thor-world/thorctl/internal/base/limit"
	"github.com/thor-world/thorctl/internal/base/memory"
	"github.com/thor-world/thorctl/internal/base/parallel"
	"github.com/thor-world/thorctl/internal/format/gltf"
	"github.com/thor-world/thorctl/internal/image/texture"
	"github.com/thor-world/thorctl/internal/source"
	"github.com/thor-world/thorctl/internal/world/graph"
	"github.com/thor-world/thorctl/internal/world/manifest"
	"github.com/thor-world/thorctl/provenance"
)

// Version is a recipe, and a function that opens its sources.
type Version struct {
	Recipe *recipe.Recipe
	// Sources returns what Build would be given. Compare calls it at most once.
	Sources func() ([]*Source, error)
}

// Difference is what one world has that another lacks, beyond placements.
type Difference struct {
	// Templates has, by entry id, the hash of each template that is new for its entry.
	Templates map[string]string
	// Added lists the templates that the older world lacks, in the order of their hashes.
	Added []AddedTemplate
	// Nodes lists, by id, the nodes of the graph that have moved or gone. If more than that has
	// changed, it is empty, GraphReplaced is true, and the fragment has the whole graph.
	Nodes         []NodeChange
	GraphReplaced bool
	// FixturesChanged reports whether the two scene files differ in their lights or cameras.
	FixturesChanged bool

	fragment fragment
}

// AddedTemplate is a template that the older world lacks.
type AddedTemplate struct {
	Hash, Geometry string // the worldTemplate and worldGeometry in the extras of its node
	// InFragment is false if the older world has the geometry, and the recipe's
	// entries give the whole material inline.
	InFragment bool
}

// Compare works out how the worlds of two recipes would differ, and builds no geometry.
// If entries and nodes have only been moved or removed, and none of those is Dynamic, it asks for no source.
// "Older" and "newer" mean from and to, whatever their version numbers.
func Compare(ctx context.Context, from, to Version, options Options) (_ *Difference, err error) {
	defer memory.Recover(&err)
	if from.Recipe == nil || to.Recipe == nil {
		return nil, errors.New("compiler: a Version has no Recipe")
	}
	d := &Difference{Templates: map[string]string{}}
	if sameTemplates(from.Recipe, to.Recipe) {
		var static bool
		d.Nodes, static = staticNodeChanges(from.Recipe, to.Recipe)
		if static {
			return d, nil
		}
	}
	if from.Sources == nil || to.Sources == nil {
		return nil, errors.New("compiler: a Version has no Sources, and more than placements may differ")
	}
	ctx = parallel.WithJobs(ctx, options.Jobs)
	options.Stages = false
	var builds [2]*build
	for i, v := range []Version{from, to} {
		sources, err := v.Sources()
		if err != nil {
			return nil, err
		}
		builds[i], err = startBuild(ctx, v.Recipe, sources, options, builds[0])
		if err != nil {
			return nil, err
		}
		if err := builds[i].processTextures(ctx); err != nil {
			return nil, err
		}
	}
	before, after := builds[0], builds[1]
	held := before.clientAssets()
	d.FixturesChanged = !slices.Equal(before.lightsAndCamerasJSON(), after.lightsAndCamerasJSON())
	if err := d.compareGraphs(ctx, before, after); err != nil {
		return nil, err
	}
	d.fragment = fragment{build: after, held: held}
	for _, t := range after.templates {
		for _, each := range t.instances {
			if held.templateOf[each.id] != t.hash {
				d.Templates[each.id] = t.hash
			}
		}
		if held.templates[t.hash] || t.shape.collapsed() {
			continue
		}
		added := AddedTemplate{t.hash, t.shape.id(), !held.geometries[t.shape.id()] || !t.hasInlineMaterial()}
		d.Added = append(d.Added, added)
		if added.InFragment {
			d.fragment.included = append(d.fragment.included, t)
		}
	}
	slices.SortFunc(d.Added, func(a, b AddedTemplate) int { return strings.Compare(a.Hash, b.Hash) })
	return d, nil
}

// sameTemplates reports whether the recipes alone show that every entry of to
// has the template that it has in from.
func sameTemplates(from, to *recipe.Recipe) bool {
	if !source.SameContent(from.Source, to.Source) || graph.RootTransform(from) != graph.RootTransform(to) || optionsKey(from) != optionsKey(to) {
		return false
	}
	before := make(map[string]*recipe.Entry, len(from.Entries))
	for i := range from.Entries {
		before[from.Entries[i].ID] = &from.Entries[i]
	}
	for i := range to.Entries {
		entry := &to.Entries[i]
		old := before[entry.ID]
		if old == nil || old.Src != entry.Src || !source.SameContent(from.SourceNamed(old.Source), to.SourceNamed(entry.Source)) ||
			!reflect.DeepEqual(old.Material, entry.Material) || !reflect.DeepEqual(old.BaseColor, entry.BaseColor) ||
			bakedTransformOf(old) != bakedTransformOf(entry) {
			return false
		}
	}
	return true
}

// optionsKey hashes the options of a recipe that affect its templates.
func optionsKey(r *recipe.Recipe) provenance.ID {
	levels := r.LODPolicy.Effective()
	key := provenance.NewKey("options").Add("all", []any{levels.Ratios, levels.Errors, levels.MinTriangles, r.Precision, vertexCodec(r), textureOptions(r)})
	if chunk := levels.Chunk; chunk != nil {
		key.Add("chunk", []int{chunk.AboveTriangles, chunk.TargetTriangles})
	}
	return key.ID()
}

// clientAssets are what a client holds once it has loaded a world.
type clientAssets struct {
	templates, geometries map[string]bool
	images                map[provenance.Digest]bool
	templateOf            map[string]string // by entry, even one that draws nothing
}

func (b *build) clientAssets() clientAssets {
	h := clientAssets{
		templates:  map[string]bool{},
		geometries: map[string]bool{},
		images:     map[provenance.Digest]bool{},
		templateOf: make(map[string]string, len(b.recipe.Entries)),
	}
	for _, t := range b.templates {
		for _, each := range t.instances {
			h.templateOf[each.id] = t.hash
		}
		if t.shape.collapsed() {
			continue
		}
		h.templates[t.hash], h.geometries[t.shape.id()] = true, true
		for _, slot := range t.materials {
			for _, use := range texture.Uses(slot.Material) {
				for _, image := range use.Texture.Images {
					h.images[slot.digestOf(image)] = true
				}
			}
		}
	}
	return h
}

// hasInlineMaterial reports whether every entry gives the template's material in full.
func (t *template) hasInlineMaterial() bool {
	return every(t.instances, func(each instance) bool { return each.inlineMaterial })
}

// A fragment is the templates that a client lacks, less the parts that it holds.
type fragment struct {
	*build   // of the newer world, taken as far as its templates
	held     clientAssets
	included []*template
}

// Fragment returns a GLB with a node for each added template that is
// InFragment and, if GraphReplaced, with the graph. It is nil if that leaves nothing. It holds, and builds, only the
// geometries and images that the older world lacks. Call it at most once.
// It fails with the code no-world-file if those geometries have more than 2²⁶ triangles.
func (d *Difference) Fragment(ctx context.Context) ([]byte, error) {
	f := d.fragment
	if len(f.included) == 0 && !d.GraphReplaced {
		return nil, nil
	}
	ctx = parallel.WithJobs(ctx, f.options.Jobs)
	needsGeometry := map[*shape]bool{}
	for _, t := range f.included {
		needsGeometry[t.shape] = !f.held.geometries[t.shape.id()]
	}
	f.shapes = slices.DeleteFunc(f.shapes, func(s *shape) bool { return !needsGeometry[s] })
	if triangles := f.triangles(); triangles > limit.WorldFileTriangles {
		return nil, diag.New("no-world-file", "", "", "the %d new triangles are too many for one GLB that a loader could open, so this delta has no fragment", triangles).
			WithFix("load the new templates from the version's paged file")
	}
	f.loadShapes(ctx)
	if err := f.buildShapes(ctx); err != nil {
		return nil, err
	}

	file := f.newWorldFile()
	file.addHeader(f.graph.Scene)
	file.writer.Asset.Extras, file.writer.Extras = nil, nil
	pools, err := file.poolShapes(ctx)
	if err != nil {
		return nil, err
	}
	file.writeShapes(pools)
	for _, t := range f.included {
		if err := file.writeTemplateNode(t, needsGeometry[t.shape]); err != nil {
			return nil, err
		}
	}
	if d.GraphReplaced {
		file.writeBareGraph()
	}
	file.writer.FlushArrays(ctx)
	tagImages(ctx, file.writer, f.held.images)
	glb, _, err := file.writer.GLB(ctx)
	return glb, err
}

// writeTemplateNode writes a template's node with no instances.
func (f *worldFile) writeTemplateNode(t *template, withGeometry bool) (err error) {
	node := gltf.Node{Name: f.nextNodeName(t)}
	extras := t.extras()
	if withGeometry {
		extras.LODs = f.writeMeshes(t)
		node.Mesh = &extras.LODs[0].Mesh
	} else {
		if m := t.materials.defaultMaterial(); m != nil {
			extras.Material = new(f.writer.AddMaterial(m))
		}
		for _, each := range t.materials.variants() {
			extras.Variants = append(extras.Variants, manifest.Variant{Name: each.Name, Material: f.writer.AddMaterial(each.Material)})
		}
	}
	node.Extras, err = json.Marshal(extras)
	gltf.Append(&f.writer.Scenes[0].Nodes, gltf.Append(&f.writer.Nodes, node))
	return err
}
