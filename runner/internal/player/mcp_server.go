package player

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"strings"

	"github.com/retake/retake/runner/internal/environ"
	"github.com/retake/retake/runner/internal/gateway"
	"github.com/retake/retake/runner/internal/mcp"
	"github.com/retake/retake/runner/internal/sandbox"
	"github.com/retake/retake/suite/wire"
)

// startMCPServer starts an MCP server for a recording. Retake reads only what
// it sends to a model provider, to put the real key in place of the dummy.
func (p *Player) startMCPServer(
	ctx context.Context, a *Agent, forwarder *gateway.Forwarder, server mcp.Server,
) (*sandbox.Process, error) {
	environ.LearnSecrets(forwarder.Journal.Redactor, server.Env)
	own := environ.Of(p.Environ)
	// Where Retake itself needs a proxy, the server's requests must go out through Retake's transport.
	proxied := cmp.Or(own["HTTPS_PROXY"], own["https_proxy"], own["HTTP_PROXY"], own["http_proxy"]) != ""
	prefix := "/" + rand.Text()
	return p.startBeside(ctx, a, sandbox.Spec{
		Argv:    server.Argv,
		Dir:     server.Dir,
		Env:     func(base string) []string { return p.mcpServerEnv(server, base+prefix).Pairs() },
		Stdin:   server.Stdin,
		Stdout:  server.Stdout,
		Stderr:  server.Stderr,
		Seal:    hasDummyKey(server) && p.isolation.sealed(),
		CA:      p.isolation.ca,
		Keepers: &p.isolation.keepers,
		Open:    true,
		Gateway: forwarder.Unrecorded(prefix),
		Traffic: forwarder.Unrecorded(prefix),
		Allow:   func(host string, _ int) bool { return !proxied && wire.ProviderAt(host) == nil },
	})
}

func hasDummyKey(server mcp.Server) bool {
	return slices.ContainsFunc(server.Env, func(pair string) bool { return strings.Contains(pair, wire.DummyKey) })
}

// mcpServerEnv returns the environment that the agent gave its server, with the server's own gateway in place of the
// agent's.
func (p *Player) mcpServerEnv(server mcp.Server, base string) environ.Map {
	env := environ.Of(server.Env)
	if agentBase := mcp.FindGateway(env); agentBase != "" {
		for name, value := range env {
			env[name] = strings.ReplaceAll(value, agentBase, base)
		}
	}
	if hasDummyKey(server) {
		for name, value := range wire.AgentEnv(base) {
			if env[name] == "" && strings.HasPrefix(value, base) {
				env[name] = value
			}
		}
	}
	mcp.OfferShim(env, p.isolation.shim, base)
	delete(env, mcp.GatewayVariable) // a wrapper in the server is to do nothing
	return env
}
