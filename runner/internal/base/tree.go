package base

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/retake/retake/runner/internal/waiting"
	"github.com/retake/retake/suite/git"
)

// keepPointers stops Git LFS from downloading every file of a commit.
const keepPointers = "GIT_LFS_SKIP_SMUDGE=1"

// A tree is one commit's files in a folder of their own. The base is one tree, with another for each submodule.
type tree struct {
	// source is the checkout, under test, of the repository that has the commit.
	source string
	commit string
	dir    string
}

// addTree checks a tree out, with Git LFS files as pointers. A sparse checkout's patterns apply to it too.
func (c *Checkout) addTree(ctx context.Context, t tree) error {
	defer waiting.For(ctx, "the base's checkout")()
	gitDir, err := c.git(ctx, t.source, "rev-parse", "--git-common-dir")
	if err != nil {
		return err
	}
	if !filepath.IsAbs(gitDir) {
		gitDir = filepath.Join(t.source, gitDir)
	}
	if !isWritable(gitDir) {
		return c.borrowTree(ctx, t, gitDir)
	}
	c.worktrees = append(c.worktrees, t)
	_, err = c.repo(t.source, keepPointers).Run(ctx, "worktree", "add", "--quiet", "--detach", t.dir, t.commit)
	return err
}

func isWritable(dir string) bool {
	probe, err := os.MkdirTemp(dir, "retake-")
	return err == nil && os.Remove(probe) == nil
}

// borrowTree checks a tree out from a repository that cannot be written, in a new one that reads its objects.
func (c *Checkout) borrowTree(ctx context.Context, t tree, gitDir string) error {
	if _, err := c.git(ctx, t.dir, "init", "--quiet"); err != nil {
		return err
	}
	alternates := filepath.Join(t.dir, ".git", "objects", "info", "alternates")
	if err := os.WriteFile(alternates, []byte(filepath.Join(gitDir, "objects")+"\n"), 0o644); err != nil {
		return err
	}
	if _, err := c.git(ctx, t.dir, "config", "lfs.storage", filepath.Join(gitDir, "lfs")); err != nil {
		return err
	}
	_, err := c.repo(t.dir, keepPointers).Run(ctx, "read-tree", "--reset", "-u", t.commit)
	return err
}

// complete gives a tree what a plain checkout leaves out: its Git LFS files and
// its submodules. A base without them would miss as a harmful change to them does,
// and so excuse it. What the checkout under test leaves out stays out of the base too.
func (c *Checkout) complete(ctx context.Context, t tree) error {
	defer waiting.For(ctx, "the base's checkout")()
	if err := c.fetchLFS(ctx, t); err != nil {
		return fmt.Errorf("its Git LFS files cannot be fetched: %w", err)
	}
	entries, err := c.git(ctx, t.dir, "ls-tree", "-r", "-z", t.commit)
	if err != nil {
		return err
	}
	for entry := range strings.SplitSeq(entries, "\x00") {
		link, isSubmodule := strings.CutPrefix(entry, "160000 commit ")
		if !isSubmodule {
			continue
		}
		commit, path, _ := strings.Cut(link, "\t")
		submodule := tree{source: filepath.Join(t.source, path), commit: commit, dir: filepath.Join(t.dir, path)}
		if err := c.addSubmodule(ctx, submodule); err != nil {
			return fmt.Errorf("its submodule %s cannot be checked out: %w", path, err)
		}
	}
	return nil
}

func (c *Checkout) addSubmodule(ctx context.Context, t tree) error {
	inSource, err := os.ReadDir(t.source)
	notInitialized := err == nil && len(inSource) == 0
	outsideSparseCheckout := !exists(t.dir)
	switch {
	case notInitialized, outsideSparseCheckout:
		return nil
	case !exists(filepath.Join(t.source, ".git")):
		return errors.New("this change removes or moves it")
	}
	if err := c.fetchCommit(ctx, t); err != nil {
		return err
	}
	if err := c.addTree(ctx, t); err != nil {
		return err
	}
	return c.complete(ctx, t)
}

// fetchCommit fetches a submodule's commit if it is absent, as it is from a job's shallow checkout.
func (c *Checkout) fetchCommit(ctx context.Context, t tree) error {
	if _, err := c.git(ctx, t.source, "cat-file", "-e", t.commit+"^{commit}"); err == nil {
		return nil
	}
	fetch := []string{"fetch", "--quiet", "--no-tags", "--no-recurse-submodules"}
	shallow, err := c.git(ctx, t.source, "rev-parse", "--is-shallow-repository")
	if err != nil {
		return err
	}
	if shallow == "true" { // a depth would cut a full clone's history
		fetch = append(fetch, "--depth=1")
	}
	_, err = c.git(ctx, t.source, append(fetch, "origin", t.commit)...)
	return err
}

// fetchLFS replaces a tree's Git LFS pointers by their files, but for those that the checkout under test has left too.
func (c *Checkout) fetchLFS(ctx context.Context, t tree) error {
	listed, err := c.git(ctx, t.dir, "ls-files", "-z", "--", ":(attr:filter=lfs)")
	if err != nil {
		return err
	}
	files := slices.DeleteFunc(strings.Split(listed, "\x00"), func(file string) bool {
		return !isLFSPointer(filepath.Join(t.dir, file)) || isLFSPointer(filepath.Join(t.source, file))
	})
	for _, file := range files {
		if err := os.Remove(filepath.Join(t.dir, file)); err != nil {
			return err
		}
	}
	checkOut := []string{
		"-c", "filter.lfs.process=git-lfs filter-process", "-c", "filter.lfs.required=true", "checkout-index", "--",
	}
	for some := range slices.Chunk(files, 100) { // a command line is bounded
		if _, err := c.repo(t.dir, "GIT_LFS_SKIP_SMUDGE=0").Run(ctx, slices.Concat(checkOut, some)...); err != nil {
			return err
		}
	}
	for _, file := range files {
		if isLFSPointer(filepath.Join(t.dir, file)) {
			return fmt.Errorf("%s is still a pointer", file)
		}
	}
	return nil
}

func isLFSPointer(path string) bool {
	return strings.HasPrefix(readHead(path), "version https://git-lfs.github.com/spec/")
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// repo returns how git is run in dir, with more variables.
func (c *Checkout) repo(dir string, variables ...string) git.Repo {
	env := c.gitEnv
	if env == nil {
		env = (&exec.Cmd{}).Environ() // what git would inherit
	}
	return git.Repo{Dir: dir, Env: slices.Concat(env, variables), Timeout: gitLimit}
}

func (c *Checkout) git(ctx context.Context, dir string, args ...string) (string, error) {
	return c.repo(dir).Run(ctx, args...)
}
