package sample

import "testing"

// script returns takes in order, and then the last one for ever. H holds, M and
// X miss in two ways, B and b in M's and another, C crashes, V is void, ! halts and U is unfit.
func script(takes string) func() Trial {
	if takes == "" {
		return nil
	}
	trials := map[byte]Trial{
		'H': {State: Held}, 'M': {State: Missed, Misses: []string{"m"}}, 'X': {State: Missed, Misses: []string{"x"}},
		'B': {State: Missed, Misses: []string{"m", "x"}}, 'b': {State: Missed, Misses: []string{"m", "y"}},
		'C': {State: Missed, Misses: []string{"crash"}, Fault: true}, 'V': {State: Void}, '!': {State: Halted}, 'U': {State: Unfit},
	}
	n := -1
	return func() Trial {
		n++
		return trials[takes[min(n, len(takes)-1)]]
	}
}

func TestBaseline(t *testing.T) {
	for _, row := range []struct {
		why, candidate, base string
		sampler              Sampler
		want                 Finding
		takes                Tally
		withBase             bool
	}{
		{why: "a take that holds is the only one", candidate: "HM", base: "H", want: Holds, takes: Tally{1, 1}},
		{why: "a steady miss against a steady base", candidate: "M", base: "H", want: Falls, takes: Tally{0, 5}, withBase: true},
		{why: "a larger suite needs more evidence", candidate: "M", base: "H", sampler: Sampler{Cases: 100}, want: Falls, takes: Tally{0, 9}, withBase: true},
		{why: "one miss is noise", candidate: "MH", base: "H", want: Flaky, takes: Tally{3, 4}, withBase: true},
		{why: "both always miss alike", candidate: "M", base: "M", want: Stale, takes: Tally{0, 4}, withBase: true},
		{why: "the base's other mistake is no excuse", candidate: "M", base: "X", want: Falls, takes: Tally{0, 6}, withBase: true},
		{why: "nor where the first take's other miss never comes again", candidate: "bB", base: "X", want: Falls, takes: Tally{0, 6}, withBase: true},
		{why: "varied misses are still misses", candidate: "MX", base: "H", want: Falls, takes: Tally{0, 6}, withBase: true},
		{why: "a base that never finishes is no excuse", candidate: "C", base: "C", want: Falls, takes: Tally{0, 9}},
		{why: "nor is one that cannot run", candidate: "M", base: "U", want: Falls, takes: Tally{0, 9}},
		{why: "one that always leaves the recording fares no better", candidate: "M", base: "V", want: Stale, takes: Tally{0, 7}, withBase: true},
		{why: "an outage of the base decides nothing", candidate: "M", base: "H!", want: Unknown, takes: Tally{0, 2}, withBase: true},
		{why: "nor does one of the candidate", candidate: "MM!", want: Unknown, takes: Tally{0, 2}},
		{why: "behind when the takes run out", candidate: "MMHM", base: "H", sampler: Sampler{Most: 5}, want: Suspect, takes: Tally{1, 5}, withBase: true},
		{why: "never held when the takes run out", candidate: "M", base: "H", sampler: Sampler{Most: 3}, want: Unknown, takes: Tally{0, 3}, withBase: true},
		{why: "a take that left the recording once", candidate: "VH", want: Holds, takes: Tally{2, 2}},
		{why: "takes that keep leaving it", candidate: "V", want: Unknown},
		{why: "a miss, then only takes that leave it", candidate: "MV", base: "H", want: Leaves, takes: Tally{0, 1}, withBase: true},
		{why: "the least number of takes", candidate: "H", sampler: Sampler{Least: 4}, want: Holds, takes: Tally{4, 4}},
		{why: "a pass rate that is met", candidate: "HMH", sampler: Sampler{PassRate: 0.8}, want: Holds, takes: Tally{4, 5}},
		{why: "a pass rate that is not", candidate: "MMH", base: "H", sampler: Sampler{PassRate: 0.8}, want: Falls, takes: Tally{3, 5}, withBase: true},
		{why: "nor by the base", candidate: "MMH", base: "MMH", sampler: Sampler{PassRate: 0.8}, want: Flaky, takes: Tally{3, 5}, withBase: true},
	} {
		s := row.sampler
		s.Candidate, s.Base = script(row.candidate), script(row.base)
		if got := s.Baseline(s.Candidate()); got != row.want || s.Takes != row.takes || (s.BaseTakes != nil) != row.withBase {
			t.Errorf("%s: finding %d after %v, base %v; want %d after %v", row.why, got, s.Takes, s.BaseTakes, row.want, row.takes)
		}
	}
}

func TestAFixNeedsRepeats(t *testing.T) {
	for takes, want := range map[string]Finding{"H": Holds, "HMH": Holds, "MH": Holds, "HM": Falls, "M": Falls, "HH!": Unknown, "HV": Unknown} {
		s := Sampler{Candidate: script(takes)}
		if got := s.Fix(s.Candidate()); got != want || got == Holds && s.Takes.Held < 3 {
			t.Errorf("%s: finding %d after %v, want %d", takes, got, s.Takes, want)
		}
	}
}

func TestThePoolCatchesWhatNoCaseShows(t *testing.T) {
	var small, noise Pool
	for range 6 {
		small.Add(Tally{3, 7}, Tally{7, 7})
		noise.Add(Tally{3, 7}, Tally{4, 7})
	}
	if e := (pairs{7, 3, 7}).evidence(); e >= 1/caseRisk || !small.Falls() || noise.Falls() {
		t.Errorf("one case's evidence %v; pooled: small falls %v, noise %v", e, small.Falls(), noise.Falls())
	}
}
