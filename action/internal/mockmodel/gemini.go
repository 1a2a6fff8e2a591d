package mockmodel

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strings"
)

type geminiContent struct {
	Role  string
	Parts []struct {
		Text             string
		Thought          bool
		ThoughtSignature string
		FunctionCall     *struct {
			ID, Name string
			Args     json.RawMessage
		}
		FunctionResponse *struct {
			ID, Name string
			Response json.RawMessage
		}
	}
}

func (c geminiContent) text() string {
	var text strings.Builder
	for _, p := range c.Parts {
		if !p.Thought {
			text.WriteString(p.Text)
		}
	}
	return text.String()
}

// geminiSigned accepts a signature in either base64 alphabet, as protobuf's JSON does, and the documented stand-ins
// for a history that another model wrote.
func geminiSigned(signature string) bool {
	switch signature {
	case "", "skip_thought_signature_validator", "context_engineering_is_the_way_to_go":
		return true
	}
	return strings.NewReplacer("-", "+", "_", "/").Replace(signature) == sign("gemini")
}

func readGemini(_ *Server, r *Request) error {
	var in struct {
		SystemInstruction geminiContent
		Contents          []geminiContent
		Tools             []struct{ FunctionDeclarations []struct{ Name string } }
	}
	if err := json.Unmarshal(r.Body, &in); err != nil {
		return err
	}
	model, method, _ := strings.Cut(path.Base(r.Path), ":")
	r.Model = model
	r.Stream = method == "streamGenerateContent"
	r.Instructions = in.SystemInstruction.text()
	for _, t := range in.Tools {
		for _, f := range t.FunctionDeclarations {
			r.Tools = append(r.Tools, f.Name)
		}
	}
	for i, c := range in.Contents {
		if c.Role != "" && c.Role != "user" && c.Role != "model" {
			return errors.New("please use a valid role: user, model")
		}
		var calls []Call
		results := 0
		for _, p := range c.Parts {
			if !geminiSigned(p.ThoughtSignature) {
				return errors.New("corrupted thought signature")
			}
			if f := p.FunctionCall; f != nil {
				calls = append(calls, Call{f.ID, f.Name, cmp.Or(string(f.Args), "{}")})
			}
			if f := p.FunctionResponse; f != nil {
				if !strings.HasPrefix(string(f.Response), "{") {
					return fmt.Errorf("invalid value at 'contents[%d].parts.function_response.response': not an object",
						i)
				}
				r.Messages = append(r.Messages, Message{
					Role: "tool",
					Text: string(f.Response),
					Call: Call{ID: f.ID, Name: f.Name},
				})
				results++
			}
		}
		switch {
		case c.Role == "model":
			r.extend(Message{Text: c.text(), Calls: calls}) // a streaming client keeps one content per chunk
		case results < len(c.Parts):
			r.Messages = append(r.Messages, Message{Role: "user", Text: c.text()})
		}
	}
	return nil
}

func writeGemini(_ *Server, r *Request, reply Reply) (object, []event) {
	in, out := tokens(r, reply)
	id := newID("")
	body := func(parts []object, last bool) object {
		candidate := object{"content": object{"role": "model", "parts": parts}, "index": 0}
		usage := object{"promptTokenCount": in, "totalTokenCount": in}
		if last {
			candidate["finishReason"] = "STOP"
			usage["candidatesTokenCount"] = out
			usage["totalTokenCount"] = in + out
		}
		return object{
			"candidates":    []object{candidate},
			"usageMetadata": usage,
			"modelVersion":  reply.Model,
			"responseId":    id,
		}
	}

	var parts []object
	var chunks [][]object
	if reply.Thinking != "" {
		parts = append(parts, object{"text": reply.Thinking, "thought": true})
		chunks = append(chunks, []object{parts[0]})
	}
	if reply.Text != "" {
		parts = append(parts, object{"text": reply.Text})
	}
	for _, piece := range pieces(reply.Text) {
		chunks = append(chunks, []object{{"text": piece}})
	}
	// Calls arrive whole, in one chunk, and only the first is signed.
	var calls []object
	for i, c := range reply.Calls {
		call := object{"name": c.Name, "args": json.RawMessage(c.Args)}
		if c.ID != "" {
			call["id"] = c.ID
		}
		calls = append(calls, object{"functionCall": call})
		if i == 0 && reply.Thinking != "" {
			calls[0]["thoughtSignature"] = sign("gemini")
		}
	}
	parts = append(parts, calls...)
	if len(parts) == 0 {
		parts = []object{{"text": ""}}
		chunks = append(chunks, parts)
	} else if len(calls) > 0 {
		chunks = append(chunks, calls)
	}
	var events []event
	for i, chunk := range chunks {
		events = append(events, event{data: body(chunk, i == len(chunks)-1)})
	}
	return body(parts, true), events
}

func geminiFailure(status int, message string) object {
	names := map[int]string{
		400: "INVALID_ARGUMENT", 401: "UNAUTHENTICATED", 403: "PERMISSION_DENIED", 404: "NOT_FOUND",
		429: "RESOURCE_EXHAUSTED", 503: "UNAVAILABLE", 504: "DEADLINE_EXCEEDED",
	}
	return object{"error": object{"code": status, "message": message, "status": cmp.Or(names[status], "INTERNAL")}}
}
