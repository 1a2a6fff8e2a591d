package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/retake/retake/runner/diff"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite/trace"
)

// A view is a result, with its cases grouped and ordered, and the limits within which a format shows it.
type view struct {
	limits
	// result is nil if one case is shown on its own.
	result  *verdict.Result
	summary verdict.Summary
	// candidate is what the format calls the side under test.
	candidate string
	// flag is what a command needs to find the manifest, such as " -c x/retake.yaml".
	flag   string
	groups []*group
	// shared lists the cases of each context that several have.
	shared [][]*verdict.Case
	// sharing marks the cases in shared.
	sharing map[*verdict.Case]bool
}

// A group is cases that stand alike for one cause, or a case on its own.
type group struct {
	cases []*verdict.Case
	// what completes "14 cases ", as in "now skip check_policy".
	what words
}

func (g *group) standing() verdict.Standing { return g.cases[0].Standing() }

func newView(r *verdict.Result, candidate string) *view {
	v := &view{
		result:    r,
		summary:   r.Summary(),
		candidate: candidate,
		flag:      manifestFlag(r.Flags),
		sharing:   map[*verdict.Case]bool{},
	}
	const fewestInGroup = 3
	for _, cases := range gather(v.summary.Order, causeKey) {
		if len(cases) >= fewestInGroup {
			v.groups = append(v.groups, &group{cases, cause(cases[0])})
			continue
		}
		for i := range cases {
			v.groups = append(v.groups, &group{cases: cases[i : i+1]})
		}
	}
	slices.SortStableFunc(v.groups, func(a, b *group) int {
		if a.standing() != b.standing() {
			return int(a.standing() - b.standing())
		}
		return len(b.cases) - len(a.cases)
	})
	for _, cases := range gather(v.summary.Order, func(c *verdict.Case) string { return setupKey(c.Context) }) {
		if len(cases) > 1 {
			v.shared = append(v.shared, cases)
			for _, c := range cases {
				v.sharing[c] = true
			}
		}
	}
	return v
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
	return c.Standing().String() + what.String()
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
			return words{literal("miss the expectation "), code(Clip(c.Checks[i].Text, longestName))}
		}
	}
	if c.Reason == "" {
		return nil
	}
	return words{literal("for one reason: "), prose(Clip(c.Reason, 3*longestName))}
}

// gatingCall describes the first line that misses the gate, if that is a call.
func gatingCall(c *verdict.Case) words {
	if len(c.Gating) == 0 || c.Gating[0] < 1 || c.Gating[0] > len(c.Diff) {
		return nil
	}
	l := c.Diff[c.Gating[0]-1]
	switch tool := code(Clip(subject(l).Tool, longestName)); {
	case subject(l).Kind == trace.KindReply:
	case l.Op == diff.Removed:
		return words{literal("now skip "), tool}
	case l.Op == diff.Added:
		return words{literal("now add a call of "), tool}
	case len(l.Fields) > 0:
		if name, _, _ := strings.Cut(l.Fields[0].Path, "["); name != "" {
			return words{literal("now call "), tool, literal(" with another "), code(Clip(name, longestName))}
		}
	}
	return nil
}

func (v *view) groupHeading(g *group) words {
	return append(words{label(g.standing()), literal(fmt.Sprintf(": %d cases ", len(g.cases)))}, g.what...)
}

// example shows a group's first case, without the reason where the heading has it.
func (v *view) example(g *group) []block {
	c := g.cases[0]
	blocks := v.evidence(c)
	if g.what[len(g.what)-1].style == styleProse {
		blocks = blocks[1:]
	}
	return slices.Insert(blocks, 0, paragraph(append(words{literal("For example ")}, v.heading(c)[2:]...)...))
}

// nameList is like "a, b, c and 12 more".
func (v *view) nameList(cases []*verdict.Case) words {
	var line words
	shown, rest := first(cases, v.names)
	for i, c := range shown {
		if i > 0 {
			line = append(line, literal(", "))
		}
		line = append(line, v.name(c.Name))
	}
	if rest > 0 {
		line = append(line, literal(fmt.Sprintf(" and %d more", rest)))
	}
	return line
}

// ownContext shows what the model saw differently in this case alone.
func (v *view) ownContext(c *verdict.Case) []block {
	folded := c.Outcome != verdict.Inconclusive
	if v.sharing[c] {
		return v.contextBlocks(&diff.Context{History: c.Context.History}, " in this case alone", folded)
	}
	return v.contextBlocks(c.Context, "", folded)
}

// sharedContexts shows, once each, the edits that several cases saw.
func (v *view) sharedContexts() []block {
	var blocks []block
	shown, rest := first(v.shared, v.lines)
	for _, cases := range shown {
		open := slices.ContainsFunc(cases, func(c *verdict.Case) bool { return c.Outcome == verdict.Inconclusive })
		b := v.contextBlocks(setup(cases[0].Context), fmt.Sprintf(" in %d cases", len(cases)), !open)[0]
		if len(cases) < v.summary.Touched {
			b.under = append(b.under, paragraph(append(words{literal("In: ")}, v.nameList(cases)...)...))
		}
		blocks = append(blocks, b)
	}
	if rest > 0 {
		blocks = append(blocks, paragraph(literal(Plural(rest, "more edit")+" reached the model in other cases.")))
	}
	return blocks
}

// notesOfUnchanged lists, once each, the notes of the unchanged cases, which are only named.
func (v *view) notesOfUnchanged(cases []*verdict.Case) []block {
	var notes []string
	holders := map[string][]*verdict.Case{}
	for _, c := range cases {
		if c.Standing() < verdict.StandsLocked {
			continue
		}
		for _, note := range c.Notes {
			holders[note] = append(holders[note], c)
			if len(holders[note]) == 1 {
				notes = append(notes, note)
			}
		}
	}
	var blocks []block
	notes, rest := first(notes, v.lines)
	for _, note := range notes {
		who := literal(Plural(len(holders[note]), "case"))
		if len(holders[note]) == 1 {
			who = v.name(holders[note][0].Name)
		}
		blocks = append(blocks, bullet(who, literal(": "), v.sentence(v.advice(note))))
	}
	if rest > 0 {
		blocks = append(blocks, bullet(literal("and "+Plural(rest, "more note"))))
	}
	return blocks
}
