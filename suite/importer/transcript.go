package importer

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/internal/rawjson"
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
	"system":    wire.RoleSystem,
	"developer": wire.RoleSystem,
	"user":      wire.RoleUser,
	"human":     wire.RoleUser,
	"assistant": wire.RoleAssistant,
	"ai":        wire.RoleAssistant,
	"model":     wire.RoleAssistant,
	"agent":     wire.RoleAssistant,
	"gemini":    wire.RoleAssistant,
	"tool":      wire.RoleTool,
	"function":  wire.RoleTool,
}

// roleNamed also knows LangChain's class names, such as AIMessageChunk.
func roleNamed(name string) wire.Role {
	name = strings.TrimSuffix(strings.ToLower(name), "chunk")
	return roles[strings.TrimSuffix(name, "message")]
}

// unwrap returns the message inside what frameworks put around one, and its role if that is known.
func unwrap(v gjson.Result) (members, wire.Role) { return membersOf(v).unwrap() }

func (m members) unwrap() (members, wire.Role) {
	name := m.text("role")
	if inner := m.get("message"); inner.IsObject() {
		m = membersOf(inner)
	}
	name = cmp.Or(m.text("role"), name, m.get("kwargs").Get("type").Str, m.text("type"))
	if class := m.get("id").Array(); name == "constructor" && len(class) > 0 {
		name = class[len(class)-1].Str
	}
	if inner := m.get("kwargs", "data"); inner.IsObject() {
		m = membersOf(inner)
	}
	return m, roleNamed(name)
}

// read adds a message, a list of them, or plain text; usual is the role of one that names none.
func (t *transcript) read(v gjson.Result, usual wire.Role) {
	if !v.IsArray() {
		t.readOne(v, usual)
		return
	}
	items := v.Array()
	if isRoleAndText := len(items) == 2 && roles[items[0].Str] != ""; isRoleAndText {
		t.add(roles[items[0].Str], t.parts(items[1]))
		return
	}
	for _, item := range items {
		t.read(item, usual)
	}
}

func (t *transcript) readOne(v gjson.Result, usual wire.Role) {
	m, role := unwrap(v)
	content := m.get("parts", "contents", "content")
	if role != "" && !present(content) {
		content = m.get("text", "message")
	}
	typedAsPart := m.has("type") && m.text("type") != "message"
	isPart := role == "" && (typedAsPart || (!present(content) && !m.has("tool_calls")))
	isDefinition := role == wire.RoleTool && !m.has("tool_call_id") &&
		first(content, "function.name", "input_schema").Exists()
	switch {
	case isPart:
		t.add(usual, t.parts(v))
	case isDefinition:
		t.tools = append(t.tools, content)
	case role == wire.RoleTool && !slices.ContainsFunc(content.Array(), isResult):
		t.add(role, t.result(m, content))
	default:
		t.add(cmp.Or(role, usual), withCalls(t.parts(content), callsBeside(m)))
	}
}

// callsBeside returns the calls that a message lists apart from its content.
func callsBeside(m members) []gjson.Result {
	calls := slices.Concat(
		unquote(m.get("tool_calls", "toolCalls")).Array(),
		m.get("invalid_tool_calls").Array(),
		m.get("function_call").Array(),
	)
	if len(calls) > 0 {
		return calls
	}
	extra := m.get("additional_kwargs")
	return slices.Concat(extra.Get("tool_calls").Array(), extra.Get("function_call").Array())
}

// withCalls adds calls to a message's content. LangChain lists a call both
// among the content and beside it, and then the second copy counts.
func withCalls(content []wire.Part, calls []gjson.Result) []wire.Part {
	inContent := len(content)
	for _, v := range calls {
		call := callPart(v)
		copied := slices.IndexFunc(content[:inContent], func(p wire.Part) bool {
			return p.Kind == wire.PartCall && p.Call.ID != "" && p.Call.ID == call.Call.ID
		})
		if copied >= 0 {
			content[copied] = call
		} else {
			content = append(content, call)
		}
	}
	return content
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
		joins := i > 0 || part.Kind == wire.PartCall || part.Kind == wire.PartResult
		if last := len(t.messages) - 1; joins && last >= 0 && t.messages[last].Role == own {
			t.messages[last].Parts = append(t.messages[last].Parts, part)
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

func (t *transcript) has(role wire.Role) bool {
	return slices.ContainsFunc(t.messages, func(m wire.Message) bool { return m.Role == role })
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

// readAnswer reads a response, in or out of its envelope, and returns the answer's
// parts. Of several choices it takes the first.
func (t *transcript) readAnswer(response gjson.Result) []wire.Part {
	if response.IsObject() {
		response = either(
			first(response, "generations.0.0.message", "generations.0.0.text", "generations.0.message",
				"choices.0.message", "candidates.0.content", "output.message"),
			listOnly(first(response, "output", "messages")),
			objectOnly(response.Get("content")),
			response,
		)
	}
	t.read(response, wire.RoleAssistant)
	var parts []wire.Part
	for _, m := range t.messages {
		if m.Role == wire.RoleAssistant {
			parts = append(parts, m.Parts...)
		}
	}
	return parts
}

// toolDefinitions reads definitions in any tracer's words, and returns them in the shape of Chat Completions.
func toolDefinitions(definitions []gjson.Result) trace.JSON {
	return chatShape.protocol().WithTools(trace.Request{}, toolsIn(definitions)).Tools
}

func toolsIn(definitions []gjson.Result) []wire.Tool {
	var tools []wire.Tool
	for _, definition := range definitions {
		v := unquote(first(unquote(definition), "tool.json_schema", "@this"))
		if group := first(v, "function_declarations", "functionDeclarations"); group.IsArray() {
			tools = append(tools, toolsIn(group.Array())...)
			continue
		}
		f := first(v, "function", "toolSpec", "@this")
		schema := unquote(first(f, "parameters", "parameters_json_schema", "parametersJsonSchema",
			"input_schema", "inputSchema.json", "inputSchema"))
		tool := wire.Tool{Name: f.Get("name").Str, Description: f.Get("description").Str, Raw: rawjson.Of(v)}
		tool.Schema = trace.JSON(`{"type":"object","properties":{}}`)
		if schema.IsObject() {
			tool.Schema = rawjson.Of(schema)
		}
		if tool.Name != "" {
			tools = append(tools, tool)
		}
	}
	return tools
}
