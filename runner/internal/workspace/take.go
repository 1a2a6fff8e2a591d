package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/retake/retake/runner/internal/sandbox"
	"github.com/retake/retake/runner/internal/tempdir"
)

// A Place says where a take works.
type Place struct {
	// Folder is the manifest's value for "workspace", relative to its own folder.
	Folder string
	// OwnPath makes the working directory the checkout's own path, which a recording from before the suite had a
	// workspace may name. The files there are private all the same.
	OwnPath bool
	// OwnHome likewise leaves the variable HOME as it is.
	OwnHome bool
}

// A Take is one take's workspace, with the network that its programs share.
type Take struct {
	checkout *Checkout
	start    *start
	box      *sandbox.Enclosure
	// top is the workspace as the take's programs see it, and workDir their working directory below it.
	top, workDir string
	// suiteDir is the manifest's folder as they see it.
	suiteDir string
	// variables are added to the environment of each.
	variables []string
	// before and after are where this process finds the workspace as it was, and as it is.
	before, after string
	// temp holds the workspace if there is no view.
	temp     *tempdir.Dir
	paths    pathMap
	sidecars []*sidecar
}

// Open makes a take's workspace, and the network that spec describes. Nothing runs in it yet.
func (c *Checkout) Open(ctx context.Context, spec sandbox.Spec, place Place) (*Take, error) {
	if len(c.Sidecars) > 0 && !c.HasView() {
		return nil, c.refuseSidecars()
	}
	folder := filepath.Join(c.prefix, filepath.FromSlash(place.Folder))
	fixture := folder
	workDir := "."
	// A folder that holds the manifest is the repository, entered there.
	if filepath.IsLocal(folder) && isBelow(folder, c.prefix) {
		fixture = ""
		workDir = folder
	}
	s, err := c.startOf(ctx, fixture, workDir)
	if err != nil {
		return nil, err
	}
	return c.open(ctx, spec, s, workDir, place)
}

func (c *Checkout) open(ctx context.Context, spec sandbox.Spec, s *start, workDir string, place Place) (*Take, error) {
	t := &Take{checkout: c, start: s, workDir: workDir, top: Path, before: s.original}
	if place.OwnPath && s.fixture == "" {
		t.top = c.root
	}
	var err error
	if c.HasView() {
		err = t.openView(ctx, spec)
	} else {
		err = t.openCopy(ctx, spec)
	}
	if err == nil && s.original != "" {
		err = copyTree(s.original, t.after)
	}
	if err != nil {
		t.Close()
		return nil, fmt.Errorf("make the take's workspace: %w", err)
	}
	if s.fixture == "" {
		t.suiteDir = filepath.Join(t.top, c.prefix)
	}
	t.variables = []string{"PWD=" + t.Dir()}
	if c.home != "" && !place.OwnHome {
		t.variables = append(t.variables, "HOME="+HomePath)
	}
	return t, nil
}

func (t *Take) openView(ctx context.Context, spec sandbox.Spec) (err error) {
	t.box, err = sandbox.Enclose(ctx, spec, t.checkout.view(t.start))
	if err != nil {
		return err
	}
	t.suiteDir = filepath.Join(checkoutPath, t.checkout.prefix)
	t.after = t.box.Folder(afterMount)
	if t.start.original == "" {
		t.before = t.box.Folder(beforeMount)
	}
	return nil
}

func (t *Take) openCopy(ctx context.Context, spec sandbox.Spec) (err error) {
	t.temp, err = t.checkout.makeTemp()
	if err != nil {
		return err
	}
	t.suiteDir = filepath.Join(t.checkout.sideRoot(), t.checkout.prefix)
	t.after = filepath.Join(t.temp.Path, filepath.Base(Path))
	t.paths = pathMap{actual: t.after, shown: t.top}
	t.top = t.after
	spec.Gateway = t.paths.wrap(spec.Gateway)
	spec.Traffic = t.paths.wrap(spec.Traffic)
	t.box, err = sandbox.Enclose(ctx, spec, nil)
	return err
}

// Close ends every program of the take, and discards its files.
func (t *Take) Close() {
	if t.box != nil {
		t.box.Close()
	}
	_ = t.temp.Remove() // what is left lies in the temporary folder
}

// Dir is the working directory of the take's programs.
func (t *Take) Dir() string { return filepath.Join(t.top, t.workDir) }

// StartAgent starts the agent in the working directory. Its end disconnects the take from the network.
func (t *Take) StartAgent(ctx context.Context, agent sandbox.Program) (*sandbox.Process, error) {
	agent.Dir = t.Dir()
	env := agent.Env
	agent.Env = func(gateway string) []string {
		list := append(env(gateway), t.variables...)
		// With -m, Python looks for the agent's module in the working directory.
		if t.suiteDir != t.Dir() && slices.Contains(agent.Argv, "-m") {
			paths := append([]string{t.suiteDir}, filepath.SplitList(getenv(list, "PYTHONPATH"))...)
			list = append(list, "PYTHONPATH="+strings.Join(paths, string(os.PathListSeparator)))
		}
		return list
	}
	return t.box.StartAgent(ctx, agent)
}

// StartApart starts a program beside a take, in a workspace and a network of its own, which end with the program.
// What it writes is therefore none of the take's changes. The paths in spec, in the program's input and in its output
// are those that a take is shown.
func (c *Checkout) StartApart(ctx context.Context, spec sandbox.Spec, place Place) (*sandbox.Process, error) {
	program := spec.Program()
	spec.Dir = c.Dir
	spec.Seal = spec.Seal || c.HasView()
	t, err := c.Open(ctx, spec, place)
	if err != nil {
		return nil, err
	}
	if !c.HasView() {
		program = t.paths.mapProgram(program)
	}
	process, err := t.box.StartAgent(ctx, program)
	if err != nil {
		t.Close()
		return nil, err
	}
	c.apart.Go(func() {
		<-process.Done()
		t.Close()
	})
	return process, nil
}

// Disconnect ends the take's network, for a take that has no agent of its own.
func (t *Take) Disconnect() { t.box.Disconnect() }

// AgentCommand makes the words of the agent's command that name files beside the manifest lead there from any
// working directory: the agent comes from the change, even where it works in a fixture.
func (t *Take) AgentCommand(argv []string) []string {
	return t.relocate(argv, func(string) bool { return false })
}

// relocate points the words that name something beside the manifest at it, unless keep says otherwise.
func (t *Take) relocate(argv []string, keep func(path string) bool) []string {
	if t.suiteDir == t.Dir() {
		return argv
	}
	argv = slices.Clone(argv)
	for i, word := range argv {
		flag, path := splitFlag(word)
		// A bare program is looked up in PATH.
		isProgramName := i == 0 && filepath.Base(path) == path
		if !isProgramName && t.checkout.holds(path) && !keep(path) {
			argv[i] = flag + filepath.Join(t.suiteDir, path)
		}
	}
	return argv
}

// splitFlag splits "--config=agent.yaml" after its equals sign.
func splitFlag(word string) (flag, value string) {
	if name, value, found := strings.Cut(word, "="); found && strings.HasPrefix(name, "-") {
		return name + "=", value
	}
	return "", word
}

// holds reports whether a word of a command names a file of this side.
func (c *Checkout) holds(word string) bool {
	hidden := setOf(c.files.hide)
	return slices.ContainsFunc(c.files.layers, func(layer string) bool {
		return namesFile(filepath.Join(layer, c.prefix), word) && !hidden.covers(filepath.Join(c.prefix, word))
	})
}

// namesFile reports whether a word is a relative path to something in dir. A folder counts only if the word has a
// slash, since "test" or "." more likely mean a subcommand and the working directory.
func namesFile(dir, word string) bool {
	if word == "" || filepath.IsAbs(word) || filepath.Clean(word) == "." {
		return false
	}
	info, err := os.Stat(filepath.Join(dir, word))
	return err == nil && (!info.IsDir() || strings.ContainsAny(word, `/\`))
}

// A Failure is why a take's workspace, and not its agent, did not work.
type Failure struct {
	Reason, Next string
	// Log is the end of what the program at fault printed.
	Log string
}

func (f *Failure) Error() string { return strings.TrimSpace(f.Reason + "; " + f.Next + "\n" + f.Log) }

func (c *Checkout) refuseSidecars() error {
	const need = "sidecars need a private network and file system for each take"
	if c.NoView != nil {
		return fmt.Errorf("%s, which this machine cannot make: %w", need, c.NoView)
	}
	return errors.New(need + `; run on Linux with "isolation: required", which says what the seal lacks`)
}
