package intake

import (
	"slices"
	"strings"
	"testing"

	"github.com/retake/retake/suite/trace"
)

// runOf returns a run with these calls. A tool whose name ends in ! fails, and one that starts with > is a sub-agent's.
func runOf(calls string) *trace.Trace {
	t := &trace.Trace{}
	for _, word := range strings.Fields(calls) {
		result := &trace.Result{Content: trace.String("fine"), Error: strings.HasSuffix(word, "!")}
		t.Add(trace.Step{Thread: 1 + strings.Count(word, ">"), Call: &trace.Call{Tool: strings.Trim(word, "!>"), Result: result}})
	}
	return t
}

func TestRank(t *testing.T) {
	for why, c := range map[string]struct {
		suite string
		runs  []string
		want  []int
	}{
		"a run that adds nothing is left out":    {"", []string{"a", "a b", "b"}, []int{1}},
		"a new tool beats any new orders":        {"a b c", []string{"c b a c a", "d"}, []int{1, 0}},
		"a tool's error beats a new order":       {"a b", []string{"b a", "a!"}, []int{1, 0}},
		"what the suite covers does not count":   {"a b c", []string{"a b c", "c a"}, []int{1}},
		"of two that add as much, the earlier":   {"", []string{"a", "b", "a"}, []int{0, 1}},
		"a sub-agent's calls are in no order":    {"a b", []string{"b >a"}, nil},
		"a repeated call is an order of its own": {"a", []string{"a a"}, []int{0}},
	} {
		var all catalogue
		covered := map[int32]bool{}
		for _, n := range all.behavioursOf(runOf(c.suite), &trace.Rules{}) {
			covered[n] = true
		}
		var runs [][]int32
		for _, calls := range c.runs {
			runs = append(runs, all.behavioursOf(runOf(calls), &trace.Rules{}))
		}
		if got := all.rank(runs, covered); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", why, got, c.want)
		}
	}
}

func TestReadsAsError(t *testing.T) {
	for text, want := range map[string]bool{
		"Error: no such order": true, `{"error":"gone"}`: true, `{"error":{"code":4}}`: true,
		`{"error":null}`: false, `{"error":false}`: false, "No error.": false, "": false,
	} {
		if got := readsAsError(&trace.Result{Content: trace.String(text)}); got != want {
			t.Errorf("%q: got %t", text, got)
		}
	}
}
