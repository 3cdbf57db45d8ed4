package compiler_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/thor-world/thorctl/compiler"
	"github.com/thor-world/thorctl/compiler/recipe"
)

// BenchmarkBuild compiles each scene in the path list $THORCTL_SCENES, with no
// cache. It is for profiles: scripts/bench has the figures that users see.
func BenchmarkBuild(b *testing.B) {
	paths := filepath.SplitList(os.Getenv("THORCTL_SCENES"))
	if len(paths) == 0 {
		b.Skip("$THORCTL_SCENES names no scene")
	}
	for _, path := range paths {
		b.Run(filepath.Base(path), func(b *testing.B) {
			for b.Loop() {
				source, err := compiler.OpenSource(b.Context(), path, compiler.SourceOptions{})
				if err != nil {
					b.Fatal(err)
				}
				r, err := compiler.Derive(b.Context(), source, recipe.Recipe{})
				if err != nil {
					b.Fatal(err)
				}
				if _, err := compiler.Build(b.Context(), r, []*compiler.Source{source}, compiler.Options{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
