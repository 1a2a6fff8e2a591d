package wire

import (
	"bytes"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unsafe"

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
	// inherits says that it holds the instructions and the tools too.
	inherits bool
}

// ParseRequest splits the body of a request to path, which may have a query.
func (p *Protocol) ParseRequest(path string, body []byte) (trace.Request, Transport, error) {
	var r trace.Request
	t := Transport{Path: path}
	if err := trace.Valid(body); err != nil {
		return r, t, fmt.Errorf("the body is %w", err)
	}
	// The parts are cut from body, and whatever else is kept is copied, so v need not own its text.
	body = bytes.TrimSpace(body)
	v := gjson.Parse(unsafe.String(unsafe.SliceData(body), len(body)))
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
			r.Model = strings.Clone(value.Str)
		case name == p.fields.messages && value.IsArray():
			r.Messages = make([]trace.JSON, 0, 16)
			for _, item := range value.ForEach {
				r.Messages = append(r.Messages, part(item))
			}
		case name == p.fields.messages:
			r.Messages = []trace.JSON{part(value)}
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
	if len(r.Messages) == 0 && r.Instructions == nil && t.previous == "" && t.conversation == "" && !gjson.GetBytes(r.Params, "prompt.id").Exists() {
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
	body = o.merge(r.Params).merge(t.Fields).json()
	if p.finish != nil {
		body = p.finish(body, t)
	}
	return p.endpoint(r, t), body
}

// Encode writes messages as the items of a request.
func (p *Protocol) Encode(messages ...Message) []trace.JSON { return p.encode(messages) }

// Continue returns the request that follows r, given its answer and that
// answer's calls with their results.
func (p *Protocol) Continue(r trace.Request, answer Answer, calls []*trace.Call) trace.Request {
	results := Message{Role: RoleTool}
	shapes := map[string]string{}
	for _, raw := range answer.Echo {
		for _, part := range p.decode(raw).Parts {
			if part.shape != "" {
				shapes[part.Call.ID] = part.shape
			}
		}
	}
	for _, call := range calls {
		if !call.Provider {
			results.Parts = append(results.Parts, Part{Kind: PartResult, Call: *call, shape: shapes[call.ID]})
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
	r.Params, _ = p.writeSettings(nil)
	return p.Read(r, nil).WithInstructions(instructions)
}

// move takes a parameter out of a request, and returns it.
func move(r *trace.Request, name string) gjson.Result {
	value := gjson.GetBytes(r.Params, name)
	if value.Exists() {
		r.Params = except(gjson.ParseBytes(r.Params), name).orNil()
	}
	return value
}

// modelIn returns the segment of a path that follows the last marker, up to any of the ends.
func modelIn(path, marker, ends string) (before, model, after string) {
	at := strings.LastIndex(withoutQuery(path), marker)
	if at < 0 {
		return path, "", ""
	}
	before, model = path[:at+len(marker)], path[at+len(marker):]
	if end := strings.IndexAny(model, ends); end >= 0 {
		model, after = model[:end], model[end:]
	}
	if plain, err := url.PathUnescape(model); err == nil {
		model = plain
	}
	return before, model, after
}

// withModel returns the path with another model in the place that modelIn finds.
func withModel(path, marker, ends, model string) string {
	if before, old, after := modelIn(path, marker, ends); old != "" && model != "" && model != old {
		return before + url.PathEscape(model) + after
	}
	return path
}

func withoutQuery(path string) string {
	path, _, _ = strings.Cut(path, "?")
	return path
}
