package workspace

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/retake/retake/suite/git"
)

// readRepository learns from git what the side's tree holds, and gives it a .git of its own.
func (c *Checkout) readRepository(ctx context.Context) error {
	ignored, err := listFiles(ctx, c.git(c.root), "--others", "--ignored", "--exclude-standard", "--directory")
	if err != nil {
		return err
	}
	if err := c.makeGitFolder(ctx); err != nil {
		return err
	}
	if c.BaseDir != "" {
		if err := c.hideChange(ctx, ignored); err != nil {
			return err
		}
	}
	for _, path := range ignored {
		if isFolder(filepath.Join(c.root, path)) && (c.isInstalled(path) || c.isBuilt(path)) {
			c.shared = append(c.shared, path)
		}
	}
	return c.ignores.read(ctx, c.git(c.sideRoot()))
}

// listFiles returns what "git ls-files" lists, as paths of this system.
func listFiles(ctx context.Context, repo git.Repo, args ...string) ([]string, error) {
	out, err := repo.Run(ctx, append([]string{"ls-files", "-z"}, args...)...)
	var paths []string
	for _, path := range splitNUL(out) {
		paths = append(paths, filepath.Clean(filepath.FromSlash(path)))
	}
	return paths, err
}

func splitNUL(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == 0 })
}

// hideChange leaves the base only those of the checkout's files that git ignores and that were not built from the
// change. A base that ran the change's code would miss whenever the change does, and so excuse anything.
func (c *Checkout) hideChange(ctx context.Context, ignored []string) error {
	paths, err := listFiles(ctx, c.git(c.root), "--cached", "--others", "--exclude-standard")
	if err != nil {
		return err
	}
	for _, path := range ignored {
		if c.isBuilt(path) {
			paths = append(paths, path)
		}
		if c.isInstalled(path) {
			paths = append(paths, c.surplus(path)...)
		}
	}
	hidden := map[string]bool{}
	for _, path := range paths {
		if missing := firstMissing(c.sideRoot(), path); missing != "" {
			hidden[missing] = true
		}
	}
	c.files.hide = append(c.files.hide, slices.Sorted(maps.Keys(hidden))...)
	return nil
}

// surplus lists what a folder of the checkout holds beyond the base's own folder at that path, if the base has one.
// A view merges the two, so the base would find the change's packages, or parts of them, among those of its setup.
func (c *Checkout) surplus(dir string) []string {
	if !isFolder(filepath.Join(c.root, dir)) || !isFolder(filepath.Join(c.sideRoot(), dir)) {
		return nil
	}
	entries, _ := os.ReadDir(filepath.Join(c.root, dir)) // the base cannot read it either
	var paths []string
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		switch {
		case !exists(filepath.Join(c.sideRoot(), path)):
			paths = append(paths, path)
		case entry.IsDir():
			paths = append(paths, c.surplus(path)...)
		}
	}
	return paths
}

// firstMissing returns the shortest start of path that root does not hold, or "" if it holds all of it.
func firstMissing(root, path string) (missing string) {
	for ; path != "." && !exists(filepath.Join(root, path)); path = filepath.Dir(path) {
		missing = path
	}
	return missing
}

var (
	builtFolders = []string{
		"bin", "build", "dist", "gen", "generated", "lib", "obj", "out", "target", ".next", ".output", "__pycache__",
	}
	builtExtensions = []string{".js", ".mjs", ".cjs", ".py", ".pyc", ".jar", ".class", ".so", ".dll", ".exe", ".wasm"}
)

// isBuilt reports whether an ignored path looks like the output of a build.
func (c *Checkout) isBuilt(path string) bool {
	info, err := os.Lstat(filepath.Join(c.root, path))
	switch {
	case err != nil || c.isInstalled(path):
		return false
	case info.IsDir():
		return slices.Contains(builtFolders, info.Name())
	}
	return modeOf(info) == executableMode || slices.Contains(builtExtensions, filepath.Ext(path))
}

// isInstalled reports whether path lies in a folder of other people's packages.
func (c *Checkout) isInstalled(path string) bool {
	for ; path != "."; path = filepath.Dir(path) {
		if filepath.Base(path) == "node_modules" || exists(filepath.Join(c.root, path, "pyvenv.cfg")) {
			return true
		}
	}
	return false
}

// makeGitFolder makes a layer that turns the repository's shared git folder into the .git of this side alone:
// a worktree's .git is only a pointer, through which a commit would reach the real repository.
func (c *Checkout) makeGitFolder(ctx context.Context) error {
	repo := c.git(c.sideRoot())
	out, err := repo.Run(ctx, "rev-parse", "--path-format=absolute", "--git-dir", "--git-common-dir")
	if err != nil {
		return err
	}
	own, common, _ := strings.Cut(out, "\n")
	layer := filepath.Join(c.temp.Path, "git")
	c.gitFiles = tree{layers: []string{layer, common}, hide: []string{"worktrees", "index.lock"}}
	if err := os.Mkdir(layer, 0o755); err != nil {
		return err
	}
	for name, from := range map[string]string{"HEAD": own, "index": own, "config": common} {
		err := copyFile(filepath.Join(from, name), filepath.Join(layer, name))
		if err != nil && !errors.Is(err, fs.ErrNotExist) { // a new repository has no index
			return err
		}
	}
	// A bare repository's or a submodule's settings would put the work tree elsewhere. Unsetting fails if one is unset.
	for _, key := range []string{"core.bare", "core.worktree"} {
		_, _ = repo.Run(ctx, "config", "--file", filepath.Join(layer, "config"), "--unset", key)
	}
	return c.markHidden(ctx, repo, filepath.Join(layer, "index"))
}

// markHidden marks the hidden files in a copy of the index, so that git does not show them as deleted.
func (c *Checkout) markHidden(ctx context.Context, repo git.Repo, index string) error {
	tracked, err := listFiles(ctx, repo, "--cached")
	if err != nil {
		return err
	}
	hidden := setOf(c.files.hide)
	tracked = slices.DeleteFunc(tracked, func(path string) bool { return !hidden.covers(path) })
	if len(tracked) == 0 {
		return nil
	}
	repo.Input = filepath.ToSlash(strings.Join(tracked, "\x00")) + "\x00"
	repo.Env = append(repo.Env, "GIT_INDEX_FILE="+index)
	_, err = repo.Run(ctx, "-c", "core.splitIndex=false", "update-index", "--skip-worktree", "-z", "--stdin")
	return err
}

// A pathSet holds relative paths.
type pathSet map[string]bool

func setOf(paths []string) pathSet {
	set := pathSet{}
	for _, path := range paths {
		set[path] = true
	}
	return set
}

// covers reports whether the set holds path or a folder above it.
func (s pathSet) covers(path string) bool {
	for ; path != "."; path = filepath.Dir(path) {
		if s[path] {
			return true
		}
	}
	return false
}

// collapse returns the hidden paths, with each folder under root that holds no other file in place of its entries.
func collapse(root string, hidden pathSet) []string {
	for grew := true; grew; {
		grew = false
		parents := pathSet{}
		for path := range hidden {
			parents[filepath.Dir(path)] = true
		}
		for dir := range parents {
			entries, err := os.ReadDir(filepath.Join(root, dir))
			isShown := func(entry fs.DirEntry) bool {
				path := filepath.Join(dir, entry.Name())
				return !hidden[path] && holdsAFile(filepath.Join(root, path))
			}
			if err == nil && dir != "." && !hidden[dir] && !slices.ContainsFunc(entries, isShown) {
				hidden[dir] = true
				grew = true
			}
		}
	}
	paths := slices.Sorted(maps.Keys(hidden))
	return slices.DeleteFunc(paths, func(path string) bool { return hidden.covers(filepath.Dir(path)) })
}

// holdsAFile reports whether path is a file, or a folder with one somewhere below it.
func holdsAFile(path string) bool {
	entries, err := os.ReadDir(path)
	return err != nil || slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		return !entry.IsDir() || holdsAFile(filepath.Join(path, entry.Name()))
	})
}

func isFolder(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}
