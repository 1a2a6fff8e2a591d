package tape

import (
	"strings"

	"github.com/retake/retake/suite/trace"
)

// A channel is a kind of step that is looked up by name and arguments.
type channel byte

const (
	calls    channel = 'c'
	requests channel = 'h'
	rpcs     channel = 'r'
)

// A Query is a tool call, a request or an RPC, reduced to what the lookup compares.
type Query struct {
	Name string
	// Args are in canonical form, less what the rules ignore.
	Args trace.JSON

	channel channel
	// family groups the names whose answers can stand in for one another.
	family string
	// server is the MCP server that an RPC is for.
	server string
	// aliases are other names by which a stub may know it: a tool's former ones, or that under which the model called
	// an RPC's tool.
	aliases []string
}

func (q Query) key() string {
	return string(q.channel) + q.server + "\x00" + q.Name + " " + string(q.Args)
}

// Same reports whether two queries are equal.
func (q Query) Same(other Query) bool { return q.key() == other.key() }

// String describes the query for a note.
func (q Query) String() string {
	const longest = 200
	if string(q.Args) == "{}" {
		return q.Name
	}
	args := []rune(string(q.Args[:min(len(q.Args), 8*longest)]))
	if len(args) <= longest {
		return q.Name + " " + string(q.Args)
	}
	// A note is redacted later, and half a secret would escape that.
	inWord := func(r rune) bool { return r > ' ' && r <= '~' && r != ',' }
	return q.Name + " " + strings.TrimRightFunc(string(args[:longest]), inWord) + "…"
}

// CallQuery returns the query of a model's tool call.
func (r *Recording) CallQuery(c *trace.Call) Query {
	name := r.rules.Name(c.Tool)
	args := r.rules.Args(name, c.Args)
	return Query{channel: calls, Name: name, Args: args, family: name, aliases: r.rules.FormerNames(name)}
}

// RequestQuery returns the query of a redacted request that was sent inside the call cause, which may be nil.
func (r *Recording) RequestQuery(h *trace.HTTP, cause *trace.Call) Query {
	name, args := r.rules.RequestIn(h, cause)
	aliases := []string{name}
	return Query{channel: requests, Name: h.Provider + name, Args: args, family: trace.Endpoint(name), aliases: aliases}
}

// RPCQuery returns the query of a redacted RPC that was sent inside the call cause, which may be nil.
func (r *Recording) RPCQuery(c *trace.RPC, cause *trace.Call) Query {
	q := Query{channel: rpcs, server: c.Server, Name: "\x00" + c.Method}
	name, args, decides := c.Decision()
	switch {
	case decides:
		q.Name = r.rules.Name(name)
		q.aliases = r.rules.FormerNames(name)
		q.Args = r.rules.RPCArgs(name, args, cause)
		if cause.Names(name) {
			q.aliases = append(q.aliases, cause.Tool)
		}
	case !Handshake(c.Method): // a handshake's arguments only describe the client
		q.Args = c.Question()
	}
	q.family = q.server + "\x00" + q.Name
	return q
}
