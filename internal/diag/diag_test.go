package diag

import (
	"encoding/json"
	"testing"
)

func TestBadJSONNamesTheLine(t *testing.T) {
	for text, want := range map[string]string{"": "line 1", "[\n1,\n]": "line 3", "[\n\"a\n": "line 2", "[]": "", "{}": ""} {
		got, ok := BadJSON("bad", "a.json", []byte(text), json.Unmarshal([]byte(text), new([]int)))
		if got.Place != want || ok != (want != "") {
			t.Errorf("%q: got %q, want %q", text, got.Place, want)
		}
	}
}

func TestMessageIsOneSafeLine(t *testing.T) {
	got := New("bad-name", "a.obj", "line 3", "no material %s", "\x1b[2Jé\n").WithFix("add it to %s", "a.mtl").Error()
	if want := `a.obj: line 3: no material \u001b[2Jé\u000a; add it to a.mtl`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
