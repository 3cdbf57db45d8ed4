package memory

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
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

// dropProgramPages unmaps the pages of the executable, which the system keeps in its cache. Initialisers
// and parsers have touched most of them by the time a mesh is built, and that needs few of them again.
func dropProgramPages() {
	self, err := os.Executable()
	if err != nil {
		return
	}
	list, _ := os.ReadFile("/proc/self/smaps") // without it, the pages stay
	for _, m := range cleanMappings(string(list), self) {
		dropPages(m)
	}
}

// cleanMappings returns those of a file that are read-only, and that no loader or debugger has written to.
func cleanMappings(smaps, path string) (clean []mapping) {
	var candidate mapping
	for line := range strings.Lines(smaps) {
		switch fields := strings.Fields(line); {
		case len(fields) < 2:
		case !strings.HasSuffix(fields[0], ":"):
			var start, end uintptr
			_, err := fmt.Sscanf(fields[0], "%x-%x", &start, &end)
			candidate = mapping{}
			if err == nil && strings.HasPrefix(fields[1], "r-") && strings.HasSuffix(line, " "+path+"\n") {
				candidate = mapping{start, end - start}
			}
		case fields[0] == "Anonymous:" && fields[1] != "0":
			candidate = mapping{}
		case fields[0] == "Swap:" && fields[1] == "0" && candidate.size > 0:
			clean = append(clean, candidate)
		}
	}
	return clean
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
