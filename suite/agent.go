package suite

import (
	"cmp"
	"net/http"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/net/http/httpguts"

	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// agentKeys is an agent as written, before a candidate is laid over it.
type agentKeys struct {
	Agent
	node   *yaml.Node
	env    []named[string]
	params []named[trace.JSON]
}

func agent() shape[agentKeys] {
	return mapping("an agent", func(a *agentKeys) []field {
		return []field{
			bind("command", &a.Command, command(), "The program to start for each take, as a list of words or a line."),
			bind("build", &a.Build, command(), "Runs once before the takes, with the network open."),
			bind("env", &a.env, namedBy("variable name", anyText()), "Variables to add to the command's environment."),
			bind("server", &a.Server, pointer(server()), "For a command that is an HTTP server: how to talk to it."),
			bind("prompt", &a.Prompt, filePath(), "A file of instructions. Retake runs the tool loop itself."),
			bind("tools", &a.Tools, filePath(), "A file of tool definitions for the prompt. The default is each trace's own."),
			bind("model", &a.Model, text(), "The model for the prompt. The default is each trace's own."),
			bind("protocol", &a.Protocol, protocol(), "The API that the model speaks."),
			bind("params", &a.params, namedBy("parameter name", anyValue()), "Request parameters to set for the prompt; null removes one."),
		}
	}, func(r *reader, n *yaml.Node, a *agentKeys) {
		a.node = n
		for _, variable := range a.env {
			if strings.ContainsAny(variable.key.Value, "=\x00") {
				r.errorf(variable.key, "%s cannot be the name of a variable; write NAME: value", quote(variable.key.Value))
			}
		}
	})
}

func protocol() shape[string] { return choice(wire.Names()...) }

func server() shape[Server] {
	method := scalar("an HTTP method, such as POST", aString, func(s string) (string, bool) { return strings.ToUpper(s), isMethod(s) })
	header := then(namedBy("header name", anyText()), func(r *reader, _ *yaml.Node, list []named[string]) map[string]string {
		out := map[string]string{}
		for _, h := range list {
			if out[h.key.Value] = h.value; !httpguts.ValidHeaderFieldName(h.key.Value) || !httpguts.ValidHeaderFieldValue(h.value) {
				r.errorf(h.key, "%s: %s is not a valid HTTP header", quote(h.key.Value), quote(h.value))
			}
		}
		return out
	})
	request := mapping(`"request"`, func(s *Server) []field {
		return []field{
			bind("method", &s.Method, method, "The default is POST."),
			bind("path", &s.Path, urlPath(), "The default is /."),
			bind("headers", &s.Headers, header, "Headers to send."),
			bind("body", &s.Body, anyValue(), "Data, sent as JSON, or text. {input} stands for the turn, and {session} for an id that a take's turns share. The default is the turn as text."),
		}
	}, nil)
	type keys struct {
		Server
		port  int
		ready string
	}
	return then(mapping(`"server"`, func(k *keys) []field {
		return []field{
			bind("port", &k.port, whole(1, 65535), "The port that the server listens on. By default Retake picks one, and gives it as PORT and for {port}."),
			bind("ready", &k.ready, urlPath(), "A path that answers below 500 once the server is up. By default an open port is enough."),
			bind("request", &k.Server, request, "The request that carries one user turn."),
		}
	}, nil), func(_ *reader, _ *yaml.Node, k keys) Server {
		s := k.Server
		s.Port, s.Ready, s.Method, s.Path = k.port, k.ready, cmp.Or(s.Method, http.MethodPost), cmp.Or(s.Path, "/")
		if s.Body == nil && s.Method != http.MethodGet && !strings.Contains(s.Path, "{input}") {
			s.Body = trace.String("{input}")
		}
		return s
	})
}

func isMethod(s string) bool {
	return s != "" && strings.Trim(strings.ToUpper(s), "ABCDEFGHIJKLMNOPQRSTUVWXYZ") == ""
}

// agentOver lays a over base, and refuses keys that would have no effect on the result.
func (r *reader) agentOver(base, a agentKeys) Agent {
	if a.node == nil {
		return Agent{}
	}
	if a.Command != nil && base.Command == nil || a.Prompt != "" && base.Command != nil {
		base = agentKeys{Agent: Agent{Build: base.Build}, env: base.env} // the other kind of candidate
	}
	out := Agent{
		Line: a.node.Line, Command: a.Command, Build: a.Build, Server: cmp.Or(a.Server, base.Server),
		Prompt: cmp.Or(a.Prompt, base.Prompt), Tools: cmp.Or(a.Tools, base.Tools),
		Model: cmp.Or(a.Model, base.Model), Protocol: cmp.Or(a.Protocol, base.Protocol),
	}
	if out.Command == nil {
		out.Command = base.Command
	}
	if out.Build == nil {
		out.Build = base.Build
	}
	for _, variable := range overlay(base.env, a.env) {
		if out.Env == nil {
			out.Env = map[string]string{}
		}
		out.Env[variable.key.Value] = variable.value
	}
	var params []string
	for _, param := range overlay(base.params, a.params) {
		params = append(params, string(trace.String(param.key.Value))+":"+string(param.value))
	}
	if params != nil {
		out.Params = trace.JSON("{" + strings.Join(params, ",") + "}")
	}

	if out.Command != nil {
		for _, key := range keysOf(a.node, "prompt", "tools", "model", "protocol", "params") {
			r.errorf(key, `%q is for a prompt agent, and this one has a command, which chooses its own; pass it on through "env" or an argument`, key.Value)
		}
	} else if len(keysOf(a.node, "command")) == 0 && (base.node == nil || len(keysOf(base.node, "command")) == 0) {
		for _, key := range keysOf(a.node, "env", "server") {
			r.errorf(key, `%q has no effect without a command; add "command", or remove it`, key.Value)
		}
	}
	return out
}
