package gateway

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"

	"github.com/retake/retake/runner/internal/tape"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite/trace"
)

// serveTools handles what the shim and the wrappers send to the gateway.
func (s *Session) serveTools(w http.ResponseWriter, r *http.Request, path string) {
	handler := map[string]http.HandlerFunc{ShimPath: s.serveShim, "wrapper/call": s.serveWrappedCall, "wrapper/return": s.serveWrappedReturn}[path]
	switch {
	case handler == nil:
		http.NotFound(w, r)
	case r.Method != http.MethodPost:
		w.Header().Set("Allow", http.MethodPost)
		http.Error(w, "retake: use POST", http.StatusMethodNotAllowed)
	default:
		handler(w, r)
	}
}

// rpcCause returns the open call that sent an RPC, or nil. Upkeep such as a
// list of tools belongs to no call.
func (s *Session) rpcCause(sent *trace.RPC) *trace.Step {
	name, args, ok := sent.Decision()
	if !ok {
		return nil
	}
	if carried := s.log.Cause("", func(open *trace.Step) int { return rank(s.rules.Carries(open.Call, sent)) }, nil); carried != nil && s.rules.Carries(carried.Call, sent) {
		return carried
	}
	if named := s.log.Cause(string(args), func(open *trace.Step) int { return rank(open.Call.Names(name)) }, nil); callOf(named).Names(name) {
		return named
	}
	var twins []*trace.Step
	if s.tape != nil {
		twins = s.tape.RPCCauses(s.redactRPC(sent), nil)
	}
	return s.cause(string(args), twins, nil)
}

func toolOf(c *trace.RPC) string {
	name, _, _ := c.Decision()
	return name
}

func rank(b bool) int {
	if b {
		return 1
	}
	return 0
}

func (s *Session) redactRPC(sent *trace.RPC) *trace.RPC {
	c := *sent
	c.Params = s.Redactor.JSON(sent.Params)
	return &c
}

// replayRPC answers a decision and logs it. It returns the RPC, redacted, and
// the recorded one that gave or shaped its answer, or nil.
func (s *Session) replayRPC(sent *trace.RPC) (c, had *trace.RPC) {
	cause := s.rpcCause(sent)
	c = s.redactRPC(sent)
	name, _, _ := c.Decision()
	if !s.tape.KnowsRPC(c, callOf(cause)) {
		unseen := s.unseenRPC(c)
		if cause != nil && s.stopsInside(cause, name, unseen) {
			s.lend(c, cause)
			return c, nil
		}
		if unseen {
			s.problem(verdict.Problem{Reason: "stopped a call of " + name + ": the trace does not hold the agent's traffic", Next: s.recordAgain()})
			tape.Respond(c, stoppedResult())
			return c, nil
		}
	}
	had, note := s.tape.RPC(c, callOf(cause))
	carried := cause != nil && s.rules.Carries(cause.Call, sent)
	if !carried || c.From != trace.FromRepeat || s.calls[cause.N].Note == "" {
		s.note(note)
	}
	if c.Result == nil && c.Error == nil && !c.Lost {
		s.take.Shaken = cmp.Or(s.take.Shaken, "a call of "+name+" that the recording holds no reply to")
	}
	if carried { // so that it still is the model's call, even where only that holds a secret
		c.Params = sent.Params
	}
	s.addEvent(trace.Step{RPC: c, Wrapped: s.wasWrapped(c.From, c.Like)}, cause)
	if !carried && !c.Interim() && !callOf(cause).Names(name) {
		s.account(name, handlingOf(&trace.Result{From: c.From}))
	}
	return c, had
}

// lend answers an RPC that the trace could not hold with the tape's result for the call that sent it.
func (s *Session) lend(c *trace.RPC, cause *trace.Step) {
	call := s.calls[cause.N]
	if call.Result == nil || c.Method != trace.ToolsCall {
		tape.Respond(c, stoppedResult())
		return
	}
	c.From, call.lent = call.Result.From, true
	tape.Respond(c, call.Result)
}

func stoppedResult() *trace.Result {
	return &trace.Result{Content: trace.String("retake: this call was stopped"), Error: true}
}

// unseenRPC reports whether the recording may have missed such an RPC.
func (s *Session) unseenRPC(c *trace.RPC) bool {
	t := s.tape.Trace
	if to, err := url.Parse(c.Server); err == nil && tape.OverHTTP(c) {
		return s.uncaptured(func(u *url.URL) bool { return u.Host == to.Host })
	}
	return t.Traffic == "" || t.Source != "record" && t.Source != "take"
}

// wasWrapped reports whether an answer is that of a step which a wrapped function sent.
func (s *Session) wasWrapped(from trace.From, like int) bool {
	return from == trace.FromRecording && s.tape.Trace.Step(like).Wrapped
}

// finishRPCs finds the writes that no longer reach their tool. Such an RPC
// counts as the model's call, so no comparison of decisions would miss it.
func (s *Session) finishRPCs() {
	if s.take.Prompt {
		return
	}
	passed := map[int]bool{}
	for _, step := range s.log.Trace.Steps {
		passed[step.Parent] = passed[step.Parent] || step.RPC != nil
	}
	for _, n := range slices.Sorted(maps.Keys(s.calls)) {
		twin, call := s.calls[n].Twin, s.log.Trace.Step(n).Call
		if twin == nil || passed[n] || call.Result == nil || s.rules.Refused(call.Result) || s.rules.Effect(call.Tool) != trace.EffectWrite {
			continue
		}
		if slices.ContainsFunc(s.tape.Inside(twin.N), func(step *trace.Step) bool { return step.RPC != nil && s.rules.Carries(twin.Call, step.RPC) }) {
			s.problem(verdict.Problem{
				Reason: fmt.Sprintf("%s gave a result without reaching the MCP server or wrapped function that did its work in the recording", call.Tool),
				Next:   "if that is intended, " + s.recordAgain(),
			})
		}
	}
}
