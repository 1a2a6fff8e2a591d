package wire

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/trace"
)

// chat is OpenAI's Chat Completions, which Azure and the compatible servers speak too.
var chat = Protocol{
	Name:     "openai-chat",
	Provider: "openai",
	route:    func(path string) bool { return strings.HasSuffix(path, "/chat/completions") },
	fields: requestFields{model: "model", messages: "messages", tools: "tools",
		transport: []string{"stream", "stream_options", "store", "metadata", "user", "safety_identifier", "prompt_cache_key"}},
	parse:      parseDeployment,
	endpoint:   func(_ trace.Request, t Transport) string { return cmp.Or(t.Path, "/chat/completions") },
	decode:     decodeChat,
	encode:     encodeChat,
	setResult:  setChatResult,
	ownsTool:   func(v gjson.Result) bool { return v.Get("function").IsObject() },
	encodeTool: encodeChatTool,
	assembler:  func() assembler { return &chatStream{} },
	stream:     streamChat,
	families:   []string{"gpt", "chatgpt", "o1", "o3", "o4"},
	answer:     chatAnswer,
	refusal:    openAIRefusal,
}

// On Azure the path names the deployment, and that decides which model answers.
func parseDeployment(r *trace.Request, t *Transport) error {
	if _, rest, ok := strings.Cut(t.Path, "/deployments/"); ok {
		r.Model, _, _ = strings.Cut(rest, "/")
	}
	return nil
}

func decodeChat(raw trace.JSON) Message {
	v := gjson.ParseBytes(raw)
	m := Message{Role: Role(v.Get("role").Str)}
	if !v.IsObject() {
		return Message{Parts: []Part{{Kind: PartOther, rest: raw}}}
	}
	if m.Role == RoleTool || m.Role == "function" {
		call := trace.Call{ID: v.Get("tool_call_id").String(), Tool: v.Get("name").Str, Result: &trace.Result{Content: content(v.Get("content"))}}
		return Message{Role: RoleTool, Parts: []Part{{Kind: PartResult, Call: call}}, rest: without(v, "role", "tool_call_id", "name", "content")}
	}
	m.rest = without(v, "role", "content", "tool_calls", "function_call")
	if m.Role == "developer" {
		m.Role, m.rest = RoleSystem, without(v, "content")
	}
	for _, block := range v.Get("content").Array() {
		if part := decodeChatBlock(block); part.Kind != PartText || part.Text != "" {
			m.Parts = append(m.Parts, part)
		}
	}
	for _, call := range v.Get("tool_calls").Array() {
		m.Parts = append(m.Parts, decodeChatCall(call))
	}
	if call := v.Get("function_call"); call.IsObject() {
		m.Parts = append(m.Parts, Part{Kind: PartCall, Call: trace.Call{Tool: call.Get("name").Str, Args: arguments(call.Get("arguments"))}})
	}
	return m
}

func decodeChatBlock(block gjson.Result) Part {
	whole := trace.JSON(block.Raw)
	switch kind := block.Get("type").Str; {
	case block.Type == gjson.String:
		return Part{Text: block.Str}
	case kind == "text":
		return Part{Text: block.Get("text").Str, rest: without(block, "type", "text")}
	case kind == "image_url":
		return Part{Kind: PartMedia, Media: mediaAt(cmp.Or(block.Get("image_url.url").Str, block.Get("image_url").Str)), rest: whole}
	case kind == "file" && block.Get("file.file_data").Exists():
		media := mediaAt(block.Get("file.file_data").Str)
		media.Name = block.Get("file.filename").Str
		return Part{Kind: PartMedia, Media: media, rest: whole}
	}
	return Part{Kind: PartOther, rest: whole}
}

// mediaAt reads a URL, which may be a data URL.
func mediaAt(url string) Media {
	if rest, ok := strings.CutPrefix(url, "data:"); ok {
		if kind, data, ok := strings.Cut(rest, ";base64,"); ok {
			return Media{Type: kind, Data: data}
		}
	}
	return Media{URL: url}
}

func (m Media) url() string {
	return cmp.Or(m.URL, "data:"+m.Type+";base64,"+m.Data)
}

func decodeChatCall(v gjson.Result) Part {
	call := trace.Call{ID: v.Get("id").String(), Tool: v.Get("function.name").Str, Args: arguments(v.Get("function.arguments"))}
	if custom := v.Get("custom"); custom.IsObject() {
		call.Tool, call.Args = custom.Get("name").Str, trace.String(custom.Get("input").Str)
	}
	rest := object{}.merge(without(v, "id", "type", "index", "function", "custom")).
		set("function", without(v.Get("function"), "name", "arguments"))
	return Part{Kind: PartCall, Call: call, rest: rest.json()}
}

func encodeChat(messages []Message) []trace.JSON {
	var items []trace.JSON
	for _, m := range messages {
		var blocks, calls []trace.JSON
		for _, part := range m.Parts {
			switch part.Kind {
			case PartText:
				blocks = append(blocks, object{}.text("type", "text").text("text", part.Text).json())
			case PartMedia:
				blocks = append(blocks, encodeChatMedia(part.Media))
			case PartCall:
				if !part.Call.Provider {
					function := object{}.text("name", part.Call.Tool).text("arguments", argumentText(part.Call.Args))
					calls = append(calls, object{}.text("id", part.Call.ID).text("type", "function").set("function", function.json()).json())
				}
			case PartResult:
				if !part.Call.Provider {
					items = append(items, object{}.text("role", "tool").text("tool_call_id", part.Call.ID).text("content", part.Call.Result.Text()).json())
				}
			}
		}
		item := object{}.text("role", string(m.Role))
		if m.has(PartMedia) {
			item = item.set("content", list(blocks))
		} else if blocks != nil {
			item = item.text("content", m.Text())
		}
		if calls != nil {
			item = item.set("tool_calls", list(calls))
		}
		if blocks != nil || calls != nil {
			items = append(items, item.json())
		}
	}
	return items
}

func encodeChatMedia(m Media) trace.JSON {
	if m.URL != "" || strings.HasPrefix(m.Type, "image/") {
		return object{}.text("type", "image_url").set("image_url", object{}.text("url", m.url()).json()).json()
	}
	return object{}.text("type", "file").set("file", object{}.text("filename", cmp.Or(m.Name, "file")).text("file_data", m.url()).json()).json()
}

// argumentText is the inverse of arguments.
func argumentText(args trace.JSON) string { return gjson.ParseBytes(args).String() }

func setChatResult(raw trace.JSON, _ Part, result trace.Result) trace.JSON {
	if gjson.GetBytes(result.Content, "0.type").Str == "text" {
		return setRaw(raw, "content", result.Content)
	}
	return setRaw(raw, "content", trace.String(result.Text()))
}

func encodeChatTool(tool Tool) trace.JSON {
	return typed("function").child("function", described(nil, tool).set("parameters", tool.Schema)).json()
}

// withLegacyFunctions writes tools into the field that came before "tools".
func withLegacyFunctions(params trace.JSON, tools []trace.JSON) trace.JSON {
	if len(tools) == 0 {
		return except(gjson.ParseBytes(params), "functions", "function_call").orNil()
	}
	var functions []trace.JSON
	for _, tool := range tools {
		functions = append(functions, trace.JSON(first(gjson.ParseBytes(tool), "function", "@this").Raw))
	}
	return setRaw(params, "functions", list(functions))
}

func chatAnswer(raw trace.JSON) (Answer, error) {
	v := gjson.ParseBytes(raw)
	for _, path := range []string{"error", "choices.0.error"} {
		if failure := v.Get(path); failure.Type != gjson.Null {
			return Answer{}, fmt.Errorf("the provider sent an error: %s", cmp.Or(failure.Get("message").Str, failure.String()))
		}
	}
	message := v.Get("choices.0.message")
	if !message.IsObject() {
		return Answer{}, errors.New("the answer has no choices[0].message")
	}
	m := decodeChat(trace.JSON(message.Raw))
	answer := Answer{
		ID: v.Get("id").Str, Served: v.Get("model").Str, Text: cmp.Or(m.Text(), message.Get("refusal").Str),
		Usage: trace.Usage{Input: int(v.Get("usage.prompt_tokens").Int()), Output: int(v.Get("usage.completion_tokens").Int())},
		Echo:  []trace.JSON{object{}.text("role", "assistant").merge(without(message, "role", "annotations")).json()},
	}
	for _, part := range m.Parts {
		if part.Kind == PartCall {
			if part.Call.Tool == "" {
				return Answer{}, errors.New("the answer has a tool call without a name")
			}
			answer.Calls = append(answer.Calls, part.Call)
		}
	}
	return answer, nil
}

func openAIRefusal(_ int, message string) trace.JSON {
	return object{}.set("error", object{}.text("message", message).text("type", "invalid_request_error").text("code", "retake").json()).json()
}
