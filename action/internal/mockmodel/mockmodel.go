// Package mockmodel is a model provider on loopback, for tests. It speaks Chat Completions, Responses, Anthropic
// Messages and Gemini, plain and streamed, and refuses the malformed conversations that those providers refuse.
//
// It shares no code with suite/wire, so that a fault in a codec shows up as a disagreement with it.
package mockmodel

import (
	"net/http"
	"slices"
	"strings"
)

// A Request is what a client asked, in terms that are the same for every protocol.
type Request struct {
	Protocol string // chat, responses, anthropic or gemini
	Hit      int    // 1 for the server's first request
	Path     string
	Header   http.Header
	Body     []byte
	Key      string // the credential, wherever the protocol carries it

	Model        string
	Stream       bool
	Instructions string    // every system or developer text, a line each
	Messages     []Message // with the history that a previous_response_id or a thread stands for
	Tools        []string  // the names on offer
}

// A Message is one user text, one turn of the model, or one tool result.
type Message struct {
	Role  string // user, assistant or tool
	Text  string
	Calls []Call // of an assistant message
	Call  Call   // that a tool message answers
}

// A Call is a tool call. Args is JSON text. In a Reply the server makes up an ID that is left empty.
type Call struct {
	ID, Name, Args string
}

// User returns the last user text.
func (r *Request) User() string {
	for _, m := range slices.Backward(r.Messages) {
		if m.Role == "user" {
			return m.Text
		}
	}
	return ""
}

// Results returns the tool results that end the conversation: none at the start of a user's turn.
func (r *Request) Results() []Message {
	i := len(r.Messages)
	for i > 0 && r.Messages[i-1].Role == "tool" {
		i--
	}
	return r.Messages[i:]
}

// Result returns the texts of Results, a line each.
func (r *Request) Result() string {
	var texts []string
	for _, m := range r.Results() {
		texts = append(texts, m.Text)
	}
	return strings.Join(texts, "\n")
}

// A Reply is the model's next turn, or a fault.
type Reply struct {
	Text  string
	Calls []Call // more than one is a parallel turn
	// Thinking adds the protocol's signed reasoning. A later request that alters the signature is refused.
	Thinking string
	Model    string // the revision that served; by default the model that was asked for
	// AtLimit says that Text ends at the token limit. Only Chat Completions and Anthropic Messages report it.
	AtLimit bool

	// Status, if set, answers with the provider's error body, with Text as its message. 200 is allowed.
	Status int
	Header http.Header // more response headers, such as Retry-After
	Cut    bool        // drop the connection halfway through the body
	Stall  bool        // never answer
	// Hold, if set, keeps back the second half of a stream until it is closed.
	Hold <-chan struct{}
}

// Say is a reply to the user.
func Say(text string) Reply { return Reply{Text: text} }

// Use is a call of one tool.
func Use(tool, args string) Reply { return Reply{Calls: []Call{{Name: tool, Args: args}}} }

// A Model decides the reply. It may be called concurrently, and must not change the request.
type Model func(*Request) Reply
