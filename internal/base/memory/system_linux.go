package memory

import (
	"bytes"
	"os"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"
)

// adviseHugePages needs a start on a page boundary, which Go gives every large array.
func adviseHugePages(start, size uintptr) {
	_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, size, unix.MADV_HUGEPAGE) // only advice: small pages work too
}

func openUnnamed(dir string) (*os.File, error) {
	return os.OpenFile(dir, os.O_RDWR|unix.O_TMPFILE, 0o600)
}

func dropPages(m mapping) {
	_, _, _ = unix.Syscall(unix.SYS_MADVISE, m.start, m.size, unix.MADV_DONTNEED) // fails only for locked pages
}

var statm = sync.OnceValues(func() (*os.File, error) { return os.Open("/proc/self/statm") })

// residentBytes returns the process's resident memory and how much of it files back, or zeros without /proc.
func residentBytes() (all, ofFiles int64) {
	file, err := statm()
	if err != nil {
		return 0, 0
	}
	var text [128]byte
	n, _ := file.ReadAt(text[:], 0) // which always meets the end
	pages := bytes.Fields(text[:n])
	if len(pages) < 3 {
		return 0, 0
	}
	all, _ = strconv.ParseInt(string(pages[1]), 10, 64)
	ofFiles, _ = strconv.ParseInt(string(pages[2]), 10, 64)
	return all * int64(os.Getpagesize()), ofFiles * int64(os.Getpagesize())
}
