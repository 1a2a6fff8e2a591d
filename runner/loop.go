package runner

import (
	"context"
	"slices"
	"strings"

	"github.com/retake/retake/runner/internal/gateway"
	"github.com/retake/retake/runner/internal/tape"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// A loop is the tool loop that Retake runs for a prompt.
type loop struct {
	*candidate
	session   *gateway.Session
	recording *tape.Recording
	// roles holds the recorded system prompts that the candidate stands for.
	roles map[string]bool
	last  *wire.Conversation
}

// runPrompt plays each recorded turn from the recorded history, so that one
// early difference does not spoil the later turns.
func (st *studio) runPrompt(ctx context.Context, c *candidate, config gateway.Config) (*gateway.Session, *verdict.Take) {
	l := &loop{candidate: c, session: gateway.New(config), recording: config.Recording}
	turns := l.turns()
	played := map[int]bool{}
	for i, turn := range turns {
		if !slices.ContainsFunc(turn, l.stands) {
			continue
		}
		end := len(l.recording.Trace.Steps) + 1
		if next := slices.IndexFunc(turns[i+1:], func(t []*trace.Step) bool { return t[0].Thread == turn[0].Thread }); next >= 0 {
			end = turns[i+1+next][0].N
		}
		for _, step := range turn {
			played[step.N] = true
		}
		l.session.Turn(turn[0].N, end)
		if !l.play(ctx, turn) {
			break
		}
	}
	switch {
	case ctx.Err() != nil:
		l.session.Stop(st.cutShort(ctx))
	case len(turns) == 0:
		l.session.Stop(verdict.Problem{Reason: "the trace holds no model request that a prompt can replay", Next: "replay it with a command, or remove the case"})
	}
	select {
	case <-l.session.Done():
	default:
		l.session.Keep(func(step *trace.Step) bool { return !played[step.N] })
	}
	return l.session, l.session.Finish("")
}

// turns groups the model steps outside any sub-agent: each group is what one
// conversation did between one word of the user's and the next.
func (l *loop) turns() (turns [][]*trace.Step) {
	var texts []string
	requests, open := map[string]int{}, map[int]int{}
	for _, step := range l.recording.Models {
		if step.Parent != 0 {
			continue
		}
		text := l.recording.Conversation(step).Instructions()
		if requests[text]++; requests[text] == 1 {
			texts = append(texts, text)
		}
		n, ok := open[step.Thread]
		if !ok || turns[n][0].Turn != step.Turn {
			n, turns = len(turns), append(turns, nil)
		}
		turns[n] = append(turns[n], step)
		if open[step.Thread] = n; len(l.recordedTools(step)) == 0 {
			delete(open, step.Thread)
		}
	}
	if texts != nil {
		l.roles = l.prompt.roles(texts, requests)
	}
	if slices.ContainsFunc(l.recording.Models, func(step *trace.Step) bool { return step.Parent != 0 || !l.stands(step) }) {
		l.session.Note("The run has several agents. The prompt stood for the one whose instructions it is most like; the others kept their recorded ones.")
	}
	return turns
}

func (l *loop) stands(step *trace.Step) bool {
	return len(l.roles) == 1 || l.roles[l.recording.Conversation(step).Instructions()]
}

// recordedTools lists the tools that a recorded answer asked the agent to run.
func (l *loop) recordedTools(model *trace.Step) (tools []string) {
	for _, step := range l.recording.Inside(model.N) {
		if !step.Call.Provider {
			tools = append(tools, step.Call.Tool)
		}
	}
	slices.Sort(tools)
	return tools
}

// request returns a recorded step's request as the candidate sends it, or nil
// if it cannot be put in the candidate's protocol.
func (l *loop) request(step *trace.Step) *wire.Conversation {
	recorded := l.recording.Conversation(step)
	if !l.stands(step) {
		return recorded
	}
	c, dropped, err := l.apply(recorded, l.last)
	if err != nil {
		l.session.Stop(verdict.Problem{Reason: "the recorded request cannot be translated: " + err.Error(), Next: "record the case with the new provider"})
		return nil
	}
	if dropped != nil {
		l.session.Note("The change to %s could not carry: %s.", c.Protocol.Name, strings.Join(dropped, ", "))
	}
	l.last = c
	return c
}

// play runs one turn, and reports whether the take goes on.
func (l *loop) play(ctx context.Context, turn []*trace.Step) bool {
	// While the take calls the tools that the recording did, turn[at] is the step that it stands at.
	at, following := 0, true
	for c := l.request(turn[0]); c != nil; {
		move := l.session.Play(ctx, c, turn[0])
		if move == nil {
			return false
		}
		var tools []string
		for _, call := range move.Calls {
			if !call.Provider {
				tools = append(tools, call.Tool)
			}
		}
		slices.Sort(tools)
		following = following && slices.Equal(tools, l.recordedTools(turn[at]))
		if tools == nil || move.Final || following && at == len(turn)-1 || l.ends(turn, tools) {
			return true
		}
		if move.Recorded != nil && move.Recorded == turn[at] {
			at++
			c = l.request(turn[at])
			continue
		}
		if move.Recorded != nil {
			move.Answer, _ = c.Protocol.Answer(move.Recorded.Model.Answer)
		}
		if c = c.Protocol.Read(c.Protocol.Continue(c.Request, move.Answer, move.Calls), c); following {
			at++
			c = l.handOver(c, turn[at])
		}
	}
	return false
}

// ends reports whether the take has called a tool on which the recorded turn
// ended without any result, as a structured answer does.
func (l *loop) ends(turn []*trace.Step, tools []string) bool {
	return slices.ContainsFunc(l.recording.Inside(turn[len(turn)-1].N), func(step *trace.Step) bool {
		return step.Call.Result == nil && slices.Contains(tools, step.Call.Tool) && l.recording.Final(step)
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
	r.Model, r.Tools, r.Params = template.Request.Model, template.Request.Tools, template.Request.Params
	return c.Protocol.Read(r, c)
}
