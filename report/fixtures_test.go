package report

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/retake/retake/runner/diff"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite/trace"
)

var update = flag.Bool("update", false, "write the golden files anew")

func golden(t *testing.T, name string, got []byte) {
	t.Helper()
	path := filepath.Join("testdata", name)
	if *update {
		if err := trace.ReplaceFile(path, got); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if d := cmp.Diff(strings.ReplaceAll(string(want), "\r\n", "\n"), string(got)); d != "" {
		t.Errorf("%s differs (-want +got); -update writes it anew:\n%s", path, d)
	}
}

// program finds the first of several programs, or skips the test.
func program(t *testing.T, names ...string) string {
	t.Helper()
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	if os.Getenv("RETAKE_TEST_ALL") == "1" {
		t.Fatalf("%s is not installed", names[0])
	}
	t.Skipf("%s is not installed", names[0])
	return ""
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func call(tool, args, result string) trace.Decision {
	d := trace.Decision{Kind: trace.KindCall, Tool: tool, Args: trace.Canonical(trace.JSON(args)), Effect: trace.EffectWrite, Result: &trace.Result{Content: trace.String(result)}}
	if strings.HasPrefix(tool, "search_") || strings.HasPrefix(tool, "get_") {
		d.Effect = trace.EffectRead
	}
	d.Key = tool + string(d.Args)
	return d
}

func reply(text string) trace.Decision {
	return trace.Decision{Kind: trace.KindReply, Text: text, Key: text}
}

func from(origin trace.From, d trace.Decision) trace.Decision {
	d.Result.From = origin
	return d
}

func steps(list ...trace.Decision) []trace.Decision {
	for i := range list {
		list[i].Step, list[i].Batch, list[i].Thread, list[i].Turn = 2*i+2, i, 1, max(1, list[i].Turn)
	}
	return list
}

// aligned gives a case the diff of two runs. Writes that differ gate where it has regressed.
func aligned(c verdict.Case, old, new []trace.Decision) verdict.Case {
	c.Diff = diff.Align(old, new)
	c.Divergence = 1 + slices.IndexFunc(c.Diff, func(l diff.Line) bool { return l.Op != diff.Same })
	for i, l := range c.Diff {
		if l.Op != diff.Same && subject(l).Effect == trace.EffectWrite && c.Outcome == verdict.Regressed {
			c.Gating = append(c.Gating, i+1)
		}
	}
	return c
}

func decided(cases ...verdict.Case) *verdict.Result {
	r := &verdict.Result{Suite: "retake.yaml", Network: "sealed", Millis: 41_250, Started: time.Date(2027, 3, 1, 9, 30, 0, 0, time.UTC), Cases: cases}
	r.Decide()
	return r
}

func baseline(name string, outcome verdict.Outcome, reason string) verdict.Case {
	return verdict.Case{
		Name: name, Kind: "baseline", Outcome: outcome, Reason: reason, Trace: "traces/" + name + ".jsonl", Line: 12, Millis: 84,
		Takes:  verdict.Tally{Held: 1, Of: 1},
		Models: []verdict.ModelUse{{Served: "gpt-4o-2024-08-06", Recorded: "gpt-4o-2024-08-06"}},
		Tools:  []verdict.ToolUse{{Tool: "search_flights", Handling: verdict.Replayed, Calls: 1}},
		Cost:   verdict.Cost{Take: verdict.Size{Requests: 3, Tokens: 4200}, Recording: verdict.Size{Requests: 3, Tokens: 4200}},
	}
}

func promptEdit() *diff.Context {
	const prompt = "You book flights for travellers.\nSearch before you book.\n%s\nConfirm the flight number in your reply."
	return &diff.Context{Instructions: diff.Text(
		fmt.Sprintf(prompt, "Book the cheapest flight that meets every condition of the traveller."),
		fmt.Sprintf(prompt, "Book the cheapest flight that has a free seat."))}
}

func live(c verdict.Case, takes int) verdict.Case {
	c.Touched, c.Context, c.Millis = true, promptEdit(), int64(1900*takes)
	c.Cost.Requests, c.Cost.Tokens, c.Cost.Take.Tokens = 3*takes, trace.Usage{Input: 4100 * takes, Output: 300 * takes}, 4400
	return c
}

// regression is a run in which an edited prompt fixes one case and breaks another.
func regression() *verdict.Result {
	search := call("search_flights", `{"to":"BOS","date":"2027-03-02"}`, `[{"flight":"B6 416","lands":"08:10","usd":212},{"flight":"DL 88","lands":"11:45","usd":189}]`)
	redEye := aligned(live(baseline("red-eye-to-boston", verdict.Regressed, "book_flight was called with another flight"), 16),
		steps(search, call("book_flight", `{"flight":"B6 416","seats":1}`, `{"booking":"K7Q2"}`), reply("You are on B6 416, which lands at 08:10.")),
		steps(search, from(trace.FromStandIn, call("book_flight", `{"flight":"DL 88","seats":1}`, `{"booking":"K7Q2"}`)), reply("You are on DL 88, which lands at 11:45.")))
	redEye.Input, redEye.Takes, redEye.BaseTakes = "Cheapest flight to Boston that lands before 9:00", verdict.Tally{Of: 8}, &verdict.Tally{Held: 8, Of: 8}
	redEye.Tools = append(redEye.Tools, verdict.ToolUse{Tool: "book_flight", Handling: verdict.StoodIn, Calls: 1})

	soldOut := aligned(live(baseline("sold-out-to-denver", verdict.Fixed, "it now meets its expectations"), 3),
		steps(call("book_flight", `{"flight":"UA 19"}`, "Error: sold out")), steps(from(trace.FromStub, call("book_flight", `{"flight":"UA 212"}`, "ok"))))
	soldOut.Kind, soldOut.Takes, soldOut.Link = "failure", verdict.Tally{Held: 3, Of: 3}, "https://tracker.test/issues/41"
	soldOut.Checks = []verdict.Check{{Text: "calls book_flight with flight: UA 212", Met: true}}

	refund := baseline("double-refund", verdict.Failing, "it still refunds twice")
	refund.Kind, refund.Takes.Held, refund.Note = "failure", 0, "Seen in production after a timeout."
	refund.Checks = []verdict.Check{{Text: "calls refund once", Detail: "it was called 2 times"}}

	window := aligned(live(baseline("window-seat", verdict.Changed, "one more read; the writes are the same"), 1),
		steps(search, reply("Seat 14A is yours.")), steps(search, from(trace.FromMiss, call("get_seat_map", `{"flight":"B6 416"}`, "not recorded")), reply("Seat 14A is yours.")))
	r := decided(baseline("one-way-to-austin", verdict.Same, ""), redEye, window, baseline("family-of-four", verdict.Same, ""), soldOut, refund)
	r.Base, r.Commit = "main", "4f2a9c1e0b7d4f2a9c1e0b7d4f2a9c1e0b7d4f2a"
	return r
}

// noModel is an edited prompt on a machine with no key.
func noModel() *verdict.Result {
	var cases []verdict.Case
	for _, name := range []string{"one-way", "return", "two seats", "refund"} {
		c := baseline(name, verdict.Inconclusive, "the request differs from the recording, and there is no live model")
		c.Touched, c.Context, c.Takes, c.Models, c.Tools, c.Cost = true, promptEdit(), verdict.Tally{}, nil, nil, verdict.Cost{}
		c.Next = `set OPENAI_API_KEY, then run "retake run"`
		cases = append(cases, c)
	}
	r := decided(cases...)
	r.Suite, r.Flags, r.Network = "agents/booking/retake.yaml", "-c agents/booking/retake.yaml", "best effort"
	return r
}

// doubtful is green, with everything that should make a reviewer look twice.
func doubtful() *verdict.Result {
	suspect := live(baseline("late-change", verdict.Changed, "the takes ran out with the candidate behind"), 20)
	suspect.Suspect, suspect.Takes, suspect.BaseTakes = true, verdict.Tally{Held: 6, Of: 10}, &verdict.Tally{Held: 9, Of: 10}
	suspect.Context = &diff.Context{
		Model:  &diff.Field{Path: "model", Old: trace.String("gpt-4o"), New: trace.String("gpt-5")},
		Params: diff.Fields(trace.JSON(`{"temperature":0.2}`), trace.JSON(`{}`)),
		Tools:  []diff.ToolChange{{Op: diff.Added, Name: "upgrade"}, {Op: diff.Changed, Name: "refund", Fields: diff.Fields(trace.JSON(`{"description":"Refund a booking"}`), trace.JSON(`{"description":"Refund any booking"}`))}},
	}
	suspect.Models[0].Served = "gpt-5-2025-08-07"
	chat := aligned(live(baseline("baggage-question", verdict.Changed, "the reply differs"), 1), steps(reply("One bag is free.")), steps(reply("Two bags are free.")))
	chat.Unchecked = true
	clock := call("get_time", `{}`, "09:00")
	local := call("get_time", `{}`, "09:00")
	local.Result.Local = trace.String("17:42")
	flaky := aligned(baseline("next-flight", verdict.Changed, "the base fails in the same way"), steps(clock), steps(local))
	flaky.Mark, flaky.Takes, flaky.BaseTakes = "flaky", verdict.Tally{Held: 2, Of: 4}, &verdict.Tally{Held: 2, Of: 4}
	flaky.Tools = []verdict.ToolUse{{Tool: "get_time", Handling: verdict.Replaced, Calls: 1}, {Tool: "localhost:5432", Handling: verdict.Live, Calls: 2}}
	flaky.Cost.Saved = 6
	r := decided(suspect, chat, flaky)
	r.Warnings = []string{"The model and the instructions changed together."}
	r.SuiteChanges = []verdict.SuiteChange{
		{Kind: "trace", Case: "refund", Text: "its trace was recorded again", Diff: diff.Align(steps(call("refund", `{"usd":30}`, "ok")), steps(call("refund", `{"usd":300}`, "ok")))},
		{Kind: "loosened", Text: "book_flight now ignores flight"},
		{Kind: "removed", Case: "red-eye-to-boston", Text: "the case is gone"},
	}
	return r
}

// crowd has n cases. Of each ten, three skip one call, one breaks in a way of its own, and the rest change.
func crowd(n int) *verdict.Result {
	var cases []verdict.Case
	policy, refund := call("check_policy", `{}`, "ok"), call("refund", `{"usd":30}`, "ok")
	for i := range n {
		name, text := fmt.Sprintf("refund-%04d", i), strings.Repeat("Refunded 🎉 ```code``` ", 20)
		switch i % 10 {
		case 1, 4, 7:
			cases = append(cases, aligned(live(baseline(name, verdict.Regressed, "check_policy is no longer called"), 1), steps(policy, refund), steps(refund)))
		case 9:
			cases = append(cases, aligned(live(baseline(name, verdict.Regressed, "a write was added"), 1), steps(refund), steps(refund, call(fmt.Sprint("tool_", i), `{}`, "ok"))))
		default:
			cases = append(cases, aligned(live(baseline(name, verdict.Changed, "the reply differs"), 1), steps(reply(text+"now")), steps(reply(text+"soon"))))
		}
	}
	return decided(cases...)
}

// everywhere puts text into each field of a result that holds any.
func everywhere(text string) *verdict.Result {
	args := func(value string) string {
		return "{" + string(trace.String(text)) + ":" + string(trace.String(value)) + "}"
	}
	context := func() *diff.Context {
		field := diff.Field{Path: text, Old: trace.String("a"), New: trace.String(text)}
		return &diff.Context{
			Model: &field, Params: []diff.Field{field}, Unknown: []string{text}, Tools: []diff.ToolChange{{Op: diff.Added, Name: text}},
			Instructions: diff.Text(text+"\na", text+"\n"+text), History: diff.Text("", text),
		}
	}
	var cases []verdict.Case
	for i, outcome := range slices.Repeat([]verdict.Outcome{verdict.Regressed, verdict.Inconclusive, verdict.Fixed, verdict.Failing, verdict.Changed, verdict.Same}, 3) {
		c := aligned(verdict.Case{
			Name: text, Kind: "baseline", Outcome: outcome, Reason: text, Next: text, Trace: text, Note: text, Link: text, Mark: text, Input: text,
			Output: text, Cause: text, Notes: []string{text}, Checks: []verdict.Check{{Text: text, Detail: text}}, Touched: true,
			Models: []verdict.ModelUse{{Served: text, Recorded: text + "2"}}, Tools: []verdict.ToolUse{{Tool: text, Handling: verdict.Handling(text), Calls: 1}},
		}, steps(call(text, `{}`, text), call(text, args("a"), text), reply("a")), steps(call(text, `{}`, text), call(text, args(text), text), reply(text)))
		if i < 12 {
			c.Context = context()
		}
		cases = append(cases, c)
	}
	r := decided(cases...)
	r.Reason, r.Suite, r.Flags, r.Base, r.Commit, r.Warnings = text, text, "-c "+text, text, text, []string{text}
	r.SuiteChanges = []verdict.SuiteChange{{Kind: text, Case: text, Text: text, Diff: cases[0].Diff}}
	return r
}
