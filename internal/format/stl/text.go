package stl

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/hschendel/stl"

	"github.com/thor-world/thorctl/internal/diag"
	"github.com/thor-world/thorctl/internal/format/soup"
	"github.com/thor-world/thorctl/internal/scene"
)

// facetWords is a facet. Its normal may be anything: exporters write "-1.#IND" there.
var facetWords = strings.Fields("facet normal * * * outer loop vertex # # # vertex # # # vertex # # # endloop endfacet")

const anything, number = "*", "#"

// isText tells the two kinds of file apart. Many binary headers start with
// "solid" too, but then the length fits the count, or the count has a zero byte.
func isText(data []byte) bool {
	word, _ := soup.Word(soup.TrimBOM(data))
	if _, spare := measure(data); spare == 0 || !is(word[:min(len(word), 5)], "solid") {
		return false
	}
	return len(data) < facetsStart || bytes.IndexByte(data[headerSize:facetsStart], 0) < 0
}

func is(word []byte, keyword string) bool {
	return string(word) == keyword || strings.EqualFold(string(word), keyword)
}

// scanner is a place in a text file.
type scanner struct {
	in   scene.Input
	rest []byte
}

func (s *scanner) next() (word []byte) {
	word, s.rest = soup.Word(s.rest)
	return word
}

func (s *scanner) peek() []byte {
	word, _ := soup.Word(s.rest)
	return word
}

// fail blames the word that was read last.
func (s *scanner) fail(code, text, fix string) error {
	read := bytes.TrimSpace(s.in.Data[:len(s.in.Data)-len(s.rest)])
	line := 1 + bytes.Count(read, []byte("\n"))
	return diag.Message{Code: code, File: s.in.Name, Place: fmt.Sprintf("line %d", line), Text: text, Fix: fix}
}

func (s *scanner) unexpected(word []byte, want string) error {
	if len(s.peek()) == 0 {
		return s.fail("truncated", `the file ends before "endsolid"`, "it is cut short: copy or export it again")
	}
	return s.fail("syntax", fmt.Sprintf("expected %q but found %s", want, soup.Quote(word)), "correct it, or export the file again")
}

// name reads the rest of a "solid" line. Some files are all on one line, so it
// also stops at what must be the next statement.
func (s *scanner) name() string {
	start := s.rest
	for {
		word, rest := soup.Word(s.rest)
		second, _ := soup.Word(rest)
		gap := s.rest[:len(s.rest)-len(rest)-len(word)]
		if len(word) == 0 || bytes.ContainsAny(gap, "\r\n") || is(word, "endsolid") || is(word, "facet") && is(second, "normal") {
			return soup.Name(start[:len(start)-len(s.rest)])
		}
		s.rest = rest
	}
}

// skipEndName passes the name after "endsolid", but not a solid on the same line.
func (s *scanner) skipEndName() {
	line := *s
	s.name()
	if len(s.peek()) == 0 || is(s.peek(), "solid") {
		return
	}
	for len(line.rest) > len(s.rest) && !is(line.peek(), "solid") {
		line.next()
	}
	*s = line
}

// splitText checks every keyword, since the library skips what it cannot place.
func splitText(in scene.Input) (solids []solid, err error) {
	s := &scanner{in, soup.TrimBOM(in.Data)}
	facets := 0
	for word := s.next(); len(word) > 0; word = s.next() {
		if !is(word[:min(len(word), 5)], "solid") {
			return nil, s.fail("syntax", `expected "solid" but found `+soup.Quote(word), "remove what follows the last solid")
		}
		current := solid{name: s.name(), first: facets}
		for !is(s.peek(), "endsolid") {
			start, count := *s, 0
			for ; count < batchFacets && !is(s.peek(), "endsolid"); count++ {
				if err := s.skipFacet(); err != nil {
					return nil, err
				}
			}
			current.facets += count
			current.batches = append(current.batches, func() (*stl.Solid, error) { return start.decode(count) })
		}
		s.next()
		s.skipEndName()
		facets += current.facets
		solids = append(solids, current)
	}
	return solids, nil
}

func (s *scanner) skipFacet() error {
	for _, want := range facetWords {
		if word := s.next(); want != anything && want != number && !is(word, want) {
			return s.unexpected(word, want)
		}
	}
	return nil
}

// decode hands the next facets to the library in lower case and on long lines,
// because it allocates a buffer for each line.
func (s scanner) decode(facets int) (*stl.Solid, error) {
	const facetsPerLine = 64
	start := s
	text := append(make([]byte, 0, 200*facets), "solid \n"...)
	for f := range facets {
		for _, want := range facetWords {
			switch word := s.next(); want {
			case number:
				text = append(text, word...)
			case anything:
				text = append(text, '0')
			default:
				text = append(text, want...)
			}
			text = append(text, ' ')
		}
		if (f+1)%facetsPerLine == 0 {
			text = append(text, '\n')
		}
	}
	decoded, err := decodeBatch(append(text, "endsolid\n"...))
	if err != nil || len(decoded.Triangles) != facets {
		return nil, start.findBadNumber(facets)
	}
	return decoded, nil
}

func (s scanner) findBadNumber(facets int) error {
	for i := range facets * len(facetWords) {
		word := s.next()
		if _, ok := soup.Float(word, 32); !ok && facetWords[i%len(facetWords)] == number {
			text, fix := soup.NotANumber(word)
			return s.fail("bad-number", text, fix)
		}
	}
	return s.fail("bad-number", "a number on or before this line has too many digits", "export the file again")
}
