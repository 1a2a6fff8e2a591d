package pages

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the outputs that the pages show")

// root is the repository, and bin the folder of the binary.
var root, bin string

func TestPages(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the pages show a sealed network, which needs Linux")
	}
	var err error
	root, err = filepath.Abs("../../../..")
	if err != nil {
		t.Fatal(err)
	}
	bin = t.TempDir()
	buildRetake(t)

	for _, pattern := range []string{"README.md", "docs/*.md", "examples/*/README.md"} {
		paths, _ := filepath.Glob(filepath.Join(root, pattern)) // the patterns are valid
		for _, path := range paths {
			checkPage(t, path)
		}
	}
}

// buildRetake builds the binary, and skips the test if it cannot seal a network on this machine.
func buildRetake(t *testing.T) {
	build := exec.Command("go", "build", "-C", root, "-buildvcs=false", "-ldflags=-s -w", "-o", bin, "./action/cmd/retake")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("go build: %v\n%s", err, out)
	}
	const badUsage = 2
	output, code := newShell(t).run("retake record probe --isolation required -- true")
	if code == badUsage {
		t.Skip("the pages show a sealed network:", output)
	}
}

// A rewrite is the new output of a command.
type rewrite struct {
	command step
	output  []string
}

// checkPage runs each project of a page as a subtest, named like "getting-started/shop".
func checkPage(t *testing.T, path string) {
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(string(data), "\n<!-- test project ") {
		return
	}
	name := strings.TrimSuffix(filepath.Base(path), ".md")
	if folder := filepath.Dir(path); name == "README" && folder != root {
		name = filepath.Base(folder)
	}
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		lines := strings.Split(string(data), "\n")
		steps, err := parse(lines)
		if err != nil {
			t.Fatal(err)
		}
		var mu sync.Mutex
		var rewrites []rewrite
		t.Cleanup(func() { rewritePage(t, path, lines, rewrites) })
		for _, project := range projects(steps) {
			t.Run(project[0].subject, func(t *testing.T) {
				t.Parallel()
				play(t, project, func(r rewrite) {
					if !*update {
						t.Fatalf("%s:%d: %s", path, r.command.line+1, r)
					}
					mu.Lock()
					defer mu.Unlock()
					rewrites = append(rewrites, r)
				})
			})
		}
	})
}

// play does a project's steps, and calls outdated for each command whose output is not the page's.
func play(t *testing.T, steps []step, outdated func(rewrite)) {
	sh := newShell(t)
	for _, s := range steps {
		if s.verb != "command" {
			sh.prepare(s)
			continue
		}
		output := sh.shown(s.subject)
		if !matches(s.body, output) {
			outdated(rewrite{s, output})
		}
	}
}

func (r rewrite) String() string {
	return fmt.Sprintf("$ %s\n%s\n\nThe page shows this instead (-update rewrites it):\n%s",
		r.command.subject, strings.Join(r.output, "\n"), strings.Join(r.command.body, "\n"))
}

func rewritePage(t *testing.T, path string, lines []string, rewrites []rewrite) {
	if len(rewrites) == 0 {
		return
	}
	// From the bottom up, so that the lines above keep their places.
	slices.SortFunc(rewrites, func(a, b rewrite) int { return cmp.Compare(b.command.line, a.command.line) })
	lines = slices.Clone(lines)
	for _, r := range rewrites {
		lines = slices.Replace(lines, r.command.bodyAt, r.command.bodyAt+len(r.command.body), r.output...)
	}
	if err := os.WriteFile(path, []byte(strings.Join(lines, "\n")), 0o644); err != nil {
		t.Error(err)
	}
}
