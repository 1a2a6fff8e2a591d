package mockmodel

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
)

// A Server is a running provider. It routes by the end of the path, so any prefix will do.
type Server struct {
	URL string // http://127.0.0.1:PORT

	http   *httptest.Server
	closed chan struct{}
	close  sync.Once

	mu       sync.Mutex
	model    Model
	requests []*Request
	stored   map[string]Request // by the id of an answer: the conversation up to and including it
	items    map[string]Message // Responses: each output item, for item_reference
}

// A protocol is one provider's API.
type protocol struct {
	name     string
	suffixes []string
	read     func(*Server, *Request) error
	// write returns the reply as one body and as the events of a stream.
	write   func(*Server, *Request, Reply) (object, []event)
	failure func(status int, message string) object
}

var protocols = []protocol{
	{"chat", []string{"/chat/completions"}, readChat, writeChat, openAIFailure},
	{"responses", []string{"/responses"}, readResponses, writeResponses, openAIFailure},
	{"anthropic", []string{"/v1/messages"}, readAnthropic, writeAnthropic, anthropicFailure},
	{"gemini", []string{":generateContent", ":streamGenerateContent"}, readGemini, writeGemini, geminiFailure},
}

// Start serves model on a free loopback port until Close.
func Start(model Model) *Server {
	s := &Server{model: model, closed: make(chan struct{}), stored: map[string]Request{}, items: map[string]Message{}}
	s.http = httptest.NewServer(http.HandlerFunc(s.serve))
	s.URL = s.http.URL
	return s
}

// Close stops the server, stalled requests included. It may be called more than once.
func (s *Server) Close() {
	s.close.Do(func() {
		close(s.closed)
		s.http.Close()
	})
}

// Env returns the NAME=value pairs that point the three providers' clients, or Retake, at the server.
func (s *Server) Env() []string {
	return []string{
		"OPENAI_BASE_URL=" + s.URL + "/v1",
		"ANTHROPIC_BASE_URL=" + s.URL,
		"GOOGLE_GEMINI_BASE_URL=" + s.URL,
	}
}

// Set replaces the model, and keeps the address and the requests seen.
func (s *Server) Set(model Model) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.model = model
}

// Requests returns every request so far, in order of arrival, refused ones too.
func (s *Server) Requests() []*Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Hits returns the number of requests so far.
func (s *Server) Hits() int { return len(s.Requests()) }

func (s *Server) serve(w http.ResponseWriter, hr *http.Request) {
	body, err := io.ReadAll(hr.Body)
	if err != nil {
		return
	}
	r := &Request{Path: hr.URL.Path, Header: hr.Header.Clone(), Body: body, Key: credential(hr)}
	p, known := route(hr)
	status := http.StatusBadRequest
	if known {
		r.Protocol = p.name
		err = p.read(s, r)
	} else {
		status = http.StatusNotFound
		err = fmt.Errorf("invalid URL (%s %s)", hr.Method, hr.URL.Path)
	}
	if err == nil {
		err = r.check()
	}

	s.mu.Lock()
	r.Hit = len(s.requests) + 1
	s.requests = append(s.requests, r)
	model := s.model
	s.mu.Unlock()

	if err != nil {
		if errors.Is(err, errNoThread) {
			status = http.StatusNotFound
		}
		sendJSON(w, status, p.failure(status, err.Error()), false)
		return
	}
	s.answer(w, hr, p, r, model(r))
}

func (s *Server) answer(w http.ResponseWriter, hr *http.Request, p protocol, r *Request, reply Reply) {
	// wait reports whether the client is still there to be answered once c is closed.
	wait := func(c <-chan struct{}) bool {
		select {
		case <-c:
			return true
		case <-hr.Context().Done():
		case <-s.closed:
		}
		return false
	}
	maps.Copy(w.Header(), reply.Header)
	switch {
	case reply.Stall:
		wait(nil)
		panic(http.ErrAbortHandler)
	case reply.Status != 0:
		sendJSON(w, reply.Status, p.failure(reply.Status, cmp.Or(reply.Text, http.StatusText(reply.Status))), false)
		return
	}

	reply.Model = cmp.Or(reply.Model, r.Model)
	reply.Calls = slices.Clone(reply.Calls)
	for i := range reply.Calls {
		reply.Calls[i].Args = cmp.Or(reply.Calls[i].Args, "{}")
	}
	whole, events := p.write(s, r, reply)
	switch {
	case !r.Stream:
		sendJSON(w, http.StatusOK, whole, reply.Cut)
	case p.name == "gemini" && hr.URL.Query().Get("alt") != "sse":
		var chunks []any
		for _, e := range events {
			chunks = append(chunks, e.data)
		}
		sendJSON(w, http.StatusOK, chunks, reply.Cut)
	default:
		sendEvents(w, events, reply.Cut, func() bool { return reply.Hold == nil || wait(reply.Hold) })
	}
}

// route returns the request's protocol. For an unknown path it returns one whose error shape will do.
func route(hr *http.Request) (protocol, bool) {
	for _, p := range protocols {
		for _, suffix := range p.suffixes {
			if hr.Method == http.MethodPost && strings.HasSuffix(hr.URL.Path, suffix) {
				return p, true
			}
		}
	}
	return protocols[0], false
}

func credential(hr *http.Request) string {
	h := hr.Header
	return cmp.Or(strings.TrimPrefix(h.Get("Authorization"), "Bearer "),
		h.Get("X-Api-Key"), h.Get("X-Goog-Api-Key"), h.Get("Api-Key"), hr.URL.Query().Get("key"))
}

// check applies the rules that all providers share, and gives each tool result its call: every call is answered
// once, before the conversation goes on. Gemini's calls may have no id, and pair by name and order.
func (r *Request) check() error {
	if r.Model == "" {
		return errors.New("you must provide a model parameter")
	}
	if len(r.Messages) == 0 && r.Instructions == "" {
		return errors.New("at least one message is required")
	}
	var open []Call
	for i := range r.Messages {
		m := &r.Messages[i]
		if m.Role != "tool" {
			if len(open) > 0 {
				break
			}
			open = slices.Clone(m.Calls)
			continue
		}
		at := slices.IndexFunc(open, func(c Call) bool {
			if r.Protocol == "gemini" && (c.ID == "" || m.Call.ID == "") {
				return c.Name == m.Call.Name
			}
			return c.ID == m.Call.ID
		})
		if at < 0 {
			return fmt.Errorf("tool result %q answers no call of the turn before it", cmp.Or(m.Call.ID, m.Call.Name))
		}
		m.Call = open[at]
		open = slices.Delete(open, at, at+1)
	}
	if len(open) > 0 {
		return fmt.Errorf("no tool result found for call %q", cmp.Or(open[0].ID, open[0].Name))
	}
	return nil
}

func (r *Request) instruct(text string) {
	if r.Instructions != "" && text != "" {
		r.Instructions += "\n"
	}
	r.Instructions += text
}

// store keeps a conversation for the requests that will name its last answer.
func (s *Server) store(id string, r *Request, reply Reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	whole := *r
	whole.Messages = slices.Concat(r.Messages, []Message{{Role: "assistant", Text: reply.Text, Calls: reply.Calls}})
	s.stored[id] = whole
}

// newID returns an id that no other run repeats, as a provider's are.
func newID(prefix string) string { return prefix + strings.ToLower(rand.Text()) }
