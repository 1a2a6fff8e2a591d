// Package suiterun runs a selection of a suite's cases for a command, and remembers
// the result for the commands that follow it.
package suiterun

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/retake/retake/action/internal/manifest"
	"github.com/retake/retake/action/internal/settings"
	"github.com/retake/retake/action/internal/term"
	"github.com/retake/retake/runner"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/git"
)

// A Request says what to run, and how.
type Request struct {
	// Names holds names, globs and paths. If it is empty, every case runs.
	Names       []string
	Base, Shard string
	// Failed keeps only the cases that did not pass when they last ran.
	Failed   bool
	DryRun   bool
	Settings settings.Given
	// Mutate and NoModelAdvice are those of runner.Options.
	Mutate        bool
	NoModelAdvice string
	// Reviewed is nil if no change is under test.
	Reviewed Reviewed
	// GitEnviron is the environment in which git fetches the base's files. If it is nil, it is the console's.
	GitEnviron []string
}

// Run judges the selected cases and keeps the result in the scratch folder. Both
// "run" and "action" go through it.
func Run(ctx context.Context, console *term.Console, s *suite.Suite, req Request) (*verdict.Result, error) {
	if req.Mutate && req.Shard != "" {
		return nil, errors.New(
			`a shard cannot tell whether any case checks a rule; run "retake mutate" on the whole suite`)
	}
	o, err := settings.Options(console, req.Settings, s)
	if err != nil {
		return nil, err
	}
	o.GitEnviron = req.GitEnviron
	warnings, err := GuardKeys(ctx, console, s, &o, req.Reviewed)
	if err != nil {
		return nil, err
	}
	cases, shard, err := selectCases(s, req)
	if err != nil {
		return nil, err
	}
	if err := Fetch(ctx, console, s, cases); err != nil {
		return nil, err
	}
	// Asked first, so that an interrupted run knows it too. Outside a repository it is empty.
	commit, _ := git.Repo{Dir: s.Dir, Env: console.Environ}.Run(ctx, "rev-parse", "--verify", "--quiet", "HEAD")

	result := &verdict.Result{Network: "not used", Base: req.Base}
	if len(cases) > 0 { // with more shards than cases, some are empty
		ctx, progress, stop := console.ShowProgress(ctx, "case", len(cases))
		o.Base = req.Base
		o.DryRun = req.DryRun
		o.Mutate = req.Mutate
		o.NoModelAdvice = req.NoModelAdvice
		o.Progress = progress.Add
		result, err = runner.Run(ctx, s, cases, o)
		stop()
		if err != nil {
			return nil, err
		}
	}
	manifest.Label(result, s)
	result.Warnings = append(result.Warnings, warnings...)
	result.Commit = commit
	result.Shard = shard
	result.Decide()
	if !req.DryRun {
		if err := keepResult(s, result); err != nil {
			console.Warnf("%v; accept and --failed will not know of this run", err)
		}
	}
	return result, nil
}

func selectCases(s *suite.Suite, req Request) ([]*suite.Case, *verdict.Shard, error) {
	shard, err := ParseShard(req.Shard)
	if err != nil {
		return nil, nil, err
	}
	cases, err := s.Select(req.Names)
	if err != nil {
		return nil, nil, err
	}
	if req.Failed {
		cases, err = failedCases(s, cases)
		if err != nil {
			return nil, nil, err
		}
	}
	if shard != nil {
		cases, shard.Of = suite.Shard(cases, shard.Index, shard.Count)
	}
	return cases, shard, nil
}

// ParseShard reads "I/N". It returns nil for an empty text.
func ParseShard(text string) (*verdict.Shard, error) {
	if text == "" {
		return nil, nil
	}
	before, after, _ := strings.Cut(text, "/")
	index, errIndex := strconv.Atoi(strings.TrimSpace(before))
	count, errCount := strconv.Atoi(strings.TrimSpace(after))
	if errIndex != nil || errCount != nil || index < 1 || index > count {
		return nil, fmt.Errorf("bad shard %q; use I/N with I from 1 to N, such as 2/4", text)
	}
	return &verdict.Shard{Index: index, Count: count}, nil
}

// failedCases returns those of the cases that did not pass when they last ran.
func failedCases(s *suite.Suite, cases []*suite.Case) ([]*suite.Case, error) {
	last, err := LastRun(s)
	if err != nil {
		return nil, err
	}
	notPassing := []verdict.Outcome{verdict.Regressed, verdict.Failing, verdict.Inconclusive}
	var failed []*suite.Case
	for _, c := range cases {
		if judged := last.Judged[c.Name]; judged != nil && slices.Contains(notPassing, judged.Outcome) {
			failed = append(failed, c)
		}
	}
	if len(failed) == 0 {
		return nil, errors.New("--failed selects no case: none failed when it last ran; leave the flag out")
	}
	return failed, nil
}
