package verdict

import (
	"slices"

	"github.com/retake/retake/runner/internal/outcome/sample"
)

// Decide sets Version, Verdict and Reason from the cases. It may be called
// again after they have changed.
func (r *Result) Decide() {
	var fails, inconclusive, touched, touchedUnchecked, unchecked int
	for i := range r.Cases {
		c := &r.Cases[i]
		fails += count(c.Fails())
		inconclusive += count(c.Outcome == Inconclusive)
		touched += count(c.Touched)
		touchedUnchecked += count(c.Touched && c.Unchecked)
		unchecked += count(c.Unchecked)
	}
	allTouchedAreUnchecked := touched > 0 && touchedUnchecked == touched
	allAreUnchecked := unchecked > 0 && unchecked == len(r.Cases)

	overgrown := r.overgrown()
	tooFewJudged := r.tooFewJudged()

	r.stateJudged()
	r.Version = Version
	r.Verdict = Undecided
	r.Reason = ""
	switch {
	case fails > 0:
		r.Verdict = Fail
	case manySmallFalls(r.Cases):
		r.Verdict = Fail
		r.Reason = "No single case got worse by enough to be sure, " +
			"but across the suite this change fails more takes than the base, by more than chance. " +
			"The suspect cases show where."
	case overgrown != "":
		r.Verdict = Fail
		r.Reason = overgrown
	case r.Interrupted:
		r.Reason = "The run was interrupted before every case was judged; run it again."
	case inconclusive > 0: // those cases give the reason
	case tooFewJudged != "":
		r.Reason = tooFewJudged
	case len(r.Cases) == 0 && r.Shard == nil:
		r.Reason = `No case was run; "retake record NAME" adds one.`
	case (allTouchedAreUnchecked || allAreUnchecked) && slices.ContainsFunc(r.Cases, hasUncheckedFiles):
		r.Reason = "Every case that the change touches is unchecked: the agent wrote other files, and nothing tests " +
			`them. Give the cases an expectation such as "run: [pytest]".`
	case allTouchedAreUnchecked, allAreUnchecked:
		r.Reason = "Every case that the change touches is unchecked: " +
			"its wording differs, and no judge has found that it means the same. " +
			`Give Retake a judge ("judge: {model: NAME}"), or give the cases expectations. ` +
			`For a write's text, "skip: [judge]" makes its values enough.`
	default:
		r.Verdict = Pass
	}
}

// manySmallFalls reports whether the cases together miss more often than on the base, beyond chance.
func manySmallFalls(cases []Case) bool {
	var pool sample.Pool
	for _, c := range cases {
		if c.Paired != nil && c.BaseTakes != nil && c.Paired.Of == c.BaseTakes.Of {
			pool.Add(sample.Tally(*c.Paired), sample.Tally(*c.BaseTakes))
		}
	}
	return pool.Falls()
}

// ExitCode is 0 where the gate holds, 1 for a regression, and else 3.
func (r *Result) ExitCode() int {
	switch r.Verdict {
	case Pass:
		return 0
	case Fail:
		return 1
	}
	return 3
}

func count(b bool) int {
	if b {
		return 1
	}
	return 0
}
