package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/retake/retake/runner/diff"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite/trace"
)

// A group is cases that stand alike for one cause, or a case on its own.
type group struct {
	cases []*verdict.Case
	// what completes "14 cases ", as in "now skip check_policy".
	what words
}

func (g *group) standing() verdict.Standing { return g.cases[0].Standing() }

// groupCases gathers the cases that share a cause. The worst groups come first, and of those the largest.
func groupCases(cases []*verdict.Case) []*group {
	var groups []*group
	for _, alike := range gather(cases, causeKey) {
		g := &group{cases: alike}
		if len(alike) > 1 {
			g.what = cause(alike[0])
		}
		groups = append(groups, g)
	}
	slices.SortStableFunc(groups, func(a, b *group) int {
		return cmp.Or(cmp.Compare(a.standing(), b.standing()), cmp.Compare(len(b.cases), len(a.cases)))
	})
	return groups
}

// Alike returns the names of the cases that a report shows in one group with the
// named one, that one included. It returns nil if the result has no such case.
func Alike(r *verdict.Result, name string) []string {
	for _, g := range groupCases(r.Summary().Order) {
		if names := namesOf(g.cases); slices.Contains(names, name) {
			return names
		}
	}
	return nil
}

func namesOf(cases []*verdict.Case) []string {
	names := make([]string, len(cases))
	for i, c := range cases {
		names[i] = c.Name
	}
	return names
}

// gather sorts cases by a key, in order of first appearance. An empty key matches none.
func gather(cases []*verdict.Case, key func(*verdict.Case) string) [][]*verdict.Case {
	var sets [][]*verdict.Case
	place := map[string]int{}
	for _, c := range cases {
		k := key(c)
		i, ok := place[k]
		if !ok || k == "" {
			i = len(sets)
			place[k] = i
			sets = append(sets, nil)
		}
		sets[i] = append(sets[i], c)
	}
	return sets
}

// causeKey is equal for cases that stand alike for one cause. It is empty if the case has no cause to share.
func causeKey(c *verdict.Case) string {
	what := cause(c)
	if what == nil {
		return ""
	}
	key := fmt.Sprintln(c.Standing(), mayBeIntended(c), what)
	if c.Outcome == verdict.Inconclusive {
		return key
	}
	// One command accepts a whole group, so its example must show every kind of call that gates in it.
	var calls []string
	for _, l := range gatingLines(c) {
		if subject(l).Kind == trace.KindCall {
			calls = append(calls, fmt.Sprint(l.Op, " ", subject(l).Tool, fieldNames(l)))
		}
	}
	slices.Sort(calls)
	return key + strings.Join(slices.Compact(calls), "\n")
}

func gatingLines(c *verdict.Case) []diff.Line {
	var lines []diff.Line
	for _, n := range c.Gating {
		if n >= 1 && n <= len(c.Diff) {
			lines = append(lines, c.Diff[n-1])
		}
	}
	return lines
}

// fieldNames returns the arguments that differ in a line, without positions in lists.
func fieldNames(l diff.Line) []string {
	var names []string
	for _, f := range l.Fields {
		name, _, _ := strings.Cut(f.Path, "[")
		names = append(names, name)
	}
	return slices.Compact(names)
}

// longestName bounds a tool's or a field's name in a group's heading.
const longestName = 120

// cause says what went wrong in words that like cases share, or returns nil.
func cause(c *verdict.Case) words {
	if c.Standing() > verdict.StandsSuspect {
		return nil
	}
	if c.Outcome != verdict.Inconclusive {
		if what := gatingCall(c); what != nil {
			return what
		}
		if i := slices.IndexFunc(c.Checks, func(check verdict.Check) bool { return !check.Met }); i >= 0 {
			return words{literal("fail the expectation "), code(Clip(c.Checks[i].Text, longestName))}
		}
	}
	if c.Reason == "" {
		return nil
	}
	return words{literal("for one reason: "), prose(Clip(c.Reason, 3*longestName))}
}

// gatingCall describes the first line that fails the gate, if that is a call.
func gatingCall(c *verdict.Case) words {
	lines := gatingLines(c)
	if len(lines) == 0 {
		return nil
	}
	l := lines[0]
	switch tool := code(Clip(subject(l).Tool, longestName)); {
	case subject(l).Kind == trace.KindReply:
	case l.Op == diff.Removed:
		return words{literal("now skip "), tool}
	case l.Op == diff.Added:
		return words{literal("now add a call of "), tool}
	case len(l.Fields) > 0:
		if name := fieldNames(l)[0]; name != "" {
			return words{literal("now call "), tool, literal(" with another "), code(Clip(name, longestName))}
		}
	}
	return nil
}

func (v *view) groupHeading(g *group) words {
	return append(words{standingOf(g.cases[0]).label(), literal(fmt.Sprintf(": %d cases ", len(g.cases)))}, g.what...)
}

// example shows a group's first case, without the reason where the heading has it.
func (v *view) example(g *group) []block {
	c := g.cases[0]
	blocks := v.details(c)
	if g.what[len(g.what)-1].style == styleProse {
		blocks = blocks[1:]
	}
	return slices.Insert(blocks, 0, paragraph(append(words{literal("For example ")}, v.heading(c)[2:]...)...))
}
