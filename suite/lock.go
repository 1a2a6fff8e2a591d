package suite

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/retake/retake/suite/internal/wording"
	"github.com/retake/retake/suite/trace"
)

// LockName is the name of a lock file, or the end of it.
const LockName = "retake.lock"

const (
	lockVersion  = "1"
	maxLock      = 64 << 20 // bytes
	digestPrefix = "sha256:"
)

// A Lock lists the traces that a suite keeps in its store.
type Lock struct {
	// Suite names the suite's own part of the store. It is empty before the first push.
	Suite string
	// Traces holds the SHA-256 of each trace, in hex, by its path from the manifest.
	Traces map[string]string
}

// LockPath returns the path of the suite's lock file: retake.lock beside
// retake.yaml, and NAME.retake.lock beside NAME.yaml.
func (s *Suite) LockPath() string {
	name := filepath.Base(s.Path)
	if stem := strings.TrimSuffix(name, filepath.Ext(name)); stem != "retake" {
		return filepath.Join(s.Dir, stem+"."+LockName)
	}
	return filepath.Join(s.Dir, LockName)
}

// ReadLock reads a lock file. A missing one is empty.
func ReadLock(path string) (*Lock, error) {
	text, err := trace.ReadText(path, maxLock)
	if errors.Is(err, fs.ErrNotExist) {
		return &Lock{Traces: map[string]string{}}, nil
	}
	if err != nil {
		return nil, err
	}
	return parseLock(path, string(text))
}

func parseLock(path, text string) (*Lock, error) {
	lock := &Lock{Traces: map[string]string{}}
	number := 0
	versioned := false
	fail := func(format string, args ...any) (*Lock, error) {
		return nil, fmt.Errorf("%s:%d:1: %s", path, max(number, 1), fmt.Sprintf(format, args...))
	}
	for line := range strings.Lines(text) {
		number++
		line = strings.TrimRight(line, "\r\n")
		word, rest, _ := strings.Cut(line, " ")
		digest, isTrace := strings.CutPrefix(word, digestPrefix)
		switch {
		case strings.TrimSpace(line) == "" || line[0] == '#':
		case word == "<<<<<<<":
			return fail(`the file holds a merge conflict; keep one line for each trace, then run "retake store pull"`)
		case word == "version" && rest != lockVersion:
			return fail("this release reads lock files of version %s, not %s; install a newer Retake",
				lockVersion, wording.Quote(rest))
		case word == "version":
			versioned = true
		case word == "suite" && lock.Suite == "" && isHex(rest, 16):
			lock.Suite = rest
		case !isTrace || !isHex(digest, 64) || !lockable(rest):
			return fail(`%s is not "sha256:DIGEST PATH"; restore the file from git`, wording.Quote(line))
		case lock.Traces[rest] != "" && lock.Traces[rest] != digest:
			return fail("%s is listed twice; keep one line", wording.Quote(rest))
		default:
			lock.Traces[rest] = digest
		}
	}
	if !versioned || lock.Suite == "" {
		number = 1
		return fail(`the "version" or the "suite" line is missing; restore the file from git`)
	}
	return lock, nil
}

func isHex(s string, length int) bool {
	return len(s) == length && strings.Trim(s, "0123456789abcdef") == ""
}

// lockable reports whether a path fits on a line of a lock file, and has only that spelling.
func lockable(path string) bool {
	return path != "." && path == cleanPath(path) && !hasControl(path)
}

// Write replaces the lock file at path. A trace is one line, sorted by path,
// so that git merges what two branches add.
func (l *Lock) Write(path string) error {
	var out bytes.Buffer
	fmt.Fprintf(&out, "# Written by \"retake store push\". Commit it.\nversion %s\nsuite %s\n\n", lockVersion, l.Suite)
	for _, file := range slices.Sorted(maps.Keys(l.Traces)) {
		if !lockable(file) {
			return fmt.Errorf("%s cannot list %s; rename the file", path, wording.Quote(file))
		}
		fmt.Fprintf(&out, "%s%s %s\n", digestPrefix, l.Traces[file], file)
	}
	return trace.ReplaceFile(path, out.Bytes())
}

func (l *Lock) holdsFolder(name string) bool {
	for file := range l.Traces {
		if strings.HasPrefix(file, name+"/") {
			return true
		}
	}
	return false
}
