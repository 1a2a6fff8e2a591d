package verdict

import (
	"fmt"
	"slices"

	"github.com/retake/retake/runner/diff"
	"github.com/retake/retake/runner/internal/delivery"
	"github.com/retake/retake/runner/internal/doubt"
	"github.com/retake/retake/runner/internal/noise/vary"
	"github.com/retake/retake/runner/internal/prose"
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
	// Unjudged says that a doubt halted the take, which is more than a departure from the recording.
	Unjudged bool
	// Settled is the take's first step that made a miss certain or that left the recording, or 0 if only the whole run
	// shows how it ends.
	Settled int
	// Points are the single values in which a take that does not hold differs from the recording.
	Points vary.Points
	// Unread lists the texts of a take that holds on whose meaning the judge has still to be asked.
	Unread []prose.Rewording
}

// Judge decides what one take of a case shows.
func Judge(rules *trace.Rules, c *suite.Case, recording *trace.Trace, take *Take) Judgement {
	return newJudgement(rules, c, recording, take, replay).decide()
}

// An origin says how a take is related to the recording that it is judged by.
type origin int

const (
	// replay is a take that was made against the recording, so that the origins of its results mean something.
	replay origin = iota
	// separateRun is any other run.
	separateRun
)

// A judgement is the work on one take. The rules read it.
type judgement struct {
	rules     *trace.Rules
	c         *suite.Case
	recording *trace.Trace
	take      *Take
	replayed  bool
	// old and new are the decisions of the recording and the take, less those with no effect. all is new with those.
	old, new, all []trace.Decision
	// lines align old with new.
	lines []diff.Line
	// oldRequests and newRequests hold the requests that write, by the step of the call that sent them.
	oldRequests, newRequests map[int][]*trace.Decision
	writes                   *writes
	// reworded are the calls of new, and so of lines, that have the recorded words in place of their own.
	reworded []rewordedCall
	// oldOutput and newOutput return what the recording and the take printed. Each is read on its first use.
	oldOutput, newOutput func() *delivery.Output

	doubts doubt.List
	// departure is where the take left the recording, or nil.
	departure *doubt.Doubt
	// derailed is set if the take ended badly after Retake had interfered.
	derailed *doubt.Doubt
	checks   []Check
}

func newJudgement(rules *trace.Rules, c *suite.Case, recording *trace.Trace, take *Take, from origin) *judgement {
	rules = rules.For(recording, take.Trace)
	if !knowsFiles(recording, take.Trace) {
		rules = rules.WithFilesAsWrites()
	}
	j := &judgement{rules: rules, c: c, recording: recording, take: take, replayed: from == replay}
	j.oldOutput = outputOf(recording)
	j.newOutput = outputOf(take.Trace)
	j.doubts = take.allDoubts()
	j.all = rules.Decisions(take.Trace)
	j.old = withEffect(rules.Decisions(recording))
	j.new = withEffect(j.all)
	j.dropBackgroundReads()
	j.restoreWording()
	j.lines = diff.Align(j.old, j.new)
	j.oldRequests = writeRequests(recording, j.old)
	j.newRequests = writeRequests(take.Trace, j.new)
	if j.replayed && rules.Errors == nil {
		j.markNewErrors()
		if !take.Prompt {
			markGuarded(j.old, j.oldRequests)
			markGuarded(j.new, j.newRequests)
		}
	}
	j.writes = j.matchWrites()
	j.departure = j.findDeparture()
	return j
}

func withEffect(all []trace.Decision) []trace.Decision {
	return slices.DeleteFunc(slices.Clone(all), func(d trace.Decision) bool { return d.Effect == trace.EffectNone })
}

// open reports whether the case is a failure whose fix has not been accepted.
func (j *judgement) open() bool { return j.c.Open() }

// comparesWithRecording reports whether the take must do what the recording did.
func (j *judgement) comparesWithRecording() bool {
	return !j.open() && j.c.Compare != suite.CompareExpect
}

func (j *judgement) misses() (misses []miss) {
	for _, rule := range gateRules {
		misses = append(misses, rule(j)...)
	}
	return slices.DeleteFunc(misses, func(m miss) bool { return m.topic != "" && j.take.Noise[m.topic] })
}

// repeatsRecording reports whether the take made the recorded decisions, in their order and their turns.
func (j *judgement) repeatsRecording() bool {
	return slices.EqualFunc(j.old, j.new, func(old, new trace.Decision) bool {
		return old.Key == new.Key && old.Turn == new.Turn
	})
}

// sameUser reports whether the take's user is the recording's, and said the same.
func (j *judgement) sameUser() bool {
	return j.replayed || (len(j.recording.Input) > 0 && slices.Equal(j.recording.Input, j.take.Trace.Input))
}

func (j *judgement) decide() Judgement {
	out := Judgement{Case: j.evidence()}
	c := &out.Case
	firm, excuse := j.weigh(j.misses())
	c.Checks = j.checks
	halting := j.doubts.Halting()
	var doubted *doubt.Doubt
	switch {
	case firm != nil:
		j.missed(&out, firm)
	case halting != nil:
		out.Unjudged = true
		doubted = &halting[0]
	case excuse != nil:
		doubted = excuse
	case j.open() && j.departure != nil && !j.expectsCall():
		// Giving up after an error that Retake made is no fix.
		doubted = new(*j.departure)
		doubted.Reason += ", and no expectation names a call that a fix would make"
	default:
		j.held(c)
		j.noteUnchecked(&out)
	}
	if doubted != nil {
		c.Outcome = Inconclusive
		c.Reason = doubted.Reason
		c.Next = doubted.Next
		if doubted.Kind == doubt.LeftRecording {
			out.Settled = doubted.From
		}
	}
	if c.Takes.Held == 0 && j.take.Trace.End.Fault != trace.Looped {
		out.Points = j.points(firm)
	}
	for i := range halting {
		if &halting[i] != doubted {
			c.Notes = append(c.Notes, sentence(halting[i].Reason))
		}
	}
	// A fault is the first miss, so the reason names it, unless a doubt covered it and something else gave the reason.
	faultUnnamed := halting != nil || (firm != nil && !firm[0].isEnding)
	switch end := j.take.Trace.End; {
	case end.Fault == trace.Stopped:
		trimUnreached(c)
	case end.Fault != "" && faultUnnamed && j.replayed:
		c.Notes = slices.Insert(c.Notes, 0, "The take did not reach its end: "+end.Detail+".")
	}
	return out
}

// evidence returns the case with all that a report shows, and no outcome yet.
func (j *judgement) evidence() Case {
	c := Case{
		Name:     j.c.Name,
		Kind:     string(j.c.Kind),
		Trace:    j.c.Recording(),
		Line:     j.c.Line,
		Note:     j.c.Note,
		Link:     j.c.Link,
		Required: j.c.Required && j.open(),
		Locked:   j.c.Fixed != "",
		Touched:  j.take.Touched,
		Takes:    Tally{Of: 1},
		Context:  j.take.Context,
		Notes:    slices.Clone(j.take.Notes),
		Models:   j.take.Models,
		Tools:    j.take.Tools,
		Cost:     j.take.Cost,
		Fault:    j.take.Trace.End.Fault,
		Output:   j.take.Output,
	}
	c.AddedTurns = addedTurns(j.take.Trace)
	differs := func(l diff.Line) bool { return l.Op != diff.Same || l.Old.Refused != l.New.Refused }
	lines := j.linesAsWorded()
	c.Divergence = 1 + slices.IndexFunc(lines, differs)
	if c.Divergence > 0 {
		c.Diff = lines
	}
	j.addWorkspace(&c)
	return c
}

func (j *judgement) missed(out *Judgement, firm []miss) {
	c := &out.Case
	c.Reason = firm[0].reason
	c.Next = firm[0].advice
	c.Outcome = Regressed
	if j.open() {
		c.Outcome = Failing
	}
	seen := map[string]int{}
	for _, m := range firm {
		for _, way := range m.ways {
			seen[way]++
			if seen[way] > 1 {
				way += fmt.Sprint(" #", seen[way])
			}
			out.Misses = append(out.Misses, way)
		}
		if m.line > 0 {
			c.Gating = append(c.Gating, m.line)
			c.Diff = j.linesAsWorded()
			addNote(c, freshValueNote(j.lines[m.line-1]))
		}
		if m.at != atEnd && m.at > 0 && (out.Settled == 0 || m.at < out.Settled) {
			out.Settled = m.at
		}
	}
	slices.Sort(out.Misses)
	slices.Sort(c.Gating)
	c.Gating = slices.Compact(c.Gating)
}

func addNote(c *Case, note string) {
	if note != "" && !slices.Contains(c.Notes, note) {
		c.Notes = append(c.Notes, note)
	}
}

func (j *judgement) held(c *Case) {
	c.Takes.Held = 1
	c.Outcome, c.Reason = j.heldOutcome(c)
}

func (j *judgement) heldOutcome(c *Case) (Outcome, string) {
	switch {
	case j.open():
		return Fixed, "it meets its expectations"
	case j.c.Kind == suite.Failure:
		return Fixed, "the accepted fix still works"
	case j.workspaceDifference(c) != "":
		return Changed, j.workspaceDifference(c)
	case c.Divergence > 0:
		return Changed, difference(c.Diff[c.Divergence-1])
	case j.take.Replaced != nil:
		return Changed, "a tool gave a different result, and the model got the recorded one"
	}
	return Same, "the same decisions"
}

// trimUnreached drops from the diff what a stopped take never got to: those
// decisions were not removed, only not asked for. Nor are the expectations
// unmet that it had no chance to meet.
func trimUnreached(c *Case) {
	for len(c.Diff) > 0 && c.Diff[len(c.Diff)-1].New == nil {
		c.Diff = c.Diff[:len(c.Diff)-1]
	}
	if c.Divergence > len(c.Diff) {
		c.Divergence = 0
		if c.Gating == nil {
			c.Diff = nil
		}
	}
	if c.Outcome == Inconclusive {
		c.Checks = nil
		c.Files = nil
		c.MoreFiles = 0
	}
}
