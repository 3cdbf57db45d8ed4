package recipe

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"

	"github.com/thor-world/thorctl/internal/diag"
)

// Parse reads and validates a recipe. The name is only for messages.
func Parse(name string, text []byte) (*Recipe, error) {
	text = bytes.TrimPrefix(text, []byte("\uFEFF"))
	if !json.Valid(text) {
		problem, _ := diag.BadJSON("bad-recipe", name, text, json.Unmarshal(text, new(any)))
		return nil, problem.WithFix(correctIt)
	}
	r := new(Recipe)
	problem := (&decoder{string(text)}).value(reflect.ValueOf(r).Elem())
	members := r.unknown
	if problem != nil { // which is no wonder if this is another kind of document
		_ = json.Unmarshal(text, &members)
	}
	problem = cmp.Or(checkSchema(members), problem)
	if problem == nil {
		problem = r.check()
	}
	if problem != nil {
		return nil, problem.message(name)
	}
	return r, nil
}

func checkSchema(members map[string]any) *fault {
	switch found, _ := members["schema"].(string); {
	case found == schema:
		return nil
	case strings.HasPrefix(found, "world-stream.recipe/"):
		return &fault{".schema", fmt.Sprintf("%q is newer than %q, which this version reads", found, schema), "upgrade thorctl"}
	default:
		return &fault{".schema", fmt.Sprintf("must be %q", schema), "make a recipe with `thorctl recipe SCENE`"}
	}
}

// fault is what is wrong at a place such as ".entries[3].params.t".
type fault struct{ place, text, fix string }

func (f *fault) under(format string, step any) *fault {
	f.place = fmt.Sprintf(format, step) + f.place
	return f
}

const correctIt = "correct it, or derive a new recipe with `thorctl recipe`"

func (f *fault) message(file string) diag.Message {
	if f.fix == "" {
		f.fix = correctIt
	}
	return diag.Message{Code: "bad-recipe", File: file, Place: strings.TrimPrefix(f.place, "."), Text: f.text, Fix: f.fix}
}
