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

// absorb adds r, whose point lies at -d from that of q.
func (q *quadric) absorb(r *quadric, d vec) {
	q.xx += r.xx
	q.yy += r.yy
	q.zz += r.zz
	q.xy += r.xy
	q.xz += r.xz
	q.yz += r.yz
	slope := r.slope(d)
	q.b = q.b.Add(slope)
	q.c += slope.Add(r.b).Dot(d) + r.c
}

// blend returns a×q + b×r.
func blend(q *quadric, a float32, r *quadric, b float32) quadric {
	mix := func(x, y float32) float32 { return float32(x*a) + float32(y*b) }
	return quadric{
		mix(q.xx, r.xx), mix(q.yy, r.yy), mix(q.zz, r.zz), mix(q.xy, r.xy), mix(q.xz, r.xz), mix(q.yz, r.yz),
		q.b.Scale(a).Add(r.b.Scale(b)), mix(q.c, r.c),
	}
}

// A trend is the area-weighted sum, over a wedge's part of the patch, of the
// linear functions that one channel follows, relative to the wedge's value.
type trend struct {
	gradient vec
	offset   float32
}

func (t *trend) at(d vec) float32 { return t.gradient.Dot(d) + t.offset }
