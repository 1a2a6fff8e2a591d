package suite

import (
	"errors"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// globOf returns the glob that a case's path stands for, or "" for one file.
func (s *Suite) globOf(name string) string {
	if _, stored := s.lock.Traces[name]; stored {
		return ""
	}
	info, err := os.Stat(s.Abs(name))
	onDisk := err == nil
	switch {
	case onDisk && !info.IsDir():
		return ""
	case !onDisk && strings.ContainsAny(name, "*?[{"):
		return name
	case onDisk, path.Ext(name) == "" && s.lock.holdsFolder(name):
		return path.Join(escapeGlob(name), "**/*.jsonl")
	}
	return ""
}

func escapeGlob(name string) string {
	return strings.NewReplacer("*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`).Replace(name)
}

// glob returns the matching files on the disk and in the lock, sorted.
func (s *Suite) glob(pattern string) ([]string, error) {
	if !doublestar.ValidatePattern(pattern) {
		return nil, errors.New("a bracket or a brace is not closed")
	}
	base, rest := doublestar.SplitPattern(pattern)
	found := map[string]bool{}
	if _, err := os.Lstat(s.Abs(base)); !os.IsNotExist(err) {
		// A folder that cannot be read is an error: passing over it would shrink the suite.
		names, err := doublestar.Glob(os.DirFS(s.Abs(base)), rest, doublestar.WithFilesOnly(),
			doublestar.WithNoFollow(), doublestar.WithNoHidden(), doublestar.WithFailOnIOErrors())
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			if visible(rest, name) {
				found[path.Join(base, name)] = true
			}
		}
	}
	for stored := range s.lock.Traces {
		if globMatches(pattern, stored) {
			found[stored] = true
		}
	}
	return slices.Sorted(maps.Keys(found)), nil
}

// globMatches reports whether glob would find the file if it existed.
func globMatches(pattern, file string) bool {
	base, rest := doublestar.SplitPattern(pattern)
	name := file
	below := true
	if base != "." {
		name, below = strings.CutPrefix(file, strings.TrimSuffix(base, "/")+"/")
	}
	return below && filepath.IsLocal(name) && visible(rest, name) && doublestar.MatchUnvalidated(rest, name)
}

// visible hides dot files, such as the scratch folder and macOS's "._" files,
// from a pattern that does not spell the dot.
func visible(pattern, name string) bool {
	return !strings.Contains("/"+name, "/.") || strings.Contains("/"+pattern, "/.")
}
