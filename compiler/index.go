package compiler

import (
	"cmp"
	"context"
	"encoding/json"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/thor-world/thorctl/compiler/recipe"
	"github.com/thor-world/thorctl/internal/base/jsondoc"
	"github.com/thor-world/thorctl/internal/base/memo"
	"github.com/thor-world/thorctl/internal/base/parallel"
	"github.com/thor-world/thorctl/internal/base/progress"
	"github.com/thor-world/thorctl/internal/base/vecmath"
	"github.com/thor-world/thorctl/internal/image/texture"
	"github.com/thor-world/thorctl/internal/mesh/geometry"
	"github.com/thor-world/thorctl/internal/scene"
	"github.com/thor-world/thorctl/internal/scene/rig"
	"github.com/thor-world/thorctl/internal/world/graph"
	"github.com/thor-world/thorctl/internal/world/manifest"
	"github.com/thor-world/thorctl/provenance"
)

// indexFormat rises when a sourceIndex gains a member that cached ones lack.
const indexFormat = 14

// A sourceIndex is everything that a build needs to know about a source, except
// its vertices. It is cached, so that a rebuild after an edit parses nothing.
//
// Releases share a cache, so a member's JSON name may change only with indexFormat.
type sourceIndex struct {
	Parts     map[string]partInfo // by an entry's src
	Meshes    []meshInfo
	Materials []*material
	Groups    map[string]manifest.Group
	Graph     *graph.Source // pruned
}

type partInfo struct {
	Mesh, Primitive int
	Node            string          `json:",omitempty"`
	Extras          json.RawMessage `json:",omitempty"`
	Member          *rig.Member     `json:",omitempty"`
}

type meshInfo struct {
	Name       string           `json:",omitempty"`
	Extras     json.RawMessage  `json:",omitempty"`
	Extensions scene.Extensions `json:",omitempty"`
	Primitives []primitiveInfo
	Border     []float32     `json:",omitempty"` // the points at which it meets other meshes
	Variants   []meshVariant `json:"Forms"`      // untransformed, then with each baked transform that the recipe needs
}

type primitiveInfo struct {
	Material         int               // or noMaterial
	MaterialVariants []materialVariant `json:"Variants,omitempty"`
	UVSets           int               `json:",omitempty"`
	Tangents         bool              `json:",omitempty"`
	Sampled          bool              `json:",omitempty"` // whether its extensions read textures
	Extras           json.RawMessage   `json:",omitempty"`
	Extensions       scene.Extensions  `json:",omitempty"`
}

const noMaterial = -1

type materialVariant struct {
	Name     string
	Material int
}

// A meshVariant is a mesh with a baked transform applied.
type meshVariant struct {
	Transform bakedTransform  `json:"Warp"`
	Specs     []geometry.Spec // by primitive
	Collapsed []int           `json:",omitempty"` // the primitives that draw nothing on their lattice
}

// indexScene describes a scene. transforms lists, by src, those that entries need baked.
func indexScene(ctx context.Context, s *scene.Scene, transforms map[string][]bakedTransform, precision float64) *sourceIndex {
	defer progress.Phase(ctx, "indexing")()
	source := graph.NewSource(s)
	index := &sourceIndex{Parts: map[string]partInfo{}, Groups: map[string]manifest.Group{}, Graph: source.Pruned()}
	ids := source.IDs
	for i := range s.Nodes {
		if node := &s.Nodes[i]; node.Extras != nil && node.Mesh == nil && node.Camera == nil && node.Light == nil && !node.Unlisted {
			index.Groups[ids[i]] = manifest.Group{Extras: node.Extras}
		}
	}

	meshes, numbers := meshesOf(s)
	materials := map[*scene.Material]int{nil: noMaterial}
	for _, mesh := range meshes {
		index.Meshes = append(index.Meshes, index.indexMesh(mesh, materials))
	}
	index.digestMaterials(ctx)
	parts := s.PartsOf(ids)
	repeatable := extrasFitEveryEntry(parts)
	for _, p := range parts {
		meshIndex := numbers[p.Node.Mesh]
		extras := p.Node.Extras
		if nodeID := ids[p.NodeIndex]; !repeatable && extras != nil && p.ID != nodeID {
			index.Groups[nodeID] = manifest.Group{Extras: extras}
			extras = nil
		}
		index.Parts[p.ID] = partInfo{meshIndex, p.Primitive, p.Node.Name, extras, p.Node.Member}
		for _, transform := range transforms[p.ID] {
			if mesh := &index.Meshes[meshIndex]; mesh.variant(transform) == nil {
				mesh.Variants = append(mesh.Variants, meshVariant{Transform: transform})
			}
		}
	}
	steps := surfaceSteps(ctx, meshes, precision)
	parallel.For(ctx, len(meshes), func(i int) {
		for k := range index.Meshes[i].Variants {
			index.Meshes[i].Variants[k].findSpecs(ctx, meshes[i], cmp.Or(steps[meshes[i].Surface], precision))
		}
	})
	index.joinBorders(ctx, s)
	index.suitMaterials(meshes)
	index.digestPoses(ctx, s)
	return index
}

// surfaceSteps returns the step that all the pieces of each surface are rounded to, so that their borders stay one.
func surfaceSteps(ctx context.Context, meshes []*scene.Mesh, precision float64) map[int]float64 {
	primitives := map[int][]*scene.Primitive{}
	for _, mesh := range meshes {
		if mesh.Surface != 0 {
			primitives[mesh.Surface] = append(primitives[mesh.Surface], mesh.Primitives...)
		}
	}
	steps := map[int]float64{}
	for surface, all := range primitives {
		steps[surface] = geometry.NewLattice(ctx, all, precision).Step
	}
	return steps
}

// extrasFitEveryEntry reports whether a manifest has room for each entry to repeat its node's
// extras. Those of a world file's node list its instances, so the total grows quadratically.
func extrasFitEveryEntry(parts []scene.Part) bool {
	const maxBytes = 16 << 20
	var total int64
	for i := range parts {
		total += int64(len(parts[i].Node.Extras))
	}
	return total <= maxBytes
}

// meshesOf lists a scene's meshes in the order of first use.
func meshesOf(s *scene.Scene) (meshes []*scene.Mesh, numbers map[*scene.Mesh]int) {
	var unique orderedSet[*scene.Mesh]
	for i := range s.Nodes {
		if mesh := s.Nodes[i].Mesh; mesh != nil {
			unique.add(mesh)
		}
	}
	return unique.items, unique.indexOf
}

func (index *sourceIndex) indexMesh(mesh *scene.Mesh, materials map[*scene.Material]int) meshInfo {
	number := func(m *scene.Material) int {
		if _, listed := materials[m]; !listed {
			materials[m] = len(index.Materials)
			index.Materials = append(index.Materials, &material{Material: m})
		}
		return materials[m]
	}
	described := meshInfo{Name: mesh.Name, Extras: mesh.Extras, Extensions: mesh.Extensions, Variants: []meshVariant{{Transform: noTransform}}}
	for _, p := range mesh.Primitives {
		primitive := primitiveInfo{Material: number(p.Material), UVSets: p.WithRequiredSets().SetCount(scene.TexCoord), Extras: p.Extras}
		primitive.Extensions = p.Extensions
		primitive.Sampled = p.Sampled != nil
		primitive.Tangents = p.Attribute(scene.Tangent).Width > 0
		for _, each := range p.Variants {
			primitive.MaterialVariants = append(primitive.MaterialVariants, materialVariant{each.Name, number(each.Material)})
		}
		described.Primitives = append(described.Primitives, primitive)
	}
	return described
}

func (m *meshInfo) variant(transform bakedTransform) *meshVariant {
	if i := slices.IndexFunc(m.Variants, func(v meshVariant) bool { return v.Transform == transform }); i >= 0 {
		return &m.Variants[i]
	}
	return nil
}

// primitivesOf returns a mesh's primitives as they are to be built, and then its neighbours.
func primitivesOf(mesh *scene.Mesh, transform bakedTransform) []*scene.Primitive {
	primitives := slices.Concat(mesh.Primitives, mesh.Neighbors)
	for k, p := range primitives {
		primitives[k] = p.WithRequiredSets().Transformed(vecmath.Affine{Linear: vecmath.Mat3FromArray(transform)})
	}
	return primitives
}

// findSpecs spares computeSpecs for a mesh that another build has had, if they share a [memo.Cache].
func (v *meshVariant) findSpecs(ctx context.Context, mesh *scene.Mesh, precision float64) {
	type key struct {
		primitives memo.Fingerprint
		own        int
		origin     vecmath.Vec3
		transform  bakedTransform
		precision  float64
	}
	keyOf := func() key {
		return key{fingerprintOf(primitivesOf(mesh, noTransform)), len(mesh.Primitives), mesh.Origin, v.Transform, precision}
	}
	found, _ := memo.Shared(ctx, keyOf, func() (meshVariant, int, error) {
		v.computeSpecs(ctx, mesh, precision)
		return *v, 0, nil
	})
	v.Specs, v.Collapsed = slices.Clone(found.Specs), found.Collapsed
}

// fingerprintOf covers all that specsOf and a lattice read.
func fingerprintOf(primitives []*scene.Primitive) (f memo.Fingerprint) {
	type attribute struct {
		name    string
		width   int
		storage scene.Storage
		values  memo.Fingerprint
	}
	type primitive struct {
		mode    scene.Mode
		floats  bool
		indices memo.Fingerprint
	}
	for _, p := range primitives {
		f = memo.And(f, primitive{p.Mode, needsFloats(p), memo.FingerprintOf(p.Indices)})
		for _, a := range p.Attributes {
			f = memo.And(f, attribute{a.Name, a.Width, a.Storage, memo.FingerprintOf(a.Values)})
		}
	}
	return f
}

func (v *meshVariant) computeSpecs(ctx context.Context, mesh *scene.Mesh, precision float64) {
	primitives := primitivesOf(mesh, v.Transform)
	var lattice geometry.Lattice
	digests := make([]provenance.Digest, len(mesh.Primitives))
	parallel.For(ctx, 1+len(digests), func(i int) {
		if i == 0 {
			lattice = geometry.NewLattice(ctx, primitives, precision)
		} else {
			digests[i-1] = geometry.Digest(ctx, primitives[i-1])
		}
	})
	lattice.Origin = vecmath.Mat3FromArray(v.Transform).Apply(mesh.Origin).Add(vecmath.Vec3{}).Array() // and never -0
	v.Specs = specsOf(ctx, primitives, digests, lattice)
	for k, p := range primitives[:len(v.Specs)] {
		if v.Specs[k].Lattice.IsDegenerate(ctx, p) {
			v.Collapsed = append(v.Collapsed, k)
		}
	}
}

// specsOf describes the first primitives, which have these digests, on the lattice of them all.
func specsOf(ctx context.Context, primitives []*scene.Primitive, digests []provenance.Digest, lattice geometry.Lattice) []geometry.Spec {
	shared := lattice.SharedVertices(ctx, primitives)
	specs := make([]geometry.Spec, len(digests))
	parallel.For(ctx, len(digests), func(k int) {
		p := primitives[k]
		specs[k] = geometry.Spec{Vertices: digests[k], Triangles: p.TriangleCount(), Lattice: lattice}
		if shared[k] != nil {
			specs[k].Shared = geometry.DigestSlice(ctx, shared[k])
		}
		if needsFloats(p) {
			specs[k] = specs[k].WithFloats()
		}
	})
	return specs
}

// needsFloats includes a skinned mesh, which nothing can dequantize but the bind matrices that all of its primitives share.
func needsFloats(p *scene.Primitive) bool {
	return slices.ContainsFunc(p.Materials(), hasVolume) || slices.ContainsFunc(p.Attributes, scene.Attribute.Deforms) || slices.ContainsFunc(p.Attributes, isOfExtension)
}

// isOfExtension reports whether an extension defines an attribute. It may be a length, as a Gaussian splat's scale is.
func isOfExtension(a scene.Attribute) bool { return strings.Contains(a.Name, ":") }

// suitMaterials gives equal vertices what any of their materials needs of them, so that they stay one geometry.
func (index *sourceIndex) suitMaterials(meshes []*scene.Mesh) {
	suited := map[provenance.Digest]*geometry.Spec{}
	needs := map[*scene.Material]materialNeeds{}
	for i, mesh := range index.Meshes {
		for k, p := range meshes[i].Primitives {
			vertices := mesh.Variants[0].Specs[k].Vertices
			if suited[vertices] == nil {
				suited[vertices] = mesh.Primitives[k].untexturedSpec()
			}
			for _, m := range p.Materials() {
				if _, known := needs[m]; !known {
					needs[m] = needsOf(m)
				}
				needs[m].applyTo(suited[vertices])
			}
		}
	}
	for _, mesh := range index.Meshes {
		for k := range mesh.Primitives {
			from := suited[mesh.Variants[0].Specs[k].Vertices]
			for _, v := range mesh.Variants {
				v.Specs[k].UVExponents, v.Specs[k].Unread = from.UVExponents, from.Unread
			}
		}
	}
}

// untexturedSpec returns the members of a spec that depend on materials, as they are for none.
func (p *primitiveInfo) untexturedSpec() *geometry.Spec {
	spec := &geometry.Spec{UVExponents: slices.Repeat([]int{geometry.DefaultUVExponent}, p.UVSets)}
	for set := range p.UVSets {
		spec.Unread = append(spec.Unread, scene.TexCoord+strconv.Itoa(set))
	}
	if p.Tangents {
		spec.Unread = append(spec.Unread, scene.Tangent)
	}
	return spec
}

func indexKey(source *Source, pin recipe.Source, precision float64, transforms map[string][]bakedTransform) *provenance.Key {
	pins, _ := source.pins()
	return provenance.NewKey("survey").Add("revision", Revision).Add("format", indexFormat).
		Add("files", pins).Add("groups", groupsOf(pin)).Add("split", pin.SplitGroups).Add("shapes", pin.AllShapes).Add("precision", precision).Add("warps", transforms)
}

func imageKey(digest provenance.Digest) *provenance.Key {
	return provenance.NewKey("image").Add("bytes", digest)
}

// images yields each material's images, with their digests.
func (index *sourceIndex) images() iter.Seq2[provenance.Digest, *scene.Image] {
	return func(yield func(provenance.Digest, *scene.Image) bool) {
		for _, m := range index.Materials {
			for i, image := range imagesOf(m.Material) {
				if !yield(m.Images[i], image) {
					return
				}
			}
		}
	}
}

func saveIndex(ctx context.Context, cache *provenance.Cache, key *provenance.Key, index *sourceIndex) {
	if cache == nil {
		return
	}
	saved := map[provenance.Digest]bool{}
	for digest, image := range index.images() {
		if !saved[digest] {
			saved[digest] = true
			saveImage(ctx, cache, digest, image.Data)
		}
	}
	if entry, err := jsondoc.Marshal(index); err == nil { // extras reach the world file byte for byte
		cache.Put(key, entry)
	}
}

// saveImage does nothing if another build that shares the context's [memo.Cache] has saved it.
func saveImage(ctx context.Context, cache *provenance.Cache, digest provenance.Digest, data []byte) {
	type key struct {
		cache  *provenance.Cache
		digest provenance.Digest
	}
	_, _ = memo.Shared(ctx, func() key { return key{cache, digest} }, func() (saved bool, _ int, _ error) {
		cache.Put(imageKey(digest), data)
		return true, 0, nil
	})
}

// loadIndex returns nil unless the cache has a valid index and all its images.
func loadIndex(ctx context.Context, cache *provenance.Cache, key *provenance.Key, transforms map[string][]bakedTransform) *sourceIndex {
	index := new(sourceIndex)
	if !getJSON(cache, key, index) || !index.valid(transforms) {
		return nil
	}
	var digests orderedSet[provenance.Digest]
	var keys []*provenance.Key
	for digest := range index.images() {
		if digests.add(digest) == len(keys) {
			keys = append(keys, imageKey(digest))
		}
	}
	entries := cache.GetAll(ctx, keys)
	for digest, image := range index.images() {
		image.Data = entries[digests.indexOf[digest]]
		if image.Data == nil {
			return nil
		}
	}
	return index
}

// valid reports whether every reference in an index can be followed. A shared
// cache holds what other machines wrote, and a hash vouches only for the bytes.
func (index *sourceIndex) valid(transforms map[string][]bakedTransform) bool {
	if !index.Graph.Valid() || !every(index.Materials, (*material).valid) || !every(index.Meshes, index.validMesh) {
		return false
	}
	rig := index.Graph.Rig
	if rig != nil && !rig.Valid() {
		return false
	}
	for src, part := range index.Parts {
		if !within(part.Mesh, index.Meshes) || (part.Member == nil) != (rig == nil) || rig != nil && !within(part.Member.Body, rig.Bodies) {
			return false
		}
		mesh := &index.Meshes[part.Mesh]
		if !within(part.Primitive, mesh.Primitives) || !every(transforms[src], func(w bakedTransform) bool { return mesh.variant(w) != nil }) {
			return false
		}
	}
	return true
}

func (index *sourceIndex) validMesh(mesh meshInfo) bool {
	validVariant := func(v meshVariant) bool {
		return len(v.Specs) == len(mesh.Primitives) && every(v.Specs, func(s geometry.Spec) bool { return s.Valid() })
	}
	validPrimitive := func(p primitiveInfo) bool {
		return (p.Material == noMaterial || within(p.Material, index.Materials)) &&
			every(p.MaterialVariants, func(each materialVariant) bool { return within(each.Material, index.Materials) })
	}
	return len(mesh.Border)%3 == 0 && mesh.variant(noTransform) != nil && every(mesh.Variants, validVariant) && every(mesh.Primitives, validPrimitive)
}

func (m *material) valid() bool {
	if m == nil || m.Material == nil {
		return false
	}
	images := imagesOf(m.Material)
	valid := len(images) == len(m.Images) && !slices.Contains(images, nil) && scene.ValidChannels(m.Channels)
	scene.TextureRefs(m.JSON, func(_ string, ref map[string]any) {
		number, isNumber := ref["index"].(float64)
		valid = valid && isNumber && number >= 0 && number < float64(len(m.Textures))
	})
	return valid && every(texture.Uses(m.Material), func(use texture.Use) bool { return use.Image() != nil })
}
