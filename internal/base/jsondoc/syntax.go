package jsondoc

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/thor-world/thorctl/internal/base/diag"
)

const whitespace = " \t\r\n"

// A validator checks a text against RFC 8259 and the limits, and that no object
// repeats a key, as I-JSON (RFC 7493) asks.
type validator struct {
	kind   Kind
	file   string
	text   []byte
	tokens *jsontext.Decoder
}

// validate returns the values in a text. There must be just one, unless several is set.
func (k Kind) validate(file string, text []byte, several bool) (docs []*Document, err error) {
	// jsontext's UTF-8 check also refuses the escape of a lone surrogate, which
	// JavaScript writes. So the bytes are checked apart, below.
	v := validator{k, file, text, jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowInvalidUTF8(true))}
	end := skip(text, 0, whitespace)
	for len(docs) == 0 || several && end < len(text) {
		doc := &Document{kind: k, file: file, text: text, start: end}
		if err := v.readDocument(doc); err != nil {
			return nil, err
		}
		docs = append(docs, doc)
		end = skip(text, int(v.tokens.InputOffset()), whitespace)
	}
	if end < len(text) {
		return nil, v.unexpected(end, "the end of the file")
	}
	if !utf8.Valid(text) {
		return nil, v.notUTF8()
	}
	return docs, nil
}

// readDocument reads one top-level value, token by token so as to apply the limits.
// It picks up the schema on the way, which a canonical document has near its end.
func (v *validator) readDocument(doc *Document) error {
	atSchema := false
	var lists listFinder
	for {
		token, err := v.tokens.ReadToken()
		if err != nil {
			return v.explain(err)
		}
		depth := v.tokens.StackDepth()
		parent, items := v.tokens.StackIndex(depth)
		if atSchema && token.Kind() == '"' {
			doc.schema = token.String()
		}
		atSchema = depth == 1 && parent == '{' && items%2 == 1 && token.String() == "schema"
		if parent == '{' {
			items = (items + 1) / 2 // keys and values count alike
		}
		switch {
		case int64(depth) > nesting.Max:
			return nesting.Check(int64(depth), v.file, v.place(int(v.tokens.InputOffset())-1))
		case items > ItemLimit.Max:
			return ItemLimit.Check(items, v.file, v.place(int(v.tokens.InputOffset())-1))
		case depth == 0:
			doc.lists = lists.found
			return nil
		case depth == 1:
			lists.afterMember()
		case depth == 2 && parent == '[':
			lists.afterItem(int(items), int(v.tokens.InputOffset()))
		}
	}
}

// explain turns the error of ReadToken into a message with a cause and a fix.
func (v *validator) explain(err error) error {
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	if !ok || errors.Is(err, io.ErrUnexpectedEOF) {
		return v.truncated(len(v.text))
	}
	at := int(syntax.ByteOffset)
	if !utf8.Valid(v.text[:at]) && !isTruncated(string(v.text[at:])) {
		return v.notUTF8() // in Shift JIS, half a character may be a backslash
	}
	if errors.Is(err, jsontext.ErrDuplicateName) {
		return diag.New(v.kind.Code, v.file, v.place(at), "the key %.80q comes twice in one object", syntax.JSONPointer.LastToken()).
			WithFix("keep one of the two")
	}
	start := skip(v.text, int(v.tokens.InputOffset()), whitespace)
	separated := start < at && (v.text[start] == ',' || v.text[start] == ':')
	if separated {
		start = skip(v.text, start+1, whitespace)
	}
	if start < at && v.text[start] == '"' {
		return v.badString(start, at)
	}
	return v.unexpected(start, v.expected(separated))
}

// expected names what must come next, given whether a comma or a colon has just been read.
func (v *validator) expected(separated bool) string {
	parent, read := v.tokens.StackIndex(v.tokens.StackDepth())
	afterKey := parent == '{' && read%2 == 1
	switch {
	case afterKey && !separated:
		return "a colon"
	case parent == '{' && read > 0 && !separated:
		return "a comma or }"
	case parent == '[' && read > 0 && !separated:
		return "a comma or ]"
	case parent == '{' && !afterKey:
		return "a key"
	}
	return "a value"
}

const (
	useDecimalPoint   = "write decimals with a point, as in 0.5"
	useStraightQuotes = `type straight quotes ("), in an editor of plain text`
	useNumberForm     = "write it as in 5, -0.5 or 1e-3"
)

// commonMistakes are the usual errors in hand-written JSON, recognised by patterns
// for the text before and after the offending token. The first match counts.
var commonMistakes = []struct{ before, after, cause, fix string }{
	{``, `^(//|/\*|#)`, "JSON has no comments", "remove the comment"},
	{``, `^,\s*[\]}]`, "a comma comes after the last item", "remove the comma"},
	{`\d,0?$`, `^\d`, "a number has a decimal comma", useDecimalPoint},
	{``, `^[“”„‘’«»]`, "a quote is a curly one", useStraightQuotes},
	{`[“”][^"]*"$`, ``, "a quote is a curly one", useStraightQuotes},
	{``, `^'`, "a string is in single quotes", `use double quotes (")`},
	{``, `^[−–—]`, "a dash stands for a minus sign", "type - in its place"},
	{``, `^[\p{Z}\p{Cf}]`, "there is an invisible character, such as a no-break space", "delete it, or type a plain space"},
	{``, `^(<{7}|={7}|>{7})`, "there is a merge conflict", "resolve it, and remove its markers"},
	{``, "^```", "there is a Markdown fence", "remove that line"},
	{``, `^[-+]?(NaN|Infinity|nan|inf)\b`, "JSON has no NaN or Infinity", "write a finite number"},
	{``, `^(True|False|None)\b`, "a value is spelt as in Python", "write true, false or null"},
	{`[:,\[]\s*$`, `^(\+[\d.]|-?\.\d|-?\d+\.\D)`, "a number is not in JSON's form", useNumberForm},
	{`0$`, `^\d`, "a number is not in JSON's form", useNumberForm},
	{`[{,]\s*$`, `^[\pL_]\w*\s*:`, "a key has no quotes", `put it in double quotes (")`},
	{`[\w"\]}]\s*\n\s*$`, `^"`, "a comma is missing before this line", "add it"},
}

// unexpected explains why the token at an offset is not the expected one.
func (v *validator) unexpected(at int, expected string) error {
	const context = 200 // bytes
	before := v.text[max(0, at-context):at]
	after := v.text[at:min(len(v.text), at+context)]
	if isTruncated(string(after)) {
		return v.truncated(at)
	}
	for _, m := range commonMistakes {
		// The patterns are compiled here so that start-up does not pay for them.
		if regexp.MustCompile(m.after).Match(after) && regexp.MustCompile(m.before).Match(before) {
			return v.invalid(at, m.cause, m.fix)
		}
	}
	line, _, _ := bytes.Cut(after, []byte("\n"))
	return v.invalid(at, fmt.Sprintf("found %.20q in place of %s", bytes.TrimSpace(line), expected), v.kind.Fix)
}

// isTruncated reports whether the rest of a text is only the start of a literal,
// or the zeros that an unfinished download leaves.
func isTruncated(rest string) bool {
	rest = strings.TrimRight(rest, "\x00")
	return strings.HasPrefix("true", rest) || strings.HasPrefix("false", rest) || strings.HasPrefix("null", rest)
}

// badString explains the byte at an offset, in the string that opens at start.
func (v *validator) badString(start, at int) error {
	switch c := v.text[at]; {
	case len(bytes.TrimRight(v.text[at:], "\x00\r\n")) == 0:
		return v.truncated(at)
	case c == '\\':
		return v.invalid(at, "a backslash starts no escape", `write \\ for a backslash, or / in a path`)
	case c != '\n' && c != '\r':
		return v.invalid(at, fmt.Sprintf("a string holds the control character %q", c), fmt.Sprintf(`write it as \u%04x`, c))
	case bytes.ContainsAny(v.text[start:at], "“”"):
		return v.invalid(at, "a quote is a curly one", useStraightQuotes)
	}
	return v.invalid(at, "a string does not end on its line", `close it with ", and write a line break as \n`)
}

// notUTF8 reports the first invalid byte, of which there must be one.
func (v *validator) notUTF8() error {
	for at := 0; ; {
		r, size := utf8.DecodeRune(v.text[at:])
		if r == utf8.RuneError && size <= 1 {
			return v.invalid(at, fmt.Sprintf("the byte %#x is not UTF-8", v.text[at]), "save the file as UTF-8")
		}
		at += size
	}
}

func (v *validator) truncated(at int) error {
	return v.invalid(at, "the file ends too soon", "copy or download it again, or close what is still open")
}

func (v *validator) invalid(at int, cause, fix string) error {
	return diag.New(v.kind.Code, v.file, v.place(at), "not valid JSON: %s", cause).WithFix("%s", fix)
}

// place gives the line of an offset. Far along a line it adds the column, since
// a canonical document is one long line.
func (v *validator) place(at int) string {
	const far = 120
	place := fmt.Sprint("line ", lineOf(v.text, at))
	lineStart := 1 + bytes.LastIndexAny(v.text[:at], "\r\n")
	if column := 1 + utf8.RuneCount(v.text[lineStart:at]); column > far {
		place += fmt.Sprint(", column ", column)
	}
	return place
}

func lineOf(text []byte, at int) int {
	return 1 + max(bytes.Count(text[:at], []byte("\n")), bytes.Count(text[:at], []byte("\r")))
}

// skip returns the first offset from at whose byte is not in the set.
func skip(text []byte, at int, set string) int {
	return len(text) - len(bytes.TrimLeft(text[at:], set))
}
