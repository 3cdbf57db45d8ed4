package mjcf

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/thor-world/thorctl/internal/base/diag"
	"github.com/thor-world/thorctl/internal/base/vecmath"
	"github.com/thor-world/thorctl/internal/scene"
)

// Edited is a scene that edits have made of some sources. It has Y up.
type Edited struct {
	Name   string
	Main   *Model         // nil if the main source has another format
	Root   vecmath.Affine // takes the main source's scene to this one
	Nodes  []Node         // parents first
	Folder string         // for the files that the model refers to, from its own
}

// A Node is a copy of a source's node, or a group that holds an added scene.
type Node struct {
	ID     string
	Parent int // or -1
	World  vecmath.Affine
	Parts  []Part

	// These are for a node from MJCF or URDF.
	Model        *Model
	Index        int            // in the model's scene
	Original     bool           // whether it has the id that it has there
	Displacement vecmath.Affine // from where it stands there
	Joints       map[int]float64
}

// A Part is a primitive that a node draws.
type Part struct {
	Primitive *scene.Primitive
	Local     vecmath.Affine
	Material  *scene.Material // in place of the primitive's, unless it is nil
	Color     *[3]float64     // in place of the red, green and blue of the primitive's base colour
}

// Written is a model, with the files that it refers to.
type Written struct {
	XML      []byte
	Files    []File
	Warnings []diag.Message

	Bodies, Meshes, Triangles int // the last counts only the meshes of other formats
}

// A File has a name that holds a hash of its bytes.
type File struct {
	Name string
	Data []byte
}

// Write returns one MJCF model of an edited scene. The model has no includes, frames, replicas
// or attachments: it spells out every item (write_place.go), with what refers to it (write_referrers.go).
func Write(ctx context.Context, s *Edited) (*Written, error) {
	w := &writer{
		Edited: s, diagnostics: &diagnostics{}, sources: map[*Model]*sourceTree{}, scopes: map[*model]*modelScope{},
		names: map[itemName]bool{{"body", "world"}: true, {"key", keyName}: true, {"class", "main"}: true}, repeats: map[itemName]int{},
		assets: map[assetKey]*asset{}, files: map[string]bool{}, assetSection: &element{tag: "asset"},
		meshes: map[meshKey]string{}, materials: map[lookKey]string{}, textures: map[textureKey]string{},
		flattened: map[*expansion][]*referrer{},
	}
	w.place()
	if w.err != nil {
		return nil, w.err
	}
	w.addScopes()
	w.nameInstances()
	w.decompose(ctx)
	compiler := w.compiler()
	world := &element{tag: "worldbody"}
	w.writeChildren(world, w.world)
	sections := w.writeReferrers()
	defaults := w.writeDefaults()
	w.writeAssets(ctx)
	keys := w.writeKeys()
	if err := cmp.Or(ctx.Err(), w.err); err != nil {
		return nil, err
	}
	root := new(element).derive("mujoco", "model", s.Name)
	root.children = slices.Concat([]*element{compiler}, w.settings(), defaults, []*element{w.assetSection, world}, sections, []*element{keys})
	root.children = slices.DeleteFunc(root.children, func(e *element) bool { return len(e.children)+len(e.attributes) == 0 })
	w.XML = root.appendXML(nil, 0)
	w.Meshes = len(w.assetSection.all("mesh"))
	return &w.Written, nil
}

type writer struct {
	*Edited
	Written
	*diagnostics

	world     *instance
	instances []*instance // in the order in which they were made
	layers    []*layer    // outer ones first
	sources   map[*Model]*sourceTree

	scopes  map[*model]*modelScope
	ordered []*modelScope
	shared  compilerSettings // those of the output

	names     map[itemName]bool
	repeats   map[itemName]int
	flattened map[*expansion][]*referrer
	actuators []writtenReferrer

	assetSection *element
	assets       map[assetKey]*asset
	declared     []*asset
	files        map[string]bool
	meshes       map[meshKey]string
	materials    map[lookKey]string
	textures     map[textureKey]string
	contactBits  [2]int
}

// refuse records an edit that MJCF cannot hold.
func (w *writer) refuse(id, fix, format string, args ...any) {
	w.fail(diag.New("cannot-export", "", "", "%q "+format, append([]any{id}, args...)...).WithFix("%s", fix))
}

func (w *writer) caution(code, fix, format string, args ...any) {
	const limit = 100
	if m := diag.New(code, "", "", format, args...).WithFix("%s", fix); len(w.Warnings) < limit && !slices.Contains(w.Warnings, m) {
		w.Warnings = append(w.Warnings, m)
	}
}

// claim returns a name that nothing else of its kind has. No name stays none.
func (w *writer) claim(kind, name string) string {
	wanted := itemName{kind, name}
	for name != "" && w.names[itemName{kind, name}] {
		w.repeats[wanted]++
		name = wanted.name + ".n" + strconv.Itoa(w.repeats[wanted]+1)
	}
	w.names[itemName{kind, name}] = true
	return name
}

// clone copies an element and all within it, less the attributes that reading has ignored.
func (e *element) clone() *element {
	out := e.withoutChildren()
	for _, child := range e.children {
		out.children = append(out.children, child.clone())
	}
	return out
}

func (e *element) withoutChildren() *element {
	out, known := e.derive(e.tag), knownAttributes[e.tag]
	out.attributes = slices.DeleteFunc(slices.Clone(e.attributes), func(a attribute) bool {
		return e.attributesChecked && !slices.Contains(known, a.name)
	})
	return out
}

// put sets an attribute, or removes it if the value is empty. A name goes first.
func (e *element) put(name, value string) {
	switch i := slices.IndexFunc(e.attributes, func(a attribute) bool { return a.name == name }); {
	case value == "":
		e.remove(name)
	case i >= 0:
		e.attributes[i].value = value
	case name == "name":
		e.attributes = slices.Insert(e.attributes, 0, attribute{name, value})
	default:
		e.set(name, value)
	}
}

// remove takes names with spaces between them.
func (e *element) remove(names string) {
	fields := strings.Fields(names)
	e.attributes = slices.DeleteFunc(e.attributes, func(a attribute) bool { return slices.Contains(fields, a.name) })
}

func (e *element) append(children ...*element) { e.children = append(e.children, children...) }

// putPose replaces a pose in any form.
func (e *element) putPose(p pose) {
	e.remove("pos fromto" + orientations)
	if position := formatVector(p.position); position != "0 0 0" {
		e.set("pos", position)
	}
	if quat := formatQuat(p.rotation); quat != "1 0 0 0" {
		e.set("quat", quat)
	}
}

func formatRounded(round func(float64) float64, values ...float64) string {
	rounded := make([]float64, len(values))
	for i, x := range values {
		rounded[i] = round(x) + 0 // which turns -0 into 0
	}
	return formatNumbers(rounded...)
}

func formatValues(values ...float64) string {
	return formatRounded(func(x float64) float64 { return vecmath.RoundSignificant(x, 12) }, values...)
}

func formatVector(v vecmath.Vec3) string {
	return formatRounded(vecmath.RoundToNineDecimals, v.X, v.Y, v.Z)
}

func formatQuat(q vecmath.Quat) string {
	if q.W < 0 {
		q = vecmath.Quat{X: -q.X, Y: -q.Y, Z: -q.Z, W: -q.W}
	}
	return formatRounded(vecmath.RoundToNineDecimals, q.W, q.X, q.Y, q.Z)
}

var escaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", `"`, "&quot;")

func (e *element) appendXML(text []byte, depth int) []byte {
	const deepestIndent = 32
	indent := strings.Repeat("  ", min(depth, deepestIndent))
	text = append(text, indent+"<"+e.tag...)
	for _, a := range e.attributes {
		text = append(text, " "+a.name+`="`+escaper.Replace(a.value)+`"`...)
	}
	if len(e.children) == 0 {
		return append(text, "/>\n"...)
	}
	text = append(text, ">\n"...)
	for _, child := range e.children {
		text = child.appendXML(text, depth+1)
	}
	return append(text, indent+"</"+e.tag+">\n"...)
}
