package tape

import (
	"path"
	"slices"
	"strings"

	"github.com/retake/retake/suite/trace"
)

// This file knows the MCP servers of a recording: their names, and what they said between tool calls.

// OverHTTP reports whether a server was reached over the network, and not through the shim or a wrapper.
func OverHTTP(server string) bool {
	return strings.HasPrefix(server, "http://") || strings.HasPrefix(server, "https://")
}

// Handshake reports whether a method opens the talk with an MCP server.
func Handshake(method string) bool { return method == "initialize" || method == "server/discover" }

// Upkeep returns the step that answers a redacted RPC which is no decision, or nil, and whether the take has had that
// answer before. How often a client shakes hands or lists tools is its own affair, so it gets what the server said at
// this point of the run: between the last replayed tool call and the next.
func (t *Tape) Upkeep(c *trace.RPC) (found *trace.Step, again bool) {
	equal := t.Equal(t.RPCQuery(c, nil))
	if len(equal) == 0 {
		return nil, false
	}
	from, to := t.betweenCalls(c)
	found = equal[0]
	for _, s := range equal {
		if s.N >= to {
			continue
		}
		found = s
		if s.N > from && !t.used[s.N] {
			break
		}
	}
	again = t.used[found.N]
	t.used[found.N] = true
	return found, again
}

// betweenCalls returns the steps of the server's last replayed tool call and of its next one.
func (t *Tape) betweenCalls(c *trace.RPC) (from, to int) {
	to = len(t.used)
	if strings.HasPrefix(c.Method, "tasks/") {
		return 0, to // polls of one task are in order among themselves
	}
	for _, e := range slices.Backward(t.index().all) {
		if e.channel != rpcs || e.server != c.Server || e.Step.RPC.Method != trace.ToolsCall || e.Step.Filled() {
			continue
		}
		if t.used[e.Step.N] {
			return e.Step.N, to
		}
		to = e.Step.N
	}
	return 0, to
}

// Greeting returns the server's recorded answer to a handshake, or nil.
func (r *Recording) Greeting(server string) trace.JSON {
	for _, e := range r.index().all {
		if e.channel == rpcs && e.server == server && Handshake(e.Step.RPC.Method) && e.Step.RPC.Result != nil {
			return e.Step.RPC.Result
		}
	}
	return nil
}

// Server returns the recording's name for an MCP server. A name that it lacks
// stands for the one recorded name that differs only in a folder or a secret.
func (r *Recording) Server(name string) (recorded string, ok bool) {
	var like []string
	for _, e := range r.index().all {
		if e.channel != rpcs || e.Step.RPC.Via != trace.ViaMCP {
			continue
		}
		if e.server == name {
			return name, true
		}
		if !slices.Contains(like, e.server) && sameServer(e.server, name) {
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
	if OverHTTP(recorded) {
		words = func(s string) []string { return strings.Split(strings.TrimSuffix(s, "/"), "/") }
	}
	return slices.EqualFunc(words(recorded), words(name), func(a, b string) bool {
		return a == b || strings.Contains(a, trace.Placeholder) || (isFolder(a) && isFolder(b))
	})
}

var programEndings = []string{".py", ".js", ".mjs", ".cjs", ".ts", ".jar", ".rb", ".sh", ".dll"}

func isFolder(word string) bool {
	return strings.HasPrefix(word, Elided) && !slices.Contains(programEndings, path.Ext(word))
}
