package recipe

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/thor-world/thorctl/internal/diag"
)

// Parse reads and validates a recipe. The name is only for messages.
func Parse(name string, text []byte) (*Recipe, error) {
	text = bytes.TrimPrefix(text, []byte("\uFEFF"))
	var document any
	if err := json.Unmarshal(text, &document); err != nil {
		place := ""
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			place = fmt.Sprintf("line %d", 1+bytes.Count(text[:max(0, syntax.Offset-1)], []byte("\n")))
		}
		return nil, diag.New("bad-recipe", name, place, "not valid JSON: %v", err).WithFix(correctIt)
	}
	r := new(Recipe)
	problem := checkSchema(document)
	if problem == nil {
		problem = decode(document, reflect.ValueOf(r).Elem())
	}
	if problem == nil {
		problem = r.check()
	}
	if problem != nil {
		return nil, problem.message(name)
	}
	return r, nil
}

func checkSchema(document any) *fault {
	members, _ := document.(map[string]any)
	switch found, _ := members["schema"].(string); {
	case found == schema:
		return nil
	case strings.HasPrefix(found, "world-stream.recipe/"):
		return &fault{".schema", fmt.Sprintf("%q is newer than %q, which this version reads", found, schema), "upgrade thorctl"}
	default:
		return &fault{".schema", fmt.Sprintf("must be %q", schema), "make a recipe with `thorctl recipe SCENE`"}
	}
}

const correctIt = "correct it, or derive a new recipe with `thorctl recipe`"

func (f *fault) message(file string) diag.Message {
	if f.fix == "" {
		f.fix = correctIt
	}
	return diag.Message{Code: "bad-recipe", File: file, Place: strings.TrimPrefix(f.place, "."), Text: f.text, Fix: f.fix}
}
