package environ

import (
	"encoding/base64"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/retake/retake/runner/internal/live"
	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// shortestRealKey is the length from which a secret is looked for in any variable.
// A shorter one, such as a local server's "none", may be there by chance.
const shortestRealKey = 16

// tokenVariables hold a token of the Actions job.
var tokenVariables = []string{
	"INPUT_GITHUB_TOKEN", "INPUT_GITHUB-TOKEN", "GITHUB_TOKEN", "GH_TOKEN",
	"ACTIONS_RUNTIME_TOKEN", "ACTIONS_ID_TOKEN_REQUEST_TOKEN",
}

// jobToken matches the form of a job's own token, which the action's input does not hold if it was given another.
var jobToken = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`ghs_[\w.-]{30,}`) })

// A secret is a value that an agent's programs must not have, with what they get in its place.
type secret struct{ value, dummy string }

// secretsIn lists the model keys, and in a job its tokens, the longest first.
func secretsIn(env Map, upstreams map[string]live.Upstream) []secret {
	var list []secret
	add := func(value, dummy string) {
		value = strings.TrimSpace(value)
		if value != "" {
			list = append(list, secret{value, dummy})
		}
	}
	for _, provider := range slices.Sorted(maps.Keys(upstreams)) {
		add(upstreams[provider].Key, live.DummyKey(provider))
	}
	for _, provider := range wire.Providers() { // a provider's second key is not in use, and no less secret
		for _, name := range slices.Concat(provider.KeyVars, provider.TokenVars) {
			add(env[name], live.DummyKey(provider.Name))
		}
	}
	if env.inJob() {
		tokens := jobToken().FindAllString(strings.Join(env.Pairs(), "\n"), -1)
		for _, name := range tokenVariables {
			tokens = append(tokens, strings.TrimSpace(env[name]))
		}
		for _, token := range slices.DeleteFunc(tokens, func(token string) bool { return token == "" }) {
			add(token, wire.DummyKey)
			add(base64.StdEncoding.EncodeToString([]byte("x-access-token:"+token)), wire.DummyKey) // as git sends it
		}
	}
	slices.SortStableFunc(list, func(a, b secret) int { return len(b.value) - len(a.value) })
	return list
}

// withoutSecrets returns a variable's value with a dummy for each secret, also for one inside a URL or a header.
func withoutSecrets(name, value string, secrets []secret) string {
	for _, s := range secrets {
		switch {
		case len(s.value) >= shortestRealKey:
			value = strings.ReplaceAll(value, s.value, s.dummy)
		case value == s.value && trace.SecretVariable(name):
			return s.dummy
		}
	}
	return value
}
