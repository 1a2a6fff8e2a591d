package importer

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/internal/rawjson"
	"github.com/retake/retake/suite/wire"
)

// A message list is a conversation as a provider's API or a framework takes it:
// bare, a message a line, or in a record. A request log's record has the response beside it.

var (
	// listKeys are where a record keeps its messages.
	listKeys = []string{"messages", "traj", "contents", "trajectory", "conversation", "history"}
	// OpenHands logs a model without tool calls twice: the calls as it wrote them in its text, and converted.
	messageListCopies = []string{"raw_response"}

	responsesItemTypes = []string{
		"function_call", "function_call_output", "reasoning", "custom_tool_call", "web_search_call",
	}
)

func isMessage(m members) bool {
	marked := m.get("role").Type == gjson.String || isResponsesItem(m) || isLangChainMessage(m)
	return marked && !m.get(listKeys...).IsArray() && !m.has("trace_id", "traceId")
}

func isResponsesItem(m members) bool { return slices.Contains(responsesItemTypes, m.text("type")) }

// isLangChainMessage reports whether m is a message that has its role in its type, or that a wrapper holds.
func isLangChainMessage(m members) bool {
	if m.has("role") {
		return false
	}
	inner, role := m.unwrap()
	return role != "" && inner.lookup("content").Exists()
}

// messagesIn returns a request's list of messages: the first that holds any, or else an empty one.
func messagesIn(request members) gjson.Result {
	var empty gjson.Result
	for _, key := range slices.Concat([]string{"raw_messages"}, listKeys, []string{"input"}) {
		list := listOnly(unquote(request.get(key)))
		for _, item := range list.ForEach {
			if isMessage(membersOf(item)) {
				return list
			}
		}
		if key != "input" && !list.Get("0").Exists() {
			empty = either(empty, list)
		}
	}
	return empty
}

func isMessageList(m members) bool {
	request, response := requestAndResponse(m)
	if request.get("input").Type == gjson.String && shapeOfAnswer(response) == responsesShape {
		return true
	}
	// A list under "input" alone is a task for a run, and no run.
	isRun := request.has(listKeys...) || present(response) || request.has("model")
	return isRun && messagesIn(request).IsArray()
}

func messageListID(v gjson.Result) string {
	if m := membersOf(v); !isMessage(m) {
		return m.get("id", "trace_id", "run_id", "conversation_id", "session_id", "request_id", "requestId").String()
	}
	return ""
}

func readMessageList(b *builder, rows []row) error {
	var request members
	var response gjson.Result
	var messages []gjson.Result
	if rows[0].place == "" {
		request, response = requestAndResponse(membersOf(rows[0].Result))
		messages = messagesIn(request).Array()
		if text := request.get("input"); len(messages) == 0 && text.Type == gjson.String {
			message := rawjson.Object{}.Text("role", "user").Set("content", rawjson.Of(text))
			messages = append(messages, gjson.ParseBytes(message.JSON()))
		}
		if request.has("raw_messages") {
			b.setAside(request.get("messages")) // the same conversation, with its calls written into the text
		}
	} else {
		for _, r := range rows {
			messages = append(messages, r.Result)
		}
	}
	if err := checkMessages(messages); err != nil {
		return err
	}
	d := newDialogue()
	d.shape = shapeOfList(request, messages)
	if s := shapeOfAnswer(response); s != nil && d.shape == chatShape && s.fits(messages) {
		d.shape = s
	}
	if d.shape == nil {
		readFrameworkList(d, request, messages)
	} else {
		readNativeList(d, request, messages)
	}
	if err := addResponse(b, d, response); err != nil {
		return err
	}
	return b.converse(d, nil)
}

func checkMessages(messages []gjson.Result) error {
	if len(messages) > maxMessages {
		return errTooLong
	}
	for i, v := range messages {
		m := membersOf(v)
		role := m.get("role")
		switch {
		case !m.has("role", "type", "parts"):
			return fmt.Errorf("message %d has no role", i+1)
		case present(role) && roles[role.Str] == "":
			return fmt.Errorf("message %d has the unknown role %s; use system, user, assistant or tool", i+1, role.Raw)
		case roles[role.Str] != wire.RoleTool && present(role) && !slices.ContainsFunc(m, isContentField):
			return fmt.Errorf("message %d has no content, parts or tool_calls", i+1)
		}
	}
	return nil
}

func isContentField(m member) bool {
	return slices.Contains([]string{
		"content", "contents", "parts", "text", "message", "tool_calls", "toolCalls", "function_call", "refusal",
		"audio", "reasoning", "reasoning_content",
	}, m.key)
}

// settingsOf returns a request's own fields, and those that a logger has put beside them.
func settingsOf(request members) members {
	return slices.Concat(request, membersOf(request.get("kwargs", "optional_params", "model_parameters")))
}

// readNativeList adds messages that are in the dialogue's shape.
func readNativeList(d *dialogue, request members, messages []gjson.Result) {
	settings := settingsOf(request)
	d.setup.model = settings.text("model", "modelId")
	d.setup.params = parametersBeside(settings, d.shape)
	d.setup.instructions = rawjson.Of(request.get(d.shape.instructions...))
	if tools := listOnly(unquote(settings.get("tools"))); tools.Get("0").IsObject() {
		d.setup.tools = rawjson.Of(tools)
	}
	for i, v := range messages {
		d.place = fmt.Sprintf("message %d", i+1)
		// A log of Anthropic's messages may keep the instructions among them, where its API takes none.
		if i == 0 && d.shape == anthropicShape && d.setup.instructions == nil && isSystem(v) {
			d.setup.instructions = rawjson.Of(v.Get("content"))
			continue
		}
		e := d.native(said, rawjson.Of(v))
		if e.kind == answered {
			e.reply = cmp.Or(replyBeside(v), e.reply)
		}
		resultAbsent := (d.shape == chatShape && !present(v.Get("content"))) ||
			(d.shape == responsesShape && !present(v.Get("output")))
		for _, c := range d.giveResults(e) {
			if resultAbsent {
				c.Result = nil
				c.missing = d.place + " has no content"
			}
		}
	}
}

// readFrameworkList adds messages in the words of a framework. They are stored as Chat Completions.
func readFrameworkList(d *dialogue, request members, messages []gjson.Result) {
	settings := settingsOf(request)
	d.shape = chatShape
	d.setup.model = settings.text("model", "modelId")
	d.setup.params = parametersBeside(settings, chatShape)
	tools := either(listOnly(unquote(settings.get("tools"))), request.get("toolConfig").Get("tools")).Array()
	d.place = "the system prompt"
	d.say(wire.RoleSystem, d.parts(request.get("system")))
	for i, v := range messages {
		d.place = fmt.Sprintf("message %d", i+1)
		tools = append(tools, d.read(v, wire.RoleUser)...)
	}
	d.setup.tools = toolDefinitions(tools)
}

func parametersBeside(settings members, s *shape) rawjson.JSON {
	var params rawjson.Object
	for _, key := range s.parameters {
		params = params.Set(key, rawjson.Of(settings.get(key)))
	}
	return params.OrNil()
}

// shapeOfList tells a list's protocol by the marks that only that protocol has.
// It returns nil for a list in the words of a framework.
func shapeOfList(request members, messages []gjson.Result) *shape {
	// Anthropic's marks count least, since proxies leave its blocks in messages of Chat Completions.
	fallback := chatShape
	if request.has("system") || request.get("tools").Get("0.input_schema").Exists() {
		fallback = anthropicShape
	}
	var found *shape
	for _, v := range messages {
		m := membersOf(v)
		switch {
		case isResponsesItem(m):
			found = responsesShape
		case isFrameworkMessage(m):
			return nil
		case m.get("parts").IsArray():
			found = geminiShape
		case m.text("role") == "tool" || m.get("tool_calls").Get("0").Exists():
			found = cmp.Or(found, chatShape)
		}
		for _, block := range listOnly(m.get("content")).ForEach {
			switch kind := block.Get("type").Str; kind {
			case "input_text", "output_text":
				found = cmp.Or(found, responsesShape)
			case "tool_use", "tool_result", "thinking":
				fallback = anthropicShape
			case "tool-call", "tool-result", "tool_call", "toolCall", "":
				if block.IsObject() {
					return nil
				}
			}
		}
	}
	return cmp.Or(found, fallback)
}

// isFrameworkMessage reports whether a message has a mark that no provider's has.
func isFrameworkMessage(m members) bool {
	firstCall := m.get("tool_calls").Get("0")
	foreignCall := firstCall.Exists() && !first(firstCall, "function.name", "custom").Exists()
	foreignRole := slices.Contains([]string{"human", "ai", "agent", "gemini"}, m.text("role")) ||
		(m.text("role") == "model" && !m.has("parts"))
	foreignContent := m.has("text", "message") && !m.has("content", "parts")
	return foreignCall || foreignRole || foreignContent || isLangChainMessage(m) ||
		m.has("additional_kwargs", "toolCalls") || m.get("parts").Get("0.type").Exists()
}
