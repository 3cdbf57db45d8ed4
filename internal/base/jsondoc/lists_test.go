package jsondoc

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/thor-world/thorctl/internal/testutil"
)

func TestLongListsReadAsShortOnesDo(t *testing.T) {
	type item struct {
		Number int   `json:"number"`
		List   []int `json:"list"`
	}
	type document struct {
		Items []item `json:"items"`
		Plain []int  `json:"plain"`
		After string `json:"after"`
	}
	for _, count := range []int{pieceItems, pieceItems + 1, 3 * pieceItems} {
		want := document{After: "end"}
		for i := range count {
			want.Items, want.Plain = append(want.Items, item{i, []int{i}}), append(want.Plain, i)
		}
		text := "\n " + string(testutil.Must(json.MarshalIndent(want, "", " ")))
		misspelt := strings.ReplaceAll(text, `"list"`, `"lisst"`)
		mistyped := strings.NewReplacer(`"number": 256,`, `"number": [],`, `"number": 700,`, `"number": "x",`).Replace(misspelt)
		for _, text := range []string{text, misspelt, mistyped} {
			inPieces, whole := testutil.Must(Kind{}.Open("a.json", []byte(text))), testutil.Must(Kind{}.Open("a.json", []byte(text)))
			if found := len(inPieces.lists) == 2; found != (count > pieceItems) {
				t.Fatalf("%d lists of %d items are long", len(inPieces.lists), count)
			}
			whole.lists = nil
			var got, want document
			err, wantErr := inPieces.Decode(&got), whole.Decode(&want)
			if !reflect.DeepEqual(err, wantErr) || err == nil && !reflect.DeepEqual(got, want) {
				t.Errorf("%d items: another value, or %v in place of %v", count, err, wantErr)
			}
			if got, want := inPieces.TypoWarnings(), whole.TypoWarnings(); !reflect.DeepEqual(got, want) || inPieces.firstUnknown != whole.firstUnknown {
				t.Errorf("%d items: %v, want %v", count, got, want)
			}
		}
	}
}
