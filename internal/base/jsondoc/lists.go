package jsondoc

import (
	"cmp"
	"context"
	"reflect"
	"slices"

	"github.com/thor-world/thorctl/internal/base/parallel"
)

// Every edit waits for a recipe's entries, so the long lists among a document's members are decoded in pieces, side by side.
const pieceItems = 256

// A longList is such a list in a document's text.
type longList struct {
	items int
	// cuts are the offsets after its opening bracket, and after the last item of each piece.
	cuts []int
}

// A listFinder follows the tokens of a document.
type listFinder struct {
	found   []longList
	current longList
	end     int // of its last item so far
}

// afterItem is called at the start of a list with no items, and then after each.
func (f *listFinder) afterItem(items, offset int) {
	if items%pieceItems == 0 {
		f.current.cuts = append(f.current.cuts, offset)
	}
	f.current.items, f.end = items, offset
}

func (f *listFinder) afterMember() {
	if f.current.items > pieceItems {
		f.current.cuts = slices.Compact(append(f.current.cuts, f.end))
		f.found = append(f.found, f.current)
	}
	f.current = longList{}
}

// longList returns the one whose bracket has just been read, or nil.
func (d *Decoder) longList() *longList {
	if len(d.path) != 1 {
		return nil
	}
	start := d.doc.start + int(d.tokens.InputOffset())
	if i := slices.IndexFunc(d.doc.lists, func(l longList) bool { return l.cuts[0] == start }); i >= 0 {
		return &d.doc.lists[i]
	}
	return nil
}

// decodePieces reads the rest of a long list.
func (d *Decoder) decodePieces(out reflect.Value, list *longList) error {
	out.Grow(list.items)
	out.SetLen(list.items)
	docs, errs := make([]Document, len(list.cuts)-1), make([]error, len(list.cuts)-1)
	parallel.For(context.Background(), 1+len(docs), func(task int) {
		if task == 0 {
			for range list.items {
				d.readValue()
			}
			d.readToken()
			return
		}
		n := task - 1
		docs[n] = Document{kind: d.doc.kind, file: d.doc.file, text: d.doc.text, start: d.doc.start}
		text := d.doc.text[skip(d.doc.text, list.cuts[n], whitespace+","):list.cuts[n+1]]
		piece := Decoder{doc: &docs[n], tokens: newTokenizer(slices.Concat([]byte("["), text, []byte("]"))), path: slices.Clone(d.path), object: d.object}
		piece.readToken()
		for i := n * pieceItems; i < min((n+1)*pieceItems, list.items) && errs[n] == nil; i++ {
			errs[n] = piece.decodeItem(out, i)
		}
	})
	for n := range docs {
		d.doc.firstUnknown = cmp.Or(d.doc.firstUnknown, docs[n].firstUnknown)
		for _, t := range docs[n].typos {
			d.doc.addTypo(t)
		}
		if errs[n] != nil {
			return errs[n]
		}
	}
	return nil
}
