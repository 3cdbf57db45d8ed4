package soup

import (
	"bytes"
	"fmt"
	"math"
	"path"
	"strconv"
	"strings"
	"unicode/utf8"
)

// TrimBOM drops the byte order mark that Windows tools put before UTF-8.
func TrimBOM(data []byte) []byte { return bytes.TrimPrefix(data, []byte("\ufeff")) }

// Word splits off the first run of characters above the space. The word is
// empty only at the end of the text.
func Word(text []byte) (word, rest []byte) {
	start := 0
	for start < len(text) && text[start] <= ' ' {
		start++
	}
	end := start
	for end < len(text) && text[end] > ' ' {
		end++
	}
	return text[start:end], text[end:]
}

// Name returns text as trimmed UTF-8. Neither format states an encoding, so
// whatever is not UTF-8 is taken for Latin-1.
func Name(text []byte) string {
	name := string(text)
	if !utf8.Valid(text) {
		runes := make([]rune, len(text))
		for i, b := range text {
			runes[i] = rune(b)
		}
		name = string(runes)
	}
	return strings.TrimFunc(name, func(r rune) bool { return r <= ' ' })
}

// Stem returns a file's name without its extension.
func Stem(name string) string { return strings.TrimSuffix(name, path.Ext(name)) }

// Quote returns the start of a word, fit for a message.
func Quote(word []byte) string { return fmt.Sprintf("%.40q", word) }

// Float parses a number with 32 or 64 bits. It fails unless a float32 could hold it.
func Float(word []byte, bits int) (float64, bool) {
	x, err := strconv.ParseFloat(string(word), bits)
	return x, err == nil && math.Abs(x) <= math.MaxFloat32
}

// NotANumber says why Float refused a word, and what to do.
func NotANumber(word []byte) (text, fix string) {
	if _, ok := Float(bytes.Replace(word, []byte(","), []byte("."), 1), 64); ok {
		return Quote(word) + " has a decimal comma", "export the file again with decimal points"
	}
	return Quote(word) + " is not a finite number", "correct it, or export the file again"
}
