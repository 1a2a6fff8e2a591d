package suite

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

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

// A Draft is an expectation that is yet to be written.
type Draft struct {
	node *yaml.Node
}

// DraftNever returns the expectation that the decision breaks.
func DraftNever(d trace.Decision) Draft {
	if d.Kind == trace.KindReply {
		return Draft{mappingNode(0, textNode("never_says"), textNode(opening(d.Text)))}
	}
	if strings.TrimSpace(d.Tool) == "" {
		d.Tool = "*"
	}
	n := mappingNode(0, textNode("never"), textNode(d.Tool))
	if args := arguments(d.Args); !args.IsObject() {
		n.Content = append(n.Content, textNode("with"), mappingNode(yaml.FlowStyle, textNode("$one_of"), listNode(yaml.FlowStyle, literalNode(args))))
	} else if with := literalNode(args); len(with.Content) > 0 {
		n.Content = append(n.Content, textNode("with"), with)
	}
	return Draft{n}
}

// opening returns the start of a reply, in whole words where it has any.
func opening(reply string) string {
	const longest = 200
	reply = strings.Join(strings.Fields(reply), " ")
	short := shorten(reply, longest)
	if short == reply {
		return reply
	}
	short = strings.TrimSuffix(short, "...")
	if space := strings.LastIndexByte(short, ' '); space > longest/2 {
		return short[:space]
	}
	return short
}

// details returns the case's name, note and link as members of a mapping.
func (c NewCase) details() (members []*yaml.Node) {
	for _, m := range [][2]string{{"name", c.Name}, {"note", c.Note}, {"link", c.Link}} {
		if m[1] != "" {
			members = append(members, textNode(m[0]), textNode(m[1]))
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
	abs := e.loaded.Abs(c.Trace)
	if e.waiting[abs] {
		if err := e.flush(); err != nil {
			return err
		}
	}
	listed := e.byFile[abs]
	if stem, _ := defaultName(c.Trace, 0); listed == nil && c.Name == stem || listed != nil && c.Name == listed.Name {
		c.Name = ""
	}
	if listed != nil && !listed.Globbed {
		return e.amend(listed, c)
	}
	kind, members := e.inherited(c.Trace)
	if kind == Failure || kind == c.Kind {
		if c.Kind = kind; len(c.details())+len(c.Expect) == 0 {
			return nil
		}
	} else {
		members = nil
	}
	var expect []*yaml.Node
	for _, d := range c.Expect {
		expect = append(expect, d.node)
	}
	if expect != nil {
		members = mergeCase(members, []*yaml.Node{textNode("expect"), listNode(0, expect...)})
	}
	e.queue(c.Kind, c.Trace, mergeCase(members, c.details()))
	return nil
}

// queue adds a line for the trace, with the lists after the short values.
func (e *Editor) queue(kind Kind, path string, members []*yaml.Node) {
	pairs := slices.Collect(slices.Chunk(members, 2))
	slices.SortStableFunc(pairs, func(a, b []*yaml.Node) int { return min(len(a[1].Content), 1) - min(len(b[1].Content), 1) })
	e.cases = append(e.cases, mappingNode(0, append([]*yaml.Node{textNode(string(kind)), textNode(path)}, slices.Concat(pairs...)...)...))
	e.waiting[e.loaded.Abs(path)] = true
}

// entryOf returns the index of the entry that a case came from.
func (e *Editor) entryOf(c *Case) int {
	i, _ := slices.BinarySearchFunc(e.loaded.entries, c, func(en *entry, c *Case) int {
		return cmp.Or(en.node.Line-c.Line, en.node.Column-c.Column)
	})
	return min(i, len(e.loaded.entries)-1)
}

// inherited returns what the globs make of a file, as its own line would have
// to say it. The kind is empty if no glob matches.
func (e *Editor) inherited(path string) (kind Kind, members []*yaml.Node) {
	for _, en := range e.loaded.entries {
		if en.glob == "" || kind == Failure && en.kind == Baseline || !globMatches(en.glob, path) {
			continue
		}
		if kind != en.kind {
			kind, members = en.kind, nil
		}
		members = mergeCase(members, en.node.Content)
	}
	return kind, members
}

// mergeCase is entry.over for the members of two cases. It leaves out their paths.
func mergeCase(base, top []*yaml.Node) []*yaml.Node {
	out := mappingNode(0, slices.Clone(base)...)
	for pair := range slices.Chunk(top, 2) {
		key, value := pair[0], uncommented(pair[1])
		switch _, old := member(out, key.Value); {
		case key.Value == string(Baseline) || key.Value == string(Failure):
		case old == nil:
			out.Content = append(out.Content, key, value)
		case key.Value == "expect":
			*old = *listNode(0, slices.Concat(old.Content, value.Content)...)
		case key.Value == "stubs":
			*old = *listNode(0, slices.Concat(value.Content, old.Content)...)
		default:
			*old = *value
		}
	}
	return out.Content
}

func uncommented(n *yaml.Node) *yaml.Node {
	out := &yaml.Node{Kind: n.Kind, Style: n.Style, Tag: n.Tag, Value: n.Value}
	for _, child := range n.Content {
		out.Content = append(out.Content, uncommented(child))
	}
	return out
}

// amend adds to a case that has its own line.
func (e *Editor) amend(listed *Case, c NewCase) error {
	index := e.entryOf(listed)
	if listed.Kind == Baseline && c.Kind == Failure {
		if err := e.changeCase(index, string(Baseline), mappingNode(0, textNode(string(Failure)), textNode(c.Trace)), func(s *source, item *yaml.Node) {
			key, _ := member(item, string(Baseline))
			s.rename(key, string(Failure))
		}); err != nil {
			return err
		}
	}
	for pair := range slices.Chunk(c.details(), 2) {
		if err := e.setInCase(index, pair[0].Value, pair[1]); err != nil {
			return err
		}
	}
	for _, d := range c.Expect {
		_, expect := member(e.loaded.entries[index].node, "expect")
		if expect != nil && slices.ContainsFunc(expect.Content, func(n *yaml.Node) bool { return sameValue(n, d.node) }) {
			continue
		}
		if err := e.changeCase(index, "expect", mappingNode(0, textNode("expect"), listNode(0, d.node)), func(s *source, item *yaml.Node) {
			s.add(item, "expect", yaml.SequenceNode, d.node)
		}); err != nil {
			return err
		}
	}
	return nil
}

func sameValue(a, b *yaml.Node) bool {
	return canonical(string(appendJSON(nil, a))) == canonical(string(appendJSON(nil, b)))
}

// changeCase changes a key of the case at that index.
func (e *Editor) changeCase(index int, key string, byHand *yaml.Node, f func(s *source, item *yaml.Node)) error {
	en := e.loaded.entries[index]
	byHand.Content = append([]*yaml.Node{textNode(string(en.kind)), textNode(en.path)}, byHand.Content...)
	return e.change(listNode(0, byHand), func(s *source) bool {
		_, cases := member(s.root, "cases")
		ok := spelledOut(s.root, e.loaded.root, "cases") && cases.Content[index].Anchor == "" && spelledOut(cases.Content[index], en.node, key)
		if ok {
			f(s, cases.Content[index])
		}
		return ok
	})
}

func (e *Editor) setInCase(index int, key string, value *yaml.Node) error {
	if _, old := member(e.loaded.entries[index].node, key); old != nil && old.Value == value.Value {
		return nil
	}
	return e.changeCase(index, key, mappingNode(0, textNode(key), value), func(s *source, item *yaml.Node) { s.set(item, key, value) })
}

// Lock names the accepted take of a failure; fixed is absolute, or the path
// from the manifest. A failure from a glob gets a line of its own, with the glob's settings.
func (e *Editor) Lock(c *Case, fixed string) error {
	abs := e.loaded.Abs(c.Trace)
	if e.waiting[abs] {
		if err := e.flush(); err != nil {
			return err
		}
	}
	// The manifest may have changed since c was loaded, and one trace may be two cases.
	listed := e.byFile[abs]
	if i := slices.IndexFunc(e.loaded.Cases, func(now *Case) bool { return now.Name == c.Name && now.Trace == c.Trace }); i >= 0 {
		listed = e.loaded.Cases[i]
	}
	if listed == nil || listed.Kind != Failure {
		return fmt.Errorf("%s: case %q: %s is not listed as a failure, so it cannot be locked", e.path, c.Name, c.Trace)
	}
	value := textNode(e.relative(fixed))
	if !listed.Globbed {
		return e.setInCase(e.entryOf(listed), "fixed", value)
	}
	_, members := e.inherited(listed.Trace)
	e.queue(Failure, listed.Trace, append([]*yaml.Node{textNode("fixed"), value}, members...))
	return nil
}
