package gltf

import (
	"bytes"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/thor-world/thorctl/internal/base/vecmath"
	"github.com/thor-world/thorctl/internal/scene"
)

func TestEmptyScene(t *testing.T) {
	in := mustWrite(t, &scene.Scene{})
	same(t, string(in.Data[20:]), `{"asset":{"version":"2.0","generator":"thorctl"},"scene":0,"scenes":[{}]}   `)
	same(t, mustRead(t, in), &scene.Scene{})
}

func TestWriterStoresEqualThingsOnce(t *testing.T) {
	w := NewWriter(ExtMeshopt)
	a, b := first(textured().read(t)), first(textured().read(t))
	before := text(a.Material)
	same(t, []int{w.AddMaterial(a.Variants[0].Material), w.AddMaterial(a.Material), w.AddMaterial(b.Material)}, []int{0, 1, 1})
	same(t, text(a.Material), before)
	same(t, text(w.AddVariants(a.Variants)), `{"mappings":[{"material":0,"variants":[0,2]},{"material":1,"variants":[1]}]}`)
	same(t, w.AddVariants(b.Variants), w.AddVariants(a.Variants))
	same(t, []int{len(w.Textures), len(w.Samplers), len(w.Images)}, []int{2, 1, 2})
	same(t, w.ExtensionsUsed, []string{"ACME_fur", "EXT_texture_webp", "KHR_materials_variants", "KHR_texture_transform", "KHR_xmp_json_ld"})
	same(t, w.ExtensionsRequired, []string{"EXT_texture_webp"})
}

func TestImagesGoLast(t *testing.T) {
	w := NewWriter(ExtMeshopt)
	w.AddMaterial(&scene.Material{
		JSON:     map[string]any{"normalTexture": map[string]any{"index": 0}},
		Textures: []scene.Texture{{Images: map[string]*scene.Image{"": {MIME: "image/png", Data: []byte(png)}}}},
	})
	w.AddView([]byte("hello"), 0, NoTarget)
	file, start, err := w.GLB(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	same(t, string(file[start:]), "hello\x00\x00\x00"+png)
	same(t, w.BinaryLength(), 8)
	if again, _, _ := w.GLB(t.Context()); !bytes.Equal(again, file) {
		t.Error("a second call gives other bytes")
	}
}

func TestWriteNormalizesAttributes(t *testing.T) {
	s := textured().array("VEC4", []float32{0, 0, 0, 0, 0, 2, 0, -0.5, 1, 0, 0, 1}).array("VEC3", []float32{0, 0, 0, 0, 0, 3, -1, 0, 0}).
		primitive(`"attributes":{"POSITION":0,"TANGENT":1,"NORMAL":2,"COLOR_0":2},"material":0`).read(t)
	same(t, first(mustRead(t, mustWrite(t, s))).Attributes[1:], []scene.Attribute{
		{Name: "COLOR_0", Width: 3, Values: []float32{0, 0, 0, 0, 0, 1, 0, 0, 0}},
		{Name: "NORMAL", Width: 3, Values: []float32{0, 1, 0, 0, 0, 1, -1, 0, 0}},
		{Name: "TANGENT", Width: 4, Values: []float32{1, 0, 0, 1, 0, 1, 0, -1, 1, 0, 0, 1}},
		{Name: "TEXCOORD_0", Width: 2, Values: make([]float32, 6)},
		{Name: "TEXCOORD_1", Width: 2, Values: make([]float32, 6)},
	})
}

// Placements may mirror, shear or flatten, under parents that do the same.
func TestAnyTransformSurvivesARoundTrip(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	vector := func() vecmath.Vec3 {
		return vecmath.V(random.NormFloat64(), random.NormFloat64(), random.NormFloat64())
	}
	placement := func() vecmath.Affine {
		a := vecmath.Compose(vector(), vecmath.AxisAngle(vector().Unit(), 360*random.Float64()), vector())
		switch random.IntN(5) {
		case 0:
			a.Linear.Y = vector()
		case 1:
			a.Linear.Z = a.Linear.X.Add(a.Linear.Y)
		case 2:
			a.Linear.X = vecmath.Vec3{}
		}
		return a
	}
	mesh := triangle().array("VEC3", []float32{1, 0, 0, 0, 1, 0, 0, 0, 1}).primitive(`"attributes":{"POSITION":1}`).read(t).Nodes[0].Mesh
	for range 300 {
		outer, inner := placement(), placement()
		s := &scene.Scene{Nodes: []scene.Node{
			{Parent: -1, World: outer, Mesh: mesh},
			{Parent: 0, Transform: new(scene.TransformOf(inner)), World: outer.Mul(inner), Mesh: mesh, Instances: []vecmath.Affine{placement(), placement()}},
		}}
		back := mustRead(t, mustWrite(t, s))
		sameDraws(t, back, s)
		if all := draws(back); &all[0].Positions()[0] != &all[2].Positions()[0] {
			t.Fatal("the mesh is no longer shared")
		}
	}
}

func TestRoundTripKeepsNamesAndExtras(t *testing.T) {
	s := triangle().with(`"asset":{"version":"2.0","copyright":"© <me>","extras":{"a": "<1>"}},"scenes":[{"name":"s","nodes":[0],"extras":[2]}],
		"cameras":[{"type":"perspective","name":"c"}],"extensions":{"KHR_lights_punctual":{"lights":[{"type":"point"}]}},
		"nodes":[{"name":"table","children":[1],"scale":[1,2,3],"extras":{"id":12345678901234567890}},
			{"name":"leg","mesh":0,"camera":0,"translation":[1,1,1],"extensions":{"KHR_lights_punctual":{"light":0}}}],
		"meshes":[{"name":"m","extras":4,"primitives":[{"attributes":{"POSITION":0},"mode":0,"extras":"five"}]}]`).read(t)
	same(t, mustRead(t, mustWrite(t, s)), s)
}

// sameDraws checks that two scenes draw the same, whatever nodes they use.
func sameDraws(t *testing.T, got, want *scene.Scene) {
	t.Helper()
	gots, wants := meshesIn(got), meshesIn(want)
	if len(gots) != len(wants) {
		t.Fatalf("%d draws, want %d", len(gots), len(wants))
	}
	look := func(p *scene.Primitive) string { return text([]any{p.Mode, imageBytes(p.Material), len(p.Variants)}) }
	for i, w := range wants {
		g := gots[i]
		size := max(w.world.Linear.MaxDifference(vecmath.Mat3{}), w.world.Translation.Len(), 1)
		if off := max(g.world.Linear.MaxDifference(w.world.Linear), g.world.Translation.Sub(w.world.Translation).Len()); off > 1e-5*size {
			t.Fatalf("draw %d is at %v, want %v", i, g.world, w.world)
		}
		if i > 0 && w.Primitive == wants[i-1].Primitive && g.Primitive == gots[i-1].Primitive {
			continue
		}
		if !slices.Equal(g.Indices, w.Indices) || look(g.Primitive) != look(w.Primitive) {
			t.Fatalf("draw %d has other indices or another material", i)
		}
		for _, a := range w.Attributes {
			if !slices.Equal(g.Attribute(a.Name).Values, conformingValues(a)) {
				t.Fatalf("draw %d has another %s", i, a.Name)
			}
		}
	}
}

// imageBytes returns a material with each texture's index replaced by its content.
func imageBytes(material *scene.Material) map[string]any {
	if material == nil {
		return nil
	}
	object := NewWriter(ExtMeshopt).cloneObject(material.JSON)
	scene.TextureRefs(object, func(_ string, ref map[string]any) {
		texture, sums := material.Textures[int(ref["index"].(float64))], map[string]uint32{}
		for extension, image := range texture.Images {
			sums[extension] = crc32.ChecksumIEEE(image.Data)
		}
		ref["index"] = []any{texture.Sampler, sums}
	})
	return object
}
