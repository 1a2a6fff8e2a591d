package report

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/runner/diff"
	"github.com/retake/retake/suite/trace"
)

// valueText writes a value for a reader: a string as it is, unless it could be
// taken for another value, and a list or an object without JSON's noise.
func valueText(raw trace.JSON) string {
	if len(raw) == 0 {
		return "(none)"
	}
	var out strings.Builder
	writeValue(&out, gjson.ParseBytes(raw))
	return out.String()
}

func writeValue(out *strings.Builder, v gjson.Result) {
	switch v.Type {
	case gjson.String:
		if s := v.Str; s == "" || s == "(none)" || s != strings.TrimSpace(s) || strings.ContainsAny(s[:1], `[{"`) || gjson.Valid(s) {
			out.WriteString(`"` + s + `"`)
		} else {
			out.WriteString(s)
		}
	case gjson.JSON:
		open, end, separator := "[", "]", ""
		if v.IsObject() {
			open, end = "{", "}"
		}
		out.WriteString(open)
		for key, value := range v.ForEach {
			out.WriteString(separator)
			if separator = ", "; open == "{" {
				out.WriteString(key.Str + ": ")
			}
			writeValue(out, value)
		}
		out.WriteString(end)
	default:
		out.WriteString(v.Raw)
	}
}

// argsText is like "to: BOS, date: 2027-03-02".
func argsText(args trace.JSON) string {
	switch v := gjson.ParseBytes(args); {
	case len(args) == 0:
		return ""
	case v.IsObject():
		text := valueText(args)
		return text[1 : len(text)-1]
	}
	return "(not a JSON object) " + valueText(args)
}

// contrast splits two texts into spans that are hot where they differ. Where
// chars is not 0 it keeps the differences and little around them.
func contrast(old, new string, chars int) (before, after []span) {
	parts := narrowed(diff.Words(old, new))
	long := chars > 0 && max(width(old), width(new)) > chars
	left := chars
	for i, part := range parts {
		text, around := part.Text, max(12, chars/5)
		switch {
		case part.Op != diff.Same && strings.TrimSpace(text) == "" && onlySpace(parts, i):
			text = clip(spaces(text), chars)
		case !long:
		case part.Op != diff.Same:
			text = clip(text, chars/2)
		case left <= 0:
			rest := span{Text: clip(text, around)}
			if i < len(parts)-1 && rest.Text == text {
				rest.Text += "…"
			}
			return append(before, rest), append(after, rest)
		case i == 0:
			text = clipStart(text, around)
		case i == len(parts)-1:
			text = clip(text, around)
		case width(text) > 2*around:
			text = clip(text, around) + strings.TrimPrefix(clipStart(text, around), "…")
		}
		left -= width(text)
		if part.Op != diff.Added {
			before = append(before, span{text, part.Op != diff.Same})
		}
		if part.Op != diff.Removed {
			after = append(after, span{text, part.Op != diff.Same})
		}
	}
	return before, after
}

// narrowed makes word differences read well: it joins those that one
// character parts, and takes the common start off two long ones, such as digests.
func narrowed(parts []diff.Span) []diff.Span {
	var out []diff.Span
	var old, new strings.Builder
	flush := func() {
		const long = 24
		a, b, n := []rune(old.String()), []rune(new.String()), 0
		for n < min(len(a), len(b)) && a[n] == b[n] {
			n++
		}
		if n < long {
			n = 0
		}
		for _, s := range []diff.Span{{Op: diff.Same, Text: string(a[:n])}, {Op: diff.Removed, Text: string(a[n:])}, {Op: diff.Added, Text: string(b[n:])}} {
			if s.Text != "" {
				out = append(out, s)
			}
		}
		old.Reset()
		new.Reset()
	}
	worded := func(i int) bool { return i >= 0 && i < len(parts) && strings.TrimSpace(parts[i].Text) != "" }
	for i, part := range parts {
		if part.Op == diff.Same && (len(part.Text) > 1 || part.Text == "\n" || !worded(i-1) || !worded(i+1)) {
			flush()
			out = append(out, part)
			continue
		}
		if part.Op != diff.Added {
			old.WriteString(part.Text)
		}
		if part.Op != diff.Removed {
			new.WriteString(part.Text)
		}
	}
	flush()
	return out
}

// onlySpace reports whether the change around part i is one of white space alone.
func onlySpace(parts []diff.Span, i int) bool {
	return !slices.ContainsFunc(parts[max(0, i-1):min(len(parts), i+2)], func(p diff.Span) bool {
		return p.Op != diff.Same && strings.TrimSpace(p.Text) != ""
	})
}

// spaces spells out white space.
func spaces(text string) string {
	var out strings.Builder
	for _, r := range text {
		switch {
		case r == ' ':
			out.WriteRune('·')
		case r > unicode.MaxASCII:
			fmt.Fprintf(&out, "<%U>", r)
		default:
			out.WriteString(oneLine(string(r)))
		}
	}
	return out.String()
}

// fieldSpans writes both sides of a field, each like "flight: DL 88".
func fieldSpans(f diff.Field, chars int) (before, after []span) {
	old, new := valueText(f.Old), valueText(f.New)
	if old == new { // only the punctuation tells them apart
		old, new = string(f.Old), string(f.New)
	}
	const short = 24
	if max(len(old), len(new)) <= short && !slices.Equal(strings.Fields(old), strings.Fields(new)) {
		before, after = []span{{old, true}}, []span{{new, true}}
	} else {
		before, after = contrast(old, new, chars)
	}
	if f.Path == "" {
		return before, after
	}
	path := span{Text: clip(f.Path, chars) + ": "}
	return slices.Insert(before, 0, path), slices.Insert(after, 0, path)
}

// fieldRows writes fields after a title: on one pair of rows where they fit,
// and else on a pair each.
func (r room) fieldRows(title string, fields []diff.Field) []row {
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
			apart = append(apart, row{joined[side].mark, slices.Insert(spans, 0, span{Text: title})})
		}
	}
	if len(shown) > 1 && max(width(joined[0].String()), width(joined[1].String())) > oneRow {
		joined = apart
	}
	if rest > 0 {
		joined = append(joined, plainRow('@', plural(rest, "more field")))
	}
	return joined
}

// textRows writes the hunks of a line diff.
func (r room) textRows(hunks []diff.Hunk) []row {
	var rows []row
	for i, h := range hunks {
		if r.lines > 0 && len(rows) >= 4*r.lines {
			return append(rows, plainRow('@', plural(editedLines(hunks[i:]), "more edited line")))
		}
		if len(hunks) > 1 || h.NewLine > 1 {
			rows = append(rows, plainRow('@', fmt.Sprintf("line %d", h.NewLine)))
		}
		lines := h.Lines
		// Empty context at a hunk's end shows nothing, and every file that ends in a line feed has it.
		for n := len(lines); n > 0 && lines[n-1].Op == diff.Same && strings.TrimSpace(lines[n-1].Text) == ""; n-- {
			lines = lines[:n-1]
		}
		for len(lines) > 0 {
			if r.lines > 0 && len(rows) >= 5*r.lines && lines[0].Op != diff.Same {
				return append(rows, plainRow('@', plural(editedLines(append([]diff.Hunk{{Lines: lines}}, hunks[i+1:]...)), "more edited line")))
			}
			if lines[0].Op == diff.Same {
				rows, lines = append(rows, plainRow(' ', clip(strings.TrimSuffix(lines[0].Text, "\r"), r.chars/2))), lines[1:]
				continue
			}
			var old, new []string
			for ; len(lines) > 0 && lines[0].Op != diff.Same; lines = lines[1:] {
				if lines[0].Op == diff.Removed {
					old = append(old, lines[0].Text)
				} else {
					new = append(new, lines[0].Text)
				}
			}
			rows = append(rows, r.editRows(old, new)...)
		}
	}
	return rows
}

// editRows writes lines and those that replace them. Where a new line is an
// edit of an old one, the two show which words differ.
func (r room) editRows(old, new []string) []row {
	const reach, alike = 8, 0.4
	old, oldRest := first(old, 2*r.lines)
	new, newRest := first(new, 2*r.lines)
	whole := func(mark byte, lines []string) (rows []row) {
		for _, line := range lines {
			switch {
			case line == "":
				line = "(empty line)"
			case strings.TrimSpace(line) == "":
				line = spaces(line)
			}
			rows = append(rows, plainRow(mark, clip(line, 2*r.chars)))
		}
		return rows
	}
	removed, added := whole('-', old), whole('+', new)
	next := 0
	for i, line := range old {
		best, score := -1, alike
		for j := next; j < min(len(new), next+reach); j++ {
			s := diff.Similarity(trace.String(strings.TrimSpace(line)), trace.String(strings.TrimSpace(new[j])))
			if s > score || len(old) == 1 && len(new) == 1 {
				best, score = j, s
			}
		}
		if best >= 0 {
			if line != "" && new[best] != "" {
				removed[i].spans, added[best].spans = contrast(line, new[best], r.chars)
			}
			next = best + 1
		}
	}
	rows := append(removed, added...)
	if rest := max(oldRest, newRest); rest > 0 {
		rows = append(rows, plainRow('@', plural(rest, "more edited line")))
	}
	return rows
}

// editedLines counts a line and the one that replaces it as one.
func editedLines(hunks []diff.Hunk) int {
	total := 0
	for _, h := range hunks {
		run := map[diff.Op]int{}
		for _, line := range h.Lines {
			if run[line.Op]++; line.Op == diff.Same {
				total += max(run[diff.Added], run[diff.Removed])
				clear(run)
			}
		}
		total += max(run[diff.Added], run[diff.Removed])
	}
	return total
}
