package importer

import (
	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// A session of Google's ADK is a list of events, each with Gemini's content.
// Its files spell keys with underscores, and its web API in camel case.

// The session's state, and the changes to it, hold whatever the agent's code put there.
var adkCopies = []string{"state", "state_delta", "stateDelta"}

func isADK(m members) bool {
	events := m.get("events")
	return events.IsArray() && (m.has("app_name", "appName") || isADKEvent(membersOf(events.Get("0"))))
}

func isADKEvent(m members) bool { return m.has("author") && m.has("invocation_id", "invocationId") }

func adkID(v gjson.Result) string {
	if v.Get("events").Exists() {
		return v.Get("id").Str
	}
	return ""
}

func readADK(b *builder, rows []row) error {
	if rows[0].place == "" {
		rows = itemRows(rows[0].Get("events"), "event")
	}
	d := newDialogue()
	for _, r := range rows {
		d.place = r.place
		adkEvent(b, d, r.Result)
	}
	b.trace.Time = firstTime(rows, "timestamp")
	return b.converse(d, nil)
}

func adkEvent(b *builder, d *dialogue, v gjson.Result) {
	m := membersOf(v)
	if m.get("partial").Bool() {
		b.setAsideText(v) // a later event has the whole text
		return
	}
	if compaction := m.get("actions").Get("compaction"); present(compaction) {
		b.lack(trace.LacksText, 0, d.place+" summarised the history, so the requests after it are not known exactly")
		b.setAside(compaction)
	}
	content := m.get("content")
	var own, results []wire.Part
	for _, part := range d.parts(content.Get("parts")) {
		if part.Kind == wire.PartResult {
			results = append(results, part)
		} else {
			own = append(own, part)
		}
	}
	switch {
	case m.text("author") == "user":
		d.say(wire.RoleUser, own)
	case content.Get("role").Str == "user":
		d.insert(wire.RoleUser, own)
	case own != nil:
		d.answer(own, replyBeside(v))
	}
	d.say(wire.RoleUser, results)
}
