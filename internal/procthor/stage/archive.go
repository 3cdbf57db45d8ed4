package stage

import (
	"archive/tar"
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/thor-world/thorctl/internal/diag"
	"github.com/thor-world/thorctl/internal/parallel"
	"github.com/thor-world/thorctl/internal/procthor"
)

// mostAtOnce bounds memory on a machine of many cores, since each archive needs a zstd window.
const mostAtOnce = 8

// A shelf is the folder of archives.
type shelf struct {
	dir      string
	progress procthor.Progress
}

func (s shelf) path(a *procthor.Archive) string {
	return filepath.Join(s.dir, filepath.FromSlash(a.Path))
}

// each streams archives side by side. The largest go first, so that none is left to finish alone.
func (s shelf) each(ctx context.Context, label string, archives []*procthor.Archive, do func(a *procthor.Archive, packed io.Reader) error) error {
	archives = slices.SortedStableFunc(slices.Values(archives), func(a, b *procthor.Archive) int { return cmp.Compare(b.Size, a.Size) })
	var total int64
	for _, a := range archives {
		total += a.Size
	}
	advance, finish := s.progress.Start(label, total)
	defer finish()
	turns := make(chan struct{}, mostAtOnce)
	return parallel.Try(ctx, len(archives), func(i int) error {
		turns <- struct{}{}
		defer func() { <-turns }()
		file, err := os.Open(s.path(archives[i]))
		if err != nil {
			return procthor.Unreadable(s.path(archives[i]), err)
		}
		defer func() { _ = file.Close() }()
		err = do(archives[i], meter{ctx, file, advance})
		return cmp.Or(ctx.Err(), err)
	})
}

// A meter reports what is read, and stops when its context ends.
type meter struct {
	ctx     context.Context
	from    io.Reader
	advance func(int64)
}

func (m meter) Read(p []byte) (int, error) {
	if err := m.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := m.from.Read(p)
	m.advance(int64(n))
	return n, err
}

// verify checks every archive against its record, and decodes nothing.
func (s shelf) verify(ctx context.Context, archives []*procthor.Archive) error {
	for _, a := range archives {
		info, err := os.Stat(s.path(a))
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return diag.New("missing-archive", s.path(a), "", "is missing").WithFix("fetch it from %s, or check --archives", a.URL)
		case err != nil:
			return procthor.Unreadable(s.path(a), err)
		case !info.Mode().IsRegular() || info.Size() != a.Size:
			return diag.New("changed-archive", s.path(a), "", "has %d bytes, but the lock says %d", info.Size(), a.Size).WithFix("fetch it again from %s", a.URL)
		}
	}
	return s.each(ctx, "checking archives", archives, func(a *procthor.Archive, packed io.Reader) error {
		found, err := procthor.Measure(a.Path, packed)
		if err != nil {
			return procthor.Unreadable(s.path(a), err)
		}
		if found != a.File {
			return diag.New("changed-archive", s.path(a), "", "has the SHA-256 %s, but the lock says %s", found.SHA256, a.SHA256).WithFix("fetch it again from %s", a.URL)
		}
		return nil
	})
}

// A visitor is given each file of an archive. It need not read it.
type visitor func(name string, size int64, content io.Reader) error

// walk visits an archive's files, and refuses it for any member that is unsafe, selected or not.
func (s shelf) walk(a *procthor.Archive, packed io.Reader, visit visitor) error {
	plain, err := zstd.NewReader(bufio.NewReaderSize(packed, 256<<10), zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(false))
	if err != nil {
		return err
	}
	defer plain.Close()
	members, seen := tar.NewReader(plain), map[string]bool{}
	for err == nil {
		var header *tar.Header
		if header, err = members.Next(); errors.Is(err, io.EOF) {
			if _, err = io.Copy(io.Discard, plain); err == nil { // which reaches zstd's checksum
				return nil
			}
		}
		if err != nil || header.Typeflag == tar.TypeXGlobalHeader {
			continue
		}
		name := path.Clean(header.Name)
		if danger := dangerOf(header, name, seen[name]); danger != "" {
			return diag.New("unsafe-member", s.path(a), header.Name, "%s", danger).WithFix("do not use this archive; fetch the official one")
		}
		if header.Typeflag == tar.TypeReg {
			seen[name] = true
			err = visit(name, header.Size, members)
		}
	}
	if _, worded := errors.AsType[diag.Message](err); worded {
		return err
	}
	return diag.New("bad-archive", s.path(a), "", "is not a whole .tar.zst: %v", err).WithFix("fetch it again")
}

func dangerOf(h *tar.Header, cleaned string, repeated bool) string {
	switch {
	case path.IsAbs(h.Name):
		return "the member's name is absolute"
	case strings.Contains("/"+h.Name+"/", "/../"):
		return `the member's name has ".." in it`
	case h.Typeflag == tar.TypeSymlink || h.Typeflag == tar.TypeLink:
		return "the member is a link"
	case h.Typeflag != tar.TypeReg && h.Typeflag != tar.TypeDir:
		return "the member is a device, a pipe or some other special file"
	case !procthor.IsPlain(cleaned) && (cleaned != "." || h.Typeflag != tar.TypeDir):
		return "the member's name is not a plain relative path"
	case repeated:
		return "the member is in the archive twice"
	}
	return ""
}

func pointers(archives []procthor.Archive) (all []*procthor.Archive) {
	for i := range archives {
		all = append(all, &archives[i])
	}
	return all
}
