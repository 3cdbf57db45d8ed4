package recipe_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/thor-world/thorctl/compiler/recipe"
)

// Moving an entry changes nothing else, not even a field of someone else's.
func Example() {
	r, err := recipe.Parse("room.json", []byte(`{
		"schema": "world-stream.recipe/1",
		"source": {"file": "room.glb", "sha256": "`+strings.Repeat("0", 64)+`"},
		"entries": [{"id": "table", "src": "table", "params": {"t": [0, 0, 0]}, "owner": "Ada"}]}`))
	if err != nil {
		log.Fatal(err)
	}
	r.Entries[0].Params.T[0] += 0.9
	text, err := r.Canonical()
	if err != nil {
		log.Fatal(err)
	}
	entries, _, _ := strings.Cut(string(text), `,"schema"`)
	fmt.Println(entries)
	// Output: {"entries":[{"id":"table","owner":"Ada","params":{"t":[0.9,0,0]},"src":"table"}]
}
