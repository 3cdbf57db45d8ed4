package golden

// The qualities on either side of the default take other paths through the UASTC search.
func init() {
	cases = append(cases, goldenCase{"ktx2", []string{"textured.glb"}, []string{
		"verify textured.glb --textures ktx2 --texture-quality 40 --write-golden small.golden",
		"verify textured.glb --textures ktx2 --texture-quality 100 --write-golden fine.golden",
	}})
}
