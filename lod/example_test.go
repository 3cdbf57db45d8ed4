package lod_test

import (
	"context"
	"fmt"
	"log"

	"github.com/thor-world/thorctl/lod"
)

func ExampleChain() {
	// A square with a slight bump in the middle:
	//
	//	3───2
	//	│╲ ╱│
	//	│ 4 │
	//	│╱ ╲│
	//	0───1
	mesh := &lod.Mesh{
		Positions: []float32{0, 0, 0, 2, 0, 0, 2, 2, 0, 0, 2, 0, 1, 1, 0.125},
		Indices:   []uint32{0, 1, 4, 1, 2, 4, 2, 3, 4, 3, 0, 4},
	}
	levels, err := lod.Chain(context.Background(), mesh, []lod.Target{
		{Triangles: 2, MaxError: 0.1},
		{Triangles: 2, MaxError: 0.2},
	}, lod.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for _, level := range levels {
		fmt.Printf("%d triangles, error %v, obstacle %q\n", len(level.Indices)/3, level.Error, level.Obstacle)
	}
	// Output:
	// 4 triangles, error 0, obstacle "error limit"
	// 2 triangles, error 0.125, obstacle ""
}

func ExampleSplit() {
	// 3--4--5
	// | /| /|
	// 0--1--2
	positions := []float32{0, 0, 0, 1, 0, 0, 2, 0, 0, 0, 1, 0, 1, 1, 0, 2, 1, 0}
	indices := []uint32{0, 1, 4, 1, 2, 5, 0, 4, 3, 1, 5, 4}
	fmt.Println(lod.Split(context.Background(), positions, indices, 3))
	// Output: [[0 2] [1 3]] <nil>
}
