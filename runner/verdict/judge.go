package verdict

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/retake/retake/runner/diff"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

// A Judgement is the verdict on one take.
type Judgement struct {
	// Case is the case as this take alone would have it.
	Case Case
	// Misses names, in order, each way in which the take is known to miss the
	// gate. Missing in one way twice is a way of its own.
	Misses []string
	// Unjudged says that a problem, not a departure from the recording, left it inconclusive.
	Unjudged bool
	// Settled is the take's first step that made a miss certain, or 0 if only
	// the whole run shows it.
	Settled int
}

type judgement struct {
	c         *suite.Case
	recording *trace.Trace
	take      *Take
	// replayed says that the take was made against this recording, so that the
	// origins of its results mean something.
	replayed bool
	// old and new leave out what has no effect; all is new with that too.
	old, new, all []trace.Decision
	lines         []diff.Line
	checks        []Check
	problems      []Problem
}

// Judge decides what one take of a case shows.
func Judge(rules *trace.Rules, c *suite.Case, recording *trace.Trace, take *Take) Judgement {
	return newJudgement(rules, c, recording, take, true).decide()
}

// Compare decides whether the run new would pass as old. It asks no judge, and
// notes each expectation that needs one.
func Compare(rules *trace.Rules, c *suite.Case, old, new *trace.Trace) Case {
	take := &Take{Trace: new}
	for _, t := range []*trace.Trace{old, new} {
		for _, gap := range t.Lacks {
			if s := t.Step(gap.Step); gap.What == trace.LacksResult && s != nil && s.Call != nil {
				take.Problems = append(take.Problems, MissingResponse(s))
			}
		}
	}
	plain := *c
	plain.Expect = slices.DeleteFunc(slices.Clone(c.Expect), suite.Expectation.NeedsJudge)
	j := newJudgement(rules, &plain, old, take, false)
	out := j.decide().Case
	for _, e := range c.Expect {
		if e.NeedsJudge() {
			out.Notes = append(out.Notes, fmt.Sprintf("Not checked, since it needs the judge (%s).", e))
		}
	}
	if out.Outcome == Fixed && j.open() && len(newJudgement(rules, &plain, old, &Take{Trace: old}, false).misses()) == 0 {
		out.Outcome, out.Takes.Held = Inconclusive, 0
		out.Reason, out.Next = "the failure itself meets every expectation that was checked, so a fix cannot be told", "add an expectation that its recording breaks"
		if len(plain.Expect) < len(c.Expect) {
			out.Next = "retake run " + ShellWord(c.Name)
			out.NextIsCommand = true
		}
	}
	return out
}

// MissingResponse is the problem of a recorded call that has no response.
func MissingResponse(call *trace.Step) Problem {
	return Problem{
		Reason: fmt.Sprintf("the trace has no response for %s at step %d", call.Call.Tool, call.N),
		Next:   "record or export the run again with its tool responses, or give the case a stub for that call",
	}
}

func newJudgement(rules *trace.Rules, c *suite.Case, recording *trace.Trace, take *Take, replayed bool) *judgement {
	shown := func(all []trace.Decision) []trace.Decision {
		return slices.DeleteFunc(slices.Clone(all), func(d trace.Decision) bool { return d.Effect == trace.EffectNone })
	}
	j := &judgement{c: c, recording: recording, take: take, replayed: replayed, all: rules.Decisions(take.Trace), problems: slices.Clone(take.Problems)}
	j.old, j.new = shown(rules.Decisions(recording)), shown(j.all)
	if j.lines = diff.Align(j.old, j.new); replayed && rules.Errors == nil {
		j.markNewErrors()
	}
	return j
}

// open reports whether the case is a failure whose fix has not been accepted.
func (j *judgement) open() bool { return j.c.Kind == suite.Failure && j.c.Fixed == "" }

func (j *judgement) expectsCall() bool {
	return slices.ContainsFunc(j.c.Expect, func(e suite.Expectation) bool { return e.Calls != nil })
}

func (j *judgement) misses() []miss {
	var compared []miss
	switch {
	case j.open() || j.c.Compare == suite.CompareExpect:
	case j.c.Compare == suite.CompareExact:
		compared = j.callMisses()
	default:
		compared = j.writeMisses()
	}
	// A crash explains what is missing after it, so it comes first and shares its doubt.
	fault := j.faultMiss()
	misses := slices.Concat(fault, compared, j.expectationMisses())
	for i, m := range misses {
		if fault != nil && m.at == atEnd {
			misses[i].doubt = cmp.Or(fault[0].doubt, m.doubt)
		}
		if j.take.GaveUp && m.at == atEnd {
			misses[i].doubt = m.reason + gaveUp
		}
	}
	return misses
}

func (j *judgement) decide() Judgement {
	out := Judgement{Case: j.evidence()}
	c := &out.Case
	misses := j.misses()
	c.Checks = j.checks
	left, why := j.departure()
	var firm []miss
	var doubt string
	for _, m := range misses {
		switch {
		case m.doubt != "":
			doubt = cmp.Or(doubt, m.doubt)
		case why != "" && m.at >= left:
			doubt = cmp.Or(doubt, why+"; after that, "+m.reason)
		case j.problems == nil || m.at == regardless || m.at != atEnd && (j.take.BlindFrom == 0 || m.at < j.take.BlindFrom):
			firm = append(firm, m)
		}
	}
	switch {
	case firm != nil:
		j.missed(&out, firm)
	case j.problems != nil:
		out.Unjudged = true
		c.Outcome, c.Reason, c.Next = Inconclusive, j.problems[0].Reason, j.problems[0].Next
	case doubt != "":
		if c.Outcome, c.Reason, c.Next = Inconclusive, doubt, leftRecording; strings.HasSuffix(doubt, gaveUp) {
			c.Next = "run it again once the provider answers in time, or give the agent's client a longer timeout"
		}
	case j.open() && why != "" && !j.expectsCall():
		// Giving up after an error that Retake made is no fix.
		c.Outcome, c.Reason, c.Next = Inconclusive, why+", and no expectation names a call that a fix would make", leftRecording
	default:
		j.held(c)
	}
	for _, p := range j.problems {
		if p.Reason != c.Reason {
			c.Notes = append(c.Notes, sentence(p.Reason))
		}
	}
	if j.take.Trace.End.Fault == trace.Stopped {
		j.trimUnreached(c)
	}
	return out
}

const (
	leftRecording = "give the case a stub for that call, or record it again"
	gaveUp        = ", after a live request that it gave up waiting for"
)

func sentence(text string) string {
	if rest, ok := strings.CutPrefix(text, "the "); ok {
		text = "The " + rest
	}
	return text + "."
}

func (j *judgement) evidence() Case {
	c := Case{
		Name: j.c.Name, Kind: string(j.c.Kind), Trace: j.c.Recording(), Line: j.c.Line, Note: j.c.Note, Link: j.c.Link,
		Required: j.c.Required && j.open(), Locked: j.c.Fixed != "", Touched: j.take.Touched, Takes: Tally{Of: 1},
		Context: j.take.Context, Notes: slices.Clone(j.take.Notes), Models: j.take.Models, Tools: j.take.Tools, Cost: j.take.Cost,
		Fault: j.take.Trace.End.Fault, Output: j.take.Output,
	}
	c.Divergence = 1 + slices.IndexFunc(j.lines, func(l diff.Line) bool { return l.Op != diff.Same || l.Old.Refused != l.New.Refused })
	if c.Divergence > 0 {
		c.Diff = j.lines
	}
	return c
}

func (j *judgement) missed(out *Judgement, firm []miss) {
	c := &out.Case
	if c.Outcome, c.Reason = Regressed, firm[0].reason; j.open() {
		c.Outcome = Failing
	}
	seen := map[string]int{}
	for _, m := range firm {
		for _, way := range m.ways {
			if seen[way]++; seen[way] > 1 {
				way += fmt.Sprint(" #", seen[way])
			}
			out.Misses = append(out.Misses, way)
		}
		if m.line > 0 {
			c.Gating, c.Diff = append(c.Gating, m.line), j.lines
			if note := freshValueNote(j.lines[m.line-1]); note != "" && !slices.Contains(c.Notes, note) {
				c.Notes = append(c.Notes, note)
			}
		}
		at := m.at
		if at == regardless && m.line > 0 {
			at = decided(j.lines[m.line-1].New)
		}
		if at > 0 && at != atEnd && (out.Settled == 0 || at < out.Settled) {
			out.Settled = at
		}
	}
	slices.Sort(out.Misses)
	slices.Sort(c.Gating)
	c.Gating = slices.Compact(c.Gating)
}

func (j *judgement) held(c *Case) {
	c.Takes.Held = 1
	switch {
	case j.c.Kind == suite.Failure:
		c.Outcome, c.Reason = Fixed, "it meets its expectations"
		if !j.open() {
			c.Reason = "the accepted fix still holds"
		}
	case c.Divergence > 0:
		c.Outcome, c.Reason = Changed, difference(j.lines[c.Divergence-1])
	case j.take.Replaced != nil:
		c.Outcome, c.Reason = Changed, "a tool of the agent's gave another result, and the recorded one was used"
	default:
		c.Outcome, c.Reason = Same, "the same decisions"
	}
	replyDiffers := slices.ContainsFunc(j.lines, func(l diff.Line) bool {
		return l.Op != diff.Same && cmp.Or(l.Old, l.New).Kind == trace.KindReply
	})
	writes := j.c.Compare != suite.CompareExpect && slices.ContainsFunc(j.old, func(d trace.Decision) bool { return effective(&d) })
	calls := j.c.Compare == suite.CompareExact && slices.ContainsFunc(j.old, func(d trace.Decision) bool { return d.Kind != trace.KindReply })
	c.Unchecked = j.take.LiveFrom > 0 && replyDiffers && !writes && !calls && len(j.c.Expect) == 0
}

// trimUnreached drops from the diff what a stopped take never got to: those
// decisions were not removed, only not asked for. Nor are the expectations
// unmet that it had no chance to meet.
func (j *judgement) trimUnreached(c *Case) {
	for len(c.Diff) > 0 && c.Diff[len(c.Diff)-1].New == nil {
		c.Diff = c.Diff[:len(c.Diff)-1]
	}
	if c.Divergence > len(c.Diff) {
		if c.Divergence = 0; c.Gating == nil {
			c.Diff = nil
		}
	}
	if c.Outcome == Inconclusive {
		c.Checks = nil
	}
}
