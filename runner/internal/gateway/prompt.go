package gateway

import (
	"context"
	"slices"

	"github.com/retake/retake/runner/internal/live"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// A Move is one answer that a prompt got, with its calls' results from the tape.
type Move struct {
	Answer wire.Answer
	Calls  []*trace.Call
	// Recorded is the step that answered, or nil for a live or a saved answer.
	Recorded *trace.Step
	// Final says that a call has no result because it ends the conversation.
	Final bool
}

// Turn says that a prompt starts again from the recorded history, to play the
// recorded steps from..to-1.
func (s *Session) Turn(from, to int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.take.Prompt, s.played = true, len(s.log.Trace.Steps)
	s.tape.Seek(from, to)
}

// Play puts a prompt's request to the model, in the turn and thread of the
// recorded step like, and answers its calls. It returns nil once the take has ended.
func (s *Session) Play(ctx context.Context, c *wire.Conversation, like *trace.Step) *Move {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.admit() {
		return nil
	}
	a := s.answer(ctx, c, live.Question{Provider: wire.ProviderNamed(c.Protocol.Provider)})
	if a == nil {
		return nil
	}
	move := &Move{Recorded: a.recorded}
	a.Protocol, a.Request = c.Protocol.Name, a.conversation.Request
	if a.recorded != nil {
		a.Text, a.Usage = a.recorded.Model.Text, a.recorded.Model.Usage
		for _, step := range s.tape.Inside(a.recorded.N) {
			move.Answer.Calls = append(move.Answer.Calls, *step.Call)
		}
	} else {
		move.Answer, _ = c.Protocol.Answer(a.Answer) // the live client has read it once already
		a.Text, a.Usage = move.Answer.Text, move.Answer.Usage
	}
	model := s.log.Trace.Add(trace.Step{Turn: like.Turn, Thread: like.Thread, Model: &a.Model})
	var steps []*trace.Step
	for _, call := range move.Answer.Calls {
		steps = append(steps, s.log.Trace.Add(trace.Step{Turn: like.Turn, Thread: like.Thread, Parent: model.N, Call: &call}))
		move.Calls = append(move.Calls, &call)
	}
	s.lookUp(steps, a.recorded)
	for _, step := range steps {
		if c := s.calls[step.N]; c != nil {
			step.Call.Result, c.handling = c.Result, handlingOf(c.Result)
			if move.Final = move.Final || c.Result == nil; c.Twin != nil && s.countOnce(step, c.Twin) {
				s.copyInside(c.Twin.N, step.N, nil)
			}
		}
	}
	if s.ended() {
		return nil
	}
	return move
}

// countOnce makes a write that came a turn early give way to its twin in its
// own turn. It reports whether this is the first call to stand for twin.
func (s *Session) countOnce(step, twin *trace.Step) bool {
	if s.rules.Effect(step.Call.Tool) != trace.EffectWrite {
		return true
	}
	for n, other := range s.calls {
		if other.Twin == twin && n <= s.played && other.Result != nil {
			other.Result.From = trace.FromEarly
			return false
		}
	}
	return true
}

// Keep copies into the take what a prompt does not play: the traffic outside
// any call, and the conversations for which skipped is true.
func (s *Session) Keep(skipped func(*trace.Step) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.copyInside(0, 0, func(step *trace.Step) bool { return step.Model == nil || skipped(step) })
}

// copyInside copies what happened inside recorded step from to the take's step
// to. A prompt runs no tools, so it cannot have changed any of that.
func (s *Session) copyInside(from, to int, wanted func(*trace.Step) bool) {
	for _, step := range s.tape.Inside(from) {
		if wanted != nil && !wanted(step) {
			continue
		}
		next := *step
		next.Parent = to
		// What an accepted take once lacked is part of the recorded world by now.
		switch {
		case step.Call != nil && step.Call.Result != nil:
			call := *step.Call
			call.Result = &trace.Result{Content: call.Result.Content, Error: call.Result.Error}
			next.Call = &call
		case step.HTTP != nil:
			h := *step.HTTP
			h.From, h.Like, next.HTTP = "", 0, &h
		case step.RPC != nil:
			rpc := *step.RPC
			rpc.From, rpc.Like, next.RPC = "", 0, &rpc
		}
		s.copyInside(step.N, s.log.Trace.Add(next).N, nil)
	}
}

func handlingOf(result *trace.Result) verdict.Handling {
	switch {
	case result == nil || slices.Contains([]trace.From{trace.FromRecording, trace.FromRepeat, trace.FromNearest, trace.FromEarly}, result.From):
		return verdict.Replayed
	case result.From == trace.FromStub:
		return verdict.Stubbed
	case result.From == trace.FromStandIn:
		return verdict.StoodIn
	}
	return verdict.Missed
}
