package audit

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// An inventory is what the suite's recordings show of the agent's tools.
type inventory struct {
	offered, called map[string]bool
	// described holds the tools with a schema.
	described map[string]bool
	arguments map[argument]bool
	// local holds the tools that ran in a recording with nothing to intercept, and that no workspace contains.
	local map[string]bool
	// unobserved holds the like from imports that have no traffic at all, where a tool may well have sent some.
	unobserved map[string]bool
	// intercepted holds the tools that some recording shows with a request or a wrapper.
	intercepted map[string]bool
	// incomplete says that some recording does not list its tools.
	incomplete bool
}

type argument struct{ tool, name string }

func newInventory() *inventory {
	return &inventory{
		offered:     map[string]bool{},
		called:      map[string]bool{},
		described:   map[string]bool{},
		arguments:   map[argument]bool{},
		local:       map[string]bool{},
		unobserved:  map[string]bool{},
		intercepted: map[string]bool{},
	}
}

func (inv *inventory) add(c *suite.Case, t *trace.Trace) {
	if slices.ContainsFunc(t.Lacks, func(gap trace.Gap) bool { return gap.What == trace.LacksTools }) {
		inv.incomplete = true
	}
	// A request or a wrapper inside a call is where a replay steps in.
	intercepted := map[int]bool{}
	for _, step := range t.Steps {
		if step.Call == nil {
			intercepted[step.Parent] = true
		}
	}
	var lastOffer trace.JSON
	for _, step := range t.Steps {
		switch {
		case step.Model != nil && !bytes.Equal(step.Model.Request.Tools, lastOffer):
			lastOffer = step.Model.Request.Tools
			inv.addOffer(step.Model)
		case step.Call != nil:
			call := step.Call
			inv.called[call.Tool] = true
			inv.addArguments(call.Tool, gjson.ParseBytes(call.Args))
			switch {
			case intercepted[step.N]:
				inv.intercepted[call.Tool] = true
			case call.Provider, call.Result == nil, c.Workspace != "":
			case t.Traffic == "":
				inv.unobserved[call.Tool] = true
			default:
				inv.local[call.Tool] = true
			}
		case step.RPC != nil:
			if name, _, ok := step.RPC.Tool(); ok {
				inv.called[name] = true
			}
		}
	}
}

// uncontained lists the tools whose code may act on this machine in a replay.
func (inv *inventory) uncontained() []string {
	tools := maps.Clone(inv.local)
	for tool := range inv.unobserved {
		if !inv.intercepted[tool] {
			tools[tool] = true
		}
	}
	return slices.Sorted(maps.Keys(tools))
}

func (inv *inventory) addOffer(m *trace.Model) {
	protocol, err := wire.Lookup(m.Protocol)
	if err != nil {
		return
	}
	for _, tool := range protocol.Tools(m.Request) {
		inv.offered[tool.Name] = true
		properties := gjson.GetBytes(tool.Schema, "properties")
		if properties.IsObject() {
			inv.described[tool.Name] = true
		}
		inv.addArguments(tool.Name, properties)
	}
}

func (inv *inventory) addArguments(tool string, object gjson.Result) {
	for name := range object.ForEach {
		inv.arguments[argument{tool, name.Str}] = true
	}
}

// neverMatches says why no call of a known tool can match the pattern, or returns "".
func (inv *inventory) neverMatches(pattern *suite.Pattern) string {
	byName := &suite.Pattern{Tool: pattern.Tool}
	tools := slices.Concat(slices.Collect(maps.Keys(inv.offered)), slices.Collect(maps.Keys(inv.called)))
	tools = slices.DeleteFunc(tools, func(tool string) bool { return !byName.Match(tool, nil) })
	switch {
	case len(tools) == 0 && inv.incomplete:
		return ""
	case len(tools) == 0:
		return "no recording offers or calls a tool of that name"
	}
	for key, value := range gjson.ParseBytes(pattern.Arguments()).ForEach {
		name := key.Str
		isOperator := strings.HasPrefix(name, "$")
		if name == "" || isOperator || value.Get("$absent").Bool() {
			continue
		}
		mayHaveIt := func(tool string) bool { return inv.arguments[argument{tool, name}] || !inv.described[tool] }
		if !slices.ContainsFunc(tools, mayHaveIt) {
			return fmt.Sprintf("the tool has no argument %q", name)
		}
	}
	return ""
}

// rename adds what is known of each renamed tool under its present name.
func (inv *inventory) rename(rules *trace.Rules) {
	for _, tools := range []map[string]bool{inv.offered, inv.called} {
		for tool := range maps.Clone(tools) {
			tools[rules.Name(tool)] = true
		}
	}
}

// checkExpectations finds expectations that cannot fail. It needs the tools of every recording.
func (a *audit) checkExpectations() {
	a.tools.rename(&a.suite.Rules)
	for _, c := range a.suite.Cases {
		for _, e := range c.Expect {
			if why := a.cannotFail(e); why != "" {
				a.advise(a.at(cmp.Or(e.Line, c.Line), "an expectation (%s) cannot fail: %s", e.String(), why),
					"correct it, or remove it")
			}
		}
	}
}

func (a *audit) cannotFail(e suite.Expectation) string {
	if e.Says != nil && e.Says.Find("") && e.Says.Find("any reply at all") {
		return "every reply matches it"
	}
	// A name with a space or a slash is that of a request, and the inventory holds only tools.
	if e.Never != nil && !strings.ContainsAny(e.Never.Tool, " /") {
		return a.tools.neverMatches(e.Never)
	}
	return ""
}

func (a *audit) checkToolCoverage() {
	known := maps.Clone(a.tools.offered)
	for name := range a.suite.Rules.Tools {
		known[name] = true
	}
	for _, name := range slices.Sorted(maps.Keys(known)) {
		if !a.tools.called[a.suite.Rules.Name(name)] && a.suite.Rules.Effect(name) != trace.EffectNone {
			a.advise("tools that no case exercises",
				"record a run that uses each; if one is gone or misspelled, correct the manifest's tools", name)
		}
	}
}

// checkSideEffects finds what a replay of a command would do for real.
func (a *audit) checkSideEffects() {
	s := a.suite
	if len(s.Agent.Command) == 0 {
		return
	}
	for _, name := range a.tools.uncontained() {
		if s.Rules.Effect(name) == trace.EffectWrite {
			a.advise("write tools whose code runs for real in a replay: "+
				"no recorded request stands in for what they do to files or a database",
				`set "workspace: ." for a private copy of the files, or wrap each; `+
					`if it only reads, give it "effect: read"`,
				name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Rules.Tools)) {
		if s.Rules.Tools[name].Unsealed {
			a.advise("tools that may run for real where the network is not sealed",
				`remove "unsealed: allow", and wrap the tool or run on Linux`, name)
		}
	}
	if len(s.Allow) > 0 {
		a.advise("services that a replay really reaches",
			`remove them from "allow" and record again, unless they are disposable`, s.Allow...)
	}
}
