package outcome

import (
	"slices"

	"github.com/retake/retake/runner/internal/outcome/sample"
	"github.com/retake/retake/runner/verdict"
)

// checkSteady is for a take that missed, or left the recording, before any live model had a say. One take of the base
// then tells whether the change is to blame, unless the agent's own code is a matter of chance.
func (g *gatherer) checkSteady() {
	first := g.Takes[0]
	base := g.takeRecordedBase()
	if base.State == sample.Halted || base.State == sample.Unfit || base.Fault {
		return
	}
	g.BaseTally = new(sample.Tally(last(g.BaseTakes).Case.Takes))
	bothVoid := base.State == sample.Void && first.state() == sample.Void
	switch {
	case bothVoid, first.state() == sample.Missed && base.Like(first.trial()):
		g.Finding = sample.Stale
	case !g.repeats(first, last(g.BaseTakes)):
		g.Sampled = true
		g.BaseTally = nil
	}
}

// repeats reports whether both sides do as they did when they are played again. Code that depends on a race or on a
// random number does not. Only time is spent on this, since the answers are recorded or saved.
func (g *gatherer) repeats(candidate, base *Take) bool {
	const rounds = 2
	if candidate.Prompt || candidate.ranAway() {
		return true
	}
	alike := func(t, again *Take) bool {
		if again == nil || again.state() == sample.Halted {
			return true
		}
		return again.state() == t.state() && slices.Equal(again.Misses, t.Misses)
	}
	for range rounds {
		if !alike(candidate, g.repeat(g.Candidate, Options{Number: candidate.Number})) {
			return false
		}
		if !base.Noisy() && !alike(base, g.repeat(g.Base, Options{Number: base.Number})) {
			return false
		}
	}
	return true
}

// repeat plays a take again that has been made before, and is no evidence of its own. It returns nil if that fails.
func (g *gatherer) repeat(side func(Options) (*Take, error), options Options) *Take {
	t, err := side(g.complete(options))
	if err != nil {
		return nil // the takes that count will meet the same error, and report it
	}
	g.Cost.Add(verdict.Cost{Requests: t.Cost.Requests, Tokens: t.Cost.Tokens})
	return t
}
