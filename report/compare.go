package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/retake/retake/runner/verdict"
)

// comparisonTable returns the header and a row for each candidate.
func comparisonTable(c *verdict.Comparison) [][]words {
	table := [][]words{nil}
	for _, title := range []string{"Candidate", "Gate", "Fixes", "Breaks", "Still failing", "Unsure", "Tokens"} {
		table[0] = append(table[0], words{own(title)})
	}
	tones := map[verdict.Verdict]style{verdict.Pass: styleGood, verdict.Fail: styleBad, verdict.Undecided: styleWarn}
	for _, row := range c.Candidates {
		table = append(table, []words{
			{code(clip(row.Name, 40))}, {{tones[row.Verdict], string(row.Verdict)}},
			caseCell(row.Fixes), caseCell(row.Breaks), caseCell(row.Failing), caseCell(row.Unsure), {own(rounded(row.Tokens))},
		})
	}
	return table
}

func caseCell(names []string) words {
	if len(names) == 0 {
		return words{own("-")}
	}
	var cell words
	shown, rest := first(names, 2)
	for i, name := range shown {
		if i > 0 {
			cell = append(cell, own(", "))
		}
		cell = append(cell, code(clip(name, 40)))
	}
	if rest > 0 {
		cell = append(cell, own(fmt.Sprintf(" and %d more", rest)))
	}
	return cell
}

// comparisonNotes says why each candidate that misses the gate does.
func comparisonNotes(c *verdict.Comparison) (notes []block) {
	for _, row := range c.Candidates {
		var own []block
		if row.Result.Reason != "" {
			own = append(own, item(code(row.Name), prose(": "+row.Result.Reason)))
		}
		for _, kase := range row.Result.Cases {
			if reason := kase.Reason; kase.Fails() || kase.Outcome == verdict.Inconclusive {
				if kase.Next != "" {
					reason += "; " + kase.Next
				}
				own = append(own, item(code(row.Name), prose(", "), code(kase.Name), prose(": "+clip(reason, 400))))
			}
		}
		shown, _ := first(own, 5)
		notes = append(notes, shown...)
	}
	return notes
}

func comparisonFacts(c *verdict.Comparison) block {
	var cost verdict.Cost
	network := "not used"
	for _, row := range c.Candidates {
		if cost.Add(row.Result.Summary().Cost); row.Result.Network != "not used" {
			network = row.Result.Network
		}
	}
	return say(own("Tokens are for one take of every case. "+liveCost(cost)+" Network: "), prose(network+"."))
}

func choice(c *verdict.Comparison) block {
	if c.Ship == "" {
		return say(word{styleBad, "Retake: nothing to ship"}, prose(": "+c.Reason+"."))
	}
	return say(word{styleGood, "Retake: ship"}, own(" "), code(c.Ship), prose(": "+c.Reason+"."))
}

// ComparisonTerminal writes a table of what each candidate fixes and breaks, and which to ship.
func ComparisonTerminal(w io.Writer, c *verdict.Comparison, o TerminalOptions) error {
	table := comparisonTable(c)
	widths := make([]int, len(table[0]))
	for _, cells := range table {
		for i, cell := range cells {
			widths[i] = max(widths[i], width(cell.String()))
		}
	}
	p := &printer{TerminalOptions: o}
	for _, cells := range table {
		var line strings.Builder
		for i, cell := range cells {
			line.WriteString(cell.String() + strings.Repeat(" ", widths[i]+2-width(cell.String())))
		}
		p.out.WriteString(strings.TrimRight(line.String(), " ") + "\n")
	}
	p.section(comparisonNotes(c)...)
	p.section(comparisonFacts(c), choice(c))
	return p.flush(w)
}

// ComparisonMarkdown is ComparisonTerminal for a pull request.
func ComparisonMarkdown(c *verdict.Comparison) []byte {
	var table strings.Builder
	for n, cells := range comparisonTable(c) {
		for _, cell := range cells {
			// A bar splits a cell even inside a code span.
			table.WriteString("| " + strings.ReplaceAll(markdownLine(cell), "|", `\|`) + " ")
		}
		if table.WriteString("|\n"); n == 0 {
			table.WriteString(strings.Repeat("|---", len(cells)) + "|\n")
		}
	}
	m := &marker{}
	m.section(choice(c))
	m.paragraph(strings.TrimSuffix(table.String(), "\n"))
	m.section(comparisonNotes(c)...)
	m.section(comparisonFacts(c))
	return []byte(m.String())
}

// ComparisonJSON writes the comparison with each candidate's whole result.
func ComparisonJSON(c *verdict.Comparison) ([]byte, error) { return encode(c) }
