package world

import (
	"fmt"
	"maps"
	"slices"

	"github.com/retake/retake/suite/trace"
)

// An RPCAnswer is what an RPC got in a replay.
type RPCAnswer struct {
	// RPC is the request, redacted, with its answer.
	*trace.RPC
	// Recorded is the RPC that gave or shaped the answer, or nil.
	Recorded *trace.RPC
}

// RPC answers a decision: the call of a wrapped function or an MCP tool, or the request for a resource or a prompt.
// It reports false if the take had ended.
func (r *Replay) RPC(sent *trace.RPC) (RPCAnswer, bool) {
	return r.rpc(sent, func(*trace.RPC, *trace.Step) bool { return false })
}

// rpc asks first ahead of the other sources, as request does its liveSource.
func (r *Replay) rpc(sent *trace.RPC, first func(c *trace.RPC, cause *trace.Step) bool) (RPCAnswer, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.admitRPC(sent) {
		return RPCAnswer{}, false
	}
	c := r.redactRPC(sent)
	cause := r.rpcCause(sent, c)
	var recorded *trace.RPC
	var note string
	if !first(c, cause) {
		if r.interceptRPC(c, cause) {
			return RPCAnswer{RPC: c}, true
		}
		recorded, note = r.answerRPC(c, cause)
	}
	name := toolOf(c)
	carried := cause != nil && r.rules.Carries(cause.Call, sent)
	callSaysSo := carried && c.From == trace.FromRepeat && r.calls[cause.N].note != ""
	if !callSaysSo {
		r.note(note)
	}
	if c.Result == nil && c.Error == nil && !c.Lost {
		r.interfered("a call of " + name + " whose reply is not recorded")
	}
	if carried {
		c.Params = sent.Params // so that it still is the model's call, even where only that holds a secret
	}
	r.addEvent(trace.Step{RPC: c, Wrapped: r.wasWrapped(c.From, c.Like)}, cause)
	r.effects.logged(callOf(cause), name)
	if !carried && !c.Interim() && !callOf(cause).Names(name) {
		r.account(name, handlingOf(c.From))
	}
	return RPCAnswer{c, recorded}, true
}

// Upkeep answers an RPC that is no decision, such as a list of tools. The answer's Recorded is nil, and it holds no
// result, if the recording has none. Upkeep reports false if the take had ended.
func (r *Replay) Upkeep(sent *trace.RPC) (RPCAnswer, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.admitRPC(sent) {
		return RPCAnswer{}, false
	}
	c := r.redactRPC(sent)
	found, again := r.tape.Upkeep(c)
	if found == nil {
		return RPCAnswer{RPC: c}, true
	}
	copyAnswer(c, found.RPC)
	c.From = trace.FromRecording
	c.Like = found.N
	if again {
		dropNotices(c) // or a "list changed" would make the client ask for ever
	}
	r.addEvent(trace.Step{RPC: c}, nil)
	return RPCAnswer{c, found.RPC}, true
}

// admitRPC is admitEvent, but it also ends a take that speaks to an MCP server which is new.
func (r *Replay) admitRPC(sent *trace.RPC) bool {
	if !r.admitEvent() {
		return false
	}
	if sent.Via != trace.ViaMCP {
		return true
	}
	if _, known := r.tape.Server(sent.Server); !known && !r.unseenServer(sent.Server) {
		r.stop(Unanswerable(fmt.Sprintf("the MCP server %q is not in the recording", sent.Server), r.RecordAgain()))
	}
	return !r.ended()
}

// InsideCall reports whether a tool call awaits its result.
func (r *Replay) InsideCall() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.log.Pending()) > 0
}

// Interfered notes something that a channel made up, after which a crash proves nothing.
func (r *Replay) Interfered(what string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.interfered(what)
}

func (r *Replay) redactRPC(sent *trace.RPC) *trace.RPC {
	c := *sent
	c.Params = r.Redactor.JSON(sent.Params)
	return &c
}

// rpcCause returns the open call that sent a decision, or nil.
func (r *Replay) rpcCause(sent, redacted *trace.RPC) *trace.Step {
	if cause := r.passedOn(sent); cause != nil {
		return cause
	}
	_, args, _ := sent.Decision()
	recorded := r.tape.Causes(r.tape.RPCQuery(redacted, nil))
	return r.causeAsRecorded(recorded, func(prefer func(*trace.Step) int) *trace.Step {
		return r.log.Cause(unescaped(string(args)), prefer, nil)
	})
}

// interceptRPC is interceptRequest for an RPC.
func (r *Replay) interceptRPC(c *trace.RPC, cause *trace.Step) bool {
	q := r.tape.RPCQuery(c, callOf(cause))
	if len(r.tape.Equal(q)) > 0 || r.tape.Stub(q) != nil {
		return false
	}
	result := &trace.Result{Content: trace.String("retake: this call was stopped"), Error: true}
	unseen := r.unseenServer(c.Server)
	switch {
	case cause != nil && r.stopInside(cause, q.Name, unseen):
		if call := r.calls[cause.N]; call.result != nil && c.Method == trace.ToolsCall {
			call.answeredByRPC = true
			c.From = call.result.From
			result = call.result
		}
	case unseen:
		r.doubtUnseen("stopped a call of " + q.Name)
	default:
		return false
	}
	respondToRPC(c, result)
	return true
}

// answerRPC fills in the sources' answer to a redacted decision. It returns the recorded RPC that gave or shaped the
// answer, or nil, and the sources' note. cause may be nil.
func (r *Replay) answerRPC(c *trace.RPC, cause *trace.Step) (recorded *trace.RPC, note string) {
	q := query{Query: r.tape.RPCQuery(c, callOf(cause)), effect: trace.EffectRead}
	q.nearestWillDo = r.rules.Tool(q.Name).Nearest
	if c.Method == trace.ToolsCall {
		q.effect = r.rules.RPCEffect(q.Name, callOf(cause))
	}
	a := ask(r.tape, r.inside(cause, q))
	c.From = a.from
	c.Like = a.like()
	if a.near != nil {
		// A verdict knows an RPC that carried a call only as that call.
		if call := r.tape.CauseOf(a.near.Step); call != nil && r.rules.Carries(call, a.near.Step.RPC) {
			c.Like = a.near.Step.Parent
		}
	}
	if a.step != nil {
		recorded = a.step.RPC
	}
	switch {
	case a.stub != nil:
		respondToRPC(c, &a.stub.Result)
	case a.from == trace.FromRecording:
		copyAnswer(c, recorded)
	case a.from == trace.FromStandIn && recorded != nil:
		_, recordedArgs, _ := recorded.Tool()
		_, args, _ := c.Tool()
		c.Result = adapt(recorded.Result, recordedArgs, args)
	case recorded != nil:
		copyAnswer(c, recorded)
		dropNotices(c)
	case a.from == trace.FromStandIn:
		respondToRPC(c, &trace.Result{Content: trace.JSON(plainSuccess)})
	default:
		respondToRPC(c, &trace.Result{Content: trace.String(notRecorded), Error: true})
	}
	return recorded, a.note
}

// doubtBypassedRPCs finds the writes that no longer reach their MCP server or wrapped function. Such an RPC counts as
// the model's call, so no comparison of decisions would notice.
func (r *Replay) doubtBypassedRPCs() {
	sentRPC := map[int]bool{} // by the step of a call
	for _, step := range r.log.Trace.Steps {
		if step.RPC != nil {
			sentRPC[step.Parent] = true
		}
	}
	for _, n := range slices.Sorted(maps.Keys(r.calls)) {
		recorded := r.calls[n].recorded
		call := r.log.Trace.Step(n).Call
		wrote := call.Result != nil && !r.rules.Refused(call.Result) && r.rules.Effect(call.Tool) == trace.EffectWrite
		if recorded == nil || sentRPC[n] || !wrote {
			continue
		}
		carriedIt := func(step *trace.Step) bool { return step.RPC != nil && r.rules.Carries(recorded.Call, step.RPC) }
		if slices.ContainsFunc(r.tape.Inside(recorded.N), carriedIt) {
			r.doubt(Unanswerable(
				call.Tool+" gave a result without reaching the MCP server or wrapped function "+
					"that did its work in the recording",
				"if that is intended, "+r.RecordAgain()))
		}
	}
}

func toolOf(c *trace.RPC) string {
	name, _, _ := c.Decision()
	return name
}
