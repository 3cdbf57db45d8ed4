package source

import (
	"os"

	"github.com/thor-world/thorctl/internal/diag"
)

// Spare refuses the path of an output if it is one of the files that Files would list.
func (s *Set) Spare(path string) error {
	there, err := os.Stat(path)
	if err != nil {
		return nil
	}
	for _, f := range s.files() {
		if own, err := os.Stat(f.path); err == nil && os.SameFile(own, there) {
			return diag.New("would-overwrite", path, "", "is part of the input, and would be lost").WithFix("give the output another name or folder")
		}
	}
	return nil
}
