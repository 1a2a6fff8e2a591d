package importer

import (
	"cmp"
	"errors"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// OpenHands keeps a conversation as events: bare, or under "history" in an
// evaluation's output. Its SDK gives each event a kind. Before the SDK, an event
// was an action or an observation. Its logs of model requests are message lists.

// An action repeats its call, and an observation is a result.
var openHandsCopies = []string{"action", "args", "observation", "extras", "metadata", "metrics", "llm_metrics"}

func isOpenHands(m members) bool { return isOpenHandsEvent(membersOf(m.get("history").Get("0"))) }

func isOpenHandsEvent(m members) bool {
	isSDKs := strings.HasSuffix(m.text("kind"), "Event") && m.has("source", "timestamp")
	isOlder := m.has("source") && m.has("id") && m.text("action", "observation") != ""
	return isSDKs || isOlder
}

func instanceID(v gjson.Result) string { return v.Get("instance_id").Str }

type openHandsLog struct {
	*builder
	*dialogue
	// answers finds an answer by the id of the model's response, and actions a call by the id of its event.
	answers map[string]*entry
	actions map[string]*call
}

func readOpenHands(b *builder, rows []row) error {
	l := &openHandsLog{builder: b, dialogue: newDialogue(), answers: map[string]*entry{}, actions: map[string]*call{}}
	if rows[0].place == "" {
		l.setup.model = first(rows[0].Result, "metadata.llm_config.model", "metadata.llm.model").Str
		rows = itemRows(rows[0].Get("history"), "event")
	}
	if len(rows) == 1 {
		return errors.New(`it is one event of a conversation; import them all: cat events/*.json | retake import -`)
	}
	for _, r := range rows {
		l.place = r.place
		if m := membersOf(r.Result); m.has("kind") {
			l.event(m)
		} else {
			l.olderEvent(m)
		}
	}
	b.trace.Time = firstTime(rows, "timestamp")
	return b.converse(l.dialogue, nil)
}

func (l *openHandsLog) event(m members) {
	switch m.text("kind") {
	case "SystemPromptEvent":
		l.say(wire.RoleSystem, append(l.parts(m.get("system_prompt")), l.parts(m.get("dynamic_context"))...))
		l.setup.tools = toolDefinitions(m.get("tools").Array())
	case "MessageEvent":
		parts := l.parts(m.get("llm_message").Get("content"))
		l.message(m.text("source"), parts)
		l.insert(wire.RoleUser, l.parts(m.get("extended_content")))
	case "ActionEvent":
		l.action(m)
	case "ObservationEvent":
		observation := m.get("observation")
		text := l.textOf(first(observation, "content", "output", "message", "@this"))
		l.observe(m, text, observation.Get("is_error").Bool())
	case "AgentErrorEvent":
		l.observe(m, m.text("error"), true)
	case "UserRejectObservation":
		l.observe(m, "Action rejected: "+m.text("rejection_reason"), true)
	case "ConversationStateUpdateEvent":
		model := m.get("value").Get("usage_to_metrics.@values.0.model_name").Str
		if l.setup.model == "" && model != "default" {
			l.setup.model = model
		}
	case "Condensation":
		l.condensed()
	}
}

func (l *openHandsLog) condensed() {
	l.lack(trace.LacksText, 0, l.place+" condensed the history, so the requests after it are not known exactly")
}

func (l *openHandsLog) message(source string, parts []wire.Part) {
	switch source {
	case "agent":
		l.answer(parts, replyFrom(l.setup.model, gjson.Result{}))
	case "user":
		l.say(wire.RoleUser, parts)
	default:
		l.insert(wire.RoleUser, parts)
	}
}

// action adds a call. Those of one response are one answer.
func (l *openHandsLog) action(m members) {
	response := m.text("llm_response_id")
	e := l.answers[response]
	if e == nil || response == "" {
		e = l.answer(nil, reply{})
		l.answers[response] = e
	}
	_, tool, args := callFields(membersOf(m.get("tool_call")))
	call := trace.Call{
		ID:   m.text("tool_call_id"),
		Tool: cmp.Or(m.text("tool_name"), tool),
		Args: callArguments(either(args, m.get("action"))),
	}
	l.extend(e, append(l.parts(m.get("thought")), wire.Part{Kind: wire.PartCall, Call: call}))
	l.actions[m.text("id")] = e.calls[len(e.calls)-1]
}

func (l *openHandsLog) textOf(content gjson.Result) string {
	parts := l.parts(content)
	for _, part := range parts {
		if part.Kind == wire.PartMedia {
			l.lose("an image in a tool's result")
		}
	}
	return wire.Message{Parts: parts}.Text()
}

func (l *openHandsLog) observe(m members, text string, failed bool) {
	result := &trace.Result{Content: trace.String(text), Error: failed}
	id := either(m.get("tool_call_id"), m.get("tool_call_metadata").Get("tool_call_id")).Str
	if c := l.actions[m.text("action_id")]; c != nil {
		c.Result = result
	} else if l.callWithID(id) != nil {
		l.result(id, "", result)
	} else {
		l.insert(wire.RoleUser, textParts(text)) // the user's own command, or what the agent recalled
	}
}

func (l *openHandsLog) olderEvent(m members) {
	response := m.get("tool_call_metadata").Get("model_response")
	args := m.get("args")
	// "message" is for the interface: what the model saw or said is elsewhere.
	l.setAside(m.get("message"))
	action := m.text("action")
	observation := m.text("observation")
	switch {
	case action != "" && response.IsObject():
		l.olderAnswer(response)
	case action == "system":
		l.say(wire.RoleSystem, textParts(args.Get("content").Str))
		l.setup.tools = toolDefinitions(args.Get("tools").Array())
	case action == "message":
		l.message(m.text("source"), textParts(args.Get("content").Str))
	case action == "condensation":
		l.condensed()
	case action != "" && m.text("source") == "agent" && action != "change_agent_state" && action != "recall":
		// Without function calling, the action is all that is known of the call.
		part := wire.Part{Kind: wire.PartCall, Call: trace.Call{Tool: action, Args: callArguments(args)}}
		e := l.answer([]wire.Part{part}, reply{})
		l.actions[m.get("id").String()] = e.calls[0]
	case l.actions[m.get("cause").String()] != nil:
		l.actions[m.get("cause").String()].Result = toolResult(m.get("content"))
	case observation != "" && observation != "agent_state_changed" && observation != "null":
		l.observe(m, m.text("content"), observation == "error")
	}
}

// olderAnswer adds the model's response, which each of its actions repeats.
func (l *openHandsLog) olderAnswer(response gjson.Result) {
	key := response.Get("id").Str + response.Get("choices").Raw
	if l.answers[key] != nil {
		return
	}
	var t transcript
	r := reply{served: response.Get("model").Str, usage: usageOf(response.Get("usage"))}
	l.answers[key] = l.answer(t.readAnswer(response), r)
	l.lose(t.lost...)
}
