package runner

import (
	"cmp"

	"github.com/retake/retake/runner/diff"
	"github.com/retake/retake/runner/internal/tape"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

// Diff judges the run new as a take of old. The suite gives the rules and the
// case its comparison and expectations; either may be nil.
func Diff(s *suite.Suite, old, new *trace.Trace, c *suite.Case) verdict.Case {
	s, c = cmp.Or(s, &suite.Suite{}), cmp.Or(c, &suite.Case{Kind: suite.Baseline})
	out := verdict.Compare(&s.Rules, c, old, new)
	out.Cost.Take, out.Cost.Recording = size(new), size(old)
	before, errOld := tape.Open(old, &s.Rules, nil)
	after, errNew := tape.Open(new, &s.Rules, nil)
	if errOld != nil || errNew != nil {
		return out // the decisions need no protocol
	}
	out.Input = (&scene{Case: c, recording: before}).input(&out)
	// Once the runs have parted, their histories differ as a matter of course.
	for i := range min(len(before.Models), len(after.Models)) {
		a, b := before.Models[i], after.Models[i]
		if out.Context = diff.Requests(before.Conversation(a), after.Conversation(b)); out.Context != nil {
			break
		}
		if out.Divergence > 0 {
			if l := out.Diff[out.Divergence-1]; l.New != nil && l.New.Batch <= b.N || l.Old != nil && l.Old.Batch <= a.N {
				break
			}
		}
	}
	return out
}
