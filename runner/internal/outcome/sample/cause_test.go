package sample

import (
	"math/rand/v2"
	"sync"
	"testing"
)

// sampleTogether samples cases whose first takes all missed for one cause. It
// returns how many fell, how many of those by the pool, and the takes of both sides.
func sampleTogether(random *rand.Rand, cases int, candidate, base float64) (fell, pooled, takes int) {
	missed := Trial{State: Missed, Misses: []string{"amount"}, Cause: "amount"}
	// running lets one case work at a time, as "jobs: 1" does.
	var running sync.Mutex
	at := func(rate float64) func() Trial {
		return func() Trial {
			takes++
			if random.Float64() < rate {
				return Trial{State: Held}
			}
			return missed
		}
	}
	causes := NewCauses(cases, func(wait func()) {
		running.Unlock()
		defer running.Lock()
		wait()
	})
	var group sync.WaitGroup
	for range cases {
		group.Go(func() {
			running.Lock()
			defer running.Unlock()
			s := &Sampler{Cases: cases, Member: causes.Member(), Candidate: at(candidate)}
			defer s.Member.Leave()
			if base >= 0 {
				s.Base = at(base)
			}
			takes++
			if s.Baseline(missed) == Falls {
				fell++
			}
			if s.Pooled {
				pooled++
			}
		})
	}
	group.Wait()
	return fell, pooled, takes
}

func TestCasesThatMissForOneCauseShareTheirEvidence(t *testing.T) {
	const noBase = -1
	for _, row := range []struct {
		why             string
		cases           int
		candidate, base float64
		fell, mostTakes int
	}{
		{"one round each confirms a sure cause", 50, 0, 1, 50, 3 * 50},
		{"without a base, two more takes each", 50, 0, noBase, 50, 3 * 50},
		{"a case alone keeps its own test", 1, 0, 1, 1, 9},
		{"a cause that the base has too is not the change's", 50, 0, 0, 0, 20 * 50},
	} {
		fell, _, takes := sampleTogether(rand.New(rand.NewPCG(1, 2)), row.cases, row.candidate, row.base)
		if fell != row.fell || takes > row.mostTakes {
			t.Errorf("%s: %d fell after %d takes", row.why, fell, takes)
		}
	}
}

func TestNoiseWithOneCauseIsSeldomPooledIntoAFall(t *testing.T) {
	const runs = 200
	random := rand.New(rand.NewPCG(3, 4))
	for _, rate := range []float64{0.2, 0.5, 0.9} {
		red := 0
		for range runs {
			if _, pooled, _ := sampleTogether(random, 50, rate, rate); pooled > 0 {
				red++
			}
		}
		if red > 1 { // the bound allows 0.2 of a run
			t.Errorf("with both sides holding at %g, the pool failed %d of %d runs", rate, red, runs)
		}
	}
}
