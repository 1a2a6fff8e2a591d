package recording

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/retake/retake/action/internal/intake"
	"github.com/retake/retake/action/internal/manifest"
	"github.com/retake/retake/action/internal/paths"
	"github.com/retake/retake/action/internal/status"
	"github.com/retake/retake/action/internal/suiterun"
	"github.com/retake/retake/report"
	"github.com/retake/retake/runner"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

// run records a prepared case, writes its trace and lists it in the manifest.
func (r *recording) run(ctx context.Context) error {
	t, err := r.runAgent(ctx)
	if err != nil {
		return err
	}
	if err := trace.Write(r.file, t, r.redactor()); err != nil {
		return r.setAside(t, err)
	}
	r.Console.Printf("Recorded %s: %s.", r.file, size(t))
	if len(r.Command) > 0 && !manifest.HasAgent(r.suite) {
		if err := r.setAgent(); err != nil {
			return err
		}
	}
	written := []intake.Written{{Path: r.file, Trace: t, Name: r.name}}
	if err := r.Listing.List(ctx, intake.ConsoleOf(r.Console), r.suite.Path, written); err != nil {
		return err
	}
	if err := r.proposeWorkspace(); err != nil {
		return err
	}
	if r.existing != nil && r.existing.Fixed != "" {
		r.Console.Warnf(`case %q is locked, and still replays %s; remove its "fixed" line to replay the new trace`,
			r.name, r.existing.Fixed)
	}
	r.rehearse(ctx)
	suiterun.RemindOfStore(r.Console, r.suite)
	return nil
}

func (r *recording) runAgent(ctx context.Context) (*trace.Trace, error) {
	o := r.options
	o.Stdout = r.Console.Stdout
	o.Stderr = r.Console.Stderr
	o.ReachedUnrecorded = func() { r.reachedUnrecorded = true }
	r.setWorkspace(&o)
	r.Console.Notef("Recording %s. This run is real: the model is live and the tools have their side effects.", r.name)
	ctx, stop := r.Console.ShowWaits(ctx)
	t, warnings, err := runner.Record(ctx, r.suite, r.agent, r.Input, r.Listing.Failure, o)
	stop()
	for _, warning := range warnings {
		r.Console.Warnf("%s", warning)
	}
	failed, ok := errors.AsType[*runner.FailedRecording](err)
	if !ok {
		return t, err
	}
	if requests, _ := failed.Trace.Usage(); requests == 0 && len(r.Input) == 0 {
		err = fmt.Errorf("%w\nThe agent was given no input; if it needs some, add --input TEXT", err)
	}
	return nil, &status.Error{Code: status.Undecided, Err: r.setAside(failed.Trace, err)}
}

func (r *recording) redactor() *trace.Redactor { return runner.Redactor(r.suite, r.Console.Environ) }

// size is like "3 model requests, 2 tool calls, 950 tokens".
func size(t *trace.Trace) string {
	requests, tokens := t.Usage()
	calls := 0
	for _, step := range t.Steps {
		if step.Call != nil {
			calls++
		}
	}
	return strings.Join([]string{
		report.Plural(requests, "model request"),
		report.Plural(calls, "tool call"),
		report.Plural(tokens.Input+tokens.Output, "token"),
	}, ", ")
}

// setAgent makes the command that was given the agent of a manifest that has none.
func (r *recording) setAgent() error {
	if err := suite.Edit(r.suite.Path, func(e *suite.Editor) error { return e.SetAgent(r.Command) }); err != nil {
		return err
	}
	r.Console.Printf("Set the agent in %s.", r.suite.Path)
	if line := strings.Join(r.Command, " "); r.redactor().Text(line) != line {
		r.Console.Warnf("the command holds what looks like a secret; take it out of %s before you commit", r.suite.Path)
	}
	return nil
}

// setAside keeps a run that cannot become the case's trace. It returns cause, with where the run now is.
func (r *recording) setAside(t *trace.Trace, cause error) error {
	if paths.Exists(r.file) {
		cause = fmt.Errorf("%w\n%s is unchanged", cause, r.file)
	}
	if t == nil {
		return cause
	}
	file, err := r.writeToScratch(t)
	if err != nil { // the run was real, and another disk may have room for it
		var errTemp error
		file, errTemp = r.writeToTemp(t)
		if errTemp != nil {
			return errors.Join(cause, err)
		}
	}
	return fmt.Errorf("%w\nTo see what happened: retake show %s", cause, verdict.ShellWord(file))
}

func (r *recording) writeToScratch(t *trace.Trace) (file string, err error) {
	dir, err := r.suite.Scratch()
	if err != nil {
		return "", err
	}
	file = paths.Relative(filepath.Join(dir, "failed", filepath.Base(r.file)))
	return file, trace.Write(file, t, r.redactor())
}

func (r *recording) writeToTemp(t *trace.Trace) (file string, err error) {
	dir, err := os.MkdirTemp("", "retake-failed-")
	if err != nil {
		return "", err
	}
	file = filepath.Join(dir, filepath.Base(r.file))
	if err := trace.Write(file, t, r.redactor()); err != nil {
		return "", errors.Join(err, os.Remove(dir))
	}
	return file, nil
}
