package verdict

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Standing is how much of a reviewer's attention a case needs. The lower, the more.
type Standing int

// The standings, worst first.
const (
	StandsRegressed Standing = iota
	StandsRequired           // a required failure that still fails
	StandsInconclusive
	StandsSuspect
	StandsFixed
	StandsUnchecked
	StandsFailing
	StandsChanged
	StandsLocked // a failure whose accepted fix holds
	StandsSame
)

// String returns the words that every report uses.
func (s Standing) String() string {
	return [...]string{
		StandsRegressed:    "regressed",
		StandsRequired:     "required, still failing",
		StandsInconclusive: "inconclusive",
		StandsSuspect:      "suspect",
		StandsFixed:        "fixed",
		StandsUnchecked:    "unchecked",
		StandsFailing:      "still failing",
		StandsChanged:      "changed",
		StandsLocked:       "still fixed",
		StandsSame:         "same",
	}[s]
}

// Standing returns the case's outcome, refined by its flags.
func (c *Case) Standing() Standing {
	switch {
	case c.Outcome == Regressed:
		return StandsRegressed
	case c.Fails():
		return StandsRequired
	case c.Outcome == Inconclusive:
		return StandsInconclusive
	case c.Suspect:
		return StandsSuspect
	case c.Outcome == Fixed && c.Locked && c.Divergence > 0:
		return StandsChanged
	case c.Outcome == Fixed && c.Locked:
		return StandsLocked
	case c.Outcome == Fixed:
		return StandsFixed
	case c.Outcome == Failing:
		return StandsFailing
	case c.Unchecked:
		return StandsUnchecked
	case c.Outcome == Changed:
		return StandsChanged
	}
	return StandsSame
}

// Summary is what every report says about a run as a whole.
type Summary struct {
	// Headline is like "1 regression, 2 suspect", and Counts like "Baselines:
	// 11 held, 1 regressed." Neither holds any text of the user's.
	Headline, Counts string
	// Order holds the cases, worst first, and else in the manifest's order.
	Order []*Case
	// Touched counts the cases whose recording the change outdates.
	Touched, Suspect, Unchecked int
	// NotJudged counts the cases that proved nothing and do not block, because the base fares no better.
	NotJudged int
	// Cost is the sum of the cases'. Its Take and Recording cover only the
	// judged cases that have both, so that the two compare.
	Cost Cost
	// Models and Tools are merged and sorted.
	Models []ModelUse
	Tools  []ToolUse
}

// Summary sums up the result. Its Order points into r.Cases.
func (r *Result) Summary() Summary {
	var s Summary
	calls := map[ToolUse]int{}
	standings := map[Standing]int{}
	for i := range r.Cases {
		c := &r.Cases[i]
		s.Order = append(s.Order, c)
		s.Models = append(s.Models, c.Models...)
		standings[c.Standing()]++
		s.Touched += count(c.Touched)
		s.Suspect += count(c.Suspect)
		s.Unchecked += count(c.Unchecked)
		s.NotJudged += count(c.Outcome != Inconclusive && !c.IsJudged())
		s.Cost.Add(c.Cost)
		if c.Outcome != Inconclusive {
			s.Cost.addSizes(c.Cost)
		}
		for _, use := range c.Tools {
			calls[ToolUse{Tool: use.Tool, Handling: use.Handling}] += use.Calls
		}
	}
	slices.SortStableFunc(s.Order, func(a, b *Case) int {
		return cmp.Or(cmp.Compare(a.Standing(), b.Standing()), count(a.IsJudged())-count(b.IsJudged()))
	})
	slices.SortFunc(s.Models, func(a, b ModelUse) int {
		return cmp.Or(cmp.Compare(a.Served, b.Served), cmp.Compare(a.Recorded, b.Recorded),
			count(b.Unpinned)-count(a.Unpinned))
	})
	s.Models = slices.CompactFunc(s.Models, func(a, b ModelUse) bool {
		return a.Served == b.Served && a.Recorded == b.Recorded
	})
	for use, n := range calls {
		use.Calls = n
		s.Tools = append(s.Tools, use)
	}
	slices.SortFunc(s.Tools, func(a, b ToolUse) int {
		return cmp.Or(cmp.Compare(a.Tool, b.Tool), cmp.Compare(a.Handling, b.Handling))
	})
	s.Headline = r.headline(s, standings)
	s.Counts = strings.TrimSpace(r.counts("Baselines", "baseline") + " " + r.counts("Captured failures", "failure"))
	return s
}

// addSizes adds each measure that d has for both its take and its recording.
func (c *Cost) addSizes(d Cost) {
	if d.Take.Requests > 0 && d.Recording.Requests > 0 {
		c.Take.Requests += d.Take.Requests
		c.Recording.Requests += d.Recording.Requests
	}
	if d.Take.Tokens > 0 && d.Recording.Tokens > 0 {
		c.Take.Tokens += d.Take.Tokens
		c.Recording.Tokens += d.Recording.Tokens
	}
}

// A tally collects the counts that are not zero, in words.
type tally []string

func (t *tally) add(n int, one, many string) {
	switch {
	case n == 1:
		*t = append(*t, fmt.Sprintf(one, n))
	case n > 1:
		*t = append(*t, fmt.Sprintf(cmp.Or(many, one), n))
	}
}

func (r *Result) headline(s Summary, standings map[Standing]int) string {
	var t tally
	t.add(standings[StandsRegressed], "%d regression", "%d regressions")
	t.add(standings[StandsRequired], "%d required fix missing", "%d required fixes missing")
	if t == nil && r.Verdict == Fail {
		t = tally{"the suite as a whole regressed"}
	}
	t.add(standings[StandsInconclusive], "could not judge %d case", "could not judge %d cases")
	switch {
	case t != nil:
	case r.Verdict == Pass:
		t = tally{"no regressions"}
	default:
		t = tally{"could not judge this change"}
	}
	t.add(s.Suspect, "%d suspect", "")
	t.add(s.Unchecked, "%d unchecked", "")
	t.add(s.NotJudged, "%d not judged", "")
	t.add(len(r.SuiteChanges), "%d suite change to review", "%d suite changes to review")
	if r.Interrupted {
		t = append(t, "interrupted")
	}
	if r.Shard != nil {
		return fmt.Sprintf("%s (shard %d of %d)", strings.Join(t, ", "), r.Shard.Index, r.Shard.Count)
	}
	return strings.Join(t, ", ")
}

// countedAs are the words under which a case is counted, in the order in which a report gives them.
var countedAs = []string{
	"held", "as on the base", "unchecked", "fixed", "still failing", "regressed", "not judged", "inconclusive",
}

func (c *Case) countedAs() string {
	switch {
	case c.Outcome == Inconclusive, c.Outcome == Regressed:
		return string(c.Outcome)
	case !c.IsJudged():
		return "not judged"
	case c.Outcome == Failing:
		return "still failing"
	case c.AsOnBase:
		return "as on the base"
	case c.Outcome == Fixed:
		return "fixed"
	case c.Unchecked:
		return "unchecked"
	}
	return "held"
}

// counts puts the outcomes of the cases of one kind into a sentence, or returns "" if there are none.
func (r *Result) counts(title, kind string) string {
	n := map[string]int{}
	for i := range r.Cases {
		if c := &r.Cases[i]; cmp.Or(c.Kind, "baseline") == kind {
			n[c.countedAs()]++
		}
	}
	var t tally
	for _, words := range countedAs {
		t.add(n[words], "%d "+words, "")
	}
	if t == nil {
		return ""
	}
	return title + ": " + strings.Join(t, ", ") + "."
}
