package importer

import (
	"slices"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// Gemini CLI keeps a session as one document, or as a header and then a line for
// each change: a message, that message again once it has grown, a rewind, or a new history.

var geminiCopies = []string{"resultDisplay", "displayContent", "thoughts"}

func isGeminiSession(m members) bool {
	isOwn := func(v gjson.Result) bool { return !v.Get("role").Exists() && v.Get("type").Str != "" }
	messages := listOnly(m.get("messages"))
	return m.has("sessionId") && messages.IsArray() && (m.has("projectHash") || isOwn(messages.Get("0")))
}

func isGeminiLine(m members) bool {
	return geminiOpens(m) != "" || m.has("$set", "$rewindTo") || (m.text("type") == "gemini" && m.has("id"))
}

func geminiOpens(m members) string {
	if m.has("projectHash") {
		return m.text("sessionId")
	}
	return ""
}

func geminiID(v gjson.Result) string { return v.Get("sessionId").Str }

type geminiSession struct {
	*builder
	*dialogue
	// final holds the last version of each message.
	final map[string]gjson.Result
	// before holds the context before each message that was read, and added the entries that it gave.
	before, added map[string][]*entry
}

func readGemini(b *builder, rows []row) error {
	b.trace.Time = firstTime(rows, "startTime")
	if rows[0].place == "" {
		rows = itemRows(rows[0].Get("messages"), "message")
	}
	s := &geminiSession{
		builder: b, dialogue: newDialogue(),
		final: map[string]gjson.Result{}, before: map[string][]*entry{}, added: map[string][]*entry{},
	}
	for _, r := range rows {
		if id := r.Get("id").Str; id != "" {
			b.setAsideText(s.final[id]) // an earlier version
			s.final[id] = r.Result
		}
	}
	for _, r := range rows {
		s.place = r.place
		m := membersOf(r.Result)
		switch history := m.get("$set").Get("messages"); {
		case m.has("$rewindTo"):
			s.restart(s.before[m.text("$rewindTo")])
		case history.IsArray():
			s.replaceHistory(history)
		case m.has("type"):
			s.message(r.Result, answered)
		}
	}
	return b.converse(s.dialogue, nil)
}

// replaceHistory goes on from a list of messages. After the first answer, those that are new are a compression's.
func (s *geminiSession) replaceHistory(messages gjson.Result) {
	s.setAsideText(messages) // it may shorten messages that were read whole
	kind := answered
	if slices.ContainsFunc(s.entries, func(e *entry) bool { return e.kind == answered }) {
		kind = inserted
	}
	var kept []*entry
	for _, v := range messages.ForEach {
		kept = append(kept, s.message(v, kind)...)
	}
	s.restart(kept)
}

// message adds a message unless it has been added, and returns its entries. kind is that of the model's messages.
func (s *geminiSession) message(v gjson.Result, kind entryKind) []*entry {
	id := v.Get("id").Str
	if entries, done := s.added[id]; done && id != "" {
		return entries
	}
	m := membersOf(either(s.final[id], v))
	s.before[id] = s.mark()
	start := len(s.context)
	switch role := roles[m.text("type")]; {
	case role == wire.RoleAssistant:
		s.modelMessage(m, kind)
	case role == wire.RoleUser && kind == inserted:
		s.insert(role, s.parts(m.get("content", "parts")))
	case role == wire.RoleUser:
		s.say(role, s.parts(m.get("content", "parts")))
	}
	s.added[id] = slices.Clip(s.context[start:])
	return s.added[id]
}

func (s *geminiSession) modelMessage(m members, kind entryKind) {
	calls := m.get("toolCalls").Array()
	parts := withCalls(s.parts(m.get("content", "parts")), calls)
	if parts == nil {
		return
	}
	if model := m.text("model"); model != "" && model != s.setup.model {
		s.setup = &setup{model: model}
	}
	if kind == inserted {
		s.insert(wire.RoleAssistant, parts)
	} else {
		s.answer(parts, replyFrom(s.setup.model, m.get("tokens")))
	}
	for _, v := range calls {
		if result := s.geminiResult(v.Get("result")); result != nil {
			result.Error = result.Error || v.Get("status").Str == "error"
			s.result(v.Get("id").Str, v.Get("name").Str, result)
		}
	}
}

// geminiResult reads the parts that were sent to the model as a call's result, or returns nil if there are none.
func (s *geminiSession) geminiResult(sent gjson.Result) *trace.Result {
	parts := s.parts(sent)
	n := slices.IndexFunc(parts, func(p wire.Part) bool { return p.Kind == wire.PartResult })
	switch {
	case n >= 0:
		if len(parts) > 1 {
			s.lose("parts beside a tool's result")
		}
		return parts[n].Call.Result
	case present(sent):
		return &trace.Result{Content: trace.String(wire.Message{Parts: parts}.Text())}
	}
	return nil
}
