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
}

// Markdown writes the result for a pull request: the verdict first, then the
// worst cases. To fit the limit it tells fewer cases and less of each; it never
// cuts a block short.
func Markdown(r *verdict.Result, o MarkdownOptions) []byte {
	s := newStory(r, "this PR")
	rooms := []room{
		{160, 8, 400, 2000}, {160, 8, 150, 1000}, {160, 8, 60, 400}, {160, 8, 40, 150}, {160, 8, 25, 60},
		{160, 6, 12, 30}, {120, 4, 6, 12}, {100, 3, 3, 6}, {80, 2, 1, 3}, {40, 1, 1, 1},
	}
	if o.Limit <= 0 {
		rooms = []room{{chars: 160, lines: 8}}
	}
	for _, s.room = range rooms {
		if text := comment(s, o.MoreURL); o.Limit <= 0 || len(text) <= o.Limit {
			return []byte(text)
		}
	}
	m := &marker{}
	m.verdict(s, s.headline()[:1])
	m.leftOut("The details did not fit.", o.MoreURL)
	for _, text := range []string{m.String(), "Retake: " + s.summary.Headline + ".\n"} {
		if len(text) <= o.Limit {
			return []byte(text)
		}
	}
	text := "Retake: " + string(r.Verdict)
	return []byte(text[:min(len(text), o.Limit)])
}

func comment(s *story, moreURL string) string {
	const mostOpen = 5
	m := &marker{}
	m.verdict(s, s.headline())
	if title, items, diffs := s.suiteChanges(); items != nil {
		m.alert(append([]block{{line: title}}, items...))
		m.section(diffs...)
	}
	// Each group gets its turn before a second case of any, or a case that holds.
	urgent := slices.DeleteFunc(slices.Clone(s.groups), func(g *group) bool { return g.standing() > verdict.StandsFixed })
	shown, _ := first(urgent, s.cases)
	t := teller{story: s, spare: s.cases - len(shown)}
	open, _ := first(shown, mostOpen)
	for _, g := range open {
		m.section(t.group(g, false))
	}
	m.section(s.sharedContexts()...)
	for _, g := range shown[len(open):] {
		m.section(t.group(g, true))
	}
	rest := map[verdict.Standing][]*verdict.Case{}
	for _, g := range s.groups[len(shown):] {
		rest[g.standing()] = append(rest[g.standing()], g.cases...)
	}
	for standing := range verdict.StandsSame + 1 {
		if cases := rest[standing]; cases != nil {
			b := t.list(restTitle(standing, len(cases)), cases, standing < verdict.StandsLocked)
			b.under = append(b.under, s.quietNotes(cases)...)
			m.section(b)
		}
	}
	if t.untold > 0 {
		m.leftOut("The details of "+plural(t.untold, "case")+" did not fit.", moreURL)
	}
	m.section(s.cautions()...)
	m.section(append([]block{s.facts()}, s.source()...)...)
	m.section(s.tools()...)
	if link := markdownLink("Full report", moreURL); link != "" && t.untold == 0 {
		m.paragraph(link)
	}
	return m.String()
}

func restTitle(standing verdict.Standing, n int) words {
	switch standing {
	case verdict.StandsUnchecked:
		return words{own(fmt.Sprintf("%d unchecked: the reply differs, and there is nothing to gate on", n))}
	case verdict.StandsFailing:
		return words{own(plural(n, "captured failure") + " still failing")}
	case verdict.StandsChanged:
		return words{own(fmt.Sprintf("%d changed in ways that do not gate", n))}
	case verdict.StandsLocked:
		return words{own(plural(n, "captured failure") + " still fixed")}
	case verdict.StandsSame:
		return words{own(fmt.Sprintf("%d unchanged", n))}
	}
	return words{label(standing), own(": " + plural(n, "more case"))}
}

// A teller shares out the room for cases that is left after the first of each group.
type teller struct {
	*story
	spare, untold int
}

// group tells a case, or one example of a group and then its other cases.
func (t *teller) group(g *group, folded bool) block {
	c := g.cases[0]
	if g.what == nil {
		b := block{line: t.heading(c), folded: folded, under: t.evidence(c)}
		if folded && c.Reason != "" {
			b.line = append(b.line, own(" · "), prose(clip(c.Reason, t.chars/2)))
		}
		return b
	}
	tellsMore := func(c *verdict.Case) bool {
		return c.Outcome != verdict.Inconclusive || len(c.Diff)+len(c.Notes)+len(c.Output)+len(t.ownContext(c)) > 0
	}
	others := t.list(words{own(fmt.Sprintf("The other %d", len(g.cases)-1))}, g.cases[1:], slices.ContainsFunc(g.cases[1:], tellsMore))
	return block{line: t.groupHeading(g), folded: folded, under: append(t.example(g), others)}
}

// list folds cases under a title: in full while there is room, and then by name.
func (t *teller) list(title words, cases []*verdict.Case, inFull bool) block {
	b := block{line: title, folded: true}
	for ; inFull && len(cases) > 0 && (t.cases == 0 || t.spare > 0); cases = cases[1:] {
		t.spare--
		b.under = append(b.under, block{line: t.heading(cases[0]), under: t.evidence(cases[0])})
	}
	if inFull {
		t.untold += len(cases)
	}
	if len(cases) > 0 {
		b.under = append(b.under, block{under: []block{say(t.nameList(cases)...)}})
	}
	return b
}
