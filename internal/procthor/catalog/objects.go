package catalog

import (
	"context"
	"os"
	"path/filepath"

	"github.com/thor-world/thorctl/internal/base/parallel"
	"github.com/thor-world/thorctl/internal/procthor"
	"github.com/thor-world/thorctl/internal/source"
	"github.com/thor-world/thorctl/internal/world/store"
	"github.com/thor-world/thorctl/provenance"
)

// An objectPool maps the SHA-256 of each source to a world that stores it. Objects
// are immutable, so worlds can share them as hard links. A staged file is never
// linked, since editing it would rewrite the worlds' history.
type objectPool map[string]*pooledObject

type pooledObject struct {
	store  *provenance.Store
	digest provenance.Digest
	hashed *source.Hashed // nil until it has been checked
}

// add offers the sources of a world that was built before.
func (p objectPool) add(objects *provenance.Store, v *store.Version) {
	for _, in := range v.Inputs {
		if p[in.Digests.SHA256] == nil {
			p[in.Digests.SHA256] = &pooledObject{store: objects, digest: in.Digests.BLAKE3}
		}
	}
}

// linkInto links those files that the pool has into a world's objects, and returns them by their SHA-256.
func (p objectPool) linkInto(ctx context.Context, objects *provenance.Store, files []procthor.File) map[string]*source.Hashed {
	linked := map[string]*source.Hashed{}
	for _, f := range files {
		o := p[f.SHA256]
		if o == nil || linked[f.SHA256] != nil {
			continue
		}
		if o.hashed == nil {
			data, _ := o.store.Get(o.digest) // one that is damaged then has another hash
			o.hashed = source.Hash(ctx, data)
		}
		if o.hashed.SHA256 != f.SHA256 || o.hashed.BLAKE3 != o.digest {
			delete(p, f.SHA256)
			continue
		}
		from, to := o.store.Path(o.digest), objects.Path(o.digest)
		err := os.Link(from, to)
		if os.IsNotExist(err) && os.MkdirAll(filepath.Dir(to), 0o777) == nil {
			err = os.Link(from, to)
		}
		if err == nil {
			linked[f.SHA256] = o.hashed
		}
	}
	return linked
}

// stock puts the files that a house refers to among its world's objects before it is compiled, so that the
// next house can link to them at once. It returns those that are there, and leaves any other to the build.
func (c *Catalog) stock(ctx context.Context, pool objectPool, objects *provenance.Store, h house) (source.Library, error) {
	files := c.filesAt(h.references)
	stored := pool.linkInto(ctx, objects, files)
	var fresh []procthor.File
	for _, f := range files {
		if _, listed := stored[f.SHA256]; !listed && pool[f.SHA256] == nil {
			stored[f.SHA256] = nil
			fresh = append(fresh, f)
		}
	}
	batch := objects.Begin()
	defer batch.Discard()
	hashed := make([]*source.Hashed, len(fresh))
	err := parallel.Try(ctx, len(fresh), func(i int) error {
		data, err := c.read(fresh[i].Path)
		if err != nil {
			return err
		}
		if found := source.Hash(ctx, data); found.SHA256 == fresh[i].SHA256 {
			hashed[i] = found
			batch.Put(found.BLAKE3, data)
		}
		return nil
	})
	if err == nil {
		err = batch.Commit()
	}
	if err != nil {
		return nil, err
	}
	for _, found := range hashed {
		if found != nil {
			stored[found.SHA256], pool[found.SHA256] = found, &pooledObject{objects, found.BLAKE3, found}
		}
	}

	top, err := source.RealPath(string(c.tree.Tree))
	if err != nil {
		return nil, procthor.ReadError(string(c.tree.Tree), err)
	}
	library := source.Library{}
	for _, f := range files {
		library[procthor.Tree(top).Path(f.Path)] = stored[f.SHA256]
	}
	return library, nil
}
