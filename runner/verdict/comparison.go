package verdict

import (
	"cmp"
	"fmt"
	"slices"
)

// A Comparison sets several candidates' runs of one suite side by side.
type Comparison struct {
	Version    int         `json:"version"`
	Candidates []Candidate `json:"candidates"`
	// Ship names the candidate to ship. It is empty if none passes the gate.
	Ship   string `json:"ship"`
	Reason string `json:"reason"`
}

// A Candidate is one row of a Comparison. Its lists hold the names of cases.
type Candidate struct {
	Name    string   `json:"name"`
	Verdict Verdict  `json:"verdict"`
	Fixes   []string `json:"fixes"`
	Breaks  []string `json:"breaks"`
	Failing []string `json:"failing"`
	// Unsure are not judged, suspect or unchecked.
	Unsure []string `json:"unsure"`
	// Tokens is what one take of every case uses.
	Tokens int     `json:"tokens"`
	Result *Result `json:"result"`
}

// Add adds a candidate's run, and chooses again: among those that pass the
// gate, the one that fixes most, then is surest, then uses the fewest tokens.
func (c *Comparison) Add(name string, r *Result) {
	c.Version = Version
	c.Candidates = append(c.Candidates, newCandidate(name, r))

	passing := slices.DeleteFunc(slices.Clone(c.Candidates), func(row Candidate) bool { return row.Verdict != Pass })
	slices.SortStableFunc(passing, func(a, b Candidate) int {
		return cmp.Or(len(b.Fixes)-len(a.Fixes), len(a.Unsure)-len(b.Unsure), a.Tokens-b.Tokens)
	})
	c.Ship = ""
	if len(passing) > 0 {
		c.Ship = passing[0].Name
	}
	c.Reason = whyFirst(passing)
	if n := c.undecided(); n > 0 {
		c.Reason += fmt.Sprintf("; %d of %d could not be judged", n, len(c.Candidates))
	}
}

func newCandidate(name string, r *Result) Candidate {
	row := Candidate{
		Name: name, Verdict: r.Verdict, Result: r,
		Fixes: []string{}, Breaks: []string{}, Failing: []string{}, Unsure: []string{},
	}
	for _, c := range r.Cases {
		row.Tokens += c.Cost.Take.Tokens
		switch {
		case c.Outcome == Regressed:
			row.Breaks = append(row.Breaks, c.Name)
		case c.Outcome == Failing:
			row.Failing = append(row.Failing, c.Name)
		case !c.IsJudged() || c.Suspect || c.Unchecked:
			row.Unsure = append(row.Unsure, c.Name)
		case c.Outcome == Fixed && !c.Locked:
			row.Fixes = append(row.Fixes, c.Name)
		}
	}
	return row
}

// whyFirst says what puts the best of the candidates that pass ahead of the second best.
func whyFirst(passing []Candidate) string {
	switch {
	case len(passing) == 0:
		return "no candidate passes the gate"
	case len(passing) == 1:
		return "it alone passes the gate"
	case len(passing[0].Fixes) > len(passing[1].Fixes):
		return "it breaks nothing and fixes the most"
	case len(passing[0].Unsure) < len(passing[1].Unsure):
		return "it breaks nothing, fixes as much as any, and leaves the least in doubt"
	case passing[0].Tokens < passing[1].Tokens:
		return "it breaks nothing, fixes as much as any, and uses the fewest tokens"
	}
	return "it is the first of those that do equally well"
}

func (c *Comparison) undecided() (n int) {
	for _, row := range c.Candidates {
		n += count(row.Verdict == Undecided)
	}
	return n
}

// ExitCode is 3 if a candidate could not be judged, else 0 if there is one to ship, else 1.
func (c *Comparison) ExitCode() int {
	switch {
	case c.undecided() > 0:
		return 3
	case c.Ship == "":
		return 1
	}
	return 0
}
