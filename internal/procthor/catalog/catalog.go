// Package catalog adds to a staged tree what a browser needs: cameras, payloads and an index.
//
// Every staged file is checked against the lock first. After that the lock's
// hashes stand for the files, in the key of each cached step and in each document.
package catalog

import (
	"context"
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/thor-world/thorctl/compiler"
	"github.com/thor-world/thorctl/internal/base/atomicfile"
	"github.com/thor-world/thorctl/internal/base/diag"
	"github.com/thor-world/thorctl/internal/base/memo"
	"github.com/thor-world/thorctl/internal/base/parallel"
	"github.com/thor-world/thorctl/internal/base/table"
	"github.com/thor-world/thorctl/internal/procthor"
	"github.com/thor-world/thorctl/internal/world/build"
	"github.com/thor-world/thorctl/internal/world/output"
	"github.com/thor-world/thorctl/provenance"
)

// Options say how to work on a tree.
type Options struct {
	Check      bool              // write nothing, and fail if anything would change
	Cache      *provenance.Cache // nil for none
	Progress   procthor.Progress
	SkipVerify bool // the tree has just been staged, so its files need not be hashed again
}

// Catalog is a staged tree whose files match its lock.
type Catalog struct {
	Options
	tree      procthor.NoFollow
	lock      *procthor.Lock
	lockInput provenance.File // the lock, as an input
	files     map[string]procthor.File
	sorted    []procthor.File // the same, by path
	houses    []house
	shared    *memo.Cache // parsed meshes and the like, since each house is read twice and most of its prefabs are in others
}

const sharedBytes = 192 << 20

type house struct {
	procthor.House
	// These index Catalog.sorted, in order. A house has thousands, which as pointers would slow the collector.
	dependencies []int
	references   []int // those of them that its XML names
}

// Open checks a tree against its lock, and finds what each house needs.
func Open(ctx context.Context, tree procthor.Tree, o Options) (*Catalog, error) {
	lock, text, err := tree.ReadLock()
	if err != nil {
		return nil, err
	}
	if err := tree.CheckSchemas(); err != nil {
		return nil, err
	}
	c := &Catalog{Options: o, tree: procthor.NoFollow{Tree: tree}, lock: lock, files: map[string]procthor.File{}, houses: make([]house, len(lock.Houses))}
	c.shared = memo.New(sharedBytes, 0)
	c.lockInput = provenance.File{Name: procthor.StagedName, Digests: provenance.SumBoth(ctx, text)}
	files := lock.Files()
	for _, f := range files {
		c.files[f.Path] = f
	}
	c.sorted = slices.SortedFunc(maps.Values(c.files), func(a, b procthor.File) int { return strings.Compare(a.Path, b.Path) })
	if !o.SkipVerify {
		lacks, err := tree.FindMissing(ctx, files)
		if err != nil {
			return nil, err
		}
		if i := slices.Index(lacks, true); i >= 0 {
			return nil, diag.New("missing-file", tree.Path(files[i].Path), "", "is missing").WithFix("stage again")
		}
	}
	if !o.Check {
		removeTemporaries(tree)
	}
	return c, parallel.Try(ctx, len(c.houses), func(i int) (err error) {
		c.houses[i], err = c.resolveHouse(lock.Houses[i])
		return err
	})
}

// removeTemporaries removes the temporary files of runs that were killed.
func removeTemporaries(tree procthor.Tree) {
	atomicfile.RemoveLeftovers(string(tree))
	for _, top := range []string{procthor.WorldsFolder, procthor.PayloadsFolder, procthor.ThumbnailsFolder} {
		_ = filepath.WalkDir(tree.Path(top), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				atomicfile.RemoveLeftovers(path)
			}
			return nil // a leftover does no harm
		})
	}
}

// read returns a staged file. One that the lock lacks does not count, even if it is there.
func (c *Catalog) read(name string) ([]byte, error) {
	if _, locked := c.files[name]; !locked {
		return nil, fs.ErrNotExist
	}
	data, err := os.ReadFile(c.tree.Path(name))
	if err != nil {
		return nil, procthor.ReadError(c.tree.Path(name), err)
	}
	return data, nil
}

func (c *Catalog) resolveHouse(h procthor.House) (house, error) {
	references, err := procthor.Opener(c.read).References(h.XML)
	if err != nil {
		return house{}, err
	}
	var names []string
	for _, r := range references {
		if _, locked := c.files[r.Path]; !locked {
			return house{}, r.Message("missing-file", "the lock does not select %q", r.Path).WithFix("write it again with `thorctl stage-procthor lock`, and stage that")
		}
		names = append(names, r.Path)
	}
	return house{h, c.indicesOf(append(names, h.XML, h.Plan(), h.Metadata())), c.indicesOf(names)}, nil
}

// indicesOf finds those of some paths that are in the lock, each once.
func (c *Catalog) indicesOf(paths []string) (indices []int) {
	for _, path := range paths {
		if i, locked := slices.BinarySearchFunc(c.sorted, path, func(f procthor.File, path string) int { return strings.Compare(f.Path, path) }); locked {
			indices = append(indices, i)
		}
	}
	slices.Sort(indices)
	return slices.Compact(indices)
}

func (c *Catalog) filesAt(indices []int) []procthor.File {
	files := make([]procthor.File, len(indices))
	for n, i := range indices {
		files[n] = c.sorted[i]
	}
	return files
}

// stepKey starts the key of a step that reads those files.
func stepKey(step string, files ...procthor.File) *provenance.Key {
	var pins []byte
	for _, f := range files {
		pins = append(append(append(pins, f.SHA256...), f.Path...), 0)
	}
	return provenance.NewKey("procthor-"+step).Add("revision", compiler.Revision).Add("files", pins)
}

// cachedStep returns the cached result of a step, if that is still valid, and otherwise runs the step.
func cachedStep[T any](b *builder, key *provenance.Key, valid func(T) bool, step func() (T, error)) (result T, err error) {
	cache := b.Cache.WithRemote(nil) // these results refer to files in this machine's tree
	if entry, ok := cache.Get(key); ok && json.Unmarshal(entry, &result) == nil && valid(result) {
		return result, nil
	}
	b.increment(&b.result.Built)
	result, err = step()
	if err != nil {
		return result, err
	}
	entry, err := json.Marshal(result)
	if err == nil {
		cache.Put(key, entry)
	}
	return result, err
}

// The parts of a catalogue.
const (
	Cameras  = "cameras"
	Payloads = "payloads"
	Index    = "index"
)

// Parts lists them in the order in which each can use the work of those before it.
func Parts() []string { return []string{Cameras, Payloads, Index} }

// Result says what making one part took.
type Result struct {
	Part   string `json:"part"`
	Path   string `json:"file"` // its document
	Houses int    `json:"houses"`
	// Built counts the cameras, bundles, previews, worlds and thumbnails that had to be made.
	Built        int            `json:"built"`
	Simplified   int            `json:"simplified"`    // meshes, for those worlds
	Written      int            `json:"written"`       // files outside the worlds
	Warnings     []diag.Message `json:"warnings"`      // the first of each kind
	MoreWarnings int            `json:"more_warnings"` // which the worlds' manifests list
}

// A builder makes, or checks, one part. It is safe for concurrent use.
type builder struct {
	*Catalog
	mu        sync.Mutex
	result    Result
	stale     []string // what a check found missing or different
	documents []output.File
	recorded  map[string]procthor.File // the files that an earlier run's documents list, by path
}

// Make writes a part, and leaves alone every file that is right already.
func (c *Catalog) Make(ctx context.Context, part string) (*Result, error) {
	b, err := c.runBuilder(ctx, part)
	if err != nil || len(b.stale) == 0 {
		return &b.result, err
	}
	problem := diag.New("out-of-date", c.tree.Path(slices.Min(b.stale)), "", "is missing or out of date")
	if len(b.stale) > 1 {
		problem.Text += ", with " + table.Count(len(b.stale)-1, "other file")
	}
	return &b.result, problem.WithFix("run `thorctl stage-procthor %s --output %s`", part, c.tree.Tree)
}

func (c *Catalog) runBuilder(ctx context.Context, part string) (*builder, error) {
	b := &builder{Catalog: c, result: Result{Part: part, Houses: len(c.houses), Warnings: []diag.Message{}}}
	if err := b.readRecords(ctx, part); err != nil {
		return b, err
	}
	ctx = memo.WithCache(ctx, c.shared)
	switch part {
	case Cameras:
		return b, b.buildCameras(ctx)
	case Payloads:
		return b, b.buildPayloads(ctx)
	}
	return b, b.buildIndex(ctx)
}

// Replay is the build.Replayer of a tree's documents.
func Replay(ctx context.Context, r *build.Replay) ([]output.File, error) {
	c, err := Open(ctx, procthor.Tree(filepath.Dir(r.Path)), Options{Check: true})
	if err != nil {
		return nil, err
	}
	b, err := c.runBuilder(ctx, map[string]string{procthor.CamerasName: Cameras, procthor.PayloadsName: Payloads}[r.Statement.Outputs[0].Name])
	return b.documents, err
}

func (b *builder) increment(counter *int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	*counter++
}

func (b *builder) markStale(name string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.stale = append(b.stale, name)
}

// forEach runs steps in parallel, with a progress bar.
func (b *builder) forEach(ctx context.Context, label string, n int, do func(i int) error) error {
	advance, finish := b.Progress.Start(label, int64(n))
	defer finish()
	return parallel.Try(ctx, n, func(i int) error {
		defer advance(1)
		return do(i)
	})
}

// isCurrent reports whether an output exists with the right bytes, and not through a symbolic link.
func (b *builder) isCurrent(f procthor.File) bool {
	exists, _ := b.tree.File(f.Path) // writeIfChanged reports the error
	return exists && b.tree.Contains(f)
}

// writeIfChanged writes a file unless it is there already.
func (b *builder) writeIfChanged(ctx context.Context, name string, data []byte) (procthor.File, error) {
	f := procthor.HashBytes(name, data)
	if _, err := b.tree.File(name); err != nil || b.tree.Contains(f) {
		return f, err
	}
	if b.Check {
		b.markStale(name)
		return f, nil
	}
	if err := b.checkReplaceable(ctx, name, data); err != nil {
		return f, err
	}
	b.increment(&b.result.Written)
	batch := atomicfile.Batch{Durable: name == procthor.CamerasName} // which may hold a user's work
	batch.Add(b.tree.Path(name), data)
	return f, batch.Commit()
}

// publish writes a document with its statement, once all that it names is in place.
func (b *builder) publish(ctx context.Context, name string, text []byte, inputs ...provenance.File) error {
	file := output.New(ctx, name, append(text, '\n'))
	b.result.Path = b.tree.Path(name)
	b.documents = append(b.documents, file)
	statement, err := provenance.Canonical(file.Describe(provenance.Statement{
		Command: command, Revision: compiler.Revision, Options: []byte("{}"), Inputs: append([]provenance.File{b.lockInput}, inputs...),
	}))
	if err == nil {
		_, err = b.writeIfChanged(ctx, name, file.Data)
	}
	if err == nil {
		_, err = b.writeIfChanged(ctx, name+output.StatementSuffix, append(statement, '\n'))
	}
	return err
}

func (b *builder) publishCanonical(ctx context.Context, name string, document any, inputs ...provenance.File) error {
	text, err := provenance.Canonical(document)
	if err != nil {
		return err
	}
	return b.publish(ctx, name, text, inputs...)
}
