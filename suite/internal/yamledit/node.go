package yamledit

import (
	"strings"

	"go.yaml.in/yaml/v3"
)

// Text returns a node that stays text, whatever it spells.
func Text(s string) *yaml.Node {
	value := strings.ToValidUTF8(s, "\uFFFD")
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Style: yaml.DoubleQuotedStyle, Value: value}
}

// Mapping returns a block mapping of keys and values in turn.
func Mapping(content ...*yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: yaml.MappingNode, Content: content}
}

// List returns a block list.
func List(items ...*yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: yaml.SequenceNode, Content: items}
}

// Flow makes a mapping or a list stay on one line, and returns it.
func Flow(n *yaml.Node) *yaml.Node {
	n.Style = yaml.FlowStyle
	return n
}

// Texts returns a list of texts on one line.
func Texts(texts []string) *yaml.Node {
	list := Flow(List())
	for _, text := range texts {
		list.Content = append(list.Content, Text(text))
	}
	return list
}

// Copy returns a deep copy without comments and positions.
func Copy(n *yaml.Node) *yaml.Node {
	out := &yaml.Node{Kind: n.Kind, Style: n.Style, Tag: n.Tag, Value: n.Value}
	for _, child := range n.Content {
		out.Content = append(out.Content, Copy(child))
	}
	return out
}

func isFlow(n *yaml.Node) bool { return n.Style&yaml.FlowStyle != 0 }

// isBlock reports whether n is a mapping or a list that has a line for each entry.
func isBlock(n *yaml.Node) bool { return len(n.Content) > 0 && !isFlow(n) }

func isQuoted(n *yaml.Node) bool { return n.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 }
