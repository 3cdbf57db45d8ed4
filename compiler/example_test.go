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

// Find what a client of one version needs in order to draw a mirror image too.
func ExampleCompare() {
	ctx := context.Background()
	source, err := compiler.NewSource(ctx, "", []byte("o fin\nv 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n"), compiler.SourceOptions{})
	if err != nil {
		log.Fatal(err)
	}
	before, err := compiler.Derive(ctx, source, recipe.Recipe{})
	if err != nil {
		log.Fatal(err)
	}
	after, mirrored := *before, before.Entries[0]
	mirrored.ID, mirrored.Params.S[0] = "left fin", -1
	after.Entries = []recipe.Entry{before.Entries[0], mirrored}

	sources := func() ([]*compiler.Source, error) { return []*compiler.Source{source}, nil }
	d, err := compiler.Compare(ctx, compiler.Version{Recipe: before, Sources: sources}, compiler.Version{Recipe: &after, Sources: sources}, compiler.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fragment, err := d.Fragment(ctx)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s: %d template, for the left fin: %v\n", fragment[:4], len(d.Added), d.Templates["left fin"] == d.Added[0].Hash)
	// Output: glTF: 1 template, for the left fin: true
}
