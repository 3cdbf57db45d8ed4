package main

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

// commandGroups sorts the list of commands by what a user wants done.
var commandGroups = []struct {
	title    string
	commands []string
}{
	{"Make a world:", []string{"compile", "demo", "recipe", "stage-procthor"}},
	{"Change it:", []string{"delta", "edit", "log", "revert"}},
	{"See and serve it:", []string{"mcp", "render", "stream", "token"}},
	{"Check and tidy:", []string{"bake-report", "gc", "inspect", "verify"}},
	{"Work on plain meshes:", []string{"chunk", "simplify"}},
}

// arrangeHelp groups root's commands, and wraps the lists of flags to the terminal.
func arrangeHelp(root *cobra.Command, stdout io.Writer) {
	for _, group := range commandGroups {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, cmd := range root.Commands() {
			if slices.Contains(group.commands, cmd.Name()) {
				cmd.GroupID = group.title
			}
		}
	}
	if file, ok := stdout.(*os.File); ok {
		if width, _, err := term.GetSize(int(file.Fd())); err == nil {
			root.SetUsageTemplate(strings.ReplaceAll(root.UsageTemplate(), ".FlagUsages ", fmt.Sprintf(".FlagUsagesWrapped %d ", width)))
		}
	}
}
