package wire

import (
	"cmp"
	"errors"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/trace"
)

// chat is OpenAI's Chat Completions, which Azure and the compatible servers speak too.
var chat = Protocol{
	Name:     "openai-chat",
	Provider: "openai",
	families: []string{"gpt", "chatgpt", "o1", "o3", "o4"},
	route:    func(path string) bool { return strings.HasSuffix(path, "/chat/completions") },
	fields: requestFields{model: "model", messages: "messages", tools: "tools",
		transport: []string{"stream", "stream_options", "store", "metadata", "user", "safety_identifier", "prompt_cache_key", "prompt_cache_retention"}},
	parse: parseDeployment,
	endpoint: func(r trace.Request, t Transport) string {
		return withModel(cmp.Or(t.Path, "/chat/completions"), deployments, "/", r.Model)
	},
	settings: []setting{
		{name: maxTokens, path: "max_completion_tokens"},
		{name: maxTokens, path: "max_tokens"},
		{name: temperature, path: "temperature"},
		{name: topP, path: "top_p"},
		{name: stop, path: "stop"},
		{name: seed, path: "seed"},
		{name: presencePenalty, path: "presence_penalty"},
		{name: frequencyPenalty, path: "frequency_penalty"},
		{name: effort, path: "reasoning_effort"},
		{name: callNamed, path: "tool_choice.function.name", when: "tool_choice.type", is: `"function"`},
		{name: callNamed, path: "function_call.name"},
		{name: callAny, when: "tool_choice", is: `"required"`},
		{name: callAny, when: "tool_choice", is: `"any"`},
		{name: callNone, when: "tool_choice", is: `"none"`},
		{name: callNone, when: "function_call", is: `"none"`},
		{name: callOne, when: "parallel_tool_calls", is: "false"},
		{name: outputSchema, path: "response_format.json_schema.schema", when: "response_format.type", is: `"json_schema"`},
		{name: schemaName, path: "response_format.json_schema.name"},
		{name: strictSchema, when: "response_format.json_schema.strict", is: "true"},
		{name: anyJSON, when: "response_format.type", is: `"json_object"`},
		{when: "response_format.json_schema.strict", is: "false"},
		{when: "response_format.type", is: `"text"`},
		{when: "tool_choice", is: `"auto"`},
		{when: "function_call", is: `"auto"`},
		{when: "parallel_tool_calls", is: "true"},
		{when: "n", is: "1"},
		{path: "functions"},
	},
	complete:    nameSchema("response_format.json_schema"),
	decodeBlock: decodeChatBlock,
	decode:      decodeChat,
	encode:      encodeChat,
	setResult: func(raw trace.JSON, _ Part, result trace.Result) trace.JSON {
		return setRaw(raw, "content", resultContent(&result, decodeChatBlock))
	},
	ownsTool:   func(v gjson.Result) bool { return v.Get("function").IsObject() },
	encodeTool: encodeChatTool,
	answer:     chatAnswer,
	assembler:  func() assembler { return &chatStream{} },
	stream:     streamChat,
	refusal:    openAIRefusal,
}

const deployments = "/deployments/"

// legacy is the shape of the calls that came before tool_calls.
const legacy = "function"

// On Azure the path names the deployment, and that decides which model answers.
func parseDeployment(r *trace.Request, t *Transport) error {
	_, deployment, _ := modelIn(t.Path, deployments, "/")
	r.Model = cmp.Or(deployment, r.Model)
	return nil
}

// readRole takes an OpenAI message's role. One that is not the usual word for
// its Role stays among the rest.
func readRole(f *reader) Role {
	for _, role := range []Role{RoleUser, RoleAssistant, RoleTool, RoleSystem} {
		if f.is("role", string(role)) {
			return role
		}
	}
	for _, m := range f.members {
		if m.name == "role" {
			role := unescaped(m.value).Str
			return cmp.Or(map[string]Role{"developer": RoleSystem, legacy: RoleTool}[role], Role(role))
		}
	}
	return ""
}

func decodeChat(raw trace.JSON) Message {
	f := read(inPlace(raw))
	m := Message{Role: readRole(f)}
	if m.Role == RoleTool {
		result := &trace.Result{Content: content(f.takeRaw("content"), decodeChatBlock)}
		m.Parts = []Part{{Kind: PartResult, Call: trace.Call{ID: f.take("tool_call_id").String(), Tool: f.text("name"), Result: result}}}
		m.rest = f.rest()
		return m
	}
	m.Parts = decodeBlocks(f.take("content"), decodeChatBlock)
	for _, call := range f.list("tool_calls") {
		m.Parts = append(m.Parts, decodeChatCall(call))
	}
	if call := f.object("function_call"); call.Exists() {
		inner := read(call)
		part := Part{Kind: PartCall, shape: legacy, Call: trace.Call{Tool: inner.text("name"), Args: arguments(inner.take("arguments"))}}
		part.rest = object{}.set("function_call", inner.rest()).text("type", "function_call").json()
		m.Parts = append(m.Parts, part)
	}
	m.rest = f.rest()
	return m
}

func decodeChatBlock(block gjson.Result) Part {
	var media Media
	switch kind := block.Get("type").Str; {
	case kind == "text" && block.Get("text").Type == gjson.String:
		return Part{Text: block.Get("text").Str, rest: without(block, "type", "text", cacheControl)}
	case kind == "image_url":
		media = mediaAt(cmp.Or(block.Get("image_url.url").Str, block.Get("image_url").Str))
	case kind == "input_audio":
		media = Media{Type: "audio/" + block.Get("input_audio.format").Str, Data: block.Get("input_audio.data").Str}
	case kind == "file" && block.Get("file.file_data").Exists():
		media = fileIn(block.Get("file"))
	default:
		return other(block)
	}
	return Part{Kind: PartMedia, Media: media, rest: without(block, cacheControl)}
}

// fileIn reads OpenAI's description of a file, which is a PDF unless it says otherwise.
func fileIn(v gjson.Result) Media {
	media := mediaAt(cmp.Or(v.Get("file_data").Str, v.Get("file_url").Str))
	if media.URL != "" && !strings.Contains(media.URL, "://") {
		media = Media{Data: media.URL}
	}
	media.Type, media.Name = cmp.Or(media.Type, pdf), v.Get("filename").Str
	return media
}

func decodeChatCall(v gjson.Result) Part {
	f := read(v)
	call := trace.Call{ID: f.take("id").String()}
	f.take("index")
	if f.is("type", "custom") {
		inner := read(f.object("custom"))
		call.Tool, call.Args = inner.text("name"), trace.String(inner.text("input"))
		f.keep("custom", inner)
		return Part{Kind: PartCall, Call: call, rest: typed("custom").merge(f.rest()).json()}
	}
	_ = f.is("type", "function") || f.is("type", "")
	inner := read(f.object("function"))
	call.Tool, call.Args = inner.text("name"), arguments(inner.take("arguments"))
	inner.take("parsed_arguments") // a copy that Python's stream helper adds
	f.keep("function", inner)
	return Part{Kind: PartCall, Call: call, rest: f.rest()}
}

func encodeChat(messages []Message) []trace.JSON {
	var items []trace.JSON
	for _, m := range messages {
		items = append(items, encodeBlocks(m.Parts, encodeChatResult)...)
		blocks, calls := encodeBlocks(m.Parts, encodeChatBlock), encodeBlocks(m.Parts, encodeChatCall)
		item := object{}.text("role", string(m.Role))
		if m.Role == RoleTool {
			item = object{}.text("role", string(RoleUser))
		}
		if m.has(PartMedia) && blocks != nil {
			item = item.set("content", list(blocks))
		} else if blocks != nil || calls == nil {
			item = item.text("content", m.Text())
		}
		if calls != nil {
			item = item.set("tool_calls", list(calls))
		}
		if blocks != nil || calls != nil || m.has(PartText) && !m.has(PartResult) {
			items = append(items, item.json())
		}
	}
	return items
}

func encodeChatResult(part Part) trace.JSON {
	if part.Kind != PartResult {
		return nil
	}
	item := object{}.text("role", "tool").text("tool_call_id", part.Call.ID)
	if part.shape == legacy {
		item = object{}.text("role", legacy).text("name", part.Call.Tool)
	}
	return item.set("content", resultContent(resultOf(part.Call), decodeChatBlock)).json()
}

func encodeChatCall(part Part) trace.JSON {
	if part.Kind != PartCall {
		return nil
	}
	function := object{}.text("name", part.Call.Tool).text("arguments", argumentText(part.Call.Args))
	return object{}.text("id", part.Call.ID).text("type", "function").child("function", function).json()
}

func encodeChatBlock(part Part) trace.JSON {
	switch m := part.Media; {
	case part.Kind == PartText:
		return typed("text").text("text", part.Text).json()
	case part.Kind != PartMedia:
	case m.image():
		return typed("image_url").child("image_url", object{}.text("url", m.url())).json()
	case m.URL != "" || strings.HasPrefix(m.Type, "video/"):
	case strings.HasPrefix(m.Type, "audio/"):
		format := strings.Replace(strings.TrimPrefix(m.Type, "audio/"), "mpeg", "mp3", 1)
		return typed("input_audio").child("input_audio", object{}.text("data", m.Data).text("format", format)).json()
	default:
		return typed("file").child("file", object{}.text("filename", cmp.Or(m.Name, "file.pdf")).text("file_data", m.url())).json()
	}
	return nil
}

func encodeChatTool(tool Tool) trace.JSON {
	function := described(nil, tool).set("parameters", tool.Schema).set("strict", rawOf(strictness(tool)))
	return typed("function").child("function", function).json()
}

func strictness(tool Tool) gjson.Result {
	return first(gjson.ParseBytes(tool.Raw), "strict", "function.strict", "toolSpec.strict")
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

// chatAnswer reads the first choice. The others are stored and replayed, but are not decisions.
func chatAnswer(v gjson.Result) (Answer, error) {
	choice := v.Get("choices.0")
	if err := errorIn(choice); err != nil {
		return Answer{}, err
	}
	message := choice.Get("message")
	switch {
	case choice.Get("finish_reason").Str == "error":
		return Answer{}, errors.New(`the provider ended the answer with the reason "error"`)
	case !message.IsObject():
		return Answer{}, errors.New("the answer has no choices[0].message")
	}
	echo := make(object, 0, len(message.Raw)+32).text("role", "assistant").others(message, "role", "annotations", "executed_tools").json()
	usage := v.Get("usage")
	answer := Answer{
		ID: v.Get("id").Str, Served: v.Get("model").Str, Echo: []trace.JSON{echo},
		Usage: trace.Usage{Input: tokens(usage, "prompt_tokens"), Output: tokens(usage, "completion_tokens")},
	}
	for _, tool := range message.Get("executed_tools").Array() { // Groq
		answer.add([]Part{ran("", tool.Get("type").Str+"_call", rawOf(tool.Get("arguments")), rawOf(tool.Get("output")))})
	}
	answer.add(decodeChat(echo).Parts)
	answer.Text = cmp.Or(answer.Text, message.Get("refusal").Str, message.Get("audio.transcript").Str)
	return answer, nil
}

func openAIRefusal(_ int, message string) trace.JSON {
	return object{}.child("error", object{}.text("message", message).text("type", "invalid_request_error").text("code", "retake")).json()
}
