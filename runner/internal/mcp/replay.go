package mcp

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"
	"github.com/tidwall/sjson"

	"github.com/retake/retake/runner/internal/world"
	"github.com/retake/retake/suite/trace"
)

// Replay returns the channel of a take. It starts no server, and reaches none.
func Replay(w *world.Replay) Channel {
	decide := func(sent *trace.RPC, _ message, _ origin) (world.RPCAnswer, bool) { return w.RPC(sent) }
	return &replayer{world: w, decide: decide}
}

// An origin is how a client's message came: in an HTTP request or, if that is nil, from the shim of a server.
type origin struct {
	ctx     context.Context
	request *http.Request
	server  Server
}

type replayer struct {
	world *world.Replay
	// decide has the world answer an MCP request that is a decision.
	decide func(sent *trace.RPC, m message, from origin) (world.RPCAnswer, bool)
	endpoints

	mu sync.Mutex
	// questions are a server's replayed requests that await the client's reply, by the id that they were sent with.
	questions map[string]chan trace.JSON
	lastID    int
	// listening holds the id of each server's latest subscriptions/listen.
	listening map[string]string
}

// answer takes a client's message, and returns the answer if it is a request.
func (p *replayer) answer(server string, m message, from origin) *trace.RPC {
	if m.isResponse() {
		p.passReply(m)
	}
	if !m.isRequest() {
		return nil
	}
	server, _ = p.world.Recording().Server(p.world.Redactor.Text(server))
	c := m.rpc(server)
	_, _, decides := c.Decision()
	switch {
	case m.method == "subscriptions/listen":
		p.listen(c, m)
	case slices.Contains(trivial, m.method):
		c.Result = trace.JSON("{}")
	case decides:
		c = p.decision(c, m, from)
	default:
		c = p.upkeep(c)
	}
	if p.world.Ended() {
		refusal := trace.String(p.world.Refusal())
		return &trace.RPC{Error: fmt.Appendf(nil, `{"code":%d,"message":%s}`, internalError, refusal)}
	}
	return c
}

// passReply hands a client's response to whoever waits for it.
func (p *replayer) passReply(m message) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if waiting := p.questions[m.id]; waiting != nil {
		delete(p.questions, m.id)
		waiting <- m.reply()
	}
}

// listen acknowledges a subscription, which then stays open.
func (p *replayer) listen(c *trace.RPC, m message) {
	const acknowledged = `{"jsonrpc":"2.0","method":"notifications/subscriptions/acknowledged",` +
		`"params":{"_meta":{"io.modelcontextprotocol/subscriptionId":0},"notifications":%s}}`
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.listening == nil {
		p.listening = map[string]string{}
	}
	p.listening[c.Server] = m.id
	c.Notices = []trace.JSON{fmt.Appendf(nil, acknowledged, cmp.Or(m.Get("params.notifications").Raw, "{}"))}
}

func (p *replayer) decision(sent *trace.RPC, m message, from origin) *trace.RPC {
	answer, ok := p.decide(sent, m, from)
	// An accepted take holds what was made up for it.
	if ok && (madeUp(answer.RPC) || (answer.Recorded != nil && madeUp(answer.Recorded))) {
		return p.fitSchema(*answer.RPC)
	}
	if !ok || answer.Recorded == nil || answer.From != trace.FromRecording {
		return answer.RPC
	}
	// A client adds these when the server has asked it for more.
	inputs := gjson.GetBytes(answer.Params, "inputResponses").Map()
	for name, recorded := range gjson.GetBytes(answer.Recorded.Params, "inputResponses").ForEach {
		p.compareReply(answer.RPC, trace.JSON(recorded.Raw), trace.JSON(inputs[name.Str].Raw))
	}
	return answer.RPC
}

func madeUp(c *trace.RPC) bool { return c.From == trace.FromStub || c.From == trace.FromStandIn }

// fitSchema shapes a result that Retake made up to the output schema of its tool, if that has one.
func (p *replayer) fitSchema(c trace.RPC) *trace.RPC {
	tool, _, isCall := c.Tool()
	schema := outputSchema(p.world.Recording().Trace, c.Server, tool)
	if !isCall || !schema.Exists() || c.Result == nil || gjson.GetBytes(c.Result, "isError").Bool() {
		return &c
	}
	var invented bool
	c.Result, invented = withStructure(c.Result, schema)
	if invented {
		p.world.Note(fmt.Sprintf("The %s for %s lacks values that the tool's output schema requires, "+
			"so its structured content has blank ones.", c.From, tool))
		p.world.Interfered("blank values in the result of " + tool)
	}
	return &c
}

// outputSchema returns what a server's recorded lists of tools say about one's results.
func outputSchema(t *trace.Trace, server, tool string) (schema gjson.Result) {
	for _, s := range t.Steps {
		if s.RPC == nil || s.RPC.Server != server || s.RPC.Method != "tools/list" {
			continue
		}
		for _, listed := range gjson.GetBytes(s.RPC.Result, "tools").Array() {
			if listed.Get("name").Str == tool {
				schema = listed.Get("outputSchema")
			}
		}
	}
	return schema
}

func (p *replayer) upkeep(sent *trace.RPC) *trace.RPC {
	answer, ok := p.world.Upkeep(sent)
	if ok && answer.Recorded == nil {
		p.makeUp(answer.RPC)
	}
	return answer.RPC
}

// makeUp answers upkeep that the recorded client did not ask for.
func (p *replayer) makeUp(c *trace.RPC) {
	_, known := p.world.Recording().Server(c.Server)
	greeting := gjson.ParseBytes(p.world.Recording().Greeting(c.Server))
	switch {
	case c.Method == "server/discover":
		c.Error = rpcError(methodNotFound, "method not found") // a client then falls back to initialize
	case c.Method == "initialize":
		c.Result = initialized(greeting)
	case c.Method == "tools/list" && !known && !p.world.InsideCall():
		reason := fmt.Sprintf("the trace lacks the tools of the MCP server %q", c.Server)
		p.world.Stop(world.Unanswerable(reason, p.world.RecordAgain()))
	case lists[c.Method] != "":
		c.Result = fmt.Appendf(nil, `{%q:[]}`, lists[c.Method])
		kind, _, _ := strings.Cut(c.Method, "/")
		if greeting.Get("capabilities." + kind).Exists() {
			const format = "The recording has no %s of the MCP server %q, so the agent got an empty list."
			p.world.Note(fmt.Sprintf(format, c.Method, c.Server))
			p.world.Interfered("an empty answer to " + c.Method)
		}
	default:
		reason := fmt.Sprintf("%s %s to the MCP server %q is not in the recording", c.Method, c.Question(), c.Server)
		p.world.Doubt(world.Unanswerable(reason, p.world.RecordAgain()))
		c.Error = rpcError(invalidParams, "this request is not in the recording")
	}
}

// initialized answers initialize from what the server said to another kind of handshake, if anything.
func initialized(greeting gjson.Result) trace.JSON {
	info := cmp.Or(greeting.Get(`_meta.io\.modelcontextprotocol/serverInfo`).Raw, `{"name":"retake","version":"0"}`)
	capabilities := cmp.Or(greeting.Get("capabilities").Raw, `{"tools":{}}`)
	const format = `{"protocolVersion":%q,"capabilities":%s,"serverInfo":%s}`
	result := fmt.Appendf(nil, format, lastWithSessions, capabilities, info)
	if instructions := greeting.Get("instructions"); instructions.Exists() {
		return set(result, "instructions", instructions.Raw)
	}
	return result
}

// compareReply keeps a recorded success from standing for a call that the client has just declined.
func (p *replayer) compareReply(c *trace.RPC, recorded, reply trace.JSON) {
	said := func(raw trace.JSON) string {
		return string(trace.Canonical(trace.JSON(gjson.GetBytes(raw, "[action,content]").Raw)))
	}
	if said(recorded) == said(p.world.Redactor.JSON(reply)) {
		return
	}
	name, _, _ := c.Decision()
	const format = "during %s, the agent answered a question of the MCP server otherwise than in the recording"
	p.world.Doubt(world.Unanswerable(fmt.Sprintf(format, cmp.Or(name, c.Method)), p.world.RecordAgain()))
}

// deliver sends the messages that answer request m, and waits for the client's
// reply to each that is a request. It reports whether the last was the response.
func (p *replayer) deliver(ctx context.Context, m message, c *trace.RPC, send func([]byte)) (responded bool) {
	replies := c.Replies
	for _, recorded := range c.Notices {
		notice, waiting := p.address(recorded, m, c.Server)
		if notice == nil {
			continue
		}
		send(pretty.Ugly(notice))
		if waiting == nil {
			continue
		}
		select {
		case <-ctx.Done():
			return false
		case reply := <-waiting:
			if len(replies) > 0 {
				p.compareReply(c, replies[0], reply)
				replies = replies[1:]
			}
		}
	}
	if c.Result == nil && c.Error == nil {
		return false
	}
	send(response(m, c))
	return true
}

// address gives a recorded notice the ids of this run. It returns nil for one that the client has not asked for. If
// the notice is a request, the client's reply will come on waiting.
func (p *replayer) address(notice trace.JSON, m message, server string) (_ trace.JSON, waiting chan trace.JSON) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if gjson.GetBytes(notice, "params.progressToken").Exists() {
		token := m.Get("params._meta.progressToken")
		if !token.Exists() {
			return nil, nil
		}
		notice = set(notice, "params.progressToken", token.Raw)
	}
	if gjson.GetBytes(notice, subscriptionPath).Exists() {
		if id := p.listening[server]; id != "" {
			notice = set(notice, subscriptionPath, id)
		} else { // a client of an earlier revision gets it unasked
			notice, _ = sjson.DeleteBytes(notice, subscriptionPath) // the path is valid
		}
	}
	if !gjson.GetBytes(notice, "id").Exists() {
		return notice, nil
	}
	if p.questions == nil {
		p.questions = map[string]chan trace.JSON{}
	}
	p.lastID++
	id := strconv.Itoa(p.lastID)
	p.questions[id] = make(chan trace.JSON, 1)
	return set(notice, "id", id), p.questions[id]
}
