package wire

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/internal/rawjson"
	"github.com/retake/retake/suite/trace"
)

func newLog() *Log { return &Log{Trace: &trace.Trace{}} }

// exchange logs a request with its answer, and returns the request as the log expanded it.
func exchange(t *testing.T, l *Log, p *Protocol, request, answer string) *Conversation {
	t.Helper()
	c, transport := parse(t, p, load(t, p).path, request)
	x, err := l.Open(p, c.Request, transport)
	want(t, "error from Open", err, nil)
	_, _, err = l.Close(x, trace.Model{Answer: trace.JSON(answer)})
	want(t, "error from Close", err, nil)
	return x.Conversation
}

// steps writes a line for each step: its thread, its turn, its parent, and what happened.
func steps(l *Log) string {
	var text string
	for _, s := range l.Finish().Steps {
		what := ""
		if s.Call != nil {
			what = spelled(*s.Call)
		} else {
			what = "says " + s.Model.Text
		}
		text += fmt.Sprintf("%d %d %d %s\n", s.Thread, s.Turn, s.Parent, strings.TrimSpace(what))
	}
	return text
}

func reply(id, text string) string {
	return `{"id":"` + id + `","output":[{"type":"message","id":"msg_` + id + `","role":"assistant","content":[{"type":"output_text","text":"` + text + `"}]}]}`
}

func TestLogGivesEachCallItsResult(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		l := newLog()
		c := exchange(t, l, f.Protocol, f.request, f.answer)
		want(t, "open calls", len(l.Pending()), 2)
		_, answer := assembled(t, f.Protocol, f.answer)
		var calls []*trace.Call
		for _, call := range answer.Calls {
			call.Result = &trace.Result{Content: trace.String("did " + call.Tool)}
			calls = append(calls, &call)
		}
		_, body := f.EncodeRequest(f.Continue(c.Request, answer, calls), Transport{})
		exchange(t, l, f.Protocol, string(body), f.answer)
		want(t, "steps", steps(l), `1 1 0 says Booking Tromsø 雪.
1 1 1 tide{"port":"Tromsø 雪"}=did tide
1 1 1 book{"order":7300000000000000001}=did book
1 1 0 says Booking Tromsø 雪.
1 1 4 tide{"port":"Tromsø 雪"}
1 1 4 book{"order":7300000000000000001}
`)
	})
}

func TestLogFindsSubAgentsAndTurns(t *testing.T) {
	const ask, call = `{"role":"user","content":"Plan"}`, `{"type":"function_call","call_id":"c","name":"research","arguments":"{\"topic\":\"ferries\"}"}`
	const history = ask + `,` + call + `,{"type":"function_call_output","call_id":"c","output":"two"}`
	l := newLog()
	exchange(t, l, &responses, `{"input":[`+ask+`]}`, `{"output":[`+call+`]}`)
	exchange(t, l, &responses, `{"instructions":"Research.","input":"ferries"}`, reply("r2", "two"))
	exchange(t, l, &responses, `{"input":[`+history+`]}`, reply("r3", "Two ferries."))
	exchange(t, l, &responses, `{"instructions":"Give a title.","input":"Plan"}`, reply("r4", "Ferries"))
	exchange(t, l, &responses, `{"previous_response_id":"r3","input":"Thanks"}`, reply("r5", "Bye."))
	want(t, "steps", steps(l), `1 1 0 says
1 1 1 research{"topic":"ferries"}=two
2 1 2 says two
1 1 0 says Two ferries.
3 1 0 says Ferries
1 2 0 says Bye.
`)
}

func TestEachChainContinuesItsOwnHistory(t *testing.T) {
	for _, row := range []struct{ first, next string }{
		{``, `"previous_response_id":"%s",`},
		{`"conversation":"conv_%s",`, `"conversation":{"id":"conv_%s"},`},
	} {
		l := newLog()
		link := func(format, city string) string { return strings.ReplaceAll(format, "%s", city) }
		for _, city := range []string{"Ghent", "Turin"} {
			l.Observe(http.MethodPost, "/v1/conversations", []byte("{}"), []byte(`{"id":"conv_`+city+`"}`))
			exchange(t, l, &responses, `{`+link(row.first, city)+`"input":"Book `+city+`"}`, reply(city, city+"?"))
		}
		for _, city := range []string{"Ghent", "Turin"} {
			c := exchange(t, l, &responses, `{`+link(row.next, city)+`"input":"yes"}`, reply(city+"2", "Done."))
			_, body := responses.EncodeRequest(c.Request, Transport{})
			wantJSON(t, "the request for a provider that holds nothing", body, `{"input":[{"role":"user","content":"Book `+city+`"},
				{"type":"message","role":"assistant","content":[{"type":"output_text","text":"`+city+`?"}]},{"role":"user","content":"yes"}]}`)
		}
	}
}

func TestAnthropicThreadEqualsItsWholeHistory(t *testing.T) {
	const head, hi, yes = `{"system":"Be brief.","tools":[{"name":"f"}],`, `{"role":"user","content":"hi"}`, `{"role":"user","content":"yes"}`
	l := newLog()
	exchange(t, l, &anthropic, head+`"thread":{"type":"create"},"messages":[`+hi+`]}`, `{"id":"m1","content":[{"type":"text","text":"Go?"}]}`)
	c := exchange(t, l, &anthropic, `{"thread":{"type":"continue","previous_message_id":"m1"},"messages":[`+yes+`]}`, `{"id":"m2","content":[]}`)
	whole, _ := parse(t, &anthropic, "", head+`"messages":[`+hi+`,{"role":"assistant","content":"Go?"},`+yes+`]}`)
	wantEqual(t, "the second request", c, whole, true)
}

func TestHistoryFromOutsideTheRunIsAnError(t *testing.T) {
	c, transport := parse(t, &responses, "", `{"previous_response_id":"resp_old","input":"yes"}`)
	_, err := newLog().Open(&responses, c.Request, transport)
	want(t, "unknown history", errors.Is(err, ErrUnknownHistory), true)
}

func TestItemsPutIntoAConversationJoinItsHistory(t *testing.T) {
	l := newLog()
	l.Observe(http.MethodPost, "/v1/conversations", []byte(`{"items":[{"role":"user","content":"a"}]}`), []byte(`{"id":"conv_1"}`))
	exchange(t, l, &responses, `{"conversation":"conv_1","input":"b"}`, reply("r1", "c"))
	l.Observe(http.MethodPost, "/v1/conversations/conv_1/items", []byte(`{"items":[{"role":"user","content":"d"}]}`), nil)
	c := exchange(t, l, &responses, `{"conversation":"conv_1","input":"e"}`, reply("r2", "f"))
	want(t, "turns", fmt.Sprintf("%q", c.UserTurns()), `["a\nb" "d\ne"]`)
}

func TestRebuiltHistoryNamesNothingThatOnlyTheProviderHas(t *testing.T) {
	const call = `{"type":"function_call","id":"fc_1","status":"completed","call_id":"c","name":"f","arguments":"{}"}`
	const result = `{"type":"function_call_output","call_id":"c","output":"ok"}`
	refer := func(id string) string { return `{"type":"item_reference","id":"` + id + `"},` }
	for reasoning, ids := range map[string]string{``: `[]`, `,"encrypted_content":"e"`: `["rs_1","ws_1"]`} {
		for _, next := range []string{
			`{"previous_response_id":"r1","input":[` + result + `]}`,
			`{"input":[{"role":"user","content":"hi"},` + refer("rs_1") + refer("ws_1") + refer("fc_1") + result + `]}`,
			`{"input":[{"role":"user","content":"hi"},` + refer("rs_1") + refer("ws_1") + call + `,` + result + `]}`,
		} {
			l := newLog()
			exchange(t, l, &responses, `{"input":"hi"}`, `{"id":"r1","output":[{"type":"reasoning","id":"rs_1","summary":[]`+reasoning+`},{"type":"web_search_call","id":"ws_1"},`+call+`]}`)
			c := exchange(t, l, &responses, next, reply("r2", "Done."))
			want(t, "ids after "+next, gjson.GetBytes(rawjson.List(c.Request.Messages...), "#.id").Raw, ids)
			want(t, "pairs", history(c), "f{}=ok")
			want(t, "open calls", len(l.Pending()), 0)
		}
	}
}

func TestAResultGoesToTheLatestOfTwoEqualCalls(t *testing.T) {
	const (
		call   = `{"role":"assistant","tool_calls":[{"id":"x","function":{"name":"f","arguments":"{}"}}]}`
		first  = `{"role":"user","content":"a"}`
		second = first + "," + call + `,{"role":"user","content":"b"}`
		third  = second + "," + call + `,{"role":"tool","tool_call_id":"x","content":"r"}`
		done   = `{"role":"assistant","content":"done"}`
	)
	l := newLog()
	for _, turn := range [][2]string{{first, call}, {second, call}, {third, done}, {third + "," + done + "," + first, done}} {
		exchange(t, l, &chat, `{"messages":[`+turn[0]+`]}`, `{"choices":[{"message":`+turn[1]+`}]}`)
	}
	want(t, "the first call has a result", l.Trace.Step(2).Call.Result != nil, false)
	want(t, "the second call has a result", l.Trace.Step(4).Call.Result != nil, true)
}

func TestAConversationFromOutsideTheRunIsNotTakenForEmpty(t *testing.T) {
	c, transport := parse(t, &responses, "/responses", `{"conversation":"conv_1","input":"yes"}`)
	_, err := newLog().Open(&responses, c.Request, transport)
	want(t, "unknown history", errors.Is(err, ErrUnknownHistory), true)
}
