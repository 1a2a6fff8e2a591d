package wire

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/internal/rawjson"
	"github.com/retake/retake/suite/trace"
)

// responses is OpenAI's Responses API.
var responses = Protocol{
	Name:     "openai-responses",
	Provider: "openai",
	route:    func(path string) bool { return strings.HasSuffix(path, "/responses") },
	fields: requestFields{
		model: "model", messages: "input", tools: "tools", instructions: "instructions",
		transport: openAITransport, incidental: openAIIncidental,
	},
	parse: parseResponses,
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
		return described(typed("function"), tool).Set("parameters", tool.Schema).Set("strict", strict).JSON()
	},
	answer:    responsesAnswer,
	assembler: func() assembler { return &responsesStream{} },
	stream:    streamResponses,
	refusal:   openAIRefusal,
}

const (
	functionCall = "function_call"
	customCall   = "custom_tool_call"
	// toolSearch starts the types of a search for tools, and of its result.
	toolSearch = "tool_search"
)

func parseResponses(r *trace.Request, t *Transport) error {
	if gjson.GetBytes(r.Params, "background").Bool() {
		return errors.New(`it sets "background", so its answer comes in later requests`)
	}
	if len(r.Messages) == 1 && r.Messages[0][0] == '"' {
		r.Messages[0] = object{}.Text("role", "user").Set("content", r.Messages[0]).JSON()
	}
	t.previous = move(r, "previous_response_id").String()
	t.conversation = rawjson.First(move(r, "conversation"), "id", "@this").String()
	return parseDeployment(r, t)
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
	answer.Cached = tokens(v, "usage.input_tokens_details.cached_tokens")
	answer.endFor(v.Get("incomplete_details.reason").Str)
	items := v.Get("output").Array()
	hosted := map[string]trace.JSON{} // results that came with their calls
	for _, item := range items {
		if id := item.Get("call_id"); id.Exists() && strings.HasSuffix(item.Get("type").Str, "_output") {
			hosted[id.Str] = trace.JSON(rawjson.First(item, "output", "@this").Raw)
		}
	}
	lacksReasoning := slices.ContainsFunc(items, heldReasoning)
	for _, item := range items {
		parts := decodeResponses(trace.JSON(item.Raw)).Parts
		kind := item.Get("type").Str
		result := hosted[item.Get("call_id").Str]
		awaitsClient := len(parts) > 0 && parts[0].Kind == PartCall && result == nil
		asksApproval := kind == "mcp_approval_request"
		byProvider := asksApproval || (strings.HasSuffix(kind, "_call") && !awaitsClient)
		if byProvider {
			parts = []Part{hostedCall(item, result)}
		}
		if refusal := item.Get(`content.#(type=="refusal").refusal`); refusal.Exists() {
			parts = append(parts, Part{Text: refusal.Str})
		}
		answer.add(parts)
		// A provider refuses an item that it made after reasoning, unless the reasoning comes too.
		needsReasoning := byProvider && !asksApproval && !item.Get("call_id").Exists()
		refused := heldReasoning(item) || (needsReasoning && lacksReasoning)
		var echo trace.JSON
		if !refused {
			echo = unlinked(item)
			answer.Echo = append(answer.Echo, echo)
		}
		answer.items[item.Get("id").Str] = echo
	}
	return answer, nil
}

// heldReasoning reports whether an item is reasoning whose content only the provider has.
func heldReasoning(item gjson.Result) bool {
	hasContent := item.Get(encrypted).Str != "" || item.Get("content.0").Exists()
	return item.Get("type").Str == "reasoning" && !hasContent
}

// unlinked returns an item without the id that would make a provider look for
// its own copy, where the item is valid without one.
func unlinked(item gjson.Result) trace.JSON {
	switch item.Get("type").Str {
	case "", "message", functionCall, customCall:
		if item.Get("id").Exists() && rawjson.First(item, "role", "call_id").Exists() {
			return except(item, "id", "status").JSON()
		}
	case "reasoning":
		return except(item, "status").JSON()
	}
	return trace.JSON(item.Raw)
}

func hostedCall(item gjson.Result, result trace.JSON) Part {
	f := read(item)
	id := f.text("id")
	kind := f.text("type")
	f.take("call_id")
	f.take("container_id")
	var outcome object
	for _, name := range []string{"status", "results", "outputs", "output", "result", "error"} {
		outcome = outcome.Set(name, rawjson.Of(f.take(name)))
	}
	if action := f.object("action"); action.Exists() {
		inner := read(action)
		outcome = outcome.Set("sources", rawjson.Of(inner.take("sources")))
		f.keep("action", inner)
	}
	if result == nil {
		result = outcome.JSON()
	}
	return providerCall(id, kind, f.rest(), result)
}
