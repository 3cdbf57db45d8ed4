package save

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"
)

func TestLeftoversAreOnlyThoseOfDeadWriters(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	var live Batch
	defer live.Discard()
	live.Add(filepath.Join(dir, "a"), []byte("a"))
	fresh, old, longAgo := filepath.Join(dir, TempPrefix+"fresh"), filepath.Join(dir, TempPrefix+"old"), time.Now().Add(-2*abandonedAfter)
	for _, err := range []error{live.Wait(), os.WriteFile(fresh, nil, 0o666), os.WriteFile(old, nil, 0o666), os.Chtimes(old, longAgo, longAgo)} {
		if err != nil {
			t.Fatal(err)
		}
	}
	if found := Leftovers(dir); len(found) != 1 || found[0].Name() != filepath.Base(old) {
		t.Errorf("beside a writer, found %v", found)
	}
	if err := live.Commit(); err != nil {
		t.Fatal(err)
	}
	if found := Leftovers(dir); len(found) != 2 && runtime.GOOS != "windows" {
		t.Errorf("with no writer, found %v", found)
	}
}
