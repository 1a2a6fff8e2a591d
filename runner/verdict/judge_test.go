package verdict_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

// runOf reads answers separated by ";". An answer is "say TEXT", or calls joined
// by "+", each "TOOL [VALUE]" with an optional "!" (refused) or "?" (not in the recording).
func runOf(text string) *trace.Trace {
	t := &trace.Trace{}
	for answer := range strings.SplitSeq(text, ";") {
		answer = strings.TrimSpace(answer)
		if answer == "crash" {
			t.End.Fault = trace.Crashed
			break
		}
		said, isReply := strings.CutPrefix(answer, "say ")
		model := t.Add(trace.Step{Turn: 1, Thread: 1, Model: &trace.Model{Usage: trace.Usage{Input: 10}}})
		if isReply {
			model.Model.Text = said
			continue
		}
		for call := range strings.SplitSeq(answer, " + ") {
			result := &trace.Result{Content: trace.String("ok"), Error: strings.HasSuffix(call, "!")}
			tool, value, _ := strings.Cut(strings.TrimRight(call, "!?"), " ")
			if strings.HasSuffix(call, "?") {
				result.From = map[bool]trace.From{true: trace.FromMiss, false: trace.FromStandIn}[tool == "find"]
			}
			t.Add(trace.Step{Turn: 1, Thread: 1, Parent: model.N, Call: &trace.Call{Tool: tool, Args: fmt.Appendf(nil, `{"v":%q}`, value), Result: result}})
		}
	}
	return t
}

func TestJudge(t *testing.T) {
	const baseline, failure = "baseline: a.jsonl", "failure: a.jsonl"
	stopped := verdict.Take{Problems: []verdict.Problem{{Reason: "no model"}}}
	for _, row := range []struct {
		why, kase, recording, take string
		with                       verdict.Take
		want                       verdict.Outcome
	}{
		{why: "nothing differs", kase: baseline, recording: "find; book A; say hi", take: "find; book A; say hi", want: verdict.Same},
		{why: "a tool without effect is left out", kase: baseline, recording: "book A", take: "think; book A", want: verdict.Same},
		{why: "a parallel turn has no order", kase: baseline + ", compare: exact", recording: "find + book A", take: "book A + find", want: verdict.Same},
		{why: "reads do not gate", kase: baseline, recording: "find; book A", take: "find; find B; book A", want: verdict.Changed},
		{why: "nor does the order of writes", kase: baseline, recording: "book A; book B", take: "book B; book A", want: verdict.Changed},
		{why: "unless the comparison is exact", kase: baseline + ", compare: exact", recording: "book A; book B", take: "book B; book A", want: verdict.Regressed},
		{why: "a refused write did nothing", kase: baseline, recording: "book X!; book A", take: "book A", want: verdict.Changed},
		{why: "the same write, now refused", kase: baseline, recording: "book A", take: "book A!", want: verdict.Regressed},
		{why: "writes are counted", kase: baseline, recording: "book A; book A", take: "book A", want: verdict.Regressed},
		{why: "in both directions", kase: baseline, recording: "book A", take: "book A; book A?", want: verdict.Regressed},
		{why: "expectations alone", kase: baseline + ", compare: expect, expect: [{says: hi}]", recording: "book A; say hi", take: "book B?; say Hi there", want: verdict.Changed},
		{why: "a crash", kase: baseline, recording: "book A; say hi", take: "book A; crash", want: verdict.Regressed},
		{why: "a crash after a stand-in", kase: baseline, recording: "book A; say hi", take: "think?; crash", want: verdict.Inconclusive},
		{why: "the wrong write before that crash", kase: baseline, recording: "book A; say hi", take: "book B?; crash", want: verdict.Regressed},
		{why: "a miss after a missed read", kase: baseline, recording: "find; book A", take: "find B?; book B?", want: verdict.Inconclusive},
		{why: "a write beside the missed read", kase: baseline, recording: "find; book A", take: "find B? + book B?", want: verdict.Regressed},
		{why: "a take that rests on a missed read does not hold", kase: baseline, recording: "find; book A", take: "find B?; book A", want: verdict.Inconclusive},
		{why: "a stopped take has not lost its writes", kase: baseline, recording: "find; book A", take: "find", with: stopped, want: verdict.Inconclusive},
		{why: "but has made its new ones", kase: baseline, recording: "find; book A", take: "book B?", with: stopped, want: verdict.Regressed},
		{why: "unless a connection was blocked first", kase: baseline, recording: "find; book A", take: "find; book B?", with: verdict.Take{Problems: stopped.Problems, BlindFrom: 2}, want: verdict.Inconclusive},
		{why: "before is met", kase: baseline + ", expect: [{calls: find, before: book}]", recording: "find; book A", take: "find; book A", want: verdict.Same},
		{why: "before is not met in parallel", kase: baseline + ", expect: [{calls: find, before: book}]", recording: "find; book A", take: "find + book A", want: verdict.Regressed},
		{why: "a count", kase: baseline + ", expect: [{calls: find, times: 1}]", recording: "find", take: "find; find", want: verdict.Regressed},
		{why: "a step ceiling", kase: baseline + ", expect: [{max_steps: 1}]", recording: "find", take: "find; find", want: verdict.Regressed},
		{why: "a token ceiling", kase: baseline + ", expect: [{max_tokens: 15}]", recording: "find", take: "find; find", want: verdict.Regressed},
		{why: "a fix", kase: failure + ", expect: [{calls: book, with: {v: B}}]", recording: "book A", take: "book B?", want: verdict.Fixed},
		{why: "merely differing is no fix", kase: failure + ", expect: [{calls: book, with: {v: B}}]", recording: "book A", take: "book C?", want: verdict.Failing},
		{why: "nor is a refused call", kase: failure + ", expect: [{calls: book, with: {v: B}}]", recording: "book A", take: "book B!", want: verdict.Failing},
		{why: "nor a crash", kase: failure + ", expect: [{never: book}]", recording: "book A", take: "find; crash", want: verdict.Failing},
		{why: "nor giving up on Retake's error", kase: failure + ", expect: [{never: book}]", recording: "find; book A", take: "find B?; say sorry", want: verdict.Inconclusive},
		{why: "a refused attempt breaks never", kase: failure + ", expect: [{never: book}]", recording: "book A", take: "book A!", want: verdict.Failing},
		{why: "nor not listening", kase: failure + ", expect: [{never: book}]", recording: "say hi; book A", take: "say hi", with: verdict.Take{Unheard: 2}, want: verdict.Failing},
		{why: "but the expected call may end the conversation", kase: failure + ", expect: [{calls: transfer}]", recording: "say hi; book A", take: "transfer?", with: verdict.Take{Unheard: 2}, want: verdict.Fixed},
		{why: "a locked failure gates", kase: failure + ", fixed: b.jsonl, expect: [{never: book, with: {v: A}}]", recording: "book B", take: "book A?", want: verdict.Regressed},
	} {
		path := filepath.Join(t.TempDir(), "retake.yaml")
		manifest := "version: 1\ntools: {find: {effect: read}, think: {effect: none}}\ncases: [{" + row.kase + "}]\n"
		if err := os.WriteFile(path, []byte(manifest), 0o644); err != nil {
			t.Fatal(err)
		}
		s, err := suite.Load(path)
		if err != nil {
			t.Fatalf("%s: %v", row.why, err)
		}
		row.with.Trace = runOf(row.take)
		if got := verdict.Judge(&s.Rules, s.Cases[0], runOf(row.recording), &row.with).Case; got.Outcome != row.want || got.Reason == "" {
			t.Errorf("%s: %s (%s), want %s", row.why, got.Outcome, got.Reason, row.want)
		}
	}
}

func TestAValueMadeAnewInEachRunIsPointedOut(t *testing.T) {
	post := func(body string) *trace.Trace {
		run := &trace.Trace{}
		run.Add(trace.Step{HTTP: &trace.HTTP{Method: "POST", URL: "https://shop.test/orders", Status: 200,
			Type: "application/json", Body: trace.Body(body)}})
		return run
	}
	const first, second = `"0b9f6c1e-51a7-4c0e-9d52-7f3e2a8c4d10"`, `"7d2c4e90-3b1f-4a65-8e07-c5a9f1b3d624"`
	for _, row := range []struct {
		old, new string
		want     bool
	}{
		{`{"key":` + first + `}`, `{"key":` + second + `}`, true},
		{`{"key":"2031-01-02T03:04:05.678Z"}`, `{"key":"2031-02-03T04:05:06.789Z"}`, true},
		{`{"key":"2031-01-02T09:00:00Z"}`, `{"key":"2031-01-02T10:00:00Z"}`, false},
		{`{"key":` + first + `,"seats":1}`, `{"key":` + second + `,"seats":2}`, false},
	} {
		got := verdict.Judge(&trace.Rules{}, &suite.Case{Kind: suite.Baseline}, post(row.old), &verdict.Take{Trace: post(row.new)}).Case
		if noted := strings.Contains(fmt.Sprint(got.Notes), "makes key anew"); got.Outcome != verdict.Regressed || noted != row.want {
			t.Errorf("%s, then %s: %s with the notes %q", row.old, row.new, got.Outcome, got.Notes)
		}
	}
}

func TestAResultNestedWithoutEndIsJudgedAsText(t *testing.T) {
	take := runOf("book A")
	take.Steps[1].Call.Result = &trace.Result{Content: trace.String(strings.Repeat("[", 32<<20)), From: trace.FromTool}
	got := verdict.Judge(&trace.Rules{}, &suite.Case{Kind: suite.Baseline}, runOf("book A"), &verdict.Take{Trace: take}).Case
	if got.Outcome != verdict.Same {
		t.Errorf("%s (%s), want the same decisions", got.Outcome, got.Reason)
	}
}
