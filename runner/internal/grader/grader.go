// Package grader asks a judge model whether a take's replies meet the expectations that code cannot decide.
package grader

import (
	"context"
	"slices"
	"strings"

	"github.com/retake/retake/runner/internal/delivery"
	"github.com/retake/retake/runner/internal/doubt"
	"github.com/retake/retake/runner/internal/live"
	"github.com/retake/retake/runner/internal/tape"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

// A Grader decides such expectations for the takes of one case.
type Grader struct {
	Suite     *suite.Suite
	Case      *suite.Case
	Recording *tape.Recording
	Live      *live.Client
}

// ShowsNothing is the doubt about a captured failure whose own recording meets every expectation.
var ShowsNothing = doubt.Doubt{
	Kind:   doubt.Unanswerable,
	Reason: "its own recording meets every expectation, so nothing would show the failure",
	Next:   "expect what the fixed agent does instead",
}

// A grading is the work on one take.
type grading struct {
	*Grader
	take     *verdict.Take
	redactor *trace.Redactor
	// recorded and replies are what the user was told, in the recording and in the take.
	recorded, replies string
	// printed is the take's output, if its code puts other words around the replies than the recorded agent's did.
	printed string
}

// Grade fills in take.Judged. redactor has learned the take's secrets. It reports whether the take only repeats
// the recorded replies, and those meet every expectation that was graded.
func (g *Grader) Grade(ctx context.Context, take *verdict.Take, redactor *trace.Redactor) (recordingPasses bool) {
	if !slices.ContainsFunc(g.Case.Expect, suite.Expectation.NeedsJudge) {
		return false
	}
	work := &grading{Grader: g, take: take, redactor: redactor}
	work.readReplies()
	recordingPasses = work.replies == work.recorded
	take.Judged = map[int]verdict.Check{}
	for i, e := range g.Case.Expect {
		if e.NeedsJudge() {
			check := verdict.Check{Text: e.String(), Line: e.Line}
			check.Met, check.Detail = work.decide(ctx, e)
			take.Judged[i] = check
			recordingPasses = recordingPasses && check.Met
		}
	}
	return recordingPasses
}

func (g *grading) readReplies() {
	before := g.Suite.Rules.Decisions(g.Recording.Trace)
	after := g.Suite.Rules.Decisions(g.take.Trace)
	g.recorded = g.redactor.Text(verdict.Replies(g.Recording.Trace, before))
	g.replies = g.redactor.Text(verdict.Replies(g.take.Trace, after))
	said := everyReply(after)
	if g.take.LiveFrom == 0 && said != nil && slices.Equal(said, everyReply(before)) {
		g.replies = g.recorded // timing alone orders side calls, and puts them inside a tool or not
	}
	recordedOutput, recordedFrame := delivery.Read(g.Recording.Trace.End.Output).Around(everyReply(before))
	output, frame := delivery.Read(g.take.Trace.End.Output).Around(said)
	if recordedOutput != "" && frame != recordedFrame {
		g.printed = g.redactor.Text(output)
	}
}

func everyReply(decisions []trace.Decision) (texts []string) {
	for _, d := range decisions {
		if d.Kind == trace.KindReply {
			texts = append(texts, d.Text)
		}
	}
	slices.Sort(texts)
	return texts
}

func (g *grading) decide(ctx context.Context, e suite.Expectation) (met bool, detail string) {
	asRecorded := g.replies == g.recorded
	if g.take.Trace.End.Fault != "" {
		return false, "the run did not reach its end"
	}
	if e.SameFacts && asRecorded && g.printed == "" {
		return true, "the replies are the recorded ones"
	}
	q := question{Criterion: e.Judge, User: g.Recording.Trace.Input, Replies: g.replies, Printed: g.printed}
	if e.SameFacts {
		q.Criterion = sameFacts
		q.Recorded = g.recorded
	}
	found, failure := g.ask(ctx, q)
	switch {
	case failure == nil:
		return found.met, "the judge says: " + g.redactor.Text(strings.TrimSuffix(found.reason, "."))
	case asRecorded && !judgeFailed(failure):
		// Without a judge the recording's own standing holds: the change has not touched it.
		return !g.Case.Open(), "the replies are the recorded ones, and no judge was asked"
	}
	undecided := *failure
	undecided.Reason = "the judge could not decide: " + g.redactor.Text(failure.Reason)
	if judgeFailed(failure) {
		undecided.Kind = doubt.Outage // another take would meet the same judge
	}
	g.take.Doubts.Add(undecided)
	return false, "the judge could not decide"
}

// judgeFailed tells a judge that is there, and let Retake down, from one that cannot be had.
func judgeFailed(failure *doubt.Doubt) bool {
	return failure.Kind == doubt.Outage || failure.Kind == doubt.Drift || failure.Kind == doubt.BadAnswer
}
