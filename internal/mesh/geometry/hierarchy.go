package geometry

import (
	"context"
	"math"
	"slices"

	"github.com/thor-world/thorctl/internal/base/memory"
	"github.com/thor-world/thorctl/internal/base/parallel"
	"github.com/thor-world/thorctl/internal/base/vecmath"
	"github.com/thor-world/thorctl/internal/pages"
	"github.com/thor-world/thorctl/internal/scene"
)

// A mesh is cut into groups. Each is stored as pages, and simplified with its border locked.
// The results make up a coarser mesh, whose groups straddle the old borders, and so on. A page
// is what one group has of the result of one finer group. See Cignoni, Ganovelli, Gobbetti,
// Marton, Ponchio and Scopigno, "Batched Multi Triangulation", 2005.

// The most triangles, lines or points in each.
const (
	pageSize  = 2048
	groupSize = 11000
	rootSize  = 48
)

const (
	// reduction is how many times smaller a group becomes. The paper halves it. With a quarter,
	// all the coarser pages add only a third to a build, to a pack and to a download.
	reduction = 4
	// A mesh that keeps more than this share through a round is not worth another, and ends in nothing.
	maxKept = 0.8

	segmentBytes = 16 << 20 // which every static host takes as one file
	batchSize    = 128      // groups whose results are in the heap at once
)

// Hierarchy is a primitive as groups of pages. It has no Root if the primitive draws nothing.
type Hierarchy struct {
	Format     pages.Format
	Targets    int // morph targets, of which the Format may have left some out
	Triangles  int
	Degenerate int // as in a Geometry
	Box        pages.Box
	UVLengths  []float64
	Root       []byte
	Segments   []pages.Segment
}

// Outline returns a Geometry that has the mesh's size, and no vertices.
func (h *Hierarchy) Outline(spec *Spec) *Geometry {
	g := &Geometry{Mode: h.Format.Mode, Scale: spec.Scale(), Degenerate: h.Degenerate}
	if h.Root != nil {
		g.Levels = []Level{{Triangles: h.Triangles, Min: h.Box.Min.Float64().Array(), Max: h.Box.Max.Float64().Array()}}
	}
	return g
}

// A Pager builds a primitive's Hierarchy.
type Pager struct {
	*Hierarchy
	spec   *Spec
	whole  *piece
	alike  []uint32 // see firstAlike
	poses  []scene.Deformation
	shared map[vecmath.Vec3f]Sharing // with other primitives, by lattice point

	members [][]byte // of the segment that is being filled
	filled  int
	advance func(primitives int) // reports progress
}

// Pager returns a builder of pages, which have only the attributes that are read. Call it
// before Build. Neither disturbs the other.
func (w *Welded) Pager() *Pager {
	p := &Pager{
		Hierarchy: &Hierarchy{Format: pages.Format{Mode: w.mode}, Triangles: w.triangles, Degenerate: w.spec.Triangles - w.triangles, Box: vecmath.EmptyBox[float32]()},
		spec:      w.spec, poses: w.motion.poses, shared: map[vecmath.Vec3f]Sharing{},
		whole: &piece{new(*w.vertices), w.mesh.Indices}, alike: w.alike,
	}
	for _, f := range w.vertices.formats {
		target, _ := scene.SplitTarget(f.Name)
		p.Targets = max(p.Targets, target+1)
	}
	for v, isShared := range w.mesh.LockBorder {
		if w.mesh.Lock[v] {
			p.shared[vecmath.At(w.vertices.steps, v)] = Joined
		} else if isShared {
			p.shared[vecmath.At(w.vertices.steps, v)] = touching
		}
	}
	return p
}

// A tier is the whole mesh at one level of detail.
type tier struct {
	*piece
	sources  []pages.Source // the groups of the tier below; none at full detail
	sourceOf []uint32       // by primitive, in rising order
}

// Build tells progress the share of the work that is done. p cannot be used afterwards.
func (p *Pager) Build(ctx context.Context, progress func(share float64)) (h *Hierarchy, err error) {
	t := &tier{piece: take(&p.whole)}
	t.vertices = t.vertices.withOnly(ctx, p.spec.IsRead)
	if alike := take(&p.alike); alike != nil {
		t.indices = parallel.Gather(ctx, alike, 1, t.indices)
	}
	p.Format.Attributes = t.vertices.pageAttributes()
	total, done := p.primitivesOf(t.piece), 0
	if total == 0 {
		return p.Hierarchy, nil
	}
	p.advance = func(primitives int) {
		done += primitives
		progress(min(float64(done)/float64(total+total/(reduction-1)), 1))
	}
	p.UVLengths = p.uvLengths(ctx, t.piece)

	for count := total; count > rootSize; {
		t, err = p.coarsen(ctx, t)
		if err != nil {
			return nil, err
		}
		if float64(p.primitivesOf(t.piece)) > maxKept*float64(count) {
			p.closeSegment(ctx)
			p.Root = p.Format.Encode(p.emptyRoot(t.sources))
			return p.Hierarchy, nil
		}
		count = p.primitivesOf(t.piece)
	}
	p.closeSegment(ctx)
	root := &p.groupsOf(ctx, t)[0]
	stored, err := p.paginate(ctx, root, p.extract(ctx, t, root))
	if err != nil {
		return nil, err
	}
	p.includeFullDetail(stored)
	p.Root = p.Format.Encode(stored)
	return p.Hierarchy, nil
}

// includeFullDetail extends the Hierarchy's box.
func (p *Pager) includeFullDetail(g *pages.Group) {
	for i := range g.Pages {
		if g.Pages[i].Source == pages.FullDetail {
			p.Box = p.Box.Union(g.Pages[i].Box)
		}
	}
}

// coarsen stores a tier's groups, and returns the tier that they are simplified into.
func (p *Pager) coarsen(ctx context.Context, fine *tier) (*tier, error) {
	coarse := new(tier)
	var parts []*piece
	var counts []int
	for batch := range slices.Chunk(p.groupsOf(ctx, fine), batchSize) {
		stored, members := make([]*pages.Group, len(batch)), make([][]byte, len(batch))
		results := make([]simplified, len(batch))
		if err := parallel.Try(ctx, len(batch), func(i int) (err error) {
			part := p.extract(ctx, fine, &batch[i])
			stored[i], err = p.paginate(ctx, &batch[i], part)
			if err != nil {
				return err
			}
			members[i] = p.Format.Encode(stored[i])
			results[i], err = p.simplify(ctx, part)
			return err
		}); err != nil {
			return nil, err
		}
		pieces := make([]*piece, len(batch))
		for i, result := range results {
			source := p.sourceOf(stored[i], result)
			source.Location = p.store(ctx, members[i])
			coarse.sources = append(coarse.sources, source)
			pieces[i] = result.piece
			counts = append(counts, p.primitivesOf(result.piece))
			p.includeFullDetail(stored[i])
			p.advance(int(source.Primitives))
		}
		parts = append(parts, concat(pieces))
	}
	coarse.piece = concat(parts)
	coarse.sourceOf = memory.Make[uint32](p.primitivesOf(coarse.piece))[:0]
	for source, count := range counts {
		for range count {
			coarse.sourceOf = append(coarse.sourceOf, uint32(source))
		}
	}
	return coarse, nil
}

// sourceOf adds a group's error to that of its pages, which by the triangle inequality
// bounds the distance from the full mesh. Its Outputs wait for the next tier's groups.
func (p *Pager) sourceOf(g *pages.Group, result simplified) pages.Source {
	box, units := vecmath.Bounds(result.vertices.steps), float32(p.unitsPerStep())
	source := pages.Source{Box: pages.Box{Min: box.Min.Scale(units), Max: box.Max.Scale(units)}}
	for i := range g.Pages {
		source.Box = source.Box.Union(g.Pages[i].Box)
		source.Primitives += uint32(p.Format.Primitives(&g.Pages[i].PageHeader))
	}
	var inherited float32
	for _, finer := range g.Sources {
		source.Box = source.Box.Union(finer.Box)
		inherited = max(inherited, finer.Error)
	}
	source.Error = roundUp(max(float64(inherited)+float64(result.distance*p.unitsPerStep()), result.drift*p.unitsPerStep()))
	return source
}

// roundUp also keeps an error above 0, which would mean that no detail is lost.
func roundUp(x float64) float32 {
	return math.Nextafter32(float32(min(x, math.MaxFloat32/2)), math.MaxFloat32)
}

// emptyRoot gives each source one empty page, which is as far from the mesh as that is wide.
func (p *Pager) emptyRoot(sources []pages.Source) *pages.Group {
	root := &pages.Group{Sources: sources}
	diagonal := roundUp(p.Box.Max.Float64().Sub(p.Box.Min.Float64()).Len())
	for i := range sources {
		sources[i].Error, sources[i].Outputs = max(sources[i].Error, diagonal), 1
		header := pages.PageHeader{Box: sources[i].Box, Source: int32(i)}
		root.Pages = append(root.Pages, pages.Page{PageHeader: header, Streams: make([][]byte, len(p.Format.Attributes)+1)})
	}
	return root
}

// store appends a group to the segments.
func (p *Pager) store(ctx context.Context, stored []byte) pages.Location {
	if p.filled+len(stored) > segmentBytes {
		p.closeSegment(ctx)
	}
	at := pages.Location{Segment: uint32(len(p.Segments)), Offset: uint32(p.filled), Length: uint32(len(stored))}
	p.members = append(p.members, stored)
	p.filled += len(stored)
	return at
}

func (p *Pager) closeSegment(ctx context.Context) {
	if len(p.members) > 0 {
		p.Segments = append(p.Segments, pages.NewSegment(ctx, take(&p.members)))
		p.filled = 0
	}
}
