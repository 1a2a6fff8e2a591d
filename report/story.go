package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/retake/retake/runner/diff"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite/trace"
)

// A story is a result, arranged for telling in the room that a format has.
type story struct {
	room
	// result is nil where one case is told on its own.
	result  *verdict.Result
	summary verdict.Summary
	// candidate is what the format calls the side under test.
	candidate string
	flag      string
	groups    []*group
	// shared lists the cases of each context that several have.
	shared  [][]*verdict.Case
	sharing map[*verdict.Case]bool
}

// A group is cases that stand alike for one cause, or a case on its own.
type group struct {
	cases []*verdict.Case
	// what completes "14 cases ", as in "now skip check_policy".
	what words
}

func (g *group) standing() verdict.Standing { return g.cases[0].Standing() }

func newStory(r *verdict.Result, candidate string) *story {
	s := &story{result: r, summary: r.Summary(), candidate: candidate, flag: manifestFlag(r.Flags), sharing: map[*verdict.Case]bool{}}
	const fewestInGroup = 3
	for _, cases := range gather(s.summary.Order, func(c *verdict.Case) string {
		if what := cause(c); what != nil {
			return c.Standing().String() + what.String()
		}
		return ""
	}) {
		if len(cases) >= fewestInGroup {
			s.groups = append(s.groups, &group{cases, cause(cases[0])})
			continue
		}
		for i := range cases {
			s.groups = append(s.groups, &group{cases: cases[i : i+1]})
		}
	}
	slices.SortStableFunc(s.groups, func(a, b *group) int {
		if a.standing() != b.standing() {
			return int(a.standing() - b.standing())
		}
		return len(b.cases) - len(a.cases)
	})
	for _, cases := range gather(s.summary.Order, func(c *verdict.Case) string { return setupKey(c.Context) }) {
		if len(cases) > 1 {
			s.shared = append(s.shared, cases)
			for _, c := range cases {
				s.sharing[c] = true
			}
		}
	}
	return s
}

// gather sorts cases by a key, in order of first appearance. An empty key matches none.
func gather(cases []*verdict.Case, key func(*verdict.Case) string) [][]*verdict.Case {
	var sets [][]*verdict.Case
	place := map[string]int{}
	for _, c := range cases {
		k := key(c)
		i, ok := place[k]
		if !ok || k == "" {
			i, place[k], sets = len(sets), len(sets), append(sets, nil)
		}
		sets[i] = append(sets[i], c)
	}
	return sets
}

// cause says what went wrong in words that like cases share, or returns nil.
func cause(c *verdict.Case) words {
	const longest = 120
	if c.Standing() > verdict.StandsSuspect {
		return nil
	}
	if c.Outcome != verdict.Inconclusive && len(c.Gating) > 0 && c.Gating[0] >= 1 && c.Gating[0] <= len(c.Diff) {
		l := c.Diff[c.Gating[0]-1]
		switch tool := code(clip(subject(l).Tool, longest)); {
		case subject(l).Kind == trace.KindReply:
		case l.Op == diff.Removed:
			return words{own("now skip "), tool}
		case l.Op == diff.Added:
			return words{own("now add a call of "), tool}
		case len(l.Fields) > 0:
			if name, _, _ := strings.Cut(l.Fields[0].Path, "["); name != "" {
				return words{own("now call "), tool, own(" with another "), code(clip(name, longest))}
			}
		}
	}
	if i := slices.IndexFunc(c.Checks, func(check verdict.Check) bool { return !check.Met }); i >= 0 && c.Outcome != verdict.Inconclusive {
		return words{own("miss the expectation "), code(clip(c.Checks[i].Text, longest))}
	}
	if c.Reason == "" {
		return nil
	}
	return words{own("for one reason: "), prose(clip(c.Reason, 3*longest))}
}

func (s *story) groupHeading(g *group) words {
	return append(words{label(g.standing()), own(fmt.Sprintf(": %d cases ", len(g.cases)))}, g.what...)
}

// example tells a group's first case, without the reason where the heading has it.
func (s *story) example(g *group) []block {
	c := g.cases[0]
	blocks := s.evidence(c)
	if g.what[len(g.what)-1].style == styleProse {
		blocks = blocks[1:]
	}
	return slices.Insert(blocks, 0, say(append(words{own("For example ")}, s.heading(c)[2:]...)...))
}

// nameList is like "a, b, c and 12 more".
func (s *story) nameList(cases []*verdict.Case) words {
	var line words
	shown, rest := first(cases, s.names)
	for i, c := range shown {
		if i > 0 {
			line = append(line, own(", "))
		}
		line = append(line, s.name(c.Name))
	}
	if rest > 0 {
		line = append(line, own(fmt.Sprintf(" and %d more", rest)))
	}
	return line
}

// ownContext shows what the model saw differently in this case alone.
func (s *story) ownContext(c *verdict.Case) []block {
	folded := c.Outcome != verdict.Inconclusive
	if s.sharing[c] {
		return s.contextBlocks(&diff.Context{History: c.Context.History}, " in this case alone", folded)
	}
	return s.contextBlocks(c.Context, "", folded)
}

// sharedContexts shows, once each, the edits that several cases saw.
func (s *story) sharedContexts() []block {
	var blocks []block
	shown, rest := first(s.shared, s.lines)
	for _, cases := range shown {
		open := slices.ContainsFunc(cases, func(c *verdict.Case) bool { return c.Outcome == verdict.Inconclusive })
		b := s.contextBlocks(setup(cases[0].Context), fmt.Sprintf(" in %d cases", len(cases)), !open)[0]
		if len(cases) < s.summary.Touched {
			b.under = append(b.under, say(append(words{own("In: ")}, s.nameList(cases)...)...))
		}
		blocks = append(blocks, b)
	}
	if rest > 0 {
		blocks = append(blocks, say(own(plural(rest, "more edit")+" reached the model in other cases.")))
	}
	return blocks
}

// quietNotes lists, once each, the notes of the unchanged cases, which are only named.
func (s *story) quietNotes(cases []*verdict.Case) []block {
	var notes []string
	holders := map[string][]*verdict.Case{}
	for _, c := range cases {
		for _, note := range c.Notes {
			if c.Standing() < verdict.StandsLocked {
				break
			}
			if holders[note] = append(holders[note], c); len(holders[note]) == 1 {
				notes = append(notes, note)
			}
		}
	}
	var blocks []block
	notes, rest := first(notes, s.lines)
	for _, note := range notes {
		who := own(plural(len(holders[note]), "case"))
		if len(holders[note]) == 1 {
			who = s.name(holders[note][0].Name)
		}
		blocks = append(blocks, item(who, own(": "), s.sentence(s.advice(note))))
	}
	if rest > 0 {
		blocks = append(blocks, item(own("and "+plural(rest, "more note"))))
	}
	return blocks
}
