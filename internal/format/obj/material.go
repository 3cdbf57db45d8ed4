package obj

import (
	"maps"
	"math"
	"slices"

	"github.com/thor-world/thorctl/internal/format/soup"
	"github.com/thor-world/thorctl/internal/scene"
)

// usage is a material's name and what its primitive offers it.
type usage struct {
	name              string
	colors, texCoords bool
}

func (r *reader) material(p piece) (*scene.Material, error) {
	use := usage{p.material, p.Attribute(scene.Color+"0").Width > 0, p.Attribute(scene.TexCoord+"0").Width > 0}
	if known := r.materials[use]; known != nil {
		return known, nil
	}
	m, at := soup.Plain(soup.Grey), source{r.Name, p.line}
	if use.colors {
		m = soup.Plain(soup.White)
	}
	r.materials[use] = m
	if use.name != "" {
		m.JSON["name"] = use.name
	}
	d := r.definition(use.name)
	if d == nil {
		if use.name != "" && !r.incomplete {
			r.warn(at.message("missing-material", "no MTL file defines %q, so it is plain", use.name).WithFix(`check the "mtllib" line`))
		}
		return m, nil
	}
	d.setFactors(m)
	if len(d.maps) > 0 && !use.texCoords {
		r.warn(at.message("no-texcoords", "left out the textures of %q where faces have no texture coordinates", use.name).
			WithFix("export with UVs"))
		return m, nil
	}
	return m, r.setTextures(m, d)
}

// child returns the object under the given keys, and makes it if need be.
func child(object map[string]any, keys ...string) map[string]any {
	for _, key := range keys {
		if object[key] == nil {
			object[key] = map[string]any{}
		}
		object = object[key].(map[string]any)
	}
	return object
}

func colorJSON(c [3]float64) []any { return []any{clamp(c[0]), clamp(c[1]), clamp(c[2])} }

// setFactors takes colours for linear, as Blender writes them. Ka, Ni, Tf, illum
// and the colour of Ks belong to Phong lighting, and have no counterpart.
func (d *definition) setFactors(m *scene.Material) {
	pbr := child(m.JSON, "pbrMetallicRoughness")
	color, ok := d.values["kd"]
	if !ok {
		color = [3]float64(soup.BaseColor(m))
	}
	pbr["baseColorFactor"] = append(colorJSON(color), d.opacity())
	if d.opacity() < 1 {
		m.JSON["alphaMode"] = "BLEND"
	}
	pbr["metallicFactor"] = clamp(d.values["pm"][0])
	if roughness, ok := d.roughness(); ok {
		pbr["roughnessFactor"] = roughness
	}
	ke := d.values["ke"]
	if peak := slices.Max(ke[:]); peak > 1 {
		m.JSON["emissiveFactor"] = colorJSON([3]float64{ke[0] / peak, ke[1] / peak, ke[2] / peak})
		child(m.JSON, "extensions", "KHR_materials_emissive_strength")["emissiveStrength"] = peak
	} else if peak > 0 {
		m.JSON["emissiveFactor"] = colorJSON(ke)
	}
	if sheen := d.values["ps"]; sheen[0] > 0 {
		extension := child(m.JSON, "extensions", "KHR_materials_sheen")
		extension["sheenColorFactor"], extension["sheenRoughnessFactor"] = colorJSON(sheen), pbr["roughnessFactor"]
	}
	if coat := d.values["pc"][0]; coat > 0 {
		extension := child(m.JSON, "extensions", "KHR_materials_clearcoat")
		extension["clearcoatFactor"], extension["clearcoatRoughnessFactor"] = clamp(coat), clamp(d.values["pcr"][0])
	}
}

func (d *definition) opacity() float64 {
	if opacity, ok := d.values["d"]; ok {
		return clamp(opacity[0])
	}
	// MeshLab writes "Tr 1" for opaque, and nobody means invisible by it.
	if transparency := d.values["tr"][0]; transparency < 1 {
		return clamp(1 - transparency)
	}
	return 1
}

func (d *definition) roughness() (roughness float64, ok bool) {
	if pr, ok := d.values["pr"]; ok {
		return clamp(pr[0]), true
	}
	if ks, ok := d.values["ks"]; ok && ks == [3]float64{} {
		return 1, true
	}
	// A Phong exponent n matches α = √(2/(n+2)) (Walter et al., "Microfacet Models
	// for Refraction through Rough Surfaces", 2007), and α is roughness squared.
	ns, ok := d.values["ns"]
	return math.Sqrt(math.Sqrt(2 / (max(ns[0], 0) + 2))), ok
}

// setTextures leaves out, with a warning, the maps that glTF has no place for.
func (r *reader) setTextures(m *scene.Material, d *definition) error {
	pbr := child(m.JSON, "pbrMetallicRoughness")
	same := func(a, b string) bool { return d.maps[a].path == d.maps[b].path }
	for _, keyword := range slices.Sorted(maps.Keys(d.maps)) {
		statement := d.maps[keyword]
		drop := func(reason string) {
			r.warn(statement.message("unsupported-map", "left out %q: %s", statement.label(), reason))
		}
		switch {
		case keyword == "d" && same("d", "kd"):
			m.JSON["alphaMode"] = "BLEND"
			continue
		case keyword == "d":
			drop("glTF takes opacity from the alpha of the colour texture")
			continue
		case keyword == "ka" && same("ka", "kd"), keyword == "pm" && same("pm", "pr"), keyword == "bump" && d.maps["norm"].path != "":
			continue
		case keyword == "pm", keyword == "pr" && !same("pm", "pr") && d.values["pm"][0] > 0:
			drop("glTF needs roughness and metalness in one image")
			continue
		case !slices.Contains([]string{"kd", "ke", "pr", "norm", "bump"}, keyword):
			drop("glTF has no such map")
			continue
		}
		found, err := r.picture(statement.reference)
		if err != nil {
			return err
		}
		if found.Image == nil {
			if keyword == "kd" {
				m.LostColor = found.warning
			}
			continue
		}
		if keyword == "bump" && !found.isNormalMap() {
			drop("it holds heights, and glTF takes only normal maps")
			continue
		}
		// A map multiplies its factor, but exporters write black or nothing beside one.
		switch ref := statement.attach(m, found.Image); keyword {
		case "kd":
			pbr["baseColorTexture"] = ref
			if d.values["kd"] == [3]float64{} {
				pbr["baseColorFactor"] = append(colorJSON(soup.White), d.opacity())
			}
		case "ke":
			m.JSON["emissiveTexture"] = ref
			if m.JSON["emissiveFactor"] == nil {
				m.JSON["emissiveFactor"] = colorJSON(soup.White)
			}
		case "pr":
			pbr["metallicRoughnessTexture"] = ref
			if d.values["pr"][0] == 0 {
				pbr["roughnessFactor"] = 1.0
			}
			if _, stated := d.values["pm"]; !stated && same("pm", "pr") {
				pbr["metallicFactor"] = 1.0
			}
		default:
			m.JSON["normalTexture"] = ref
			if statement.strength != 1 {
				ref["scale"] = statement.strength
			}
		}
	}
	return nil
}
