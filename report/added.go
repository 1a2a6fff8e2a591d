package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite/trace"
)

// addedTurns shows each answer that Retake gave in the user's place, with the end of what it answered.
func (v *view) addedTurns(c *verdict.Case) []block {
	var items []block
	for _, added := range c.AddedTurns {
		line := words{literal("Added turn: Retake said "), code(Clip(added.Text, v.chars))}
		if added.Recorded > 0 {
			line = append(line, literal(fmt.Sprintf(" (the user's turn %d)", added.Recorded)))
		}
		if added.Asked != "" {
			question := clipStart(added.Asked, cmp.Or(v.chars, len(added.Asked)))
			line = append(line, literal(" to "), code(question))
		}
		if added.Tool != "" {
			line = append(line, literal(" when asked to approve "), v.name(added.Tool))
		}
		items = append(items, bullet(line...))
	}
	return v.some(items)
}

// speakerOf is the label of a trace's turn, from 1.
func speakerOf(t *trace.Trace, turn int) string {
	if slices.ContainsFunc(t.AddedTurns, func(added trace.AddedTurn) bool { return added.Turn == turn }) {
		return "User (added by Retake):"
	}
	return "User:"
}

// casesWithAddedTurns names the cases in which Retake spoke for the user, since a case that holds may only be named.
func (v *view) casesWithAddedTurns() []block {
	cases := slices.DeleteFunc(slices.Clone(v.summary.Order), func(c *verdict.Case) bool {
		return len(c.AddedTurns) == 0
	})
	if len(cases) == 0 {
		return nil
	}
	line := words{literal("The agent asked something new, and Retake added the user's answer, in: ")}
	return []block{paragraph(append(line, v.nameList(cases)...)...)}
}
