package compiler

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/thor-world/thorctl/compiler/recipe"
	"github.com/thor-world/thorctl/internal/scene"
	"github.com/thor-world/thorctl/internal/scene/scenetest"
	"github.com/thor-world/thorctl/provenance"
)

func withCache(t *testing.T) Options { return Options{Cache: provenance.NewCache(t.TempDir(), nil)} }

func furnished(t *testing.T, table *scene.Primitive) *project {
	printed := scenetest.Material(`{"emissiveTexture": {"index": 0}}`, scenetest.Texture(1, `{"wrapS": 33071}`))
	return projectOf(t, place("rug", at(0, 0, 0), wearing(printed, hillSurface.Mesh(16, 16))), place("table", at(2, 0, 0), table))
}

// expectRebuilt builds with a cache, which must run just those steps and change no byte.
func (p *project) expectRebuilt(cached Options, want map[string]string) *opened {
	p.t.Helper()
	w, cold := p.build(cached), p.build(Options{})
	same(p.t, "steps that ran", w.rebuilt(), want)
	same(p.t, "world", w.Digests, cold.Digests)
	same(p.t, "manifest", string(w.Manifest), string(cold.Manifest))
	same(p.t, "warnings", w.Warnings, cold.Warnings)
	return w
}

var nothing = map[string]string{}

func TestAMoveOrATintSimplifiesNothing(t *testing.T) {
	p, cached := furnished(t, torusSurface.Mesh(48, 16)), withCache(t)
	first := p.expectRebuilt(cached, map[string]string{"rug": "not built before", "table": "not built before"})

	params := &p.entry("table").Params
	params.T[0], params.Q, params.S = 7, [4]float64{0, 1, 0, 0}, [3]float64{2, 2, 2}
	moved := p.expectRebuilt(cached, nothing)
	same(t, "the template's hash", moved.template("table").Hash, first.template("table").Hash)

	p.entry("table").Material = &recipe.Material{BaseColorFactor: [4]float64{0, 1, 0, 1}}
	if tinted := p.expectRebuilt(cached, nothing); tinted.Digests == moved.Digests || moved.Digests == first.Digests {
		t.Error("an edit left the world as it was")
	}
}

func TestOnlyWhatChangedIsRebuilt(t *testing.T) {
	cached := withCache(t)
	furnished(t, hillSurface.Mesh(20, 20)).build(cached)

	dented := hillSurface.Mesh(20, 20)
	dented.Positions()[3*220+1] += 0.001
	p := furnished(t, dented)
	p.expectRebuilt(cached, map[string]string{"table": "changed: vertices"})

	p.recipe.LODPolicy.Ratios[3] = 0.2
	p.expectRebuilt(cached, map[string]string{"rug": "changed: ratios", "table": "changed: ratios"})
	p.recipe.LODPolicy.Chunk = &recipe.Chunk{AboveTriangles: 600, TargetTriangles: 300}
	p.expectRebuilt(cached, map[string]string{"table": "changed: chunk"})
	p.recipe.Precision = 0.001
	p.expectRebuilt(cached, map[string]string{"rug": "changed: lattice", "table": "changed: lattice"})
}

func TestAHitRepeatsWarnings(t *testing.T) {
	s := annotated()
	floor := s.Nodes[3].Mesh.Primitives[0]
	floor.Indices = append(floor.Indices, 0, 0, 1, 2) // one warning from the simplifier's side, and one from the reader
	p, cached := projectOfScene(t, s), withCache(t)
	p.build(cached)
	var codes []string
	for _, warning := range p.expectRebuilt(cached, nothing).Warnings {
		codes = append(codes, warning.Code)
	}
	same(t, "codes", codes, []string{"partial-primitive", "degenerate-triangles"})
}

func TestADamagedCacheIsAMiss(t *testing.T) {
	dir := t.TempDir()
	p, cached := furnished(t, torusSurface.Mesh(48, 16)), Options{Cache: provenance.NewCache(dir, nil)}
	p.build(cached)
	for _, path := range must(filepath.Glob(filepath.Join(dir, "*", "*"))) {
		entry := must(os.ReadFile(path))
		entry[len(entry)-1] ^= 1
		must(0, os.WriteFile(path, entry, 0o666))
	}
	p.expectRebuilt(cached, map[string]string{"rug": "not built before", "table": "not built before"})
	p.expectRebuilt(cached, nothing)
}
