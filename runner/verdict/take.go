package verdict

import (
	"github.com/retake/retake/runner/diff"
	"github.com/retake/retake/suite/trace"
)

// A Take is one replay of a case, with what Retake saw while it ran.
type Take struct {
	// Trace is redacted, as is all other text here.
	Trace *trace.Trace
	// Problems keep the take from being judged, except for what it had already done.
	Problems []Problem
	// BlindFrom is the first step that the agent took after a problem, or 0.
	BlindFrom int
	// Shaken names something that Retake did, after which a crash proves nothing.
	Shaken string
	// GaveUp says that the agent stopped waiting for a live answer, and never got
	// it. What it then left undone proves nothing.
	GaveUp bool
	// Unheard is the first of the user's turns, from 1, that reached a model in
	// the recording and none in the take, or 0.
	Unheard int
	// Replaced lists the recorded calls for which the agent's own tool gave
	// another result, where nothing says which of the two is right.
	Replaced []int
	// Prompt says that each turn started from the recorded history.
	Prompt bool

	// Touched says that a model request differed from the recording, and Context how.
	Touched bool
	Context *diff.Context
	// LiveFrom is the recorded step at which a live or saved answer first
	// stood in, or 0 if every answer was the recording's.
	LiveFrom int
	// Outage says that the take ended because a provider failed, a budget was spent or the run was ended.
	Outage bool
	// Restart says that the provider refused recorded state, so that only a
	// take that is live from its first request can work.
	Restart bool
	// Judged holds a judge model's findings, by index of the expectation.
	Judged map[int]Check

	// Output is the end of what an agent printed before it failed.
	Output          string
	Notes, Warnings []string
	Models          []ModelUse
	Tools           []ToolUse
	Cost            Cost
}

// A Problem is why a take cannot be judged, and what to do about it.
type Problem struct {
	Reason, Next string
}
