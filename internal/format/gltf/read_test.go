package gltf

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/thor-world/thorctl/internal/base/vecmath"
	"github.com/thor-world/thorctl/internal/scene"
	"github.com/thor-world/thorctl/internal/scene/scenetest"
	"github.com/thor-world/thorctl/meshopt"
)

var nan = float32(math.NaN())

func TestModes(t *testing.T) {
	for mode, want := range []struct {
		Mode    scene.Mode
		Indices []uint32
	}{
		modePoints:        {scene.Points, []uint32{0, 1, 2, 3}},
		modeLines:         {scene.Lines, []uint32{0, 1, 2, 3}},
		modeLineLoop:      {scene.Lines, []uint32{0, 1, 1, 2, 2, 3, 3, 0}},
		modeLineStrip:     {scene.Lines, []uint32{0, 1, 1, 2, 2, 3}},
		modeTriangles:     {scene.Triangles, []uint32{0, 1, 2}},
		modeTriangleStrip: {scene.Triangles, []uint32{0, 1, 2, 1, 3, 2}},
		modeTriangleFan:   {scene.Triangles, []uint32{1, 2, 0, 2, 3, 0}},
	} {
		p := first(triangle().array("VEC3", make([]float32, 12)).primitive(fmt.Sprintf(`"attributes":{"POSITION":1},"mode":%d`, mode)).read(t))
		same(t, []any{p.Mode, p.Indices}, []any{want.Mode, want.Indices})
	}
}

func TestUnusedVerticesAreDropped(t *testing.T) {
	p := first(triangle().array("VEC3", []int8{0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 4, 5, 5, 5}).array("SCALAR", []uint8{4, 1, 2}).
		primitive(`"attributes":{"POSITION":1},"indices":2`).read(t))
	same(t, p.Indices, []uint32{2, 0, 1})
	same(t, p.Positions(), []float32{1, 1, 1, 2, 2, 2, 4, 4, 4})
}

func TestAccessors(t *testing.T) {
	normalized := func(f *fixture) { f.accessors[1].Normalized = true }
	for name, c := range map[string]struct {
		file *fixture
		want []float32
	}{
		"int8":         {triangle().array("SCALAR", []int8{-128, -127, 127}).edit(normalized), []float32{-1, -1, 1}},
		"uint8":        {triangle().array("SCALAR", []uint8{0, 51, 255}).edit(normalized), []float32{0, 0.2, 1}},
		"int16":        {triangle().array("SCALAR", []int16{-32768, 0, 32767}).edit(normalized), []float32{-1, 0, 1}},
		"uint16":       {triangle().array("VEC2", []uint16{13107, 65535}).edit(normalized), []float32{0.2, 1}},
		"unnormalized": {triangle().array("VEC3", []int16{-32768, 0, 7}), []float32{-32768, 0, 7}},
		"interleaved": {triangle().array("VEC2", []float32{9, 1, 2, 9, 3, 4}).edit(func(f *fixture) {
			f.views[1].ByteStride, f.accessors[1].ByteOffset, f.accessors[1].Count = 12, 4, 2
		}), []float32{1, 2, 3, 4}},
		"unaligned": {triangle().array("SCALAR", append([]byte{9}, pack([]float32{1.5})...)).edit(func(f *fixture) {
			f.accessors[1] = Accessor{BufferView: new(1), ByteOffset: 1, ComponentType: Float32, Count: 1, Type: "SCALAR"}
		}), []float32{1.5}},
		"sparse": {triangle().array("SCALAR", []float32{1, 2, 3}).array("SCALAR", []uint16{0, 2}).array("SCALAR", []float32{7, 8}).edit(func(f *fixture) {
			f.accessors[1].Sparse = &Sparse{2, SparseArray{BufferView: 2, ComponentType: Uint16}, SparseArray{BufferView: 3}}
		}), []float32{7, 2, 8}},
		"sparse over zeros": {triangle().array("VEC2", []int8{5, 6, 0, 0}).array("SCALAR", []uint8{1}).edit(func(f *fixture) {
			f.accessors[1].BufferView, f.accessors[1].Sparse = nil, &Sparse{1, SparseArray{BufferView: 2, ComponentType: Uint8}, SparseArray{BufferView: 1}}
		}), []float32{0, 0, 5, 6}},
	} {
		t.Run(name, func(t *testing.T) {
			file, err := Open(c.file.input())
			if err != nil {
				t.Fatal(err)
			}
			got, err := file.Floats(t.Context(), 1)
			if err != nil {
				t.Fatal(err)
			}
			same(t, got, c.want)
		})
	}
}

// compressed returns a GLB of one triangle in meshopt streams.
func compressed(t testing.TB, extension string, version int) scene.Input {
	w := NewWriter(extension)
	vertices := meshopt.Stream{Mode: meshopt.Attributes, Count: 3, Stride: 12, Data: meshopt.EncodeVertices(t.Context(), pack(corners), 12, version)}
	indices := meshopt.Stream{Mode: meshopt.Triangles, Count: 3, Stride: 2, Data: meshopt.EncodeTriangles([]uint32{0, 1, 2})}
	w.Accessors = []Accessor{
		{BufferView: new(w.AddStream(indices, IndexTarget)), ComponentType: Uint16, Count: 3, Type: "SCALAR"},
		{BufferView: new(w.AddStream(vertices, VertexTarget)), ComponentType: Float32, Count: 3, Type: "VEC3", Min: []float64{0, 0, 0}, Max: []float64{1, 1, 0}},
	}
	w.Meshes = []Mesh{{Primitives: []Primitive{{Attributes: map[string]int{scene.Position: 1}, Indices: new(0)}}}}
	w.Nodes, w.Scenes[0].Nodes = []Node{{Mesh: new(0)}}, []int{0}
	data, _, err := w.GLB(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return scene.Input{Name: "a.glb", Data: data}
}

func TestMeshopt(t *testing.T) {
	for version, extension := range []string{ExtMeshopt, KHRMeshopt} {
		in := compressed(t, extension, version)
		p := first(mustRead(t, in))
		same(t, p.Positions(), corners)
		same(t, p.Indices, []uint32{0, 1, 2})
		file, _ := Open(in)
		same(t, file.ExtensionsRequired, []string{extension})
		same(t, text(file.Buffers[1]), `{"byteLength":44,"extensions":{"`+extension+`":{"fallback":true}}}`)
	}
}

func TestLenientText(t *testing.T) {
	in := triangle().with(`"nodes":[{"mesh":0.0,"name":"café","extras":{"size":1.5,"label":"2.0"}}]`).input()
	in.Data = append([]byte("\uFEFF\n"), in.Data...)
	node := mustRead(t, in).Nodes[0]
	same(t, []string{node.Name, string(node.Extras)}, []string{"café", `{"size":1.5,"label":"2.0"}`})
}

func TestOtherEncodingsAreNamed(t *testing.T) {
	in := triangle().with(`"nodes":[{"mesh":0,"name":"café"}]`).input()
	savings := scenetest.TextEncodings("\n" + string(in.Data))
	for saving, want := range map[string]string{
		"Latin-1":         `line 2: "caf\xe9" is not UTF-8`,
		"UTF-16, no mark": "UTF-16 with no byte order mark",
	} {
		in.Data = []byte(savings[saving])
		if _, err := Read(t.Context(), in); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", saving, err, want)
		}
	}
}

func TestURIs(t *testing.T) {
	for uri, path := range map[string]string{
		"a b.bin": "a b.bin", "a%20b.bin": "a b.bin", "50%25.bin": "50%25.bin", "100%.bin": "100%.bin", `sub\\a.bin`: "sub/a.bin",
		strings.TrimRight(dataURI(append(pack(corners), 0)), "="): "",
	} {
		s := triangle().file(path, string(pack(corners))).with(`"buffers":[{"byteLength":36,"uri":"` + uri + `"}]`).read(t)
		same(t, first(s).Positions(), corners)
	}
}

func TestHierarchy(t *testing.T) {
	s := triangle().with(`"scene":1,"scenes":[{"nodes":[3]},{"name":"shown","nodes":[2]}],"nodes":[
		{"name":"leaf","mesh":0,"matrix":[1,0,0,0, 0,1,0,0, 0,0,1,0, 1,0,0,1]},
		{"name":"twin","mesh":0},
		{"name":"root","children":[1,0],"translation":[0,0,5],"rotation":[0,0,0.70710678,0.70710678],"scale":[2,2,2]},
		{"name":"elsewhere","mesh":0},{"name":"nowhere"}]`).read(t)
	var got []string
	for _, node := range s.Nodes {
		got = append(got, fmt.Sprint(node.Name, " ", node.Index, node.Parent, node.Unlisted))
	}
	same(t, got, []string{"root 2 -1 false", "twin 1 0 false", "leaf 0 0 false", "elsewhere 3 -1 true", "nowhere 4 -1 true"})
	same(t, []any{s.Others, s.Number, len(draws(s))}, []any{[]scene.OtherScene{{Roots: []int{3}}}, 1, 2})
	same(t, s.Local(2).Translation, vecmath.Vec3{X: 1})
	same(t, mustRead(t, mustWrite(t, s)), s)
	same(t, s.Name, "shown")
	same(t, draws(s)[1].positions(), []float64{0, 2, 5, 0, 4, 5, -2, 2, 5})
	if s.Nodes[1].Mesh != s.Nodes[2].Mesh {
		t.Error("two nodes do not share their mesh")
	}
}

func TestDeepHierarchy(t *testing.T) {
	const depth = 20000
	nodes := make([]Node, depth, depth+1)
	for i := range nodes {
		nodes[i] = Node{Children: []int{i + 1}, Translation: []float64{1, 0, 0}}
	}
	s := triangle().with(`"nodes":` + text(append(nodes, Node{Mesh: new(0)}))).read(t)
	same(t, draws(s)[0].world.Translation, vecmath.Vec3{X: depth})
}

func TestHiddenNodesAreKeptButNotDrawn(t *testing.T) {
	s := triangle().with(`"cameras":[{"type":"perspective"}],"extensions":{"KHR_lights_punctual":{"lights":[{"type":"point"}]}},
		"scenes":[{"nodes":[0,2]}],"nodes":[{"children":[1],"extensions":{"KHR_node_visibility":{"visible":false}}},
		{"mesh":0,"camera":0,"extensions":{"KHR_lights_punctual":{"light":0},"KHR_node_visibility":{"visible":true}}},
		{"mesh":0,"extensions":{"KHR_lights_punctual":{"light":0}}}]`).read(t)
	same(t, len(draws(s)), 1)
	same(t, s.Drawn(), []bool{false, false, true})
	same(t, []string{string(s.Nodes[1].Camera), string(s.Nodes[1].Light)}, []string{`{"type":"perspective"}`, `{"type":"point"}`})
	same(t, mustRead(t, mustWrite(t, s)), s)
}

func instanced() *fixture {
	return triangle().array("VEC3", []float32{0, 0, 0, 0, 0, 3}).array("VEC4", []float32{0, 0, 0, 1, 0, 0, 1, 0}).
		with(`"nodes":[{"mesh":0,"scale":[2,2,2],"extensions":{"EXT_mesh_gpu_instancing":{"attributes":{"TRANSLATION":1,"ROTATION":2}}}}]`)
}

func TestInstances(t *testing.T) {
	all := draws(instanced().read(t))
	same(t, len(all), 2)
	same(t, all[1].positions(), []float64{0, 0, 6, -2, 0, 6, 0, -2, 6})
}

func TestArraysAreSharedAndNotCopied(t *testing.T) {
	in := mustWrite(t, triangle().with(`"materials":[{}],"meshes":[{"primitives":[
		{"attributes":{"POSITION":0},"material":0},{"attributes":{"POSITION":0},"material":0}]}]`).read(t))
	both := mustRead(t, in).Nodes[0].Mesh.Primitives
	if &both[0].Positions()[0] != &both[1].Positions()[0] || &both[0].Indices[0] != &both[1].Indices[0] || both[0].Material != both[1].Material {
		t.Error("primitives with the same accessors and material do not share them")
	}
	copy(in.Data[bytes.Index(in.Data, pack(corners)):], pack([]float32{7}))
	same(t, both[0].Positions()[0], float32(7))
}

func TestAttributes(t *testing.T) {
	p := first(triangle().array("VEC3", []float32{0, 0, 1, nan, 0, 1, 0, 0, 1}).array("VEC2", make([]float32, 8)).array("SCALAR", []uint8{1, 2, 3}).
		primitive(`"attributes":{"_ID":3,"TEXCOORD_0":2,"POSITION":0,"NORMAL":1,"COLOR_0":0,"JOINTS_0":99}`).read(t))
	same(t, p.Attributes, []scene.Attribute{
		{Name: "POSITION", Width: 3, Values: corners},
		{Name: "COLOR_0", Width: 3, Values: corners},
		{Name: "NORMAL", Width: 3, Values: []float32{0, 0, 1, 0, 0, 0, 0, 0, 1}},
		{Name: "TEXCOORD_0", Width: 2, Values: make([]float32, 6)},
		{Name: "_ID", Width: 1, Values: []float32{1, 2, 3}, Storage: scene.Storage{Component: int(Uint8)}},
	})
}

func morphed() *fixture {
	return triangle().array("VEC3", []float32{0, 0, 2, 0, 0, 0, 0, 0, 0}).with(`"scenes":[{"nodes":[0,1,2]}],
		"nodes":[{"mesh":0},{"mesh":0,"weights":[1,0]},{"mesh":0,"weights":[0,0]}],
		"meshes":[{"weights":[0.25,0],"primitives":[{"attributes":{"POSITION":0},"targets":[{"POSITION":1},{}]}]}]`)
}

func TestMorphsTakeDefaultWeights(t *testing.T) {
	var heights []float32
	for _, d := range draws(morphed().read(t)) {
		heights = append(heights, d.Positions()[2])
	}
	same(t, heights, []float32{0.5, 2, 0})
	s := morphed().read(t)
	same(t, mustRead(t, mustWrite(t, s)), s)
}

// skinned has two joints at x = 1000. The second has since turned by 90° about
// X. The vertices follow the first, both alike, and the second.
func skinned() *fixture {
	bind := []float32{1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, -1, 1}
	return triangle().array("VEC3", slices.Repeat([]float32{0, 0, 1}, 3)).array("VEC4", slices.Repeat([]uint8{0, 1, 200, 0}, 3)).
		array("VEC4", []float32{0, 0, 0, 0, 2, 2, 0, 0, 0, 1, 0, 0}).array("MAT4", slices.Repeat(bind, 2)).
		primitive(`"attributes":{"POSITION":0,"NORMAL":1,"JOINTS_0":2,"WEIGHTS_0":3}`).
		with(`"skins":[{"joints":[1,2],"inverseBindMatrices":4}],"scenes":[{"nodes":[0,1]}],"nodes":[
			{"mesh":0,"skin":0,"translation":[7,7,7],"scale":[2,2,2]},
			{"translation":[1000,0,0],"children":[2]},{"rotation":[0.70710678,0,0,0.70710678]}]`)
}

func TestSkinsTakeTheRestPose(t *testing.T) {
	d := draws(skinned().read(t))[0]
	same(t, d.positions(), []float64{1000, 0, -1, 1001, 0.5, -0.5, 1000, 1, 1})
	same(t, d.world.Translation, vecmath.Vec3{X: 1000})
	same(t, d.Attribute(scene.Normal).Values, []float32{0, 0, 1, 0, -math.Sqrt2 / 2, math.Sqrt2 / 2, 0, -1, 0})
}

func TestSkinsSurviveARoundTrip(t *testing.T) {
	s := skinned().read(t)
	same(t, s.Nodes[0].Skin.Joints, []int{1, 2})
	same(t, first(s).Attribute("WEIGHTS_0").Values, []float32{1, 0, 0, 0, 0.5, 0.5, 0, 0, 0, 1, 0, 0})
	same(t, first(s).Attribute("JOINTS_0").Values, []float32{0, 0, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0})
	same(t, mustRead(t, mustWrite(t, s)), s)
}

func TestAPrimitiveWithoutJointsFollowsItsNode(t *testing.T) {
	s := skinned().with(`"meshes":[{"primitives":[{"attributes":{"POSITION":0,"JOINTS_0":2,"WEIGHTS_0":3}},{"attributes":{"POSITION":0}}]}]`).read(t)
	same(t, draws(mustRead(t, mustWrite(t, s)))[1].positions(), []float64{7, 7, 7, 9, 7, 7, 7, 9, 7})
}

func textured() *fixture {
	return triangle().file("a.png", jpeg).file("b.webp", webp).
		primitive(`"material":0,"extensions":{"KHR_materials_variants":{"mappings":[{"material":1,"variants":[2,0]},{"material":0,"variants":[1]}]}}`).
		with(`"extensions":{"KHR_materials_variants":{"variants":[{"name":"red"},{"name":"green"},{"name":"blue"}]}},
		"extensionsUsed":["ACME_fur"],
		"images":[{"uri":"a.png","mimeType":"image/png"},{"uri":"b.webp"},{"uri":"lost.png"}],"samplers":[{"wrapS":33071}],
		"textures":[{"source":2},{"source":1},{"source":0,"sampler":0,"extensions":{"EXT_texture_webp":{"source":1}}}],
		"materials":[{"normalTexture":{"index":0},"occlusionTexture":null,"emissiveTexture":{"index":2},"extras":{"myTexture":{"index":9}},
			"extensions":{"KHR_xmp_json_ld":{"packet":0},"ACME_fur":{"furTexture":{"index":1,"extensions":{"KHR_texture_transform":{"texCoord":1}}}}}},
			{"emissiveTexture":{"index":2}}]`)
}

func TestMaterials(t *testing.T) {
	s := textured().read(t)
	p := first(s)
	same(t, text(p.Material.JSON), `{"emissiveTexture":{"index":0},"extensions":{"ACME_fur":{"furTexture":`+
		`{"extensions":{"KHR_texture_transform":{"texCoord":1}},"index":1}},"KHR_xmp_json_ld":{"packet":0}},"extras":{"myTexture":{"index":9}}}`)
	same(t, text(p.Material.Textures), `[{"sampler":{"wrapS":33071},"images":{"":{"file":"a.png","mimeType":"image/jpeg"},"EXT_texture_webp":{"file":"b.webp","mimeType":"image/webp"}}},`+
		`{"images":{"EXT_texture_webp":{"file":"b.webp","mimeType":"image/webp"}}}]`)
	same(t, warnings(s), []string{`a.gltf: images[2]: cannot find "lost.png", so materials go without it; copy it along with a.gltf`})

	red, green, blue := p.Variants[0], p.Variants[1], p.Variants[2]
	same(t, []string{red.Name, green.Name, blue.Name}, []string{"red", "green", "blue"})
	if green.Material != p.Material || red.Material != blue.Material || red.Material.Textures[0].Images[""] != p.Material.Textures[0].Images[""] {
		t.Error("a material or an image was read twice")
	}
}
