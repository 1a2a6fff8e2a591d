package importer

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

type attrs = map[string]any

// flatSpan runs from second start to second end; extra is more members of the span.
func flatSpan(id, parent string, start, end int, a attrs, extra ...string) string {
	data, _ := json.Marshal(a)
	return fmt.Sprintf(`{"trace_id":"t","span_id":%q,"parent_span_id":%q,"name":"s","start_time":%d,"end_time":%d,"attributes":%s%s}`+"\n",
		id, parent, 1772359200+start, 1772359200+end, data, strings.Join(append([]string{""}, extra...), ","))
}

func chatAttrs(input, output string) attrs {
	return attrs{"gen_ai.operation.name": "chat", "gen_ai.input.messages": input, "gen_ai.output.messages": output}
}

func toolAttrs(currency string, result any) attrs {
	return attrs{"gen_ai.tool.name": "rate", "gen_ai.tool.call.arguments": `{"cur":"` + currency + `"}`, "gen_ai.tool.call.result": result}
}

func TestAMissingOrCutResultIsNamedWithSpanAndField(t *testing.T) {
	asks := flatSpan("m1", "", 0, 1, chatAttrs(listOf(user), listOf(calling("NOK"))))
	goesOn := func(result string) string {
		return flatSpan("m2", "", 3, 4, chatAttrs(listOf(user, calling("NOK"), giving(result)), listOf(thanks)))
	}
	ran := func(result any, extra ...string) string {
		return flatSpan("t1", "", 1, 2, toolAttrs("NOK", result), extra...)
	}
	const cut = "span t1 (s), gen_ai.tool.call.result: the result is cut short"
	for name, c := range map[string]struct{ text, result, gap string }{
		"only the tool's span has it": {asks + ran("11"), "11", ""},
		"empty":                       {asks + ran(""), "", ""},
		"text that starts like JSON":  {asks + ran("[note] 11"), "[note] 11", ""},
		"the model's view wins":       {asks + ran(`{"rate":11}`) + goesOn("11"), "11", ""},
		"cut, but whole later":        {asks + ran(`{"rate":"1`) + goesOn("11"), "11", ""},
		"cut in a string":             {asks + ran(`{"rate":"1`), "", cut},
		"cut with a mark":             {asks + ran("eleven and...[truncated 900 chars]"), "", cut},
		"cut at a round length":       {asks + ran(strings.Repeat("é", 1024)), "", cut},
		"cut in the history":          {asks + goesOn(`{\"rate\":\"1`), "", "span m2 (s), gen_ai.input.messages: the result is cut short"},
		"dropped":                     {asks + ran(nil, `"droppedAttributesCount":6`), "", "span t1 (s) has no gen_ai.tool.call.result: its exporter dropped 6 attributes or events"},
		"failed":                      {asks + ran(nil, `"status":{"code":2,"message":"timeout"}`), "", "span t1 (s) has no gen_ai.tool.call.result: timeout"},
		"never ran":                   {asks, "", "span m1 (s) makes the call, and no tool's span or tool message holds its result"},
		"masked":                      {asks + ran("__REDACTED__"), "", "span t1 (s), gen_ai.tool.call.result: the result is hidden by the tracer"},
	} {
		t.Run(name, func(t *testing.T) {
			got := one(t, c.text)
			gap, result := got.Gap("result", 2), got.Step(2).Call.Result
			if c.gap == "" && (gap != nil || result == nil || result.Text() != c.result) || c.gap != "" && (gap == nil || gap.Detail != c.gap || result != nil) {
				t.Errorf("want the result %q and the gap %q, got\n%s", c.result, c.gap, outline(got))
			}
		})
	}
}

func TestCutMessagesAreNamedAndNeverTakenForText(t *testing.T) {
	same(t, story(one(t, flatSpan("m1", "", 0, 1, chatAttrs(listOf(user)[:20], listOf(calling("NOK"))))+
		flatSpan("m2", "", 2, 3, chatAttrs(listOf(user, calling("NOK"), giving("11")), listOf(thanks)[:25])))), `
input: 
1 turn 1 thread 1: model, 0 messages
2 turn 1 thread 1 in 1: rate {"cur":"NOK"} -> 11
lacks text: span m2 (s), gen_ai.output.messages: the answer is cut short
lacks text at 1: span m1 (s), gen_ai.input.messages: the request is cut short`)
}

func TestParallelSubAgentsStayInsideTheirOwnCalls(t *testing.T) {
	inner := func(id, parent, text string) string {
		return flatSpan(id, parent, 2, 3, chatAttrs(`[{"role":"user","content":"Look it up."}]`, text))
	}
	same(t, story(one(t, flatSpan("m1", "", 0, 1, chatAttrs(listOf(user), listOf(calling("NOK", "PLN"))))+
		flatSpan("t2", "", 1, 4, toolAttrs("PLN", "4"))+flatSpan("t1", "", 1, 5, toolAttrs("NOK", "11"))+
		flatSpan("again", "t1", 1, 5, toolAttrs("NOK", "11"))+flatSpan("t1", "", 1, 5, toolAttrs("NOK", "11"))+
		inner("a", "t2", "four")+inner("b", "again", "eleven"))), `
input: Rates?
1 turn 1 thread 1: model, 1 messages
2 turn 1 thread 1 in 1: rate {"cur":"NOK"} -> 11
3 turn 1 thread 1 in 1: rate {"cur":"PLN"} -> 4
4 turn 1 thread 2 in 3: model, 1 messages: four
5 turn 1 thread 3 in 2: model, 1 messages: eleven`)
}

func TestAFailedRequestThatWasTriedAgainLeavesNoStep(t *testing.T) {
	failed := flatSpan("m1", "", 0, 1, chatAttrs(listOf(user), ""), `"status":{"code":"STATUS_CODE_ERROR","message":"429"}`)
	same(t, story(one(t, failed+flatSpan("m2", "", 2, 3, chatAttrs(listOf(user), listOf(thanks))))), "input: Rates?\n1 turn 1 thread 1: model, 1 messages: Done.")
	same(t, tally(all(failed, Options{})), "1 in:1 t: it holds only failed model requests, so there is nothing to replay; the last: span m1 (s): 429")
}

func TestSpansWithoutContentAreRefusedWithTheCause(t *testing.T) {
	same(t, tally(all(flatSpan("m1", "m1", 0, 1, attrs{"gen_ai.operation.name": "chat"}), Options{})),
		"1 in:1 t: there is nothing to replay: span m1 (s) holds no messages (gen_ai.input.messages); have the tracer capture their content")
}

func TestToolSpansAloneGiveCallsAndSayThatTheyCannotBeReplayed(t *testing.T) {
	same(t, story(one(t, flatSpan("a", "", 0, 9, attrs{"openinference.span.kind": "AGENT", "input.value": "Rates?"})+
		flatSpan("t1", "a", 1, 2, toolAttrs("NOK", "11"))+flatSpan("t2", "a", 3, 4, toolAttrs("NOK", "12")))), `
input: Rates?
1 turn 1 thread 1: rate {"cur":"NOK"} -> 11
2 turn 1 thread 1: rate {"cur":"NOK"} -> 12
lacks text: it holds tool calls but no model request with its messages, so it can be shown and compared, but not replayed`)
}

func TestARunWithASpanOnATornLineIsRefused(t *testing.T) {
	whole := flatSpan("m1", "", 0, 1, chatAttrs(listOf(user), listOf(thanks)))
	same(t, tally(all(whole+whole[:60]+"\n"+strings.Replace(whole, `"t"`, `"u"`, 1), Options{})), `
0 in:2: the JSON is cut short; export it again
1 in:1 t: a part of it is on line 2, which cannot be read; export it again
2 in:3 u: 1 steps`)
}

func TestATIFSubAgentsRunInsideTheirCalls(t *testing.T) {
	same(t, story(one(t, `{"schema_version":"ATIF-v1.7","steps":[
 {"step_id":1,"source":"agent","message":"Earlier.","is_copied_context":true},{"step_id":2,"source":"user","message":"Rates?"},
 {"step_id":3,"source":"agent","message":"","tool_calls":[{"tool_call_id":"a","function_name":"ask","arguments":{}},{"tool_call_id":"b","function_name":"log","arguments":{}}],
  "observation":{"results":[{"source_call_id":"a","content":"11","subagent_trajectory_ref":[{"trajectory_id":"sub"}]}]}}],
 "subagent_trajectories":[{"trajectory_id":"sub","steps":[{"source":"user","message":"NOK"},{"source":"agent","message":"11"}]}]}`)), `
input: Rates?
1 turn 1 thread 1: model, 2 messages
2 turn 1 thread 1 in 1: ask {} -> 11
3 turn 1 thread 1 in 1: log {}
4 turn 1 thread 2 in 2: model, 1 messages: 11
lacks result at 3: ATIF step 3 has no observation for the call b`)
}

func TestEverySpellingOfATimeIsTheSameInstant(t *testing.T) {
	for _, text := range []string{
		`"2026-03-01T10:00:00.5Z"`, `"2026-03-01T11:00:00.500+01:00"`, `"2026-03-01T11:00:00.5+0100"`, `"2026-03-01 10:00:00.500000"`,
		`"2026-03-01 10:00:00.5+00"`, `"2026-03-01 10:00:00.5 +0000 UTC"`, `1772359200.5`, `1772359200500`, `1772359200500000`, `"1772359200500000000"`,
	} {
		if got := parseTime(gjson.Parse(text)); got.Round(time.Microsecond) != time.Unix(1772359200, 5e8).UTC() {
			t.Errorf("%s is %v", text, got)
		}
	}
}

func TestAToolWithoutANameStillGivesATraceThatReadsBack(t *testing.T) {
	nameless := strings.Replace(flatSpan("t1", "", 1, 2, attrs{"openinference.span.kind": "TOOL"}), `"name":"s",`, "", 1)
	same(t, callsOf(one(t, nameless), "?"), "unnamed?")
}
