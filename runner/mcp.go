package runner

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/retake/retake/runner/internal/gateway"
	"github.com/retake/retake/runner/internal/sandbox"
	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

const (
	gatewayVariable = "RETAKE_GATEWAY"
	// gatewayFolder starts the name of an entry of the agent's PATH, where no
	// folder is, that spells the gateway's URL. MCP clients strip the rest of the environment.
	gatewayFolder = "retake-gateway-"
)

// shimFolder returns a folder in which this program is called retake, so that
// an agent starts the same version whether or not one is installed.
func (st *studio) shimFolder() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp("", "retake-bin-")
	if err != nil {
		return "", err
	}
	st.cleanups = append(st.cleanups, func() { _ = os.RemoveAll(dir) })
	link := filepath.Join(dir, "retake")
	if strings.EqualFold(filepath.Ext(self), ".exe") {
		link += ".exe"
	}
	if os.Symlink(self, link) != nil && os.Link(self, link) != nil {
		return filepath.Dir(self), nil
	}
	return filepath.Abs(dir)
}

// offerShim lets "retake mcp" be found, and find the gateway, with nothing but PATH.
func offerShim(env map[string]string, folder string) {
	name := pathVariable(env)
	entries := slices.DeleteFunc(filepath.SplitList(env[name]), func(entry string) bool { return gatewayIn(entry) != "" })
	entries = append(slices.Insert(entries, 0, folder), filepath.Join(folder, gatewayFolder+hex.EncodeToString([]byte(env[gatewayVariable]))))
	env[name] = strings.Join(entries, string(filepath.ListSeparator))
}

// Windows spells it Path.
func pathVariable(env map[string]string) string {
	if _, set := env["PATH"]; !set && env["Path"] != "" {
		return "Path"
	}
	return "PATH"
}

func gatewayIn(entry string) string {
	spelled, ok := strings.CutPrefix(filepath.Base(entry), gatewayFolder)
	if address, err := hex.DecodeString(spelled); ok && err == nil {
		return string(address)
	}
	return ""
}

func environMap(environ []string) map[string]string {
	env := map[string]string{}
	for _, pair := range environ {
		if name, value, _ := strings.Cut(pair, "="); name != "" {
			env[name] = value
		}
	}
	return env
}

// startServer starts an MCP server for a recording. Retake reads only what
// it sends to a model provider, to put the real key in place of the dummy.
func (st *studio) startServer(ctx context.Context, session *gateway.Session, server gateway.Server) (*sandbox.Process, error) {
	stage, err := st.stage()
	if err != nil {
		return nil, err
	}
	env, own := environMap(server.Env), environMap(st.Environ)
	learnSecrets(session.Redactor, server.Env)
	dummy := slices.ContainsFunc(server.Env, func(pair string) bool { return strings.Contains(pair, wire.DummyKey) })
	// Where Retake itself needs a proxy, the server's requests must go out through Retake's transport.
	proxied := cmp.Or(own["HTTPS_PROXY"], own["https_proxy"], own["HTTP_PROXY"], own["http_proxy"]) != ""
	prefix := "/" + rand.Text()
	return sandbox.Start(ctx, sandbox.Spec{
		Argv: server.Argv, Dir: server.Dir, Stdin: server.Stdin, Stdout: server.Stdout, Stderr: server.Stderr,
		Seal: dummy && stage.traffic == trace.TrafficSealed, CA: stage.ca, Keepers: &stage.keepers, Open: true,
		Gateway: session.Unrecorded(prefix), Traffic: session.Unrecorded(prefix),
		Allow: func(host string, _ int) bool { return !proxied && wire.ProviderAt(host) == nil },
		Env: func(base string) []string {
			taken, _ := findGateway(env)
			for name, value := range env {
				if taken != "" {
					env[name] = strings.ReplaceAll(value, taken, base+prefix)
				}
			}
			for name, value := range wire.AgentEnv(base + prefix) {
				if dummy && env[name] == "" && strings.HasPrefix(value, base) {
					env[name] = value
				}
			}
			env[gatewayVariable] = base + prefix
			offerShim(env, stage.shim)
			delete(env, gatewayVariable) // a wrapper in the server is to do nothing
			return pairs(env)
		},
	})
}
