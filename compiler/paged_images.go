package compiler

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/thor-world/thorctl/internal/base/bincode"
	"github.com/thor-world/thorctl/internal/base/parallel"
	"github.com/thor-world/thorctl/internal/format/gltf"
	"github.com/thor-world/thorctl/internal/image/texture"
	"github.com/thor-world/thorctl/internal/pages"
	"github.com/thor-world/thorctl/internal/scene"
	"github.com/thor-world/thorctl/provenance"
)

// A pagedImage is one of a world's images, with its levels.
type pagedImage struct {
	data   []byte
	digest provenance.Digest
	input  *input
	// role is nil if no material shows the image: it is an extension's, or a texture's second encoding.
	role *texture.Role
	// Only read if the cache lacks the levels, and 0 if that fails.
	width, height int

	*imageLevels
}

// imageLevels are the result of a cached step.
type imageLevels struct {
	SHA256    string
	Thumbnail []byte
	Levels    []pages.ImageLevel // from coarse to fine, each with its offset in its segment
	// Coarser is one segment of all levels but the last, if there are any.
	Coarser []pages.Segment
	// Finest has no bytes in the cache, which holds the image already. It is the same in any role.
	Finest pages.Segment
}

func (p *pagedImage) segments() []*pages.Segment {
	if len(p.Coarser) == 0 {
		return []*pages.Segment{&p.Finest}
	}
	return []*pages.Segment{&p.Coarser[0], &p.Finest}
}

func (p *pagedImage) key() *provenance.Key {
	return provenance.NewKey("image levels").Add("revision", Revision).Add("format", pages.Version).Add("image", p.digest).Add("role", p.role)
}

// buildImageLevels gives levels to the images of the templates' final materials.
func (b *build) buildImageLevels(ctx context.Context) error {
	b.pagedImages = map[scene.Span]*pagedImage{}
	byDigest, owners := map[provenance.Digest]*pagedImage{}, b.imageOwners()
	var images []*pagedImage
	for _, m := range b.texturedMaterials() {
		for i, image := range imagesOf(m.Material) {
			digest := m.Images[i]
			if byDigest[digest] == nil {
				byDigest[digest] = &pagedImage{data: image.Data, digest: digest, input: owners[digest]}
				images = append(images, byDigest[digest])
			}
			b.pagedImages[scene.SpanOf(image.Data)] = byDigest[digest]
		}
		for _, use := range m.uses {
			p := byDigest[m.digestOf(use.Image())]
			p.role = new(use.Role.SharedWith(*cmp.Or(p.role, &use.Role)))
		}
	}
	return b.loadOrBuildLevels(ctx, images)
}

// imageOwners finds the first source that has each image, or the image that it was converted from.
func (b *build) imageOwners() map[provenance.Digest]*input {
	converted := map[provenance.Digest][]provenance.Digest{}
	for _, c := range b.conversions {
		converted[c.image] = append(converted[c.image], c.digest)
	}
	owners := map[provenance.Digest]*input{}
	for _, in := range slices.Backward(b.sortedInputs()) {
		for digest := range in.images() {
			owners[digest] = in
			for _, result := range converted[digest] {
				owners[result] = in
			}
		}
	}
	return owners
}

// texelsPerTriangle says how much of an image takes about as long to give levels as a triangle takes to build.
const texelsPerTriangle = 50

func (b *build) loadOrBuildLevels(ctx context.Context, images []*pagedImage) error {
	loadEach(ctx, b.options.Cache, images, (*pagedImage).key, func(p *pagedImage, entry []byte) { b.loadLevels(ctx, p, entry) })
	missing := slices.DeleteFunc(slices.Clone(images), func(p *pagedImage) bool { return p.imageLevels != nil })
	for _, p := range missing {
		p.width, p.height, _ = texture.Size(p.data)
	}
	// The largest go first, so that none is left to finish alone.
	slices.SortStableFunc(missing, func(a, b *pagedImage) int { return cmp.Compare(b.width*b.height, a.width*a.height) })
	reports := make([]func(fraction float64), len(missing))
	for i, p := range missing {
		reports[i] = b.progress.addTask(p.width * p.height / texelsPerTriangle)
	}
	return parallel.Try(ctx, len(missing), func(i int) error {
		if err := missing[i].buildLevels(ctx); err != nil {
			return err
		}
		b.saveLevels(missing[i])
		reports[i](1)
		return nil
	})
}

func (p *pagedImage) buildLevels(ctx context.Context) (err error) {
	made := texture.NoLevels(texture.Role{})
	if p.role != nil {
		made, err = texture.MakeLevels(ctx, p.data, *p.role)
	}
	if err != nil {
		return err
	}
	p.imageLevels = &imageLevels{SHA256: imageSHA256(p.data), Thumbnail: made.Thumbnail, Finest: p.finestSegment(ctx)}
	var members [][]byte
	offset := 0
	for _, level := range made.Coarser {
		member := pages.Wrap(level.Data)
		mime, _ := texture.MIMEType(level.Data)
		p.Levels = append(p.Levels, pages.ImageLevel{Width: level.Width, Height: level.Height, MIME: mime, Place: pages.Place{Offset: offset}, Length: len(member)})
		members = append(members, member)
		offset += len(member)
	}
	if members != nil {
		p.Coarser = []pages.Segment{pages.NewSegment(ctx, members)}
	}
	p.Levels = append(p.Levels, pages.ImageLevel{Width: p.width, Height: p.height, Length: p.Finest.Size})
	return nil
}

func (p *pagedImage) finestSegment(ctx context.Context) pages.Segment {
	return pages.NewSegment(ctx, [][]byte{pages.Wrap(p.data)})
}

func (b *build) saveLevels(p *pagedImage) {
	if b.options.Cache == nil {
		return
	}
	saved := *p.imageLevels
	saved.Coarser = b.saveSegments(saved.Coarser)
	saved.Finest.Data = nil
	b.options.Cache.Put(p.key(), bincode.Marshal(&saved))
}

func (b *build) loadLevels(ctx context.Context, p *pagedImage, entry []byte) {
	levels, err := bincode.Unmarshal[imageLevels](entry)
	if err != nil || !levels.valid() || !b.loadSegments(ctx, levels.Coarser) {
		return
	}
	if finest := &levels.Finest; !finest.IsPack() || b.options.HasPack == nil || !b.options.HasPack(finest.Digests.BLAKE3) {
		levels.Finest = p.finestSegment(ctx)
	}
	if levels.Finest.Size == levels.Levels[len(levels.Levels)-1].Length {
		p.imageLevels = levels
	}
}

// valid reports whether the coarser levels fill their segment. Another machine may have written the entry.
func (l *imageLevels) valid() bool {
	if len(l.Levels) == 0 || len(l.Coarser) != min(len(l.Levels)-1, 1) {
		return false
	}
	end := 0
	for _, level := range l.Levels[:len(l.Levels)-1] {
		if level.Offset != end || level.Length <= 0 {
			return false
		}
		end += level.Length
	}
	_, _, err := texture.Size(l.Thumbnail)
	return err == nil && (len(l.Coarser) == 0 || end == l.Coarser[0].Size)
}

// pageImages returns the levels of each of the writer's images.
func (f *pagedFile) pageImages(ctx context.Context) ([]*pagedImage, error) {
	byDigest := map[provenance.Digest]*pagedImage{}
	for _, p := range f.pagedImages {
		byDigest[p.digest] = p
	}
	var images, attached []*pagedImage
	for _, data := range f.writer.ImageData() {
		p := f.pagedImages[scene.SpanOf(data)]
		if p == nil { // an extension has added it
			p = &pagedImage{data: data, digest: provenance.Sum(data), input: f.inputs[""]}
			p = cmp.Or(byDigest[p.digest], p)
		}
		if p.imageLevels == nil {
			attached = append(attached, p)
		}
		images = append(images, p)
	}
	return images, f.loadOrBuildLevels(ctx, attached)
}

// indexImages lists each image's levels in its extras, and leaves its thumbnail in its place.
func (f *pagedFile) indexImages(images []*pagedImage) {
	for i, p := range images {
		image, levels := &f.writer.Images[i], slices.Clone(p.Levels)
		last := len(levels) - 1
		for n := range levels[:last] {
			at := f.layout.PlaceOf(&p.Coarser[0])
			levels[n].Place = pages.Place{Pack: at.Pack, Offset: at.Offset + levels[n].Offset}
		}
		levels[last].MIME, levels[last].Place = image.MIME, f.layout.PlaceOf(&p.Finest)
		image.Extras = mergeExtras(image.Extras, map[string]any{"sha256": p.SHA256, "levels": levels})
		image.MIME, _ = texture.MIMEType(p.Thumbnail)
		f.writer.ImageData()[i] = p.Thumbnail
	}
	removeImageExtensions(&f.writer.Document)
}

// removeImageExtensions has each texture name one image as its source, since no extension
// allows the format of a thumbnail. That is the image that [texture.Use.Image] chooses.
func removeImageExtensions(doc *gltf.Document) {
	for _, extension := range texture.Extensions() {
		for i := range doc.Textures {
			t := &doc.Textures[i]
			var offered gltf.TextureSource
			_ = json.Unmarshal(t.Extensions[extension], &offered) // an absent one offers nothing
			t.Source = cmp.Or(t.Source, offered.Source)
			delete(t.Extensions, extension)
		}
		isRemoved := func(name string) bool { return name == extension }
		doc.ExtensionsUsed = slices.DeleteFunc(doc.ExtensionsUsed, isRemoved)
		doc.ExtensionsRequired = slices.DeleteFunc(doc.ExtensionsRequired, isRemoved)
	}
}
