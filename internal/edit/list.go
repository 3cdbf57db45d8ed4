package edit

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"strings"

	"github.com/thor-world/thorctl/internal/diag"
)

// ParseList reads and checks a JSON list of edits. The name is only for messages.
func ParseList(name string, text []byte) ([]Edit, error) {
	const like = `write a list such as [{"id": "table", "move": [1, 0, 0]}]`
	text = bytes.TrimPrefix(text, []byte("\uFEFF"))
	var items []json.RawMessage
	err := json.Unmarshal(text, &items)
	if problem, ok := diag.BadJSON("bad-edit", name, text, err); ok {
		return nil, problem.WithFix(like)
	}
	if err != nil || len(items) == 0 {
		return nil, diag.New("bad-edit", name, "", "must be a list of at least one edit").WithFix(like)
	}
	edits := make([]Edit, len(items))
	for i, item := range items {
		if err := edits[i].parse(item); err != nil {
			problem := diag.From(inItem(i, err))
			problem.File = name
			return nil, problem
		}
	}
	return edits, nil
}

func (e *Edit) parse(item json.RawMessage) error {
	refuse := func(member, format string, args ...any) error {
		return diag.New("bad-edit", "", member, format, args...).WithFix(seeHelp)
	}
	decoder := json.NewDecoder(bytes.NewReader(item))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(e)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return refuse(wrong.Field, "has %s where %s belongs", wrong.Value, kindNames[wrong.Type.Kind()])
	} else if err != nil {
		return refuse("", "%s", strings.TrimPrefix(err.Error(), "json: "))
	}
	// JavaScript writes NaN as null, which encoding/json would read as 0.
	var triples struct{ At, Move, Tint []*float64 }
	_ = json.Unmarshal(item, &triples) // as it did above
	for i, values := range [][]*float64{triples.At, triples.Move, triples.Tint} {
		for _, value := range values {
			if value == nil {
				return refuse([]string{"at", "move", "tint"}[i], "has null where a number belongs")
			}
		}
	}
	return e.Check()
}

var kindNames = map[reflect.Kind]string{
	reflect.Bool: "true or false", reflect.Float64: "a number", reflect.String: "a string",
	reflect.Slice: "a list of three numbers", reflect.Struct: "an object",
}
