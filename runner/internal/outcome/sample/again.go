package sample

import "slices"

// A comparison holds the rounds in which the candidate and the base each made a take.
type comparison struct {
	// overall counts any miss, and byMiss each of misses apart: a base that fails in some other way does not excuse a
	// new mistake. Both leave out a round with a void take, which shows nothing either way. Only they can show a fall.
	overall pairs
	byMiss  []pairs
	// misses are the ways in which the candidate first missed.
	misses []string
	// reach counts every round, and a void take as one that did not hold. It shows whether only the candidate leaves
	// the recording.
	reach pairs
	// baseFinished says that the base ran to its end in some round.
	baseFinished bool
}

// follow starts a count for each way in which a take missed. That take is in none of them, since it was picked for
// missing.
func (c *comparison) follow(t Trial) {
	c.misses = t.Misses
	c.byMiss = make([]pairs, len(t.Misses))
}

func (c *comparison) add(candidate, base Trial) {
	c.baseFinished = c.baseFinished || !base.Fault
	c.reach.add(candidate.State == Held, base.State == Held)
	if candidate.State != Void && base.State != Void {
		c.overall.add(candidate.State == Held, base.State == Held)
		for i, way := range c.misses {
			c.byMiss[i].add(candidate.avoids(way), base.avoids(way))
		}
	}
	if c.misses == nil && candidate.State == Missed {
		c.follow(candidate)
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

// anyMissCount tests the counts that can show a fall.
func (c *comparison) anyMissCount(test func(pairs) bool) bool {
	return test(c.overall) || slices.ContainsFunc(c.byMiss, test)
}

// mayYetFall reports whether further rounds may show a fall. It has no bearing
// on the risk of a false red, only on cost and power.
func (p pairs) mayYetFall() bool { return steepFall.evidence(p) >= 0.1 || p.evidence() >= 0.5 }

func (p pairs) candidateBehind() bool { return p.base > p.candidate && p.evidence() > 1 }

// Again samples a case in turn with the base, after the take first missed or was void. That take was picked for it, so
// it is no part of the evidence.
func (s *Sampler) Again(first Trial) Finding {
	if s.Base == nil {
		return s.alone(first, nil)
	}
	c := &comparison{}
	if first.State == Missed {
		c.follow(first)
	}
	s.Member.join(causeKey{name: first.Cause, paired: true})
	var own []Trial
	for s.moreRounds(c) {
		base := s.Base()
		if base.State == Halted {
			return Unknown
		}
		if base.State == Unfit {
			return s.alone(first, own)
		}
		t := s.next()
		own = append(own, t)
		if t.State == Halted {
			return Unknown
		}
		c.add(t, base)
		s.keepTallies(c)
		if c.baseFinished && c.evidence() >= s.threshold() {
			return Falls
		}
		baseAlwaysHeld := c.overall.rounds > 0 && c.overall.base == c.overall.rounds
		if s.fallsWithItsCause(c.evidence(), baseAlwaysHeld) {
			return Falls
		}
		if s.madeEnough() && s.settled(c) {
			break
		}
	}
	if !c.baseFinished && c.reach.rounds > 0 {
		return s.alone(first, own)
	}
	return s.withoutFall(c)
}

// moreRounds is more, but by default a round with a void take uses up only half of a take's allowance.
func (s *Sampler) moreRounds(c *comparison) bool {
	if s.Most > 0 {
		return s.more()
	}
	voidRounds := c.reach.rounds - c.overall.rounds
	return s.made-voidRounds/2 < s.allowed()
}

func (s *Sampler) keepTallies(c *comparison) {
	if c.overall.rounds == 0 {
		s.BaseTakes = &Tally{c.reach.base, c.reach.rounds}
		return
	}
	s.Paired = &Tally{c.overall.candidate, c.overall.rounds}
	s.BaseTakes = &Tally{c.overall.base, c.overall.rounds}
}

// settled reports whether further rounds are not worth their cost.
func (s *Sampler) settled(c *comparison) bool {
	// Where nearly every round has a void take, the counts of misses would never fill.
	const roundsPerUsable = 6
	starved := c.reach.rounds >= roundsPerUsable*(c.overall.rounds+1)
	if c.misses != nil && !starved && c.anyMissCount(pairs.mayYetFall) {
		return false
	}
	return s.void() == 0 || s.leaves(c) || !c.reach.mayYetFall()
}

// leaves reports whether the candidate holds less often than the base beyond chance, and mostly for being void.
func (s *Sampler) leaves(c *comparison) bool {
	return s.void() > s.Takes.missed() && c.reach.evidence() >= s.threshold()
}

// withoutFall gives the finding of a comparison that ended with no fall shown.
func (s *Sampler) withoutFall(c *comparison) Finding {
	neverHeld := s.Takes.Held == 0
	mostlyVoid := s.void() > s.Takes.missed()
	behind := c.anyMissCount(pairs.candidateBehind)
	baseAlwaysHeld := c.overall.base == c.overall.rounds
	switch {
	case s.leaves(c), neverHeld && mostlyVoid && c.reach.candidateBehind():
		return Leaves
	case c.reach.rounds == 0, behind && neverHeld && baseAlwaysHeld:
		return Unknown // too few takes were allowed to tell, and none gives reason for hope
	case behind:
		return Suspect
	case neverHeld:
		return Stale
	}
	return Flaky
}

// alone tests, without a control, whether the case holds less than half of the
// time. made holds the takes that were made after the first miss.
func (s *Sampler) alone(first Trial, made []Trial) Finding {
	s.Paired = nil
	s.BaseTakes = nil
	if s.Takes.missed() == 0 {
		s.Base = nil
		return s.untilMiss(Trial{State: Void})
	}
	var sinceMiss Tally
	for _, t := range made {
		sinceMiss.add(t)
	}
	s.Member.join(causeKey{name: first.Cause})
	for {
		evidence := ratio(sinceMiss.Held, sinceMiss.Of, 0.05, 0.5)
		mostlyHolds := 2*s.Takes.Held >= s.Takes.Of
		switch {
		case evidence >= s.threshold(), s.fallsWithItsCause(evidence, sinceMiss.Of >= 2):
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
