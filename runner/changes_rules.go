package runner

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

// gained returns what is in new and not in old, as text.
func gained[T any](old, new []T, text func(T) string) (list []string) {
	for _, item := range new {
		if !slices.ContainsFunc(old, func(had T) bool { return text(had) == text(item) }) {
			list = append(list, text(item))
		}
	}
	return list
}

func itself(s string) string { return s }

// settings lists the ways in which a case asks less than it did.
func (r *review) settings(old, c *suite.Case) {
	loosened := func(is bool, format string, args ...any) {
		if is {
			r.add("loosened", c.Name, format, args...)
		}
	}
	strictness := []suite.Compare{suite.CompareExpect, suite.CompareWrites, suite.CompareExact}
	loosened(old.Kind == suite.Baseline && c.Kind == suite.Failure, "It was a baseline and is now a captured failure.")
	loosened(old.Fixed != "" && c.Fixed == "" && c.Kind == suite.Failure, "Its accepted fix is gone, so it no longer gates.")
	loosened(old.Required && !c.Required && c.Kind == suite.Failure && c.Fixed == "", "It is no longer required.")
	loosened(slices.Index(strictness, c.Compare) < slices.Index(strictness, old.Compare), "It is compared by %s, not by %s.", c.Compare, old.Compare)
	loosened(c.Takes < old.Takes, "Its least number of takes fell from %d to %d.", old.Takes, max(c.Takes, 1))
	loosened(c.PassRate < old.PassRate && c.PassRate == 0, "Its pass rate of %v is gone.", old.PassRate)
	loosened(c.PassRate > 0 && c.PassRate < cmp.Or(old.PassRate, 1), "It now passes at a rate of %v.", c.PassRate)
	for _, e := range gained(c.Expect, old.Expect, suite.Expectation.String) {
		if instead := gained(old.Expect, c.Expect, suite.Expectation.String); instead != nil {
			loosened(true, `It no longer expects "%s", and now expects "%s".`, e, strings.Join(instead, `" and "`))
		} else {
			loosened(true, `It no longer expects "%s".`, e)
		}
	}
	stub := func(s suite.Stub) string { return fmt.Sprintf("%s with %s", s.String(), s.Result.Content) }
	for _, s := range gained(old.Stubs, c.Stubs, stub) {
		loosened(true, "A stub now answers %s.", s)
	}
}

// rules lists the edits to the rest of the manifest that can hide a difference.
func (r *review) rules() {
	old, now := r.old, r.new
	each := func(format string, items []string) {
		for _, item := range items {
			r.add("loosened", "", format, item)
		}
	}
	changed := func(what string, before, after any) {
		show := func(v any) string { return cmp.Or(strings.TrimPrefix(fmt.Sprint(v), "<nil>"), "unset") }
		if show(before) != show(after) {
			r.add("loosened", "", "%s changed from %s to %s.", what, show(before), show(after))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(now.Rules.Tools)) {
		r.tool(name, old.Rules.Tools[name], now.Rules.Tools[name])
	}
	// The first rule that matches applies, so any edit to the list can loosen it.
	service := func(s trace.ServiceRule) string {
		return strings.TrimSpace(fmt.Sprintf("%s %s%s (effect: %s, ignore: %v, nearest: %v)", s.Method, s.Host, s.Path, cmp.Or(s.Effect, "unset"), s.Ignore, s.Nearest))
	}
	each("A service rule is new or edited: %s.", gained(old.Rules.Services, now.Rules.Services, service))
	each("A service rule is gone or edited: %s.", gained(now.Rules.Services, old.Rules.Services, service))
	each("Text that matches %s no longer counts as a change.", gained(old.Masks, now.Masks, (*regexp.Regexp).String))
	each("A replay may now really reach %s.", gained(old.Allow, now.Allow, itself))
	each("Text that matches %s is now redacted.", gained(old.Redaction.Patterns, now.Redaction.Patterns, (*regexp.Regexp).String))
	each("The field %s is now redacted.", gained(old.Redaction.Fields, now.Redaction.Fields, itself))
	each("The field %s is no longer redacted.", gained(old.Redaction.Keep, now.Redaction.Keep, itself))
	if now.AllowDrift && !old.AllowDrift {
		r.add("loosened", "", "Another revision of the model may now answer.")
	}
	pattern := func(re *regexp.Regexp) string { return cmp.Or(re, &regexp.Regexp{}).String() }
	changed("tool_errors", pattern(old.Rules.Errors), pattern(now.Rules.Errors))
	changed("The judge", old.Judge.Model, now.Judge.Model)
	changed("The folder of saved answers", old.Answers, now.Answers)
	changed("The base's setup command", strings.Join(old.BaseSetup, " "), strings.Join(now.BaseSetup, " "))
	// The gate is only worth something if it runs what will ship.
	changed("The agent's command", strings.Join(old.Agent.Command, " "), strings.Join(now.Agent.Command, " "))
	changed("The agent's build command", strings.Join(old.Agent.Build, " "), strings.Join(now.Agent.Build, " "))
	changed("The agent's prompt file", old.Agent.Prompt, now.Agent.Prompt)
	changed("The agent's tools file", old.Agent.Tools, now.Agent.Tools)
	each("The agent's variable %s is new or edited.", variables(gained(pairs(old.Agent.Env), pairs(now.Agent.Env), itself)))
	settings := maps.Clone(old.Settings)
	if settings == nil {
		settings = map[string]any{}
	}
	maps.Copy(settings, now.Settings)
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		if name != "jobs" && name != "explain" {
			changed("The setting "+name, old.Settings[name], now.Settings[name])
		}
	}
}

func variables(pairs []string) []string {
	for i, pair := range pairs {
		pairs[i], _, _ = strings.Cut(pair, "=")
	}
	return pairs
}

func (r *review) tool(name string, old, now trace.ToolRule) {
	loosened := func(is bool, format string, args ...any) {
		if is {
			r.add("loosened", "", "The tool %s %s.", name, fmt.Sprintf(format, args...))
		}
	}
	weight := func(tools *trace.Rules) int {
		return slices.Index([]trace.Effect{trace.EffectNone, trace.EffectRead, trace.EffectWrite}, tools.Effect(name))
	}
	loosened(weight(&r.new.Rules) < weight(&r.old.Rules), "now has the effect %s, not %s", now.Effect, r.old.Rules.Effect(name))
	for _, argument := range gained(old.Ignore, now.Ignore, itself) {
		loosened(true, "now ignores its argument %s", argument)
	}
	loosened(now.Nearest && !old.Nearest, "now gets the nearest recorded answer")
	loosened(now.Result == "recorded" && old.Result != now.Result, "now always gives the recorded result, whatever its code does")
	loosened(now.Result == "" && old.Result == "computed", "no longer gives the model its own result")
	loosened(now.Unsealed && !old.Unsealed, "may now run where the network is not sealed")
}
