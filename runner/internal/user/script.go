package user

import (
	"slices"
	"sync"

	"github.com/retake/retake/runner/internal/tape"
	"github.com/retake/retake/runner/internal/values"
	"github.com/retake/retake/suite/trace"
)

// A Script is what a recording holds of its user: the turns, and the writes that they led to.
type Script struct {
	rules  *trace.Rules
	turns  Turns
	writes []Write
	// writeTools names the write tools that the recorded agent had.
	writeTools []string
	// told holds the values of the user's turns, spoken those of the replies too, and known those of the results too.
	told, spoken, known func() values.Text
}

// NewScript reads a recording.
func NewScript(recording *tape.Recording, rules *trace.Rules) *Script {
	s := &Script{rules: rules, turns: ReadTurns(recording), writeTools: writeTools(recording, rules)}
	decisions := rules.Decisions(recording.Trace)
	s.writes = writesOf(recording.Trace, decisions)
	for i := range s.writes {
		s.writes[i].Turn = s.turns.At(s.writes[i].Step)
	}
	var told, replies, results []string
	for _, turn := range s.turns {
		told = append(told, turn.Text)
	}
	for _, d := range decisions {
		if d.Result != nil {
			results = append(results, d.Result.Text())
		} else {
			replies = append(replies, d.Text)
		}
	}
	s.told = sync.OnceValue(func() values.Text { return values.Read(told...) })
	s.spoken = sync.OnceValue(func() values.Text { return values.Read(slices.Concat(told, replies)...) })
	s.known = sync.OnceValue(func() values.Text { return values.Read(slices.Concat(told, replies, results)...) })
	return s
}

func writeTools(recording *tape.Recording, rules *trace.Rules) []string {
	var names []string
	var lastOffer trace.JSON
	for _, step := range recording.Models {
		request := step.Model.Request
		if slices.Equal(request.Tools, lastOffer) {
			continue
		}
		lastOffer = request.Tools
		for _, tool := range recording.Conversation(step).Protocol.Tools(request) {
			if rules.Effect(tool.Name) == trace.EffectWrite && !slices.Contains(names, tool.Name) {
				names = append(names, tool.Name)
			}
		}
	}
	return names
}

// text returns what the user said in a recorded turn, or "" if there is no such turn.
func (s *Script) text(turn int) string {
	if turn < 1 || turn > len(s.turns) {
		return ""
	}
	return s.turns[turn-1].Text
}

// questionAfter returns what the recorded agent asked at the end of a turn.
func (s *Script) questionAfter(turn int) question {
	if turn < 1 || turn > len(s.turns) {
		return question{}
	}
	return readQuestion(s.turns[turn-1].Reply)
}

// coverage returns the share of a question's topic that is in a recorded turn, or in the question which that turn
// answered. The names of the pending writes do not count, since the whole conversation is about those.
func (s *Script) coverage(q question, turn int, pending []Write) float64 {
	if IsBare(s.text(turn)) {
		return 0
	}
	topic := q.topic
	for _, w := range pending {
		if rest := topic.without(toolWords(w.Tool)); len(rest) > 0 {
			topic = rest
		}
	}
	return topic.shareIn(slices.Concat(wordsOf(s.text(turn)), s.questionAfter(turn-1).topic))
}

// repeats reports whether q is a recorded question again, in much the same words and with no other value.
func (q question) repeats(recorded question) bool {
	const alike = 0.6
	if q.asking == recorded.asking {
		return true
	}
	sameTopic := q.topic.shareIn(recorded.topic) >= alike && recorded.topic.shareIn(q.topic) >= alike
	return sameTopic && len(values.Lost(values.Read(q.asking), values.Read(recorded.asking))) == 0
}
