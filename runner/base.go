package runner

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/retake/retake/runner/diff"
	"github.com/retake/retake/suite"
)

// A base is the control: the agent as it is at another commit. Nothing is
// checked out or built until a case needs it.
type base struct {
	// root is the top of the checkout under test, and prefix the manifest's folder in it.
	root, prefix, commit string
	// manifest returns the base's suite in a temporary worktree. Its Path is
	// empty where the base has no manifest.
	manifest  func() (*suite.Suite, error)
	candidate func() (*candidate, error)
	// edits holds the lines that the checkout adds to the base, and those that it removes.
	edits    func() map[diff.Op]string
	worktree string
}

// errBaseCut says that the run ended while the base was being prepared, so nothing is known of the base.
var errBaseCut = errors.New("the base was not ready when the run ended")

// gitLimit ends a checkout that waits for a remote, as one with Git LFS or of a partial clone may.
const gitLimit = 30 * time.Minute

func git(ctx context.Context, dir string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, gitLimit, fmt.Errorf("git %s did not end within %s", args[0], gitLimit))
	defer cancel()
	cmd := exec.CommandContext(ctx, "git", append([]string{"-c", "core.hooksPath=" + os.DevNull}, args...)...)
	cmd.Dir = dir
	// Nobody is there to type a password, and a filter that outlives git must not hold up the run.
	cmd.Env, cmd.WaitDelay = append(cmd.Environ(), "GIT_TERMINAL_PROMPT=0"), time.Second
	out, err := cmd.Output()
	switch exit, ok := errors.AsType[*exec.ExitError](err); {
	case errors.Is(err, exec.ErrWaitDelay): // git itself succeeded
		err = nil
	case err != nil && ctx.Err() != nil:
		err = context.Cause(ctx)
	case ok && len(exit.Stderr) > 0:
		err = errors.New(strings.TrimPrefix(lastLines(strings.TrimSpace(string(exit.Stderr)), 1), "fatal: "))
	}
	return strings.TrimRight(string(out), "\r\n"), err
}

// findBase checks that Options.Base names a commit, if it is set.
func (st *studio) findBase(ctx context.Context) error {
	if st.Base == "" {
		return nil
	}
	place, err := git(ctx, st.suite.Dir, "rev-parse", "--show-toplevel", "--show-prefix")
	if err != nil {
		return fmt.Errorf("--base needs a git repository: %w", err)
	}
	b := &base{}
	b.root, b.prefix, _ = strings.Cut(place, "\n")
	if b.commit, err = git(ctx, b.root, "rev-parse", "--verify", "--quiet", "--end-of-options", st.Base+"^{commit}"); err != nil {
		return fmt.Errorf("the base %q is no commit of this repository; fetch it, or name another", st.Base)
	}
	b.manifest = sync.OnceValues(func() (*suite.Suite, error) { return b.checkOut(ctx, st.suite) })
	b.candidate = sync.OnceValues(func() (*candidate, error) {
		ctx, cancel := st.inTime(ctx)
		defer cancel(nil)
		c, err := st.prepareBase(ctx)
		if err != nil && ctx.Err() != nil {
			return nil, errBaseCut
		} else if err != nil && b.worktree != "" {
			first, rest, _ := strings.Cut(strings.ReplaceAll(err.Error(), b.worktree+string(filepath.Separator), ""), "\n")
			if err = errors.New(first); rest != "" {
				err = fmt.Errorf("%s (%s)", first, lastLines(rest, 1))
			}
		}
		return c, err
	})
	b.edits = sync.OnceValue(func() map[diff.Op]string { return b.editedLines(ctx) })
	st.base, st.cleanups = b, append(st.cleanups, func() { b.remove(context.WithoutCancel(ctx)) })
	return nil
}

func (b *base) checkOut(ctx context.Context, own *suite.Suite) (*suite.Suite, error) {
	var err error
	if b.worktree, err = os.MkdirTemp("", "retake-base-"); err != nil {
		return nil, err
	}
	if _, err := git(ctx, b.root, "worktree", "add", "--quiet", "--detach", b.worktree, b.commit); err != nil {
		return nil, fmt.Errorf("it cannot be checked out: %w", err)
	}
	dir := filepath.Join(b.worktree, filepath.FromSlash(b.prefix))
	s, err := suite.Load(filepath.Join(dir, filepath.Base(own.Path)))
	if errors.Is(err, fs.ErrNotExist) {
		return &suite.Suite{Dir: dir, Agent: own.Agent}, nil // this change adds the suite
	}
	return s, err
}

func (b *base) remove(ctx context.Context) {
	if b.worktree != "" {
		_, _ = git(ctx, b.root, "worktree", "remove", "--force", "--force", b.worktree) // twice, for one that an interrupted checkout left locked
		_ = os.RemoveAll(b.worktree)
	}
}

func (st *studio) prepareBase(ctx context.Context) (*candidate, error) {
	home, err := st.base.manifest()
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(home.Dir); err != nil {
		return nil, fmt.Errorf("it has no folder %s", st.base.prefix)
	}
	if _, err := home.Scratch(); err != nil {
		return nil, err
	}
	if err := st.build(ctx, home.Dir, home.Agent, st.suite.BaseSetup); err != nil {
		return nil, fmt.Errorf("the setup command failed: %w", err)
	}
	c, err := st.prepare(ctx, home, home.Agent)
	if err != nil {
		return nil, err
	}
	env := st.environment(c.Agent)
	if path := st.base.foreign(ctx, c, env); path != "" {
		return nil, fmt.Errorf(`it would run this change's files, through %s; give it an environment of its own with "setup"`, path)
	}
	if why := st.base.shared(ctx, c, env, st.suite.BaseSetup); why != "" {
		return nil, errors.New(why)
	}
	return c, nil
}
