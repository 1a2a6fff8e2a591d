package importer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/internal/rawjson"
	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// The attributes that hold the messages which older conventions put in events.
const (
	messageEvents = "message events"
	choiceEvents  = "choice events"
)

// Where the conventions keep a model request. A tracer's own copy of the
// provider's bodies comes last, for it may as well be a framework's objects.
var (
	requestBodyKeys  = []string{"input.value", "input", "langfuse.observation.input"}
	responseBodyKeys = []string{"output.value", "output", "langfuse.observation.output"}
	modelInputKeys   = slices.Concat([]string{
		"gen_ai.input.messages", "llm.input_messages", "gen_ai.prompt", "ai.prompt.messages", messageEvents,
		"gcp.vertex.agent.llm_request",
	}, requestBodyKeys)
	modelOutputKeys = slices.Concat([]string{
		"gen_ai.output.messages", "llm.output_messages", "gen_ai.completion", choiceEvents,
		"gcp.vertex.agent.llm_response",
	}, responseBodyKeys)
	toolsKeys = []string{
		"gen_ai.tool.definitions", "llm.tools", "llm.request.functions", "ai.prompt.tools", "gen_ai.request.tools",
		"tools",
	}
)

// A generation is one model request with its answer, as a tracer wrote it down.
type generation struct {
	where, inputField string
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
	// provider's own bodies, they are in body and response, and nothing is rewritten.
	shape    *shape
	body     []byte
	response trace.JSON
	// whole says that body is all that was sent.
	whole bool
}

// messages is nested for a request or an answer. With content switched off, ADK writes {} for each.
func (s *span) messages(keys []string) (gjson.Result, string) {
	v, field := s.nested(keys...)
	v = unquote(v)
	if v.Raw == "{}" {
		return gjson.Result{}, ""
	}
	return v, field
}

// answerMessages also knows the AI SDK's answer, whose text and calls are two attributes.
func (s *span) answerMessages() (gjson.Result, string) {
	text := s.value("ai.response.text", "ai.response.object")
	calls := s.value("ai.response.toolCalls")
	if !present(text) && !present(calls) {
		return s.messages(modelOutputKeys)
	}
	message := rawjson.Object{}.Text("role", "assistant").Set("content", rawjson.Of(text)).
		Set("tool_calls", rawjson.Of(calls))
	return gjson.ParseBytes(message.JSON()), "ai.response"
}

func readGeneration(s *span, limit lengthLimit) *generation {
	g := &generation{where: s.String()}
	request := unquote(s.value(requestBodyKeys...))
	response := unquote(s.value(responseBodyKeys...))
	input, inputField := s.messages(modelInputKeys)
	output, outputField := s.answerMessages()
	settings := unquote(s.value("llm.invocation_parameters", "parameters", "langfuse.observation.model.parameters"))
	g.readFacts(s, settings,
		either(objectOnly(request), objectOnly(input)), either(objectOnly(response), objectOnly(output)))
	g.inputField = inputField
	if g.keepBodies(request, response) {
		_, g.inputField = s.get(requestBodyKeys...)
	}
	if field := limit.cutAttribute(s, g.inputField); field != "" {
		g.lack("%s, %s: the request is %s", s, field, flaw(s.value(field).Str))
		input = either(objectOnly(input), listOnly(input)) // JSON that stops early is not the user's text
	} else if g.inputField == "" {
		g.lack("%s does not hold the request's messages", s)
	}
	if s.dropped > 0 {
		g.lack("%s: its exporter dropped %d attributes or events", s, s.dropped)
	}
	g.readInput(s, input)
	g.readOutput(s, output)
	if g.response == nil {
		g.checkAnswer(s, limit, output, outputField)
	}
	g.readTools(s, input, settings, request)
	return g
}

func (g *generation) lack(format string, args ...any) {
	g.gaps = append(g.gaps, trace.Gap{What: trace.LacksText, Detail: fmt.Sprintf(format, args...)})
}

// checkAnswer says what is missing from an answer that has to be rebuilt from the attribute field.
func (g *generation) checkAnswer(s *span, limit lengthLimit, output gjson.Result, field string) {
	onlyText := output.Type == gjson.String
	switch cut := limit.cutAttribute(s, field); {
	case field == "" && g.inputField == "":
		g.unanswered = fmt.Sprintf("%s holds no messages (%s); have the tracer capture their content",
			s, modelInputKeys[0])
	case field == "":
		g.unanswered = fmt.Sprintf("%s does not hold the model's answer", s)
	case cut != "" && onlyText:
		g.unanswered = fmt.Sprintf("%s, %s: the answer is %s", s, cut, flaw(s.value(cut).Str))
	case cut != "":
		g.lack("%s, %s: the answer is %s", s, cut, flaw(s.value(cut).Str))
	}
	if s.failure != "" && (len(g.output.messages) == 0 || onlyText) {
		g.unanswered = s.failure
	}
	if lost := slices.Concat(g.input.lost, g.output.lost); len(lost) > 0 {
		g.lack("%s holds content that cannot be sent again: %s", s, strings.Join(lost, ", "))
	}
}

func (g *generation) readInput(s *span, input gjson.Result) {
	instructions := first(objectOnly(input),
		"system", "instructions", "config.system_instruction", "system_instruction", "systemInstruction")
	if input.IsObject() {
		input = first(input, "messages", "contents", "input", "prompts", "prompt", "@this")
	}
	g.input.read(input, wire.RoleUser)
	if g.input.has(wire.RoleSystem) {
		return
	}
	const key = "gen_ai.system_instructions"
	instructions = either(s.value(key), instructions)
	agent := s.above(func(up *span) bool {
		return up.kind == toolSpan || up.has(key) || up.value("gen_ai.operation.name").Str == "invoke_agent"
	})
	if !present(instructions) && agent != nil {
		instructions = agent.value(key)
	}
	structured := unquote(instructions)
	blocks := either(listOnly(structured), listOnly(objectOnly(structured).Get("parts")), instructions)
	var system transcript
	system.add(wire.RoleSystem, system.parts(blocks))
	g.input.messages = append(system.messages, g.input.messages...)
}

// readOutput reads the answer as one message.
func (g *generation) readOutput(s *span, output gjson.Result) {
	if s.value("gen_ai.request.choice.count").Int() > 1 && output.IsArray() {
		output = output.Get("0")
	}
	parts := g.output.readAnswer(output)
	g.output.messages = nil
	if parts != nil {
		g.output.messages = []wire.Message{{Role: wire.RoleAssistant, Parts: parts}}
	}
}

// readTools takes the tool definitions from the first place that has any.
func (g *generation) readTools(s *span, input, settings, request gjson.Result) {
	attribute, _ := s.nested(toolsKeys...)
	offered := unquote(s.value("model_request_parameters"))
	places := [][]gjson.Result{
		unquote(attribute).Array(),
		first(input, "tools", "config.tools").Array(),
		unquote(settings.Get("tools")).Array(),
		g.input.tools,
		slices.Concat(offered.Get("function_tools").Array(), offered.Get("output_tools").Array()),
		objectOnly(request).Get("tools").Array(),
	}
	for _, definitions := range places {
		if g.tools == nil {
			g.tools = toolDefinitions(definitions)
		}
	}
}

// request returns what was asked, in the protocol of its model.
func (g *generation) request(model string) (trace.Request, wire.Transport, error) {
	if g.body != nil {
		return g.requestFromBody(model)
	}
	r := trace.Request{Model: model, Params: g.params, Tools: g.tools}
	g.shape = shapeFor(model, g.reply.id)
	if g.shape == chatShape {
		r.Messages = chatShape.protocol().Encode(g.input.messages...)
		return r, wire.Transport{}, nil
	}
	lead := g.input.lead()
	r, gaps, err := g.shape.translate(r, g.input.messages[:lead])
	r.Messages = g.shape.protocol().Encode(g.input.named()[lead:]...)
	g.gaps = append(g.gaps, gaps...)
	return r, wire.Transport{}, err
}
