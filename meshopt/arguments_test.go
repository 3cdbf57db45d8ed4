package meshopt

import (
	"fmt"
	"strings"
	"testing"
)

func TestBadArgumentsPanicByName(t *testing.T) {
	ctx, triangle, corners := t.Context(), []uint32{0, 1, 2}, make([]float32, 9)
	for name, call := range map[string]func(){
		"a quaternion in part of a buffer": func() { PackQuaternion(make([]byte, 8)[:4], [4]float32{3: 1}, 8) },
		"too many bits":                    func() { PackOctahedral(make([]byte, 4), 0, 0, 1, 0, 9) },
		"a filter's stride":                func() { Quaternion.Apply(nil, 4) },
		"welding part of a triangle":       func() { Weld(ctx, triangle[:2], corners, nil, 0) },
		"welding part of a position":       func() { Weld(ctx, triangle, corners[:8], nil, 0) },
		"welding too few attributes":       func() { Weld(ctx, triangle, corners, make([]byte, 8), 4) },
		"reordering part of a triangle":    func() { Reorder(ctx, triangle[:2], 3) },
		"an odd stride":                    func() { EncodeVertices(ctx, make([]byte, 6), 3, 0) },
		"a huge index":                     func() { EncodeIndices([]uint32{1 << 30}) },
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if said := fmt.Sprint(recover()); !strings.HasPrefix(said, "meshopt: ") {
					t.Error(said)
				}
			}()
			call()
		})
	}
}
