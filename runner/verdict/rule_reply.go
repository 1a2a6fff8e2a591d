package verdict

import (
	"maps"
	"slices"

	"github.com/retake/retake/runner/internal/values"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

// replyMisses compares a baseline's last reply, and each reply after a write, by the values that they state.
//
// Replies are the noisiest evidence there is: two good runs often mention different things, or one thing in
// different turns. So only a replaced value counts, and only if no recorded reply states the new one.
func replyMisses(j *judgement) []miss {
	if !j.comparesReplies() {
		return nil
	}
	var misses []miss
	for _, turn := range j.tellingTurns() {
		recorded := closingReplies(j.old, turn.old)
		replies := closingReplies(j.new, turn.new)
		if slices.Equal(textsOf(recorded), textsOf(replies)) {
			continue
		}
		now := values.Read(textsOf(replies)...)
		replaced := values.Replaced(values.Read(textsOf(recorded)...), now, values.Read(textsOf(j.old)...))
		if replaced == nil {
			continue
		}
		wrong := replies[slices.IndexFunc(replies, func(d trace.Decision) bool {
			return values.Read(d.Text).States(replaced[0].New)
		})]
		like := miss{at: wrong.Step, line: j.lineOf(&wrong), advice: j.skipAdvice(trace.GateReply, "")}
		misses = append(misses, like.forEach("the reply", replaced)...)
	}
	return misses
}

// comparesReplies reports whether the recorded replies are right, and answer what the take was asked.
func (j *judgement) comparesReplies() bool {
	return j.c.Kind == suite.Baseline && j.sameUser() && j.gates(trace.GateReply, "")
}

// A turnPair is a turn of the recording, and the turn of the take that does the same work.
type turnPair struct{ old, new int }

// tellingTurns returns the turns in which both runs made one write, and the recording's last turn with a reply.
func (j *judgement) tellingTurns() []turnPair {
	var pairs []turnPair
	add := func(p turnPair) {
		if !slices.ContainsFunc(pairs, func(had turnPair) bool { return had.new == p.new }) {
			pairs = append(pairs, p)
		}
	}
	for _, old := range j.writes.recorded {
		if j.writes.matched(old) && !isHandoff(old) {
			add(turnPair{old.Turn, j.writes.partner[old].Turn})
		}
	}
	last := -1
	for _, d := range j.old {
		if isToUser(d) {
			last = max(last, d.Turn)
		}
	}
	add(turnPair{last, last})
	return pairs
}

func isToUser(d trace.Decision) bool { return d.Kind == trace.KindReply && !d.Inside }

// closingReplies returns the last reply that each thread gave in a turn. A trace does not say which one is shown.
func closingReplies(decisions []trace.Decision, turn int) []trace.Decision {
	last := map[int]trace.Decision{}
	for _, d := range decisions {
		if isToUser(d) && d.Turn == turn {
			last[d.Thread] = d
		}
	}
	return slices.SortedFunc(maps.Values(last), func(a, b trace.Decision) int { return a.Step - b.Step })
}

// textsOf returns the texts of the replies to the user.
func textsOf(decisions []trace.Decision) (texts []string) {
	for _, d := range decisions {
		if isToUser(d) {
			texts = append(texts, d.Text)
		}
	}
	return texts
}
