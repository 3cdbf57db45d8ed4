package compiler

import (
	"slices"
	"strconv"
	"strings"

	"github.com/thor-world/thorctl/internal/scene"
	"github.com/thor-world/thorctl/provenance"
)

// An outfit is the materials of a template.
type outfit []garment

// A garment is a material, worn always or as a named variant.
type garment struct {
	*material
	variant *string
}

// identity is equal for outfits that look the same.
func (o outfit) identity() (identity string) {
	for _, g := range o {
		if g.variant != nil {
			identity += strconv.Quote(*g.variant)
		}
		identity += g.Digest.String()
	}
	return identity
}

// main returns the material that is no variant, or nil for glTF's default.
func (o outfit) main() *scene.Material {
	if len(o) == 0 || o[0].variant != nil {
		return nil
	}
	return o[0].Material
}

func (o outfit) variants() (variants []scene.Variant) {
	for _, g := range o {
		if g.variant != nil {
			variants = append(variants, scene.Variant{Name: *g.variant, Material: g.Material})
		}
	}
	return variants
}

// A templateSet keeps one template for each shape and outfit, in the order in which they come.
type templateSet struct {
	templates []*template
	byKey     map[templateKey]*template
}

type templateKey struct {
	shape  *shape
	outfit string
}

func (w *templateSet) add(s *shape, o outfit, instances ...instance) {
	key := templateKey{s, o.identity()}
	t := w.byKey[key]
	if t == nil {
		hash := provenance.NewKey("template").Add("shape", s.identity()).Add("materials", key.outfit).ID()
		if t = (&template{hash: hash.String(), shape: s, outfit: o}); w.byKey == nil {
			w.byKey = map[templateKey]*template{}
		}
		w.byKey[key], w.templates = t, append(w.templates, t)
	}
	t.instances = append(t.instances, instances...)
}

// redress exchanges materials, and merges the templates that then look the same.
func (b *build) redress(exchanges map[*material]*material) {
	if len(exchanges) == 0 {
		return
	}
	var w templateSet
	for _, t := range b.templates {
		for i, g := range t.outfit {
			if next := exchanges[g.material]; next != nil {
				t.outfit[i].material = next
			}
		}
		w.add(t.shape, t.outfit, t.instances...)
	}
	for _, t := range w.templates {
		slices.SortFunc(t.instances, func(a, b instance) int { return strings.Compare(a.id, b.id) })
	}
	b.templates = w.templates
}
