package diff

import (
	"encoding/json"
	"slices"

	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// instructionCount counts the messages at the start that are instructions.
func instructionCount(c *wire.Conversation) int {
	messages := c.Messages()
	if n := slices.IndexFunc(messages, func(m wire.Message) bool { return m.Role != wire.RoleSystem }); n >= 0 {
		return n
	}
	return len(messages)
}

// history writes out what follows the instructions, an entry for each part,
// free of call ids, of the order of parallel results, and of the protocol.
func history(c *wire.Conversation) []string {
	var entries []string
	pairs := c.Pairs()
	resultsInARow := 0
	call := func(c trace.Call) string { return c.Tool + " " + string(trace.Canonical(c.Args)) }
	for _, m := range c.Messages()[instructionCount(c):] {
		for _, part := range m.Parts {
			switch {
			case part.Call.Provider:
			case part.Kind == wire.PartResult:
				entries = append(entries, "result of "+call(pairs[0].Call)+":\n"+part.Call.Result.Text())
				pairs = pairs[1:]
				resultsInARow++
				slices.Sort(entries[len(entries)-resultsInARow:])
			case part.Kind == wire.PartCall:
				entries = append(entries, "call:\n"+call(part.Call))
				resultsInARow = 0
			case part.Kind == wire.PartText:
				entries = append(entries, string(m.Role)+":\n"+part.Text)
				resultsInARow = 0
			}
		}
	}
	return entries
}

// firstChange is a line diff of the first entry that was added, removed or edited.
func firstChange(old, new []string) []Hunk {
	for len(old) > 0 && len(new) > 0 && old[0] == new[0] {
		old = old[1:]
		new = new[1:]
	}
	switch {
	case len(old) == 0 && len(new) == 0:
		return nil
	case startsWithExtra(new, old):
		return Text("", new[0])
	case startsWithExtra(old, new):
		return Text(old[0], "")
	}
	return Text(old[0], new[0])
}

// startsWithExtra reports whether the first of entries was put in ahead of what other holds.
func startsWithExtra(entries, other []string) bool {
	if len(other) == 0 {
		return true
	}
	return len(entries) > len(other) && slices.Contains(entries, other[0])
}

// messageAt returns, as indented JSON, the message that holds the given part of the history.
func messageAt(c *wire.Conversation, part int) string {
	messages := c.Messages()
	for i := instructionCount(c); i < len(messages); i++ {
		part -= max(1, len(messages[i].Parts))
		if part < 0 {
			text, _ := json.MarshalIndent(trace.Canonical(c.Request.Messages[i]), "", "  ") // it was parsed before
			return string(text)
		}
	}
	return ""
}
