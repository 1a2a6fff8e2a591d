package importer

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// listKeys are where a record keeps its messages.
var listKeys = []string{"messages", "traj", "contents", "trajectory", "conversation", "history"}

func isMessage(v gjson.Result) bool {
	return v.IsObject() && (v.Get("role").Type == gjson.String || isResponsesItem(v)) &&
		!first(v, listKeys...).IsArray() && !first(v, "trace_id", "traceId").Exists()
}

func isResponsesItem(v gjson.Result) bool {
	return slices.Contains([]string{"function_call", "function_call_output", "reasoning", "custom_tool_call", "web_search_call"}, v.Get("type").Str)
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

// shapeOf tells a list's protocol by the marks that only that protocol has.
func shapeOf(v gjson.Result, messages []gjson.Result) *shape {
	anthropic := present(v.Get("system")) || v.Get("tools.0.input_schema").Exists()
	for _, m := range messages {
		switch role := m.Get("role").Str; {
		case role == "tool" || present(m.Get("tool_calls")):
			return chatShape
		case m.Get("parts").IsArray() && !m.Get("parts.0.type").Exists():
			return geminiShape
		case isResponsesItem(m):
			return responsesShape
		}
		for _, kind := range m.Get("content.#.type").Array() {
			switch kind.Str {
			case "input_text", "output_text":
				return responsesShape
			case "tool_use", "tool_result", "thinking":
				anthropic = true
			}
		}
	}
	if anthropic {
		return anthropicShape
	}
	return chatShape
}

// readMessageList makes a model step of each of the assistant's messages, whose request is all that came before.
func readMessageList(b *builder, rows []gjson.Result) error {
	v := rows[0]
	messages := messagesOf(v).Array()
	if len(messages) > maxMessages {
		return errTooLong
	}
	s := shapeOf(v, messages)
	p := s.protocol()
	if p == nil {
		return errors.New("its messages are in a shape that Retake cannot read")
	}
	r := trace.Request{Model: v.Get("model").Str, Instructions: raw(first(v, s.instructions...))}
	if tools := unquote(v.Get("tools")); tools.Get("0").IsObject() {
		r.Tools = raw(tools)
	}
	var params object
	for _, key := range s.parameters {
		params = params.set(key, raw(v.Get(key)))
	}
	r.Params = params.json()
	for i, m := range messages {
		if !m.IsObject() || !m.Get("role").Exists() && !m.Get("type").Exists() && !m.Get("parts").Exists() {
			return fmt.Errorf("message %d has no role", i+1)
		}
		r.Messages = append(r.Messages, raw(m))
	}
	r, lacks := b.complete(p, r)
	whole := p.Read(r, nil)
	if whole.Instructions() == "" {
		lacks = append(lacks, trace.LacksInstructions)
	}
	for _, what := range lacks {
		b.lack(what, 0, "")
	}
	b.main = whole
	return b.converse(s, whole, func(int) reply { return reply{} })
}

// converse logs each answer within a conversation; about tells what else is
// known of the one that starts at a message.
func (b *builder) converse(s *shape, whole *wire.Conversation, about func(message int) reply) error {
	all, messages := whole.Request.Messages, whole.Messages()
	open := func(n int) (*wire.Exchange, error) {
		r := whole.Request
		r.Messages = all[:n:n]
		return b.log.Open(whole.Protocol, r, wire.Transport{})
	}
	for n := 0; n < len(messages); n++ {
		switch role := messages[n].Role; role {
		case wire.RoleAssistant:
		case wire.RoleSystem, wire.RoleUser, wire.RoleTool, "":
			continue
		default:
			return fmt.Errorf("message %d has the unknown role %q; use system, user, assistant or tool", n+1, role)
		}
		start := n
		for s == responsesShape && n+1 < len(messages) && messages[n+1].Role == wire.RoleAssistant {
			n++
		}
		x, err := open(start)
		if err != nil {
			return err
		}
		x.Parent, x.Turn = 0, max(1, len(x.Conversation.UserTurns())) // a list is one conversation, whatever call is still open
		steps, err := b.answer(x, s, all[start:n+1], about(start))
		if err != nil {
			return fmt.Errorf("message %d: %w", start+1, err)
		}
		for _, call := range steps[1:] {
			b.unanswered[call.N] = fmt.Sprintf("no message answers the call in message %d", start+1)
		}
	}
	// The results after the last answer belong to its calls.
	_, err := open(len(all))
	return err
}
