package world

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/thor-world/thorctl/compiler"
	"github.com/thor-world/thorctl/internal/diag"
	"github.com/thor-world/thorctl/internal/output"
	"github.com/thor-world/thorctl/internal/parallel"
	"github.com/thor-world/thorctl/internal/table"
	"github.com/thor-world/thorctl/provenance"
)

// Report is what a check found.
type Report struct {
	Scope    string         `json:"scope,omitempty"` // of a check of poses: "model" or "batch"
	Passed   []string       `json:"passed"`          // what holds, a line each
	Notes    []diag.Message `json:"notes"`           // what is odd but no damage
	Problems []diag.Message `json:"problems"`        // what fails the check
}

func (r *Report) pass(format string, args ...any) {
	r.Passed = append(r.Passed, fmt.Sprintf(format, args...))
}

func (r *Report) fail(err error) {
	if problem := diag.From(err); !slices.Contains(r.Problems, problem) {
		r.Problems = append(r.Problems, problem)
	}
}

// sameRevision reports whether this compiler can be expected to give the named
// file again, and if not adds a note.
func (r *Report) sameRevision(name string, revision int) bool {
	if revision != compiler.Revision {
		r.Notes = append(r.Notes, diag.New("other-revision", name, "",
			"was built by algorithm revision %d, and this thorctl has revision %d, so it was not rebuilt", revision, compiler.Revision).
			WithFix("that is no damage; compile it again, or verify it with the thorctl that built it"))
	}
	return revision == compiler.Revision
}

// Verify checks the log, every object that it names, and the named copies with
// their statements. With rebuild, it also compiles every built version afresh,
// and the head in any case.
func (d *Dir) Verify(ctx context.Context, rebuild bool) (*Report, error) {
	versions, err := d.Versions(ctx)
	if err != nil {
		return nil, err
	}
	newest, err := d.newestBuilt(ctx)
	if err != nil {
		return nil, err
	}
	report := new(Report)
	var verdict string
	if err := d.log.QueryRowContext(ctx, `PRAGMA integrity_check(1)`).Scan(&verdict); err != nil || verdict != "ok" {
		report.fail(d.logFailure(cmp.Or(err, errors.New(verdict))))
	}
	objects, damaged := d.verifyObjects(ctx, versions, report)
	copies := 0
	for _, v := range versions {
		if !damaged[v.Recipe] {
			copies += d.verifyCopies(ctx, v, v.Number == newest, report)
		}
	}
	if len(report.Problems) == 0 {
		report.pass("%s: %s, %s and %s match their hashes", d.path, table.Count(len(versions), "version"), table.Count(objects, "object"), table.Count(copies, "named file"))
	}
	for _, v := range versions {
		sound := !damaged[v.Recipe] && !slices.ContainsFunc(v.Inputs, func(in Input) bool { return damaged[in.Digests] })
		if rebuild && sound && v.Build != nil {
			d.verifyBuild(ctx, v, report)
		}
	}
	if head := versions[len(versions)-1]; rebuild && head.Build == nil && len(report.Problems) == 0 {
		d.verifyUnbuilt(ctx, head, report)
	}
	d.verifyDeltas(ctx, rebuild, report)
	return report, ctx.Err()
}

// storedFile is an object, with what it is to a version and how to get it back.
type storedFile struct {
	provenance.File
	fix string
}

func (d *Dir) storedFiles(v *Version) []storedFile {
	files := []storedFile{{provenance.File{Name: recipeName(v.Number), Digests: v.Recipe}, "copy " + recipeName(v.Number) + " over it"}}
	for _, in := range v.Inputs {
		files = append(files, storedFile{in.File, "copy the original " + in.Name + " over it"})
	}
	if v.Build != nil {
		fix := "delete it and " + d.rebuildHint(v)
		files = append(files,
			storedFile{provenance.File{Name: worldName(v.Number), Digests: v.Build.World}, fix},
			storedFile{provenance.File{Name: manifestName(v.Number), Digests: v.Build.Manifest}, fix})
	}
	return files
}

func (d *Dir) rebuildHint(v *Version) string {
	return fmt.Sprintf("run `thorctl compile --dir %s --version %d`", d.path, v.Number)
}

func (d *Dir) verifyObjects(ctx context.Context, versions []*Version, report *Report) (count int, damaged map[provenance.Digests]bool) {
	var files []storedFile
	users := map[provenance.Digests][]string{}
	for _, v := range versions {
		for _, f := range d.storedFiles(v) {
			if users[f.Digests] == nil {
				files = append(files, f)
			}
			users[f.Digests] = slices.Compact(append(users[f.Digests], fmt.Sprint(v.Number)))
		}
	}
	errs := make([]error, len(files))
	parallel.For(ctx, len(files), func(i int) {
		if ctx.Err() == nil {
			_, errs[i] = d.object(files[i].Digests.BLAKE3, files[i].Name)
		}
	})
	damaged = map[provenance.Digests]bool{}
	for i, f := range files {
		if errs[i] != nil {
			problem := diag.From(errs[i]).WithFix("%s", f.fix)
			problem.Text += ", which affects version " + strings.Join(users[f.Digests], ", ")
			report.fail(problem)
			damaged[f.Digests] = true
		}
	}
	return len(files), damaged
}

// verifyCopies returns how many of a version's named copies are there.
func (d *Dir) verifyCopies(ctx context.Context, v *Version, newest bool, report *Report) (count int) {
	how, err := d.statement(v)
	if err != nil {
		report.fail(err)
		return 0
	}
	copies := []output.File{{Path: recipeName(v.Number), Digests: v.Recipe}}
	if v.Build != nil {
		copies = append(copies, output.File{Path: worldName(v.Number), Digests: v.Build.World}, output.File{Path: manifestName(v.Number), Digests: v.Build.Manifest})
	} else if written, err := output.Check(ctx, filepath.Join(d.path, copies[0].Path)); err == nil {
		how.Revision = written.Revision // which the log has only for a build
	}
	if newest {
		copies = append(copies, output.File{Path: newestManifest, Digests: v.Build.Manifest})
	}
	for _, want := range copies {
		path := filepath.Join(d.path, want.Path)
		data, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			report.Notes = append(report.Notes, diag.New("missing-copy", path, "", "is missing, but it is only a copy").WithFix("%s", d.rebuildHint(v)))
			continue
		}
		count++
		statement, _ := provenance.Canonical(want.Describe(how)) // made of JSON that was just written
		if err != nil || provenance.SumBoth(ctx, data) != want.Digests {
			report.fail(diag.New("changed-output", path, "", "is not what version %d holds", v.Number).WithFix("%s", d.rebuildHint(v)))
		} else if text, _ := os.ReadFile(path + output.StatementSuffix); !bytes.Equal(text, append(statement, '\n')) {
			report.fail(diag.New("bad-provenance", path+output.StatementSuffix, "", "is missing or has been changed").WithFix("%s", d.rebuildHint(v)))
		}
	}
	return count
}

func (d *Dir) verifyBuild(ctx context.Context, v *Version, report *Report) {
	name := filepath.Join(d.path, worldName(v.Number))
	if !report.sameRevision(name, v.Build.Revision) {
		return
	}
	switch again, err := d.Build(ctx, &Request{Version: v.Number}); {
	case err != nil:
		report.fail(err)
	case *again.Version.Build != *v.Build:
		report.fail(notReproduced(name))
	default:
		report.pass("%s: rebuilt with no cache, to the same bytes", name)
	}
}

// verifyUnbuilt has no earlier build to compare with, so it makes two.
func (d *Dir) verifyUnbuilt(ctx context.Context, v *Version, report *Report) {
	twice, err := d.VerifyTwice(ctx, &Request{Version: v.Number})
	if err != nil {
		report.fail(err)
		return
	}
	report.Passed, report.Problems = append(report.Passed, twice.Passed...), append(report.Problems, twice.Problems...)
}

func notReproduced(name string) diag.Message {
	return diag.New("not-reproduced", name, "", "building it again gave other bytes").
		WithFix("please report this; `thorctl verify --write-golden` and `--golden` name the stage that differs")
}

// VerifyTwice builds a request with no cache, the second time on one job, and
// compares the results.
func (d *Dir) VerifyTwice(ctx context.Context, req *Request) (*Report, error) {
	first, err := d.record(ctx, req)
	if err != nil {
		return nil, err
	}
	second, err := d.record(parallel.WithJobs(ctx, 1), req)
	if err != nil {
		return nil, err
	}
	report, name := new(Report), cmp.Or(req.Input, filepath.Join(d.path, recipeName(req.Version)))
	if stage := first.firstDifference(second); stage != "" {
		report.fail(diag.New("not-reproduced", name, "", "two builds differ, first at the stage %q", stage).WithFix("please report this"))
	} else {
		report.pass("%s: built twice with no cache, to the same bytes: sha256 %s", name, first.World.SHA256)
	}
	return report, nil
}

// VerifyFile checks an output against its statement. If replayers are given,
// the one for the statement's command must also give the same bytes again.
func VerifyFile(ctx context.Context, r Replay, replayers Replayers) (report *Report, err error) {
	if r.Statement, err = output.Check(ctx, r.Path); err != nil {
		return nil, err
	}
	report = new(Report)
	report.pass("%s: matches its provenance: sha256 %s", r.Path, r.Statement.Outputs[0].Digests.SHA256)
	if replayers == nil || !report.sameRevision(r.Path, r.Statement.Revision) {
		return report, nil
	}
	if _, err = r.remake(ctx, replayers); err == nil {
		report.pass("%s: rebuilt with no cache, to the same bytes", r.Path)
	} else if diag.From(err).Code == "not-reproduced" {
		report.fail(err)
	} else {
		return nil, err
	}
	return report, nil
}
