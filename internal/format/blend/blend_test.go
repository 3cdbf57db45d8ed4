//go:build unix

package blend

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/thor-world/thorctl/internal/format/gltf"
	"github.com/thor-world/thorctl/internal/image/imagetest"
	"github.com/thor-world/thorctl/internal/scene/scenetest"
	"github.com/thor-world/thorctl/internal/testutil"

	"github.com/thor-world/thorctl/internal/base/diag"
)

func TestSniff(t *testing.T) {
	for text, want := range map[string]bool{
		"BLENDER-v304REND": true, "BLENDER_v279": true, "BLENDER17-01v0500": true,
		"BLENDER STL": false, "BLEND": false, "glTF": false, "": false,
	} {
		var zipped bytes.Buffer
		zipper := gzip.NewWriter(&zipped)
		_, _ = zipper.Write([]byte(text))
		_ = zipper.Close()
		packer, _ := zstd.NewWriter(nil)
		for _, data := range [][]byte{[]byte(text), zipped.Bytes(), packer.EncodeAll([]byte(text), nil)} {
			if Sniff(data) != want || Sniff(data[:min(len(data), 5)]) {
				t.Errorf("%q as %q: want %v", text, data, want)
			}
		}
	}
}

func TestFormatOf(t *testing.T) {
	zipEntry := func(method byte, name string) string {
		return "PK\x03\x04\x14\x00\x00\x00" + string(method) + strings.Repeat("\x00", 17) + string(byte(len(name))) + "\x00\x00\x00" + name + "PXR"
	}
	licence := "<!-- " + strings.Repeat("free ", 1000) + "-->"
	for text, want := range map[string]Format{
		"Kaydara FBX Binary  \x00\x1a":                  fbx,
		"\uFEFF; FBX 7.4.0 project file\r\n":            fbx,
		"; by hand\nFBXHeaderExtension: {":              fbx,
		"<?xml version='1.0'?>" + licence + "<COLLADA>": collada,
		"#usda 1.0\n":                                    usd,
		"PXR-USDC\x00":                                   usd,
		zipEntry(0, "chair.usdc"):                        usdz,
		zipEntry(8, "chair.usdc"):                        {},
		zipEntry(0, "chair.usd.glb"):                     {},
		"<!-- <COLLADA> --><robot><!-- a --><COLLADA />": {},
		"; a comment":                                    {},
	} {
		if got, ok := FormatOf([]byte(text)); ok != (want != Format{}) || ok && got != want {
			t.Errorf("%.40q: got %v, %v", text, got, ok)
		}
	}
}

// fakeBlender makes $BLENDER a shell script, which runs in the work folder, and returns a job for it.
func fakeBlender(t *testing.T, script string) *Job {
	path := filepath.Join(t.TempDir(), "blender")
	if err := os.WriteFile(path, []byte("#!/bin/sh\n"+script), 0o777); err != nil {
		t.Fatal(err)
	}
	t.Setenv("BLENDER", path)
	t.Setenv("TMPDIR", t.TempDir())
	t.Cleanup(func() {
		if left, _ := os.ReadDir(os.TempDir()); len(left) > 0 {
			t.Errorf("%s was left behind", left[0].Name())
		}
	})
	return &Job{Name: "room.blend", Data: []byte("BLENDER-v304"), Size: DefaultSize}
}

func TestTheExportHasNoCameraMetadata(t *testing.T) {
	texture := scenetest.Texture(0, "")
	clean := texture.Images[""].Data
	w := gltf.NewWriter(gltf.ExtMeshopt)
	w.AddMaterial(scenetest.Material(`{"normalTexture": {"index": 0}}`, texture))
	w.ImageData()[0] = imagetest.TagPNG(clean, 1)
	glb, _, err := w.GLB(t.Context())
	testutil.Check(t, err)
	path := filepath.Join(t.TempDir(), "tagged.glb")
	testutil.Check(t, os.WriteFile(path, glb, 0o666))

	export, err := fakeBlender(t, "cp '"+path+`' export.glb; echo 'thorctl:{"exported": "3.4.1"}'`).Run(t.Context())
	testutil.Check(t, err)
	if len(export.GLB) != len(glb) || !bytes.Contains(export.GLB, clean) || bytes.Contains(export.GLB, []byte(imagetest.Secret)) {
		t.Errorf("the export is %q", export.GLB)
	}
}

func TestWithoutBlender(t *testing.T) {
	t.Setenv("BLENDER", "")
	t.Setenv("PATH", t.TempDir())
	if _, err := (&Job{Name: "room.blend", Data: []byte("BLENDER-v304")}).Run(t.Context()); err == nil || !strings.Contains(err.Error(), "needs Blender, which is not on PATH") {
		t.Errorf("got %v", err)
	}
}

func TestBlenderFindsThePythonBesideItFirst(t *testing.T) {
	job := fakeBlender(t, `echo "first ${PATH%%:*}."; exit 1`)
	if _, err := job.Run(t.Context()); err == nil || !strings.Contains(err.Error(), "first "+filepath.Dir(os.Getenv("BLENDER"))+".") {
		t.Errorf("got %v", err)
	}
}

func TestACrashSkipsOnlyThatObject(t *testing.T) {
	job := fakeBlender(t, `
		for object in wall lamp; do
			echo "thorctl:{\"baking\": \"$object\", \"total\": 2}"
			grep -q "\"$object\"" args.json || kill -KILL $$
		done
		cp args.json export.glb
		echo 'thorctl:{"exported": "4.2.0", "unit_scale": 0.01}'`)
	export, err := job.Run(t.Context())
	if err != nil || !bytes.Contains(export.GLB, []byte(`"crashed":["wall","lamp"]`)) {
		t.Fatalf("got %s, %v", export.GLB, err)
	}
	if again, err := Unmarshal(export.Marshal()); err != nil || again.Blender != "4.2.0" || again.UnitScale != 0.01 || !bytes.Equal(again.GLB, export.GLB) {
		t.Errorf("the cache would give %v, %v", again, err)
	}
}

func TestARefusedLinkEndsBlender(t *testing.T) {
	job := fakeBlender(t, `echo 'thorctl:{"links": ["Li4v6S5wbmc="]}'; sleep 600`)
	job.CheckLinks = func(paths []string) error { return errors.New(strings.Join(paths, ",")) }
	if _, err := job.Run(t.Context()); err == nil || err.Error() != "../\xe9.png" {
		t.Errorf("got %q", err)
	}
}

func TestFailuresSayWhy(t *testing.T) {
	for script, want := range map[string]string{
		`echo "KeyError: 'Alpha'"; echo "Error: script failed"; echo Blender quit; exit 1`: "(exit status 1): KeyError: 'Alpha'",
		`echo 'libGL.so.1: not found' >&2; exit 127`:                                       "libGL.so.1: not found",
		`true`: "it printed nothing",
		`echo 'thorctl:{"baking": "wall"}'; kill -KILL $$`:                          "signal: killed",
		`echo 'thorctl:{"error": {"code": "x", "text": "no", "fix": "so"}}'; false`: "room.blend: no; so",
	} {
		if _, err := fakeBlender(t, script).Run(t.Context()); err == nil || !strings.Contains(err.Error(), want) || diag.From(err).Fix == "" {
			t.Errorf("%s: got %v, want %q", script, err, want)
		}
	}
}

func TestCancellingEndsBlenderBehindAWrapper(t *testing.T) {
	// The child holds a pipe open, so reading it ends only when the child has.
	pipe := filepath.Join(t.TempDir(), "pipe")
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	job := fakeBlender(t, `sleep 600 >'`+pipe+`' & wait`)
	ctx, cancel := context.WithCancel(t.Context())
	result := make(chan error)
	go func() {
		_, err := job.Run(ctx)
		result <- err
	}()
	held, err := os.Open(pipe)
	if cancel(); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = held.Close() }()
	if _, err := io.ReadAll(held); err != nil {
		t.Error(err)
	}
	if err := <-result; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
