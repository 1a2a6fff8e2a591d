package yamledit

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/retake/retake/suite/internal/yamlread"
)

// Add appends the items or members of more to the list or mapping under key, which it creates if need be.
func (s *Source) Add(parent *yaml.Node, key string, more *yaml.Node) {
	name, value := yamlread.Member(parent, key)
	if name == nil {
		s.extend(parent, Text(key), more)
		return
	}
	// An empty "[]" or "{}" stays only in a flow collection, or if it spans lines.
	stays := !yamlread.IsNull(value) && (len(value.Content) > 0 || isFlow(parent) || s.lastLine(value) != value.Line)
	switch {
	case stays:
		s.extend(value, more.Content...)
	case isFlow(parent), isFlow(more):
		s.Set(parent, key, more)
	default:
		s.replaceWithBlock(name, value, more)
	}
}

// replaceWithBlock puts a block under a key whose value is nothing, "~", "[]" or "{}".
func (s *Source) replaceWithBlock(key, empty, block *yaml.Node) {
	l := s.layout()
	lines := indent(l.block(block.Kind, block.Content), key.Column-1+l.indentOf(block.Kind))
	s.insertAfter(max(key.Line, empty.Line), lines)
	if from, to := s.extent(empty, false); from < to {
		s.replace(len(strings.TrimRight(s.text[:from], " \t")), to, "")
	}
	*empty = *block
}

// extend appends members to a mapping, or items to a list.
func (s *Source) extend(n *yaml.Node, content ...*yaml.Node) {
	switch {
	case isFlow(n):
		s.extendFlow(n, content)
	case len(n.Content) == 0: // the root of an empty file
		s.insertAfter(s.lineCount(), s.layout().block(n.Kind, content))
	default:
		column := s.blockColumn(n)
		s.insertAfter(s.blockEnd(n, column), indent(s.layout().block(n.Kind, content), column))
	}
	n.Content = append(n.Content, content...)
}

// blockColumn returns the column, from 0, at which the entries of a block start.
func (s *Source) blockColumn(n *yaml.Node) int {
	first := n.Content[0]
	if n.Kind == yaml.SequenceNode {
		return s.dashColumn(first)
	}
	if line := s.line(first.Line); strings.HasPrefix(strings.TrimLeft(line, " "), "? ") {
		return margin(line)
	}
	return first.Column - 1
}

// Set gives a key of a mapping a value that fits on a line.
func (s *Source) Set(parent *yaml.Node, key string, value *yaml.Node) {
	name, old := yamlread.Member(parent, key)
	if name == nil {
		s.extend(parent, Text(key), value)
		return
	}
	from, to := s.extent(old, isFlow(parent))
	if mayRunOn := !isFlow(parent) && old.Kind == yaml.ScalarNode && !isQuoted(old); mayRunOn {
		if end := s.blockEnd(old, name.Column-1); end > old.Line {
			to = s.lineEnd(end)
		}
	}
	text := flow(value)
	if from == to { // the key has no value, and perhaps no colon
		before := strings.TrimRight(s.text[:from], " \t"+lineBreaks)
		if !strings.HasSuffix(before, ":") {
			text = ": " + text
		} else if len(before) == from {
			text = " " + text
		}
	}
	s.replace(from, to, text)
	*old = *value
}

// Insert adds a member to a mapping, ahead of the first of the keys in before.
// If no member precedes that key, or the mapping is in brackets, the new one goes last.
func (s *Source) Insert(parent *yaml.Node, key string, value *yaml.Node, before ...string) {
	at := 0
	if following := yamlread.KeysOf(parent, before...); len(following) > 0 {
		at = slices.Index(parent.Content, following[0])
	}
	if at == 0 || isFlow(parent) {
		s.extend(parent, Text(key), value)
		return
	}
	member := []*yaml.Node{Text(key), value}
	column := s.blockColumn(parent)
	end := s.blockEnd(Mapping(parent.Content[:at]...), column)
	s.insertAfter(end, indent(s.layout().block(yaml.MappingNode, member), column))
	parent.Content = slices.Insert(parent.Content, at, member...)
}

// RewriteLine replaces the line on which n ends. It is for comments: Result refuses any other change.
func (s *Source) RewriteLine(n *yaml.Node, rewrite func(line string) string) {
	number := s.lastLine(n)
	s.replace(s.lineStarts[number-1], s.lineEnd(number), rewrite(s.line(number)))
}

// Rename changes a key.
func (s *Source) Rename(key *yaml.Node, name string) {
	from := s.offset(key)
	s.replace(from, len(s.text), strings.Replace(s.text[from:], key.Value, name, 1))
	key.Value = name
}

// extendFlow appends to a collection in brackets. It stays on the line, unless
// the collection has a line for each entry or a comment needs one.
func (s *Source) extendFlow(n *yaml.Node, content []*yaml.Node) {
	lastToken, closing := s.flowEnd(s.offset(n))
	entries, comments := flowEntries(n.Kind, content)
	column, hasOwnLines := s.entryColumn(n)
	breakBeforeClosing := strings.IndexAny(s.text[lastToken:closing], "\r\n")

	hasTrailingComma := strings.HasSuffix(s.text[:lastToken], ",")
	comma := ","
	switch {
	case hasTrailingComma || len(n.Content) == 0:
		comma = ""
	case strings.HasSuffix(s.text[:lastToken], ":"):
		comma = " ,"
	}

	if fitsOnLine := !hasOwnLines && breakBeforeClosing < 0 && strings.Join(comments, "") == ""; fitsOnLine {
		if len(n.Content) > 0 {
			comma += " "
		}
		s.replace(lastToken, lastToken, comma+strings.Join(entries, ", "))
		return
	}

	newLine := s.eol + strings.Repeat(" ", column)
	var text strings.Builder
	for i, entry := range entries {
		if hasTrailingComma || i < len(entries)-1 {
			entry += ","
		}
		text.WriteString(newLine + entry + comments[i])
	}
	at := lastToken
	if breakBeforeClosing >= 0 {
		at += breakBeforeClosing
	} else if comments[len(comments)-1] != "" {
		text.WriteString(newLine) // or the comment would swallow the closing bracket
	}
	s.replace(at, at, text.String())
	s.replace(lastToken, lastToken, comma)
}

// nodesPerEntry is two for a mapping's key and value, and one for a list's item.
func nodesPerEntry(kind yaml.Kind) int {
	if kind == yaml.MappingNode {
		return 2
	}
	return 1
}

// flowEntries writes each member or item on one line, and returns its comment apart.
func flowEntries(kind yaml.Kind, content []*yaml.Node) (entries, comments []string) {
	for entry := range slices.Chunk(content, nodesPerEntry(kind)) {
		if kind == yaml.MappingNode {
			entries = append(entries, flowMember(entry[0], entry[1]))
		} else {
			entries = append(entries, flow(entry[0]))
		}
		comments = append(comments, comment(entry[len(entry)-1]))
	}
	return entries, comments
}

// entryColumn returns where an entry of a flow collection starts if it gets its
// own line, and whether the last entry has such a line.
func (s *Source) entryColumn(n *yaml.Node) (column int, hasOwnLine bool) {
	if len(n.Content) > 0 {
		last := n.Content[len(n.Content)-nodesPerEntry(n.Kind)]
		if last.Column-1 == margin(s.line(last.Line)) {
			return last.Column - 1, true
		}
	}
	return margin(s.line(n.Line)) + s.layout().mappingIndent, false
}
