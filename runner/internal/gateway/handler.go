package gateway

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/retake/retake/runner/internal/live"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// A request is one HTTP request of the agent's.
type request struct {
	*http.Request
	body []byte
	// provider is the model provider that it is for, or nil.
	provider *wire.Provider
	// path has the query. At the gateway it is what follows the provider's name.
	path string
	// direct says that the agent named the host itself.
	direct bool
}

// Gateway returns the handler for the base URLs that the agent is given, which
// are prefix, a provider's name, and whatever its client adds.
func (s *Session) Gateway(prefix string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		rest, ours := strings.CutPrefix(r.URL.RequestURI(), prefix+"/")
		if !ours {
			http.Error(w, "retake: this gateway serves another take", http.StatusForbidden)
			return
		}
		name, path, _ := strings.Cut(rest, "/")
		provider := wire.ProviderNamed(name)
		if provider == nil {
			s.serveTools(w, r, rest)
			return
		}
		s.serve(w, &request{Request: r, provider: provider, path: "/" + strings.TrimLeft(path, "/")})
	})
}

// Services returns the handler for every other request of the agent's.
func (s *Session) Services() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.serve(w, &request{Request: r, provider: wire.ProviderAt(r.URL.Hostname()), path: r.URL.RequestURI(), direct: true})
	})
}

func (s *Session) serve(w http.ResponseWriter, r *request) {
	route, _, _ := strings.Cut(r.path, "?")
	if wire.Telemetry(r.URL.Hostname(), route) {
		respond(w, http.StatusOK, "application/json", []byte("{}"))
		return
	}
	var err error
	buffer := bodies.Get().(*bytes.Buffer)
	if r.body, err = live.ReadBodyInto(buffer, r.Body, r.ContentLength, r.Header); err != nil {
		if r.Context().Err() == nil {
			s.Stop(verdict.Problem{Reason: fmt.Sprintf("a request to %s could not be read: %v", route, err), Next: "keep requests under the limits in docs/limits.md"})
		}
		s.refuse(w, nil)
		return
	}
	r.Header.Del("Content-Encoding")
	s.learnHeader(r.Header)
	if s.serveMCP(w, r) {
		return
	}
	p := wire.Route(r.Method, route)
	if p == nil {
		s.serveHTTP(w, r, "")
		return
	}
	parsed, transport, err := s.parser.Parse(p, r.path, r.body)
	switch {
	case r.provider == nil && (err != nil || parsed.Model == ""):
		s.serveHTTP(w, r, "") // a service of the agent's that happens to have such a path
	case err != nil:
		s.serveHTTP(w, r, err.Error())
	default:
		if err := s.serveModel(w, r, p, p.Significant(parsed, r.Header), transport); err != nil {
			r.provider = cmp.Or(r.provider, wire.ProviderNamed(p.Provider))
			s.serveHTTP(w, r, err.Error())
		} else if s.tape != nil {
			bodies.Put(buffer)
		}
	}
}

// bodies holds the buffers of replayed model requests, of which nothing is kept but the parser's copies.
var bodies = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// learnHeader learns a request's credentials, unless they are Retake's own dummies.
func (s *Session) learnHeader(header http.Header) {
	for name, values := range header {
		plain := name == "Content-Length" || name == "Content-Type" || name == "Accept" || name == "Accept-Encoding" || strings.HasPrefix(name, "X-Stainless-")
		if !plain && !strings.Contains(values[0], wire.DummyKey) {
			s.Redactor.LearnHeader(http.Header{name: values})
		}
	}
}

// serveModel answers a model request. It returns an error, and has sent
// nothing, if the request turns out not to be readable.
func (s *Session) serveModel(w http.ResponseWriter, r *request, p *wire.Protocol, parsed trace.Request, transport wire.Transport) error {
	var relay *live.Relay
	calling := false
	if transport.Stream {
		relay = &live.Relay{To: w, HoldCalls: s.tape != nil && s.Traffic == trace.TrafficProxy, Calling: func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			if !calling {
				calling = true
				s.streams++
			}
		}}
	}
	reply, err := func() (func(), error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		defer func() {
			if calling {
				s.streams--
				s.settled.Broadcast()
			}
		}()
		x, err := s.log.Open(p, parsed, transport)
		switch {
		case err != nil:
			return nil, err
		case s.tape == nil:
			return s.recordModel(w, r, x, relay), nil
		}
		return s.replayModel(w, r, x, transport, relay), nil
	}()
	switch {
	case reply != nil:
		reply()
	case relay.Started():
		panic(http.ErrAbortHandler) // the only way left to tell the agent that this is no answer
	case err == nil:
		s.refuse(w, p)
	}
	return err
}

// replayModel returns what sends the answer, or nil if there is none. It is called with the lock held.
func (s *Session) replayModel(w http.ResponseWriter, r *request, x *wire.Exchange, transport wire.Transport, relay *live.Relay) func() {
	p := x.Conversation.Protocol
	conversation := s.substitute(x)
	if !s.admit() {
		return nil
	}
	q := live.Question{Transport: transport, Header: r.Header, Relay: relay}
	q.Provider, q.Upstream = s.liveModel(r, p)
	a := s.answer(r.Context(), conversation, q)
	if a == nil || s.ended() {
		return nil
	}
	if x.Conversation = a.conversation; r.direct {
		a.Host = r.URL.Host
	}
	s.adopt(x, a.recorded)
	steps, _, err := s.log.Close(x, a.Model)
	if err != nil {
		s.stop(verdict.Problem{Reason: "the recorded answer cannot be read: " + err.Error(), Next: "restore the trace, or record it again"})
		return nil
	}
	for _, step := range steps {
		step.Wrapped = a.recorded != nil && a.recorded.Wrapped
	}
	s.lookUp(steps[1:], a.recorded)
	s.guard(steps[1:])
	switch {
	case s.ended():
		return nil
	case relay.Started():
		return relay.Finish
	case a.Status != 0:
		return func() {
			w.Header().Set("X-Should-Retry", "false")
			respond(w, a.Status, "application/json", a.Answer)
		}
	}
	return func() {
		contentType, body := p.Serve(a.Answer, transport)
		respond(w, http.StatusOK, contentType, body)
	}
}

// adopt gives a request that the recording answered the parent that it had
// there, which timing alone cannot always tell.
func (s *Session) adopt(x *wire.Exchange, recorded *trace.Step) {
	if recorded == nil || x.Parent == 0 {
		return
	}
	if recorded.Parent == 0 {
		x.Parent = 0
	}
	for _, open := range s.log.Pending() {
		if twin := s.calls[open.N].Twin; twin != nil && twin.N == recorded.Parent {
			x.Parent = open.N
		}
	}
}

// liveModel says whom to ask in a replay. That is where Retake's own
// environment points. An agent that names a known provider's own host gets
// that provider, with the key whose dummy it sent.
func (s *Session) liveModel(r *request, p *wire.Protocol) (*wire.Provider, *live.Upstream) {
	if r.provider == nil {
		provider := *wire.ProviderNamed(p.Provider)
		provider.DefaultURL, provider.KeyVars = "", nil // the request was not meant for that service
		return &provider, nil
	}
	if _, set := s.Live.Upstreams[r.provider.Name]; r.direct && !set {
		for name, upstream := range s.Live.Upstreams {
			if upstream.URL == "" && strings.Contains(fmt.Sprint(r.Header), DummyKey(name)) {
				return r.provider, &upstream
			}
		}
	}
	return r.provider, nil
}

// DummyKey is the key that an agent gets for a provider.
func DummyKey(provider string) string { return wire.DummyKey + "-" + provider }

// refuse answers a request of a take that has ended, in a way that no client
// retries. p is nil for anything but a model request.
func (s *Session) refuse(w http.ResponseWriter, p *wire.Protocol) {
	s.mu.Lock()
	message := "retake: " + s.Redactor.Text(cmp.Or(s.log.Trace.End.Detail, "the request was given up"))
	s.mu.Unlock()
	body := fmt.Appendf(nil, `{"error":{"message":%s}}`, trace.String(message))
	if p != nil {
		body = p.Refusal(http.StatusBadRequest, message)
	}
	w.Header().Set("X-Should-Retry", "false")
	respond(w, http.StatusBadRequest, "application/json", body)
}

func respond(w http.ResponseWriter, status int, contentType string, body []byte) {
	if contentType != "" {
		w.Header().Set("Content-Type", contentType)
	}
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(status)
	_, _ = w.Write(body) // an agent that has gone away needs no answer
}

// Local reports whether the recording, or the stub of an open call, stands in
// for a service on a loopback port.
func (s *Session) Local(port int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	stubbed := func(open *trace.Step) bool {
		result := s.calls[open.N].Result
		return result != nil && result.From == trace.FromStub
	}
	return s.tape == nil || s.tape.Trace.Traffic != trace.TrafficSealed || slices.ContainsFunc(s.log.Pending(), stubbed) ||
		s.tape.Reached(func(u *url.URL) bool { return port == 80 || port == 443 || u.Port() == strconv.Itoa(port) })
}
