package meshopt

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/thor-world/thorctl/internal/base/lanes"
	"github.com/thor-world/thorctl/internal/base/memory"
)

// The triangle codec: KHR_meshopt_compression, appendix A, mode 1.
//
// A triangle is one code byte, and sometimes a few bytes in the data section. The
// high half of the code picks an edge from the edge FIFO, and the low half says
// where the third vertex comes from. A triangle with no edge in the FIFO has a
// codeaux byte, which says the same of its second and third vertices. Common
// codeaux bytes are in a table at the end of the stream.

const (
	trianglesHeader = 0xe1

	edgeWindow    = 15 // a code can refer to edges younger than this,
	vertexWindow  = 13 // and vertices younger than this, but not the youngest
	codeauxWindow = 14 // a codeaux byte can refer to vertices younger than this

	// Sources of a vertex. The values between are ages in the vertex FIFO.
	fromNext         = 0x0 // the high-watermark: the next index not used yet
	fromLastMinusOne = 0xd // one less than the last explicit index
	fromLastPlusOne  = 0xe // one more than it
	fromExplicit     = 0xf // a delta from it, in the data section

	// Codes with no edge.
	codeTable       = 0xf0 // plus a place in the table; the first vertex is fromNext
	codeNextAux     = 0xfe // codeaux is in the data section; the first vertex is fromNext
	codeExplicitAux = 0xff // likewise, but it is fromExplicit
)

// codeauxTable holds the codeaux bytes that need no data: two new vertices, or
// the youngest ones. The format wants the last two entries zero.
var codeauxTable = [16]byte{0x00, 0x01, 0x10, 0x02, 0x20, 0x03, 0x30, 0x12, 0x21, 0x13, 0x31, 0x23, 0x32, 0x04}

var (
	errTable         = errors.New("the table that ends the compressed triangles is invalid")
	errFIFOUnderflow = errors.New("a compressed triangle refers to an edge or vertex before the first")
)

type edge uint64

func makeEdge(from, to uint32) edge { return edge(from)<<32 | edge(to) }

func (e edge) ends() (from, to uint32) { return uint32(e >> 32), uint32(e) }

// A fifo remembers its last 16 items.
type fifo[T comparable] struct {
	items  [16]T
	pushed int
}

func (q *fifo[T]) push(item T) {
	q.items[q.pushed&15] = item
	q.pushed++
}

func (q *fifo[T]) at(age int) T { return q.items[(q.pushed-1-age)&15] }

// find returns the lowest age in [youngest, window) that holds item, or -1.
func (q *fifo[T]) find(item T, youngest, window int) int {
	for age := youngest; age < min(window, q.pushed); age++ {
		if q.at(age) == item {
			return age
		}
	}
	return -1
}

// codecState is what encoder and decoder both know of the triangles so far. Edges
// are kept reversed, as the triangle on their other side will have them.
type codecState struct {
	edgeFIFO   fifo[edge]
	vertexFIFO fifo[uint32]
	next, last uint32
}

type triangleEncoder struct {
	codecState
	data []byte

	// pushedAt has, for each low byte, the count of pushes after that of the last vertex with it.
	pushedAt [256]int
}

// EncodeTriangles compresses a list of triangles, for mode [Triangles]. Their
// order and winding are kept, but each may decode starting at another corner.
// It does best on the results of [Reorder] and [ReorderTriangles].
func EncodeTriangles(indices []uint32) []byte {
	count := triangleCount(indices)
	out := memory.Make[byte](1 + 2*count + len(codeauxTable))[:1+count]
	out[0] = trianglesHeader
	e := triangleEncoder{data: out[len(out):]}
	triangles, codes := lanes.Triples(indices), out[1:]
	for i := 0; i < count; i++ {
		i += e.encodeStrip(triangles[i:], codes[i:])
		if i < count {
			e.data = memory.Grow(e.data, len(codeauxTable)) // no triangle takes more
			codes[i] = e.encodeTriangle(triangles[i][0], triangles[i][1], triangles[i][2])
		}
	}
	return memory.Append(memory.Append(out, e.data...), codeauxTable[:]...)
}

func triangleCount(indices []uint32) int {
	if len(indices)%3 != 0 {
		panic("meshopt: the number of indices is not a multiple of 3")
	}
	return len(indices) / 3
}

// encodeStrip encodes triangles for as long as each starts with an edge of the one before, and has a
// third vertex that takes no data, and returns how many that is. After [Reorder] it is most of
// them. Which edge and which source it is cannot be predicted, so neither takes a branch.
func (e *triangleEncoder) encodeStrip(triangles [][3]uint32, codes []byte) (count int) {
	if e.edgeFIFO.pushed == 0 {
		return 0
	}
	youngest, second := e.edgeFIFO.at(0), e.edgeFIFO.at(1)
	next, last := e.next, e.last
	for ; count < len(triangles); count++ {
		a, b, c := triangles[count][0], triangles[count][1], triangles[count][2]
		isOlder, isOld := oneIf[uint32](makeEdge(a, b) != youngest), oneIf[uint32](c != next)
		if isOlder&oneIf[uint32](makeEdge(a, b) != second)|isOld&oneIf[uint32]((c-last+1)&^2 != 0) != 0 || c == 2 {
			break
		}
		codes[count] = byte(isOlder<<4 | -isOld&(fromLastMinusOne+(c-last+1)/2))
		next += isOld ^ 1
		last ^= (last ^ c) & -isOld
		second, youngest = makeEdge(c, b), makeEdge(a, c)
		e.edgeFIFO.push(second)
		e.edgeFIFO.push(youngest)
		e.vertexFIFO.push(c)
		e.pushedAt[uint8(c)] = e.vertexFIFO.pushed
	}
	e.next, e.last = next, last
	return count
}

// encodeTriangle returns the code of a triangle, and appends its data.
func (e *triangleEncoder) encodeTriangle(a, b, c uint32) byte {
	if a == 0 && b == 1 && c == 2 && e.next > 2 { // another mesh starts, in a stream that holds several
		e.next = 3
		e.data = append(e.data, 0) // the codeaux that resets next
		e.pushTriangle(a, b, c, 0)
		return codeNextAux
	}
	ab, bc, ca := makeEdge(a, b), makeEdge(b, c), makeEdge(c, a)
	for age := range min(edgeWindow, e.edgeFIFO.pushed) {
		switch e.edgeFIFO.at(age) {
		case ab:
		case bc:
			a, b, c = b, c, a
		case ca:
			a, b, c = c, a, b
		default:
			continue
		}
		e.edgeFIFO.push(makeEdge(c, b))
		e.edgeFIFO.push(makeEdge(a, c))
		return byte(age)<<4 | e.encodeThirdVertex(c)
	}
	return e.encodeWithoutEdge(a, b, c)
}

// encodeThirdVertex returns the source of the vertex opposite an edge from the FIFO.
func (e *triangleEncoder) encodeThirdVertex(v uint32) (source byte) {
	switch v {
	case e.next:
		e.next++
		source = fromNext
	case e.last + 1:
		e.last++
		source = fromLastPlusOne
	case e.last - 1:
		e.last--
		source = fromLastMinusOne
	default:
		if age := e.findThirdVertex(v); age >= 0 {
			return byte(age)
		}
		e.appendIndex(v)
		source = fromExplicit
	}
	e.vertexFIFO.push(v)
	e.pushedAt[uint8(v)] = e.vertexFIFO.pushed
	return source
}

// findThirdVertex seldom needs to search the FIFO.
func (e *triangleEncoder) findThirdVertex(v uint32) (age int) {
	age = e.vertexFIFO.pushed - e.pushedAt[uint8(v)]
	switch {
	case age >= vertexWindow:
		return -1
	case age > 0 && age < e.vertexFIFO.pushed && e.vertexFIFO.at(age) == v:
		return age
	}
	return e.vertexFIFO.find(v, 1, vertexWindow)
}

// pushTriangle also notes when the vertices were pushed.
func (e *triangleEncoder) pushTriangle(a, b, c uint32, codeaux byte) {
	before := e.vertexFIFO.pushed
	e.codecState.pushTriangle(a, b, c, codeaux)
	for count := before + 1; count <= e.vertexFIFO.pushed; count++ {
		e.pushedAt[uint8(e.vertexFIFO.at(e.vertexFIFO.pushed-count))] = count
	}
}

func (e *triangleEncoder) appendIndex(v uint32) {
	e.data = binary.AppendUvarint(e.data, uint64(zigzag(v-e.last)))
	e.last = v
}

// encodeWithoutEdge returns the code of a triangle that has no edge in the FIFO.
func (e *triangleEncoder) encodeWithoutEdge(a, b, c uint32) byte {
	// The first vertex cannot come from the FIFO, so lead with one that would not.
	for range 2 {
		if a == e.next || b != e.next && c != e.next && e.vertexFIFO.find(a, 0, codeauxWindow) < 0 {
			break
		}
		a, b, c = b, c, a
	}
	code := byte(codeExplicitAux)
	if a == e.next {
		e.next++
		code = codeNextAux
	}
	sourceB := e.codeauxSource(b)
	sourceC := e.codeauxSource(c)
	codeaux := sourceB<<4 | sourceC
	if code == codeNextAux {
		if i := slices.Index(codeauxTable[:], codeaux); i >= 0 {
			code = codeTable + byte(i)
		}
	}
	// A codeaux of zero in the data would reset next. It cannot arise: a triangle with
	// next among its vertices leads with it, and then finds zero in the table.
	if code >= codeNextAux {
		e.data = append(e.data, codeaux)
	}
	if code == codeExplicitAux {
		e.appendIndex(a)
	}
	if sourceB == fromExplicit {
		e.appendIndex(b)
	}
	if sourceC == fromExplicit {
		e.appendIndex(c)
	}
	e.pushTriangle(a, b, c, codeaux)
	return code
}

// codeauxSource returns the source of the second or third vertex in encodeWithoutEdge.
func (e *triangleEncoder) codeauxSource(v uint32) byte {
	if v == e.next {
		e.next++
		return fromNext
	}
	if age := e.vertexFIFO.find(v, 0, codeauxWindow); age >= 0 {
		return byte(age + 1)
	}
	return fromExplicit
}

func (s *codecState) pushTriangle(a, b, c uint32, codeaux byte) {
	s.edgeFIFO.push(makeEdge(b, a))
	s.edgeFIFO.push(makeEdge(c, b))
	s.edgeFIFO.push(makeEdge(a, c))
	s.vertexFIFO.push(a)
	if source := codeaux >> 4; source == fromNext || source == fromExplicit {
		s.vertexFIFO.push(b)
	}
	if source := codeaux & 15; source == fromNext || source == fromExplicit {
		s.vertexFIFO.push(c)
	}
}

type triangleDecoder struct {
	codecState
	reader
	table [16]byte
}

func decodeTriangles(data []byte, count, stride int) ([]byte, error) {
	if data[0] != trianglesHeader {
		return nil, errHeader(Triangles, data[0])
	}
	codesEnd, tableStart := 1+count/3, len(data)-len(codeauxTable)
	if codesEnd > tableStart {
		return nil, errCount(count, len(data))
	}
	d := triangleDecoder{reader: reader{data: data[codesEnd:tableStart]}, table: [16]byte(data[tableStart:])}
	for i, codeaux := range d.table {
		if codeaux>>4 == fromExplicit || codeaux&15 == fromExplicit || codeTable+i >= codeNextAux && codeaux != 0 {
			return nil, errTable
		}
	}
	out := memory.Make[byte](count * stride)
	for i, code := range data[1:codesEnd] {
		var a, b, c uint32
		if code < codeTable {
			a, b, c = d.decodeWithEdge(code)
		} else {
			a, b, c = d.decodeWithoutEdge(code)
		}
		putIndex(out, 3*i, stride, a)
		putIndex(out, 3*i+1, stride, b)
		putIndex(out, 3*i+2, stride, c)
	}
	if err := d.finish(); err != nil {
		return nil, err
	}
	return out, nil
}

func (d *triangleDecoder) decodeWithEdge(code byte) (a, b, c uint32) {
	age := int(code >> 4)
	if age >= d.edgeFIFO.pushed {
		d.fail(errFIFOUnderflow)
	}
	a, b = d.edgeFIFO.at(age).ends()
	switch source := code & 15; source {
	case fromNext, fromExplicit:
		c = d.decodeVertex(source)
		d.vertexFIFO.push(c)
	case fromLastMinusOne, fromLastPlusOne:
		d.last += 2*uint32(source-fromLastMinusOne) - 1
		c = d.last
		d.vertexFIFO.push(c)
	default:
		c = d.fifoVertex(int(source))
	}
	d.edgeFIFO.push(makeEdge(c, b))
	d.edgeFIFO.push(makeEdge(a, c))
	return a, b, c
}

func (d *triangleDecoder) decodeWithoutEdge(code byte) (a, b, c uint32) {
	codeaux := d.table[code&15]
	if code >= codeNextAux {
		codeaux = d.byte()
		if codeaux == 0 {
			d.next = 0
		}
	}
	if code == codeExplicitAux {
		a = d.decodeVertex(fromExplicit)
	} else {
		a = d.decodeVertex(fromNext)
	}
	b = d.decodeVertex(codeaux >> 4)
	c = d.decodeVertex(codeaux & 15)
	d.pushTriangle(a, b, c, codeaux)
	return a, b, c
}

func (d *triangleDecoder) decodeVertex(source byte) uint32 {
	switch source {
	case fromNext:
		d.next++
		return d.next - 1
	case fromExplicit:
		d.last += unzigzag(d.varint())
		return d.last
	}
	return d.fifoVertex(int(source) - 1)
}

func (d *triangleDecoder) fifoVertex(age int) uint32 {
	if age >= d.vertexFIFO.pushed {
		d.fail(errFIFOUnderflow)
	}
	return d.vertexFIFO.at(age)
}
