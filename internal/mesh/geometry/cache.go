package geometry

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/thor-world/thorctl/internal/base/bincode"
	"github.com/thor-world/thorctl/internal/base/parallel"
	"github.com/thor-world/thorctl/internal/scene"
	"github.com/thor-world/thorctl/meshopt"
	"github.com/thor-world/thorctl/provenance"
)

// Digest returns the hash of a primitive's vertices and indices, whatever file
// or accessor they came from.
func Digest(ctx context.Context, p *scene.Primitive) provenance.Digest {
	summary := fmt.Appendf(nil, "%d %s", p.Mode, DigestSlice(ctx, p.Indices))
	for _, attribute := range p.Attributes {
		summary = fmt.Appendf(summary, " %q %d %s", attribute.Name, attribute.Width, DigestSlice(ctx, attribute.Values))
		if attribute.Storage != (scene.Storage{}) {
			summary = fmt.Append(summary, attribute.Storage)
		}
	}
	return provenance.Sum(summary)
}

// DigestSlice hashes an array's memory in blocks, on every core. The blocks get
// SHA-256, for which arm64 has instructions too. Every platform that thorctl
// supports is little-endian.
func DigestSlice[T byte | uint32 | float32](ctx context.Context, values []T) provenance.Digest {
	var one T
	data := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(one)))
	digests := parallel.Map(ctx, len(data), 1<<20, func(lo, hi int) []byte { return new(sha256.Sum256(data[lo:hi]))[:] })
	return provenance.Sum(slices.Concat(digests...))
}

// UntexturedDigest is equal for primitives that differ only in their texture coordinates
// and tangents. It hashes corners, since texture seams split vertices.
func UntexturedDigest(ctx context.Context, p *scene.Primitive) provenance.Digest {
	stripped := *p
	stripped.Attributes = slices.DeleteFunc(slices.Clone(p.Attributes), func(a scene.Attribute) bool { return isTextureAttribute(a.Name) })
	return Digest(ctx, stripped.WithVertices(p.Indices, nil))
}

// Marshal returns g as a cache entry.
func (g *Geometry) Marshal() []byte { return bincode.Marshal(g) }

var errMalformed = errors.New("geometry: the entry is malformed")

// Unmarshal undoes Marshal, and shares the entry's memory. Another machine may have
// written the entry, so it refuses one that is not laid out as Build lays them out.
func Unmarshal(entry []byte) (*Geometry, error) {
	g, err := bincode.Unmarshal[Geometry](entry)
	if err != nil || !g.valid() {
		return nil, errMalformed
	}
	return g, nil
}

func (g *Geometry) valid() bool {
	if g.Mode != scene.Points && g.Mode != scene.Lines && g.Mode != scene.Triangles {
		return false
	}
	empty := func(s *meshopt.Stream) bool { return s.Count < 0 || s.Stride <= 0 || len(s.Data) == 0 }
	for i, level := range g.Levels {
		sharesVertices := level.Attributes == nil && i > 0 && i < len(g.Levels)-1
		ownsVertices := len(level.Attributes) > 0 && level.Attributes[0].Name == scene.Position
		if !sharesVertices && !ownsVertices || slices.ContainsFunc(g.StreamsOf(i), empty) {
			return false
		}
	}
	return true
}

// Valid reports whether a spec from a cache entry can be built.
func (s *Spec) Valid() bool {
	return s.Triangles >= 0 && s.Lattice.Side >= 0 && s.Lattice.Step == powerOfTwoAtMost(s.Lattice.Step) &&
		s.Lattice.spacing() == powerOfTwoAtMost(s.Lattice.spacing())
}
