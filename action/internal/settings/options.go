package settings

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/viper"

	"github.com/retake/retake/action/internal/term"
	"github.com/retake/retake/runner"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/wire"
)

// Options resolves every setting, and reports all the bad ones at once.
func Options(console *term.Console, given Given, s *suite.Suite) (runner.Options, error) {
	r := &resolver{getenv: console.Getenv, given: given, manifest: s.Path, viper: viper.New()}
	for key, value := range s.Settings {
		r.viper.SetDefault(key, value)
	}
	local := localKeys(console, s.Dir)
	environ := slices.Clip(console.Environ)
	for _, name := range slices.Sorted(maps.Keys(local)) {
		environ = append(environ, name+"="+local[name])
	}
	o := runner.Options{
		Mode:        r.choice("model"),
		Isolation:   r.choice("isolation"),
		Jobs:        r.count("jobs"),
		Timeout:     r.duration("timeout"),
		MaxSteps:    r.count("max_steps"),
		MaxRequests: r.count("max_requests"),
		MaxTokens:   r.count("max_tokens"),
		MaxTakes:    r.count("max_takes"),
		MaxTime:     r.duration("max_time"),
		Explain:     r.enabled("explain"),
		Upstreams:   r.upstreams(local),
		Environ:     environ,
		DotEnv:      dotEnvPairs(s.Dir),
	}
	return o, errors.Join(r.bad...)
}

// A resolver's getters return zero for a setting that is unset or bad, and add each bad one to its list.
type resolver struct {
	getenv   func(string) string
	given    Given
	manifest string
	viper    *viper.Viper
	bad      []error
}

// lookup returns a setting as text, and where that came from. The aliases are
// variables that rank between RETAKE_* and the manifest.
func (r *resolver) lookup(key string, aliases ...string) (value, origin string) {
	variables := append([]string{variableName(key)}, aliases...)
	_ = r.viper.BindEnv(append([]string{key}, variables...)...) // it fails only without a key
	firstSet := slices.IndexFunc(variables, func(name string) bool { return r.getenv(name) != "" })
	flags := r.given.Flags
	switch name := FlagName(key); {
	case r.given.Inputs[key] != "":
		r.viper.Set(key, r.given.Inputs[key])
		origin = fmt.Sprintf("input %q", name)
	case flags != nil && flags.Changed(name):
		_ = r.viper.BindPFlag(key, flags.Lookup(name)) // it fails only without a flag
		origin = "--" + name
	case firstSet >= 0:
		origin = variables[firstSet]
	default:
		origin = r.manifest + ": " + key
	}
	return strings.TrimSpace(r.viper.GetString(key)), origin
}

func (r *resolver) reject(origin, format string, args ...any) {
	r.bad = append(r.bad, fmt.Errorf("%s: %s", origin, fmt.Sprintf(format, args...)))
}

func (r *resolver) choice(key string) string {
	valid := All[slices.IndexFunc(All, func(s Setting) bool { return s.Key == key })].choices
	value, origin := r.lookup(key)
	if slices.Contains(valid, value) {
		return value
	}
	if value != "" {
		last := len(valid) - 1
		r.reject(origin, "unknown value %q; use %s or %s", value, strings.Join(valid[:last], ", "), valid[last])
	}
	return valid[0]
}

// count refuses 0, which a user means as "none" and the runner takes for "no limit".
func (r *resolver) count(key string) int {
	value, origin := r.lookup(key)
	if value == "" {
		return 0
	}
	n, err := strconv.Atoi(value)
	if err != nil || n < 1 {
		r.reject(origin, "bad value %q; use a whole number, 1 or more", value)
		return 0
	}
	return n
}

func (r *resolver) duration(key string) time.Duration {
	value, origin := r.lookup(key)
	if value == "" {
		return 0
	}
	d, err := time.ParseDuration(value)
	if err != nil || d <= 0 {
		r.reject(origin, "bad value %q; use a time with its unit, such as 90s or 10m", value)
		return 0
	}
	return d
}

func (r *resolver) enabled(key string) bool {
	value, origin := r.lookup(key)
	on, err := strconv.ParseBool(value)
	if err != nil && value != "" {
		r.reject(origin, "bad value %q; use true or false", value)
	}
	return on
}

// upstreams returns the providers that have a key, a token or a base URL, in the environment or in local.
func (r *resolver) upstreams(local map[string]string) map[string]runner.Upstream {
	// first returns the first value among the variables that is not blank.
	first := func(names []string) string {
		for _, name := range names {
			if value := strings.TrimSpace(cmp.Or(r.getenv(name), local[name])); value != "" {
				return value
			}
		}
		return ""
	}
	upstreams := map[string]runner.Upstream{}
	for _, provider := range wire.Providers() {
		address, origin := r.lookup(provider.Name+"_base_url", provider.URLVars...)
		if address == "" {
			address = first(provider.URLVars)
			origin = ".env: " + provider.URLVars[0]
		}
		if address != "" && !isBaseURL(address) {
			// The value is left out: it may be a key in the wrong variable.
			r.reject(origin, "not a base URL; use one that starts with http:// or https://")
		}
		upstream := runner.Upstream{URL: address, Key: first(provider.KeyVars)}
		if token := first(provider.TokenVars); token != "" && upstream.Key == "" {
			upstream.Key = token
			upstream.Bearer = true
		}
		if upstream != (runner.Upstream{}) {
			upstreams[provider.Name] = upstream
		}
	}
	return upstreams
}

func isBaseURL(address string) bool {
	u, err := url.Parse(address)
	return err == nil && u.Host != "" && (u.Scheme == "http" || u.Scheme == "https")
}
