package golden

func init() {
	cases = append(cases,
		goldenCase{"simplify", []string{"features.glb", "ring.stl", "ring.obj", "ring.mtl", "ring.png"}, []string{
			"simplify features.glb --ratio 0.3 -o ratio.glb",
			"simplify features.glb --error 0.02 --keep-vertices -o error.obj",
			"simplify ring.stl --triangles 900 -o count.stl",
			"simplify ring.obj --ratio 0.1 --error 0.05 -o both.glb",
		}},
		goldenCase{"chunk", []string{"features.glb", "ring.stl", "ring.obj", "ring.mtl", "ring.png"}, []string{
			"chunk features.glb --target 6000 -o glb",
			"chunk ring.stl --target 2500 --format stl -o stl",
			"chunk ring.obj --target 700 --format obj -o obj",
			"simplify glb/piece-001.glb --ratio 0.3 --lock-border -o locked.glb",
		}},
	)
}
