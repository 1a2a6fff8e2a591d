package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/retake/retake/runner/verdict"
)

// ruleSections are the statuses, in the order in which they need a reader.
var ruleSections = []struct {
	status  verdict.RuleStatus
	style   style
	meaning string
}{
	{verdict.Unguarded, styleBad, "if the rule is deleted, the agent acts differently, but no case fails"},
	{verdict.Unexercised, styleWarn, "no case notices that the rule is gone; record one in which it matters"},
	{verdict.Untried, styleWarn, "the search could not tell"},
	{verdict.Guarded, styleGood, "if the rule is deleted, a case fails"},
}

// MutationTerminal writes which rules the suite guards, the unguarded ones first and the counts last.
func MutationTerminal(w io.Writer, m *verdict.Mutation, o TerminalOptions) error {
	r := limits{chars: 160}
	p := &printer{TerminalOptions: o}
	for _, section := range r.ruleSections(m) {
		p.section(section)
	}
	p.section(append(r.mutationNotes(m), mutationHeadline(m))...)
	return p.flush(w)
}

// MutationMarkdown is MutationTerminal for a pull request or an issue.
func MutationMarkdown(m *verdict.Mutation) []byte {
	r := limits{chars: 160}
	out := &markdownWriter{}
	out.section(mutationHeadline(m))
	out.section(r.ruleSections(m)...)
	out.section(r.mutationNotes(m)...)
	return []byte(out.String())
}

// MutationJSON writes the mutation for programs.
func MutationJSON(m *verdict.Mutation) ([]byte, error) { return encode(m) }

// mutationHeadline is like "Retake: 3 of 8 rules guarded. 2 unguarded, 3 unexercised."
func mutationHeadline(m *verdict.Mutation) block {
	noun := "rule"
	if m.Base != "" {
		noun = "new rule"
	}
	switch {
	case len(m.Rules) == 0 && m.Stopped != "":
		return paragraph(word{styleWarn, "Retake: no rule could be tried."})
	case len(m.Rules) == 0:
		return paragraph(word{styleStrong, "Retake: the agent's instructions have no " + noun + "."})
	}
	var others []string
	for _, section := range ruleSections {
		if n := len(m.With(section.status)); n > 0 && section.status != verdict.Guarded {
			others = append(others, fmt.Sprintf("%d %s", n, section.status))
		}
	}
	guarded := fmt.Sprintf("Retake: %d of %s guarded.", len(m.With(verdict.Guarded)), Plural(len(m.Rules), noun))
	if others == nil {
		return paragraph(word{styleGood, guarded})
	}
	return paragraph(word{styleWarn, guarded}, literal(" "+strings.Join(others, ", ")+"."))
}

func (r limits) ruleSections(m *verdict.Mutation) []block {
	var blocks []block
	for _, section := range ruleSections {
		var items []block
		for _, rule := range m.With(section.status) {
			items = append(items, bullet(r.rule(rule)...))
		}
		if items != nil {
			title := words{{section.style, capital(string(section.status))}, literal(": " + section.meaning)}
			blocks = append(blocks, block{line: title, under: items})
		}
	}
	return blocks
}

// rule gives a rule's place and text, what happens without it, and the expectation that would guard it.
func (r limits) rule(rule verdict.Rule) words {
	var line words
	if rule.File != "" {
		line = words{r.name(fmt.Sprintf("%s:%d", rule.File, rule.Line)), literal(" ")}
	}
	line = append(line, r.sentence(rule.Text))
	switch {
	case rule.Case != "":
		line = append(line, literal(" → in "), r.name(rule.Case), literal(", "), r.sentence(rule.Effect), literal("."))
	case rule.Effect != "":
		line = append(line, literal(" → "), r.sentence(rule.Effect), literal("."))
	}
	if rule.Draft != "" && r.fits(rule.Draft) {
		line = append(line, literal(" To guard it, give that case the expectation "), code("- "+rule.Draft))
	}
	return line
}

func (r limits) mutationNotes(m *verdict.Mutation) []block {
	var blocks []block
	if m.Stopped != "" {
		blocks = append(blocks, paragraph(word{styleWarn, "Stopped:"}, literal(" "), r.sentence(m.Stopped)))
	}
	for _, note := range m.Notes {
		blocks = append(blocks, paragraph(r.sentence(note)))
	}
	return append(blocks, paragraph(literal(liveCost(m.Cost))))
}

// newRules says, in the report of a run, which of the rules that the change adds no case checks.
func (v *view) newRules() []block {
	m := v.result.NewRules
	if m == nil || (len(m.Rules) == 0 && m.Stopped == "") {
		return nil
	}
	var items []block
	for _, rule := range slices.Concat(m.With(verdict.Unguarded), m.With(verdict.Unexercised)) {
		items = append(items, bullet(v.rule(rule)...))
	}
	var blocks []block
	switch n := len(items); {
	case n == 1:
		blocks = append(blocks, block{line: words{{styleWarn, "No case checks this new rule:"}}, under: items})
	case n > 1:
		title := fmt.Sprintf("No case checks these %d new rules:", n)
		blocks = append(blocks, block{line: words{{styleWarn, title}}, under: v.some(items)})
	}
	count := fmt.Sprintf("New rules that a case guards: %d of %d. Finding that out took ",
		len(m.With(verdict.Guarded)), len(m.Rules))
	line := words{literal(count + liveCost(m.Cost))}
	if m.Stopped != "" {
		line = append(line, literal(" Not all were tried: "), v.sentence(v.advice(m.Stopped)))
	}
	return append(blocks, paragraph(line...))
}
