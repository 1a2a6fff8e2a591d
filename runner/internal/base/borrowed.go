package base

import (
	"context"
	"path/filepath"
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

// Adds reports whether a rule of the agent's instructions is new since the base. file is
// where the rule is written, from the manifest. If that is not known, any of the change's lines may hold it.
func (c *Checkout) Adds(ctx context.Context, file, rule string) bool {
	edits := c.edits()
	if file != "" {
		path := filepath.ToSlash(filepath.Join(c.prefix, file))
		if _, err := c.git(ctx, c.root, "cat-file", "-e", c.commit+":"+path); err != nil && !c.inSubmodule(path) {
			return true // the whole file is new
		}
	}
	return slices.ContainsFunc(pieces(rule), func(piece string) bool {
		return strings.Contains(edits.added, piece) && !strings.Contains(edits.removed, piece)
	})
}

// inSubmodule reports whether a path from the root lies in another repository.
func (c *Checkout) inSubmodule(path string) bool {
	for dir := filepath.Dir(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if exists(filepath.Join(c.root, dir, ".git")) {
			return true
		}
	}
	return false
}

// pieces returns each run of five words in a rule's lines. Source code may spell
// a rule in several strings, or fill a value into it, so that no line holds it whole.
func pieces(rule string) []string {
	const length = 5
	var list []string
	for line := range strings.Lines(rule) {
		words := strings.Fields(line)
		for start := 0; start == 0 || start+length <= len(words); start++ {
			list = append(list, strings.Join(words[start:min(len(words), start+length)], " "))
		}
	}
	return list
}
