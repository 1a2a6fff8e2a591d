package action

import (
	"net/url"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/retake/retake/runner"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/wire"
)

// options resolves every setting, and reports all the bad ones at once. Flags may be nil.
func (a *app) options(flags *pflag.FlagSet, s *suite.Suite) (runner.Options, error) {
	set := a.settings(flags, s)
	o := runner.Options{
		Mode:        set.choice("model"),
		Isolation:   set.choice("isolation"),
		Jobs:        set.count("jobs"),
		Timeout:     set.duration("timeout"),
		MaxSteps:    set.count("max_steps"),
		MaxRequests: set.count("max_requests"),
		MaxTokens:   set.count("max_tokens"),
		MaxTakes:    set.count("max_takes"),
		MaxTime:     set.duration("max_time"),
		Explain:     set.enabled("explain"),
		Upstreams:   set.upstreams(),
		Environ:     a.environ,
	}
	return o, set.err()
}

// upstreams returns the providers that have a key or a base URL.
func (s *settings) upstreams() map[string]runner.Upstream {
	upstreams := map[string]runner.Upstream{}
	for _, provider := range wire.Providers() {
		var up runner.Upstream
		for _, name := range provider.KeyVars {
			if up.Key = strings.TrimSpace(s.app.getenv(name)); up.Key != "" {
				break
			}
		}
		var origin string
		if up.URL, origin = s.lookup(provider.Name+"_base_url", provider.URLVars...); up.URL != "" {
			if u, err := url.Parse(up.URL); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
				// The value is left out: it may be a key in the wrong variable.
				s.reject(origin, "not a base URL; use one that starts with http:// or https://")
			}
		}
		if up != (runner.Upstream{}) {
			upstreams[provider.Name] = up
		}
	}
	return upstreams
}

// ready resolves the settings, selects cases, and fetches their traces.
func (a *app) ready(cmd *cobra.Command, s *suite.Suite, names []string) (runner.Options, []*suite.Case, error) {
	o, err := a.options(cmd.Flags(), s)
	if err != nil {
		return o, nil, err
	}
	cases, err := s.Select(names)
	if err != nil {
		return o, nil, err
	}
	return o, cases, a.fetch(cmd.Context(), s, cases)
}
