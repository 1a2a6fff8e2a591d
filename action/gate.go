package action

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/retake/retake/runner"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite"
)

// A gateRequest is what to run, beyond the settings.
type gateRequest struct {
	names          []string
	base, shard    string
	failed, dryRun bool
	// flags holds the settings' flags. It may be nil.
	flags *pflag.FlagSet
}

// gate runs the selected cases and keeps the result in the scratch folder. Both
// "run" and "action" go through it.
func (a *app) gate(ctx context.Context, s *suite.Suite, req gateRequest) (*verdict.Result, error) {
	o, err := a.options(req.flags, s)
	if err != nil {
		return nil, err
	}
	cases, shard, err := selectCases(s, req)
	if err != nil {
		return nil, err
	}
	if err := a.fetch(ctx, s, cases); err != nil {
		return nil, err
	}
	commit := a.headCommit(ctx, s.Dir) // first, so that an interrupted run knows it too
	result := &verdict.Result{Network: "not used", Base: req.base}
	if len(cases) > 0 { // with more shards than cases, some are empty
		progress, stop := a.showProgress(len(cases))
		o.Base, o.DryRun, o.Progress = req.base, req.dryRun, progress.add
		result, err = runner.Run(ctx, s, cases, o)
		if stop(); err != nil {
			return nil, err
		}
	}
	result.Suite, result.Flags, result.Commit, result.Shard = pathInRepository(s), manifestFlags(s.Path), commit, shard
	result.Decide()
	if !req.dryRun {
		if err := keepResult(s, result); err != nil {
			a.warnf("%v; accept and --failed will not know of this run", err)
		}
	}
	return result, nil
}

func selectCases(s *suite.Suite, req gateRequest) ([]*suite.Case, *verdict.Shard, error) {
	shard, err := parseShard(req.shard)
	if err != nil {
		return nil, nil, err
	}
	cases, err := s.Select(req.names)
	if err != nil {
		return nil, nil, err
	}
	if req.failed {
		if cases, err = failedCases(s, cases); err != nil {
			return nil, nil, err
		}
	}
	if shard != nil {
		cases, shard.Of = suite.Shard(cases, shard.Index, shard.Count)
	}
	return cases, shard, nil
}

func parseShard(text string) (*verdict.Shard, error) {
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
	last, err := lastRun(s)
	if err != nil {
		return nil, err
	}
	cases = slices.DeleteFunc(slices.Clone(cases), func(c *suite.Case) bool {
		judged := last.judged[c.Name]
		return judged == nil || !slices.Contains([]verdict.Outcome{verdict.Regressed, verdict.Failing, verdict.Inconclusive}, judged.Outcome)
	})
	if len(cases) == 0 {
		return nil, errors.New("--failed selects no case: none failed when it last ran; leave the flag out")
	}
	return cases, nil
}
