package catalog

import (
	"context"
	"slices"
	"strings"

	"github.com/thor-world/thorctl/compiler"
	"github.com/thor-world/thorctl/internal/procthor"
	"github.com/thor-world/thorctl/internal/render"
	"github.com/thor-world/thorctl/internal/world/manifest"
	"github.com/thor-world/thorctl/provenance"
)

const notice = "Converted from AI2-THOR for MuJoCo, and simplified for the browser. Geometry and physics are not identical to AI2-THOR's."

// A renderedCard is a house's card, and the thumbnail that it names.
type renderedCard struct {
	Card      procthor.Card
	Thumbnail procthor.File
}

func (b *builder) buildIndex(ctx context.Context) error {
	cameras, err := b.tree.Cameras()
	if err != nil {
		return err
	}
	camerasText, err := procthor.ReadDocument(b.tree.Path(procthor.CamerasName))
	if err != nil {
		return err
	}
	byID := map[string]procthor.HouseCamera{}
	for _, c := range cameras.Houses {
		byID[c.ID] = c
	}
	for _, h := range b.houses {
		if err := b.checkCamera(byID[h.ID], h); err != nil {
			return err
		}
	}
	cards := make([]renderedCard, len(b.houses))
	renderer := render.New(render.DefaultMemory / 2)
	err = b.forEach(ctx, "drawing thumbnails", len(b.houses), func(i int) (err error) {
		h := b.houses[i]
		view := byID[h.ID].Camera
		cards[i], err = cachedStep(b, stepKey("portrait", b.filesAt(h.dependencies)...).Add("id", h.ID).Add("camera", view),
			func(p renderedCard) bool { return b.isCurrent(p.Thumbnail) },
			func() (renderedCard, error) { return b.renderCard(ctx, renderer, h, view) })
		return err
	})
	if err != nil {
		return err
	}
	input := provenance.File{Name: procthor.CamerasName, Digests: provenance.SumBoth(ctx, camerasText)}
	if err := b.publishCanonical(ctx, procthor.RegistryName, b.registry(cards), input); err != nil {
		return err
	}
	return b.publishCanonical(ctx, procthor.IndexName, b.indexOf(cards), input)
}

func (b *builder) renderCard(ctx context.Context, renderer *render.Renderer, h house, view procthor.Camera) (p renderedCard, err error) {
	plan, err := b.readPlan(h)
	if err != nil {
		return p, err
	}
	built, err := b.loadWorld(ctx, h)
	if err != nil {
		return p, err
	}
	m, err := manifest.Parse(b.tree.Path(h.World()), built.Manifest())
	if err != nil {
		return p, err
	}
	p.Card = procthor.Card{
		ID: h.ID, Title: "House " + strings.TrimPrefix(h.ID, "test_"), World: h.World(), Thumbnail: h.Thumbnail(), Camera: view,
		Joints: len(m.Rig.Controls), Triangles: m.TrianglesDrawn,
	}
	p.Card.Rooms, p.Card.Area = plan.Rooms()
	for _, body := range m.Rig.Bodies {
		if body.Label != nil && body.Label.Object == body.Name {
			p.Card.Objects++
		}
	}
	picture, err := renderer.Draw(ctx, built, thumbnailRequest(view))
	if err == nil {
		p.Thumbnail, err = b.writeIfChanged(ctx, h.Thumbnail(), picture.JPEG(ctx))
	}
	return p, err
}

func (c *Catalog) indexOf(cards []renderedCard) procthor.Index {
	index := procthor.Index{
		Schema: procthor.IndexSchema, Revision: compiler.Revision, Versions: c.lock.Versions, Registry: procthor.RegistryName,
		Sources:   procthor.Sources{Credit: c.lock.Credit, Upstream: c.lock.Upstream.URL, Archives: len(c.lock.Archives), Verified: c.lock.Unverified() == 0, Notice: notice},
		Inventory: procthor.Inventory{Houses: len(c.houses), Files: len(c.files)},
	}
	inventory, capabilities := &index.Inventory, &index.Capabilities
	for _, f := range c.files {
		inventory.Bytes += f.Size
		if isMesh(f) {
			inventory.Meshes++
		} else if isTexture(f) {
			inventory.Textures++
		}
	}
	capabilities.Textures = inventory.Textures > 0
	for _, p := range cards {
		index.Houses = append(index.Houses, p.Card)
		capabilities.Geometry = capabilities.Geometry || p.Card.Triangles > 0
		capabilities.Labels = capabilities.Labels || p.Card.Objects > 0
		capabilities.Joints = capabilities.Joints || p.Card.Joints > 0
	}
	return index
}

func (c *Catalog) registry(cards []renderedCard) procthor.Registry {
	registry := procthor.Registry{Schema: procthor.RegistrySchema, Files: c.sorted}
	for i, h := range c.houses {
		registry.Houses = append(registry.Houses, procthor.RegistryEntry{House: h.House, Dependencies: h.dependencies, Thumbnail: cards[i].Thumbnail})
	}
	return registry
}

// dependencyIndices returns the numbers of those of a house's files that have one, each once and in order.
func (c *Catalog) dependencyIndices(h house, indexOf map[string]int) []int {
	used := []int{}
	for _, i := range h.dependencies {
		if n, ok := indexOf[c.sorted[i].Path]; ok {
			used = append(used, n)
		}
	}
	slices.Sort(used)
	return slices.Compact(used)
}
