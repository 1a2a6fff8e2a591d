package suite

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"
)

func textNode(s string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Style: yaml.DoubleQuotedStyle, Value: strings.ToValidUTF8(s, "\uFFFD")}
}

func mappingNode(style yaml.Style, content ...*yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: yaml.MappingNode, Style: style, Content: content}
}

func listNode(style yaml.Style, content ...*yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: yaml.SequenceNode, Style: style, Content: content}
}

// literalNode returns the matcher that stands for v itself.
func literalNode(v gjson.Result) *yaml.Node {
	switch {
	case v.IsObject():
		n, place := mappingNode(yaml.FlowStyle), map[string]int{}
		for key, value := range v.ForEach {
			name := textNode(key.Str)
			if strings.HasPrefix(name.Value, "$") {
				name.Value = "$" + name.Value
			}
			if i, repeated := place[name.Value]; repeated {
				n.Content[i] = literalNode(value)
				continue
			}
			n.Content = append(n.Content, name, literalNode(value))
			place[name.Value] = len(n.Content) - 1
		}
		return n
	case v.IsArray():
		n := listNode(yaml.FlowStyle)
		for _, item := range v.ForEach {
			n.Content = append(n.Content, literalNode(item))
		}
		return n
	case v.Type == gjson.String:
		return textNode(v.Str)
	}
	tags := map[gjson.Type]string{gjson.Null: "!!null", gjson.True: "!!bool", gjson.False: "!!bool"}
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: tags[v.Type], Value: v.Raw}
}

// flow writes n on one line. Text is quoted unless every YAML reader takes it for that text.
func flow(n *yaml.Node) string {
	var parts []string
	switch n.Kind {
	case yaml.MappingNode:
		for pair := range slices.Chunk(n.Content, 2) {
			parts = append(parts, flowMember(pair[0], pair[1]))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	case yaml.SequenceNode:
		for _, item := range n.Content {
			parts = append(parts, flow(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	}
	switch {
	case isNull(n):
		return "null"
	case appendJSON(nil, n)[0] != '"':
		return n.Value
	}
	return spell(n.Value)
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

func spell(s string) string {
	reserved := []string{"y", "n", "yes", "no", "on", "off", "true", "false", "null"}
	start := strings.TrimLeft(strings.TrimPrefix(strings.TrimPrefix(s, "./"), "../"), "$_/")
	plain := strings.IndexFunc(start, unicode.IsLetter) == 0 && !strings.HasSuffix(s, " ") && !slices.Contains(reserved, strings.ToLower(s)) &&
		!strings.ContainsFunc(s, func(r rune) bool {
			return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(" $_-./@+=()", r)
		})
	if plain {
		return s
	}
	return strconv.Quote(s) // each of Go's escapes is one of YAML's
}

// A layout is how a manifest indents.
type layout struct {
	// step indents a mapping, dash indents a list, and item is the width of "- ".
	step, dash, item int
}

// block writes members or items as lines without a common indent. A value's LineComment ends its line.
func (l layout) block(kind yaml.Kind, content []*yaml.Node) (lines []string) {
	nested := func(n *yaml.Node) bool { return len(n.Content) > 0 && n.Style&yaml.FlowStyle == 0 }
	if kind == yaml.SequenceNode {
		for _, item := range content {
			inner := []string{flow(item)}
			if nested(item) {
				inner = l.block(item.Kind, item.Content)
			}
			inner = indent(inner, l.item)
			inner[0] = "-" + inner[0][1:]
			lines = append(lines, inner...)
		}
		return lines
	}
	for pair := range slices.Chunk(content, 2) {
		name, value := spell(pair[0].Value), pair[1]
		if len(name) > longestKey {
			lines, name = append(lines, "? "+name), ""
		}
		if nested(value) {
			lines = append(append(lines, name+":"), indent(l.block(value.Kind, value.Content), l.below(value.Kind))...)
		} else {
			lines = append(lines, name+": "+flow(value)+comment(value))
		}
	}
	return lines
}

// below is the indent of a block under its key.
func (l layout) below(kind yaml.Kind) int {
	if kind == yaml.SequenceNode {
		return l.dash
	}
	return l.step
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
