package lod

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

// addSquare adds weight × (n·d)².
func (q *quadric) addSquare(n vec, weight float32) {
	w := n.Scale(weight)
	q.xx += float32(w.X * n.X)
	q.yy += float32(w.Y * n.Y)
	q.zz += float32(w.Z * n.Z)
	q.xy += float32(w.X * n.Y)
	q.xz += float32(w.X * n.Z)
	q.yz += float32(w.Y * n.Z)
}

// slope returns Ad + b, half the gradient at d.
func (q *quadric) slope(d vec) vec {
	return vec{
		X: float32(q.xx*d.X) + float32(q.xy*d.Y) + float32(q.xz*d.Z) + q.b.X,
		Y: float32(q.xy*d.X) + float32(q.yy*d.Y) + float32(q.yz*d.Z) + q.b.Y,
		Z: float32(q.xz*d.X) + float32(q.yz*d.Y) + float32(q.zz*d.Z) + q.b.Z,
	}
}

func (q *quadric) at(d vec) float32 { return q.slope(d).Add(q.b).Dot(d) + q.c }

// addForm adds the A of r.
func (q *quadric) addForm(r *quadric) {
	q.xx += r.xx
	q.yy += r.yy
	q.zz += r.zz
	q.xy += r.xy
	q.xz += r.xz
	q.yz += r.yz
}

// absorb adds r, whose point lies at -d from that of q.
func (q *quadric) absorb(r *quadric, d vec) {
	q.addForm(r)
	slope := r.slope(d)
	q.b = q.b.Add(slope)
	q.c += slope.Add(r.b).Dot(d) + r.c
}

// A trend is the weighted sum, over a wedge's part of the patch, of the linear
// functions that a layer follows, relative to the wedge's own value.
type trend struct {
	x, y, z vec // each channel's gradient
	offset  vec
	weight  float32
}

// at returns the step that the layer takes over d, times the weight.
func (t *trend) at(d vec) vec {
	return vec{X: t.x.Dot(d), Y: t.y.Dot(d), Z: t.z.Dot(d)}.Add(t.offset)
}

// change returns what a point's quadric gains when one of its wedges takes a
// step in value, where its trend, of that weight, expects another.
func change(weight float32, step, expected vec) float32 {
	return step.Dot(step.Scale(weight).Sub(expected).Sub(expected))
}

// absorb adds r, whose wedge has moved by d and taken a step in value to become
// that of t. What that costs goes to q, the quadric of their point.
func (t *trend) absorb(r *trend, d, step vec, q *quadric) {
	expected := r.at(d)
	q.b = q.b.Sub(r.x.Scale(step.X)).Sub(r.y.Scale(step.Y)).Sub(r.z.Scale(step.Z))
	q.c += change(r.weight, step, expected)
	t.x, t.y, t.z = t.x.Add(r.x), t.y.Add(r.y), t.z.Add(r.z)
	t.offset = t.offset.Add(expected).Sub(step.Scale(r.weight))
	t.weight += r.weight
}
