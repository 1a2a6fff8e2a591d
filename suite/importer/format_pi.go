package importer

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/wire"
)

// A pi session has a header and then an entry a line. Each entry names its
// parent, so a session in which the user went back is a tree. OpenClaw writes the same.

var piCopies = []string{"details"}

func isPiLine(m members) bool {
	isEntry := m.text("type") == "message" && m.lookup("parentId").Exists() && m.get("message").Get("role").Exists()
	return isEntry || piOpens(m) != ""
}

func piOpens(m members) string {
	if m.text("type") == "session" && m.has("cwd") {
		return m.text("id")
	}
	return ""
}

func piID(v gjson.Result) string { return piOpens(membersOf(v)) }

func readPi(b *builder, rows []row) error {
	d := newDialogue()
	// marks holds the context after each entry, and starts how many entries the dialogue had before it.
	marks := map[string][]*entry{}
	starts := map[string]int{}
	previous := ""
	for i, r := range rows {
		m := membersOf(r.Result)
		d.place = r.place
		if mark, known := marks[m.text("parentId")]; known && m.text("parentId") != previous {
			d.restart(mark)
		}
		id := cmp.Or(m.text("id"), strconv.Itoa(i)) // the first version counts its lines
		starts[id] = len(d.entries)
		switch m.text("type") {
		case "message":
			piMessage(b, d, m.get("message"))
		case "custom_message":
			d.insert(wire.RoleUser, d.parts(m.get("content")))
		case "branch_summary":
			d.insert(wire.RoleUser, textParts(m.text("summary")))
		case "compaction":
			var kept []*entry
			if start, known := starts[m.get("firstKeptEntryId", "firstKeptEntryIndex").String()]; known {
				kept = d.contextSince(start)
			}
			d.compact(textParts(m.text("summary")), kept)
		}
		marks[id] = d.mark()
		previous = id
	}
	b.trace.Time = firstTime(rows, "timestamp")
	return b.converse(d, nil)
}

// contextSince returns the part of the context that was added after the dialogue had n entries.
func (d *dialogue) contextSince(n int) []*entry {
	recent := map[*entry]bool{}
	for _, e := range d.entries[n:] {
		recent[e] = true
	}
	return slices.DeleteFunc(slices.Clone(d.context), func(e *entry) bool { return !recent[e] })
}

func piMessage(b *builder, d *dialogue, v gjson.Result) {
	m := membersOf(v)
	switch m.text("role") {
	case "user":
		d.say(wire.RoleUser, d.parts(m.get("content")))
	case "assistant":
		if reason := m.text("stopReason"); reason == "error" || reason == "aborted" {
			b.note("%s is an answer that was broken off; pi neither ran its calls nor sent it again", d.place)
			b.setAside(v)
		} else if parts := d.parts(m.get("content")); parts != nil {
			d.answer(parts, replyFrom(m.text("model"), m.get("usage")))
		}
	case "toolResult":
		result := toolResult(m.get("content"))
		result.Error = m.get("isError").Bool()
		d.result(m.text("toolCallId"), m.text("toolName"), result)
	case "bashExecution": // a command that the user ran
		if !m.get("excludeFromContext").Bool() {
			text := fmt.Sprintf("Ran `%s`\n```\n%s\n```", m.text("command"), m.text("output"))
			d.insert(wire.RoleUser, textParts(text))
		}
	case "custom", "hookMessage", "branchSummary", "compactionSummary":
		d.insert(wire.RoleUser, d.parts(m.get("content", "summary")))
	}
}
