package sample

import "testing"

// The guarantee rests on this: no round can be expected to add evidence while
// the candidate holds at least as often as the base.
func TestARoundIsAFairBetWithoutHarm(t *testing.T) {
	for _, f := range append([]fall{steepFall}, falls...) {
		for base := 0.0; base <= 1; base += 0.01 {
			for candidate := base; candidate <= 1; candidate += 0.01 {
				chance := func(rate float64, held int) float64 { return []float64{1 - rate, rate}[held] }
				mean := 0.0
				for outcome := range 4 {
					c, b := outcome&1, outcome>>1
					mean += chance(candidate, c) * chance(base, b) * f.evidence(pairs{1, c, b})
				}
				if mean > 1+1e-9 {
					t.Fatalf("%v at base %.2f, candidate %.2f: expectation %v", f, base, candidate, mean)
				}
			}
		}
	}
	if total := (pairs{}).evidence(); total > 1+1e-9 {
		t.Errorf("the weights add up to %v", total)
	}
}
