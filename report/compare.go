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
		table[0] = append(table[0], words{literal(title)})
	}
	styles := map[verdict.Verdict]style{verdict.Pass: styleGood, verdict.Fail: styleBad, verdict.Undecided: styleWarn}
	for _, row := range c.Candidates {
		table = append(table, []words{
			{code(Clip(row.Name, 40))},
			{{styles[row.Verdict], string(row.Verdict)}},
			caseCell(row.Fixes), caseCell(row.Breaks), caseCell(row.Failing), caseCell(row.Unsure),
			{literal(rounded(row.Tokens))},
		})
	}
	return table
}

func caseCell(names []string) words {
	if len(names) == 0 {
		return words{literal("-")}
	}
	var cell words
	shown, rest := first(names, 2)
	for i, name := range shown {
		if i > 0 {
			cell = append(cell, literal(", "))
		}
		cell = append(cell, code(Clip(name, 40)))
	}
	if rest > 0 {
		cell = append(cell, literal(fmt.Sprintf(" and %d more", rest)))
	}
	return cell
}

// comparisonNotes says why each candidate that fails the gate does.
func comparisonNotes(c *verdict.Comparison) (notes []block) {
	const mostOfEach = 5
	for _, candidate := range c.Candidates {
		shown, _ := first(reasons(candidate.Name, candidate.Result), mostOfEach)
		notes = append(notes, shown...)
	}
	return notes
}

func reasons(candidate string, r *verdict.Result) (list []block) {
	if r.Reason != "" {
		list = append(list, bullet(code(candidate), prose(": "+r.Reason)))
	}
	for _, c := range r.Cases {
		if !c.Fails() && c.Outcome != verdict.Inconclusive {
			continue
		}
		reason := c.Reason
		if c.Next != "" {
			reason += "; " + c.Next
		}
		list = append(list, bullet(code(candidate), prose(", "), code(c.Name), prose(": "+Clip(reason, 400))))
	}
	return list
}

func comparisonFacts(c *verdict.Comparison) block {
	var cost verdict.Cost
	network := "not used"
	for _, row := range c.Candidates {
		cost.Add(row.Result.Summary().Cost)
		if row.Result.Network != "not used" {
			network = row.Result.Network
		}
	}
	return paragraph(literal("Tokens are for one take of every case. "+liveCost(cost)+" Network: "), prose(network+"."))
}

func choice(c *verdict.Comparison) block {
	if c.Ship == "" {
		return paragraph(word{styleBad, "Retake: nothing to ship"}, prose(": "+c.Reason+"."))
	}
	return paragraph(word{styleGood, "Retake: ship"}, literal(" "), code(c.Ship), prose(": "+c.Reason+"."))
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
		table.WriteString("|\n")
		if n == 0 {
			table.WriteString(strings.Repeat("|---", len(cells)) + "|\n")
		}
	}
	m := &markdownWriter{}
	m.section(choice(c))
	m.paragraph(strings.TrimSuffix(table.String(), "\n"))
	m.section(comparisonNotes(c)...)
	m.section(comparisonFacts(c))
	return []byte(m.String())
}

// ComparisonJSON writes the comparison with each candidate's whole result.
func ComparisonJSON(c *verdict.Comparison) ([]byte, error) { return encode(c) }
