//go:build !linux

package memory

import (
	"errors"
	"os"
)

// Other systems decide by themselves which of a file's pages stay in memory.

func adviseHugePages(start, size uintptr) {}

func openUnnamed(string) (*os.File, error) { return nil, errors.ErrUnsupported }

func dropPages(mapping) {}

func residentBytes() (all, ofFiles int64) { return 0, 0 }
