package suite

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/retake/retake/suite/internal/yamledit"
	"github.com/retake/retake/suite/internal/yamlread"
	"github.com/retake/retake/suite/trace"
)

// A NewCase is a case to add to a manifest.
type NewCase struct {
	Kind Kind
	// Trace is absolute, or the path from the manifest.
	Trace            string
	Name, Note, Link string
	Expect           []Draft
}

// details returns the case's name, note and link as members of a mapping.
func (c NewCase) details() (members []*yaml.Node) {
	for _, m := range []struct{ key, value string }{{"name", c.Name}, {"note", c.Note}, {"link", c.Link}} {
		if m.value != "" {
			members = append(members, yamledit.Text(m.key), yamledit.Text(m.value))
		}
	}
	return members
}

// AddCase lists a trace. One that the manifest already covers keeps its line
// and gains what c adds; it stays a failure if it is one. A trace that a glob
// covers gets a line of its own only if c has something to say about it.
func (e *Editor) AddCase(c NewCase) error {
	if c.Kind != Baseline && c.Kind != Failure {
		return fmt.Errorf("unknown kind of case %q; use %s or %s", c.Kind, Baseline, Failure)
	}
	c.Trace = e.relative(c.Trace)
	listed, err := e.caseOf(c.Trace)
	if err != nil {
		return err
	}
	nameAnyway, _ := defaultName(c.Trace, 0)
	if listed != nil {
		nameAnyway = listed.Name
	}
	if c.Name == nameAnyway {
		c.Name = ""
	}
	if listed != nil && !listed.Globbed {
		return e.amend(listed, c)
	}

	globKind, members := e.fromGlobs(c.Trace)
	if globKind == Failure {
		c.Kind = Failure
	}
	if globKind != c.Kind {
		members = nil
	} else if len(c.details()) == 0 && len(c.Expect) == 0 {
		return nil
	}
	if len(c.Expect) > 0 {
		expect := yamledit.List()
		for _, d := range c.Expect {
			expect.Content = append(expect.Content, d.node)
		}
		members = mergeCase(members, []*yaml.Node{yamledit.Text("expect"), expect})
	}
	e.queueCase(c.Kind, c.Trace, mergeCase(members, c.details()))
	return nil
}

// caseOf returns the case of a trace, or nil. A queued case is written first.
func (e *Editor) caseOf(path string) (*Case, error) {
	abs := e.loaded.Abs(path)
	if e.queued.hasFile[abs] {
		if err := e.flush(); err != nil {
			return nil, err
		}
	}
	return e.byFile[abs], nil
}

// queueCase adds a line for the trace, with the lists after the short values.
func (e *Editor) queueCase(kind Kind, path string, members []*yaml.Node) {
	item := yamledit.Mapping(yamledit.Text(string(kind)), yamledit.Text(path))
	var lists []*yaml.Node
	for key, value := range yamlread.Pairs(members) {
		if len(value.Content) > 0 {
			lists = append(lists, key, value)
		} else {
			item.Content = append(item.Content, key, value)
		}
	}
	item.Content = append(item.Content, lists...)
	e.queued.cases = append(e.queued.cases, item)
	e.queued.hasFile[e.loaded.Abs(path)] = true
}

// entryOf returns the index of the entry that a case came from.
func (e *Editor) entryOf(c *Case) int {
	i, _ := slices.BinarySearchFunc(e.loaded.entries, c, func(item *entry, c *Case) int {
		return cmp.Or(item.node.Line-c.Line, item.node.Column-c.Column)
	})
	return min(i, len(e.loaded.entries)-1)
}

// fromGlobs returns what the globs make of a file, as its own line would have
// to say it. The kind is empty if no glob matches.
func (e *Editor) fromGlobs(path string) (kind Kind, members []*yaml.Node) {
	for _, item := range e.loaded.entries {
		losesToFailure := kind == Failure && item.kind == Baseline
		if item.glob == "" || losesToFailure || !globMatches(item.glob, path) {
			continue
		}
		if kind != item.kind {
			kind = item.kind
			members = nil
		}
		members = mergeCase(members, item.node.Content)
	}
	return kind, members
}

// mergeCase lays the members of one case over those of an earlier one, as
// entry.over does with their values. It leaves out the path of the later one.
func mergeCase(earlier, later []*yaml.Node) []*yaml.Node {
	out := yamledit.Mapping(slices.Clone(earlier)...)
	for key, written := range yamlread.Pairs(later) {
		value := yamledit.Copy(written)
		_, old := yamlread.Member(out, key.Value)
		switch {
		case key.Value == string(Baseline) || key.Value == string(Failure):
		case old == nil:
			out.Content = append(out.Content, key, value)
		case key.Value == "expect":
			*old = *yamledit.List(slices.Concat(old.Content, value.Content)...)
		case key.Value == "skip":
			both := slices.Concat(yamlread.Items(yamledit.Copy(old)), yamlread.Items(value))
			*old = *yamledit.Flow(yamledit.List(both...))
		case key.Value == "stubs":
			*old = *yamledit.List(slices.Concat(value.Content, old.Content)...)
		default:
			*old = *value
		}
	}
	return out.Content
}

// amend adds to a case that has its own line.
func (e *Editor) amend(listed *Case, c NewCase) error {
	index := e.entryOf(listed)
	if listed.Kind == Baseline && c.Kind == Failure {
		if err := e.makeFailure(index, c.Trace); err != nil {
			return err
		}
	}
	for key, value := range yamlread.Pairs(c.details()) {
		if err := e.setInCase(index, key.Value, value); err != nil {
			return err
		}
	}
	for _, d := range c.Expect {
		if err := e.addExpectation(index, d); err != nil {
			return err
		}
	}
	return nil
}

func (e *Editor) makeFailure(index int, path string) error {
	byHand := yamledit.Mapping(yamledit.Text(string(Failure)), yamledit.Text(path))
	return e.changeCase(index, string(Baseline), byHand, func(s *yamledit.Source, item *yaml.Node) {
		key, _ := yamlread.Member(item, string(Baseline))
		s.Rename(key, string(Failure))
	})
}

func (e *Editor) setInCase(index int, key string, value *yaml.Node) error {
	if _, old := yamlread.Member(e.loaded.entries[index].node, key); old != nil && old.Value == value.Value {
		return nil
	}
	byHand := yamledit.Mapping(yamledit.Text(key), value)
	return e.changeCase(index, key, byHand, func(s *yamledit.Source, item *yaml.Node) { s.Set(item, key, value) })
}

// addExpectation does nothing if the case has that expectation.
func (e *Editor) addExpectation(index int, d Draft) error {
	_, expect := yamlread.Member(e.loaded.entries[index].node, "expect")
	if expect != nil && holdsValue(expect.Content, d.node) {
		return nil
	}
	more := yamledit.List(d.node)
	byHand := yamledit.Mapping(yamledit.Text("expect"), more)
	return e.changeCase(index, "expect", byHand, func(s *yamledit.Source, item *yaml.Node) {
		s.Add(item, "expect", more)
	})
}

// holdsValue reports whether one of the items says the same as n.
func holdsValue(items []*yaml.Node, n *yaml.Node) bool {
	want := trace.Canonical(yamlread.JSON(n))
	return slices.ContainsFunc(items, func(item *yaml.Node) bool {
		return bytes.Equal(trace.Canonical(yamlread.JSON(item)), want)
	})
}

// changeCase lets apply change one key of the entry at that index. byHand holds the changed member, for an error.
func (e *Editor) changeCase(
	index int, key string, byHand *yaml.Node, apply func(s *yamledit.Source, item *yaml.Node),
) error {
	loaded := e.loaded.entries[index]
	wholeCase := yamledit.Mapping(yamledit.Text(string(loaded.kind)), yamledit.Text(loaded.path))
	wholeCase.Content = append(wholeCase.Content, byHand.Content...)
	return e.change(yamledit.List(wholeCase), func(s *yamledit.Source) bool {
		if !yamledit.CanEdit(s.Root, e.loaded.root, "cases") {
			return false
		}
		_, cases := yamlread.Member(s.Root, "cases")
		item := cases.Content[index]
		if item.Anchor != "" || !yamledit.CanEdit(item, loaded.node, key) {
			return false
		}
		apply(s, item)
		return true
	})
}

// Lock names the accepted take of a failure; fixed is absolute, or the path
// from the manifest. A failure from a glob gets a line of its own, with the glob's settings.
func (e *Editor) Lock(c *Case, fixed string) error {
	listed, err := e.caseOf(c.Trace)
	if err != nil {
		return err
	}
	// One trace may be two cases, so a case of the same name comes first.
	i := slices.IndexFunc(e.loaded.Cases, func(now *Case) bool { return now.Name == c.Name && now.Trace == c.Trace })
	if i >= 0 {
		listed = e.loaded.Cases[i]
	}
	if listed == nil || listed.Kind != Failure {
		return fmt.Errorf("%s: case %q: %s is not listed as a failure, so it cannot be locked", e.path, c.Name, c.Trace)
	}
	value := yamledit.Text(e.relative(fixed))
	if !listed.Globbed {
		return e.setInCase(e.entryOf(listed), "fixed", value)
	}
	_, members := e.fromGlobs(listed.Trace)
	e.queueCase(Failure, listed.Trace, append([]*yaml.Node{yamledit.Text("fixed"), value}, members...))
	return nil
}
