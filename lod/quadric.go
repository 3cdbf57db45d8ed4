package lod

import (
	"github.com/thor-world/thorctl/internal/base/lanes"
	"github.com/thor-world/thorctl/internal/base/vecmath"
)

// Quadric error metrics: Garland and Heckbert, "Surface Simplification Using
// Quadric Error Metrics", 1997, with attributes as in Hoppe, "New Quadric
// Metric for Simplifying Meshes with Appearance Attributes", 1999.
//
// Unlike the papers, we keep each quadric relative to its own point and that
// point's attributes. Its terms are then as small as the error itself, so
// float32 is enough, and a wall reduces as well far from the origin as at it.

// A quadric is the function dᵀAd + 2b·d + c of an offset d from its point.
type quadric struct {
	xx, yy, zz, xy, xz, yz float32
	b                      vec
	c                      float32
}

// addPlane adds weight × (n·d)², for a plane through the point with the normal n.
func (q *quadric) addPlane(n vec, weight float32) {
	w := n.Scale(weight)
	q.xx += float32(w.X * n.X)
	q.yy += float32(w.Y * n.Y)
	q.zz += float32(w.Z * n.Z)
	q.xy += float32(w.X * n.Y)
	q.xz += float32(w.X * n.Z)
	q.yz += float32(w.Y * n.Z)
}

// halfGradient returns Ad + b, half the gradient at d.
func (q *quadric) halfGradient(d vec) vec {
	return vec{
		X: float32(q.xx*d.X) + float32(q.xy*d.Y) + float32(q.xz*d.Z) + q.b.X,
		Y: float32(q.xy*d.X) + float32(q.yy*d.Y) + float32(q.yz*d.Z) + q.b.Y,
		Z: float32(q.xz*d.X) + float32(q.yz*d.Y) + float32(q.zz*d.Z) + q.b.Z,
	}
}

func (q *quadric) eval(d vec) float32 { return q.halfGradient(d).Add(q.b).Dot(d) + q.c }

// addMatrix adds the A of r.
func (q *quadric) addMatrix(r *quadric) {
	q.xx += r.xx
	q.yy += r.yy
	q.zz += r.zz
	q.xy += r.xy
	q.xz += r.xz
	q.yz += r.yz
}

// merge adds r, whose point lies at -d from that of q.
func (q *quadric) merge(r *quadric, d vec) {
	q.addMatrix(r)
	g := r.halfGradient(d)
	q.b = q.b.Add(g)
	q.c += g.Add(r.b).Dot(d) + r.c
}

// A quadricGradient holds the terms of Hoppe's quadric that involve a layer's
// values at one wedge. Over each face a channel is a linear function of position;
// this is the weighted sum of those functions over the wedge's part of the patch,
// relative to the wedge's own value.
type quadricGradient struct {
	x, y, z vec // each channel's gradient
	offset  vec
	weight  float32
}

// eval returns the change in the layer's value that is expected over d, times the weight.
func (g *quadricGradient) eval(d vec) vec {
	return vec{X: g.x.Dot(d), Y: g.y.Dot(d), Z: g.z.Dot(d)}.Add(g.offset)
}

// attributeError returns the error that is added when a wedge's value changes by
// delta. weight and expected are from its quadricGradient.
func attributeError(weight float32, delta, expected vec) float32 {
	return delta.Dot(delta.Scale(weight).Sub(expected).Sub(expected))
}

// merge adds r, whose wedge has moved by d and changed its value by delta to
// become the wedge of g. The error of that goes to q, the quadric of their point.
func (g *quadricGradient) merge(r *quadricGradient, d, delta vec, q *quadric) {
	expected := r.eval(d)
	q.b = q.b.Sub(r.x.Scale(delta.X)).Sub(r.y.Scale(delta.Y)).Sub(r.z.Scale(delta.Z))
	q.c += attributeError(r.weight, delta, expected)
	g.x, g.y, g.z = g.x.Add(r.x), g.y.Add(r.y), g.z.Add(r.z)
	g.offset = g.offset.Add(expected).Sub(delta.Scale(r.weight))
	g.weight += r.weight
}

// sliverRatio is about the squared ratio of width to length below which a face's gradients fade.
const sliverRatio = 1e-4

// A snormVec is a unit vector in signed normalized bytes.
type snormVec struct{ x, y, z int8 }

const snormOne = 127

func (a snormVec) dot(b snormVec) int32 {
	return int32(a.x)*int32(b.x) + int32(a.y)*int32(b.y) + int32(a.z)*int32(b.z)
}

// faceTerms are what some faces add to the quadrics of their corners, with a lane for each face.
type faceTerms struct {
	face                   lanes.Uints
	area                   lanes.Floats // a third of it
	normal                 lanes.Vecs   // of unit length, or zero
	xx, yy, zz, xy, xz, yz lanes.Floats

	gradB, gradC lanes.Vecs // of the barycentric coordinates
	weight       lanes.Floats
	x, y, z      lanes.Vecs // the weighted gradients of one layer's channels
}

func (f *faceTerms) quadric(i int) quadric {
	return quadric{xx: f.xx[i], yy: f.yy[i], zz: f.zz[i], xy: f.xy[i], xz: f.xz[i], yz: f.yz[i]}
}

func (f *faceTerms) setQuadric(i int, q *quadric) {
	f.xx[i], f.yy[i], f.zz[i], f.xy[i], f.xz[i], f.yz[i] = q.xx, q.yy, q.zz, q.xy, q.xz, q.yz
}

// addFaces links the faces' corners to those of their points that are owned, and adds
// a third of each face's area and quadric to them. It also sets the faces' normals.
func (s *simplifier) addFaces(faces []uint32, owned pointRange, normals []snormVec) {
	var terms faceTerms
	n := copy(terms.face[:], faces)
	if first := int(faces[0]); first%blockPoints == 0 && !s.fitsCache() {
		s.prefetchSums(pointRange{s.faces[first].lowestPoint(), s.faces[min(first+blockPoints, len(s.faces)-1)].lowestPoint()})
	}
	planeTerms(n, &terms, s.faces, s.positions, 2*s.area/float32(len(s.faces)))
	for k := range s.layers {
		layerTerms(n, &terms, s.wedges, s.layers[k].values)
		s.addGradients(s.layers[k].gradients, &terms, n, owned)
	}
	for i, t := range terms.face[:n] {
		triangle := &s.triangles[t]
		triangle.point, triangle.wedge = s.faces[t].point, s.wedges[t]
		xx, yy, zz, xy, xz, yz, area := terms.xx[i], terms.yy[i], terms.zz[i], terms.xy[i], terms.xz[i], terms.yz[i], terms.area[i]
		for k, p := range &s.faces[t].point {
			if owned.contains(p) {
				point := &s.points[p]
				q := &point.quadric
				q.xx, q.yy, q.zz, q.xy, q.xz, q.yz = q.xx+xx, q.yy+yy, q.zz+zz, q.xy+xy, q.xz+xz, q.yz+yz
				point.area += area
				point.filled = s.lists.add(p, 4*t+uint32(k), point.filled)
			}
		}
		unit := terms.normal.At(i).Scale(snormOne)
		normals[t] = snormVec{int8(unit.X), int8(unit.Y), int8(unit.Z)}
	}
}

func (s *simplifier) addGradients(gradients []quadricGradient, terms *faceTerms, n int, owned pointRange) {
	for i, t := range terms.face[:n] {
		x, y, z, weight := terms.x.At(i), terms.y.At(i), terms.z.At(i), terms.weight[i]
		wedges := &s.wedges[t]
		for k, p := range &s.faces[t].point {
			if owned.contains(p) {
				g := &gradients[wedges[k]]
				g.x = g.x.Add(x)
				g.y = g.y.Add(y)
				g.z = g.z.Add(z)
				g.weight += weight
			}
		}
	}
}

//vectorize:kernel
func planeTermsAt(i int, terms *faceTerms, faces []face, positions []position, meanTwiceArea float32) {
	a, b, c := faces[terms.face[i]].corners(positions)
	e, f := b.Sub(a), c.Sub(a)
	normal := e.Cross(f)
	squared := normal.Dot(normal)
	var length, perLength, inverse float32
	if squared > 1e-24 {
		length = vecmath.Sqrt(squared)
		perLength = 1 / length
		// Across a sliver the gradients would magnify rounding noise, so they fade as it thins.
		squaredEdges := e.Dot(e) + f.Dot(f)
		inverse = 1 / (squared + float32(sliverRatio*squaredEdges*squaredEdges))
	}
	area, unit := float32(length*(1.0/6)), normal.Scale(perLength)
	var q quadric
	q.addPlane(unit, area)
	terms.setQuadric(i, &q)
	terms.area[i] = area
	terms.normal.Set(i, unit)
	terms.gradB.Set(i, f.Cross(normal).Scale(inverse))
	terms.gradC.Set(i, normal.Cross(e).Scale(inverse))
	// What turns a squared difference of attributes into a squared distance lies between the
	// face's own size and the mean, so that neither a small curved face nor a large one dominates.
	terms.weight[i] = area * vecmath.Sqrt(meanTwiceArea*length)
}

// layerTermsAt finds the gradients of a layer's channels over a face, and adds them to its quadric.
//
//vectorize:kernel
func layerTermsAt(i int, terms *faceTerms, wedges [][3]uint32, values []vec) {
	wedge := &wedges[terms.face[i]]
	toB, toC := values[wedge[1]].Sub(values[wedge[0]]), values[wedge[2]].Sub(values[wedge[0]])
	gradB, gradC, weight := terms.gradB.At(i), terms.gradC.At(i), terms.weight[i]
	x := gradB.Scale(toB.X).Add(gradC.Scale(toC.X))
	y := gradB.Scale(toB.Y).Add(gradC.Scale(toC.Y))
	z := gradB.Scale(toB.Z).Add(gradC.Scale(toC.Z))
	q := terms.quadric(i)
	q.addPlane(x, weight)
	q.addPlane(y, weight)
	q.addPlane(z, weight)
	terms.setQuadric(i, &q)
	terms.x.Set(i, x.Scale(weight))
	terms.y.Set(i, y.Scale(weight))
	terms.z.Set(i, z.Scale(weight))
}

// How firmly a feature edge stays in place: the weight of its edge quadric, as a
// share of the squared edge length.
const (
	borderWeight = 2
	seamWeight   = 0.05
	creaseWeight = 1
)

// Faces that meet more sharply than these make a crease, and a fold.
const (
	creaseCosine = snormOne * snormOne * 3 / 5
	foldCosine   = -snormOne * snormOne * 19 / 20
)

// initPoint fills in the original's adjacency and flags at a point, completes
// its quadric and gives it a first cost.
func (w *worker) initPoint(p uint32, faceNormals []snormVec) {
	f := &w.from
	complete := w.collectFan(f, p)
	if f.live == 0 {
		w.faceAt[p] = none
		w.cost[p] = infinity
		return
	}
	w.points[p].live = true
	if complete {
		w.addEdgeQuadrics(faceNormals)
	} else {
		w.faceAt[p] = f.corner[0] / 4
		w.points[p].nonManifold = true
		w.flags[p] |= highValence | onBorder
	}
	if w.flags[p]&lockIfBorder != 0 && w.flags[p]&(onBorder|onFold) != 0 {
		w.flags[p] |= locked
	}
	if w.poseQuadrics != nil {
		w.initPoseQuadrics()
	}
	w.pickCollapses(complete, 0)
	w.recordCost()
}

// addEdgeQuadrics adds a constraint plane for each border, crease and seam at the
// centre of w.from. Face planes alone would let those edges wander: they are the
// same on both sides of a seam or of a thin sheet, and the rim of a plate has too
// little area to count.
func (w *worker) addEdgeQuadrics(faceNormals []snormVec) {
	f := &w.from
	ring := &w.matching      // for each triangle of the fan, the one across its edge to next
	start := f.live.Lowest() // the triangle from which following ring covers the fan
	isDisc := f.match(ring, &f.prev, f.count) == f.live && isSinglePath(ring, f.live.Count(), start)
	var nextIsBorder, prevIsBorder lanes.Mask
	if !isDisc {
		nextIsBorder, prevIsBorder = f.borders()
	}
	open := nextIsBorder|prevIsBorder != 0
	if open {
		w.flags[f.centre] |= onBorder
	}
	first, end := w.wedgesAt(f.centre)
	for i, tri := range f.triangles() {
		t, k := tri.corner/4, tri.corner%4
		if prevIsBorder.Has(i) {
			w.addEdgePlane(tri.prev, t, borderWeight)
			start = i
		}
		if nextIsBorder.Has(i) {
			w.addEdgePlane(tri.next, t, borderWeight)
			ring[i] = none
			continue
		}
		other := f.corner[ring[i]%lanes.Max]
		w.faces[t].adjacent[prevCorner[k]] = other / 4
		var weight float32
		if cosine := faceNormals[t].dot(faceNormals[other/4]); cosine < creaseCosine {
			weight = creaseWeight
			if cosine < foldCosine && f.withNext(tri.next).Count() == 1 {
				w.flags[f.centre] |= onFold
			}
		}
		if end-first > 1 && w.discontinuous(w.wedges[t][k], w.wedges[other/4][other%4]) {
			weight = max(weight, seamWeight)
		}
		if weight > 0 {
			w.addEdgePlane(tri.next, t, weight)
			w.addEdgePlane(tri.next, other/4, weight)
		}
	}
	w.faceAt[f.centre] = f.corner[start] / 4
	w.points[f.centre].nonManifold = !isDisc && (!open || !isSinglePath(ring, f.live.Count(), start))
}

// isSinglePath reports whether following next from start passes count lanes, and then ends or closes.
func isSinglePath(next *lanes.Uints, count, start int) bool {
	at := uint32(start)
	for i := range count {
		at = next[at%lanes.Max]
		if at == none || at == uint32(start) {
			return i == count-1
		}
	}
	return false
}

// addEdgePlane adds the plane at right angles to a face, through its edge from the centre to p.
func (w *worker) addEdgePlane(p, face uint32, weight float32) {
	edge := w.positions[p].xyz.Sub(w.positions[w.from.centre].xyz)
	w.points[w.from.centre].quadric.addPlane(edge.Cross(w.normalOf(face).Unit()), weight)
}

// collapseError returns the error that is added when the wedge from moves by d,
// and takes the value of the wedge to.
func (l *layer) collapseError(from, to uint32, d vec) float32 {
	g := &l.gradients[from]
	return attributeError(g.weight, l.values[to].Sub(l.values[from]), g.eval(d))
}
