package diag

import "testing"

func TestMessageIsOneSafeLine(t *testing.T) {
	got := New("bad-name", "a.obj", "line 3", "no material %s", "\x1b[2Jé\n").WithFix("add it to %s", "a.mtl").Error()
	if want := `a.obj: line 3: no material \u001b[2Jé\u000a; add it to a.mtl`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
