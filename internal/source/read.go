package source

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"io"
	"os"
	"path/filepath"

	"github.com/zeebo/blake3"

	"github.com/thor-world/thorctl/internal/base/jsondoc"
	"github.com/thor-world/thorctl/internal/base/limit"
	"github.com/thor-world/thorctl/internal/base/memory"
	"github.com/thor-world/thorctl/internal/base/parallel"
	"github.com/thor-world/thorctl/provenance"
)

// location is a file on disk.
type location struct {
	root string // which the path may not leave, unless it is ""
	path string
	size int64
}

// rangeSize is how much of a large file that one core reads at a time. Most
// of the cost is page faults on fresh memory, which cores take in parallel.
const rangeSize = 2 << 20

// ReadFile returns a file that the user named, which may be a pipe.
func ReadFile(ctx context.Context, path string) ([]byte, error) {
	return location{path: path}.read(ctx)
}

func (l location) read(ctx context.Context) ([]byte, error) {
	file, err := l.open()
	if err != nil {
		return nil, readError(l.path, err)
	}
	defer func() { _ = file.Close() }()
	return ReadAll(ctx, l.path, file)
}

func (l location) open() (*os.File, error) {
	if l.root == "" {
		return os.Open(l.path)
	}
	inside, err := filepath.Rel(l.root, l.path)
	if err != nil {
		return nil, err
	}
	return os.OpenInRoot(l.root, inside) // in case a link has appeared since find
}

// ReadAll returns the rest of a file or a stream, if that is within the limit on files.
func ReadAll(ctx context.Context, name string, from io.Reader) ([]byte, error) {
	return readLimited(ctx, limit.FileBytes, name, from)
}

func readLimited(ctx context.Context, sizeLimit limit.Limit, name string, from io.Reader) (data []byte, err error) {
	defer memory.Recover(&err)
	if rest := restOfFile(from); rest != nil {
		if err := sizeLimit.Check(rest.Size(), name, ""); err != nil {
			return nil, err
		}
		data, err = readRanges(ctx, rest)
	} else {
		data, err = memory.ReadAll(io.LimitReader(from, sizeLimit.Max+1), 0)
	}
	if err != nil {
		return nil, cmp.Or(ctx.Err(), readError(name, err))
	}
	return data, sizeLimit.Check(int64(len(data)), name, "")
}

// restOfFile returns nil unless the reader is a plain file, whose length is known before it is read.
func restOfFile(from io.Reader) *io.SectionReader {
	file, isFile := from.(*os.File)
	if !isFile {
		return nil
	}
	info, statErr := file.Stat()
	start, seekErr := file.Seek(0, io.SeekCurrent)
	if statErr != nil || seekErr != nil || !info.Mode().IsRegular() {
		return nil
	}
	return io.NewSectionReader(file, start, max(info.Size()-start, 0))
}

func readRanges(ctx context.Context, file *io.SectionReader) ([]byte, error) {
	data := memory.MakeDirty[byte](int(file.Size()))
	return data, parallel.Try(ctx, parallel.Blocks(len(data), rangeSize), func(i int) error {
		start := i * rangeSize
		_, err := file.ReadAt(data[start:min(start+rangeSize, len(data))], int64(start))
		return err
	})
}

// ReadDocument is ReadFile for what can only be a JSON document, which has a lower limit.
func ReadDocument(ctx context.Context, path string) ([]byte, error) {
	if err := jsondoc.CheckSize(path); err != nil {
		return nil, err
	}
	return ReadFile(ctx, path)
}

// A build from the cache needs to know only that a file is the one pinned.
// Allocating memory for all of it would cost more than the rest of that build, so
// streamDigests and sameBytes pass it through a buffer that stays in the CPU's cache.
const bufferSize = 128 << 10

// streamDigests returns nil if it fails, or once stop returns true.
func (l location) streamDigests(ctx context.Context, stop func() bool) *provenance.Digests {
	file, err := l.open()
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	hashes := []hash.Hash{sha256.New(), blake3.New()}
	err = parallel.Try(ctx, len(hashes), func(i int) error {
		buffer := make([]byte, bufferSize)
		rest := io.NewSectionReader(file, 0, l.size)
		for ctx.Err() == nil && !stop() {
			n, err := rest.Read(buffer)
			hashes[i].Write(buffer[:n])
			if errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
		}
		return context.Canceled
	})
	if err != nil {
		return nil
	}
	return &provenance.Digests{SHA256: hex.EncodeToString(hashes[0].Sum(nil)), BLAKE3: provenance.Digest(hashes[1].Sum(nil))}
}

// sameBytes compares two files, which is several times as quick as hashing one.
func (l location) sameBytes(ctx context.Context, other location) bool {
	if l.size != other.size {
		return false
	}
	var files [2]*os.File
	for i, at := range []location{l, other} {
		file, err := at.open()
		if err != nil {
			return false
		}
		defer func() { _ = file.Close() }()
		files[i] = file
	}
	const blockSize = 8 << 20
	err := parallel.Try(ctx, parallel.Blocks(int(l.size), blockSize), func(i int) error {
		a, b := make([]byte, min(l.size, bufferSize)), make([]byte, min(l.size, bufferSize))
		for at := int64(i) * blockSize; at < min(l.size, int64(i+1)*blockSize); at += bufferSize {
			n := min(bufferSize, l.size-at)
			_, errA := files[0].ReadAt(a[:n], at)
			_, errB := files[1].ReadAt(b[:n], at)
			if errA != nil || errB != nil || !bytes.Equal(a[:n], b[:n]) {
				return errors.New("different")
			}
		}
		return nil
	})
	return err == nil
}
