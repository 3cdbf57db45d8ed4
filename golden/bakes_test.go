package golden

func init() {
	inputs["unbaked.glb"], inputs["textures/ring_base.png"] = unbakedGLB, ringBake
	inputs["flat_colors.json"] = func() ([]byte, error) { return []byte(flatColors), nil }
	cases = append(cases, goldenCase{"bakes", []string{"unbaked.glb", "flat_colors.json", "textures/ring_base.png"}, []string{
		"compile unbaked.glb --bakes .",
		"bake-report -o report",
	}})
}
