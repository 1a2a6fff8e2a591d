package report

import (
	"strings"
	"testing"

	"github.com/retake/retake/runner/diff"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite/trace"
)

// skipped is a baseline whose take no longer makes its one call.
func skipped() verdict.Case {
	call := &trace.Decision{Kind: trace.KindCall, Tool: "refund", Args: trace.JSON(`{}`), Effect: trace.EffectWrite}
	return verdict.Case{Name: "refund", Kind: "baseline", Outcome: verdict.Regressed, Reason: "it no longer calls refund",
		Diff: []diff.Line{{Op: diff.Removed, Old: call}}, Divergence: 1, Gating: []int{1}}
}

func told(t *testing.T, c verdict.Case) string {
	t.Helper()
	var out strings.Builder
	if err := Terminal(&out, &verdict.Result{Verdict: verdict.Fail, Cases: []verdict.Case{c}}, TerminalOptions{}); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestAcceptIsOfferedOnlyWhereItWouldWork(t *testing.T) {
	crashed, broken := skipped(), skipped()
	crashed.Output = "ModuleNotFoundError"
	broken.Checks = []verdict.Check{{Text: "calls refund"}}
	for name, row := range map[string]struct {
		c    verdict.Case
		want bool
	}{"another decision": {skipped(), true}, "a crash": {crashed, false}, "a broken expectation": {broken, false}} {
		if text := told(t, row.c); strings.Contains(text, "retake accept") != row.want || !strings.Contains(text, "retake run refund") {
			t.Errorf("%s:\n%s", name, text)
		}
	}
}

func TestARemovedCallHasNoPresentResult(t *testing.T) {
	c := skipped()
	c.Diff[0].Old.Result = &trace.Result{Content: trace.JSON(`"ok"`), Local: trace.JSON(`"done"`)}
	if text := told(t, c); strings.Contains(text, "now gives") {
		t.Error(text)
	}
}

func TestContextLeavesOutWhatIsNoChange(t *testing.T) {
	c := skipped()
	c.Context = &diff.Context{
		Model: &diff.Field{New: trace.JSON(`"gpt-4o"`)}, Unknown: []string{string(trace.LacksModel)},
		Instructions: []diff.Hunk{{OldLine: 1, NewLine: 1, Lines: []diff.TextLine{{Op: diff.Added, Text: "Be brief."}, {Op: diff.Same}}}},
	}
	if text := told(t, c); strings.Contains(text, "another model") || !strings.Contains(text, "+ Be brief.\n    No request can match") {
		t.Error(text)
	}
}

func TestAModelIsNamedOnce(t *testing.T) {
	imported := verdict.ModelUse{Served: "m-1"}
	recorded := verdict.ModelUse{Served: "m-1", Recorded: "m-1"}
	got := new(view).models([]verdict.ModelUse{imported, recorded, {Served: "m-2"}}).String()
	if want := "Model m-1, as recorded. Model m-2. "; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
