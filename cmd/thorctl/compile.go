package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/thor-world/thorctl/internal/base/diag"
	"github.com/thor-world/thorctl/internal/base/memory"
	"github.com/thor-world/thorctl/internal/base/table"
	"github.com/thor-world/thorctl/internal/cache/s3store"
	"github.com/thor-world/thorctl/internal/world/build"
	"github.com/thor-world/thorctl/internal/world/manifest"
	"github.com/thor-world/thorctl/internal/world/output"
	"github.com/thor-world/thorctl/internal/world/store"
	"github.com/thor-world/thorctl/provenance"
)

type compileFlags struct {
	settingsFlags
	batch            batchFlags
	request          build.Request
	dir, out, recipe string
	explain, watch   bool
}

func (a *app) compileCommand() *cobra.Command {
	var f compileFlags
	cmd := &cobra.Command{
		Use:     "compile [INPUT...]",
		Aliases: []string{"build"},
		Short:   "Compile a scene or a recipe into a world",
		Long: `Compile a scene (glTF, GLB, STL, OBJ, PLY, MJCF or URDF) or a recipe. "-" is stdin.

Into a world directory, another scene or other options commit the next version,
and options that are not given are kept from the head. --up, --unit-scale,
--precision, --groups and --root are kept only for the scene that they were given
with. A recipe keeps its own version number. With no INPUT, the head is built
from the directory's own copy of its source.

The head's edits are replayed on a new export of its scene, as offsets from the
new placements. Those that find no object, or several, are reported. If INPUT is
a file that edit --add brought in, its objects are updated, and the rest stays.

Blender, from PATH or $BLENDER, bakes and exports .blend, FBX, COLLADA and USD.

A directory gets a world file, and the pages that the viewer fetches by view.
With -o X.glb, or -o - for stdout, only the world file is built and written.

--strict, --max-bytes and --max-triangles are for CI. If the world fails one, no
version is committed and no file is replaced. They are not kept from the head.

With many inputs, --inputs or --shard, each input gets a world directory of its
own, at its path below --dir: houses/7/scene.xml gets DIR/houses/7/scene.xml/.`,
		Example: `  thorctl compile room.glb
  thorctl compile room.glb --watch
  thorctl compile room.glb --bakes bakes
  thorctl compile room.blend
  thorctl compile --lods 1,0.3,0.05
  thorctl compile room.glb --textures ktx2 --texture-size 1024
  thorctl compile room.glb --strict --max-bytes 5MB --max-triangles 300000
  thorctl compile part.stl --up z --unit-scale 0.001 -o part.glb
  thorctl build --recipe room.json --source room.glb --out build
  thorctl compile houses/*/scene.xml --dir worlds --keep-going
  thorctl compile --inputs houses.txt --dir worlds --shard 0/8 --remote-cache s3://bucket/steps`,
		Args:              cobra.ArbitraryArgs,
		ValidArgsFunction: cobra.FixedCompletions(inputExtensions, cobra.ShellCompDirectiveFilterFileExt),
		RunE: func(cmd *cobra.Command, args []string) error {
			if f.batch.isBatch(cmd, args) {
				return a.compileBatch(cmd, &f, args)
			}
			if err := f.resolve(cmd, args); err != nil {
				return err
			}
			if err := cmp.Or(a.checkNotTerminal(f.out), checkDistinct(f.out, f.request.Input, f.request.Source)); err != nil {
				return err
			}
			if f.watch {
				return a.watch(cmd.Context(), &f)
			}
			return a.compile(cmd.Context(), &f, &f.request)
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&f.out, "out", "o", "", "a .glb `path` to write alone, or - for stdout; any other path means --dir")
	dirFlag(cmd, &f.dir)
	flags.StringVar(&f.recipe, "recipe", "", "the recipe `file`, in place of INPUT")
	flags.StringVar(&f.request.Source, "source", "", "the recipe's source `file`, if it is not beside the recipe")
	flags.IntVar(&f.request.Version, "version", 0, "with no INPUT, build the stored version `N` in place of the head")
	rootFlag(cmd, &f.request.Root)
	f.register(cmd)
	bakesFlag(cmd, &f.request)
	blendFlags(cmd, &f.request.Blend)
	flags.BoolVar(&f.request.DropEdits, "drop-edits", false, "take the scene as it is, and replay none of the head's edits")
	flags.BoolVar(&f.watch, "watch", false, "compile again whenever INPUT, an added file, or one that they refer to is saved")
	a.checkFlags(cmd, &f.request.Checks)
	f.batch.register(cmd)
	a.shareCache(cmd, func() bool { return true })
	flags.BoolVar(&f.explain, "explain", false, "list the steps that ran, and why the cache did not serve them")
	flags.StringVar(&f.request.Author, "author", "", "the `name` that the log gives as the author (default: the user's)")
	flags.StringVar(&f.request.Note, "note", "", "`text` for the log, saying why")
	flags.SortFlags = false
	return cmd
}

// resolve fills in the request, and leaves out empty unless it names a file.
func (f *compileFlags) resolve(cmd *cobra.Command, args []string) (err error) {
	req := &f.request
	req.Input, err = singleInput(args, "recipe", f.recipe)
	if err != nil {
		return err
	}
	if req.Input == "" {
		req.Input, req.Source = req.Source, ""
	}
	if req.Input != "" && req.Version != 0 {
		return usagef("--version picks a stored version, so it goes with no INPUT")
	}
	if slices.Contains([]string{".gltf", ".obj", ".stl", ".ply"}, strings.ToLower(filepath.Ext(f.out))) {
		return usagef("a world file is a .glb, so --out %s would name a directory: end it in .glb, or use `thorctl export` or `thorctl simplify` for other formats", f.out)
	}
	if f.out != "" && f.out != "-" && !strings.EqualFold(filepath.Ext(f.out), ".glb") {
		if cmd.Flags().Changed("dir") && f.dir != f.out {
			return usagef("--out %s means a directory, as it does not end in .glb, and so does --dir: give one", f.out)
		}
		f.dir, f.out = f.out, ""
	}
	req.Output = f.out
	req.Settings, err = f.settings(cmd)
	return err
}

// compile runs the flags' own request, or during a watch that of an added file.
func (a *app) compile(ctx context.Context, f *compileFlags, req *build.Request) error {
	start := time.Now()
	dir, err := store.Open(ctx, f.dir)
	if err != nil {
		return err
	}
	defer dir.Close()

	run := build.Run
	if f.out == "" {
		req.Author = authorOrUser(req.Author)
		run = build.Compile
	} else if err := f.guardOutput(ctx, dir); err != nil {
		return err
	}
	finish := a.startBuild("compiling", req)
	req.Options.NoManifest = f.out != "" && !req.Checks.HasBudget()
	result, err := run(ctx, dir, req)
	finish()
	if failure, ok := errors.AsType[*build.CheckError](err); ok {
		return a.reportFailedChecks(failure)
	}
	if err != nil {
		return err
	}
	if f.out != "" {
		result.Path = f.out
		if err := req.SaveExport(ctx); err != nil {
			return err
		}
		if err := a.write(ctx, req.Guard, result.Statement, output.File{Path: f.out, Data: result.World.GLB, Digests: result.World.Digests}); err != nil {
			return err
		}
	}
	if f.out == "" && !f.watch && req.Version == 0 {
		a.printMessages("note", req.ChangedAdded(ctx, dir)...)
	}
	tally, warnings := a.finishCache()
	result.Warnings = append(result.Warnings, warnings...)
	compiled := summarize(result, f.explain, time.Since(start))
	compiled.RemoteCache = tally
	// With --strict, a result that cannot be printed is an error, whatever was committed.
	return a.report(compiled, result.Warnings, result.Recipe.Version, result.Committed && !req.Checks.Strict)
}

// guardOutput gives the request a new guard, since each run of --watch may find other sources.
func (f *compileFlags) guardOutput(ctx context.Context, dir *store.Dir) (err error) {
	req := &f.request
	req.Guard, err = newGuard(ctx, "compile", f.out, req.Input, req.Source)
	if err != nil {
		return err
	}
	req.Guard.Mark = manifest.Mark
	return req.ProtectWorld(ctx, dir)
}

func authorOrUser(given string) string {
	if name := cmp.Or(given, os.Getenv("USER")); name != "" {
		return name
	}
	if current, err := user.Current(); err == nil {
		return current.Username
	}
	return "unknown"
}

// watch compiles on each save. Only a signal ends it, and that is no failure.
func (a *app) watch(ctx context.Context, f *compileFlags) error {
	dir, err := store.Open(ctx, f.dir)
	if err != nil {
		return err
	}
	defer dir.Close()
	req := &f.request
	onlyAdded := req.Input == "" && f.out == "" && req.Version == 0 && !req.Settings.Given() && !req.DropEdits && req.HasAddedFiles(ctx, dir)
	if info, err := os.Stat(req.Input); req.Path() == "" && !onlyAdded || err == nil && !info.Mode().IsRegular() {
		return usagef("--watch needs a file as INPUT, or else a world with added files and no options")
	}
	if f.out == "-" {
		return usagef("--watch writes again and again, so it cannot write to stdout")
	}
	a.printMessages("note", diag.New("watching", cmp.Or(req.Input, f.dir), "", "watching it, and the files that it refers to").WithFix("Ctrl-C stops"))
	compile := func(ctx context.Context, req *build.Request) {
		if err := a.compile(ctx, f, req); err == nil {
			req.DropEdits = false // the edits to keep are those made from now on
		} else if ctx.Err() == nil && !errors.Is(err, errReported) {
			a.printError(diag.From(err))
		}
	}
	if f.out == "" {
		req.WatchWorld(ctx, dir, compile)
	} else {
		req.Watch(ctx, func(ctx context.Context) { compile(ctx, req) })
	}
	return nil
}

// compileSummary is what compile prints.
type compileSummary struct {
	File         string            `json:"file"`
	World        string            `json:"world"`
	Branch       string            `json:"branch"`
	Version      int               `json:"version"`
	Committed    bool              `json:"committed"`
	Templates    int               `json:"templates"`
	Instances    int               `json:"instances"`
	Triangles    []int             `json:"triangles"` // at each level
	Drawn        int               `json:"triangles_drawn"`
	SourceBytes  int64             `json:"source_bytes"`
	GLBBytes     int64             `json:"glb_bytes,omitzero"`
	GLBSHA256    string            `json:"glb_sha256,omitzero"`
	GLBBLAKE3    provenance.Digest `json:"glb_blake3,omitzero"`
	Pages        *pagesSummary     `json:"pages,omitempty"`
	RecipeSHA256 string            `json:"recipe_sha256"`
	RemoteCache  *s3store.Stats    `json:"remote_cache,omitempty"`
	Seconds      float64           `json:"seconds"`
	Warnings     []diag.Message    `json:"warnings"`
	Steps        []stepSummary     `json:"steps,omitzero"`
}

type pagesSummary struct {
	File string `json:"file"` // the paged file, which the digests are of
	provenance.Digests
	Packs int   `json:"packs"`
	Bytes int64 `json:"bytes"` // with the packs
}

type stepSummary struct {
	Name   string `json:"name"`
	Cached bool   `json:"cached"`
	Why    string `json:"why,omitempty"`
}

func summarize(r *build.Result, explain bool, took time.Duration) *compileSummary {
	s := &compileSummary{
		File: r.Path, World: r.Recipe.World, Branch: r.Recipe.Branch, Version: r.Recipe.Version, Committed: r.Committed,
		Templates: r.World.Templates, Instances: r.World.Instances, Triangles: orEmpty(r.World.Triangles), Drawn: r.World.TrianglesDrawn,
		SourceBytes: r.SourceBytes, GLBBytes: int64(len(r.World.GLB)),
		GLBSHA256: r.World.Digests.SHA256, GLBBLAKE3: r.World.Digests.BLAKE3, RecipeSHA256: r.Version.RecipeSHA256,
		Seconds: seconds(took), Warnings: orEmpty(r.Warnings),
	}
	if pages := r.World.Pages; pages != nil {
		file := filepath.Join(filepath.Dir(r.Path), store.PagedName(r.Recipe.Version))
		s.Pages = &pagesSummary{file, pages.Digests, len(pages.Packs), build.PagesBytes(pages)}
	}
	if explain {
		s.Steps = []stepSummary{}
		for _, each := range r.World.Steps {
			s.Steps = append(s.Steps, stepSummary{each.Name, each.Cached, each.Why})
		}
	}
	return s
}

func seconds(d time.Duration) float64 { return d.Round(time.Millisecond).Seconds() }

func (s *compileSummary) Print(page *table.Page) {
	s.printHeadline(page)
	page.Field("triangles", "%s", table.Levels(s.Triangles))
	if s.Instances > s.Templates {
		page.Field("drawn", "%s, counting every instance", table.Count(s.Drawn, "triangle"))
	}
	sha256 := s.GLBSHA256
	if sha256 != "" {
		page.Field("bytes", "%s in, %s out", table.Bytes(s.SourceBytes), table.Bytes(s.GLBBytes))
	} else {
		page.Field("bytes", "%s in, and no world file", table.Bytes(s.SourceBytes))
		sha256 = s.Pages.SHA256
	}
	if s.Pages != nil {
		page.Field("pages", "%s, in %s", table.Bytes(s.Pages.Bytes), table.Count(s.Pages.Packs, "pack"))
	}
	printTally(page, s.RemoteCache)
	page.Field("time", "%.2f s", s.Seconds)
	page.Field("sha256", "%s", sha256)
}

// printHeadline says what was made, after the steps that ran if those were asked for.
func (s *compileSummary) printHeadline(page *table.Page) {
	cached := 0
	for _, each := range s.Steps {
		if each.Cached {
			cached++
		} else {
			page.Line("ran %s: %s", each.Name, each.Why)
		}
	}
	if s.Steps != nil {
		page.Line("%d of %s came from the cache", cached, table.Count(len(s.Steps), "step"))
	}
	state := "version"
	if s.Committed {
		state = "committed version"
	}
	page.Line("%s: %s %d of %q, %s, %s", s.File, state, s.Version, s.World, table.Count(s.Templates, "template"), table.Count(s.Instances, "instance"))
}

func printTally(page *table.Page, tally *s3store.Stats) {
	if tally != nil {
		page.Field("remote cache", "%s", describeTally(tally))
	}
}

// startBuild gives a request stdin and the cache, and shows its progress until finish is called.
func (a *app) startBuild(label string, req *build.Request) (finish func()) {
	memory.PaceForBatch()
	report, stopProgress := a.progress(label)
	req.Stdin, req.Options.Cache, req.Options.Progress = a.stdin, a.cache.Steps, report
	stopBaking := a.showBakeProgress(&req.Blend)
	return func() {
		stopBaking()
		stopProgress()
	}
}
