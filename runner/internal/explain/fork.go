package explain

import (
	"cmp"
	"slices"

	"github.com/retake/retake/runner/diff"
	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// A fork is a model request of a take whose answer differs from the recording's.
type fork struct {
	step *trace.Step
	// decision says in words what the answer does.
	decision string
	// madeBy reports whether another answer does that too.
	madeBy func(wire.Answer) bool
}

// forks returns the decisions to explain, the most telling first: a reply that
// breaks an expectation, the call that misses the gate, and the first call that differs.
func (s Subject) forks() []fork {
	var forks []fork
	if f, ok := s.replyFork(); ok {
		forks = append(forks, f)
	}
	for _, n := range differingCalls(s.Judgement.Case.Diff, s.Judgement.Case.Gating) {
		forks = append(forks, s.callFork(n))
	}
	return slices.DeleteFunc(forks, func(f fork) bool {
		return f.step == nil || f.step.Model == nil || f.step.Model.From == trace.FromRecording
	})
}

// differingCalls returns the indexes of the first call that misses the gate and of the first that differs.
func differingCalls(lines []diff.Line, gating []int) []int {
	differs := func(line diff.Line) bool {
		return line.Op != diff.Same && cmp.Or(line.New, line.Old).Kind == trace.KindCall
	}
	first := slices.IndexFunc(lines, differs)
	if first < 0 {
		return nil
	}
	for _, number := range gating {
		if differs(lines[number-1]) {
			return slices.Compact([]int{number - 1, first})
		}
	}
	return []int{first}
}

// callFork returns the fork for the call at an index of the diff.
func (s Subject) callFork(n int) fork {
	lines := s.Judgement.Case.Diff
	line := lines[n]
	tool := cmp.Or(line.New, line.Old).Tool
	callsTool := func(a wire.Answer) bool {
		return slices.ContainsFunc(a.Calls, func(c trace.Call) bool { return c.Tool == tool })
	}
	switch {
	case line.New == nil:
		skipsTool := func(a wire.Answer) bool { return !callsTool(a) }
		return fork{stepInPlaceOf(s.Take, lines, n), "it skips " + tool, skipsTool}
	case line.Old == nil:
		return fork{s.Take.Step(line.New.Batch), "it calls " + tool, callsTool}
	}
	isRecorded := func(c trace.Call) bool { return s.Suite.Rules.Key(c.Tool, s.Redactor.JSON(c.Args)) == line.Old.Key }
	callsOtherwise := func(a wire.Answer) bool { return callsTool(a) && !slices.ContainsFunc(a.Calls, isRecorded) }
	return fork{s.Take.Step(line.New.Batch), "it calls " + tool + " with other arguments", callsOtherwise}
}

// replyFork returns the fork for the first broken expectation about what the reply says.
func (s Subject) replyFork() (fork, bool) {
	for _, e := range s.Case.Expect {
		phrase := cmp.Or(e.Says, e.NeverSays)
		if phrase == nil || !slices.Contains(s.Judgement.Misses, e.String()) {
			continue
		}
		forbidden := e.NeverSays != nil
		breaksIt := func(a wire.Answer) bool { return phrase.Find(a.Text) == forbidden }
		return fork{lastModelStep(s.Take), `it breaks "` + e.String() + `"`, breaksIt}, true
	}
	return fork{}, false
}

// stepInPlaceOf returns the take's answer that stands where the skipped call at
// index n was: the one that made its parallel calls, or else the next.
func stepInPlaceOf(take *trace.Trace, lines []diff.Line, n int) *trace.Step {
	skipped := lines[n].Old
	lastShared := 0 // the take's last step that the recording has before the skipped call
	for i, line := range lines {
		if line.Old == nil || line.New == nil {
			continue
		}
		if line.Old.Kind == trace.KindCall && line.Old.Batch == skipped.Batch {
			return take.Step(line.New.Batch)
		}
		if i < n && line.Old.Batch < skipped.Batch {
			lastShared = max(lastShared, line.New.Step)
		}
	}
	for _, step := range take.Steps[lastShared:] {
		if step.Model != nil && step.Turn == skipped.Turn {
			return step
		}
	}
	return nil
}

func lastModelStep(t *trace.Trace) *trace.Step {
	for _, step := range slices.Backward(t.Steps) {
		if step.Model != nil {
			return step
		}
	}
	return nil
}
