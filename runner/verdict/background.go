package verdict

import (
	"slices"

	"github.com/retake/retake/runner/internal/fill"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

// An agent may read in the background, on a timer: it polls, or tries a download again. How often such a read comes
// depends on how long the run takes, and one that comes while a call is open looks like that tool's. Neither is a
// decision of the agent's.

// dropBackgroundReads takes out of j.old and j.new each background read that both runs made, but not equally often.
// They stay if the case asks for every call, and if the take ended badly, of which they may be the cause.
func (j *judgement) dropBackgroundReads() {
	if j.c.Compare == suite.CompareExact || j.take.Trace.End.Fault != "" {
		return
	}
	background := map[string]bool{}
	markReadsOutsideCalls(background, j.recording, j.old)
	markReadsOutsideCalls(background, j.take.Trace, j.new)
	if len(background) == 0 {
		return
	}
	recorded := countReads(j.old)
	taken := countReads(j.new)
	varies := func(d trace.Decision) bool {
		read, ok := readOf(d)
		inBoth := ok && recorded[read] > 0 && taken[read] > 0
		return inBoth && background[d.Key] && recorded[read] != taken[read]
	}
	j.old = slices.DeleteFunc(j.old, varies)
	j.new = slices.DeleteFunc(j.new, varies)
}

func markReadsOutsideCalls(keys map[string]bool, t *trace.Trace, decisions []trace.Decision) {
	for _, d := range decisions {
		_, isRead := readOf(d)
		if isRead && t.Step(d.Step).Parent == 0 {
			keys[d.Key] = true
		}
	}
}

// An answeredRead is a request that changes nothing, with how it went.
type answeredRead struct {
	key     string
	refused bool
}

// readOf reports false for any other decision, and for a read that got Retake's error.
func readOf(d trace.Decision) (answeredRead, bool) {
	isRead := d.Kind == trace.KindRequest && d.Effect != trace.EffectWrite && !fill.Lacked(&d)
	return answeredRead{key: d.Key, refused: d.Refused}, isRead
}

func countReads(decisions []trace.Decision) map[answeredRead]int {
	counts := map[answeredRead]int{}
	for _, d := range decisions {
		if read, ok := readOf(d); ok {
			counts[read]++
		}
	}
	return counts
}
