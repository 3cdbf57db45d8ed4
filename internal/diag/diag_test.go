package diag

import "testing"

func TestMessageIsOneSafeLine(t *testing.T) {
	got := New("bad-name", "a.obj", "line 3", "no material %s", "\x1b[2Jé\n").WithFix("add it to %s", "a.mtl").Error()
	if want := `a.obj: line 3: no material \u001b[2Jé\u000a; add it to a.mtl`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestOnlyAFewNamesAreSpeltOut(t *testing.T) {
	names := []string{"a", "b", "c", "d", "e"}
	if got := FirstFew(names[:3]) + "; " + QuoteFew(names); got != `a, b, c; "a", "b", "c" and 2 more` {
		t.Error(got)
	}
}
