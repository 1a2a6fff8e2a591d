// Package base provides the control of a run: the suite and its agent as they
// are at another commit. It checks that commit out, tells whether it would run
// with the change in it, and lists the change's edits to the suite.
package base

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/retake/retake/runner/internal/tempdir"
	"github.com/retake/retake/suite"
)

// gitLimit ends a checkout that waits for a remote, as one with Git LFS or of a partial clone may.
const gitLimit = 30 * time.Minute

// A Checkout is the base commit in a temporary worktree. Nothing is checked out until it is needed.
type Checkout struct {
	// changed is the suite under test.
	changed *suite.Suite
	// root is the top of the checkout under test, and prefix the manifest's folder in it.
	root, prefix string
	commit       string
	// worktree is the path of temp, or "" until there is one.
	worktree string
	temp     *tempdir.Dir
	// worktrees are the trees that their repositories know of: the base's, and then its submodules'.
	worktrees []tree
	// incomplete says why the worktree lacks files that its agent may need, or is nil.
	incomplete error
	// gitEnv is git's whole environment, or nil for this process's.
	gitEnv []string
	// manifest returns the base's suite. Its Path is empty if the base has no manifest.
	manifest func() (*suite.Suite, error)
	// edits returns the lines that the change adds and removes.
	edits func() patch
}

// Find looks up the commit that ref names, in the repository of the suite under
// test. Later work on the checkout also ends with ctx. The caller must call Remove.
func Find(ctx context.Context, changed *suite.Suite, ref string, gitEnv []string) (*Checkout, error) {
	c := &Checkout{changed: changed, gitEnv: gitEnv}
	place, err := c.git(ctx, changed.Dir, "rev-parse", "--show-toplevel", "--show-prefix")
	if err != nil {
		return nil, fmt.Errorf("--base needs a git repository: %w", err)
	}
	root, prefix, _ := strings.Cut(place, "\n")
	commit, err := c.git(ctx, root, "rev-parse", "--verify", "--quiet", "--end-of-options", ref+"^{commit}")
	if err != nil {
		return nil, fmt.Errorf("the base %q is no commit of this repository; fetch it, or name another", ref)
	}
	c.root = root
	c.prefix = prefix
	c.commit = commit
	c.manifest = sync.OnceValues(func() (*suite.Suite, error) { return c.checkOut(ctx) })
	c.edits = sync.OnceValue(func() patch { return c.patch(ctx, ".", notTraces) })
	return c, nil
}

func (c *Checkout) checkOut(ctx context.Context) (*suite.Suite, error) {
	temp, err := tempdir.Make(os.TempDir(), "base")
	if err != nil {
		return nil, err
	}
	c.temp = temp
	c.worktree = temp.Path
	whole := tree{source: c.root, commit: c.commit, dir: c.worktree}
	if err := c.addTree(ctx, whole); err != nil {
		return nil, fmt.Errorf("it cannot be checked out: %w", err)
	}
	c.incomplete = c.complete(ctx, whole) // the edits to the suite can be listed all the same
	dir := filepath.Join(c.worktree, filepath.FromSlash(c.prefix))
	s, err := suite.Load(filepath.Join(dir, filepath.Base(c.changed.Path)))
	if errors.Is(err, fs.ErrNotExist) { // the change adds the suite
		return &suite.Suite{Dir: dir, Agent: c.changed.Agent}, nil
	}
	return s, err
}

// Home returns the base's suite, with its folder ready for takes. If the base
// has no manifest, the suite names the change's agent, in the base's files.
func (c *Checkout) Home() (*suite.Suite, error) {
	home, err := c.manifest()
	if err != nil {
		return nil, err
	}
	if c.incomplete != nil {
		return nil, c.incomplete
	}
	if _, err := os.Stat(home.Dir); err != nil {
		return nil, fmt.Errorf("it has no folder %s", c.prefix)
	}
	if _, err := home.Scratch(); err != nil {
		return nil, err
	}
	return home, nil
}

// WithOwnPackages returns the base's agent. If its setup has made a Python
// environment in .venv, that is the active one, and comes first on searchPath,
// the agent's PATH.
func WithOwnPackages(home *suite.Suite, pathName, searchPath string) suite.Agent {
	agent := home.Agent
	for _, programs := range []string{"bin", "Scripts"} {
		if dir := filepath.Join(home.Dir, ".venv", programs); exists(dir) {
			agent.Env = map[string]string{}
			maps.Copy(agent.Env, home.Agent.Env)
			agent.Env[pathName] = dir + string(filepath.ListSeparator) + searchPath
			agent.Env["VIRTUAL_ENV"] = filepath.Dir(dir) // which "poetry run" obeys, whatever PATH says
		}
	}
	return agent
}

// Remove deletes the worktree, if there is one.
func (c *Checkout) Remove(ctx context.Context) {
	if c.worktree == "" {
		return
	}
	for _, t := range slices.Backward(c.worktrees) {
		// The second --force removes a worktree that an interrupted checkout left locked.
		_, _ = c.git(ctx, t.source, "worktree", "remove", "--force", "--force", t.dir)
	}
	_ = c.temp.Remove()
}

// Shorten cuts an error of the base's down to its first and last lines, without the worktree's temporary path.
func (c *Checkout) Shorten(err error) error {
	if c.worktree == "" {
		return err
	}
	first, rest, _ := strings.Cut(c.withoutWorktree(err), "\n")
	if rest == "" {
		return errors.New(first)
	}
	last := rest[strings.LastIndexByte(rest, '\n')+1:]
	return fmt.Errorf("%s (%s)", first, last)
}

func (c *Checkout) withoutWorktree(err error) string {
	return strings.ReplaceAll(err.Error(), c.worktree+string(filepath.Separator), "")
}

// notTraces is a pathspec that leaves out traces, which only echo what is written elsewhere.
const notTraces = ":(exclude)*.jsonl"

// A patch holds the lines that the change adds and those that it removes, each with its line break.
type patch struct{ added, removed string }

// patch returns the change's edits to the files that the pathspecs name.
func (c *Checkout) patch(ctx context.Context, pathspecs ...string) patch {
	args := []string{"diff", "--no-color", "--no-ext-diff", "--submodule=diff", "--unified=0", c.commit, "--"}
	text, _ := c.git(ctx, c.root, append(args, pathspecs...)...)
	var added, removed strings.Builder
	for line := range strings.Lines(text) {
		switch line[0] {
		case '+':
			added.WriteString(line[1:])
		case '-':
			removed.WriteString(line[1:])
		}
	}
	return patch{added: added.String(), removed: removed.String()}
}

// firstEdited names a file that the change edits among those that the pathspecs name, or returns "".
func (c *Checkout) firstEdited(ctx context.Context, pathspecs []string) string {
	names, _ := c.git(ctx, c.root, append([]string{"diff", "--name-only", c.commit, "--"}, pathspecs...)...)
	first, _, _ := strings.Cut(names, "\n")
	return first
}

// assignments returns variables as NAME=value, sorted by name.
func assignments(variables map[string]string) []string {
	var list []string
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		list = append(list, name+"="+variables[name])
	}
	return list
}
