package world

import (
	"fmt"
	"slices"
	"time"

	"github.com/retake/retake/runner/internal/doubt"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// A Recording is the world of a real run. It answers nothing: its channels pass every request on, and tell it what
// they saw.
type Recording struct {
	*Journal
	// unanswered are the model requests that failed, and that the agent has not sent again with success.
	unanswered []unanswered
	// wrapped are the calls of wrapped functions, in the order of their start.
	wrapped []*wrappedRun
	// unrecorded says that the agent has reached a service which a replay will block.
	unrecorded bool
	// asked holds the number of steps that the trace had when each open model request came.
	asked map[*wire.Exchange]int
}

type unanswered struct {
	conversation *wire.Conversation
	message      string
}

// Record starts a recording.
func Record(config Config) *Recording {
	return &Recording{Journal: newJournal(config, "record"), asked: map[*wire.Exchange]int{}}
}

// OpenModel logs the start of a model request. It returns nil if the take has ended, and an error for a request
// whose history only the provider has.
func (r *Recording) OpenModel(p *wire.Protocol, request trace.Request, t wire.Transport) (*wire.Exchange, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	x, err := r.log.Open(p, request, t)
	if err != nil || !r.admitModel() {
		return nil, err
	}
	r.asked[x] = len(r.log.Trace.Steps)
	return x, nil
}

// AwaitModel runs wait, which waits for the real model. That time is not the agent's.
func (r *Recording) AwaitModel(wait func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.awaitModel(wait)
}

// CloseModel logs the answer to a model request. A failed attempt at the same request is forgotten, since both are
// one decision.
func (r *Recording) CloseModel(x *wire.Exchange, m trace.Model, took time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unanswered = slices.DeleteFunc(r.unanswered, func(u unanswered) bool {
		return u.conversation.Equal(x.Conversation)
	})
	steps, _, err := r.log.Close(x, m)
	if err != nil {
		r.unanswered = append(r.unanswered, unanswered{x.Conversation, err.Error()})
		return
	}
	steps[0].Millis = took.Milliseconds()
	steps[0].After = r.overtakenBy(steps[0], r.asked[x])
	delete(r.asked, x)
}

// ModelFailed notes that a model request got no answer.
func (r *Recording) ModelFailed(x *wire.Exchange, message string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unanswered = append(r.unanswered, unanswered{x.Conversation, message})
}

// OpenRequest logs a request to a service, and returns its step, or nil if the take has ended. The caller fills in
// the response, and then calls CloseRequest.
func (r *Recording) OpenRequest(h *trace.HTTP) *trace.Step {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.admitRequest(h) {
		return nil
	}
	return r.addEvent(trace.Step{HTTP: h}, r.requestCause(h, nil))
}

// CloseRequest takes note of a request's response.
func (r *Recording) CloseRequest(h *trace.HTTP) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.weigh(len(h.Response))
	r.observe(h)
}

// OpenRPC logs an RPC, and returns its step, or nil if the take has ended. The caller fills in the answer.
func (r *Recording) OpenRPC(c *trace.RPC) *trace.Step {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.openRPC(c)
}

func (r *Recording) openRPC(c *trace.RPC) *trace.Step {
	if !r.admitEvent() {
		return nil
	}
	_, args, decides := c.Decision()
	if !decides {
		return r.addEvent(trace.Step{RPC: c}, nil) // upkeep, such as a list of tools, belongs to no call
	}
	cause := r.passedOn(c)
	if cause == nil {
		cause = r.log.Cause(unescaped(string(args)), nil, nil)
	}
	return r.addEvent(trace.Step{RPC: c}, cause)
}

// Weigh counts the bytes of an RPC's answer, and reports whether the take may go on.
func (r *Recording) Weigh(size int) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.weigh(size)
	return !r.ended()
}

// Connection notes traffic that is not HTTP.
func (r *Recording) Connection(c Connection) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.insideWrapped(): // a replay does not run that function
	case !c.Live:
		r.warn(fmt.Sprintf("The agent could not reach %s: %s.", c.address(), c.What))
	case c.isUnixSocket():
		r.unrecorded = true
		const format = "The agent reached %s (%s), which a replay will block; %s."
		r.warn(fmt.Sprintf(format, c.address(), c.What, c.advice()))
	case r.Allow(c.Host, c.Port):
		r.account(c.address(), verdict.Live)
	default:
		r.unrecorded = true
		r.warn(fmt.Sprintf("The agent reached %s (%s), which cannot be recorded and which a replay will block; %s.",
			c.address(), c.What, c.advice()))
	}
}

// ReachedUnrecorded reports whether the agent has reached a service which a replay will block.
func (r *Recording) ReachedUnrecorded() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.unrecorded
}

// Finish returns the run. No request may be under way. Its trace is not yet redacted: r.Redactor, which has learned
// from the run, does that.
func (r *Recording) Finish(output string) *verdict.Take {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.markWrapped()
	message := r.lastModelFailure()
	if message != "" && (!r.ended() || r.log.Trace.End.Fault == trace.Crashed) {
		const next = "record it again once the provider answers"
		r.doubt(doubt.Doubt{Kind: doubt.Outage, Reason: "a model request failed: " + message, Next: next})
	}
	return r.finish(output)
}

// lastModelFailure describes a model's failure that the agent did not get past, or returns "".
func (r *Recording) lastModelFailure() string {
	if n := len(r.unanswered); n > 0 {
		return r.unanswered[n-1].message
	}
	refusal := func(status int, body []byte) string {
		return fmt.Sprintf("HTTP %d: %s", status, wire.ReadFailure(status, nil, body).Message)
	}
	for _, step := range slices.Backward(r.log.Trace.Steps) {
		undecoded := step.HTTP != nil && step.HTTP.Undecoded != ""
		switch {
		case step.Model != nil && step.Model.Status != 0:
			return refusal(step.Model.Status, step.Model.Answer)
		case step.Model != nil:
			return ""
		case undecoded && step.HTTP.Status >= firstErrorStatus:
			return refusal(step.HTTP.Status, step.HTTP.Response)
		case undecoded:
			return step.HTTP.Error
		}
	}
	return ""
}
