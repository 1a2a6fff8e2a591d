// Package yamledit adds to YAML text in place. Comments, layout and line endings
// stay byte for byte, which the YAML libraries do not manage: they print a whole new document.
package yamledit

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/retake/retake/suite/internal/yamlread"
)

// A Source is a text with its nodes as written. Each edit changes both alike.
// The nodes' positions are stale after it, so a Source serves for one edit.
type Source struct {
	// Root is an empty mapping if the text is empty.
	Root *yaml.Node

	text string
	// lineStarts holds the offset of each line, and then the length of the text.
	lineStarts []int
	eol        string
}

// lineBreaks are the characters at which the YAML library starts a new line.
const lineBreaks = "\r\n\u0085\u2028\u2029"

// Parse prepares a valid YAML text for one edit.
func Parse(text string) *Source {
	root := new(yamlread.Reader).Parse([]byte(text))
	s := &Source{Root: cmp.Or(root, Mapping()), text: text, lineStarts: []int{0}, eol: "\n"}
	for i, r := range text {
		if strings.ContainsRune(lineBreaks, r) && !strings.HasPrefix(text[i:], "\r\n") {
			s.lineStarts = append(s.lineStarts, i+utf8.RuneLen(r))
		}
	}
	s.lineStarts = append(s.lineStarts, len(text))
	if mostlyCRLF := 2*strings.Count(text, "\r\n") > strings.Count(text, "\n"); mostlyCRLF {
		s.eol = "\r\n"
	}
	return s
}

// Result returns the edited text. ok is false if that text does not say exactly
// what was meant, as may happen with a layout that this package does not know.
func (s *Source) Result() (text string, ok bool) {
	root := new(yamlread.Reader).Parse([]byte(s.text))
	return s.text, root != nil && sameTree(s.Root, root)
}

// sameTree reports whether two documents say the same. A block scalar that ended the file may gain a line break.
func sameTree(a, b *yaml.Node) bool {
	if yamlread.IsNull(a) || yamlread.IsNull(b) {
		return yamlread.IsNull(a) && yamlread.IsNull(b)
	}
	sameValue := strings.TrimRight(a.Value, "\n") == strings.TrimRight(b.Value, "\n")
	return a.Kind == b.Kind && sameValue && slices.EqualFunc(a.Content, b.Content, sameTree)
}

// CanEdit reports whether an edit of a key would change that key and nothing else. It
// would not if the value comes through an alias or "<<", or has an anchor.
// written is the mapping as it is written, and expanded the same with its aliases expanded.
func CanEdit(written, expanded *yaml.Node, key string) bool {
	if written.Kind != yaml.MappingNode {
		return false
	}
	if !yamlread.Has(expanded, key) {
		return true
	}
	_, own := yamlread.Member(written, key)
	return own != nil && own.Kind != yaml.AliasNode && own.Anchor == ""
}

// line returns a line, counted from 1, without its break.
func (s *Source) line(number int) string {
	if number < 1 || number > s.lineCount() {
		return ""
	}
	return strings.TrimRight(s.text[s.lineStarts[number-1]:s.lineStarts[number]], lineBreaks)
}

func (s *Source) lineCount() int { return len(s.lineStarts) - 1 }

// lineEnd returns the offset of a line's break.
func (s *Source) lineEnd(number int) int { return s.lineStarts[number-1] + len(s.line(number)) }

// offset returns where n starts in the text.
func (s *Source) offset(n *yaml.Node) int {
	at := s.lineStarts[min(max(n.Line, 1), len(s.lineStarts))-1]
	for range n.Column - 1 {
		_, size := utf8.DecodeRuneInString(s.text[at:])
		at += size
	}
	return at
}

func (s *Source) replace(from, to int, text string) { s.text = s.text[:from] + text + s.text[to:] }

// insertAfter adds lines after the line of that number.
func (s *Source) insertAfter(number int, lines []string) {
	at := s.lineStarts[min(number, s.lineCount())]
	text := strings.Join(lines, s.eol) + s.eol
	before := s.text[:at]
	if lacksBreak := before != "" && strings.TrimRight(before, lineBreaks) == before; lacksBreak {
		text = s.eol + text
	}
	s.replace(at, at, text)
}

// margin returns how many spaces start the line.
func margin(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }

// dashColumn returns the column, from 0, of the dash that starts an item of a block list.
func (s *Source) dashColumn(item *yaml.Node) int {
	number := item.Line
	for number > 1 && !strings.HasPrefix(strings.TrimLeft(s.line(number), " "), "-") {
		number--
	}
	return margin(s.line(number))
}

// layout returns how the text indents, going by its first nested mapping and its first list.
func (s *Source) layout() layout {
	l := layout{mappingIndent: 2, listIndent: 2, dashWidth: 2}
	if isFlow(s.Root) {
		return l
	}
	for i := len(s.Root.Content) - 2; i >= 0; i -= 2 { // backward, so that the first wins
		key := s.Root.Content[i]
		value := s.Root.Content[i+1]
		if !isBlock(value) {
			continue
		}
		first := value.Content[0]
		if value.Kind == yaml.MappingNode {
			l.mappingIndent = max(first.Column-key.Column, 1)
			continue
		}
		dash := s.dashColumn(first)
		l.listIndent = max(dash-(key.Column-1), 0)
		l.dashWidth = max(first.Column-1-dash, 2)
	}
	return l
}

// Format writes a mapping or a list as lines that are indented like the text.
func (s *Source) Format(n *yaml.Node) string {
	return strings.Join(s.layout().block(n.Kind, n.Content), "\n")
}
