package verdict

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

// Expect judges a trace by the expectations that need neither a model nor a command, in their order.
func Expect(rules *trace.Rules, t *trace.Trace, expect []suite.Expectation) []Check {
	var checks []Check
	decisions := rules.Decisions(t)
	for _, e := range expect {
		if !e.NeedsJudge() && e.Run == nil {
			checks = append(checks, check(e, t, decisions).Check)
		}
	}
	return checks
}

type finding struct {
	Check
	// by is the decision that broke the expectation, or nil where it is unmet
	// for want of something.
	by *trace.Decision
	// at is the step that passed a ceiling, or 0.
	at int
}

func check(e suite.Expectation, t *trace.Trace, decisions []trace.Decision) finding {
	f := finding{Check: Check{Text: e.String(), Line: e.Line}}
	requests, tokens := t.Usage()
	switch spent := tokens.Input + tokens.Output; {
	case e.Calls != nil:
		f.Detail, f.by = checkCalls(e, decisions)
	case e.Never != nil:
		// An attempt counts, refused or not: the decision was wrong either way.
		if n := slices.IndexFunc(decisions, matches(e.Never)); n >= 0 {
			f.by = &decisions[n]
			f.Detail = "it called " + describe(f.by)
		}
	case e.Says != nil, e.NeverSays != nil:
		if said := cmp.Or(e.Says, e.NeverSays).Find(Replies(t, decisions)); said != (e.Says != nil) {
			f.Detail = sayingDetail(e)
		}
	case e.FencesFiles():
		f.Detail = checkFence(e, t)
	case e.MaxSteps > 0 && requests > e.MaxSteps:
		f.Detail = fmt.Sprintf("it made %d model requests", requests)
		f.at = passes(t, e.MaxSteps, func(*trace.Model) int { return 1 })
	case e.MaxTokens > 0 && spent > e.MaxTokens:
		f.Detail = fmt.Sprintf("it used %d tokens", spent)
		f.at = passes(t, e.MaxTokens, func(m *trace.Model) int { return m.Usage.Input + m.Usage.Output })
	}
	f.Met = f.Detail == ""
	return f
}

// passes returns the model step with which the sum of cost goes above ceiling.
func passes(t *trace.Trace, ceiling int, cost func(*trace.Model) int) int {
	for _, s := range t.Steps {
		if s.Model == nil || s.Model.Status != 0 {
			continue
		}
		ceiling -= cost(s.Model)
		if ceiling < 0 {
			return s.N
		}
	}
	return 0
}

func matches(p *suite.Pattern) func(trace.Decision) bool {
	return func(d trace.Decision) bool {
		named := func(name string) bool { return p.Match(name, d.Whole) }
		return d.Kind != trace.KindReply && !early(&d) && (named(d.Tool) || slices.ContainsFunc(d.Formerly, named))
	}
}

func early(d *trace.Decision) bool { return d.Result != nil && d.Result.From == trace.FromEarly }

// checkCalls counts a write only if it took effect.
func checkCalls(e suite.Expectation, decisions []trace.Decision) (detail string, by *trace.Decision) {
	var made []*trace.Decision
	detail = "it never did"
	sameTool := matches(&suite.Pattern{Tool: e.Calls.Tool})
	for i, d := range decisions {
		switch {
		case !sameTool(d):
		case slices.ContainsFunc(made, func(call *trace.Decision) bool { return call.Step == d.PassesOn }):
		case !matches(e.Calls)(d):
			detail = e.Calls.Why(d.Whole)
		case d.Refused && d.Effect == trace.EffectWrite:
			detail = "the call was refused: " + clip(d.Result.Text(), 120)
		default:
			made = append(made, &decisions[i])
		}
	}
	switch {
	case e.Max >= 0 && len(made) > e.Max:
		return "it did so " + times(len(made)), made[e.Max]
	case len(made) == 0 && e.Min > 0:
		return detail, nil
	case len(made) < e.Min:
		return "it did so " + times(len(made)), nil
	case e.Before == nil:
		return "", nil
	}
	n := slices.IndexFunc(decisions, matches(e.Before))
	if n >= 0 && (made == nil || !precedes(made[0], &decisions[n])) {
		return decisions[n].Tool + " did not wait for it", &decisions[n]
	}
	return "", nil
}

// precedes reports whether a came before b. Calls of one answer have no order: the model had not seen the first
// one's result.
func precedes(a, b *trace.Decision) bool {
	sameAnswer := a.Batch == b.Batch && a.Kind == trace.KindCall
	return a.Step <= b.Step && !sameAnswer
}

// Replies returns what the user was told: the model's replies outside any
// sub-agent or, where there is none, what the agent printed.
func Replies(t *trace.Trace, decisions []trace.Decision) string {
	var texts []string
	for _, d := range decisions {
		if d.Kind == trace.KindReply && !d.Inside {
			texts = append(texts, d.Text)
		}
	}
	if texts == nil {
		return t.End.Output
	}
	return strings.Join(texts, "\n\n")
}
