package workspace

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/retake/retake/suite/git"
)

// A Watch notices what takes that have no workspace do to the files of a checkout.
type Watch struct {
	// Dir is the manifest's folder, and Skip lists the paths from there that Retake itself writes.
	Dir  string
	Skip []string
	// WithIgnored makes the files that git ignores count too, but for logs.
	WithIgnored bool

	before map[string]stamp
}

// A stamp changes when its file does. The zero value is a file that does not exist.
type stamp struct {
	size    int64
	changed time.Time
}

// Start notes the files as they are now.
func (w *Watch) Start(ctx context.Context) { w.before = w.stamps(ctx) }

// Changed returns the files that have changed since Start, as sorted paths from Dir.
func (w *Watch) Changed(ctx context.Context) []string {
	now := w.stamps(ctx)
	changed := pathSet{}
	for _, stamps := range []map[string]stamp{w.before, now} {
		for path := range stamps {
			old, wasListed := w.before[path]
			new, isListed := now[path]
			if wasListed != isListed || old.size != new.size || !old.changed.Equal(new.changed) {
				changed[filepath.ToSlash(path)] = true
			}
		}
	}
	if ctx.Err() != nil {
		return nil // git was cut short, so the lists differ by chance
	}
	return slices.Sorted(maps.Keys(changed))
}

// stamps describes the files that may differ from the last commit, or all files outside a repository.
func (w *Watch) stamps(ctx context.Context) map[string]stamp {
	paths, err := w.uncommitted(ctx)
	if err != nil {
		paths = w.everyFile()
	}
	skip := pathSet{}
	for _, path := range w.Skip {
		skip[filepath.Clean(filepath.FromSlash(path))] = true
	}
	stamps := map[string]stamp{}
	for _, path := range paths {
		inByproduct := slices.ContainsFunc(strings.Split(filepath.ToSlash(path), "/"), isByproduct)
		if inByproduct || skip.covers(path) || (w.WithIgnored && filepath.Ext(path) == ".log") {
			continue
		}
		info, err := os.Lstat(filepath.Join(w.Dir, path))
		switch {
		case err != nil:
			stamps[path] = stamp{}
		case !isOwnOutput(info):
			stamps[path] = stamp{info.Size(), info.ModTime()}
		}
	}
	return stamps
}

func (w *Watch) uncommitted(ctx context.Context) ([]string, error) {
	repo := git.Repo{Dir: w.Dir}
	prefix, err := repo.Run(ctx, "rev-parse", "--show-prefix")
	if err != nil {
		return nil, err
	}
	args := []string{"--no-optional-locks", "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all"}
	if w.WithIgnored {
		args = append(args, "--ignored=matching")
	}
	out, err := repo.Run(ctx, args...)
	var paths []string
	for _, entry := range splitNUL(out) { // like " M src/calc.py"
		path, _ := below(filepath.Clean(filepath.FromSlash(prefix)), filepath.FromSlash(entry[3:]))
		paths = append(paths, path)
	}
	return paths, err
}

func (w *Watch) everyFile() (paths []string) {
	const most = 50_000
	// A folder that cannot be walked has no changes to show.
	_ = walk(w.Dir, ".", func(path string, entry fs.DirEntry) error {
		if len(paths) == most {
			return fs.SkipAll
		}
		if !entry.IsDir() {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

// isOwnOutput reports whether this process's own output is redirected to the file.
func isOwnOutput(info fs.FileInfo) bool {
	return slices.ContainsFunc([]*os.File{os.Stdout, os.Stderr}, func(stream *os.File) bool {
		own, err := stream.Stat()
		return err == nil && os.SameFile(own, info)
	})
}
