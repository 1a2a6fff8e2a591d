package tape

import (
	"slices"

	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// An Answer is what the tape has for a tool call.
type Answer struct {
	// Result is nil where the recording holds the call but no response to it.
	Result *trace.Result
	// Twin is the recorded call that equals it, or nil for one outside the recording.
	Twin *trace.Step
	// Note tells a reviewer what happened, where that was not a plain replay.
	Note string
}

const notRecorded = "Error: this call is not in the recording that is being replayed."

func (r *Recording) callQuery(c *trace.Call) query {
	return query{channel: calls, name: c.Tool, args: r.rules.Args(c.Tool, c.Args), family: c.Tool}
}

// Answer returns the recorded result of call, using each recording once and in
// order. A call outside the recording gets a stub, a stand-in or an error.
func (t *Tape) Answer(call *trace.Call) Answer {
	m := t.find(t.callQuery(call), t.rules.Effect(call.Tool), t.rules.Tools[call.Tool].Nearest)
	result := trace.Result{Content: trace.String(notRecorded), Error: true}
	switch m.from {
	case trace.FromRecording, trace.FromRepeat:
		answer := t.twin(m.step, m.from)
		answer.Note = m.note
		return answer
	case trace.FromStub:
		result = m.stub.Result
	case trace.FromNearest:
		result = *m.step.Call.Result
	case trace.FromStandIn:
		result = trace.Result{Content: trace.String(plainSuccess)}
		if m.step != nil {
			result.Content = adapt(m.step.Call.Result.Content, m.step.Call.Args, call.Args)
		}
	}
	result.From, result.Like, result.Local = m.from, m.like(), nil
	return Answer{Result: &result, Note: m.note}
}

// Twin is Answer for a call that a recorded answer made: it is that very call.
func (t *Tape) Twin(recorded *trace.Step) Answer {
	if t.used[recorded.N] {
		return t.Answer(recorded.Call)
	}
	t.used[recorded.N] = true
	t.asked[t.callQuery(recorded.Call).key()]++
	return t.twin(recorded, trace.FromRecording)
}

func (t *Tape) twin(recorded *trace.Step, from trace.From) Answer {
	answer := Answer{Twin: recorded}
	if had := recorded.Call.Result; had != nil {
		// An accepted take holds no traffic for a stubbed call, and must not count an early write twice.
		if had.From == trace.FromEarly || had.From == trace.FromStub {
			from = had.From
		}
		answer.Result = &trace.Result{Content: had.Content, Error: had.Error, From: from, Like: recorded.N}
	} else if stub := t.stub(t.callQuery(recorded.Call)); stub != nil {
		answer.Result = &trace.Result{Content: stub.Result.Content, Error: stub.Result.Error, From: trace.FromStub}
	}
	return answer
}

// Final reports whether a recorded call without a result simply ended its
// conversation, as a structured answer does. Otherwise its response is missing.
func (r *Recording) Final(call *trace.Step) bool {
	if r.Trace.Gap(trace.LacksResult, call.N) != nil {
		return false
	}
	for _, s := range r.Models {
		if s.N > call.N && s.Thread == call.Thread && s.Turn == call.Turn {
			return false
		}
	}
	return true
}

// Dropped reports whether a recorded call has no result because the agent left
// the call out of its next request. An agent that does so again needs none.
func (r *Recording) Dropped(call *trace.Step) bool {
	next := slices.IndexFunc(r.Models, func(s *trace.Step) bool { return s.N > call.N && s.Thread == call.Thread })
	if next < 0 || r.Trace.Gap(trace.LacksResult, call.N) != nil {
		return false
	}
	return !slices.ContainsFunc(r.Conversation(r.Models[next]).Messages(), func(m wire.Message) bool {
		return slices.ContainsFunc(m.Parts, func(p wire.Part) bool {
			return p.Kind == wire.PartCall && p.Call.Tool == call.Call.Tool && p.Call.ID == call.Call.ID
		})
	})
}
