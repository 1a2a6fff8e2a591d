package audit

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/retake/retake/runner/internal/accept"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

const recordAgain = `record each again with "retake record NAME"`

// checkCase reads a case's trace, and its accepted fix if it has one.
func (a *audit) checkCase(c *suite.Case) {
	for _, path := range slices.Compact([]string{c.Trace, c.Recording()}) {
		t, err := a.suite.Read(c, path)
		if err != nil {
			a.block(err.Error(), "")
			a.tools.incomplete = true
			continue
		}
		a.checkSecrets(path, t)
		a.tools.add(c, t)
		switch {
		case path == c.Trace && c.Kind == suite.Failure:
			a.checkFailure(c, t)
		case path == c.Trace:
			a.checkBaseline(c, t)
		}
		if path == c.Recording() {
			a.checkResponses(c, t)
			a.checkModel(c, t)
			a.checkVariables(t)
		}
	}
}

func (a *audit) checkBalance() {
	cases := a.suite.Cases
	isBaseline := func(c *suite.Case) bool { return c.Kind == suite.Baseline }
	if len(cases) > 0 && !slices.ContainsFunc(cases, isBaseline) {
		a.advise("the suite has failures and no baseline, so a fix that breaks everything else would pass",
			`record a few healthy runs with "retake record NAME"`)
	}
}

func (a *audit) checkResponses(c *suite.Case, t *trace.Trace) {
	if calls := unansweredCalls(t); calls != nil {
		a.add(Finding{
			Blocks:   len(c.Stubs) == 0, // whether a stub fills the gap, only a run can tell
			Text:     a.at(c.Line, "case %q has calls with no logged response", c.Name),
			Fix:      "log the tools' responses in full and import it again, record it again, or give each call a stub",
			Subjects: calls,
		})
	}
	if c.Kind == suite.Baseline && slices.ContainsFunc(t.Steps, hasMadeUpResult) {
		a.advise("baselines with a result that no real tool gave, kept from an accepted take", recordAgain, c.Name)
	}
}

// unansweredCalls names the calls whose result a replay would need and the trace lacks.
// A call that ends its conversation, as a final answer does, needs none.
func unansweredCalls(t *trace.Trace) []string {
	lastRequest := map[int]int{} // by thread
	for _, step := range t.Steps {
		if step.Model != nil {
			lastRequest[step.Thread] = step.N
		}
	}
	var calls []string
	for _, step := range t.Steps {
		if step.Call == nil || step.Call.Provider {
			continue
		}
		wentOnWithout := step.Call.Result == nil && lastRequest[step.Thread] > step.N
		if wentOnWithout || t.Gap(trace.LacksResult, step.N) != nil {
			calls = append(calls, fmt.Sprintf("%s (step %d)", step.Call.Tool, step.N))
		}
	}
	return calls
}

func hasMadeUpResult(step *trace.Step) bool {
	switch {
	case step.Call != nil && !step.Call.Provider && step.Call.Result != nil:
		return accept.IsMadeUp(step.Call.Result.From)
	case step.HTTP != nil:
		return accept.IsMadeUp(step.HTTP.From)
	case step.RPC != nil:
		return accept.IsMadeUp(step.RPC.From)
	}
	return false
}

func (a *audit) checkModel(c *suite.Case, t *trace.Trace) {
	if slices.ContainsFunc(t.Steps, isUnpinned) {
		a.advise(
			"cases whose model is not pinned: the trace names no revision, so the provider may change it under you",
			"record each again; where the source of an import named no model, "+
				"import it with --force and a dated --model-id", c.Name)
	}
}

// revisionDate matches the year, or the month and day, in the id of a model's revision.
var revisionDate = regexp.MustCompile(`\d{4}`)

// isUnpinned reports whether a step is a model's answer that names no fixed revision.
func isUnpinned(step *trace.Step) bool {
	m := step.Model
	if m == nil || m.Status != 0 {
		return false
	}
	if m.Served == "" {
		return !revisionDate.MatchString(m.Request.Model)
	}
	return strings.HasSuffix(m.Served, "latest")
}

// brokenBy returns the expectations of a case that a trace does not meet.
func (a *audit) brokenBy(t *trace.Trace, c *suite.Case) []verdict.Check {
	checks := verdict.Expect(&a.suite.Rules, t, c.Expect)
	return slices.DeleteFunc(checks, func(check verdict.Check) bool { return check.Met })
}

// checkFailure finds a captured failure that nothing in its recording shows.
func (a *audit) checkFailure(c *suite.Case, t *trace.Trace) {
	judgeMayShow := slices.ContainsFunc(c.Expect, suite.Expectation.NeedsJudge)
	if c.Fixed != "" || t.End.Fault != "" || judgeMayShow || len(a.brokenBy(t, c)) > 0 {
		return
	}
	const text = "failure %q has no expectation that its own recording breaks, so nothing would show a fix"
	a.block(a.at(c.Line, text, c.Name), `add one under "expect", such as "never" with the wrong call`)
}

// checkBaseline finds a baseline that would always fail the gate, or never.
func (a *audit) checkBaseline(c *suite.Case, t *trace.Trace) {
	for _, check := range a.brokenBy(t, c) {
		const text = "baselines whose own recording breaks an expectation (%s), and which regress with no change"
		a.advise(a.at(check.Line, text, check.Text),
			`correct the expectation, or list the trace as a "failure"`, c.Name)
	}
	isCompared := func(d trace.Decision) bool { return isComparedCall(d, c.Compare) }
	comparesFiles := t.Workspace != nil && len(t.Workspace.Files)+len(t.Workspace.State) > 0
	if len(c.Expect) == 0 && !comparesFiles && !slices.ContainsFunc(a.suite.Rules.Decisions(t), isCompared) {
		a.advise("cases that check only what the reply states, since they have no write and no expectation",
			`add an expectation such as "says" or "calls", or "same_facts: true" at the manifest's top level`, c.Name)
	}
	maxAge := a.suite.MaxAge
	if maxAge > 0 && !t.Time.IsZero() && a.machine.Now.Sub(t.Time) > maxAge {
		a.advise(`baselines that are older than "max_age"`, recordAgain, c.Name)
	}
}

// isComparedCall reports whether a take must repeat a recorded decision, under a way to compare.
func isComparedCall(d trace.Decision, compare suite.Compare) bool {
	switch {
	case d.Kind == trace.KindReply, compare == suite.CompareExpect:
		return false
	case compare == suite.CompareExact:
		return d.Effect != trace.EffectNone
	}
	return d.Effect == trace.EffectWrite && !d.Refused
}
