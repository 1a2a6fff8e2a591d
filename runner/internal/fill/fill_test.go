package fill

import (
	"strings"
	"testing"

	"github.com/retake/retake/suite/trace"
)

// takeOf builds a take from steps with ";" between them. A step is an answer's calls with "+" between them, or
// "METHOD /path [body]", which the first call of the last answer sent.
func takeOf(text string) *trace.Trace {
	t := &trace.Trace{}
	cause := 0
	for step := range strings.SplitSeq(text, "; ") {
		if words := strings.SplitN(step+" ", " ", 3); len(words) == 3 {
			body := trace.Body(strings.TrimSpace(words[2]))
			h := &trace.HTTP{Method: words[0], URL: "https://clinic.test" + words[1], Body: body, Status: 200}
			t.Add(trace.Step{Parent: cause, HTTP: h})
			continue
		}
		answer := t.Add(trace.Step{Model: &trace.Model{}})
		cause = answer.N + 1
		for tool := range strings.SplitSeq(step, "+") {
			refused := &trace.Result{Error: tool == "refused"}
			t.Add(trace.Step{Parent: answer.N, Call: &trace.Call{Tool: tool, Result: refused}})
		}
	}
	return t
}

func TestWhatMayBePerformed(t *testing.T) {
	rules := &trace.Rules{
		Tools: map[string]trace.ToolRule{"slots": {Effect: trace.EffectRead}, "log": {Effect: trace.EffectNone}},
		Services: []trace.ServiceRule{
			{Host: "clinic.test", Path: "/search", Effect: trace.EffectRead},
			{Host: "clinic.test", Path: "/sms", Effect: trace.EffectWrite},
		},
	}
	for _, row := range []struct {
		why, take string
		want      Objection
	}{
		{"a read tool's GET", "slots; GET /slots", None},
		{"and its HEAD", "slots; HEAD /slots", None},
		{"a POST that a rule names", "slots; POST /search", None},
		{"also in a write tool, ahead of its write", "book; POST /search", None},
		{"a read tool's other POST", "slots; POST /graphql", Unnamed},
		{"a GET outside any tool", "GET /slots", Unnamed},
		{"a write tool's check", "book; GET /slots", NoRead},
		{"a read tool's DELETE", "slots; DELETE /hold", NoRead},
		{"a GET that a rule names as a write", "slots; GET /sms", NoRead},
		{"a GraphQL mutation, whatever the rules say", `slots; POST /search {"query":"mutation{hold}"}`, NoRead},
		{"a tool with no effect", "log; GET /slots", NoRead},
		{"a login", "slots; POST /token grant_type=password", Login},
		{"after a write", "book; slots; GET /slots", AfterWrite},
		{"after its own tool's write", "slots; PUT /hold; GET /slots", AfterWrite},
		{"after a write that was refused", "refused; slots; GET /slots", None},
		{"beside a write that has sent nothing yet", "slots+book; GET /slots", None},
		{"a call", "slots", Unreachable},
	} {
		take := takeOf(row.take)
		if got := Object(rules.For(take), take, take.Steps[len(take.Steps)-1]); got != row.want {
			t.Errorf("%s: got the objection %d, want %d", row.why, got, row.want)
		}
	}
}
