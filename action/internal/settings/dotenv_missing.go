package settings

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/retake/retake/action/internal/term"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/git"
)

// MissingInCI names the variables that the agent may read from a .env file which git ignores, and which CI will
// therefore lack: the project's code mentions them, and neither the manifest nor a workflow does.
func MissingInCI(ctx context.Context, console *term.Console, s *suite.Suite) []string {
	path := nearestDotEnv(s.Dir)
	repo := git.Repo{Dir: filepath.Dir(path), Env: console.Environ}
	if path == "" || len(s.Agent.Command) == 0 || !ignoresDotEnv(ctx, repo) {
		return nil
	}
	variables := readDotEnv(path)
	modelKeys := keysIn(variables, func(string) string { return "" }) // a replay gets dummies for these
	maps.DeleteFunc(variables, func(name, value string) bool {
		return value == "" || modelKeys[name] != "" || s.Agent.Env[name] != ""
	})
	names := slices.Sorted(maps.Keys(variables))
	// A class of settings may spell its variables in lower case.
	inCode := mentioned(ctx, repo, names, "--ignore-case", "--", ":/", ":!/*.md", ":!/*.env.*", ":!/*.jsonl")
	inWorkflow := mentioned(ctx, repo, inCode, "--", ":/.github/workflows")
	return slices.DeleteFunc(inCode, func(name string) bool { return slices.Contains(inWorkflow, name) })
}

// mentioned returns the names that "git grep" finds as words, given these further arguments.
func mentioned(ctx context.Context, repo git.Repo, names []string, args ...string) []string {
	if len(names) == 0 {
		return nil
	}
	repo.Input = strings.Join(names, "\n")
	grep := strings.Fields("grep --untracked --no-color --no-line-number --no-column -I -ohwF -f -")
	found, _ := repo.Run(ctx, append(grep, args...)...) // without an answer, there is only no advice
	words := strings.Fields(strings.ToUpper(found))
	isAbsent := func(name string) bool { return !slices.Contains(words, strings.ToUpper(name)) }
	return slices.DeleteFunc(slices.Clone(names), isAbsent)
}
