package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/thor-world/thorctl/internal/format/mjcf"
)

func groupsFlag(cmd *cobra.Command, groups *[]int) {
	cmd.Flags().Var((*groupList)(groups), "groups", "the `groups` of MJCF geoms to draw, from 0 to 5 (default 0,1,2)")
	_ = cmd.RegisterFlagCompletionFunc("groups", cobra.FixedCompletions([]string{"0", "1", "2", "0,1,2"}, cobra.ShellCompDirectiveNoFileComp))
}

// groupList is sorted and has no repeats, so that one mask has one spelling in recipes.
type groupList []int

func (*groupList) Type() string { return "groups" }

func (*groupList) String() string { return "" }

func (g *groupList) Set(text string) error {
	for word := range strings.SplitSeq(text, ",") {
		group, err := strconv.Atoi(strings.TrimSpace(word))
		if err != nil || group < 0 || group > mjcf.LastGroup {
			return fmt.Errorf("give numbers from 0 to %d, with commas between them", mjcf.LastGroup)
		}
		*g = append(*g, group)
	}
	slices.Sort(*g)
	*g = slices.Compact(*g)
	return nil
}
