package memory

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/thor-world/thorctl/internal/base/diag"
	"github.com/thor-world/thorctl/internal/testutil"
)

// withBudget returns the folder of the temporary files.
func withBudget(t *testing.T, size int64) string {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	previous := SetBudget(size)
	t.Cleanup(func() {
		SetBudget(previous)
		Collect()
	})
	return dir
}

func hasSpilled[T any](values []T) bool {
	return isSpilledAddress(uintptr(unsafe.Pointer(unsafe.SliceData(values))))
}

func TestOnlyWhatDoesNotFitSpills(t *testing.T) {
	withBudget(t, 256<<20)
	Collect()
	first, second := Make[byte](64<<20), Make[byte](64<<20)
	scratch, names := Make[byte](64<<10), Make[struct{ name [1]string }](8<<20)
	got := []bool{hasSpilled(first), hasSpilled(second), hasSpilled(scratch), hasSpilled(names)}
	testutil.Equal(t, "what spilled", got, []bool{false, true, false, false})
	runtime.KeepAlive(first)
}

func TestAnArrayKeepsItsValuesOutsideMemory(t *testing.T) {
	const size = 96 << 20
	withBudget(t, size)
	values := Make[uint32](size / 2)
	var peak int64
	for _, want := range []uint32{0, 1} {
		for i := 0; i < len(values); i += 1024 {
			if values[i] != want*uint32(i) {
				t.Fatalf("value %d is %d", i, values[i])
			}
			values[i] = uint32(i)
			if i%(Stride/4) == 0 {
				Trim()
				_, ofFiles := residentBytes()
				peak = max(peak, ofFiles)
			}
		}
	}
	if peak == 0 || peak > size {
		t.Errorf("%d bytes of files were resident", peak)
	}
}

func TestAFileGoesWithTheLastSliceOfIt(t *testing.T) {
	dir := withBudget(t, 1)
	files := func() int {
		Collect()
		return strings.Count(string(testutil.Must(os.ReadFile("/proc/self/maps"))), dir)
	}
	tail, small := Repeat[byte](7, 8<<20)[4<<20:], [][]byte{Make[byte](minSpill), Make[byte](minSpill)}
	testutil.Equal(t, "files, with one for both small arrays", files(), 2)
	testutil.Equal(t, "the last value", tail[len(tail)-1], byte(7))
	runtime.KeepAlive(small)
	testutil.Equal(t, "files at the end", files(), 0)
	now, _ := Spilled()
	testutil.Equal(t, "spilled bytes", now, int64(0))
	for _, descriptor := range testutil.Must(filepath.Glob("/proc/self/fd/*")) {
		if target, _ := os.Readlink(descriptor); strings.HasPrefix(target, dir) {
			t.Errorf("%s is still open", target)
		}
	}
}

func TestSliceFunctionsAgreeWithTheStandardOnes(t *testing.T) {
	withBudget(t, 1)
	random := rand.NewChaCha8([32]byte{})
	var got, want []byte
	var parts [][]byte
	for _, size := range []int{0, 1, minSpill - 1, minSpill, 3, 2*Stride + 1, Stride} {
		part := make([]byte, size)
		_, _ = random.Read(part)
		parts = append(parts, Keep(part))
		got, want = Append(got, Clone(part)...), append(want, part...)
	}
	read := testutil.Must(ReadAll(iotest.HalfReader(bytes.NewReader(want)), 100))
	for name, all := range map[string][]byte{"Append": got, "Concat": Concat(parts...), "ReadAll": read} {
		if !slices.Equal(all, want) || !hasSpilled(all) {
			t.Errorf("%s gave other bytes, or kept them on the heap", name)
		}
	}
}

func TestAFaultInAFileIsAnError(t *testing.T) {
	file := testutil.Must(createUnnamed(withBudget(t, 1)))
	defer file.Close()
	beyondItsEnd := testutil.Must(unix.Mmap(int(file.Fd()), 0, Stride, unix.PROT_WRITE, unix.MAP_SHARED))
	m := mapping{uintptr(unsafe.Pointer(&beyondItsEnd[0])), Stride}
	m.register()
	err := Try(func() { beyondItsEnd[0] = 1 })
	m.unregister()
	testutil.Check(t, unix.Munmap(beyondItsEnd))
	if err == nil || diag.From(err).Code != "cannot-write" {
		t.Errorf("got %v", err)
	}
}

func TestOtherPanicsPass(t *testing.T) {
	defer func() { testutil.Equal(t, "the panic", recover(), "bug") }()
	_ = Try(func() { panic("bug") })
}
