package importer

import (
	"errors"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/wire"
)

// An eval set of Google's ADK has cases, each a conversation of invocations: the
// user's message, the calls, and the last reply. The older test files are one such conversation.

func isEvalSet(m members) bool {
	return m.get("eval_cases", "evalCases").IsArray() || (m.has("eval_id", "evalId") && m.get("conversation").IsArray())
}

func isEvalTurn(m members) bool { return m.has("query") && m.get("expected_tool_use").IsArray() }

func evalCases(v gjson.Result) []unreadRun {
	var runs []unreadRun
	for _, c := range first(v, "eval_cases", "evalCases", "@this").Array() {
		runs = append(runs, unreadRun{first(c, "eval_id", "evalId").Str, []row{{Result: c}}})
	}
	return runs
}

func readEvalCase(b *builder, rows []row) error {
	if rows[0].place == "" {
		rows = itemRows(rows[0].Get("conversation"), "invocation")
	}
	if rows == nil {
		return errors.New("it holds no conversation; a scenario for a simulated user has nothing to replay")
	}
	d := newDialogue()
	for _, r := range rows {
		d.place = r.place
		m := membersOf(r.Result)
		d.say(wire.RoleUser, d.parts(either(m.get("user_content", "userContent").Get("parts"), m.get("query"))))
		between := m.get("intermediate_data", "intermediateData")
		for _, event := range first(between, "invocation_events", "invocationEvents").Array() {
			adkEvent(b, d, event)
		}
		evalCalls(d, either(first(between, "tool_uses", "toolUses"), m.get("expected_tool_use")),
			first(between, "tool_responses", "toolResponses"))
		// These are replies of other agents, as pairs of an author and parts. Their place among the calls is not known.
		for _, pair := range first(between, "intermediate_responses", "intermediateResponses").Array() {
			evalReply(d, pair.Get("1"))
		}
		evalReply(d, either(m.get("final_response", "finalResponse").Get("parts"), m.get("reference")))
	}
	b.trace.Time = firstTime(rows, "creation_timestamp", "creationTimestamp")
	return b.converse(d, nil)
}

// evalCalls adds an answer for each call, since the file does not say which were made together.
func evalCalls(d *dialogue, calls, responses gjson.Result) {
	var unanswered []*call
	for _, v := range calls.Array() {
		c := d.answer([]wire.Part{callPart(v)}, reply{}).calls[0]
		c.missing = fmt.Sprintf("%s holds no response of the tool", d.place)
		if output := v.Get("mock_tool_output"); present(output) {
			c.Result = toolResult(output)
		} else {
			unanswered = append(unanswered, c)
		}
	}
	for _, v := range responses.Array() {
		for _, c := range unanswered {
			sameID := c.ID == v.Get("id").Str || c.ID == "" || v.Get("id").Str == ""
			if c.Result == nil && sameID && c.Tool == v.Get("name").Str {
				c.Result = toolResult(v.Get("response"))
				break
			}
		}
	}
}

// evalReply adds a reply, unless the invocation's last event was that reply.
func evalReply(d *dialogue, content gjson.Result) {
	parts := d.parts(content)
	if last := d.openAnswer(); parts != nil && (last == nil || !sameAnswer(last.Parts, parts)) {
		d.answer(parts, reply{})
	}
}
