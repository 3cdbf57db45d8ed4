package stage

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/thor-world/thorctl/internal/diag"
	"github.com/thor-world/thorctl/internal/procthor"
	"github.com/thor-world/thorctl/internal/save"
)

const spoolPrefix = save.TempPrefix + "spool-"

// A spool is a hidden tree inside the real one, and so on its file system. Files
// join the real tree by renames, so an interrupted run leaves none half written.
type spool struct {
	tree, hidden procthor.Tree
	absent       []string // the folders up from the tree that did not exist
}

func newSpool(tree procthor.Tree) *spool {
	s := &spool{tree: tree, hidden: procthor.Tree(tree.Path(spoolPrefix + strconv.FormatUint(rand.Uint64(), 36)))}
	for dir := filepath.Clean(string(tree)); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(dir); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		s.absent = append(s.absent, dir)
	}
	return s
}

// add writes a file, and returns its record. Any goroutine may call it.
func (s *spool) add(name string, content io.Reader) (procthor.File, error) {
	const flags = os.O_WRONLY | os.O_CREATE | os.O_EXCL // a disk that ignores case may take two names for one
	path := s.hidden.Path(name)
	file, err := os.OpenFile(path, flags, 0o666)
	if errors.Is(err, fs.ErrNotExist) {
		if err = os.MkdirAll(filepath.Dir(path), 0o777); err == nil {
			file, err = os.OpenFile(path, flags, 0o666)
		}
	}
	if err != nil {
		return procthor.File{}, s.failure(name, err)
	}
	found, err := procthor.Measure(name, io.TeeReader(content, file))
	err = cmp.Or(err, file.Close())
	if cause, ok := errors.AsType[*fs.PathError](err); ok && cause.Path == path {
		err = s.failure(name, err)
	}
	return found, err
}

func (s *spool) commit() error {
	if _, err := os.Lstat(string(s.hidden)); errors.Is(err, fs.ErrNotExist) {
		return nil // nothing was wanted
	}
	return s.merge(".")
}

// merge moves whole folders wherever the tree has none, and replaces nothing.
func (s *spool) merge(dir string) error {
	entries, err := os.ReadDir(s.hidden.Path(dir))
	if err != nil {
		return s.failure(dir, err)
	}
	for _, entry := range entries {
		name := dir + "/" + entry.Name()
		switch there, err := os.Lstat(s.tree.Path(name)); {
		case err != nil:
			if err := os.Rename(s.hidden.Path(name), s.tree.Path(name)); err != nil {
				return s.failure(name, err)
			}
		case there.IsDir() && entry.IsDir():
			if err := s.merge(name); err != nil {
				return err
			}
		default:
			return diag.New("output-conflict", s.tree.Path(name), "", "appeared during staging").WithFix("stage again when nothing else writes there")
		}
	}
	return nil
}

// discard removes the spool, and the folders that were made only for it.
func (s *spool) discard() {
	_ = os.RemoveAll(string(s.hidden)) // or the next run sweeps it
	for _, dir := range s.absent {
		_ = os.Remove(dir) // fails, as it should, once anything is staged
	}
}

// sweep removes the spools of runs that were killed.
func sweep(tree procthor.Tree) {
	entries, _ := os.ReadDir(string(tree)) // a leftover does no harm
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), spoolPrefix) {
			_ = os.RemoveAll(tree.Path(entry.Name()))
		}
	}
}

func (s *spool) failure(name string, err error) error {
	return diag.New("cannot-write", s.tree.Path(name), "", "cannot write: %v", cmp.Or(errors.Unwrap(err), err)).
		WithFix("check --output, its permissions and the free space")
}
