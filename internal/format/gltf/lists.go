package gltf

// A document of many small meshes is mostly four long lists. They are decoded and encoded in pieces, side by side.

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"slices"

	"github.com/thor-world/thorctl/internal/base/jsondoc"
	"github.com/thor-world/thorctl/internal/base/memory"
	"github.com/thor-world/thorctl/internal/base/parallel"
)

const pieceItems = 512

// list returns the field with a name, if it is one of those lists.
func (d *Document) list(name string) (list reflect.Value, ok bool) {
	field := map[string]any{"nodes": &d.Nodes, "meshes": &d.Meshes, "accessors": &d.Accessors, "bufferViews": &d.BufferViews}[name]
	if field == nil {
		return list, false
	}
	return reflect.ValueOf(field).Elem(), true
}

// A listText is an array that is a member of the document.
type listText struct {
	name  string
	items int
	cuts  []int // the places of its brackets, and between them of the comma after each piece
}

// scanLists finds the arrays in a document, whose syntax it does not check. It also returns
// the place where the text first has so many levels or items that it stopped, or else -1.
func scanLists(text []byte, tooMany func(levels, items int64) bool) (lists []listText, stopped int) {
	var items []int // so far, in each array or object that is open
	var name []byte // the last string
	var current listText
	for at := 0; at < len(text); at++ {
		depth := len(items)
		switch c := text[at]; {
		case c == '"':
			end := endOfString(text, at)
			name, at = text[at+1:end], end
			continue
		case c == '[' || c == '{':
			items = append(items, 1)
			if depth == 1 && c == '[' {
				current = listText{name: string(name), cuts: []int{at}}
			}
		case c != ',' && c != ']' && c != '}':
			continue
		case depth == 0, depth == 1 && c != ',':
			return lists, -1
		case c == ',':
			if depth == 2 && current.cuts != nil && items[1]%pieceItems == 0 {
				current.cuts = append(current.cuts, at)
			}
			items[depth-1]++
		default:
			if depth == 2 && current.cuts != nil && c == ']' {
				lists = append(lists, listText{current.name, items[1], append(current.cuts, at)})
			}
			items = items[:depth-1]
			if depth == 2 {
				current = listText{}
			}
		}
		if tooMany(int64(len(items)), int64(items[len(items)-1])) {
			return nil, at
		}
	}
	return lists, -1
}

// endOfString returns the place of the quote that closes the one at start, or else the end of the text.
func endOfString(text []byte, start int) int {
	for at := start + 1; ; at++ {
		distance := bytes.IndexByte(text[at:], '"')
		if distance < 0 {
			return len(text)
		}
		at += distance
		backslashes := 0
		for text[at-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return at
		}
	}
}

// decode is json.Unmarshal, given the lists in the text.
func (d *Document) decode(ctx context.Context, text []byte, lists []listText) error {
	lists = longLists(lists)
	if len(lists) > 0 && d.decodePieces(ctx, text, lists) == nil {
		return nil
	}
	*d = Document{}
	return json.Unmarshal(text, d) // whose error has a place in the whole text
}

func longLists(lists []listText) []listText {
	return slices.DeleteFunc(lists, func(l listText) bool {
		_, known := new(Document).list(l.name)
		return !known || l.items <= pieceItems
	})
}

func (d *Document) decodePieces(ctx context.Context, text []byte, lists []listText) error {
	var rest [][]byte
	at := 0
	for _, l := range lists {
		rest = append(rest, text[at:l.cuts[0]], []byte("null"))
		at = l.cuts[len(l.cuts)-1] + 1
	}
	if err := json.Unmarshal(memory.Concat(append(rest, text[at:])...), d); err != nil {
		return err
	}
	for _, l := range lists {
		list, _ := d.list(l.name)
		if !list.IsNil() {
			return errors.New("a list is repeated")
		}
		list.Grow(l.items)
		list.SetLen(l.items)
		err := parallel.Try(context.WithoutCancel(ctx), len(l.cuts)-1, func(i int) error {
			lo, hi := i*pieceItems, min((i+1)*pieceItems, l.items)
			piece := reflect.New(list.Type())
			piece.Elem().Set(list.Slice3(lo, lo, hi)) // so that it is decoded in place
			err := json.Unmarshal(slices.Concat([]byte("["), text[l.cuts[i]+1:l.cuts[i+1]], []byte("]")), piece.Interface())
			if err == nil && piece.Elem().Len() != hi-lo {
				return errors.New("a list ends with a comma")
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// encode returns the document's compact JSON, in parts.
func (d *Document) encode(ctx context.Context) (parts [][]byte, err error) {
	first := *d // with only the first piece of each list
	first.Nodes, first.Meshes = firstPiece(d.Nodes), firstPiece(d.Meshes)
	first.Accessors, first.BufferViews = firstPiece(d.Accessors), firstPiece(d.BufferViews)
	text, err := jsondoc.Marshal(first)
	if err != nil {
		return nil, err
	}
	at := 0
	lists, _ := scanLists(text, func(_, _ int64) bool { return false })
	for _, l := range lists {
		list, known := d.list(l.name)
		if !known {
			continue
		}
		pieces := make([][]byte, parallel.Blocks(list.Len(), pieceItems)-1)
		err := parallel.Try(context.WithoutCancel(ctx), len(pieces), func(i int) error {
			piece, err := jsondoc.Marshal(list.Slice((i+1)*pieceItems, min((i+2)*pieceItems, list.Len())).Interface())
			if err == nil {
				piece[0] = ','
				pieces[i] = piece[:len(piece)-1]
			}
			return err
		})
		if err != nil {
			return nil, err
		}
		end := l.cuts[len(l.cuts)-1]
		parts = append(append(parts, text[at:end]), pieces...)
		at = end
	}
	return append(parts, text[at:]), nil
}

func firstPiece[T any](list []T) []T { return list[:min(len(list), pieceItems)] }
