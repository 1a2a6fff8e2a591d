package gateway

import (
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/trace"
)

// mcpState is what a session knows of MCP servers. The session's lock guards it.
type mcpState struct {
	// endpoints are the URLs that have been spoken to in MCP.
	endpoints map[string]bool
	// recorders are those of HTTP, by endpoint and session id.
	recorders map[[2]string]*recorder
	// questions await a client's reply in a replay, by the id that they were sent with.
	questions map[string]chan trace.JSON
	asked     int
	// listening holds the id of each server's latest subscriptions/listen.
	listening map[string]string
	// latest is each server's latest request while recording.
	latest map[string]*exchange
}

// A message is one JSON-RPC message.
type message struct {
	gjson.Result
	// id is as it was written, so that it keeps its JSON type. It is empty in a notification.
	id     string
	method string
}

// parseMessages reads a message, or a batch as older revisions have them. What is neither gives none.
func parseMessages(data []byte) (list []message) {
	if trace.Valid(data) != nil {
		return nil
	}
	for _, v := range gjson.ParseBytes(data).Array() {
		if v.Get("jsonrpc").Str == "2.0" {
			list = append(list, message{v, v.Get("id").Raw, v.Get("method").Str})
		}
	}
	return list
}

func (m message) isRequest() bool { return m.method != "" && m.id != "" }

func (m message) field(name string) trace.JSON {
	if v := m.Get(name); v.Exists() {
		return trace.JSON(v.Raw)
	}
	return nil
}

func sameID(a, b string) bool {
	return string(trace.Canonical(trace.JSON(a))) == string(trace.Canonical(trace.JSON(b)))
}

// trivial are the requests whose answer says nothing. They are not recorded.
var trivial = []string{"ping", "logging/setLevel", "resources/subscribe", "resources/unsubscribe", "subscriptions/listen"}

// A recorder turns the messages between one client and one server into steps.
// It alters none of them. The session's lock guards it.
type recorder struct {
	*Session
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

// fromClient returns the exchange that the message opens, or nil.
func (r *recorder) fromClient(m message) *exchange {
	switch {
	case m.method == "":
		if n := slices.IndexFunc(r.questions, func(q question) bool { return sameID(q.id, m.id) }); n >= 0 {
			r.questions[n].rpc.Replies[r.questions[n].at] = replyOf(m)
			r.questions = slices.Delete(r.questions, n, n+1)
		}
	case m.method == "notifications/cancelled":
		r.close(m.Get("params.requestId").Raw)
	case m.isRequest() && !slices.Contains(trivial, m.method) && r.admitEvent():
		c := &trace.RPC{Via: trace.ViaMCP, Server: r.server, Method: m.method, Params: m.field("params")}
		x := &exchange{m.id, m.Get("params._meta.progressToken").Raw, r.addEvent(trace.Step{RPC: c}, r.rpcCause(c)), time.Now()}
		if r.mcp.latest == nil {
			r.mcp.latest = map[string]*exchange{}
		}
		r.open, r.mcp.latest[r.server] = append(r.open, x), x
		return x
	}
	return nil
}

// replyOf returns what a client's response says.
func replyOf(m message) trace.JSON {
	if result := m.field("result"); result != nil {
		return result
	}
	return trace.JSON("null")
}

// close ends the exchange with this id and returns its RPC, or nil.
func (r *recorder) close(id string) *trace.RPC {
	n := slices.IndexFunc(r.open, func(x *exchange) bool { return sameID(x.id, id) })
	if n < 0 {
		return nil
	}
	x := r.open[n]
	r.open, x.step.Millis = slices.Delete(r.open, n, n+1), time.Since(x.started).Milliseconds()
	return x.step.RPC
}

// fromServer takes a message; within is the exchange on whose stream it came, or nil.
func (r *recorder) fromServer(m message, within *exchange) {
	if m.method == "" {
		if c := r.close(m.id); c != nil {
			r.weigh(len(m.Raw))
			if c.Result, c.Error, c.Lost = m.field("result"), m.field("error"), false; c.Result != nil {
				c.Error = nil
			}
		}
		return
	}
	if m.method == "ping" || m.method == "roots/list" || m.method == "notifications/cancelled" || m.method == "notifications/subscriptions/acknowledged" {
		return // a replay has no use for them
	}
	for _, x := range slices.Backward(r.open) {
		if token := m.Get("params.progressToken").Raw; within == nil && (token == "" || sameID(token, x.progress)) {
			within = x
		}
	}
	// A change between requests makes the client ask again, so it goes with the request before it.
	if within == nil && (strings.HasSuffix(m.method, "/list_changed") || m.method == "notifications/resources/updated" || m.method == "notifications/tasks/status") {
		within = r.mcp.latest[r.server]
	}
	if within == nil {
		return
	}
	if r.weigh(len(m.Raw)); r.ended() {
		return
	}
	c := within.step.RPC
	if c.Notices = append(c.Notices, trace.JSON(m.Raw)); m.isRequest() {
		r.questions, c.Replies = append(r.questions, question{m.id, c, len(c.Replies)}), append(c.Replies, trace.JSON("null"))
	}
}
