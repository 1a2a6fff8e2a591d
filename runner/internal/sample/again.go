package sample

import "slices"

// A comparison holds the rounds in which the candidate and the base each made a take.
type comparison struct {
	// misses are the ways in which the first take missed.
	misses []string
	// overall counts any miss, and byMiss each of misses apart: a base that fails
	// in some other way does not excuse a new mistake.
	overall pairs
	byMiss  []pairs
	// baseFinished says that the base ran to its end in some round.
	baseFinished bool
}

func (c *comparison) add(candidate, base Trial) {
	c.baseFinished = c.baseFinished || !base.Fault
	c.overall.add(candidate.State == Held, base.State == Held)
	for i, way := range c.misses {
		c.byMiss[i].add(candidate.avoids(way), base.avoids(way))
	}
}

// evidence weighs the overall count and the mean of the others equally.
func (c *comparison) evidence() float64 {
	var mean float64
	for _, p := range c.byMiss {
		mean += p.evidence() / float64(len(c.byMiss))
	}
	return (c.overall.evidence() + mean) / 2
}

func (c *comparison) anyCount(test func(pairs) bool) bool {
	return test(c.overall) || slices.ContainsFunc(c.byMiss, test)
}

// mayYetFall reports whether further rounds may show a fall. It has no bearing
// on the risk of a false red, only on cost and power.
func (p pairs) mayYetFall() bool { return steepFall.evidence(p) >= 0.1 || p.evidence() >= 0.5 }

func (p pairs) candidateBehind() bool { return p.base > p.candidate && p.evidence() > 1 }

// Again samples a case after the take first missed. That take only names the
// miss: it was picked for missing, so it is no part of the evidence.
func (s *Sampler) Again(first Trial) Finding {
	if s.Base == nil {
		return s.alone(nil)
	}
	c := &comparison{misses: first.Misses, byMiss: make([]pairs, len(first.Misses))}
	var own []Trial
	baseVoid := 0
	for s.more() {
		base := s.Base()
		if base.State == Halted {
			return Unknown
		}
		if base.State == Void {
			baseVoid++
		}
		if base.State == Unfit || baseVoid > c.overall.rounds+2 {
			return s.alone(own)
		}

		t := s.next()
		own = append(own, t)
		if t.State == Halted {
			return Unknown
		}
		if t.State == Void || base.State == Void {
			continue
		}

		c.add(t, base)
		s.Paired = &Tally{c.overall.candidate, c.overall.rounds}
		s.BaseTakes = &Tally{c.overall.base, c.overall.rounds}
		if c.baseFinished && c.evidence() >= s.threshold() {
			return Falls
		}
		if s.madeEnough() && !c.anyCount(pairs.mayYetFall) {
			break
		}
	}
	if !c.baseFinished && c.overall.rounds > 0 {
		return s.alone(own)
	}
	return s.withoutFall(c)
}

// withoutFall gives the finding of a comparison that ended with no fall shown.
func (s *Sampler) withoutFall(c *comparison) Finding {
	behind := c.anyCount(pairs.candidateBehind)
	neverHeld := s.Takes.Held == 0
	baseAlwaysHeld := c.overall.base == c.overall.rounds
	switch {
	case c.overall.rounds == 0, behind && neverHeld && baseAlwaysHeld:
		return Unknown // too few takes were allowed to tell, and none gives reason for hope
	case behind:
		return Suspect
	case neverHeld && c.overall.base == 0:
		return Stale
	}
	return Flaky
}

// alone tests, without a control, whether the case holds less than half of the
// time. made holds the takes that were made after the first miss.
func (s *Sampler) alone(made []Trial) Finding {
	s.Paired = nil
	s.BaseTakes = nil
	var sinceMiss Tally
	for _, t := range made {
		sinceMiss.add(t)
	}
	for {
		evidence := ratio(sinceMiss.Held, sinceMiss.Of, 0.05, 0.5)
		mostlyHolds := 2*s.Takes.Held >= s.Takes.Of
		switch {
		case evidence >= s.threshold():
			return Falls
		case s.madeEnough() && evidence < 0.05 && mostlyHolds:
			return Flaky
		case !s.more() && s.Takes.Held == 0:
			return Unknown
		case !s.more() && mostlyHolds:
			return Flaky
		case !s.more(), s.madeEnough() && evidence < 0.001:
			return Suspect
		}
		t := s.next()
		if t.State == Halted {
			return Unknown
		}
		sinceMiss.add(t)
	}
}
