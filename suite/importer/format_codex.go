package importer

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/internal/rawjson"
	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// A Codex rollout wraps the items of the Responses API in lines, between lines
// of its own: settings, and events that tell the same story to its interface.
// The first rollouts had the items bare, after a header.

var codexLineTypes = []string{"session_meta", "turn_context", "response_item", "event_msg", "compacted"}

func isCodexLine(m members) bool {
	wrapped := slices.Contains(codexLineTypes, m.text("type")) && m.get("payload").IsObject()
	return wrapped || m.text("record_type") == "state" || isBareCodexHeader(m)
}

func isBareCodexHeader(m members) bool {
	return m.has("id") && m.has("timestamp") && m.lookup("instructions").Exists() && len(m) <= 4
}

func codexOpens(m members) string {
	if m.text("type") == "session_meta" {
		return m.get("payload").Get("id").Str
	}
	if isBareCodexHeader(m) {
		return m.text("id")
	}
	return ""
}

func codexID(v gjson.Result) string { return codexOpens(membersOf(v)) }

type rollout struct {
	*builder
	*dialogue
	// projectNotes is what older versions call instructions: AGENTS.md, which some also send as a user's message.
	projectNotes string
	// lastAnswer awaits its usage, which newer versions log after it. Older ones log it before, as nextUsage.
	lastAnswer *entry
	nextUsage  trace.Usage
	lastTotal  string
	// ran holds the events that tell of a tool's run.
	ran []row
}

func readCodex(b *builder, rows []row) error {
	r := &rollout{builder: b, dialogue: newDialogue()}
	r.shape = responsesShape
	for _, line := range rows {
		r.place = line.place
		m := membersOf(line.Result)
		payload := m.get("payload")
		switch kind := m.text("type"); {
		case kind == "session_meta":
			r.header(payload)
		case isBareCodexHeader(m):
			r.header(line.Result)
		case kind == "turn_context":
			r.settings(payload)
		case kind == "response_item":
			r.item(said, payload)
		case kind == "compacted":
			r.compacted(payload)
		case kind == "event_msg":
			r.event(row{payload, line.place})
		case kind != "" && !present(payload):
			r.item(said, line.Result)
		}
	}
	r.useProjectNotes()
	r.noteUnseenTools()
	b.trace.Time = firstTime(rows, "timestamp")
	return b.converse(r.dialogue, nil)
}

func (r *rollout) header(v gjson.Result) {
	if text := first(v, "base_instructions.text", "base_instructions"); text.Str != "" && r.setup.instructions == nil {
		r.setup.instructions = rawjson.Of(text)
	}
	r.projectNotes = v.Get("instructions").Str
}

func (r *rollout) settings(v gjson.Result) {
	next := *r.setup
	next.model = v.Get("model").Str
	next.params = nil
	if effort := v.Get("effort").Str; effort != "" {
		next.params = rawjson.Object{}.Child("reasoning", rawjson.Object{}.Text("effort", effort)).JSON()
	}
	if next.model != r.setup.model || string(next.params) != string(r.setup.params) {
		r.setup = &next
	}
}

// useProjectNotes makes the project's notes the instructions, if there are no others and no message carries them.
func (r *rollout) useProjectNotes() {
	carries := func(e *entry) bool { return e.kind == inserted && strings.Contains(e.Text(), r.projectNotes) }
	if r.projectNotes == "" || r.setup.instructions != nil || slices.ContainsFunc(r.entries, carries) {
		return
	}
	for _, e := range r.entries {
		if e.kind == answered {
			e.setup.instructions = rawjson.String(r.projectNotes)
		}
	}
}

// responsesTypes are the items that the Responses API knows.
var responsesTypes = []string{
	"message", "reasoning", "function_call", "function_call_output", "custom_tool_call", "custom_tool_call_output",
	"local_shell_call", "local_shell_call_output", "web_search_call", "image_generation_call", "tool_search_call",
	"tool_search_output",
}

func (r *rollout) item(kind entryKind, v gjson.Result) {
	m := membersOf(v)
	switch itemType := m.text("type"); {
	case itemType == "ghost_snapshot": // a commit for "undo", which the model never sees
		return
	case itemType == "compaction" || itemType == "compaction_summary" || itemType == "agent_message":
		r.native(inserted, asSent(m))
		return
	case !slices.Contains(responsesTypes, itemType):
		r.read(v, wire.RoleUser)
		return
	case m.text("role") == "user" && isCodexContext(m.get("content")):
		kind = inserted
	}
	e := r.native(kind, asSent(m))
	r.giveResults(e)
	if m.text("type") == "tool_search_output" {
		r.result(m.text("call_id"), "tool_search_call", toolResult(m.get("tools")))
	}
	if e.kind == answered && e != r.lastAnswer {
		e.reply = replyFrom(r.setup.model, gjson.Result{})
		e.reply.usage = r.nextUsage
		r.nextUsage = trace.Usage{}
		r.lastAnswer = e
	}
}

// asSent returns an item without the fields that Codex keeps for itself.
func asSent(m members) trace.JSON {
	var item rawjson.Object
	for _, member := range m {
		if member.key != "metadata" && !strings.HasPrefix(member.key, "internal_") {
			item = item.Set(member.key, rawjson.Of(member.value))
		}
	}
	return item.JSON()
}

var codexContextPrefixes = []string{
	"<environment_context>", "<user_instructions>", "# AGENTS.md instructions", "<turn_aborted>", "<skill>",
	"<user_shell_command>", "<subagent_notification>",
}

// isCodexContext reports whether Codex wrote the content of a message that it sends as the user's.
func isCodexContext(content gjson.Result) bool {
	text := strings.TrimSpace(content.Get("0.text").Str)
	return hasAnyPrefix(text, codexContextPrefixes)
}

func (r *rollout) compacted(v gjson.Result) {
	history := v.Get("replacement_history")
	if !history.IsArray() {
		userSaid := slices.DeleteFunc(slices.Clone(r.context), func(e *entry) bool { return !e.isUsersWord() })
		r.restart(userSaid)
		r.insert(wire.RoleUser, textParts(v.Get("message").Str))
		return
	}
	r.restart(nil)
	for _, item := range history.ForEach {
		r.item(inserted, item)
	}
}

func (r *rollout) event(e row) {
	r.setAsideText(e.Result) // the items say the same; noteUnseenTools names what they do not
	kind := e.Get("type").Str
	switch {
	case kind == "token_count":
		r.usage(e.Get("info"))
	case kind == "thread_rolled_back":
		r.rollBack(int(e.Get("num_turns").Int()))
	case strings.HasSuffix(kind, "_end") && e.Get("call_id").Exists() && kind != "web_search_end":
		r.ran = append(r.ran, e)
	case slices.Contains([]string{"CommandExecution", "FileChange", "McpToolCall"}, e.Get("item.type").Str):
		r.ran = append(r.ran, e)
	}
}

func (r *rollout) usage(info gjson.Result) {
	total := info.Get("total_token_usage").Raw
	if total == "" || total == r.lastTotal { // the same count comes again with each new rate limit
		return
	}
	r.lastTotal = total
	usage := usageOf(info.Get("last_token_usage"))
	if r.lastAnswer != nil && r.lastAnswer.reply.usage == (trace.Usage{}) {
		r.lastAnswer.reply.usage = usage
	} else {
		r.nextUsage = usage
	}
}

// rollBack takes the user's last turns out of the context.
func (r *rollout) rollBack(turns int) {
	end := len(r.context)
	for i := end - 1; i >= 0 && turns > 0; i-- {
		if r.context[i].isUsersWord() {
			end = i
			turns--
		}
	}
	r.restart(r.context[:end])
}

// noteUnseenTools names the tools that ran without a call of the model's, as those that a script of its calls do.
func (r *rollout) noteUnseenTools() {
	unseen := slices.DeleteFunc(r.ran, func(e row) bool {
		return r.callWithID(first(e.Result, "call_id", "item.id").Str) != nil
	})
	if len(unseen) > 0 {
		r.note("%s tells of a tool that ran without a call of its own (%d in all); it is no step",
			unseen[0].place, len(unseen))
	}
}
