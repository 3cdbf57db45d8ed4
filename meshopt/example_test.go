package meshopt_test

import (
	"context"
	"fmt"
	"log"

	"github.com/thor-world/thorctl/meshopt"
)

// Compress a square's triangles and normals, and read them back.
func Example() {
	ctx := context.Background()
	normals := [][3]float32{{0, 0, 1}, {0, 1, 0}, {1, 0, 0}, {0, 0, -1}}
	indices, order := meshopt.Reorder(ctx, []uint32{3, 2, 1, 3, 1, 0}, len(normals))

	packed := make([]byte, 4*len(order))
	for i, old := range order {
		n := normals[old]
		meshopt.PackOctahedral(packed[4*i:4*i+4], n[0], n[1], n[2], 0, 8)
	}

	for _, stream := range []meshopt.Stream{
		{Mode: meshopt.Triangles, Count: len(indices), Stride: 2, Data: meshopt.EncodeTriangles(indices)},
		{Mode: meshopt.Attributes, Filter: meshopt.Octahedral, Count: len(order), Stride: 4, Data: meshopt.EncodeVertices(ctx, packed, 4, 0)},
	} {
		decoded, err := stream.Decode()
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%s: % x\n", stream.Mode, decoded)
	}
	// Output:
	// TRIANGLES: 00 00 01 00 02 00 00 00 02 00 03 00
	// ATTRIBUTES: 00 00 81 00 7f 00 00 00 00 7f 00 00 00 00 7f 00
}
