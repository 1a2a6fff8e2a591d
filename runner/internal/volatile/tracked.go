package volatile

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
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
		_, rest, ok := bytes.Cut(text, []byte(value))
		timed := len(rest) > 3 && (rest[0] == 'T' || rest[0] == ' ') && rest[3] == ':' && !strings.Contains(value, ":")
		if text = rest; !ok || !timed {
			return ok
		}
	}
}

// grep returns the lines that could hold a date or a UUID, from files that git
// tracks or would track.
func grep(dir, skip string) ([]byte, error) {
	args := []string{"grep", "--untracked", "--no-color", "-IhE", "[0-9]{4}|[0-9a-fA-F]{8}-", "--", ":/", ":(top,exclude)*.jsonl"}
	if skip != "" {
		args = append(args, ":(exclude,literal)"+skip)
	}
	cmd := exec.Command("git", args...)
	cmd.Dir = dir
	lines, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 {
		return nil, nil // no line matched
	}
	return lines, err
}

func walk(dir, skip string) []byte {
	const largestFile, mostText = 1 << 20, 64 << 20
	var text []byte
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || path == dir:
		case len(text) > mostText:
			return fs.SkipAll
		case entry.IsDir():
			if name := entry.Name(); name[0] == '.' || name == "node_modules" || name == "venv" || path == skip {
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
