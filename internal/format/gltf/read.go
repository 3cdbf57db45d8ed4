package gltf

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/thor-world/thorctl/internal/base/diag"
	"github.com/thor-world/thorctl/internal/base/jsondoc"
	"github.com/thor-world/thorctl/internal/scene"
)

// Read returns all that a .gltf or GLB holds. The scene may share memory with the input's bytes.
func Read(ctx context.Context, in scene.Input) (*scene.Scene, error) {
	file, err := open(ctx, in)
	if err != nil {
		return nil, err
	}
	r := newReader(file)
	for _, step := range []func(context.Context) error{r.numberNodes, r.readHeader, r.readNodes, r.readMeshes, r.readAnimations, r.convertMaterials} {
		if err := step(ctx); err != nil {
			return nil, cmp.Or(r.checkRequired(), err) // which is then the likelier cause
		}
	}
	if err := r.checkRequired(); err != nil {
		return nil, err
	}
	r.reportExtensions()
	r.out.Warnings = mergeWarnings(r.warnings)
	return r.out, nil
}

// reader holds the state of one Read. Only geometry is decoded in parallel;
// the fields that change are for the serial steps.
type reader struct {
	*File
	out      *scene.Scene
	warnings []diag.Message
	budget   *budget

	order, numbers []int // the file's index of each of out.Nodes, and the reverse
	parentOf       []int // by the file's indices
	listed         int   // how many of out.Nodes are in the default scene

	skins         map[int]*scene.Skin
	materials     map[int]*scene.Material
	images        map[int]*scene.Image        // nil for one that is missing
	imageWarnings map[int]diag.Message        // why each of those is
	converted     map[scene.Span][]byte       // the files of images, by their bytes in the source
	raw           map[itemRef]json.RawMessage // cameras, lights and samplers

	carried, warned map[string]bool   // extensions that travel on some object, and that are dropped from some
	dropped         map[string]string // why each of those that need a dropped one cannot travel
	labels          map[int]int       // of the materials that extensions refer to
	attached        map[itemRef]attached
	depth           int // of attachments that are being copied

	clipIDs          func() []scene.ClipID
	holders          func() map[itemRef][]int // the nodes that have each camera and light
	propertyTextures func() member
}

func newReader(f *File) *reader {
	return &reader{
		File: f, out: new(scene.Scene), budget: newBudget(f), skins: map[int]*scene.Skin{},
		materials: map[int]*scene.Material{}, images: map[int]*scene.Image{}, raw: map[itemRef]json.RawMessage{},
		imageWarnings: map[int]diag.Message{}, converted: map[scene.Span][]byte{},
		carried: map[string]bool{}, warned: map[string]bool{}, dropped: map[string]string{}, labels: map[int]int{}, attached: map[itemRef]attached{},

		clipIDs: sync.OnceValue(f.nameClips), holders: sync.OnceValue(f.findHolders),
		propertyTextures: sync.OnceValue(func() member { return decodeMember(f.Extensions.Others[structuralMetadata]).child("propertyTextures") }),
	}
}

func (r *reader) warn(code string, at location, format string, args ...any) {
	r.warnings = append(r.warnings, r.message(code, at.String(), format, args...))
}

// mergeWarnings merges warnings that differ only in their place.
func mergeWarnings(warnings []diag.Message) (out []diag.Message) {
	withoutPlace := func(m diag.Message) diag.Message { m.Place = ""; return m }
	seen, places := map[diag.Message]bool{}, map[diag.Message]int{}
	for _, warning := range warnings {
		if seen[warning] {
			continue
		}
		seen[warning] = true
		places[withoutPlace(warning)]++
		if places[withoutPlace(warning)] == 1 {
			out = append(out, warning)
		}
	}
	for i, warning := range out {
		if more := places[withoutPlace(warning)] - 1; more > 0 {
			out[i].Place += fmt.Sprintf(" and %d more", more)
		}
	}
	return out
}

// compactJSON returns JSON without its layout, so that equal values are equal bytes
// in a .gltf and in its GLB. Null becomes nil.
func compactJSON(raw json.RawMessage) json.RawMessage {
	var text bytes.Buffer
	if len(raw) == 0 || json.Compact(&text, raw) != nil || text.String() == "null" {
		return nil
	}
	return text.Bytes()
}

// readHeader reads what describes the file as a whole.
func (r *reader) readHeader(context.Context) (err error) {
	out := r.out
	out.Copyright = r.Asset.Copyright
	out.AssetExtras = compactJSON(r.Asset.Extras)
	out.FileExtras = compactJSON(r.Extras)
	listed := map[string]bool{}
	for _, variant := range r.Extensions.Variants.Variants {
		if !listed[variant.Name] {
			listed[variant.Name] = true
			out.Variants = append(out.Variants, variant.Name)
			if variant.Extras != nil {
				put(&out.VariantExtras, variant.Name, compactJSON(variant.Extras))
			}
		}
	}
	out.FileExtensions, err = r.fileExtensions()
	if err == nil {
		out.AssetExtensions, err = r.extensions(namedPlace("asset"), r.Asset.Extensions)
	}
	return err
}

// parseObject parses a material, sampler, camera or light that will be carried
// whole, less what would be invalid outside this file.
func (r *reader) parseObject(from location, list string, index int, items []json.RawMessage) (map[string]any, error) {
	if err := r.checkRef(from, list, index, len(items)); err != nil {
		return nil, err
	}
	var object scene.Object
	if json.Unmarshal(items[index], &object) != nil || object == nil {
		return nil, r.invalid(itemRef{list, index}, "it is not a JSON object with numbers in range")
	}
	prune(object, func(_ string, value any) bool { return value == nil })
	if list == "materials" {
		r.replaceTechnique(itemRef{list, index}, object)
	}
	r.filterExtensions(itemRef{list, index}, object)
	return object, nil
}

// filterExtensions deletes those that cannot travel, at any depth of an object.
func (r *reader) filterExtensions(at location, object map[string]any) {
	travels := map[string]bool{}
	scene.FilterExtensions(object, func(name string) bool {
		travels[name] = true
		return true
	})
	for _, name := range slices.Sorted(maps.Keys(travels)) { // so that warnings have an order
		travels[name] = r.carry(at, name)
	}
	scene.FilterExtensions(object, func(name string) bool { return travels[name] })
}

// rawObject is parseObject, as JSON. Each use is charged for, since each is written out.
func (r *reader) rawObject(from location, list string, index int, items []json.RawMessage) (json.RawMessage, error) {
	here := itemRef{list, index}
	if r.raw[here] == nil {
		object, err := r.parseObject(from, list, index, items)
		if err == nil {
			r.raw[here], err = jsondoc.Marshal(object)
		}
		if err != nil {
			return nil, err
		}
	}
	return r.raw[here], r.budget.spend(from, int64(len(r.raw[here])))
}

// prune deletes the chosen members of an object, at any depth outside extras.
func prune(object map[string]any, unwanted func(key string, value any) bool) {
	for key, value := range object {
		if unwanted(key, value) {
			delete(object, key)
		} else if child, ok := value.(map[string]any); ok && key != "extras" {
			prune(child, unwanted)
		}
	}
}

// The methods below read one part of a file as Read would.

// FirstPrimitive returns the first primitive of a mesh, which in a world file is the only one.
func (f *File) FirstPrimitive(mesh int) (*Primitive, error) {
	if err := f.checkRef(itemRef{}, "meshes", mesh, len(f.Meshes)); err != nil {
		return nil, err
	}
	if err := f.checkRef(itemRef{"meshes", mesh}, "primitives", 0, len(f.Meshes[mesh].Primitives)); err != nil {
		return nil, err
	}
	return &f.Meshes[mesh].Primitives[0], nil
}

// Geometry decodes a mesh's first primitive, with its joints and its morph targets but no material.
func (f *File) Geometry(ctx context.Context, mesh int) (*scene.Primitive, error) {
	source, err := f.FirstPrimitive(mesh)
	if err != nil {
		return nil, err
	}
	job := &geometryJob{at: primitiveRef{mesh, 0}, source: source, binding: binding{targets: len(source.Targets)}}
	if hasJoints(*source) {
		job.binding.joints = int(maxJoints.Max) // of whichever skin it is drawn with
	}
	budget := newBudget(f)
	if err := cmp.Or(budget.check(maxTargets, int64(len(source.Targets)), job.at), budget.chargeGeometry(job)); err != nil {
		return nil, err
	}
	return f.decodeGeometry(ctx, job)
}
