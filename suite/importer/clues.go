package importer

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/wire"
)

// A clue is something in a source that looks like part of a conversation. It is
// found by its looks alone, without the knowledge of any format.
type clue struct {
	kind     clueKind
	id, tool string
	// value is a call's arguments, a result's content, or a message's text.
	value gjson.Result
}

type clueKind int

const (
	// A callClue is marked as a call: by its type, its key or its id.
	callClue clueKind = iota
	// A weakCallClue has only a name and arguments, as much else has.
	weakCallClue
	resultClue
	// A replyClue is text of the model's, and a messageClue is anyone else's.
	replyClue
	messageClue
)

// A search visits every clue in a JSON value, also within strings that hold
// JSON. It does not look into a clue: arguments, results and texts may hold anything.
type search struct {
	// skip lists the keys that it does not look below.
	skip  []string
	visit func(clue)
	// path leads to the value at hand.
	path []string
}

var (
	// callListKeys hold calls, in a list or singly.
	callListKeys = append([]string{"tool_calls", "toolCalls", "tool_call", "tool_uses", "function_calls"}, callKeys...)
	roleKeys     = []string{"role", "type", "source", "from", "author", "sender"}
	// textKeys hold what a message says, as text or in something that inherits its role.
	textKeys = []string{"content", "parts", "text", "message", "llm_message", "value", "kwargs", "data"}
)

// in searches v, which stands under key. speaker is the role of the message whose content v is, if any.
func (s *search) in(v gjson.Result, key string, speaker wire.Role) {
	switch {
	case v.IsObject():
		s.inObject(membersOf(v), key, speaker)
	case v.IsArray():
		index := 0
		for _, item := range v.ForEach {
			s.below(strconv.Itoa(index), item, key, speaker)
			index++
		}
	case v.Type != gjson.String:
	case speaker == wire.RoleAssistant:
		s.visit(clue{kind: replyClue, value: v})
	case speaker != "":
		s.visit(clue{kind: messageClue, value: v})
	default:
		if inner := unquote(v); inner.Type == gjson.JSON {
			s.in(inner, key, "")
		}
	}
}

func (s *search) below(step string, v gjson.Result, key string, speaker wire.Role) {
	s.path = append(s.path, step)
	s.in(v, key, speaker)
	s.path = s.path[:len(s.path)-1]
}

func (s *search) inObject(m members, key string, speaker wire.Role) {
	role := roleOf(m)
	if c, ok := resultIn(m, key, role); ok {
		s.visit(c)
		return
	}
	c, isCall := callIn(m, key)
	if isCall {
		s.visit(c)
	}
	if (isCall && c.kind == callClue) || isThought(m) {
		return
	}
	if kind := m.text("type"); kind != "" && kind != "message" && !strings.HasSuffix(kind, "text") {
		speaker = "" // an image or a file
	}
	speaker = cmp.Or(role, speaker)
	for _, member := range m {
		switch {
		case slices.Contains(s.skip, member.key), isCall && slices.Contains(argumentsKeys, member.key):
		case slices.Contains(textKeys, member.key):
			s.below(member.key, member.value, member.key, speaker)
		default:
			s.below(member.key, member.value, member.key, "")
		}
	}
}

// roleOf returns the role of what looks like a message. "function" and "tool" are the types of other things.
func roleOf(m members) wire.Role {
	for _, key := range roleKeys {
		role := roleNamed(m.text(key))
		if role != "" && (role != wire.RoleTool || key == "role" || m.has("tool_call_id")) {
			return role
		}
	}
	return ""
}

func resultIn(m members, key string, role wire.Role) (clue, bool) {
	content := m.get(outputKeys...)
	isToolMessage := (role == wire.RoleTool || m.text("role") == "toolResult") &&
		!slices.ContainsFunc(listOnly(content).Array(), isResult)
	marked := isToolMessage || slices.Contains(resultTypes, m.text("type")) || slices.Contains(resultKeys, key) ||
		(m.text("observation") != "" && m.has("content"))
	return clue{kind: resultClue, id: resultID(m), value: content}, marked && present(content)
}

func callIn(m members, key string) (clue, bool) {
	id, tool, args := callFields(m)
	kind := m.text("type")
	hasCallID := m.has(callIDKeys...)
	typed := slices.Contains(callTypes, kind) || slices.Contains(providerCallTypes, kind) ||
		(hasCallID && strings.HasSuffix(kind, "_call"))
	listed := slices.Contains(callListKeys, key) && (present(args) || id != "" || strings.HasSuffix(key, "s"))
	c := clue{kind: callClue, id: id, tool: tool, value: args}
	switch {
	case typed && (tool != "" || id != ""), listed && tool != "", hasCallID && present(args):
		return c, true
	case kind == "function" && tool != "" && present(args):
		return c, true
	}
	c.kind = weakCallClue
	return c, tool != "" && unquote(args).IsObject()
}

// place says where the search stands within a row.
func (s *search) place(r row) string {
	path := strings.Join(s.path, ".")
	if r.place == "" || path == "" {
		return cmp.Or(r.place+path, "the record")
	}
	return r.place + ", " + path
}
