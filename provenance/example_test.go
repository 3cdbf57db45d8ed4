package provenance_test

import (
	"bytes"
	"fmt"
	"log"
	"os"

	"github.com/thor-world/thorctl/provenance"
)

// A step runs only when its key is new.
func Example() {
	dir, err := os.MkdirTemp("", "cache")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	cache := provenance.NewCache(dir, nil)

	for range 2 {
		key := provenance.NewKey("repeat").Add("text", "ab").Add("times", 3)
		output, cached := cache.Get(key)
		if !cached {
			output = bytes.Repeat([]byte("ab"), 3)
			cache.Put(key, output)
		}
		fmt.Println(key.Lines(), string(output), cached)
	}
	// Output:
	// [step "repeat" text "ab" times 3] ababab false
	// [step "repeat" text "ab" times 3] ababab true
}

func ExampleCanonical() {
	text, _ := provenance.Canonical(map[string]any{"b": 1e21, "a": "<é>"})
	fmt.Println(string(text))
	// Output: {"a":"<é>","b":1e+21}
}
