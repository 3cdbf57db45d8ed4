package pages

import (
	"bytes"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/gzip"
)

// Every range of a pack is a gzip member. On a few dozen kilobytes it does as well as
// Zstandard, browsers decode it natively, and its CRC tells them of damage.

const deflateLevel = 4

var deflaters = sync.Pool{New: func() any {
	w, _ := gzip.NewWriterLevel(nil, deflateLevel) // a valid level
	return w
}}

// minSection is the length from which a section repays Huffman codes of its own.
const minSection = 2 << 10

// deflate compresses sections as one member.
func deflate(sections [][]byte) []byte {
	var out bytes.Buffer // which cannot fail, so neither can the writer
	w := deflaters.Get().(*gzip.Writer)
	defer deflaters.Put(w)
	w.Reset(&out)
	for i, section := range sections {
		if i > 0 && len(section) >= minSection {
			_ = w.Flush()
		}
		_, _ = w.Write(section)
	}
	_ = w.Close()
	return out.Bytes()
}

var wrappers = sync.Pool{New: func() any {
	w, _ := gzip.NewWriterLevel(nil, gzip.NoCompression)
	return w
}}

// Wrap stores a file that is compressed already, such as an image, as a member.
func Wrap(file []byte) []byte {
	var out bytes.Buffer
	out.Grow(len(file) + len(file)>>10 + 64) // with room for the headers
	w := wrappers.Get().(*gzip.Writer)
	defer wrappers.Put(w)
	w.Reset(&out)
	_, _ = w.Write(file)
	_ = w.Close()
	return out.Bytes()
}

// Unwrap returns the content of a member, which may be at most limit bytes.
func Unwrap(member []byte, limit int64) ([]byte, error) {
	r, err := gzip.NewReader(bytes.NewReader(member))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	data, err := io.ReadAll(io.LimitReader(r, limit+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	case int64(len(data)) > limit:
		return nil, ErrDamaged
	}
	return data, nil
}
