package world

import (
	"context"
	"errors"
	"os"
	"slices"

	"github.com/thor-world/thorctl/provenance"
)

// publish waits for the turn, names a version's objects, and commits it. Once it
// has the turn it is brief, and is not cancelled. If it fails, the objects go again,
// unless it was overtaken: its next try holds the turn, and is quicker with them there.
func (t *turn) publish(ctx context.Context, objects *provenance.Batch, v *Version, asHead bool) (added bool, err error) {
	if err := t.take(ctx); err != nil {
		return false, err
	}
	ctx = context.WithoutCancel(ctx)
	fresh := slices.DeleteFunc(v.objects(), func(digest provenance.Digest) bool {
		_, err := os.Lstat(t.dir.objects.Path(digest))
		return !errors.Is(err, os.ErrNotExist)
	})
	if err = objects.Commit(); err == nil {
		added, err = t.commit(ctx, v, asHead)
	}
	if err != nil && !errors.Is(err, errOvertaken) && len(fresh) > 0 {
		t.withdraw(ctx, fresh)
	}
	return added, err
}

func (v *Version) objects() []provenance.Digest {
	digests := []provenance.Digest{v.Recipe.BLAKE3}
	for _, in := range v.Inputs {
		digests = append(digests, in.Digests.BLAKE3)
	}
	if v.Build != nil {
		digests = append(digests, v.Build.World.BLAKE3, v.Build.Manifest.BLAKE3)
	}
	return digests
}

// withdraw removes objects as gc would: during a turn, and unless another writer
// has named them meanwhile. Whatever it cannot remove, gc will.
func (t *turn) withdraw(ctx context.Context, objects []provenance.Digest) {
	defer t.end()
	if t.take(ctx) != nil {
		return
	}
	made, err := t.dir.checkFormat(ctx, t.tx)
	if made {
		objects, err = t.dir.unneeded(ctx, t.tx, objects)
	}
	if err != nil {
		return
	}
	for _, digest := range objects {
		_ = os.Remove(t.dir.objects.Path(digest))
	}
}
