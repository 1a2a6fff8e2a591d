package mutate

import (
	"strings"
	"testing"

	"github.com/retake/retake/suite/trace"
)

// runOf reads a run such as `look {"id":1} | say Done.`.
func runOf(script string) traits {
	t := &trace.Trace{}
	for step := range strings.SplitSeq(script, " | ") {
		tool, rest, _ := strings.Cut(step, " ")
		if tool == "say" {
			t.Add(trace.Step{Model: &trace.Model{Text: rest}})
			continue
		}
		model := t.Add(trace.Step{Model: &trace.Model{}})
		t.Add(trace.Step{Parent: model.N, Call: &trace.Call{Tool: tool, Args: trace.JSON(rest)}})
	}
	return traitsOf(&trace.Rules{}, t)
}

func TestWhatDeletingARuleShiftsAndItsDraft(t *testing.T) {
	const rule = "Thank the customer."
	for _, row := range []struct {
		why           string
		with, without []string
		draft         string
	}{
		{"a read is skipped", []string{"look {} | book {}"}, []string{"book {}"}, "calls: look"},
		{"a call is new", []string{"book {}"}, []string{"upsell {} | book {}"}, "never: upsell"},
		{"an argument differs", []string{`look {"id":1}`}, []string{`look {"id":2}`}, `{calls: look, with: {"id":1}}`},
		{"a call is repeated", []string{"look {}"}, []string{"look {} | look {}"}, "{calls: look, times: 1}"},
		{"the order differs", []string{"look {} | book {}"}, []string{"book {} | look {}"}, "{calls: look, before: book}"},
		{"a sentence is lost", []string{"say Done. See you."}, []string{"say Done."}, `says: "See you."`},
		{"a sentence is new", []string{"say Done."}, []string{"say Done. Buy more!"}, `never_says: "Buy more!"`},
		{"a word of the rule is lost, however it is worded", []string{"say Thank you!", "say We thank you."},
			[]string{"say Done.", "say All set."}, "says: thank"},
		{"the unchanged agent skips the read too", []string{"look {} | book {}", "book {}"}, []string{"book {}"}, ""},
		{"only one take without the rule skips it", []string{"look {} | book {}"}, []string{"book {}", "look {} | book {}"}, ""},
		{"wording that varies anyway", []string{"say Lovely. Booked.", "say Lovely. Done."}, []string{"say All set.", "say All set."}, ""},
	} {
		var sides [2][]traits
		for i, scripts := range [][]string{row.with, row.without} {
			for _, script := range scripts {
				sides[i] = append(sides[i], runOf(script))
			}
		}
		c := &change{shifts: shifts(sides[0], sides[1], []string{rule})}
		if got := c.draft(); got != row.draft || (len(c.shifts) == 0) != (row.draft == "") {
			t.Errorf("%s: got %q from %v, want %q", row.why, got, c.shifts, row.draft)
		}
	}
}
