package verdict

import (
	"cmp"
	"slices"

	"github.com/retake/retake/runner/internal/doubt"
	"github.com/retake/retake/runner/internal/fill"
	"github.com/retake/retake/suite/trace"
)

// Retake does not blame the agent for its own inventions. This file decides which misses a doubt excuses.

const stubOrRecord = "give the case a stub for that call, or record it again"

// weigh splits the misses into those that count against the agent, and the first doubt that excused one. If there
// is neither, the doubt is that of a take which cannot hold all the same, or nil.
func (j *judgement) weigh(misses []miss) (firm []miss, excuse *doubt.Doubt) {
	halting := j.doubts.Halting()
	for _, m := range misses {
		if d := j.excuseFor(m); d != nil {
			excuse = cmp.Or(excuse, d)
		} else if !slices.ContainsFunc(halting, m.follows) {
			firm = append(firm, m)
		}
	}
	if firm == nil && excuse == nil {
		excuse = j.restsOnError()
	}
	return firm, excuse
}

// follows reports whether the miss came after a doubt arose, and so may be that doubt's doing.
func (m miss) follows(d doubt.Doubt) bool {
	if m.regardless {
		return false
	}
	return m.at == atEnd || (d.From != 0 && m.at >= d.From)
}

// excuseFor returns a doubt that does not halt the take but excuses this miss, worded for it, or nil.
func (j *judgement) excuseFor(m miss) *doubt.Doubt {
	leftUndone := m.at == atEnd && !m.regardless
	switch {
	case leftUndone && j.doubts.Has(doubt.GaveUp):
		return &doubt.Doubt{
			Kind:   doubt.GaveUp,
			Reason: m.reason + ", after a live request that it gave up waiting for",
			Next:   "run it again once the provider answers in time, or give the agent's client a longer timeout",
		}
	case leftUndone && j.derailed != nil:
		return j.derailed
	case m.excuse != nil:
		return m.excuse
	case j.departure != nil && m.follows(*j.departure):
		after := *j.departure
		after.Reason += "; after that, " + m.reason
		return &after
	}
	return nil
}

// findDeparture returns the doubt about the first call after which the take no longer saw the recorded world, or nil.
func (j *judgement) findDeparture() *doubt.Doubt {
	if !j.replayed {
		return nil
	}
	for i := range j.all {
		d := &j.all[i]
		if d.Result == nil {
			continue
		}
		if fill.Lacked(d) || d.Result.From == trace.FromNearest {
			return j.leftAt(d)
		}
		if stoodIn := j.onlyStoodIn(d); stoodIn != nil {
			return stoodIn
		}
	}
	return nil
}

// onlyStoodIn returns a doubt if d's success may be nothing but the stand-in's doing, or nil.
func (j *judgement) onlyStoodIn(d *trace.Decision) *doubt.Doubt {
	if !j.replayed || d.Result == nil || d.Result.From != trace.FromStandIn || d.Effect != trace.EffectWrite {
		return nil
	}
	nearest := slices.IndexFunc(j.old, func(old trace.Decision) bool { return old.Step == d.Result.Like })
	if nearest < 0 || !j.old[nearest].Refused {
		return nil
	}
	reason := describe(d) + " got a stand-in success, but the nearest recorded attempt was refused"
	return &doubt.Doubt{Kind: doubt.LeftRecording, From: d.Step, Reason: reason, Next: j.adviseStub(d)}
}
