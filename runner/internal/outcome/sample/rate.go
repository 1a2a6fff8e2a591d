package sample

import "cmp"

// byRate makes a fixed number of takes, and holds them to the manifest's pass
// rate. A base excuses the case only by missing in the same way as often.
func (s *Sampler) byRate(first Trial) Finding {
	miss, finding := s.rate(first)
	if finding == Unknown && s.Base != nil && s.void() > s.Takes.Of && s.baseIsVoidToo() {
		return Stale
	}
	if finding != Falls || s.Base == nil {
		return finding
	}
	var base Tally
	var missedAlike, finished bool
	for range s.Takes.Of {
		switch t := s.Base(); t.State {
		case Halted:
			return Unknown
		case Unfit:
			return Falls
		case Held, Missed:
			base.add(t)
			missedAlike = missedAlike || t.Like(miss)
			finished = finished || !t.Fault
		}
	}
	if finished {
		s.BaseTakes = &base
	}
	excused := finished && missedAlike && base.missed() >= s.Takes.missed()
	switch {
	case !excused:
		return Falls
	case base.Held == 0:
		return Stale
	}
	return Flaky
}

// baseIsVoidToo reports whether most takes of the base show nothing, of as many as the candidate made.
func (s *Sampler) baseIsVoidToo() bool {
	var base Tally
	for range s.made {
		t := s.Base()
		if t.State == Halted || t.State == Unfit {
			return false
		}
		base.add(t)
	}
	s.BaseTakes = &base
	return 2*base.Of <= s.made
}

// rate holds the candidate's takes to the pass rate. It also returns the first take that missed.
func (s *Sampler) rate(first Trial) (miss Trial, _ Finding) {
	const usualTakes = 5
	const roundingError = 1e-9
	takes := cmp.Or(s.Least, usualTakes)
	for t := s.count(first); ; t = s.next() {
		if t.State == Missed && miss.State != Missed {
			miss = t
		}
		needsMore := s.Takes.Of < takes
		switch {
		case t.State == Halted, needsMore && s.made >= 2*takes:
			return miss, Unknown
		case needsMore:
		case float64(s.Takes.Held) >= s.PassRate*float64(takes)-roundingError:
			return miss, Holds
		default:
			return miss, Falls
		}
	}
}
