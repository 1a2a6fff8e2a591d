package runner

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/retake/retake/runner/internal/doubt"
	"github.com/retake/retake/runner/internal/grader"
	"github.com/retake/retake/runner/internal/noise/vary"
	"github.com/retake/retake/runner/internal/outcome"
	"github.com/retake/retake/runner/internal/player"
	"github.com/retake/retake/runner/internal/tape"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

// An openCase is a case with its recording, ready for takes.
type openCase struct {
	*suite.Case
	recording *tape.Recording
	// shownByJudge marks a failure that only a judge's finding can show.
	shownByJudge bool
	// edit, if set, rewrites the instructions that the model gets.
	edit func(string) string
}

// runCase opens a case, takes it as often as it needs, and decides it.
func (s *session) runCase(ctx context.Context, agent *player.Agent, c *suite.Case, takes takePolicy) caseReport {
	member := s.causes.Member()
	defer member.Leave()
	started := time.Now()
	// After a fault in one case the others are still opened, so that all faults are named at once.
	_, outOfTime := errors.AsType[*doubt.Doubt](context.Cause(ctx))
	if outOfTime || errors.Is(context.Cause(ctx), context.Canceled) {
		return unfinished(ctx, c, nil)
	}
	opened, err := s.open(c, agent)
	if err != nil || ctx.Err() != nil {
		return unfinished(ctx, c, err)
	}
	plan := s.plan(ctx, agent, opened)
	plan.Member = member
	evidence, err := outcome.Gather(plan)
	member.Leave()
	switch {
	case err != nil && ctx.Err() != nil:
		return unfinished(ctx, c, nil)
	case err != nil:
		return unfinished(ctx, c, err)
	}
	decided, take := outcome.Decide(evidence)
	report := caseReport{Case: decided, warnings: take.Warnings}
	if s.Explain && !s.DryRun && decided.Outcome == verdict.Regressed && take.Noisy() {
		explanation := s.explain(ctx, opened, take)
		report.Cause = explanation.Cause
		report.Cost.Add(explanation.Cost)
	}
	if takes == keepTakes {
		s.keep(&report, opened, take)
	}
	report.Millis = time.Since(started).Milliseconds()
	return report
}

// unfinished is the report of a case that the end of the run, or err, kept from being decided.
func unfinished(ctx context.Context, c *suite.Case, err error) caseReport {
	why := doubt.OfEnd(ctx)
	return caseReport{err: err, Case: verdict.Case{
		Name:    c.Name,
		Kind:    string(c.Kind),
		Trace:   c.Recording(),
		Line:    c.Line,
		Outcome: verdict.Inconclusive,
		Reason:  why.Reason,
		Next:    why.Next,
	}}
}

// plan says how the takes of a case are made.
func (s *session) plan(ctx context.Context, agent *player.Agent, c *openCase) outcome.Plan {
	plan := outcome.Plan{
		Case:      c.Case,
		Recording: c.recording.Trace,
		Cases:     len(s.suite.Cases),
		MaxTakes:  s.MaxTakes,
		MaxGrowth: s.suite.MaxGrowth,
		Rejudge:   func(t *outcome.Take, noise vary.Noise) *outcome.Take { return s.rejudge(c, t, noise) },
		Candidate: func(o outcome.Options) (*outcome.Take, error) { return s.takeInTurn(ctx, agent, c, o) },
	}
	if s.base != nil {
		plan.Base = func(o outcome.Options) (*outcome.Take, error) { return s.takeBase(ctx, c, o) }
		plan.Borrowed = s.base.Borrowed
		plan.MayMatchBase = s.base.unedited[c.Name] && !s.DryRun && !s.alwaysLive()
	}
	return plan
}

// open reads a case's recording, and refuses a case that could not fail. agent may be nil.
func (s *session) open(c *suite.Case, agent *player.Agent) (*openCase, error) {
	t, err := s.suite.Read(c, c.Recording())
	if err != nil {
		return nil, err
	}
	if !reflect.ValueOf(s.suite.Redaction).IsZero() {
		t = s.redactor.Trace(t) // the suite's rules may be newer than the trace
	}
	if c.Skips(trace.GateHeaders) {
		t = t.WithoutHeaders()
	}
	refuse := func(why string) (*openCase, error) {
		return nil, fmt.Errorf("%s:%d:%d: case %q: %s", s.suite.Path, c.Line, c.Column, c.Name, why)
	}
	recording, err := tape.Open(t, &s.suite.Rules, c.Stubs)
	if err != nil {
		return refuse(c.Recording() + ": " + err.Error())
	}
	opened := &openCase{Case: c, recording: recording}
	// A recorded crash shows the failure by itself, but only a command can crash again.
	isPrompt := agent != nil && agent.IsPrompt()
	shownByCrash := t.End.Fault != "" && !isPrompt
	if !c.Open() || shownByCrash {
		return opened, nil
	}
	checks := verdict.Expect(&s.suite.Rules, t, c.Expect)
	opened.shownByJudge = !slices.ContainsFunc(checks, func(check verdict.Check) bool { return !check.Met })
	switch {
	case len(c.Expect) == 0:
		return refuse(`a failure needs expectations that its own recording fails; ` +
			`add "expect:" with calls, never or says`)
	case len(checks) == len(c.Expect) && opened.shownByJudge:
		return refuse(grader.ShowsNothing.Error())
	}
	return opened, nil
}
