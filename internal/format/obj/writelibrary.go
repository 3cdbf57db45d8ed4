package obj

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/thor-world/thorctl/internal/format/soup"
	"github.com/thor-world/thorctl/internal/scene"
)

// libraryWriter builds an MTL file and its textures.
type libraryWriter struct {
	stem     string
	text     []byte
	textures []File
	names    map[*scene.Material]string
	bodies   map[string]string // by name
	images   map[*scene.Image]string
}

func newLibraryWriter(name string) *libraryWriter {
	// Most programs split these names at spaces.
	stem := strings.ReplaceAll(cmp.Or(oneLine(soup.Stem(name)), "model"), " ", "_")
	return &libraryWriter{
		stem: stem, names: map[*scene.Material]string{}, bodies: map[string]string{}, images: map[*scene.Image]string{},
	}
}

func (l *libraryWriter) files() []File {
	if len(l.text) == 0 {
		return nil
	}
	return append([]File{{l.stem + ".mtl", l.text}}, l.textures...)
}

// add returns the material's name in the library.
func (l *libraryWriter) add(m *scene.Material) string {
	if name, ok := l.names[m]; ok {
		return name
	}
	material := cmp.Or(m, soup.Plain(soup.White))
	wanted, body := cmp.Or(oneLine(soup.Member(material.JSON, "", "name")), "material"), l.describe(material)
	name := wanted
	for n := len(l.bodies) + 1; l.bodies[name] != "" && l.bodies[name] != body; n++ {
		name = fmt.Sprintf("%s_%d", wanted, n)
	}
	if l.bodies[name] == "" {
		l.text = fmt.Appendf(l.text, "newmtl %s\n%s\n", name, body)
	}
	l.names[m], l.bodies[name] = name, body
	return name
}

// mapsOf gives the statements for each glTF texture that MTL has a place for.
var mapsOf = map[string][]string{
	"baseColorTexture":         {"map_Kd"},
	"emissiveTexture":          {"map_Ke"},
	"normalTexture":            {"norm"},
	"metallicRoughnessTexture": {"map_Pr", "map_Pm"},
}

func (l *libraryWriter) describe(m *scene.Material) string {
	var text []byte
	color := soup.BaseColor(m)
	roughness := soup.Member(m.JSON, 1.0, "pbrMetallicRoughness", "roughnessFactor")
	alpha := max(float64(roughness*roughness), 0.045) // keeps Ns under its limit of 1000
	text = fmt.Appendf(text, "Kd %v %v %v\nNs %.4g\nPr %v\nPm %v\n", color[0], color[1], color[2],
		2/(alpha*alpha)-2, roughness, soup.Member(m.JSON, 1.0, "pbrMetallicRoughness", "metallicFactor"))
	opaque := soup.Member(m.JSON, "OPAQUE", "alphaMode") == "OPAQUE"
	if !opaque {
		text = fmt.Appendf(text, "d %v\n", color[3])
	}
	if ke := soup.Numbers(m.JSON, make([]float64, 3), "emissiveFactor"); slices.Max(ke) > 0 {
		strength := soup.Member(m.JSON, 1.0, "extensions", "KHR_materials_emissive_strength", "emissiveStrength")
		text = fmt.Appendf(text, "Ke %v %v %v\n", ke[0]*strength, ke[1]*strength, ke[2]*strength)
	}
	scene.TextureRefs(m.JSON, func(key string, ref map[string]any) {
		texture, picture, suffix := mappable(m, key, ref)
		if picture == nil {
			return
		}
		if l.images[picture] == "" {
			l.images[picture] = fmt.Sprintf("%s_%d%s", l.stem, len(l.textures)+1, suffix)
			l.textures = append(l.textures, File{l.images[picture], picture.Data})
		}
		keywords := mapsOf[key]
		if key == "baseColorTexture" && !opaque {
			keywords = []string{"map_Kd", "map_d"}
		}
		for _, keyword := range keywords {
			text = fmt.Appendf(text, "%s %s%s\n", keyword, mapOptions(texture, ref), l.images[picture])
		}
	})
	return string(text)
}

// mappable returns the image behind a texture reference, or nil if MTL cannot use it.
func mappable(m *scene.Material, key string, ref map[string]any) (_ scene.Texture, _ *scene.Image, suffix string) {
	index := soup.Member(ref, -1.0, "index")
	set := soup.Member(ref, soup.Member(ref, 0.0, "texCoord"), "extensions", "KHR_texture_transform", "texCoord")
	if mapsOf[key] != nil && set == 0 && index >= 0 && index < float64(len(m.Textures)) {
		texture := m.Textures[int(index)]
		for _, extension := range []string{"", "EXT_texture_webp"} {
			if picture := texture.Images[extension]; picture != nil && suffixes[picture.MIME] != "" {
				return texture, picture, suffixes[picture.MIME]
			}
		}
	}
	return scene.Texture{}, nil, ""
}

func mapOptions(texture scene.Texture, ref map[string]any) (options string) {
	const clampToEdge = 33071
	var sampler struct{ WrapS, WrapT int }
	if json.Unmarshal(texture.Sampler, &sampler) == nil && sampler.WrapS == clampToEdge && sampler.WrapT == clampToEdge {
		options += "-clamp on "
	}
	if transform := soup.Member[map[string]any](ref, nil, "extensions", "KHR_texture_transform"); transform != nil {
		scale, offset := soup.Numbers(transform, []float64{1, 1}, "scale"), soup.Numbers(transform, []float64{0, 0}, "offset")
		options += fmt.Sprintf("-s %v %v 1 -o %v %v 0 ", scale[0], scale[1], offset[0], flipV(offset[1]+scale[1]))
	}
	if strength := soup.Member(ref, 1.0, "scale"); strength != 1 {
		options += fmt.Sprintf("-bm %v ", strength)
	}
	return options
}

func materialLosses(m *scene.Material, lose func(string)) {
	for extension := range soup.Member[map[string]any](m.JSON, nil, "extensions") {
		if extension != "KHR_materials_emissive_strength" {
			lose(extension)
		}
	}
	scene.TextureRefs(m.JSON, func(key string, ref map[string]any) {
		if _, picture, _ := mappable(m, key, ref); picture == nil {
			lose(key)
		} else if soup.Member(ref, 0.0, "extensions", "KHR_texture_transform", "rotation") != 0 {
			lose("texture rotation")
		}
	})
}
