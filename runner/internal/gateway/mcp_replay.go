package gateway

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"
	"github.com/tidwall/sjson"

	"github.com/retake/retake/runner/internal/tape"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite/trace"
)

const (
	// The last revision that has initialize. Later ones name themselves in each request.
	lastWithSessions = "2025-11-25"
	versionPath      = `params._meta.io\.modelcontextprotocol/protocolVersion`
	subscriptionPath = `params._meta.io\.modelcontextprotocol/subscriptionId`
)

// lists are the methods that list something, with the field that holds it.
var lists = map[string]string{
	"tools/list": "tools", "prompts/list": "prompts", "resources/list": "resources", "resources/templates/list": "resourceTemplates",
}

// answerMCP takes a client's message in a replay, and returns a request's answer.
func (s *Session) answerMCP(server string, m message) *trace.RPC {
	s.mu.Lock()
	defer s.mu.Unlock()
	if waiting := s.mcp.questions[m.id]; m.method == "" && waiting != nil {
		delete(s.mcp.questions, m.id)
		waiting <- replyOf(m)
	}
	if !m.isRequest() {
		return nil
	}
	server, known := s.tape.Server(s.Redactor.Text(server))
	c := &trace.RPC{Via: trace.ViaMCP, Server: server, Method: m.method, Params: m.field("params")}
	_, _, decides := c.Decision()
	switch {
	case m.method == "subscriptions/listen":
		if s.mcp.listening == nil {
			s.mcp.listening = map[string]string{}
		}
		s.mcp.listening[server] = m.id
		c.Notices = []trace.JSON{fmt.Appendf(nil, `{"jsonrpc":"2.0","method":"notifications/subscriptions/acknowledged","params":{"_meta":{"io.modelcontextprotocol/subscriptionId":0},"notifications":%s}}`,
			cmp.Or(m.Get("params.notifications").Raw, "{}"))}
	case slices.Contains(trivial, m.method):
		c.Result = trace.JSON("{}")
	case !s.admitEvent():
	case !known && !s.unseenRPC(c):
		s.stop(verdict.Problem{Reason: fmt.Sprintf("the MCP server %q is not in the recording", server), Next: s.recordAgain()})
	case decides:
		var had *trace.RPC
		if c, had = s.replayRPC(c); had != nil && c.From == trace.FromRecording {
			s.compareInputs(c, had)
		}
	default:
		c = s.redactRPC(c)
		if !s.tape.Upkeep(c) {
			s.makeUp(c, known)
			break
		}
		s.addEvent(trace.Step{RPC: c}, nil)
	}
	if s.ended() {
		return &trace.RPC{Error: rpcError(-32603, s.Redactor.Text(s.log.Trace.End.Detail))}
	}
	return c
}

func rpcError(code int, text string) trace.JSON {
	return fmt.Appendf(nil, `{"code":%d,"message":%s}`, code, trace.String("retake: "+text))
}

// makeUp answers upkeep that the recorded client did not ask for.
func (s *Session) makeUp(c *trace.RPC, known bool) {
	switch greeting := gjson.ParseBytes(s.tape.Greeting(c.Server)); {
	case c.Method == "server/discover":
		c.Error = rpcError(-32601, "method not found") // a client then falls back to initialize
	case c.Method == "initialize":
		info := cmp.Or(greeting.Get(`_meta.io\.modelcontextprotocol/serverInfo`).Raw, `{"name":"retake","version":"0"}`)
		c.Result = fmt.Appendf(nil, `{"protocolVersion":%q,"capabilities":%s,"serverInfo":%s}`, lastWithSessions, cmp.Or(greeting.Get("capabilities").Raw, `{"tools":{}}`), info)
		if instructions := greeting.Get("instructions"); instructions.Exists() {
			c.Result = set(c.Result, "instructions", instructions.Raw)
		}
	case c.Method == "tools/list" && !known && len(s.log.Pending()) == 0:
		s.stop(verdict.Problem{Reason: fmt.Sprintf("the trace does not hold the tools of the MCP server %q", c.Server), Next: s.recordAgain()})
	case lists[c.Method] != "":
		c.Result = fmt.Appendf(nil, `{%q:[]}`, lists[c.Method])
		if kind, _, _ := strings.Cut(c.Method, "/"); greeting.Get("capabilities." + kind).Exists() {
			s.note(fmt.Sprintf("The recording has no %s of the MCP server %q, so the agent got an empty list.", c.Method, c.Server))
			s.take.Shaken = cmp.Or(s.take.Shaken, "an empty answer to "+c.Method)
		}
	default:
		s.problem(verdict.Problem{Reason: fmt.Sprintf("%s %s to the MCP server %q is not in the recording", c.Method, c.Question(), c.Server), Next: s.recordAgain()})
		c.Error = rpcError(-32602, "this request is not in the recording")
	}
}

// compareInputs checks what a client adds when a server has asked it for more.
func (s *Session) compareInputs(c, had *trace.RPC) {
	now := gjson.GetBytes(c.Params, "inputResponses").Map()
	for name, was := range gjson.GetBytes(had.Params, "inputResponses").ForEach {
		s.compareReply(c, trace.JSON(was.Raw), trace.JSON(now[name.Str].Raw))
	}
}

// compareReply keeps a recorded success from standing for a call that the client has just declined.
func (s *Session) compareReply(c *trace.RPC, recorded, reply trace.JSON) {
	said := func(raw trace.JSON) string {
		return string(trace.Canonical(trace.JSON(gjson.GetBytes(raw, "[action,content]").Raw)))
	}
	if reply = s.Redactor.JSON(reply); said(recorded) != said(reply) {
		name, _, _ := c.Decision()
		s.problem(verdict.Problem{
			Reason: fmt.Sprintf("during %s, the agent answered a question of the MCP server otherwise than in the recording", cmp.Or(name, c.Method)),
			Next:   s.recordAgain(),
		})
	}
}

// deliver sends the messages that answer request m, and waits for the client's
// reply to each that is a request. It reports whether the last was the response.
func (s *Session) deliver(ctx context.Context, m message, c *trace.RPC, send func([]byte)) (responded bool) {
	replies := c.Replies
	for _, notice := range c.Notices {
		notice, waiting := s.address(notice, m, c.Server)
		if notice == nil {
			continue
		}
		if send(pretty.Ugly(notice)); waiting == nil {
			continue
		}
		select {
		case <-ctx.Done():
			return false
		case reply := <-waiting:
			if len(replies) > 0 {
				s.mu.Lock()
				s.compareReply(c, replies[0], reply)
				s.mu.Unlock()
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

// address gives a recorded notice the ids of this run. It returns nil for one that the client has not asked for.
func (s *Session) address(notice trace.JSON, m message, server string) (_ trace.JSON, waiting chan trace.JSON) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if gjson.GetBytes(notice, "params.progressToken").Exists() {
		token := m.Get("params._meta.progressToken")
		if !token.Exists() {
			return nil, nil
		}
		notice = set(notice, "params.progressToken", token.Raw)
	}
	if gjson.GetBytes(notice, subscriptionPath).Exists() {
		if id := s.mcp.listening[server]; id != "" {
			notice = set(notice, subscriptionPath, id)
		} else { // a client of an earlier revision gets it unasked
			notice, _ = sjson.DeleteBytes(notice, subscriptionPath) // the path is valid
		}
	}
	if !gjson.GetBytes(notice, "id").Exists() {
		return notice, nil
	}
	if s.mcp.asked++; s.mcp.questions == nil {
		s.mcp.questions = map[string]chan trace.JSON{}
	}
	id := fmt.Sprint(s.mcp.asked)
	s.mcp.questions[id] = make(chan trace.JSON, 1)
	return set(notice, "id", id), s.mcp.questions[id]
}

// response returns the answer to request m on one line, fit for the revision that its client speaks.
func response(m message, c *trace.RPC) []byte {
	if c.Error != nil {
		return pretty.Ugly(fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"error":%s}`, m.id, c.Error))
	}
	result := c.Result
	if asked := m.Get("params.protocolVersion"); m.method == "initialize" && asked.Str != "" && asked.Str < gjson.GetBytes(result, "protocolVersion").Str {
		result = set(result, "protocolVersion", asked.Raw)
	}
	if m.Get(versionPath).Exists() {
		required := [][2]string{{"resultType", `"complete"`}}
		if lists[m.method] != "" || m.method == "resources/read" && !c.Interim() || tape.Handshake(m.method) {
			required = append(required, [2]string{"ttlMs", "0"}, [2]string{"cacheScope", `"private"`})
		}
		for _, field := range required {
			if !gjson.GetBytes(result, field[0]).Exists() {
				result = set(result, field[0], field[1])
			}
		}
	}
	return pretty.Ugly(fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"result":%s}`, m.id, result))
}

// set returns a copy of an object with one value replaced.
func set(object trace.JSON, path, raw string) trace.JSON {
	if out, err := sjson.SetRawBytes(object, path, []byte(raw)); err == nil {
		return out
	}
	return object
}
