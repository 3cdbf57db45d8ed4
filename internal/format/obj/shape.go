package obj

import (
	"context"

	"github.com/thor-world/thorctl/internal/format/soup"
	"github.com/thor-world/thorctl/internal/scene"
)

// Shape is an OBJ file as MuJoCo reads it: the faces of its first object or
// group, with no material, colours or smoothing groups.
type Shape struct {
	Faces  *scene.Primitive // nil if the file has none
	Points []float32        // every position in the file
	More   bool             // whether it has further faces
}

// ReadShape reads the first shape, and makes the normals that it lacks.
func ReadShape(ctx context.Context, in scene.Input, smoothing soup.Smoothing) (Shape, error) {
	vertices, blocks, err := parse(ctx, in)
	if err != nil {
		return Shape{}, err
	}
	vertices.colored = nil
	shape := Shape{Points: vertices.positions}
	var runs []run
	ended := false
	for _, b := range blocks {
		start := 0
		for _, s := range b.statements {
			switch {
			case s.keyword == "f" && ended:
				shape.More = true
			case s.keyword == "f":
				runs = append(runs, run{look: look{mode: scene.Triangles}, smoothing: smoothing, corners: b.corners[start:s.end]})
			case s.keyword == "o" || s.keyword == "g":
				ended = len(runs) > 0
			}
			start = s.end
		}
	}
	if len(runs) > 0 {
		shape.Faces = vertices.build(ctx, runs)[0].Primitive
	}
	return shape, nil
}
