package catalog

import (
	"bytes"
	"encoding/json"
	"image/jpeg"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/thor-world/thorctl/internal/cache/s3store/s3test"
	"github.com/thor-world/thorctl/internal/procthor"
	"github.com/thor-world/thorctl/internal/procthor/procthortest"
	"github.com/thor-world/thorctl/internal/world/manifest"
	"github.com/thor-world/thorctl/internal/world/store"
	"github.com/thor-world/thorctl/internal/world/verify"
	"github.com/thor-world/thorctl/provenance"
)

func houses(count int) *procthortest.Set {
	return procthortest.Generate(procthortest.Options{Houses: count})
}

func TestTwoHouses(t *testing.T) {
	t.Parallel()
	set := houses(2)
	s := stagedFixture(t, set)
	first := s.make(Parts()...)

	t.Run("a repeat builds nothing", func(t *testing.T) {
		if again := s.make(Parts()...); first.Built == 0 || again.Built+again.Written+again.Simplified > 0 {
			t.Errorf("first %+v, then %+v", first, again)
		}
	})
	t.Run("the folder, the order and the cache change no byte", func(t *testing.T) {
		other := stagedFixture(t, set)
		other.make(Cameras, Index)
		other.Cache = nil
		if uncached := other.make(Payloads); uncached.Simplified != first.Simplified {
			t.Errorf("simplified %d meshes without a cache, and %d with one", uncached.Simplified, first.Simplified)
		}
		if diff := cmp.Diff(s.hashes(), other.hashes()); diff != "" {
			t.Error(diff)
		}
	})
	t.Run("a prefab is simplified once", func(t *testing.T) {
		alone := stagedFixture(t, houses(1)).make(Payloads).Simplified
		// The second house adds its 4 floors and 19 walls, at most.
		if added := first.Simplified - alone; added > 23 || alone < 23+20 {
			t.Errorf("one house has %d meshes, and a second adds %d", alone, added)
		}
	})
	t.Run("worlds share their sources, but not with the staged files", func(t *testing.T) {
		const name = procthortest.Objects + "/Textures/wood_0.png"
		var infos []os.FileInfo
		for _, path := range []string{"worlds/test_0/objects/", "worlds/test_1/objects/"} {
			info, err := os.Stat(s.Path(path + provenance.Sum(set.Files[name]).String()))
			s.check(err)
			infos = append(infos, info)
		}
		original, err := os.Stat(s.Path(name))
		if err != nil || !os.SameFile(infos[0], infos[1]) || os.SameFile(infos[0], original) {
			t.Error("the wrong files are linked", err)
		}
	})
	t.Run("a house is the same when it is compiled alone", func(t *testing.T) {
		dir, err := store.Open(t.Context(), s.Path("worlds/test_1"))
		s.check(err)
		defer dir.Close()
		if report, err := verify.World(t.Context(), dir, true); err != nil || len(report.Problems) > 0 {
			t.Error(report, err)
		}
	})
	t.Run("the index", func(t *testing.T) { checkIndex(fixture{t, s.Tree, s.Options}, set) })
	t.Run("a check finds what is stale, and a run mends it", func(t *testing.T) {
		s := fixture{t, s.Tree, s.Options}
		sound, payloads := s.hashes(), document[procthor.Payloads](s, procthor.PayloadsName)
		for name, part := range map[string]string{
			"thumbnails/test_1.jpg": Index, procthor.RegistryName: Index, procthor.CamerasName + ".provenance.json": Cameras,
			payloads.Bundles[0].Path: Payloads, payloads.Previews[0].Path: Payloads,
		} {
			s.write(name, []byte("stale"))
			s.checking().checkRejected(part, "out-of-date", name+": is missing or out of date;")
			s.checkRejected(part, "would-overwrite", name+": is in the way")
			if string(s.read(name)) != "stale" {
				t.Errorf("%s was replaced", name)
			}
			s.check(os.Remove(s.Path(name)))
			if s.make(part).Written != 1 {
				t.Errorf("%s: the run wrote more", name)
			}
		}
		s.check(os.Remove(s.Path("worlds/test_1/objects/" + provenance.Sum(s.read("worlds/test_1/world@1.glb")).String())))
		s.write("worlds/test_1/world@1.glb", nil)
		s.checking().checkRejected(Payloads, "out-of-date", "with 2 other files")
		s.make(Payloads)
		if diff := cmp.Diff(sound, s.hashes()); diff != "" {
			t.Error(diff)
		}
		s.checking().make(Parts()...)
		s.write("worlds/test_1/world@1.glb", nil)
		s.checking().checkRejected(Payloads, "changed-output", "world@1.glb")
		s.check(os.RemoveAll(s.Path("worlds/test_1")))
		s.check(os.Rename(s.Path("worlds/test_0"), s.Path("worlds/test_1")))
		s.checkRejected(Payloads, "other-world", "worlds/test_1")
	})
}

func checkIndex(s fixture, set *procthortest.Set) {
	index, err := s.Index()
	s.check(err)
	registry, built := document[procthor.Registry](s, index.Registry), document[manifest.Manifest](s, "worlds/test_1/manifest.json")
	card := index.Houses[1]
	objects := bytes.Count(set.Files[set.Houses[1].Metadata()], []byte("hash_name"))
	joints := bytes.Count(set.Files[set.Houses[1].XML], []byte(" range="))
	if card.Objects != objects || card.Joints != joints || card.Triangles != built.TrianglesDrawn || card.Rooms["LivingRoom"] != 1 || card.Area < 50 {
		s.Errorf("%+v, for %d objects and %d joints", card, objects, joints)
	}
	if index.Capabilities != (procthor.Capabilities{Geometry: true, Textures: true, Labels: true, Joints: true}) || index.Sources.Verified || index.Sources.License != "CC BY 4.0" ||
		index.Inventory.Files != len(registry.Files) || index.Inventory.Meshes+index.Inventory.Textures+2*3 != len(registry.Files) {
		s.Errorf("%+v", index)
	}
	if size, err := jpeg.DecodeConfig(bytes.NewReader(s.read(card.Thumbnail))); err != nil || size.Width != 480 || !s.Contains(registry.Houses[1].Thumbnail) {
		s.Errorf("the thumbnail: %v, %v", size, err)
	}
	if want, needs := bytes.Count(set.Files[set.Houses[1].XML], []byte(" file="))+3, registry.Houses[1].Dependencies; len(needs) != want ||
		slices.ContainsFunc(needs, func(i int) bool {
			return !s.Contains(registry.Files[i]) || strings.Contains(registry.Files[i].Path, "test_0")
		}) {
		s.Errorf("%d dependencies, want %d", len(needs), want)
	}
	index.Houses = slices.Repeat(index.Houses, 50)
	if text, _ := json.Marshal(index); len(text) > 150_000 || bytes.Contains(text, []byte("sha256")) {
		s.Errorf("100 houses take %d bytes, or hold hashes", len(text))
	}
}

func TestReviewedCameras(t *testing.T) {
	t.Parallel()
	set := houses(2)
	s := stagedFixture(t, set)
	s.make(Cameras)
	chosen := document[procthor.Cameras](s, procthor.CamerasName).Houses
	xml := procthor.HashBytes("", set.Files[set.Houses[0].XML]).SHA256
	if chosen[0].XMLSHA256 != xml || chosen[0].HouseSHA256 != procthor.HashBytes("", set.Files[set.Houses[0].Plan()]).SHA256 {
		t.Errorf("bound to %+v", chosen[0])
	}
	want := append(slices.Clone(chosen), procthor.HouseCamera{ID: "test_77", Reviewed: true})
	want[0].Reviewed, want[0].Position = true, [3]float64{1, 2, -3}
	s.editCameras(func(c *procthor.Cameras) {
		c.Houses = slices.Clone(want)
		c.Houses[1].FOV = 99
	})
	s.make(Cameras)
	if diff := cmp.Diff(want, document[procthor.Cameras](s, procthor.CamerasName).Houses); diff != "" {
		t.Error(diff)
	}
	for _, at := range []string{set.Houses[0].XML, set.Houses[0].World()} {
		if c := procthor.OpeningCamera(s.Path(at), xml); c == nil || *c != want[0].Camera || procthor.OpeningCamera(s.Path(at), "other") != nil {
			t.Errorf("%s opens at %v", at, c)
		}
	}

	s.editCameras(func(c *procthor.Cameras) { c.Houses[0].FOV = 500 })
	s.checkRejected(Cameras, "bad-camera", "test_0: fov must be")
	s.editCameras(func(c *procthor.Cameras) { c.Houses[0].HouseSHA256 = "other" })
	s.checkRejected(Cameras, "stale-camera", "reviewed for other files")
	if c := procthor.OpeningCamera(s.Path(set.Houses[0].XML), xml); c != nil {
		t.Errorf("a camera for another house JSON is used: %v", c)
	}
	s.editCameras(func(c *procthor.Cameras) { c.Houses[0].Reviewed = false })
	s.checkRejected(Index, "stale-camera", "stage-procthor cameras")
	s.write(procthor.CamerasName, []byte(`{"houses": [`))
	s.checkRejected(Cameras, "bad-document", procthor.CamerasName)
	s.write(procthor.CamerasName, []byte(`{"schema": "`+procthor.CamerasSchema+`", "houses": [{"reviewd": true}]}`))
	s.checkRejected(Cameras, "misspelt-key", `did you mean "reviewed"?`)
}

func TestCamerasSeeOnlyGroupZero(t *testing.T) {
	t.Parallel()
	clear := func(group string) int {
		set := houses(1)
		xml := set.Houses[0].XML
		ceiling := `<worldbody><geom type="box" pos="0 0 1.3" size="50 50 0.01" group="` + group + `"/>`
		set.Files[xml] = bytes.Replace(set.Files[xml], []byte("<worldbody>"), []byte(ceiling), 1)
		s := stagedFixture(t, set)
		s.make(Cameras)
		return document[procthor.Cameras](s, procthor.CamerasName).Houses[0].ClearRays
	}
	if solid, ignored := clear("0"), clear("1"); solid > 10 || ignored != 15 {
		t.Errorf("%d rays pass a sheet in group 0, and %d one in group 1", solid, ignored)
	}
}

func TestNeverWritesThroughASymlink(t *testing.T) {
	t.Parallel()
	s, elsewhere := stagedFixture(t, houses(1)), t.TempDir()
	s.make(Cameras)
	for name, part := range map[string]string{"worlds": Payloads, "thumbnails": Index} {
		if err := os.Symlink(elsewhere, s.Path(name)); err != nil {
			t.Skip(err)
		}
		s.checkRejected(part, "output-link", name)
		s.check(os.Remove(s.Path(name)))
	}
	if left, _ := filepath.Glob(filepath.Join(elsewhere, "*")); left != nil {
		t.Errorf("wrote %v", left)
	}
	s.check(os.Remove(s.Path(procthortest.Scenes + "/test_0.json")))
	s.checkRejected(Cameras, "missing-file", "test_0.json")
}

func TestStepsBypassTheRemoteCache(t *testing.T) {
	remote, w := new(s3test.Spy), &builder{Catalog: new(Catalog)}
	w.Cache = provenance.NewCache(t.TempDir(), nil).WithRemote(remote)
	for range 2 { // a miss, and a hit
		if _, err := cachedStep(w, stepKey("camera"), func(int) bool { return true }, func() (int, error) { return 1, nil }); err != nil {
			t.Fatal(err)
		}
	}
	if w.result.Built != 1 || remote.Count() > 0 {
		t.Errorf("it was built %d times, and %d steps reached the store", w.result.Built, remote.Count())
	}
}
