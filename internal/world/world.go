// Package world keeps world directories: immutable objects, a log of versions
// and builds, and named copies that can be made again from those two.
//
// The log may name only objects that are on disk, and a named copy may show only
// what the log holds. So objects are written first, then the log, then the
// copies, and a crash at any point leaves at worst a file that nothing names.
// The log's transactions are the only lock, so any number of processes may
// share a directory.
package world

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/thor-world/thorctl/compiler/recipe"
	"github.com/thor-world/thorctl/internal/diag"
	"github.com/thor-world/thorctl/provenance"
)

// Dir is a world directory, which need not exist yet.
type Dir struct {
	path    string
	objects *provenance.Store
	log     *sql.DB // nil while there is no version
}

// Exists reports whether a directory holds a world, sound or not.
func Exists(path string) bool {
	info, err := os.Stat(filepath.Join(path, logName))
	return err == nil && info.Size() > 0
}

// Open creates nothing: the directory appears with its first version.
func Open(ctx context.Context, path string) (*Dir, error) {
	d := &Dir{path: path, objects: provenance.NewStore(filepath.Join(path, "objects"))}
	if !Exists(path) {
		return d, nil
	}
	log, err := openLog(path)
	if err != nil {
		return nil, d.logFailure(err)
	}
	if made, err := d.checkFormat(ctx, log); err != nil || !made {
		_ = log.Close()
		return d, d.logFailure(err)
	}
	d.log = log
	return d, nil
}

// Close lets go of the log. Whatever was committed is on disk already.
func (d *Dir) Close() {
	if d.log != nil {
		_ = d.log.Close()
	}
}

func (d *Dir) noWorld() error {
	return diag.New("no-world", d.path, "", "there is no world here").
		WithFix("make one with `thorctl compile SCENE`, or name another directory with --dir")
}

// Recipe returns a version's recipe.
func (d *Dir) Recipe(v *Version) (*recipe.Recipe, error) {
	text, err := d.object(v.Recipe.BLAKE3, recipeName(v.Number))
	if err != nil {
		return nil, err
	}
	return recipe.Parse(filepath.Join(d.path, recipeName(v.Number)), text)
}

// Manifest returns the manifest of a version's last build.
func (d *Dir) Manifest(v *Version) ([]byte, error) {
	return d.object(v.Build.Manifest.BLAKE3, manifestName(v.Number))
}

// object returns the checked bytes of the stored copy of the named file.
func (d *Dir) object(digest provenance.Digest, name string) ([]byte, error) {
	data, err := d.objects.Get(digest)
	if err == nil {
		return data, nil
	}
	state := fmt.Sprintf("cannot be read: %v", errors.Unwrap(err))
	if errors.Is(err, fs.ErrNotExist) {
		state = "is missing"
	} else if errors.Is(err, provenance.ErrDamaged) {
		state = "is damaged"
	}
	return nil, diag.New("damaged-object", d.objects.Path(digest), "", "the stored copy of %s %s", name, state).
		WithFix("put a good copy of that file there; `thorctl verify` lists what else is affected")
}
