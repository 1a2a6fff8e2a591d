package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/retake/retake/runner/internal/sandbox"
	"github.com/retake/retake/suite/trace"
)

// What one take may write into a trace.
const (
	mostFiles   = 2000
	mostPatches = 8 << 20 // all patches together
	largestText = 1 << 20 // a larger file has no patch
	mostState   = 1 << 20 // for each state command
)

// Changes returns the files that the take has added, edited or deleted, without those that git ignores and other
// byproducts. The paths in recorded count even if git has since been told to ignore them.
//
// Past a limit, the error is a *Failure, and the list is cut. It then still says what became of each recorded path.
func (t *Take) Changes(ctx context.Context, recorded []string) ([]trace.FileChange, error) {
	touched, err := t.touched()
	if err != nil {
		return nil, fmt.Errorf("find the files that the take changed: %w", err)
	}
	wasRecorded := pathSet{}
	for _, path := range recorded {
		wasRecorded[filepath.Join(t.workDir, filepath.FromSlash(path))] = true
	}
	var changes []trace.FileChange
	size := 0
	for _, path := range t.inOrderOfWeight(t.worthComparing(ctx, touched, wasRecorded), wasRecorded) {
		change, changed := t.compare(path)
		if !changed || ignoresItself(change) {
			continue
		}
		size += len(change.Patch)
		overLimit := len(changes) >= mostFiles || size > mostPatches
		if overLimit && !wasRecorded[path] {
			err = tooManyChanges(change.Path)
			break
		}
		changes = append(changes, change)
	}
	slices.SortFunc(changes, func(a, b trace.FileChange) int { return strings.Compare(a.Path, b.Path) })
	return changes, err
}

func tooManyChanges(at string) *Failure {
	return &Failure{
		Reason: fmt.Sprintf("the take changed more than fits in a trace, which is %d files or %d MiB of diffs "+
			"(the limit was reached at %q)", mostFiles, mostPatches>>20, at),
		Next: "add what the agent generates to .gitignore",
	}
}

// worthComparing leaves out the paths that do not count, before any content is read.
func (t *Take) worthComparing(ctx context.Context, paths []string, wasRecorded pathSet) []string {
	paths = slices.DeleteFunc(paths, func(path string) bool {
		return t.start.setUp.covers(path) || (!isFile(t.before, path) && !isFile(t.after, path))
	})
	inRepository := func(path string) string { return filepath.Join(t.start.fixture, path) }
	asked := make([]string, len(paths))
	for i, path := range paths {
		asked[i] = inRepository(path)
	}
	if t.start.fixture != "" {
		asked = append(asked, t.start.fixture)
	}
	ignored := t.checkout.ignores.among(ctx, asked)
	wholeFixture := ignored[t.start.fixture] // its files are compared all the same
	return slices.DeleteFunc(paths, func(path string) bool {
		return ignored[inRepository(path)] && !wholeFixture && !wasRecorded[path]
	})
}

// inOrderOfWeight puts first what must survive a cut: the recorded paths, then the files that were there before.
func (t *Take) inOrderOfWeight(paths []string, wasRecorded pathSet) []string {
	var recorded, old, added []string
	for _, path := range paths {
		switch {
		case wasRecorded[path]:
			recorded = append(recorded, path)
		case isFile(t.before, path):
			old = append(old, path)
		default:
			added = append(added, path)
		}
	}
	return slices.Concat(recorded, old, added)
}

// touched returns, sorted, every path below the workspace's top that may have changed, apart from byproducts.
// For a view, it reads only what was written.
func (t *Take) touched() ([]string, error) {
	paths := pathSet{}
	add := func(path string, _ fs.DirEntry) error {
		paths[path] = true
		return nil
	}
	var err error
	if t.start.original != "" {
		err = errors.Join(walk(t.before, ".", add), walk(t.after, ".", add))
	} else {
		written := t.box.Written(afterMount)
		err = walk(written, ".", func(path string, entry fs.DirEntry) error {
			paths[path] = true
			onlyAddsTo := entry.IsDir() && !sandbox.ReplacesFolder(filepath.Join(written, path))
			if onlyAddsTo || !isFolder(filepath.Join(t.before, path)) {
				return nil
			}
			return walk(t.before, path, add)
		})
	}
	return slices.Sorted(maps.Keys(paths)), err
}

// walk visits what lies at and below path in root, with paths relative to root, and leaves out byproducts.
func walk(root, path string, visit func(path string, entry fs.DirEntry) error) error {
	return filepath.WalkDir(filepath.Join(root, path), func(full string, entry fs.DirEntry, err error) error {
		if err != nil {
			if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) { // a sidecar may still be at work
				return nil
			}
			return err
		}
		path, _ := below(root, full)
		switch {
		case path == ".":
			return nil
		case !isByproduct(entry.Name()):
			return visit(path, entry)
		case entry.IsDir():
			return fs.SkipDir
		}
		return nil
	})
}

// statFile describes a file or a link in root. It returns nil for anything else, and for a path that leads through
// a link, since what lies there is not the workspace's.
func statFile(root, path string) fs.FileInfo {
	info, err := os.Lstat(filepath.Join(root, path))
	if err != nil || (!info.Mode().IsRegular() && info.Mode().Type() != fs.ModeSymlink) {
		return nil
	}
	for dir := filepath.Dir(path); dir != "."; dir = filepath.Dir(dir) {
		if !isFolder(filepath.Join(root, dir)) {
			return nil
		}
	}
	return info
}

func isFile(root, path string) bool { return statFile(root, path) != nil }
