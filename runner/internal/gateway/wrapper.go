package gateway

import (
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/retake/retake/runner/internal/live"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite/trace"
)

// A run is one real call of a wrapped function, while recording.
type run struct {
	step    *trace.Step
	started time.Time
	// last is the last step that began before it returned, or stillRunning.
	last int
}

const stillRunning = math.MaxInt

// running reports whether a wrapped function is at work.
func (s *Session) running() bool {
	return slices.ContainsFunc(s.runs, func(r *run) bool { return r.last == stillRunning })
}

// readWrapper reads a wrapper's request. One that cannot be read ends the take,
// since the agent may swallow the error.
func (s *Session) readWrapper(w http.ResponseWriter, r *http.Request, want string, valid func(gjson.Result) bool) (gjson.Result, bool) {
	body, err := live.ReadBody(r.Body, r.ContentLength, r.Header)
	if err == nil {
		err = trace.Valid(body)
	}
	if err == nil && !valid(gjson.ParseBytes(body)) {
		err = fmt.Errorf("it needs %s", want)
	}
	if err == nil {
		return gjson.ParseBytes(body), true
	}
	if r.Context().Err() == nil {
		s.Stop(verdict.Problem{Reason: "a wrapper's request could not be read: " + err.Error(), Next: "see the wrapper protocol in docs/tools.md"})
	}
	s.refuse(w, nil)
	return gjson.Result{}, false
}

// serveWrappedCall tells a wrapper to run its function, or what the function gave.
func (s *Session) serveWrappedCall(w http.ResponseWriter, r *http.Request) {
	body, ok := s.readWrapper(w, r, `a "name" and an object of "arguments"`, func(body gjson.Result) bool {
		return body.Get("name").Str != "" && body.Get("arguments").IsObject()
	})
	if !ok {
		return
	}
	c := &trace.RPC{Via: trace.ViaWrapper, Method: trace.ToolsCall,
		Params: fmt.Appendf(nil, `{"name":%s,"arguments":%s}`, body.Get("name").Raw, body.Get("arguments").Raw)}
	var reply []byte
	s.mu.Lock()
	switch {
	case !s.admitEvent():
	case s.tape == nil:
		s.runs = append(s.runs, &run{s.addEvent(trace.Step{RPC: c}, s.rpcCause(c)), time.Now(), stillRunning})
		reply = fmt.Appendf(nil, `{"run":%d}`, len(s.runs))
	default:
		reply = wrappedReply(s.replayRPC(c))
	}
	s.mu.Unlock()
	if reply == nil {
		s.refuse(w, nil)
		return
	}
	respond(w, http.StatusOK, "application/json", reply)
}

func wrappedReply(c, had *trace.RPC) []byte {
	promised := had != nil && gjson.GetBytes(had.Params, "async").Bool()
	if promised {
		c.Params = promise(c.Params)
	}
	// A result that no run of the function gave may not fit its type.
	head := fmt.Appendf(nil, `{"async":%t,"exact":%t,`, promised, had != nil && c.From != trace.FromStandIn || c.From == trace.FromStub)
	switch {
	case c.Error != nil:
		return fmt.Appendf(head, `"error":%s}`, c.Error)
	case c.Result != nil:
		return fmt.Appendf(head, `"result":%s}`, c.Result)
	}
	return append(head, `"error":{"message":"retake: the recorded call never returned"}}`...)
}

// promise notes that a function gave its answer as a promise, which only running it shows.
func promise(params trace.JSON) trace.JSON {
	params, _ = sjson.SetBytes(params, "async", true) // the path is valid
	return params
}

// serveWrappedReturn records what a wrapped function gave.
func (s *Session) serveWrappedReturn(w http.ResponseWriter, r *http.Request) {
	body, ok := s.readWrapper(w, r, `the "run" of a call that has not returned`, func(body gjson.Result) bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		n, _ := strconv.Atoi(body.Get("run").Raw)
		return n >= 1 && n <= len(s.runs) && s.runs[n-1].last == stillRunning
	})
	if !ok {
		return
	}
	s.mu.Lock()
	run := s.runs[body.Get("run").Int()-1]
	run.last, run.step.Millis = len(s.log.Trace.Steps), time.Since(run.started).Milliseconds()
	c := run.step.RPC
	s.weigh(len(body.Raw))
	if body.Get("async").Bool() {
		c.Params = promise(c.Params)
	}
	switch why := body.Get("unrecordable"); {
	case why.Exists():
		name, _, _ := c.Tool()
		s.problem(verdict.Problem{Reason: fmt.Sprintf("the result of %s cannot be recorded: %s", name, why.String()), Next: "make the wrapped function return plain data"})
	case body.Get("error").IsObject():
		c.Error = trace.JSON(body.Get("error").Raw)
	case body.Get("result").Exists():
		c.Result = trace.JSON(body.Get("result").Raw)
	}
	s.mu.Unlock()
	respond(w, http.StatusOK, "application/json", []byte("{}"))
}

// markWrapped marks the steps that wrapped functions made, and a replay will
// not. Only their time tells them from those of a tool that ran alongside, so
// they stay in the trace: a replay that does send one still gets its answer.
func (s *Session) markWrapped() {
	if len(s.runs) == 0 {
		return
	}
	t := s.log.Trace
	inside := make([]*run, len(t.Steps)+1)
	for _, r := range s.runs {
		// A function that never returned did not make the rest of the run.
		for n := r.step.N + 1; n <= r.last && r.last != stillRunning; n++ {
			if inside[n] == nil || inside[n].last < r.last {
				inside[n] = r
			}
		}
	}
	// A conversation is the function's own if it began and ended within it.
	outlives := map[int]bool{}
	for _, step := range t.Steps {
		if r := inside[step.N]; step.Model != nil && (r == nil || step.Parent == 0 && r.step.Parent != 0) {
			outlives[step.Thread] = true
		}
	}
	for _, step := range t.Steps {
		switch call := callOf(t.Step(step.Parent)); {
		case inside[step.N] == nil:
		case step.Model != nil, step.Call != nil:
			step.Wrapped = !outlives[step.Thread]
		case call != nil && t.Step(step.Parent).Wrapped, step.HTTP != nil:
			step.Wrapped = true
		case step.RPC.Via == trace.ViaMCP: // a wrapper does not report the wrapped calls that it makes
			step.Wrapped = call == nil || step.Parent == inside[step.N].step.Parent || !s.rules.Carries(call, step.RPC)
		}
	}
}
