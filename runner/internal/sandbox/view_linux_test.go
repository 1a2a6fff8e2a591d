package sandbox

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// A keeper is this test binary too, and so gets a View that a test can fill.
func init() { viewSize = "1m" }

func TestAFullViewLeavesItsLayerAsItWas(t *testing.T) {
	if err := canSeal(); err != nil {
		missing(t, err)
	}
	layer := t.TempDir()
	kept := filepath.Join(layer, "kept")
	equal(t, "the error of WriteFile", os.WriteFile(kept, []byte("old"), 0o644), nil)
	env := func(string) []string { return []string{"PATH=" + os.Getenv("PATH"), "LC_ALL=C"} }
	spec := Spec{
		Dir: layer, Env: env, Seal: true, CA: testCA, Keepers: testKeepers,
		Gateway: http.NotFoundHandler(), Traffic: http.NotFoundHandler(),
	}
	view := &View{Mounts: []Mount{{Targets: []string{"/tmp"}}, {Layers: []string{layer}, Targets: []string{"/tmp/work"}}}}
	for range 2 { // the second Enclosure has its space anew
		box, err := Enclose(t.Context(), spec, view)
		if err != nil {
			missing(t, err)
		}
		output := NewTail(1 << 10)
		const script = "cat kept; echo new > kept; cat kept; head -c 2097152 /dev/zero > big"
		program := Program{Argv: []string{"sh", "-c", script}, Dir: "/tmp/work", Env: env, Stdout: output, Stderr: output}
		_, err = box.Run(t.Context(), program, time.Minute)
		box.Close()
		equal(t, "the error of Run", err, nil)
		if out := output.String(); !strings.HasPrefix(out, "oldnew") || !strings.Contains(out, "No space left") {
			t.Errorf("the program printed %q", out)
		}
	}
	text, _ := os.ReadFile(kept)
	entries, _ := os.ReadDir(layer)
	equal(t, "the file", string(text), "old")
	equal(t, "the layer's entries", len(entries), 1)
}

func TestAViewDoesWithoutAFolderThatIsGone(t *testing.T) {
	if err := canSeal(); err != nil {
		missing(t, err)
	}
	env := func(string) []string { return nil }
	spec := Spec{
		Dir: "/", Env: env, Seal: true, CA: testCA, Keepers: testKeepers,
		Gateway: http.NotFoundHandler(), Traffic: http.NotFoundHandler(),
	}
	enclose := func(m Mount) error {
		m.Targets = []string{"/tmp/work"}
		box, err := Enclose(t.Context(), spec, &View{Mounts: []Mount{{Targets: []string{"/tmp"}}, m}})
		if err == nil {
			box.Close()
		}
		return err
	}
	if err := enclose(Mount{Layers: []string{t.TempDir()}}); err != nil {
		missing(t, err)
	}
	gone := []string{filepath.Join(t.TempDir(), "gone")}
	equal(t, "the error for a folder that may be gone", enclose(Mount{Layers: gone, MayBeGone: true}), nil)
	if err := enclose(Mount{Layers: gone}); err == nil || !strings.Contains(err.Error(), gone[0]) {
		t.Errorf("for a folder that is needed: got %v, want an error that names it", err)
	}
}
