package importer

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// Where the conventions keep a model request. A tracer's own copy of the
// provider's bodies comes last, for it may as well be a framework's objects.
var (
	rawInputKeys  = []string{"input.value", "input", "langfuse.observation.input"}
	rawOutputKeys = []string{"output.value", "output", "langfuse.observation.output"}
	inputKeys     = slices.Concat([]string{"gen_ai.input.messages", "llm.input_messages", "gen_ai.prompt", "ai.prompt.messages", "message events", "gcp.vertex.agent.llm_request"}, rawInputKeys)
	outputKeys    = slices.Concat([]string{"gen_ai.output.messages", "llm.output_messages", "gen_ai.completion", "choice events", "gcp.vertex.agent.llm_response"}, rawOutputKeys)
	toolsKeys     = []string{"gen_ai.tool.definitions", "llm.tools", "llm.request.functions", "ai.prompt.tools", "gen_ai.request.tools", "tools"}
)

// A generation is one model request with its answer, as a tracer wrote it down.
type generation struct {
	where, inputField string
	model             string
	input, output     transcript
	// tools and params are in the shape of Chat Completions.
	tools, params trace.JSON
	reply         reply
	// previous is the answer that it goes on from, where the provider held the history.
	previous string
	// unanswered says why there is no answer, if there is none.
	unanswered string
	gaps       []trace.Gap

	// shape is the protocol in which it is stored. Where the tracer kept the
	// provider's own bodies, they are in body and answer, and nothing is rewritten.
	shape  *shape
	body   []byte
	answer trace.JSON
	// whole says that body is all that was sent.
	whole bool
}

// messages is nested for a request or an answer. With content switched off, ADK writes {} for each.
func (s *span) messages(keys []string) (gjson.Result, string) {
	v, field := s.nested(keys...)
	if v = unquote(v); v.Raw == "{}" {
		return gjson.Result{}, ""
	}
	return v, field
}

func readGeneration(s *span, limit cutter) *generation {
	g := &generation{where: s.String()}
	request, response := unquote(s.value(rawInputKeys...)), unquote(s.value(rawOutputKeys...))
	input, inputField := s.messages(inputKeys)
	output, outputField := s.messages(outputKeys)
	g.inputField = inputField
	if text, calls := s.value("ai.response.text", "ai.response.object"), s.value("ai.response.toolCalls"); text.Exists() || calls.Exists() {
		output, outputField = gjson.ParseBytes(object{}.text("role", "assistant").set("content", raw(text)).set("tool_calls", raw(calls)).json()), "ai.response"
	}
	settings := unquote(s.value("llm.invocation_parameters", "parameters", "langfuse.observation.model.parameters"))
	g.readFacts(s, settings, either(objectOnly(request), objectOnly(input)), either(objectOnly(response), objectOnly(output)))
	if g.readNative(request, response) {
		_, inputField = s.get(rawInputKeys...)
		g.inputField, outputField = inputField, ""
	}
	if field := limit.cutAttribute(s, inputField); field != "" {
		g.lack("%s, %s: the request is %s", s, field, flaw(s.value(field).Str))
		input = either(objectOnly(input), listOnly(input))
	} else if inputField == "" {
		g.lack("%s does not hold the request's messages", s)
	}
	if s.dropped > 0 {
		g.lack("%s: its exporter dropped %d attributes or events", s, s.dropped)
	}
	switch field := limit.cutAttribute(s, outputField); {
	case g.answer != nil:
	case outputField == "" && inputField == "":
		g.unanswered = fmt.Sprintf("%s holds no messages (%s); have the tracer capture their content", s, inputKeys[0])
	case outputField == "":
		g.unanswered = fmt.Sprintf("%s does not hold the model's answer", s)
	case field != "" && output.Type == gjson.String:
		g.unanswered = fmt.Sprintf("%s, %s: the answer is %s", s, field, flaw(s.value(field).Str))
	case field != "":
		g.lack("%s, %s: the answer is %s", s, field, flaw(s.value(field).Str))
	}
	g.readInput(s, input)
	g.readOutput(output, s.value("gen_ai.request.choice.count").Int() > 1)
	if s.failure != "" && g.answer == nil && (len(g.output.messages) == 0 || output.Type == gjson.String) {
		g.unanswered = s.failure
	}
	tools, _ := s.nested(toolsKeys...)
	offered := unquote(s.value("model_request_parameters"))
	for _, definitions := range [][]gjson.Result{
		unquote(tools).Array(), first(input, "tools", "config.tools").Array(), unquote(settings.Get("tools")).Array(), g.input.tools,
		slices.Concat(offered.Get("function_tools").Array(), offered.Get("output_tools").Array()), objectOnly(request).Get("tools").Array(),
	} {
		if g.tools == nil {
			g.tools = toolDefinitions(definitions)
		}
	}
	if lost := slices.Concat(g.input.lost, g.output.lost); len(lost) > 0 && g.answer == nil {
		g.lack("%s holds content that cannot be sent again: %s", s, strings.Join(lost, ", "))
	}
	return g
}

func (g *generation) lack(format string, args ...any) {
	g.gaps = append(g.gaps, trace.Gap{What: trace.LacksText, Detail: fmt.Sprintf(format, args...)})
}

var dated = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`20\d\d-?\d\d-?\d\d`) })

// readFacts reads the models, the parameters and the usage.
func (g *generation) readFacts(s *span, settings, request, response gjson.Result) {
	if settings.Get("created_at").Exists() {
		settings = gjson.Result{} // a copy of the answer, with the provider's defaults
	}
	g.model = cmp.Or(s.value("gen_ai.request.model", "ls_model_name", "ai.model.id").Str, first(settings, "model", "model_name").Str, request.Get("model").Str)
	g.reply.served = cmp.Or(s.value("gen_ai.response.model", "ai.response.model").Str,
		first(response, "model", "modelVersion", "model_version", "llm_output.model_name", "generations.0.0.message.kwargs.response_metadata.model_name").Str)
	// These hold the requested model until the answer names its own.
	if name := s.value("llm.model_name", "model", "langfuse.observation.model.name").Str; dated().MatchString(name) || g.model != "" && name != g.model {
		g.reply.served = cmp.Or(g.reply.served, name)
	} else {
		g.model = cmp.Or(g.model, name)
	}
	g.reply.id = cmp.Or(s.value("gen_ai.response.id", "ai.response.id").Str, response.Get("llm_output.id").Str)
	g.previous = s.value("gen_ai.request.previous_response_id", "gen_ai.conversation.id").Str
	usage := either(s.value("usage"), first(response, "usage", "usage_metadata", "generations.0.0.message.kwargs.usage_metadata", "llm_output.token_usage"))
	count := func(v gjson.Result, keys ...string) int { return int(max(0, either(v, first(usage, keys...)).Int())) }
	g.reply.usage = trace.Usage{
		Input:  count(s.value("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt"), "input", "input_tokens", "prompt_tokens"),
		Output: count(s.value("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion"), "output", "output_tokens", "completion_tokens"),
	}
	var params object
	for _, name := range chatShape.parameters {
		alias := map[string]string{"stop": "stop_sequences", "max_tokens": "max_output_tokens"}[name]
		v := either(s.value("gen_ai.request."+name, "gen_ai.request."+alias), first(settings, name), first(request, name, "config."+name, "config."+cmp.Or(alias, name)))
		// Some tracers write every value as text, and "not set" in their own ways.
		if v = unquote(v); yamlNumber().MatchString(v.Str) && name != "stop" || v.Str == "true" || v.Str == "false" {
			v = gjson.Parse(v.Str)
		}
		if !slices.Contains([]string{"[]", `""`, `"None"`, `"inf"`}, v.Raw) {
			params = params.set(name, raw(v))
		}
	}
	g.params = params.json()
}

// readNative keeps the provider's own bodies, if that is what they are.
func (g *generation) readNative(request, response gjson.Result) bool {
	var s *shape
	key := "messages"
	switch {
	case response.Get("choices.0.message").IsObject():
		s = chatShape
	case response.Get("object").Str == "response":
		s, key = responsesShape, "input"
	case response.Get("type").Str == "message" && response.Get("stop_reason").Exists():
		s = anthropicShape
	default:
		return false
	}
	if _, err := s.protocol().Answer(raw(response)); err != nil {
		return false
	}
	messages := request
	if request.IsObject() {
		messages = request.Get(key)
	}
	own := shapeOf(gjson.Result{}, messages.Array())
	plain := own == chatShape && !strings.Contains(messages.Raw, `"tool_call`) && (s != anthropicShape || !slices.ContainsFunc(messages.Array(), isSystem))
	if !messages.IsArray() && (s != responsesShape || messages.Type != gjson.String || !request.IsObject()) || messages.IsArray() && own != s && !plain {
		return false
	}
	body := []byte(request.Raw)
	if g.whole = request.IsObject() && request.Get("model").Exists(); !g.whole {
		o := object{}.set(key, raw(messages))
		// An answer of the Responses API repeats what it was asked.
		for _, name := range slices.Concat(s.instructions, s.parameters, []string{"tools", "previous_response_id"}) {
			if v := objectOnly(request).Get(name); present(v) || s != responsesShape {
				o = o.set(name, raw(v))
			} else if !slices.Contains(s.parameters, name) || name == "temperature" || name == "max_output_tokens" || name == "tool_choice" || name == "text" {
				o = o.set(name, raw(response.Get(name)))
			}
		}
		body = o.json()
	}
	if _, _, err := s.protocol().ParseRequest(s.path, body); err != nil {
		return false
	}
	g.shape, g.body, g.answer = s, body, raw(response)
	return true
}

func isSystem(m gjson.Result) bool { return roles[m.Get("role").Str] == wire.RoleSystem }

func (g *generation) readInput(s *span, input gjson.Result) {
	instructions := first(objectOnly(input), "system", "instructions", "config.system_instruction", "system_instruction", "systemInstruction")
	if input.IsObject() {
		input = first(input, "messages", "contents", "input", "prompts", "prompt", "@this")
	}
	g.input.read(input, wire.RoleUser)
	if slices.ContainsFunc(g.input.messages, func(m wire.Message) bool { return m.Role == wire.RoleSystem }) {
		return
	}
	const key = "gen_ai.system_instructions"
	agent := s.above(func(up *span) bool {
		return up.kind == toolSpan || up.value(key).Exists() || up.value("gen_ai.operation.name").Str == "invoke_agent"
	})
	if instructions = either(s.value(key), instructions); !present(instructions) && agent != nil {
		instructions = agent.value(key)
	}
	var system transcript
	if blocks := unquote(instructions); blocks.IsArray() || blocks.Get("parts").IsArray() {
		system.add(wire.RoleSystem, system.parts(first(objectOnly(blocks), "parts")))
		system.add(wire.RoleSystem, system.parts(listOnly(blocks)))
	} else {
		system.add(wire.RoleSystem, system.parts(instructions))
	}
	g.input.messages = append(system.messages, g.input.messages...)
}

// readOutput reads the answer as one message; of several choices it takes the first.
func (g *generation) readOutput(output gjson.Result, choices bool) {
	if output.IsObject() {
		output = either(first(output, "generations.0.0.message", "generations.0.0.text", "generations.0.message", "choices.0.message", "candidates.0.content"),
			listOnly(first(output, "output", "messages")), objectOnly(output.Get("content")), output)
	}
	if choices && output.IsArray() {
		output = output.Get("0")
	}
	g.output.read(output, wire.RoleAssistant)
	answer := wire.Message{Role: wire.RoleAssistant}
	for _, m := range g.output.messages {
		if m.Role == wire.RoleAssistant {
			answer.Parts = append(answer.Parts, m.Parts...)
		}
	}
	if g.output.messages = nil; answer.Parts != nil {
		g.output.messages = []wire.Message{answer}
	}
}
