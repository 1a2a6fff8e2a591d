package report

import (
	"slices"
	"strings"
)

// A block is a piece of a report in no particular format: a line of words,
// then rows of a diff, then the blocks that belong under it.
type block struct {
	line   words
	bullet bool
	rows   []row
	// folded lets a format hide everything but the line.
	folded bool
	under  []block
}

// words is one line. Every format escapes its prose and code, which are not ours.
type words []word

type word struct {
	style style
	text  string
}

type style int

const (
	styleLiteral style = iota // this package's own words
	styleProse                // sentences that may quote a trace, a manifest or an agent
	styleCode                 // a name, a value or a command
	styleStrong
	styleGood
	styleWarn
	styleBad
)

func literal(text string) word { return word{styleLiteral, text} }
func prose(text string) word   { return word{styleProse, text} }
func code(text string) word    { return word{styleCode, text} }

func paragraph(line ...word) block { return block{line: line} }
func bullet(line ...word) block    { return block{line: line, bullet: true} }

// String returns the words without any markup.
func (line words) String() string {
	var out strings.Builder
	for _, w := range line {
		out.WriteString(oneLine(w.text))
	}
	return out.String()
}

// A row is one line of a diff.
type row struct {
	// mark is ' ', '-' or '+'; '@' for a row that stands for others; or 0 for quoted output.
	mark  byte
	spans []span
}

// A span is a piece of a row. Differs marks what the other side of the diff lacks.
type span struct {
	Text    string
	Differs bool
}

func plainRow(mark byte, text string) row { return row{mark, []span{{Text: text}}} }

func titledRow(mark byte, title string, spans []span) row {
	return row{mark, slices.Insert(spans, 0, span{Text: title})}
}

// format writes the row, passing each span's harmless text through paint.
func (r row) format(paint func(text string, differs bool) string) string {
	var out strings.Builder
	switch r.mark {
	case 0:
	case '@':
		out.WriteString(paint("@@ ", false))
	default:
		out.WriteString(paint(string(rune(r.mark))+" ", false))
	}
	for _, s := range r.spans {
		out.WriteString(paint(oneLine(s.Text), s.Differs))
	}
	if r.mark == '@' {
		out.WriteString(paint(" @@", false))
	}
	return out.String()
}

func (r row) String() string {
	return strings.TrimRight(r.format(func(text string, _ bool) string { return text }), " ")
}

// limits say how much of the evidence a report shows. Zero means all of it.
type limits struct {
	// chars bounds a value or a line of a diff; a sentence gets several times as much.
	chars int
	// lines bounds the differences in one diff, and the items of one case's lists.
	lines int
	// cases bounds the cases that are shown in full, and names bounds each list of the run.
	cases, names int
}

func (r limits) sentence(text string) word { return prose(Clip(text, 4*r.chars)) }
func (r limits) name(text string) word     { return code(Clip(text, r.chars)) }

// first returns at most n items, or all if n is 0, and counts the rest.
func first[T any](items []T, n int) (shown []T, rest int) {
	if n <= 0 || len(items) <= n {
		return items, 0
	}
	return items[:n], len(items) - n
}
