package demo

import "github.com/thor-world/thorctl/internal/scene"

// studio holds the materials that everything is made of.
type studio struct {
	floor, oak, walnut                          *scene.Material
	plaster, accent, trim, glass                *scene.Material
	upholstery, mustard, rust, linen, kilim     *scene.Material
	brass, iron, marble, gilt, pottery, binding *scene.Material
	shade, leaf, stem, soil, sunset, arches     *scene.Material
}

func newStudio() *studio {
	wood, cloth := paint("grain", 256, 256, woodGrain), paint("weave", 128, 128, weave)
	s := &studio{
		floor:      material("floorboards", 0xffffff, 0.5, paint("floorboards", 512, 512, floorboards)),
		oak:        material("oak", 0xdcb27e, 0.55, wood),
		walnut:     material("walnut", 0x8a5836, 0.45, wood),
		plaster:    material("plaster", 0xf7eddd, 0.95),
		accent:     material("clay_paint", 0xd6a386, 0.95),
		trim:       material("white_paint", 0xfdfaf4, 0.5),
		glass:      material("glass", 0xdcedf5, 0.05),
		upholstery: material("teal_wool", 0x47787a, 0.95, cloth),
		mustard:    material("mustard_wool", 0xe0ae55, 0.95, cloth),
		rust:       material("rust_wool", 0xc4623f, 0.95, cloth),
		linen:      material("linen", 0xfaf1e0, 0.95, cloth),
		kilim:      material("kilim", 0xffffff, 1, paint("kilim", 560, 400, kilim)),
		brass:      material("brass", 0xe0b060, 0.35),
		iron:       material("black_iron", 0x2b2a2a, 0.5),
		marble:     material("marble", 0xf2eee6, 0.3),
		gilt:       material("gilt", 0xdca24e, 0.32),
		pottery:    material("pottery", 0xffffff, 0.4), // dyed
		binding:    material("binding", 0xffffff, 0.8), // dyed
		shade:      material("lampshade", 0xf6e3c0, 0.9),
		leaf:       material("leaf", 0xffffff, 0.45, paint("leaf", 256, 256, monstera)),
		stem:       material("stem", 0x5c8a43, 0.6),
		soil:       material("soil", 0x3a2a1f, 1),
		sunset:     material("print_sunset", 0xffffff, 0.7, paint("sunset", 336, 240, sunset)),
		arches:     material("print_arches", 0xffffff, 0.7, paint("arches", 176, 240, arches)),
	}
	// Not wholly metal, so that they show in viewers with nothing to reflect.
	pbr(s.brass)["metallicFactor"], pbr(s.gilt)["metallicFactor"] = 0.7, 0.6
	pbr(s.glass)["baseColorFactor"].([]any)[3], s.glass.JSON["alphaMode"] = 0.25, "BLEND"
	s.shade.JSON["emissiveFactor"] = []any{0.9, 0.55, 0.22}
	s.leaf.JSON["alphaMode"] = "MASK"
	for _, sheet := range []*scene.Material{s.glass, s.shade, s.leaf, s.linen} {
		sheet.JSON["doubleSided"] = true
	}
	for _, untiled := range []*scene.Material{s.kilim, s.leaf, s.sunset, s.arches} {
		untiled.Textures[0].Sampler = []byte(`{"wrapS":33071,"wrapT":33071}`) // clamp to edge
	}
	return s
}

// material is not metal. Its colour multiplies its texture, if it has one.
func material(name string, hex int, roughness float64, texture ...scene.Texture) *scene.Material {
	color := linear(hex)
	m := &scene.Material{Textures: texture, JSON: map[string]any{"name": name, "pbrMetallicRoughness": map[string]any{
		"baseColorFactor": []any{color.X, color.Y, color.Z, 1.0},
		"metallicFactor":  0.0,
		"roughnessFactor": roughness,
	}}}
	if len(texture) > 0 {
		pbr(m)["baseColorTexture"] = map[string]any{"index": 0.0}
	}
	return m
}

func pbr(m *scene.Material) map[string]any { return m.JSON["pbrMetallicRoughness"].(map[string]any) }
