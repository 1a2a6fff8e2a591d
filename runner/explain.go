package runner

import (
	"context"

	"github.com/retake/retake/runner/internal/explain"
	"github.com/retake/retake/runner/internal/outcome"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite"
)

// Explain takes a case once, and names the part of the change that moved its decision.
func Explain(ctx context.Context, s *suite.Suite, c *suite.Case, o Options) (*verdict.Explanation, error) {
	run, err := newSession(s, o)
	if err != nil {
		return nil, err
	}
	defer run.close()
	agent, err := run.player.Prepare(ctx, s, s.Agent)
	if err != nil {
		return nil, err
	}
	opened, err := run.open(c, agent)
	if err != nil {
		return nil, err
	}
	t, err := run.take(ctx, agent, opened, outcome.Options{Number: 1})
	if err != nil {
		return nil, err
	}
	explanation := run.explain(ctx, opened, t)
	explanation.Cost.Add(t.Cost)
	return explanation, nil
}

func (s *session) explain(ctx context.Context, c *openCase, t *outcome.Take) *verdict.Explanation {
	return explain.Explain(ctx, explain.Subject{
		Suite:       s.suite,
		Case:        c.Case,
		Recording:   c.recording,
		Take:        t.Trace,
		Judgement:   t.Judgement,
		AllRecorded: !t.Touched && t.LiveFrom == 0,
		Redactor:    t.Redactor,
		Ask:         t.Probe,
	})
}
