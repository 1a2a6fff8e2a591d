package report

import (
	"fmt"
	"slices"

	"github.com/retake/retake/runner/diff"
	"github.com/retake/retake/runner/verdict"
)

// A view is a result, with its cases grouped and ordered, and the limits within which a format shows it.
type view struct {
	limits
	// result is nil if one case is shown on its own.
	result  *verdict.Result
	summary verdict.Summary
	// flag is what a command needs to find the manifest, such as " -c x/retake.yaml".
	flag string
	// acceptComment is the start of the comment that accepts takes on the pull request, if that works there.
	acceptComment string
	groups        []*group
	// shared lists the cases of each context that several have.
	shared [][]*verdict.Case
	// sharing marks the cases in shared.
	sharing map[*verdict.Case]bool
}

func newView(r *verdict.Result) *view {
	v := &view{
		result:  r,
		summary: r.Summary(),
		flag:    manifestFlag(r.Flags),
		sharing: map[*verdict.Case]bool{},
	}
	v.groups = groupCases(v.summary.Order)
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
