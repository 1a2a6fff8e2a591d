package suite

import (
	"cmp"
	"io/fs"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// An entry is one item under "cases": a file, or a glob of them.
type entry struct {
	caseSettings
	node        *yaml.Node
	kind        Kind
	path, fixed string
	// glob is empty where path names one file.
	glob       string
	name       string
	note, link string
	expect     []Expectation
	stubs      []Stub
}

// caseSettings have a default for the whole suite. The zero value sets nothing.
type caseSettings struct {
	compare  Compare
	required *bool
	takes    int
	passRate float64
}

func (s *caseSettings) fields() []field {
	return []field{
		bind("compare", &s.compare, choice(CompareWrites, CompareExact, CompareExpect), "What a take must share with its recording: the writes that took effect, every call in order, or nothing but the expectations."),
		bind("required", &s.required, pointer(boolean()), "A failure gates while it still fails."),
		bind("takes", &s.takes, count(1), "The least number of live takes."),
		bind("pass_rate", &s.passRate, share(), "The share of live takes that must meet the gate."),
	}
}

func (s caseSettings) over(base caseSettings) caseSettings {
	return caseSettings{cmp.Or(s.compare, base.compare), cmp.Or(s.required, base.required), cmp.Or(s.takes, base.takes), cmp.Or(s.passRate, base.passRate)}
}

func caseEntry() shape[*entry] {
	path, words, expect, stubs := filePath(), anyText(), listOf(expectation()), listOf(stub())
	name := scalar(`a name of words joined by "/", without ".." or any of \ : * ? " < > |`, anyScalar, func(s string) (string, bool) { return s, validName(s) })
	return pointer(mapping("a case", func(e *entry) []field {
		return append([]field{
			bind("baseline", &e.path, path, "A healthy trace that must hold, or a glob or a folder of them."),
			bind("failure", &e.path, path, "The trace of a failure that must be fixed, or a glob or a folder of them."),
			bind("name", &e.name, name, "The default is the file's stem."),
			bind("fixed", &e.fixed, path, `The accepted take of a failure, which gates from then on. "retake accept" writes this.`),
			bind("note", &e.note, words, "What the case is about."),
			bind("link", &e.link, words, "Where its bug is tracked."),
			bind("expect", &e.expect, expect, "What every take must do."),
			bind("stubs", &e.stubs, stubs, "Answers for calls outside the recording. The first that matches applies."),
		}, e.fields()...)
	}, func(r *reader, n *yaml.Node, e *entry) {
		kinds := keysOf(n, string(Baseline), string(Failure))
		if len(kinds) != 1 {
			r.errorf(n, `a case needs either "baseline" or "failure", with the path of its trace`)
			return
		}
		e.node, e.kind = n, Kind(kinds[0].Value)
		if key, _ := member(n, "fixed"); key != nil && e.kind == Baseline {
			r.errorf(key, `"fixed" goes with "failure", not with "baseline"`)
		}
	}))
}

// validName keeps a case's name usable as a path below a folder, on any system.
func validName(name string) bool {
	return name != "." && fs.ValidPath(name) && name == strings.TrimSpace(name) &&
		!strings.ContainsAny(name, `\:*?"<>|`) && !strings.ContainsFunc(name, unicode.IsControl)
}

// over returns what a file gets where the globs of both e and base match it.
func (e *entry) over(base *entry) *entry {
	if e.kind != base.kind {
		if e.kind == Failure {
			return e
		}
		return base
	}
	both := *e
	both.caseSettings = e.caseSettings.over(base.caseSettings)
	both.note, both.link = cmp.Or(e.note, base.note), cmp.Or(e.link, base.link)
	both.expect, both.stubs = slices.Concat(base.expect, e.expect), slices.Concat(e.stubs, base.stubs)
	return &both
}

// newCase applies the suite's defaults. Its name is empty unless the entry gives one.
func (m *manifest) newCase(e *entry, path string) *Case {
	settings := e.caseSettings.over(m.defaults)
	c := &Case{
		Name: e.name, Kind: e.kind, Trace: path, Fixed: e.fixed, Line: e.node.Line, Column: e.node.Column, Globbed: e.glob != "",
		Compare: cmp.Or(settings.compare, CompareWrites), Takes: settings.takes, PassRate: settings.passRate,
		Required: e.kind == Failure && settings.required != nil && *settings.required,
		Expect:   slices.Clip(e.expect), Stubs: slices.Clip(e.stubs), Note: e.note, Link: e.link,
	}
	if m.sameFacts > 0 && e.kind == Baseline {
		c.Expect = append(c.Expect, Expectation{Line: m.sameFacts, SameFacts: true})
	}
	return c
}
