package wire

import (
	"cmp"
	"errors"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/internal/rawjson"
	"github.com/retake/retake/suite/trace"
)

// chat is OpenAI's Chat Completions, which Azure and the compatible servers speak too.
var chat = Protocol{
	Name:     "openai-chat",
	Provider: "openai",
	families: []string{"gpt", "chatgpt", "o1", "o3", "o4"},
	route:    func(path string) bool { return strings.HasSuffix(path, "/chat/completions") },
	fields: requestFields{
		model: "model", messages: "messages", tools: "tools", transport: openAITransport, incidental: openAIIncidental,
	},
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
		{
			name: outputSchema, path: "response_format.json_schema.schema",
			when: "response_format.type", is: `"json_schema"`,
		},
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

var (
	// runLabels name a run or its user: Codex sends the first, OpenRouter's clients the next two, DeepSeek's the last.
	runLabels       = []string{"client_metadata", "session_id", "trace", "user_id"}
	openAITransport = append([]string{
		"stream", "stream_options", "store", "metadata", "user", "safety_identifier",
		"prompt_cache_key", "prompt_cache_retention",
	}, runLabels...)
	openAIIncidental = append([]string{"service_tier", "prompt_cache_options"}, runLabels...)
)

const deployments = "/deployments/"

// legacy is the shape of the calls that came before tool_calls.
const legacy = "function"

// parseDeployment reads Azure's deployment from the path, since that decides which model answers.
func parseDeployment(r *trace.Request, t *Transport) error {
	_, deployment, _ := modelIn(t.Path, deployments, "/")
	r.Model = cmp.Or(deployment, r.Model)
	return nil
}

func encodeChatTool(tool Tool) trace.JSON {
	function := described(nil, tool).Set("parameters", tool.Schema).Set("strict", rawjson.Of(strictness(tool)))
	return typed("function").Child("function", function).JSON()
}

func strictness(tool Tool) gjson.Result {
	return rawjson.First(gjson.ParseBytes(tool.Raw), "strict", "function.strict", "toolSpec.strict")
}

// withLegacyFunctions writes tools into the field that came before "tools".
func withLegacyFunctions(params trace.JSON, tools []trace.JSON) trace.JSON {
	if len(tools) == 0 {
		return except(gjson.ParseBytes(params), "functions", "function_call").OrNil()
	}
	var functions []trace.JSON
	for _, tool := range tools {
		functions = append(functions, trace.JSON(rawjson.First(gjson.ParseBytes(tool), "function", "@this").Raw))
	}
	return setRaw(params, "functions", rawjson.List(functions...))
}

// chatAnswer reads the first choice. The others are stored and replayed, but are not decisions.
func chatAnswer(v gjson.Result) (Answer, error) {
	choice := v.Get("choices.0")
	if err := errorIn(choice); err != nil {
		return Answer{}, err
	}
	message := choice.Get("message")
	reason := choice.Get("finish_reason").Str
	switch {
	case reason == "error":
		return Answer{}, errors.New(`the provider ended the answer with the reason "error"`)
	case !message.IsObject():
		return Answer{}, errors.New("the answer has no choices[0].message")
	}
	sentBack := make(object, 0, len(message.Raw)+32).Text("role", "assistant")
	echo := addOthers(sentBack, message, "role", "annotations", "executed_tools").JSON()
	usage := v.Get("usage")
	answer := Answer{
		ID: v.Get("id").Str, Served: v.Get("model").Str, Echo: []trace.JSON{echo},
		Usage: trace.Usage{Input: tokens(usage, "prompt_tokens"), Output: tokens(usage, "completion_tokens")},
	}
	answer.Cached = int(rawjson.First(usage, "prompt_tokens_details.cached_tokens", "prompt_cache_hit_tokens").Int())
	answer.endFor(reason)
	for _, tool := range message.Get("executed_tools").Array() { // Groq
		args := rawjson.Of(tool.Get("arguments"))
		output := rawjson.Of(tool.Get("output"))
		answer.add([]Part{providerCall("", tool.Get("type").Str+"_call", args, output)})
	}
	answer.add(decodeChat(echo).Parts)
	answer.Text = cmp.Or(answer.Text, message.Get("refusal").Str, message.Get("audio.transcript").Str)
	return answer, nil
}

func openAIRefusal(_ int, message string) trace.JSON {
	detail := object{}.Text("message", message).Text("type", "invalid_request_error").Text("code", "retake")
	return object{}.Child("error", detail).JSON()
}
