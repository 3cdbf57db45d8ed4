package world

import (
	"context"
	"encoding/json"
	"path/filepath"

	"github.com/thor-world/thorctl/compiler"
	"github.com/thor-world/thorctl/internal/diag"
	"github.com/thor-world/thorctl/internal/output"
	"github.com/thor-world/thorctl/internal/save"
	"github.com/thor-world/thorctl/internal/source"
	"github.com/thor-world/thorctl/provenance"
)

const goldenSchema = "thorctl.golden/1"

// golden is the hash of every stage of one build. Compared with another
// machine's, it shows where the two first part.
type golden struct {
	Schema   string             `json:"schema"`
	Revision int                `json:"revision"`
	Stages   []goldenStage      `json:"stages"` // in the order in which they run
	World    provenance.Digests `json:"world"`
}

// goldenStage is the digest of what one stage gave.
type goldenStage struct {
	Name   string            `json:"name"`
	Digest provenance.Digest `json:"blake3"`
}

// record builds a request with every cache off. Its input may also be an output
// of compile, which with no options stands for the build that its provenance describes.
func (d *Dir) record(ctx context.Context, req *Request) (*golden, error) {
	req.Options.Cache, req.Options.Stages = nil, true
	result, err := d.buildOrReplay(ctx, req)
	if err != nil {
		return nil, err
	}
	var inputs []byte
	for _, in := range result.Version.Inputs {
		inputs = append(inputs, in.Digests.BLAKE3[:]...)
	}
	g := &golden{Schema: goldenSchema, Revision: compiler.Revision, World: result.World.Digests}
	g.add("sources", provenance.Sum(inputs))
	g.add("recipe", result.Version.Recipe.BLAKE3)
	for _, stage := range result.World.Stages {
		g.add(stage.Name, stage.Digest)
	}
	return g, nil
}

func (g *golden) add(name string, digest provenance.Digest) {
	g.Stages = append(g.Stages, goldenStage{name, digest})
}

func (d *Dir) buildOrReplay(ctx context.Context, req *Request) (*Result, error) {
	if replay := d.replayOf(ctx, req); replay != nil {
		return replay.compile(ctx, req.Options)
	}
	return d.Build(ctx, req)
}

// replayOf returns nil unless the request names an output of compile, and no options.
func (d *Dir) replayOf(ctx context.Context, req *Request) *Replay {
	if req.Input != "" && !req.Settings.Given() && output.HasStatement(req.Input) {
		if how, err := output.Check(ctx, req.Input); err == nil && how.Command == "compile" && filepath.Ext(req.Input) == ".glb" {
			return &Replay{Path: req.Input, Statement: how, Dir: d, Source: req.Source, Root: req.Root, Bakes: req.Bakes}
		}
	}
	return nil
}

// WriteGolden records a request in a file, indented so that a change shows well in review.
func (d *Dir) WriteGolden(ctx context.Context, req *Request, path string) (*Report, error) {
	g, err := d.record(ctx, req)
	if err != nil {
		return nil, err
	}
	text, err := json.MarshalIndent(g, "", "  ")
	if err != nil {
		return nil, err
	}
	report := new(Report)
	report.pass("%s: recorded %d stages: sha256 %s", path, len(g.Stages), g.World.SHA256)
	return report, save.File(path, append(text, '\n'))
}

// VerifyGolden builds a request, and compares it with what WriteGolden recorded.
func (d *Dir) VerifyGolden(ctx context.Context, req *Request, path string) (*Report, error) {
	text, err := source.ReadFile(ctx, path)
	if err != nil {
		return nil, err
	}
	var g golden
	if json.Unmarshal(text, &g) != nil || g.Schema != goldenSchema {
		return nil, diag.New("bad-golden", path, "", "not a golden file of the schema %q", goldenSchema).
			WithFix("write one with `thorctl verify --write-golden`")
	}
	built, err := d.record(ctx, req)
	if err != nil {
		return nil, err
	}
	return g.compare(path, built), nil
}

func (g *golden) compare(path string, built *golden) *Report {
	report := new(Report)
	switch stage := g.firstDifference(built); {
	case stage == "":
		report.pass("%s: all %d stages agree: sha256 %s", path, len(g.Stages), g.World.SHA256)
	case stage == "sources":
		report.fail(diag.New("golden-differs", path, "", `differs first at the stage "sources": it records a world made from other files`).
			WithFix("name the same source, or record this one with --write-golden"))
	case g.Revision != built.Revision:
		report.fail(diag.New("other-revision", path, "", "records algorithm revision %d, and this thorctl has revision %d, so the two cannot be compared", g.Revision, built.Revision).
			WithFix("that is no damage; record it again with --write-golden"))
	default:
		report.fail(diag.New("golden-differs", path, "", "differs first at the stage %q", stage).
			WithFix("use the same options as when it was recorded; if they are, and the change is meant, record it again with --write-golden"))
	}
	return report
}

// firstDifference names the first stage that differs, or returns "".
func (g *golden) firstDifference(other *golden) string {
	for i, stage := range other.Stages {
		if i >= len(g.Stages) || stage != g.Stages[i] {
			return stage.Name
		}
	}
	if len(g.Stages) != len(other.Stages) || g.World != other.World {
		return "assemble"
	}
	return ""
}
