package output_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/thor-world/thorctl/internal/base/atomicfile"
	"github.com/thor-world/thorctl/internal/base/diag"
	"github.com/thor-world/thorctl/internal/testutil"
	"github.com/thor-world/thorctl/internal/world/output"
	"github.com/thor-world/thorctl/internal/world/worldtest"
	"github.com/thor-world/thorctl/provenance"
)

func write(t *testing.T, path, text string) {
	t.Helper()
	testutil.Check(t, os.WriteFile(path, []byte(text), 0o666))
}

func isRefusal(err error) bool { return err != nil && diag.From(err).Code == output.WouldOverwrite }

func TestWhichSideFilesAreReplaced(t *testing.T) {
	save := func(t *testing.T, command, path, text string) {
		testutil.Check(t, output.WriteCopy(provenance.Statement{Command: command}, output.New(t.Context(), path, []byte(text))))
	}
	for name, c := range map[string]struct {
		prepare  func(t *testing.T, path string)
		replaced bool
	}{
		"the user's":        {func(t *testing.T, path string) { write(t, path, "mine") }, false},
		"empty":             {func(t *testing.T, path string) { write(t, path, "") }, true},
		"the same bytes":    {func(t *testing.T, path string) { write(t, path, "new\n") }, true},
		"marked":            {func(t *testing.T, path string) { write(t, path, "old MARK") }, true},
		"its own":           {func(t *testing.T, path string) { save(t, "simplify", path, "old") }, true},
		"another command's": {func(t *testing.T, path string) { save(t, "render", path, "old") }, false},
		"a folder":          {func(t *testing.T, path string) { testutil.Check(t, os.Mkdir(path, 0o777)) }, false},
		"edited": {func(t *testing.T, path string) {
			save(t, "simplify", path, "old MARK")
			write(t, path, "edited MARK")
		}, false},
		"checked out with CRLF": {func(t *testing.T, path string) {
			save(t, "simplify", path, "old\n")
			write(t, path, "old\r\n")
		}, true},
		"renamed by the user": {func(t *testing.T, path string) {
			save(t, "simplify", path+"2", "old")
			testutil.Check(t, os.Rename(path+"2", path))
			testutil.Check(t, os.Rename(path+"2"+output.StatementSuffix, path+output.StatementSuffix))
		}, false},
		"killed between its statement and itself": {func(t *testing.T, path string) {
			save(t, "simplify", path, "unfinished")
			testutil.Check(t, os.Rename(path, filepath.Join(filepath.Dir(path), atomicfile.TempPrefix+"0123456789abcdef")))
			write(t, path, "old")
		}, true},
		"a link to nothing": {func(t *testing.T, path string) {
			if err := os.Symlink("unmounted", path); err != nil {
				t.Skip(err)
			}
		}, false},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "low.mtl")
			c.prepare(t, path)
			guard := output.Guard{Command: "simplify", Mark: "MARK"}
			err := guard.Write(t.Context(), provenance.Statement{Command: guard.Command}, output.New(t.Context(), path, []byte("new\n")))
			if c.replaced && err != nil || !c.replaced && !isRefusal(err) {
				t.Errorf("got %v", err)
			}
			if text, _ := os.ReadFile(path); (string(text) == "new\n") != c.replaced {
				t.Errorf("it holds %q", text)
			}
		})
	}
}

func TestAHardLinkIsTheSourceToo(t *testing.T) {
	scene := filepath.Join(t.TempDir(), "scene.glb")
	link := filepath.Join(t.TempDir(), "out.glb")
	write(t, scene, "mine")
	if err := os.Link(scene, link); err != nil {
		t.Skip(err)
	}
	guard := testutil.Must(output.NewGuard(t.Context(), "compile", link))
	if err := guard.Protect(scene); !isRefusal(err) {
		t.Errorf("got %v", err)
	}
}

func TestEveryFileOfAWorldIsItsOwn(t *testing.T) {
	files := 0
	testutil.Check(t, filepath.WalkDir(worldtest.WithWedge(t).Path(), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		files++
		if _, err := output.NewGuard(t.Context(), "recipe", path); !isRefusal(err) {
			t.Errorf("%s: got %v", path, err)
		}
		return nil
	}))
	if files == 0 {
		t.Error("the world has no files")
	}
}

func TestKeepAsideSparesAnEarlierCopy(t *testing.T) {
	path := filepath.Join(t.TempDir(), "recipe@1.json")
	write(t, path, "mine")
	testutil.Must(output.KeepAside(path))
	first := testutil.Must(filepath.Glob(path + ".changed-*"))[0]
	write(t, first, "mine, and edited since")
	testutil.Must(output.KeepAside(path))
	if string(testutil.Must(os.ReadFile(first))) != "mine, and edited since" || string(testutil.Must(os.ReadFile(first+"-2"))) != "mine" {
		t.Error("one of the two is lost")
	}
}

func TestStagedStatementsAreCanonical(t *testing.T) {
	dir := t.TempDir()
	files := []output.File{output.New(t.Context(), filepath.Join(dir, "a.glb"), []byte("a")), output.New(t.Context(), filepath.Join(dir, "<b>.json"), []byte("b"))}
	how := provenance.Statement{Command: "compile", Revision: 2, Options: []byte(`{"z":null,"a":1}`), Inputs: files[0].Describe(provenance.Statement{}).Outputs}
	testutil.Check(t, output.WriteCopy(how, files...))
	for _, f := range files {
		want := string(testutil.Must(provenance.Canonical(f.Describe(how)))) + "\n"
		if got := string(testutil.Must(os.ReadFile(f.Path + output.StatementSuffix))); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
