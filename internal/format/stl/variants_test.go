package stl

import (
	"fmt"
	"strings"
	"testing"

	"github.com/thor-world/thorctl/internal/format/soup"
	"github.com/thor-world/thorctl/internal/scene"
	"github.com/thor-world/thorctl/internal/scene/scenetest"
)

func TestHowAFileIsSavedChangesNothing(t *testing.T) {
	whole := func(file string) string {
		s := mustRead(t, file)
		return fmt.Sprint(scenetest.Outline(s), scenetest.Corners(s, scene.Position), Sniff([]byte(file)))
	}
	first, second := text("große Tür", facet), text("b", strings.Replace(facet, "vertex 1", "vertex 10.5", 1))
	variants := scenetest.Savings(first + second)
	variants["tabs"] = first + strings.ReplaceAll(second, " ", "\t")
	variants["joined files"] = "\ufeff" + first + "\ufeff" + second
	for name, file := range variants {
		if got, want := whole(file), whole(first+second); got != want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, want)
		}
	}
	for name, file := range scenetest.Savings(strings.Replace(first+second, "10.5", "10,5", 1)) {
		if _, err := read(t, file); !strings.HasPrefix(fmt.Sprint(err), `a.stl: line 14: "10,5" has a decimal comma`) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestLimits(t *testing.T) {
	defer func(most int64) { soup.Objects.Most = most }(soup.Objects.Most)
	soup.Objects.Most = 2
	for file, want := range map[string]string{
		strings.Repeat(text("x", facet), 3):         "a.stl: line 19: 3 objects and groups are more than",
		text(strings.Repeat("x", 20_000), facet):    "a.stl: line 1: 20001 bytes in a name are more than",
		patch(strip("", 0), 80, "\x00\x00\x00\x04"): "a.stl: facet 2: the data ends here",
	} {
		var err error
		if used := scenetest.Allocated(func() { _, err = read(t, file) }); !strings.HasPrefix(fmt.Sprint(err), want) || used > 128<<10 {
			t.Errorf("allocated %d bytes for %v\nwant %s", used, err, want)
		}
	}
}
