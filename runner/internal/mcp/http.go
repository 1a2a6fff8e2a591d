package mcp

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/runner/internal/httpio"
	"github.com/retake/retake/runner/internal/tape"
	"github.com/retake/retake/suite/trace"
)

const (
	sessionHeader = "Mcp-Session-Id"
	eventStream   = "text/event-stream"
)

// endpoints tells MCP's streamable HTTP transport from an agent's other requests.
type endpoints struct {
	// known holds the URLs that have been spoken to in MCP.
	known sync.Map
}

// recognise returns the server and the messages of a request, and reports whether it is MCP's.
func (e *endpoints) recognise(r *http.Request, body []byte) (server string, messages []message, ok bool) {
	server, _, _ = strings.Cut(r.URL.String(), "?")
	server = strings.TrimSuffix(server, "/")
	if r.Method == http.MethodPost && bytes.Contains(body, []byte(`"jsonrpc"`)) {
		messages = parseMessages(body)
	}
	if messages != nil && speaksMCP(r.Header, messages[0]) {
		e.known.Store(server, true)
	}
	_, known := e.known.Load(server)
	opensStream := r.Method == http.MethodGet && acceptsStream(r)
	return server, messages, known && (messages != nil || opensStream || r.Method == http.MethodDelete)
}

// speaksMCP tells MCP from the other uses of JSON-RPC.
func speaksMCP(header http.Header, m message) bool {
	hasHeader := header.Get("Mcp-Protocol-Version") != "" || header.Get(sessionHeader) != ""
	namesVersion := m.Get("params.protocolVersion").Exists() || m.Get(versionPath).Exists()
	usesTools := m.method == trace.ToolsCall || m.method == "tools/list"
	return hasHeader || usesTools || (tape.Handshake(m.method) && namesVersion)
}

func acceptsStream(r *http.Request) bool {
	return strings.Contains(r.Header.Get("Accept"), eventStream)
}

func (p *replayer) ServeRemote(w http.ResponseWriter, r *http.Request, body []byte) bool {
	server, messages, ok := p.recognise(r, body)
	switch {
	case !ok:
	case r.Method == http.MethodGet:
		w.Header().Set("Allow", "POST, DELETE")
		w.WriteHeader(http.StatusMethodNotAllowed) // "no stream here": what came on it goes with the responses
	case r.Method == http.MethodDelete:
		w.WriteHeader(http.StatusNoContent)
	default:
		p.servePost(w, r, server, messages)
	}
	return ok
}

func (p *replayer) servePost(w http.ResponseWriter, r *http.Request, server string, messages []message) {
	streaming := false
	send := func(data []byte) {
		if !streaming {
			streaming = true
			w.Header().Set("Content-Type", eventStream)
		}
		httpio.Send(w, fmt.Appendf(nil, "event: message\ndata: %s\n\n", data))
	}
	single := len(messages) == 1
	for _, m := range messages {
		c := p.answer(server, m, origin{ctx: r.Context(), request: r})
		if c == nil {
			continue
		}
		if m.method == "initialize" && c.Result != nil {
			w.Header().Set(sessionHeader, rand.Text())
		}
		answered := c.Result != nil || c.Error != nil
		needsStream := c.Notices != nil && acceptsStream(r)
		switch {
		case c.Lost:
			httpio.Abort()
		case single && c.Status != 0:
			replayRefusal(w, m, c)
			return
		case single && answered && !needsStream:
			httpio.Respond(w, http.StatusOK, "application/json", response(m, c))
			return
		case !p.deliver(r.Context(), m, c, send):
			<-r.Context().Done() // a subscription, or a call that the recorded client gave up
			return
		}
	}
	if !streaming {
		w.WriteHeader(http.StatusAccepted)
	}
}

// replayRefusal answers with the HTTP error that the server gave.
func replayRefusal(w http.ResponseWriter, m message, c *trace.RPC) {
	for name, value := range gjson.ParseBytes(c.Header).ForEach {
		w.Header().Set(name.Str, value.Str)
	}
	if text := gjson.ParseBytes(c.Error); text.Type == gjson.String {
		httpio.Respond(w, c.Status, "", []byte(text.Str))
		return
	}
	httpio.Respond(w, c.Status, "application/json", response(m, c))
}
