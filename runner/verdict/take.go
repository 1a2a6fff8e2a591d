package verdict

import (
	"fmt"
	"slices"

	"github.com/retake/retake/runner/diff"
	"github.com/retake/retake/runner/internal/doubt"
	"github.com/retake/retake/runner/internal/noise/vary"
	"github.com/retake/retake/runner/internal/prose"
	"github.com/retake/retake/suite/trace"
)

// A Take is one replay of a case, with what Retake saw while it ran.
type Take struct {
	// Trace is redacted by the caller, before a judgement that will be shown. All other text here is redacted already.
	Trace *trace.Trace
	// Unredacted is Trace before its redaction, or nil. Only "says" and "never_says" read it.
	Unredacted *trace.Trace
	// Noise names the values, and the default gates, in which the take may differ from the recording.
	Noise vary.Noise
	// Doubts are the reasons why the take may prove nothing.
	Doubts doubt.List
	// Unheard is the first of the user's turns, from 1, that reached a model in
	// the recording and none in the take, or 0.
	Unheard int
	// Unanswered holds, by the step of a recorded write, the doubt about a question with which the agent put it off.
	Unanswered map[int]doubt.Doubt
	// Replaced lists the recorded calls for which the agent's own tool gave
	// another result, where nothing says which of the two is right.
	Replaced []int
	// Prompt says that each turn started from the recorded history.
	Prompt bool
	// Controlled says that the run has a base, which excuses a miss that it shares. A rule that cannot tell the
	// change's doing from the agent's own chance applies only then.
	Controlled bool

	// Touched says that a model request differed from the recording, and Context how.
	Touched bool
	Context *diff.Context
	// LiveFrom is the recorded step at which a live or saved answer first
	// stood in, or 0 if every answer was the recording's.
	LiveFrom int
	// Judged holds a judge model's findings, by index of the expectation.
	Judged map[int]Check
	// Ran holds the findings of the "run" expectations, by index of the expectation.
	Ran map[int]Check
	// Log is the end of what a sidecar, a state command or a check printed before it gave cause for a doubt.
	Log string
	// Findings holds its findings on the texts that an earlier judgement listed as Unread.
	Findings map[prose.Rewording]prose.Finding

	// Output is the end of what an agent printed before it failed.
	Output          string
	Notes, Warnings []string
	Models          []ModelUse
	Tools           []ToolUse
	Cost            Cost

	// The rest lets a program outside Retake state doubts, which Judge adds to Doubts. Retake sets none of it.

	// Problems keep the take from being judged, except for what it had done before the step BlindFrom, if that is set.
	Problems  []Problem
	BlindFrom int
	// Shaken names something that was done to the agent, after which a crash proves nothing.
	Shaken string
	// GaveUp says that the agent stopped waiting for a live answer.
	GaveUp bool
	// Outage and Restart say that a provider failed, or refused recorded state. They do not change a judgement.
	Outage, Restart bool
}

// A Problem is why a take cannot be judged, and what to do about it.
type Problem struct {
	Reason, Next string
}

// allDoubts returns Doubts, and those that the take states in its other fields.
func (t *Take) allDoubts() doubt.List {
	doubts := slices.Clone(t.Doubts)
	for _, p := range t.Problems {
		doubts.Add(doubt.Doubt{Kind: doubt.Unanswerable, From: t.BlindFrom, Reason: p.Reason, Next: p.Next})
	}
	if t.Shaken != "" {
		doubts.Add(doubt.Doubt{Kind: doubt.Interfered, Reason: t.Shaken})
	}
	if t.GaveUp {
		doubts.Add(doubt.Doubt{Kind: doubt.GaveUp})
	}
	return doubts
}

// MissingResponse is the problem of a recorded call that has no response.
func MissingResponse(call *trace.Step) Problem {
	return Problem{
		Reason: fmt.Sprintf("the trace has no response for %s at step %d", call.Call.Tool, call.N),
		Next:   "record or export the run again with its tool responses, or give the case a stub for that call",
	}
}
