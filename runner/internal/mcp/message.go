package mcp

import (
	"fmt"

	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"
	"github.com/tidwall/sjson"

	"github.com/retake/retake/runner/internal/tape"
	"github.com/retake/retake/suite/trace"
)

const (
	// lastWithSessions is the last revision that has initialize. Later ones name themselves in each request.
	lastWithSessions = "2025-11-25"
	versionPath      = `params._meta.io\.modelcontextprotocol/protocolVersion`
	subscriptionPath = `params._meta.io\.modelcontextprotocol/subscriptionId`
)

// JSON-RPC's error codes.
const (
	parseError     = -32700
	methodNotFound = -32601
	invalidParams  = -32602
	internalError  = -32603
)

// lists are the methods that list something, with the field that holds it.
var lists = map[string]string{
	"tools/list":               "tools",
	"prompts/list":             "prompts",
	"resources/list":           "resources",
	"resources/templates/list": "resourceTemplates",
}

// trivial are the requests whose answer says nothing. They are not recorded.
var trivial = []string{
	"ping", "logging/setLevel", "resources/subscribe", "resources/unsubscribe", "subscriptions/listen",
}

// A message is one JSON-RPC message.
type message struct {
	gjson.Result
	// id is as it was written, so that it keeps its JSON type. It is empty in a notification.
	id string
	// method is empty in a response.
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

func (m message) isResponse() bool { return m.method == "" }

func (m message) field(name string) trace.JSON {
	if v := m.Get(name); v.Exists() {
		return trace.JSON(v.Raw)
	}
	return nil
}

// reply returns what a client's response says.
func (m message) reply() trace.JSON {
	if result := m.field("result"); result != nil {
		return result
	}
	return trace.JSON("null")
}

// rpc returns a client's request as a trace holds it.
func (m message) rpc(server string) *trace.RPC {
	return &trace.RPC{Via: trace.ViaMCP, Server: server, Method: m.method, Params: m.field("params")}
}

func sameID(a, b string) bool {
	return string(trace.Canonical(trace.JSON(a))) == string(trace.Canonical(trace.JSON(b)))
}

func rpcError(code int, text string) trace.JSON {
	return fmt.Appendf(nil, `{"code":%d,"message":%s}`, code, trace.String("retake: "+text))
}

// response returns the answer to request m on one line, fit for the revision that its client speaks.
func response(m message, c *trace.RPC) []byte {
	if c.Error != nil {
		return pretty.Ugly(fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"error":%s}`, m.id, c.Error))
	}
	result := c.Result
	asked := m.Get("params.protocolVersion")
	if m.method == "initialize" && asked.Str != "" && asked.Str < gjson.GetBytes(result, "protocolVersion").Str {
		result = set(result, "protocolVersion", asked.Raw)
	}
	if m.Get(versionPath).Exists() {
		result = setDefault(result, "resultType", `"complete"`)
		readsResource := m.method == "resources/read" && !c.Interim()
		if lists[m.method] != "" || readsResource || tape.Handshake(m.method) {
			result = setDefault(result, "ttlMs", "0")
			result = setDefault(result, "cacheScope", `"private"`)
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

// setDefault is set for a value that the object lacks.
func setDefault(object trace.JSON, path, raw string) trace.JSON {
	if gjson.GetBytes(object, path).Exists() {
		return object
	}
	return set(object, path, raw)
}
