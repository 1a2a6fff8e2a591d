package report

import (
	"fmt"
	"slices"

	"github.com/retake/retake/runner/verdict"
)

// MarkdownOptions says how to write a comment or a job summary.
type MarkdownOptions struct {
	// Limit is the most bytes to write. There is none where it is 0.
	Limit int
	// MoreURL is where a reader finds what was left out.
	MoreURL string
	// AcceptComment is the start of the comment that accepts takes on the pull
	// request, like "/retake accept 4f2a9c1". If it is empty, the report gives "retake accept".
	AcceptComment string
}

// shrinkingLimits are tried in turn until the comment fits.
var shrinkingLimits = []limits{
	{chars: 160, lines: 8, cases: 400, names: 2000},
	{chars: 160, lines: 8, cases: 150, names: 1000},
	{chars: 160, lines: 8, cases: 60, names: 400},
	{chars: 160, lines: 8, cases: 40, names: 150},
	{chars: 160, lines: 8, cases: 25, names: 60},
	{chars: 160, lines: 6, cases: 12, names: 30},
	{chars: 120, lines: 4, cases: 6, names: 12},
	{chars: 100, lines: 3, cases: 3, names: 6},
	{chars: 80, lines: 2, cases: 1, names: 3},
	{chars: 40, lines: 1, cases: 1, names: 1},
}

// Markdown writes the result for a pull request: the verdict first, then the
// worst cases. To fit the limit it shows fewer cases and less of each; it never
// cuts a block short.
func Markdown(r *verdict.Result, o MarkdownOptions) []byte {
	v := newView(r)
	v.acceptComment = o.AcceptComment
	if o.Limit <= 0 {
		v.limits = limits{chars: 160, lines: 8}
		return []byte(comment(v, o.MoreURL))
	}
	for _, l := range shrinkingLimits {
		v.limits = l
		if text := comment(v, o.MoreURL); len(text) <= o.Limit {
			return []byte(text)
		}
	}
	m := &markdownWriter{}
	m.verdict(v, v.headline()[:1])
	m.leftOut("The details did not fit.", o.MoreURL)
	for _, text := range []string{m.String(), "Retake: " + v.summary.Headline + ".\n"} {
		if len(text) <= o.Limit {
			return []byte(text)
		}
	}
	text := "Retake: " + string(r.Verdict)
	return []byte(text[:min(len(text), o.Limit)])
}

func comment(v *view, moreURL string) string {
	const mostOpen = 5
	m := &markdownWriter{}
	m.verdict(v, v.headline())
	if title, items, diffs := v.suiteChanges(); items != nil {
		m.alert(append([]block{{line: title}}, items...))
		m.section(diffs...)
	}
	// Each group gets its turn before a second case of any, or a case that holds.
	canWait := func(g *group) bool { return g.standing() > verdict.StandsFixed }
	urgent := slices.DeleteFunc(slices.Clone(v.groups), canWait)
	shown, _ := first(urgent, v.cases)
	budget := caseBudget{view: v, spare: v.cases - len(shown)}
	open, _ := first(shown, mostOpen)
	for _, g := range open {
		m.section(budget.group(g, false))
	}
	m.section(v.sharedContexts()...)
	for _, g := range shown[len(open):] {
		m.section(budget.group(g, true))
	}
	rest := map[standing][]*verdict.Case{}
	for _, g := range v.groups[len(shown):] {
		standing := standingOf(g.cases[0])
		rest[standing] = append(rest[standing], g.cases...)
	}
	for _, standing := range standings() {
		if cases := rest[standing]; cases != nil {
			show := v.evidence
			if standing.Standing >= verdict.StandsLocked {
				show = nil
			}
			b := budget.list(restTitle(standing, len(cases)), cases, show)
			b.under = append(b.under, v.notesOfUnchanged(cases)...)
			m.section(b)
		}
	}
	if budget.omitted > 0 {
		m.leftOut("The details of "+Plural(budget.omitted, "case")+" did not fit.", moreURL)
	}
	m.section(v.newRules()...)
	m.section(v.cautions()...)
	m.section(append([]block{v.facts()}, v.source()...)...)
	m.section(v.tools()...)
	if link := markdownLink("Full report", moreURL); link != "" && budget.omitted == 0 {
		m.paragraph(link)
	}
	return m.String()
}

func restTitle(standing standing, n int) words {
	if standing.notJudged {
		return words{literal(fmt.Sprintf("%d not judged: the base does no better", n))}
	}
	switch standing.Standing {
	case verdict.StandsUnchecked:
		return words{literal(fmt.Sprintf("%d unchecked: new wording or files that nothing has checked", n))}
	case verdict.StandsFailing:
		return words{literal(Plural(n, "captured failure") + " still failing")}
	case verdict.StandsChanged:
		return words{literal(fmt.Sprintf("%d changed in ways that pass the gate", n))}
	case verdict.StandsLocked:
		return words{literal(Plural(n, "captured failure") + " still fixed")}
	case verdict.StandsSame:
		return words{literal(fmt.Sprintf("%d unchanged", n))}
	}
	return words{standing.label(), literal(": " + Plural(n, "more case"))}
}

// A caseBudget shares out the cases that may be shown in full beyond the first of each group.
type caseBudget struct {
	*view
	spare int
	// omitted counts the cases that were only named, for want of space.
	omitted int
}

// group shows a case, or one example of a group and then its other cases.
func (b *caseBudget) group(g *group, folded bool) block {
	c := g.cases[0]
	if g.what == nil {
		line := b.heading(c)
		if folded && c.Reason != "" {
			line = append(line, literal(" · "), prose(Clip(c.Reason, b.chars/2)))
		}
		return block{line: line, folded: folded, under: b.evidence(c)}
	}
	others := g.cases[1:]
	title := words{literal(fmt.Sprintf("The other %d", len(others)))}
	show := b.details
	if !slices.ContainsFunc(others, b.hasOwnEvidence) {
		show = nil
	}
	under := slices.Concat(b.example(g), b.acceptStep(g.cases...), []block{b.list(title, others, show)})
	return block{line: b.groupHeading(g), folded: folded, under: under}
}

// hasOwnEvidence reports whether a case in a group has more to show than the group's reason.
func (v *view) hasOwnEvidence(c *verdict.Case) bool {
	evidence := len(c.Diff) + len(c.Notes) + len(c.Output) + len(c.Log) + len(v.ownContext(c))
	return c.Outcome != verdict.Inconclusive || evidence > 0
}

// list folds cases under a title: in full while the budget lasts, and then by name.
// If show is nil, they are only named.
func (b *caseBudget) list(title words, cases []*verdict.Case, show func(*verdict.Case) []block) block {
	list := block{line: title, folded: true}
	if show != nil {
		for len(cases) > 0 && (b.cases == 0 || b.spare > 0) {
			list.under = append(list.under, block{line: b.heading(cases[0]), under: show(cases[0])})
			cases = cases[1:]
			b.spare--
		}
		b.omitted += len(cases)
	}
	if len(cases) > 0 {
		list.under = append(list.under, block{under: []block{paragraph(b.nameList(cases)...)}})
	}
	return list
}
