package obj

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/thor-world/thorctl/internal/format/soup"
	"github.com/thor-world/thorctl/internal/scene"
)

// library is what the MTL files define, and what has been made of it.
type library struct {
	definitions map[string]*definition
	loaded      map[string]bool // by the text after "mtllib"
	incomplete  bool            // an MTL file is missing, and has been reported
	materials   map[usage]*scene.Material
	images      map[string]loaded // by folder and path; nil if unusable
}

func newLibrary() library {
	return library{
		definitions: map[string]*definition{}, loaded: map[string]bool{},
		materials: map[usage]*scene.Material{}, images: map[string]loaded{},
	}
}

// definition is one "newmtl", by lower-case keyword.
type definition struct {
	values map[string][3]float64 // a single number is repeated
	maps   map[string]textureMap
}

var (
	valueKeywords = []string{"kd", "ks", "ke", "ns", "d", "tr", "pr", "pm", "ps", "pc", "pcr"}
	mapKeywords   = []string{"bump", "norm", "disp", "decal", "refl"} // and any that starts with "map_"
)

// reference is a file's name as another file gives it.
type reference struct {
	source
	path string
}

func (ref reference) slashed() string {
	return strings.ReplaceAll(strings.Trim(ref.path, `"`), `\`, "/")
}

// absolute also holds for drive letters and URLs.
func (ref reference) absolute() bool {
	first, _, _ := strings.Cut(ref.slashed(), "/")
	return first == "" || strings.Contains(first, ":")
}

// label names the file without the folders of someone's machine.
func (ref reference) label() string {
	if ref.absolute() {
		return path.Base(ref.slashed())
	}
	return path.Clean(ref.slashed())
}

// open looks where the reference points and then beside the file that makes
// it, as exporters often write paths that were true only on their machine. It
// returns the path that it found, or "".
func (r *reader) open(ref reference) (found string, data []byte, err error) {
	base := path.Base(ref.label())
	if r.Open == nil || base == "." || base == ".." || base == "/" {
		return "", nil, nil
	}
	folder := path.Dir(ref.file)
	if ref.file == r.Name {
		folder = "."
	}
	for _, candidate := range slices.Compact([]string{path.Join(folder, ref.label()), path.Join(folder, base)}) {
		if data, err := r.Open(candidate); !errors.Is(err, fs.ErrNotExist) {
			return candidate, data, err
		}
	}
	return "", nil, nil
}

// loadLibraries takes the text after "mtllib" for one name with spaces in it or,
// failing that, for several names.
func (r *reader) loadLibraries(names string, at source) error {
	if r.loaded[names] || names == "" {
		return nil
	}
	r.loaded[names] = true
	ref := reference{at, names}
	found, data, err := r.open(ref)
	if err != nil {
		return err
	}
	if found != "" {
		if ref.absolute() {
			r.warn(ref.relocated())
		}
		return r.parseLibrary(found, data)
	}
	if several := strings.Fields(names); len(several) > 1 && strings.EqualFold(path.Ext(several[0]), ".mtl") {
		for _, name := range several {
			if err := r.loadLibraries(name, at); err != nil {
				return err
			}
		}
		return nil
	}
	r.incomplete = true
	r.warn(at.message("missing-mtl", "cannot find %q, so its materials are plain", ref.label()).
		WithFix("put it beside the OBJ file"))
	return nil
}

func (r *reader) parseLibrary(file string, text []byte) error {
	var current *definition
	for in := (lines{rest: normalize(text)}); len(in.rest) > 0; {
		word, rest := field(in.next())
		at := source{file, in.number}
		switch keyword := strings.ToLower(string(word)); {
		case keyword == "newmtl":
			current = &definition{map[string][3]float64{}, map[string]textureMap{}}
			if name := soup.Name(rest); r.definitions[name] == nil {
				r.definitions[name] = current
			}
		case current == nil:
		case strings.HasPrefix(keyword, "map_") || slices.Contains(mapKeywords, keyword):
			if m := parseMap(rest, at); m.path != "" {
				current.maps[strings.TrimPrefix(keyword, "map_")] = m
			}
		case slices.Contains(valueKeywords, keyword):
			if err := r.parseValue(current, keyword, rest, at); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *reader) parseValue(d *definition, keyword string, text []byte, at source) error {
	var value [3]float64
	n := 0
	for word, rest := field(text); len(word) > 0 && n < len(value); word, rest = field(rest) {
		switch string(word) {
		case "-halo":
			continue
		case "spectral", "xyz":
			r.warn(at.message("unsupported-color", "ignored a colour given as %q", word).WithFix("give it as RGB"))
			return nil
		}
		var ok bool
		if value[n], ok = soup.Float(word, 64); !ok {
			return at.notANumber(word)
		}
		n++
	}
	if n == 1 {
		value[1], value[2] = value[0], value[0]
	}
	if n > 0 {
		d.values[keyword] = value
	}
	return nil
}
