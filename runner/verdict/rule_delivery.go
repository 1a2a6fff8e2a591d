package verdict

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/retake/retake/runner/internal/delivery"
	"github.com/retake/retake/runner/internal/values"
	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// deliveryMisses finds a reply that the user no longer gets: a token limit cuts it off, or the agent drops it, runs
// its words together or changes one of its values on the way.
func deliveryMisses(j *judgement) []miss {
	if !j.gates(trace.GateDelivery, "") || j.take.Trace.End.Fault != "" {
		return nil
	}
	if reply := j.cutOffReply(); reply != nil {
		reason := fmt.Sprintf(`the reply is cut off at a token limit: "%s"`, clip(reply.Model.Text, 80))
		return []miss{j.deliveryMiss("cut off", reason, reply.N)}
	}
	if reply := j.undeliveredReply(); reply != nil {
		const format = `the reply "%s" no longer reaches the user, who gets %s`
		got := "nothing"
		if output := j.take.Trace.End.Output; output != "" {
			got = `"` + clip(output, 80) + `"`
		}
		return []miss{j.deliveryMiss("undelivered", fmt.Sprintf(format, clip(reply.Text, 80), got), atEnd)}
	}
	if j.runsWordsTogether() {
		reason := fmt.Sprintf(`the reply's words now run together: "%s"`, clip(j.take.Trace.End.Output, 80))
		return []miss{j.deliveryMiss("run together", reason, atEnd)}
	}
	if altered := j.alteredValue(); altered != nil {
		reason := fmt.Sprintf("the reply states %s, and the user now gets %s", altered.Old.Text, altered.New.Text)
		return []miss{j.deliveryMiss("altered "+altered.Old.Text, reason, atEnd)}
	}
	return nil
}

func (j *judgement) deliveryMiss(topic, reason string, at int) miss {
	advice := j.skipAdvice(trace.GateDelivery, "")
	return miss{reason: reason, advice: advice, ways: []string{topic}, topic: topic, at: at}
}

// cutOffReply returns the take's model step that ends a turn with a reply that is cut off, or nil. It is nil too if the
// recording has such a step.
func (j *judgement) cutOffReply() *trace.Step {
	if j.replayed && j.take.LiveFrom == 0 {
		return nil
	}
	cutOff := firstCutOff(j.take.Trace)
	if cutOff == nil || firstCutOff(j.recording) != nil {
		return nil
	}
	return cutOff
}

func firstCutOff(t *trace.Trace) *trace.Step {
	// An agent may ask for the rest of an answer, so only the last of each turn counts.
	lastOfTurn := map[int]*trace.Step{}
	for _, s := range t.Steps {
		if s.Model == nil || s.Parent != 0 {
			continue
		}
		if before := lastOfTurn[s.Turn]; before == nil || !isSideCall(s, before) {
			lastOfTurn[s.Turn] = s
		}
	}
	for _, turn := range slices.Sorted(maps.Keys(lastOfTurn)) {
		s := lastOfTurn[turn]
		protocol, err := wire.Lookup(s.Model.Protocol)
		if err != nil {
			continue
		}
		if answer, err := protocol.Answer(s.Model.Answer); err == nil && answer.Truncated {
			return s
		}
	}
	return nil
}

// isSideCall reports whether a model step is no part of the agent's conversation, which made the step before it. One
// that asks for a title or a label starts a conversation of its own, and offers no tools.
func isSideCall(s, before *trace.Step) bool {
	return s.Thread != before.Thread && s.Model.Request.Tools == nil
}

// undeliveredReply returns a reply of the take's that its output lacks, where the recording's output held the reply of
// the same turn, or nil.
func (j *judgement) undeliveredReply() *trace.Decision {
	unchanged := j.repeatsRecording() && j.take.Trace.End.Output == j.recording.End.Output
	if unchanged || !j.hasOutput() {
		return nil
	}
	before := j.oldOutput()
	now := j.newOutput()
	recorded := repliesByTurn(j.old)
	taken := repliesByTurn(j.new)
	turns := slices.Sorted(maps.Keys(taken))
	if len(j.take.Trace.End.Output) > longOutput {
		turns = turns[max(len(turns)-1, 0):]
	}
	for _, turn := range turns {
		delivered := lastHeld(before, recorded[turn])
		if delivered == nil {
			continue
		}
		// A turn may hold side calls, whose replies are for no one. Only its words tell which reply is the user's.
		meant := taken[turn]
		if n := slices.IndexFunc(meant, func(d *trace.Decision) bool { return d.Text == delivered.Text }); n >= 0 {
			meant = meant[n : n+1]
		}
		if !slices.ContainsFunc(meant, func(d *trace.Decision) bool { return !now.Lacks(d.Text) }) {
			return meant[len(meant)-1]
		}
	}
	return nil
}

// runsWordsTogether reports whether the take's output has lost the spaces of a reply, and the recording's has not.
func (j *judgement) runsWordsTogether() bool {
	if j.take.Trace.End.Output == j.recording.End.Output || !j.printsReplies() {
		return false
	}
	return slices.ContainsFunc(textsOf(j.new), j.newOutput().RunsTogether) &&
		!slices.ContainsFunc(textsOf(j.old), j.oldOutput().RunsTogether)
}

// alteredValue returns a value that the agent's code now changes on its way to the user, or nil. Only a reply that both
// runs give can show that, since the recorded code may have changed the values of another reply too.
func (j *judgement) alteredValue() *values.Replacement {
	output := j.take.Trace.End.Output
	if !j.hasOutput() || output == j.recording.End.Output || len(output) > longOutput {
		return nil
	}
	before := j.oldOutput()
	recorded := textsOf(j.old)
	repeated := slices.DeleteFunc(textsOf(j.new), func(reply string) bool {
		return !slices.Contains(recorded, reply) || !before.Holds(reply)
	})
	return j.newOutput().Altered(values.Read(repeated...), before)
}

func outputOf(t *trace.Trace) func() *delivery.Output {
	return sync.OnceValue(func() *delivery.Output { return delivery.Read(t.End.Output) })
}

// longOutput is the size from which an output may have lost its start, since a trace keeps only its end.
const longOutput = 32 << 10

// hasOutput reports whether both runs are of a program, whose output a trace holds.
func (j *judgement) hasOutput() bool {
	isProgram := j.take.Trace.End.Output != "" || (j.replayed && !j.take.Prompt)
	return isProgram && j.recording.End.Output != ""
}

// repliesByTurn leaves out what a sub-agent said to its caller, and a reply without a word, such as "[]".
func repliesByTurn(decisions []trace.Decision) map[int][]*trace.Decision {
	replies := map[int][]*trace.Decision{}
	for i, d := range decisions {
		if isToUser(d) && delivery.HasWords(d.Text) {
			replies[d.Turn] = append(replies[d.Turn], &decisions[i])
		}
	}
	return replies
}

// lastHeld returns the last of the replies that an output holds, or nil.
func lastHeld(output *delivery.Output, replies []*trace.Decision) *trace.Decision {
	for _, reply := range slices.Backward(replies) {
		if output.Holds(reply.Text) {
			return reply
		}
	}
	return nil
}

// printsReplies reports whether the recording's output holds a reply of the model's, so that the output is what the
// user reads.
func (j *judgement) printsReplies() bool {
	if !j.hasOutput() {
		return false
	}
	output := j.oldOutput()
	for _, replies := range repliesByTurn(j.old) {
		if lastHeld(output, replies) != nil {
			return true
		}
	}
	return false
}
