package importer

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// A transcript is messages as a tracer or a framework wrote them down: in the
// words of OpenTelemetry, OpenInference, LangChain, the AI SDK or any provider.
type transcript struct {
	messages []wire.Message
	// tools are definitions that stood among the messages, as Langfuse puts them.
	tools []gjson.Result
	// lost names the kinds of content that could not be carried over.
	lost []string
}

var roles = map[string]wire.Role{
	"system": wire.RoleSystem, "developer": wire.RoleSystem,
	"user": wire.RoleUser, "human": wire.RoleUser,
	"assistant": wire.RoleAssistant, "ai": wire.RoleAssistant, "model": wire.RoleAssistant, "agent": wire.RoleAssistant,
	"tool": wire.RoleTool, "function": wire.RoleTool,
}

// unwrap returns the message inside what frameworks put around one, and its role if that is known.
func unwrap(v gjson.Result) (gjson.Result, wire.Role) {
	if inner := v.Get("message"); inner.IsObject() {
		v = inner
	}
	name := first(v, "role", "kwargs.type", "type").Str
	if class := v.Get("id").Array(); name == "constructor" && len(class) > 0 {
		name = class[len(class)-1].Str
	}
	if inner := first(v, "kwargs", "data"); inner.IsObject() {
		v = inner
	}
	return v, roles[strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(name), "chunk"), "message")]
}

// read adds a message, a list of them, or plain text; usual is the role of one that names none.
func (t *transcript) read(v gjson.Result, usual wire.Role) {
	if pair := v.Array(); v.IsArray() && len(pair) == 2 && roles[pair[0].Str] != "" {
		t.add(roles[pair[0].Str], t.parts(pair[1]))
		return
	} else if v.IsArray() {
		for _, item := range pair {
			t.read(item, usual)
		}
		return
	}
	m, role := unwrap(v)
	content := first(m, "parts", "contents", "content")
	switch {
	case role == "" && (m.Get("type").Exists() && m.Get("type").Str != "message" || !content.Exists() && !m.Get("tool_calls").Exists()):
		t.add(usual, t.parts(v))
	case role == wire.RoleTool && !m.Get("tool_call_id").Exists() && first(content, "function.name", "input_schema").Exists():
		t.tools = append(t.tools, content)
	case role == wire.RoleTool && !slices.ContainsFunc(content.Array(), isResult):
		t.add(role, t.result(m, content))
	default:
		parts := t.parts(content)
		calls := slices.Concat(unquote(first(m, "tool_calls", "toolCalls")).Array(), m.Get("invalid_tool_calls").Array(), m.Get("function_call").Array())
		if len(calls) == 0 {
			calls = slices.Concat(m.Get("additional_kwargs.tool_calls").Array(), m.Get("additional_kwargs.function_call").Array())
		}
		for _, v := range calls {
			call := callPart(v)
			// LangChain lists a call both among the content and beside it.
			twin := slices.IndexFunc(parts, func(p wire.Part) bool { return p.Kind == wire.PartCall && p.Call.ID == call.Call.ID && p.Call.ID != "" })
			if twin >= 0 && twin < len(content.Array()) && content.IsArray() {
				parts[twin] = call
			} else {
				parts = append(parts, call)
			}
		}
		t.add(cmp.Or(role, usual), parts)
	}
}

// add gives calls and results the roles that they must have, and joins what
// was one answer before a tracer listed its calls one by one.
func (t *transcript) add(role wire.Role, parts []wire.Part) {
	for i, part := range parts {
		own := role
		switch part.Kind {
		case wire.PartCall:
			own = wire.RoleAssistant
		case wire.PartResult:
			own = wire.RoleTool
		}
		if n := len(t.messages) - 1; n >= 0 && t.messages[n].Role == own && (i > 0 || part.Kind == wire.PartCall || part.Kind == wire.PartResult) {
			t.messages[n].Parts = append(t.messages[n].Parts, part)
		} else {
			t.messages = append(t.messages, wire.Message{Role: own, Parts: []wire.Part{part}})
		}
	}
}

// lead counts the messages at the start that are instructions.
func (t *transcript) lead() int {
	n := 0
	for n < len(t.messages) && t.messages[n].Role == wire.RoleSystem {
		n++
	}
	return n
}

// named returns the messages, each result with the name of its tool, which Gemini needs.
func (t *transcript) named() []wire.Message {
	tools := map[string]string{}
	for _, m := range t.messages {
		for i, part := range m.Parts {
			if part.Kind == wire.PartCall {
				tools[part.Call.ID] = part.Call.Tool
			} else if part.Kind == wire.PartResult && part.Call.Tool == "" {
				m.Parts[i].Call.Tool = tools[part.Call.ID]
			}
		}
	}
	return t.messages
}

var (
	callTypes   = []string{"tool_call", "tool-call", "tool_use", "function_call", "custom_tool_call", "function"}
	resultTypes = []string{"tool_call_response", "tool-result", "tool_result", "function_call_output", "custom_tool_call_output"}
	// Thinking is its provider's own, and no tracer keeps the signature that it needs.
	thoughtTypes = []string{"reasoning", "thinking", "redacted_thinking", "redacted-reasoning"}
)

func isResult(v gjson.Result) bool {
	return slices.Contains(resultTypes, v.Get("type").Str) || first(v, "functionResponse", "function_response", "toolResult").IsObject()
}

func (t *transcript) parts(content gjson.Result) []wire.Part {
	var parts []wire.Part
	for _, v := range content.Array() {
		if inner := v.Get("message_content"); inner.IsObject() {
			v = inner
		}
		kind, text := v.Get("type").Str, first(v, "text", "content", "refusal")
		switch call := first(v, "functionCall", "function_call", "toolUse"); {
		case !v.IsObject():
			text = v
		case isResult(v):
			v = first(v, "functionResponse", "function_response", "toolResult", "@this")
			parts = append(parts, t.result(v, first(v, "response", "result", "output", "content"))...)
			continue
		case call.IsObject():
			parts = append(parts, callPart(call))
			continue
		case slices.Contains(callTypes, kind):
			parts = append(parts, callPart(v))
			continue
		case slices.Contains(thoughtTypes, kind) || v.Get("thought").Bool() || first(v, "reasoningContent", "cachePoint").Exists():
			continue
		case kind == "" && !text.Exists() && mediaOf(v) == wire.Media{}:
			text = v.Get("@ugly") // a structured answer
		case kind != "" && !strings.HasSuffix(kind, "text") && kind != "refusal" || !text.Exists():
			if media := mediaOf(v); media != (wire.Media{}) {
				parts = append(parts, wire.Part{Kind: wire.PartMedia, Media: media})
			} else if !strings.HasSuffix(kind, "text") {
				t.lose(kind)
			}
			continue
		}
		if text.String() != "" {
			parts = append(parts, wire.Part{Text: text.String()})
		}
	}
	return parts
}

func mediaOf(v gjson.Result) wire.Media {
	v = first(v, "inlineData", "inline_data", "fileData", "file_data", "source", "@this")
	kind := first(v, "mime_type", "mimeType", "media_type", "mediaType").Str
	address := first(v, "image_url.url", "image_url", "image.image.url", "uri", "url", "fileUri", "file_uri").Str
	if header, data, ok := strings.Cut(address, ";base64,"); ok {
		return wire.Media{Type: strings.TrimPrefix(header, "data:"), Data: data}
	}
	if strings.Contains(address, "://") {
		return wire.Media{Type: kind, URL: address}
	}
	if data := first(v, "data", "base64", "content").Str; kind != "" && data != "" {
		return wire.Media{Type: kind, Data: data}
	}
	return wire.Media{}
}

func callPart(v gjson.Result) wire.Part {
	v = first(v, "tool_call", "@this")
	return wire.Part{Kind: wire.PartCall, Call: trace.Call{
		ID:   first(v, "call_id", "tool_call_id", "toolCallId", "toolUseId", "id").String(),
		Tool: first(v, "function.name", "name", "toolName", "function_name").Str,
		Args: callArguments(first(v, "function.arguments", "arguments", "args", "input")),
	}}
}

// result reads a tool's message or part. One that was logged without its content is none.
func (t *transcript) result(v, content gjson.Result) []wire.Part {
	if !present(content) && !v.Get("response").Exists() && !v.Get("result").Exists() && v.Get("type").Str != "tool_result" {
		t.lose("a tool's message without content")
		return nil
	}
	result := toolResult(content)
	result.Error = result.Error || v.Get("status").Str == "error" || first(v, "is_error", "isError").Bool()
	return []wire.Part{{Kind: wire.PartResult, Call: trace.Call{
		ID:   first(v, "tool_call_id", "call_id", "toolCallId", "tool_use_id", "toolUseId", "id").String(),
		Tool: first(v, "name", "toolName").Str, Result: result,
	}}}
}

func (t *transcript) lose(what string) {
	if !slices.Contains(t.lost, what) {
		t.lost = append(t.lost, what)
	}
}

// toolResult reads what a tool gave, without the object in which a framework carried it.
func toolResult(v gjson.Result) *trace.Result {
	result := &trace.Result{}
	inner := unquote(v)
	message, role := unwrap(inner)
	switch kind := inner.Get("type").Str; {
	case role == wire.RoleTool && message.Get("tool_call_id").Exists():
		v, result.Error = message.Get("content"), message.Get("status").Str == "error"
	case kind == "function_result":
		v = inner.Get("result")
	case v.Get("value").Exists() && slices.Contains([]string{"text", "json", "error-text", "error-json"}, kind):
		v, result.Error = v.Get("value"), strings.HasPrefix(kind, "error")
	}
	if blocks := v.Array(); v.IsArray() && len(blocks) == 1 {
		if text := first(blocks[0], "message_content.text", "text"); text.Type == gjson.String && len(blocks[0].Map()) <= 2 &&
			first(blocks[0], "message_content.type", "type").Str == "text" {
			v = text
		}
	}
	if result.Content = compact(v); result.Content == nil {
		result.Content = trace.String("")
	}
	return result
}

// toolDefinitions reads definitions in any tracer's words, and returns them in the shape of Chat Completions.
func toolDefinitions(all []gjson.Result) trace.JSON {
	var tools []wire.Tool
	for len(all) > 0 {
		v := unquote(first(unquote(all[0]), "tool.json_schema", "@this"))
		if all = all[1:]; first(v, "function_declarations", "functionDeclarations").IsArray() {
			all = append(first(v, "function_declarations", "functionDeclarations").Array(), all...)
			continue
		}
		f := first(v, "function", "toolSpec", "@this")
		schema := unquote(first(f, "parameters", "parameters_json_schema", "parametersJsonSchema", "input_schema", "inputSchema.json", "inputSchema"))
		tool := wire.Tool{Name: f.Get("name").Str, Description: f.Get("description").Str, Schema: trace.JSON(`{"type":"object","properties":{}}`), Raw: raw(v)}
		if schema.IsObject() {
			tool.Schema = raw(schema)
		}
		if tool.Name != "" {
			tools = append(tools, tool)
		}
	}
	return chatShape.protocol().WithTools(trace.Request{}, tools).Tools
}
