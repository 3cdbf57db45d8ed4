package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/thor-world/thorctl/internal/base/memory"
	"github.com/thor-world/thorctl/internal/base/table"
	"github.com/thor-world/thorctl/internal/procthor"
	"github.com/thor-world/thorctl/internal/procthor/catalog"
	"github.com/thor-world/thorctl/internal/procthor/stage"
)

func (a *app) stageProcthorCommand() *cobra.Command {
	req := stage.Request{Progress: a.progress}
	var all bool
	cmd := &cobra.Command{
		Use:   "stage-procthor --archives DIR --output DIR",
		Short: "Verify and unpack MolmoSpaces ProcTHOR houses",
		Long: `Unpack the members of MolmoSpaces archives that a lock selects. Nothing is copied
until every archive, every selected member and the output have been checked.

A repeat changes nothing, and finishes a run that was interrupted. A file that
has been edited is never replaced. "thorctl stream --dir" shows the houses once
--all has added their cameras, payloads and index.`,
		Example: `  thorctl stage-procthor lock --archives downloads --houses 0-99
  thorctl stage-procthor --archives downloads --output houses --all
  thorctl stream --dir houses`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if err := checkNotEmpty(cmd, "archives", "lock", "output"); err != nil {
				return err
			}
			result := stageSummary{Output: req.Output, Parts: []*catalog.Result{}}
			result.Result, err = stage.Run(cmd.Context(), req)
			if err != nil {
				return err
			}
			a.printMessages("warning", result.Warnings...)
			if all {
				result.Parts, err = a.makeParts(cmd.Context(), req.Output, catalog.Options{SkipVerify: true}, catalog.Parts()...)
			}
			if err != nil {
				return err
			}
			return a.print(result)
		},
	}
	archiveFlags(cmd, &req.Archives, &req.Lock)
	treeFlag(cmd, &req.Output)
	a.shareCache(cmd, func() bool { return all })
	cmd.Flags().BoolVar(&all, "all", false, "then run cameras, payloads and index")
	cmd.AddCommand(
		a.lockCommand(),
		a.partCommand(catalog.Cameras, "Choose where each staged house opens", `Choose a camera inside each house, and write procthor-cameras.json. "render", "look" and
the browser open there. A camera in that file with "reviewed": true is kept.`),
		a.partCommand(catalog.Payloads, "Compile each staged house, and pack its meshes and textures", `Compile each house into worlds/ID, and write bundles of OBJ text, WebP previews and
procthor-payloads.json. A prefab is simplified once for all houses. Edits of a
house's world are kept.`),
		a.partCommand(catalog.Index, "List the staged houses for the viewer, with a thumbnail of each", `Draw each house from its camera, and write procthor-index.json for the viewer and
procthor-registry.json with every hash and dependency. Run "cameras" first.`),
	)
	return cmd
}

func archiveFlags(cmd *cobra.Command, archives, lock *string) {
	cmd.Flags().StringVar(archives, "archives", "", "the `folder` that holds the .tar.zst archives, at any depth")
	cmd.Flags().StringVar(lock, "lock", "procthor-source-lock.json", "the lock `file`")
	_ = cmd.MarkFlagRequired("archives")
	_ = cmd.MarkFlagDirname("archives")
	_ = cmd.MarkFlagFilename("lock", "json")
}

func treeFlag(cmd *cobra.Command, tree *procthor.Tree) {
	cmd.Flags().StringVarP((*string)(tree), "output", "o", "", "the `folder` of the staged tree")
	_ = cmd.MarkFlagRequired("output")
	_ = cmd.MarkFlagDirname("output")
}

// checkNotEmpty refuses an empty path, as an unset shell variable gives.
func checkNotEmpty(cmd *cobra.Command, flags ...string) error {
	for _, name := range flags {
		if flag := cmd.Flags().Lookup(name); flag.Changed && flag.Value.String() == "" {
			return usagef("--%s must not be empty", name)
		}
	}
	return nil
}

func (a *app) partCommand(part, short, long string) *cobra.Command {
	var tree procthor.Tree
	var check bool
	cmd := &cobra.Command{
		Use:               part + " --output DIR",
		Short:             short,
		Long:              long,
		Example:           "  thorctl stage-procthor " + part + " --output houses\n  thorctl stage-procthor " + part + " --output houses --check",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := checkNotEmpty(cmd, "output"); err != nil {
				return err
			}
			results, err := a.makeParts(cmd.Context(), tree, catalog.Options{Check: check}, part)
			if err != nil {
				return err
			}
			return a.print(catalogPart{results[0]})
		},
	}
	treeFlag(cmd, &tree)
	if part == catalog.Payloads {
		a.shareCache(cmd, func() bool { return !check })
	} else {
		a.useCache(cmd)
	}
	cmd.Flags().BoolVar(&check, "check", false, "write nothing, and fail if anything is missing or out of date")
	return cmd
}

func (a *app) makeParts(ctx context.Context, tree procthor.Tree, o catalog.Options, parts ...string) (results []*catalog.Result, err error) {
	memory.PaceForBatch()
	o.Cache, o.Progress = a.cache.Steps, a.progress
	c, err := catalog.Open(ctx, tree, o)
	if err != nil {
		return nil, err
	}
	for _, part := range parts {
		result, err := c.Make(ctx, part)
		if err != nil {
			return nil, err
		}
		a.printMessages("warning", result.Warnings...)
		results = append(results, result)
	}
	return results, nil
}

type stageSummary struct {
	Output procthor.Tree `json:"output"`
	*stage.Result
	Parts []*catalog.Result `json:"parts"`
}

func (s stageSummary) Print(page *table.Page) {
	printSelection(page, string(s.Output), s.Summary)
	page.Field("copied", "%s", table.Count(s.Copied, "file"))
	for _, part := range s.Parts {
		catalogPart{part}.Print(page)
	}
}

type catalogPart struct{ *catalog.Result }

func (p catalogPart) Print(page *table.Page) {
	if p.Written == 0 && p.Simplified == 0 {
		page.Line("%s: up to date, for %s", p.Path, table.Count(p.Houses, "house"))
		return
	}
	page.Line("%s: %s", p.Path, table.Count(p.Houses, "house"))
	page.Field("written", "%s", table.Count(p.Written, "file"))
	if p.Simplified > 0 {
		page.Field("simplified", "%s", table.Count(p.Simplified, "shape"))
	}
	if p.MoreWarnings > 0 {
		page.Field("warnings", "%s more of the same kinds, in the worlds' manifests", table.Number(p.MoreWarnings))
	}
}

func (a *app) lockCommand() *cobra.Command {
	req := stage.LockRequest{Progress: a.progress}
	cmd := &cobra.Command{
		Use:   "lock --archives DIR",
		Short: "Pin some houses' archives, and the members that they need",
		Long: `Write a lock with the size and SHA-256 of each archive, and of each member that
the chosen houses refer to.

By itself that only records what is in the folder. --from enforces the paths,
sizes and hashes of an earlier lock, whatever its shape.`,
		Example: `  thorctl stage-procthor lock --archives downloads --houses 0-99
  thorctl stage-procthor lock --archives downloads --from old-lock.json --lock new-lock.json`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := checkNotEmpty(cmd, "archives", "lock", "from"); err != nil {
				return err
			}
			result, err := stage.WriteLock(cmd.Context(), req)
			if err != nil {
				return err
			}
			a.printMessages("warning", result.Warnings...)
			return a.print(lockSummary{req.Lock, result})
		},
	}
	archiveFlags(cmd, &req.Archives, &req.Lock)
	flags := cmd.Flags()
	flags.StringSliceVar(&req.Houses, "houses", nil, "a `list` of ids, numbers and ranges, such as test_0,3,10-19 (default all)")
	flags.StringVar(&req.From, "from", "", "an earlier lock `file`, whose hashes are enforced")
	flags.BoolVar(&req.Ceilings, "ceilings", false, "select each house's _ceiling.xml too")
	flags.StringVar(&req.Pin, "pin", "", "the data set's `commit` that the archives came from, to record")
	_ = cmd.MarkFlagFilename("from", "json")
	_ = cmd.RegisterFlagCompletionFunc("houses", cobra.NoFileCompletions)
	_ = cmd.RegisterFlagCompletionFunc("pin", cobra.NoFileCompletions)
	return cmd
}

type lockSummary struct {
	Path string `json:"file"`
	*stage.LockResult
}

func (l lockSummary) Print(page *table.Page) {
	printSelection(page, l.Path, l.Summary)
	if l.Records > 0 {
		page.Field("enforced", "%s of %s", table.Number(l.Enforced), table.Count(l.Records, "earlier record"))
	}
}

func printSelection(page *table.Page, path string, s stage.Summary) {
	page.Line("%s: %s, in %s of %s", path, table.Count(s.Houses, "house"), table.Count(s.Files, "file"), table.Bytes(s.Bytes))
	if s.Unverified == 0 {
		page.Field("archives", "%s, verified", table.Number(s.Archives))
	} else {
		page.Field("archives", "%s; the hashes of %s were recorded, not verified", table.Number(s.Archives), table.Number(s.Unverified))
	}
}
