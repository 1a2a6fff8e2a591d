package suite

import (
	"fmt"

	"go.yaml.in/yaml/v3"

	"github.com/retake/retake/suite/trace"
)

// written is an expectation with the keys that modify it.
type written struct {
	Expectation
	with  *matcher
	times *bounds
}

type bounds struct{ min, max int }

func expectation() shape[Expectation] {
	read := mapping("an expectation", func(e *written) []field {
		return []field{
			bind("calls", &e.Calls, tool(), `The take calls this tool, or sends this "METHOD URL". * stands for any text.`),
			bind("never", &e.Never, tool(), "The take never calls this tool."),
			bind("with", &e.with, with(), "Only calls with at least these arguments count."),
			bind("times", &e.times, times(), "How often the call is made. The default is at least once."),
			bind("before", &e.Before, laterCall(), "The call comes ahead of the first call of this tool."),
			bind("says", &e.Says, phrase(), "A reply holds this text, whatever its case and spacing."),
			bind("never_says", &e.NeverSays, phrase(), "No reply holds this text."),
			bind("max_steps", &e.MaxSteps, count(1), "The take makes at most this many model requests."),
			bind("max_tokens", &e.MaxTokens, count(1), "The take uses at most this many tokens."),
			bind("judge", &e.Judge, text(), "A criterion in plain language, which the judge's model applies to the replies."),
		}
	}, checkExpectation)
	return then(read, func(_ *reader, _ *yaml.Node, e written) Expectation { return e.Expectation })
}

func checkExpectation(r *reader, n *yaml.Node, e *written) {
	valid := []string{"calls", "never", "says", "never_says", "max_steps", "max_tokens", "judge"}
	kinds := keysOf(n, valid...)
	if len(kinds) == 0 {
		r.errorf(n, "the expectation expects nothing; give it %s", oneOf(valid))
		return
	}
	for _, extra := range kinds[1:] {
		r.errorf(extra, `%q and %q are two expectations; start each with its own "-"`, kinds[0].Value, extra.Value)
	}
	for _, key := range keysOf(n, "with", "times", "before") {
		if kind := kinds[0].Value; kind != "calls" && key.Value != "with" {
			r.errorf(key, `%q goes with "calls", not with %q`, key.Value, kind)
		} else if kind != "calls" && kind != "never" {
			r.errorf(key, `"with" goes with "calls" or "never", not with %q`, kind)
		}
	}
	e.Line = n.Line
	if e.Never != nil {
		e.Never.with = e.with
	}
	if e.Calls == nil {
		return
	}
	e.Calls.with, e.Min, e.Max = e.with, 1, -1
	if e.times != nil {
		e.Min, e.Max = e.times.min, e.times.max
	}
	if key, _ := member(n, "times"); e.Min == 0 && e.Max < 0 && e.Before == nil {
		r.errorf(key, `these "times" allow any number of calls, so the expectation cannot fail; give a min above 0, or a max`)
	}
}

func tool() shape[*Pattern] {
	return then(text(), func(_ *reader, _ *yaml.Node, name string) *Pattern { return &Pattern{Tool: name} })
}

func patternFields(p *Pattern) []field {
	return []field{
		bind("tool", &p.Tool, text(), `A tool's name, or a request's "METHOD URL". * stands for any text.`),
		bind("with", &p.with, with(), "Only calls with at least these arguments count."),
	}
}

func checkPattern(r *reader, n *yaml.Node, _ *Pattern) {
	if len(keysOf(n, "tool")) == 0 {
		r.errorf(n, `"tool" is missing; name the tool that is called`)
	}
}

func laterCall() shape[*Pattern] {
	return either(yaml.MappingNode, pointer(mapping(`"before"`, patternFields, checkPattern)), tool())
}

func times() shape[*bounds] {
	type optional struct{ min, max *int }
	exactly := then(count(0), func(_ *reader, _ *yaml.Node, n int) *bounds { return &bounds{n, n} })
	between := then(mapping(`"times"`, func(o *optional) []field {
		return []field{
			bind("min", &o.min, pointer(count(0)), "At least this often. The default is 0."),
			bind("max", &o.max, pointer(count(0)), "At most this often."),
		}
	}, nil), func(r *reader, n *yaml.Node, o optional) *bounds {
		b := &bounds{0, -1}
		if o.min != nil {
			b.min = *o.min
		}
		if o.max != nil {
			if b.max = *o.max; b.max < b.min {
				r.errorf(n, "min %d is above max %d", b.min, b.max)
			}
		}
		return b
	})
	return either(yaml.MappingNode, between, exactly)
}

func stub() shape[Stub] {
	return mapping("a stub", func(s *Stub) []field {
		return append(patternFields(&s.Pattern),
			bind("result", &s.Result.Content, anyValue(), "What the tool returns: text, or any data."),
			bind("error", &s.Result.Content, anyValue(), "The error with which the tool fails."),
		)
	}, func(r *reader, n *yaml.Node, s *Stub) {
		checkPattern(r, n, &s.Pattern)
		if answers := keysOf(n, "result", "error"); len(answers) != 1 {
			r.errorf(n, `a stub needs either "result" or "error"`)
		} else {
			s.Result.Error, s.Result.From = answers[0].Value == "error", trace.FromStub
		}
	})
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
		return "takes at most " + plural(e.MaxSteps, "step")
	case e.MaxTokens > 0:
		return "uses at most " + plural(e.MaxTokens, "token")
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
		return " exactly " + plural(e.Min, "time")
	case e.Max < 0:
		return " at least " + plural(e.Min, "time")
	case e.Min == 0:
		return " at most " + plural(e.Max, "time")
	}
	return fmt.Sprintf(" %d to %d times", e.Min, e.Max)
}
