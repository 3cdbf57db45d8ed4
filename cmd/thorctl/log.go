package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/thor-world/thorctl/internal/table"
	"github.com/thor-world/thorctl/internal/world"
)

func (a *app) logCommand() *cobra.Command {
	var path, id string
	cmd := &cobra.Command{
		Use:   "log",
		Short: "List who changed what, and why",
		Long: `List a world's versions, oldest first. With --id, list only those that added,
placed, tinted or removed that object, or anything beneath it.`,
		Example: `  thorctl log
  thorctl log --id table --json`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			changes, err := history(cmd.Context(), path, id)
			if err != nil {
				return err
			}
			return a.print(changeLog{path, id, changes})
		},
	}
	cmd.Flags().StringVar(&id, "id", "", "the `id` of an entry, object or group")
	dirFlag(cmd, &path)
	completeIDs(cmd, &path)
	return cmd
}

func history(ctx context.Context, path, id string) ([]world.Change, error) {
	dir, err := world.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return dir.History(ctx, id)
}

type changeLog struct {
	Dir      string         `json:"dir"`
	ID       string         `json:"id,omitempty"`
	Versions []world.Change `json:"versions"`
}

func (l changeLog) Print(page *table.Page) {
	if count := table.Count(len(l.Versions), "version"); l.ID == "" {
		page.Line("%s: %s", l.Dir, count)
	} else {
		page.Line("%s: %s changed %q", l.Dir, count, l.ID)
	}
	var rows [][]any
	for _, c := range l.Versions {
		rows = append(rows, []any{c.Version, c.At, c.Author, c.Summary, c.Note})
	}
	page.Table([]string{"version", "committed", "author", "change", "note"}, rows)
}
