package ink

import (
	"image"
	"image/color"
	"math"
	"slices"
)

// Label is a text for one object.
type Label struct {
	Object int32
	Text   string // which must be Legible
	Ground color.NRGBA
}

// mostCover is the percentage of a picture that labels may hide.
const mostCover = 16

// A spot is the pixel that lies deepest within an object, how deep, and the object's area.
type spot struct {
	image.Point
	depth, pixels int
}

// Labels writes as many labels as fit, in order, none over another, and says
// which it wrote. Owners has the object of each pixel.
func (p *Pen) Labels(owners []int32, labels []Label) (written []bool) {
	size := p.Picture.Rect.Size()
	spots, room := spotsOf(owners, size), size.X*size.Y*mostCover/100
	written = make([]bool, len(labels))
	type placed struct {
		Label
		box image.Rectangle
	}
	var chosen []placed
	var marks []image.Point
	for _, label := range labels[:min(len(labels), 256)] {
		if s := spots[label.Object]; s != nil {
			marks = append(marks, s.Point)
		}
	}
	for i, label := range labels {
		tag, s := p.tagSize(label.Text), spots[label.Object]
		if room < tag.X*tag.Y {
			break
		}
		if s == nil || slices.ContainsFunc(p.taken, s.In) {
			continue
		}
		if box, ok := p.place(tag, label.Object, owners, spots, marks); ok {
			chosen, written[i], room = append(chosen, placed{label, box}), true, room-tag.X*tag.Y
			p.taken = append(p.taken, box, image.Rectangle{s.Point, s.Point}.Inset(-2*p.weight()))
		}
	}
	for _, label := range chosen {
		if at := spots[label.Object].Point; !at.In(label.box) {
			end := nearestIn(label.box, at)
			p.Line(at.Add(image.Pt(1, 1)), end.Add(image.Pt(1, 1)), 0, Dark)
			p.dot(at, 2*p.weight(), Dark)
			p.Line(at, end, 0, white)
			p.dot(at, p.weight(), white)
		}
	}
	for _, label := range chosen {
		p.tag(label.Text, label.box, label.Ground)
	}
	return written
}

func nearestIn(box image.Rectangle, to image.Point) image.Point {
	return image.Pt(min(max(to.X, box.Min.X), box.Max.X-1), min(max(to.Y, box.Min.Y), box.Max.Y-1))
}

// place returns the free box that is near an object and hides the least of small ones.
func (p *Pen) place(tag image.Point, object int32, owners []int32, spots map[int32]*spot, marks []image.Point) (best image.Rectangle, ok bool) {
	s, least, area := spots[object], math.MaxInt, tag.X*tag.Y
	for step := range 7 {
		for _, way := range []image.Point{{0, -1}, {0, 1}, {1, 0}, {-1, 0}, {1, -1}, {-1, -1}, {1, 1}, {-1, 1}} {
			gap := step * tag.Y * 2 / 3
			corner := s.Sub(tag.Div(2))
			if step > 0 {
				corner = corner.Add(image.Pt(way.X*(tag.X/2+gap), way.Y*(tag.Y/2+gap)))
			}
			box := image.Rectangle{corner, corner.Add(tag)}
			leader := image.Rectangle{s.Point, nearestIn(box, s.Point)}.Canon()
			if !box.In(p.Picture.Rect) || slices.ContainsFunc(p.taken, box.Inset(-p.weight()).Overlaps) || step == 0 && s.pixels < 3*area {
				continue
			}
			cost := 60 * step
			for y := box.Min.Y; y < box.Max.Y; y += max(tag.Y/3, 1) {
				for x := box.Min.X; x < box.Max.X; x += max(tag.X/8, 1) {
					if under := spots[owners[y*p.Picture.Rect.Dx()+x]]; under != nil {
						cost += min(12*area/under.pixels, 12)
					}
				}
			}
			for _, mark := range marks {
				if mark != s.Point && mark.In(box.Inset(-2)) {
					cost += 400
				}
			}
			for _, other := range p.taken {
				if step > 0 && other.Dx() > tag.Y && other.Overlaps(leader.Inset(-1)) {
					cost += 300
				}
			}
			if cost < least {
				best, least = box, cost
			}
		}
	}
	return best, least < math.MaxInt
}

// spotsOf measures each pixel's distance from the edge of its object, in two sweeps
// (Rosenfeld and Pfaltz, "Sequential Operations in Digital Picture Processing", 1966).
func spotsOf(owners []int32, size image.Point) map[int32]*spot {
	depths := make([]uint16, len(owners))
	beside := func(i, j int, inside bool) uint16 {
		if inside && owners[j] == owners[i] {
			return depths[j] + 1
		}
		return 1
	}
	for i := range owners {
		depths[i] = min(beside(i, i-1, i%size.X > 0), beside(i, i-size.X, i >= size.X))
	}
	spots := map[int32]*spot{}
	for i, owner := range slices.Backward(owners) {
		depths[i] = min(depths[i], beside(i, i+1, (i+1)%size.X > 0), beside(i, i+size.X, i+size.X < len(owners)))
		if owner < 0 {
			continue
		}
		s := spots[owner]
		if s == nil {
			s = new(spot)
			spots[owner] = s
		}
		if s.pixels++; int(depths[i]) > s.depth {
			s.Point, s.depth = image.Pt(i%size.X, i/size.X), int(depths[i])
		}
	}
	return spots
}
