package compiler

import (
	"context"
	"fmt"
	"slices"

	"github.com/thor-world/thorctl/internal/base/bincode"
	"github.com/thor-world/thorctl/internal/base/diag"
	"github.com/thor-world/thorctl/internal/base/limit"
	"github.com/thor-world/thorctl/internal/mesh/geometry"
	"github.com/thor-world/thorctl/internal/pages"
	"github.com/thor-world/thorctl/provenance"
)

// A shape's pages are a cached step of their own, since `compile -o` has no need of them.
// A segment that is a whole pack has its own entry, which need not be read if the caller has the pack.

func (s *shape) pagesKey() *provenance.Key {
	return provenance.NewKey("pages").Add("revision", Revision).Add("format", pages.Version).Add("spec", s.spec)
}

func packKey(digest provenance.Digest) *provenance.Key {
	return provenance.NewKey("pack").Add("bytes", digest)
}

func (b *build) loadPages(ctx context.Context) {
	loadEach(ctx, b.options.Cache, b.shapes, (*shape).pagesKey, func(s *shape, entry []byte) {
		h, err := bincode.Unmarshal[geometry.Hierarchy](entry)
		if err == nil && h.Format.Valid() && b.loadSegments(ctx, h.Segments) {
			s.paged = h
		}
	})
}

// loadSegments fills in what saveSegments left out, and reports whether all is there.
func (b *build) loadSegments(ctx context.Context, segments []pages.Segment) bool {
	var missing []*pages.Segment
	for i := range segments {
		if s := &segments[i]; s.IsPack() && (b.options.HasPack == nil || !b.options.HasPack(s.Digests.BLAKE3)) {
			missing = append(missing, s)
		} else if !s.IsPack() && len(s.Data) != s.Size {
			return false
		}
	}
	loadEach(ctx, b.options.Cache, missing, func(s *pages.Segment) *provenance.Key { return packKey(s.Digests.BLAKE3) }, func(s *pages.Segment, entry []byte) {
		if provenance.Sum(entry) == s.Digests.BLAKE3 { // another machine may have written it
			s.Data = entry
		}
	})
	return every(missing, func(s *pages.Segment) bool { return s.Data != nil })
}

// saveSegments gives each segment that is a pack an entry, and returns copies without those bytes.
func (b *build) saveSegments(segments []pages.Segment) []pages.Segment {
	segments = slices.Clone(segments)
	for i := range segments {
		if s := &segments[i]; s.IsPack() {
			b.options.Cache.Put(packKey(s.Digests.BLAKE3), s.Data)
			s.Data = nil
		}
	}
	return segments
}

func (b *build) buildPages(ctx context.Context, s *shape, pager *geometry.Pager, report func(fraction float64)) (err error) {
	s.paged, err = pager.Build(ctx, report)
	if err != nil {
		return err
	}
	report(1)
	if b.options.Cache != nil {
		saved := *s.paged
		saved.Segments = b.saveSegments(saved.Segments)
		b.options.Cache.Put(s.pagesKey(), bincode.Marshal(&saved))
	}
	return nil
}

// triangles counts each shape once, as its source has it.
func (b *build) triangles() (count int64) {
	for _, s := range b.shapes {
		count += int64(s.spec.Triangles)
	}
	return count
}

// checkWorldFileSize gives up the world file, with a warning, if it would be too large and pages can stand in for it.
func (b *build) checkWorldFileSize() {
	triangles := b.triangles()
	tooLarge := b.withPages && triangles > limit.WorldFileTriangles
	b.onlyPages = tooLarge || b.withPages && b.options.OnlyPages
	if tooLarge {
		b.warnings = append(b.warnings, diag.Message{
			Code: "no-world-file", File: b.recipe.Source.File,
			Text: fmt.Sprintf("%d triangles are too many for one GLB that a loader could open, so this world has only its pages and manifest", triangles),
			Fix:  "`stream`, `render` and `export --site` use those; `compile -o FILE.glb` writes one file all the same, of up to 4 GiB",
		})
	}
}
