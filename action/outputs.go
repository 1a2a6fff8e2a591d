package action

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/retake/retake/report"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite/trace"
)

// reportFiles says where each report goes: a path, "-" for stdout, or nowhere.
type reportFiles struct{ junit, markdown, json, html string }

func (f *reportFiles) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&f.junit, "junit", "", "write JUnit XML to `FILE` (- for stdout)")
	flags.StringVar(&f.markdown, "markdown", "", "write the pull request comment to `FILE` (- for stdout)")
	flags.StringVar(&f.json, "json", "", "write the result as JSON to `FILE` (- for stdout)")
	flags.StringVar(&f.html, "html", "", "write a self-contained page to `FILE` (- for stdout)")
}

type reportFile struct {
	flag, path string
	render     func(*verdict.Result) ([]byte, error)
}

func (f reportFile) toStdout() bool { return f.path == "-" || f.path == "/dev/stdout" }

func (f reportFiles) wanted() []reportFile {
	markdown := func(r *verdict.Result) ([]byte, error) { return report.Markdown(r, report.MarkdownOptions{}), nil }
	return slices.DeleteFunc([]reportFile{
		{"--junit", f.junit, report.JUnit},
		{"--markdown", f.markdown, markdown},
		{"--json", f.json, report.JSON},
		{"--html", f.html, report.HTML},
	}, func(f reportFile) bool { return f.path == "" })
}

// prepareReports comes before any other work. It removes what an earlier run
// wrote, which would pass for this run's report if this one fails, and finds a
// path that cannot be written while that is still free. It spares the inputs.
func (a *app) prepareReports(files reportFiles, inputs ...string) error {
	var errs []error
	taken := map[string]string{}
	for _, f := range files.wanted() {
		place := "stdout"
		if !f.toStdout() {
			place, _ = filepath.Abs(f.path)
			input := slices.ContainsFunc(inputs, func(in string) bool { return sameFile(in, f.path) })
			if err := clearReport(f.path, input); err != nil {
				errs = append(errs, fmt.Errorf("%s: %w", f.flag, err))
			}
		}
		if other, ok := taken[place]; ok {
			errs = append(errs, fmt.Errorf("%s and %s both write to %s; give each its own file", other, f.flag, relative(place)))
		}
		taken[place] = f.flag
	}
	return errors.Join(errs...)
}

func clearReport(path string, spare bool) error {
	info, err := os.Stat(path)
	switch {
	case strings.HasPrefix(path, "--"):
		return fmt.Errorf("the file name is missing before %s; give a path, or - for stdout", path)
	case err != nil:
		return checkWritable(path)
	case info.IsDir():
		return fmt.Errorf("%s is a folder; give a file's path", path)
	case !info.Mode().IsRegular():
		return nil
	case isSuiteFile(path):
		// As after "retake run --json traces/refund.jsonl", where --json was taken for a switch.
		return fmt.Errorf("%s is a trace or a manifest; give another path, or - for stdout", path)
	case spare:
		return checkWritable(path)
	}
	if link, err := os.Lstat(path); err == nil && link.Mode()&fs.ModeSymlink != 0 || os.Remove(path) != nil {
		if err := os.Truncate(path, 0); err != nil {
			return cannotWrite(path, err)
		}
	}
	return checkWritable(path)
}

func isSuiteFile(path string) bool {
	if ext := filepath.Ext(path); ext == ".yaml" || ext == ".yml" {
		return true
	}
	_, err := trace.Read(path)
	return err == nil
}

// checkWritable tries what trace.ReplaceFile needs: a new file in path's folder.
func checkWritable(path string) error {
	target := path
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		target = resolved
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
		return cannotWrite(path, err)
	}
	if _, err := os.Stat(target); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return cannotWrite(path, err)
	}
	probe, err := os.CreateTemp(filepath.Dir(target), ".retake-*.tmp")
	if err != nil {
		return cannotWrite(path, err)
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}

func cannotWrite(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}

// conclude writes and prints the result, and exits with its code. A regression
// beats a report that could not be written.
func (a *app) conclude(files reportFiles, r *verdict.Result, verbose bool) error {
	switch err := errors.Join(a.writeReports(files, r), a.printResult(files, r, verbose)); {
	case err == nil:
		return exit(r.ExitCode())
	case r.ExitCode() == exitFail:
		return &exitError{exitFail, err}
	default:
		return err
	}
}

// writeReports writes every report that it can. Stdout comes last, since a
// closed pipe ends the process.
func (a *app) writeReports(files reportFiles, r *verdict.Result) error {
	return a.writeFiles(files, func(f reportFile) ([]byte, error) { return f.render(r) })
}

func (a *app) writeFiles(files reportFiles, render func(reportFile) ([]byte, error)) error {
	var errs []error
	var printed []byte
	for _, f := range files.wanted() {
		data, err := render(f)
		switch {
		case err != nil:
		case f.toStdout():
			printed = data
		default:
			err = trace.ReplaceFile(f.path, data)
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", f.flag, err))
		}
	}
	if printed != nil {
		_, err := a.stdout.Write(printed)
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// screen returns the stream for the terminal report: stderr where another report has stdout.
func (a *app) screen(files reportFiles) io.Writer {
	if slices.ContainsFunc(files.wanted(), reportFile.toStdout) {
		return a.stderr
	}
	return a.stdout
}

func (a *app) printResult(files reportFiles, r *verdict.Result, verbose bool) error {
	w := a.screen(files)
	options := a.terminalOptions(w)
	options.Verbose = verbose
	return report.Terminal(w, r, options)
}

// terminalOptions gives colour only to a terminal, and none under NO_COLOR.
func (a *app) terminalOptions(w io.Writer) report.TerminalOptions {
	return report.TerminalOptions{Color: a.redraws(w) && a.getenv("NO_COLOR") == "", Width: terminalWidth(w)}
}
