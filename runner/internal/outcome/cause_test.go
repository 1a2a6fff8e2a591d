package outcome

import (
	"strings"
	"testing"

	"github.com/retake/retake/runner/diff"
	"github.com/retake/retake/suite/trace"
)

func TestWhichTakesShareACause(t *testing.T) {
	// Each line is "+tool" for a new write, or "-tool" for a recorded one that the take lacks.
	cause := func(lines string) string {
		take := &Take{}
		for text := range strings.FieldsSeq(lines) {
			line := diff.Line{Old: &trace.Decision{Tool: text[1:]}}
			if text[0] == '+' {
				line = diff.Line{New: line.Old}
			}
			take.Case.Diff = append(take.Case.Diff, line)
			take.Case.Gating = append(take.Case.Gating, len(take.Case.Diff))
		}
		return causeOf(take)
	}
	for _, row := range []struct {
		why, a, b string
		want      bool
	}{
		{"one new write in the place of different ones", "-book +escalate", "-refund +escalate", true},
		{"different new writes", "-book +escalate", "-book +cancel", false},
		{"the same write is lost", "-book", "-book", true},
		{"different writes are lost", "-book", "-refund", false},
	} {
		if got := cause(row.a) == cause(row.b); got != row.want {
			t.Errorf("%s: one cause is %t, want %t", row.why, got, row.want)
		}
	}
}
