package outcome

import (
	"slices"

	"github.com/retake/retake/runner/internal/outcome/sample"
	"github.com/retake/retake/runner/verdict"
)

// Evidence is all that is known of a case once its takes have been made.
type Evidence struct {
	// Open says that the case is a captured failure whose fix has not been accepted.
	Open bool
	// Locked says that it is a failure whose fix has been.
	Locked bool
	// Takes are the candidate's, of which there is at least one. BaseTakes are the base's.
	Takes, BaseTakes []*Take

	// Sampled says that chance had a part in the first take, so that the candidate was taken again.
	Sampled bool
	// Finding is what the takes show. For an open failure, it says whether they meet the expectations.
	Finding sample.Finding
	// Tally counts the candidate's takes. Paired and BaseTally are nil unless the base had a part in the finding.
	Tally             sample.Tally
	Paired, BaseTally *sample.Tally

	// HasBase says that the run has a base. Unfit says why that is no control, or is empty.
	HasBase bool
	Unfit   string
	// Relapse is set for an open failure that still fails, and that the base has fixed. It says whether the
	// candidate is behind the base beyond chance.
	Relapse *sample.Finding

	// Discounted is the first take that missed, judged without the values and default gates in which the base varies
	// too. It is nil if there are none.
	Discounted *Take
	// AsOnBase says that no model could be had, and that the one take, which is scripted, did just what the base's did.
	AsOnBase bool

	// Cost is that of every take, those that were made anew too.
	Cost  verdict.Cost
	Notes []string
}

// firstIn returns the candidate's first take in the given state, or else its first take.
func (e *Evidence) firstIn(state sample.State) *Take {
	n := slices.IndexFunc(e.Takes, func(t *Take) bool { return t.state() == state })
	return e.Takes[max(n, 0)]
}

// any reports whether a take of the candidate's is in the given state.
func (e *Evidence) any(state sample.State) bool { return e.firstIn(state).state() == state }

// baseOutage returns the base's last take if an outage ended it, or nil.
func (e *Evidence) baseOutage() *Take {
	if t := last(e.BaseTakes); t != nil && t.outage() {
		return t
	}
	return nil
}
