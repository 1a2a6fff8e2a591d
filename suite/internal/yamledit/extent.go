package yamledit

import (
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// The YAML library says where a node starts. This file finds where it ends.

// blockEnd returns the last line of a block at that column. Comments after it
// that are indented no deeper belong to what follows.
func (s *Source) blockEnd(n *yaml.Node, column int) int {
	end := s.lastLine(n)
	for number := end + 1; number <= s.lineCount(); number++ {
		line := s.line(number)
		content := strings.TrimSpace(line)
		switch {
		case content == "":
		case margin(line) > column:
			end = number
		case content[0] != '#':
			return end
		}
	}
	return end
}

// lastLine returns the line on which n's last value starts or, if a quote or a bracket closes that value, ends.
func (s *Source) lastLine(n *yaml.Node) int {
	switch {
	case isFlow(n) || isQuoted(n):
		_, end := s.extent(n, false)
		number, _ := slices.BinarySearch(s.lineStarts, end)
		return number
	case len(n.Content) > 0:
		return s.lastLine(n.Content[len(n.Content)-1])
	}
	return n.Line
}

// extent returns the offsets of a scalar or a flow collection. Of a plain or a
// block scalar it covers the first line.
func (s *Source) extent(n *yaml.Node, inFlow bool) (from, to int) {
	from = s.offset(n)
	switch {
	case n.Kind == yaml.ScalarNode && n.Value == "" && n.Style == 0:
		return from, from
	case isFlow(n):
		_, closing := s.flowEnd(from)
		return from, min(closing+1, len(s.text))
	case isQuoted(n):
		opening := from + max(strings.IndexAny(s.text[from:], `"'`), 0) // a tag or an anchor may come first
		return from, s.afterQuoted(opening)
	}
	to = from
	for i, r := range s.text[from:] {
		startsComment := r == '#' && from+i > to
		endsEntry := inFlow && strings.ContainsRune(",]}", r)
		if startsComment || endsEntry || strings.ContainsRune(lineBreaks, r) {
			break
		}
		if r != ' ' && r != '\t' {
			to = from + i + utf8.RuneLen(r)
		}
	}
	return from, min(to, len(s.text))
}

// afterQuoted returns the offset after the quote that closes the one at opening.
func (s *Source) afterQuoted(opening int) int {
	for i := opening + 1; i < len(s.text); i++ {
		quote := s.text[opening]
		switch {
		case quote == '"' && s.text[i] == '\\', quote == '\'' && strings.HasPrefix(s.text[i:], "''"):
			i++ // an escape of two characters
		case s.text[i] == quote:
			return i + 1
		}
	}
	return len(s.text)
}

// flowEnd scans the flow collection at from. It returns the end of the last
// token inside it, and the offset of its closing bracket.
func (s *Source) flowEnd(from int) (lastToken, closing int) {
	const space = " \t\r\n"
	depth := 0
	inPlain := false // inside text without quotes, where a quote, "&", "!" or "?" is an ordinary character
	for i := from; i < len(s.text); i++ {
		c := s.text[i]
		switch {
		case strings.IndexByte(space, c) >= 0:
			continue
		case c == '#' && (!inPlain || i > lastToken):
			i = s.lastBefore(i, "\r\n")
			continue
		case (c == '"' || c == '\'') && !inPlain:
			i = s.afterQuoted(i) - 1
		case (c == '&' || c == '!') && !inPlain:
			i = s.lastBefore(i, space+",[]{}")
		case c == '[' || c == '{':
			depth++
			inPlain = false
		case c == ']' || c == '}':
			depth--
			inPlain = false
			if depth == 0 {
				return lastToken, i
			}
		case c == ',', c == '?' && !inPlain:
			inPlain = false
		case c == ':':
			inPlain = inPlain && i+1 < len(s.text) && strings.IndexByte(space, s.text[i+1]) < 0
		default:
			inPlain = true
		}
		lastToken = i + 1
	}
	return lastToken, len(s.text)
}

// lastBefore returns the offset of the last byte, from at on, that precedes one of stops or the end of the text.
func (s *Source) lastBefore(at int, stops string) int {
	if length := strings.IndexAny(s.text[at+1:], stops); length >= 0 {
		return at + length
	}
	return len(s.text) - 1
}
