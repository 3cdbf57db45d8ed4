// Package lod builds levels of detail: chains of ever coarser triangle meshes,
// made by quadric-driven edge collapse, each with its measured Hausdorff distance
// from the original. It takes and returns arrays, and knows no file format.
//
// It works on as many cores as GOMAXPROCS allows, and its results are the same
// on any machine and for any number of cores. Calls may run side by side, also
// on one mesh.
package lod

//go:generate go run ../scripts/vectorize .

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/thor-world/thorctl/internal/base/parallel"
	"github.com/thor-world/thorctl/internal/mesh/morton"
)

// Mesh is an indexed triangle list. Vertices at exactly the same position are
// one point of the surface, whatever their attributes, unless a pose parts them.
// It must have fewer than 2²⁸ vertices and 2³⁰ triangles.
type Mesh struct {
	Positions  []float32 // x, y, z of each vertex, all finite
	Indices    []uint32  // three vertices for each triangle
	Attributes []Attribute

	// Poses are other values of Positions, for a mesh that a skin or morph targets
	// deform. A level keeps its shape in each of them, and has the error of the worst.
	// Time and memory grow with their number. Such a mesh is never fitted.
	Poses [][]float32

	// LockBorder, if not nil, has an entry for each vertex. A marked vertex that
	// lies on an open border, or on the rim of a two-sided sheet, stays in every
	// level, where it is, so that the mesh still meets whatever shares that border.
	LockBorder []bool
	// Lock is the same for vertices that stay wherever they are, such as those
	// that another mesh's border stands on.
	Lock []bool
}

// Attribute is Width values for each vertex.
type Attribute struct {
	Kind   Kind
	Width  int // 3 for a Normal, 2 for a TexCoord, and otherwise from 1 to 1024
	Values []float32

	// Tolerance is the largest difference between two vertices at one position
	// that is noise, and not a seam. Only a TexCoord and a Label use it.
	Tolerance float32
	// Weight scales what a change costs, against one of the shape. Only a Normal uses it, and 0 means 1.
	Weight float32
}

// Kind says how much an attribute matters, and whether its seams may be crossed.
type Kind int

// The kinds of attribute.
const (
	Normal   Kind = iota // unit vectors; a collapse may cross a crease, at a cost
	Color                // channels from 0 to 1; a collapse may cross a colour edge, at a cost
	TexCoord             // u and v; texture deviation has a cost, and seams are kept
	Label                // anything else; it has no cost, but seams are kept
)

// Target describes a level to build. Neither number may be negative. A MaxError
// of 0 is a limit too: it allows only collapses that leave the surface in place.
type Target struct {
	Triangles int     // reduce to at most this many,
	MaxError  float64 // unless the measured error would pass this; +Inf for no limit

	// Fit lets the level move its vertices, and turn or split their normals, to follow
	// the original more closely. It can then no longer share the original's vertices.
	// Such a level also takes more time over its collapses, for a lower Error.
	Fit bool
}

// Options tune Chain. The zero value is a good choice.
type Options struct {
	// Lattice, if positive, is a step to whose multiples fitting moves vertices,
	// as far as the mesh's box allows. For a mesh that is on that lattice, the
	// error is then measured on the numbers that will be stored.
	Lattice float32

	// ChunkTriangles, if positive, lowers the size of a unit of work, which by
	// default grows with the mesh. Another size gives other triangles.
	ChunkTriangles int

	// KeepTopology keeps every hole, handle and connected component, so that a
	// manifold stays one. Otherwise small ones go when that adds the least error.
	KeepTopology bool

	// MinReduction, from 0 to 1, spares the work on levels that are not worth keeping. One that misses
	// its count, and would remove less than this share of the triangles of the last level that was
	// built, has only an Obstacle. It is built all the same if it is fitted and that level was not.
	MinReduction float64

	// Thin lets any level thin an aggregate, such as leaves or gravel: it drops most of the
	// many small components, and enlarges the rest to keep their area. Such a level is
	// fitted, whatever its Target says. A chain whose targets all ask for Fit thins in
	// any case, and one with KeepTopology or Poses never does.
	Thin bool

	// MeasureDrift asks for each level's Drift.
	MeasureDrift bool

	// Progress, if not nil, is called now and then, on the caller's goroutine,
	// with about the share of the work that is done. After the last level that is 1.
	Progress func(share float64)
}

// Level is the outcome of one Target.
type Level struct {
	// Indices name vertices of the original mesh, unless the level was fitted.
	Indices []uint32
	// Fitted holds the level's own vertices, which Indices then name. It is nil if the level is the
	// whole mesh, if that has poses, or if the target did not ask for them and nothing was thinned.
	Fitted *Vertices

	// Error is the largest distance found from the level to the original or back,
	// at rest or in any pose. It is in the units of the positions, and good to a
	// two-millionth of the longest side of the box around them all.
	// It is a measurement and not a proven bound. It never falls
	// along a chain, and passes MaxError only in a level that has the triangles
	// of the one before.
	Error float64
	// Drift estimates, as a length like Error, how far normals, colours and textures have
	// strayed from the original's. It is 0 unless Options.MeasureDrift is set.
	Drift float64
	// Obstacle says what kept the level above its triangle count.
	Obstacle Obstacle
}

// Vertices are a fitted level's vertices.
type Vertices struct {
	Source    []uint32  // the original vertex that has each one's other attributes
	Positions []float32 // x, y, z
	Normals   []float32 // x, y, z of the mesh's last Normal attribute; nil if it has none
}

// Obstacle is what blocks most of the vertices that a level could not remove.
type Obstacle string

// The obstacles. A level that reached its triangle count has none.
const (
	ErrorLimit    Obstacle = "error limit"
	Seams         Obstacle = "texture seams"
	LabelSeams    Obstacle = "attribute seams" // between values of a Label, where texture coordinates have none
	LockedBorders Obstacle = "locked borders"
	Topology      Obstacle = "topology" // any further collapse would flip a triangle or erase part of the surface
)

// maxMeshTriangles keeps the number of every corner below none.
const maxMeshTriangles = 1<<30 - 1

func validate(ctx context.Context, mesh *Mesh, targets []Target, options Options) error {
	for i, target := range targets {
		if target.Triangles < 0 || !(target.MaxError >= 0) {
			return fmt.Errorf("lod: target %d cannot have %d triangles within an error of %v", i, target.Triangles, target.MaxError)
		}
	}
	switch {
	case options.Lattice < 0 || !finite(options.Lattice):
		return fmt.Errorf("lod: Lattice cannot be %v", options.Lattice)
	case !(options.MinReduction >= 0 && options.MinReduction <= 1):
		return fmt.Errorf("lod: MinReduction cannot be %v", options.MinReduction)
	case options.ChunkTriangles < 0:
		return fmt.Errorf("lod: ChunkTriangles cannot be %d", options.ChunkTriangles)
	case mesh == nil:
		return errors.New("lod: the mesh is nil")
	}
	return mesh.validate(ctx)
}

func (m *Mesh) validate(ctx context.Context) error {
	if err := validateTriangles(ctx, m.Positions, m.Indices); err != nil {
		return err
	}
	count := len(m.Positions) / 3
	switch {
	case count >= morton.MaxVertices:
		return fmt.Errorf("lod: a mesh of %d vertices is too large", count)
	case m.LockBorder != nil && len(m.LockBorder) != count:
		return fmt.Errorf("lod: LockBorder has %d entries for %d vertices", len(m.LockBorder), count)
	case m.Lock != nil && len(m.Lock) != count:
		return fmt.Errorf("lod: Lock has %d entries for %d vertices", len(m.Lock), count)
	}
	for i, pose := range m.Poses {
		if len(pose) != len(m.Positions) || validatePositions(pose) != nil {
			return fmt.Errorf("lod: pose %d must have a finite position for each of %d vertices", i, count)
		}
	}
	for i, a := range m.Attributes {
		if err := a.validate(count); err != nil {
			return fmt.Errorf("lod: attribute %d %w", i, err)
		}
	}
	return nil
}

// maxWidth is far above the widest real attribute, a matrix of sixteen values.
const maxWidth = 1 << 10

func (a *Attribute) validate(vertices int) error {
	switch {
	case a.Kind < Normal || a.Kind > Label:
		return fmt.Errorf("has the unknown kind %d", a.Kind)
	case a.Width < 1 || a.Width > maxWidth || a.Kind == Normal && a.Width != 3 || a.Kind == TexCoord && a.Width != 2:
		return fmt.Errorf("cannot have a width of %d", a.Width)
	case len(a.Values) != vertices*a.Width:
		return fmt.Errorf("has %d values for %d vertices of width %d", len(a.Values), vertices, a.Width)
	case a.Weight < 0 || !(a.Weight <= 1e3):
		return fmt.Errorf("cannot have a weight of %v", a.Weight)
	case !(a.Tolerance >= 0):
		return fmt.Errorf("cannot have a tolerance of %v", a.Tolerance)
	}
	return nil
}

func validateTriangles(ctx context.Context, positions []float32, indices []uint32) error {
	switch {
	case len(positions)%3 != 0 || len(indices)%3 != 0:
		return errors.New("lod: positions and indices must come in threes")
	case len(indices)/3 > maxMeshTriangles:
		return fmt.Errorf("lod: a mesh of %d triangles is too large", len(indices)/3)
	}
	return parallel.Try(ctx, 2, func(part int) error {
		if part == 0 {
			return validateIndices(indices, len(positions)/3)
		}
		return validatePositions(positions)
	})
}

func validateIndices(indices []uint32, vertices int) error {
	for i, v := range indices {
		if uint(v) >= uint(vertices) {
			return fmt.Errorf("lod: triangle %d names vertex %d of %d", i/3, v, vertices)
		}
	}
	return nil
}

func validatePositions(positions []float32) error {
	for i, x := range positions {
		if !finite(x) {
			return fmt.Errorf("lod: vertex %d has a position that is not finite", i/3)
		}
	}
	return nil
}

func finite(x float32) bool {
	const exponent = 0xff << 23
	return math.Float32bits(x)&exponent != exponent
}
