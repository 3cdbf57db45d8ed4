package main

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/thor-world/thorctl/compiler"
	"github.com/thor-world/thorctl/internal/table"
)

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "version",
		Short:             "Show the build and the algorithm revision",
		Long:              "Show the build and the algorithm revision. Builds with the same revision give the same bytes.",
		Example:           "  thorctl version --json",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(*cobra.Command, []string) error { return a.print(versionOf()) },
	}
}

type version struct {
	Version  string `json:"version"`
	Revision int    `json:"revision"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

func versionOf() version {
	v := version{"(devel)", compiler.Revision, runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "" {
		v.Version = build.Main.Version
	}
	return v
}

func (v version) String() string {
	return fmt.Sprintf("thorctl %s, algorithm revision %d, %s %s", v.Version, v.Revision, v.Go, v.Platform)
}

func (v version) Print(page *table.Page) { page.Line("%v", v) }
