package compiler

import (
	"encoding/json"
	"testing"

	"github.com/thor-world/thorctl/compiler/recipe"
	"github.com/thor-world/thorctl/internal/format/gltf"
	"github.com/thor-world/thorctl/internal/scene"
	"github.com/thor-world/thorctl/internal/scene/scenetest"
	"github.com/thor-world/thorctl/provenance"
)

// A cachedStep is one entry that a build left in its cache.
type cachedStep struct {
	name  string
	key   *provenance.Key
	entry []byte
	build func() (*World, error)
}

// buildWith builds again with other bytes in the entry's place.
func (s cachedStep) buildWith(cache *provenance.Cache, entry []byte) (*World, error) {
	cache.Put(s.key, entry)
	defer cache.Put(s.key, s.entry)
	return s.build()
}

// cachedSteps builds a textured scene, a flat one and a jointed one.
func cachedSteps(t testing.TB, cache *provenance.Cache) (steps []cachedStep) {
	printed := scenetest.Material(`{"emissiveTexture": {"index": 0}}`, scenetest.PNG(scenetest.Photo(2, 2)))
	rug := must(gltf.Write(&scene.Scene{Nodes: []scene.Node{
		place("rug", at(0, 0, 0), wearing(printed, hillSurface.Mesh(4, 4)), scenetest.Quad(0, 0, 1, 1)),
	}}))
	door := []byte(`<mujoco><worldbody><body name="door"><joint/><geom type="box" size="1 1 1"/></body></worldbody></mujoco>`)
	for _, c := range []struct {
		name, textures string
		file           []byte
	}{{"rug", "", rug}, {"flat rug", "flat", rug}, {"door", "", door}} {
		ctx, options := t.Context(), Options{Cache: cache, Jobs: 1}
		sources := []*Source{must(NewSource(ctx, "", c.file, SourceOptions{}))}
		r := must(Derive(ctx, sources[0], recipe.Recipe{Textures: c.textures}))
		build := func() (*World, error) { return Build(ctx, r, sources, options) }
		add := func(kind string, key *provenance.Key) {
			entry, found := cache.Get(key)
			if !found {
				t.Fatalf("the %s left no %s", c.name, kind)
			}
			steps = append(steps, cachedStep{kind + " of the " + c.name, key, entry, build})
		}
		must(build())
		b := must(startBuild(ctx, r, sources, options, nil))
		add("survey", surveyKey(sources[0], groupsOf(r.Source), 0, map[string][]warp{}))
		if add("geometry", b.shapes[0].key); b.isFlat() {
			add("flat survey", b.inputs[""].flatKey())
		}
	}
	return steps
}

// These have the right hash, as a faulty machine's would in a shared cache.
func TestAMalformedEntryIsAMiss(t *testing.T) {
	cache := withCache(t).Cache
	for _, step := range cachedSteps(t, cache) {
		want := must(step.build()).Digests
		for _, entry := range [][]byte{
			nil, step.entry[:len(step.entry)/2],
			[]byte(`{"Materials":[null]}`), []byte(`{"Parts":{"a":{"Mesh":7}}}`), []byte(`{"Meshes":[{}],"Twins":[9]}`),
			[]byte(`{"Rig":{"bodies":[{"parentId":1}]}}`), []byte(`{"Materials":[{"JSON":{"aTexture":{"index":0}}}]}`),
		} {
			if world, err := step.buildWith(cache, entry); err != nil || world.Digests != want {
				t.Errorf("%.50q as the %s: another world, or %v", entry, step.name, err)
			}
		}
	}
}

// FuzzCacheEntries wants no crash, and a world that parses, whatever one entry holds.
func FuzzCacheEntries(f *testing.F) {
	cache := provenance.NewCache(f.TempDir(), nil)
	steps := cachedSteps(f, cache)
	for i, step := range steps {
		f.Add(uint8(i), step.entry)
	}
	f.Fuzz(func(t *testing.T, which uint8, entry []byte) {
		world, err := steps[int(which)%len(steps)].buildWith(cache, entry)
		if err != nil {
			return
		}
		if _, err := gltf.Open(scene.Input{Data: world.GLB}); err != nil || !json.Valid(world.Manifest) {
			t.Fatalf("the world or its manifest does not parse: %v", err)
		}
	})
}
