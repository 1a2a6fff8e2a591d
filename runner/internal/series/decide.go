package series

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/retake/retake/runner/internal/sample"
	"github.com/retake/retake/runner/verdict"
)

// Decide returns a case's outcome, and the take that stands for it. It is the one place where that outcome is set.
func Decide(e *Evidence) (verdict.Case, *Take) {
	r := e.ruleOnBaseline()
	if e.Open {
		r = e.ruleOnFailure()
	}
	c := r.Case
	c.Takes = verdict.Tally(e.Tally)
	c.Paired = (*verdict.Tally)(e.Paired)
	c.BaseTakes = (*verdict.Tally)(e.BaseTally)
	c.Cost = e.Cost
	c.Cost.Take = r.Case.Cost.Take
	c.Cost.Recording = r.Case.Cost.Recording
	c.Notes = slices.Concat(c.Notes, e.Notes, r.notes, e.baseNotes())
	return c, r.take
}

// A ruling is the take that stands for a case, with a copy of its judgement that says what all takes show together.
type ruling struct {
	verdict.Case
	take  *Take
	notes []string
}

// as is the ruling that the case is what one take shows.
func as(t *Take) ruling { return ruling{Case: t.Case, take: t} }

// excused lets a case through that misses through no fault of the change.
func (r ruling) excused(reason string) ruling {
	r.Outcome = verdict.Changed
	r.Reason = reason
	r.Next = ""
	r.Gating = nil
	r.Unchecked = false
	return r
}

func (r ruling) inconclusive(reason, next string) ruling {
	r.Outcome = verdict.Inconclusive
	r.Reason = reason
	r.Next = next
	return r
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
		r := missed.excused("the base misses too: " + missed.Reason)
		r.Mark = "stale"
		r.notes = []string{
			"The recording no longer describes the base. Record the case again, or accept this take if it is right.",
		}
		return r
	case sample.Suspect:
		r := missed.excused("in some takes, too few to be sure of, " + missed.Reason)
		r.Suspect = true
		return r
	case sample.Falls:
		return missed
	}
	return e.ruleOnUnknown()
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
	if e.Finding != sample.Falls || (e.Relapse != nil && *e.Relapse == sample.Unknown) {
		return e.ruleOnUnknown()
	}
	r := as(e.firstIn(sample.Missed))
	switch base := e.baseOutage(); {
	case e.Relapse == nil && base != nil:
		const why = "it fails, and the base could not show whether it had been fixed: "
		return r.inconclusive(why+base.Case.Reason, base.Case.Next)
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
	// The series ended with the candidate's last take, or with an outage of the base's.
	final := last(e.Takes)
	if base := e.baseOutage(); base != nil && final.state() != sample.Halted {
		final = base
	}
	cutShort := final.Case.Outcome == verdict.Inconclusive
	missed := e.firstIn(sample.Missed)
	if missed.state() != sample.Missed {
		if cutShort {
			return as(last(e.Takes)).inconclusive(final.Case.Reason, final.Case.Next)
		}
		return e.tooFew(as(e.firstIn(sample.Void)))
	}
	r := as(missed)
	r.notes = []string{"A take missed the gate: " + r.Reason + "."}
	if cutShort {
		const why = "a take missed, and too few others could be judged to tell that from noise: "
		return r.inconclusive(why+final.Case.Reason, final.Case.Next)
	}
	return e.tooFew(r)
}

func (e *Evidence) tooFew(r ruling) ruling {
	if r.Outcome == verdict.Inconclusive {
		return r
	}
	reason := fmt.Sprintf("%d of %d takes held, which is too few takes to decide", e.Tally.Held, e.Tally.Of)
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
		return []string{"The base excuses nothing, and the case was decided without it: " + why + "."}
	}
	return nil
}
