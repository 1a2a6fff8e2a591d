package verdict

import (
	"slices"

	"github.com/retake/retake/runner/diff"
	"github.com/retake/retake/suite/trace"
)

// writes holds the writes that took effect, in the recording and in the take, and which of them are the same.
type writes struct {
	// recorded and taken are in the order of the alignment.
	recorded, taken []*trace.Decision
	// partner leads from a write of either side to the same write of the other.
	partner map[*trace.Decision]*trace.Decision
}

// matchWrites pairs the take's writes with the recorded ones, in any order.
func (j *judgement) matchWrites() *writes {
	w := &writes{partner: map[*trace.Decision]*trace.Decision{}}
	for _, l := range j.lines {
		if effective(l.Old) {
			w.recorded = append(w.recorded, l.Old)
		}
		if takeWrites(l) {
			w.taken = append(w.taken, l.New)
		}
		if l.Op == diff.Same && effective(l.Old) && takeWrites(l) {
			w.join(l.Old, l.New)
		}
	}
	w.joinWhere(func(old, new *trace.Decision) bool { return old.Key == new.Key })
	w.joinWhere(j.sameButForNoise)
	w.joinWhere(j.sendsTheSame)
	return w
}

func (w *writes) join(old, new *trace.Decision) {
	w.partner[old] = new
	w.partner[new] = old
}

// joinWhere pairs the writes that have no partner yet, and that are the same by a test.
func (w *writes) joinWhere(same func(old, new *trace.Decision) bool) {
	left := slices.DeleteFunc(slices.Clone(w.taken), w.matched)
	for _, old := range w.recorded {
		if w.matched(old) {
			continue
		}
		if n := slices.IndexFunc(left, func(new *trace.Decision) bool { return same(old, new) }); n >= 0 {
			w.join(old, left[n])
			left = slices.Delete(left, n, n+1)
		}
	}
}

func (w *writes) matched(d *trace.Decision) bool { return w.partner[d] != nil }

// takeWrites reports whether the take's side of a line is a write that took effect. Which of two parallel calls sent a
// request is a guess, so an equal request has the effect that it has in the recording.
func takeWrites(l diff.Line) bool {
	if l.Op == diff.Same && l.New.Kind == trace.KindRequest {
		return l.Old.Effect == trace.EffectWrite && !l.New.Refused
	}
	return effective(l.New)
}

// sendsTheSame reports whether two tool calls are one write because they sent the same requests, which are what the
// world received. The tool or an argument may then have another name, and an argument may come or go. Another value
// for a recorded argument is still another decision.
func (j *judgement) sendsTheSame(old, new *trace.Decision) bool {
	recorded := j.oldRequests[old.Step]
	sent := slices.Clone(j.newRequests[new.Step])
	if len(recorded) == 0 || len(recorded) != len(sent) {
		return false
	}
	for _, request := range recorded {
		n := slices.IndexFunc(sent, func(d *trace.Decision) bool {
			return d.Key == request.Key || j.sameButForNoise(request, d)
		})
		if n < 0 {
			return false
		}
		sent = slices.Delete(sent, n, n+1)
	}
	hasOtherValue := func(f diff.Field) bool { return f.Old != nil && f.New != nil }
	return !slices.ContainsFunc(j.decidedFields(old, new), hasOtherValue)
}

// writeRequests returns the requests that write, refused or not, by the step of the call that sent them.
func writeRequests(t *trace.Trace, decisions []trace.Decision) map[int][]*trace.Decision {
	byCall := map[int][]*trace.Decision{}
	for i, d := range decisions {
		if d.Kind != trace.KindRequest || d.Effect != trace.EffectWrite {
			continue
		}
		if call := t.Step(d.Step).Parent; call != 0 {
			byCall[call] = append(byCall[call], &decisions[i])
		}
	}
	return byCall
}
