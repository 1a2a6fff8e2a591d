package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/git"
)

// allLockFiles is git's pathspec for the lock file of every suite in the repository.
const allLockFiles = ":(top)*" + suite.LockName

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
	repo := git.Repo{Dir: dir, Timeout: requestTimeout} // a partial clone fetches what git reads
	if err := h.read(ctx, repo, since); err != nil {
		return nil, fmt.Errorf("prune needs git to see which traces other branches name: %w", err)
	}
	return h, nil
}

func (h *history) read(ctx context.Context, repo git.Repo, since time.Time) error {
	shallow, err := repo.Run(ctx, "rev-parse", "--is-shallow-repository")
	if err != nil {
		return err
	}
	h.shallow = shallow == "true"

	branches, err := repo.Run(ctx, "for-each-ref", "--format=%(refname)", "refs/heads", "refs/remotes")
	if err != nil {
		return err
	}
	const branchesAtOnce = 100 // to stay within the length of a command line
	for batch := range slices.Chunk(strings.Fields(branches), branchesAtOnce) {
		if err := h.readHolders(ctx, repo, batch...); err != nil {
			return err
		}
	}
	if err := h.readHolders(ctx, repo, "--untracked"); err != nil {
		return err
	}
	return h.readCommits(ctx, repo, since)
}

// readHolders notes the digests in the lock files of some branches, or of the working copy for "--untracked".
func (h *history) readHolders(ctx context.Context, repo git.Repo, where ...string) error {
	grep := []string{"grep", "--no-color", "--text", "--full-name", "-oEe", "^sha256:[0-9a-f]{64}"}
	found, err := repo.Run(ctx, slices.Concat(grep, where, []string{"--", allLockFiles})...)
	if err != nil && !errors.Is(err, git.ErrNotFound) {
		return err
	}
	branchName := strings.NewReplacer("refs/heads/", "branch ", "refs/remotes/", "branch ")
	for line := range strings.Lines(found) {
		holder, _, _ := strings.Cut(line, ":")
		digest := strings.TrimSpace(line[strings.LastIndexByte(line, ':')+1:])
		if h.holders[digest] == "" {
			h.holders[digest] = branchName.Replace(holder)
		}
	}
	return nil
}

// readCommits notes when each digest last entered or left a lock file.
func (h *history) readCommits(ctx context.Context, repo git.Repo, since time.Time) error {
	// -m shows a merge's own changes, so a trace leaves on the day that its removal is merged.
	log, err := repo.Run(ctx, "-c", "log.diffMerges=separate", "log", "--all", "--full-history", "-m",
		"--patch", "--unified=0", "--text", "--no-color", "--no-ext-diff", "--no-textconv", "--no-show-signature",
		"--format=commit %ct", fmt.Sprintf("--max-age=%d", max(since.Unix(), 0)), "--", allLockFiles)
	if err != nil {
		return err
	}
	var committed time.Time
	for line := range strings.Lines(log) {
		if text, ok := strings.CutPrefix(line, "commit "); ok {
			seconds, _ := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
			committed = time.Unix(seconds, 0)
			continue
		}
		entry, isEntry := strings.CutPrefix(line[1:], "sha256:") // after the patch's + or -
		digest, _, _ := strings.Cut(entry, " ")
		if isEntry && committed.After(h.touched[digest]) {
			h.touched[digest] = committed
		}
	}
	return nil
}

func inRepository(dir string) bool {
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	for {
		if _, err := os.Stat(filepath.Join(dir, ".git")); err == nil {
			return true
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			return false
		}
		dir = parent
	}
}
