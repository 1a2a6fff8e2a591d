package gateway

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

// serveHTTP handles a request that is not for a model, or one that could not be decoded.
func (s *Session) serveHTTP(w http.ResponseWriter, r *request, undecoded string) {
	h := &trace.HTTP{Method: r.Method, URL: r.URL.String(), Undecoded: undecoded, Type: r.Header.Get("Content-Type"), Body: r.body}
	if r.provider != nil {
		h.Provider, h.URL = r.provider.Name, r.path
	}
	s.mu.Lock()
	s.providerAsked = s.providerAsked || r.provider != nil
	ok := s.admitEvent()
	if undecoded != "" {
		s.note(fmt.Sprintf("The model request %s %s could not be decoded (%s), so it is matched as plain HTTP and its decisions are not shown.", h.Method, h.URL, undecoded))
	}
	if ok && s.tape == nil {
		step := s.addEvent(trace.Step{HTTP: h}, s.cause(h.URL+"\n"+string(h.Body), nil, suite.Sender(s.rules, h)))
		s.mu.Unlock()
		s.recordHTTP(w, r, step)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.weigh(len(h.Response))
		s.observe(h)
		return
	}
	if ok {
		h = s.replayHTTP(h, r.URL)
		s.observe(h)
	}
	ok = !s.ended()
	s.mu.Unlock()
	switch {
	case !ok:
		s.refuse(w, nil)
	case h.Status == 0:
		panic(http.ErrAbortHandler) // the service could not be reached then, either
	default:
		for name, values := range h.Header {
			w.Header()[http.CanonicalHeaderKey(name)] = values
		}
		for _, name := range []string{"Content-Encoding", "Transfer-Encoding", "Retry-After-Ms"} {
			w.Header().Del(name)
		}
		if w.Header().Get("Retry-After") != "" {
			w.Header().Set("Retry-After", "0")
		}
		if keepUntyped(w); h.Method == http.MethodHead {
			w.WriteHeader(h.Status) // with the recorded length
			return
		}
		respond(w, h.Status, "", h.Response)
	}
}

// observe lets the log follow the history that a provider holds.
func (s *Session) observe(h *trace.HTTP) {
	if h.Provider != "" && h.Status/100 == 2 {
		s.log.Observe(h.Method, h.URL, h.Body, h.Response)
	}
}

// keepUntyped stops package http from guessing a type that the service did not give.
func keepUntyped(w http.ResponseWriter) {
	if w.Header().Get("Content-Type") == "" {
		w.Header()["Content-Type"] = nil
	}
}

// admitEvent reports whether the take may go on with a request that is not for
// a model. Some frameworks start a tool before its answer's stream has ended,
// so it first gives such a stream a moment to reach the trace.
func (s *Session) admitEvent() bool {
	if s.streams > 0 {
		late := false
		timer := time.AfterFunc(5*time.Second, func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			late = true
			s.settled.Broadcast()
		})
		defer timer.Stop()
		for s.streams > 0 && !late {
			s.settled.Wait()
		}
	}
	if s.events++; s.events > maxEvents {
		s.end(trace.Looped, fmt.Sprintf("the agent reached the ceiling of %d requests to services", maxEvents))
	}
	return !s.ended()
}

// cause returns the open call that sent something with this text, or nil. twins
// are the recorded calls that sent the same, nil among them for "no call".
func (s *Session) cause(text string, twins []*trace.Step, fits func(*trace.Call) bool) *trace.Step {
	isTwin := func(open *trace.Step) int {
		if c := s.calls[open.N]; c != nil && c.Twin != nil && slices.Contains(twins, c.Twin) {
			return 1
		}
		return 0
	}
	if plain, err := url.QueryUnescape(text); err == nil {
		text = plain
	}
	step := s.log.Cause(text, isTwin, fits)
	if step != nil && isTwin(step) == 0 && slices.Contains(twins, nil) {
		return nil
	}
	return step
}

// addEvent logs a request or an RPC inside the call that caused it, which may be nil.
func (s *Session) addEvent(step trace.Step, cause *trace.Step) *trace.Step {
	if step.Turn = 1; cause != nil {
		step.Turn, step.Thread, step.Parent = cause.Turn, cause.Thread, cause.N
		s.log.Touch(cause.N)
	} else if last := s.log.Trace.Step(len(s.log.Trace.Steps)); last != nil {
		step.Turn = last.Turn
	}
	if step.HTTP != nil {
		s.weigh(len(step.HTTP.Body) + len(step.HTTP.Response))
	} else {
		s.weigh(len(step.RPC.Params) + len(step.RPC.Result))
	}
	return s.log.Trace.Add(step)
}

// weigh counts bytes that the take holds until it ends. While recording, a response is weighed when it comes.
func (s *Session) weigh(size int) {
	if s.eventBytes += size; s.eventBytes > maxEventBytes {
		s.end(trace.Looped, fmt.Sprintf("the agent reached the ceiling of %d MiB of traffic with services", maxEventBytes>>20))
	}
}

func callOf(step *trace.Step) *trace.Call {
	if step == nil {
		return nil
	}
	return step.Call
}

// replayHTTP returns the request, redacted, with its response.
func (s *Session) replayHTTP(sent *trace.HTTP, to *url.URL) *trace.HTTP {
	text, fits := sent.URL+"\n"+string(sent.Body), suite.Sender(s.rules, sent)
	likely := callOf(s.cause(text, nil, fits))
	cause := s.cause(text, s.tape.Causes(s.Redactor.HTTP(sent, likely), likely), fits)
	h := s.Redactor.HTTP(sent, callOf(cause))
	name, args := s.rules.RequestIn(h, callOf(cause))
	known := s.tape.Knows(h, callOf(cause))
	unseen := s.uncaptured(func(u *url.URL) bool { return u.Host == to.Host })
	stubbed := s.tape.Stubs(name, args)
	switch {
	case known:
	case cause != nil && s.stopsInside(cause, name, unseen || s.bypassedProxy(cause.Call.Tool)):
		if stubbed {
			s.tape.Request(h, callOf(cause))
			return h
		}
		return lent(h, s.calls[cause.N].Result)
	case stubbed:
	case h.Provider != "" && h.Method == http.MethodGet && unseen:
		s.take.Shaken = cmp.Or(s.take.Shaken, "an error for "+name+", which the trace does not hold")
		return stopped(h)
	case h.Provider != "" && !s.newRead(cause):
		s.take.Touched = true
		s.stop(verdict.Problem{Reason: name + " differs from the recording, and only a model request that Retake can decode goes live", Next: s.recordAgain()})
		return stopped(h)
	case unseen:
		s.problem(verdict.Problem{Reason: "blocked " + name + ": the trace does not hold the agent's traffic", Next: s.recordAgain()})
		return stopped(h)
	}
	s.note(s.tape.Request(h, callOf(cause)))
	if s.addEvent(trace.Step{HTTP: h, Wrapped: s.wasWrapped(h.From, h.Like)}, cause); cause == nil {
		s.account(name, handlingOf(&trace.Result{From: h.From}))
	}
	return h
}

// newRead reports whether the step is a call of a read tool that the recording
// lacks. What it asks a provider, such as an embedding, is as new as any other read.
func (s *Session) newRead(step *trace.Step) bool {
	return step != nil && s.calls[step.N].Twin == nil && s.rules.Effect(step.Call.Tool) == trace.EffectRead
}

func (s *Session) recordAgain() string {
	return fmt.Sprintf(`record it again: "retake record %s"`, verdict.ShellWord(s.Case))
}

// uncaptured reports whether the recording may have missed requests to the
// host: it saw no traffic at all, or only through a proxy that this client ignored.
func (s *Session) uncaptured(sameHost func(*url.URL) bool) bool {
	had := s.tape.Trace.Traffic
	return had == "" || had == trace.TrafficProxy && s.Traffic == trace.TrafficSealed && !s.tape.Reached(sameHost)
}

// bypassedProxy reports whether a recorded tool's client may have ignored the
// proxy through which other tools reached the same host.
func (s *Session) bypassedProxy(tool string) bool {
	t, called := s.tape.Trace, false
	if t.Traffic != trace.TrafficProxy || s.Traffic != trace.TrafficSealed {
		return false
	}
	for _, step := range t.Steps {
		if step.Call == nil || step.Call.Tool != tool {
			continue
		}
		if called = true; len(s.tape.Inside(step.N)) > 0 {
			return false
		}
	}
	return called
}

// stopsInside reports whether something that the recording lacks, sent inside
// the call, is stopped without gating: where the call's result comes from the tape anyway.
func (s *Session) stopsInside(cause *trace.Step, name string, uncaptured bool) bool {
	c := s.calls[cause.N]
	if !uncaptured && (c.Result == nil || c.Result.From != trace.FromStub) {
		return false
	}
	c.stopped = true
	s.take.Shaken = cmp.Or(s.take.Shaken, "Retake stopped "+name+" inside "+cause.Call.Tool)
	if uncaptured {
		s.note(fmt.Sprintf("The trace does not hold the traffic of %s, so its requests were stopped and the model got the recorded result.", cause.Call.Tool))
	}
	return true
}

// lent answers a stopped request with its call's result. What the tool makes of
// that is replaced anyway, and an error would end many an agent.
func lent(h *trace.HTTP, result *trace.Result) *trace.HTTP {
	if result == nil || result.From == trace.FromMiss {
		return stopped(h)
	}
	h.Status, h.Response, h.Header = http.StatusOK, trace.Body(result.Text()), http.Header{"Content-Type": {"application/json"}}
	if trace.Valid(h.Response) != nil {
		h.Header["Content-Type"] = []string{"text/plain; charset=utf-8"}
	}
	return h
}

func stopped(h *trace.HTTP) *trace.HTTP {
	h.Status, h.Response = http.StatusBadRequest, trace.Body(`{"error":{"message":"retake: this request was stopped"}}`)
	h.Header = http.Header{"Content-Type": {"application/json"}, "X-Should-Retry": {"false"}}
	return h
}

// Connection notes traffic that is not HTTP, which was let through or blocked.
func (s *Session) Connection(host string, port int, through bool, what string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	address := net.JoinHostPort(host, strconv.Itoa(port))
	switch {
	case s.running():
	case through && s.tape == nil && !s.Allow(host, port):
		s.warn(fmt.Sprintf("The agent reached %s (%s), which cannot be recorded and which a replay will block. Wrap that tool, or list the address under \"allow\".", address, what))
	case through:
		s.account(address, verdict.Live)
	case s.tape == nil:
		s.warn(fmt.Sprintf("The agent could not reach %s: %s.", address, what))
	default:
		// The seal may learn of it late, so it counts from the start of the calls that are open.
		blind := len(s.log.Trace.Steps) + 1
		for _, open := range s.log.Pending() {
			blind = min(blind, open.N)
		}
		s.take.BlindFrom = min(cmp.Or(s.take.BlindFrom, blind), blind)
		s.problem(verdict.Problem{
			Reason: fmt.Sprintf("blocked a connection to %s (%s)", address, what),
			Next:   fmt.Sprintf(`wrap the tool that makes it, or list %s under "allow" in the manifest`, address),
		})
	}
}

// Allow reports whether the manifest lets the agent really reach a service.
func (s *Session) Allow(host string, port int) bool {
	return slices.Contains(s.Suite.Allow, net.JoinHostPort(host, strconv.Itoa(port)))
}
