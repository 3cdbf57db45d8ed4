package store

import (
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/thor-world/thorctl/internal/base/diag"
	"github.com/thor-world/thorctl/internal/base/jsondoc"
	"github.com/thor-world/thorctl/internal/base/proc"
	"github.com/thor-world/thorctl/provenance"
)

// ErrConflict says that another process took the version's number first.
var ErrConflict = errors.New("another process committed that version")

// ErrCollected says that gc removed a new object before a commit could name it.
// The writer starts again, and this time finds it missing and stores it.
var ErrCollected = diag.New("collected", "", "", "a new object was removed before it could be committed").
	WithFix("let nothing but thorctl change the folder objects")

// A WriteTx is a write transaction, which one writer has at a time among all
// processes, and which adds at most one commit. Between Begin and its end, the
// head stays where it is. It may be begun again afterwards.
type WriteTx struct {
	// BeforeCommit, unless nil, writes whatever else goes with a version.
	BeforeCommit func(*RecordWriter) error

	dir        *Dir
	recovering bool // orphans, which otherwise stop a writer

	tx      *sql.Tx // nil unless it has begun
	status  *status
	pending commit
}

// NewWriteTx returns a transaction that has not begun, and so holds no lock yet.
func (d *Dir) NewWriteTx() *WriteTx { return &WriteTx{dir: d} }

// Begin waits for the write lock, unless it is held already. It first brings
// the log and the history level with each other, which also migrates a world.
func (t *WriteTx) Begin(ctx context.Context) (err error) {
	for t.tx == nil && err == nil {
		// database/sql would roll back when ctx ends, and let go of the lock under us.
		t.tx, err = t.dir.writers.BeginTx(context.WithoutCancel(ctx), nil)
		if err == nil {
			err = t.catchUp(ctx)
		}
	}
	if err != nil {
		t.Rollback()
	}
	return t.dir.logError(cmp.Or(err, ctx.Err()))
}

// catchUp ends the transaction if it has to change the log, so that readers see that.
func (t *WriteTx) catchUp(ctx context.Context) (err error) {
	d := t.dir
	t.status, err = d.status(ctx, t.tx, d.lastCommitOnDisk(), d.recipeCopies())
	if err != nil {
		return err
	}
	s := t.status
	if len(s.orphans) > 0 && !t.recovering {
		return d.orphansError(s.orphans)
	}
	if len(s.unindexed) > 0 {
		defer t.Rollback()
		if err := (&indexer{ctx: ctx, tx: t.tx}).add(s.unindexed...); err != nil {
			return err
		}
		return t.tx.Commit()
	}
	for number := s.onDisk + 1; number <= s.indexed; number++ {
		c, err := indexedCommit(ctx, t.tx, number)
		if err != nil {
			return err
		}
		if err := d.stageCommit(c).Commit(); err != nil {
			return err
		}
	}
	if s.indexed > 0 {
		d.useLog()
	}
	return nil
}

// Rollback lets go of the lock, if it is held.
func (t *WriteTx) Rollback() {
	if t.tx != nil {
		_ = t.tx.Rollback() // which does nothing after Commit
	}
	t.tx, t.status, t.pending = nil, nil, commit{}
}

// commit stores what is pending, and ends the transaction.
func (t *WriteTx) commit(ctx context.Context) error {
	defer t.Rollback()
	d := t.dir
	if t.pending.isEmpty() {
		return nil
	}
	c, err := t.pending.seal(t.status.last)
	if err != nil {
		return err
	}
	file := d.stageCommit(c)
	defer file.Discard()
	x := &indexer{ctx: ctx, tx: t.tx}
	if err := cmp.Or(x.add(c), file.Wait()); err != nil {
		return d.logError(err)
	}
	// Until now gc was free to remove these, but only under the lock, so one that is there stays.
	// An orphan is recovered even if it has lost a source, which a repair can then look for.
	if !t.recovering && slices.ContainsFunc(x.newObjects, d.lacksObject) {
		return ErrCollected
	}
	if err := t.tx.Commit(); err != nil {
		return d.logError(err)
	}
	d.useLog()

	// The commit stands. If its file cannot be named now, the next writer does that.
	_ = file.Commit()
	if d.hasFileOf(c) {
		return nil
	}
	if found, err := d.readCommit(c.Number); err == nil && !bytes.Equal(found.file, c.file) {
		return d.logError(errOtherHistory) // the log was replaced during the transaction
	}
	return nil
}

func (d *Dir) lacksObject(digest provenance.Digest) bool {
	_, err := os.Lstat(d.Objects.Path(digest))
	return errors.Is(err, fs.ErrNotExist)
}

// Commit stores a version with its recipe file and its build, as far as they are
// new, and reports whether the version is. The batch has its other objects. With
// asHead, it is refused if there is a later version.
//
// Once it has the lock it is brief, and is not cancelled. If it fails, the new
// objects go again, except after a conflict: the next try is quicker with them there.
func (t *WriteTx) Commit(ctx context.Context, objects *provenance.Batch, v *Version, recipeFile []byte, asHead bool) (added bool, err error) {
	if err := t.Begin(ctx); err != nil {
		return false, err
	}
	ctx = context.WithoutCancel(ctx)
	fresh := slices.DeleteFunc(v.objects(), func(digest provenance.Digest) bool { return !t.dir.lacksObject(digest) })
	added, err = t.add(ctx, objects, v, recipeFile, asHead)
	err = cmp.Or(err, objects.Commit())
	if err == nil && t.BeforeCommit != nil {
		err = t.Write(ctx, t.BeforeCommit)
	}
	if err == nil {
		err = t.commit(ctx)
	}
	t.Rollback()
	if err != nil && !errors.Is(err, ErrConflict) && len(fresh) > 0 {
		t.removeUnreferenced(ctx, fresh)
	}
	return added && err == nil, t.dir.logError(err)
}

// add makes a version and its build pending, as far as the log lacks them.
func (t *WriteTx) add(ctx context.Context, objects *provenance.Batch, v *Version, recipeFile []byte, asHead bool) (added bool, err error) {
	var head, stored *Version
	if t.status.indexed > 0 {
		head, err = t.dir.Head(ctx)
		if err == nil {
			stored, err = t.dir.Lookup(ctx, v.Number)
		}
	}
	switch {
	case err != nil:
		return false, err
	case asHead && head != nil && head.Number > v.Number, stored != nil && !stored.SameAs(v):
		return false, ErrConflict
	case stored == nil:
		proc.SetWarning(fmt.Sprintf("version %d of %s may have been committed", v.Number, t.dir.path))
		err = t.addVersion(ctx, v, recipeFile, head)
	}
	if err != nil {
		return false, err
	}
	if stored == nil && t.pending.Version.Snapshot || stored != nil && stored.RecipeObject == v.Recipe {
		objects.Put(v.Recipe.BLAKE3, recipeFile)
	}
	if v.Build == nil {
		return stored == nil, nil
	}
	isNew := stored == nil || stored.Build == nil || *stored.Build != *v.Build
	if isNew || t.dir.IsDropped(ctx, v.Build.World.BLAKE3) || t.dir.IsDropped(ctx, v.Build.Paged.BLAKE3) {
		t.pending.Build = &buildRecord{Version: v.Number, Build: *v.Build}
		t.pending.Build.Packs, err = t.changeOfPacks(ctx, v.Packs)
	}
	if isNew && err == nil {
		err = t.addEvent(versionBuilt, v, builtPayload{v.Build.World.SHA256, v.Build.Revision})
	}
	return stored == nil, err
}

// addVersion shares what it can with the head, which is nil in a new world.
func (t *WriteTx) addVersion(ctx context.Context, v *Version, recipeFile []byte, head *Version) error {
	record := &versionRecord{Number: v.Number, Base: v.Base, Recipe: v.Recipe, RecipeSHA256: v.RecipeSHA256, Snapshot: true, Inputs: v.Inputs}
	if head != nil && head.Number < v.Number {
		record.Patch, record.Snapshot = t.dir.patchFrom(ctx, head, recipeFile)
		resumed, _ := t.dir.Lookup(ctx, v.Details.Resumes)
		for _, earlier := range []*Version{head, resumed} {
			if earlier != nil && slices.Equal(earlier.Inputs, v.Inputs) {
				record.Inputs, record.InputsOf = nil, earlier.inputsOf
			}
		}
	}
	t.pending.Version = record
	return t.addEvent(VersionCommitted, v, commitPayload{v.Note, v.RecipeSHA256, v.Details, Envelope{Actor: v.Actor}})
}

func (t *WriteTx) addEvent(kind string, v *Version, payload any) error {
	text, err := jsondoc.Marshal(payload)
	v.At = cmp.Or(v.At, Now())
	t.pending.Events = append(t.pending.Events, eventRecord{v.At, kind, v.Author, v.Number, text})
	return err
}

func (v *Version) objects() []provenance.Digest {
	digests := []provenance.Digest{v.Recipe.BLAKE3}
	for _, in := range v.Inputs {
		digests = append(digests, in.Digests.BLAKE3)
	}
	if v.Build != nil {
		digests = append(digests, v.Build.objects(v.Packs)...)
	}
	slices.SortFunc(digests, func(a, b provenance.Digest) int { return bytes.Compare(a[:], b[:]) })
	return slices.Compact(digests) // many files may have the same bytes
}

func (b *Build) objects(packs []provenance.Digests) (digests []provenance.Digest) {
	for _, kind := range buildKinds {
		if file, ok := b.File(kind); ok {
			digests = append(digests, file.BLAKE3)
		}
	}
	for _, pack := range packs {
		digests = append(digests, pack.BLAKE3)
	}
	return digests
}

// DropBuilds commits that what Dir.Droppable lists may be removed.
func (t *WriteTx) DropBuilds(ctx context.Context, versions []*Version) (err error) {
	defer t.Rollback()
	if err := t.Begin(ctx); err != nil {
		return err
	}
	t.pending.Dropped, err = droppable(ctx, t.tx, versions)
	if err != nil {
		return t.dir.logError(err)
	}
	return t.commit(ctx)
}

// Droppable returns the world files and paged files of some built versions, and
// the packs that no other build needs. It leaves out what is dropped already.
func (d *Dir) Droppable(ctx context.Context, versions []*Version) ([]provenance.Digest, error) {
	digests, err := droppable(ctx, d.log(), versions)
	return digests, d.logError(err)
}

func droppable(ctx context.Context, log querier, versions []*Version) ([]provenance.Digest, error) {
	var files []string
	for _, v := range versions {
		files = append(files, v.Build.World.BLAKE3.String(), v.Build.Paged.BLAKE3.String())
	}
	return readDigests(ctx, log, `WITH files AS (SELECT value FROM json_each(?)),
		kept AS (SELECT id FROM builds JOIN objects ON blake3 = paged WHERE NOT dropped AND paged NOT IN files)
		SELECT blake3 FROM objects WHERE NOT dropped AND (blake3 IN files OR blake3 IN (
			SELECT pack FROM packs EXCEPT SELECT pack FROM packs WHERE EXISTS (SELECT 1 FROM kept AS builds WHERE `+inBuild+`)
			EXCEPT SELECT object FROM inputs)) ORDER BY blake3`, jsonList(files))
}

// Unreferenced begins the transaction, and returns those of some objects that no
// version needs. They are safe to remove until it ends.
func (t *WriteTx) Unreferenced(ctx context.Context, objects []provenance.Digest) ([]provenance.Digest, error) {
	if err := t.Begin(ctx); err != nil {
		return nil, err
	}
	if t.status.indexed == 0 {
		return objects, nil
	}
	objects, err := unreferenced(ctx, t.tx, objects)
	return objects, t.dir.logError(err)
}

// removeUnreferenced removes objects as gc would, unless another writer has
// named them meanwhile. Whatever it cannot remove, gc will.
func (t *WriteTx) removeUnreferenced(ctx context.Context, objects []provenance.Digest) {
	defer t.Rollback()
	objects, err := t.Unreferenced(ctx, objects)
	if err != nil {
		return
	}
	for _, digest := range objects {
		_ = os.Remove(t.dir.Objects.Path(digest))
	}
}
