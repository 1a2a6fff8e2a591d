package report

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/retake/retake/runner/diff"
)

// contrast splits two texts into spans, and marks those that differ. If
// chars is not 0, it keeps the differences and little around them.
func contrast(old, new string, chars int) (before, after []span) {
	parts := narrowed(diff.Words(old, new))
	long := chars > 0 && max(width(old), width(new)) > chars
	left := chars
	around := max(12, chars/5)
	for i, part := range parts {
		text := part.Text
		switch {
		case part.Op != diff.Same && strings.TrimSpace(text) == "" && onlySpace(parts, i):
			text = Clip(spaces(text), chars)
		case !long:
		case part.Op != diff.Same:
			text = Clip(text, chars/2)
		case left <= 0:
			rest := span{Text: Clip(text, around)}
			if i < len(parts)-1 && rest.Text == text {
				rest.Text += "…"
			}
			return append(before, rest), append(after, rest)
		case i == 0:
			text = clipStart(text, around)
		case i == len(parts)-1:
			text = Clip(text, around)
		case width(text) > 2*around:
			text = Clip(text, around) + strings.TrimPrefix(clipStart(text, around), "…")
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
		out = append(out, replacement(old.String(), new.String())...)
		old.Reset()
		new.Reset()
	}
	hasWords := func(i int) bool { return i >= 0 && i < len(parts) && strings.TrimSpace(parts[i].Text) != "" }
	for i, part := range parts {
		joinsTwoEdits := len(part.Text) <= 1 && part.Text != "\n" && hasWords(i-1) && hasWords(i+1)
		if part.Op == diff.Same && !joinsTwoEdits {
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

// replacement returns the spans that turn old into new. A long common start is a span of its own.
func replacement(old, new string) []diff.Span {
	const long = 24
	a := []rune(old)
	b := []rune(new)
	common := 0
	for common < min(len(a), len(b)) && a[common] == b[common] {
		common++
	}
	if common < long {
		common = 0
	}
	spans := []diff.Span{
		{Op: diff.Same, Text: string(a[:common])},
		{Op: diff.Removed, Text: string(a[common:])},
		{Op: diff.Added, Text: string(b[common:])},
	}
	return slices.DeleteFunc(spans, func(s diff.Span) bool { return s.Text == "" })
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
