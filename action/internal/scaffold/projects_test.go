package scaffold

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/retake/retake/suite"
)

var update = flag.Bool("update", false, "rewrite each project's want")

// ownLines matches the lines of a driver that depend on the project.
const ownLines = `"\./|from (?:shop|graph|bot)|(?:runnable|speaker)[^.]* = [^r(]|await [^m]|reply = |resume|update: `

// describe words all that init would say and write of the likeliest guess, and names the others.
func describe(found []Guess) string {
	if len(found) == 0 {
		return "nothing\n"
	}
	g := found[0]
	text := fmt.Sprintf("%s\n%s: %s\n%s", g.What, g.Confidence, g.Evidence(), AgentBlock(g.Agent))
	if g.Setup != nil {
		text += "setup: " + flowList(g.Setup) + "\n"
	}
	for _, step := range g.Steps[1:] {
		text += step + "\n"
	}
	for _, todo := range g.Todo {
		text += "to do: " + todo + "\n"
	}
	if g.Input != "" {
		text += "input: " + g.Input + "\n"
	}
	for _, other := range found[1:] {
		text += fmt.Sprintf("also: %s (%s)\n", other.What, other.Confidence)
	}
	if g.Driver != nil {
		text += g.Driver.File + ":\n"
		for line := range strings.Lines(string(g.Driver.Text)) {
			if matches(ownLines, line) {
				text += "  " + strings.TrimSpace(line) + "\n"
			}
		}
	}
	return text
}

// TestProjects runs on testdata/*.txtar. Each is a project, with the reason for it on top and the result in "want".
// The result is the same if the files were saved on Windows.
func TestProjects(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.txtar")
	if err != nil || len(paths) == 0 {
		t.Fatal("no projects", err)
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txtar"), func(t *testing.T) {
			archive, err := txtar.ParseFile(path)
			if err != nil {
				t.Fatal(err)
			}
			want := &archive.Files[len(archive.Files)-1]
			dir, windows := fstest.MapFS{}, fstest.MapFS{}
			for _, file := range archive.Files[:len(archive.Files)-1] {
				text := strings.ReplaceAll(string(file.Data), "\r\n", "\n")
				dir[file.Name] = &fstest.MapFile{Data: []byte(text)}
				windows[file.Name] = &fstest.MapFile{Data: []byte("\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"))}
			}
			found := Find(dir)
			if *update {
				want.Data = []byte(describe(found))
				if err := os.WriteFile(path, txtar.Format(archive), 0o644); err != nil {
					t.Fatal(err)
				}
			}
			for _, got := range [][]Guess{found, Find(windows)} {
				if diff := cmp.Diff(strings.ReplaceAll(string(want.Data), "\r\n", "\n"), describe(got)); diff != "" {
					t.Errorf("%s(-want +got)\n%s", archive.Comment, diff)
				}
			}
			for _, g := range found {
				manifest := filepath.Join(t.TempDir(), "retake.yaml")
				if err := os.WriteFile(manifest, Manifest(g.Agent), 0o644); err != nil {
					t.Fatal(err)
				}
				if _, err := suite.Load(manifest); err != nil {
					t.Errorf("the manifest for %s does not load: %v", g.What, err)
				}
			}
			// A file that is being edited may end anywhere.
			for _, file := range dir {
				whole := file.Data
				for end := 0; end < len(whole); end += 23 {
					file.Data = whole[:end]
					Find(dir)
				}
				file.Data = whole
			}
		})
	}
}
