package main

import (
	"fmt"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/thor-world/thorctl/compiler"
)

func TestVersionNamesTheBuild(t *testing.T) {
	checkout := func(modified string) []debug.BuildSetting {
		return []debug.BuildSetting{{Key: "vcs.revision", Value: "0123456789abcdef0123456789abcdef01234567"}, {Key: "vcs.modified", Value: modified}}
	}
	for _, c := range []struct {
		version  string
		settings []debug.BuildSetting
		want     string
	}{
		{"v1.2.0", checkout("false"), "v1.2.0, commit 0123456789ab"},
		{"v1.2.0+dirty", checkout("true"), "v1.2.0+dirty, commit 0123456789ab (modified)"},
		{"v1.2.1-0.20260304050608-0123456789ab", nil, "v1.2.1-0.20260304050608-0123456789ab, commit 0123456789ab"},
		{"v1.2.0", nil, "v1.2.0"},
		{"", nil, "(devel)"},
	} {
		got := versionFrom(&debug.BuildInfo{Main: debug.Module{Version: c.version}, Settings: c.settings}).String()
		if want := fmt.Sprintf("thorctl %s, algorithm revision %d, go", c.want, compiler.Revision); !strings.HasPrefix(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
