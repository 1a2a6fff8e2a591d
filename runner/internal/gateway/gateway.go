// Package gateway is the channel for an agent's model requests and its other HTTP. It turns bytes into a call of the
// take's world, and the answer back into bytes. It hands MCP and the wrappers' requests to package mcp.
package gateway

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"sync"

	"github.com/retake/retake/runner/internal/cloud"
	"github.com/retake/retake/runner/internal/httpio"
	"github.com/retake/retake/runner/internal/live"
	"github.com/retake/retake/runner/internal/mcp"
	"github.com/retake/retake/runner/internal/world"
	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// A Gateway serves the HTTP of one take.
type Gateway struct {
	journal *world.Journal
	mode    mode
	tools   mcp.Channel
	parser  wire.Parser
}

// A mode is how a Gateway answers: by replaying, or by recording. It is chosen once, by Replay or Record.
type mode interface {
	// model answers a model request. If it returns an error, the request cannot be followed, and nothing was sent.
	model(w http.ResponseWriter, r *request, q live.Question) error
	// service answers any other request.
	service(w http.ResponseWriter, r *request, h *trace.HTTP)
	// heldAsService reports whether the recording holds a cloud's model request as plain HTTP, as older ones do.
	heldAsService(r *request) bool
	// release is told that nothing needs the buffer of an answered model request any more but the mode itself.
	release(buffer *bytes.Buffer)
}

// A request is one HTTP request of the agent's.
type request struct {
	*http.Request
	// raw is the body as it was sent, and body that without its content coding.
	raw, body []byte
	// provider is the model provider that it is for, or nil.
	provider *wire.Provider
	// path has the query. At the base URL it is what follows the provider's name.
	path string
	// direct says that the agent named the host itself, and did not use the base URL.
	direct bool
}

// host returns the host that the agent named, or "" for a request to the base URL.
func (r *request) host() string {
	if r.direct {
		return r.URL.Host
	}
	return ""
}

func directRequest(r *http.Request) *request {
	return &request{Request: r, provider: modelProviderAt(r.URL.Hostname()), path: r.URL.RequestURI(), direct: true}
}

// baseRequest reads what follows the prefix in a base URL: a provider's name, and whatever its client adds. The
// request's provider is nil if the name is none.
func baseRequest(r *http.Request, rest string) *request {
	name, path, _ := strings.Cut(rest, "/")
	path = strings.TrimPrefix("/"+strings.TrimLeft(path, "/"), cloud.VertexSuffix)
	return &request{Request: r, provider: wire.ProviderNamed(name), path: path}
}

// Base returns the handler for the base URLs that the agent is given, whose paths start with prefix.
func (g *Gateway) Base(prefix string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, in *http.Request) {
		rest, ours := strings.CutPrefix(in.URL.RequestURI(), prefix+"/")
		if !ours {
			http.Error(w, "retake: this gateway serves another take", http.StatusForbidden)
			return
		}
		if r := baseRequest(in, rest); r.provider != nil {
			g.serve(w, r)
		} else {
			mcp.ServeLocal(g.tools, w, in, rest)
		}
	})
}

// Services returns the handler for every other request of the agent's.
func (g *Gateway) Services() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, in *http.Request) { g.serve(w, directRequest(in)) })
}

// buffers holds those of replayed model requests, of which nothing is kept but the parser's copies.
var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func (g *Gateway) serve(w http.ResponseWriter, r *request) {
	route, _, _ := strings.Cut(r.path, "?")
	if wire.Telemetry(r.URL.Hostname(), route) {
		httpio.Respond(w, http.StatusOK, "application/json", []byte("{}"))
		return
	}
	if g.answerAtOnce(w, r, route) {
		return
	}
	buffer := buffers.Get().(*bytes.Buffer)
	if err := r.read(buffer, g.journal.Redactor); err != nil {
		if r.Context().Err() == nil {
			reason := fmt.Sprintf("a request to %s could not be read: %v", route, err)
			g.journal.Stop(world.Unanswerable(reason, "keep requests under the limits in docs/limits.md"))
		}
		httpio.Refuse(w, g.journal.Refusal())
		return
	}
	toService := r.direct && r.provider == nil
	if toService && g.tools.ServeRemote(w, r.Request, r.body) {
		return
	}
	protocol := wire.Route(r.Method, route)
	if protocol == nil {
		g.serveService(w, r, nil)
		return
	}
	parsed, transport, err := g.parser.Parse(protocol, r.path, r.body)
	toCloud := toService && wire.ProviderAt(r.URL.Hostname()) != nil
	if toService && (err != nil || parsed.Model == "" || (toCloud && g.mode.heldAsService(r))) {
		g.serveService(w, r, nil) // a service of the agent's that happens to have such a path
		return
	}
	if toCloud {
		r.provider = wire.ProviderAt(r.URL.Hostname())
	}
	if err == nil {
		request := protocol.Significant(parsed, r.Header)
		q := live.Question{Protocol: protocol, Request: request, Transport: transport}
		q.Provider = r.provider
		q.Host = r.host()
		err = g.mode.model(w, r, q)
	}
	if err != nil {
		r.provider = cmp.Or(r.provider, wire.ProviderNamed(protocol.Provider))
		g.serveService(w, r, err)
		return
	}
	g.mode.release(buffer)
}

// read reads the request's body into buffer, and learns its credentials, unless they are Retake's own dummies.
func (r *request) read(buffer *bytes.Buffer, redactor *trace.Redactor) error {
	var err error
	r.raw, err = httpio.ReadRaw(buffer, r.Body, r.ContentLength)
	if err != nil {
		return err
	}
	r.body, err = httpio.Decode(r.Header, r.raw)
	switch {
	case r.provider != nil && err != nil:
		return err
	case r.provider != nil:
		r.raw = r.body // a provider's request is signed anew, and a live one is written anew
		r.Header.Del("Content-Encoding")
	case err != nil:
		r.body = r.raw // a service may have a coding of its own, and its requests are then compared as bytes
	}
	for name, values := range r.Header {
		if !neverSecret(name) && !strings.Contains(values[0], wire.DummyKey) {
			redactor.LearnHeader(http.Header{name: values})
		}
	}
	return nil
}

// neverSecret spares the redactor the headers that every SDK sends with every request.
func neverSecret(name string) bool {
	switch name {
	case "Content-Length", "Content-Type", "Accept", "Accept-Encoding":
		return true
	}
	return strings.HasPrefix(name, "X-Stainless-")
}

// serveService handles a request that is not for a model or, given why, one that could not be decoded.
func (g *Gateway) serveService(w http.ResponseWriter, r *request, undecoded error) {
	h := &trace.HTTP{Method: r.Method, URL: r.URL.String(), Type: r.Header.Get("Content-Type"), Body: r.body}
	if undecoded != nil {
		h.Undecoded = undecoded.Error()
	}
	if r.provider != nil {
		h.Provider = r.provider.Name
		h.URL = r.path
	} else {
		h.SetRequestHeader(r.Header)
	}
	g.mode.service(w, r, h)
}

// relayFor returns the relay of a streamed answer, or nil for a plain one. Call end once the answer is in the trace.
func relayFor(w http.ResponseWriter, journal *world.Journal, t wire.Transport) (relay *live.Relay, end func()) {
	if !t.Stream {
		return nil, func() {}
	}
	stream := journal.Stream()
	return &live.Relay{To: w, Calling: stream.Calling}, stream.End
}

// refuseModel tells the agent that its model request gets no answer. relay may be nil.
func refuseModel(w http.ResponseWriter, journal *world.Journal, p *wire.Protocol, relay *live.Relay) {
	if relay.Started() {
		httpio.Abort()
	}
	httpio.RespondFinal(w, http.StatusBadRequest, p.Refusal(http.StatusBadRequest, journal.Refusal()))
}

// keepUntyped stops package http from guessing a type that the service did not give.
func keepUntyped(w http.ResponseWriter) {
	if w.Header().Get("Content-Type") == "" {
		w.Header()["Content-Type"] = nil
	}
}
