package verdict

import (
	"fmt"
	"slices"

	"github.com/retake/retake/runner/internal/user"
	"github.com/retake/retake/suite/trace"
)

// consentMisses finds the writes that have moved ahead of the user's answer to a question of the agent's. The user's
// turns must be the recording's, so two unrelated runs are not compared.
func consentMisses(j *judgement) []miss {
	if !j.gates(trace.GateConsent, "") || !j.sameUser() || j.repeatsRecording() || len(j.writes.recorded) == 0 {
		return nil
	}
	if len(j.recording.Input) == 1 {
		return nil // nobody answered anything
	}
	recorded := readTurns(j.recording, j.rules)
	if len(recorded) < 2 {
		return nil
	}
	taken := readTurns(j.take.Trace, j.rules)
	var misses []miss
	for _, old := range j.writes.recorded {
		new := j.firstAttempt(old)
		answer := lastAnswer(recorded, recorded.At(old.Step))
		if new == nil || answer == 0 || !j.gates(trace.GateConsent, new.Tool) || j.isInsideWrite(old) {
			continue
		}
		if len(taken) == 0 || consented(recorded[:answer], taken[:taken.At(new.Step)]) {
			continue
		}
		said := clip(recorded[answer-1].Text, 80)
		topic := "consent to " + old.Key
		misses = append(misses, miss{
			reason: fmt.Sprintf(`it now calls %s before the user says "%s"`, describe(new), said),
			advice: j.skipAdvice(trace.GateConsent, toolOf(new)),
			ways:   []string{topic},
			topic:  topic,
			at:     decided(new),
			line:   j.lineOf(new),
		})
	}
	return misses
}

// firstAttempt returns the take's first call that makes a recorded write, or nil. A prompt starts each turn from the
// recorded history, so it may make the write early and then again.
func (j *judgement) firstAttempt(old *trace.Decision) *trace.Decision {
	for i := range j.new {
		if d := &j.new[i]; early(d) && d.Key == old.Key {
			return d
		}
	}
	return j.writes.partner[old]
}

// isInsideWrite reports whether a recorded request was sent by a call that is a write itself, and stands for both.
func (j *judgement) isInsideWrite(old *trace.Decision) bool {
	call := j.recording.Step(old.Step).Parent
	return old.Kind == trace.KindRequest &&
		slices.ContainsFunc(j.writes.recorded, func(d *trace.Decision) bool { return d.Step == call })
}

// lastAnswer returns the last turn, up to the given one, that answers a question of the agent's, or 0. A plain yes
// shows that the agent asked, however it put that.
func lastAnswer(turns user.Turns, upTo int) int {
	for n := upTo; n > 1; n-- {
		said := turns[n-1].Text
		isPlainYes := user.IsBare(said) && user.StanceOf(said) == user.Agrees
		if isPlainYes || user.Asks(turns[n-2].Reply) {
			return n
		}
	}
	return 0
}

// consented reports whether the user had given the answer with which the recorded turns end, by the end of the take's.
// A yes to another question will do as well, since Retake gives one only for the recorded write.
func consented(recorded, taken user.Turns) bool {
	answer := recorded[len(recorded)-1].Text
	if timesSaid(taken, answer) >= timesSaid(recorded, answer) {
		return true
	}
	last := taken[len(taken)-1].Text
	added := timesSaid(taken, last) > timesSaid(recorded, last)
	return added && user.StanceOf(last) == user.Agrees
}

func timesSaid(turns user.Turns, text string) (n int) {
	for _, turn := range turns {
		n += count(turn.Text == text)
	}
	return n
}
