package sample_test

import (
	"math/rand/v2"
	"testing"

	"github.com/retake/retake/runner/internal/outcome/sample"
	"github.com/retake/retake/runner/verdict"
)

// simulate runs 500 suites of 100 cases through the real sampler and verdict:
// 70 cases hold 95% of the time and 30 hold 30-90% of the time. The change
// makes the first `fallen` of the steady ones hold at the rate `to`. On both sides,
// the share `void` of the takes leaves the recording.
func simulate(fallen int, to, void float64, withBase bool) (red, flagged, takesPerCase float64) {
	const suites, cases = 500, 100
	random := rand.New(rand.NewPCG(2026, uint64(fallen)))
	takes := 0
	draw := func(rate float64) func() sample.Trial {
		return func() sample.Trial {
			takes++
			if void > 0 && random.Float64() < void {
				return sample.Trial{State: sample.Void}
			}
			if random.Float64() < rate {
				return sample.Trial{State: sample.Held}
			}
			return sample.Trial{State: sample.Missed, Misses: []string{"wrong"}}
		}
	}
	for range suites {
		result, suspect := &verdict.Result{}, false
		for i := range cases {
			base := 0.95
			if i >= 70 {
				base = 0.3 + 0.6*random.Float64()
			}
			candidate := base
			if i < fallen {
				candidate = to
			}
			s := &sample.Sampler{Cases: cases, Candidate: draw(candidate)}
			if withBase {
				s.Base = draw(base)
			}
			finding := s.Baseline(s.Candidate())
			outcome := map[sample.Finding]verdict.Outcome{sample.Falls: verdict.Regressed, sample.Unknown: verdict.Inconclusive,
				sample.Leaves: verdict.Inconclusive}[finding]
			suspect = suspect || finding == sample.Suspect && (i < fallen || fallen == 0)
			result.Cases = append(result.Cases, verdict.Case{Outcome: outcome, Paired: (*verdict.Tally)(s.Paired), BaseTakes: (*verdict.Tally)(s.BaseTakes)})
		}
		result.Decide()
		if result.Verdict != verdict.Pass {
			red += 1.0 / suites
		}
		if result.Verdict != verdict.Pass || suspect {
			flagged += 1.0 / suites
		}
	}
	return red, flagged, float64(takes) / suites / cases
}

// With -v this prints the figures of docs/sampling.md.
func TestSimulatedSuites(t *testing.T) {
	for _, row := range []struct {
		name              string
		fallen            int
		to, void          float64
		withBase          bool
		leastRed, mostRed float64
		mostTakes         float64
	}{
		{"harmless", 0, 0, 0, true, 0, 0.02, 2.5},
		{"one case from 95% to 5%", 1, 0.05, 0, true, 0.90, 1, 2.5},
		{"one case from 95% to 50%", 1, 0.5, 0, true, 0, 1, 2.5},
		{"ten cases from 95% to 50%", 10, 0.5, 0, true, 0.5, 1, 4},
		{"harmless, a third void", 0, 0, 1.0 / 3, true, 0, 0.02, 9},
		{"95% to 5%, a third void", 1, 0.05, 1.0 / 3, true, 0.8, 1, 9},
		{"harmless, no base", 0, 0, 0, false, 0, 0.05, 2.5},
		{"one case from 95% to 5%, no base", 1, 0.05, 0, false, 0.8, 1, 2.5},
	} {
		red, flagged, takes := simulate(row.fallen, row.to, row.void, row.withBase)
		t.Logf("%-34s red %5.1f%%, red or suspect %5.1f%%, %.2f takes a case", row.name, 100*red, 100*flagged, takes)
		if red < row.leastRed || red > row.mostRed+1e-9 || takes > row.mostTakes {
			t.Errorf("%s: want %v to %v red, at most %v takes a case", row.name, row.leastRed, row.mostRed, row.mostTakes)
		}
	}
}
