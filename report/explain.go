package report

import (
	"io"

	"github.com/retake/retake/runner/verdict"
)

// Explanation writes how a take differs, and then which part of the change did that.
func Explanation(w io.Writer, x *verdict.Explanation, o TerminalOptions) error {
	s := &story{candidate: "candidate", room: o.room()}
	p := &printer{TerminalOptions: o}
	p.section(block{line: words{code(x.Case.Name), prose(": " + x.Case.Reason)}, rows: s.decisionRows(x.Case.Diff, x.Case.Gating)})
	cause := block{line: words{{styleStrong, "Cause:"}, own(" "), prose(x.Cause + ".")}}
	if len(x.Parts) == 0 {
		cause.line[0].text = "No cause found:"
	}
	for _, part := range x.Parts {
		before, after := contrast(part.Old, part.New, s.chars)
		if part.Old != "" {
			cause.rows = append(cause.rows, row{'-', before})
		}
		if part.New != "" {
			cause.rows = append(cause.rows, row{'+', after})
		}
	}
	p.section(cause)
	p.section(say(own(liveCost(x.Cost))))
	return p.flush(w)
}

// ExplanationJSON writes the explanation for programs.
func ExplanationJSON(x *verdict.Explanation) ([]byte, error) { return encode(x) }
