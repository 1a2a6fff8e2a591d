// Package outputs sends a command's reports to the files and streams that its flags name.
package outputs

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/pflag"

	"github.com/retake/retake/action/internal/status"
	"github.com/retake/retake/action/internal/term"
	"github.com/retake/retake/report"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite/trace"
)

// A Format is a kind of report, by the flag that asks for it.
type Format string

// The formats.
const (
	JUnit    Format = "--junit"
	Markdown Format = "--markdown"
	JSON     Format = "--json"
	HTML     Format = "--html"
)

// Files says where each report goes: to a path, to stdout for "-", or nowhere.
type Files struct{ JUnit, Markdown, JSON, HTML string }

// AddFlags declares the flags that fill f.
func (f *Files) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&f.JUnit, "junit", "", "write JUnit XML to `FILE` (- for stdout)")
	flags.StringVar(&f.Markdown, "markdown", "", "write the pull request comment to `FILE` (- for stdout)")
	flags.StringVar(&f.JSON, "json", "", "write the result as JSON to `FILE` (- for stdout)")
	flags.StringVar(&f.HTML, "html", "", "write a self-contained page to `FILE` (- for stdout)")
}

// A target is one report that was asked for.
type target struct {
	format Format
	path   string
}

func (t target) isStdout() bool { return t.path == "-" || t.path == "/dev/stdout" }

func (f Files) targets() []target {
	all := []target{{JUnit, f.JUnit}, {Markdown, f.Markdown}, {JSON, f.JSON}, {HTML, f.HTML}}
	return slices.DeleteFunc(all, func(t target) bool { return t.path == "" })
}

// Paths returns the files among the reports.
func (f Files) Paths() []string {
	var list []string
	for _, t := range f.targets() {
		if !t.isStdout() {
			list = append(list, t.path)
		}
	}
	return list
}

// write writes every report that it can. Stdout comes last, since a closed pipe ends the process.
func (f Files) write(console *term.Console, render func(Format) ([]byte, error)) error {
	var errs []error
	var printed []byte
	for _, t := range f.targets() {
		data, err := render(t.format)
		switch {
		case err != nil:
		case t.isStdout():
			printed = data
		default:
			err = trace.ReplaceFile(t.path, data)
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", t.format, err))
		}
	}
	if printed != nil {
		_, err := console.Stdout.Write(printed)
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// WriteResult writes every report of a run that it can.
func (f Files) WriteResult(console *term.Console, r *verdict.Result) error {
	return f.write(console, func(format Format) ([]byte, error) {
		switch format {
		case JUnit:
			return report.JUnit(r)
		case Markdown:
			return report.Markdown(r, report.MarkdownOptions{}), nil
		case HTML:
			return report.HTML(r)
		}
		return report.JSON(r)
	})
}

// screen returns the stream for the terminal report: stderr if another report has stdout.
func (f Files) screen(console *term.Console) io.Writer {
	if slices.ContainsFunc(f.targets(), target.isStdout) {
		return console.Stderr
	}
	return console.Stdout
}

// Conclude writes and prints the result, and returns the error that ends the
// command with its exit code. A regression beats a report that could not be written.
func (f Files) Conclude(console *term.Console, r *verdict.Result, verbose bool) error {
	screen := f.screen(console)
	err := errors.Join(f.WriteResult(console, r), report.Terminal(screen, r, console.Layout(screen, verbose)))
	switch {
	case err == nil:
		return status.Exit(r.ExitCode())
	case r.ExitCode() == status.Fail:
		return &status.Error{Code: status.Fail, Err: err}
	}
	return err
}
