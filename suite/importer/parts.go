package importer

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// The spellings of a message's parts. The audit knows calls and results by the same words.
var (
	callTypes = []string{"tool_call", "tool-call", "toolCall", "tool_use", "function_call", "custom_tool_call"}
	// providerCallTypes are the calls that a provider runs itself.
	providerCallTypes = []string{"server_tool_use", "mcp_tool_use", "server_tool_call"}
	resultTypes       = []string{
		"tool_call_response", "tool-result", "tool_result", "function_call_output", "custom_tool_call_output",
		"function_result",
	}
	// Thinking is its provider's own, and no tracer keeps the signature that it needs.
	thoughtTypes = []string{"reasoning", "thinking", "redacted_thinking", "redacted-reasoning"}

	// Gemini and Bedrock put a call or a result under a key, in place of a type.
	callKeys   = []string{"functionCall", "function_call", "toolUse"}
	resultKeys = []string{"functionResponse", "function_response", "toolResult"}

	callIDKeys    = []string{"call_id", "tool_call_id", "toolCallId", "toolUseId", "tool_use_id", "callID"}
	callNameKeys  = []string{"name", "toolName", "function_name", "tool_name", "tool.name", "tool", "function"}
	argumentsKeys = []string{"arguments", "args", "input", "tool_input", "tool.args"}
	outputKeys    = []string{"response", "result", "output", "content"}
)

func isResult(v gjson.Result) bool { return holdsResult(membersOf(v)) }

func holdsResult(m members) bool {
	return slices.Contains(resultTypes, m.text("type")) || m.get(resultKeys...).IsObject()
}

func isThought(m members) bool {
	return slices.Contains(thoughtTypes, m.text("type")) || m.get("thought").Type == gjson.True ||
		m.has("reasoningContent")
}

// parts reads a message's content: text, one block, or a list of them.
func (t *transcript) parts(content gjson.Result) []wire.Part {
	var parts []wire.Part
	for _, v := range content.Array() {
		if v.IsObject() {
			parts = append(parts, t.block(first(v, "message_content", "@this"))...)
		} else {
			parts = append(parts, textParts(v.String())...)
		}
	}
	return parts
}

// textParts returns no part for an empty text.
func textParts(text string) []wire.Part {
	if text == "" {
		return nil
	}
	return []wire.Part{{Text: text}}
}

func (t *transcript) block(v gjson.Result) []wire.Part {
	m := membersOf(v)
	kind := m.text("type")
	text := m.get("text", "content", "refusal")
	isText := kind == "" || kind == "refusal" || strings.HasSuffix(kind, "text")
	switch {
	case holdsResult(m):
		inner := membersOf(either(objectOnly(m.get(resultKeys...)), v))
		return t.result(inner, inner.get(outputKeys...))
	case m.get(callKeys...).IsObject():
		return []wire.Part{callPart(m.get(callKeys...))}
	case m.has("tool_type") || slices.Contains(providerCallTypes, kind) || m.has("executableCode", "executable_code"):
		t.lose("the calls that a provider ran")
		return []wire.Part{providerCallPart(v)}
	case kind == "function" || slices.Contains(callTypes, kind) || m.has("tool.name"):
		return []wire.Part{callPart(v)}
	case isThought(m) || m.has("cachePoint"):
		return nil
	case isText && present(text):
		return textParts(text.String())
	}
	if media := mediaOf(v); media != (wire.Media{}) {
		return []wire.Part{{Kind: wire.PartMedia, Media: media}}
	}
	switch {
	case m.has("codeExecutionResult", "code_execution_result"):
		t.lose("the calls that a provider ran")
	case !isText:
		t.lose(kind)
	case kind == "" && !isEmptyPart(m):
		return textParts(string(compact(v))) // a structured answer
	}
	return nil
}

// isEmptyPart reports whether m is a part of Gemini's with no content, such as one that only carries a signature.
func isEmptyPart(m members) bool {
	return m.has("thoughtSignature", "thought_signature") || (m.lookup("text").Exists() && m.lookup("thought").Exists())
}

func mediaOf(v gjson.Result) wire.Media {
	v = first(v, "inlineData", "inline_data", "fileData", "file_data", "source", "@this")
	kind := first(v, "mime_type", "mimeType", "media_type", "mediaType", "mime").Str
	address := first(v, "image_url.url", "image_url", "image_urls.0", "image.image.url",
		"uri", "url", "fileUri", "file_uri", "image").Str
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

// callFields returns a call's id, its tool's name and its arguments, in any spelling.
func callFields(m members) (id, tool string, args gjson.Result) {
	function := objectOnly(m.get("function"))
	id = either(m.get(callIDKeys...), m.get("id")).String()
	tool = cmp.Or(function.Get("name").Str, m.text(callNameKeys...))
	args = either(function.Get("arguments"), m.get(argumentsKeys...), m.get("state").Get("input"))
	return id, tool, args
}

func callPart(v gjson.Result) wire.Part {
	id, tool, args := callFields(membersOf(either(objectOnly(v.Get("tool_call")), v)))
	return wire.Part{Kind: wire.PartCall, Call: trace.Call{ID: id, Tool: tool, Args: callArguments(args)}}
}

// providerCallPart names the tool as a recording does.
func providerCallPart(v gjson.Result) wire.Part {
	part := callPart(v)
	if code := first(v, "executableCode", "executable_code"); code.IsObject() {
		part.Call = trace.Call{Tool: "code_execution", Args: compact(code)}
	}
	part.Call.Tool += "_call"
	part.Call.Provider = true
	if result := v.Get("result"); present(result) {
		part.Call.Result = toolResult(result)
	}
	return part
}

// callArguments reads a call's arguments as trace.Call has them.
func callArguments(v gjson.Result) trace.JSON {
	if v.IsObject() {
		return compact(v)
	}
	if inner := unquote(v); inner.IsObject() {
		return trace.JSON(inner.Raw)
	}
	if text := strings.TrimSpace(v.String()); text == "" || text == "null" {
		return trace.JSON("{}")
	}
	return trace.String(v.String())
}

// result reads a tool's message or part. One that was logged without its content is none.
func (t *transcript) result(m members, content gjson.Result) []wire.Part {
	statesEmpty := m.lookup("response").Exists() || m.lookup("result").Exists() || m.text("type") == "tool_result"
	if !present(content) && !statesEmpty {
		t.lose("a tool's message without content")
		return nil
	}
	result := toolResult(content)
	if m.text("status") == "error" || m.get("is_error", "isError").Bool() {
		result.Error = true
	}
	// Inspect keeps a failed tool's message apart, and sends it with this prefix.
	if failure := m.get("error").Get("message"); present(failure) {
		result = &trace.Result{Content: trace.String("Error: " + failure.Str), Error: true}
	}
	return []wire.Part{resultPart(resultID(m), m.text("name", "toolName", "function"), result)}
}

// resultID returns the id of the call that a result answers.
func resultID(m members) string {
	return either(m.get(callIDKeys...), m.get("tool_call_ids").Get("0"), m.get("id")).String()
}

func resultPart(id, tool string, result *trace.Result) wire.Part {
	return wire.Part{Kind: wire.PartResult, Call: trace.Call{ID: id, Tool: tool, Result: result}}
}

func (t *transcript) lose(what string) {
	if !slices.Contains(t.lost, what) {
		t.lost = append(t.lost, what)
	}
}

// toolResult reads what a tool gave, without the object in which a framework carried it.
func toolResult(v gjson.Result) *trace.Result {
	content, failed := carriedResult(v)
	result := &trace.Result{Content: compact(onlyText(content)), Error: failed}
	if result.Content == nil {
		result.Content = trace.String("")
	}
	return result
}

var aiSDKOutputTypes = []string{"text", "json", "error-text", "error-json"}

func carriedResult(v gjson.Result) (content gjson.Result, failed bool) {
	inner := objectOnly(unquote(v))
	message, role := unwrap(inner)
	switch kind := inner.Get("type").Str; {
	case role == wire.RoleTool && message.lookup("tool_call_id").Exists(): // LangChain
		return message.get("content"), message.text("status") == "error"
	case kind == "function_result": // Microsoft's Agent Framework
		return inner.Get("result"), false
	case v.Get("value").Exists() && slices.Contains(aiSDKOutputTypes, kind):
		return v.Get("value"), strings.HasPrefix(kind, "error")
	}
	return v, false
}

// onlyText returns the text of content that is one plain text block, or else the content.
func onlyText(content gjson.Result) gjson.Result {
	blocks := listOnly(content).Array()
	if len(blocks) != 1 {
		return content
	}
	block := first(blocks[0], "message_content", "@this")
	text := block.Get("text")
	if text.Type == gjson.String && block.Get("type").Str == "text" && len(blocks[0].Map()) <= 2 {
		return text
	}
	return content
}
