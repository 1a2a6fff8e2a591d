package verdict

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/retake/retake/runner/diff"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

// expectationMisses finds the expectations that the take does not meet. It also fills in j.checks.
func expectationMisses(j *judgement) []miss {
	var misses []miss
	for i, e := range j.c.Expect {
		f := finding{Check: j.take.Judged[i]}
		switch {
		case e.Says != nil, e.NeverSays != nil:
			f = j.checkSaying(e)
		case e.Run != nil:
			f.Check = j.take.Ran[i]
		case !e.NeedsJudge():
			f = check(e, j.take.Trace, j.all)
		}
		j.checks = append(j.checks, f.Check)
		if f.Met {
			continue
		}
		m := miss{
			reason:     fmt.Sprintf("expected %s, but %s", f.Text, f.Detail),
			ways:       []string{f.Text},
			at:         cmp.Or(f.at, atEnd),
			regardless: e.Never != nil || e.NeverSays != nil || e.NeverChanges != nil,
			excuse:     j.fenceDoubt(e),
		}
		if f.by != nil {
			m.at = decided(f.by)
			m.line = j.lineOf(f.by)
		} else if e.Calls != nil {
			m.excuse = j.askedInsteadOf(e.Calls.Tool)
		}
		misses = append(misses, m)
	}
	return misses
}

// lineOf returns the number of the line that holds a decision of the take's, or 0.
func (j *judgement) lineOf(d *trace.Decision) int {
	return 1 + slices.IndexFunc(j.lines, func(l diff.Line) bool { return l.New != nil && l.New.Step == d.Step })
}

func (j *judgement) expectsCall() bool {
	return slices.ContainsFunc(j.c.Expect, func(e suite.Expectation) bool { return e.Calls != nil })
}
