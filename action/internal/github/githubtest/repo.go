package githubtest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// A Repo is a git repository in a temporary folder.
type Repo struct {
	Dir string
	t   testing.TB
}

// GitEnv keeps git away from the machine's own settings.
var GitEnv = []string{
	"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1",
	"GIT_AUTHOR_NAME=Test", "GIT_AUTHOR_EMAIL=test@example.test",
	"GIT_COMMITTER_NAME=Test", "GIT_COMMITTER_EMAIL=test@example.test",
}

// NewRepo returns an empty repository on the branch main.
func NewRepo(t testing.TB) *Repo {
	t.Helper()
	Need(t, "git")
	r := &Repo{t.TempDir(), t}
	r.Git("init", "--quiet", "--initial-branch=main")
	return r
}

// Git runs a command that must succeed, and returns its output, trimmed.
func (r *Repo) Git(args ...string) string {
	r.t.Helper()
	var stderr strings.Builder
	cmd := exec.Command("git", args...)
	cmd.Dir = r.Dir
	cmd.Env = append(os.Environ(), GitEnv...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		r.t.Fatalf("git %s: %v\n%s", strings.Join(args, " "), err, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// Write creates or replaces a file.
func (r *Repo) Write(name, text string) {
	r.t.Helper()
	path := filepath.Join(r.Dir, filepath.FromSlash(name))
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		r.t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		r.t.Fatal(err)
	}
}

// Commit commits everything and returns the commit's id.
func (r *Repo) Commit(message string) string {
	r.t.Helper()
	r.Git("add", "--all")
	r.Git("commit", "--quiet", "--allow-empty", "--message", message)
	return r.Git("rev-parse", "HEAD")
}

// URL returns an address that git can fetch from.
func (r *Repo) URL() string {
	return "file:///" + strings.TrimPrefix(filepath.ToSlash(r.Dir), "/")
}

// Checkout returns what actions/checkout leaves: the one commit, with no history.
func (r *Repo) Checkout(commit string) *Repo {
	r.t.Helper()
	clone := NewRepo(r.t)
	clone.Git("remote", "add", "origin", r.URL())
	clone.Git("fetch", "--quiet", "--depth=1", "origin", commit+":refs/remotes/pull/1/merge")
	clone.Git("checkout", "--quiet", "--detach", commit)
	return clone
}

// TestMerge returns the commit that GitHub tests for a pull request: head,
// merged into main.
func (r *Repo) TestMerge(head string) string {
	r.t.Helper()
	branch := r.Git("branch", "--show-current")
	r.Git("checkout", "--quiet", "--detach", "main")
	r.Git("merge", "--quiet", "--no-ff", "--no-edit", head)
	merge := r.Git("rev-parse", "HEAD")
	r.Git("update-ref", "refs/pull/1/merge", merge)
	r.Git("checkout", "--quiet", branch)
	return merge
}
