package verdict_test

import (
	"strings"
	"testing"

	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

// runWithRequests reads steps separated by spaces: a tool's name, "GET" or "POST" for a request outside any call, or
// ">GET" for one inside the last call.
func runWithRequests(text string) *trace.Trace {
	t := &trace.Trace{}
	call := 0
	for word := range strings.FieldsSeq(text) {
		step := trace.Step{Turn: 1}
		method, inCall := strings.CutPrefix(word, ">")
		if inCall {
			step.Thread = 1
			step.Parent = call
		}
		if method == "GET" || method == "POST" {
			step.HTTP = &trace.HTTP{Method: method, URL: "https://service.test/" + method, Status: 200}
			t.Add(step)
			continue
		}
		model := t.Add(trace.Step{Turn: 1, Thread: 1, Model: &trace.Model{}})
		made := &trace.Call{Tool: word, Args: trace.JSON("{}"), Result: &trace.Result{Content: trace.String("ok")}}
		call = t.Add(trace.Step{Turn: 1, Thread: 1, Parent: model.N, Call: made}).N
	}
	return t
}

func TestABackgroundReadMayComeAtAnyMomentAndMoreOrLessOften(t *testing.T) {
	rules := &trace.Rules{Tools: map[string]trace.ToolRule{
		"find": {Effect: trace.EffectRead}, "list": {Effect: trace.EffectRead},
	}}
	for _, row := range []struct {
		why, recording, take string
		want                 verdict.Outcome
	}{
		{"it comes later", "GET find book", "find book GET", verdict.Same},
		{"a call was open when it was recorded", "list find >GET book", "GET list find book", verdict.Same},
		{"a quicker run ends before the next try", "GET list find >GET book GET", "GET list find book", verdict.Same},
		{"a slower run makes more", "GET list find book", "GET list >GET find book GET", verdict.Same},
		{"it must come", "GET find book", "find book", verdict.Changed},
		{"and be in the recording", "find book", "GET find book", verdict.Changed},
		{"it hides no other change", "GET list find", "GET find list GET", verdict.Changed},
		{"a read that only a tool sends is counted", "find >GET", "find >GET >GET", verdict.Changed},
		{"and so is a write", "POST find", "POST find POST", verdict.Regressed},
	} {
		take := &verdict.Take{Trace: runWithRequests(row.take)}
		got := verdict.Judge(rules, &suite.Case{Kind: suite.Baseline}, runWithRequests(row.recording), take).Case
		if got.Outcome != row.want {
			t.Errorf("%s: %s (%s), want %s", row.why, got.Outcome, got.Reason, row.want)
		}
	}
}

func TestAnExactComparisonCountsBackgroundReads(t *testing.T) {
	exact := &suite.Case{Kind: suite.Baseline, Compare: suite.CompareExact}
	take := &verdict.Take{Trace: runWithRequests("GET book GET")}
	if got := verdict.Judge(&trace.Rules{}, exact, runWithRequests("GET book"), take).Case; got.Outcome != verdict.Regressed {
		t.Errorf("got %s (%s)", got.Outcome, got.Reason)
	}
}
