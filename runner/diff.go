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
	s = cmp.Or(s, &suite.Suite{})
	c = cmp.Or(c, &suite.Case{Kind: suite.Baseline})
	out := verdict.Compare(&s.Rules, c, old, new)
	out.Cost.Take = size(new)
	out.Cost.Recording = size(old)
	before, errOld := tape.Open(old, &s.Rules, nil)
	after, errNew := tape.Open(new, &s.Rules, nil)
	if errOld != nil || errNew != nil {
		return out // the decisions can be compared without knowing the protocol
	}
	out.Input = inputAtDivergence(before, new, &out)
	out.Context = firstChangedRequest(before, after, &out)
	return out
}

// firstChangedRequest returns how the first model request that differs does so, or nil.
// It looks no further than the first decision that differs, since the histories differ from there on.
func firstChangedRequest(before, after *tape.Recording, compared *verdict.Case) *diff.Context {
	for i := range min(len(before.Models), len(after.Models)) {
		oldStep := before.Models[i]
		newStep := after.Models[i]
		if change := diff.Requests(before.Conversation(oldStep), after.Conversation(newStep)); change != nil {
			return change
		}
		if compared.Divergence == 0 {
			continue
		}
		line := compared.Diff[compared.Divergence-1]
		newHasParted := line.New != nil && line.New.Batch <= newStep.N
		oldHasParted := line.Old != nil && line.Old.Batch <= oldStep.N
		if newHasParted || oldHasParted {
			break
		}
	}
	return nil
}
