package importer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// A thread makes the steps of one dialogue. Each message is encoded once, and
// every request is a prefix of the same list.
type thread struct {
	*builder
	dialogue *dialogue
	number   int
	// parent is the call inside which the dialogue ran, or nil.
	parent *trace.Step
	// turns holds what the user said, a string for each run of the user's messages.
	turns       []string
	afterUser   bool
	madeUpCalls int

	context []*entry
	// history is context[:encoded] as the messages of a request in the frame's shape.
	history []trace.JSON
	encoded int
	frame   frame
}

// A frame is a request without its history, which most of a dialogue's requests share.
type frame struct {
	shape *shape
	setup *setup
	model string

	request trace.Request
	gaps    []trace.Gap
}

// converse makes the steps of a dialogue and of its sub-agents. parent is the call that it ran in, or nil.
func (b *builder) converse(d *dialogue, parent *trace.Step) error {
	if len(d.entries) > maxMessages {
		return errTooLong
	}
	t := &thread{builder: b, dialogue: d, parent: parent}
	for _, e := range d.entries {
		if err := t.take(e); err != nil {
			return fmt.Errorf("%s: %w", e.place, err)
		}
	}
	b.audit.readSetup(d)
	if parent == nil && b.trace.Input == nil {
		b.trace.Input = t.turns
	}
	if d.unreadable != "" {
		b.lack(trace.LacksText, 0, d.unreadable)
	}
	for _, note := range d.remarks {
		b.note("%s", note)
	}
	return nil
}

// converseAll makes the steps of dialogues that ran in no call. The first has the user's turns.
func (b *builder) converseAll(dialogues []*dialogue) error {
	for _, d := range dialogues {
		if err := b.converse(d, nil); err != nil {
			return err
		}
	}
	return nil
}

func (t *thread) take(e *entry) error {
	if e.kind == restart {
		t.context = e.kept
		t.frame = frame{}
		return nil
	}
	t.audit.readEntry(e)
	t.countTurn(e)
	if e.kind == answered {
		if err := t.answer(e); err != nil {
			return err
		}
	}
	t.context = append(t.context, e)
	return nil
}

// countTurn follows wire.Conversation.UserTurns, which would read the whole history for each request.
func (t *thread) countTurn(e *entry) {
	if e.kind == inserted && e.Role != wire.RoleAssistant {
		return
	}
	switch {
	case e.isUsersWord() && t.afterUser:
		t.turns[len(t.turns)-1] += "\n" + e.Text()
	case e.isUsersWord():
		t.turns = append(t.turns, e.Text())
		t.afterUser = true
	case e.Role != wire.RoleSystem:
		t.afterUser = false
	}
}

// answer adds the model's step, a step for each of its calls, and then their sub-agents.
func (t *thread) answer(e *entry) error {
	model, gaps := t.requested(cmp.Or(e.reply.model, e.setup.model), e.reply.served)
	s := cmp.Or(t.dialogue.shape, shapeFor(model, e.reply.id))
	request, err := t.request(s, e.setup, model)
	if err != nil {
		return err
	}
	response := e.response
	if response == nil {
		response = s.envelope(t.encodeMessage(s, e), e.reply, len(t.trace.Steps)+1)
	}
	answer, err := s.protocol().Answer(response)
	if err != nil {
		return err
	}
	step := t.addStep(trace.Step{Model: &trace.Model{
		Protocol: s.protocol().Name, Request: request,
		Answer: response, Served: answer.Served, Text: answer.Text, Usage: answer.Usage,
	}})
	t.lackAt(step.N, slices.Concat(gaps, t.frame.gaps))
	if t.parent == nil && len(request.Messages) == 0 && request.Instructions == nil {
		t.lack(trace.LacksText, 0, e.place+" is an answer, and the source does not hold what was asked")
	}
	return t.addCalls(step, e, append(answer.Calls, providerCalls(e.Parts)...))
}

// providerCalls returns the calls among parts that a provider ran. No protocol encodes them.
func providerCalls(parts []wire.Part) []trace.Call {
	var calls []trace.Call
	for _, part := range parts {
		if part.Kind == wire.PartCall && part.Call.Provider {
			calls = append(calls, part.Call)
		}
	}
	return calls
}

func (t *thread) addStep(s trace.Step) *trace.Step {
	if t.number == 0 {
		t.threads++
		t.number = t.threads
	}
	s.Thread = t.number
	s.Turn = max(1, len(t.turns))
	if t.parent != nil {
		s.Turn = t.parent.Turn
		s.Parent = cmp.Or(s.Parent, t.parent.N)
	}
	return t.trace.Add(s)
}

// addCalls adds the calls that the protocol reads in the answer e, with the results that the dialogue found.
func (t *thread) addCalls(model *trace.Step, e *entry, calls []trace.Call) error {
	var steps []*trace.Step
	for _, c := range calls {
		step := t.addStep(trace.Step{Parent: model.N, Call: &c})
		if !c.Provider {
			steps = append(steps, step)
		}
	}
	if len(steps) != len(e.calls) {
		return errors.New("some of its calls cannot be written in the protocol of its model")
	}
	for i, c := range e.calls {
		steps[i].Call.Result = c.Result
		if c.Result == nil {
			t.unanswered[steps[i].N] = cmp.Or(c.missing, "no message answers the call in "+e.place)
		}
		if c.incomplete != "" {
			t.lack(trace.LacksText, steps[i].N, c.incomplete)
		}
		for _, agent := range c.agents {
			if err := t.converse(agent, steps[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

// request returns the request that the context makes.
func (t *thread) request(s *shape, now *setup, model string) (trace.Request, error) {
	if t.frame.shape != s {
		t.history = nil
		t.encoded = 0
		if t.translates(s) {
			t.encoded = leadOf(t.context) // the instructions go into a field of their own
		}
	}
	for _, e := range t.context[t.encoded:] {
		t.history = append(t.history, t.encodeMessage(s, e)...)
		t.history = append(t.history, encodeResults(s, e)...)
	}
	t.encoded = len(t.context)

	if t.frame.shape != s || t.frame.setup != now || t.frame.model != model {
		t.frame = frame{shape: s, setup: now, model: model}
		if err := t.fillFrame(); err != nil {
			return trace.Request{}, err
		}
	}
	r := t.frame.request
	r.Messages = slices.Clip(t.history)
	return r, nil
}

// translates reports whether the setup and the instructions must be rewritten for the shape s.
func (t *thread) translates(s *shape) bool { return t.dialogue.shape == nil && s != chatShape }

func (t *thread) fillFrame() error {
	f := &t.frame
	lead := leadOf(t.context)
	r := trace.Request{Model: f.model, Instructions: f.setup.instructions, Tools: f.setup.tools, Params: f.setup.params}
	if t.translates(f.shape) {
		var err error
		r, f.gaps, err = f.shape.translate(r, messagesOf(t.context[:lead]))
		if err != nil {
			return err
		}
	} else {
		r.Messages = t.history[:min(lead, len(t.history))] // only the instructions, for complete to find
	}
	request, gaps := t.complete(f.shape.protocol(), r)
	f.request = request
	f.gaps = append(f.gaps, gaps...)
	return nil
}

func messagesOf(entries []*entry) []wire.Message {
	messages := make([]wire.Message, len(entries))
	for i, e := range entries {
		messages[i] = e.Message
	}
	return messages
}

// encodeMessage returns an entry as items of a request. Every protocol but Gemini's needs an id for each call.
func (t *thread) encodeMessage(s *shape, e *entry) []trace.JSON {
	if e.items != nil {
		return e.items
	}
	m := wire.Message{Role: e.Role, Parts: slices.Clone(e.Parts)}
	calls := e.calls
	for i, part := range m.Parts {
		if !isAgentsCall(part) {
			continue
		}
		if calls[0].ID == "" && s != geminiShape {
			t.madeUpCalls++
			calls[0].ID = fmt.Sprintf("imported-call-%d", t.madeUpCalls)
		}
		m.Parts[i].Call.ID = calls[0].ID
		calls = calls[1:]
	}
	return s.protocol().Encode(m)
}

// encodeResults returns the results of an entry's calls, which providers want
// right after it. Results in a provider's own shape are entries themselves.
func encodeResults(s *shape, e *entry) []trace.JSON {
	if e.items != nil {
		return nil
	}
	results := wire.Message{Role: wire.RoleTool}
	for _, c := range e.calls {
		if c.Result != nil {
			results.Parts = append(results.Parts, resultPart(c.ID, c.Tool, c.Result))
		}
	}
	return s.protocol().Encode(results)
}
