package tape

import (
	"slices"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/runner/diff"
	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// Model returns the step whose request equals c, or nil. Equal requests are
// answered in recorded order, and one that is asked again gets the last answer.
func (t *Tape) Model(c *wire.Conversation) *trace.Step {
	for t.next < len(t.Models) && t.used[t.Models[t.next].N] {
		t.next++
	}
	for _, s := range t.Models[t.next:] {
		if !t.used[s.N] && t.conversations[s.N].Equal(c) {
			t.used[s.N] = true
			return s
		}
	}
	for _, s := range slices.Backward(t.Models) {
		if t.conversations[s.N].Equal(c) {
			return s
		}
	}
	return nil
}

// Nearest returns the model step that c, which equals none, most likely stands
// for, or nil if the recording has none.
func (t *Tape) Nearest(c *wire.Conversation) *trace.Step {
	var best *trace.Step
	var bestScore []int
	instructions := c.Instructions()
	likeness := map[string]int{} // of recorded instructions to c's, in percent
	for _, s := range t.Models {
		recorded := t.conversations[s.N]
		shared, had, has := recorded.Shared(c)
		text := recorded.Instructions()
		if _, known := likeness[text]; !known {
			likeness[text] = int(100 * similarText(text, instructions))
		}
		sameHistory := shared == had && shared == has
		sameAgent := likeness[text] >= 50
		lengthApart := max(had-has, has-had)
		score := []int{Rank(sameHistory), Rank(sameAgent), shared, -lengthApart, likeness[text], Rank(!t.used[s.N])}
		if best == nil || slices.Compare(score, bestScore) > 0 {
			best = s
			bestScore = score
		}
	}
	return best
}

// ServedCalls returns the model that answered the recording's embeddings and their like for this id, or "".
func (r *Recording) ServedCalls(model string) string {
	for _, s := range r.Trace.Steps {
		if s.HTTP != nil && s.HTTP.ModelCall() && gjson.GetBytes(s.HTTP.Body, "model").Str == model {
			return gjson.GetBytes(s.HTTP.Response, "model").Str
		}
	}
	return ""
}

// Rank turns a preference into part of a score: 1 if it is met, and else 0.
func Rank(preferred bool) int {
	if preferred {
		return 1
	}
	return 0
}

func similarText(a, b string) float64 {
	if a == b {
		return 1
	}
	return diff.Similarity(trace.String(a), trace.String(b))
}
