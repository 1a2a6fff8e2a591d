package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/retake/retake/runner/internal/environ"
	"github.com/retake/retake/runner/internal/world"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

// A FailedRecording is a run that is not fit to be a case.
type FailedRecording struct {
	// Trace is as much as was seen, redacted.
	Trace  *trace.Trace
	Reason string
}

func (f *FailedRecording) Error() string { return f.Reason }

// A recording has no earlier run to be measured by.
const recordingSteps = 1000

// Record runs a command for real, and returns its trace, redacted. Where failure
// is set, a crash or a timeout is part of what is captured. A model that fails never is.
func Record(
	ctx context.Context, s *suite.Suite, agent suite.Agent, input []string, failure bool, o Options,
) (t *trace.Trace, warnings []string, err error) {
	switch {
	case len(agent.Command) == 0:
		return nil, nil, errors.New(
			`there is no command to record; give one after "--", or set agent.command in the manifest`)
	case agent.Server != nil && len(input) == 0:
		return nil, nil, errors.New("an agent that is a server needs a turn to answer; give one with --input")
	}
	run, err := newSession(s, o)
	if err != nil {
		return nil, nil, err
	}
	defer run.close()
	prepared, err := run.player.Prepare(ctx, s, agent)
	if err != nil {
		return nil, nil, err
	}
	w := world.Record(world.Config{
		Suite:    s,
		Input:    input,
		Redactor: run.redactor,
		MaxSteps: cmp.Or(o.MaxSteps, recordingSteps),
		Traffic:  prepared.Traffic,
	})
	c := &suite.Case{Workspace: *cmp.Or(o.Workspace, &s.Workspace)}
	changedFiles := run.watchCheckout(ctx, agent, []*suite.Case{c})
	made, err := run.player.Record(ctx, prepared.For(c, nil), w, o.Stdout, o.Stderr)
	if err != nil {
		return nil, nil, err
	}
	if paths := changedFiles(); paths != nil && o.ChangedCheckout != nil {
		o.ChangedCheckout(paths)
	}
	if w.ReachedUnrecorded() && o.ReachedUnrecorded != nil {
		o.ReachedUnrecorded()
	}
	t = w.Redactor.Trace(made.Trace)
	t.Variables = environ.Sent(slices.Concat(o.Environ, o.DotEnv), made.Trace, t)
	warnings = slices.Concat(made.Warnings, made.Notes)
	if why := run.player.Unsealed(); why != "" {
		warnings = append(warnings, "The network was not sealed ("+why+"), "+
			"so the trace has only the traffic of clients that follow proxy variables.")
	}
	switch halting := made.Doubts.Halting(); {
	case halting != nil:
		return nil, warnings, &FailedRecording{t, strings.TrimSpace(halting[0].Error() + "\n" + made.Log)}
	case t.End.Fault != "" && !w.Reached():
		return nil, warnings, &FailedRecording{t, whyNoModelRequest(agent, t)}
	case t.End.Fault != "" && !failure:
		return nil, warnings, &FailedRecording{t, t.End.Detail + "; add --failure to capture that as a failure"}
	}
	if !failure {
		warnings = append(warnings, everyCallFailed(&s.Rules, t)...)
	}
	return t, warnings, nil
}

// whyNoModelRequest explains a run that failed before it asked a model, with the likely cause if the run shows one.
func whyNoModelRequest(agent suite.Agent, t *trace.Trace) string {
	for _, step := range slices.Backward(t.Steps) {
		if h := step.HTTP; h != nil && h.Error != "" {
			return fmt.Sprintf("%s\nIt got no answer to %s %s: %s", t.End.Detail, h.Method, h.URL, h.Error)
		}
	}
	if t.End.Fault == trace.TimedOut && agent.Server == nil {
		return t.End.Detail + "\nIt asked no model. If it is a server that waits for a request, set agent.server"
	}
	return t.End.Detail
}
