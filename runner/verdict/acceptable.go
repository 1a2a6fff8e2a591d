package verdict

import "slices"

// A Refusal says why a case's take may not become its recording.
type Refusal int

// The refusals, in the order in which they are tested.
const (
	NotRefused          Refusal = iota
	RefusedInconclusive         // the take proves nothing
	RefusedFailing              // a captured failure still fails
	RefusedUnfinished           // the take did not reach its end
	RefusedExpectation          // the take breaks an expectation
)

// Refusal says why "retake accept" would refuse the case's take, if it would.
func (c *Case) Refusal() Refusal {
	switch {
	case c.Outcome == Inconclusive:
		return RefusedInconclusive
	case c.Outcome == Failing:
		return RefusedFailing
	case c.Fault != "", c.Output != "": // only a crashed agent's output is kept
		return RefusedUnfinished
	case slices.ContainsFunc(c.Checks, func(check Check) bool { return !check.Met }):
		return RefusedExpectation
	}
	return NotRefused
}

// Acceptable reports whether the case's take may become its recording.
func (c *Case) Acceptable() bool {
	return c.Refusal() == NotRefused
}
