// Package verify checks world directories and outputs against their hashes,
// checks that builds repeat, and repairs what can be copied or made again.
package verify

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/thor-world/thorctl/compiler"
	"github.com/thor-world/thorctl/internal/base/diag"
	"github.com/thor-world/thorctl/internal/base/parallel"
	"github.com/thor-world/thorctl/internal/base/table"
	"github.com/thor-world/thorctl/internal/world/build"
	"github.com/thor-world/thorctl/internal/world/delta"
	"github.com/thor-world/thorctl/internal/world/history"
	"github.com/thor-world/thorctl/internal/world/output"
	"github.com/thor-world/thorctl/internal/world/store"
	"github.com/thor-world/thorctl/provenance"
)

// An audit is one look at a directory, which others may be writing meanwhile.
type audit struct {
	Report
	dir      *store.Dir
	versions []*store.Version
	damaged  map[provenance.Digests]bool // objects
	named    map[string]bool             // the copies that were looked at
	deltas   []string                    // the paths of the sound ones
	faults   []fault                     // in the order in which to repair them
}

// A fault is a file that is not as it should be.
type fault struct {
	path string
	// repair says how it put the file right.
	repair func(context.Context, *repairer) (how string, err error)
}

// World checks the history and its log, every object that it names, and every output with its
// statement. With rebuild, it also compiles every built version and delta
// afresh, and the head in any case.
func World(ctx context.Context, d *store.Dir, rebuild bool) (*Report, error) {
	a, err := newAudit(ctx, d)
	if err != nil {
		return nil, err
	}
	if rebuild {
		a.rebuild(ctx)
	}
	return &a.Report, ctx.Err()
}

func newAudit(ctx context.Context, d *store.Dir) (a *audit, err error) {
	a = &audit{dir: d, damaged: map[provenance.Digests]bool{}, named: map[string]bool{}}
	if !d.Exists() && d.Err() == nil {
		return nil, d.ErrNoWorld()
	}
	a.Notes, err = d.CheckHistory(ctx)
	if err != nil {
		a.fail(err)
		return a, ctx.Err() // all else is judged by the history
	}
	a.versions, err = d.Versions(ctx)
	if err != nil {
		return nil, err
	}
	objects, err := a.checkObjects(ctx)
	if err != nil {
		return nil, err
	}
	copies := a.checkCopies(ctx)
	others := a.checkOthers(ctx)
	if len(a.Problems) == 0 {
		a.pass("%s: %s, %s and %s match their hashes", d.Path(),
			table.Count(len(a.versions), "version"), table.Count(objects, "object"), table.Count(copies+others, "named file"))
	}
	return a, ctx.Err()
}

// checkObjects returns how many objects the log names.
func (a *audit) checkObjects(ctx context.Context) (count int, err error) {
	refs, err := a.dir.Refs(ctx)
	if err != nil {
		return 0, err
	}
	var objects [][]store.Ref // each with all its uses
	places := map[provenance.Digests]int{}
	for _, u := range refs {
		if _, seen := places[u.Digests]; !seen {
			places[u.Digests], objects = len(objects), append(objects, nil)
		}
		objects[places[u.Digests]] = append(objects[places[u.Digests]], u)
	}
	errs := make([]error, len(objects))
	parallel.For(ctx, len(objects), func(i int) {
		if ctx.Err() == nil {
			errs[i] = a.dir.CheckObject(ctx, objects[i][0])
		}
	})
	for i, err := range errs {
		if err == nil {
			continue
		}
		problem, refs := diag.From(err), objects[i]
		if refs[0].Output.Kind == store.KindPack {
			refs, err = a.dir.PackRefs(ctx, refs[0].Digests)
			if err != nil {
				return 0, err
			}
		}
		a.failObject(problem, refs)
	}
	return len(objects), nil
}

func (a *audit) failObject(problem diag.Message, refs []store.Ref) {
	first := refs[0]
	if problem.Code != "damaged-object" {
		a.fail(problem)
		return
	}
	var versions []int
	for _, u := range refs {
		versions = append(versions, u.Output.Version)
	}
	problem.Text += ", which affects " + listVersions(slices.Compact(versions))
	switch {
	case first.IsInput():
		problem = problem.WithFix("run `thorctl verify %s --repair --source ORIGINAL`", a.dir.Path())
	case first.Revision != 0 && first.Revision != compiler.Revision:
		problem = problem.WithFix("run `thorctl verify %s --repair`, if need be with a thorctl of algorithm revision %d", a.dir.Path(), first.Revision)
	}
	a.fail(problem)
	a.damaged[first.Digests] = true
	a.faults = append(a.faults, fault{problem.File, func(ctx context.Context, r *repairer) (string, error) { return r.repairObject(ctx, refs) }})
}

// listVersions shortens runs: "versions 1, 3 to 9".
func listVersions(numbers []int) string {
	if len(numbers) == 1 {
		return fmt.Sprint("version ", numbers[0])
	}
	var runs []string
	for len(numbers) > 0 {
		n := 1
		for n < len(numbers) && numbers[n] == numbers[0]+n {
			n++
		}
		if n < 3 {
			runs = append(runs, fmt.Sprint(numbers[0]))
			n = 1
		} else {
			runs = append(runs, fmt.Sprintf("%d to %d", numbers[0], numbers[n-1]))
		}
		numbers = numbers[n:]
	}
	return "versions " + strings.Join(runs, ", ")
}

func (a *audit) rebuild(ctx context.Context) {
	for i, v := range a.versions {
		switch {
		case a.damaged[v.RecipeObject] || slices.ContainsFunc(v.Inputs, func(in store.Input) bool { return a.damaged[in.Digests] }):
		case v.Build != nil:
			checkBuild(ctx, a.dir, v, &a.Report)
		case i == len(a.versions)-1:
			checkUnbuilt(ctx, a.dir, v, &a.Report)
		}
	}
	for _, path := range a.deltas {
		if found, err := File(ctx, build.Replay{Path: path, Dir: a.dir}, build.Replayers{"delta": history.ReplayDelta}); err != nil {
			a.fail(err)
		} else {
			a.add(found)
		}
	}
}

// checkCopies returns how many named copies are there.
func (a *audit) checkCopies(ctx context.Context) (count int) {
	head, newest := a.versions[len(a.versions)-1].Number, 0
	for _, v := range a.versions {
		if v.Build != nil {
			newest = v.Number
		}
	}
	for _, v := range a.versions {
		copies := a.dir.Copies(v, v.Number == newest)
		for _, c := range copies {
			a.named[c.Path] = true
		}
		// An older version that was never built need have no copy. One that is there is checked.
		_, missing := os.Lstat(copies[0].Path)
		if missing != nil && !v.NeedsRecipeCopy(head) || a.damaged[v.RecipeObject] || ctx.Err() != nil {
			continue
		}
		statement, err := a.dir.OutputStatement(v)
		if err != nil {
			a.fail(err)
			continue
		}
		for _, c := range copies {
			c.Statement = statement
			if a.checkCopy(ctx, c) {
				count++
			}
		}
	}
	return count
}

// checkCopy reports whether the copy is there. Copies are named one by one after
// the commit, so one that is missing, or is an earlier build's, is no damage.
func (a *audit) checkCopy(ctx context.Context, c store.Copy) (there bool) {
	found, err := output.SumFile(c.Path)
	statementPath := c.Path + output.StatementSuffix
	text, statementErr := os.ReadFile(statementPath)
	there = !errors.Is(err, fs.ErrNotExist)
	hint := a.dir.RepairHint()
	note := func(code, path, text string) {
		a.Notes = append(a.Notes, diag.New(code, path, "", "%s", text).WithFix("%s", hint))
	}
	switch current := describes(text, c.File, c.Statement); {
	case found == c.Digests && current, !there && a.dir.IsDropped(ctx, c.Digests.BLAKE3):
		return there
	case !there:
		note("missing-copy", c.Path, "is missing, but it is only a copy")
	case found != c.Digests && len(a.buildsWith(ctx, c, found)) == 0:
		a.fail(diag.New("changed-output", c.Path, "", "is not what version %d holds", c.Of.Version).WithFix("%s", hint))
	case errors.Is(statementErr, fs.ErrNotExist):
		note("missing-copy", statementPath, "is missing, but it can be made again")
	case !current && !a.isEarlierStatement(ctx, c, text):
		a.fail(diag.New("bad-provenance", statementPath, "", "is not the statement of version %d", c.Of.Version).WithFix("%s", hint))
	case c.Of.Kind == store.KindRecipe:
		return true // its statement has the revision that first wrote it
	default:
		note("stale-copy", c.Path, "or its statement shows another build, as after an interrupted compile")
	}
	a.faults = append(a.faults, fault{c.Path, func(ctx context.Context, _ *repairer) (action string, err error) {
		if !a.dir.OwnsCopy(ctx, c.File) {
			action, err = output.KeepAside(c.Path)
		}
		if err != nil {
			return "", err
		}
		kept, err := keepForeignStatement(c.Path)
		if err != nil {
			return "", err
		}
		return "from the log" + action + kept, a.dir.RestoreCopy(ctx, c)
	}})
	return there
}

func describes(text []byte, f output.File, statement provenance.Statement) bool {
	want, err := provenance.Canonical(f.Describe(statement))
	return err == nil && bytes.Equal(text, append(want, '\n'))
}

// buildsWith returns the builds that would put those bytes under the copy's name.
func (a *audit) buildsWith(ctx context.Context, c store.Copy, digests provenance.Digests) []store.Ref {
	if c.Of.Kind == store.KindRecipe { // which is the same for every build
		return slices.DeleteFunc([]store.Ref{{Digests: c.Digests, Output: c.Of}}, func(r store.Ref) bool { return r.Digests != digests })
	}
	refs, _ := a.dir.Refs(ctx)
	anyVersion := filepath.Base(c.Path) == store.NewestManifest
	return slices.DeleteFunc(refs, func(r store.Ref) bool {
		return r.Digests != digests || r.Output.Kind != c.Of.Kind || r.Output.Version != c.Of.Version && !anyVersion
	})
}

// isEarlierStatement reports whether some build would put that statement beside the copy.
func (a *audit) isEarlierStatement(ctx context.Context, c store.Copy, text []byte) bool {
	var found provenance.Statement
	if json.Unmarshal(text, &found) != nil || len(found.Outputs) != 1 {
		return false
	}
	return slices.ContainsFunc(a.buildsWith(ctx, c, found.Outputs[0].Digests), func(u store.Ref) bool {
		v, err := a.dir.Version(ctx, u.Output.Version)
		if err != nil {
			return false
		}
		statement, err := a.dir.OutputStatement(v)
		if u.Output.Kind != store.KindRecipe {
			statement.Revision = u.Revision
		} else if a.couldDescribeRecipe(ctx, v, found.Revision) {
			statement.Revision = found.Revision
		}
		return err == nil && describes(text, output.File{Path: c.Path, Digests: u.Digests}, statement)
	})
}

// couldDescribeRecipe reports whether a revision may have written the statement of a version's recipe.
// Each build writes that again. The log has no revision for an edit, which is committed without one.
func (a *audit) couldDescribeRecipe(ctx context.Context, v *store.Version, revision int) bool {
	if compiled := v.Build != nil && v.Base != nil && *v.Base == v.Number; !compiled {
		return revision >= 1 && (v.Build == nil || revision <= max(v.Build.Revision, compiler.Revision))
	}
	refs, _ := a.dir.Refs(ctx)
	return slices.ContainsFunc(refs, func(r store.Ref) bool {
		return r.Output.Version == v.Number && r.Output.Kind == store.KindManifest && r.Revision == revision
	})
}

// checkOthers checks the outputs of which the log knows nothing, such as deltas
// and pictures, against their statements, and returns how many there are.
func (a *audit) checkOthers(ctx context.Context) (count int) {
	for _, folder := range []string{a.dir.Path(), filepath.Join(a.dir.Path(), store.RendersFolder)} {
		entries, _ := os.ReadDir(folder) // there need be no pictures
		for _, entry := range entries {
			path := filepath.Join(folder, entry.Name())
			_, isDelta := delta.SpanOf(entry.Name())
			if a.named[path] || strings.HasSuffix(path, output.StatementSuffix) || !isDelta && !output.HasStatement(path) || a.isNew(ctx, entry.Name()) {
				continue
			}
			count++
			if _, err := output.Check(ctx, path); err != nil {
				a.fail(diag.From(err).WithFix("%s, or make it again", a.dir.RepairHint()))
				a.faults = append(a.faults, fault{path, func(ctx context.Context, r *repairer) (string, error) { return r.repairOutput(ctx, path) }})
			} else if isDelta {
				a.deltas = append(a.deltas, path)
			}
		}
	}
	return count
}

// isNew reports whether a name is the copy of something committed since the audit began.
func (a *audit) isNew(ctx context.Context, name string) bool {
	o, isCopy := store.OutputNamed(name, 0)
	if !isCopy {
		return false
	}
	refs, _ := a.dir.Refs(ctx)
	return slices.ContainsFunc(refs, func(r store.Ref) bool { return r.Output == o || r.Output.Kind == o.Kind && o.Version == 0 })
}

// Report is what a check found.
type Report struct {
	Scope    string         `json:"scope,omitempty"`    // of a check of poses: "model" or "batch"
	Repaired []string       `json:"repaired,omitempty"` // what was put right, a line each
	Passed   []string       `json:"passed"`             // what holds, a line each
	Notes    []diag.Message `json:"notes"`              // what is odd but no damage
	Problems []diag.Message `json:"problems"`           // what fails the check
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

func (r *Report) add(other *Report) {
	r.Passed = append(r.Passed, other.Passed...)
	r.Notes = append(r.Notes, other.Notes...)
	r.Problems = append(r.Problems, other.Problems...)
}
