package world

import (
	"context"

	"github.com/thor-world/thorctl/provenance"
)

// archive lets the compiler find sources among the objects and, if there is a
// batch, stores those that it reads.
type archive struct {
	dir   *Dir
	batch *provenance.Batch
}

func (a archive) Find(sha256 string) (path string, digest provenance.Digest, ok bool) {
	if a.dir.log == nil {
		return "", digest, false
	}
	err := a.dir.log.QueryRow(`SELECT blake3 FROM objects WHERE sha256 = ?`, sha256).Scan(digestColumn{&digest})
	return a.dir.objects.Path(digest), digest, err == nil
}

func (a archive) Keep(digest provenance.Digest, data []byte) {
	if a.batch != nil {
		a.batch.Put(digest, data)
	}
}

// borrowing is an archive that falls back on the objects of another directory,
// if that holds a world.
type borrowing struct {
	archive
	ctx  context.Context
	from string
}

func (b borrowing) Find(sha256 string) (path string, digest provenance.Digest, ok bool) {
	if path, digest, ok = b.archive.Find(sha256); ok {
		return path, digest, true
	}
	lender, err := Open(b.ctx, b.from)
	if err != nil {
		return "", digest, false
	}
	defer lender.Close()
	if path, digest, ok = (archive{dir: lender}).Find(sha256); ok && b.batch != nil {
		// A cached build would never read the file, and so never offer it.
		data, err := lender.objects.Get(digest)
		if ok = err == nil; ok {
			b.Keep(digest, data)
		}
	}
	return path, digest, ok
}
