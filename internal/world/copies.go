package world

import (
	"context"
	"os"
	"path/filepath"
)

// HasCopies reports whether a built version has its named copies, without reading them.
func (d *Dir) HasCopies(ctx context.Context, v *Version) bool {
	names := []string{worldName(v.Number), recipeName(v.Number), manifestName(v.Number)}
	if newest, _ := d.newestBuilt(ctx); newest == v.Number {
		names = append(names, newestManifest)
	}
	for _, name := range names {
		if _, err := os.Stat(filepath.Join(d.path, name)); err != nil {
			return false
		}
	}
	return true
}
