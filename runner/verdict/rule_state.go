package verdict

import (
	"fmt"
	"slices"

	"github.com/retake/retake/runner/diff"
	"github.com/retake/retake/suite/trace"
)

// A StateDiff is a state command whose output differs from the recorded one.
type StateDiff struct {
	Name string `json:"name"`
	// Hunks holds the start of a line diff, from the recorded output to the take's.
	Hunks []diff.Hunk `json:"hunks"`
	// Gates says that the difference is a miss, unless a doubt excuses it.
	Gates bool `json:"gates,omitempty"`
}

// stateMisses compares what the state commands printed after the two runs.
func stateMisses(j *judgement) []miss {
	if !j.gates(trace.GateState, "") {
		return nil
	}
	var misses []miss
	for old, new := range j.changedStates {
		misses = append(misses, miss{
			reason: fmt.Sprintf("the state %q differs at the end", new.Name),
			ways:   []string{"~state " + new.Name + " " + fmt.Sprint(editedText(old.Output, new.Output))},
			topic:  placesTopic("state "+new.Name, old.Output, new.Output),
			at:     atEnd,
			advice: j.skipAdvice(trace.GateState, ""),
		})
	}
	return misses
}

// changedStates yields each state that both runs have, and that differs.
func (j *judgement) changedStates(yield func(old, new trace.State) bool) {
	if !knowsFiles(j.recording, j.take.Trace) {
		return
	}
	for _, new := range j.take.Trace.Workspace.State {
		old, recorded := stateNamed(j.recording, new.Name)
		if recorded && old.Output != new.Output && !yield(old, new) {
			return
		}
	}
}

func stateNamed(t *trace.Trace, name string) (trace.State, bool) {
	if t.Workspace != nil {
		for _, state := range t.Workspace.State {
			if state.Name == name {
				return state, true
			}
		}
	}
	return trace.State{}, false
}

func editedText(old, new string) []diff.TextLine {
	var lines []diff.TextLine
	for _, hunk := range diff.Text(old, new) {
		lines = append(lines, hunk.Lines...)
	}
	return slices.DeleteFunc(lines, func(l diff.TextLine) bool { return l.Op == diff.Same })
}

func (j *judgement) stateDiffs() []StateDiff {
	var diffs []StateDiff
	for old, new := range j.changedStates {
		hunks := firstLines(diff.Text(old.Output, new.Output))
		diffs = append(diffs, StateDiff{Name: new.Name, Hunks: hunks, Gates: j.gates(trace.GateState, "")})
	}
	return diffs
}

// firstLines bounds a diff for a report.
func firstLines(hunks []diff.Hunk) []diff.Hunk {
	const mostLines, longestLine = 200, 2000
	room := mostLines
	for i := range hunks {
		if room == 0 {
			return hunks[:i]
		}
		lines := hunks[i].Lines[:min(len(hunks[i].Lines), room)]
		for n := range lines {
			if len(lines[n].Text) > longestLine {
				lines[n].Text = clip(lines[n].Text, longestLine)
			}
		}
		hunks[i].Lines = lines
		room -= len(lines)
	}
	return hunks
}

// unrecordedStates names the take's states that the recording has nothing to compare with.
func (j *judgement) unrecordedStates() (names []string) {
	if j.take.Trace.Workspace == nil || !j.gates(trace.GateState, "") {
		return nil
	}
	for _, state := range j.take.Trace.Workspace.State {
		if _, recorded := stateNamed(j.recording, state.Name); !recorded {
			names = append(names, state.Name)
		}
	}
	return names
}
