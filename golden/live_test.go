package golden

func init() {
	cases = append(cases, goldenCase{"delta", []string{"features.glb", "ring.glb"}, []string{
		"compile features.glb --author Ada",
		"edit --id ring --move 0.1,0,0.7 --rotate-y 33 --scale 1.1 --author Ada --note moved",
		"delta --since 1 --out deltas",
		"edit --id sheared --tint 0.2,0.4,0.6 --turn 17 --author Ada",
		"edit --add ring.glb --as hoop --at 1,2,3 --up z --author Bo",
		"delta --since 2 --out deltas",
		"delta --since 4 --to 1 --out deltas",
	}}, goldenCase{"replay", []string{"features.glb"}, []string{
		"compile features.glb",
		"edit --id ring --move 0.1,0,0.7 --rotate-y 33 --scale 1.1 --author Ada",
		"edit --id sheared --duplicate --turn 17 --move 1,0,0 --author Ada",
		"compile features.glb --up z --unit-scale 0.3",
		"revert 2 --author Bo",
	}})
}
