package wire

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/internal/rawjson"
	"github.com/retake/retake/suite/trace"
)

// anthropic is Anthropic's Messages API.
var anthropic = Protocol{
	Name:     "anthropic-messages",
	Provider: "anthropic",
	families: []string{"claude"},
	route: func(path string) bool {
		return path == "/messages" || endsIn(path, "/v1/messages", "/anthropic/messages") || asksHostedClaude(path)
	},
	fields: requestFields{
		model: "model", messages: "messages", tools: "tools", instructions: "system",
		transport:  []string{"stream", "metadata", "diagnostics", "user_profile_id"},
		incidental: []string{"diagnostics", "user_profile_id", "service_tier", cacheControl},
	},
	parse:    parseAnthropic,
	endpoint: anthropicEndpoint,
	finish:   finishAnthropic,
	settings: []setting{
		{name: maxTokens, path: "max_tokens"},
		{name: temperature, path: "temperature"},
		{name: topP, path: "top_p"},
		{name: topK, path: "top_k"},
		{name: stop, path: "stop_sequences"},
		{name: callNamed, path: "tool_choice.name", when: "tool_choice.type", is: `"tool"`},
		{name: callAny, when: "tool_choice.type", is: `"any"`},
		{name: callNone, when: "tool_choice.type", is: `"none"`},
		{name: callOne, when: "tool_choice.disable_parallel_tool_use", is: "true"},
		{
			name: outputSchema, path: "output_config.format.schema",
			when: "output_config.format.type", is: `"json_schema"`,
		},
		{name: outputSchema, path: "output_format.schema", when: "output_format.type", is: `"json_schema"`},
		{when: "tool_choice.disable_parallel_tool_use", is: "false"},
		{when: "tool_choice.type", is: `"auto"`},
		{when: "thinking.type", is: `"disabled"`},
	},
	complete:    completeAnthropic,
	decodeBlock: decodeAnthropicBlock,
	decode:      decodeAnthropic,
	encode:      encodeTurns("assistant", "content", encodeAnthropicBlock),
	setResult:   setAnthropicResult,
	instructionText: func(raw trace.JSON) string {
		return Message{Parts: decodeBlocks(gjson.ParseBytes(raw), decodeAnthropicBlock)}.Text()
	},
	encodeInstructions: func(text string, old trace.JSON) trace.JSON {
		if last := gjson.GetBytes(old, "@reverse.0"); last.IsObject() { // it may mark a cache
			return rawjson.List(setRaw(trace.JSON(last.Raw), "text", trace.String(text)))
		}
		return trace.String(text)
	},
	ownsTool: func(v gjson.Result) bool { return v.Get("input_schema").Exists() },
	encodeTool: func(tool Tool) trace.JSON {
		return described(nil, tool).Set("input_schema", objectSchema(tool)).JSON()
	},
	answer:    anthropicAnswer,
	assembler: func() assembler { return &anthropicStream{} },
	stream:    streamAnthropic,
	refusal: func(_ int, message string) trace.JSON {
		return typed("error").Child("error", typed("invalid_request_error").Text("message", message)).JSON()
	},
}

func parseAnthropic(r *trace.Request, t *Transport) error {
	parseThread(r, t)
	if host := claudeHostOf(t.Path); host != nil {
		return host.parse(r, t)
	}
	return nil
}

func anthropicEndpoint(r trace.Request, t Transport) string {
	if host := claudeHostOf(t.Path); host != nil {
		return host.endpoint(r, t)
	}
	return cmp.Or(t.Path, "/v1/messages")
}

func finishAnthropic(body trace.JSON, t Transport) trace.JSON {
	// An import may lack the limit, and the API requires it. An agent's own request goes as it came.
	fromAgent := t.Fields != nil
	if !fromAgent && !gjson.GetBytes(body, "max_tokens").Exists() {
		body = setRaw(body, "max_tokens", trace.JSON(usualMaxTokens))
	}
	if host := claudeHostOf(t.Path); host != nil {
		return host.finish(gjson.ParseBytes(body))
	}
	return except(gjson.ParseBytes(body), betaParam).JSON()
}

// cacheControl marks where a provider may cache. The model never sees it, and
// clients move it to the newest message on each request.
const cacheControl = "cache_control"

// betaParam holds the anthropic-beta header among a request's parameters.
const betaParam = "anthropic_beta"

// parseThread reads the link to history that Anthropic holds. A thread of a kind
// that is not known here stays among the parameters.
func parseThread(r *trace.Request, t *Transport) {
	f := read(gjson.GetBytes(r.Params, "thread"))
	previous := f.text("previous_message_id")
	kind := "continue"
	if previous == "" {
		kind = "create"
	}
	if f.is("type", kind) && f.rest() == nil {
		t.previous = previous
		t.inherits = true
		move(r, "thread")
	}
}

// transportBetas start the names of the beta features that cannot change an answer.
var transportBetas = []string{
	"fine-grained-tool-streaming-", "prompt-caching-", "extended-cache-ttl-", "message-threads-", "oauth-",
}

// Significant returns r with the request headers that can change the answer
// among its parameters. EncodeRequest leaves them out, and Headers returns them.
func (p *Protocol) Significant(r trace.Request, h http.Header) trace.Request {
	if p != &anthropic {
		return r
	}
	var betas []string
	for beta := range strings.SplitSeq(strings.Join(h.Values("Anthropic-Beta"), ","), ",") {
		beta = strings.TrimSpace(beta)
		names := func(prefix string) bool { return strings.HasPrefix(beta, prefix) }
		if beta != "" && !slices.ContainsFunc(transportBetas, names) {
			betas = append(betas, beta)
		}
	}
	slices.Sort(betas)
	if betas != nil {
		header := strings.Join(slices.Compact(betas), ",")
		r.Params = except(gjson.ParseBytes(r.Params), betaParam).Text(betaParam, header).JSON()
	}
	return r
}

// Headers returns the headers that Significant put into r.
func (p *Protocol) Headers(r trace.Request) http.Header {
	h := http.Header{}
	if betas := betasIn(gjson.ParseBytes(r.Params)); betas != nil && p == &anthropic {
		h.Set("Anthropic-Beta", strings.Join(betas, ","))
	}
	return h
}

const usualMaxTokens = "8192"

func completeAnthropic(params trace.JSON) (completed trace.JSON, dropped []string) {
	v := gjson.ParseBytes(params)
	drop := func(path string) {
		params = deleted(params, path)
		dropped = append(dropped, path)
	}
	if !v.Get("max_tokens").Exists() {
		params = setRaw(params, "max_tokens", trace.JSON(usualMaxTokens))
	}
	if v.Get("temperature").Float() > 1 {
		drop("temperature")
	} else if v.Get("temperature").Exists() && v.Get("top_p").Exists() { // its models take only one
		drop("top_p")
	}
	if choice := v.Get("tool_choice"); choice.Exists() && !choice.Get("type").Exists() {
		params = setRaw(params, "tool_choice.type", trace.String("auto"))
	} else if choice.Get("type").Str == "none" {
		params = deleted(params, "tool_choice.disable_parallel_tool_use")
	}
	return params, dropped
}
