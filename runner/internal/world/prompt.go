package world

import (
	"context"
	"slices"

	"github.com/retake/retake/runner/internal/doubt"
	"github.com/retake/retake/runner/internal/live"
	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// A prompt runs no code, so Retake plays the agent's part, and the sources answer each call directly.

// A Move is one answer that a prompt got, with its calls' results from the sources.
type Move struct {
	Answer wire.Answer
	Calls  []*trace.Call
	// Recorded is the step that answered, or nil for a live or a saved answer.
	Recorded *trace.Step
	// Final says that a call has no result because it ends the conversation.
	Final bool
}

// Turn says that a prompt starts again from the recorded history, to play the recorded steps from..to-1.
func (r *Replay) Turn(from, to int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.take.Prompt = true
	r.earlierTurns = len(r.log.Trace.Steps)
	r.tape.Seek(from, to)
}

// Play puts a prompt's request to the model, in the turn and thread of the
// recorded step like, and answers its calls. provider is the one that the manifest
// names, or "". It returns nil once the take has ended.
func (r *Replay) Play(ctx context.Context, c *wire.Conversation, like *trace.Step, provider string) *Move {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.admitModel() {
		return nil
	}
	q := live.Question{Protocol: c.Protocol, Request: c.Request}
	r.config.Asker.Client.Route(&q, provider, like.Model)
	a := r.answerModel(ctx, c, q)
	if a == nil {
		return nil
	}
	q.Stamp(&a.Model)
	move := &Move{Recorded: a.recorded, Answer: r.read(a)}
	a.Protocol = c.Protocol.Name
	a.Request = a.conversation.Request
	a.Text = move.Answer.Text
	a.Usage = move.Answer.Usage
	model := r.log.Trace.Add(trace.Step{Turn: like.Turn, Thread: like.Thread, Model: &a.Model})
	var steps []*trace.Step
	for _, call := range move.Answer.Calls {
		step := r.log.Trace.Add(trace.Step{Turn: like.Turn, Thread: like.Thread, Parent: model.N, Call: &call})
		steps = append(steps, step)
		move.Calls = append(move.Calls, &call)
	}
	r.lookUpCalls(steps, a.recorded)
	for _, step := range steps {
		c := r.calls[step.N]
		if c == nil {
			continue // the provider ran it
		}
		step.Call.Result = c.result
		c.handling = c.sourceHandling()
		move.Final = move.Final || c.result == nil
		if c.recorded != nil && !r.supersedesEarlyWrite(step, c.recorded) {
			r.copyInside(c.recorded.N, step.N, nil)
		}
	}
	if r.ended() {
		return nil
	}
	return move
}

// read returns an answer's text, calls and usage. A recorded one has them in its steps already.
func (r *Replay) read(a *modelAnswer) wire.Answer {
	if a.recorded == nil {
		answer, _ := a.conversation.Protocol.Answer(a.Answer) // package live has read it once already
		return answer
	}
	answer := wire.Answer{Text: a.recorded.Model.Text, Usage: a.recorded.Model.Usage}
	for _, step := range r.tape.Inside(a.recorded.N) {
		answer.Calls = append(answer.Calls, *step.Call)
	}
	return answer
}

// supersedesEarlyWrite reports whether an earlier turn has made this recorded write already. If so, that one is marked
// as early, so that the write counts once.
func (r *Replay) supersedesEarlyWrite(step, recorded *trace.Step) bool {
	if r.rules.Effect(step.Call.Tool) != trace.EffectWrite {
		return false
	}
	for n, other := range r.calls {
		if other.recorded == recorded && n <= r.earlierTurns && other.result != nil {
			other.result.From = trace.FromEarly
			return true
		}
	}
	return false
}

// Keep copies into the take what a prompt does not play: the traffic outside
// any call, and the conversations for which skipped is true.
func (r *Replay) Keep(skipped func(*trace.Step) bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	unplayed := func(step *trace.Step) bool { return !step.Filled() && (step.Model == nil || skipped(step)) }
	r.copyInside(0, 0, unplayed)
}

// copyInside copies what happened inside recorded step from to the take's step
// to. A prompt runs no tools, so it cannot have changed any of that.
func (r *Replay) copyInside(from, to int, wanted func(*trace.Step) bool) {
	for _, step := range r.tape.Inside(from) {
		if wanted != nil && !wanted(step) {
			continue
		}
		next := unmarked(step)
		next.Parent = to
		r.copyInside(step.N, r.log.Trace.Add(next).N, nil)
	}
}

// unmarked returns a copy of a step that does not say where its answer came from. What an accepted take once lacked
// is part of the recorded world by now.
func unmarked(step *trace.Step) trace.Step {
	next := *step
	next.After = 0
	switch {
	case step.Call != nil && step.Call.Result != nil:
		next.Call = new(*step.Call)
		next.Call.Result = &trace.Result{Content: step.Call.Result.Content, Error: step.Call.Result.Error}
	case step.HTTP != nil:
		next.HTTP = new(*step.HTTP)
		next.HTTP.From = ""
		next.HTTP.Like = 0
	case step.RPC != nil:
		next.RPC = new(*step.RPC)
		next.RPC.From = ""
		next.RPC.Like = 0
	}
	return next
}

// unfitToAsk says why a request that a prompt built from the trace cannot be put to a model: it would be judged on
// something that the recorded model had and it lacks. nearest may be nil.
func (r *Replay) unfitToAsk(q live.Question, nearest *trace.Step) *doubt.Doubt {
	if !r.take.Prompt || nearest == nil {
		return nil
	}
	t := r.tape.Trace
	hasCalls := slices.ContainsFunc(t.Steps, func(step *trace.Step) bool { return step.Call != nil })
	cutText := t.Gap(trace.LacksText, nearest.N)
	unfit := func(reason, next string) *doubt.Doubt { return new(Unanswerable(requestDiffers+reason, next)) }
	switch {
	case q.Request.Model == "":
		return unfit("the trace does not say which model to ask",
			"set agent.model in the manifest, or import it again with --model-id")
	case t.Gap(trace.LacksTools, nearest.N) != nil && q.Request.Tools == nil && hasCalls:
		return unfit("the trace lacks the tool definitions",
			"set agent.tools in the manifest, or import it again with --tools")
	case cutText != nil:
		return unfit("the trace lacks part of its text: "+cutText.Detail,
			"export the run again without cutting long values")
	}
	return nil
}

// inheritGaps passes on to the take what its recording lacked as a whole, and the prompt did not supply.
func (r *Replay) inheritGaps() {
	t := r.log.Trace
	for _, gap := range r.tape.Trace.Lacks {
		supplied := func(step *trace.Step) bool { return step.Model != nil && supplies(step.Model, gap.What) }
		if gap.Step == 0 && !slices.ContainsFunc(t.Steps, supplied) {
			t.Lacks = append(t.Lacks, gap)
		}
	}
}

func supplies(m *trace.Model, what trace.Lack) bool {
	switch what {
	case trace.LacksModel:
		return m.Request.Model != ""
	case trace.LacksRevision:
		return m.Served != ""
	case trace.LacksTools:
		return m.Request.Tools != nil
	}
	return false
}
