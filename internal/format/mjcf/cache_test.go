package mjcf_test

import (
	"fmt"
	"testing"

	"github.com/thor-world/thorctl/compiler"
	"github.com/thor-world/thorctl/compiler/recipe"
	"github.com/thor-world/thorctl/provenance"
)

func TestAPrefabIsSimplifiedOnceForAllHouses(t *testing.T) {
	ctx := t.Context()
	cache := provenance.NewCache(t.TempDir(), func(err error) { t.Error(err) })
	for i, house := range []struct {
		scale float64
		place string
	}{{1, ""}, {1, `pos="3 4 5" euler="10 20 30"`}, {0.37, `quat="0.707107 0.707107 0 0"`}, {1234.5, `pos="-9 0 1" euler="0 0 200"`}} {
		xml := model(fmt.Sprintf(`<mesh name="plain%[2]d" file="testdata/cases/assets/meshes/step.obj" scale="%[1]v %[1]v %[1]v"/>
			<mesh name="mirrored" file="testdata/cases/assets/meshes/step.obj" scale="%[1]v %[1]v -%[1]v"/>
			<texture name="flat" type="2d" builtin="checker" width="2" height="2"/><material name="flat" texture="flat"/>
			<texture name="cube" builtin="checker" width="2"/><material name="cube" texture="cube"/>`, house.scale, i),
			fmt.Sprintf(`<body %s><geom type="mesh" mesh="plain%d"/><geom type="mesh" mesh="mirrored"/>
			<geom type="mesh" mesh="plain%[2]d" material="flat"/><geom type="mesh" mesh="plain%[2]d" material="cube"/>
			<geom type="box" size="1 2 %v"/></body>`, house.place, i, house.scale))
		source := must(compiler.NewSource(ctx, "", []byte(xml), compiler.SourceOptions{}))
		r := must(compiler.Derive(ctx, source, recipe.Recipe{}))
		steps := must(compiler.Build(ctx, r, []*compiler.Source{source}, compiler.Options{Cache: cache})).Steps
		same(t, "geometries", len(steps), 5)
		for _, step := range steps {
			if step.Cached != (i > 0) {
				t.Errorf("house %d: %+v", i, step)
			}
		}
	}
}
