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

func (env Map) inJob() bool { return env["GITHUB_ACTIONS"] == "true" }

// ForAgent returns what a program of the agent's may have of Retake's own environment: no model key and no token of
// the Actions job, whichever variable holds it, and nothing that steers that job.
func ForAgent(own []string, upstreams map[string]live.Upstream) Map {
	env := Of(own)
	inJob := env.inJob()
	secrets := secretsIn(env, upstreams)
	for name, value := range env {
		ofJob := inJob && (strings.HasPrefix(name, "INPUT_") || strings.HasPrefix(name, "ACTIONS_"))
		if ofJob || strings.HasPrefix(name, "INPUT_GITHUB") || slices.Contains(jobFiles, name) {
			delete(env, name)
		} else {
			env[name] = withoutSecrets(name, value, secrets)
		}
	}
	env.pin()
	return env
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
	before := maps.Clone(env)
	for name, value := range wire.AgentEnv(base) {
		env[name] = value
		if value == "" {
			delete(env, name)
		}
	}
	for _, provider := range wire.Providers() {
		for _, name := range provider.TokenVars {
			if before[name] != "" { // an agent that signs in with a token must find one
				env[name] = live.DummyKey(provider.Name)
			}
		}
		for _, name := range provider.KeyVars {
			if env[name] == wire.DummyKey {
				env[name] = live.DummyKey(provider.Name)
			}
		}
	}
}
