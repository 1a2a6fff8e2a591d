package yamlread

import (
	"iter"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/retake/retake/suite/internal/wording"
)

// IsNull reports whether n is empty, "~" or "null".
func IsNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Tag == "!!null" }

// Pairs yields the keys and values in a mapping's content.
func Pairs(content []*yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		for i := 0; i+1 < len(content); i += 2 {
			if !yield(content[i], content[i+1]) {
				return
			}
		}
	}
}

// Items returns a list's items. One value stands for a list of one, and null for none.
func Items(n *yaml.Node) []*yaml.Node {
	switch {
	case n.Kind == yaml.SequenceNode:
		return n.Content
	case IsNull(n):
		return nil
	}
	return []*yaml.Node{n}
}

// Member returns the key and the value of that name in a mapping, or nils. n may be nil.
func Member(n *yaml.Node, name string) (key, value *yaml.Node) {
	if n == nil || n.Kind != yaml.MappingNode {
		return nil, nil
	}
	for key, value := range Pairs(n.Content) {
		if key.Value == name {
			return key, value
		}
	}
	return nil, nil
}

// Has reports whether n is a mapping with that key. n may be nil.
func Has(n *yaml.Node, name string) bool {
	key, _ := Member(n, name)
	return key != nil
}

// KeysOf returns the keys of a mapping that are among names, in the file's order.
func KeysOf(n *yaml.Node, names ...string) (keys []*yaml.Node) {
	if n.Kind != yaml.MappingNode {
		return nil
	}
	for key := range Pairs(n.Content) {
		if slices.Contains(names, key.Value) {
			keys = append(keys, key)
		}
	}
	return keys
}

// Describe names a bad value in an error.
func Describe(n *yaml.Node) string {
	switch {
	case n.Kind == yaml.MappingNode:
		return "a mapping"
	case n.Kind == yaml.SequenceNode:
		return "a list"
	case IsNull(n):
		return "an empty value"
	}
	return wording.Quote(n.Value)
}
