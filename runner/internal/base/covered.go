package base

import (
	"context"
	"fmt"
	"slices"

	"github.com/retake/retake/suite"
)

// In a workspace, the base's takes find the checkout's installed packages. In a view, they also find the base's own
// files at the checkout's path, so a path that leads there no longer leads to the change.

// CheckApartInWorkspace is CheckApart for a suite in which some case has a workspace. covered says that every take
// of the base has a view.
func (c *Checkout) CheckApartInWorkspace(
	ctx context.Context, home *suite.Suite, env map[string]string, covered bool,
) error {
	if len(home.Agent.Command) == 0 {
		return c.CheckApart(ctx, home, env)
	}
	checkFiles := c.checkFiles
	if covered {
		checkFiles = c.checkFilesInView
	}
	if err := checkFiles(ctx, home, env); err != nil {
		return err
	}
	// The checkout's .venv and node_modules lie in the workspace, where any command may use them, as "uv run" does.
	return c.checkJob(ctx, home, env, slices.Concat(pythonPackageLists, nodePackageLists))
}

// checkFilesInView is checkFiles for a base whose takes all have a view.
func (c *Checkout) checkFilesInView(ctx context.Context, home *suite.Suite, env map[string]string) error {
	agent := home.Agent
	// A program that git ignores, as in .venv/bin, exists only in the checkout.
	program := findProgram(agent.Command[0], c.changed.Dir, env["PATH"])
	python := pythonOf(program, c.changed.Dir, env["PATH"])
	if python != "" && slices.ContainsFunc(copiedSources(ctx, python, home.Dir, env), c.isSource) {
		return fmt.Errorf("it would run this change's files, through a Python package that was copied from the "+
			"checkout; install that with pip install -e, or %s", ownEnvironment)
	}
	if !c.isSource(program) && c.isPrebuilt(ctx, program, agent.Command[1:]) {
		return c.checkFiles(ctx, home, env)
	}
	return nil
}

// copiedSources returns the folders from which an interpreter's packages were installed as copies.
func copiedSources(ctx context.Context, python, dir string, env map[string]string) (sources []string) {
	for _, path := range importPath(ctx, python, dir, env) {
		for _, origin := range installedFrom(path) {
			if !origin.editable {
				sources = append(sources, origin.folder)
			}
		}
	}
	return sources
}
