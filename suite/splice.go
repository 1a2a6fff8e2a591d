package suite

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// A source is a manifest's text with its nodes as written. Its methods change
// both alike, and touch no byte that they need not. Positions are stale after one change.
type source struct {
	text string
	root *yaml.Node
	// starts holds the offset of each line, and then the length of the text.
	starts []int
	eol    string
}

func newSource(text string, root *yaml.Node) *source {
	s := &source{text: text, root: cmp.Or(root, mappingNode(0)), starts: []int{0}, eol: "\n"}
	for i, r := range text {
		if r == '\n' || r == '\r' && !strings.HasPrefix(text[i:], "\r\n") || r == '\u0085' || r == '\u2028' || r == '\u2029' {
			s.starts = append(s.starts, i+utf8.RuneLen(r))
		}
	}
	s.starts = append(s.starts, len(text))
	if 2*strings.Count(text, "\r\n") > strings.Count(text, "\n") {
		s.eol = "\r\n"
	}
	return s
}

const breaks = "\r\n\u0085\u2028\u2029"

// line returns a line, from 1, without its break.
func (s *source) line(number int) string {
	if number < 1 || number >= len(s.starts) {
		return ""
	}
	return strings.TrimRight(s.text[s.starts[number-1]:s.starts[number]], breaks)
}

func (s *source) offset(n *yaml.Node) int {
	at := s.starts[min(max(n.Line, 1), len(s.starts))-1]
	for range n.Column - 1 {
		_, size := utf8.DecodeRuneInString(s.text[at:])
		at += size
	}
	return at
}

func (s *source) replace(from, to int, text string) { s.text = s.text[:from] + text + s.text[to:] }

func margin(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }

func isFlow(n *yaml.Node) bool { return n.Style&yaml.FlowStyle != 0 }

// dash returns the column, from 0, of the dash that starts an item of a block list.
func (s *source) dash(item *yaml.Node) int {
	number := item.Line
	for number > 1 && !strings.HasPrefix(strings.TrimLeft(s.line(number), " "), "-") {
		number--
	}
	return margin(s.line(number))
}

// layout follows the first nested mapping and the first list.
func (s *source) layout() layout {
	l := layout{2, 2, 2}
	for i := len(s.root.Content) - 2; i >= 0 && !isFlow(s.root); i -= 2 {
		key, value := s.root.Content[i], s.root.Content[i+1]
		if len(value.Content) == 0 || isFlow(value) {
			continue
		}
		first := value.Content[0]
		if value.Kind == yaml.MappingNode {
			l.step = max(first.Column-key.Column, 1)
		} else {
			l.dash, l.item = max(s.dash(first)-(key.Column-1), 0), max(first.Column-1-s.dash(first), 2)
		}
	}
	return l
}

// add appends content to the list or mapping under key, which it creates if need be.
func (s *source) add(parent *yaml.Node, key string, kind yaml.Kind, content ...*yaml.Node) {
	name, value := member(parent, key)
	whole := &yaml.Node{Kind: kind, Content: content}
	switch {
	case name == nil:
		s.extend(parent, textNode(key), whole)
	case !isNull(value) && (len(value.Content) > 0 || isFlow(parent) || s.lastLine(value) != value.Line):
		s.extend(value, content...)
	case isFlow(parent):
		s.set(parent, key, whole)
	default: // nothing, "~", "[]" or "{}" makes way for a block
		l := s.layout()
		s.insertAfter(max(name.Line, value.Line), indent(l.block(kind, content), name.Column-1+l.below(kind)))
		if from, to := s.extent(value, false); from < to {
			s.replace(len(strings.TrimRight(s.text[:from], " \t")), to, "")
		}
		*value = *whole
	}
}

// extend appends members to a mapping, or items to a list.
func (s *source) extend(n *yaml.Node, content ...*yaml.Node) {
	switch {
	case isFlow(n):
		s.extendFlow(n, content)
	case len(n.Content) == 0: // the root of an empty file
		s.insertAfter(len(s.starts)-1, s.layout().block(n.Kind, content))
	case n.Kind == yaml.SequenceNode:
		column := s.dash(n.Content[0])
		s.insertAfter(s.blockEnd(n, column), indent(s.layout().block(n.Kind, content), column))
	default:
		column := n.Content[0].Column - 1
		if strings.HasPrefix(strings.TrimLeft(s.line(n.Content[0].Line), " "), "? ") {
			column = margin(s.line(n.Content[0].Line))
		}
		s.insertAfter(s.blockEnd(n, column), indent(s.layout().block(n.Kind, content), column))
	}
	n.Content = append(n.Content, content...)
}

// set gives a key of a mapping a value that fits on a line.
func (s *source) set(parent *yaml.Node, key string, value *yaml.Node) {
	name, old := member(parent, key)
	if name == nil {
		s.extend(parent, textNode(key), value)
		return
	}
	from, to := s.extent(old, isFlow(parent))
	if !isFlow(parent) && old.Kind == yaml.ScalarNode {
		if end := s.blockEnd(old, name.Column-1); end > old.Line && old.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) == 0 {
			to = s.starts[end-1] + len(s.line(end))
		}
	}
	text := flow(value)
	if from == to {
		if before := strings.TrimRight(s.text[:from], " \t"+breaks); !strings.HasSuffix(before, ":") {
			text = ": " + text
		} else if len(before) == from {
			text = " " + text
		}
	}
	s.replace(from, to, text)
	*old = *value
}

// rename changes a key.
func (s *source) rename(key *yaml.Node, name string) {
	from := s.offset(key)
	s.replace(from, len(s.text), strings.Replace(s.text[from:], key.Value, name, 1))
	key.Value = name
}

func (s *source) insertAfter(number int, lines []string) {
	at, text := s.starts[min(number, len(s.starts)-1)], strings.Join(lines, s.eol)+s.eol
	if before := s.text[:at]; before != "" && strings.TrimRight(before, breaks) == before {
		text = s.eol + text
	}
	s.replace(at, at, text)
}

// blockEnd returns the last line of a block at that column. Comments after it
// that are indented no deeper belong to what follows.
func (s *source) blockEnd(n *yaml.Node, column int) int {
	end := s.lastLine(n)
	for number := end + 1; number < len(s.starts); number++ {
		line := s.line(number)
		switch content := strings.TrimSpace(line); {
		case content == "":
		case margin(line) > column:
			end = number
		case content[0] != '#':
			return end
		}
	}
	return end
}

// lastLine returns the line on which n's last value starts or, if that is closed by a mark, ends.
func (s *source) lastLine(n *yaml.Node) int {
	switch {
	case isFlow(n) || n.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0:
		_, end := s.extent(n, false)
		number, _ := slices.BinarySearch(s.starts, end)
		return number
	case len(n.Content) > 0:
		return s.lastLine(n.Content[len(n.Content)-1])
	}
	return n.Line
}

// extent returns the offsets of a scalar or a flow collection. Of a plain or a
// block scalar it covers the first line.
func (s *source) extent(n *yaml.Node, inFlow bool) (from, to int) {
	from = s.offset(n)
	if n.Kind == yaml.ScalarNode && n.Value == "" && n.Style == 0 {
		return from, from
	}
	if isFlow(n) {
		_, closer := s.closer(from)
		return from, min(closer+1, len(s.text))
	}
	to = from
	if n.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 {
		return from, s.afterQuoted(from + max(strings.IndexAny(s.text[from:], `"'`), 0))
	}
	for i, r := range s.text[from:] {
		if strings.ContainsRune(breaks, r) || r == '#' && from+i > to || inFlow && strings.ContainsRune(",]}", r) {
			break
		} else if r != ' ' && r != '\t' {
			to = from + i + utf8.RuneLen(r)
		}
	}
	return from, min(to, len(s.text))
}

func (s *source) afterQuoted(open int) int {
	for i := open + 1; i < len(s.text); i++ {
		if quote := s.text[open]; quote == '"' && s.text[i] == '\\' || quote == '\'' && strings.HasPrefix(s.text[i:], "''") {
			i++
		} else if s.text[i] == quote {
			return i + 1
		}
	}
	return len(s.text)
}

// closer scans the flow collection at from. It returns the end of the last
// token inside it, and the offset of its closing bracket.
func (s *source) closer(from int) (last, closer int) {
	depth, inPlain := 0, false
	for i := from; i < len(s.text); i++ {
		switch c := s.text[i]; {
		case strings.IndexByte(" \t\r\n", c) >= 0:
			continue
		case c == '#' && (!inPlain || i > last):
			for i+1 < len(s.text) && s.text[i+1] != '\n' && s.text[i+1] != '\r' {
				i++
			}
			continue
		case (c == '"' || c == '\'') && !inPlain:
			i = s.afterQuoted(i) - 1
		case (c == '&' || c == '!') && !inPlain:
			for i+1 < len(s.text) && strings.IndexByte(" \t\r\n,[]{}", s.text[i+1]) < 0 {
				i++
			}
		case c == '[' || c == '{':
			depth, inPlain = depth+1, false
		case c == ']' || c == '}':
			if depth, inPlain = depth-1, false; depth == 0 {
				return last, i
			}
		case c == ',' || c == '?' && !inPlain:
			inPlain = false
		case c == ':':
			inPlain = inPlain && i+1 < len(s.text) && strings.IndexByte(" \t\r\n", s.text[i+1]) < 0
		default:
			inPlain = true
		}
		last = i + 1
	}
	return last, len(s.text)
}

// extendFlow stays on the line unless the collection has a line per entry, or a comment needs one.
func (s *source) extendFlow(n *yaml.Node, content []*yaml.Node) {
	last, closer := s.closer(s.offset(n))
	width := 1
	if n.Kind == yaml.MappingNode {
		width = 2
	}
	column := margin(s.line(n.Line)) + s.layout().step
	ownLines := strings.ContainsAny(s.text[last:closer], "\r\n")
	if len(n.Content) >= width {
		if entry := n.Content[len(n.Content)-width]; entry.Column-1 == margin(s.line(entry.Line)) {
			column, ownLines = entry.Column-1, true
		}
	}
	var entries, comments []string
	for entry := range slices.Chunk(content, width) {
		if width == 2 {
			entries = append(entries, flowMember(entry[0], entry[1]))
		} else {
			entries = append(entries, flow(entry[0]))
		}
		comments = append(comments, comment(entry[width-1]))
	}
	comma, trailing := ",", strings.HasSuffix(s.text[:last], ",")
	if trailing || len(n.Content) == 0 {
		comma = ""
	} else if strings.HasSuffix(s.text[:last], ":") {
		comma = " ,"
	}
	if !ownLines && strings.Join(comments, "") == "" {
		if len(n.Content) > 0 {
			comma += " "
		}
		s.replace(last, last, comma+strings.Join(entries, ", "))
		return
	}
	text, newLine := "", s.eol+strings.Repeat(" ", column)
	for i, entry := range entries {
		if trailing || i < len(entries)-1 {
			entry += ","
		}
		text += newLine + entry + comments[i]
	}
	at := last
	if rest := strings.IndexAny(s.text[last:closer], "\r\n"); rest >= 0 {
		at += rest
	} else if comments[len(comments)-1] != "" {
		text += newLine
	}
	s.replace(at, at, text)
	s.replace(last, last, comma)
}

// sameTree reports whether two documents say the same. A block scalar that ended the file may gain a line break.
func sameTree(a, b *yaml.Node) bool {
	if isNull(a) || isNull(b) {
		return isNull(a) && isNull(b)
	}
	return a.Kind == b.Kind && strings.TrimRight(a.Value, "\n") == strings.TrimRight(b.Value, "\n") && slices.EqualFunc(a.Content, b.Content, sameTree)
}
