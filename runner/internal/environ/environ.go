// Package environ builds the environments of an agent's programs, and finds the secrets in one.
package environ

import (
	"maps"
	"slices"
	"strings"

	"github.com/retake/retake/runner/internal/live"
	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// A Map is an environment, by variable.
type Map map[string]string

// Of reads a list of NAME=value pairs.
func Of(pairs []string) Map {
	env := Map{}
	for _, pair := range pairs {
		if name, value, _ := strings.Cut(pair, "="); name != "" {
			env[name] = value
		}
	}
	return env
}

// Pairs returns the environment as a sorted list of NAME=value pairs.
func (env Map) Pairs() []string {
	var list []string
	for _, name := range slices.Sorted(maps.Keys(env)) {
		list = append(list, name+"="+env[name])
	}
	return list
}

// PathName returns the name of the search path's variable, which Windows spells Path.
func (env Map) PathName() string {
	if _, set := env["PATH"]; !set && env["Path"] != "" {
		return "Path"
	}
	return "PATH"
}

// jobFiles are the variables through which a step steers its Actions job.
var jobFiles = []string{"GITHUB_OUTPUT", "GITHUB_ENV", "GITHUB_PATH", "GITHUB_STATE", "GITHUB_STEP_SUMMARY"}

// ForAgent returns what a program of the agent's may have of Retake's own environment: no model key, and nothing that
// steers the Actions job.
func ForAgent(own []string, upstreams map[string]live.Upstream) Map {
	env := Of(own)
	inJob := env["GITHUB_ACTIONS"] == "true"
	for name, value := range env {
		ofJob := inJob && (strings.HasPrefix(name, "INPUT_") || strings.HasPrefix(name, "ACTIONS_"))
		if ofJob || strings.HasPrefix(name, "INPUT_GITHUB") || slices.Contains(jobFiles, name) {
			delete(env, name)
		} else if provider := keyOwner(name, value, upstreams); provider != "" {
			env[name] = live.DummyKey(provider)
		}
	}
	return env
}

// keyOwner returns the provider whose key a variable holds, or "".
func keyOwner(name, value string, upstreams map[string]live.Upstream) string {
	// A shorter key, such as a local server's "none", may be another variable's value by chance.
	const shortestRealKey = 16
	if value == "" || (!trace.SecretVariable(name) && len(value) < shortestRealKey) {
		return ""
	}
	for _, provider := range slices.Sorted(maps.Keys(upstreams)) {
		if value == upstreams[provider].Key {
			return provider
		}
	}
	return ""
}

// LearnSecrets teaches a redactor the values of the variables that hold secrets. Retake's own dummies are none.
func LearnSecrets(r *trace.Redactor, pairs []string) {
	for _, pair := range pairs {
		if name, value, _ := strings.Cut(pair, "="); !strings.HasPrefix(value, wire.DummyKey) {
			r.LearnVariable(name, value)
		}
	}
}

// Redirect points every model client at the gateway's base URL, with a dummy key for each provider.
func (env Map) Redirect(base string) {
	for name, value := range wire.AgentEnv(base) {
		env[name] = value
		if value == "" {
			delete(env, name)
		}
	}
	for _, provider := range wire.Providers() {
		for _, name := range provider.KeyVars {
			if env[name] == wire.DummyKey {
				env[name] = live.DummyKey(provider.Name)
			}
		}
	}
}
