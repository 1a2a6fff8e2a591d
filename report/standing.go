package report

import "github.com/retake/retake/runner/verdict"

// A standing is a verdict.Standing, with the cases that were not judged set apart.
type standing struct {
	verdict.Standing
	notJudged bool
}

func standingOf(c *verdict.Case) standing {
	return standing{c.Standing(), c.Outcome != verdict.Inconclusive && !c.IsJudged()}
}

// standings lists them all, in the order of a report.
func standings() (all []standing) {
	for s := range verdict.StandsSame + 1 {
		all = append(all, standing{s, true}, standing{s, false})
	}
	return all
}

func (s standing) String() string {
	if s.notJudged {
		return "not judged"
	}
	return s.Standing.String()
}

func (s standing) style() style {
	if s.notJudged {
		return styleWarn
	}
	switch s.Standing {
	case verdict.StandsRegressed, verdict.StandsRequired:
		return styleBad
	case verdict.StandsInconclusive, verdict.StandsSuspect, verdict.StandsUnchecked:
		return styleWarn
	case verdict.StandsFixed, verdict.StandsLocked:
		return styleGood
	}
	return styleStrong
}

func (s standing) label() word { return word{s.style(), capital(s.String())} }
