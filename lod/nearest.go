package lod

// A foot is the point of a triangle abc that is nearest to some other point:
// a + u(b-a) + v(c-a).
type foot struct {
	squared float32 // distance
	u, v    float32
}

func (f foot) onEdge() bool { return f.u == 0 || f.v == 0 || f.u+f.v > 0.9999 }

// nearestOnTriangle is exact, also for a triangle that is only a line.
func nearestOnTriangle(p, a, b, c vec) foot {
	e, f, d := b.Sub(a), c.Sub(a), p.Sub(a)
	u, v, squaredArea := project(d, e, f)
	if u >= 0 && v >= 0 && u+v <= squaredArea && squaredArea > 0 {
		u, v = u/squaredArea, v/squaredArea
		return foot{squaredGap(d, e, f, u, v), u, v}
	}
	// The nearest point is on an edge that p lies outside of.
	best := foot{squared: never}
	if v <= 0 {
		s := alongSegment(d, e)
		best = foot{squaredGap(d, e, f, s, 0), s, 0}
	}
	if u <= 0 {
		s := alongSegment(d, f)
		if squared := squaredGap(d, e, f, 0, s); squared < best.squared {
			best = foot{squared, 0, s}
		}
	}
	if u+v >= squaredArea {
		s := alongSegment(d.Sub(e), f.Sub(e))
		if squared := squaredGap(d, e, f, 1-s, s); squared < best.squared {
			best = foot{squared, 1 - s, s}
		}
	}
	return best
}

// project returns the coordinates of d's shadow in the plane of e and f, times
// the third result. Cross products keep their precision on slivers, where the
// usual dot products cancel.
func project(d, e, f vec) (u, v, squaredArea float32) {
	normal := e.Cross(f)
	side := d.Cross(normal)
	return -side.Dot(f), side.Dot(e), normal.Dot(normal)
}

func squaredGap(d, e, f vec, u, v float32) float32 {
	gap := d.Sub(e.Scale(u)).Sub(f.Scale(v))
	return gap.Dot(gap)
}

// alongSegment returns how far along the segment e its nearest point to d lies, from 0 to 1.
func alongSegment(d, e vec) float32 {
	along, length := d.Dot(e), e.Dot(e)
	switch {
	case along <= 0:
		return 0
	case along >= length:
		return 1
	}
	return along / length
}
