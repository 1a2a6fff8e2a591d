package mcp

import (
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/retake/retake/runner/internal/httpio"
	"github.com/retake/retake/runner/internal/world"
	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

func (c *recorder) ServeRemote(w http.ResponseWriter, r *http.Request, body []byte) bool {
	server, messages, ok := c.recognise(r, body)
	if !ok {
		return false
	}
	s := c.sessionOf(sessionKey{server, r.Header.Get(sessionHeader)}, messages)
	x := s.fromClient(messages)
	got, err := c.relay(w, r, body, func(data []byte) { s.fromServer(data, x) })
	if x != nil && r.Context().Err() == nil {
		s.endPost(x, got)
	}
	if err != nil {
		httpio.Abort()
	}
	return true
}

// sessionOf returns the session of a request. Where a server keeps no sessions, two clients may use one JSON-RPC id
// at once, so each request starts its own.
func (c *recorder) sessionOf(key sessionKey, messages []message) *session {
	c.mu.Lock()
	defer c.mu.Unlock()
	standsAlone := key.id == "" && messages != nil && messages[0].isRequest()
	if c.sessions[key] == nil || standsAlone {
		c.sessions[key] = &session{recorder: c, server: key.server}
	}
	return c.sessions[key]
}

// A relayed is a server's HTTP response. Its body is nil if that was a stream.
type relayed struct {
	status int
	header http.Header
	body   []byte
}

// endPost records how the HTTP request that opened an exchange ended.
func (s *session) endPost(x *exchange, got relayed) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := x.step.RPC
	switch {
	case got.status >= http.StatusMultipleChoices:
		c.Status = got.status
		c.Header = actedOn(got.header)
		c.Result = nil
		if c.Error == nil {
			c.Error = trace.String(string(got.body))
		}
		s.close(x.id)
	case !slices.Contains(s.open, x): // answered, or cancelled
	case got.status == http.StatusAccepted:
		s.world.Stop(world.Unanswerable(
			"the MCP server at "+s.server+" uses the deprecated HTTP+SSE transport, which cannot be recorded",
			`use its streamable HTTP endpoint, or put a stdio bridge behind "retake mcp"`))
	default:
		c.Lost = true // unless the client resumes the stream
	}
}

// relay passes a request on and its response back, and shows observe each message before the agent gets it.
func (c *recorder) relay(w http.ResponseWriter, r *http.Request, body []byte, observe func([]byte)) (relayed, error) {
	response, err := c.forward.following(r, body)
	if err != nil {
		return relayed{}, err
	}
	defer response.Body.Close()
	got := relayed{status: response.StatusCode, header: response.Header}
	c.world.Redactor.LearnHeader(got.header)
	httpio.PassHeader(w, got.header)
	isStream := strings.HasPrefix(got.header.Get("Content-Type"), eventStream)
	if isStream && got.header.Get("Content-Encoding") == "" {
		w.WriteHeader(got.status)
		return got, httpio.Stream(w, io.TeeReader(response.Body, wire.Events(observe)))
	}
	got.body, err = httpio.ReadBody(response.Body, response.ContentLength, got.header)
	if err != nil {
		return relayed{}, err
	}
	if isStream {
		_, _ = wire.Events(observe).Write(got.body) // events cannot be malformed
	} else {
		observe(got.body)
	}
	w.Header().Del("Content-Encoding")
	httpio.Respond(w, got.status, "", got.body)
	return got, nil
}

// following forwards a request. A server that only wants its path with a slash, or without, is still the same server,
// so that redirect is followed.
func (forward Forward) following(r *http.Request, body []byte) (*http.Response, error) {
	response, err := forward(r, body)
	if err != nil {
		return nil, err
	}
	status := response.StatusCode
	to, err := response.Location()
	if err != nil || (status != http.StatusTemporaryRedirect && status != http.StatusPermanentRedirect) {
		return response, nil
	}
	if strings.TrimSuffix(to.Host+to.Path, "/") != strings.TrimSuffix(r.URL.Host+r.URL.Path, "/") {
		return response, nil
	}
	response.Body.Close()
	r.URL.Path = to.Path
	r.URL.RawPath = to.RawPath
	return forward(r, body)
}

// actedOn returns the headers of a refusal that tell a client what to do next.
func actedOn(header http.Header) trace.JSON {
	kept := trace.JSON("{}")
	for _, name := range []string{"Content-Type", "Location", "Www-Authenticate"} {
		if value := header.Get(name); value != "" {
			kept = set(kept, name, string(trace.String(value)))
		}
	}
	return kept
}
