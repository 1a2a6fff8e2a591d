package action

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/spf13/viper"

	"github.com/retake/retake/suite"
)

// settingTable lists the flat settings. Each is a key of the manifest, a
// RETAKE_* variable and, with "-" for "_", a flag.
var settingTable = []struct{ key, usage string }{
	{"explain", "find which part of the change caused each regression"},
	{"isolation", "the `MODE` of the agent's network seal: auto (default), required or off"},
	{"jobs", "run `N` cases at once"},
	{"max_requests", "make at most `N` live model requests"},
	{"max_steps", "end a take after `N` model requests"},
	{"max_takes", "sample a case at most `N` times"},
	{"max_time", "end the run after this `DURATION`, such as 10m"},
	{"max_tokens", "spend at most `N` live tokens"},
	{"model", "the `MODE` of the model: auto (default), recorded or live"},
	{"timeout", "end a take after this `DURATION`, such as 90s (default 2m)"},
}

// settingChoices holds the valid values of a setting; the first is the default.
var settingChoices = map[string][]string{
	"isolation": {"auto", "required", "off"},
	"model":     {"auto", "recorded", "live"},
}

func flagName(key string) string     { return strings.ReplaceAll(key, "_", "-") }
func variableName(key string) string { return "RETAKE_" + strings.ToUpper(key) }

// addSettingFlags adds the flags of the named settings, or of all. They are
// text, so that a value is checked in one place wherever it came from.
func addSettingFlags(flags *pflag.FlagSet, keys ...string) {
	for _, s := range settingTable {
		switch {
		case len(keys) > 0 && !slices.Contains(keys, s.key):
		case s.key == "explain":
			flags.Bool(s.key, false, s.usage)
		default:
			flags.String(flagName(s.key), "", s.usage)
		}
	}
}

// completeChoices makes the shell offer the values of cmd's settings.
func completeChoices(cmd *cobra.Command) {
	for key, values := range settingChoices {
		if cmd.Flags().Lookup(key) != nil {
			_ = cmd.RegisterFlagCompletionFunc(key, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
		}
	}
}

// An override is a setting's value from a source that ranks as a flag.
type override struct{ value, origin string }

// override gives a setting a value that beats RETAKE_* and the manifest, unless
// it is empty. An error about the value starts with origin, such as `input "jobs"`.
func (a *app) override(key, value, origin string) {
	if value == "" {
		return
	}
	if a.overrides == nil {
		a.overrides = map[string]override{}
	}
	a.overrides[key] = override{value, origin}
}

// settings resolves the flat settings: flag, then RETAKE_*, then manifest. Its
// getters return zero for what is unset or bad, and err reports all that was bad.
type settings struct {
	app      *app
	viper    *viper.Viper
	flags    *pflag.FlagSet
	manifest string
	bad      []error
}

// settings takes nil for either source that a command lacks.
func (a *app) settings(flags *pflag.FlagSet, s *suite.Suite) *settings {
	set := &settings{app: a, viper: viper.New(), flags: flags}
	if s != nil {
		set.manifest = s.Path
		for key, value := range s.Settings {
			set.viper.SetDefault(key, value)
		}
	}
	return set
}

func (s *settings) err() error { return errors.Join(s.bad...) }

// lookup returns a setting as text, and where that came from. The aliases are
// variables that rank between RETAKE_* and the manifest.
func (s *settings) lookup(key string, aliases ...string) (value, origin string) {
	variables := append([]string{variableName(key)}, aliases...)
	_ = s.viper.BindEnv(append([]string{key}, variables...)...)
	origin = s.manifest + ": " + key
	if i := slices.IndexFunc(variables, func(name string) bool { return s.app.getenv(name) != "" }); i >= 0 {
		origin = variables[i]
	}
	if o, ok := s.app.overrides[key]; ok {
		s.viper.Set(key, o.value)
		origin = o.origin
	} else if s.flags != nil && s.flags.Changed(flagName(key)) {
		_ = s.viper.BindPFlag(key, s.flags.Lookup(flagName(key)))
		origin = "--" + flagName(key)
	}
	return strings.TrimSpace(s.viper.GetString(key)), origin
}

func (s *settings) reject(origin, format string, args ...any) {
	s.bad = append(s.bad, fmt.Errorf("%s: %s", origin, fmt.Sprintf(format, args...)))
}

func (s *settings) choice(key string) string {
	valid := settingChoices[key]
	value, origin := s.lookup(key)
	if slices.Contains(valid, value) {
		return value
	}
	if value != "" {
		last := len(valid) - 1
		s.reject(origin, "unknown value %q; use %s or %s", value, strings.Join(valid[:last], ", "), valid[last])
	}
	return valid[0]
}

// count refuses 0, which a user means as "none" and the runner takes for "no limit".
func (s *settings) count(key string) int {
	value, origin := s.lookup(key)
	if value == "" {
		return 0
	}
	n, err := strconv.Atoi(value)
	if err != nil || n < 1 {
		s.reject(origin, "bad value %q; use a whole number, 1 or more", value)
		return 0
	}
	return n
}

func (s *settings) duration(key string) time.Duration {
	value, origin := s.lookup(key)
	if value == "" {
		return 0
	}
	d, err := time.ParseDuration(value)
	if err != nil || d <= 0 {
		s.reject(origin, "bad value %q; use a time with its unit, such as 90s or 10m", value)
		return 0
	}
	return d
}

func (s *settings) enabled(key string) bool {
	value, origin := s.lookup(key)
	on, err := strconv.ParseBool(value)
	if err != nil && value != "" {
		s.reject(origin, "bad value %q; use true or false", value)
	}
	return on
}
