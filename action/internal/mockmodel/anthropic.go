package mockmodel

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

var errNoThread = errors.New("no thread was found for previous_message_id")

// An anthropicThread asks the provider to hold a conversation, or names the one to go on with.
type anthropicThread struct {
	Type     string
	Previous string `json:"previous_message_id"`
}

// resume starts r from the thread's history, instructions and tools.
func (s *Server) resume(r *Request, thread anthropicThread) error {
	betas := strings.Join(r.Header.Values("Anthropic-Beta"), ",")
	if thread.Type != "" && !strings.Contains(betas, "message-threads-") {
		return errors.New("thread: Extra inputs are not permitted")
	}
	if thread.Type != "continue" {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	held, known := s.stored[thread.Previous]
	if !known {
		return errNoThread
	}
	r.Instructions = held.Instructions
	r.Tools = held.Tools
	r.Messages = slices.Clone(held.Messages)
	return nil
}

func readAnthropic(s *Server, r *Request) error {
	var in struct {
		Model     string
		Stream    bool
		MaxTokens int `json:"max_tokens"`
		System    content
		Thread    anthropicThread
		Messages  []struct {
			Role    string
			Content content
		}
		Tools []struct {
			Type, Name string
			Schema     json.RawMessage `json:"input_schema"`
		}
	}
	if err := json.Unmarshal(r.Body, &in); err != nil {
		return err
	}
	r.Model = in.Model
	r.Stream = in.Stream
	r.Instructions = in.System.text()
	switch {
	case r.Header.Get("Anthropic-Version") == "":
		return errors.New("anthropic-version: header is required")
	case in.MaxTokens == 0:
		return errors.New("max_tokens: Field required")
	}
	for i, t := range in.Tools {
		if (t.Type == "" || t.Type == "custom") && t.Schema == nil {
			return fmt.Errorf("tools.%d.custom.input_schema: Field required", i)
		}
		r.Tools = append(r.Tools, t.Name)
	}
	if err := s.resume(r, in.Thread); err != nil {
		return err
	}
	for i, m := range in.Messages {
		if m.Role != "user" && m.Role != "assistant" {
			return fmt.Errorf("messages.%d.role: Input should be 'user' or 'assistant'", i)
		}
		turn := Message{Role: m.Role, Text: m.Content.text()}
		results := 0
		for j, b := range m.Content {
			switch b.Type {
			case "text":
				if b.Text == "" {
					return fmt.Errorf("messages.%d: text content blocks must be non-empty", i)
				}
			case "thinking":
				if b.Signature != sign(b.Thinking) {
					return fmt.Errorf("messages.%d.content.%d: Invalid `signature` in `thinking` block", i, j)
				}
			case "tool_use":
				turn.Calls = append(turn.Calls, Call{b.ID, b.Name, string(b.Input)})
			case "tool_result":
				var result content
				if b.Content != nil && json.Unmarshal(b.Content, &result) != nil {
					return fmt.Errorf("messages.%d.content.%d.tool_result.content: Input should be a string or a list",
						i, j)
				}
				r.Messages = append(r.Messages, Message{Role: "tool", Text: result.text(), Call: Call{ID: b.ToolUseID}})
				results++
			}
		}
		if results < len(m.Content) {
			r.Messages = append(r.Messages, turn)
		}
	}
	return nil
}

func writeAnthropic(s *Server, r *Request, reply Reply) (object, []event) {
	var events []event
	emit := func(name string, fields object) {
		events = append(events, event{name, with(fields, object{"type": name})})
	}
	deltas := func(kind, field, text string) (out []object) {
		for _, piece := range pieces(text) {
			out = append(out, object{"type": kind, field: piece})
		}
		return out
	}
	blocks := []object{}
	add := func(done, empty object, deltas []object) {
		emit("content_block_start", object{"index": len(blocks), "content_block": with(done, empty)})
		for _, d := range deltas {
			emit("content_block_delta", object{"index": len(blocks), "delta": d})
		}
		emit("content_block_stop", object{"index": len(blocks)})
		blocks = append(blocks, done)
	}

	in, out := tokens(r, reply)
	id := newID("msg_")
	head := object{
		"id": id, "type": "message", "role": "assistant", "model": reply.Model, "content": []object{},
		"stop_reason": nil, "stop_sequence": nil, "usage": object{"input_tokens": in, "output_tokens": 1},
	}
	emit("message_start", object{"message": head})
	emit("ping", nil)
	if text := reply.Thinking; text != "" {
		add(object{
			"type":      "thinking",
			"thinking":  text,
			"signature": sign(text),
		}, object{"thinking": "", "signature": ""},
			append(deltas("thinking_delta", "thinking", text), object{
				"type":      "signature_delta",
				"signature": sign(text),
			}))
	}
	if reply.Text != "" {
		add(object{"type": "text", "text": reply.Text}, object{"text": ""}, deltas("text_delta", "text", reply.Text))
	}
	stop := "end_turn"
	if reply.AtLimit {
		stop = "max_tokens"
	}
	for i := range reply.Calls {
		c := &reply.Calls[i]
		c.ID = cmp.Or(c.ID, newID("toolu_"))
		stop = "tool_use"
		add(object{"type": "tool_use", "id": c.ID, "name": c.Name, "input": json.RawMessage(c.Args)},
			object{"input": object{}}, deltas("input_json_delta", "partial_json", c.Args))
	}
	emit("message_delta", object{
		"delta": object{"stop_reason": stop, "stop_sequence": nil},
		"usage": object{"output_tokens": out},
	})
	emit("message_stop", nil)
	var asked struct{ Thread anthropicThread }
	if json.Unmarshal(r.Body, &asked) == nil && asked.Thread.Type != "" {
		s.store(id, r, reply)
	}
	return with(head, object{
		"content":     blocks,
		"stop_reason": stop,
		"usage":       object{"input_tokens": in, "output_tokens": out},
	}), events
}

func anthropicFailure(status int, message string) object {
	kinds := map[int]string{
		400: "invalid_request_error", 401: "authentication_error", 403: "permission_error", 404: "not_found_error",
		413: "request_too_large", 429: "rate_limit_error", 529: "overloaded_error",
	}
	e := object{"type": cmp.Or(kinds[status], "api_error"), "message": message}
	if message == errNoThread.Error() {
		e["details"] = object{"error_code": "thread_not_found"}
	}
	return object{"type": "error", "error": e}
}
