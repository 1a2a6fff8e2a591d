package report

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/retake/retake/runner/diff"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite/trace"
)

func skipping(n int) (cases []verdict.Case) {
	for i := range n {
		c := skipped()
		c.Name = fmt.Sprint("refund-", i+1)
		cases = append(cases, c)
	}
	return cases
}

func TestAGroupHasOneCommand(t *testing.T) {
	for _, row := range []struct {
		cases         int
		comment, want string
	}{
		{1, "", "Intended? `retake accept refund-1`"},
		{2, "", "Intended in all 2? `retake accept refund-1 refund-2`"},
		{166, "", "Intended in all 166? `retake accept --like refund-1`"},
		{1, "/retake accept 4f2a9c1", "Intended? Comment `/retake accept 4f2a9c1 refund-1`"},
		{166, "/retake accept 4f2a9c1", "Comment `/retake accept 4f2a9c1 --like refund-1`"},
	} {
		text := string(Markdown(decided(skipping(row.cases)...), MarkdownOptions{AcceptComment: row.comment}))
		if !strings.Contains(text, row.want) || strings.Count(text, "retake accept") != 1 {
			t.Errorf("want only %s in:\n%.2000s", row.want, text)
		}
	}
}

func TestAGroupHoldsOnlyWhatItsExampleShows(t *testing.T) {
	cases := skipping(4)
	extra := &trace.Decision{Kind: trace.KindCall, Tool: "close_account", Args: trace.JSON(`{}`), Effect: trace.EffectWrite}
	cases[2].Diff = append(cases[2].Diff, diff.Line{Op: diff.Added, New: extra})
	cases[2].Gating = []int{1, 2}
	cases[3].Fault = trace.Crashed
	r := decided(cases...)
	for _, row := range []struct {
		why, name string
		want      []string
	}{
		{"they skip the same call", "refund-2", []string{"refund-1", "refund-2"}},
		{"it also makes another write", "refund-3", []string{"refund-3"}},
		{"it cannot be accepted", "refund-4", []string{"refund-4"}},
		{"there is no such case", "refund-5", nil},
	} {
		if got := Alike(r, row.name); !slices.Equal(got, row.want) {
			t.Errorf("%s: got %q, want %q", row.why, got, row.want)
		}
	}
}
