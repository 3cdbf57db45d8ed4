package meshopt

import (
	"slices"
	"testing"
)

func TestWeld(t *testing.T) {
	// An unindexed quad, whose last corner has a colour of its own, and a
	// triangle with two corners at one place.
	positions := []float32{
		0, 0, 0, 1, 0, 0, 1, 1, 0,
		0, 0, 0, 1, 1, 0, 0, 1, 0,
		0, 0, 0, 0, 0, 0, 1, 0, 0,
	}
	colors := []byte{7, 7, 7, 7, 9, 7, 7, 7, 7}
	welded, kept := Weld(t.Context(), []uint32{0, 1, 2, 3, 4, 5, 6, 7, 8}, positions, colors, 1)
	var corners []uint32
	for _, v := range welded {
		corners = append(corners, kept[v])
	}
	if want := []uint32{0, 1, 2, 0, 4, 5}; !slices.Equal(corners, want) || len(kept) != 5 {
		t.Errorf("got the corners %v of the vertices %v, want %v of five", corners, kept, want)
	}
}
