package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/retake/retake/runner/verdict"
)

// takes is like "passed 0 of 8 takes; the base passed 8 of 8". It is empty where it would tell nothing.
func (v *view) takes(c *verdict.Case) string {
	text := fmt.Sprintf("passed %d of %s", c.Takes.Held, Plural(c.Takes.Of, "take"))
	someFailed := c.Takes.Held < c.Takes.Of
	runHasBase := v.result != nil && v.result.Base != ""
	switch {
	case c.BaseTakes != nil:
		return fmt.Sprintf("%s; the base passed %d of %d", text, c.BaseTakes.Held, c.BaseTakes.Of)
	case c.Takes.Of <= 1:
		return ""
	case someFailed && !runHasBase:
		return text + "; the base was not run"
	}
	return text
}

// heading is like "Regressed red-eye-to-boston: passed 0 of 8 takes; the base passed 8 of 8".
func (v *view) heading(c *verdict.Case) words {
	line := words{standingOf(c).label(), literal(" "), v.name(c.Name)}
	if takes := v.takes(c); takes != "" {
		line = append(line, literal(": "+takes))
	}
	if c.Mark != "" {
		line = append(line, literal(" ("), v.sentence(c.Mark), literal(")"))
	}
	if c.Locked && c.Outcome == verdict.Regressed {
		line = append(line, literal(" (a fixed failure came back)"))
	}
	return line
}

// preface says why the case stands as it does, and what it is about.
func (v *view) preface(c *verdict.Case) []block {
	var blocks []block
	if c.Reason != "" {
		blocks = append(blocks, paragraph(literal("Why: "), v.sentence(v.advice(c.Reason))))
	}
	if c.Cause != "" {
		blocks = append(blocks, paragraph(word{styleStrong, "Cause:"}, literal(" "), v.sentence(c.Cause)))
	}
	if c.Note != "" {
		blocks = append(blocks, paragraph(literal("Note: "), v.sentence(c.Note)))
	}
	if c.Link != "" {
		blocks = append(blocks, paragraph(literal("Link: "), code(Clip(c.Link, 2*v.chars))))
	}
	if c.Input != "" {
		blocks = append(blocks, paragraph(literal("User: "), code(Clip(c.Input, 2*v.chars))))
	}
	return blocks
}

// findings lists the expectations, the notes and a crashed agent's output.
func (v *view) findings(c *verdict.Case) []block {
	var unmet, met, notes []block
	for _, check := range c.Checks {
		line := words{literal("Not met: "), v.name(check.Text)}
		if check.Detail != "" {
			line = append(line, literal(" ("), v.sentence(check.Detail), literal(")"))
		}
		switch {
		case !check.Met:
			unmet = append(unmet, bullet(line...))
		case v.lines == 0 || c.Standing() == verdict.StandsFixed:
			line[0] = literal("Met: ")
			met = append(met, bullet(line...))
		}
	}
	for _, note := range c.Notes {
		notes = append(notes, bullet(v.sentence(v.advice(note))))
	}
	blocks := slices.Concat(v.workspaceBlocks(c), v.some(append(unmet, met...)), v.checkOutputs(c.Checks))
	diffExplains := len(c.Diff) > 0 && c.Outcome != verdict.Inconclusive
	if len(notes) > 0 && diffExplains {
		title := words{literal(Plural(len(notes), "note"))}
		blocks = append(blocks, block{line: title, folded: true, under: v.some(notes)})
	} else {
		blocks = append(blocks, v.some(notes)...)
	}
	return append(blocks, v.output(c.Output, len(c.Gating) > 0)...)
}

// output quotes the last lines that a crashed agent printed.
func (r limits) output(text string, folded bool) []block {
	return r.quoted(words{literal("The end of the agent's output")}, text, folded)
}

// quoted shows the last lines of a program's output under a title. It returns nothing for empty output.
func (r limits) quoted(title words, text string, folded bool) []block {
	text = strings.TrimRight(Plain(text), "\n")
	if text == "" {
		return nil
	}
	lines := strings.Split(text, "\n")
	if r.lines > 0 {
		lines = lines[max(0, len(lines)-2*r.lines):]
	}
	b := block{line: title, folded: folded}
	for _, line := range lines {
		b.rows = append(b.rows, plainRow(0, Clip(strings.ReplaceAll(line, "\t", "    "), r.chars)))
	}
	return []block{b}
}

// some keeps the items that the limits allow, and counts the rest.
func (r limits) some(items []block) []block {
	items, rest := first(items, r.lines)
	if rest > 0 {
		items = append(items, bullet(literal(fmt.Sprintf("and %d more", rest))))
	}
	return items
}

// nextSteps says how to settle the case, or to see it again.
func (v *view) nextSteps(c *verdict.Case) []block {
	var blocks []block
	switch next := v.advice(c.Next); {
	case c.NextIsCommand:
		blocks = append(blocks, paragraph(literal("Next: "), code(Clip(next, 4*v.chars))))
	case next != "":
		blocks = append(blocks, paragraph(literal("Next: "), v.sentence(next)))
	}
	standing := c.Standing()
	isUnsettled := standing == verdict.StandsSuspect || (standing == verdict.StandsInconclusive && c.Next == "")
	run := v.command("run"+baseFlag(v.result), c.Name)
	if v.result != nil && v.fits(run) && (c.Fails() || isUnsettled) {
		blocks = append(blocks, paragraph(literal("Reproduce: "), code(run)))
	}
	return blocks
}

// mayBeIntended reports whether a baseline regressed only by deciding otherwise, so that accepting its take passes it.
func mayBeIntended(c *verdict.Case) bool {
	decidedOtherwise := len(c.Gating) > 0 || c.GatesOnWorkspace()
	return c.Standing() == verdict.StandsRegressed && c.Kind == "baseline" && decidedOtherwise && c.Acceptable()
}

// evidence is everything under the heading of a case that is shown on its own.
func (v *view) evidence(c *verdict.Case) []block {
	return append(v.details(c), v.acceptStep(c)...)
}

// details is a case's evidence without the command that accepts it. It leaves
// out a context that the report shows once for many cases.
func (v *view) details(c *verdict.Case) []block {
	blocks := v.preface(c)
	if rows := v.decisionRows(c.Diff, c.Gating); rows != nil {
		blocks = append(blocks, block{rows: rows})
	}
	blocks = append(blocks, v.addedTurns(c)...)
	blocks = append(blocks, v.findings(c)...)
	return slices.Concat(blocks, v.ownContext(c), v.nextSteps(c))
}

// spending is like "Take: 4 requests, 5.1k tokens. Recording: 3 requests, 4.0k tokens."
func spending(cost verdict.Cost) string {
	var parts []string
	add := func(title string, size verdict.Size) {
		if size.Requests == 0 {
			return
		}
		text := title + Plural(size.Requests, "request")
		if size.Tokens > 0 {
			text += ", " + rounded(size.Tokens) + " tokens"
		}
		parts = append(parts, text+".")
	}
	add("Take: ", cost.Take)
	add("Recording: ", cost.Recording)
	if cost.Requests > 0 || cost.Saved > 0 {
		parts = append(parts, liveCost(cost))
	}
	return strings.Join(parts, " ")
}

// caseFacts says where a case lives and what it cost.
func (v *view) caseFacts(c *verdict.Case) []block {
	var blocks []block
	if c.Trace != "" {
		line := words{literal("Trace: "), v.name(c.Trace)}
		if c.Line > 0 {
			line = append(line, literal(fmt.Sprintf(", on line %d of the manifest", c.Line)))
		}
		blocks = append(blocks, paragraph(line...))
	}
	if line := v.models(c.Models); line != nil || spending(c.Cost) != "" {
		blocks = append(blocks, paragraph(append(line, literal(spending(c.Cost)))...))
	}
	if len(c.Tools) > 0 {
		line := words{literal("Tools: ")}
		for i, use := range c.Tools {
			if i > 0 {
				line = append(line, literal("; "))
			}
			line = append(line, v.name(use.Tool), literal(" "), v.handled(use.Handling, use.Calls))
		}
		blocks = append(blocks, paragraph(line...))
	}
	return blocks
}
