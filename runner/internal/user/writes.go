package user

import (
	"slices"

	"github.com/retake/retake/suite/trace"
)

// A Write is a call that took effect, together with the requests that carried it.
type Write struct {
	// Step is its step in the trace. Turn is the user's turn, from 1, that led to it.
	Step, Turn int
	Tool       string
	// parent is the step that caused it, which for a call is the model's answer.
	parent int
	// keys and args hold the call's, and then those of its requests.
	keys []string
	args []trace.JSON
}

func stepsOf(writes []Write) []int {
	var steps []int
	for _, w := range writes {
		steps = append(steps, w.Step)
	}
	return steps
}

func writesOf(t *trace.Trace, decisions []trace.Decision) []Write {
	var writes []Write
	byStep := map[int]int{}
	for _, d := range decisions {
		if d.Effect != trace.EffectWrite || d.Refused {
			continue
		}
		parent := t.Step(d.Step).Parent
		i, carriesCall := byStep[parent]
		if !carriesCall {
			i = len(writes)
			byStep[d.Step] = i
			writes = append(writes, Write{Step: d.Step, Tool: d.Tool, parent: parent})
		}
		writes[i].keys = append(writes[i].keys, d.Key)
		writes[i].args = append(writes[i].args, d.Whole)
	}
	return writes
}

// Pending returns the recorded writes that a take has not made in its steps up to last. Another call of a
// write's tool counts as making it: the agent has acted, and whether rightly is for the verdict to say.
func (s *Script) Pending(take *trace.Trace, last int) []Write {
	made := slices.DeleteFunc(writesOf(take, s.rules.Decisions(take)), func(w Write) bool { return w.Step > last })
	sameKey := func(a, b Write) bool {
		return slices.ContainsFunc(a.keys, func(key string) bool { return slices.Contains(b.keys, key) })
	}
	sameTool := func(a, b Write) bool { return a.Tool == b.Tool }
	pending := s.writes
	for _, same := range []func(a, b Write) bool{sameKey, sameTool} {
		var rest []Write
		for _, recorded := range pending {
			if i := slices.IndexFunc(made, func(w Write) bool { return same(recorded, w) }); i >= 0 {
				made = slices.Delete(made, i, i+1)
			} else {
				rest = append(rest, recorded)
			}
		}
		pending = rest
	}
	return pending
}
