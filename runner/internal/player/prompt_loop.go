package player

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/retake/retake/runner/internal/doubt"
	"github.com/retake/retake/runner/internal/tape"
	"github.com/retake/retake/runner/internal/user"
	"github.com/retake/retake/runner/internal/world"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// A loop is the tool loop that Retake runs for a prompt.
type loop struct {
	prompt    *prompt
	world     *world.Replay
	recording *tape.Recording
	// roles holds the recorded system prompts that the prompt stands for.
	roles map[string]bool
	// last is the latest request, with which the next shares its memory.
	last *wire.Conversation
	c    *suite.Case
	// answering and asides are nil until the model asks a question.
	answering *answering
	asides    *user.Asides
}

// A recordedTurn holds the model steps that one conversation made between one word of the user's and the next.
type recordedTurn []*trace.Step

// playPrompt plays each recorded turn from the recorded history, so that one
// early difference does not spoil the later turns.
func playPrompt(ctx context.Context, a *Agent, c *suite.Case, w *world.Replay) *verdict.Take {
	l := &loop{prompt: a.prompt, world: w, recording: w.Recording(), c: c}
	l.findRoles()
	turns := l.turns()
	played := map[int]bool{}
	for i, turn := range turns {
		if !slices.ContainsFunc(turn, l.standsFor) {
			continue
		}
		for _, step := range turn {
			played[step.N] = true
		}
		w.Turn(turn[0].N, l.end(turn, turns[i+1:]))
		goesOn := l.play(ctx, turn)
		if l.asides != nil {
			l.asides.EndTurn(len(w.SoFar().Steps))
		}
		if !goesOn {
			break
		}
	}
	switch {
	case ctx.Err() != nil:
		w.Stop(doubt.OfEnd(ctx))
	case len(turns) == 0:
		w.Stop(world.Unanswerable(
			"the trace has no model request that a prompt can replay",
			"replay it with a command, or remove the case"))
	case !w.Ended():
		w.Keep(func(step *trace.Step) bool { return !played[step.N] })
	}
	take := w.Finish("")
	if l.asides != nil {
		l.asides.Mark(take.Trace)
		l.answering.report(take)
	}
	return take
}

// findRoles decides which of the recording's agents the prompt stands for.
func (l *loop) findRoles() {
	var texts []string
	requests := map[string]int{}
	for _, step := range l.recording.Models {
		if step.Parent != 0 {
			continue
		}
		text := l.recording.Conversation(step).Instructions()
		if requests[text] == 0 {
			texts = append(texts, text)
		}
		requests[text]++
	}
	if texts != nil {
		l.roles = l.prompt.roles(texts, requests)
	}
	ofAnotherAgent := func(step *trace.Step) bool { return step.Parent != 0 || !l.standsFor(step) }
	if slices.ContainsFunc(l.recording.Models, ofAnotherAgent) {
		l.world.Note("The run has several agents. The prompt stood for the one whose instructions it is most like; " +
			"the others kept their recorded ones.")
	}
}

func (l *loop) standsFor(step *trace.Step) bool {
	return len(l.roles) == 1 || l.roles[l.recording.Conversation(step).Instructions()]
}

// turns groups the model steps outside any sub-agent.
func (l *loop) turns() (turns []recordedTurn) {
	open := map[int]int{} // by thread, the index of the turn that awaits tool results
	for _, step := range l.recording.Models {
		if step.Parent != 0 {
			continue
		}
		n, isOpen := open[step.Thread]
		if !isOpen || turns[n][0].Turn != step.Turn {
			n = len(turns)
			turns = append(turns, nil)
		}
		turns[n] = append(turns[n], step)
		open[step.Thread] = n
		if len(l.recordedTools(step)) == 0 {
			delete(open, step.Thread)
		}
	}
	return turns
}

// end returns the recorded step before which a turn ends: the start of its conversation's next turn.
func (l *loop) end(turn recordedTurn, later []recordedTurn) int {
	for _, next := range later {
		if next[0].Thread == turn[0].Thread {
			return next[0].N
		}
	}
	return len(l.recording.Trace.Steps) + 1
}

// recordedTools lists the tools that a recorded answer asked the agent to run.
func (l *loop) recordedTools(model *trace.Step) []string {
	var calls []*trace.Call
	for _, step := range l.recording.Inside(model.N) {
		calls = append(calls, step.Call)
	}
	return l.toolsToRun(calls)
}

// toolsToRun lists, sorted, the tools of the calls that the provider did not run itself.
func (l *loop) toolsToRun(calls []*trace.Call) (tools []string) {
	for _, call := range calls {
		if !call.Provider {
			tools = append(tools, l.recording.Name(call.Tool))
		}
	}
	slices.Sort(tools)
	return tools
}

// request returns a recorded step's request as the prompt sends it, or nil if it cannot be put in the prompt's
// protocol.
func (l *loop) request(step *trace.Step) *wire.Conversation {
	recorded := l.recording.Conversation(step)
	if !l.standsFor(step) {
		return recorded
	}
	c, dropped, err := l.prompt.apply(recorded, l.last)
	if err != nil {
		reason := "the recorded request cannot be translated: " + err.Error()
		l.world.Stop(world.Unanswerable(reason, "record the case with the new provider"))
		return nil
	}
	if dropped != nil {
		l.world.Note(fmt.Sprintf("The change to %s could not carry: %s.", c.Protocol.Name, strings.Join(dropped, ", ")))
	}
	l.last = c
	return c
}

// play runs one turn, and reports whether the take goes on.
func (l *loop) play(ctx context.Context, turn recordedTurn) bool {
	// While the take calls the tools that the recording did, it is following, and stands at turn[at].
	following := true
	at := 0
	c := l.request(turn[0])
	for c != nil {
		move := l.world.Play(ctx, c, turn[0], l.prompt.provider)
		if move == nil {
			return false
		}
		tools := l.toolsToRun(move.Calls)
		if answer := l.answer(ctx, move, tools, turn); answer != "" {
			following = false
			c = withAnswer(c, move.Answer, answer)
			continue
		}
		following = following && slices.Equal(tools, l.recordedTools(turn[at]))
		atRecordedEnd := following && at == len(turn)-1
		if tools == nil || move.Final || atRecordedEnd || l.calledFinalTool(turn, tools) {
			return true
		}
		if move.Recorded == turn[at] {
			at++
			c = l.request(turn[at])
			continue
		}
		if move.Recorded != nil {
			move.Answer, _ = c.Protocol.Answer(move.Recorded.Model.Answer)
		}
		c = c.Protocol.Read(c.Protocol.Continue(c.Request, move.Answer, move.Calls), c)
		if following {
			at++
			c = l.handOver(c, turn[at])
		}
	}
	return false
}

// answer returns what the user says to a move that asks something new, or "".
func (l *loop) answer(ctx context.Context, move *world.Move, tools []string, turn recordedTurn) string {
	if tools != nil || move.Recorded != nil || !addsTurns(l.c) || !user.Asks(move.Answer.Text) {
		return ""
	}
	if l.asides == nil {
		l.answering = newAnswering(l.world, l.c, l.world.SoFar())
		l.asides = l.answering.Asides()
	}
	return l.asides.Reply(ctx, l.world.SoFar(), move.Answer.Text, turn)
}

// withAnswer returns the request that follows c, given the model's question and the user's answer.
func withAnswer(c *wire.Conversation, question wire.Answer, answer string) *wire.Conversation {
	r := c.Request
	turn := wire.Message{Role: wire.RoleUser, Parts: []wire.Part{{Kind: wire.PartText, Text: answer}}}
	r.Messages = slices.Concat(r.Messages, question.Echo, c.Protocol.Encode(turn))
	return c.Protocol.Read(r, c)
}

// calledFinalTool reports whether the take has called a tool on which the recorded turn
// ended without any result, as a structured answer does.
func (l *loop) calledFinalTool(turn recordedTurn, tools []string) bool {
	return slices.ContainsFunc(l.recording.Inside(turn[len(turn)-1].N), func(step *trace.Step) bool {
		called := slices.Contains(tools, l.recording.Name(step.Call.Tool))
		return step.Call.Result == nil && called && l.recording.Final(step)
	})
}

// handOver gives the take's own history the instructions, tools and parameters
// of the next recorded step, which differ after a handoff.
func (l *loop) handOver(c *wire.Conversation, next *trace.Step) *wire.Conversation {
	template := l.request(next)
	if template == nil {
		return nil
	}
	if template.Protocol != c.Protocol {
		return c
	}
	r := c.WithInstructions(template.Instructions())
	r.Model = template.Request.Model
	r.Tools = template.Request.Tools
	r.Params = template.Request.Params
	return c.Protocol.Read(r, c)
}
