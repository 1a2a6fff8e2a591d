package workspace

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/retake/retake/runner/internal/sandbox"
	"github.com/retake/retake/suite"
)

// The names of a view's mounts.
const (
	afterMount  = "after"  // the workspace
	beforeMount = "before" // the same, as no take has touched it
)

// A start is the files with which each take of one workspace begins.
type start struct {
	// fixture is the folder's path from the repository's top. It is empty for the repository itself.
	fixture string
	// original is a folder that each take copies. Without one, the take gets a view of files.
	original string
	files    tree
	// setUp holds the folders that the sidecars' setup commands added. What changes there is the sidecars' doing.
	setUp pathSet
}

// startOf makes the start for a fixture, or for the repository, when the first take needs it.
func (c *Checkout) startOf(ctx context.Context, fixture, workDir string) (*start, error) {
	c.mu.Lock()
	key := [2]string{fixture, workDir}
	if c.starts[key] == nil {
		dir := filepath.Join(c.temp.Path, fmt.Sprint("start-", len(c.starts)))
		c.starts[key] = sync.OnceValues(func() (*start, error) { return c.makeStart(ctx, fixture, workDir, dir) })
	}
	once := c.starts[key]
	c.mu.Unlock()
	return once()
}

func (c *Checkout) makeStart(ctx context.Context, fixture, workDir, dir string) (*start, error) {
	s := &start{fixture: fixture, files: c.files}
	var err error
	switch {
	case fixture != "":
		s.original = dir
		err = c.copyFixture(fixture, dir)
	case !c.HasView():
		s.original = dir
		err = c.copyRepository(dir)
	}
	if err != nil {
		return nil, fmt.Errorf("copy the workspace: %w", err)
	}
	if !slices.ContainsFunc(c.Sidecars, func(s suite.Sidecar) bool { return s.Setup != nil }) {
		return s, nil
	}
	return c.setUp(ctx, s, workDir, dir+"-set-up")
}

// copyFixture takes the side's own fixture. The base gets the change's only if it has none.
func (c *Checkout) copyFixture(fixture, to string) error {
	from, err := realPath(filepath.Join(c.sideRoot(), fixture))
	if err != nil || !filepath.IsLocal(fixture) {
		from, err = realPath(filepath.Join(c.root, fixture))
	}
	if err != nil {
		return err
	}
	skip := pathSet{}
	for _, hidden := range append(slices.Clone(c.SuiteFiles), c.temp.Path, c.temp.LockFile()) {
		if !filepath.IsAbs(hidden) {
			hidden = filepath.Join(c.sideRoot(), c.prefix, hidden)
		}
		if path, inside := below(from, hidden); inside {
			skip[path] = true
		}
	}
	if !isFolder(filepath.Join(from, ".git")) {
		skip[".git"] = true // a submodule's points at the real repository
	}
	return copier{from: from, to: to, skip: skip}.run()
}

// copyRepository copies the side's files and its .git, which borrows the real repository's objects.
func (c *Checkout) copyRepository(to string) error {
	files := tree{layers: c.files.layers, hide: append(slices.Clone(c.files.hide), ".git")}
	if err := flatten(files, to, c.shared); err != nil {
		return err
	}
	if c.gitFiles.layers == nil {
		return nil
	}
	gitFolder := filepath.Join(to, ".git")
	gitFiles := tree{layers: c.gitFiles.layers, hide: append(slices.Clone(c.gitFiles.hide), "objects", "lfs")}
	if err := flatten(gitFiles, gitFolder, nil); err != nil {
		return err
	}
	objects := filepath.Join(c.gitFiles.layers[1], "objects")
	if err := appendLines(filepath.Join(gitFolder, "objects", "info", "alternates"), objects); err != nil {
		return err
	}
	var links []string // a pattern such as "node_modules/" does not match a link
	for _, path := range c.shared {
		links = append(links, "/"+filepath.ToSlash(path))
	}
	return appendLines(filepath.Join(gitFolder, "info", "exclude"), links...)
}

func appendLines(path string, lines ...string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	text, _ := os.ReadFile(path) // it may be new
	for _, line := range lines {
		text = fmt.Appendf(text, "\n%s\n", line)
	}
	return os.WriteFile(path, text, 0o644)
}

// view plans the file system of one take. The side's files always cover the checkout's own path too, so that
// nothing reaches the real one: not a recorded absolute path, and not an editable install.
func (c *Checkout) view(s *start) *sandbox.View {
	roots := []string{Path}
	if s.fixture != "" {
		roots = []string{checkoutPath}
	}
	if !isBelow(Path, c.root) && !isBelow(checkoutPath, c.root) {
		roots = slices.Insert(roots, 0, c.root)
	}
	if c.home != "" && isBelow(c.home, c.root) {
		roots = append(roots, inHome(c.home, c.root))
	}
	view := &sandbox.View{Mounts: slices.Clone(c.machine), NotRoot: len(c.Sidecars) > 0}
	if s.fixture == "" {
		view.Mounts = append(view.Mounts, s.files.mount(afterMount, roots...), s.files.mount(beforeMount))
	} else {
		fixture := sandbox.Mount{Name: afterMount, Targets: []string{Path}}
		view.Mounts = append(view.Mounts, s.files.mount("", roots...), fixture)
	}
	if c.gitFiles.layers != nil {
		var targets []string
		for _, root := range roots {
			targets = append(targets, filepath.Join(root, ".git"))
		}
		view.Mounts = append(view.Mounts, c.gitFiles.mount("", targets...))
	}
	for _, sidecar := range c.Sidecars {
		if sidecar.Port != 0 {
			view.Ports = append(view.Ports, sidecar.Port)
		}
	}
	return view
}
