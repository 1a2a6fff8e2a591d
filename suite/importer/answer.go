package importer

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// A shape is a protocol, with what it takes to write an answer in it. Most
// sources keep only an answer's messages, and clients insist on the envelope.
type shape struct {
	path string
	// instructions is the key beside a message list that holds them, if any.
	instructions []string
	// parameters are the keys beside a message list that are parameters.
	parameters []string
	answer     func(items []trace.JSON, r reply) trace.JSON
	// silence is the messages of an answer that says nothing.
	silence []trace.JSON
}

// A reply is what is known of an answer, apart from its messages.
type reply struct {
	id, served string
	calls      bool
	usage      trace.Usage
}

var (
	chatShape = &shape{path: "/v1/chat/completions", answer: chatAnswer, silence: []trace.JSON{trace.JSON(`{"role":"assistant","content":""}`)}, parameters: []string{
		"temperature", "top_p", "max_tokens", "max_completion_tokens", "seed", "stop", "tool_choice", "parallel_tool_calls",
		"response_format", "reasoning_effort", "frequency_penalty", "presence_penalty", "logit_bias", "verbosity"}}
	responsesShape = &shape{path: "/v1/responses", answer: responsesAnswer, instructions: []string{"instructions"}, parameters: []string{
		"temperature", "top_p", "max_output_tokens", "tool_choice", "parallel_tool_calls", "reasoning", "text", "truncation"}}
	anthropicShape = &shape{path: "/v1/messages", answer: anthropicAnswer, silence: []trace.JSON{trace.JSON(`{}`)}, instructions: []string{"system"}, parameters: []string{
		"temperature", "top_p", "top_k", "max_tokens", "stop_sequences", "tool_choice", "thinking", "output_config"}}
	geminiShape = &shape{path: "/v1beta/models/m:generateContent", answer: geminiAnswer, silence: []trace.JSON{trace.JSON(`{"role":"model","parts":[]}`)}, instructions: []string{"systemInstruction", "system_instruction"},
		parameters: []string{"generationConfig", "generation_config", "toolConfig", "tool_config", "safetySettings", "safety_settings"}}
)

func (s *shape) protocol() *wire.Protocol { return wire.Route(http.MethodPost, s.path) }

func pick(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}

func chatAnswer(items []trace.JSON, r reply) trace.JSON {
	return fmt.Appendf(nil, `{"id":%s,"object":"chat.completion","created":0,"model":%s,"choices":[{"index":0,"message":%s,"finish_reason":%q}],`+
		`"usage":{"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d}}`,
		trace.String(r.id), trace.String(r.served), items[0], pick(r.calls, "tool_calls", "stop"),
		r.usage.Input, r.usage.Output, r.usage.Input+r.usage.Output)
}

func responsesAnswer(items []trace.JSON, r reply) trace.JSON {
	items = slices.Clone(items)
	for i, item := range items {
		// A message that was sent back in its short form is spelled out, as an answer has it.
		if content := gjson.GetBytes(item, "content"); content.Type == gjson.String {
			items[i] = fmt.Appendf(nil, `{"type":"message","id":%s,"role":"assistant","status":"completed","content":[{"type":"output_text","text":%s,"annotations":[]}]}`,
				trace.String(fmt.Sprintf("msg_%s_%d", r.id, i)), content.Raw)
		}
	}
	return fmt.Appendf(nil, `{"id":%s,"object":"response","created_at":0,"status":"completed","model":%s,"output":%s,"usage":{"input_tokens":%d,`+
		`"input_tokens_details":{"cached_tokens":0},"output_tokens":%d,"output_tokens_details":{"reasoning_tokens":0},"total_tokens":%d}}`,
		trace.String(r.id), trace.String(r.served), list(items...), r.usage.Input, r.usage.Output, r.usage.Input+r.usage.Output)
}

func anthropicAnswer(items []trace.JSON, r reply) trace.JSON {
	content := gjson.GetBytes(items[0], "content")
	blocks := raw(content)
	if content.Type == gjson.String {
		blocks = list(object{}.text("type", "text").set("text", blocks).json())
	} else if blocks == nil {
		blocks = list()
	}
	return fmt.Appendf(nil, `{"id":%s,"type":"message","role":"assistant","model":%s,"content":%s,"stop_reason":%q,"stop_sequence":null,`+
		`"usage":{"input_tokens":%d,"output_tokens":%d}}`,
		trace.String(r.id), trace.String(r.served), blocks, pick(r.calls, "tool_use", "end_turn"), r.usage.Input, r.usage.Output)
}

func geminiAnswer(items []trace.JSON, r reply) trace.JSON {
	return fmt.Appendf(nil, `{"candidates":[{"content":%s,"finishReason":"STOP","index":0}],"usageMetadata":{"promptTokenCount":%d,`+
		`"candidatesTokenCount":%d,"totalTokenCount":%d},"modelVersion":%s,"responseId":%s}`,
		items[0], r.usage.Input, r.usage.Output, r.usage.Input+r.usage.Output, trace.String(r.served), trace.String(r.id))
}
