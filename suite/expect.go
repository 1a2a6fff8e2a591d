package suite

import (
	"cmp"
	"fmt"

	"go.yaml.in/yaml/v3"

	"github.com/retake/retake/suite/internal/wording"
	"github.com/retake/retake/suite/internal/yamlread"
	"github.com/retake/retake/suite/trace"
)

// expectationKeys is an expectation as written, with the keys that qualify it.
type expectationKeys struct {
	Expectation
	with  *matcher
	times *bounds
}

// bounds say how often a call is made. max is noBound if there is no upper one.
type bounds struct{ min, max int }

const noBound = -1

func expectationShape() yamlread.Shape[Expectation] {
	written := yamlread.Mapping("an expectation", (*expectationKeys).fields, checkExpectation)
	return yamlread.Convert(written, func(e expectationKeys) Expectation { return e.Expectation })
}

func (e *expectationKeys) fields() []yamlread.Field {
	return []yamlread.Field{
		yamlread.Bind("calls", &e.Calls, toolShape(),
			`The take calls this tool, or sends this "METHOD URL". * stands for any text.`),
		yamlread.Bind("never", &e.Never, toolShape(),
			"The take never calls this tool."),
		yamlread.Bind("with", &e.with, withShape(),
			"Only calls with at least these arguments count."),
		yamlread.Bind("times", &e.times, timesShape(),
			"How often the call is made. The default is at least once."),
		yamlread.Bind("before", &e.Before, beforeShape(),
			"The call comes ahead of the first call of this tool."),
		yamlread.Bind("says", &e.Says, phraseShape(),
			"A reply contains this text, whatever its case and spacing."),
		yamlread.Bind("never_says", &e.NeverSays, phraseShape(),
			"No reply contains this text."),
		yamlread.Bind("max_steps", &e.MaxSteps, yamlread.Count(1),
			"The take makes at most this many model requests."),
		yamlread.Bind("max_tokens", &e.MaxTokens, yamlread.Count(1),
			"The take uses at most this many tokens."),
		yamlread.Bind("judge", &e.Judge, yamlread.Text(),
			"A criterion in plain language, which the judge's model applies to the replies."),
		yamlread.Bind("run", &e.Run, checkShape(),
			`A command that must exit with 0. It runs in the take's workspace, with its "show --json" on stdin.`),
		yamlread.Bind("never_changes", &e.NeverChanges, pathsShape(),
			"Globs for files that the take must leave alone."),
		yamlread.Bind("changes_only", &e.ChangesOnly, pathsShape(),
			"Globs for the only files that the take may change."),
	}
}

// checkExpectation refuses keys that do not go together, and applies those that qualify a call.
func checkExpectation(r *yamlread.Reader, n *yaml.Node, e *expectationKeys) {
	valid := []string{
		"calls", "never", "says", "never_says", "max_steps", "max_tokens", "judge",
		"run", "never_changes", "changes_only",
	}
	kinds := yamlread.KeysOf(n, valid...)
	if len(kinds) == 0 {
		r.Errorf(n, "the expectation expects nothing; give it %s", wording.OneOf(valid))
		return
	}
	kind := kinds[0].Value
	for _, extra := range kinds[1:] {
		r.Errorf(extra, `%q and %q are two expectations; start each with its own "-"`, kind, extra.Value)
	}
	for _, key := range yamlread.KeysOf(n, "with", "times", "before") {
		switch {
		case kind == "calls":
		case key.Value != "with":
			r.Errorf(key, `%q goes with "calls", not with %q`, key.Value, kind)
		case kind != "never":
			r.Errorf(key, `"with" goes with "calls" or "never", not with %q`, kind)
		}
	}

	e.Line = n.Line
	if e.Never != nil {
		e.Never.with = e.with
	}
	if e.Calls == nil {
		return
	}
	e.Calls.with = e.with
	times := cmp.Or(e.times, &bounds{min: 1, max: noBound})
	e.Min = times.min
	e.Max = times.max
	if e.Min == 0 && e.Max == noBound && e.Before == nil {
		key, _ := yamlread.Member(n, "times")
		r.Errorf(key, `these "times" allow any number of calls, so the expectation cannot fail; `+
			"give a min above 0, or a max")
	}
}

func toolShape() yamlread.Shape[*Pattern] {
	return yamlread.Convert(yamlread.Text(), func(name string) *Pattern { return &Pattern{Tool: name} })
}

func patternFields(p *Pattern) []yamlread.Field {
	return []yamlread.Field{
		yamlread.Bind("tool", &p.Tool, yamlread.Text(),
			`A tool's name, or a request's "METHOD URL". * stands for any text.`),
		yamlread.Bind("with", &p.with, withShape(),
			"Only calls with at least these arguments count."),
	}
}

func checkPattern(r *yamlread.Reader, n *yaml.Node, _ *Pattern) {
	if !yamlread.Has(n, "tool") {
		r.Errorf(n, `"tool" is missing; name the tool that is called`)
	}
}

// beforeShape is a tool's name, or a mapping of "tool" and "with".
func beforeShape() yamlread.Shape[*Pattern] {
	withArguments := yamlread.Pointer(yamlread.Mapping(`"before"`, patternFields, checkPattern))
	return yamlread.Either(yaml.MappingNode, withArguments, toolShape())
}

// timesShape is a number, or a mapping of "min" and "max".
func timesShape() yamlread.Shape[*bounds] {
	exactly := yamlread.Convert(yamlread.Count(0), func(n int) *bounds { return &bounds{min: n, max: n} })
	written := yamlread.Mapping(`"times"`, func(b *bounds) []yamlread.Field {
		return []yamlread.Field{
			yamlread.Bind("min", &b.min, yamlread.Count(0), "At least this often. The default is 0."),
			yamlread.Bind("max", &b.max, yamlread.Count(0), "At most this often."),
		}
	}, nil)
	between := yamlread.Then(written, func(r *yamlread.Reader, n *yaml.Node, b bounds) *bounds {
		if !yamlread.Has(n, "max") {
			b.max = noBound
		} else if b.max < b.min {
			r.Errorf(n, "min %d is above max %d", b.min, b.max)
		}
		return &b
	})
	return yamlread.Either(yaml.MappingNode, between, exactly)
}

func stubShape() yamlread.Shape[Stub] {
	return yamlread.Mapping("a stub", func(s *Stub) []yamlread.Field {
		return append(patternFields(&s.Pattern),
			yamlread.Bind("result", &s.Result.Content, yamlread.AnyValue(),
				"What the tool returns: text, or any data."),
			yamlread.Bind("error", &s.Result.Content, yamlread.AnyValue(),
				"The error with which the tool fails."),
		)
	}, checkStub)
}

func checkStub(r *yamlread.Reader, n *yaml.Node, s *Stub) {
	checkPattern(r, n, &s.Pattern)
	if len(yamlread.KeysOf(n, "result", "error")) != 1 {
		r.Errorf(n, `a stub needs either "result" or "error"`)
	}
	s.Result.Error = yamlread.Has(n, "error")
	s.Result.From = trace.FromStub
}

// String says what is expected, in the manifest's words.
func (e Expectation) String() string {
	switch {
	case e.Calls != nil:
		s := "calls " + e.Calls.String() + e.often()
		if e.Before != nil {
			s += " before " + e.Before.String()
		}
		return s
	case e.Never != nil:
		return "never calls " + e.Never.String()
	case e.Says != nil:
		return "says " + e.Says.String()
	case e.NeverSays != nil:
		return "never says " + e.NeverSays.String()
	case e.MaxSteps > 0:
		return "takes at most " + wording.Plural(e.MaxSteps, "step")
	case e.MaxTokens > 0:
		return "uses at most " + wording.Plural(e.MaxTokens, "token")
	case e.Run != nil:
		return "passes " + e.Run.String()
	case e.NeverChanges != nil:
		return "never changes " + e.NeverChanges.String()
	case e.ChangesOnly != nil:
		return "changes only " + e.ChangesOnly.String()
	case e.SameFacts:
		return "states the same facts as the recorded reply"
	}
	return "judge: " + e.Judge
}

func (e Expectation) often() string {
	switch {
	case e.Min == 1 && e.Max < 0:
		return ""
	case e.Min == e.Max:
		return " exactly " + wording.Plural(e.Min, "time")
	case e.Max < 0:
		return " at least " + wording.Plural(e.Min, "time")
	case e.Min == 0:
		return " at most " + wording.Plural(e.Max, "time")
	}
	return fmt.Sprintf(" %d to %d times", e.Min, e.Max)
}
