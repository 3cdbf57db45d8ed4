package world

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/thor-world/thorctl/compiler/recipe"
	"github.com/thor-world/thorctl/provenance"
)

// The scripts beside cmd/thorctl cover what a command line can reach.

func triangle() *Request {
	return &Request{Input: "-", Stdin: strings.NewReader("v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n")}
}

func openEmpty(t *testing.T) *Dir {
	d, err := Open(t.Context(), filepath.Join(t.TempDir(), "a ?#% world"))
	check(t, err)
	t.Cleanup(d.Close)
	return d
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAnInterruptedBuildLeavesNothing(t *testing.T) {
	d, req := openEmpty(t), triangle()
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	req.Options.Progress = func(_, _ int64) { interrupt() }
	if _, err := d.Compile(ctx, req); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	if _, err := os.Stat(d.path); err == nil {
		t.Error("the directory was made")
	}
}

func TestTheLoserOfARaceTakesTheNextNumber(t *testing.T) {
	d, req, raced := openEmpty(t), triangle(), false
	req.Settings.Meshopt = "khr"
	req.Options.Progress = func(_, _ int64) {
		if !raced {
			raced = true
			rival, err := Open(t.Context(), d.path)
			check(t, err)
			defer rival.Close()
			_, err = rival.Compile(t.Context(), triangle())
			check(t, err)
		}
	}
	result, err := d.Compile(t.Context(), req)
	check(t, err)
	report, err := d.Verify(t.Context(), true)
	check(t, err)
	if !result.Committed || result.Recipe.Version != 2 || len(report.Problems)+len(report.Notes) > 0 {
		t.Errorf("version %d, and %+v", result.Recipe.Version, report)
	}
}

func TestARebuildCatchesABuildThatWasNotReproducible(t *testing.T) {
	d := openEmpty(t)
	result, err := d.Compile(t.Context(), triangle())
	check(t, err)
	// Record other bytes for the same recipe, as a faulty compiler would have.
	result.World.GLB[len(result.World.GLB)-1] ^= 1
	result.Version.Build.World = provenance.SumBoth(t.Context(), result.World.GLB)
	check(t, d.store(t.Context(), result, nil, d.objects.Begin(), &turn{dir: d}, false))

	for rebuild, want := range map[bool]int{false: 0, true: 1} {
		report, err := d.Verify(t.Context(), rebuild)
		check(t, err)
		if len(report.Problems) != want || rebuild && report.Problems[0].Code != "not-reproduced" {
			t.Errorf("rebuild %v: %+v", rebuild, report)
		}
	}
	result, err = d.Compile(t.Context(), &Request{})
	check(t, err)
	if len(result.Warnings) != 1 || result.Warnings[0].Code != "not-reproduced" {
		t.Errorf("compiling it again warned of %v", result.Warnings)
	}
}

func TestChosenErrorsOutliveAChangeOfRatiosThatTheyFit(t *testing.T) {
	var r recipe.Recipe
	for _, step := range []struct {
		given Settings
		want  []float64
	}{
		{Settings{Ratios: []float64{1, 0.5}}, []float64{0, 0.01}},
		{Settings{Ratios: []float64{1, 0.1}}, []float64{0, 0.06}},
		{Settings{Errors: []float64{0, 0.5}}, []float64{0, 0.5}},
		{Settings{Ratios: []float64{1, 0.25}}, []float64{0, 0.5}},
		{Settings{Ratios: []float64{1, 0.5, 0.25}}, []float64{0, 0.01, 0.025}},
	} {
		if changed, _ := step.given.apply(&r); !changed || !slices.Equal(r.LODPolicy.Errors, step.want) {
			t.Fatalf("after %+v: changed %v, errors %v", step.given, changed, r.LODPolicy.Errors)
		}
	}
}
