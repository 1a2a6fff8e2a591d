package report

import (
	"html"
	"net/url"
	"strings"
)

// A markdownWriter lays blocks out as GitHub's markdown. GitHub links mentions and
// references after parsing, so no escape stops them: whatever could mean
// anything goes into a code span or a fence.
type markdownWriter struct {
	out strings.Builder
	// open is the kind of the last line, if another can follow it directly.
	open lineKind
}

type lineKind int

const (
	closed lineKind = iota
	inParagraph
	inList
)

func (m *markdownWriter) String() string { return noCommands(m.out.String()) + "\n" }

// write adds lines: straight after the last where both are of one kind, else after an empty one.
func (m *markdownWriter) write(kind lineKind, text string) {
	switch {
	case m.out.Len() == 0:
	case kind == inParagraph && m.open == kind:
		m.out.WriteString("  \n")
	case kind == inList && m.open == kind:
		m.out.WriteString("\n")
	default:
		m.out.WriteString("\n\n")
	}
	m.out.WriteString(text)
	m.open = kind
}

func (m *markdownWriter) paragraph(text string) { m.write(closed, text) }

func (m *markdownWriter) verdict(v *view, headline []block) {
	icon := map[style]string{styleGood: "✅ ", styleWarn: "⚠️ ", styleBad: "❌ "}[v.verdictStyle()]
	m.paragraph(icon + markdownLine(headline[0].line))
	m.section(headline[1:]...)
}

func (m *markdownWriter) leftOut(what, moreURL string) {
	if link := markdownLink("See the full report", moreURL); link != "" {
		m.paragraph(what + " " + link + ".")
	} else {
		m.paragraph(what + " `--html` and `--json` write everything.")
	}
}

// alert writes lines and bullets in a box.
func (m *markdownWriter) alert(blocks []block) {
	inner := &markdownWriter{}
	inner.section(blocks...)
	text := strings.ReplaceAll(inner.out.String(), "\n", "\n> ")
	m.paragraph("> [!WARNING]\n> " + strings.ReplaceAll(text, "> \n", ">\n"))
}

// section writes blocks apart from what came before.
func (m *markdownWriter) section(blocks ...block) {
	m.open = closed
	m.blocks(blocks)
}

func (m *markdownWriter) blocks(blocks []block) {
	for _, b := range blocks {
		if b.under != nil {
			m.open = closed
		}
		switch {
		case b.folded:
			m.paragraph("<details><summary>" + htmlLine(b.line) + "</summary>")
		case b.bullet:
			m.write(inList, "- "+markdownLine(b.line))
		case b.line != nil:
			m.write(inParagraph, markdownLine(b.line))
		}
		if b.rows != nil {
			m.paragraph(fence(b.rows))
		}
		m.blocks(b.under)
		if b.folded {
			m.paragraph("</details>")
		}
	}
}

var backticks = pattern("`+")

// delimit returns text and a run of backticks that it does not hold. Parsers
// give up on very long runs, so it shortens those.
func delimit(text string, least int) (safe, ticks string) {
	const longestRun = 40
	longest := 0
	safe = backticks().ReplaceAllStringFunc(text, func(run string) string {
		longest = max(longest, min(len(run), longestRun))
		return Clip(run, longestRun)
	})
	return safe, strings.Repeat("`", max(least, longest+1))
}

func fence(rows []row) string {
	language := "diff"
	lines := make([]string, len(rows))
	for i, r := range rows {
		lines[i] = r.String()
		if r.mark == 0 {
			language = "text"
		}
	}
	text, ticks := delimit(strings.Join(lines, "\n"), 3)
	return ticks + language + "\n" + text + "\n" + ticks
}

// CodeSpan returns markdown that shows text as it is, on one line.
func CodeSpan(text string) string {
	text, ticks := delimit(oneLine(text), 1)
	if text == "" || strings.Trim(text, "` ") != text {
		text = " " + text + " "
	}
	return ticks + text + ticks
}

func markdownLine(line words) string {
	return strings.TrimSpace(markUp(line, CodeSpan, "**", "**"))
}

// htmlLine is for a summary, where markdown is not parsed but mentions are.
func htmlLine(line words) string {
	asCode := func(text string) string { return "<code>" + html.EscapeString(text) + "</code>" }
	return markUp(line, asCode, "<b>", "</b>")
}

func markUp(line words, asCode func(string) string, startBold, endBold string) string {
	var out strings.Builder
	for _, w := range inert(line) {
		switch w.style {
		case styleLiteral:
			out.WriteString(w.text)
		case styleCode:
			out.WriteString(asCode(w.text))
		default:
			out.WriteString(startBold + w.text + endBold)
		}
	}
	return out.String()
}

var (
	// A harmless word is letters, or a short number, within punctuation.
	harmless = pattern(`^\(?(?:[\pL\pM]+(?:['’-][\pL\pM]+)*|\d{1,6}(?:[.,/:]\d{1,6})?%?)\)?[.,;:?]?$`)
	// GitHub links a commit's hash, and a number can start a list.
	linked    = pattern(`(?i)[a-f]{7}|^\(?www\.`)
	listStart = pattern(`^\d+[.)]`)
)

// inert turns prose into words that mean nothing to GitHub, and code for the
// rest. It puts all text on one line.
func inert(line words) words {
	var out words
	for _, w := range line {
		if w.style != styleProse {
			out = append(out, word{w.style, oneLine(w.text)})
			continue
		}
		for i, piece := range phrases(strings.TrimSpace(oneLine(w.text))) {
			last := len(out) - 1
			startsList := last < 0 && listStart().MatchString(piece)
			safe := isHarmless(piece) && !startsList
			switch {
			case i > 0 && !safe && out[last].style == styleCode: // one span for both
				piece = out[last].text + " " + piece
				out = out[:last]
			case i > 0:
				out = append(out, literal(" "))
			}
			if safe {
				out = append(out, literal(piece))
			} else {
				out = append(out, quoted(piece)...)
			}
		}
	}
	return out
}

func isHarmless(piece string) bool {
	return piece == "" || (harmless().MatchString(piece) && !linked().MatchString(piece))
}

// quoted makes code of a piece of prose, but for the punctuation around it and
// the quotes around a command.
func quoted(text string) words {
	var before, after string
	if n := len(text) - 1; n > 0 && strings.ContainsAny(text[n:], ".,;:") {
		after = text[n:]
		text = text[:n]
	}
	if len(text) > 1 && text[0] == '(' && !strings.Contains(text[:len(text)-1], ")") {
		before = "("
		text = text[1:]
	}
	if n := len(text) - 1; n > 0 && text[n] == ')' && !strings.Contains(text, "(") {
		after = ")" + after
		text = text[:n]
	}
	if strings.HasPrefix(text, `"retake `) && strings.IndexByte(text[1:], '"') == len(text)-2 {
		text = text[1 : len(text)-1]
	}
	if after == "" {
		return words{literal(before), code(text)}
	}
	return words{literal(before), code(text), literal(after)}
}

// webAddress returns address if a browser may be sent there, else "".
func webAddress(address string) string {
	u, err := url.Parse(address)
	if err != nil || (u.Scheme != "https" && u.Scheme != "http") || u.Host == "" {
		return ""
	}
	return u.String()
}

var linkEscapes = strings.NewReplacer(
	" ", "%20", "(", "%28", ")", "%29", "<", "%3C", ">", "%3E", `\`, "%5C", "`", "%60", `"`, "%22",
)

func markdownLink(text, address string) string {
	address = webAddress(address)
	if address == "" {
		return ""
	}
	return "[" + text + "](" + linkEscapes.Replace(address) + ")"
}
