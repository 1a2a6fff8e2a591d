package action

import (
	"context"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// gitPatience bounds one question about the local repository.
const gitPatience = 30 * time.Second

// git returns what git prints, trimmed. That is "" outside a repository, and
// where git is absent or does not answer.
func (a *app) git(ctx context.Context, dir string, args ...string) string {
	ctx, cancel := context.WithTimeout(ctx, gitPatience)
	defer cancel()
	cmd := exec.CommandContext(ctx, "git", append([]string{"-C", dir}, args...)...)
	cmd.Env, cmd.WaitDelay = slices.Concat(a.environ, []string{"GIT_TERMINAL_PROMPT=0"}), time.Second
	out, _ := cmd.Output()
	return strings.TrimSpace(string(out))
}

func (a *app) headCommit(ctx context.Context, dir string) string {
	return a.git(ctx, dir, "rev-parse", "--verify", "--quiet", "HEAD")
}

// defaultBranch asks the remote's HEAD, and else looks for a master with no main.
func (a *app) defaultBranch(ctx context.Context, root string) string {
	if branch, ok := strings.CutPrefix(a.git(ctx, root, "symbolic-ref", "--quiet", "refs/remotes/origin/HEAD"), "refs/remotes/origin/"); ok {
		return branch
	}
	if a.git(ctx, root, "branch", "--list", "--format=%(refname:short)", "main", "master") == "master" {
		return "master"
	}
	return "main"
}
