package obj

import (
	"bytes"
	"image"
	_ "image/jpeg" // for isNormalMap
	_ "image/png"
	"path"
	"strings"

	_ "golang.org/x/image/webp" // for isNormalMap

	"github.com/thor-world/thorctl/internal/diag"
	"github.com/thor-world/thorctl/internal/format/soup"
	"github.com/thor-world/thorctl/internal/scene"
)

// textureMap is a "map_" statement, with those of its options that glTF has too.
type textureMap struct {
	reference
	scale, offset [3]float64
	strength      float64 // of a normal map
	clamp         bool
}

// parseMap reads options until the rest of the line must be the file's name.
func parseMap(text []byte, at source) textureMap {
	m := textureMap{scale: [3]float64{1, 1, 1}, strength: 1}
	for {
		option, rest := soup.Word(text)
		var values [3]float64
		switch string(option) {
		case "-s":
			text = leadingNumbers(rest, m.scale[:])
		case "-o":
			text = leadingNumbers(rest, m.offset[:])
		case "-bm":
			text = leadingNumbers(rest, values[:1])
			m.strength = values[0]
		case "-t", "-mm":
			text = leadingNumbers(rest, values[:])
		case "-clamp":
			option, text = soup.Word(rest)
			m.clamp = string(option) == "on"
		case "-blendu", "-blendv", "-boost", "-cc", "-colorspace", "-imfchan", "-texres", "-type":
			_, text = soup.Word(rest)
		default:
			m.reference = reference{at, soup.Name(text)}
			return m
		}
	}
}

func leadingNumbers(text []byte, into []float64) (rest []byte) {
	for i := range into {
		word, after := soup.Word(text)
		x, ok := soup.Float(word, 64)
		if !ok {
			break
		}
		into[i], text = x, after
	}
	return text
}

func (ref reference) relocated() diag.Message {
	return ref.message("absolute-path", "the path to %q is absolute; used the file of that name beside this one", ref.label()).
		WithFix("export with relative paths")
}

// imageKinds are the image files that glTF can hold.
var imageKinds = []struct {
	mime, suffix string
	extension    string // of glTF
	magic        string
	magicAt      int
}{
	{"image/png", ".png", "", "\x89PNG\r\n\x1a\n", 0},
	{"image/jpeg", ".jpg", "", "\xff\xd8\xff", 0},
	{"image/webp", ".webp", "EXT_texture_webp", "WEBP", 8},
}

// A loaded image is nil if its file cannot be used, and the warning says why.
type loaded struct {
	*scene.Image
	warning *diag.Message
}

func (r *reader) image(ref reference) (loaded, error) {
	key := path.Join(path.Dir(ref.file), ref.label())
	if known, ok := r.images[key]; ok {
		return known, nil
	}
	lose := func(warning diag.Message) (loaded, error) {
		r.warn(warning)
		r.images[key] = loaded{warning: &warning}
		return r.images[key], nil
	}
	found, data, err := r.open(ref)
	if err != nil {
		return loaded{}, err
	}
	if found == "" {
		return lose(ref.message("missing-texture", "cannot find %q, so it is left out", ref.label()).WithFix("put it beside the MTL file"))
	}
	if ref.absolute() {
		r.warn(ref.relocated())
	}
	for _, kind := range imageKinds {
		if len(data) > kind.magicAt && bytes.HasPrefix(data[kind.magicAt:], []byte(kind.magic)) {
			r.images[key] = loaded{Image: &scene.Image{Name: soup.Stem(path.Base(found)), File: found, MIME: kind.mime, Data: data}}
			return r.images[key], nil
		}
	}
	return lose(ref.message("unsupported-image", "%q is not PNG, JPEG or WebP, so it is left out", ref.label()).WithFix("convert it to PNG"))
}

// attach adds the map to a material's textures, and returns a glTF reference to it.
func (m textureMap) attach(material *scene.Material, picture *scene.Image) map[string]any {
	texture := scene.Texture{Images: map[string]*scene.Image{}}
	for _, kind := range imageKinds {
		if kind.mime == picture.MIME {
			texture.Images[kind.extension] = picture
		}
	}
	if m.clamp {
		texture.Sampler = []byte(`{"wrapS":33071,"wrapT":33071}`)
	}
	ref := map[string]any{"index": float64(len(material.Textures))}
	material.Textures = append(material.Textures, texture)
	if m.scale[0] != 1 || m.scale[1] != 1 || m.offset[0] != 0 || m.offset[1] != 0 {
		ref["extensions"] = map[string]any{"KHR_texture_transform": map[string]any{
			"scale":  []any{m.scale[0], m.scale[1]},
			"offset": []any{m.offset[0], flipV(m.offset[1] + m.scale[1])},
		}}
	}
	return ref
}

// isNormalMap looks at a "bump" image. The format means heights by that, which
// are grey, but most exporters put normals there, which are blue.
func isNormalMap(picture *scene.Image) bool {
	const maxPixels, samples = 1 << 26, 16
	config, _, err := image.DecodeConfig(bytes.NewReader(picture.Data))
	if err != nil || config.Width > maxPixels/max(config.Height, 1) {
		return err == nil && strings.Contains(strings.ToLower(picture.Name), "norm")
	}
	decoded, _, err := image.Decode(bytes.NewReader(picture.Data))
	if err != nil {
		return false
	}
	blue := 0
	for i := range samples * samples {
		r, g, b, _ := decoded.At(i%samples*config.Width/samples, i/samples*config.Height/samples).RGBA()
		if b > (r+g)/2+0x2000 {
			blue++
		}
	}
	return blue > samples*samples/8 // an atlas may be mostly empty
}
