package importer

import (
	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// An OpenCode export has messages, each with its facts under "info" and a list
// of parts. A tool's part holds the call and its result, and one message may hold several answers.

func isOpenCode(m members) bool {
	message := m.get("messages").Get("0")
	return m.get("info").IsObject() && message.Get("info.role").Exists() && message.Get("parts").IsArray()
}

func openCodeID(v gjson.Result) string { return v.Get("info.id").Str }

func readOpenCode(b *builder, rows []row) error {
	d := newDialogue()
	// Older versions keep the system prompt with each answer.
	d.say(wire.RoleSystem, d.parts(rows[0].Get(`messages.#(info.role=="assistant").info.system`)))
	for _, r := range itemRows(rows[0].Get("messages"), "message") {
		d.place = r.place
		info := r.Get("info")
		parts := r.Get("parts").Array()
		switch role := info.Get("role").Str; {
		case role == "user":
			openCodeUser(d, parts)
		case role == "assistant" && info.Get("summary").Bool():
			d.compact(d.parts(r.Get(`parts.#(type=="text")#`)), nil)
		case role == "assistant":
			openCodeAnswers(b, d, info, parts)
		default:
			d.lose("a message whose role is neither user nor assistant")
		}
	}
	b.trace.Time = firstTime(rows, "info.time.created")
	return b.converse(d, nil)
}

func openCodeUser(d *dialogue, parts []gjson.Result) {
	for _, v := range parts {
		switch kind := v.Get("type").Str; {
		case v.Get("ignored").Bool(), kind == "compaction", kind == "agent", kind == "subtask":
		case kind == "file" && (v.Get("mime").Str == "text/plain" || v.Get("mime").Str == "application/x-directory"):
			// A synthetic part holds its content.
		case v.Get("synthetic").Bool():
			d.insert(wire.RoleUser, d.parts(v))
		default:
			d.say(wire.RoleUser, d.parts(v))
		}
	}
}

func openCodeAnswers(b *builder, d *dialogue, info gjson.Result, parts []gjson.Result) {
	var answer *entry
	marksSteps := false
	add := func(parts []wire.Part) {
		if answer == nil && parts != nil {
			answer = d.answer(nil, replyFrom(info.Get("modelID").Str, info.Get("tokens")))
		}
		if parts != nil {
			d.extend(answer, parts)
		}
	}
	for _, v := range parts {
		switch v.Get("type").Str {
		case "step-start":
			marksSteps = true
			answer = nil
		case "step-finish":
			if tokens := v.Get("tokens"); answer != nil && present(tokens) {
				answer.reply.usage = usageOf(tokens)
			}
		case "snapshot", "patch", "retry":
		case "tool":
			add([]wire.Part{callPart(v)})
			answer.calls[len(answer.calls)-1].Result = openCodeResult(d, v.Get("state"))
			if session := v.Get("state.metadata.sessionId").Str; session != "" {
				b.note("%s ran a sub-agent whose steps are in the session %s", d.place, session)
			}
		default:
			if followsResults := answer != nil && len(answer.calls) > 0; followsResults && !marksSteps {
				answer = nil
			}
			add(d.parts(v))
		}
	}
}

func openCodeResult(d *dialogue, state gjson.Result) *trace.Result {
	if state.Get("attachments.0").Exists() {
		d.lose("the attachments of a tool's result")
	}
	switch state.Get("status").Str {
	case "completed":
		return toolResult(first(state, "output", "content"))
	case "error":
		result := toolResult(first(state, "error.message", "error"))
		result.Error = true
		return result
	}
	return nil
}
