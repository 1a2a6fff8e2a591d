package runner

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite"
)

// ownAgent is what a comparison calls the manifest's agent.
const ownAgent = "agent"

// Candidates returns the named candidates or, given no name, all of the manifest's.
func Candidates(s *suite.Suite, names []string) ([]suite.Agent, error) {
	own := s.Agent
	own.Name = ownAgent
	switch {
	case len(names) > 0:
	case len(s.Candidates) == 0:
		const advice = `add "candidates:", each with what it overrides in "agent"`
		return nil, fmt.Errorf("%s has no candidates to compare; %s", s.Path, advice)
	case len(s.Candidates) == 1 && s.Candidates[0].Name != ownAgent:
		return []suite.Agent{own, s.Candidates[0]}, nil
	default:
		return s.Candidates, nil
	}
	all := append(slices.Clone(s.Candidates), own)
	var chosen []suite.Agent
	for i, name := range names {
		n := slices.IndexFunc(all, func(a suite.Agent) bool { return a.Name == name })
		if n < 0 {
			var known []string
			for _, a := range all {
				known = append(known, a.Name)
			}
			return nil, fmt.Errorf("%s has no candidate %q; use %s", s.Path, name, strings.Join(known, ", "))
		}
		if !slices.Contains(names[:i], name) {
			chosen = append(chosen, all[n])
		}
	}
	return chosen, nil
}

// Compare runs the cases against each candidate in turn, within one budget. It keeps no take.
func Compare(
	ctx context.Context, s *suite.Suite, candidates []suite.Agent, cases []*suite.Case, o Options,
) (*verdict.Comparison, error) {
	run, err := newSession(s, o)
	if err != nil {
		return nil, err
	}
	defer run.close()
	if err := run.findBase(ctx); err != nil {
		return nil, err
	}
	comparison := &verdict.Comparison{}
	for _, agent := range candidates {
		result, err := run.runCases(ctx, agent, cases, discardTakes)
		if err != nil {
			return nil, fmt.Errorf("%w (candidate %q)", err, agent.Name)
		}
		comparison.Add(agent.Name, result)
	}
	return comparison, nil
}
