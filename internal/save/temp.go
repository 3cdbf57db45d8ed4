package save

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/thor-world/thorctl/internal/halt"
)

// TempPrefix starts the name of a file or folder that is still being written.
const TempPrefix = ".thorctl-"

func tempName() string { return fmt.Sprintf("%s%016x", TempPrefix, rand.Uint64()) }

var tempPattern = regexp.MustCompile(`^` + regexp.QuoteMeta(TempPrefix) + `[0-9a-f]{16}$`)

// Sweep removes from a folder, but not from those within it, the temporary files
// and folders of writers that were killed. The folder may be the user's own.
func Sweep(dir string) {
	for _, info := range abandoned(dir) {
		path := filepath.Join(dir, info.Name())
		if tempPattern.MatchString(info.Name()) && !isClaimed(path) {
			_ = os.RemoveAll(path) // a leftover does no harm
		}
	}
}

// TempFolder makes a hidden folder inside dir, and dir if need be. All that it made
// goes when remove is called or the process halts. After a kill, Sweep removes it.
func TempFolder(dir string) (path string, remove func(), err error) {
	path = filepath.Join(dir, tempName())
	parents := new(Batch)
	var claim *os.File
	clean := func() {
		// A child process that is still dying may write one more file.
		for tries := 0; os.RemoveAll(path) != nil && tries < 20; tries++ {
			time.Sleep(50 * time.Millisecond)
		}
		parents.remove()
	}
	forget := halt.Undo(clean)
	err = halt.Step(func() error {
		return parents.inFolder(dir, func() error {
			err := os.Mkdir(path, 0o700)
			claim = lockShared(path)
			return err
		})
	})
	if err != nil {
		parents.Discard()
		forget()
		return "", nil, Failure(dir, err)
	}
	parents.mu.Lock()
	defer parents.mu.Unlock()
	parents.claims.release() // now that the folder has its own
	return path, func() {
		clean()
		forget()
		_ = claim.Close() // which may be nil
	}, nil
}

// Scratch is TempFolder in the system's temporary folder, which it sweeps first.
func Scratch() (path string, remove func(), err error) {
	Sweep(os.TempDir())
	return TempFolder(os.TempDir())
}
