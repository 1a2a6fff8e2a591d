package outputs

import (
	"io"

	"github.com/retake/retake/action/internal/term"
	"github.com/retake/retake/report"
	"github.com/retake/retake/runner/verdict"
)

// ShowComparison writes and prints what "retake compare" found.
func (f Files) ShowComparison(console *term.Console, c *verdict.Comparison) error {
	return show(f, console, c, renderers[*verdict.Comparison]{
		report.ComparisonJSON, report.ComparisonMarkdown, report.ComparisonTerminal,
	})
}

// ShowMutation writes and prints what "retake mutate" found.
func (f Files) ShowMutation(console *term.Console, m *verdict.Mutation) error {
	return show(f, console, m, renderers[*verdict.Mutation]{
		report.MutationJSON, report.MutationMarkdown, report.MutationTerminal,
	})
}

// renderers are the formats of findings that have no JUnit or HTML report.
type renderers[T any] struct {
	json     func(T) ([]byte, error)
	markdown func(T) []byte
	terminal func(io.Writer, T, report.TerminalOptions) error
}

func show[T any](f Files, console *term.Console, findings T, render renderers[T]) error {
	err := f.write(console, func(format Format) ([]byte, error) {
		if format == JSON {
			return render.json(findings)
		}
		return render.markdown(findings), nil
	})
	if err != nil {
		return err
	}
	screen := f.screen(console)
	return render.terminal(screen, findings, console.Layout(screen, false))
}
