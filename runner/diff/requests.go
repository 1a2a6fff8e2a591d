package diff

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// Requests says what a model sees differently in new. It returns nil only if
// the two are Equal, and otherwise names at least one difference. It leaves
// Unknown to the caller.
func Requests(old, new *wire.Conversation) *Context {
	if old.Equal(new) {
		return nil
	}
	a, b := old.Request, new.Request
	alike := old.Protocol == new.Protocol
	c := &Context{
		Instructions: Text(old.Instructions(), new.Instructions()),
		Tools:        toolChanges(old.Protocol.Tools(a), new.Protocol.Tools(b), alike),
		Params:       Fields(orEmpty(a.Params), orEmpty(b.Params)),
		History:      firstChange(history(old), history(new)),
	}
	if a.Model != b.Model {
		c.Model = &Field{"model", optional(a.Model), optional(b.Model)}
	}
	if !alike {
		c.Params = append(c.Params, Field{"protocol", trace.String(old.Protocol.Name), trace.String(new.Protocol.Name)})
		return c
	}
	// What follows finds the differences that leave the text as it was, such
	// as a cache mark or a message's name.
	if c.Instructions == nil {
		c.Params = appendFields(c.Params, "instructions", value(a.Instructions), value(b.Instructions))
		c.Params = appendFields(c.Params, "messages", array(a.Messages[:lead(old)]), array(b.Messages[:lead(new)]))
	}
	if c.Tools == nil {
		if x, y := toolNames(old), toolNames(new); string(x) != string(y) {
			c.Params = append(c.Params, Field{"order of tools", x, y})
		} else {
			c.Params = appendFields(c.Params, "tools", value(a.Tools), value(b.Tools))
		}
	}
	if shared, inOld, inNew := old.Shared(new); c.History == nil && shared < max(inOld, inNew) {
		c.History = Text(messageAt(old, shared), messageAt(new, shared))
	}
	if c.Model == nil && c.Instructions == nil && c.Tools == nil && c.Params == nil && c.History == nil {
		c.Params = appendFields(c.Params, "messages", array(a.Messages), array(b.Messages))
		c.Params = appendFields(c.Params, "parameters", value(a.Params), value(b.Params))
	}
	return c
}

func orEmpty(object trace.JSON) trace.JSON {
	if len(object) == 0 {
		return trace.JSON("{}")
	}
	return object
}

func optional(text string) trace.JSON {
	if text == "" {
		return nil
	}
	return trace.String(text)
}

func array(items []trace.JSON) gjson.Result {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = string(trace.Canonical(item))
	}
	return gjson.Parse("[" + strings.Join(texts, ",") + "]")
}

func toolNames(c *wire.Conversation) trace.JSON {
	var names []trace.JSON
	for _, tool := range c.Protocol.Tools(c.Request) {
		names = append(names, trace.String(tool.Name))
	}
	return raw(array(names))
}

func toolChanges(old, new []wire.Tool, alike bool) []ToolChange {
	byName := func(tools []wire.Tool) map[string]*wire.Tool {
		m := map[string]*wire.Tool{}
		for i := range tools {
			m[tools[i].Name] = &tools[i]
		}
		return m
	}
	var changes []ToolChange
	x, y := byName(old), byName(new)
	for _, name := range keysOfBoth(x, y) {
		switch a, b := x[name], y[name]; {
		case a == nil:
			changes = append(changes, ToolChange{Op: Added, Name: name})
		case b == nil:
			changes = append(changes, ToolChange{Op: Removed, Name: name})
		default:
			fields := appendFields(nil, "description", value(optional(a.Description)), value(optional(b.Description)))
			fields = appendFields(fields, "parameters", value(a.Schema), value(b.Schema))
			if fields == nil && alike {
				fields = Fields(a.Raw, b.Raw)
			}
			if fields != nil {
				changes = append(changes, ToolChange{Changed, name, fields})
			}
		}
	}
	return changes
}

// lead counts the messages at the start that are instructions.
func lead(c *wire.Conversation) int {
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
	pairs, results := c.Pairs(), 0
	call := func(c trace.Call) string { return c.Tool + " " + string(trace.Canonical(c.Args)) }
	for _, m := range c.Messages()[lead(c):] {
		for _, part := range m.Parts {
			switch {
			case part.Call.Provider:
			case part.Kind == wire.PartResult:
				entries = append(entries, "result of "+call(pairs[0].Call)+":\n"+part.Call.Result.Text())
				pairs, results = pairs[1:], results+1
				slices.Sort(entries[len(entries)-results:])
			case part.Kind == wire.PartCall:
				entries, results = append(entries, "call:\n"+call(part.Call)), 0
			case part.Kind == wire.PartText:
				entries, results = append(entries, string(m.Role)+":\n"+part.Text), 0
			}
		}
	}
	return entries
}

func firstChange(old, new []string) []Hunk {
	for len(old) > 0 && len(new) > 0 && old[0] == new[0] {
		old, new = old[1:], new[1:]
	}
	switch {
	case len(old) == 0 && len(new) == 0:
		return nil
	case len(old) == 0 || len(new) > len(old) && slices.Contains(new, old[0]):
		return Text("", new[0])
	case len(new) == 0 || len(old) > len(new) && slices.Contains(old, new[0]):
		return Text(old[0], "")
	}
	return Text(old[0], new[0])
}

// messageAt returns, as indented JSON, the message that holds the given part of the history.
func messageAt(c *wire.Conversation, part int) string {
	messages := c.Messages()
	for i := lead(c); i < len(messages); i++ {
		if part -= max(1, len(messages[i].Parts)); part < 0 {
			text, _ := json.MarshalIndent(trace.Canonical(c.Request.Messages[i]), "", "  ") // it was parsed before
			return string(text)
		}
	}
	return ""
}
