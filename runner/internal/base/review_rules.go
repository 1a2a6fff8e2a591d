package base

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

// onlyIn returns the items of a that b lacks. Items are compared, and returned, as text.
func onlyIn[T any](a, b []T, text func(T) string) []string {
	var list []string
	for _, item := range a {
		if !slices.ContainsFunc(b, func(other T) bool { return text(other) == text(item) }) {
			list = append(list, text(item))
		}
	}
	return list
}

func itself(s string) string { return s }

func gateName(gate trace.Gate) string { return string(gate) }

// caseSettings lists the settings by which a case asks less than it did.
func (r *review) caseSettings(old, c *suite.Case) {
	loosened := func(format string, args ...any) { r.add(kindLoosened, c.Name, format, args...) }
	openFailure := c.Kind == suite.Failure && c.Fixed == ""
	if old.Kind == suite.Baseline && c.Kind == suite.Failure {
		loosened("It was a baseline and is now a captured failure.")
	}
	if openFailure && old.Fixed != "" {
		loosened("Its accepted fix is gone, so it no longer gates.")
	}
	if openFailure && old.Required && !c.Required {
		loosened("It is no longer required.")
	}
	strictness := []suite.Compare{suite.CompareExpect, suite.CompareWrites, suite.CompareExact}
	if slices.Index(strictness, c.Compare) < slices.Index(strictness, old.Compare) {
		loosened("It is compared by %s, not by %s.", c.Compare, old.Compare)
	}
	r.caseWorkspace(old, c)
	if c.Takes < old.Takes {
		loosened("Its least number of takes fell from %d to %d.", old.Takes, max(c.Takes, 1))
	}
	if c.PassRate == 0 && old.PassRate > 0 {
		loosened("Its pass rate of %v is gone.", old.PassRate)
	}
	if c.PassRate > 0 && c.PassRate < cmp.Or(old.PassRate, 1) {
		loosened("It now passes at a rate of %v.", c.PassRate)
	}
	// A gate that the whole suite skips is listed once, with the rules.
	for _, gate := range onlyIn(c.Skip, slices.Concat(old.Skip, r.new.Rules.Skip), gateName) {
		loosened("It now skips the gate %s.", gate)
	}
}

// expectations lists the expectations that a case has lost, and the stubs that it has gained.
func (r *review) expectations(old, c *suite.Case) {
	instead := ""
	if added := onlyIn(c.Expect, old.Expect, suite.Expectation.String); added != nil {
		instead = fmt.Sprintf(`, and now expects "%s"`, strings.Join(added, `" and "`))
	}
	for _, lost := range onlyIn(old.Expect, c.Expect, suite.Expectation.String) {
		r.add(kindLoosened, c.Name, `It no longer expects "%s"%s.`, lost, instead)
	}
	describe := func(s suite.Stub) string { return fmt.Sprintf("%s with %s", s.String(), s.Result.Content) }
	for _, stub := range onlyIn(c.Stubs, old.Stubs, describe) {
		r.add(kindLoosened, c.Name, "A stub now answers %s.", stub)
	}
}

// rules lists the edits to the rest of the manifest that can hide a difference.
func (r *review) rules() {
	for _, name := range slices.Sorted(maps.Keys(r.new.Rules.Tools)) {
		r.tool(name)
	}
	// The first rule that matches applies, so any edit to the list can loosen it.
	r.each("A service rule is new or edited: %s.", onlyIn(r.new.Rules.Services, r.old.Rules.Services, serviceText))
	r.each("A service rule is gone or edited: %s.", onlyIn(r.old.Rules.Services, r.new.Rules.Services, serviceText))
	r.each("Text that matches %s no longer counts as a change.", onlyIn(r.new.Masks, r.old.Masks, patternText))
	r.each("A replay may now really reach %s.", onlyIn(r.new.Allow, r.old.Allow, itself))
	r.each("The suite now skips the gate %s.", onlyIn(r.new.Rules.Skip, r.old.Rules.Skip, gateName))
	r.limits()
	r.redaction()
	if r.new.AllowDrift && !r.old.AllowDrift {
		r.add(kindLoosened, "", "Another revision of the model may now answer.")
	}
	r.value("tool_errors", patternText(r.old.Rules.Errors), patternText(r.new.Rules.Errors))
	r.value("The judge", r.old.Judge.Model, r.new.Judge.Model)
	r.value("The folder of saved answers", r.old.Answers, r.new.Answers)
	r.value("The base's setup command", strings.Join(r.old.BaseSetup, " "), strings.Join(r.new.BaseSetup, " "))
	r.agent()
	r.workspaces()
	r.settings()
}

func serviceText(s trace.ServiceRule) string {
	masks := ""
	if len(s.Masks) > 0 {
		masks = fmt.Sprintf(", mask: %v", s.Masks)
	}
	return strings.TrimSpace(fmt.Sprintf("%s %s%s (effect: %s, ignore: %v%s, nearest: %v)",
		s.Method, s.Host, s.Path, cmp.Or(s.Effect, "unset"), s.Ignore, masks, s.Nearest))
}

func patternText(pattern *regexp.Regexp) string {
	if pattern == nil {
		return ""
	}
	return pattern.String()
}

// each lists one change for each item.
func (r *review) each(format string, items []string) {
	for _, item := range items {
		r.add(kindLoosened, "", format, item)
	}
}

// value lists a change if the two values differ.
func (r *review) value(what string, before, after any) {
	show := func(v any) string {
		if v == nil || v == "" {
			return "unset"
		}
		return fmt.Sprint(v)
	}
	if show(before) != show(after) {
		r.add(kindLoosened, "", "%s changed from %s to %s.", what, show(before), show(after))
	}
}

func (r *review) limits() {
	if r.new.MinJudged < r.old.MinJudged {
		r.value("min_judged", r.old.MinJudged, r.new.MinJudged)
	}
	switch {
	case r.old.MaxGrowth == 0:
	case r.new.MaxGrowth == 0:
		r.value("max_growth", r.old.MaxGrowth, nil)
	case r.new.MaxGrowth > r.old.MaxGrowth:
		r.value("max_growth", r.old.MaxGrowth, r.new.MaxGrowth)
	}
}

func (r *review) redaction() {
	old := r.old.Redaction
	now := r.new.Redaction
	r.each("Text that matches %s is now redacted.", onlyIn(now.Patterns, old.Patterns, patternText))
	r.each("The field %s is now redacted.", onlyIn(now.Fields, old.Fields, itself))
	r.each("The field %s is no longer redacted.", onlyIn(now.Keep, old.Keep, itself))
}

// agent lists edits to how the agent is started. The gate is only worth something if it runs what will ship.
func (r *review) agent() {
	old := r.old.Agent
	now := r.new.Agent
	r.value("The agent's command", strings.Join(old.Command, " "), strings.Join(now.Command, " "))
	r.value("The agent's build command", strings.Join(old.Build, " "), strings.Join(now.Build, " "))
	r.each("The agent now gets the variable %s, even if it holds a secret.", onlyIn(now.PassEnv, old.PassEnv, itself))
	r.value("The agent's prompt file", old.Prompt, now.Prompt)
	r.value("The agent's tools file", old.Tools, now.Tools)
	for _, assignment := range onlyIn(assignments(now.Env), assignments(old.Env), itself) {
		name, _, _ := strings.Cut(assignment, "=")
		r.add(kindLoosened, "", "The agent's variable %s is new or edited.", name)
	}
}

// harmlessSettings cannot change a verdict.
var harmlessSettings = []string{"jobs", "explain"}

func (r *review) settings() {
	either := map[string]any{}
	maps.Copy(either, r.old.Settings)
	maps.Copy(either, r.new.Settings)
	for _, name := range slices.Sorted(maps.Keys(either)) {
		if !slices.Contains(harmlessSettings, name) {
			r.value("The setting "+name, r.old.Settings[name], r.new.Settings[name])
		}
	}
}

func (r *review) tool(name string) {
	old := r.old.Rules.Tools[name]
	now := r.new.Rules.Tools[name]
	loosened := func(format string, args ...any) {
		r.add(kindLoosened, "", "The tool %s %s.", name, fmt.Sprintf(format, args...))
	}
	weights := []trace.Effect{trace.EffectNone, trace.EffectRead, trace.EffectFiles, trace.EffectWrite}
	oldEffect := r.old.Rules.Effect(name)
	if slices.Index(weights, r.new.Rules.Effect(name)) < slices.Index(weights, oldEffect) {
		loosened("now has the effect %s, not %s", now.Effect, oldEffect)
	}
	for _, argument := range onlyIn(now.Ignore, old.Ignore, itself) {
		loosened("now ignores its argument %s", argument)
	}
	for _, mask := range onlyIn(now.Masks, old.Masks, patternText) {
		loosened("now ignores text that matches %s in what it sends", mask)
	}
	for _, argument := range onlyIn(now.Text, old.Text, itself) {
		loosened("now has its argument %s compared as prose", argument)
	}
	for _, gate := range onlyIn(now.Skip, old.Skip, gateName) {
		loosened("now skips the gate %s", gate)
	}
	if now.Was != "" && now.Was != old.Was {
		loosened("now stands for the recorded %s", now.Was)
	}
	if now.Nearest && !old.Nearest {
		loosened("now gets the nearest recorded answer")
	}
	if now.Result == "recorded" && old.Result != "recorded" {
		loosened("now always gives the recorded result, whatever its code does")
	}
	if now.Result == "" && old.Result == "computed" {
		loosened("no longer gives the model its own result")
	}
	if now.Unsealed && !old.Unsealed {
		loosened("may now run where the network is not sealed")
	}
}
