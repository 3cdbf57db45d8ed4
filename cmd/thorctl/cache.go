package main

import (
	"os"
	"path/filepath"

	"github.com/thor-world/thorctl/internal/diag"
	"github.com/thor-world/thorctl/provenance"
)

// cacheDir returns the folder of the step cache, which need not exist yet.
func cacheDir() (string, error) {
	if dir := os.Getenv("THORCTL_CACHE"); dir != "" {
		return dir, nil
	}
	base, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	return filepath.Join(base, "thorctl"), nil
}

// openCache returns the step cache, and a function that gives the warning, if
// any, that it has earned so far.
func openCache(off bool) (cache *provenance.Cache, warnings func() []diag.Message) {
	failed := make(chan error, 1)
	warnings = func() []diag.Message {
		select {
		case err := <-failed:
			problem := diag.From(err)
			return []diag.Message{diag.New("no-cache", problem.File, "", "the step cache is not in use: %s", problem.Text).
				WithFix("that costs only time; set $THORCTL_CACHE to a folder that can be written, or pass --no-cache")}
		default:
			return nil
		}
	}
	if off {
		return nil, warnings
	}
	dir, err := cacheDir()
	if err != nil {
		failed <- err
		return nil, warnings
	}
	return provenance.NewCache(dir, func(err error) { failed <- err }), warnings
}
