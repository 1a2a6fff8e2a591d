package suite

import (
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/retake/retake/suite/internal/wording"
	"github.com/retake/retake/suite/internal/yamlread"
	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// agentKeys is an agent as written, before a candidate is laid over it.
type agentKeys struct {
	Agent
	// node is nil if the manifest has no such agent, or the agent has an unknown key.
	node   *yaml.Node
	env    []yamlread.Named[string]
	params []yamlread.Named[trace.JSON]
}

func agentShape() yamlread.Shape[agentKeys] {
	return yamlread.Mapping("an agent", (*agentKeys).fields, checkAgent)
}

func (a *agentKeys) fields() []yamlread.Field {
	return []yamlread.Field{
		yamlread.Bind("command", &a.Command, commandShape(),
			"The program to start for each take, as a list of words or a line."),
		yamlread.Bind("build", &a.Build, commandShape(),
			"Runs once before the takes, with the network open."),
		yamlread.Bind("env", &a.env, yamlread.NamedBy("variable name", yamlread.AnyText()),
			"Variables to add to the command's environment."),
		yamlread.Bind("pass_env", &a.PassEnv, yamlread.List(yamlread.Text()),
			"Variables that the command, build and setup get even if they contain a model key or the job's token."),
		yamlread.Bind("server", &a.Server, yamlread.Pointer(serverShape()),
			"For a command that is an HTTP server: how to talk to it."),
		yamlread.Bind("stdin", &a.Stdin, yamlread.Pointer(yamlread.Bool()),
			"false keeps the user's text off stdin, for a command that would join it to its {input} argument."),
		yamlread.Bind("prompt", &a.Prompt, filePathShape(),
			"A file of instructions. Retake runs the tool loop itself."),
		yamlread.Bind("tools", &a.Tools, filePathShape(),
			"A file of tool definitions for the prompt. The default is each trace's own."),
		yamlread.Bind("model", &a.Model, yamlread.Text(),
			"The model for the prompt. The default is each trace's own."),
		yamlread.Bind("protocol", &a.Protocol, protocolShape(),
			"The API that the model speaks."),
		yamlread.Bind("provider", &a.Provider, providerShape(),
			"Whom the prompt asks. The default is whoever served each trace. "+
				"For a command: the cloud that Retake signs in to for it."),
		yamlread.Bind("params", &a.params, yamlread.NamedBy("parameter name", yamlread.AnyValue()),
			"Request parameters to set for the prompt; null removes one."),
	}
}

func checkAgent(r *yamlread.Reader, n *yaml.Node, a *agentKeys) {
	a.node = n
	for _, variable := range a.env {
		if name := variable.Key; strings.ContainsAny(name.Value, "=\x00") {
			r.Errorf(name, "%s cannot be the name of a variable; write NAME: value", wording.Quote(name.Value))
		}
	}
}

func protocolShape() yamlread.Shape[string] { return yamlread.Choice(wire.Names()...) }

func providerShape() yamlread.Shape[string] {
	var names []string
	for _, provider := range wire.Providers() {
		names = append(names, provider.Name)
	}
	return yamlread.Choice(names...)
}

// resolveAgent lays a over base, and refuses keys that would have no effect on the result.
func resolveAgent(r *yamlread.Reader, base, a agentKeys) Agent {
	if a.node == nil {
		return Agent{}
	}
	commandOverPrompt := a.Command != nil && base.Command == nil
	promptOverCommand := a.Prompt != "" && base.Command != nil
	if commandOverPrompt || promptOverCommand {
		base = agentKeys{Agent: Agent{Build: base.Build, PassEnv: base.PassEnv}, env: base.env}
	}
	out := a.over(base)

	// A command that is written but not valid has its own error, and needs no second one.
	commandIsWritten := yamlread.Has(a.node, "command") || yamlread.Has(base.node, "command")
	switch {
	case out.Command != nil:
		for _, key := range yamlread.KeysOf(a.node, "prompt", "tools", "model", "protocol", "params") {
			r.Errorf(key, `%q is for a prompt agent, and this one has a command, which chooses its own; `+
				`pass it on through "env" or an argument`, key.Value)
		}
		if provider := wire.ProviderNamed(out.Provider); provider != nil && !provider.Cloud() {
			for _, key := range yamlread.KeysOf(a.node, "provider") {
				r.Errorf(key, `a command chooses its own provider; for one, "provider" can only be bedrock or vertex`)
			}
		}
	case !commandIsWritten:
		for _, key := range yamlread.KeysOf(a.node, "env", "server", "stdin") {
			r.Errorf(key, `%q has no effect without a command; add "command", or remove it`, key.Value)
		}
	}
	return out
}

// over merges env and params key by key. Any other key of a replaces that of base.
func (a *agentKeys) over(base agentKeys) Agent {
	out := Agent{
		Line:     a.node.Line,
		Command:  a.Command,
		Build:    a.Build,
		PassEnv:  slices.Concat(base.PassEnv, a.PassEnv),
		Server:   cmp.Or(a.Server, base.Server),
		Stdin:    cmp.Or(a.Stdin, base.Stdin),
		Prompt:   cmp.Or(a.Prompt, base.Prompt),
		Tools:    cmp.Or(a.Tools, base.Tools),
		Model:    cmp.Or(a.Model, base.Model),
		Protocol: cmp.Or(a.Protocol, base.Protocol),
		Provider: cmp.Or(a.Provider, base.Provider),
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
		out.Env[variable.Key.Value] = variable.Value
	}
	var params []string
	for _, param := range overlay(base.params, a.params) {
		params = append(params, string(trace.String(param.Key.Value))+":"+string(param.Value))
	}
	if params != nil {
		out.Params = trace.JSON("{" + strings.Join(params, ",") + "}")
	}
	return out
}

// overlay returns base with each of top's members in place of its own.
func overlay[T any](base, top []yamlread.Named[T]) []yamlread.Named[T] {
	replaced := map[string]bool{}
	for _, m := range top {
		replaced[m.Key.Value] = true
	}
	kept := slices.DeleteFunc(slices.Clone(base), func(m yamlread.Named[T]) bool { return replaced[m.Key.Value] })
	return append(kept, top...)
}
