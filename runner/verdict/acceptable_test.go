package verdict

import (
	"testing"

	"github.com/retake/retake/suite/trace"
)

func TestRefusal(t *testing.T) {
	for _, row := range []struct {
		why  string
		c    Case
		want Refusal
	}{
		{"a regression may be intended", Case{Outcome: Regressed, Checks: []Check{{Met: true}}}, NotRefused},
		{"a fix is locked by accepting it", Case{Outcome: Fixed}, NotRefused},
		{"a take that proves nothing is no reference", Case{Outcome: Inconclusive}, RefusedInconclusive},
		{"a failure that still fails has no fix", Case{Outcome: Failing, Checks: []Check{{}}}, RefusedFailing},
		{"a take that looped has no end", Case{Outcome: Regressed, Fault: trace.Looped}, RefusedUnfinished},
		{"output is kept only after a crash", Case{Outcome: Regressed, Output: "panic"}, RefusedUnfinished},
		{"the new recording would regress at once", Case{Outcome: Regressed, Checks: []Check{{}}}, RefusedExpectation},
	} {
		if got := row.c.Refusal(); got != row.want || row.c.Acceptable() != (row.want == NotRefused) {
			t.Errorf("%s: got the refusal %d, want %d", row.why, got, row.want)
		}
	}
}
