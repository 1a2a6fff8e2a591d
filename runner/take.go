package runner

import (
	"cmp"
	"context"
	"fmt"

	"github.com/retake/retake/runner/internal/doubt"
	"github.com/retake/retake/runner/internal/grader"
	"github.com/retake/retake/runner/internal/live"
	"github.com/retake/retake/runner/internal/noise/vary"
	"github.com/retake/retake/runner/internal/outcome"
	"github.com/retake/retake/runner/internal/player"
	"github.com/retake/retake/runner/internal/waiting"
	"github.com/retake/retake/runner/internal/world"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite/trace"
)

// take replays a case once against an agent, and judges that take by itself.
func (s *session) take(
	ctx context.Context, agent *player.Agent, c *openCase, o outcome.Options,
) (*outcome.Take, error) {
	defer waiting.NoteTake(ctx)
	if s.alwaysLive() {
		o.LiveFrom = 1
	}
	t, err := s.play(ctx, agent, c, o)
	if err != nil {
		return nil, err
	}
	if t.Doubts.Has(doubt.StaleState) && o.LiveFrom != 1 {
		refused := t
		o.LiveFrom = 1
		t, err = s.play(ctx, agent, c, o)
		if err != nil {
			return nil, err
		}
		t.Restarted = true
		t.Cost.Add(refused.Cost)
		t.Notes = append(t.Notes,
			"The provider refused state from the recording, so the take was made again, live from its first request.")
	}
	judge := grader.Grader{Suite: s.suite, Case: c.Case, Recording: c.recording, Live: s.live}
	if judge.Grade(ctx, t.Take, t.Redactor) && c.shownByJudge {
		t.Doubts.Add(grader.ShowsNothing)
	}
	if s.DryRun {
		t.Cost.Estimate = estimate(c, t.Take)
	}
	if ctx.Err() != nil && t.Doubts.Halting() != nil {
		t.Doubts.Add(doubt.OfEnd(ctx)) // whatever else halted the take may be no more than a sign of that
	}
	if d := t.Doubts.First(doubt.NoModel); d != nil {
		d.Next = cmp.Or(s.NoModelAdvice, d.Next)
	}
	s.judge(c, t)
	if t.Unread != nil {
		judge.ReadWording(ctx, t.Take, t.Redactor, t.Unread)
		s.judge(c, t)
	}
	return t, nil
}

// play builds a take's world, and runs the agent in it.
func (s *session) play(
	ctx context.Context, agent *player.Agent, c *openCase, o outcome.Options,
) (*outcome.Take, error) {
	w := s.newReplay(agent, c, o)
	take, err := s.player.Replay(ctx, agent, c.Case, w)
	if err != nil {
		return nil, err
	}
	take.Controlled = s.base != nil
	return &outcome.Take{
		Take:      take,
		Number:    o.Number,
		Redactor:  w.Redactor,
		Footprint: w.Footprint(),
		Probe:     w.Probe,
	}, nil
}

func (s *session) newReplay(agent *player.Agent, c *openCase, o outcome.Options) *world.Replay {
	const onDrift = `re-baseline with "retake record %s", or set "drift: allow" in the manifest`
	return world.NewReplay(world.ReplayConfig{
		Config: world.Config{
			Suite:    s.suite,
			Input:    c.recording.Trace.Input,
			Redactor: s.redactor,
			MaxSteps: cmp.Or(s.MaxSteps, 3*len(c.recording.Models)+20),
			Traffic:  agent.Traffic,
		},
		Case:      c.Name,
		Recording: c.recording,
		Edit:      c.edit,
		Volatile:  agent.Volatile,
		LiveFrom:  o.LiveFrom,
		Computed:  o.Computed,
		Noise:     o.Noise,
		Scripted:  o.Scripted,
		Asker: &live.Asker{
			Client:     s.live,
			Take:       o.Number,
			Fresh:      s.alwaysLive(),
			AllowDrift: s.suite.AllowDrift,
			OnDrift:    fmt.Sprintf(onDrift, verdict.ShellWord(c.Name)),
			OnRetired:  onRetired,
		},
	})
}

// judge fills in a take's judgement. A take that only repeats its recording
// shows nothing of itself in a report, which spares most takes the redaction.
func (s *session) judge(c *openCase, t *outcome.Take) {
	recording := c.recording.Trace
	if t.Unredacted == nil {
		t.Unredacted = t.Trace
		t.Trace = new(*t.Trace)
		// The output is no decision, so a secret in it would not keep a take from repeating its recording.
		t.Trace.End.Output = t.Redactor.Text(t.Trace.End.Output)
	}
	flooded := t.Trace.End.Fault == trace.Looped // such a take can be too large to judge twice
	if t.LiveFrom == 0 && !flooded {
		t.Judgement = verdict.Judge(&s.suite.Rules, c.Case, recording, t.Take)
	}
	if t.Case.Outcome != verdict.Same {
		t.Trace = t.Redactor.Trace(t.Trace)
		recording = t.Redactor.Trace(recording)
		t.Judgement = verdict.Judge(&s.suite.Rules, c.Case, recording, t.Take)
	}
	if flooded {
		abridge(t.Case.Diff)
	}
	t.Case.Cost.Take = size(t.Trace)
	t.Case.Cost.Recording = size(recording)
	if t.Case.Outcome != verdict.Same || t.Touched {
		t.Case.Input = t.Redactor.Text(inputAtDivergence(c.recording, t.Trace, &t.Case))
	}
}

// rejudge returns a copy of a take, judged with more noise.
func (s *session) rejudge(c *openCase, t *outcome.Take, noise vary.Noise) *outcome.Take {
	again := *t
	again.Take = new(*t.Take)
	again.Noise = noise
	again.Judgement = verdict.Judgement{}
	s.judge(c, &again)
	return &again
}

const onRetired = `; to move the whole suite, have the agent name the model that follows it, ` +
	`then "retake run --model live" and "retake accept --all"`
