// Package report renders a run's result, and a trace, for people and for other
// programs. Every function is pure. The wording is built once, as blocks; each
// format only lays those out and escapes them.
package report

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// pattern compiles expr on first use, so that no command pays for it at start-up.
func pattern(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}

var colourCodes = pattern("\x1b\\[[0-9;?]*[A-Za-z]")

// Plain makes text harmless for a terminal and for the Actions log. It drops
// colour codes, spells out other control characters, and breaks up workflow
// commands. Line feeds and tabs stay.
func Plain(text string) string {
	if strings.Contains(text, "\x1b") {
		text = colourCodes().ReplaceAllString(text, "")
	}
	return noCommands(visible(strings.ReplaceAll(text, "\r\n", "\n")))
}

// noCommands breaks up what the Actions runner would obey: "::" at the start of
// a line, after any white space, and "##[" anywhere.
func noCommands(text string) string {
	text = strings.ReplaceAll(text, "##[", "## [")
	if !strings.Contains(text, "::") {
		return text
	}
	var out strings.Builder
	for line := range strings.Lines(text) {
		if strings.HasPrefix(strings.TrimLeftFunc(line, unicode.IsSpace), "::") {
			line = strings.Replace(line, "::", ": :", 1)
		}
		out.WriteString(line)
	}
	return out.String()
}

// visible spells out every character that would act, or hide, instead of
// showing, except for line feeds and tabs. What is left is legal in XML.
func visible(text string) string {
	var out strings.Builder
	out.Grow(len(text))
	joinable := false
	for _, r := range text {
		switch {
		case r == '\n', r == '\t', r >= ' ' && r < 0x7f:
			out.WriteRune(r)
		case r < ' ':
			out.WriteRune('␀' + r)
		case joiner(r) && joinable: // emoji and some scripts need these
			out.WriteRune(r)
		case hidden(r):
			fmt.Fprintf(&out, "<%U>", r)
		default:
			out.WriteRune(r)
		}
		joinable = r >= 0xa0 && !unicode.IsSpace(r) && (!hidden(r) || (joiner(r) && joinable))
	}
	return out.String()
}

func joiner(r rune) bool {
	return r == 0x200c || r == 0x200d || unicode.Is(unicode.Variation_Selector, r)
}

func hidden(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp, unicode.Variation_Selector,
		unicode.Other_Default_Ignorable_Code_Point, unicode.Noncharacter_Code_Point)
}

var lineBreaks = strings.NewReplacer("\n", "↵", "\t", "⇥")

// oneLine is visible for text that must stay on its line.
func oneLine(text string) string { return lineBreaks.Replace(visible(text)) }

// Clip keeps the first n characters of text, and marks a cut with an ellipsis. It keeps all if n is 0.
func Clip(text string, n int) string {
	if n <= 0 || len(text) <= n {
		return text
	}
	for i := range text {
		if n == 0 {
			return text[:i] + "…"
		}
		n--
	}
	return text
}

// clipStart keeps the last n characters of text.
func clipStart(text string, n int) string {
	i := len(text)
	for ; i > 0 && n > 0; n-- {
		_, size := utf8.DecodeLastRuneInString(text[:i])
		i -= size
	}
	if i == 0 {
		return text
	}
	return "…" + text[i:]
}

func width(text string) int { return utf8.RuneCountInString(text) }

// Plural returns a count with its noun, like "1 case" or "2 cases".
func Plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// rounded is like "950", "9.5k", "96k" or "1.2M".
func rounded(n int) string {
	switch {
	case n < 1000:
		return fmt.Sprint(n)
	case n < 9950:
		return fmt.Sprintf("%.1fk", float64(n)/1e3)
	case n < 999_500:
		return fmt.Sprintf("%.0fk", float64(n)/1e3)
	}
	return fmt.Sprintf("%.1fM", float64(n)/1e6)
}

func duration(millis int64) string {
	switch {
	case millis < 1000:
		return fmt.Sprintf("%d ms", millis)
	case millis < 120_000:
		return fmt.Sprintf("%.1f s", float64(millis)/1e3)
	}
	return fmt.Sprintf("%.0f min", float64(millis)/60e3)
}

// capital is for this package's own words, which are ASCII.
func capital(text string) string { return strings.ToUpper(text[:1]) + text[1:] }
