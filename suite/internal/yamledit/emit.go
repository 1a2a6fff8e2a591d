package yamledit

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/retake/retake/suite/internal/yamlread"
)

// flow writes n on one line.
func flow(n *yaml.Node) string {
	switch {
	case n.Kind == yaml.MappingNode:
		members, _ := flowEntries(n.Kind, n.Content)
		return "{" + strings.Join(members, ", ") + "}"
	case n.Kind == yaml.SequenceNode:
		items, _ := flowEntries(n.Kind, n.Content)
		return "[" + strings.Join(items, ", ") + "]"
	case yamlread.IsNull(n):
		return "null"
	case yamlread.JSON(n)[0] == '"':
		return spell(n.Value)
	}
	return n.Value // a number or a boolean
}

// longestKey is within YAML's limit for a key that "?" does not announce.
const longestKey = 1000

func flowMember(key, value *yaml.Node) string {
	name := spell(key.Value)
	if len(name) > longestKey {
		name = "? " + name + " "
	}
	return name + ": " + flow(value)
}

// spell quotes text, unless every YAML reader takes it for that text as it is.
func spell(s string) string {
	reserved := []string{"y", "n", "yes", "no", "on", "off", "true", "false", "null"}
	start := strings.TrimLeft(strings.TrimPrefix(strings.TrimPrefix(s, "./"), "../"), "$_/")
	startsWithLetter := strings.IndexFunc(start, unicode.IsLetter) == 0
	isReserved := slices.Contains(reserved, strings.ToLower(s))
	if s == "." {
		return s
	}
	if startsWithLetter && !isReserved && !strings.HasSuffix(s, " ") && !strings.ContainsFunc(s, needsQuotes) {
		return s
	}
	return strconv.Quote(s) // each of Go's escapes is one of YAML's
}

func needsQuotes(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(" $_-./@+=()", r)
}

// A layout is how a text indents.
type layout struct {
	// mappingIndent and listIndent are the indents of a block under its key.
	mappingIndent, listIndent int
	// dashWidth is the width of an item's dash with the spaces after it.
	dashWidth int
}

func (l layout) indentOf(kind yaml.Kind) int {
	if kind == yaml.SequenceNode {
		return l.listIndent
	}
	return l.mappingIndent
}

// block writes members or items as lines without a common indent.
func (l layout) block(kind yaml.Kind, content []*yaml.Node) (lines []string) {
	if kind == yaml.SequenceNode {
		for _, item := range content {
			lines = append(lines, l.item(item)...)
		}
		return lines
	}
	for key, value := range yamlread.Pairs(content) {
		lines = append(lines, l.member(key, value)...)
	}
	return lines
}

func (l layout) item(n *yaml.Node) []string {
	lines := []string{flow(n)}
	if isBlock(n) {
		lines = l.block(n.Kind, n.Content)
	}
	lines = indent(lines, l.dashWidth)
	lines[0] = "-" + lines[0][1:]
	return lines
}

// member writes a key and its value. If the value is on the key's line, its LineComment ends that line.
func (l layout) member(key, value *yaml.Node) (lines []string) {
	name := spell(key.Value)
	if len(name) > longestKey {
		lines = append(lines, "? "+name)
		name = ""
	}
	if !isBlock(value) {
		return append(lines, name+": "+flow(value)+comment(value))
	}
	lines = append(lines, name+":")
	return append(lines, indent(l.block(value.Kind, value.Content), l.indentOf(value.Kind))...)
}

func comment(n *yaml.Node) string {
	if n.LineComment == "" {
		return ""
	}
	return "  " + n.LineComment
}

func indent(lines []string, width int) []string {
	for i := range lines {
		lines[i] = strings.Repeat(" ", width) + lines[i]
	}
	return lines
}
