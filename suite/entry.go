package suite

import (
	"cmp"
	"io/fs"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/retake/retake/suite/internal/yamlread"
	"github.com/retake/retake/suite/trace"
)

// An entry is one item under "cases": a file, or a glob of them.
type entry struct {
	caseSettings
	// node is nil if the entry has an unknown key, or is not of exactly one kind.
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
	// workspace points at the empty path where the manifest asks for none.
	workspace *string
	skip      []trace.Gate
}

func (s *caseSettings) fields() []yamlread.Field {
	passRate := yamlread.Float("a number above 0 and up to 1, such as 0.8",
		yamlread.Schema{"exclusiveMinimum": 0, "maximum": 1}, func(f float64) bool { return f > 0 && f <= 1 })
	return []yamlread.Field{
		yamlread.Bind("compare", &s.compare, yamlread.Choice(CompareWrites, CompareExact, CompareExpect),
			"What a take must share with its recording: "+
				"the writes that took effect, every call in order, or nothing but the expectations."),
		yamlread.Bind("required", &s.required, yamlread.Pointer(yamlread.Bool()),
			"If true, a failure fails the gate until it is fixed."),
		yamlread.Bind("takes", &s.takes, yamlread.Count(1),
			"The least number of live takes."),
		yamlread.Bind("pass_rate", &s.passRate, passRate,
			"The share of live takes that must pass."),
		yamlread.Bind("workspace", &s.workspace, workspaceShape(),
			"The folder of which each take gets a private copy: . for the repository, or a fixture. false is none."),
		yamlread.Bind("skip", &s.skip, gatesShape("gate", slices.Concat(toolGates, otherGates)),
			"Default checks that are off. A case's add to the suite's."),
	}
}

// over takes from base what s does not set. Skipped gates add up.
func (s caseSettings) over(base caseSettings) caseSettings {
	skip := slices.Concat(base.skip, s.skip)
	slices.Sort(skip)
	return caseSettings{
		compare:   cmp.Or(s.compare, base.compare),
		required:  cmp.Or(s.required, base.required),
		takes:     cmp.Or(s.takes, base.takes),
		passRate:  cmp.Or(s.passRate, base.passRate),
		workspace: cmp.Or(s.workspace, base.workspace),
		skip:      slices.Compact(skip),
	}
}

func entryShape() yamlread.Shape[*entry] {
	// The shapes are built once, since a manifest may have thousands of entries.
	path := filePathShape()
	name := yamlread.Scalar(`a name of words joined by "/", without ".." or any of \ : * ? " < > |`,
		yamlread.TextSchema(), func(s string) (string, bool) { return s, validName(s) })
	text := yamlread.AnyText()
	expect := yamlread.List(expectationShape())
	stubs := yamlread.List(stubShape())
	fields := func(e *entry) []yamlread.Field {
		return append([]yamlread.Field{
			yamlread.Bind("baseline", &e.path, path,
				"A good run's trace, or a glob or a folder of them."),
			yamlread.Bind("failure", &e.path, path,
				"The trace of a failure that must be fixed, or a glob or a folder of them."),
			yamlread.Bind("name", &e.name, name, "The default is the file's stem."),
			yamlread.Bind("fixed", &e.fixed, path,
				`The accepted take of a failure, which locks the fix. "retake accept" writes this.`),
			yamlread.Bind("note", &e.note, text, "What the case is about."),
			yamlread.Bind("link", &e.link, text, "Where its bug is tracked."),
			yamlread.Bind("expect", &e.expect, expect, "What every take must do."),
			yamlread.Bind("stubs", &e.stubs, stubs,
				"Answers for calls outside the recording. The first that matches applies."),
		}, e.fields()...)
	}
	return yamlread.Pointer(yamlread.Mapping("a case", fields, checkEntry))
}

func checkEntry(r *yamlread.Reader, n *yaml.Node, e *entry) {
	kinds := yamlread.KeysOf(n, string(Baseline), string(Failure))
	if len(kinds) != 1 {
		r.Errorf(n, `a case needs either "baseline" or "failure", with the path of its trace`)
		return
	}
	e.node = n
	e.kind = Kind(kinds[0].Value)
	if key, _ := yamlread.Member(n, "fixed"); key != nil && e.kind == Baseline {
		r.Errorf(key, `"fixed" goes with "failure", not with "baseline"`)
	}
}

// validName keeps a case's name usable as a path below a folder, on any system.
func validName(name string) bool {
	return name != "." && fs.ValidPath(name) && name == strings.TrimSpace(name) &&
		!strings.ContainsAny(name, `\:*?"<>|`) && !hasControl(name)
}

// over returns what a file gets if the globs of both e and an earlier entry match it.
func (e *entry) over(earlier *entry) *entry {
	if e.kind != earlier.kind {
		if e.kind == Failure {
			return e
		}
		return earlier
	}
	both := *e
	both.caseSettings = e.caseSettings.over(earlier.caseSettings)
	both.note = cmp.Or(e.note, earlier.note)
	both.link = cmp.Or(e.link, earlier.link)
	both.expect = slices.Concat(earlier.expect, e.expect)
	both.stubs = slices.Concat(e.stubs, earlier.stubs)
	return &both
}

// newCase applies the suite's defaults. The case's name is empty unless the entry gives one.
func (m *manifest) newCase(e *entry, path string) *Case {
	settings := e.caseSettings.over(m.defaults)
	c := &Case{
		Name:     e.name,
		Kind:     e.kind,
		Trace:    path,
		Fixed:    e.fixed,
		Line:     e.node.Line,
		Column:   e.node.Column,
		Globbed:  e.glob != "",
		Compare:  cmp.Or(settings.compare, CompareWrites),
		Required: e.kind == Failure && settings.required != nil && *settings.required,
		Expect:   slices.Clip(e.expect),
		Stubs:    slices.Clip(e.stubs),
		Skip:     settings.skip,
		Takes:    settings.takes,
		PassRate: settings.passRate,
		Note:     e.note,
		Link:     e.link,
	}
	if settings.workspace != nil {
		c.Workspace = *settings.workspace
	}
	if m.sameFactsLine > 0 && e.kind == Baseline {
		c.Expect = append(c.Expect, Expectation{Line: m.sameFactsLine, SameFacts: true})
	}
	return c
}
