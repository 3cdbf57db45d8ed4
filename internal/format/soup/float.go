package soup

import (
	"math"
	"regexp"
	"strconv"
)

// Float parses a number with 32 or 64 bits. It fails unless a float32 could hold it.
func Float(word []byte, bits int) (float64, bool) {
	x, err := strconv.ParseFloat(string(word), bits)
	return x, err == nil && math.Abs(x) <= math.MaxFloat32
}

// NotFinite reports whether x is infinite or NaN.
func NotFinite(x float32) bool { return !(math.Abs(float64(x)) <= math.MaxFloat32) }

// FixSpaces is the fix for text that was copied from a web page.
const FixSpaces = "put plain spaces between words and numbers, and none within a number"

// misspellings are the ways in which a locale or a word processor writes numbers.
// None is mended, since "1,250" may be either of two.
var misspellings = []struct {
	pattern    *regexp.Regexp
	cause, fix string
}{
	{regexp.MustCompile(`^[-+]?\d*,\d+([eE][-+]?\d+)?$`), "has a decimal comma", "export the file again with decimal points"},
	{regexp.MustCompile(`^[-+]?\d{1,3}([,.']\d{3})+[,.]\d+$`), "has a thousands separator", "export the file again without them, and with decimal points"},
	{regexp.MustCompile(`\d[,;]`), "has a separator other than a space", FixSpaces},
	{regexp.MustCompile(`\p{Zs}`), "has a no-break space", FixSpaces},
	{regexp.MustCompile(`^[\x{2010}-\x{2015}\x{2212}][\d.]`), "has a typographic minus", `replace it with "-"`},
}

// NotANumber says why Float refused a word, and what to do.
func NotANumber(word []byte) (text, fix string) {
	for _, m := range misspellings {
		if m.pattern.MatchString(Decode(string(word))) {
			return Quote(word) + " " + m.cause, m.fix
		}
	}
	return Quote(word) + " is not a finite number", "correct it, or export the file again"
}
