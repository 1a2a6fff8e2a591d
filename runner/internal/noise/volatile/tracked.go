package volatile

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/retake/retake/suite/git"
)

// Tracked returns a function for Rules.Tracked that searches the repository
// around dir, or dir itself where there is no repository. Traces and the folder
// skip are left out: they hold what runs produced, not what someone wrote. The
// files are read once, when first needed.
func Tracked(dir, skip string) func(value string) bool {
	text := sync.OnceValue(func() []byte {
		if lines, err := grep(dir, skip); err == nil {
			return lines
		}
		return walk(dir, skip)
	})
	return func(value string) bool { return holds(text(), value) }
}

// holds finds value as a whole. A date that only starts a timestamp, as in a
// log or an earlier report, was not written by anyone.
func holds(text []byte, value string) bool {
	for {
		_, rest, found := bytes.Cut(text, []byte(value))
		if !found {
			return false
		}
		if strings.Contains(value, ":") || !startsWithClock(rest) {
			return true
		}
		text = rest
	}
}

// startsWithClock reports whether text begins like "T12:" or " 12:".
func startsWithClock(text []byte) bool {
	return len(text) > 3 && (text[0] == 'T' || text[0] == ' ') && text[3] == ':'
}

// grep returns the lines that could hold a date or a UUID, from files that git
// tracks or would track.
func grep(dir, skip string) ([]byte, error) {
	const yearOrUUID = "[0-9]{4}|[0-9a-fA-F]{8}-"
	args := []string{"grep", "--untracked", "--no-color", "-IhE", yearOrUUID, "--", ":/", ":(top,exclude)*.jsonl"}
	if skip != "" {
		args = append(args, ":(exclude,literal)"+skip)
	}
	lines, err := git.Repo{Dir: dir}.Run(context.Background(), args...)
	if errors.Is(err, git.ErrNotFound) {
		return nil, nil // no line matched
	}
	return []byte(lines), err
}

// walk returns the text of the files under dir, for a folder that is not in a repository.
func walk(dir, skip string) []byte {
	const largestFile, mostText = 1 << 20, 64 << 20
	var text []byte
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || path == dir:
		case len(text) > mostText:
			return fs.SkipAll
		case entry.IsDir():
			name := entry.Name()
			hiddenOrInstalled := name[0] == '.' || name == "node_modules" || name == "venv"
			if hiddenOrInstalled || path == skip {
				return fs.SkipDir
			}
		case entry.Type().IsRegular() && !strings.HasSuffix(path, ".jsonl"):
			if info, err := entry.Info(); err == nil && info.Size() <= largestFile {
				data, _ := os.ReadFile(path) // what cannot be read cannot reach the agent either
				text = append(append(text, data...), '\n')
			}
		}
		return nil
	})
	return text
}
