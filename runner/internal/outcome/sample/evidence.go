package sample

import "math"

// The tests here use e-values. An e-value is a likelihood ratio whose
// expectation is at most 1 if the change does no harm, however the sampling was
// stopped. So it exceeds 1/a with probability at most a (Ville's inequality).
// Means of e-values are e-values, and so are products of independent ones.
// docs/sampling.md gives the method and its measured rates.

// Half of the 2% that a harmless change may be red goes to the cases' own
// tests, shared equally. The pooled test and the causes share the other half.
const (
	caseRisk   = 0.01
	pooledRisk = 0.009
	causeRisk  = 0.001
)

// A fall is an alternative to "no harm": the rates at which the base and the candidate hold.
type fall struct{ base, candidate, weight float64 }

var (
	steepFall = fall{base: 0.9, candidate: 0.1}
	falls     = []fall{{0.99, 0.01, 0.4}, {0.9, 0.1, 0.25}, {0.95, 0.45, 0.2}, {0.55, 0.05, 0.15}}
)

// pairs counts the rounds in which the candidate and the base each made a take,
// and in how many of them each side held.
type pairs struct{ rounds, candidate, base int }

func (p *pairs) add(candidate, base bool) {
	p.rounds++
	if candidate {
		p.candidate++
	}
	if base {
		p.base++
	}
}

// ratio is the likelihood of held out of n at one rate, over that at another.
func ratio(held, n int, rate, over float64) float64 {
	return math.Pow(rate/over, float64(held)) * math.Pow((1-rate)/(1-over), float64(n-held))
}

// evidence sets the fall against both sides holding at the mean of its rates.
// Its expectation for a round is at most 1 at any rates at which the candidate
// holds as often as the base.
func (f fall) evidence(p pairs) float64 {
	mean := (f.base + f.candidate) / 2
	return ratio(p.base, p.rounds, f.base, mean) * ratio(p.candidate, p.rounds, f.candidate, mean)
}

// evidence is the weighted mean over all the falls.
func (p pairs) evidence() (e float64) {
	for _, f := range falls {
		e += f.weight * f.evidence(p)
	}
	return e
}

// A Pool is the pooled test, which catches many small falls. Each sampled case
// stakes only a part of the product, so that noise in the others costs little.
type Pool struct{ logEvidence float64 }

// Add adds a case's takes that were made in turn with the base's.
func (pool *Pool) Add(candidate, base Tally) {
	const stake = 0.5
	smallFall := fall{base: 0.95, candidate: 0.45}
	p := pairs{candidate.Of, candidate.Held, base.Held}
	pool.logEvidence += math.Log(1 - stake + stake*(smallFall.evidence(p)+p.evidence())/2)
}

// Falls reports whether the candidate is worse than the base, beyond chance.
func (pool *Pool) Falls() bool { return pool.logEvidence >= -math.Log(pooledRisk) }
