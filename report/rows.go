package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/retake/retake/runner/diff"
	"github.com/retake/retake/suite/trace"
)

// fieldSpans writes both sides of a field, each like "flight: DL 88".
func fieldSpans(f diff.Field, chars int) (before, after []span) {
	old := valueText(f.Old)
	new := valueText(f.New)
	if old == new { // only the punctuation tells them apart
		old = string(f.Old)
		new = string(f.New)
	}
	const short = 24
	if max(len(old), len(new)) <= short && !slices.Equal(strings.Fields(old), strings.Fields(new)) {
		before = []span{{old, true}}
		after = []span{{new, true}}
	} else {
		before, after = contrast(old, new, chars)
	}
	if f.Path == "" {
		return before, after
	}
	path := span{Text: Clip(f.Path, chars) + ": "}
	return slices.Insert(before, 0, path), slices.Insert(after, 0, path)
}

// fieldRows writes fields after a title: on one pair of rows where they fit,
// and else on a pair each.
func (r limits) fieldRows(title string, fields []diff.Field) []row {
	const oneRow = 100
	shown, rest := first(fields, r.lines)
	joined := []row{plainRow('-', title), plainRow('+', title)}
	var apart []row
	for i, f := range shown {
		if i == 1 {
			title = strings.Repeat(" ", width(title)) // or each field would read as a call
		}
		before, after := fieldSpans(f, r.chars)
		for side, spans := range [][]span{before, after} {
			if i > 0 {
				joined[side].spans = append(joined[side].spans, span{Text: ", "})
			}
			joined[side].spans = append(joined[side].spans, spans...)
			apart = append(apart, titledRow(joined[side].mark, title, spans))
		}
	}
	if len(shown) > 1 && max(width(joined[0].String()), width(joined[1].String())) > oneRow {
		joined = apart
	}
	if rest > 0 {
		joined = append(joined, plainRow('@', Plural(rest, "more field")))
	}
	return joined
}

// textRows writes the hunks of a line diff.
func (r limits) textRows(hunks []diff.Hunk) []row {
	var rows []row
	for i, h := range hunks {
		if r.lines > 0 && len(rows) >= 4*r.lines {
			return append(rows, plainRow('@', Plural(editedLines(hunks[i:]), "more edited line")))
		}
		if len(hunks) > 1 || h.NewLine > 1 {
			rows = append(rows, plainRow('@', fmt.Sprintf("line %d", h.NewLine)))
		}
		lines := withoutBlankEnd(h.Lines)
		for len(lines) > 0 {
			if lines[0].Op == diff.Same {
				rows = append(rows, plainRow(' ', Clip(strings.TrimSuffix(lines[0].Text, "\r"), r.chars/2)))
				lines = lines[1:]
				continue
			}
			if r.lines > 0 && len(rows) >= 5*r.lines {
				rest := editedLines([]diff.Hunk{{Lines: lines}}) + editedLines(hunks[i+1:])
				return append(rows, plainRow('@', Plural(rest, "more edited line")))
			}
			old, new := leadingEdit(lines)
			rows = append(rows, r.editRows(old, new)...)
			lines = lines[len(old)+len(new):]
		}
	}
	return rows
}

// withoutBlankEnd drops empty context at a hunk's end. It shows nothing, and
// every file that ends in a line feed has it.
func withoutBlankEnd(lines []diff.TextLine) []diff.TextLine {
	n := len(lines)
	for n > 0 && lines[n-1].Op == diff.Same && strings.TrimSpace(lines[n-1].Text) == "" {
		n--
	}
	return lines[:n]
}

// leadingEdit returns the removed and the added lines that come before the first unchanged one.
func leadingEdit(lines []diff.TextLine) (old, new []string) {
	for _, line := range lines {
		switch line.Op {
		case diff.Same:
			return old, new
		case diff.Removed:
			old = append(old, line.Text)
		default:
			new = append(new, line.Text)
		}
	}
	return old, new
}

// editRows writes lines and those that replace them. If a new line is an
// edit of an old one, the two show which words differ.
func (r limits) editRows(old, new []string) []row {
	const lookAhead = 8
	old, oldRest := first(old, 2*r.lines)
	new, newRest := first(new, 2*r.lines)
	removed := r.wholeRows('-', old)
	added := r.wholeRows('+', new)
	onlyPair := len(old) == 1 && len(new) == 1
	next := 0
	for i, line := range old {
		offset, found := mostAlike(line, new[next:min(len(new), next+lookAhead)])
		if !found && !onlyPair {
			continue
		}
		j := next + offset
		if line != "" && new[j] != "" {
			removed[i].spans, added[j].spans = contrast(line, new[j], r.chars)
		}
		next = j + 1
	}
	rows := append(removed, added...)
	if rest := max(oldRest, newRest); rest > 0 {
		rows = append(rows, plainRow('@', Plural(rest, "more edited line")))
	}
	return rows
}

// mostAlike returns the index of the candidate that is most like line, if any is alike enough to be its edit.
func mostAlike(line string, candidates []string) (index int, found bool) {
	best := 0.4
	for i, candidate := range candidates {
		score := diff.Similarity(trace.String(strings.TrimSpace(line)), trace.String(strings.TrimSpace(candidate)))
		if score > best {
			best = score
			index = i
			found = true
		}
	}
	return index, found
}

func (r limits) wholeRows(mark byte, lines []string) (rows []row) {
	for _, line := range lines {
		switch {
		case line == "":
			line = "(empty line)"
		case strings.TrimSpace(line) == "":
			line = spaces(line)
		}
		rows = append(rows, plainRow(mark, Clip(line, 2*r.chars)))
	}
	return rows
}

// editedLines counts a line and the one that replaces it as one.
func editedLines(hunks []diff.Hunk) int {
	total := 0
	for _, h := range hunks {
		run := map[diff.Op]int{}
		for _, line := range h.Lines {
			run[line.Op]++
			if line.Op == diff.Same {
				total += max(run[diff.Added], run[diff.Removed])
				clear(run)
			}
		}
		total += max(run[diff.Added], run[diff.Removed])
	}
	return total
}
