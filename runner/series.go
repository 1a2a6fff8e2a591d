package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/retake/retake/runner/internal/sample"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite/trace"
)

// A series is all the takes of one case, the base's too.
type series struct {
	*studio
	ctx       context.Context
	candidate *candidate
	scene     *scene

	// takes are the candidate's, and controls the base's.
	takes, controls []*take
	// liveFrom is the recorded step from which the base is live, as the candidate was.
	liveFrom int
	computed map[int]bool
	// unfit says why the base is no control.
	unfit string
	cost  verdict.Cost
	notes []string
	err   error
}

// noisy reports whether another take could come out differently: a model's
// answer had a part in this one before its outcome was settled.
func (t *take) noisy() bool {
	live := slices.IndexFunc(t.Trace.Steps, func(s *trace.Step) bool {
		return s.Model != nil && (s.Model.From == trace.FromLive || s.Model.From == trace.FromSaved)
	})
	return live >= 0 && (t.Settled == 0 || t.Settled > live)
}

func (t *take) trial() sample.Trial {
	trial := sample.Trial{State: sample.Missed, Misses: t.Misses, Fault: t.Trace.End.Fault != ""}
	switch {
	case t.Case.Takes.Held > 0:
		trial.State = sample.Held
	case t.Case.Outcome == verdict.Inconclusive && t.Unjudged:
		trial.State = sample.Halted
	case t.Case.Outcome == verdict.Inconclusive:
		trial.State = sample.Void
	}
	return trial
}

// next makes the candidate's next take.
func (s *series) next() sample.Trial {
	slate := slate{number: len(s.takes) + 1, computed: s.computed}
	if len(s.takes) > 0 && s.takes[0].restarted {
		slate.liveFrom = 1
	}
	t, err := s.take(s.ctx, s.candidate, s.scene, slate)
	if err != nil {
		s.err = err
		return sample.Trial{State: sample.Halted}
	}
	s.takes = append(s.takes, t)
	s.cost.Add(t.Cost)
	return t.trial()
}

// control makes the base's next take, live from the given recorded step.
func (s *series) control(liveFrom int) sample.Trial {
	unfit := func(why string) sample.Trial {
		s.unfit = why
		return sample.Trial{State: sample.Unfit}
	}
	agent, err := s.base.candidate()
	if errors.Is(err, errBaseCut) {
		<-s.ctx.Done() // it ends for the same reason
		s.err = err
		return sample.Trial{State: sample.Halted}
	} else if err != nil {
		return unfit(s.redactor.Text(err.Error()))
	}
	// A round shares its number, so a request that both sides send alike is paid for once.
	number := len(s.controls) + 1
	if liveFrom > 0 {
		number = len(s.takes) + 1
		if n := len(s.controls); n > 0 {
			number = max(number, s.controls[n-1].number+1)
		}
	}
	t, err := s.take(s.ctx, agent, s.scene, slate{number: number, liveFrom: liveFrom, computed: s.computed})
	if err != nil {
		return unfit(err.Error())
	}
	s.controls = append(s.controls, t)
	s.cost.Add(t.Cost)
	switch trial := t.trial(); {
	case t.Outage:
		return sample.Trial{State: sample.Halted}
	case trial.State == sample.Halted || trial.Fault && !t.noisy() && t.Trace.End.Fault != trace.Stopped:
		why := "in its take " + t.Case.Reason
		if t.Output != "" {
			why += " (" + lastLines(t.Output, 1) + ")"
		}
		return unfit(why)
	case s.base.Borrowed(t.Context):
		return unfit("its model was given text that only this change has, or lacked text that only this change drops, so it runs this change's files")
	default:
		return trial
	}
}

func (s *series) sampler() *sample.Sampler {
	sampler := &sample.Sampler{Cases: len(s.suite.Cases), Least: s.scene.Takes, Most: s.MaxTakes, PassRate: s.scene.PassRate, Candidate: s.next}
	if s.base != nil {
		sampler.Base = func() sample.Trial { return s.control(s.liveFrom) }
	}
	return sampler
}

// find returns the candidate's first take in the given state, or else its first take.
func (s *series) find(state sample.State) *take {
	return s.takes[max(0, slices.IndexFunc(s.takes, func(t *take) bool { return t.trial().State == state }))]
}

// settleResults finds out whose doing it is that a local tool gave another
// result. Where the base still gives the recorded one it is the change's, and
// the case is taken again with that result going to the model.
func (s *series) settleResults() {
	if s.control(0); len(s.controls) == 0 || s.unfit != "" {
		return
	}
	control := s.controls[0]
	s.controls, s.computed = nil, map[int]bool{}
	for _, step := range control.Trace.Steps {
		if step.Call != nil && step.Call.Result != nil && step.Call.Result.Like > 0 && step.Call.Result.Local == nil {
			s.computed[step.Call.Result.Like] = step.Call.Result.From != trace.FromStandIn && step.Call.Result.From != trace.FromMiss
		}
	}
	for _, n := range s.takes[0].Replaced {
		if s.computed[n] {
			s.notes = append(s.notes, fmt.Sprintf("The base's %s still gives the recorded result, so the new one is this change's, and went to the model as it is.", s.scene.recording.Trace.Step(n).Call.Tool))
			s.takes = nil
		}
	}
	if s.notes = slices.Compact(s.notes); s.takes == nil {
		s.next()
	}
}
