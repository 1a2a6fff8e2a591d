package outcome

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/retake/retake/runner/internal/outcome/sample"
	"github.com/retake/retake/runner/verdict"
)

// Decide returns a case's outcome, and the take that stands for it. It is the one place where that outcome is set.
func Decide(e *Evidence) (verdict.Case, *Take) {
	r := e.rule()
	c := r.Case
	c.Judged = new(c.IsJudged())
	c.Takes = verdict.Tally(e.Tally)
	if c.Takes.Of == 0 && e.BaseTally != nil {
		c.Takes.Of = len(e.Takes) // all of them left the recording
	}
	c.Paired = (*verdict.Tally)(e.Paired)
	c.BaseTakes = (*verdict.Tally)(e.BaseTally)
	c.Cost = e.Cost
	c.Cost.Take = r.Cost.Take
	c.Cost.Recording = r.Cost.Recording
	if base := last(e.BaseTakes); base != nil && e.Unfit == "" {
		c.Cost.Base = base.Case.Cost.Take
	}
	c.Notes = slices.Concat(c.Notes, e.Notes, r.notes, e.baseNotes())
	return c, r.take
}

func (e *Evidence) rule() ruling {
	switch {
	case e.AsOnBase:
		return asOnBase(e.Takes[0])
	case e.Open:
		return e.ruleOnFailure()
	}
	return e.ruleOnBaseline()
}

// ruleOnBaseline decides a case that must hold: a baseline, or a failure whose fix was accepted.
func (e *Evidence) ruleOnBaseline() ruling {
	held := as(e.firstIn(sample.Held))
	missed := as(e.firstIn(sample.Missed))
	switch e.Finding {
	case sample.Holds:
		if e.Tally.Held < e.Tally.Of {
			return flaky(held, missed) // within its pass rate, but a reviewer should know
		}
		return held
	case sample.Flaky:
		return flaky(held, missed)
	case sample.Stale:
		return e.ruleOnStale()
	case sample.Leaves:
		r := as(e.firstIn(sample.Void))
		r.notes = []string{
			"The base needs something unrecorded less often than this change, so the change is the cause.",
		}
		return r
	case sample.Suspect:
		r := missed.excused("in some takes (too few to be sure), " + missed.Reason)
		r.Suspect = true
		return r
	case sample.Falls:
		if e.Discounted != nil && e.Discounted.state() == sample.Missed {
			return as(e.Discounted) // its reason names what the base does not do
		}
		return missed
	}
	return e.ruleOnUnknown()
}

// ruleOnStale decides a case that never held, and in which the base fares no better.
func (e *Evidence) ruleOnStale() ruling {
	if !e.any(sample.Missed) {
		return e.ruleOnBothLeaving()
	}
	missed := as(e.firstIn(sample.Missed))
	if !slices.ContainsFunc(e.BaseTakes, func(t *Take) bool { return t.state() != sample.Void }) {
		return e.ruleOnBaseLeaving(missed)
	}
	if e.Discounted != nil && e.Discounted.state() == sample.Held {
		r := as(e.Discounted)
		r.Reason = "the rest passes, and the base has this difference too: " + missed.Reason
		if r.Outcome == verdict.Same {
			r.Outcome = verdict.Changed
		}
		return r
	}
	r := missed.excused("the base fails too: " + missed.Reason)
	r.Mark = "stale"
	r.notes = []string{
		"The recording no longer describes the base. Record the case again, or accept this take if it is right.",
	}
	return r
}

// ruleOnBaseLeaving decides a case that misses, where the base leaves the recording and so shows nothing.
func (e *Evidence) ruleOnBaseLeaving(missed ruling) ruling {
	reason := "the base needs something unrecorded, so it cannot show whether this is new: " + missed.Reason
	if e.Locked {
		return missed.inconclusive(reason, "give the case a stub for the base's call, or record it again")
	}
	return missed.excused(reason).notJudged()
}

// ruleOnBothLeaving decides a case in which neither side stays within the recording. A locked failure must not come
// back unseen, so it stays inconclusive.
func (e *Evidence) ruleOnBothLeaving() ruling {
	void := as(e.firstIn(sample.Void))
	if e.Locked {
		return void
	}
	r := void.excused("the base does no better: " + void.Reason).notJudged()
	r.Next = void.Next
	r.NextIsCommand = void.NextIsCommand
	if e.Open {
		r.Outcome = verdict.Failing
	}
	return r
}

// asOnBase is the ruling on a scripted take. That take is no run of the agent's, so none of its differences is shown.
func asOnBase(t *Take) ruling {
	r := as(t)
	r.AsOnBase = true
	r.Touched = false
	r.Context = nil
	r.notes = []string{"An earlier change has outdated the recording, and no model could be asked. " +
		"Given the recorded answers, this change does just what the base does."}
	if r.Outcome == verdict.Changed {
		r.Outcome = verdict.Same
		r.Diff = nil
		r.Divergence = 0
	}
	if r.Outcome == verdict.Same {
		r.Reason = "the same requests and output as on the base"
	}
	return r
}

// flaky lets a take that held stand for the case, so that accepting it keeps no mistake.
func flaky(held, missed ruling) ruling {
	r := held.excused("in some takes " + missed.Reason)
	r.Mark = "flaky"
	return r
}

// ruleOnFailure decides a captured failure whose fix has not been accepted.
func (e *Evidence) ruleOnFailure() ruling {
	if e.Finding == sample.Holds {
		return as(e.firstIn(sample.Held))
	}
	if e.Finding == sample.Stale {
		return e.ruleOnBothLeaving()
	}
	if e.Finding != sample.Falls || (e.Relapse != nil && *e.Relapse == sample.Unknown) {
		return e.ruleOnUnknown()
	}
	r := as(e.firstIn(sample.Missed))
	switch base := e.baseOutage(); {
	case e.Relapse == nil && base != nil:
		const why = "it fails, and the base could not show whether it had been fixed: "
		return r.inconclusiveAs(base, why)
	case e.Relapse == nil:
	case *e.Relapse == sample.Falls:
		r.Outcome = verdict.Regressed
		r.Reason = "the failure came back: " + r.Reason
	case *e.Relapse == sample.Suspect:
		r.Suspect = true
	}
	return r
}

// ruleOnUnknown explains why the takes decide nothing.
func (e *Evidence) ruleOnUnknown() ruling {
	// The sampling ended with the candidate's last take, or with an outage of the base's.
	final := last(e.Takes)
	if base := e.baseOutage(); base != nil && final.state() != sample.Halted {
		final = base
	}
	cutShort := final.Case.Outcome == verdict.Inconclusive
	if !e.any(sample.Missed) {
		if cutShort {
			return as(last(e.Takes)).inconclusiveAs(final, "")
		}
		return e.tooFew(as(e.firstIn(sample.Void)))
	}
	r := as(e.firstIn(sample.Missed))
	r.notes = []string{"One take failed: " + r.Reason + "."}
	if cutShort {
		const why = "a take failed, and too few others could be judged to rule out chance: "
		return r.inconclusiveAs(final, why)
	}
	return e.tooFew(r)
}

func (e *Evidence) tooFew(r ruling) ruling {
	if r.Outcome == verdict.Inconclusive {
		return r
	}
	reason := fmt.Sprintf("%d of %d takes passed, and that is too few takes to decide", e.Tally.Held, e.Tally.Of)
	return r.inconclusive(reason, "raise max_takes, or set a pass_rate")
}

// baseNotes says so if the case was decided without a base that it could have used.
func (e *Evidence) baseNotes() []string {
	neededBase := e.Sampled && !e.Open && e.Finding != sample.Holds && e.Finding != sample.Unknown
	lackedBase := neededBase && e.BaseTally == nil
	switch {
	case lackedBase && !e.HasBase:
		return []string{
			"There is no base to compare with (--base REF), so the case was decided on this change's takes alone.",
		}
	case lackedBase || e.Unfit != "":
		why := cmp.Or(e.Unfit, "none of its takes ran to an end that could be judged")
		return []string{"Retake ignored the base, and decided the case without it: " + why + "."}
	}
	return nil
}
