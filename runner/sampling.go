package runner

import (
	"cmp"
	"context"
	"fmt"

	"github.com/retake/retake/runner/internal/sample"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite"
)

// decide takes a case as often as its evidence needs, and returns the take that
// stands for it, with the outcome of them all.
func (st *studio) decide(ctx context.Context, c *candidate, sc *scene) (*take, error) {
	s := &series{studio: st, ctx: ctx, candidate: c, scene: sc}
	s.next()
	if s.err == nil && s.takes[0].Replaced != nil && st.base != nil {
		s.settleResults()
	}
	if s.err != nil {
		return nil, s.err
	}
	first := s.takes[0]
	if s.liveFrom = first.LiveFrom; first.restarted {
		s.liveFrom = 1
	}
	chosen := first
	switch {
	case sc.Kind == suite.Failure && sc.Fixed == "":
		chosen = s.failure(first)
	case first.noisy():
		sampler := s.sampler()
		chosen = s.conclude(sampler, sampler.Baseline(first.trial()))
	case first.Case.Outcome == verdict.Regressed && st.base != nil:
		// Nothing here is chance, so one take of the base tells whether the change is to blame.
		if control := s.control(0); control.State == sample.Held || control.State == sample.Missed && !control.Fault {
			first.Case.BaseTakes = &s.controls[len(s.controls)-1].Case.Takes
			if control.Like(first.trial()) {
				s.excuse(first, "stale")
			}
		}
	}
	if st.Explain && !st.DryRun && chosen.Case.Outcome == verdict.Regressed && chosen.noisy() {
		x := st.explain(ctx, sc, chosen)
		chosen.Case.Cause = x.Cause
		s.cost.Add(x.Cost)
	}
	if s.unfit != "" {
		s.notes = append(s.notes, "The base excuses nothing, and the case was decided without it: "+s.unfit+".")
	}
	s.cost.Take, s.cost.Recording = chosen.Case.Cost.Take, chosen.Case.Cost.Recording
	chosen.Case.Cost, chosen.Case.Notes = s.cost, append(chosen.Case.Notes, s.notes...)
	return chosen, s.err
}

// conclude turns a finding about a case that must hold into its outcome.
func (s *series) conclude(sampler *sample.Sampler, finding sample.Finding) *take {
	t, enough := s.find(sample.Missed), finding == sample.Holds
	if enough && sampler.Takes.Held < sampler.Takes.Of {
		finding = sample.Flaky // within its pass rate, but a reviewer should know
	}
	switch finding {
	case sample.Holds:
		t = s.find(sample.Held)
	case sample.Unknown:
		t = s.unknown(sampler)
	case sample.Stale:
		s.excuse(t, "stale")
	case sample.Suspect:
		s.excuse(t, "")
		t.Case.Suspect = true
	case sample.Flaky:
		// A take that held stands for the case, so that accepting it keeps no mistake.
		miss := t.Case.Reason
		t = s.find(sample.Held)
		t.Case.Reason = miss
		s.excuse(t, "flaky")
	}
	t.Case.Takes = verdict.Tally(sampler.Takes)
	t.Case.Paired, t.Case.BaseTakes = (*verdict.Tally)(sampler.Paired), (*verdict.Tally)(sampler.BaseTakes)
	switch {
	case sampler.BaseTakes != nil || enough || finding == sample.Unknown:
	case s.base == nil:
		s.notes = append(s.notes, "There is no base to compare with (--base REF), so the case was decided on this change's takes alone.")
	default:
		s.unfit = cmp.Or(s.unfit, "none of its takes ran to an end that could be judged")
	}
	return t
}

// excuse lets a case through that misses through no fault of the change.
func (s *series) excuse(t *take, mark string) {
	c := &t.Case
	c.Outcome, c.Mark, c.Gating, c.Unchecked = verdict.Changed, mark, nil, false
	switch mark {
	case "stale":
		c.Reason = "the base misses too: " + c.Reason
		s.notes = append(s.notes, "The recording no longer describes the base. Record the case again, or accept this take if it is right.")
	case "flaky":
		c.Reason = "in some takes " + c.Reason
	default:
		c.Reason = "in some takes, too few to be sure of, " + c.Reason
	}
}

// unknown explains why the takes decide nothing.
func (s *series) unknown(sampler *sample.Sampler) *take {
	last := s.takes[len(s.takes)-1]
	if n := len(s.controls); n > 0 && s.controls[n-1].Outage && last.trial().State != sample.Halted {
		last = s.controls[n-1]
	}
	t := s.find(sample.Missed)
	if t.trial().State != sample.Missed {
		if last.Case.Outcome != verdict.Inconclusive {
			return s.undecided(s.find(sample.Void), sampler)
		}
		t = s.takes[len(s.takes)-1]
		t.Case.Outcome, t.Case.Reason, t.Case.Next = verdict.Inconclusive, last.Case.Reason, last.Case.Next
		return t
	}
	s.notes = append(s.notes, "A take missed the gate: "+t.Case.Reason+".")
	if last.Case.Outcome != verdict.Inconclusive {
		return s.undecided(t, sampler)
	}
	t.Case.Outcome, t.Case.Reason, t.Case.Next = verdict.Inconclusive, "a take missed, and too few others could be judged to tell that from noise: "+last.Case.Reason, last.Case.Next
	return t
}

func (s *series) undecided(t *take, sampler *sample.Sampler) *take {
	if t.Case.Outcome != verdict.Inconclusive {
		t.Case.Outcome, t.Case.Next = verdict.Inconclusive, "raise max_takes, or set a pass_rate"
		t.Case.Reason = fmt.Sprintf("%d of %d takes held, which is too few takes to decide", sampler.Takes.Held, sampler.Takes.Of)
	}
	return t
}

// failure decides a captured failure whose fix has not been accepted.
func (s *series) failure(first *take) *take {
	t, sampler := first, s.sampler()
	sampler.Takes = sample.Tally(first.Case.Takes)
	if first.noisy() {
		sampler.Takes = sample.Tally{}
		switch sampler.Fix(first.trial()) {
		case sample.Holds:
			t = s.find(sample.Held)
		case sample.Falls:
			t = s.find(sample.Missed)
		default:
			t = s.unknown(sampler)
		}
		t.Case.Takes = verdict.Tally(sampler.Takes)
	}
	if t.Case.Outcome != verdict.Failing || s.base == nil {
		return t
	}
	// It came back if the base has it fixed.
	base := s.sampler()
	base.Candidate = func() sample.Trial {
		trial := s.control(0)
		if trial.State == sample.Unfit {
			trial.State = sample.Halted
		}
		return trial
	}
	trial := base.Candidate()
	fixed := trial.State == sample.Held
	if base.Takes = (sample.Tally{Held: count(fixed), Of: 1}); fixed && s.controls[len(s.controls)-1].noisy() {
		base.Takes = sample.Tally{}
		fixed = base.Fix(trial) == sample.Holds
	}
	if n := len(s.controls); n > 0 && s.controls[n-1].Outage {
		t.Case.Outcome, t.Case.Next = verdict.Inconclusive, s.controls[n-1].Case.Next
		t.Case.Reason = "it fails, and the base could not show whether it had been fixed: " + s.controls[n-1].Case.Reason
		return t
	}
	if s.unfit == "" {
		t.Case.BaseTakes = (*verdict.Tally)(&base.Takes)
	}
	if fixed && t.noisy() {
		finding := sampler.Again(t.trial())
		if finding == sample.Unknown {
			t = s.unknown(sampler)
		}
		fixed, t.Case.Suspect, t.Case.Takes = finding == sample.Falls, finding == sample.Suspect, verdict.Tally(sampler.Takes)
		t.Case.Paired, t.Case.BaseTakes = (*verdict.Tally)(sampler.Paired), cmp.Or((*verdict.Tally)(sampler.BaseTakes), t.Case.BaseTakes)
	}
	if fixed {
		t.Case.Outcome, t.Case.Reason = verdict.Regressed, "the failure came back: "+t.Case.Reason
	}
	return t
}

func count(b bool) int {
	if b {
		return 1
	}
	return 0
}
