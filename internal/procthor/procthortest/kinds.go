package procthortest

// A kind is a prefab before its variants differ. It has Y up, stands on its
// origin and faces +Z. Lengths are in centimetres.
type kind struct {
	category, folder string
	width, depth     int
	top              int // the height at which things stand on it, or 0
	parts            []part
	limbs            []limb
}

type part struct {
	center, half [3]int
	round        int
	material     string
}

// A limb is a body that moves.
type limb struct {
	name  string
	at    [3]int
	hinge bool // or else it slides
	parts []part
}

func box(x, y, z, hx, hy, hz, round int, material string) part {
	return part{[3]int{x, y, z}, [3]int{hx, hy, hz}, round, material}
}

func legs(x, z, half int, rest ...part) []part {
	for _, at := range [][2]int{{-x, -z}, {x, -z}, {-x, z}, {x, z}} {
		rest = append(rest, box(at[0], half, at[1], 3, half, 3, 1, "wood"))
	}
	return rest
}

func drawer(y int) limb {
	return limb{"drawer", [3]int{0, y, 3}, false, []part{box(0, 0, 0, 50, 14, 23, 1, "paint"), box(0, 0, 25, 10, 1, 2, 1, "metal")}}
}

var (
	doorway = &kind{"Doorway", "ManipulaTHOR Objects", 100, 14, 0,
		[]part{box(-48, 103, 0, 3, 103, 7, 1, "china"), box(48, 103, 0, 3, 103, 7, 1, "china"), box(0, 208, 0, 51, 3, 7, 1, "china")},
		[]limb{{"door", [3]int{-45, 0, 0}, true, []part{box(45, 102, 0, 44, 101, 2, 1, "wood"), box(78, 100, 0, 6, 1, 6, 1, "metal")}}}}
	sofa = &kind{"Sofa", "Living Room Objects", 200, 90, 0, []part{
		box(0, 24, 2, 84, 22, 42, 8, "fabric"), box(0, 48, -33, 86, 42, 12, 10, "fabric"),
		box(-90, 32, 0, 10, 32, 45, 8, "fabric"), box(90, 32, 0, 10, 32, 45, 8, "fabric"),
	}, nil}
	table   = &kind{"DiningTable", "Common Objects", 140, 80, 76, legs(62, 32, 36, box(0, 74, 0, 70, 2, 40, 2, "wood")), nil}
	dresser = &kind{"Dresser", "Living Room and Bedroom Objects", 110, 50, 78, []part{box(0, 39, 0, 55, 39, 24, 1, "wood")}, []limb{drawer(22), drawer(56)}}
	lamp    = &kind{"FloorLamp", "Living Room Objects", 44, 44, 0, []part{box(0, 72, 0, 2, 70, 2, 2, "metal"), box(0, 2, 0, 16, 2, 16, 2, "metal"), box(0, 154, 0, 20, 16, 20, 12, "china")}, nil}
	bed     = &kind{"Bed", "Bedroom Objects", 150, 200, 0, []part{box(0, 26, 2, 72, 24, 98, 9, "fabric"), box(0, 50, -97, 75, 50, 3, 2, "wood"), box(0, 55, -70, 45, 7, 18, 7, "china")}, nil}
	counter = &kind{"CounterTop", "Kitchen Objects", 180, 60, 90, []part{box(0, 43, 0, 88, 43, 28, 1, "paint"), box(0, 88, 0, 90, 2, 30, 1, "tiles")}, nil}
	fridge  = &kind{"Fridge", "Kitchen Objects", 70, 66, 0, []part{box(0, 90, -3, 35, 90, 30, 3, "china")},
		[]limb{{"door", [3]int{-35, 0, 30}, true, []part{box(35, 92, 0, 35, 86, 3, 2, "metal")}}}}
	toilet = &kind{"Toilet", "Bathroom Objects", 44, 66, 0, []part{box(0, 21, 8, 19, 21, 25, 16, "china"), box(0, 56, -24, 21, 22, 9, 4, "china")}, nil}
	sink   = &kind{"Sink", "Bathroom Objects", 60, 46, 0, []part{box(0, 38, -6, 9, 38, 9, 8, "china"), box(0, 80, 0, 30, 8, 23, 8, "china")}, nil}
	paper  = &kind{"ToiletPaper", "Bathroom Objects", 12, 12, 0, []part{box(0, 6, 0, 6, 6, 6, 5, "china")}, nil}

	smallThings = []*kind{
		{"Apple", "Kitchen Objects", 8, 8, 0, []part{box(0, 4, 0, 4, 4, 4, 4, "paint"), box(0, 8, 0, 1, 1, 1, 1, "wood")}, nil},
		{"Vase", "Miscellaneous Objects", 14, 14, 0, []part{box(0, 9, 0, 7, 9, 7, 6, "glass"), box(0, 22, 0, 3, 6, 3, 2, "glass")}, nil},
		{"Book", "RoboTHOR Objects", 16, 22, 0, []part{box(0, 2, 0, 8, 2, 11, 1, "fabric"), box(1, 2, 0, 8, 1, 10, 1, "china")}, nil},
	}

	furniture = map[string][]*kind{
		"LivingRoom": {sofa, dresser, table, lamp, sofa, table},
		"Bedroom":    {bed, dresser, lamp},
		"Kitchen":    {counter, fridge, table},
		"Bathroom":   {toilet, sink, paper},
	}
)
