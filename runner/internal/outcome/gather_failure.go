package outcome

import "github.com/retake/retake/runner/internal/outcome/sample"

// gatherFailure finds out whether a captured failure is fixed and, if not, whether the base had it fixed.
func (g *gatherer) gatherFailure() {
	sampler := g.sampler()
	if g.Sampled {
		g.Finding = sampler.Fix(g.Takes[0].trial())
		g.Tally = sampler.Takes
	} else {
		sampler.Takes = g.Tally
	}
	if g.Finding == sample.Unknown && g.HasBase && g.baseLeavesToo() {
		g.Finding = sample.Stale
	}
	if g.Finding != sample.Falls || !g.HasBase || !g.baseHasFix() {
		return
	}
	g.Relapse = new(sample.Falls)
	if missed := g.firstIn(sample.Missed); missed.Noisy() {
		*g.Relapse = sampler.Again(missed.trial())
		g.keepTallies(sampler)
	}
}

// baseLeavesToo reports whether the candidate's takes showed nothing for leaving the recording, and the base's do the
// same. A required failure must be shown to be fixed, whatever the base does.
func (g *gatherer) baseLeavesToo() bool {
	if g.Case.Required || !g.any(sample.Void) || g.any(sample.Halted) {
		return false
	}
	for range g.Takes {
		switch g.takeRecordedBase().State {
		case sample.Void:
			return true
		case sample.Halted, sample.Unfit:
			return false
		}
	}
	return false
}

// baseHasFix samples the base as a candidate's fix would be sampled.
func (g *gatherer) baseHasFix() bool {
	sampler := g.sampler()
	sampler.Candidate = func() sample.Trial {
		trial := g.takeRecordedBase()
		if trial.State == sample.Unfit {
			trial.State = sample.Halted
		}
		return trial
	}
	first := sampler.Candidate()
	fixed := first.State == sample.Held
	tally := sample.Tally{Of: 1}
	switch {
	case fixed && last(g.BaseTakes).Noisy():
		fixed = sampler.Fix(first) == sample.Holds
		tally = sampler.Takes
	case fixed:
		tally.Held = 1
	}
	if g.baseOutage() != nil {
		return false
	}
	if g.Unfit == "" {
		g.BaseTally = &tally
	}
	return fixed
}
