package bake

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/thor-world/thorctl/internal/diag"
)

// Flat is the one colour of an object's material slot.
type Flat struct {
	Slot     int
	Material string
	RGB8     [3]uint8 // sRGB
}

// decode reads a file that should be a JSON object.
func decode[T any](file string, text []byte, fix string) (members map[string]T, err error) {
	text = bytes.TrimPrefix(text, []byte("\uFEFF"))
	err = json.Unmarshal(text, &members)
	if problem, ok := diag.BadJSON("bad-bakes", file, text, err); ok {
		return nil, problem.WithFix("%s", fix)
	}
	if err != nil {
		return nil, diag.New("bad-bakes", file, "", "must be a JSON object").WithFix("%s", fix)
	}
	return members, nil
}

func parseFlatColors(file string, text []byte) (map[string][]Flat, error) {
	const fix = `write each member as "<object>__s<slot>": {"material": NAME, "rgb8": [R, G, B]}`
	members, err := decode[json.RawMessage](file, text, fix)
	if err != nil {
		return nil, err
	}
	flat := map[string][]Flat{}
	for _, key := range slices.Sorted(maps.Keys(members)) {
		at := strings.LastIndex(key, "__s")
		slot, err := strconv.ParseUint(key[min(at+len("__s"), len(key)):], 10, 16)
		if at < 0 || err != nil {
			return nil, diag.New("bad-bakes", file, strconv.Quote(key), "names no material slot").WithFix(fix)
		}
		var value struct {
			Material string
			RGB8     []*float64 // or else null would be read as 0
		}
		notByte := func(x *float64) bool { return x == nil || *x < 0 || *x > 255 || *x != math.Trunc(*x) }
		if json.Unmarshal(members[key], &value) != nil || len(value.RGB8) != 3 || slices.ContainsFunc(value.RGB8, notByte) {
			return nil, diag.New("bad-bakes", file, strconv.Quote(key), "must have an rgb8 of three whole numbers from 0 to 255").WithFix(fix)
		}
		rgb8 := [3]uint8{uint8(*value.RGB8[0]), uint8(*value.RGB8[1]), uint8(*value.RGB8[2])}
		flat[key[:at]] = append(flat[key[:at]], Flat{int(slot), value.Material, rgb8})
	}
	for _, slots := range flat {
		slices.SortStableFunc(slots, func(a, b Flat) int { return a.Slot - b.Slot })
	}
	return flat, nil
}

// reported is a failure that the baking script itself knew of.
type reported struct{ object, reason string }

// parseReport reads "failures" in any of the shapes that scripts give it: a map
// from objects to reasons, or a list of names, "name: reason", pairs or objects.
func parseReport(file string, text []byte) (all []reported, err error) {
	const fix = `write "failures" as a list of {"object": NAME, "error": TEXT}`
	members, err := decode[any](file, text, fix)
	if err != nil {
		return nil, err
	}
	switch failures := members["failures"].(type) {
	case nil:
	case map[string]any:
		for _, object := range slices.Sorted(maps.Keys(failures)) {
			all = append(all, reported{object, reasonOf(failures[object])})
		}
	case []any:
		for _, item := range failures {
			all = append(all, reportedOf(item))
		}
	default:
		return nil, diag.New("bad-bakes", file, "failures", "must be a list or an object").WithFix(fix)
	}
	return all, nil
}

func reportedOf(item any) reported {
	switch item := item.(type) {
	case string:
		object, reason, _ := strings.Cut(item, ": ")
		return reported{object, reason}
	case []any:
		if len(item) > 0 {
			return reported{reasonOf(item[0]), reasonOf(item[1:])}
		}
	case map[string]any:
		return reported{firstText(item, "object", "obj", "name"), reasonOf(item)}
	}
	return reported{"", reasonOf(item)}
}

// reasonOf falls back on the JSON itself, so that nothing a script said is lost.
func reasonOf(value any) string {
	switch value := value.(type) {
	case nil:
		return ""
	case string:
		return value
	case []any:
		reasons := make([]string, len(value))
		for i, each := range value {
			reasons[i] = reasonOf(each)
		}
		return strings.Join(reasons, ": ")
	case map[string]any:
		if reason := firstText(value, "error", "reason", "message", "cause"); reason != "" {
			return reason
		}
	}
	text, _ := json.Marshal(value) // which was just read from JSON
	return string(text)
}

func firstText(members map[string]any, keys ...string) (text string) {
	for _, key := range keys {
		member, _ := members[key].(string)
		text = cmp.Or(text, member)
	}
	return text
}

// some quotes the first few keys of a map.
func some[T any](members map[string]T) string {
	const named = 3
	var quoted []string
	for _, key := range slices.Sorted(maps.Keys(members))[:min(len(members), named)] {
		quoted = append(quoted, strconv.Quote(key))
	}
	if len(members) > named {
		return fmt.Sprintf("%s or %d more", strings.Join(quoted, ", "), len(members)-named)
	}
	return strings.Join(quoted, " or ")
}
