package accept

import (
	"strings"
	"testing"

	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

func TestAcceptKeepsOnlyTheMarksThatMatter(t *testing.T) {
	for from, want := range map[trace.From]struct{ stays, warned bool }{
		trace.FromRecording: {}, trace.FromSaved: {}, trace.FromLive: {}, trace.FromTool: {}, trace.FromRepeat: {},
		trace.FromEarly:   {stays: true},
		trace.FromStandIn: {true, true}, trace.FromStub: {true, true}, trace.FromNearest: {true, true}, trace.FromMiss: {true, true},
	} {
		model := &trace.Model{From: trace.FromLive}
		result := &trace.Result{From: from, Like: 7}
		request := &trace.HTTP{Method: "POST", URL: "https://shop.test/orders?n=1", From: from, Like: 7}
		rpc := &trace.RPC{Method: trace.ToolsCall, Params: trace.JSON(`{"name":"pay"}`), From: from, Like: 7}
		warnings := clearMarks(&trace.Trace{Steps: []*trace.Step{
			{Model: model}, {Call: &trace.Call{Tool: "book", Result: result}}, {Call: &trace.Call{Tool: "open"}}, {HTTP: request}, {RPC: rpc},
		}})
		mark, like := trace.From(""), 0
		if want.stays {
			mark, like = from, 7
		}
		if model.From != "" || result.From != mark || request.From != mark || rpc.From != mark || result.Like != like || request.Like != like || rpc.Like != like {
			t.Errorf("%s: got %+v, %+v and %+v, want the mark %q", from, result, request, rpc, mark)
		}
		for _, subject := range []string{"of book is", "of POST https://shop.test/orders is", "of pay is"} {
			if strings.Contains(strings.Join(warnings, "\n"), subject) != want.warned {
				t.Errorf("%s: got the warnings %q", from, warnings)
			}
		}
	}
}

func TestAcceptTakesTheJudgesWord(t *testing.T) {
	c := &suite.Case{Expect: []suite.Expectation{{Judge: "it is polite", Line: 9}}}
	for _, met := range []bool{true, false} {
		judged := &verdict.Case{Checks: []verdict.Check{{Text: c.Expect[0].String(), Met: met}}}
		if broken := brokenExpectation(&suite.Suite{}, c, judged, &trace.Trace{}); (broken == nil) != met {
			t.Errorf("the judge said %v, and accept found %+v", met, broken)
		}
	}
}
