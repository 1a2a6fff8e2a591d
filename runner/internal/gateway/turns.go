package gateway

import (
	"slices"
	"strings"

	"github.com/retake/retake/suite/wire"
)

// unheard returns the number of a user's turn that the recording's model was
// given and the take's never was, or 0. An agent that rewords the first turn may
// reword them all, so nothing is known of it.
func (s *Session) unheard() int {
	heard := userText(s.conversations)
	missing := func(turn string) bool { return !strings.Contains(heard, flatten(turn)) }
	if len(s.Input) < 2 || missing(s.Input[0]) || !slices.ContainsFunc(s.Input, missing) {
		return 0
	}
	var recorded []*wire.Conversation
	for _, step := range s.tape.Models {
		recorded = append(recorded, s.tape.Conversation(step))
	}
	before := userText(recorded)
	return 1 + slices.IndexFunc(s.Input, func(turn string) bool { return missing(turn) && strings.Contains(before, flatten(turn)) })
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
