package base

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/retake/retake/suite"
)

// ownEnvironment is the advice for a base that shares files or packages with the change.
const ownEnvironment = `give it an environment of its own with "setup"`

// CheckApart returns an error if the base's agent would run with the change in it.
// Such a base misses whenever the change does, so it would excuse anything.
// home is what Home returned, and env the environment that its agent gets.
func (c *Checkout) CheckApart(ctx context.Context, home *suite.Suite, env map[string]string) error {
	if err := c.checkFiles(ctx, home, env); err != nil {
		return err
	}
	if len(home.Agent.Command) == 0 {
		return nil // a prompt uses neither variables nor packages
	}
	return c.checkJob(ctx, home, env, inheritedPackageLists(home, env))
}

// checkFiles returns an error if the base would run files of the checkout under test.
func (c *Checkout) checkFiles(ctx context.Context, home *suite.Suite, env map[string]string) error {
	if way := c.wayIntoChange(ctx, home, env); way != "" {
		return fmt.Errorf("it would run this change's files, through %s; %s", way, ownEnvironment)
	}
	return nil
}

// wayIntoChange names a setting through which the base would reach into the checkout under test, or returns "".
func (c *Checkout) wayIntoChange(ctx context.Context, home *suite.Suite, env map[string]string) string {
	agent := home.Agent
	paths := append([]string{agent.Prompt, agent.Tools}, agent.Command...)
	for _, assignment := range assignments(agent.Env) {
		paths = append(paths, strings.Split(assignment, "=")...)
	}
	if slices.ContainsFunc(paths, c.isAbsoluteSource) {
		return "an absolute path in the manifest"
	}
	if len(agent.Command) == 0 {
		return ""
	}
	for _, name := range []string{"PYTHONPATH", "NODE_PATH"} {
		if slices.ContainsFunc(filepath.SplitList(env[name]), c.isAbsoluteSource) {
			return name
		}
	}
	program := findProgram(agent.Command[0], home.Dir, env["PATH"])
	if c.isSource(program) {
		return "PATH"
	}
	python := pythonOf(program, home.Dir, env["PATH"])
	if python != "" && slices.ContainsFunc(pythonSources(ctx, python, home.Dir, env), c.isSource) {
		return "a Python package installed from the checkout (an editable install)"
	}
	if c.isPrebuilt(ctx, program, agent.Command[1:]) {
		return "a program that is installed outside the base, " +
			"and may have been built from the source that this change edits"
	}
	return ""
}

var sourceFiles = strings.Fields("*.go *.rs *.py *.js *.mjs *.ts *.rb *.java *.kt *.cs")

// isPrebuilt reports whether both sides would run one installed program, given no
// script or subcommand that could be the base's own, while the change edits source code.
func (c *Checkout) isPrebuilt(ctx context.Context, program string, args []string) bool {
	mayBeScript := func(arg string) bool { return !strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "{") }
	if program == "" || strings.HasPrefix(program, c.worktree) || slices.ContainsFunc(args, mayBeScript) {
		return false
	}
	return c.firstEdited(ctx, sourceFiles) != ""
}

func (c *Checkout) isAbsoluteSource(path string) bool {
	return filepath.IsAbs(path) && c.isSource(path)
}

// isSource reports whether path is source of the checkout under test. Its
// installed dependencies, which a base may share, are not.
func (c *Checkout) isSource(path string) bool {
	path, err := filepath.EvalSymlinks(path)
	if err != nil || !isInside(c.root, path) || isInside(c.worktree, path) {
		return false
	}
	for dir := path; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if holdsDependencies(dir) {
			return false
		}
	}
	return true
}

func isInside(dir, path string) bool {
	dir, _ = filepath.EvalSymlinks(dir)
	rest, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rest)
}

// holdsDependencies reports whether dir is a Python virtual environment or Node's folder of packages.
func holdsDependencies(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, "pyvenv.cfg"))
	return err == nil || filepath.Base(dir) == "node_modules"
}
