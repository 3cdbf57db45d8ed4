// Package output writes the files that commands produce, each with its
// provenance statement beside it, and checks such files later. Its Guard decides
// which files a command may replace.
package output

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/thor-world/thorctl/internal/base/atomicfile"
	"github.com/thor-world/thorctl/internal/base/diag"
	"github.com/thor-world/thorctl/internal/source"
	"github.com/thor-world/thorctl/provenance"
)

// StatementSuffix turns the name of an output into that of its statement.
const StatementSuffix = ".provenance.json"

// File is an output. Its digests travel with it so that it is hashed only once.
type File struct {
	Path    string
	Data    []byte
	Digests provenance.Digests
}

// New hashes data.
func New(ctx context.Context, path string, data []byte) File {
	return File{path, data, provenance.SumBoth(ctx, data)}
}

// Describe returns the statement with the file as its subject.
func (f File) Describe(how provenance.Statement) provenance.Statement {
	how.Outputs = []provenance.File{{Name: filepath.Base(f.Path), Digests: f.Digests}}
	return how
}

// WriteCopy saves a world's own files and their statements, or else none of them.
// Every other file is written through a Guard.
func WriteCopy(how provenance.Statement, files ...File) error {
	var batch atomicfile.Batch
	defer batch.Discard()
	if err := Stage(&batch, how, files...); err != nil {
		return err
	}
	return batch.Commit()
}

// Stage adds the files and their statements to a batch. Each statement is named
// first, so that even a kill leaves no file without one.
func Stage(batch *atomicfile.Batch, how provenance.Statement, files ...File) error {
	// A statement may list thousands of inputs. Its subject comes last, so the files share the rest of its text.
	how.Outputs = nil
	shared, err := provenance.Canonical(how)
	if err != nil {
		return err
	}
	shared = bytes.TrimSuffix(shared, []byte("null}"))
	for _, f := range files {
		if takesStatement(f.Path) {
			subject, err := provenance.Canonical(f.Describe(how).Outputs)
			if err != nil {
				return err
			}
			batch.Add(f.Path+StatementSuffix, shared, append(subject, "}\n"...))
		}
		batch.Add(f.Path, f.Data)
	}
	return nil
}

// takesStatement is false for a pipe or a device, since nothing belongs beside /dev/null.
func takesStatement(path string) bool {
	info, err := os.Stat(path)
	return err != nil || info.Mode().IsRegular()
}

// HasStatement reports whether there is a statement beside the file.
func HasStatement(path string) bool {
	_, err := os.Stat(path + StatementSuffix)
	return !errors.Is(err, fs.ErrNotExist)
}

// ReadStatement returns the statement beside a file.
func ReadStatement(ctx context.Context, path string) (how provenance.Statement, err error) {
	if !HasStatement(path) {
		return how, diag.New("no-provenance", path, "", "has no %s beside it", filepath.Base(path)+StatementSuffix).
			WithFix("copy the two files together, or make the file again")
	}
	text, err := source.ReadDocument(ctx, path+StatementSuffix)
	if err != nil {
		return how, err
	}
	if err := how.UnmarshalJSON(text); err != nil {
		return how, diag.WithLocation(path+StatementSuffix, "", err)
	}
	return how, nil
}

// Check compares a file with the statement beside it, and returns that
// statement. Its one output is the file, under the name that it was given.
func Check(ctx context.Context, path string) (how provenance.Statement, err error) {
	data, err := source.ReadFile(ctx, path)
	if err != nil {
		return how, err
	}
	how, err = ReadStatement(ctx, path)
	if err != nil {
		return how, err
	}
	found := provenance.SumBoth(ctx, data)
	for _, subject := range how.Outputs {
		if subject.Digests == found {
			how.Outputs = []provenance.File{subject}
			return how, nil
		}
	}
	command, _, _ := strings.Cut(how.Command, "/") // as in export/scene
	return how, diag.New("changed-output", path, "", "does not match its provenance statement, so one of them has changed since `thorctl %s` wrote it", command).
		WithFix("make it again")
}
