package runner

import (
	"context"
	"encoding/json"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/retake/retake/runner/diff"
)

// A base that runs the change's own files misses whenever the change does, and
// would excuse anything. This file looks for the ways in which that happens.

// foreign names a setting through which the base would reach into the checkout
// under test, or returns "".
func (b *base) foreign(ctx context.Context, c *candidate, env map[string]string) string {
	for _, path := range slices.Concat(c.Command, []string{c.Prompt, c.Tools}, strings.FieldsFunc(strings.Join(pairs(c.Env), "="), func(r rune) bool { return r == '=' })) {
		if filepath.IsAbs(path) && b.inCheckout(path) {
			return "an absolute path in the manifest"
		}
	}
	if c.prompt != nil {
		return ""
	}
	for _, name := range []string{"PYTHONPATH", "NODE_PATH"} {
		if slices.ContainsFunc(filepath.SplitList(env[name]), func(path string) bool { return filepath.IsAbs(path) && b.inCheckout(path) }) {
			return name
		}
	}
	program := findProgram(c.Command[0], c.home.Dir, env["PATH"])
	if b.inCheckout(program) {
		return "PATH"
	}
	if python := pythonOf(program, c.home.Dir, env["PATH"]); python != "" && slices.ContainsFunc(pythonSources(ctx, python, c.home.Dir, env), b.inCheckout) {
		return "a Python package installed from the checkout (an editable install)"
	}
	if b.prebuilt(ctx, program, c.Command[1:]) {
		return "a program that is installed outside the base, and may have been built from the source that this change edits"
	}
	return ""
}

// prebuilt reports whether both sides would run one installed program, given no
// script or subcommand that could be the base's own, while the change edits source code.
func (b *base) prebuilt(ctx context.Context, program string, args []string) bool {
	named := func(arg string) bool { return !strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "{") }
	if program == "" || strings.HasPrefix(program, b.worktree) || slices.ContainsFunc(args, named) {
		return false
	}
	edited, _ := git(ctx, b.root, append([]string{"diff", "--name-only", b.commit, "--"}, strings.Fields("*.go *.rs *.py *.js *.mjs *.ts *.rb *.java *.kt *.cs")...)...)
	return edited != ""
}

// inCheckout reports whether path is source of the checkout under test. Its
// installed dependencies, which a base may share, are not.
func (b *base) inCheckout(path string) bool {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return false
	}
	inside := func(dir string) bool {
		dir, _ = filepath.EvalSymlinks(dir)
		rest, err := filepath.Rel(dir, path)
		return err == nil && filepath.IsLocal(rest)
	}
	if !inside(b.root) || inside(b.worktree) {
		return false
	}
	for dir := path; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "pyvenv.cfg")); err == nil || filepath.Base(dir) == "node_modules" {
			return false
		}
	}
	return true
}

func findProgram(name, dir, path string) string {
	if filepath.IsAbs(name) {
		return name
	} else if strings.ContainsAny(name, `/\`) {
		return filepath.Join(dir, name)
	}
	for _, folder := range filepath.SplitList(path) {
		if found, err := exec.LookPath(filepath.Join(folder, name)); err == nil && filepath.IsAbs(found) {
			return found
		}
	}
	return ""
}

// pythonOf returns the interpreter that a program is or names, or that a shell would find.
func pythonOf(program, dir, path string) string {
	name := filepath.Base(program)
	if strings.HasPrefix(name, "python") {
		return program
	}
	head := make([]byte, 256)
	if f, err := os.Open(program); err == nil {
		defer f.Close()
		_, _ = f.Read(head)
	}
	if m := regexp.MustCompile(`^#!(?:\S+/env )?(\S*python[\d.]*)`).FindSubmatch(head); m != nil {
		return findProgram(string(m[1]), dir, path)
	}
	if strings.HasPrefix(string(head), "#!") || slices.Contains([]string{"sh", "bash", "env", "make", "just", "timeout"}, name) {
		return findProgram("python3", dir, path)
	}
	return ""
}

// pythonSources returns where an interpreter imports from, and the folders that
// its packages were installed from (PEP 610).
func pythonSources(ctx context.Context, python, dir string, env map[string]string) []string {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, python, "-c", "import json, sys; print(json.dumps(sys.path))")
	cmd.Dir, cmd.Env, cmd.WaitDelay = dir, pairs(env), time.Second
	out, _ := cmd.Output() // an interpreter that does not start shows in the base's take
	var paths, sources []string
	_ = json.Unmarshal(out, &paths)
	for _, path := range paths {
		if !filepath.IsAbs(path) {
			continue
		}
		sources = append(sources, path)
		records, _ := filepath.Glob(filepath.Join(path, "*.dist-info", "direct_url.json"))
		for _, record := range records {
			var origin struct {
				URL     string
				DirInfo *struct{} `json:"dir_info"`
			}
			data, _ := os.ReadFile(record)
			if json.Unmarshal(data, &origin) == nil && origin.DirInfo != nil {
				if u, err := url.Parse(origin.URL); err == nil {
					sources = append(sources, filepath.FromSlash(u.Path))
				}
			}
		}
	}
	return sources
}

// editedLines returns the lines that the checkout adds and removes, traces aside.
func (b *base) editedLines(ctx context.Context) map[diff.Op]string {
	patch, _ := git(ctx, b.root, "diff", "--no-color", "--no-ext-diff", "--unified=0", b.commit, "--", ".", ":(exclude)*.jsonl")
	var added, removed strings.Builder
	for line := range strings.Lines(patch) {
		switch line[0] {
		case '+':
			added.WriteString(line)
		case '-':
			removed.WriteString(line)
		}
	}
	return map[diff.Op]string{diff.Added: added.String(), diff.Removed: removed.String()}
}

// borrowed reports whether the base's model was given a line that this change
// adds and that the base has nowhere, or lacked one that the change removes for
// good. It works in any language.
func (b *base) borrowed(seen *diff.Context) bool {
	const shortestTelling = 12
	if seen == nil {
		return false
	}
	without := map[diff.Op]string{diff.Added: b.worktree, diff.Removed: b.root}
	for _, hunk := range seen.Instructions {
		for _, line := range hunk.Lines {
			if text := strings.TrimSpace(line.Text); len(text) >= shortestTelling && strings.Contains(b.edits()[line.Op], text) && !livesOn(seen.Instructions, line) {
				if found, _ := git(context.Background(), without[line.Op], "grep", "-lF", "-e", text, "--", ".", ":(exclude)*.jsonl"); found == "" {
					return true
				}
			}
		}
	}
	return false
}

// livesOn reports whether a removed line was only moved or extended.
func livesOn(hunks []diff.Hunk, line diff.TextLine) bool {
	holds := func(l diff.TextLine) bool {
		return l.Op == diff.Added && strings.Contains(l.Text, strings.TrimSpace(line.Text))
	}
	return line.Op == diff.Removed && slices.ContainsFunc(hunks, func(h diff.Hunk) bool { return slices.ContainsFunc(h.Lines, holds) })
}
