package world

import (
	"cmp"

	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite/trace"
)

// A call is a tool call that a model made in a replay, with what the sources have for it.
type call struct {
	// result is nil where the recording holds the call but no response to it.
	result *trace.Result
	// recorded is the recorded call that equals it, or nil for one outside the recording.
	recorded *trace.Step
	// reworded is the recorded call whose result it got as the nearest, or nil.
	reworded *trace.Step
	// statesOtherValues says that its tool has "match: nearest", and that it rewords none of the tool's recorded calls.
	statesOtherValues bool
	// note is that of the source's answer.
	note string

	// handling is set once it is known how the call was dealt with.
	handling verdict.Handling
	// stopped says that a request inside it was stopped, since the recording
	// could not have held it. The result of the agent's own tool then means nothing.
	stopped bool
	// answeredByRPC says that result went to the call's wrapped function or MCP tool, whose RPC the trace lacks.
	answeredByRPC bool
}

func (c *call) stubbed() bool { return c.result != nil && c.result.From == trace.FromStub }

// sourceHandling says how the call was handled if the source's answer stands.
func (c *call) sourceHandling() verdict.Handling {
	if c.result == nil {
		return verdict.Replayed
	}
	return handlingOf(c.result.From)
}

const notRecorded = "Error: this call is not in the recording that is being replayed."

// lookUpCalls asks the sources about each call of a model's answer. recorded is the step that gave that answer, or nil.
func (r *Replay) lookUpCalls(steps []*trace.Step, recorded *trace.Step) {
	var recordedCalls []*trace.Step
	if recorded != nil {
		recordedCalls = r.tape.Inside(recorded.N)
	}
	for i, step := range steps {
		tool := step.Call.Tool
		if step.Call.Provider {
			r.accountForProvider(tool, recorded)
			continue
		}
		var c *call
		if len(recordedCalls) == len(steps) && recordedCalls[i].Call.Tool == tool {
			c = r.repeatCall(recordedCalls[i])
		} else {
			c = r.answerCall(&trace.Call{Tool: tool, Args: r.Redactor.JSON(step.Call.Args)})
		}
		r.calls[step.N] = c
		if r.take.Prompt {
			r.note(c.note)
		}
		if r.lacksResponse(c) {
			missing := verdict.MissingResponse(c.recorded)
			r.stop(Unanswerable(missing.Reason, missing.Next))
		}
	}
}

func (r *Replay) accountForProvider(tool string, recorded *trace.Step) {
	if recorded != nil {
		r.account(tool, verdict.Replayed)
		return
	}
	r.account(tool, verdict.Live)
	r.note(tool + " was run by the provider, so it could not be replayed: its result is today's.")
}

// lacksResponse reports whether the take needs a response to a recorded call that has none.
func (r *Replay) lacksResponse(c *call) bool {
	switch {
	case c.result != nil, r.tape.Final(c.recorded):
		return false
	case r.take.Prompt:
		return true
	}
	return r.rules.Tool(c.recorded.Call.Tool).Result != "computed" && !r.tape.Dropped(c.recorded)
}

// repeatCall answers a call that a recorded answer made: it is that very call.
func (r *Replay) repeatCall(recorded *trace.Step) *call {
	if !r.tape.Claim(recorded) {
		return r.answerCall(recorded.Call)
	}
	return r.recordedCall(recorded, trace.FromRecording)
}

// answerCall asks the sources about a redacted call.
func (r *Replay) answerCall(asked *trace.Call) *call {
	q := query{
		Query:         r.tape.CallQuery(asked),
		effect:        r.rules.Effect(asked.Tool),
		nearestWillDo: r.rules.Tool(asked.Tool).Nearest,
	}
	a := ask(r.tape, q)
	var result trace.Result
	switch {
	case a.from == trace.FromRecording, a.from == trace.FromRepeat:
		c := r.recordedCall(a.step, a.from)
		c.note = a.note
		return c
	case a.from == trace.FromStub:
		result = a.stub.Result
	case a.from == trace.FromNearest:
		result = *a.step.Call.Result
	case a.from == trace.FromStandIn && a.step != nil:
		result.Content = adapt(a.step.Call.Result.Content, a.step.Call.Args, asked.Args)
	case a.from == trace.FromStandIn:
		result.Content = trace.String(plainSuccess)
	default:
		result = trace.Result{Content: trace.String(notRecorded), Error: true}
	}
	result.From = a.from
	result.Like = a.like()
	result.Local = nil
	c := &call{result: &result, note: a.note}
	c.statesOtherValues = q.nearestWillDo && a.from == trace.FromMiss && a.near != nil
	if a.from == trace.FromNearest {
		c.reworded = a.step
	}
	return c
}

// inside adapts the query of a request or an RPC to the call that sent it, which may be nil. Whether a recorded
// answer will do is decided by the call, whose arguments say more than what its code makes of them.
func (r *Replay) inside(cause *trace.Step, q query) query {
	if cause == nil {
		return q
	}
	c := r.calls[cause.N]
	q.rewordedCall = c.reworded
	q.nearestWillDo = (q.nearestWillDo || r.rules.Tool(cause.Call.Tool).Nearest) && !c.statesOtherValues
	return q
}

// withhold notes that the agent never learns of these calls, so that their tools do not run.
func (r *Replay) withhold(steps []*trace.Step) {
	for _, step := range steps {
		if c := r.calls[step.N]; c != nil {
			c.handling = verdict.Stopped
		}
	}
}

func (r *Replay) recordedCall(recorded *trace.Step, from trace.From) *call {
	c := &call{recorded: recorded}
	had := recorded.Call.Result
	if had == nil {
		if stub := r.tape.Stub(r.tape.CallQuery(recorded.Call)); stub != nil {
			c.result = &trace.Result{Content: stub.Result.Content, Error: stub.Result.Error, From: trace.FromStub}
		}
		return c
	}
	// An accepted take holds no traffic for a stubbed call, and must not count an early write twice.
	if had.From == trace.FromEarly || had.From == trace.FromStub {
		from = had.From
	}
	c.result = &trace.Result{Content: had.Content, Error: had.Error, From: from, Like: recorded.N}
	return c
}

// accountForCalls counts how each call was handled.
func (r *Replay) accountForCalls() {
	for n, c := range r.calls {
		how := cmp.Or(c.handling, r.ranAs(n))
		if c.answeredByRPC {
			how = c.sourceHandling()
		}
		r.account(r.log.Trace.Step(n).Call.Tool, how)
	}
}

// ranAs says how the agent's own tool came by its result for the call at step n.
func (r *Replay) ranAs(n int) verdict.Handling {
	how := verdict.Local
	if !r.log.Touched(n) {
		return how
	}
	call := r.log.Trace.Step(n).Call
	for _, step := range r.log.Trace.Steps[n:] {
		if step.Parent != n {
			continue
		}
		if step.RPC != nil && call.Names(toolOf(step.RPC)) {
			return handlingOf(step.RPC.From)
		}
		how = verdict.OnTraffic
	}
	return how
}
