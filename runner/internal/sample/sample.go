// Package sample tells a model's noise from a regression: it decides how often
// a case is taken, and what those takes show.
package sample

import (
	"cmp"
	"math"
	"slices"
)

// Tally is k of n.
type Tally struct{ Held, Of int }

func count(b bool) int {
	if b {
		return 1
	}
	return 0
}

// State is how one take came out, as far as sampling cares.
type State int

// The states of a Trial.
const (
	Held   State = iota
	Missed       // it is known to miss the gate
	Void         // it left the recording, and shows nothing either way
	Halted       // no further take can be made: an outage, a spent budget
	Unfit        // the base cannot serve as a control
)

// A Trial is one take, as far as sampling cares.
type Trial struct {
	State State
	// Misses names each way in which it missed.
	Misses []string
	// Fault says that the take did not run to its end.
	Fault bool
}

// Like reports whether t misses in every way that first does.
func (t Trial) Like(first Trial) bool {
	return t.State == Missed && !slices.ContainsFunc(first.Misses, func(way string) bool { return !slices.Contains(t.Misses, way) })
}

// A Sampler takes a case again, only until the evidence decides.
type Sampler struct {
	// Cases is the size of the whole suite, which shares the risk of a false red.
	Cases int
	// Least and Most bound the candidate's takes, and PassRate replaces the test
	// by a plain threshold. Zero is the default for each.
	Least, Most int
	PassRate    float64
	// Candidate and Base each make one more take. Base is nil where there is none.
	Candidate, Base func() Trial

	// The rest is what the takes have shown so far.

	Takes Tally
	// Paired and BaseTakes are nil unless the base had a part in the finding.
	Paired, BaseTakes *Tally
	made              int
}

// A Finding is what a case's takes show together.
type Finding int

// The findings.
const (
	Holds   Finding = iota // every take held, or enough of them
	Flaky                  // it misses now and then, and no more often than the base
	Stale                  // the base never held either
	Suspect                // undecided, with the candidate behind
	Falls
	Unknown // the takes ended, or showed nothing, before anything could be said
)

func (s *Sampler) count(t Trial) Trial {
	if s.made++; t.State == Held || t.State == Missed {
		s.Takes.Held, s.Takes.Of = s.Takes.Held+count(t.State == Held), s.Takes.Of+1
	}
	return t
}

func (s *Sampler) threshold() float64 { return float64(max(s.Cases, 1)) / caseRisk }

// more reports whether another take is allowed. By default there is room for a
// steep fall to show in spite of a few lucky takes.
func (s *Sampler) more() bool {
	return s.made < max(s.Least, cmp.Or(s.Most, int(math.Log2(s.threshold()))+16))
}

// Baseline samples a case that must hold, given its first live take.
func (s *Sampler) Baseline(first Trial) Finding {
	if s.PassRate > 0 {
		return s.byRate(first)
	}
	const mostVoid = 3
	for t := s.count(first); ; t = s.count(s.Candidate()) {
		void := s.made - s.Takes.Of
		switch {
		case t.State == Missed:
			return s.Again(t)
		case t.State == Halted:
			return Unknown
		case s.made >= s.Least && s.Takes.Held > void:
			return Holds
		case !s.more() || s.made >= s.Least && void >= mostVoid:
			return Unknown
		}
	}
}

// Again samples a case after the take first missed. That take only names the
// miss: it was picked for missing, so it is no part of the evidence.
func (s *Sampler) Again(first Trial) Finding {
	// One count is of any miss, and one of each way in which the first take
	// missed: a base that fails in some other way does not excuse a new mistake.
	counts := make([]pairs, 1+len(first.Misses))
	all, ways := &counts[0], counts[1:]
	var own []Trial
	finished, void := false, 0
	for s.Base != nil && s.more() {
		base := s.Base()
		if void += count(base.State == Void); base.State == Halted {
			return Unknown
		} else if base.State == Unfit || void > all.rounds+2 {
			return s.alone(own)
		}
		t := s.count(s.Candidate())
		if own = append(own, t); t.State == Halted {
			return Unknown
		} else if t.State == Void || base.State == Void {
			continue
		}
		finished = finished || !base.Fault
		all.add(t.State == Held, base.State == Held)
		var alike float64
		for i, way := range first.Misses {
			ways[i].add(!slices.Contains(t.Misses, way), !slices.Contains(base.Misses, way))
			alike += ways[i].evidence() / float64(len(ways))
		}
		s.Paired, s.BaseTakes = &Tally{all.candidate, all.rounds}, &Tally{all.base, all.rounds}
		if (all.evidence()+alike)/2 >= s.threshold() && finished {
			return Falls
		}
		if s.made >= s.Least && !slices.ContainsFunc(counts, telling) {
			break
		}
	}
	switch behind := slices.ContainsFunc(counts, func(p pairs) bool { return p.base > p.candidate && p.evidence() > 1 }); {
	case !finished && (s.Base == nil || all.rounds > 0):
		return s.alone(own)
	case all.rounds == 0 || behind && s.Takes.Held == 0 && all.base == all.rounds:
		return Unknown // too few takes were allowed to tell, and none gives reason for hope
	case behind:
		return Suspect
	case all.base == 0 && s.Takes.Held == 0:
		return Stale
	}
	return Flaky
}

// telling reports whether further rounds may yet show a fall. It has no
// bearing on the risk of a false red, only on cost and power.
func telling(p pairs) bool {
	return steepFall.evidence(p) >= 0.1 || p.evidence() >= 0.5
}

// alone tests, without a control, whether the case holds less than half of the
// time. own holds the takes that were made after the first miss.
func (s *Sampler) alone(own []Trial) Finding {
	s.Paired, s.BaseTakes = nil, nil
	var since Tally
	for i := 0; ; i++ {
		e := ratio(since.Held, since.Of, 0.05, 0.5)
		switch {
		case i < len(own):
		case e >= s.threshold():
			return Falls
		case s.made >= s.Least && e < 0.05 && 2*s.Takes.Held >= s.Takes.Of:
			return Flaky
		case !s.more() && s.Takes.Held == 0:
			return Unknown
		case !s.more() && 2*s.Takes.Held >= s.Takes.Of:
			return Flaky
		case !s.more() || s.made >= s.Least && e < 0.001:
			return Suspect
		default:
			own = append(own, s.count(s.Candidate()))
		}
		switch own[i].State {
		case Halted:
			return Unknown
		case Held, Missed:
			since.Held, since.Of = since.Held+count(own[i].State == Held), since.Of+1
		}
	}
}

// byRate makes a fixed number of takes, and holds them to the manifest's pass
// rate. A base excuses the case only by missing in the same way as often.
func (s *Sampler) byRate(first Trial) Finding {
	miss, finding := s.rate(first)
	if finding != Falls || s.Base == nil {
		return finding
	}
	var base Tally
	alike, finished := 0, false
	for range s.Takes.Of {
		switch t := s.Base(); t.State {
		case Halted:
			return Unknown
		case Unfit:
			return Falls
		case Held, Missed:
			base.Held, base.Of = base.Held+count(t.State == Held), base.Of+1
			alike, finished = alike+count(t.Like(miss)), finished || !t.Fault
		}
	}
	if finished {
		s.BaseTakes = &base
	}
	switch {
	case !finished || alike == 0 || base.Of-base.Held < s.Takes.Of-s.Takes.Held:
		return Falls
	case base.Held == 0:
		return Stale
	}
	return Flaky
}

// rate also returns the first take that missed.
func (s *Sampler) rate(first Trial) (miss Trial, _ Finding) {
	const usualTakes = 5
	takes := cmp.Or(s.Least, usualTakes)
	for t := s.count(first); ; t = s.count(s.Candidate()) {
		if t.State == Missed && miss.State != Missed {
			miss = t
		}
		switch {
		case t.State == Halted || s.Takes.Of < takes && s.made >= 2*takes:
			return miss, Unknown
		case s.Takes.Of < takes:
		case float64(s.Takes.Held) >= s.PassRate*float64(takes)-1e-9:
			return miss, Holds
		default:
			return miss, Falls
		}
	}
}

// Fix samples a captured failure, given its first live take. It Holds, which is
// to say that it is fixed, after three takes that all meet its expectations, or
// four of five. It Falls at the second miss.
func (s *Sampler) Fix(first Trial) Finding {
	if s.PassRate > 0 {
		_, finding := s.rate(first)
		return finding
	}
	const clean, mostVoid = 3, 3
	for t := s.count(first); ; t = s.count(s.Candidate()) {
		missed := s.Takes.Of - s.Takes.Held
		switch {
		case t.State == Halted:
			return Unknown
		case s.made < s.Least:
		case s.Takes.Held >= clean && s.Takes.Held >= 4*missed:
			return Holds
		case missed > 1 || missed > 0 && !s.more():
			return Falls
		case !s.more() || s.made-s.Takes.Of >= mostVoid:
			return Unknown
		}
	}
}
