package diff

import (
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
	a := old.Request
	b := new.Request
	sameProtocol := old.Protocol == new.Protocol
	c := &Context{
		Instructions: Text(old.Instructions(), new.Instructions()),
		Tools:        toolChanges(old.Protocol.Tools(a), new.Protocol.Tools(b), sameProtocol),
		Params:       Fields(orEmpty(a.Params), orEmpty(b.Params)),
		History:      firstChange(history(old), history(new)),
	}
	if a.Model != b.Model {
		c.Model = &Field{"model", optional(a.Model), optional(b.Model)}
	}
	if sameProtocol {
		c.addHiddenChanges(old, new)
	} else {
		protocol := Field{"protocol", trace.String(old.Protocol.Name), trace.String(new.Protocol.Name)}
		c.Params = append(c.Params, protocol)
	}
	return c
}

// addHiddenChanges finds the differences that leave the text as it was, such
// as a cache mark or a message's name.
func (c *Context) addHiddenChanges(old, new *wire.Conversation) {
	a := old.Request
	b := new.Request
	if c.Instructions == nil {
		c.Params = appendFields(c.Params, "instructions", value(a.Instructions), value(b.Instructions))
		oldMessages := a.Messages[:instructionCount(old)]
		newMessages := b.Messages[:instructionCount(new)]
		c.Params = appendFields(c.Params, "messages", array(oldMessages), array(newMessages))
	}
	if c.Tools == nil {
		oldNames := toolNames(old)
		newNames := toolNames(new)
		if string(oldNames) != string(newNames) {
			c.Params = append(c.Params, Field{"order of tools", oldNames, newNames})
		} else {
			c.Params = appendFields(c.Params, "tools", value(a.Tools), value(b.Tools))
		}
	}
	shared, inOld, inNew := old.Shared(new)
	if c.History == nil && shared < max(inOld, inNew) {
		c.History = Text(messageAt(old, shared), messageAt(new, shared))
	}
	foundNothing := c.Model == nil && c.Instructions == nil && c.Tools == nil && c.Params == nil && c.History == nil
	if foundNothing {
		c.Params = appendFields(c.Params, "messages", array(a.Messages), array(b.Messages))
		c.Params = appendFields(c.Params, "parameters", value(a.Params), value(b.Params))
	}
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

func toolChanges(oldTools, newTools []wire.Tool, sameProtocol bool) []ToolChange {
	var changes []ToolChange
	oldByName := toolsByName(oldTools)
	newByName := toolsByName(newTools)
	for _, name := range keysOfBoth(oldByName, newByName) {
		old := oldByName[name]
		new := newByName[name]
		switch {
		case old == nil:
			changes = append(changes, ToolChange{Op: Added, Name: name})
		case new == nil:
			changes = append(changes, ToolChange{Op: Removed, Name: name})
		default:
			if fields := toolFields(old, new, sameProtocol); fields != nil {
				changes = append(changes, ToolChange{Changed, name, fields})
			}
		}
	}
	return changes
}

func toolFields(old, new *wire.Tool, sameProtocol bool) []Field {
	fields := appendFields(nil, "description", value(optional(old.Description)), value(optional(new.Description)))
	fields = appendFields(fields, "parameters", value(old.Schema), value(new.Schema))
	if fields == nil && sameProtocol {
		return Fields(old.Raw, new.Raw)
	}
	return fields
}

func toolsByName(tools []wire.Tool) map[string]*wire.Tool {
	byName := map[string]*wire.Tool{}
	for i := range tools {
		byName[tools[i].Name] = &tools[i]
	}
	return byName
}
