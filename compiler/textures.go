package compiler

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/thor-world/thorctl/compiler/recipe"
	"github.com/thor-world/thorctl/internal/diag"
	"github.com/thor-world/thorctl/internal/parallel"
	"github.com/thor-world/thorctl/internal/scene"
	"github.com/thor-world/thorctl/internal/texture"
	"github.com/thor-world/thorctl/provenance"
)

func textureOptions(r *recipe.Recipe) texture.Options {
	return texture.Options{
		Mode: cmp.Or(texture.Mode(r.Textures), texture.Keep), Size: r.TextureSize,
		Quality: cmp.Or(r.TextureQuality, texture.DefaultQuality),
	}
}

func (b *build) isFlat() bool { return b.textures.Mode == texture.Flat }

// buildShapesAndMaterials gives the templates their levels and their last materials.
func (b *build) buildShapesAndMaterials(ctx context.Context) error {
	steps := []func(context.Context) error{b.finishMaterials, b.buildShapes}
	if b.textures.Encodes() {
		return parallel.Try(ctx, len(steps), func(i int) error { return steps[i](ctx) })
	}
	// Checking images takes no time, and flat colours need the vertices before they are freed.
	if err := b.finishMaterials(ctx); err != nil {
		return err
	}
	return b.buildShapes(ctx)
}

// finishMaterials does to the templates' textures what the recipe asks. It leaves the shapes alone.
func (b *build) finishMaterials(ctx context.Context) error {
	finish, worn := b.convertMaterials, b.texturedMaterials()
	if b.isFlat() {
		finish = b.flattenMaterials
	}
	var trouble troubles
	exchanges, err := finish(ctx, worn, &trouble)
	if err != nil {
		return err
	}
	b.redress(exchanges)
	b.warnings = append(b.warnings, trouble.warnings()...)
	return nil
}

// A wornMaterial is a material with textures that some template wears.
type wornMaterial struct {
	*material
	uses []texture.Use
	// For messages.
	file, label string
}

func (b *build) texturedMaterials() (worn []*wornMaterial) {
	listed := map[*material]bool{}
	for _, t := range b.templates {
		for _, g := range t.outfit {
			if len(g.Images) == 0 || listed[g.material] {
				continue
			}
			label := strconv.Quote(g.name())
			if g.name() == "" {
				label = "of " + strconv.Quote(t.instances[0].id)
			}
			listed[g.material] = true
			worn = append(worn, &wornMaterial{g.material, texture.Uses(g.Material), t.instances[0].file, label})
		}
	}
	return worn
}

func (m *material) digestOf(image *scene.Image) provenance.Digest {
	return m.Images[slices.Index(imagesOf(m.Material), image)]
}

// troubles are the images that could not be used, or not converted. Hundreds of
// materials may share one, so each gets one warning.
type troubles []*trouble

type trouble struct {
	image     provenance.Digest
	message   diag.Message
	materials []string
}

// add records a problem, which completes "the image is". kept says that the world has the image all the same.
func (all *troubles) add(m *wornMaterial, image *scene.Image, problem string, kept bool) {
	digest := m.digestOf(image)
	i := slices.IndexFunc(*all, func(t *trouble) bool { return t.image == digest })
	if i < 0 {
		name := nameOf(image)
		message := diag.New("bad-image", m.file, "", "the image %s is %s; the material's own factors take its place", name, problem).
			WithFix("export it again as a PNG or JPEG of at most %d a side", texture.MaxSide)
		if kept {
			message = diag.New("image-kept", m.file, "", "the image %s is %s, so it stays as it is", name, problem).
				WithFix("export it as a PNG, or a smaller one")
		}
		i, *all = len(*all), append(*all, &trouble{image: digest, message: message})
	}
	if t := (*all)[i]; !slices.Contains(t.materials, m.label) {
		t.materials = append(t.materials, m.label)
	}
}

// nameOf gives an image's file, or its name and place if it is embedded.
func nameOf(image *scene.Image) string {
	if image.Name != "" && strings.HasPrefix(image.File, "images[") {
		return fmt.Sprintf("%q (%s)", image.Name, image.File)
	}
	return strconv.Quote(cmp.Or(image.File, image.Name))
}

func (all troubles) warnings() (warnings []Warning) {
	for _, t := range all {
		t.message.Place = "material " + firstFew(t.materials)
		warnings = append(warnings, t.message)
	}
	return warnings
}
