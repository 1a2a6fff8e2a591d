package importer

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// listKeys are where a record keeps its messages.
var listKeys = []string{"messages", "traj", "contents", "trajectory", "conversation", "history"}

func isMessage(v gjson.Result) bool {
	return v.IsObject() && (v.Get("role").Type == gjson.String || isResponsesItem(v) || isLangChainMessage(v)) &&
		!first(v, listKeys...).IsArray() && !first(v, "trace_id", "traceId").Exists()
}

func isResponsesItem(v gjson.Result) bool {
	return slices.Contains([]string{"function_call", "function_call_output", "reasoning", "custom_tool_call", "web_search_call"}, v.Get("type").Str)
}

func isLangChainMessage(v gjson.Result) bool {
	m, role := unwrap(v)
	return role != "" && !v.Get("role").Exists() && m.Get("content").Exists()
}

func messagesOf(v gjson.Result) gjson.Result {
	if v.IsObject() {
		return unquote(first(v, listKeys...))
	}
	return v
}

func isMessageList(v gjson.Result) bool {
	messages := messagesOf(v)
	return messages.IsArray() && (v.IsObject() || slices.ContainsFunc(messages.Array(), isMessage))
}

func messageListID(v gjson.Result) string {
	return first(v, "id", "trace_id", "run_id", "conversation_id", "session_id").String()
}

// shapeOf tells a list's protocol by the marks that only that protocol has. It
// returns nil for a list in the words of a framework.
func shapeOf(v gjson.Result, messages []gjson.Result) *shape {
	s := chatShape
	if present(v.Get("system")) || v.Get("tools.0.input_schema").Exists() {
		s = anthropicShape
	}
	var found *shape
	for _, m := range messages {
		role := m.Get("role").Str
		switch {
		case isResponsesItem(m):
			found = responsesShape
		case role == "" && isLangChainMessage(m), role == "human", role == "ai", m.Get("parts.0.type").Exists(), m.Get("additional_kwargs").Exists(),
			m.Get("tool_calls.0").Exists() && !first(m, "tool_calls.0.function", "tool_calls.0.custom").Exists():
			return nil
		case m.Get("parts").IsArray():
			found = geminiShape
		case role == "tool" || m.Get("tool_calls.0").Exists():
			found = cmp.Or(found, chatShape)
		}
		for _, block := range listOnly(m.Get("content")).Array() {
			switch block.Get("type").Str {
			case "input_text", "output_text":
				found = cmp.Or(found, responsesShape)
			case "tool_use", "tool_result", "thinking":
				s = anthropicShape
			case "tool-call", "tool-result":
				return nil
			case "":
				if block.IsObject() {
					return nil
				}
			}
		}
	}
	return cmp.Or(found, s)
}

// readMessageList makes a model step of each of the assistant's messages, whose request is all that came before.
func readMessageList(b *builder, rows []gjson.Result) error {
	v, messages := objectOnly(rows[0]), messagesOf(rows[0]).Array()
	if len(messages) > maxMessages {
		return errTooLong
	}
	r := trace.Request{Model: v.Get("model").Str}
	for i, m := range messages {
		if !m.IsObject() || !first(m, "role", "type", "parts").Exists() {
			return fmt.Errorf("message %d has no role", i+1)
		}
		if role := m.Get("role"); present(role) && roles[role.Str] == "" {
			return fmt.Errorf("message %d has the unknown role %s; use system, user, assistant or tool", i+1, role.Raw)
		}
		r.Messages = append(r.Messages, raw(m))
	}
	s, tools := shapeOf(v, messages), listOnly(unquote(v.Get("tools")))
	if tools.Get("0").IsObject() {
		r.Tools = raw(tools)
	}
	if s == nil {
		var said transcript
		said.add(wire.RoleSystem, said.parts(v.Get("system")))
		if said.read(messagesOf(rows[0]), wire.RoleUser); said.lost != nil {
			b.lack(trace.LacksText, 0, "it holds content that cannot be sent again: "+strings.Join(said.lost, ", "))
		}
		s, r.Messages, r.Tools = chatShape, chatShape.protocol().Encode(said.messages...), toolDefinitions(append(tools.Array(), said.tools...))
	}
	var params object
	for _, key := range s.parameters {
		params = params.set(key, raw(v.Get(key)))
	}
	r.Params, r.Instructions = params.json(), raw(first(v, s.instructions...))
	// A log of Anthropic's messages may keep the instructions among them, where its API takes none.
	if s == anthropicShape && r.Instructions == nil && len(messages) > 0 && isSystem(messages[0]) {
		r.Instructions, r.Messages = raw(messages[0].Get("content")), r.Messages[1:]
	}
	r, lacks := b.complete(s.protocol(), r)
	b.trace.Lacks = append(b.trace.Lacks, lacks...)
	return b.converse(s, s.protocol().Read(r, nil))
}

// converse logs each answer within a conversation.
func (b *builder) converse(s *shape, whole *wire.Conversation) error {
	all, messages := whole.Request.Messages, whole.Messages()
	b.trace.Input = whole.UserTurns()
	pairs := map[*trace.Result]trace.Call{}
	for _, pair := range whole.Pairs() {
		pairs[pair.Call.Result] = pair.Call
	}
	results := map[*trace.Step]*trace.Result{}
	var open []*trace.Step // the latest answer's calls come first
	for n := 0; n < len(messages); n++ {
		for _, part := range messages[n].Parts {
			call, paired := pairs[part.Call.Result]
			i := slices.IndexFunc(open, func(s *trace.Step) bool {
				return paired && s.Call.ID == call.ID && s.Call.Tool == call.Tool && bytes.Equal(s.Call.Args, call.Args)
			})
			if i < 0 {
				continue
			}
			if m := gjson.ParseBytes(all[n]); s == chatShape && !present(m.Get("content")) || s == responsesShape && !present(m.Get("output")) {
				b.unanswered[open[i].N] = fmt.Sprintf("message %d has no content", n+1)
			} else {
				results[open[i]] = call.Result
			}
			open = slices.Delete(open, i, i+1)
		}
		if messages[n].Role != wire.RoleAssistant {
			continue
		}
		r := whole.Request
		start := n
		for r.Messages = all[:n:n]; s == responsesShape && n+1 < len(messages) && messages[n+1].Role == wire.RoleAssistant; {
			n++
		}
		x, err := b.log.Open(whole.Protocol, r, wire.Transport{})
		if err != nil {
			return err
		}
		b.within(x, 0) // a list is one conversation, whatever call is still open
		steps, err := b.close(x, trace.Model{Answer: b.envelope(s, all[start:n+1], reply{})})
		if err != nil {
			return fmt.Errorf("message %d: %w", start+1, err)
		}
		for _, call := range steps[1:] {
			b.unanswered[call.N] = fmt.Sprintf("no message answers the call in message %d", start+1)
		}
		open = append(steps[1:], open...)
	}
	// The log must guess which of two like calls a request answers; a list's order tells.
	for _, step := range b.trace.Steps {
		if step.Call != nil && !step.Call.Provider {
			step.Call.Result = results[step]
		}
	}
	return nil
}
