// Package settings resolves the flat settings of a run. A flag or an input of
// the action comes first, then RETAKE_*, and then the manifest.
package settings

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// A Setting is a key of the manifest, a RETAKE_* variable and, with "-" for "_", a flag.
type Setting struct {
	Key   string
	usage string
	// choices holds the valid values, if there is a list of them. The first is the default.
	choices  []string
	isSwitch bool
}

// All lists the flat settings.
var All = []Setting{
	{Key: "explain", usage: "find which part of the change caused each regression", isSwitch: true},
	{
		Key:     "isolation",
		usage:   "the `MODE` of the agent's network seal: auto (default), required or off",
		choices: []string{"auto", "required", "off"},
	},
	{Key: "jobs", usage: "run `N` cases at once"},
	{Key: "max_requests", usage: "make at most `N` live model requests"},
	{Key: "max_steps", usage: "end a take after `N` model requests"},
	{Key: "max_takes", usage: "sample a case at most `N` times"},
	{Key: "max_time", usage: "end the run after this `DURATION`, such as 10m"},
	{Key: "max_tokens", usage: "spend at most `N` live tokens"},
	{
		Key:     "model",
		usage:   "the `MODE` of the model: auto (default), recorded or live",
		choices: []string{"auto", "recorded", "live"},
	},
	{Key: "timeout", usage: "end a take after this `DURATION`, such as 90s (default 2m)"},
}

// FlagName returns the name of a setting's flag, which is also that of the action's input.
func FlagName(key string) string { return strings.ReplaceAll(key, "_", "-") }

func variableName(key string) string { return "RETAKE_" + strings.ToUpper(key) }

// AddFlags gives cmd the flags of the named settings, or of all. They are text,
// so that a value is checked in one place wherever it came from.
func AddFlags(cmd *cobra.Command, keys ...string) {
	for _, s := range All {
		if len(keys) > 0 && !slices.Contains(keys, s.Key) {
			continue
		}
		name := FlagName(s.Key)
		if s.isSwitch {
			cmd.Flags().Bool(name, false, s.usage)
		} else {
			cmd.Flags().String(name, "", s.usage)
		}
		if s.choices != nil {
			complete := cobra.FixedCompletions(s.choices, cobra.ShellCompDirectiveNoFileComp)
			_ = cmd.RegisterFlagCompletionFunc(name, complete) // the flag exists
		}
	}
}

// Given holds the values that outrank the environment and the manifest.
type Given struct {
	// Flags is nil for a command that has none.
	Flags *pflag.FlagSet
	// Inputs holds the action's inputs that are not empty, by key.
	Inputs map[string]string
}
