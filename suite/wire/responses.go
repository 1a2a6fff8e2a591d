package wire

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/trace"
)

// responses is OpenAI's Responses API.
var responses = Protocol{
	Name:     "openai-responses",
	Provider: "openai",
	route:    func(path string) bool { return strings.HasSuffix(path, "/responses") },
	fields:   requestFields{model: "model", messages: "input", tools: "tools", instructions: "instructions", transport: chat.fields.transport},
	parse:    parseResponses,
	endpoint: func(r trace.Request, t Transport) string {
		return withModel(cmp.Or(t.Path, "/responses"), deployments, "/", r.Model)
	},
	settings: []setting{
		{name: maxTokens, path: "max_output_tokens"},
		{name: temperature, path: "temperature"},
		{name: topP, path: "top_p"},
		{name: effort, path: "reasoning.effort"},
		{name: callNamed, path: "tool_choice.name", when: "tool_choice.type", is: `"function"`},
		{name: callAny, when: "tool_choice", is: `"required"`},
		{name: callNone, when: "tool_choice", is: `"none"`},
		{name: callOne, when: "parallel_tool_calls", is: "false"},
		{name: outputSchema, path: "text.format.schema", when: "text.format.type", is: `"json_schema"`},
		{name: schemaName, path: "text.format.name"},
		{name: strictSchema, when: "text.format.strict", is: "true"},
		{name: anyJSON, when: "text.format.type", is: `"json_object"`},
		{when: "text.format.strict", is: "false"},
		{when: "text.format.type", is: `"text"`},
		{when: "tool_choice", is: `"auto"`},
		{when: "parallel_tool_calls", is: "true"},
		{path: "include"},
	},
	complete:           nameSchema("text.format"),
	decodeBlock:        decodeResponsesBlock,
	decode:             decodeResponses,
	encode:             encodeResponses,
	setResult:          setResponsesResult,
	instructionText:    func(raw trace.JSON) string { return gjson.ParseBytes(raw).String() },
	encodeInstructions: func(text string, _ trace.JSON) trace.JSON { return trace.String(text) },
	ownsTool:           func(v gjson.Result) bool { return v.Get("type").Str == "function" && v.Get("name").Exists() },
	encodeTool: func(tool Tool) trace.JSON {
		// Here alone a tool is strict unless it says otherwise.
		strict := trace.JSON(cmp.Or(strictness(tool).Raw, "false"))
		return described(typed("function"), tool).set("parameters", tool.Schema).set("strict", strict).json()
	},
	answer:    responsesAnswer,
	assembler: func() assembler { return &responsesStream{} },
	stream:    streamResponses,
	refusal:   openAIRefusal,
}

const (
	functionCall = "function_call"
	customCall   = "custom_tool_call"
)

func parseResponses(r *trace.Request, t *Transport) error {
	if gjson.GetBytes(r.Params, "background").Bool() {
		return errors.New(`it sets "background", so its answer comes in later requests`)
	}
	if len(r.Messages) == 1 && r.Messages[0][0] == '"' {
		r.Messages[0] = object{}.text("role", "user").set("content", r.Messages[0]).json()
	}
	t.previous = move(r, "previous_response_id").String()
	t.conversation = first(move(r, "conversation"), "id", "@this").String()
	return parseDeployment(r, t)
}

func decodeResponses(raw trace.JSON) Message {
	v := inPlace(raw)
	f := read(v)
	kind := f.text("type")
	isMessage, linked := kind == "message" || kind == "" && v.Get("role").Exists(), v.Get("call_id").Exists()
	isCall := kind == functionCall || linked && strings.HasSuffix(kind, "_call")
	isResult := kind == functionCall+"_output" || linked && strings.HasSuffix(kind, "_call_output")
	f.is("status", "completed")
	if !isMessage && !isCall && !isResult {
		m := Message{Role: RoleAssistant, Parts: []Part{{Kind: PartOther, rest: typed(kind).merge(f.rest()).json()}}}
		if strings.HasSuffix(kind, "_response") || strings.HasSuffix(kind, "_output") {
			m.Role = RoleTool
		}
		return m
	}
	f.take("id")
	if isMessage {
		m := Message{Role: readRole(f), Parts: decodeBlocks(f.take("content"), decodeResponsesBlock)}
		m.rest = f.rest()
		return m
	}
	part := Part{Kind: PartCall, Call: trace.Call{ID: f.take("call_id").String()}}
	role := RoleAssistant
	switch {
	case isResult:
		role, part.Kind = RoleTool, PartResult
		part.Call.Result = &trace.Result{Content: content(f.takeRaw("output"), decodeResponsesBlock), Error: f.is("status", "failed")}
	case kind == functionCall:
		part.Call.Tool, part.Call.Args = f.text("name"), arguments(f.take("arguments"))
		f.take("parsed_arguments") // a copy that Python's stream helper adds
	case kind == customCall:
		part.Call.Tool, part.Call.Args = f.text("name"), trace.String(f.text("input"))
	default: // a computer, a shell, a patch: the item is the arguments
		part.Call.Tool, part.Call.Args = kind, object{}.merge(f.rest()).json()
		f = &reader{}
	}
	if part.rest = f.rest(); !strings.HasPrefix(kind, functionCall) {
		part.shape, part.rest = strings.TrimSuffix(kind, "_output"), typed(kind).merge(part.rest).json()
	}
	return Message{Role: role, Parts: []Part{part}}
}

func decodeResponsesBlock(block gjson.Result) Part {
	switch kind := block.Get("type").Str; {
	case (kind == "input_text" || kind == "output_text") && block.Get("text").Type == gjson.String:
		return Part{Text: block.Get("text").Str, rest: without(block, "type", "text")}
	case kind == "input_image" && block.Get("image_url").Str != "":
		return Part{Kind: PartMedia, Media: mediaAt(block.Get("image_url").Str), rest: trace.JSON(block.Raw)}
	case kind == "input_file" && first(block, "file_data", "file_url").Exists():
		return Part{Kind: PartMedia, Media: fileIn(block), rest: trace.JSON(block.Raw)}
	}
	return other(block)
}

func encodeResponses(messages []Message) []trace.JSON {
	var items []trace.JSON
	for _, m := range messages {
		items = append(items, encodeBlocks(m.Parts, encodeResponsesResult)...)
		role := m.Role
		if role == RoleTool {
			role = RoleUser
		}
		item := object{}.text("role", string(role))
		if blocks := encodeBlocks(m.Parts, encodeResponsesBlock); m.has(PartMedia) && role == RoleUser && blocks != nil {
			items = append(items, item.set("content", list(blocks)).json())
		} else if m.Text() != "" || m.has(PartText) && len(m.Parts) == 1 {
			items = append(items, item.text("content", m.Text()).json())
		}
		items = append(items, encodeBlocks(m.Parts, encodeResponsesCall)...)
	}
	return items
}

func encodeResponsesCall(part Part) trace.JSON {
	if part.Kind != PartCall {
		return nil
	}
	return typed(functionCall).text("call_id", part.Call.ID).text("name", part.Call.Tool).text("arguments", argumentText(part.Call.Args)).json()
}

func encodeResponsesResult(part Part) trace.JSON {
	if part.Kind != PartResult {
		return nil
	}
	item := typed(cmp.Or(part.shape, functionCall)+"_output").text("call_id", part.Call.ID).json()
	return setResponsesResult(item, part, *resultOf(part.Call))
}

func setResponsesResult(raw trace.JSON, part Part, result trace.Result) trace.JSON {
	if part.shape == "" || part.shape == customCall {
		return setRaw(raw, "output", resultContent(&result, decodeResponsesBlock))
	}
	if part.shape == "apply_patch_call" {
		raw = setRaw(raw, "status", trace.String(map[bool]string{false: "completed", true: "failed"}[result.Error]))
	}
	return setRaw(raw, "output", result.Content)
}

func encodeResponsesBlock(part Part) trace.JSON {
	switch m := part.Media; {
	case part.Kind == PartText:
		return typed("input_text").text("text", part.Text).json()
	case part.Kind != PartMedia || strings.HasPrefix(m.Type, "audio/") || strings.HasPrefix(m.Type, "video/"):
		return nil
	case m.image():
		return typed("input_image").text("image_url", m.url()).text("detail", "auto").json()
	case m.URL != "":
		return typed("input_file").text("file_url", m.URL).json()
	default:
		return typed("input_file").text("filename", cmp.Or(m.Name, "file.pdf")).text("file_data", m.url()).json()
	}
}

func responsesAnswer(v gjson.Result) (Answer, error) {
	if status := v.Get("status").Str; status != "" && status != "completed" && status != "incomplete" {
		return Answer{}, fmt.Errorf("the answer's status is %q", status)
	}
	if !v.Get("output").IsArray() {
		return Answer{}, errors.New(`the answer has no "output"`)
	}
	answer := Answer{
		ID: v.Get("id").Str, Served: v.Get("model").Str, Echo: []trace.JSON{}, items: map[string]trace.JSON{},
		Usage: trace.Usage{Input: tokens(v, "usage.input_tokens"), Output: tokens(v, "usage.output_tokens")},
	}
	items := v.Get("output").Array()
	hosted := map[string]trace.JSON{} // results that came with their calls
	for _, item := range items {
		if id := item.Get("call_id"); id.Exists() && strings.HasSuffix(item.Get("type").Str, "_output") {
			hosted[id.Str] = trace.JSON(first(item, "output", "@this").Raw)
		}
	}
	unsigned := slices.ContainsFunc(items, heldReasoning)
	for _, item := range items {
		parts := decodeResponses(trace.JSON(item.Raw)).Parts
		kind, result := item.Get("type").Str, hosted[item.Get("call_id").Str]
		byProvider := strings.HasSuffix(kind, "_call") && (parts[0].Kind != PartCall || result != nil) || kind == "mcp_approval_request"
		if byProvider {
			parts = []Part{hostedCall(item, result)}
		}
		if refusal := item.Get(`content.#(type=="refusal").refusal`); refusal.Exists() {
			parts = append(parts, Part{Text: refusal.Str})
		}
		answer.add(parts)
		// A provider refuses an item that it made after reasoning, unless the reasoning comes too.
		var echo trace.JSON
		if !heldReasoning(item) && (!unsigned || !byProvider || item.Get("call_id").Exists() || kind == "mcp_approval_request") {
			echo = unlinked(item)
			answer.Echo = append(answer.Echo, echo)
		}
		answer.items[item.Get("id").Str] = echo
	}
	return answer, nil
}

// heldReasoning reports whether an item is reasoning whose content only the provider has.
func heldReasoning(item gjson.Result) bool {
	return item.Get("type").Str == "reasoning" && item.Get("encrypted_content").Str == "" && !item.Get("content.0").Exists()
}

// unlinked returns an item without the id that would make a provider look for
// its own copy, where the item is valid without one.
func unlinked(item gjson.Result) trace.JSON {
	switch item.Get("type").Str {
	case "", "message", functionCall, customCall:
		if item.Get("id").Exists() && first(item, "role", "call_id").Exists() {
			return except(item, "id", "status").json()
		}
	case "reasoning":
		return except(item, "status").json()
	}
	return trace.JSON(item.Raw)
}

func hostedCall(item gjson.Result, result trace.JSON) Part {
	f := read(item)
	id, kind := f.text("id"), f.text("type")
	f.take("call_id")
	f.take("container_id")
	var outcome object
	for _, name := range []string{"status", "results", "outputs", "output", "result", "error"} {
		outcome = outcome.set(name, rawOf(f.take(name)))
	}
	if action := f.object("action"); action.Exists() {
		inner := read(action)
		outcome = outcome.set("sources", rawOf(inner.take("sources")))
		f.keep("action", inner)
	}
	if result == nil {
		result = outcome.json()
	}
	return ran(id, kind, f.rest(), result)
}
