package report

import (
	"fmt"
	"io"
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

func (o TerminalOptions) room() room {
	if o.Verbose {
		return room{}
	}
	return room{chars: 160, lines: 10, cases: 20, names: 40}
}

// Terminal writes the result, the worst cases first and the verdict last, where
// the eye rests when a command ends.
func Terminal(w io.Writer, r *verdict.Result, o TerminalOptions) error {
	s := newStory(r, "candidate")
	s.room = o.room()
	p := &printer{TerminalOptions: o}
	told := 0
	rest := map[verdict.Standing][]*verdict.Case{}
	for _, g := range s.groups {
		c := g.cases[0]
		switch {
		case o.Verbose:
			for _, c := range g.cases {
				p.section(block{line: s.heading(c), under: append(s.evidence(c), s.caseFacts(c)...)})
			}
		case c.Standing() >= verdict.StandsLocked || told >= s.cases:
			rest[c.Standing()] = append(rest[c.Standing()], g.cases...)
		case g.what != nil:
			others := say(append(words{own("The others: ")}, s.nameList(g.cases[1:])...)...)
			p.section(block{line: s.groupHeading(g), under: append(s.example(g), others)})
		default:
			p.section(block{line: s.heading(c), under: s.evidence(c)})
		}
		told++
	}
	for standing := range verdict.StandsSame + 1 {
		if cases := rest[standing]; cases != nil {
			line := append(words{label(standing), own(fmt.Sprintf(" (%d): ", len(cases)))}, s.nameList(cases)...)
			p.section(block{line: line, under: s.quietNotes(cases)})
		}
	}
	for _, b := range s.sharedContexts() {
		p.section(b)
	}
	if title, items, diffs := s.suiteChanges(); items != nil {
		p.section(block{line: title, under: append(items, diffs...)})
	}
	p.section(s.tools()...)
	p.section(s.cautions()...)
	if o.Verbose {
		p.section(s.source()...)
	}
	p.section(append([]block{s.facts()}, s.headline()...)...)
	return p.flush(w)
}

// Difference writes one case with all of its differences, and no command to run.
func Difference(w io.Writer, c *verdict.Case, o TerminalOptions) error {
	s := &story{candidate: "candidate"}
	if !o.Verbose {
		s.room = room{chars: 240, lines: 200}
	}
	p := &printer{TerminalOptions: o}
	p.section(block{line: s.heading(c), under: s.evidence(c)})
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
	styleColours = map[style]string{styleCode: "36", styleStrong: "1", styleGood: "1;32", styleWarn: "1;33", styleBad: "1;31"}
	markColours  = map[byte]string{'-': "31", '+': "32", '@': "2"}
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
	return r.format(func(text string, hot bool) string {
		if hot {
			return p.paint(markColours[r.mark]+";1;4", text)
		}
		return p.paint(markColours[r.mark], text)
	})
}

// line wraps at spaces, but never within code, which must paste whole.
func (p *printer) line(line words, start, continued string) {
	var unit strings.Builder // what lies between two spaces
	column, size, gap := width(start), 0, ""
	p.out.WriteString(start)
	place := func() {
		if size == 0 {
			return
		}
		if p.Width > 0 && gap != "" && column+len(gap)+size > p.Width {
			gap, column = "\n"+continued, width(continued)
		} else {
			column += len(gap)
		}
		p.out.WriteString(gap + unit.String())
		unit.Reset()
		column, size, gap = column+size, 0, ""
	}
	for _, w := range line {
		pieces := []string{oneLine(w.text)}
		if w.style == styleOwn || w.style == styleProse {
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
			list, start = append(list, text[start:i]), i+1
		case '"':
			i += strings.IndexByte(text[i+1:], '"') + 1
		}
	}
	return append(list, text[start:])
}
