package outcome

import "github.com/retake/retake/suite/trace"

// settleResults finds out whose doing it is that a local tool gave another
// result. Where the base still gives the recorded one it is the change's, and
// the case is taken again with that result going to the model.
func (g *gatherer) settleResults() {
	if g.Takes[0].Replaced == nil || !g.HasBase {
		return
	}
	g.takeRecordedBase()
	if len(g.BaseTakes) == 0 || g.Unfit != "" {
		return
	}
	g.computed = reproducedResults(g.BaseTakes[0].Trace)
	g.BaseTakes = nil
	isTheChanges := false
	for _, n := range g.Takes[0].Replaced {
		if g.computed[n] {
			isTheChanges = true
			g.note("The base's " + g.Recording.Step(n).Call.Tool + " still gives the recorded result, " +
				"so the new one is this change's, and went to the model as it is.")
		}
	}
	if isTheChanges {
		g.takeCandidateAnew()
	}
}

// reproducedResults marks the recorded calls for which a take's own tools gave the recorded result.
func reproducedResults(take *trace.Trace) map[int]bool {
	reproduced := map[int]bool{}
	for _, step := range take.Steps {
		if step.Call == nil || step.Call.Result == nil {
			continue
		}
		if result := step.Call.Result; result.Like > 0 && result.Local == nil {
			reproduced[result.Like] = result.From != trace.FromStandIn && result.From != trace.FromMiss
		}
	}
	return reproduced
}
