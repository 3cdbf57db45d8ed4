package lod

import (
	"context"
	"math"

	"github.com/thor-world/thorctl/internal/base/lanes"
	"github.com/thor-world/thorctl/internal/base/parallel"
)

// A level may lie on the original and still look different, as a painted wall does once
// its vertices have gone. Drift puts that as a length, so that a viewer can treat it as
// it does a distance: a face that changes its shade matters until it is about a pixel wide.

// How visible a unit of difference is, as a multiple of the width of the face.
const (
	normalContrast = 1.0
	colorContrast  = 4.0
)

// drift returns the drift of a level in scaled units. fitted and its indices are nil unless it was fitted.
func (s *simplifier) drift(ctx context.Context, coarse *snapshot, fitted *Vertices, indices [][3]uint32) float64 {
	var sum, area float64
	for _, part := range parallel.Map(ctx, len(s.faces), parallel.Grain, func(lo, hi int) (part [2]float64) {
		var samples driftSamples
		for ; lo < hi; lo += lanes.Max {
			faces := s.faces[lo:min(lo+lanes.Max, hi)]
			s.sampleContrasts(&samples, coarse, lo, len(faces), fitted, indices)
			twiceAreas(len(faces), &samples.twiceArea, faces, s.positions)
			for i := range faces {
				twiceArea := float64(samples.twiceArea[i])
				squared := float64(float64(min(samples.squaredContrast[i], 1)) * twiceArea)
				part[0] += float64(squared * squared * twiceArea)
				part[1] += twiceArea
			}
		}
		return part
	}) {
		sum += part[0]
		area += part[1]
	}
	return max(quarticMean(sum, area), s.textureSlide())
}

// quarticMean takes a weighted sum of fourth powers. It lets a small mark count,
// where the maximum would count every stray sample.
func quarticMean(sum, weight float64) float64 {
	if weight == 0 {
		return 0
	}
	return math.Sqrt(math.Sqrt(sum / weight))
}

// textureSlide averages the largest texture deviation of each live point's patch.
func (s *simplifier) textureSlide() float64 {
	var sum, area float64
	for i := range s.points {
		if p := &s.points[i]; p.live {
			sum += float64(float64(p.estimate.texture) * float64(p.estimate.texture) * float64(p.area))
			area += float64(p.area)
		}
	}
	return quarticMean(sum, area)
}

// sameSideCosine keeps a sample from being compared with the far side of a crease, which the distance covers.
const sameSideCosine = 0.7

// driftSamples compare the middles of some original faces with the level beneath them.
type driftSamples struct {
	batch           walkBatch
	corners         [3]lanes.Uints // of the level's face
	u, v            lanes.Floats   // in that face
	squaredContrast lanes.Floats
	twiceArea       lanes.Floats
}

// sampleContrasts takes a sample for each of n faces, from first on.
func (s *simplifier) sampleContrasts(d *driftSamples, coarse *snapshot, first, n int, fitted *Vertices, indices [][3]uint32) {
	faces, wedges := s.faces[first:][:n], s.wedges[first:][:n]
	for i := range faces {
		a, b, c := faces[i].corners(s.positions)
		d.batch.add(centroid(a, b, c), coarse.faceNear[faces[i].point[0]])
	}
	found := d.batch.run(&coarse.surface)
	for i, at := range found {
		d.setCorners(i, &s.triangles[coarse.triangleOf[at.face]].wedge)
		d.u[i], d.v[i], d.squaredContrast[i] = at.u, at.v, 0
	}
	for _, layer := range s.colors {
		compareColors(n, d, wedges, layer)
	}
	switch {
	case s.normals == nil:
	case fitted == nil:
		compareNormals(n, d, wedges, s.normals, s.normals)
	default:
		for i, at := range found {
			d.setCorners(i, &indices[at.face])
		}
		compareNormals(n, d, wedges, s.normals, lanes.Vectors(fitted.Normals))
	}
	for i := range faces {
		if coarse.remap[faces[i].point[0]] == none {
			d.squaredContrast[i] = 0
		}
	}
}

func centroid(a, b, c vec) vec { return a.Add(b).Add(c).Scale(1.0 / 3) }

func (d *driftSamples) setCorners(i int, corners *[3]uint32) {
	d.corners[0][i], d.corners[1][i], d.corners[2][i] = corners[0], corners[1], corners[2]
}

// values returns a layer's value at a sample, in the original and in the level.
func (d *driftSamples) values(i int, wedges *[3]uint32, original, level []vec) (before, after vec) {
	a, b, c := level[d.corners[0][i]], level[d.corners[1][i]], level[d.corners[2][i]]
	after = a.Scale(1 - d.u[i] - d.v[i]).Add(b.Scale(d.u[i])).Add(c.Scale(d.v[i]))
	return centroid(original[wedges[0]], original[wedges[1]], original[wedges[2]]), after
}

//vectorize:kernel
func compareColorsAt(i int, d *driftSamples, wedges [][3]uint32, colors []vec) {
	before, after := d.values(i, &wedges[i], colors, colors)
	change := after.Sub(before).Scale(colorContrast / colorWeight)
	d.squaredContrast[i] = greater(d.squaredContrast[i], change.Dot(change))
}

//vectorize:kernel
func compareNormalsAt(i int, d *driftSamples, wedges [][3]uint32, original, level []vec) {
	before, after := d.values(i, &wedges[i], original, level)
	before, after = before.Unit(), after.Unit()
	if change := after.Sub(before).Scale(normalContrast); before.Dot(after) > sameSideCosine {
		d.squaredContrast[i] = greater(d.squaredContrast[i], change.Dot(change))
	}
}
