package outcome

import (
	"github.com/retake/retake/runner/internal/doubt"
	"github.com/retake/retake/runner/internal/outcome/sample"
)

// matchesBase is for a case whose recording an earlier change has outdated, where no model can be had. It drives both
// sides with the recorded answers, whatever they ask. If both reach the recording's end with its writes, and nothing
// tells the two apart, the change has no bearing on that path. This is the one use of a recorded answer for another
// request.
func (g *gatherer) matchesBase() bool {
	lacksModel := g.Takes[0].Doubts.Has(doubt.NoModel, doubt.Offline, doubt.Retired, doubt.Drift)
	if !g.MayMatchBase || !lacksModel || (g.Open && g.Case.Required) {
		return false
	}
	options := Options{Number: 1, Scripted: true}
	candidate := g.repeat(g.Candidate, options)
	if !g.reachesEnd(candidate) {
		return false
	}
	base := g.repeat(g.Base, options)
	if !g.reachesEnd(base) || g.Borrowed(base.Context) || base.Footprint != candidate.Footprint {
		return false
	}
	g.Takes = []*Take{candidate}
	g.Tally = sample.Tally(candidate.Case.Takes)
	g.AsOnBase = true
	g.Unfit = ""
	return true
}

// reachesEnd reports whether a take, which may be nil, did as the recording did. For an open failure, that is to fail.
func (g *gatherer) reachesEnd(t *Take) bool {
	if t == nil || t.Trace.End.Fault != "" {
		return false
	}
	return t.state() == sample.Held || (g.Open && t.state() == sample.Missed)
}
