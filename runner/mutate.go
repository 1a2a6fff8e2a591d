package runner

import (
	"context"

	"github.com/retake/retake/runner/diff"
	"github.com/retake/retake/runner/internal/mutate"
	"github.com/retake/retake/runner/internal/outcome"
	"github.com/retake/retake/runner/internal/player"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite"
)

// Mutate deletes the rules of the agent's instructions in turn, and says which
// of them the cases guard. With Options.Base it tries only the rules that are
// new since then. Options.Progress counts rules, and gets no case.
func Mutate(ctx context.Context, s *suite.Suite, cases []*suite.Case, o Options) (*verdict.Mutation, error) {
	run, err := newSession(s, o)
	if err != nil {
		return nil, err
	}
	defer run.close()
	if err := run.findBase(ctx); err != nil {
		return nil, err
	}
	return run.mutate(ctx, cases, func(done, total int) {
		if o.Progress != nil {
			o.Progress(done, total, nil)
		}
	})
}

func (s *session) mutate(
	ctx context.Context, cases []*suite.Case, progress func(done, total int),
) (*verdict.Mutation, error) {
	agent, err := s.player.Prepare(ctx, s.suite, s.suite.Agent)
	if err != nil {
		return nil, err
	}
	inTime, cancel := s.live.Budget.Within(ctx)
	defer cancel(nil)
	mutator := &mutate.Mutator{
		Suite:    s.suite,
		Cases:    cases,
		Jobs:     s.workers(),
		Redactor: s.redactor,
		Progress: progress,
		Take: func(c *suite.Case, edit mutate.Edit, o outcome.Options) (*outcome.Take, error) {
			opened, err := s.open(c, agent)
			if err != nil {
				return nil, err
			}
			opened.edit = edit
			return s.take(inTime, agent, opened, o)
		},
		Sample: func(c *suite.Case, edit mutate.Edit) (*outcome.Evidence, error) {
			return s.sampleEdited(inTime, agent, c, edit)
		},
	}
	if s.base != nil {
		mutator.IsNew = func(file, rule string) bool { return s.base.Adds(ctx, file, rule) }
	}
	mutation, err := mutator.Run(inTime)
	if err != nil {
		return nil, err
	}
	mutation.Base = s.Base
	return mutation, nil
}

// sampleEdited samples a case as for a pull request that makes the edit, with the agent as it is for its base.
func (s *session) sampleEdited(
	ctx context.Context, agent *player.Agent, c *suite.Case, edit mutate.Edit,
) (*outcome.Evidence, error) {
	unedited, err := s.open(c, agent)
	if err != nil {
		return nil, err
	}
	edited := *unedited
	edited.edit = edit
	plan := s.plan(ctx, agent, &edited)
	plan.Base = func(o outcome.Options) (*outcome.Take, error) { return s.take(ctx, agent, unedited, o) }
	plan.Borrowed = func(*diff.Context) bool { return false }
	plan.MayMatchBase = false
	return outcome.Gather(plan)
}

// checkNewRules mutates after a run. What goes wrong here leaves the run's verdict as it is.
func (s *session) checkNewRules(ctx context.Context, cases []*suite.Case) *verdict.Mutation {
	mutation, err := s.mutate(ctx, cases, func(int, int) {})
	if err != nil {
		return &verdict.Mutation{Version: verdict.Version, Base: s.Base, Stopped: s.redactor.Text(err.Error())}
	}
	return mutation
}
