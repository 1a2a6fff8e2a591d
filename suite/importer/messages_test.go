package importer

import (
	"slices"
	"strings"
	"testing"

	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

func TestAMessageListGivesAStepPerAnswerAndCall(t *testing.T) {
	got := one(t, `{"model":"gpt-4o","messages":[{"role":"system","content":"Be brief."},{"role":"user","content":"Tide in Cork?"},
 {"role":"assistant","tool_calls":[{"id":"a","type":"function","function":{"name":"tide","arguments":"{\"port\":\"Cork\"}"}}]},
 {"role":"tool","tool_call_id":"a","content":""},{"role":"assistant","content":"No data."},{"role":"user","content":"Bye"}]}`)
	same(t, outline(got), `
input: Tide in Cork? | Bye
1 turn 1 thread 1: model, 2 messages
2 turn 1 thread 1 in 1: tide {"port":"Cork"} -> 
3 turn 1 thread 1: model, 4 messages: No data.
lacks revision
lacks tools
lacks parameters`)
}

const (
	user   = `{"role":"user","content":"Rates?"}`
	thanks = `{"role":"assistant","content":"Done."}`
)

func calling(calls ...string) string {
	var items []string
	for _, currency := range calls {
		items = append(items, `{"id":"rate:0","type":"function","function":{"name":"rate","arguments":{"cur":"`+currency+`"}}}`)
	}
	return `{"role":"assistant","tool_calls":[` + strings.Join(items, ",") + `]}`
}

func giving(result string) string {
	return `{"role":"tool","tool_call_id":"rate:0","content":"` + result + `"}`
}

func listOf(messages ...string) string { return "[" + strings.Join(messages, ",") + "]" }

// story is outline without what every bare list lacks.
func story(t *trace.Trace) string {
	t.Lacks = slices.DeleteFunc(t.Lacks, func(g trace.Gap) bool { return g.What != trace.LacksResult && g.What != trace.LacksText })
	return outline(t)
}

func TestRepeatedIDsKeepTheirOwnResultsUpToTheLastMessage(t *testing.T) {
	same(t, story(one(t, listOf(user, calling("NOK"), giving("11"), calling("PLN", "CHF"), giving("4"), giving("1")))), `
input: Rates?
1 turn 1 thread 1: model, 1 messages
2 turn 1 thread 1 in 1: rate {"cur":"NOK"} -> 11
3 turn 1 thread 1: model, 3 messages
4 turn 1 thread 1 in 3: rate {"cur":"PLN"} -> 4
5 turn 1 thread 1 in 3: rate {"cur":"CHF"} -> 1`)
}

func TestACallWithoutAResultIsNamedAndTakesNoOtherResult(t *testing.T) {
	same(t, story(one(t, listOf(user, calling("NOK"), user, calling("NOK"), giving("11"), thanks))), `
input: Rates? | Rates?
1 turn 1 thread 1: model, 1 messages
2 turn 1 thread 1 in 1: rate {"cur":"NOK"}
3 turn 2 thread 1: model, 3 messages
4 turn 2 thread 1 in 3: rate {"cur":"NOK"} -> 11
5 turn 2 thread 1: model, 5 messages: Done.
lacks result at 2: no message answers the call in message 2`)
}

func TestAResultThatWasNotLoggedIsNoEmptyResult(t *testing.T) {
	for _, message := range []string{`{"role":"tool","tool_call_id":"rate:0"}`, `{"role":"tool","tool_call_id":"rate:0","content":null}`} {
		got := one(t, listOf(user, calling("NOK"), message, thanks))
		if gap := got.Gap(trace.LacksResult, 2); gap == nil || gap.Detail != "message 3 has no content" || got.Step(2).Call.Result != nil {
			t.Errorf("%s gives\n%s", message, outline(got))
		}
	}
}

func TestTheUsersModelAndToolsFillOnlyWhatIsMissing(t *testing.T) {
	o := Options{Model: "mine", Tools: []wire.Tool{{Name: "rate", Schema: trace.JSON(`{"type":"object"}`)}}}
	for text, want := range map[string]string{listOf(user, thanks): "mine rate", fixture(t, "messages-chat.json"): "gpt-4o tide"} {
		got := all(text, o)[0].Trace
		r := got.Steps[0].Model.Request
		if same(t, r.Model+" "+chatShape.protocol().Tools(r)[0].Name, want); got.Gap(trace.LacksModel, 1) != nil || got.Gap(trace.LacksTools, 1) != nil {
			t.Errorf("gaps: %v", got.Lacks)
		}
	}
}
