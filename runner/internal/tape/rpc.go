package tape

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/trace"
)

// OverHTTP reports whether an RPC went over the network, and not through the shim or a wrapper.
func OverHTTP(c *trace.RPC) bool {
	return strings.HasPrefix(c.Server, "http://") || strings.HasPrefix(c.Server, "https://")
}

func (r *Recording) causeOf(s *trace.Step) *trace.Call {
	if parent := r.Trace.Step(s.Parent); parent != nil {
		return parent.Call
	}
	return nil
}

func (r *Recording) rpcQuery(c *trace.RPC, cause *trace.Call) query {
	q := query{channel: rpcs, server: c.Server}
	if name, args, ok := c.Decision(); ok {
		if q.name, q.args = name, r.rules.RPCArgs(name, args, cause); cause.Names(name) {
			q.alias = cause.Tool
		}
	} else if q.name, q.args = "\x00"+c.Method, c.Question(); Handshake(c.Method) {
		q.args = nil // it only describes the client
	}
	q.family = q.server + "\x00" + q.name
	return q
}

func (r *Recording) refusedRPC(c *trace.RPC) bool {
	if c.Via == trace.ViaWrapper {
		return c.Result == nil || r.rules.Refused(&trace.Result{Content: c.Result})
	}
	result := gjson.ParseBytes(c.Result)
	return c.Result == nil || r.rules.Refused(&trace.Result{Content: trace.JSON(result.Get("content").Raw), Error: result.Get("isError").Bool()})
}

// KnowsRPC reports whether the recording, or a stub, answers a redacted RPC.
func (t *Tape) KnowsRPC(c *trace.RPC, cause *trace.Call) bool {
	q := t.rpcQuery(c, cause)
	return len(t.entries().byKey[q.key()]) > 0 || t.stub(q) != nil
}

// RPCCauses is Causes for an RPC.
func (t *Tape) RPCCauses(c *trace.RPC, cause *trace.Call) []*trace.Step {
	var causes []*trace.Step
	for _, s := range t.entries().byKey[t.rpcQuery(c, cause).key()] {
		if !t.used[s.N] && !s.Wrapped {
			causes = append(causes, t.Trace.Step(s.Parent))
		}
	}
	return causes
}

// RPC fills in the answer of c, a redacted decision that the call caused. It
// returns the recorded RPC that gave or shaped the answer, or nil, and a note as Answer does.
func (t *Tape) RPC(c *trace.RPC, cause *trace.Call) (had *trace.RPC, note string) {
	q := t.rpcQuery(c, cause)
	effect := trace.EffectRead
	if c.Method == trace.ToolsCall {
		effect = t.rules.RPCEffect(q.name, cause)
	}
	m := t.find(q, effect, t.rules.Tools[t.rules.RPCName(q.name, cause)].Nearest)
	if c.From, c.Like = m.from, m.like(); m.step != nil {
		had = m.step.RPC
	}
	if m.near != nil {
		// A verdict knows an RPC that carried a call only as that call.
		if call := t.causeOf(m.near.step); call != nil && t.rules.Carries(call, m.near.step.RPC) {
			c.Like = m.near.step.Parent
		}
	}
	switch {
	case m.stub != nil:
		Respond(c, &m.stub.Result)
	case m.from == trace.FromRecording:
		copyAnswer(c, had)
	case m.from == trace.FromStandIn && had != nil:
		_, old, _ := had.Tool()
		_, args, _ := c.Tool()
		c.Result = adapt(had.Result, old, args)
	case had != nil:
		copyAnswer(c, had)
		c.Notices, c.Replies = nil, nil
	case m.from == trace.FromStandIn:
		Respond(c, &trace.Result{Content: trace.JSON(plainSuccess)})
	default:
		Respond(c, &trace.Result{Content: trace.String(notRecorded), Error: true})
	}
	return had, m.note
}

func copyAnswer(c, had *trace.RPC) {
	c.Result, c.Error, c.Notices, c.Replies = had.Result, had.Error, had.Notices, had.Replies
	c.Status, c.Header, c.Lost = had.Status, had.Header, had.Lost
}

// Respond answers an RPC with a result that is in the shape which a model gets.
func Respond(c *trace.RPC, result *trace.Result) {
	text, value := result.Text(), result.Content
	if gjson.ParseBytes(value).Type == gjson.JSON && c.From == trace.FromStub {
		text = string(value) // its author chose that shape
	} else if value = trace.String(text); trace.Valid([]byte(text)) == nil {
		value = trace.JSON(text)
	}
	switch {
	case c.Via == trace.ViaWrapper && result.Error:
		c.Error = fmt.Appendf(nil, `{"message":%s}`, trace.String(text))
	case c.Via == trace.ViaWrapper && c.From == trace.FromStub:
		c.Result = result.Content
	case c.Via == trace.ViaWrapper:
		c.Result = value
	case c.Method != trace.ToolsCall && result.Error:
		c.Error = fmt.Appendf(nil, `{"code":-32602,"message":%s}`, trace.String(text))
	case c.Method != trace.ToolsCall || gjson.GetBytes(value, "content.0.type").Exists():
		c.Result = value
	case result.Error:
		c.Result = fmt.Appendf(nil, `{"content":[{"type":"text","text":%s}],"isError":true}`, trace.String(text))
	case gjson.ParseBytes(value).IsObject():
		c.Result = fmt.Appendf(nil, `{"content":[{"type":"text","text":%s}],"structuredContent":%s}`, trace.String(text), value)
	default:
		c.Result = fmt.Appendf(nil, `{"content":[{"type":"text","text":%s}]}`, trace.String(text))
	}
}

// Handshake reports whether a method opens the talk with an MCP server.
func Handshake(method string) bool { return method == "initialize" || method == "server/discover" }

// Upkeep fills in the answer of c, a redacted RPC that is no decision, and
// reports whether there is one. How often a client shakes hands or lists tools
// is its own affair, so c gets what the server said at this point of the run:
// between the last replayed tool call and the next.
func (t *Tape) Upkeep(c *trace.RPC) bool {
	equal := t.entries().byKey[t.rpcQuery(c, nil).key()]
	if len(equal) == 0 {
		return false
	}
	from, to := 0, len(t.used)
	for _, e := range slices.Backward(t.entries().all) {
		if e.channel != rpcs || e.server != c.Server || e.step.RPC.Method != trace.ToolsCall {
			continue
		}
		if t.used[e.step.N] {
			from = e.step.N
			break
		}
		to = e.step.N
	}
	if strings.HasPrefix(c.Method, "tasks/") {
		from, to = 0, len(t.used) // polls of one task are in order among themselves
	}
	found := equal[0]
	for _, s := range equal {
		if s.N < to {
			if found = s; s.N > from && !t.used[s.N] {
				break
			}
		}
	}
	copyAnswer(c, found.RPC)
	if c.From, c.Like = trace.FromRecording, found.N; t.used[found.N] {
		c.Notices, c.Replies = nil, nil // or a "list changed" would make the client ask for ever
	}
	t.used[found.N] = true
	return true
}

// Greeting returns the server's recorded answer to a handshake, or nil.
func (r *Recording) Greeting(server string) trace.JSON {
	for _, e := range r.entries().all {
		if e.channel == rpcs && e.server == server && Handshake(e.step.RPC.Method) && e.step.RPC.Result != nil {
			return e.step.RPC.Result
		}
	}
	return nil
}

// Server returns the recording's name for an MCP server. A name that it lacks
// stands for the one recorded name that differs only in a folder or a secret.
func (r *Recording) Server(name string) (recorded string, ok bool) {
	var like []string
	for _, e := range r.entries().all {
		switch {
		case e.channel != rpcs || e.step.RPC.Via != trace.ViaMCP:
		case e.server == name:
			return name, true
		case !slices.Contains(like, e.server) && sameServer(e.server, name):
			like = append(like, e.server)
		}
	}
	if len(like) != 1 {
		return name, false
	}
	return like[0], true
}

// Elided starts a word of a server's name that stands for an absolute path.
const Elided = "…/"

func sameServer(recorded, name string) bool {
	words := strings.Fields
	if OverHTTP(&trace.RPC{Server: recorded}) {
		words = func(s string) []string { return strings.Split(strings.TrimSuffix(s, "/"), "/") }
	}
	folder := func(word string) bool {
		return strings.HasPrefix(word, Elided) && !slices.ContainsFunc([]string{".py", ".js", ".mjs", ".cjs", ".ts", ".jar", ".rb", ".sh", ".dll"},
			func(ending string) bool { return strings.HasSuffix(word, ending) })
	}
	return slices.EqualFunc(words(recorded), words(name), func(a, b string) bool {
		return a == b || strings.Contains(a, trace.Placeholder) || folder(a) && folder(b)
	})
}
