package runner

import (
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/retake/retake/runner/internal/gateway"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// Redactor returns the redactor of a suite, which may be nil. It also knows the
// values of the variables whose names say that they are secrets.
func Redactor(s *suite.Suite, environ []string) *trace.Redactor {
	if s == nil {
		s = &suite.Suite{}
	}
	r := trace.NewRedactor(s.Redaction)
	learnSecrets(r, slices.Concat(environ, pairs(s.Agent.Env)))
	return r
}

func learnSecrets(r *trace.Redactor, environ []string) {
	for _, pair := range environ {
		name, value, _ := strings.Cut(pair, "=")
		if strings.Contains(strings.ToUpper(name), "HOOK") {
			learnAddress(r, value)
		}
		if secretName(name) && !plainWord(value) && !strings.HasPrefix(value, "/") && !strings.HasPrefix(value, wire.DummyKey) {
			r.Learn(value)
		}
	}
}

// learnAddress learns the generated parts of a webhook's URL, which is all that it takes to post there.
func learnAddress(r *trace.Redactor, address string) {
	const shortest = 20
	u, err := url.Parse(address)
	if err != nil || u.Host == "" {
		return
	}
	for part := range strings.FieldsFuncSeq(u.Path+"?"+u.RawQuery, func(c rune) bool { return strings.ContainsRune("/?&=@", c) }) {
		if len(part) >= shortest && (strings.ContainsAny(part, "0123456789") || part != strings.ToLower(part)) {
			r.Learn(part)
		}
	}
}

func secretName(name string) bool {
	name = strings.ToUpper(name)
	return slices.ContainsFunc([]string{"_KEY", "APIKEY", "TOKEN", "SECRET", "PASSWORD", "PASSWD", "_PAT"}, func(ending string) bool {
		return strings.HasSuffix(name, ending)
	})
}

// plainWord tells a stand-in such as "postgres" or "placeholder", which would
// be redacted from ordinary text, from a secret.
func plainWord(value string) bool {
	return len(value) < 16 && strings.Trim(value, "abcdefghijklmnopqrstuvwxyz") == ""
}

func pairs(env map[string]string) []string {
	var list []string
	for _, name := range slices.Sorted(maps.Keys(env)) {
		list = append(list, name+"="+env[name])
	}
	return list
}

// A shorter key, such as a local server's "none", may be another variable's value by chance.
const shortestRealKey = 16

// environment returns what a program of the agent's may have of Retake's own
// environment: no model key, and nothing that steers the Actions job.
func (st *studio) environment(agent suite.Agent) map[string]string {
	env := map[string]string{}
	for _, pair := range st.Environ {
		name, value, _ := strings.Cut(pair, "=")
		if name == "" || jobVariable(name) && slices.Contains(st.Environ, "GITHUB_ACTIONS=true") || strings.HasPrefix(name, "INPUT_GITHUB") {
			continue
		}
		for _, provider := range slices.Sorted(maps.Keys(st.Upstreams)) {
			if value == st.Upstreams[provider].Key && value != "" && (secretName(name) || len(value) >= shortestRealKey) {
				value = gateway.DummyKey(provider)
			}
		}
		env[name] = value
	}
	for _, name := range []string{"GITHUB_OUTPUT", "GITHUB_ENV", "GITHUB_PATH", "GITHUB_STATE", "GITHUB_STEP_SUMMARY"} {
		delete(env, name)
	}
	maps.Copy(env, agent.Env)
	return env
}

func jobVariable(name string) bool {
	return strings.HasPrefix(name, "INPUT_") || strings.HasPrefix(name, "ACTIONS_")
}

// redirect points every client at the gateway, with a dummy key for each provider.
func redirect(env map[string]string, base string) {
	for name, value := range wire.AgentEnv(base) {
		if env[name] = value; value == "" {
			delete(env, name)
		}
	}
	for _, provider := range wire.Providers() {
		for _, name := range provider.KeyVars {
			if env[name] == wire.DummyKey {
				env[name] = gateway.DummyKey(provider.Name)
			}
		}
	}
	env[gatewayVariable] = base
}
