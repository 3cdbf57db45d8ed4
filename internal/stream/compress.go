package stream

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/thor-world/thorctl/provenance"
)

// A smaller body gains less than its headers cost. A larger one is mostly images
// and compressed meshes, and its first byte should not wait for its last.
const smallestCompressed, largestCompressed = 256, 32 << 20

// codingFor returns the compression that suits a request, or "".
func codingFor(r *http.Request, size int64) (best string) {
	if size < smallestCompressed || size > largestCompressed || r.Header.Get("Range") != "" {
		return ""
	}
	weights := map[string]float64{}
	for offer := range strings.SplitSeq(strings.Join(r.Header.Values("Accept-Encoding"), ","), ",") {
		coding, q, weighted := strings.Cut(strings.ToLower(strings.ReplaceAll(offer, " ", "")), ";q=")
		if weights[coding] = 1; weighted {
			weights[coding], _ = strconv.ParseFloat(q, 64)
		}
	}
	if _, named := weights["gzip"]; !named {
		weights["gzip"] = weights["*"]
	}
	switch {
	case weights["zstd"] > 0 && weights["zstd"] >= weights["gzip"]:
		return "zstd"
	case weights["gzip"] > 0:
		return "gzip"
	}
	return ""
}

// compressed returns nil if the body hardly shrinks.
func (l *library) compressed(ctx context.Context, b body, coding string) ([]byte, error) {
	type key struct {
		provenance.Digest
		coding string
	}
	return cached(ctx, l.replies, key{b.digest, coding}, func() ([]byte, int, error) {
		packed, err := within(l.ctx, l.working, func() ([]byte, error) {
			return compress(io.NewSectionReader(b.content, 0, b.content.Size()), coding)
		})
		if err != nil || int64(len(packed)) > b.content.Size()*31/32 {
			return nil, 0, err
		}
		return packed, cap(packed), nil
	})
}

func compress(plain *io.SectionReader, coding string) (_ []byte, err error) {
	var packed bytes.Buffer
	var encoder io.WriteCloser
	if coding == "gzip" {
		encoder = gzip.NewWriter(&packed)
	} else if encoder, err = zstd.NewWriter(&packed, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20)); err != nil {
		return nil, err
	}
	_, err = io.Copy(encoder, plain)
	err = cmp.Or(err, encoder.Close())
	return packed.Bytes(), err
}
