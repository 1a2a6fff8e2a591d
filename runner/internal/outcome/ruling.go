package outcome

import "github.com/retake/retake/runner/verdict"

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
	r.NextIsCommand = false
	r.Gating = nil
	r.Unchecked = false
	return r
}

// notJudged says that the takes show nothing about the change. That does not block it.
func (r ruling) notJudged() ruling {
	r.Judged = new(false)
	return r
}

func (r ruling) inconclusive(reason, next string) ruling {
	r.Outcome = verdict.Inconclusive
	r.Reason = reason
	r.Next = next
	r.NextIsCommand = false
	r.Judged = nil
	return r
}

// inconclusiveAs takes over why another take is inconclusive, after a preface.
func (r ruling) inconclusiveAs(t *Take, preface string) ruling {
	r = r.inconclusive(preface+t.Case.Reason, t.Case.Next)
	r.NextIsCommand = t.Case.NextIsCommand
	return r
}
