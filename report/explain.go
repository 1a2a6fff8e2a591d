package report

import (
	"io"

	"github.com/retake/retake/runner/verdict"
)

// Explanation writes how a take differs, and then which part of the change did that.
func Explanation(w io.Writer, x *verdict.Explanation, o TerminalOptions) error {
	v := &view{limits: o.limits()}
	p := &printer{TerminalOptions: o}
	heading := words{code(x.Case.Name), prose(": " + x.Case.Reason)}
	p.section(block{line: heading, rows: v.decisionRows(x.Case.Diff, x.Case.Gating)})
	cause := block{line: words{{styleStrong, "Cause:"}, literal(" "), prose(x.Cause + ".")}}
	if len(x.Parts) == 0 {
		cause.line[0].text = "No cause found:"
	}
	for _, part := range x.Parts {
		before, after := contrast(part.Old, part.New, v.chars)
		if part.Old != "" {
			cause.rows = append(cause.rows, row{'-', before})
		}
		if part.New != "" {
			cause.rows = append(cause.rows, row{'+', after})
		}
	}
	p.section(cause)
	p.section(paragraph(literal(liveCost(x.Cost))))
	return p.flush(w)
}

// ExplanationJSON writes the explanation for programs.
func ExplanationJSON(x *verdict.Explanation) ([]byte, error) { return encode(x) }
