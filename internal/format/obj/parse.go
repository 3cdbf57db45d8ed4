package obj

import (
	"context"
	"math"
	"sync"

	"github.com/thor-world/thorctl/internal/format/soup"
	"github.com/thor-world/thorctl/internal/geom"
	"github.com/thor-world/thorctl/internal/parallel"
	"github.com/thor-world/thorctl/internal/scene"
)

const blockSize = 1 << 17

// The three lists that a corner counts into.
const (
	position = iota
	texCoord
	normal
)

var listKeywords = [3]string{"v", "vt", "vn"}

// corner is an index from 0 into each list, or absent.
type corner [3]uint32

const absent = math.MaxUint32

// vertices holds the lists of a whole file.
type vertices struct {
	positions, texCoords, normals []float32

	colorsOnce sync.Once
	rawColors  []float64 // as written; nil if no position has one
	colored    []bool
	colors     []float32 // linear
}

// statement is a line that is not a vertex, or a run of lines that draw.
type statement struct {
	keyword  string
	argument string
	line     int
	end      int // of its corners in the block's; they start where the last statement's end
}

// polygon is a face that is not yet cut up. Its corners wait at the start of
// the room that its triangles will take.
type polygon struct{ start, size int }

// block is a piece of the file that can be parsed on its own, given how many
// lines and vertices come before it.
type block struct {
	*vertices
	lines
	file        string
	seen, total [3]int // entries of each list: so far, and in the file

	statements []statement
	corners    []corner // whole triangles, lines and points
	polygons   []polygon
	element    []corner // scratch
}

// parse reads the file in three parallel passes: count, parse, triangulate.
func parse(ctx context.Context, in scene.Input) (*vertices, []*block, error) {
	all := &vertices{}
	var blocks []*block
	for rest := normalize(in.Data); len(rest) > 0; {
		b := &block{vertices: all, file: in.Name}
		b.rest, rest = cutBlock(rest, blockSize)
		blocks = append(blocks, b)
	}
	tallies := make([]tally, len(blocks))
	parallel.For(ctx, len(blocks), func(i int) { tallies[i] = count(blocks[i].rest) })
	var sum tally
	for i, b := range blocks {
		b.count, b.seen = sum.lines, sum.lists
		sum.lines += tallies[i].lines
		for list, n := range tallies[i].lists {
			sum.lists[list] += n
		}
	}
	all.positions = make([]float32, 3*sum.lists[position])
	all.texCoords = make([]float32, 2*sum.lists[texCoord])
	all.normals = make([]float32, 3*sum.lists[normal])
	err := parallel.Try(ctx, len(blocks), func(i int) error {
		blocks[i].total = sum.lists
		blocks[i].corners = make([]corner, 0, 3*tallies[i].faces)
		return blocks[i].parse()
	})
	if err != nil {
		return nil, nil, err
	}
	parallel.For(ctx, len(blocks), func(i int) { blocks[i].triangulate() })
	all.decodeColors(ctx)
	return all, blocks, nil
}

type tally struct {
	lines, faces int
	lists        [3]int
}

func count(text []byte) (t tally) {
	in := lines{rest: text}
	for len(in.rest) > 0 {
		switch keyword, _ := field(in.next()); string(keyword) {
		case "v":
			t.lists[position]++
		case "vt":
			t.lists[texCoord]++
		case "vn":
			t.lists[normal]++
		case "f":
			t.faces++
		}
	}
	t.lines = in.count
	return t
}

func (b *block) here() source { return source{b.file, b.number} }

func (b *block) parse() (err error) {
	for len(b.rest) > 0 && err == nil {
		switch keyword, rest := field(b.next()); string(keyword) {
		case "":
		case "v":
			err = b.parsePosition(rest)
		case "vt":
			err = b.parseTexCoord(rest)
		case "vn":
			err = b.parseNormal(rest)
		case "f", "fo":
			err = b.parseElement("f", 3, rest)
		case "l":
			err = b.parseElement("l", 2, rest)
		case "p":
			err = b.parseElement("p", 1, rest)
		default:
			b.statements = append(b.statements, statement{string(keyword), soup.Name(rest), b.number, len(b.corners)})
		}
	}
	return err
}

// parseNumbers reads at least need numbers and at most len(into). The first
// narrow of them are rounded straight to float32; the rest are worked on first.
func (b *block) parseNumbers(list int, text []byte, into []float64, need, narrow int) (n int, err error) {
	for word, rest := field(text); len(word) > 0 && n < len(into); word, rest = field(rest) {
		bits, ok := 64, false
		if n < narrow {
			bits = 32
		}
		if into[n], ok = soup.Float(word, bits); !ok {
			return 0, b.here().notANumber(word)
		}
		n++
	}
	if n < need {
		return 0, b.here().message("syntax", "%q has %d of its %d numbers", listKeywords[list], n, need).WithFix(fixDamage)
	}
	b.seen[list]++
	return n, nil
}

const fixDamage = "the file is cut short or damaged: copy or export it again"

func (b *block) parsePosition(text []byte) error {
	var values [6]float64
	i := b.seen[position]
	n, err := b.parseNumbers(position, text, values[:], 3, 3)
	geom.At(values[:], 0).Narrow().Put(b.positions, i)
	if n == len(values) {
		b.colorsOnce.Do(func() {
			b.rawColors, b.colored = make([]float64, len(b.positions)), make([]bool, len(b.positions)/3)
		})
		geom.At(values[:], 1).Put(b.rawColors, i)
		b.colored[i] = true
	}
	return err
}

func (b *block) parseTexCoord(text []byte) error {
	var uv [2]float64
	i := b.seen[texCoord]
	_, err := b.parseNumbers(texCoord, text, uv[:], 1, 1)
	b.texCoords[2*i], b.texCoords[2*i+1] = float32(uv[0]), float32(flipV(uv[1]))
	return err
}

// flipV converts either way: V runs up an image in OBJ and down it in glTF.
func flipV(v float64) float64 { return 1 - v }

func (b *block) parseNormal(text []byte) error {
	var values [3]float64
	i := b.seen[normal]
	_, err := b.parseNumbers(normal, text, values[:], 3, 3)
	geom.FromArray(values).Narrow().Put(b.normals, i)
	return err
}

// decodeColors takes colours for sRGB, from 0 to 1 or, if any is well above
// that, to 255. Positions without one are white.
func (v *vertices) decodeColors(ctx context.Context) {
	full := 1.0
	for _, c := range v.rawColors {
		if c >= 2 {
			full = 255
			break
		}
	}
	v.colors = make([]float32, len(v.rawColors))
	parallel.Ranges(ctx, len(v.colors), soup.Block, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			v.colors[i] = 1
			if v.colored[i/3] {
				v.colors[i] = float32(linearColor(v.rawColors[i] / full))
			}
		}
	})
}

func linearColor(c float64) float64 { return geom.LinearFromSRGB(clamp(c)) }

func clamp(x float64) float64 { return min(max(x, 0), 1) }
