package procthortest

import (
	"fmt"
	"slices"
)

// A spot is a place on the floor in centimetres: MuJoCo's X and Y, the house JSON's x and z.
type spot struct{ x, y int }

func (s spot) plus(step spot, n int) spot { return spot{s.x + n*step.x, s.y + n*step.y} }

func (s spot) near(t spot, reach int) bool { return max(s.x-t.x, t.x-s.x, s.y-t.y, t.y-s.y) < reach }

type room struct {
	number  int
	kind    string
	corners []spot    // anticlockwise
	slabs   [][2]spot // rectangles that cover it
}

// A wall runs along one edge of a room, which is on its left.
type wall struct {
	from, along, inward spot
	length              int
}

func (r room) walls() (walls []wall) {
	for i, from := range r.corners {
		to := r.corners[(i+1)%len(r.corners)]
		length := max(to.x-from.x, from.x-to.x, to.y-from.y, from.y-to.y)
		along := spot{(to.x - from.x) / length, (to.y - from.y) / length}
		walls = append(walls, wall{from, along, spot{-along.y, along.x}, length})
	}
	return walls
}

// A door is in the middle of a gap in two walls, and opens towards facing.
type door struct{ at, facing spot }

func rectangle(number int, kind string, low, high spot) room {
	return room{number, kind, []spot{low, {high.x, low.y}, high, {low.x, high.y}}, [][2]spot{{low, high}}}
}

// layOut draws this plan, with a corner that is none in the middle of the bottom wall:
//
//	d +----+-----+------+
//	  | 5  |     |  4   |
//	c +----+     +------+ e
//	  |    2     |  3   |
//	  +----+-----+------+
//	       b     a      w
func layOut(n int, roll dice) ([]room, []door) {
	a, b, c, e := 20*roll.between(30, 38), 10*roll.between(22, 26), 10*roll.between(42, 50), 10*roll.between(32, 36)
	w, d := a+10*roll.between(34, 40), c+10*roll.between(26, 30)
	largest := room{2, "LivingRoom", []spot{{0, 0}, {a / 2, 0}, {a, 0}, {a, d}, {b, d}, {b, c}, {0, c}}, [][2]spot{{{0, 0}, {a, c}}, {{b, c}, {a, d}}}}
	if other, ok := map[int]string{2: "Bedroom", 3: "Bathroom"}[n%10]; ok {
		largest.kind = other
	}
	return []room{
			largest, rectangle(3, "Kitchen", spot{a, 0}, spot{w, e}),
			rectangle(4, "Bedroom", spot{a, e}, spot{w, d}), rectangle(5, "Bathroom", spot{0, c}, spot{b, d}),
		}, []door{
			{spot{a, e - 80}, spot{1, 0}}, {spot{a, d - 80}, spot{1, 0}}, {spot{b, c + 80}, spot{-1, 0}},
		}
}

const wallHeight, doorHeight, halfDoor = 260, 210, 50

// block is a box between two spots and two heights, in a mesh's frame, where Y is up.
func block(a, b spot, bottom, top int) part {
	return box((a.x+b.x)/2, (bottom+top)/2, -(a.y+b.y)/2, max(a.x-b.x, b.x-a.x)/2, (top-bottom)/2, max(a.y-b.y, b.y-a.y)/2, 0, "")
}

// blocks returns a wall with a gap for each door in it.
func (w wall) blocks(doors []door) (blocks []part) {
	const thickness = 4
	span := func(from, to, bottom int) part {
		return block(w.from.plus(w.along, from), w.from.plus(w.along, to).plus(w.inward, thickness), bottom, wallHeight)
	}
	start := 0
	for at := 0; at < w.length; at += 10 {
		if slices.ContainsFunc(doors, func(d door) bool { return d.at == w.from.plus(w.along, at) }) {
			blocks = append(blocks, span(start, at-halfDoor, 0), span(at-halfDoor, at+halfDoor, doorHeight))
			start = at + halfDoor
		}
	}
	return append(blocks, span(start, w.length, 0))
}

const upright = `quat="0.707107 0.707107 0 0"`

// enclose builds a room's floor, ceiling and walls.
func (h *house) enclose(r room, doors []door) {
	var floor, ceiling []part
	for _, s := range r.slabs { // with Z mirrored, which the mesh's scale undoes
		low, high := spot{s[0].x, -s[0].y}, spot{s[1].x, -s[1].y}
		floor, ceiling = append(floor, block(low, high, -4, 0)), append(ceiling, block(low, high, wallHeight, wallHeight+4))
	}
	surface := func(name, scale, material string, parts []part) (mesh, body string) {
		file := h.id + "_assets/" + name + ".obj"
		h.Files[Scenes+"/"+file] = objOf(1, parts...)
		return fmt.Sprintf(`    <mesh name=%q file=%q%s inertia="shell"/>`+"\n", name, file, scale),
			fmt.Sprintf(`    <body name=%[1]q>`+"\n"+`      <geom name="%[1]s_visual_0" class="__VISUAL_MJT__" %[2]s type="mesh" mesh=%[1]q material=%[3]q/>`+"\n", name, upright, material)
	}
	const mirrored, end = ` scale="1 1 -1"`, "    </body>\n"
	flooring := "wood"
	if r.kind == "Kitchen" || r.kind == "Bathroom" {
		flooring = "tiles"
	}
	plaster := h.material("plaster", h.variant())
	mesh, body := surface(fmt.Sprintf("room_%d", r.number), mirrored, h.material(flooring, h.variant()), floor)
	h.assets.WriteString(mesh)
	h.bodies.WriteString(body + end)
	mesh, body = surface(fmt.Sprintf("ceiling_%d", r.number), mirrored, plaster, ceiling)
	h.ceilingAssets, h.ceilings = h.ceilingAssets+mesh, h.ceilings+body+end
	h.geoms++
	for k, w := range r.walls() {
		name := fmt.Sprintf("wall_%d_%d", r.number, k)
		mesh, body = surface(name, "", plaster, w.blocks(doors))
		h.assets.WriteString(mesh)
		h.bodies.WriteString(body)
		for j, piece := range w.blocks(doors) {
			collider := fmt.Sprintf("%s_collision_mesh_%d", name, j)
			mesh, _ = surface(collider, "", "", []part{piece})
			h.assets.WriteString(mesh)
			fmt.Fprintf(&h.bodies, `      <geom name="%s_collision_%d" class="__STRUCTURAL_WALL_MJT__" %s type="mesh" mesh=%q/>`+"\n", name, j, upright, collider)
			h.geoms++
		}
		h.bodies.WriteString(end)
		h.geoms++
	}
}

// furnish stands furniture against a room's walls, wherever there is space.
func (h *house) furnish(r room, doors []door) {
	walls := r.walls()
	for _, k := range furniture[r.kind] {
		for range 200 {
			w := walls[h.below(len(walls))]
			if w.length < k.width+20 {
				continue
			}
			at := w.from.plus(w.along, h.between(k.width/2+10, w.length-k.width/2-10)).plus(w.inward, k.depth/2+8)
			reach := max(k.width, k.depth) / 2
			if !slices.ContainsFunc(doors, func(d door) bool { return d.at.near(at, reach+70) }) &&
				!slices.ContainsFunc(h.things, func(t thing) bool { return t.room == r.number && t.at.near(at, reach+max(t.width, t.depth)/2) }) {
				h.place(thing{kind: k, room: r.number, at: at, facing: w.inward})
				break
			}
		}
	}
}

// scatter puts small things on the furniture until the house has enough geoms.
func (h *house) scatter() {
	tops := slices.DeleteFunc(slices.Clone(h.things), func(t thing) bool { return t.top == 0 })
	for i := 0; i < len(smallThings) || h.geoms < h.options.Geoms; i++ {
		under := tops[i%len(tops)]
		at := under.at.plus(under.facing, h.between(12, under.depth-12)-under.depth/2).
			plus(spot{under.facing.y, -under.facing.x}, h.between(12, under.width-12)-under.width/2)
		h.place(thing{kind: smallThings[i%len(smallThings)], room: under.room, at: at, facing: under.facing, height: under.top})
	}
}
