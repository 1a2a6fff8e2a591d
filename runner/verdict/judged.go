package verdict

import "fmt"

// IsJudged reports whether the case's takes showed anything about the change. An unchecked case is judged. An
// inconclusive one is not, and neither is one in which the base fares no better.
func (c *Case) IsJudged() bool {
	return c.Outcome != Inconclusive && c.Mark != "stale" && (c.Judged == nil || *c.Judged)
}

// stateJudged sets Judged in every case. Where it was not set, it follows from the outcome.
func (r *Result) stateJudged() {
	for i := range r.Cases {
		r.Cases[i].Judged = new(r.Cases[i].IsJudged())
	}
}

// tooFewJudged says so if less of the whole suite is judged than MinJudged asks, or returns "". A case that this run
// did not select counts as judged.
func (r *Result) tooFewJudged() string {
	unjudged := 0
	for i := range r.Cases {
		unjudged += count(!r.Cases[i].IsJudged())
	}
	const roundingError = 1e-9
	all := max(r.SuiteCases, len(r.Cases))
	if float64(all-unjudged) >= r.MinJudged*float64(all)-roundingError {
		return ""
	}
	return fmt.Sprintf("Only %d of the suite's %d cases could be judged, and min_judged asks for %v of them. "+
		"In the others the base does no better, so they say nothing about this change. "+
		"Check that the job has the variables that the agent's tools need, or record those cases again.",
		all-unjudged, all, r.MinJudged)
}
