package golden

// A goldenCase is thorctl commands that run in turn in an empty folder. Every
// file that they write there is hashed, and testdata/NAME.txt holds the result.
// A *.golden file, from verify --write-golden, stands for the stages it lists.
type goldenCase struct {
	name     string
	inputs   []string // keys of inputs, put in the folder first
	commands []string
}

// After adding a case, run `make golden`.
var cases = []goldenCase{
	{"gltf", []string{"features.glb"}, []string{
		"verify features.glb --write-golden features.golden",
		"compile features.glb",
	}},
	{"khr", []string{"features.glb"}, []string{
		"verify features.glb --meshopt khr --write-golden features.golden",
	}},
	{"precision", []string{"ring.glb"}, []string{
		"verify ring.glb --precision 0.02 --lods 0.3,0.02 --write-golden coarse.golden",
		"verify ring.glb --precision 0.00001 --write-golden floats.golden",
	}},
	{"chunk-policy", []string{"ring.glb"}, []string{
		"verify ring.glb --chunk-above 1000 --chunk-target 700 --write-golden ring.golden",
	}},
	{"dense", []string{"dense.glb"}, []string{
		"verify dense.glb --write-golden dense.golden",
	}},
	{"stl", []string{"ring.stl"}, []string{
		"verify ring.stl --up z --unit-scale 0.001 --write-golden ring.golden",
	}},
	{"obj", []string{"ring.obj", "ring.mtl", "ring.png"}, []string{
		"recipe ring.obj -o ring.json",
		"verify ring.json --write-golden ring.golden",
	}},
	{"mjcf", []string{"house.xml", "house_metadata.json", "ring.png"}, []string{
		"verify house.xml --groups 0,1 --write-golden house.golden",
	}},
	{"procthor", []string{"archives/procthor-10k-test_test_0.tar.zst", "archives/thor_Common Objects.tar.zst"}, []string{
		"stage-procthor lock --archives archives",
		"stage-procthor --archives archives --output houses --all",
	}},
	{"recompile", []string{"ring.glb"}, []string{
		"compile ring.glb --meshopt khr -o packed.glb",
		"compile packed.glb -o again.glb",
	}},
	{"render", []string{"features.glb"}, []string{
		"compile features.glb",
		"render -o lit.png --size 128x72 --camera 3,3,7 --target 0,0,0 --fov 60 --labels",
		"edit --id ring --move 0,1,0",
		"render -o diff.jpg --size 128x48 --diff 1",
		"render -o levels.jpg --size 128x32 --levels painted",
	}},
	{"render-room", []string{"cell.obj", "textured.glb"}, []string{
		"render cell.obj -o cell.png --size 96x64 --sheet",
		"render textured.glb -o textured.jpg --size 64x48",
	}},
	{"demo", nil, []string{
		"demo -o room.glb",
		"verify room.glb --write-golden room.golden",
	}},
}
