package importer

import (
	"github.com/retake/retake/suite/wire"
)

// A Cursor transcript has a message a line, with its role outside and its
// content under "message". Most hold no ids and no results.

func isCursorLine(m members) bool {
	return m.text("role") != "" && !m.has("content") && m.get("message").Get("content").Exists()
}

func readCursor(b *builder, rows []row) error {
	d := newDialogue()
	for _, r := range rows {
		m := membersOf(r.Result)
		if !isCursorLine(m) {
			continue
		}
		d.place = r.place
		message := m.get("message")
		if roles[m.text("role")] != wire.RoleAssistant {
			d.read(r.Result, wire.RoleUser)
			continue
		}
		// Each line is an answer of its own, although no result stands between it and the last.
		if parts := withCalls(d.parts(message.Get("content")), callsBeside(membersOf(message))); parts != nil {
			d.answer(parts, replyFrom(either(message.Get("model"), m.get("model")).Str, message.Get("usage")))
		}
	}
	b.trace.Time = firstTime(rows, "timestamp")
	return b.converse(d, nil)
}
