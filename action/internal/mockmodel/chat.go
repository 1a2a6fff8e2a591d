package mockmodel

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"
)

type chatRequest struct {
	Model         string
	Stream        bool
	StreamOptions *struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
	Messages []struct {
		Role       string
		Content    content
		ToolCallID string `json:"tool_call_id"`
		ToolCalls  []struct {
			ID       string
			Function struct{ Name, Arguments string }
		} `json:"tool_calls"`
	}
	Tools []struct{ Function struct{ Name string } }
}

func readChat(_ *Server, r *Request) error {
	var in chatRequest
	if err := json.Unmarshal(r.Body, &in); err != nil {
		return err
	}
	r.Model = in.Model
	r.Stream = in.Stream
	if _, rest, azure := strings.Cut(r.Path, "/deployments/"); azure {
		r.Model, _, _ = strings.Cut(rest, "/")
	}
	if in.StreamOptions != nil && !in.Stream {
		return errors.New("the 'stream_options' parameter is only allowed when 'stream' is enabled")
	}
	for i, t := range in.Tools {
		if t.Function.Name == "" {
			return fmt.Errorf("missing required parameter: 'tools[%d].function.name'", i)
		}
		r.Tools = append(r.Tools, t.Function.Name)
	}
	for i, m := range in.Messages {
		switch m.Role {
		case "system", "developer":
			r.instruct(m.Content.text())
		case "user", "assistant", "tool":
			out := Message{Role: m.Role, Text: m.Content.text(), Call: Call{ID: m.ToolCallID}}
			for _, c := range m.ToolCalls {
				out.Calls = append(out.Calls, Call{c.ID, c.Function.Name, c.Function.Arguments})
			}
			r.Messages = append(r.Messages, out)
		default:
			return fmt.Errorf("invalid value %q for 'messages[%d].role'", m.Role, i)
		}
	}
	return nil
}

func writeChat(_ *Server, r *Request, reply Reply) (object, []event) {
	head := object{
		"id":                 newID("chatcmpl-"),
		"created":            time.Now().Unix(),
		"model":              reply.Model,
		"system_fingerprint": "fp_mock",
	}
	var events []event
	chunk := func(fields object) {
		events = append(events, event{data: with(with(head, object{"object": "chat.completion.chunk"}), fields)})
	}
	delta := func(d object, finish any) {
		chunk(object{"choices": []object{{"index": 0, "delta": d, "logprobs": nil, "finish_reason": finish}}})
	}

	message := object{"role": "assistant", "content": nil, "refusal": nil}
	if reply.Text != "" || len(reply.Calls) == 0 {
		delta(with(message, object{"content": ""}), nil)
		message["content"] = reply.Text
	} else {
		delta(with(message, nil), nil)
	}
	// Chat Completions has no signed reasoning; compatible servers send it in the clear, in this field.
	if reply.Thinking != "" {
		message["reasoning_content"] = reply.Thinking
	}
	for _, piece := range pieces(reply.Thinking) {
		delta(object{"reasoning_content": piece}, nil)
	}
	for _, piece := range pieces(reply.Text) {
		delta(object{"content": piece}, nil)
	}
	finish := "stop"
	if reply.AtLimit {
		finish = "length"
	}
	var calls []object
	for i, c := range reply.Calls {
		call := object{
			"id":       cmp.Or(c.ID, newID("call_")),
			"type":     "function",
			"function": object{"name": c.Name, "arguments": c.Args},
		}
		calls = append(calls, call)
		message["tool_calls"] = calls
		finish = "tool_calls"
		delta(object{
			"tool_calls": []object{with(call, object{"index": i, "function": object{"name": c.Name, "arguments": ""}})},
		}, nil)
		for _, piece := range pieces(c.Args) {
			delta(object{"tool_calls": []object{{"index": i, "function": object{"arguments": piece}}}}, nil)
		}
	}
	delta(object{}, finish)

	in, out := tokens(r, reply)
	usage := object{"prompt_tokens": in, "completion_tokens": out, "total_tokens": in + out}
	var asked chatRequest
	if json.Unmarshal(r.Body, &asked) == nil && asked.StreamOptions != nil && asked.StreamOptions.IncludeUsage {
		chunk(object{"choices": []object{}, "usage": usage})
	}
	return with(head, object{
		"object":  "chat.completion",
		"choices": []object{{"index": 0, "message": message, "logprobs": nil, "finish_reason": finish}},
		"usage":   usage,
	}), append(events, event{data: "[DONE]"})
}

func openAIFailure(status int, message string) object {
	e := object{"message": message, "type": "invalid_request_error", "param": nil, "code": nil}
	switch {
	case strings.HasPrefix(message, "previous response with id"):
		e["param"] = "previous_response_id"
		e["code"] = "previous_response_not_found"
	case status == http.StatusUnauthorized:
		e["code"] = "invalid_api_key"
	case status == http.StatusNotFound && !strings.HasPrefix(message, "invalid URL"):
		e["code"] = "model_not_found"
	case status == http.StatusTooManyRequests:
		e["type"] = "requests"
		e["code"] = "rate_limit_exceeded"
	case status >= 500:
		e["type"] = "server_error"
	}
	return object{"error": e}
}
