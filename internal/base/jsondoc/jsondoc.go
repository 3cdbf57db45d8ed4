// Package jsondoc reads and writes the JSON files that people edit, copy and download.
//
// The encoding and the line ends that a file was saved with do not matter. A file
// that is not JSON, is ambiguous, or has a newer format is refused with the line,
// the cause and a fix.
//
// encoding/json would keep the last of two keys, replace bytes
// that are not UTF-8, pad a short array and read null as 0, all silently.
package jsondoc

import (
	"bytes"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/thor-world/thorctl/internal/base/diag"
	"github.com/thor-world/thorctl/internal/base/limit"
	"github.com/thor-world/thorctl/internal/base/sniff"
)

// The limits of every document.
var (
	SizeLimit = limit.Limit{Max: 1 << 30, Unit: "bytes of JSON", Fix: "split it into several"}
	ItemLimit = limit.Limit{Max: 1 << 22, Unit: "items in one list or object", Fix: "split it into several"}
	nesting   = limit.Limit{Max: 512, Unit: "levels of nesting", Fix: "check that this is the right file"}
)

// Kind is a kind of document.
type Kind struct {
	Code   string // of its messages
	Fix    string // the advice for an error that has none of its own
	Schema string // what its member "schema" must be, if it has one
}

// A Document is a JSON value whose syntax has been checked. It refers to the
// bytes that it was opened from, which must not change.
type Document struct {
	kind   Kind
	file   string
	text   []byte // of the whole file
	start  int    // of this value
	schema string // its member "schema", if that is a string
	lists  []longList

	typos        []typo
	firstUnknown string // the path of the first unknown key
}

// CheckSize refuses a file that is too large, without reading it. Reading it
// reports whatever else is wrong.
func CheckSize(path string) error {
	if info, err := os.Stat(path); err == nil {
		return SizeLimit.Check(info.Size(), path, "")
	}
	return nil
}

// Read decodes a file into what a pointer points to.
func (k Kind) Read(file string, data []byte, into any) (*Document, error) {
	d, err := k.Open(file, data)
	if err != nil {
		return nil, err
	}
	return d, d.Decode(into)
}

// Open checks a file's syntax and schema. Its name is only for messages.
func (k Kind) Open(file string, data []byte) (*Document, error) {
	all, err := k.open(file, data, false)
	if err != nil {
		return nil, err
	}
	if k.Schema != "" {
		err = all[0].CheckSchema(k.Schema)
	}
	return all[0], err
}

// OpenAll checks a file that may hold several values in a row.
func (k Kind) OpenAll(file string, data []byte) ([]*Document, error) {
	return k.open(file, data, true)
}

func (k Kind) open(file string, data []byte, several bool) ([]*Document, error) {
	if err := SizeLimit.Check(int64(len(data)), file, ""); err != nil {
		return nil, err
	}
	if err := sniff.CheckUsable(file, data); err != nil {
		return nil, err
	}
	return k.validate(file, sniff.Text(data), several)
}

// StringAt returns the string at a path, or "" if there is none.
func (d *Document) StringAt(path string) string {
	if at, found := d.find(path); found && d.text[at] == '"' {
		token, _ := newTokenizer(d.text[at:]).ReadToken()
		return token.String()
	}
	return ""
}

// IsList reports whether the document is a list.
func (d *Document) IsList() bool { return d.text[d.start] == '[' }

// decimalCommas matches a list of numbers in which some commas have a space and
// some have none, as in [0,5, 1,25].
var decimalCommas = regexp.MustCompile(`^\[[-\d\s,]*(\d,\d[-\d\s,]*,\s|,\s[-\d\s,]*\d,\d)`)

// ErrorAt returns a message about the value at a path such as `entries[3].params`
// or `origins["room"].t`, with its line and the likeliest fix.
func (d *Document) ErrorAt(path, format string, args ...any) diag.Message {
	at, _ := d.find(path)
	m := diag.New(d.kind.Code, d.file, d.place(path, at), format, args...).WithFix("%s", d.kind.Fix)
	if decimalCommas.Match(d.text[at:]) {
		m.Fix = useDecimalPoint
	}
	for _, t := range d.typos {
		if join(t.parent, t.suggestion) == path {
			return m.WithFix("rename %q to %q", t.key, t.suggestion)
		}
	}
	return m
}

// place leaves out the line if there is only one.
func (d *Document) place(path string, at int) string {
	if !bytes.ContainsAny(bytes.TrimSpace(d.text), "\r\n") {
		return path
	}
	return strings.TrimSuffix(fmt.Sprintf("line %d, %s", lineOf(d.text, at), path), ", ")
}

// newTokenizer reads a text that has passed validate, without repeating its checks.
func newTokenizer(text []byte) *jsontext.Decoder {
	return jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// find returns the offset of the value at a path, or else of the last value on the way to it.
func (d *Document) find(path string) (at int, found bool) {
	if path != "" && path[0] != '[' {
		path = "." + path
	}
	for at = d.start; path != ""; {
		offset, rest, found := findChild(d.text[at:], path)
		if !found {
			return at, false
		}
		at += offset
		path = rest
	}
	return at, true
}

// findChild takes the first step of a path into the value that starts a text.
func findChild(text []byte, path string) (offset int, rest string, found bool) {
	if text[0] != '{' && text[0] != '[' {
		return 0, "", false
	}
	tokens := newTokenizer(text)
	_, _ = tokens.ReadToken()
	for i := 0; tokens.PeekKind() != '}' && tokens.PeekKind() != ']'; i++ {
		spellings := []string{fmt.Sprintf("[%d]", i)}
		if text[0] == '{' {
			key, _ := tokens.ReadToken()
			spellings = []string{"." + key.String(), fmt.Sprintf("[%q]", key)}
		}
		for _, step := range spellings {
			if rest, ok := strings.CutPrefix(path, step); ok && (rest == "" || rest[0] == '.' || rest[0] == '[') {
				return skip(text, int(tokens.InputOffset()), whitespace+",:"), rest, true
			}
		}
		if _, err := tokens.ReadValue(); err != nil {
			break
		}
	}
	return 0, "", false
}

func join(path, key string) string { return strings.TrimPrefix(path+"."+key, ".") }

// NewerFormat is the code of the message for what a later thorctl wrote.
const NewerFormat = "newer-format"

// CheckSchema refuses a document whose member "schema" is another.
func (d *Document) CheckSchema(known string) error {
	switch d.schema {
	case known:
		return nil
	case "":
		return d.ErrorAt("schema", "must be %q", known)
	}
	if err := d.RejectNewer("schema", known); err != nil {
		return err
	}
	return d.ErrorAt("schema", "must be %q, not %.80q", known, d.schema)
}

// versionedFormat matches the name of a format, such as "thorctl.golden/1" or "https://slsa.dev/provenance/v1".
var versionedFormat = regexp.MustCompile(`^(.*?/v?)(\d+)`)

// RejectNewer returns an error if the string at a path names a later version of a known format.
func (d *Document) RejectNewer(path, known string) error {
	found := d.StringAt(path)
	theirs := versionedFormat.FindStringSubmatch(found)
	ours := versionedFormat.FindStringSubmatch(known)
	if theirs == nil || theirs[1] != ours[1] {
		return nil
	}
	number := func(digits string) int {
		n, _ := strconv.Atoi(digits) // which gives the largest int for more
		return n
	}
	if number(theirs[2]) <= number(ours[2]) {
		return nil
	}
	return diag.New(NewerFormat, d.file, path, "%.80q is newer than %q, which this thorctl reads", found, known).WithFix("upgrade thorctl")
}
