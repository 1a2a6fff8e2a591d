package importer

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/internal/rawjson"
	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// keepBodies keeps a span's request and response if they are the provider's own, and reports whether they are.
func (g *generation) keepBodies(request, response gjson.Result) bool {
	s := shapeOfAnswer(response)
	if s == nil {
		return false
	}
	if _, err := s.protocol().Answer(rawjson.Of(response)); err != nil {
		return false
	}
	key := "messages"
	if s == responsesShape {
		key = "input"
	}
	messages := request
	if request.IsObject() {
		messages = request.Get(key)
	}
	isShorthand := s == responsesShape && request.IsObject() && messages.Type == gjson.String
	if !isShorthand && (!messages.IsArray() || !s.fits(messages.Array())) {
		return false
	}
	whole := request.IsObject() && request.Get("model").Exists()
	body := []byte(request.Raw)
	if !whole {
		body = s.withSettings(rawjson.Object{}.Set(key, rawjson.Of(messages)), objectOnly(request), response)
	}
	if _, _, err := s.protocol().ParseRequest(s.path, body); err != nil {
		return false
	}
	g.shape = s
	g.body = body
	g.whole = whole
	g.response = rawjson.Of(response)
	return true
}

// fits reports whether a list of messages is in this shape, or is plain enough to be valid in it.
func (s *shape) fits(messages []gjson.Result) bool {
	own := shapeOfList(nil, messages)
	if own != chatShape || s == chatShape {
		return own == s
	}
	return !slices.ContainsFunc(messages, func(m gjson.Result) bool {
		return strings.Contains(m.Raw, `"tool_call`) || (s == anthropicShape && isSystem(m))
	})
}

func isSystem(message gjson.Result) bool { return roles[message.Get("role").Str] == wire.RoleSystem }

// repeatedByResponses are the fields of a request that an answer of the Responses API repeats as they were sent.
var repeatedByResponses = []string{
	"instructions", "tools", "previous_response_id", "temperature", "max_output_tokens", "tool_choice", "text",
}

// withSettings completes a body with what is known of the rest of the request.
func (s *shape) withSettings(body rawjson.Object, request, response gjson.Result) trace.JSON {
	for _, name := range slices.Concat(s.instructions, s.parameters, []string{"tools", "previous_response_id"}) {
		v := request.Get(name)
		if !present(v) && s == responsesShape && slices.Contains(repeatedByResponses, name) {
			v = response.Get(name)
		}
		body = body.Set(name, rawjson.Of(v))
	}
	return body.JSON()
}

// requestFromBody completes a body that is not whole from the span's other attributes.
func (g *generation) requestFromBody(model string) (trace.Request, wire.Transport, error) {
	p := g.shape.protocol()
	r, transport, err := p.ParseRequest(g.shape.path, g.body)
	if g.whole || err != nil {
		return r, transport, err
	}
	r.Model = model
	if r.Tools == nil {
		r = p.WithTools(r, chatShape.protocol().Tools(trace.Request{Tools: g.tools}))
	}
	if r.Params == nil && g.shape != responsesShape {
		r.Params = g.params
	}
	return r, transport, nil
}
