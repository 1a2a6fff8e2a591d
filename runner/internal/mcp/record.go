package mcp

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/retake/retake/runner/internal/sandbox"
	"github.com/retake/retake/runner/internal/world"
	"github.com/retake/retake/suite/trace"
)

// A Forward sends a request to the MCP server that it is for.
type Forward func(r *http.Request, body []byte) (*http.Response, error)

// A Starter starts an MCP server beside the take.
type Starter func(context.Context, Server) (*sandbox.Process, error)

// Record returns the channel of a recording. It passes every message on, and alters none.
func Record(w *world.Recording, forward Forward, start Starter) Channel {
	return &recorder{
		world:    w,
		forward:  forward,
		start:    start,
		sessions: map[sessionKey]*session{},
		latest:   map[string]*exchange{},
	}
}

type recorder struct {
	world   *world.Recording
	forward Forward
	start   Starter
	endpoints

	// mu guards the rest, every session, and the answers of the RPCs in the trace.
	mu sync.Mutex
	// sessions are those over HTTP.
	sessions map[sessionKey]*session
	// latest is each server's latest request.
	latest map[string]*exchange
}

type sessionKey struct{ server, id string }

// A session turns the messages between one client and one server into steps.
type session struct {
	*recorder
	server string
	open   []*exchange
	// questions are the server's requests that await the client's reply.
	questions []question
}

// An exchange is a client's request.
type exchange struct {
	id, progress string
	step         *trace.Step
	started      time.Time
}

type question struct {
	id string
	// The reply goes to rpc.Replies[at].
	rpc *trace.RPC
	at  int
}

// fromClient takes a client's messages, and returns the last exchange that they open, or nil.
func (s *session) fromClient(messages []message) (opened *exchange) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range messages {
		switch {
		case m.isResponse():
			s.takeReply(m)
		case m.method == "notifications/cancelled":
			s.close(m.Get("params.requestId").Raw)
		case m.isRequest() && !slices.Contains(trivial, m.method):
			opened = cmp.Or(s.openExchange(m), opened)
		}
	}
	return opened
}

func (s *session) takeReply(m message) {
	n := slices.IndexFunc(s.questions, func(q question) bool { return sameID(q.id, m.id) })
	if n < 0 {
		return
	}
	q := s.questions[n]
	q.rpc.Replies[q.at] = m.reply()
	s.questions = slices.Delete(s.questions, n, n+1)
}

// openExchange returns nil if the take has ended.
func (s *session) openExchange(m message) *exchange {
	step := s.world.OpenRPC(m.rpc(s.server))
	if step == nil {
		return nil
	}
	x := &exchange{id: m.id, progress: m.Get("params._meta.progressToken").Raw, step: step, started: time.Now()}
	s.open = append(s.open, x)
	s.latest[s.server] = x
	return x
}

// close ends the exchange with this id and returns its RPC, or nil.
func (s *session) close(id string) *trace.RPC {
	n := slices.IndexFunc(s.open, func(x *exchange) bool { return sameID(x.id, id) })
	if n < 0 {
		return nil
	}
	x := s.open[n]
	s.open = slices.Delete(s.open, n, n+1)
	x.step.Millis = time.Since(x.started).Milliseconds()
	return x.step.RPC
}

// unreplayed are the server's messages for which a replay has no use.
var unreplayed = []string{"ping", "roots/list", "notifications/cancelled", "notifications/subscriptions/acknowledged"}

// fromServer takes what the server sent. within is the exchange on whose stream it came, or nil.
func (s *session) fromServer(data []byte, within *exchange) {
	messages := parseMessages(data)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range messages {
		switch {
		case m.isResponse():
			s.takeResponse(m)
		case !slices.Contains(unreplayed, m.method):
			s.takeNotice(m, cmp.Or(within, s.exchangeOf(m)))
		}
	}
}

func (s *session) takeResponse(m message) {
	c := s.close(m.id)
	if c == nil {
		return
	}
	s.world.Weigh(len(m.Raw))
	c.Lost = false
	c.Result = m.field("result")
	c.Error = nil
	if c.Result == nil {
		c.Error = m.field("error")
	}
}

// exchangeOf returns the exchange to which a server's notice belongs, or nil.
func (s *session) exchangeOf(m message) *exchange {
	token := m.Get("params.progressToken").Raw
	for _, x := range slices.Backward(s.open) {
		if token == "" || sameID(token, x.progress) {
			return x
		}
	}
	// A change between requests makes the client ask again, so it goes with the request before it.
	announcesChange := strings.HasSuffix(m.method, "/list_changed") ||
		m.method == "notifications/resources/updated" ||
		m.method == "notifications/tasks/status"
	if announcesChange {
		return s.latest[s.server]
	}
	return nil
}

func (s *session) takeNotice(m message, within *exchange) {
	if within == nil || !s.world.Weigh(len(m.Raw)) {
		return
	}
	c := within.step.RPC
	c.Notices = append(c.Notices, trace.JSON(m.Raw))
	if m.isRequest() {
		s.questions = append(s.questions, question{m.id, c, len(c.Replies)})
		c.Replies = append(c.Replies, trace.JSON("null"))
	}
}

// pending counts the client's requests that await their response.
func (s *session) pending() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.open)
}

// lose says that the server died before it answered the open requests.
func (s *session) lose() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, x := range s.open {
		x.step.RPC.Lost = true
	}
}
