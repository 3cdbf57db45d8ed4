// Package obj reads and writes Wavefront OBJ and its MTL material libraries.
package obj

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/thor-world/thorctl/internal/diag"
	"github.com/thor-world/thorctl/internal/format/soup"
	"github.com/thor-world/thorctl/internal/parallel"
	"github.com/thor-world/thorctl/internal/scene"
)

// Sniff reports whether data looks like OBJ: text in which the first statement
// is a common one.
func Sniff(data []byte) bool {
	for in := (lines{rest: soup.TrimBOM(data)}); len(in.rest) > 0; {
		line := in.next()
		switch keyword, rest := field(line); string(keyword) {
		case "":
		case "v", "vt", "vn", "f", "o", "g", "s", "mtllib", "usemtl":
			return !bytes.Contains(bytes.TrimRight(rest, "\x00"), []byte{0})
		default:
			return false
		}
	}
	return false
}

// Read returns a node for each object and group, with a primitive for each
// material. Groups of one object that share a border become one node, so that
// simplifying them opens no crack.
func Read(ctx context.Context, in scene.Input) (*scene.Scene, error) {
	vertices, blocks, err := parse(ctx, in)
	if err != nil {
		return nil, err
	}
	r := &reader{Input: in, vertices: vertices, library: newLibrary()}
	objects, err := r.collect(blocks)
	if err != nil {
		return nil, err
	}
	if len(objects) == 0 {
		return nil, diag.New("empty", in.Name, "", "has no faces, lines or points").
			WithFix("the file is cut short or is not OBJ: copy or export it again")
	}
	nodes, shapes := r.arrange(ctx, objects)
	built := make([][]piece, len(shapes))
	err = parallel.Try(ctx, len(shapes), func(i int) error {
		built[i] = vertices.build(ctx, shapes[i])
		return nil
	})
	if err != nil {
		return nil, err
	}
	// Textures are opened one by one, and only if they are drawn.
	for i, pieces := range built {
		for _, piece := range pieces {
			if piece.Material, err = r.material(piece); err != nil {
				return nil, err
			}
			nodes[i].Mesh.Primitives = append(nodes[i].Mesh.Primitives, piece.Primitive)
		}
	}
	return &scene.Scene{Nodes: nodes, Warnings: r.warnings}, nil
}

type reader struct {
	scene.Input
	library
	vertices *vertices
	warnings []diag.Message
}

// source is a line of a file.
type source struct {
	file string
	line int
}

func (s source) message(code, format string, args ...any) diag.Message {
	return diag.New(code, s.file, fmt.Sprintf("line %d", s.line), format, args...)
}

func (s source) notANumber(word []byte) diag.Message {
	text, fix := soup.NotANumber(word)
	return s.message("bad-number", "%s", text).WithFix("%s", fix)
}

// warn keeps the first place at which each thing goes wrong, up to a limit.
func (r *reader) warn(m diag.Message) {
	const limit = 100
	switch {
	case len(r.warnings) > limit:
	case slices.ContainsFunc(r.warnings, func(old diag.Message) bool { return old.File == m.File && old.Text == m.Text }):
	case len(r.warnings) == limit:
		r.warnings = append(r.warnings, diag.New("more-warnings", r.Name, "", "further warnings are not listed"))
	default:
		r.warnings = append(r.warnings, m)
	}
}
