package source

import (
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/thor-world/thorctl/internal/base/diag"
	"github.com/thor-world/thorctl/internal/testutil"
	"github.com/thor-world/thorctl/provenance"
)

func TestALibrarySparesHashingButNotChecking(t *testing.T) {
	const model = `<mujoco><asset><mesh name="drawn" file="drawn.obj"/><mesh name="unused" file="unused.obj"/></asset>
		<worldbody><geom type="mesh" mesh="drawn"/></worldbody></mujoco>`
	const tetrahedron = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 3 2\nf 1 2 4\nf 2 3 4\nf 3 1 4\n"
	dir, library := testutil.Must(RealPath(t.TempDir())), Library{}
	write := func(name, text string) {
		testutil.Check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666))
	}
	write("model.xml", model)
	for name, text := range map[string]string{"drawn.obj": tetrahedron, "unused.obj": tetrahedron + "# unused"} {
		write(name, text)
		library[filepath.Join(dir, name)] = Hash(t.Context(), []byte(text))
	}
	read := func(library Library) (files []provenance.File, kept int, err error) {
		var mu sync.Mutex
		s := testutil.Must(Open(t.Context(), filepath.Join(dir, "model.xml"), nil, Options{Keep: func(provenance.Digest, []byte) {
			mu.Lock()
			defer mu.Unlock()
			kept++
		}}))
		s.UseLibrary(library)
		if _, _, err := s.Parse(t.Context()); err != nil {
			return nil, 0, err
		}
		testutil.Must(s.AddUndrawn(t.Context()))
		files, err = s.Files(t.Context())
		return files, kept, err
	}

	want, all, _ := read(nil)
	if got, kept, err := read(library); err != nil || !slices.Equal(got, want) || all != 3 || kept != 1 {
		t.Errorf("got %v, want %v; kept %d of %d; %v", got, want, kept, all, err)
	}
	write("drawn.obj", "v 0 0 9"+tetrahedron[7:])
	if _, _, err := read(library); err == nil || diag.From(err).Code != "changed-source" {
		t.Errorf("after a change: %v", err)
	}
}
