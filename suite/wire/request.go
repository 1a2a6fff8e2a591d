package wire

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/internal/rawjson"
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
// The parts share no memory with body.
func (p *Protocol) ParseRequest(path string, body []byte) (trace.Request, Transport, error) {
	return new(Parser).Parse(p, path, body)
}

// A Parser is ParseRequest for one agent's requests, each of which mostly
// repeats the one before. What it repeats byte for byte is neither checked nor
// copied again. A Parser is safe for concurrent use.
type Parser struct{ last atomic.Pointer[splitBody] }

// A splitBody is a request's members, with the items of its lists of messages apart.
type splitBody struct {
	names         []string
	values, items []trace.JSON
	// lists says which items each such list has. Its own value is nil.
	lists [][2]int
}

// split checks a request, and cuts it up.
func (ps *Parser) split(data []byte, messages string) (*splitBody, error) {
	s := rawjson.Scan(data)
	last := cmp.Or(ps.last.Load(), &splitBody{})
	if s.Peek() != '{' {
		if err := trace.Valid(data); err != nil {
			return nil, fmt.Errorf("the body is %w", err)
		}
		return nil, errors.New("the body is not a JSON object")
	}
	b := &splitBody{
		names:  make([]string, 0, 8),
		values: make([]trace.JSON, 0, 8),
		items:  make([]trace.JSON, 0, len(last.items)+4),
	}
	next := func(values, before []trace.JSON) []trace.JSON {
		var like trace.JSON
		if len(values) < len(before) {
			like = before[len(values)]
		}
		value := s.Value(like)
		if !bytes.Equal(value, like) { // which takes no time where it is like itself
			like = slices.Clip(bytes.Clone(value))
		}
		return append(values, like)
	}
	for name := range s.Members() {
		b.names = append(b.names, strings.Clone(name))
		if name != messages || s.Peek() != '[' {
			b.values = next(b.values, last.values)
			continue
		}
		start := len(b.items)
		for range s.Items() {
			b.items = next(b.items, last.items)
		}
		b.values = append(b.values, nil)
		b.lists = append(b.lists, [2]int{start, len(b.items)})
	}
	if err := s.Err(); err != nil {
		return nil, fmt.Errorf("the body is %w", err)
	}
	ps.last.Store(b)
	return b, nil
}

// Parse gives exactly what p.ParseRequest does.
func (ps *Parser) Parse(p *Protocol, path string, data []byte) (trace.Request, Transport, error) {
	var r trace.Request
	t := Transport{Path: path}
	b, err := ps.split(data, p.fields.messages)
	if err != nil {
		return r, t, err
	}
	var params, transport object
	lists := b.lists
	for i, name := range b.names {
		switch value := b.values[i]; {
		case value == nil:
			r.Messages = slices.Clone(b.items[lists[0][0]:lists[0][1]])
			lists = lists[1:]
		case value[0] == 'n': // null
		case name == "":
			params = params.Set(name, value)
		case name == p.fields.model && value[0] == '"':
			r.Model = gjson.ParseBytes(value).Str
		case name == p.fields.messages:
			r.Messages = []trace.JSON{value}
		case name == p.fields.tools:
			if string(value) != "[]" {
				r.Tools = value
			}
		case name == p.fields.instructions:
			r.Instructions = value
		case slices.Contains(p.fields.transport, name):
			transport = transport.Set(name, value)
			if name == "stream" && gjson.ParseBytes(value).Bool() {
				t.Stream = true
			}
		default:
			params = params.Set(name, value)
		}
	}
	if params != nil {
		r.Params = params.JSON()
	}
	t.Fields = transport.JSON()
	if p.parse != nil {
		if err := p.parse(&r, &t); err != nil {
			return r, t, err
		}
	}
	empty := len(r.Messages) == 0 && r.Instructions == nil
	linked := t.previous != "" || t.conversation != ""
	if empty && !linked && !gjson.GetBytes(r.Params, "prompt.id").Exists() {
		return r, t, fmt.Errorf("the body has no %q", p.fields.messages)
	}
	return r, t, nil
}

// EncodeRequest returns the body of a request, and its path below the
// provider's base URL. The body holds the whole history and links to none.
func (p *Protocol) EncodeRequest(r trace.Request, t Transport) (path string, body []byte) {
	var o object
	if p.fields.model != "" && r.Model != "" {
		o = o.Text(p.fields.model, r.Model)
	}
	o = o.Set(p.fields.instructions, r.Instructions)
	if p.fields.messages != "" {
		o = o.Set(p.fields.messages, rawjson.List(r.Messages...))
	}
	o = o.Set(p.fields.tools, r.Tools)
	body = o.Merge(r.Params).Merge(t.Fields).JSON()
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
		r.Params = except(gjson.ParseBytes(r.Params), name).OrNil()
	}
	return value
}

// modelIn returns the segment of a path that follows the last marker, up to any of the ends.
func modelIn(path, marker, ends string) (before, model, after string) {
	at := strings.LastIndex(withoutQuery(path), marker)
	if at < 0 {
		return path, "", ""
	}
	before = path[:at+len(marker)]
	model = path[len(before):]
	if end := strings.IndexAny(model, ends); end >= 0 {
		after = model[end:]
		model = model[:end]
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

func endsIn(text string, endings ...string) bool {
	return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(text, ending) })
}
