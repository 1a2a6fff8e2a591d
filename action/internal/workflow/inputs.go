package workflow

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/retake/retake/action/internal/github"
	"github.com/retake/retake/action/internal/manifest"
	"github.com/retake/retake/action/internal/paths"
	"github.com/retake/retake/action/internal/settings"
	"github.com/retake/retake/action/internal/suiterun"
)

// Inputs are the action's inputs, as action.yml describes them.
type Inputs struct {
	// Manifest is the path to open, and Suite the same from the repository's root.
	Manifest, Suite string

	Token, Base, Label, Shard, Results          string
	Cases                                       []string
	FailOnInconclusive, Comment, Accept, Mutate bool
	Settings                                    settings.Given
}

// ReadInputs reports all bad inputs at once. It gives each its default all the
// same, so that the error can be delivered like a verdict.
func ReadInputs(getenv func(string) string, defaultSuite string) (Inputs, error) {
	input := github.NewJob(getenv, io.Discard).Input
	var bad []error
	enabled := func(name string, byDefault bool) bool {
		value := cmp.Or(input(name), strconv.FormatBool(byDefault))
		on, err := strconv.ParseBool(value)
		if err != nil {
			bad = append(bad, fmt.Errorf("input %q: bad value %q; use true or false", name, value))
			return byDefault
		}
		return on
	}
	in := Inputs{
		Manifest:           manifest.At(cmp.Or(input("suite"), defaultSuite)),
		Token:              input("github-token"),
		Base:               cmp.Or(input("base"), "auto"),
		Label:              input("label"),
		Shard:              input("shard"),
		Results:            input("results"),
		FailOnInconclusive: enabled("fail-on-inconclusive", true),
		Comment:            enabled("comment", true),
		Accept:             enabled("accept", false),
		Mutate:             enabled("mutate", false),
		Settings:           settings.Given{Inputs: map[string]string{}},
	}
	in.Suite = fromRoot(in.Manifest, getenv("GITHUB_WORKSPACE"))
	for line := range strings.Lines(input("cases")) {
		if name := strings.TrimSpace(line); name != "" {
			in.Cases = append(in.Cases, name)
		}
	}
	for _, s := range settings.All {
		if value := input(settings.FlagName(s.Key)); value != "" {
			in.Settings.Inputs[s.Key] = value
		}
	}
	if _, err := suiterun.ParseShard(in.Shard); err != nil {
		bad = append(bad, fmt.Errorf(`input "shard": %w`, err))
	}
	if in.Results != "" && (in.Shard != "" || in.Cases != nil) {
		bad = append(bad, errors.New(`input "results" runs no case, so it takes neither "shard" nor "cases"; `+
			"give those to the jobs that run the suite"))
	}
	return in, errors.Join(bad...)
}

// fromRoot returns a file's path from the root of its repository, with slashes.
// Without git, as in a job with no checkout, the workspace stands for the root.
func fromRoot(file, workspace string) string {
	abs, _ := filepath.Abs(file)
	root := paths.RepositoryRoot(filepath.Dir(abs))
	if !paths.Exists(filepath.Join(root, ".git")) {
		root, _ = filepath.Abs(workspace)
	}
	if rel, err := filepath.Rel(root, abs); err == nil {
		file = rel
	}
	return filepath.ToSlash(file)
}

// commentKey names the comment. It comes from the workflow alone, never from a result.
func (in Inputs) commentKey() string {
	return manifest.ID(in.Suite) + "\n" + in.Label
}

// artifactName is unique in a run, and begins so that a pattern can pick the
// shards or the whole results, of all labels or of one.
func (in Inputs) artifactName() string {
	kind := "result"
	if in.Shard != "" {
		kind = "shard"
	}
	part := strings.Replace(in.Shard, "/", " of ", 1)
	sum := sha256.Sum256([]byte(in.commentKey()))
	name := fmt.Sprintf("retake %s %.60s %.60s %x %.20s", kind, in.Label, manifest.ID(in.Suite), sum[:3], part)
	return strings.Join(regexp.MustCompile(`[A-Za-z0-9_]+`).FindAllString(name, -1), "-")
}
