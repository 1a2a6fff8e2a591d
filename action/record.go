package action

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/retake/retake/action/internal/intake"
	"github.com/retake/retake/runner"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

// A recording is one run of "retake record".
type recording struct {
	*app
	name           string
	input, command []string
	listing        intake.Listing

	suite *suite.Suite
	// existing is the case of that name, or nil; file is the trace's path.
	existing *suite.Case
	file     string
}

func (a *app) recordCommand() *cobra.Command {
	r := &recording{app: a}
	cmd := &cobra.Command{
		Use:   "record NAME [flags] [-- COMMAND...]",
		Short: "Run the agent for real, and keep the run as a case",
		Long: `Run the agent once, for real, and keep the run as traces/NAME.jsonl.

The agent talks to the live model and its tools have their real side effects.
COMMAND stands in for the manifest's agent, and becomes the agent of a manifest
that has none. Without --input, a case that exists is given its old input.`,
		Example: `  retake record refund --input "Refund order 41" -- python3 agent.py
  retake record refund
  retake record wrong-flight --failure --wrong book_flight --input "Fly me to Boston"`,
		ValidArgsFunction: a.completeCases(cobra.ShellCompDirectiveNoFileComp),
		RunE: func(cmd *cobra.Command, args []string) error {
			var err error
			if args, r.command, err = splitCommand(cmd, args); err != nil {
				return err
			}
			if err := takes(1, 1)(cmd, args); err != nil {
				return err
			}
			r.name = args[0]
			return r.run(cmd.Context(), cmd.Flags())
		},
	}
	cmd.Flags().StringArrayVar(&r.input, "input", nil, "what the user says, as `TEXT`; repeat it for each turn")
	r.listing.AddFlags(cmd.Flags())
	addSettingFlags(cmd.Flags(), "isolation", "max_steps", "timeout")
	completeChoices(cmd)
	return cmd
}

func (r *recording) run(ctx context.Context, flags *pflag.FlagSet) error {
	if err := r.prepare(ctx); err != nil {
		return err
	}
	s := r.suite
	agent, err := r.agent()
	if err != nil {
		return err
	}
	if len(r.input) == 0 && slices.ContainsFunc(agent.Command, func(word string) bool { return strings.Contains(word, "{input}") }) && !exists(r.file) {
		return fmt.Errorf("the agent's command takes {input}, and none was given; run %q",
			nextCommand(s.Path, "record", r.name, "--input", "What a user would say"))
	}
	o, err := r.options(flags, s)
	if err != nil {
		return err
	}
	if err := checkWritable(r.file); err != nil {
		return err
	}
	o.Stdout, o.Stderr = r.stdout, r.stderr
	r.notef("Recording %s. This run is real: the model is live and the tools have their side effects.", r.name)
	t, warnings, err := runner.Record(ctx, s, agent, r.input, r.listing.Failure, o)
	for _, warning := range warnings {
		r.warnf("%s", warning)
	}
	if failed, ok := errors.AsType[*runner.FailedRecording](err); ok {
		if requests, _ := failed.Trace.Usage(); requests == 0 && len(r.input) == 0 {
			err = fmt.Errorf("%w\nThe agent was given no input; if it needs some, add --input TEXT", err)
		}
		return &exitError{exitUndecided, r.setAside(failed.Trace, err)}
	} else if err != nil {
		return err
	}
	if err := trace.Write(r.file, t, runner.Redactor(s, r.environ)); err != nil {
		return r.setAside(t, err)
	}
	requests, tokens := t.Usage()
	calls := len(slices.DeleteFunc(slices.Clone(t.Steps), func(step *trace.Step) bool { return step.Call == nil }))
	r.printf("Recorded %s: %s, %s, %s.", r.file, plural(requests, "model request"), plural(calls, "tool call"), plural(tokens.Input+tokens.Output, "token"))
	if len(r.command) > 0 && !hasAgent(s) {
		if err := suite.Edit(s.Path, func(e *suite.Editor) error { return e.SetAgent(r.command) }); err != nil {
			return err
		}
		r.printf("Set the agent in %s.", s.Path)
		if line := strings.Join(r.command, " "); runner.Redactor(s, r.environ).Text(line) != line {
			r.warnf("the command holds what looks like a secret; take it out of %s before you commit", s.Path)
		}
	}
	written := []intake.Written{{Path: r.file, Trace: t, Name: r.name}}
	if err := r.listing.List(ctx, r.intakeConsole(), s.Path, written); err != nil {
		return err
	}
	if r.existing != nil && r.existing.Fixed != "" {
		r.warnf("case %q is locked, and still replays %s; remove its \"fixed\" line to replay the new trace", r.name, r.existing.Fixed)
	}
	r.remindOfStore(s)
	return nil
}

// prepare finds the trace's place and the input, and refuses what would cost a good trace.
func (r *recording) prepare(ctx context.Context) error {
	if err := r.listing.Check(); err != nil {
		return err
	}
	var err error
	if r.suite, err = loadOrEmpty(r.manifestPath()); err != nil {
		return err
	}
	stored := "traces/" + r.name + ".jsonl"
	if r.existing = caseNamed(r.suite, r.name); r.existing != nil {
		stored = r.existing.Trace
	} else if !validCaseName(r.name) {
		return fmt.Errorf("%q cannot name a case; use letters, digits, dashes and the like, as in refund-41 or eu/refund", r.name)
	} else if i := slices.IndexFunc(r.suite.Cases, func(c *suite.Case) bool { return c.Trace == stored || c.Fixed == stored }); i >= 0 {
		if r.existing = r.suite.Cases[i]; r.existing.Fixed == stored {
			return fmt.Errorf("%s is the accepted fix of case %q; choose another name", stored, r.existing.Name)
		}
		r.name = r.existing.Name
	}
	r.file = relative(r.suite.Abs(stored))
	if c := r.existing; c != nil {
		if err := r.fetch(ctx, r.suite, []*suite.Case{c}); err != nil {
			r.warnf("%v", err)
		}
		switch {
		case c.Kind == suite.Baseline && r.listing.Failure:
			return fmt.Errorf("case %q is a baseline, which a failure must not replace; choose another name", c.Name)
		case c.Kind == suite.Failure && !r.listing.Failure && exists(r.file):
			return fmt.Errorf("case %q is a captured failure; add --failure to replace it, or choose another name", c.Name)
		}
		r.listing.Failure = c.Kind == suite.Failure
	}
	if !exists(r.file) {
		return nil
	}
	old, err := trace.Read(r.file)
	switch {
	case errors.Is(err, trace.ErrNotTrace):
		return fmt.Errorf("%w\nOnly a trace is replaced: move %s away, or choose another name", err, r.file)
	case len(r.input) > 0:
		return nil
	case err != nil:
		return fmt.Errorf("%w\nits input cannot be used again; give --input", err)
	}
	r.input = old.Input
	for _, turn := range r.input {
		if strings.Contains(turn, trace.Placeholder) {
			return fmt.Errorf("the input of %s is redacted, so it cannot be used for a real run; give --input", r.file)
		}
	}
	for _, turn := range r.input {
		r.notef("Input, as before: %s", intake.Excerpt(turn))
	}
	return nil
}

// validCaseName accepts what is a file name everywhere, is no glob, and stays below traces/.
func validCaseName(name string) bool {
	return filepath.IsLocal(name) && path.Clean(name) == name && !strings.HasSuffix(name, ".jsonl") &&
		!strings.HasPrefix(path.Base(name), ".") && !strings.ContainsFunc(name, func(r rune) bool {
		return r < ' ' || strings.ContainsRune(`\:*?"<>|[]{}`, r)
	})
}

func (r *recording) agent() (suite.Agent, error) {
	agent := r.suite.Agent
	switch {
	case len(r.command) == 0 && len(agent.Command) == 0 && hasAgent(r.suite):
		return agent, fmt.Errorf("%s: a prompt runs no tools, so it cannot be recorded; add the real agent, as in %q",
			r.suite.Path, nextCommand(r.suite.Path, "record", r.name, "--", "python3", "agent.py"))
	case len(r.command) == 0 && len(agent.Command) == 0:
		return agent, fmt.Errorf("there is no agent to record; add its command, as in %q",
			nextCommand(r.suite.Path, "record", r.name, "--", "python3", "agent.py"))
	case len(r.command) == 0:
		return agent, nil
	}
	if dir := relative(r.suite.Dir); dir != "." {
		r.notef("The command runs in the manifest's folder, %s.", dir)
	}
	if len(agent.Command) == 0 {
		return suite.Agent{Command: r.command, Env: agent.Env}, nil
	}
	if !slices.Equal(agent.Command, r.command) {
		r.warnf("the command is not the agent of %s, which is what replays this case", r.suite.Path)
	}
	agent.Command = r.command
	return agent, nil
}

// setAside keeps a run that cannot become the case's trace, and adds where to the cause.
func (r *recording) setAside(t *trace.Trace, cause error) error {
	if exists(r.file) {
		cause = fmt.Errorf("%w\n%s is unchanged", cause, r.file)
	}
	if t == nil {
		return cause
	}
	redactor := runner.Redactor(r.suite, r.environ)
	dir, err := r.suite.Scratch()
	file := relative(filepath.Join(dir, "failed", filepath.Base(r.file)))
	if err == nil {
		err = trace.Write(file, t, redactor)
	}
	if err != nil { // the run was real, and another disk may have room for it
		dir, errTemp := os.MkdirTemp("", "retake-failed-")
		if errTemp != nil {
			return errors.Join(cause, err)
		}
		if file = filepath.Join(dir, filepath.Base(r.file)); trace.Write(file, t, redactor) != nil {
			_ = os.Remove(dir)
			return errors.Join(cause, err)
		}
	}
	return fmt.Errorf("%w\nTo see what happened: retake show %s", cause, verdict.ShellWord(file))
}
