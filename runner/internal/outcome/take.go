// Package outcome decides a case from all of its takes, the base's too. Gather says which takes to make, and collects
// them as Evidence. Decide, a pure function, turns that into the case's outcome, which nothing changes afterwards.
package outcome

import (
	"context"
	"slices"

	"github.com/retake/retake/runner/internal/doubt"
	"github.com/retake/retake/runner/internal/noise/vary"
	"github.com/retake/retake/runner/internal/outcome/sample"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// A Take is one replay, judged by itself.
type Take struct {
	*verdict.Take
	verdict.Judgement
	// Number is that of Options.
	Number int
	// Restarted says that it had to be live from its first request.
	Restarted bool
	// Redactor has learned the take's secrets.
	Redactor *trace.Redactor
	// Footprint is set for a scripted take. It is equal for two that did the same.
	Footprint string
	// Probe puts another request to the take's model.
	Probe func(context.Context, *wire.Conversation) (wire.Answer, verdict.Cost, error)
}

// Options say which take of a case to make.
type Options struct {
	// Number starts at 1. Each number has its own saved answers.
	Number int
	// LiveFrom is the first recorded step whose answer must not be served, or 0.
	LiveFrom int
	// Computed marks the recorded calls for which the result of the agent's own tool goes to the model as it is.
	Computed map[int]bool
	// Noise names the values in which a call may differ from a recorded one, and still be that call.
	Noise vary.Noise
	// Scripted serves the recorded answers whatever the agent asks.
	Scripted bool
}

// Noisy reports whether another take could come out differently: a model's
// answer had a part in this one before its outcome was settled.
func (t *Take) Noisy() bool {
	firstLive := slices.IndexFunc(t.Trace.Steps, func(s *trace.Step) bool {
		return s.Model != nil && (s.Model.From == trace.FromLive || s.Model.From == trace.FromSaved)
	})
	return firstLive >= 0 && (t.Settled == 0 || t.Settled > firstLive)
}

// outage reports whether a provider failed, a budget was spent or the run was ended.
func (t *Take) outage() bool { return t.Doubts.Has(doubt.Outage) }

// ranAway reports whether the take had to be ended for its time or its steps, which makes it costly to play again.
func (t *Take) ranAway() bool {
	return t.Trace.End.Fault == trace.TimedOut || t.Trace.End.Fault == trace.Looped
}

func (t *Take) state() sample.State {
	switch {
	case t.Case.Takes.Held > 0:
		return sample.Held
	case t.Case.Outcome != verdict.Inconclusive:
		return sample.Missed
	case t.Unjudged:
		return sample.Halted
	}
	return sample.Void
}

func (t *Take) trial() sample.Trial {
	return sample.Trial{State: t.state(), Misses: t.Misses, Cause: causeOf(t), Fault: t.Trace.End.Fault != ""}
}

func last(takes []*Take) *Take {
	if len(takes) == 0 {
		return nil
	}
	return takes[len(takes)-1]
}
