package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/retake/retake/runner/verdict"
)

// TerminalOptions says how to write for a terminal.
type TerminalOptions struct {
	Color bool
	// Width is the column at which sentences wrap. They do not where it is 0.
	Width int
	// Verbose leaves nothing out.
	Verbose bool
}

func (o TerminalOptions) limits() limits {
	if o.Verbose {
		return limits{}
	}
	return limits{chars: 160, lines: 10, cases: 20, names: 40}
}

// Terminal writes the result, the worst cases first and the verdict last, where
// the eye rests when a command ends.
func Terminal(w io.Writer, r *verdict.Result, o TerminalOptions) error {
	v := newView(r)
	v.limits = o.limits()
	p := &printer{TerminalOptions: o}
	shown := 0
	rest := map[standing][]*verdict.Case{}
	for _, g := range v.groups {
		c := g.cases[0]
		switch {
		case o.Verbose:
			for _, c := range g.cases {
				p.section(block{line: v.heading(c), under: append(v.evidence(c), v.caseFacts(c)...)})
			}
		case c.Standing() >= verdict.StandsLocked || shown >= v.cases:
			rest[standingOf(c)] = append(rest[standingOf(c)], g.cases...)
		case g.what != nil:
			others := paragraph(append(words{literal("The others: ")}, v.nameList(g.cases[1:])...)...)
			under := slices.Concat(v.example(g), []block{others}, v.acceptStep(g.cases...))
			p.section(block{line: v.groupHeading(g), under: under})
		default:
			p.section(block{line: v.heading(c), under: v.evidence(c)})
		}
		shown++
	}
	for _, standing := range standings() {
		if cases := rest[standing]; cases != nil {
			line := append(words{standing.label(), literal(fmt.Sprintf(" (%d): ", len(cases)))}, v.nameList(cases)...)
			p.section(block{line: line, under: v.notesOfUnchanged(cases)})
		}
	}
	for _, b := range v.sharedContexts() {
		p.section(b)
	}
	if title, items, diffs := v.suiteChanges(); items != nil {
		p.section(block{line: title, under: append(items, diffs...)})
	}
	p.section(v.newRules()...)
	p.section(v.tools()...)
	p.section(v.cautions()...)
	if o.Verbose {
		p.section(v.source()...)
	}
	p.section(append([]block{v.facts()}, v.headline()...)...)
	return p.flush(w)
}

// Difference writes one case with all of its differences, and no command to run.
func Difference(w io.Writer, c *verdict.Case, o TerminalOptions) error {
	v := &view{}
	if !o.Verbose {
		v.limits = limits{chars: 240, lines: 200}
	}
	p := &printer{TerminalOptions: o}
	p.section(block{line: v.heading(c), under: v.evidence(c)})
	return p.flush(w)
}

// A printer lays blocks out as indented text.
type printer struct {
	TerminalOptions
	out strings.Builder
}

func (p *printer) flush(w io.Writer) error {
	_, err := io.WriteString(w, p.String())
	return err
}

// String breaks up commands last, since a wrap or two pieces side by side can form one.
func (p *printer) String() string { return noCommands(p.out.String()) }

// section writes blocks after an empty line.
func (p *printer) section(blocks ...block) {
	if len(blocks) > 0 && p.out.Len() > 0 {
		p.out.WriteByte('\n')
	}
	p.blocks(blocks, "")
}

func (p *printer) blocks(blocks []block, indent string) {
	for _, b := range blocks {
		inner := indent + "  "
		if b.bullet {
			p.line(b.line, indent+"* ", inner)
		} else if b.line != nil {
			p.line(b.line, indent, inner)
		}
		for _, r := range b.rows {
			p.out.WriteString(strings.TrimRight(inner+p.row(r), " ") + "\n")
		}
		p.blocks(b.under, inner)
	}
}

var (
	styleColours = map[style]string{
		styleCode: "36", styleStrong: "1", styleGood: "1;32", styleWarn: "1;33", styleBad: "1;31",
	}
	markColours = map[byte]string{'-': "31", '+': "32", '@': "2"}
)

func (p *printer) paint(colour, text string) string {
	if !p.Color || colour == "" || text == "" {
		return text
	}
	return "\x1b[" + colour + "m" + text + "\x1b[0m"
}

func (p *printer) row(r row) string {
	if r.mark == 0 {
		return "| " + r.String()
	}
	return r.format(func(text string, differs bool) string {
		if differs {
			return p.paint(markColours[r.mark]+";1;4", text)
		}
		return p.paint(markColours[r.mark], text)
	})
}

// line wraps at spaces, but never within code, which must paste whole.
func (p *printer) line(line words, start, continued string) {
	var unit strings.Builder // what lies between two spaces
	size := 0                // the unit's width
	gap := ""                // the spaces before the unit
	column := width(start)
	p.out.WriteString(start)
	place := func() {
		if size == 0 {
			return
		}
		if p.Width > 0 && gap != "" && column+len(gap)+size > p.Width {
			gap = "\n" + continued
			column = width(continued)
		} else {
			column += len(gap)
		}
		p.out.WriteString(gap + unit.String())
		unit.Reset()
		column += size
		size = 0
		gap = ""
	}
	for _, w := range line {
		pieces := []string{oneLine(w.text)}
		if w.style == styleLiteral || w.style == styleProse {
			pieces = phrases(pieces[0])
		}
		for i, piece := range pieces {
			if i > 0 {
				place()
				gap += " "
			}
			unit.WriteString(p.paint(styleColours[w.style], piece))
			size += width(piece)
		}
	}
	place()
	p.out.WriteByte('\n')
}

// phrases splits text at each space that is not within double quotes.
func phrases(text string) []string {
	var list []string
	start := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case ' ':
			list = append(list, text[start:i])
			start = i + 1
		case '"':
			i += strings.IndexByte(text[i+1:], '"') + 1
		}
	}
	return append(list, text[start:])
}
