package runner

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A base also has the change where that lies outside the repository's files: in
// the packages and the variables of the job. This file looks for such a change.

// shared says what the base has of the change and what to do about it, or returns "".
func (b *base) shared(ctx context.Context, c *candidate, env map[string]string, setup []string) string {
	if c.prompt != nil {
		return ""
	}
	if name := b.jobVariable(ctx, c, env); name != "" {
		return fmt.Sprintf(`it would get the value of %s that this change sets for the job; set that under "agent.env"`, name)
	}
	if len(setup)+len(c.Build) > 0 {
		return "" // which is where it installs its own
	}
	if file := b.packageList(ctx, c, env); file != "" {
		return fmt.Sprintf(`it would run on the packages that were installed for this change, which edits %s; give it an environment of its own with "setup"`, file)
	}
	return ""
}

// packageList names an edited file that says which packages are installed for both
// sides. Node finds the checkout's only through NODE_PATH, and compiled programs take their own.
func (b *base) packageList(ctx context.Context, c *candidate, env map[string]string) string {
	var lists []string
	if program := findProgram(c.Command[0], c.home.Dir, env["PATH"]); pythonOf(program, c.home.Dir, env["PATH"]) != "" {
		lists = strings.Fields(`*requirements*.txt requirements/*.txt constraints*.txt pyproject.toml setup.py setup.cfg
			poetry.lock uv.lock pdm.lock pylock*.toml Pipfile Pipfile.lock environment.y*ml`)
	}
	if env["NODE_PATH"] != "" {
		lists = append(lists, "package.json", "package-lock.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock")
	}
	if lists == nil {
		return ""
	}
	args := []string{"diff", "--name-only", b.commit, "--"}
	for _, name := range lists {
		args = append(args, ":(glob)"+path.Join("**", name))
	}
	edited, _ := git(ctx, b.root, args...)
	first, _, _ := strings.Cut(edited, "\n")
	return first
}

// jobVariable names a variable that the base inherits with a value which only the change's CI files give it.
func (b *base) jobVariable(ctx context.Context, c *candidate, env map[string]string) string {
	patch, _ := git(ctx, b.root, "diff", "--no-color", "--no-ext-diff", "--unified=0", b.commit, "--", ".github", ".gitlab-ci.yml")
	var added, removed []string // "NAME=value"
	for line := range strings.Lines(patch) {
		var entry map[string]string
		if yaml.Unmarshal([]byte(line[1:]), &entry) != nil {
			continue
		}
		switch line[0] {
		case '+':
			added = append(added, pairs(entry)...)
		case '-':
			removed = append(removed, pairs(entry)...)
		}
	}
	for _, pair := range added {
		name, value, _ := strings.Cut(pair, "=")
		if _, own := c.Env[name]; !own && value != "" && env[name] == value && !strings.HasPrefix(name, "RETAKE_") && !slices.Contains(removed, pair) {
			return name
		}
	}
	return ""
}
