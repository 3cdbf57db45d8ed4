package compiler_test

import (
	"context"
	"fmt"
	"log"

	"github.com/thor-world/thorctl/compiler"
	"github.com/thor-world/thorctl/compiler/recipe"
)

// Derive a recipe from a scene, place a second copy of its object, and build it.
func Example() {
	const tile = "o tile\nv 0 0 0\nv 0 0 1\nv 1 0 1\nv 1 0 0\nf 1 2 3 4\n"
	ctx := context.Background()
	source, err := compiler.NewSource(ctx, "", []byte(tile), compiler.SourceOptions{}) // or OpenSource, for a file
	if err != nil {
		log.Fatal(err)
	}
	r, err := compiler.Derive(ctx, source, recipe.Recipe{World: "floor"})
	if err != nil {
		log.Fatal(err)
	}

	second := r.Entries[0]
	second.ID, second.Params.T = "tile2", [3]float64{1, 0, 0}
	r.Entries = append(r.Entries, second)

	world, err := compiler.Build(ctx, r, []*compiler.Source{source}, compiler.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s: %d template, %d instances, %d triangles\n", world.GLB[:4], world.Templates, world.Instances, world.Triangles[0])
	// Output: glTF: 1 template, 2 instances, 2 triangles
}
