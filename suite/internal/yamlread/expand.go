package yamlread

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/retake/retake/suite/internal/wording"
)

// Limits on a document once its aliases are expanded.
const (
	MaxDepth    = 100
	maxValues   = 1_000_000
	maxExpanded = 32 << 20 // bytes
)

// Expand returns n without aliases, merge keys and repeated keys, or nil once
// a limit is passed. What it returns shares its scalars with n.
func (r *Reader) Expand(n *yaml.Node) *yaml.Node { return r.expand(n, 0) }

func (r *Reader) expand(n *yaml.Node, depth int) *yaml.Node {
	r.expandedValues++
	r.expandedBytes += len(n.Value)
	switch {
	case depth > MaxDepth:
		r.Errorf(n, "nested deeper than the limit of %d levels, or an alias is inside its own anchor", MaxDepth)
		return nil
	case r.expandedValues > maxValues || r.expandedBytes > maxExpanded:
		r.Errorf(n, "with its aliases expanded, the manifest passes the limit of %d values or %d MiB",
			maxValues, maxExpanded>>20)
		return nil
	case n.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(n.Tag, "!!"):
		r.Errorf(n, "unknown tag %s; put quotes around text that starts with !", wording.Quote(n.Tag))
	}
	if n.Kind == yaml.ScalarNode {
		return n
	}
	if n.Kind == yaml.AliasNode {
		target := r.expand(n.Alias, depth+1)
		if target == nil {
			return nil
		}
		here := *target
		here.Line = n.Line
		here.Column = n.Column
		return &here
	}
	if text := placeholder(n); text != "" {
		return &yaml.Node{
			Kind: yaml.ScalarNode, Tag: "!!str", Style: yaml.DoubleQuotedStyle, Value: text,
			Line: n.Line, Column: n.Column,
		}
	}
	out := *n
	out.Content = make([]*yaml.Node, len(n.Content))
	for i, child := range n.Content {
		out.Content[i] = r.expand(child, depth+1)
		if out.Content[i] == nil {
			return nil
		}
	}
	if n.Kind == yaml.MappingNode {
		out.Content = r.mergeMembers(out.Content)
	}
	return &out
}

// placeholder returns the text of an unquoted {input}, {port} or {session},
// which YAML takes for a mapping. For any other node it returns "".
func placeholder(n *yaml.Node) string {
	if n.Kind != yaml.MappingNode || n.Style&yaml.FlowStyle == 0 || len(n.Content) != 2 {
		return ""
	}
	name := n.Content[0].Value
	hasNoValue := IsNull(n.Content[1]) && n.Content[1].Value == ""
	if hasNoValue && slices.Contains([]string{"input", "port", "session"}, name) {
		return "{" + name + "}"
	}
	return ""
}

// mergeMembers returns a mapping's own members, then those that "<<" merges in.
func (r *Reader) mergeMembers(content []*yaml.Node) []*yaml.Node {
	var out, merged []*yaml.Node
	lineOf := make(map[string]int, len(content)/2)
	for key, value := range Pairs(content) {
		line, repeated := lineOf[key.Value]
		switch {
		case key.Kind != yaml.ScalarNode:
			r.Errorf(key, "a key must be text, not %s; put quotes around text that starts with { or [", Describe(key))
		case key.Tag == "!!merge":
			merged = append(merged, Items(value)...)
		case repeated:
			r.Errorf(key, "%s is already set on line %d; keep one", wording.Quote(key.Value), line)
		default:
			lineOf[key.Value] = key.Line
			out = append(out, key, value)
		}
	}
	for _, source := range merged {
		if source.Kind != yaml.MappingNode {
			r.Errorf(source, `"<<" merges a mapping or a list of them, not %s`, Describe(source))
			continue
		}
		for key, value := range Pairs(source.Content) {
			if _, set := lineOf[key.Value]; !set {
				lineOf[key.Value] = key.Line
				out = append(out, key, value)
			}
		}
	}
	return out
}
