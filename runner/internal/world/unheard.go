package world

import (
	"slices"
	"strings"

	"github.com/retake/retake/suite/wire"
)

// unheard returns the number of a user's turn that the recording's model was
// given and the take's never was, or 0. An agent that rewords the first turn may
// reword them all, so nothing is known of it.
func (r *Replay) unheard() int {
	heard := userText(r.heard)
	missing := func(turn string) bool { return !strings.Contains(heard, flatten(turn)) }
	if len(r.Input) < 2 || missing(r.Input[0]) || !slices.ContainsFunc(r.Input, missing) {
		return 0
	}
	var recorded []*wire.Conversation
	for _, step := range r.tape.Models {
		recorded = append(recorded, r.tape.Conversation(step))
	}
	heardThen := userText(recorded)
	return 1 + slices.IndexFunc(r.Input, func(turn string) bool {
		return missing(turn) && strings.Contains(heardThen, flatten(turn))
	})
}

// userText holds each distinct user message once.
func userText(conversations []*wire.Conversation) string {
	var text strings.Builder
	seen := map[string]bool{}
	for _, c := range conversations {
		for _, turn := range c.UserTurns() {
			if !seen[turn] {
				seen[turn] = true
				text.WriteString(flatten(turn) + "\n")
			}
		}
	}
	return text.String()
}

func flatten(text string) string { return strings.ToLower(strings.Join(strings.Fields(text), " ")) }
