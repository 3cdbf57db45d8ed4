package source

import (
	"os"
	"path/filepath"
)

// stagedRoot returns the top of the staged ProcTHOR tree that a folder lies in,
// or "". There, houses under scenes/ refer to files under objects/thor/.
func stagedRoot(dir string) string {
	isFolder := func(path string) bool {
		info, err := os.Lstat(path)
		return err == nil && info.IsDir()
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		root, name := filepath.Dir(dir), filepath.Base(dir)
		if (name == "scenes" || name == "objects") && isFolder(filepath.Join(root, "scenes")) && isFolder(filepath.Join(root, "objects", "thor")) {
			return root
		}
	}
	return ""
}
