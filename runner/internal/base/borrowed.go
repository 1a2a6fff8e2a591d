package base

import (
	"context"
	"slices"
	"strings"

	"github.com/retake/retake/runner/diff"
)

// A shorter line could be among the change's edits by chance.
const shortestTellingLine = 12

// Borrowed reports whether a take of the base ran with the change in it, judging
// by how its model's instructions differed from the recorded ones. Unlike
// CheckApart, it works for an agent in any language.
func (c *Checkout) Borrowed(seen *diff.Context) bool {
	if seen == nil {
		return false
	}
	for _, hunk := range seen.Instructions {
		for _, line := range hunk.Lines {
			if c.comesFromChange(line, seen.Instructions) {
				return true
			}
		}
	}
	return false
}

// comesFromChange reports whether the change adds a line that the base has
// nowhere, or removes one that the change keeps nowhere.
func (c *Checkout) comesFromChange(line diff.TextLine, hunks []diff.Hunk) bool {
	text := strings.TrimSpace(line.Text)
	if len(text) < shortestTellingLine {
		return false
	}
	switch line.Op {
	case diff.Added:
		return strings.Contains(c.edits().added, text) && !c.occursIn(c.worktree, text)
	case diff.Removed:
		return strings.Contains(c.edits().removed, text) && !wasMoved(text, hunks) && !c.occursIn(c.root, text)
	}
	return false
}

func (c *Checkout) occursIn(checkout, text string) bool {
	files, _ := c.git(context.Background(), checkout, "grep", "--recurse-submodules", "-lF", "-e", text,
		"--", ".", notTraces)
	return files != ""
}

// wasMoved reports whether the text of a removed line is back in an added one.
func wasMoved(text string, hunks []diff.Hunk) bool {
	addsText := func(line diff.TextLine) bool { return line.Op == diff.Added && strings.Contains(line.Text, text) }
	return slices.ContainsFunc(hunks, func(hunk diff.Hunk) bool { return slices.ContainsFunc(hunk.Lines, addsText) })
}
