package source

import (
	"context"
	"io"
	"os"
	"path/filepath"

	"github.com/thor-world/thorctl/internal/parallel"
)

// location is a file on disk.
type location struct {
	root string // which the path may not leave, unless it is ""
	path string
	size int64
}

// rangeSize is the share of a large file that one core reads at a time. Most
// of the cost is in touching fresh memory, which cores do side by side.
const rangeSize = 2 << 20

// ReadFile returns a file that the user named, which may be a pipe.
func ReadFile(ctx context.Context, path string) ([]byte, error) {
	return location{path: path}.read(ctx)
}

func (l location) read(ctx context.Context) ([]byte, error) {
	file, err := l.open()
	if err != nil {
		return nil, unreadable(l.path, err)
	}
	defer func() { _ = file.Close() }()
	data, err := readAll(ctx, file)
	if err != nil && ctx.Err() == nil {
		return nil, unreadable(l.path, err)
	}
	return data, err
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

func readAll(ctx context.Context, file *os.File) ([]byte, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return io.ReadAll(file)
	}
	data := make([]byte, info.Size())
	return data, parallel.Try(ctx, parallel.Blocks(len(data), rangeSize), func(i int) error {
		start := i * rangeSize
		_, err := file.ReadAt(data[start:min(start+rangeSize, len(data))], int64(start))
		return err
	})
}
