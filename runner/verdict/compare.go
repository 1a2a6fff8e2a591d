package verdict

import (
	"fmt"
	"slices"

	"github.com/retake/retake/runner/internal/doubt"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

// Compare decides whether the run now would pass as old. It asks no judge, and notes each expectation that needs one.
func Compare(rules *trace.Rules, c *suite.Case, old, now *trace.Trace) Case {
	if c.Skips(trace.GateHeaders) {
		old = old.WithoutHeaders()
	}
	old, now, addedHeaders := rules.Comparable(old, now)
	take := &Take{Notes: addedHeaders, Trace: now, Doubts: missingResponses(old, now)}
	plain := *c
	plain.Expect = slices.DeleteFunc(slices.Clone(c.Expect), func(e suite.Expectation) bool {
		return e.NeedsJudge() || e.Run != nil
	})
	j := newJudgement(rules, &plain, old, take, separateRun)
	out := j.decide().Case
	out.Judged = new(out.IsJudged())
	for _, e := range c.Expect {
		if e.NeedsJudge() {
			out.Notes = append(out.Notes, fmt.Sprintf("Not checked, since it needs the judge (%s).", e))
		} else if e.Run != nil {
			out.Notes = append(out.Notes, fmt.Sprintf("Not checked, since it needs a take (%s).", e))
		}
	}
	if out.Outcome != Fixed || !j.open() {
		return out
	}
	failureShows := len(newJudgement(rules, &plain, old, &Take{Trace: old}, separateRun).misses()) > 0
	if failureShows {
		return out
	}
	out.Outcome = Inconclusive
	out.Judged = new(false)
	out.Takes.Held = 0
	out.Reason = "the recorded failure meets every expectation that was checked, so nothing would show a fix"
	out.Next = "add an expectation that its recording breaks"
	if len(plain.Expect) < len(c.Expect) {
		out.Next = "retake run " + ShellWord(c.Name)
		out.NextIsCommand = true
	}
	return out
}

// missingResponses returns a doubt for each call whose response the source of a trace lacked.
func missingResponses(traces ...*trace.Trace) (doubts doubt.List) {
	for _, t := range traces {
		for _, gap := range t.Lacks {
			if s := t.Step(gap.Step); gap.What == trace.LacksResult && s != nil && s.Call != nil {
				missing := MissingResponse(s)
				doubts.Add(doubt.Doubt{Kind: doubt.Unanswerable, Reason: missing.Reason, Next: missing.Next})
			}
		}
	}
	return doubts
}
