package mockmodel

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"
)

type responsesRequest struct {
	Model, Instructions string
	Stream              bool
	Store               *bool
	Previous            string `json:"previous_response_id"`
	Input               json.RawMessage
	Tools               []json.RawMessage
}

type responsesItem struct {
	Type, Role, ID  string
	Content, Output content
	Summary         content
	CallID          string `json:"call_id"`
	Name, Arguments string
	Encrypted       string `json:"encrypted_content"`
}

func readResponses(s *Server, r *Request) error {
	var in responsesRequest
	if err := json.Unmarshal(r.Body, &in); err != nil {
		return err
	}
	r.Model = in.Model
	r.Stream = in.Stream
	r.Instructions = in.Instructions
	for i, raw := range in.Tools {
		var t struct{ Type, Name string }
		if json.Unmarshal(raw, &t) != nil || (t.Type == "function" && t.Name == "") {
			return fmt.Errorf("missing required parameter: 'tools[%d].name'", i)
		}
		r.Tools = append(r.Tools, cmp.Or(t.Name, t.Type))
	}
	var items []responsesItem
	var text string
	if json.Unmarshal(in.Input, &text) == nil {
		items = []responsesItem{{Role: "user", Content: content{{Text: text}}}}
	} else if err := json.Unmarshal(in.Input, &items); err != nil {
		return fmt.Errorf("invalid 'input': %w", err)
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	history, known := s.stored[in.Previous]
	if in.Previous != "" && !known {
		return fmt.Errorf("previous response with id '%s' not found", in.Previous)
	}
	r.Messages = slices.Clone(history.Messages)
	for i, item := range items {
		if err := s.readItem(r, item); err != nil {
			return fmt.Errorf("input[%d]: %w", i, err)
		}
	}
	return nil
}

func (s *Server) readItem(r *Request, item responsesItem) error {
	switch {
	case item.Type == "function_call":
		r.extend(Message{Calls: []Call{{item.CallID, item.Name, item.Arguments}}})
	case item.Type == "function_call_output":
		r.Messages = append(r.Messages, Message{Role: "tool", Text: item.Output.text(), Call: Call{ID: item.CallID}})
	case item.Type == "reasoning" && item.Encrypted != "":
		if item.Encrypted != sign(item.ID) {
			return fmt.Errorf("the encrypted content for item %s could not be verified", item.ID)
		}
	case item.Type == "item_reference" || item.Type == "reasoning":
		m, known := s.items[item.ID]
		if !known {
			return fmt.Errorf("item with id '%s' not found", item.ID)
		}
		r.extend(m)
	case item.Role == "system" || item.Role == "developer":
		r.instruct(item.Content.text())
	case item.Role == "user":
		r.Messages = append(r.Messages, Message{Role: "user", Text: item.Content.text()})
	case item.Role == "assistant":
		if slices.ContainsFunc(item.Content, func(b block) bool { return b.Type == "input_text" }) {
			return fmt.Errorf(
				"invalid value 'input_text' for role %q; supported values are 'output_text' and 'refusal'",
				item.Role)
		}
		r.extend(Message{Text: item.Content.text()})
	default:
		return fmt.Errorf("invalid type %q or role %q", item.Type, item.Role)
	}
	return nil
}

// extend adds one item to the model's turn, which this protocol spreads over several.
func (r *Request) extend(item Message) {
	if len(r.Messages) == 0 || r.Messages[len(r.Messages)-1].Role != "assistant" {
		r.Messages = append(r.Messages, Message{Role: "assistant"})
	}
	last := &r.Messages[len(r.Messages)-1]
	last.Text += item.Text
	last.Calls = slices.Concat(last.Calls, item.Calls)
}

// A responseWriter collects the output items of one response, and the events that deliver them.
type responseWriter struct {
	events []event
	output []object
	items  map[string]Message
}

func (w *responseWriter) emit(name string, fields object) {
	w.events = append(w.events, event{name, with(fields, object{"type": name, "sequence_number": len(w.events)})})
}

// item adds a finished item. It is announced with the fields in empty, and then filled by deltas.
func (w *responseWriter) item(done, empty object, means Message, deltas func(at object)) {
	id := done["id"].(string)
	index := object{"output_index": len(w.output)}
	w.emit("response.output_item.added", with(index, object{"item": with(done, empty)}))
	deltas(with(index, object{"item_id": id}))
	w.emit("response.output_item.done", with(index, object{"item": done}))
	w.output = append(w.output, done)
	w.items[id] = means
}

func (w *responseWriter) reasoning(text string) {
	id := newID("rs_")
	part := object{"type": "summary_text", "text": text}
	done := object{"id": id, "type": "reasoning", "summary": []object{part}, "encrypted_content": sign(id)}
	w.item(done, object{"summary": []object{}}, Message{}, func(at object) {
		at["summary_index"] = 0
		w.emit("response.reasoning_summary_part.added", with(at, object{"part": with(part, object{"text": ""})}))
		for _, piece := range pieces(text) {
			w.emit("response.reasoning_summary_text.delta", with(at, object{"delta": piece}))
		}
		w.emit("response.reasoning_summary_text.done", with(at, object{"text": text}))
		w.emit("response.reasoning_summary_part.done", with(at, object{"part": part}))
	})
}

func (w *responseWriter) message(text string) {
	part := object{"type": "output_text", "text": text, "annotations": []object{}, "logprobs": []object{}}
	done := object{
		"id":      newID("msg_"),
		"type":    "message",
		"role":    "assistant",
		"status":  "completed",
		"content": []object{part},
	}
	w.item(done, object{"status": "in_progress", "content": []object{}}, Message{Text: text}, func(at object) {
		at["content_index"] = 0
		w.emit("response.content_part.added", with(at, object{"part": with(part, object{"text": ""})}))
		for _, piece := range pieces(text) {
			w.emit("response.output_text.delta", with(at, object{"delta": piece, "logprobs": []object{}}))
		}
		w.emit("response.output_text.done", with(at, object{"text": text, "logprobs": []object{}}))
		w.emit("response.content_part.done", with(at, object{"part": part}))
	})
}

func (w *responseWriter) call(c Call) {
	done := object{
		"id":        newID("fc_"),
		"type":      "function_call",
		"status":    "completed",
		"call_id":   c.ID,
		"name":      c.Name,
		"arguments": c.Args,
	}
	w.item(done, object{"status": "in_progress", "arguments": ""}, Message{Calls: []Call{c}}, func(at object) {
		for _, piece := range pieces(c.Args) {
			w.emit("response.function_call_arguments.delta", with(at, object{"delta": piece}))
		}
		w.emit("response.function_call_arguments.done", with(at, object{"name": c.Name, "arguments": c.Args}))
	})
}

func writeResponses(s *Server, r *Request, reply Reply) (object, []event) {
	var asked responsesRequest
	_ = json.Unmarshal(r.Body, &asked) // readResponses has accepted it
	id := newID("resp_")
	store := asked.Store == nil || *asked.Store
	head := object{
		"id": id, "object": "response", "created_at": time.Now().Unix(), "model": reply.Model, "status": "in_progress",
		"error": nil, "incomplete_details": nil, "instructions": orNull(asked.Instructions), "metadata": object{},
		"output": []object{}, "parallel_tool_calls": true, "previous_response_id": orNull(asked.Previous),
		"store": store, "temperature": 1, "top_p": 1, "tool_choice": "auto",
		"tools": append([]json.RawMessage{}, asked.Tools...), "usage": nil,
	}
	w := &responseWriter{items: map[string]Message{}}
	w.emit("response.created", object{"response": head})
	w.emit("response.in_progress", object{"response": head})
	if reply.Thinking != "" {
		w.reasoning(reply.Thinking)
	}
	if reply.Text != "" || len(reply.Calls) == 0 {
		w.message(reply.Text)
	}
	for i := range reply.Calls {
		reply.Calls[i].ID = cmp.Or(reply.Calls[i].ID, newID("call_"))
		w.call(reply.Calls[i])
	}
	in, out := tokens(r, reply)
	whole := with(head, object{"status": "completed", "output": w.output, "usage": object{
		"input_tokens": in, "input_tokens_details": object{"cached_tokens": 0, "cache_write_tokens": 0},
		"output_tokens": out, "output_tokens_details": object{"reasoning_tokens": 0}, "total_tokens": in + out,
	}})
	w.emit("response.completed", object{"response": whole})

	if store {
		s.store(id, r, reply)
		s.mu.Lock()
		defer s.mu.Unlock()
		maps.Copy(s.items, w.items)
	}
	return whole, w.events
}

func orNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}
