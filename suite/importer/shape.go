package importer

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/retake/retake/suite/internal/rawjson"
	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// A shape is a protocol, with what it takes to write a request and an answer in
// it. Most sources keep only an answer's messages, and clients insist on the envelope.
type shape struct {
	path string
	// instructions are the keys beside a message list that may hold them.
	instructions []string
	// parameters are the keys beside a message list that are parameters.
	parameters []string
	// wrap puts an answer's messages into the provider's envelope.
	wrap func(items []trace.JSON, r reply) trace.JSON
	// silence is the messages of an answer that says nothing.
	silence []trace.JSON
}

var (
	chatShape = &shape{
		path: "/v1/chat/completions",
		parameters: []string{
			"temperature", "top_p", "max_tokens", "max_completion_tokens", "seed", "stop", "tool_choice",
			"parallel_tool_calls", "response_format", "reasoning_effort", "frequency_penalty", "presence_penalty",
			"logit_bias", "verbosity",
		},
		wrap:    chatAnswer,
		silence: []trace.JSON{trace.JSON(`{"role":"assistant","content":""}`)},
	}
	responsesShape = &shape{
		path:         "/v1/responses",
		instructions: []string{"instructions"},
		parameters: []string{
			"temperature", "top_p", "max_output_tokens", "tool_choice", "parallel_tool_calls", "reasoning", "text",
			"truncation",
		},
		wrap: responsesAnswer,
	}
	anthropicShape = &shape{
		path:         "/v1/messages",
		instructions: []string{"system"},
		parameters: []string{
			"temperature", "top_p", "top_k", "max_tokens", "stop_sequences", "tool_choice", "thinking", "output_config",
		},
		wrap:    anthropicAnswer,
		silence: []trace.JSON{trace.JSON(`{}`)},
	}
	geminiShape = &shape{
		path:         "/v1beta/models/m:generateContent",
		instructions: []string{"systemInstruction", "system_instruction"},
		parameters: []string{
			"generationConfig", "generation_config", "toolConfig", "tool_config", "safetySettings", "safety_settings",
		},
		wrap:    geminiAnswer,
		silence: []trace.JSON{trace.JSON(`{"role":"model","parts":[]}`)},
	}
)

func (s *shape) protocol() *wire.Protocol { return wire.Route(http.MethodPost, s.path) }

// decode reads messages that are in this shape.
func (s *shape) decode(items ...trace.JSON) []wire.Message {
	return s.protocol().Read(trace.Request{Messages: items}, nil).Messages()
}

// shapeFor returns the shape in which a model is asked. The id of its answer may tell that better than its own.
func shapeFor(model, answerID string) *shape {
	switch family := wire.ProtocolFor(model); {
	case strings.HasPrefix(answerID, "resp_"):
		return responsesShape
	case strings.HasPrefix(answerID, "chatcmpl-"):
		return chatShape
	case family == anthropicShape.protocol():
		return anthropicShape
	case family == geminiShape.protocol():
		return geminiShape
	}
	return chatShape
}

// shapeOfAnswer returns the shape of a provider's own response, or nil for anything else.
func shapeOfAnswer(response gjson.Result) *shape {
	switch {
	case response.Get("choices.0.message").IsObject():
		return chatShape
	case response.Get("object").Str == "response":
		return responsesShape
	case response.Get("type").Str == "message" && response.Get("stop_reason").Exists():
		return anthropicShape
	}
	return nil
}

// translate returns a request without its history in this shape, which is not
// Chat Completions. The tools and parameters of r are in that of Chat Completions.
func (s *shape) translate(r trace.Request, instructions []wire.Message) (trace.Request, []trace.Gap, error) {
	chat := chatShape.protocol()
	// Translate needs a message. The history is written apart, so that calls keep
	// their ids and results their structure.
	placeholder := wire.Message{Role: wire.RoleUser, Parts: []wire.Part{{Text: "."}}}
	r.Messages = chat.Encode(append(slices.Clip(instructions), placeholder)...)
	out, _, err := wire.Translate(chat.Read(r, nil), s.protocol())
	if err != nil {
		return out, nil, err
	}
	out.Messages = nil
	var gaps []trace.Gap
	if s == anthropicShape && !first(gjson.ParseBytes(r.Params), "max_tokens", "max_completion_tokens").Exists() {
		out.Params, err = sjson.DeleteBytes(out.Params, "max_tokens") // Translate's own default
		gaps = []trace.Gap{{What: trace.LacksParameters}}
	}
	if r.Params == nil {
		out.Params = nil
	}
	return out, gaps, err
}

// envelope returns the answer at step n, of which the source kept only the messages.
func (s *shape) envelope(items []trace.JSON, r reply, n int) trace.JSON {
	if len(items) == 0 {
		items = s.silence
	}
	r.calls = slices.ContainsFunc(s.decode(items...), func(m wire.Message) bool {
		return slices.ContainsFunc(m.Parts, isAgentsCall)
	})
	r.id = cmp.Or(r.id, fmt.Sprintf("imported-%d", n))
	return s.wrap(items, r)
}

// isAgentsCall reports whether a part is a call that the agent runs, and not the provider.
func isAgentsCall(p wire.Part) bool { return p.Kind == wire.PartCall && !p.Call.Provider }

func chatAnswer(items []trace.JSON, r reply) trace.JSON {
	const layout = `{"id":%s,"object":"chat.completion","created":0,"model":%s,` +
		`"choices":[{"index":0,"message":%s,"finish_reason":%q}],` +
		`"usage":{"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d}}`
	reason := "stop"
	if r.calls {
		reason = "tool_calls"
	}
	return fmt.Appendf(nil, layout, trace.String(r.id), trace.String(r.served), items[0], reason,
		r.usage.Input, r.usage.Output, r.usage.Input+r.usage.Output)
}

func responsesAnswer(items []trace.JSON, r reply) trace.JSON {
	const message = `{"type":"message","id":%s,"role":"assistant","status":"completed",` +
		`"content":[{"type":"output_text","text":%s,"annotations":[]}]}`
	const layout = `{"id":%s,"object":"response","created_at":0,"status":"completed","model":%s,"output":%s,` +
		`"usage":{"input_tokens":%d,"input_tokens_details":{"cached_tokens":0},` +
		`"output_tokens":%d,"output_tokens_details":{"reasoning_tokens":0},"total_tokens":%d}}`
	items = slices.Clone(items)
	for i, item := range items {
		// A message that was sent back in its short form is spelled out, as an answer has it.
		if content := gjson.GetBytes(item, "content"); content.Type == gjson.String {
			items[i] = fmt.Appendf(nil, message, trace.String(fmt.Sprintf("msg_%s_%d", r.id, i)), content.Raw)
		}
	}
	return fmt.Appendf(nil, layout, trace.String(r.id), trace.String(r.served), rawjson.List(items...),
		r.usage.Input, r.usage.Output, r.usage.Input+r.usage.Output)
}

func anthropicAnswer(items []trace.JSON, r reply) trace.JSON {
	const layout = `{"id":%s,"type":"message","role":"assistant","model":%s,"content":%s,` +
		`"stop_reason":%q,"stop_sequence":null,"usage":{"input_tokens":%d,"output_tokens":%d}}`
	content := gjson.GetBytes(items[0], "content")
	blocks := rawjson.Of(content)
	if content.Type == gjson.String {
		blocks = rawjson.List(rawjson.Object{}.Text("type", "text").Set("text", blocks).JSON())
	} else if blocks == nil {
		blocks = rawjson.List()
	}
	reason := "end_turn"
	if r.calls {
		reason = "tool_use"
	}
	return fmt.Appendf(nil, layout, trace.String(r.id), trace.String(r.served), blocks, reason,
		r.usage.Input, r.usage.Output)
}

func geminiAnswer(items []trace.JSON, r reply) trace.JSON {
	const layout = `{"candidates":[{"content":%s,"finishReason":"STOP","index":0}],` +
		`"usageMetadata":{"promptTokenCount":%d,"candidatesTokenCount":%d,"totalTokenCount":%d},` +
		`"modelVersion":%s,"responseId":%s}`
	return fmt.Appendf(nil, layout, items[0], r.usage.Input, r.usage.Output, r.usage.Input+r.usage.Output,
		trace.String(r.served), trace.String(r.id))
}
