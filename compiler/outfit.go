package compiler

import (
	"strconv"

	"github.com/thor-world/thorctl/internal/scene"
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
