// Package workspace gives each take a private copy of the files that it works on, runs the servers and the checks
// that belong to it there, and says what the take changed.
//
// Sealed, the copy is a view that costs nothing until it is written to. Elsewhere it is a real copy, whose path the
// model never sees.
package workspace

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/retake/retake/runner/internal/sandbox"
	"github.com/retake/retake/runner/internal/tempdir"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/git"
)

const (
	// Path is where a take finds its workspace, on every machine.
	Path = "/tmp/workspace"
	// HomePath is where a take with a view finds the user's HOME, which agents tell their models of.
	HomePath = "/tmp/home"
	// checkoutPath is where a take that works in a fixture finds the repository.
	checkoutPath = "/tmp/checkout"
)

// Config says where the takes of one side, the change or its base, get their files.
type Config struct {
	// Dir is the manifest's folder in the checkout under test.
	Dir string
	// BaseDir is that folder in the base's worktree. It is empty for the change.
	BaseDir string
	// SuiteFiles are the suite's traces, saved answers and scratch folder, relative to Dir. A take does not see
	// them, so that recording one case cannot change what another finds.
	SuiteFiles []string
	Sidecars   []suite.Sidecar
	// Env is the environment of the agent's other programs: git, sidecars, state commands and checks.
	Env []string
	// Timeout bounds each of those programs, and the wait for a sidecar.
	Timeout time.Duration

	Sealed  bool
	CA      *sandbox.CA
	Keepers *sandbox.Keepers
}

// A Checkout is one side's files, ready for takes. It is safe for concurrent use.
type Checkout struct {
	Config
	// NoView says why the takes of a sealed run get copies all the same.
	NoView error

	// root is the top of the repository, or Dir outside one, and prefix is Dir below it.
	root, prefix string
	// temp holds what is made once for all takes.
	temp *tempdir.Dir
	// files and gitFiles are the side's tree and its own .git. gitFiles has no layers outside a repository.
	files, gitFiles tree
	// shared lists the installed and built folders, to which a copy only links.
	shared  []string
	ignores *ignores
	// machine holds the mounts that make HOME and the temporary folders private. It is nil without a view.
	machine []sandbox.Mount
	// home is the real path of HOME, if a view shows it at HomePath too.
	home string

	// apart counts the takes of StartApart, which close by themselves.
	apart sync.WaitGroup

	mu     sync.Mutex
	starts map[[2]string]func() (*start, error) // by fixture and working directory
}

// A tree is a stack of folders, the topmost first, without some of their paths.
type tree struct {
	layers []string
	hide   []string
}

func (t tree) mount(name string, targets ...string) sandbox.Mount {
	return sandbox.Mount{Name: name, Layers: t.layers, Hide: t.hide, Targets: targets}
}

// Prepare does the work that all takes of a side share. Close removes what it made.
func Prepare(ctx context.Context, config Config) (*Checkout, error) {
	c := &Checkout{Config: config, starts: map[[2]string]func() (*start, error){}}
	if err := c.prepare(ctx); err != nil {
		c.Close()
		return nil, fmt.Errorf("prepare the workspace: %w", err)
	}
	return c, nil
}

// Close removes what Prepare made. No take may be open, and no program of StartApart may still run.
func (c *Checkout) Close() {
	c.apart.Wait()
	_ = c.temp.Remove() // what is left lies in the temporary folder
}

// Root returns the real path of the repository.
func (c *Checkout) Root() string { return c.root }

// HasView reports whether takes get a view, in which the side's files also cover the checkout's own path.
func (c *Checkout) HasView() bool { return c.machine != nil }

func (c *Checkout) prepare(ctx context.Context) error {
	dir, err := realPath(c.Dir)
	if err != nil {
		return err
	}
	c.root = dir
	top, err := c.git(dir).Run(ctx, "rev-parse", "--show-toplevel")
	inRepository := err == nil
	if inRepository {
		c.root, err = realPath(top)
		if err != nil {
			return err
		}
	}
	c.prefix, _ = below(c.root, dir)
	c.temp, err = c.makeTemp()
	if err != nil {
		return err
	}
	c.files = tree{layers: []string{c.root}}
	if c.BaseDir != "" {
		toTop, _ := below(c.prefix, ".")
		baseRoot, err := realPath(filepath.Join(c.BaseDir, toTop))
		if err != nil {
			return err
		}
		c.files.layers = []string{baseRoot, c.root}
	}
	c.hideSuite()
	c.ignores = &ignores{known: map[string]bool{}}
	if inRepository {
		if err := c.readRepository(ctx); err != nil {
			return err
		}
	}
	if c.Sealed {
		c.NoView = c.tryView(ctx)
	}
	return nil
}

func (c *Checkout) git(dir string) git.Repo {
	const patience = 5 * time.Minute // for a very large repository on a cold disk
	env := append([]string{"GIT_OPTIONAL_LOCKS=0"}, c.Env...)
	return git.Repo{Dir: dir, Env: env, Timeout: patience}
}

// sideRoot is the folder that holds this side's tracked files.
func (c *Checkout) sideRoot() string { return c.files.layers[0] }

// hideSuite hides the suite's files, and each folder that holds nothing else.
func (c *Checkout) hideSuite() {
	hidden := map[string]bool{}
	for _, file := range c.SuiteFiles {
		if path := filepath.Join(c.prefix, file); filepath.IsLocal(path) && path != c.prefix {
			hidden[path] = true
		}
	}
	for _, temporary := range []string{c.temp.Path, c.temp.LockFile(), c.sideRoot()} { // TMPDIR may lie in the checkout
		if path, inside := below(c.root, temporary); inside && path != "." {
			hidden[path] = true
		}
	}
	c.files.hide = collapse(c.sideRoot(), hidden)
}

// tryView plans the view, and keeps the plan if this machine can carry it out.
func (c *Checkout) tryView(ctx context.Context) error {
	home := c.movableHome()
	machine, err := machineMounts(c.Env, home, filepath.Join(c.temp.Path, "machine"))
	if err != nil {
		return err
	}
	c.machine = machine
	c.home = home
	box, err := sandbox.Enclose(ctx, c.OfflineSpec(), c.view(&start{files: c.files}))
	if err != nil {
		c.machine = nil
		c.home = ""
		return err
	}
	box.Close()
	return nil
}

// Home returns the agent's HOME, as its variable spells it.
func (c *Checkout) Home() string { return getenv(c.Env, "HOME") }

// movableHome returns the real path of HOME, or "" if it is no folder of its own that could appear elsewhere.
func (c *Checkout) movableHome() string {
	home, err := filepath.EvalSymlinks(c.Home())
	overlaps := isBelow(home, "/tmp") || isBelow(c.root, home) || isBelow(HomePath, home)
	if err != nil || !filepath.IsAbs(home) || overlaps {
		return ""
	}
	return home
}

// OfflineSpec describes an enclosure that is disconnected before anything runs in it.
func (c Config) OfflineSpec() sandbox.Spec {
	return sandbox.Spec{
		Dir: c.Dir, Env: func(string) []string { return c.Env }, Seal: c.Sealed, CA: c.CA, Keepers: c.Keepers,
		Gateway: http.NotFoundHandler(), Traffic: http.NotFoundHandler(),
	}
}

// makeTemp makes a temporary folder whose path leads through no link.
func (c *Checkout) makeTemp() (*tempdir.Dir, error) {
	const failed = "make a folder for the workspace: %w; free some space, or set TMPDIR"
	parent, err := realPath(os.TempDir())
	if err == nil && c.Sealed && isBelow(c.root, parent) {
		parent, err = realPath("/tmp") // the layers of a view cannot lie inside each other
	}
	if err != nil {
		return nil, fmt.Errorf(failed, err)
	}
	dir, err := tempdir.Make(parent, "workspace")
	if err != nil {
		return nil, fmt.Errorf(failed, err)
	}
	return dir, nil
}

// realPath returns an absolute path that leads through no link.
func realPath(path string) (string, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(absolute)
}

// below returns path relative to dir, and whether it is dir itself or lies in it.
func below(dir, path string) (string, bool) {
	relative, err := filepath.Rel(dir, path)
	return relative, err == nil && filepath.IsLocal(relative)
}

func isBelow(dir, path string) bool {
	_, inside := below(dir, path)
	return inside
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil || errors.Is(err, os.ErrPermission)
}

func getenv(env []string, name string) (value string) {
	for _, entry := range env {
		if rest, ok := strings.CutPrefix(entry, name+"="); ok {
			value = rest
		}
	}
	return value
}
