package base

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/retake/retake/suite"
)

// checkJob returns an error if the base would get the change from outside the
// repository's files: through the variables or the packages of the CI job.
// lists are the files that name the packages which both sides would run on.
func (c *Checkout) checkJob(ctx context.Context, home *suite.Suite, env map[string]string, lists []string) error {
	if name := c.editedVariable(ctx, home.Agent, env); name != "" {
		return fmt.Errorf(
			`it would get the value of %s that this change sets for the job; set that under "agent.env"`, name)
	}
	installsOwnPackages := len(c.changed.BaseSetup) > 0 || len(home.Agent.Build) > 0
	if installsOwnPackages {
		return nil
	}
	if file := c.editedPackageList(ctx, lists); file != "" {
		return fmt.Errorf(
			"it would run on the packages that were installed for this change, which edits %s; %s",
			file, ownEnvironment)
	}
	return nil
}

// The files that say which packages are installed.
var (
	pythonPackageLists = []string{
		"*requirements*.txt", "requirements/*.txt", "constraints*.txt", "pyproject.toml", "setup.py", "setup.cfg",
		"poetry.lock", "uv.lock", "pdm.lock", "pylock*.toml", "Pipfile", "Pipfile.lock", "environment.y*ml",
	}
	nodePackageLists = []string{
		"package.json", "package-lock.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb",
	}
)

// inheritedPackageLists returns the files that say which packages a base with no workspace gets from the job.
// Node finds the change's packages only through NODE_PATH, and a compiled program carries its own.
func inheritedPackageLists(home *suite.Suite, env map[string]string) []string {
	var lists []string
	program := findProgram(home.Agent.Command[0], home.Dir, env["PATH"])
	if pythonOf(program, home.Dir, env["PATH"]) != "" {
		lists = append(lists, pythonPackageLists...)
	}
	if env["NODE_PATH"] != "" {
		lists = append(lists, nodePackageLists...)
	}
	return lists
}

// editedPackageList names one of the lists that the change edits, in any folder, or returns "".
func (c *Checkout) editedPackageList(ctx context.Context, lists []string) string {
	if lists == nil {
		return ""
	}
	var pathspecs []string
	for _, name := range lists {
		pathspecs = append(pathspecs, ":(glob)"+path.Join("**", name))
	}
	return c.firstEdited(ctx, pathspecs)
}

// editedVariable names a variable that the base inherits with a value which only the change's CI files give it.
func (c *Checkout) editedVariable(ctx context.Context, agent suite.Agent, env map[string]string) string {
	edits := c.patch(ctx, ".github", ".gitlab-ci.yml")
	removed := yamlAssignments(edits.removed)
	for _, assignment := range yamlAssignments(edits.added) {
		name, value, _ := strings.Cut(assignment, "=")
		_, setByManifest := agent.Env[name]
		inherited := !setByManifest && value != "" && env[name] == value
		onlyMoved := slices.Contains(removed, assignment)
		if inherited && !onlyMoved && !strings.HasPrefix(name, "RETAKE_") {
			return name
		}
	}
	return ""
}

// yamlAssignments returns, as NAME=value, each line that is a YAML mapping by itself.
func yamlAssignments(lines string) []string {
	var list []string
	for line := range strings.Lines(lines) {
		var entry map[string]string
		if err := yaml.Unmarshal([]byte(line), &entry); err == nil {
			list = append(list, assignments(entry)...)
		}
	}
	return list
}
