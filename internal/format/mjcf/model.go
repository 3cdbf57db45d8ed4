package mjcf

import (
	"cmp"
	"path"
	"strings"

	"github.com/thor-world/thorctl/internal/format/soup"
)

// A model is one <mujoco> with its includes. An attached model is another, with
// settings, classes and assets of its own.
type model struct {
	*loader
	file, name string
	settings

	classes   map[string]*class
	meshes    map[string]*meshAsset
	materials map[string]*materialAsset
	textures  map[string]*textureAsset
	submodels map[string]*model
	world     element                  // all of its <worldbody> sections as one
	parts     map[[2]string]attachment // its bodies and frames by tag and name, once one is attached
}

// settings are those of <compiler>.
type settings struct {
	angles
	meshDir, textureDir           string
	stripPath, alignFree, fitAABB bool
}

// loadModel reads the sections in MuJoCo's order, whatever their order in the file.
func (l *loader) loadModel(root *element) *model {
	m := &model{
		loader: l, file: root.file, name: cmp.Or(root.get("model"), "MuJoCo Model"), settings: settings{angles: angles{sequence: "xyz"}},
		classes: map[string]*class{"main": builtinClass()}, meshes: map[string]*meshAsset{}, materials: map[string]*materialAsset{},
		textures: map[string]*textureAsset{}, submodels: map[string]*model{}, world: element{file: root.file, line: root.line},
	}
	if root.tag != "mujoco" {
		l.fail(root.message("not-a-model", "starts with %s, not <mujoco>", quote(root.tag)).
			WithFix("give an MJCF model; if this is part of one, give the file that includes it"))
		return m
	}
	l.models[m.file] = nil
	m.include(root, map[string]bool{m.file: true}, 0)
	each := func(tag string, read func(*element)) {
		for _, section := range root.children {
			if section.tag == tag && l.err == nil {
				read(section)
			}
		}
	}
	each("compiler", m.readCompiler)
	each("default", func(e *element) { m.readClass(e, nil) })
	each("asset", m.readAssets)
	each("deformable", m.readAssets)
	for _, section := range root.children {
		m.readOtherSection(section)
	}
	l.models[m.file] = m
	return m
}

func (m *model) readOtherSection(e *element) {
	switch e.tag {
	case "worldbody":
		m.world.children = append(m.world.children, e.children...)
	case "tendon":
		for _, child := range e.children {
			if child.tag == "spatial" {
				m.leaveOut(child, "a spatial tendon")
			}
		}
	case "compiler", "default", "asset", "deformable":
	case "option", "size", "visual", "statistic", "extension", "custom", "contact", "equality", "actuator", "sensor", "keyframe":
		// These move and draw nothing at the reset pose.
	default:
		m.unknown(e)
	}
}

func (m *model) readCompiler(e *element) {
	f := m.fields(e)
	var unit string
	if f.choice("angle", &unit, "degree", "radian"); unit != "" {
		m.radians = unit == "radian"
	}
	if f.text("eulerseq", &m.sequence); len(m.sequence) != 3 || strings.Trim(m.sequence, "xyzXYZ") != "" {
		f.bad("eulerseq", "must be three of the letters xyzXYZ")
	}
	f.text("assetdir", &m.meshDir)
	f.text("assetdir", &m.textureDir)
	f.text("meshdir", &m.meshDir)
	f.text("texturedir", &m.textureDir)
	f.flag("strippath", &m.stripPath)
	f.flag("alignfree", &m.alignFree)
	f.flag("fitaabb", &m.fitAABB)
	f.choice("coordinate", new(string), "local")
	if e.get("fusestatic") == "true" {
		m.refuse(e, "fusestatic")
	}
	if e.get("discardvisual") == "true" {
		m.warn(e, "unsupported", "", "ignored discardvisual, so there are geoms that MuJoCo drops")
	}
}

type meshAsset struct {
	meshSpec
	at   *element
	name string
	file Reference // with no path if the element holds the vertices
}

type materialAsset struct {
	materialSpec
	at    *element
	model *model
}

func (m *model) readAssets(section *element) {
	for _, e := range section.children {
		switch f := m.fields(e); e.tag {
		case "mesh":
			a := &meshAsset{meshSpec: m.class(e, "class", nil).mesh, at: e, name: assetName(e), file: m.assetFile(e, m.meshDir, "file")}
			a.read(f)
			declare(m, m.meshes, e, a.name, a)
		case "material":
			a := &materialAsset{m.class(e, "class", nil).material, e, m}
			a.read(f)
			declare(m, m.materials, e, e.get("name"), a)
		case "texture":
			declare(m, m.textures, e, assetName(e), m.readTexture(f))
		case "model":
			if sub := m.submodel(e); sub != nil {
				declare(m, m.submodels, e, cmp.Or(e.get("name"), sub.name), sub)
			}
		case "hfield":
			m.assetFile(e, m.meshDir, "file")
		case "skin", "flex":
			m.assetFile(e, m.meshDir, "file")
			m.leaveOut(e, "a "+e.tag)
		default:
			m.unknown(e)
		}
	}
}

func assetName(e *element) string {
	if file := e.get("file"); e.get("name") == "" && file != "" {
		return soup.Stem(path.Base(slashed(file)))
	}
	return e.get("name")
}

func (m *model) assetFile(e *element, folder, attribute string) Reference {
	file := e.get(attribute)
	if file == "" {
		return Reference{Kind: e.tag, at: e}
	}
	if m.stripPath {
		file = path.Base(slashed(file))
	}
	return m.refer(e, folder, file)
}

func declare[T any](m *model, assets map[string]*T, e *element, name string, asset *T) {
	if assets[name] != nil {
		m.fail(e.message("repeated-name", "a second %s is called %q", e.tag, name).WithFix("give each its own name"))
	}
	if name != "" {
		assets[name] = asset
	}
}

// find returns the named asset, or nil if there is no name or no such asset.
func find[T any](m *model, assets map[string]*T, at *element, kind, name string) *T {
	if name != "" && assets[name] == nil {
		m.fail(undefined(at, kind, name))
	}
	return assets[name]
}

func (m *model) submodel(e *element) *model {
	root := m.readXML(m.refer(e, "", m.required(e, "file")))
	if root == nil {
		return nil
	}
	known, seen := m.models[root.file]
	if !seen {
		return m.loadModel(root)
	}
	if known == nil {
		m.fail(e.message("cycle", "%q is a model within itself", root.file).WithFix("remove this element"))
	}
	return known
}
