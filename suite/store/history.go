package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/retake/retake/suite"
)

// A history is what git knows of the lock files in a repository, those of other suites too.
type history struct {
	// holders has, by digest, a branch or a working copy whose lock file names it.
	holders map[string]string
	// touched has, by digest, the time of the last commit that added or removed it.
	touched map[string]time.Time
	// shallow says that branches and commits may be missing.
	shallow bool
}

// readHistory reads the commits since the given time. Outside a repository the history is empty.
func readHistory(ctx context.Context, dir string, since time.Time) (*history, error) {
	h := &history{holders: map[string]string{}, touched: map[string]time.Time{}}
	if !inRepository(dir) {
		return h, nil
	}
	const locks = ":(top)*" + suite.LockName
	shallow, err := git(ctx, dir, "rev-parse", "--is-shallow-repository")
	if err != nil {
		return nil, err
	}
	h.shallow = strings.TrimSpace(shallow) == "true"
	refs, err := git(ctx, dir, "for-each-ref", "--format=%(refname)", "refs/heads", "refs/remotes")
	if err != nil {
		return nil, err
	}
	const refsAtOnce = 100 // to stay within the length of a command line
	for _, where := range append(slices.Collect(slices.Chunk(strings.Fields(refs), refsAtOnce)), []string{"--untracked"}) {
		found, err := git(ctx, dir, slices.Concat([]string{"grep", "--no-color", "--text", "--full-name", "-oEe", "^sha256:[0-9a-f]{64}"}, where, []string{"--", locks})...)
		if err != nil {
			return nil, err
		}
		for line := range strings.Lines(found) {
			holder, _, _ := strings.Cut(line, ":")
			if digest := strings.TrimSpace(line[strings.LastIndexByte(line, ':')+1:]); h.holders[digest] == "" {
				h.holders[digest] = strings.NewReplacer("refs/heads/", "branch ", "refs/remotes/", "branch ").Replace(holder)
			}
		}
	}
	// -m shows a merge's own changes, so a trace leaves on the day that its removal is merged.
	log, err := git(ctx, dir, "-c", "log.diffMerges=separate", "log", "--all", "--full-history", "-m", "--patch", "--unified=0", "--text", "--no-color", "--no-ext-diff",
		"--no-textconv", "--no-show-signature", "--format=commit %ct", fmt.Sprintf("--max-age=%d", max(since.Unix(), 0)), "--", locks)
	if err != nil {
		return nil, err
	}
	var when time.Time
	for line := range strings.Lines(log) {
		if seconds, ok := strings.CutPrefix(line, "commit "); ok {
			n, _ := strconv.ParseInt(strings.TrimSpace(seconds), 10, 64)
			when = time.Unix(n, 0)
		} else if rest, ok := strings.CutPrefix(line[1:], "sha256:"); ok {
			if digest, _, _ := strings.Cut(rest, " "); when.After(h.touched[digest]) {
				h.touched[digest] = when
			}
		}
	}
	return h, nil
}

func inRepository(dir string) bool {
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	for ; ; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, ".git")); err == nil {
			return true
		} else if filepath.Dir(dir) == dir {
			return false
		}
	}
}

// git is bounded and never prompts, since in a partial clone it fetches what it reads.
func git(ctx context.Context, dir string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, "git", args...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Stderr, cmd.WaitDelay = dir, &stderr, time.Second
	cmd.Env = append(cmd.Environ(), "GIT_TERMINAL_PROMPT=0")
	out, err := cmd.Output()
	if ctx.Err() != nil {
		err = ctx.Err()
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && args[0] == "grep" && exit.ExitCode() == 1 && stderr.Len() == 0 {
		return "", nil // no match
	} else if err != nil {
		return "", fmt.Errorf("prune needs git to see which traces other branches name: %w\n%s", err, bytes.TrimSpace(stderr.Bytes()))
	}
	return string(out), nil
}
