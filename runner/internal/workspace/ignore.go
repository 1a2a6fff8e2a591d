package workspace

import (
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/retake/retake/suite/git"
	"github.com/retake/retake/suite/trace"
)

// byproducts are the names of files and folders that tools leave behind, whether or not a repository ignores them.
var byproducts = []string{
	".git", ".retake", ".DS_Store", "node_modules", "__pycache__", "*.pyc", "*.egg-info", ".venv", ".coverage",
	".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".tox", ".aider*",
	"*.db-journal", "*.db-wal", "*.db-shm", "*.sqlite*-journal", "*.sqlite*-wal", "*.sqlite*-shm",
}

func isByproduct(name string) bool {
	return slices.ContainsFunc(byproducts, func(pattern string) bool {
		matched, _ := filepath.Match(pattern, name) // the patterns are valid
		return matched
	})
}

// ignoresItself reports whether a change adds a .gitignore that lists itself. A tool writes one into a folder of its
// own if it is missing, which it is in each fresh clone, and git never shows it.
func ignoresItself(change trace.FileChange) bool {
	if change.Op != trace.FileAdded || path.Base(change.Path) != ".gitignore" {
		return false
	}
	lines := strings.Split(change.Patch, "\n")
	return slices.Contains(lines, "+.gitignore") || slices.Contains(lines, "+*")
}

// noPersonalRules is a git setting that leaves out a user's own ignore file, which other machines lack.
const noPersonalRules = "core.excludesFile=" + os.DevNull

// ignores says which paths git ignores, by the rules as they were before any take.
type ignores struct {
	// repo is nil outside a repository.
	repo *git.Repo

	mu    sync.Mutex
	known map[string]bool // by path below the repository's top
}

func (ig *ignores) read(ctx context.Context, repo git.Repo) error {
	ig.repo = &repo
	// A tracked file is never ignored. Knowing these spares each later call the reading of the index.
	out, err := repo.Run(ctx, "-c", noPersonalRules, "ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
	for _, path := range splitNUL(out) {
		ig.known[filepath.FromSlash(path)] = false
	}
	return err
}

// among returns those of the paths that git ignores.
func (ig *ignores) among(ctx context.Context, paths []string) pathSet {
	ignored := pathSet{}
	if ig.repo == nil {
		return ignored
	}
	ig.mu.Lock()
	defer ig.mu.Unlock()
	ig.ask(ctx, paths)
	for _, path := range paths {
		ignored[path] = ig.known[path]
	}
	return ignored
}

// ask fills in the paths that are not known yet. If git cannot tell, they count as not ignored, and so are shown.
func (ig *ignores) ask(ctx context.Context, paths []string) {
	var unknown []string
	var input strings.Builder
	for _, path := range paths {
		if _, known := ig.known[path]; !known && filepath.IsLocal(path) {
			unknown = append(unknown, path)
			input.WriteString("./" + filepath.ToSlash(path) + "\x00") // a leading colon would be magic
		}
	}
	if unknown == nil {
		return
	}
	repo := *ig.repo
	repo.Input = input.String()
	out, err := repo.Run(ctx, "-c", noPersonalRules, "check-ignore", "--no-index", "-z", "--stdin")
	if err != nil && !errors.Is(err, git.ErrNotFound) {
		return
	}
	for _, path := range unknown {
		ig.known[path] = false
	}
	for _, path := range splitNUL(out) {
		ig.known[filepath.Clean(filepath.FromSlash(path))] = true
	}
}
