package mjcf

import (
	"cmp"
	"path"

	"github.com/thor-world/thorctl/internal/format/soup"
)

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

// submodel reads each file once, however often it is named.
func (m *model) submodel(e *element) *model {
	r, found, data := m.openXML(e)
	known, seen := m.models[found]
	if !seen {
		if root := m.readXML(r, found, data); root != nil {
			return m.loadModel(root)
		}
	} else if known == nil {
		m.fail(e.message("cycle", "%q is a model within itself", found).WithFix("remove this element"))
	}
	return known
}
