// Package sample tells a model's noise from a regression: it decides how often
// a case is taken, and what those takes show.
package sample

import (
	"cmp"
	"math"
	"slices"
)

// A Tally counts how many takes held, of those that showed something.
type Tally struct{ Held, Of int }

// add counts t, if it held or missed.
func (tally *Tally) add(t Trial) {
	switch t.State {
	case Held:
		tally.Held++
		tally.Of++
	case Missed:
		tally.Of++
	}
}

func (tally Tally) missed() int { return tally.Of - tally.Held }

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
	// Cause is equal for takes that miss alike, whichever case they are of.
	Cause string
	// Fault says that the take did not run to its end.
	Fault bool
}

// Like reports whether t misses in every way that first does.
func (t Trial) Like(first Trial) bool {
	return t.State == Missed && !slices.ContainsFunc(first.Misses, t.avoids)
}

func (t Trial) avoids(way string) bool { return !slices.Contains(t.Misses, way) }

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

	// Member pools the case's evidence with that of others. It may be nil.
	Member *Member

	// The rest is what the takes have shown so far.

	Takes Tally
	// Paired and BaseTakes are nil unless the base had a part in the finding.
	Paired, BaseTakes *Tally
	// Pooled says that the case fell on the evidence of all that miss for its cause.
	Pooled bool
	made   int
}

// A Finding is what a case's takes show together.
type Finding int

// The findings.
const (
	Holds   Finding = iota // every take held, or enough of them
	Flaky                  // it misses now and then, and no more often than the base
	Stale                  // it never held, and the base fares no better
	Suspect                // undecided, with the candidate behind
	Falls
	Leaves  // it leaves the recording, and the base does not
	Unknown // the takes ended, or showed nothing, before anything could be said
)

// count adds one of the candidate's takes to the tally, and returns it.
func (s *Sampler) count(t Trial) Trial {
	s.made++
	s.Takes.add(t)
	return t
}

// next makes and counts one more take of the candidate.
func (s *Sampler) next() Trial { return s.count(s.Candidate()) }

// void counts the candidate's takes that showed nothing.
func (s *Sampler) void() int { return s.made - s.Takes.Of }

func (s *Sampler) madeEnough() bool { return s.made >= s.Least }

// mostVoid is how many takes may show nothing before the sampling gives up.
const mostVoid = 3

// threshold is the evidence that makes a case fall.
func (s *Sampler) threshold() float64 { return float64(max(s.Cases, 1)) / caseRisk }

// allowed is how many takes the candidate may make. By default there is room for a
// steep fall to show in spite of a few lucky takes.
func (s *Sampler) allowed() int {
	usualMost := int(math.Log2(s.threshold())) + 16
	return max(s.Least, cmp.Or(s.Most, usualMost))
}

func (s *Sampler) more() bool { return s.made < s.allowed() }

// Baseline samples a case that must hold, given its first live take.
func (s *Sampler) Baseline(first Trial) Finding {
	if s.PassRate > 0 {
		return s.byRate(first)
	}
	return s.untilMiss(s.count(first))
}

// untilMiss goes on from the take t, which has been counted, until the case holds or must be compared. A void take is
// compared with the base like a miss. Without a base, most takes must hold.
func (s *Sampler) untilMiss(t Trial) Finding {
	for ; ; t = s.next() {
		switch {
		case t.State == Missed, t.State == Void && s.Base != nil:
			return s.Again(t)
		case t.State == Halted:
			return Unknown
		case s.madeEnough() && s.Takes.Held > s.void():
			return Holds
		case !s.more(), s.madeEnough() && s.void() >= mostVoid:
			return Unknown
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
	const clean = 3
	for t := s.count(first); ; t = s.next() {
		missed := s.Takes.missed()
		switch {
		case t.State == Halted:
			return Unknown
		case !s.madeEnough():
		case s.Takes.Held >= clean && s.Takes.Held >= 4*missed:
			return Holds
		case missed > 1, missed > 0 && !s.more():
			return Falls
		case !s.more(), s.void() >= mostVoid:
			return Unknown
		}
	}
}
