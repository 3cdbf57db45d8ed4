package mjcf

import (
	"cmp"
	"strings"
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
	var fuseStatic bool
	if f.flag("fusestatic", &fuseStatic); fuseStatic {
		m.refuse(e, "fusestatic")
	}
	if e.get("discardvisual") == "true" {
		m.warn(e, "unsupported", "", "ignored discardvisual, so there are geoms that MuJoCo drops")
	}
}
