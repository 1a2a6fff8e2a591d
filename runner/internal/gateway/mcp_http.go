package gateway

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/runner/internal/live"
	"github.com/retake/retake/runner/internal/tape"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

const (
	sessionHeader = "Mcp-Session-Id"
	eventStream   = "text/event-stream"
)

// serveMCP handles a request of MCP's streamable HTTP transport, and reports whether r is one.
func (s *Session) serveMCP(w http.ResponseWriter, r *request) bool {
	if !r.direct || r.provider != nil {
		return false
	}
	server, _, _ := strings.Cut(r.URL.String(), "?")
	server = strings.TrimSuffix(server, "/")
	var messages []message
	if r.Method == http.MethodPost && bytes.Contains(r.body, []byte(`"jsonrpc"`)) {
		messages = parseMessages(r.body)
	}
	s.mu.Lock()
	ours := s.mcp.endpoints[server] && (messages != nil || r.Method == http.MethodDelete || r.Method == http.MethodGet && strings.Contains(r.Header.Get("Accept"), eventStream))
	if !ours && messages != nil && speaksMCP(r.Header, messages[0]) {
		if ours = true; s.mcp.endpoints == nil {
			s.mcp.endpoints = map[string]bool{}
		}
		s.mcp.endpoints[server] = true
	}
	s.mu.Unlock()
	switch {
	case !ours:
	case s.tape == nil:
		s.recordMCP(w, r, server, messages)
	case r.Method == http.MethodGet:
		w.Header().Set("Allow", "POST, DELETE")
		w.WriteHeader(http.StatusMethodNotAllowed) // "no stream here": what came on it goes with the responses
	case r.Method == http.MethodDelete:
		w.WriteHeader(http.StatusNoContent)
	default:
		s.replayMCP(w, r, server, messages)
	}
	return ours
}

// speaksMCP tells MCP from the other uses of JSON-RPC.
func speaksMCP(header http.Header, m message) bool {
	return header.Get("Mcp-Protocol-Version") != "" || header.Get(sessionHeader) != "" || m.method == trace.ToolsCall || m.method == "tools/list" ||
		tape.Handshake(m.method) && (m.Get("params.protocolVersion").Exists() || m.Get(versionPath).Exists())
}

func (s *Session) replayMCP(w http.ResponseWriter, r *request, server string, messages []message) {
	streaming := false
	send := func(data []byte) {
		if !streaming {
			streaming = true
			w.Header().Set("Content-Type", eventStream)
		}
		fmt.Fprintf(w, "event: message\ndata: %s\n\n", data)
		_ = http.NewResponseController(w).Flush() // an agent that has gone away ends the request's context
	}
	for _, m := range messages {
		c := s.answerMCP(server, m)
		if c == nil {
			continue
		}
		if m.method == "initialize" && c.Result != nil {
			w.Header().Set(sessionHeader, rand.Text())
		}
		switch answered := c.Result != nil || c.Error != nil; {
		case c.Lost:
			panic(http.ErrAbortHandler)
		case len(messages) == 1 && c.Status != 0:
			for name, value := range gjson.ParseBytes(c.Header).ForEach {
				w.Header().Set(name.Str, value.Str)
			}
			if text := gjson.ParseBytes(c.Error); text.Type == gjson.String {
				respond(w, c.Status, "", []byte(text.Str))
			} else {
				respond(w, c.Status, "application/json", response(m, c))
			}
			return
		case len(messages) == 1 && answered && (c.Notices == nil || !strings.Contains(r.Header.Get("Accept"), eventStream)):
			respond(w, http.StatusOK, "application/json", response(m, c))
			return
		case !s.deliver(r.Context(), m, c, send):
			<-r.Context().Done() // a subscription, or a call that the recorded client gave up
			return
		}
	}
	if !streaming {
		w.WriteHeader(http.StatusAccepted)
	}
}

// recorderFor returns the recorder of an HTTP session. Where a server keeps no
// sessions, two clients may use one id at once, so each request has its own.
func (s *Session) recorderFor(server, session string) *recorder {
	key := [2]string{server, session}
	if s.mcp.recorders == nil {
		s.mcp.recorders = map[[2]string]*recorder{}
	}
	if s.mcp.recorders[key] == nil || session == "" {
		s.mcp.recorders[key] = &recorder{Session: s, server: server}
	}
	return s.mcp.recorders[key]
}

func (s *Session) recordMCP(w http.ResponseWriter, r *request, server string, messages []message) {
	var x *exchange
	s.mu.Lock()
	rec := s.mcp.recorders[[2]string{server, r.Header.Get(sessionHeader)}]
	if rec == nil || messages != nil && messages[0].isRequest() {
		rec = s.recorderFor(server, r.Header.Get(sessionHeader))
	}
	for _, m := range messages {
		if opened := rec.fromClient(m); opened != nil {
			x = opened
		}
	}
	s.mu.Unlock()
	observe := func(data []byte) {
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, m := range parseMessages(data) {
			rec.fromServer(m, x)
		}
	}
	status, header, body, err := s.relayMCP(w, r, observe)
	s.mu.Lock()
	defer s.mu.Unlock()
	switch gone := r.Context().Err() != nil; {
	case x == nil || gone:
	case status >= 300:
		c := x.step.RPC
		if c.Status, c.Header, c.Result = status, actedOn(header), nil; c.Error == nil {
			c.Error = trace.String(string(body))
		}
		rec.close(x.id)
	case !slices.Contains(rec.open, x): // answered, or cancelled
	case status == http.StatusAccepted:
		s.stop(verdict.Problem{
			Reason: fmt.Sprintf("the MCP server at %s uses the deprecated HTTP+SSE transport, which cannot be recorded", server),
			Next:   `use its streamable HTTP endpoint, or put a stdio bridge behind "retake mcp"`,
		})
	default:
		x.step.RPC.Lost = true // unless the client resumes the stream
	}
	if err != nil {
		panic(http.ErrAbortHandler)
	}
}

// relayMCP passes a request on and its response back, and shows observe each
// message before the agent gets it. It keeps the body unless that is a stream.
func (s *Session) relayMCP(w http.ResponseWriter, r *request, observe func([]byte)) (int, http.Header, []byte, error) {
	response, err := s.forward(r)
	if err != nil {
		return 0, nil, nil, err
	}
	// A server that only wants its path with a slash, or without, is still the same server.
	if to, err := response.Location(); err == nil && (response.StatusCode == 307 || response.StatusCode == 308) &&
		strings.TrimSuffix(to.Host+to.Path, "/") == strings.TrimSuffix(r.URL.Host+r.URL.Path, "/") {
		response.Body.Close()
		r.URL.Path, r.URL.RawPath = to.Path, to.RawPath
		if response, err = s.forward(r); err != nil {
			return 0, nil, nil, err
		}
	}
	defer response.Body.Close()
	s.Redactor.LearnHeader(response.Header)
	for name, values := range live.Forwarded(response.Header) {
		w.Header()[name] = values
	}
	if strings.HasPrefix(response.Header.Get("Content-Type"), eventStream) && response.Header.Get("Content-Encoding") == "" {
		w.WriteHeader(response.StatusCode)
		return response.StatusCode, response.Header, nil, stream(w, io.TeeReader(response.Body, wire.Events(observe)))
	}
	body, err := live.ReadBody(response.Body, response.ContentLength, response.Header)
	if err != nil {
		return 0, nil, nil, err
	}
	if strings.HasPrefix(response.Header.Get("Content-Type"), eventStream) {
		_, _ = wire.Events(observe).Write(body) // events cannot be malformed
	} else {
		observe(body)
	}
	w.Header().Del("Content-Encoding")
	respond(w, response.StatusCode, "", body)
	return response.StatusCode, response.Header, body, nil
}

// stream copies a body to the agent as it arrives.
func stream(w http.ResponseWriter, body io.Reader) error {
	_ = http.NewResponseController(w).Flush() // as below
	_, err := io.Copy(flushing{w}, body)
	return err
}

type flushing struct{ http.ResponseWriter }

func (w flushing) Write(data []byte) (int, error) {
	n, err := w.ResponseWriter.Write(data)
	_ = http.NewResponseController(w.ResponseWriter).Flush() // the next write fails too
	return n, err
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
