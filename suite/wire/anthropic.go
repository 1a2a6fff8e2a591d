package wire

import (
	"cmp"
	"encoding/base64"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/trace"
)

// anthropic is Anthropic's Messages API.
var anthropic = Protocol{
	Name:     "anthropic-messages",
	Provider: "anthropic",
	families: []string{"claude"},
	route: func(path string) bool {
		return path == "/messages" || strings.HasSuffix(path, "/v1/messages") || strings.HasSuffix(path, "/anthropic/messages")
	},
	fields:   requestFields{model: "model", messages: "messages", tools: "tools", instructions: "system", transport: []string{"stream", "metadata"}},
	parse:    parseThread,
	endpoint: func(_ trace.Request, t Transport) string { return cmp.Or(t.Path, "/v1/messages") },
	finish: func(body trace.JSON, t Transport) trace.JSON {
		if t.Path == "" && !gjson.GetBytes(body, "max_tokens").Exists() { // an import may lack it, and the API requires it
			body = setRaw(body, "max_tokens", trace.JSON(usualMaxTokens))
		}
		return except(gjson.ParseBytes(body), betaParam).json()
	},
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
		{name: outputSchema, path: "output_config.format.schema", when: "output_config.format.type", is: `"json_schema"`},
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
			return listOf(setRaw(trace.JSON(last.Raw), "text", trace.String(text)))
		}
		return trace.String(text)
	},
	ownsTool:   func(v gjson.Result) bool { return v.Get("input_schema").Exists() },
	encodeTool: func(tool Tool) trace.JSON { return described(nil, tool).set("input_schema", objectSchema(tool)).json() },
	answer:     anthropicAnswer,
	assembler:  func() assembler { return &anthropicStream{} },
	stream:     streamAnthropic,
	refusal: func(_ int, message string) trace.JSON {
		return typed("error").child("error", typed("invalid_request_error").text("message", message)).json()
	},
}

// cacheControl marks where a provider may cache. The model never sees it, and
// clients move it to the newest message on each request.
const cacheControl = "cache_control"

// betaParam holds the anthropic-beta header among a request's parameters.
const betaParam = "anthropic_beta"

// parseThread reads the link to history that Anthropic holds. A thread of a kind
// that is not known here stays among the parameters.
func parseThread(r *trace.Request, t *Transport) error {
	f := read(gjson.GetBytes(r.Params, "thread"))
	previous := f.text("previous_message_id")
	if (previous == "" && f.is("type", "create") || previous != "" && f.is("type", "continue")) && f.rest() == nil {
		t.previous, t.inherits = previous, true
		move(r, "thread")
	}
	return nil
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
		transport := func(prefix string) bool { return strings.HasPrefix(beta, prefix) }
		if beta != "" && !slices.ContainsFunc([]string{"fine-grained-tool-streaming-", "prompt-caching-", "extended-cache-ttl-", "message-threads-", "oauth-"}, transport) {
			betas = append(betas, beta)
		}
	}
	if slices.Sort(betas); betas != nil {
		r.Params = except(gjson.ParseBytes(r.Params), betaParam).text(betaParam, strings.Join(slices.Compact(betas), ",")).json()
	}
	return r
}

// Headers returns the headers that Significant put into r.
func (p *Protocol) Headers(r trace.Request) http.Header {
	h := http.Header{}
	if betas := gjson.GetBytes(r.Params, betaParam).Str; betas != "" && p == &anthropic {
		h.Set("Anthropic-Beta", betas)
	}
	return h
}

const usualMaxTokens = "8192"

func completeAnthropic(params trace.JSON) (completed trace.JSON, dropped []string) {
	v := gjson.ParseBytes(params)
	drop := func(path string) { params, dropped = deleted(params, path), append(dropped, path) }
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

// objectSchema is for the providers that refuse a schema without a type.
func objectSchema(tool Tool) trace.JSON {
	if v := gjson.ParseBytes(tool.Schema); !v.Get("type").Exists() {
		return typed("object").merge(tool.Schema).json()
	}
	return tool.Schema
}

func decodeAnthropic(raw trace.JSON) Message {
	f := read(inPlace(raw))
	m := Message{Role: Role(f.text("role")), Parts: decodeBlocks(f.take("content"), decodeAnthropicBlock)}
	m.rest = f.rest()
	return m
}

func decodeAnthropicBlock(block gjson.Result) Part {
	f := read(block)
	f.take(cacheControl)
	var part Part
	switch {
	case block.Get("text").Type == gjson.String && f.is("type", "text"):
		part.Text = f.text("text")
	case f.is("type", "tool_use"):
		part = Part{Kind: PartCall, Call: trace.Call{ID: f.take("id").String(), Tool: f.text("name"), Args: arguments(f.take("input"))}}
	case f.is("type", "tool_result"):
		result := &trace.Result{Content: content(f.takeRaw("content"), decodeAnthropicBlock), Error: f.takeIf("is_error", gjson.Result.IsBool).Bool()}
		part = Part{Kind: PartResult, Call: trace.Call{ID: f.take("tool_use_id").String(), Result: result}}
	default:
		part = Part{Kind: PartOther, Media: anthropicMedia(block)}
		if part.Media != (Media{}) {
			part.Kind = PartMedia
		}
		part.rest = object{}.merge(f.rest()).json()
		return part
	}
	part.rest = f.rest()
	return part
}

func anthropicMedia(block gjson.Result) Media {
	kind, source := block.Get("type").Str, block.Get("source")
	media := Media{Type: source.Get("media_type").Str, Data: source.Get("data").Str, URL: source.Get("url").Str, Name: block.Get("title").Str}
	switch {
	case kind != "image" && kind != "document" || media.Data == "" && media.URL == "":
		return Media{}
	case source.Get("type").Str == "text":
		media.Data = base64.StdEncoding.EncodeToString([]byte(media.Data))
	case kind == "document":
		media.Type = cmp.Or(media.Type, pdf)
	}
	return media
}

// encodeTurns returns the encoder of a protocol that has two roles: the user, and the model.
func encodeTurns(model, field string, encode func(Part) trace.JSON) func([]Message) []trace.JSON {
	return func(messages []Message) []trace.JSON {
		var items []trace.JSON
		for _, m := range messages {
			role := "user"
			if m.Role == RoleAssistant {
				role = model
			}
			if blocks := encodeBlocks(m.Parts, encode); blocks != nil {
				items = append(items, object{}.text("role", role).set(field, list(blocks)).json())
			}
		}
		return items
	}
}

func encodeAnthropicBlock(part Part) trace.JSON {
	m := part.Media
	source := typed("base64").text("media_type", m.Type).text("data", m.Data)
	if m.URL != "" {
		source = typed("url").text("url", m.URL)
	}
	switch {
	case part.Kind == PartText:
		return typed("text").text("text", part.Text).json()
	case part.Kind == PartCall:
		return typed("tool_use").text("id", part.Call.ID).text("name", part.Call.Tool).set("input", argumentObject(part.Call.Args)).json()
	case part.Kind == PartResult:
		return withAnthropicResult(typed("tool_result").text("tool_use_id", part.Call.ID), resultOf(part.Call))
	case part.Kind != PartMedia:
	case m.image():
		return typed("image").child("source", source).json()
	case m.Type == pdf:
		return typed("document").child("source", source).some("title", m.Name).json()
	case strings.HasPrefix(m.Type, "text/"):
		if text, err := base64.StdEncoding.DecodeString(m.Data); err == nil && m.URL == "" {
			return typed("document").child("source", typed("text").text("media_type", "text/plain").text("data", string(text))).some("title", m.Name).json()
		}
	}
	return nil
}

func withAnthropicResult(block object, result *trace.Result) trace.JSON {
	if block = block.set("content", resultContent(result, decodeAnthropicBlock)); result.Error {
		block = block.set("is_error", trace.JSON("true"))
	}
	return block.json()
}

func setAnthropicResult(raw trace.JSON, part Part, result trace.Result) trace.JSON {
	path := "content" + part.path
	return setRaw(raw, path, withAnthropicResult(except(gjson.GetBytes(raw, path), "content", "is_error"), &result))
}

func anthropicAnswer(v gjson.Result) (Answer, error) {
	blocks := v.Get("content")
	if !blocks.IsArray() {
		return Answer{}, errors.New(`the answer has no "content"`)
	}
	usage := v.Get("usage")
	answer := Answer{
		ID: v.Get("id").Str, Served: v.Get("model").Str, Echo: []trace.JSON{},
		Usage: trace.Usage{Input: tokens(usage, "input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"), Output: tokens(usage, "output_tokens")},
	}
	results := map[string]trace.JSON{}
	for _, block := range blocks.ForEach {
		results[block.Get("tool_use_id").Str] = rawOf(block.Get("content"))
	}
	var parts []Part
	var echo []trace.JSON
	for _, block := range blocks.ForEach {
		part, id := decodeAnthropicBlock(block), block.Get("id").Str
		switch block.Get("type").Str {
		case "server_tool_use":
			part = ran(id, block.Get("name").Str+"_call", rawOf(block.Get("input")), results[id])
		case "mcp_tool_use":
			part = ran(id, "mcp_call", without(block, "type", "id"), results[id])
		}
		if parts = append(parts, part); part.Kind != PartText || part.Text != "" { // it refuses empty text
			echo = append(echo, trace.JSON(block.Raw))
		}
	}
	if answer.add(parts); echo != nil {
		answer.Echo = append(answer.Echo, object{}.text("role", "assistant").set("content", list(echo)).json())
	}
	return answer, nil
}
