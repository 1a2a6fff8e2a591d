package runner

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

const auditRecordAgain = `record each again with "retake record NAME"`

func (a *audit) inspect(c *suite.Case) {
	for _, path := range slices.Compact([]string{c.Trace, c.Recording()}) {
		t, err := a.suite.Read(c, path)
		if err != nil {
			a.block(err.Error(), "")
			a.blind = true
			continue
		}
		a.secrets(path, t)
		a.collectTools(t)
		if path == c.Trace {
			a.gates(c, t)
		}
		if path == c.Recording() {
			a.responses(c, t)
			a.model(c, t)
		}
	}
}

// secrets finds what redaction by today's rules would still replace.
func (a *audit) secrets(path string, t *trace.Trace) {
	stored, errRead := trace.ReadText(a.suite.Abs(path), acceptLimit)
	redacted, errEncode := trace.Encode(t, a.redactor)
	mark := []byte(trace.Placeholder)
	if errRead == nil && errEncode == nil && bytes.Count(redacted, mark) > bytes.Count(stored, mark) {
		a.advise("traces that hold a secret, or data that the manifest redacts",
			"revoke a real secret, since git keeps it; then record or import each again, which redacts it", path)
	}
}

func (a *audit) collectTools(t *trace.Trace) {
	// A request or a wrapper inside a call is where a replay steps in.
	intercepted := map[int]bool{}
	for _, step := range t.Steps {
		if step.Call == nil {
			intercepted[step.Parent] = true
		}
	}
	a.blind = a.blind || slices.ContainsFunc(t.Lacks, func(g trace.Gap) bool { return g.What == trace.LacksTools })
	var last trace.JSON
	for _, step := range t.Steps {
		switch {
		case step.Model != nil && !bytes.Equal(step.Model.Request.Tools, last):
			last = step.Model.Request.Tools
			if protocol, err := wire.Lookup(step.Model.Protocol); err == nil {
				for _, tool := range protocol.Tools(step.Model.Request) {
					properties := gjson.GetBytes(tool.Schema, "properties")
					a.offered[tool.Name], a.described[tool.Name] = true, a.described[tool.Name] || properties.IsObject()
					a.collectArguments(tool.Name, properties)
				}
			}
		case step.Call != nil:
			a.called[step.Call.Tool] = true
			a.collectArguments(step.Call.Tool, gjson.ParseBytes(step.Call.Args))
			if !intercepted[step.N] && !step.Call.Provider && step.Call.Result != nil {
				a.local[step.Call.Tool] = true
			}
		case step.RPC != nil:
			if name, _, ok := step.RPC.Tool(); ok {
				a.called[name] = true
			}
		}
	}
}

func (a *audit) collectArguments(tool string, object gjson.Result) {
	for name := range object.ForEach {
		a.arguments[[2]string{tool, name.Str}] = true
	}
}

func (a *audit) responses(c *suite.Case, t *trace.Trace) {
	// A call with no result is no gap where it ends its conversation, as a final answer's does.
	lastAsked := map[int]int{}
	for _, step := range t.Steps {
		if step.Model != nil {
			lastAsked[step.Thread] = step.N
		}
	}
	var missing []string
	madeUp := false
	for _, step := range t.Steps {
		if call := step.Call; call != nil && !call.Provider {
			if t.Gap(trace.LacksResult, step.N) != nil || call.Result == nil && lastAsked[step.Thread] > step.N {
				missing = append(missing, fmt.Sprintf("%s (step %d)", call.Tool, step.N))
			}
			madeUp = madeUp || call.Result != nil && madeUpResults[call.Result.From] != ""
		}
		madeUp = madeUp || step.HTTP != nil && madeUpResults[step.HTTP.From] != "" || step.RPC != nil && madeUpResults[step.RPC.From] != ""
	}
	if len(missing) > 0 {
		text := fmt.Sprintf("%s: case %q has calls with no logged response", a.at(c.Line), c.Name)
		// A stub is the user's answer to the gap; whether it fits, a run will tell.
		a.add(len(c.Stubs) == 0, text, "log the tools' responses in full and import it again, record it again, or give each call a stub", missing)
	}
	if madeUp && c.Kind == suite.Baseline {
		a.advise("baselines with a result that no real tool gave, kept from an accepted take", auditRecordAgain, c.Name)
	}
}

func (a *audit) model(c *suite.Case, t *trace.Trace) {
	if slices.ContainsFunc(t.Steps, func(step *trace.Step) bool {
		m := step.Model
		return m != nil && m.Status == 0 && (m.Served == "" && !dated(m.Request.Model) || strings.HasSuffix(m.Served, "latest"))
	}) {
		a.advise("cases whose model is not pinned: the trace names no revision, so the provider may change it under you",
			"record each again; where the source of an import named no model, import it with --force and a dated --model-id", c.Name)
	}
}

// dated reports whether a model's id holds a year, or a month and a day, as revisions do.
func dated(id string) bool {
	return slices.ContainsFunc(strings.FieldsFunc(id, func(r rune) bool { return r < '0' || r > '9' }), func(digits string) bool { return len(digits) >= 4 })
}

// gates finds a case that could never turn the gate, or always would.
func (a *audit) gates(c *suite.Case, t *trace.Trace) {
	s := a.suite
	judged := slices.ContainsFunc(c.Expect, suite.Expectation.NeedsJudge)
	broken := slices.DeleteFunc(verdict.Expect(&s.Rules, t, c.Expect), func(c verdict.Check) bool { return c.Met })
	if c.Kind == suite.Failure {
		if len(broken) == 0 && !judged && t.End.Fault == "" && c.Fixed == "" {
			a.block(fmt.Sprintf("%s: failure %q has no expectation that its own recording breaks, so a fix cannot be told", a.at(c.Line), c.Name),
				`add one under "expect", such as "never" with the wrong call`)
		}
		return
	}
	for _, check := range broken {
		a.advise(fmt.Sprintf("%s: baselines whose own recording breaks an expectation (%s), and which regress with no change", a.at(check.Line), check.Text),
			`correct the expectation, or list the trace as a "failure"`, c.Name)
	}
	writes := slices.ContainsFunc(s.Rules.Decisions(t), func(d trace.Decision) bool {
		return d.Kind != trace.KindReply && (d.Effect == trace.EffectWrite && !d.Refused || c.Compare == suite.CompareExact && d.Effect != trace.EffectNone)
	})
	if len(c.Expect) == 0 && (!writes || c.Compare == suite.CompareExpect) {
		a.advise("cases that check nothing in the reply, and have no write to compare",
			`add an expectation such as "says" or "calls", or set "same_facts: true"`, c.Name)
	}
	if s.MaxAge > 0 && !t.Time.IsZero() && a.now.Sub(t.Time) > s.MaxAge {
		a.advise(`baselines that are older than "max_age"`, auditRecordAgain, c.Name)
	}
}

// expectations runs once every recording's tools are known.
func (a *audit) expectations() {
	tools := slices.Concat(slices.Collect(maps.Keys(a.offered)), slices.Collect(maps.Keys(a.called)))
	for _, c := range a.suite.Cases {
		for _, e := range c.Expect {
			if why := a.cannotFail(e, tools); why != "" {
				a.advise(fmt.Sprintf("%s: an expectation (%s) cannot fail: %s", a.at(cmp.Or(e.Line, c.Line)), e.String(), why), "correct it, or remove it")
			}
		}
	}
}

func (a *audit) cannotFail(e suite.Expectation, tools []string) string {
	switch {
	case e.Says != nil && e.Says.Find("") && e.Says.Find("any reply at all"):
		return "every reply matches it"
	case e.Never != nil && !strings.ContainsAny(e.Never.Tool, " /"):
		bare := &suite.Pattern{Tool: e.Never.Tool}
		tools = slices.DeleteFunc(slices.Clone(tools), func(tool string) bool { return !bare.Match(tool, nil) })
		if len(tools) == 0 && !a.blind {
			return "no recording offers or calls a tool of that name"
		}
		for name, value := range gjson.ParseBytes(e.Never.Arguments()).ForEach {
			if len(tools) > 0 && name.Str != "" && name.Str[0] != '$' && !value.Get("$absent").Bool() &&
				!slices.ContainsFunc(tools, func(tool string) bool { return a.arguments[[2]string{tool, name.Str}] || !a.described[tool] }) {
				return fmt.Sprintf("the tool has no argument %q", name.Str)
			}
		}
	}
	return ""
}
