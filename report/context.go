package report

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/retake/retake/runner/diff"
)

// setup returns the part of a context that cases can share: all but the history.
func setup(c *diff.Context) *diff.Context {
	if c == nil {
		return nil
	}
	edits := len(c.Instructions) + len(c.Tools) + len(c.Params) + len(c.Unknown)
	if c.Model == nil && edits == 0 {
		return nil
	}
	shared := *c
	shared.History = nil
	return &shared
}

// setupKey is equal for two contexts with the same edits, wherever in the instructions those lie.
func setupKey(c *diff.Context) string {
	c = setup(c)
	if c == nil {
		return ""
	}
	var edits diff.Hunk
	for _, h := range c.Instructions {
		edits.Lines = append(edits.Lines, h.Lines...)
	}
	edits.Lines = slices.DeleteFunc(edits.Lines, func(l diff.TextLine) bool { return l.Op == diff.Same })
	c.Instructions = []diff.Hunk{edits}
	key, _ := json.Marshal(c) // a context that cannot be written is not shared
	return string(key)
}

// contextSummary is like "2 lines of its instructions and 1 tool definition".
func contextSummary(c *diff.Context) string {
	var parts []string
	add := func(has bool, text string) {
		if has {
			parts = append(parts, text)
		}
	}
	add(c.Model != nil && !slices.Contains(c.Unknown, "model"), "another model")
	add(len(c.Instructions) > 0, Plural(editedLines(c.Instructions), "line")+" of its instructions")
	add(len(c.Tools) > 0, Plural(len(c.Tools), "tool definition"))
	add(len(c.Params) > 0, Plural(len(c.Params), "parameter"))
	add(len(c.History) > 0, "a message")
	add(len(c.Unknown) > 0, "what the recording lacks")
	if len(parts) < 2 {
		return strings.Join(parts, "")
	}
	return strings.Join(parts[:len(parts)-1], ", ") + " and " + parts[len(parts)-1]
}

// contextBlocks shows what a model saw differently; where says in which cases.
func (r limits) contextBlocks(c *diff.Context, where string, folded bool) []block {
	if c == nil || contextSummary(c) == "" {
		return nil
	}
	title := "What the model saw differently" + where + ": " + contextSummary(c)
	b := block{line: words{literal(title)}, folded: folded}
	if c.Model != nil {
		b.rows = r.fieldRows("", []diff.Field{{Path: "model", Old: c.Model.Old, New: c.Model.New}})
	}
	if len(c.Params) > 0 {
		b.rows = append(b.rows, r.fieldRows("", c.Params)...)
	}
	tools, rest := first(c.Tools, r.lines)
	for _, t := range tools {
		switch name := "tool " + Clip(t.Name, r.chars); t.Op {
		case diff.Added:
			b.rows = append(b.rows, plainRow('+', name))
		case diff.Removed:
			b.rows = append(b.rows, plainRow('-', name))
		default:
			b.rows = append(b.rows, r.fieldRows(name+"  ", t.Fields)...)
		}
	}
	if rest > 0 {
		b.rows = append(b.rows, plainRow('@', Plural(rest, "more tool")))
	}
	section := func(name string, hunks []diff.Hunk) {
		if len(hunks) > 0 && len(b.rows) > 0 {
			b.rows = append(b.rows, plainRow('@', name))
		}
		b.rows = append(b.rows, r.textRows(hunks)...)
	}
	section("instructions", c.Instructions)
	section("the first message that differs", c.History)
	if len(c.Unknown) > 0 {
		lacks := r.sentence(strings.Join(c.Unknown, ", "))
		b.under = []block{paragraph(literal("No request can match the recording, because it lacks: "), lacks)}
	}
	return []block{b}
}
