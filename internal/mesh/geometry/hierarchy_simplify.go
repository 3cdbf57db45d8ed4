package geometry

import (
	"context"
	"math"
	"slices"

	"github.com/thor-world/thorctl/internal/base/vecmath"
	"github.com/thor-world/thorctl/internal/scene"
	"github.com/thor-world/thorctl/lod"
)

// A simplified group takes the place of its pages. Its errors are from those, in steps.
type simplified struct {
	*piece
	distance, drift float64
}

// simplify leaves lines as they are, and likewise triangles that would all go.
func (p *Pager) simplify(ctx context.Context, fine *extract) (result simplified, err error) {
	switch p.Format.Mode {
	case scene.Points:
		result, err = p.thinPoints(ctx, fine.piece)
	case scene.Triangles:
		result, err = p.collapse(ctx, fine)
	case scene.Lines:
	}
	if result.piece == nil || p.primitivesOf(result.piece) == 0 {
		return simplified{piece: fine.piece}, err
	}
	// The measurement resolves a two-millionth of the group.
	result.distance += float64(vecmath.Bounds(fine.vertices.steps).LongestSide() / (1 << 21))
	return result, err
}

// pageNormalWeight is below that of a level, which is drawn whatever its error. A page is chosen by
// the larger of its distance and its drift, and at the usual weight the first is three times the second.
const pageNormalWeight = 1.0 / 3

func (p *Pager) collapse(ctx context.Context, fine *extract) (simplified, error) {
	primitive := p.primitive(fine.piece)
	indices, kept := WeldTriangles(ctx, primitive, fine.vertices.steps, fine.vertices.rows, fine.vertices.stride)
	v := fine.vertices.gather(ctx, kept)
	mesh := &lod.Mesh{
		Positions: v.steps, Indices: indices, Attributes: AttributesForLOD(ctx, primitive, kept, p.spec),
		LockBorder: make([]bool, len(kept)), Lock: make([]bool, len(kept)),
	}
	for i := range mesh.Attributes {
		mesh.Attributes[i].Weight = pageNormalWeight
	}
	for n, old := range kept {
		at := vecmath.At(v.steps, n)
		mesh.LockBorder[n] = p.shared[at] != unshared
		mesh.Lock[n] = p.shared[at] == Joined || fine.locked[old]
	}
	if slices.ContainsFunc(primitive.Attributes, movesVertices) {
		mesh.Poses = motion{withOnlyMotion(primitive).WithVertices(kept, nil), p.poses}.inSteps(ctx, p.spec.Lattice, v.steps)
	}

	count := len(indices) / 3
	target := max(min(withRoomFor(lockedPoints(mesh), count/reduction), count*2/3), rootSize/2)
	level, err := p.reduce(ctx, mesh, target)
	if err == nil && float64(len(level.Indices)/3) > maxKept*float64(count) && releaseSeams(mesh) {
		level, err = p.reduce(ctx, mesh, target)
		// A triangle may now span two charts, and be wrong all over.
		level.Drift = max(level.Drift, meanEdge(v.steps, indices, len(level.Indices)/3))
	}
	if level.Fitted != nil {
		return simplified{&piece{v.fitted(ctx, level.Fitted), level.Indices}, level.Error, level.Drift}, err
	}
	indices, used := renumber(level.Indices)
	return simplified{&piece{v.gather(ctx, used), indices}, level.Error, level.Drift}, err
}

func (p *Pager) reduce(ctx context.Context, mesh *lod.Mesh, triangles int) (lod.Level, error) {
	target := lod.Target{Triangles: triangles, MaxError: math.Inf(1), Fit: true}
	levels, err := lod.Chain(ctx, mesh, []lod.Target{target}, lod.Options{Lattice: p.spec.Lattice.stepsApart(), MeasureDrift: true})
	if err != nil {
		return lod.Level{}, err
	}
	return levels[0], nil
}

// releaseSeams lets collapses cross a mesh's seams, at a cost for those of textures. It reports whether it can have any.
func releaseSeams(mesh *lod.Mesh) (released bool) {
	var attributes []lod.Attribute
	for _, a := range mesh.Attributes {
		released = released || a.Kind == lod.TexCoord || a.Kind == lod.Label
		if a.Kind == lod.TexCoord {
			a.Kind = lod.Color
		}
		if a.Kind != lod.Label {
			attributes = append(attributes, a)
		}
	}
	mesh.Attributes = attributes
	return released
}

// meanEdge returns about how long the edges are if so many triangles cover a surface.
func meanEdge(positions []float32, indices []uint32, triangles int) float64 {
	var area float64
	for t := range len(indices) / 3 {
		area += triangleAt(positions, indices, t).area()
	}
	return math.Sqrt(2 * area / float64(max(triangles, 1)))
}

// thinPoints keeps one of every few neighbouring points.
func (p *Pager) thinPoints(ctx context.Context, fine *piece) (simplified, error) {
	var distance float64
	clusters, err := lod.Split(ctx, fine.vertices.steps, p.asTriangles(fine), reduction)
	at := func(v uint32) vecmath.Vec3 { return vecmath.At(fine.vertices.steps, int(v)).Float64() }
	kept := make([]uint32, len(clusters))
	for i, cluster := range clusters {
		kept[i] = cluster[len(cluster)/2]
		for _, v := range cluster {
			distance = max(distance, at(v).Sub(at(kept[i])).Len())
		}
	}
	return simplified{piece: &piece{vertices: fine.vertices.gather(ctx, kept)}, distance: distance}, err
}
