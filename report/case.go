package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/retake/retake/runner/verdict"
)

func tone(s verdict.Standing) style {
	switch s {
	case verdict.StandsRegressed, verdict.StandsRequired:
		return styleBad
	case verdict.StandsInconclusive, verdict.StandsSuspect, verdict.StandsUnchecked:
		return styleWarn
	case verdict.StandsFixed, verdict.StandsLocked:
		return styleGood
	}
	return styleStrong
}

func label(s verdict.Standing) word { return word{tone(s), capital(s.String())} }

// takes is like "base 8/8, this PR 0/8". It is empty where it would tell nothing.
func (s *story) takes(c *verdict.Case) string {
	text := fmt.Sprintf("%s %d/%d", s.candidate, c.Takes.Held, c.Takes.Of)
	switch {
	case c.BaseTakes != nil:
		return fmt.Sprintf("base %d/%d, %s", c.BaseTakes.Held, c.BaseTakes.Of, text)
	case c.Takes.Of > 1 && s.result != nil && s.result.Base != "":
		return text
	case c.Takes.Of > 1:
		return text + ", no base"
	}
	return ""
}

// heading is like "Regressed red-eye-to-boston: base 8/8, this PR 0/8".
func (s *story) heading(c *verdict.Case) words {
	line := words{label(c.Standing()), own(" "), s.name(c.Name)}
	if takes := s.takes(c); takes != "" {
		line = append(line, own(": "+takes))
	}
	if c.Mark != "" {
		line = append(line, own(" ("), s.sentence(c.Mark), own(")"))
	}
	if c.Locked && c.Outcome == verdict.Regressed {
		line = append(line, own(" (a fixed failure came back)"))
	}
	return line
}

// preface says why the case stands as it does, and what it is about.
func (s *story) preface(c *verdict.Case) []block {
	var blocks []block
	if c.Reason != "" {
		blocks = append(blocks, say(own("Why: "), s.sentence(s.advice(c.Reason))))
	}
	if c.Cause != "" {
		blocks = append(blocks, say(word{styleStrong, "Cause:"}, own(" "), s.sentence(c.Cause)))
	}
	if c.Note != "" {
		blocks = append(blocks, say(own("Note: "), s.sentence(c.Note)))
	}
	if c.Link != "" {
		blocks = append(blocks, say(own("Link: "), code(clip(c.Link, 2*s.chars))))
	}
	if c.Input != "" {
		blocks = append(blocks, say(own("User: "), code(clip(c.Input, 2*s.chars))))
	}
	return blocks
}

// findings lists the expectations, the notes and a crashed agent's output.
func (s *story) findings(c *verdict.Case) []block {
	var unmet, met, notes []block
	for _, check := range c.Checks {
		line := words{own("Not met: "), s.name(check.Text)}
		if check.Detail != "" {
			line = append(line, own(" ("), s.sentence(check.Detail), own(")"))
		}
		switch {
		case !check.Met:
			unmet = append(unmet, item(line...))
		case s.lines == 0 || c.Standing() == verdict.StandsFixed:
			line[0] = own("Met: ")
			met = append(met, item(line...))
		}
	}
	for _, note := range c.Notes {
		notes = append(notes, item(s.sentence(s.advice(note))))
	}
	blocks := s.some(append(unmet, met...))
	if len(notes) > 0 && len(c.Diff) > 0 && c.Outcome != verdict.Inconclusive { // the diff tells the story
		blocks = append(blocks, block{line: words{own(plural(len(notes), "note"))}, folded: true, under: s.some(notes)})
	} else {
		blocks = append(blocks, s.some(notes)...)
	}
	if output := strings.TrimRight(Plain(c.Output), "\n"); output != "" {
		lines := strings.Split(output, "\n")
		if s.lines > 0 {
			lines = lines[max(0, len(lines)-2*s.lines):]
		}
		b := block{line: words{own("The end of the agent's output")}, folded: len(c.Gating) > 0}
		for _, line := range lines {
			b.rows = append(b.rows, plainRow(0, clip(strings.ReplaceAll(line, "\t", "    "), s.chars)))
		}
		blocks = append(blocks, b)
	}
	return blocks
}

// some keeps the items that there is room for, and counts the rest.
func (r room) some(items []block) []block {
	items, rest := first(items, r.lines)
	if rest > 0 {
		items = append(items, item(own(fmt.Sprintf("and %d more", rest))))
	}
	return items
}

// nextSteps gives the commands that move the case on.
func (s *story) nextSteps(c *verdict.Case) []block {
	var blocks []block
	if next := s.advice(c.Next); strings.HasPrefix(next, "retake ") && !strings.ContainsAny(next, ",;") {
		blocks = append(blocks, say(own("Next: "), code(clip(next, 4*s.chars))))
	} else if next != "" {
		blocks = append(blocks, say(own("Next: "), s.sentence(next)))
	}
	run, accept := s.command("run"+baseFlag(s.result), c.Name), s.command("accept", c.Name)
	if s.result == nil || s.chars > 0 && len(accept) > 8*s.chars { // a command cannot be clipped
		return blocks
	}
	switch standing := c.Standing(); {
	case standing == verdict.StandsRegressed && c.Kind == "baseline" && len(c.Gating) > 0 && acceptable(c):
		return append(blocks, say(own("Reproduce: "), code(run)), say(own("Intended? "), code(accept)))
	case c.Fails(), standing == verdict.StandsSuspect, standing == verdict.StandsInconclusive && c.Next == "":
		return append(blocks, say(own("Reproduce: "), code(run)))
	case standing == verdict.StandsFixed:
		return append(blocks, say(own("Lock the fix, so that it gates: "), code(accept)))
	}
	return blocks
}

// acceptable is false where "retake accept" would refuse the take: it did not reach its end, or breaks an expectation.
func acceptable(c *verdict.Case) bool {
	return c.Fault == "" && c.Output == "" && !slices.ContainsFunc(c.Checks, func(check verdict.Check) bool { return !check.Met })
}

// evidence is everything under a case's heading. It leaves out a context that
// the story shows once for many cases.
func (s *story) evidence(c *verdict.Case) []block {
	blocks := s.preface(c)
	if rows := s.decisionRows(c.Diff, c.Gating); rows != nil {
		blocks = append(blocks, block{rows: rows})
	}
	blocks = append(blocks, s.findings(c)...)
	return slices.Concat(blocks, s.ownContext(c), s.nextSteps(c))
}

// spending is like "Take: 4 requests, 5.1k tokens. Recording: 3 requests, 4.0k tokens."
func spending(cost verdict.Cost) string {
	var parts []string
	for i, size := range []verdict.Size{cost.Take, cost.Recording} {
		text := [...]string{"Take: ", "Recording: "}[i] + plural(size.Requests, "request")
		if size.Tokens > 0 {
			text += ", " + rounded(size.Tokens) + " tokens"
		}
		if size.Requests > 0 {
			parts = append(parts, text+".")
		}
	}
	if cost.Requests > 0 || cost.Saved > 0 {
		parts = append(parts, liveCost(cost))
	}
	return strings.Join(parts, " ")
}

// caseFacts says where a case lives and what it cost.
func (s *story) caseFacts(c *verdict.Case) []block {
	var blocks []block
	if c.Trace != "" {
		line := words{own("Trace: "), s.name(c.Trace)}
		if c.Line > 0 {
			line = append(line, own(fmt.Sprintf(", on line %d of the manifest", c.Line)))
		}
		blocks = append(blocks, say(line...))
	}
	if line := s.models(c.Models); line != nil || spending(c.Cost) != "" {
		blocks = append(blocks, say(append(line, own(spending(c.Cost)))...))
	}
	if len(c.Tools) > 0 {
		line := words{own("Tools: ")}
		for i, use := range c.Tools {
			if i > 0 {
				line = append(line, own("; "))
			}
			line = append(line, s.name(use.Tool), own(" "), s.handled(use.Handling, use.Calls))
		}
		blocks = append(blocks, say(line...))
	}
	return blocks
}
