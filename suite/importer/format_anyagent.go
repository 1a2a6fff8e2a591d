package importer

import (
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// any-agent writes OpenTelemetry spans, but only an agent's first request has
// its messages. The later ones follow from the answers and the results, as in a dialogue.

func isAnyAgentRequest(s *span) bool { return s.value("gen_ai.operation.name").Str == "call_llm" }

// readAnyAgent makes a dialogue of the spans below each agent's span. They are in the order of their start.
func readAnyAgent(b *builder, spans []*span) error {
	byAgent := map[*span]*dialogue{}
	callOf := map[*span]*call{}
	var outermost []*dialogue
	for _, s := range spans {
		if !isAnyAgentRequest(s) && s.kind != toolSpan {
			continue
		}
		d := byAgent[s.parent]
		if d == nil {
			d = newDialogue()
			byAgent[s.parent] = d
			if c := callOf[s.above(isTool)]; c != nil {
				c.agents = append(c.agents, d)
			} else {
				outermost = append(outermost, d)
			}
		}
		d.place = s.String()
		if s.kind != toolSpan {
			anyAgentRequest(d, s)
			continue
		}
		callOf[s] = anyAgentResult(d, s)
		if callOf[s] == nil {
			return fmt.Errorf("%s runs a call that no answer of the model shows", s)
		}
	}
	b.trace.Time = spans[0].start
	return b.converseAll(outermost)
}

func anyAgentRequest(d *dialogue, s *span) {
	if input := unquote(s.value("gen_ai.input.messages")); input.IsArray() {
		var asked transcript
		asked.read(input, wire.RoleUser)
		d.lose(asked.lost...)
		d.restart(nil)
		for _, m := range asked.messages {
			if m.Role == wire.RoleAssistant {
				d.insert(m.Role, m.Parts)
			} else {
				d.say(m.Role, m.Parts)
			}
		}
	}
	output := s.value("gen_ai.output")
	if !present(output) {
		d.lose("an answer that the span does not hold")
		return
	}
	if calls := unquote(output); calls.Get(`0.tool\.name`).Exists() {
		output = calls
	}
	r := replyFrom(s.value("gen_ai.request.model").Str, gjson.Result{})
	r.usage = spanUsage(s, gjson.Result{})
	d.answer(d.parts(output), r)
}

func anyAgentResult(d *dialogue, s *span) *call {
	ran := toolCall(s)
	var result *trace.Result
	if output := s.value(toolResultKeys...); present(output) {
		result = toolResult(output)
		result.Error = s.failure != ""
	}
	// Calls of one tool may have run in any order, and have no ids.
	for _, c := range d.latest {
		sameArgs := string(trace.Canonical(c.Args)) == string(trace.Canonical(ran.Args))
		if !c.settled() && c.Tool == ran.Tool && sameArgs {
			c.Result = result
			return c
		}
	}
	return d.result("", ran.Tool, result)
}
