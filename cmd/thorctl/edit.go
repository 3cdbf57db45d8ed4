package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/thor-world/thorctl/compiler"
	"github.com/thor-world/thorctl/internal/base/diag"
	"github.com/thor-world/thorctl/internal/base/jsondoc"
	"github.com/thor-world/thorctl/internal/base/memory"
	"github.com/thor-world/thorctl/internal/base/table"
	"github.com/thor-world/thorctl/internal/render"
	"github.com/thor-world/thorctl/internal/render/model"
	"github.com/thor-world/thorctl/internal/world/build"
	"github.com/thor-world/thorctl/internal/world/edit"
	"github.com/thor-world/thorctl/internal/world/history"
	"github.com/thor-world/thorctl/internal/world/query"
	"github.com/thor-world/thorctl/internal/world/store"
)

type editFlags struct {
	request             history.EditRequest
	files               history.AddOptions
	edit                edit.Edit
	ids                 []string
	dir, batch, in, out string
}

func (a *app) editCommand() *cobra.Command {
	var f editFlags
	cmd := &cobra.Command{
		Use:   "edit",
		Short: "Place, turn, scale, recolour, duplicate, remove or add an object, or set a joint",
		Long: `Commit the next version of a world, with one object changed, or with a JSON list
of edits applied. The version is stored, and built when something asks for it.

An id names an entry, an object, a group, a light, a camera, a joint or an empty
node. All that is beneath it changes as one, and turns and scales about its origin.
With --duplicate or --add, the other options apply to the new object. The result
says what the object now cuts into, and what has been left hanging.

A list is like [{"id": "table", "move": [1, 0, 0]}, {"id": "rug", "remove": true}]:
its members are the options up to --unit-scale, with _ for -.

With --in and --out, a recipe file is edited, and no world directory. It keeps its
indentation. Where there is no world yet, --add starts an empty one.`,
		Example: `  thorctl edit --id table --move 0.5,0,0 --note "moved to open a path"
  thorctl edit --id chair --duplicate --as chair_2 --move 1,0,0 --rotate-y 90
  thorctl edit --add lamp.glb --on side_table
  thorctl edit --id table --against wall_back --carry
  thorctl edit --id microwave --joint door=1.2
  thorctl edit --batch edits.json --expect 7
  thorctl edit --in room.json --id sofa --tint 0.1,0.2,0.6 --out room2.json`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := f.resolve(cmd); err != nil {
				return err
			}
			return a.edit(cmd.Context(), &f)
		},
	}
	flags, e := cmd.Flags(), &f.edit
	flags.StringArrayVar(&f.ids, "id", nil, "the `id` of what to change, or with --add to take from the file; may be repeated")
	flags.Var(vec3Flag{&e.Move, true}, "move", "shift it by this offset in the world, in metres")
	flags.Var(vec3Flag{&e.At, false}, "at", "put its origin, or the added file's, at this point")
	flags.Var(numberFlag{&e.RotateY, sum}, "rotate-y", "turn it by `degrees` about its own Y axis")
	flags.Var(numberFlag{&e.Turn, sum}, "turn", "turn it by `degrees` about the world's vertical")
	flags.Var(vec3Flag{&e.Rotate, false}, "rotate", "turn it by these degrees about the world's X, Y and Z, in that order")
	flags.Var(scaleFlag{&e.Scale}, "scale", "multiply its size by this `factor`, or by x,y,z along its own axes")
	flags.StringVar(&e.On, "on", "", "rest it on the nearest free spot of the object with this `id`")
	flags.StringVar(&e.Against, "against", "", "slide it until it touches the object with this `id`")
	flags.StringVar(&e.Side, "side", "", "with --against, come from the side along this `axis` of that object, such as -x")
	flags.BoolVar(&e.Drop, "drop", false, "lower it until it rests")
	flags.StringVar(&e.Face, "face", "", "turn its front towards the object with this `id`")
	flags.StringVar(&e.Front, "front", "", "with --face, the `axis` of its own that is its front (default +z)")
	flags.BoolVar(&e.Carry, "carry", false, "take along what rests on it")
	flags.Var(jointFlag{&e.Joint}, "joint", "set a hinge in radians or a slide in metres; may be repeated, and needs no --id")
	flags.Var(vec3Flag{&e.Color, false}, "color", "give its materials the linear colour `r,g,b`, and keep their textures")
	flags.Var(vec3Flag{&e.Tint, false}, "tint", "give it a plain material of the linear colour `r,g,b`, each from 0 to 1")
	flags.BoolVar(&e.ResetMaterial, "reset-material", false, "give it its source's materials again")
	flags.Func("parent", "put it beneath the object with this `id`, or with \"\" at the top level", func(id string) error {
		e.Parent = &id
		return nil
	})
	flags.StringVar(&e.Rename, "rename", "", "give it this `id`")
	flags.BoolVar(&e.Remove, "remove", false, "take it out of the world")
	flags.BoolVar(&e.Duplicate, "duplicate", false, "make a copy of it")
	flags.StringVar(&e.Add, "add", "", "add the default scene of this `file`")
	flags.StringVar(&e.As, "as", "", "the new object's `id` (default: ID.copy, or the file's name)")
	choiceFlag(cmd, &e.Up, "up", "the added file's up `axis`: x, y or z (default y; z for MJCF and URDF)", "x", "y", "z")
	groupsFlag(cmd, &e.Groups)
	flags.Float64Var(&e.UnitScale, "unit-scale", 0, "`metres` in one unit of the added file (default 1, or a .blend file's own)")
	blendFlags(cmd, &f.files.Blend)
	flags.StringVar(&f.batch, "batch", "", "apply the JSON list of edits in this `file`, or - for stdin, as one version")
	commitFlags(cmd, &f.request.CommitOptions)
	dirFlag(cmd, &f.dir)
	rootFlag(cmd, &f.files.Root)
	flags.StringVar(&f.in, "in", "", "edit this recipe `file`, or - for stdin, in place of a world")
	flags.StringVarP(&f.out, "out", "o", "", "with --in, the recipe `file` to write (default stdout)")
	a.useCache(cmd)
	flags.SortFlags = false
	cmd.MarkFlagsMutuallyExclusive("in", "dir")
	completeIDs(cmd, &f.dir)
	for _, name := range []string{"on", "against", "face", "parent"} {
		_ = cmd.RegisterFlagCompletionFunc(name, headIDs(&f.dir))
	}
	_ = cmd.RegisterFlagCompletionFunc("add", completeInputs)
	return cmd
}

// resolve turns the options into edits, unless a list is to be read.
func (f *editFlags) resolve(cmd *cobra.Command) error {
	f.edit.Up = strings.ToLower(f.edit.Up)
	switch given := f.ids != nil || !reflect.ValueOf(f.edit).IsZero(); {
	case f.out != "" && f.in == "":
		return usagef("--out goes with --in; name a world directory with --dir")
	case f.batch != "" && given:
		return usagef("give the edits either as options or with --batch")
	case f.batch == "-" && f.in == "-":
		return usagef("only one of --batch and --in can read stdin")
	case f.edit.As != "" && len(f.ids) > 1:
		return usagef("--as names one object, so it goes with one --id")
	case f.edit.Rename != "" && len(f.ids) > 1:
		return usagef("--rename names one object, so it goes with one --id")
	case cmd.Flags().Changed("unit-scale") && f.edit.UnitScale == 0:
		return usagef("--unit-scale must be a positive number of metres")
	case f.ids == nil && f.batch == "":
		f.ids = []string{""}
	}
	for _, f.edit.ID = range f.ids {
		if err := f.edit.Check(); err != nil {
			problem := diag.From(err)
			if problem.Place == "" {
				return usagef("%s", problem.Text)
			}
			return usagef("--%s %s", strings.ReplaceAll(problem.Place, "_", "-"), problem.Text)
		}
		f.request.Edits = append(f.request.Edits, f.edit)
	}
	return resolveCommitFlags(cmd, &f.request.CommitOptions)
}

func (a *app) edit(ctx context.Context, f *editFlags) error {
	memory.PaceForBatch()
	req := &f.request
	guard, err := newGuard(ctx, "edit", f.out, f.batch)
	if err != nil {
		return err
	}
	f.files.Guard = guard
	if f.batch != "" {
		list := build.Request{Input: f.batch, Stdin: a.stdin}
		text, err := list.Read(ctx)
		if err != nil {
			return err
		}
		req.ListFile, f.files.Folder = cmp.Or(list.Path(), "stdin"), filepath.Dir(list.Path())
		req.Edits, err = edit.ParseList(req.ListFile, text)
		if err != nil {
			return err
		}
	}
	report, finish := a.progress("compiling")
	stopBaking := a.showBakeProgress(&f.files.Blend)
	defer stopBaking()
	f.files.Options.Cache = a.cache.Steps
	f.files.Options.Progress = report
	req.AddFrom = &f.files
	req.Options.Cache = a.cache.Steps
	req.NewPlacer = query.Placers(nil)
	if f.in == "" {
		return a.commit(ctx, f.dir, func(dir *store.Dir) (*history.Commit, error) {
			req.NewPlacer = query.Placers(a.versionLoader(dir))
			commit, err := history.Edit(ctx, dir, req)
			finish()
			if err == nil {
				commit.Warnings = append(commit.Warnings, a.cache.TakeWarnings()...)
			}
			return commit, err
		})
	}
	edited, err := history.EditFile(ctx, &build.Request{Input: f.in, Stdin: a.stdin, Guard: guard}, cmp.Or(f.out, "-"), req)
	finish()
	if err == nil {
		err = a.write(ctx, guard, edited.Statement, edited.File)
	}
	if err != nil {
		return err
	}
	return a.printChange(&history.Commit{
		Path: edited.Path, Change: edited.Change, Recipe: edited.Recipe, RecipeSHA256: edited.RecipeSHA256, Warnings: append(edited.Warnings, a.cache.TakeWarnings()...),
	}, query.Effects{})
}

// versionLoader returns what reads the meshes of a directory's versions. It stores no build.
func (a *app) versionLoader(dir *store.Dir) query.LoadFunc {
	return func(ctx context.Context, version int) (*model.Loader, error) {
		w, err := render.Load(ctx, dir, &build.Request{Version: version, Options: compiler.Options{Cache: a.cache.Steps}})
		if err != nil {
			return nil, err
		}
		return render.New(render.DefaultMemory).Loader(w), nil
	}
}

// commit makes a change to a directory, and prints it.
func (a *app) commit(ctx context.Context, path string, change func(*store.Dir) (*history.Commit, error)) error {
	dir, err := store.Open(ctx, path)
	if err != nil {
		return err
	}
	defer dir.Close()
	commit, err := change(dir)
	if err != nil {
		return err
	}
	return a.printChange(commit, query.EffectsOfCommit(ctx, dir, commit, a.versionLoader(dir), compiler.Options{Cache: a.cache.Steps}))
}

func (a *app) printChange(c *history.Commit, effects query.Effects) error {
	summary := changeSummary{c.Path, c.Recipe.World, c.Recipe.Branch, c.At != "", c.Change, c.RecipeSHA256, orEmpty(c.Warnings), effects}
	return a.report(summary, c.Warnings, c.Version, summary.Committed)
}

// changeSummary is what edit and revert print.
type changeSummary struct {
	File      string `json:"file"`
	World     string `json:"world"`
	Branch    string `json:"branch"`
	Committed bool   `json:"committed"`
	store.Change
	RecipeSHA256 string         `json:"recipe_sha256"`
	Warnings     []diag.Message `json:"warnings"`
	query.Effects
}

func (s changeSummary) Print(page *table.Page) {
	state := "version"
	if s.Committed {
		state = "committed version"
	}
	page.Line("%s: %s %d of %q: %s", s.File, state, s.Version, s.World, s.Summary)
	for _, p := range s.Placements {
		if len(p.Overlaps) > 0 {
			page.Line("%s cuts into %s", p.ID, diag.JoinTruncated(p.Overlaps))
		}
		if p.Hangs() {
			page.Line("%s hangs%s", p.ID, whereItHangs(p))
		}
	}
	for _, p := range s.LeftHanging {
		page.Line("%s is left hanging%s", p.ID, whereItHangs(p))
	}
	if s.Unchecked != "" {
		page.Line("%s; run `thorctl check`", s.Unchecked)
	}
}

func whereItHangs(p *query.Placement) string {
	where := " with nothing below it"
	if p.Above != "" {
		where = fmt.Sprintf(" %.3g m above %s", p.Gap, p.Above)
	}
	if len(p.Touches) > 0 {
		where += ", and only touches " + diag.JoinTruncated(p.Touches)
	}
	return where
}

func commitFlags(cmd *cobra.Command, p *history.CommitOptions) {
	flags := cmd.Flags()
	flags.StringVar(&p.Author, "author", "", "the `name` of who made the change (default: the user's)")
	flags.StringVar(&p.Note, "note", "", "`text` saying why")
	flags.IntVar(&p.Expect, "expect", 0, "refuse the change unless the head is version `N`")
}

func resolveCommitFlags(cmd *cobra.Command, p *history.CommitOptions) error {
	if cmd.Flags().Changed("expect") && p.Expect < 1 {
		return usagef("--expect must be at least 1")
	}
	p.Author = authorOrUser(p.Author)
	return nil
}

// completeIDs has --id offer the ids of the head in the directory that dir names.
func completeIDs(cmd *cobra.Command, dir *string) {
	_ = cmd.RegisterFlagCompletionFunc("id", headIDs(dir))
}

func headIDs(dir *string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) (ids []string, _ cobra.ShellCompDirective) {
		if opened, err := store.Open(cmd.Context(), *dir); err == nil {
			defer opened.Close()
			if head, err := build.StoredRecipe(cmd.Context(), opened, 0); err == nil {
				ids = edit.IDs(head.Recipe)
			}
		}
		skip := func(id string) bool { return !strings.HasPrefix(id, typed) || diag.Printable(id) != id }
		return slices.DeleteFunc(ids, skip), cobra.ShellCompDirectiveNoFileComp
	}
}

var errNotANumber = errors.New("not a number")

// vec3Flag is a flag of three numbers. Given again, it adds up or else replaces.
type vec3Flag struct {
	values *[]float64
	adds   bool
}

func (vec3Flag) Type() string   { return "x,y,z" }
func (vec3Flag) String() string { return "" }

func (t vec3Flag) Set(text string) error {
	fields := strings.Split(text, ",")
	if len(fields) != 3 {
		return errors.New("must be three numbers with commas between, such as 0.5,0,1")
	}
	if *t.values == nil || !t.adds {
		*t.values = make([]float64, 3)
	}
	for k, field := range fields {
		x, err := strconv.ParseFloat(strings.TrimSpace(field), 64)
		if err != nil {
			return errNotANumber
		}
		(*t.values)[k] += x
	}
	return nil
}

// scaleFlag is a flag of one factor or three. Given again, it multiplies.
type scaleFlag struct{ factors *jsondoc.Numbers }

func (scaleFlag) Type() string   { return "factor" }
func (scaleFlag) String() string { return "" }

func (s scaleFlag) Set(text string) error {
	before, fields := *s.factors, strings.Split(text, ",")
	if len(fields) != 1 && len(fields) != 3 {
		return errors.New("must be one number, or three with commas between")
	}
	*s.factors = make(jsondoc.Numbers, max(len(before), len(fields)))
	for k := range *s.factors {
		x, err := strconv.ParseFloat(strings.TrimSpace(fields[k%len(fields)]), 64)
		if err != nil {
			return errNotANumber
		}
		if before != nil {
			x = float64(x * before[k%len(before)])
		}
		(*s.factors)[k] = x
	}
	return nil
}

// jointFlag collects the values of joints.
type jointFlag struct{ values *map[string]float64 }

func (jointFlag) Type() string   { return "name=value" }
func (jointFlag) String() string { return "" }

func (j jointFlag) Set(text string) error {
	at := strings.LastIndex(text, "=")
	value, err := strconv.ParseFloat(strings.TrimSpace(text[at+1:]), 64)
	if at < 0 || err != nil {
		return errors.New("must be a joint's name and a number, such as door=1.2")
	}
	if *j.values == nil {
		*j.values = map[string]float64{}
	}
	(*j.values)[text[:at]] = value
	return nil
}

// numberFlag is a flag of one number, which is nil until it is given.
type numberFlag struct {
	value   **float64
	combine func(before, x float64) float64
}

func sum(a, b float64) float64 { return a + b }

func (numberFlag) Type() string   { return "number" }
func (numberFlag) String() string { return "" }

func (a numberFlag) Set(text string) error {
	x, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return errNotANumber
	}
	if *a.value != nil {
		x = a.combine(**a.value, x)
	}
	*a.value = &x
	return nil
}
