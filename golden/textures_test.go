package golden

func init() {
	cases = append(cases, goldenCase{"textures", []string{"textured.glb"}, []string{
		"verify textured.glb --texture-size 24 --write-golden keep.golden",
		"verify textured.glb --textures flat --write-golden flat.golden",
		"verify textured.glb --textures webp --write-golden webp.golden",
		"verify textured.glb --textures ktx2 --write-golden ktx2.golden",
	}})
}
