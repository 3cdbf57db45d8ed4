package frame

import (
	"cmp"
	"image"
	"maps"
	"slices"

	"github.com/thor-world/thorctl/internal/geom"
	"github.com/thor-world/thorctl/internal/render/model"
)

// Nothing is the owner of a pixel of sky.
const Nothing = -1

// Owners returns the object that each pixel shows, row by row.
func (f *Frame) Owners() []int32 { return f.owners(f.front) }

func (f *Frame) owners(ids []uint32) []int32 {
	owners, last := make([]int32, len(ids)), new(draw)
	for i, id := range ids {
		if owners[i] = Nothing; id == 0 {
			continue
		}
		if !last.has(id) {
			last = &f.pass.draws[f.pass.indexOf(id)]
		}
		owners[i] = int32(last.Object)
	}
	return owners
}

// Sighting is where an object shows, directly or through glass.
type Sighting struct {
	Object, Pixels int
	Box            image.Rectangle
}

// Sightings returns the visible objects, those with the most pixels first.
func (f *Frame) Sightings() (sightings []Sighting) {
	found, width := map[int32]*Sighting{}, f.shot.Size.X
	front, behind := f.Owners(), f.owners(f.behind)
	for i := range behind {
		if behind[i] == front[i] {
			behind[i] = Nothing
		}
	}
	for _, owners := range [][]int32{front, behind} {
		for y := range len(owners) / width {
			for row, x, end := owners[y*width:][:width], 0, 0; x < width; x = end {
				for end < width && row[end] == row[x] {
					end++
				}
				if found[row[x]] == nil {
					found[row[x]] = &Sighting{Object: int(row[x])}
				}
				s := found[row[x]]
				s.Pixels, s.Box = s.Pixels+end-x, s.Box.Union(image.Rect(x, y, end, y+1))
			}
		}
	}
	delete(found, Nothing)
	for s := range maps.Values(found) {
		sightings = append(sightings, *s)
	}
	slices.SortFunc(sightings, func(a, b Sighting) int { return cmp.Or(b.Pixels-a.Pixels, a.Object-b.Object) })
	return sightings
}

// Hit is a point of a part, with the normal of its triangle on the side that is seen.
type Hit struct {
	Part          *model.Part
	Point, Normal geom.Vec3
}

// Pick returns what a pixel shows, or nil. The point is under the pixel's
// centre, or near it on the triangle if that covers only some of the pixel.
func (f *Frame) Pick(pixel image.Point) *Hit {
	id := f.front[pixel.Y*f.shot.Size.X+pixel.X]
	if id == 0 {
		return nil
	}
	var s surface
	s.set(&f.eye.lens, &f.pass.draws[f.pass.indexOf(id)], id)
	var at weights
	at.set(&s, float64(pixel.X)+0.5, float64(pixel.Y)+0.5)
	on := geom.V(max(at.here.X, 0), max(at.here.Y, 0), max(at.here.Z, 0))
	face, _ := s.normals(&at)
	return &Hit{s.Part, s.Place.Apply(s.vector(s.mesh.Positions, 3, on.Scale(1/on.Dot(grey(1)))).Wide()), face.Wide()}
}

// Project returns the pixel of a point, and whether that is ahead of the camera.
func (f *Frame) Project(point geom.Vec3) (x, y float64, ahead bool) {
	v := f.eye.view.Apply(point)
	return v.X / v.Z, v.Y / v.Z, v.Z >= f.shot.Near()
}
