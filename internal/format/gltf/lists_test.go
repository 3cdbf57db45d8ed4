package gltf

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/thor-world/thorctl/internal/base/jsondoc"
	"github.com/thor-world/thorctl/internal/testutil"
)

func longDocument(items int) *Document {
	doc := &Document{Asset: Asset{Version: "2.0", Extras: json.RawMessage(`{"nodes":[1,2]}`)}, ExtensionsUsed: []string{"nodes"}}
	for i := range items {
		doc.Nodes = append(doc.Nodes, Node{Name: fmt.Sprint(`],"\`, i, `\`), Children: []int{i, i}})
		doc.Accessors = append(doc.Accessors, Accessor{Count: i, Min: []float64{1, 2}})
	}
	return doc
}

func TestLongListsAreEncodedAsAWhole(t *testing.T) {
	for _, items := range []int{0, 1, pieceItems, pieceItems + 1, 3 * pieceItems} {
		doc := longDocument(items)
		if got := bytes.Join(testutil.Must(doc.encode(t.Context())), nil); !bytes.Equal(got, testutil.Must(jsondoc.Marshal(doc))) {
			t.Errorf("the text of %d items differs", items)
		}
	}
}

func TestLongListsAreDecodedAsAWhole(t *testing.T) {
	text := string(testutil.Must(json.MarshalIndent(longDocument(2*pieceItems), "", " ")))
	for name, c := range map[string]struct {
		text     string
		inPieces bool
	}{
		"sound":              {text, true},
		"an earlier list":    {strings.Replace(text, `{`, `{"nodes":[{}],`, 1), true},
		"a later list":       {text[:len(text)-1] + `,"Nodes":[{"name":"last"}]}`, false},
		"a trailing comma":   {strings.Replace(text, "}\n ],", "},\n ],", 1), false},
		"a mistyped item":    {strings.Replace(text, `"count": 700`, `"count": "many"`, 1), false},
		"the wrong bracket":  {strings.Replace(text, "}\n ],", "}\n },", 1), false},
		"text after the end": {text + "x", false},
	} {
		var got, want Document
		lists, _ := scanLists([]byte(c.text), func(_, _ int64) bool { return false })
		err, wantErr := got.decode(t.Context(), []byte(c.text), lists), json.Unmarshal([]byte(c.text), &want)
		if !reflect.DeepEqual(err, wantErr) || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: another document, or %v in place of %v", name, err, wantErr)
		}
		lists, _ = scanLists([]byte(c.text), func(_, _ int64) bool { return false })
		if err := new(Document).decodePieces(t.Context(), []byte(c.text), longLists(lists)); (err == nil) != c.inPieces {
			t.Errorf("%s: in pieces it gave %v", name, err)
		}
	}
}
