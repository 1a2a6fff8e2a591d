package wire

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/trace"
)

// Transport is how a request travelled: everything that has no bearing on the
// answer. The zero value asks for a plain answer at the protocol's usual path.
type Transport struct {
	// Path is the path and query that the agent asked for.
	Path   string
	Stream bool
	// Fields is an object of the body's transport fields.
	Fields trace.JSON

	// previous and conversation name history that the provider holds.
	previous, conversation string
}

// ParseRequest splits the body of a request to path, which may have a query.
func (p *Protocol) ParseRequest(path string, body []byte) (trace.Request, Transport, error) {
	var r trace.Request
	t := Transport{Path: path}
	if err := trace.Valid(body); err != nil {
		return r, t, fmt.Errorf("the body is %w", err)
	}
	v := gjson.ParseBytes(body)
	if !v.IsObject() {
		return r, t, errors.New("the body is not a JSON object")
	}
	part := func(v gjson.Result) trace.JSON { return body[v.Index : v.Index+len(v.Raw) : v.Index+len(v.Raw)] }
	var params, transport object
	for key, value := range v.ForEach {
		switch name := key.Str; {
		case value.Type == gjson.Null:
		case name == "":
			params = params.set(name, part(value))
		case name == p.fields.model && value.Type == gjson.String:
			r.Model = string([]byte(value.Str)) // a copy, so that the body can be freed
		case name == p.fields.messages:
			for _, item := range value.ForEach { // a value that is not a list is its own one item
				r.Messages = append(r.Messages, part(item))
			}
			if value.IsObject() {
				r.Messages = []trace.JSON{part(value)}
			}
		case name == p.fields.tools:
			if value.Raw != "[]" {
				r.Tools = part(value)
			}
		case name == p.fields.instructions:
			r.Instructions = part(value)
		case slices.Contains(p.fields.transport, name):
			transport = transport.set(name, part(value))
			t.Stream = t.Stream || name == "stream" && value.Bool()
		default:
			params = params.set(name, part(value))
		}
	}
	if params != nil {
		r.Params = params.json()
	}
	t.Fields = transport.json()
	if p.parse != nil {
		if err := p.parse(&r, &t); err != nil {
			return r, t, err
		}
	}
	if len(r.Messages) == 0 && r.Instructions == nil && t.previous == "" && t.conversation == "" {
		return r, t, fmt.Errorf("the body has no %q", p.fields.messages)
	}
	return r, t, nil
}

// EncodeRequest returns the body of a request, and its path below the
// provider's base URL. The body holds the whole history and links to none.
func (p *Protocol) EncodeRequest(r trace.Request, t Transport) (path string, body []byte) {
	var o object
	if p.fields.model != "" && r.Model != "" {
		o = o.text(p.fields.model, r.Model)
	}
	o = o.set(p.fields.instructions, r.Instructions).set(p.fields.messages, list(r.Messages)).set(p.fields.tools, r.Tools)
	return p.endpoint(r, t), o.merge(r.Params).merge(t.Fields).json()
}

// Encode writes messages as the items of a request.
func (p *Protocol) Encode(messages ...Message) []trace.JSON { return p.encode(messages) }

// Continue returns the request that follows r, given its answer and that
// answer's calls with their results.
func (p *Protocol) Continue(r trace.Request, answer Answer, calls []*trace.Call) trace.Request {
	results := Message{Role: RoleTool}
	for _, call := range calls {
		if !call.Provider {
			results.Parts = append(results.Parts, Part{Kind: PartResult, Call: *call})
		}
	}
	r.Messages = slices.Concat(r.Messages, answer.Echo)
	if len(results.Parts) > 0 {
		r.Messages = append(r.Messages, p.Encode(results)...)
	}
	return r
}

// Ask returns the least request that puts one question to a model.
func (p *Protocol) Ask(model, instructions, text string) trace.Request {
	r := trace.Request{Model: model, Messages: p.Encode(Message{Role: RoleUser, Parts: []Part{{Text: text}}})}
	return p.Read(r, nil).WithInstructions(instructions)
}
