package source

import (
	"context"
	"maps"
	"slices"

	"github.com/thor-world/thorctl/compiler/recipe"
)

// References lists what the scene or recipe at path refers to, as far as it can
// be read. Files that are missing are listed too.
func References(ctx context.Context, path, root string, groups ...int) (names []string) {
	data, err := ReadFile(ctx, path)
	if err != nil {
		return nil
	}
	if IsRecipe(path, data) {
		if r, err := recipe.Parse(path, data); err == nil {
			names = append(slices.Sorted(maps.Keys(r.Source.Files)), BaseName(r.Source.File))
		}
		return names
	}
	s, err := Open(ctx, path, data, Options{Root: root})
	if err != nil {
		return nil
	}
	_, _, _ = s.Parse(ctx, groups...) // whatever it asked for before it failed may be the cause
	return slices.Sorted(maps.Keys(s.referred))
}

// Locate returns the paths of those references of a file that can be followed.
func Locate(path, root string, references []string) (paths []string) {
	home, err := folderOf(path, root)
	if err != nil {
		return nil
	}
	for _, name := range references {
		if at, err := home.find(name); err == nil {
			paths = append(paths, at.path)
		}
	}
	return paths
}
