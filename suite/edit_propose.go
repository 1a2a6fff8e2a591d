package suite

import (
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/retake/retake/suite/internal/jsonnum"
	"github.com/retake/retake/suite/internal/yamledit"
	"github.com/retake/retake/suite/internal/yamlread"
)

// proposedMark starts the comment on a line that Retake wrote for the user to check. Reasons follow it.
const (
	proposedMark    = "# proposed: "
	reasonSeparator = "; "
)

// ProposeValue sets a key, unless the manifest sets it, and marks its line "# proposed: WHY".
// The keys lead to it from the top: {"max_growth"}, or {"tools", NAME, "match"}.
// A value that spells a number is written as one. It reports whether it changed the manifest.
func (e *Editor) ProposeValue(keys []string, value, why string) (changed bool, err error) {
	if err := e.flush(); err != nil {
		return false, err
	}
	if lookUp(e.loaded.root, keys) != nil {
		return false, nil
	}
	node := yamledit.Text(value)
	if jsonnum.Valid(value) {
		node = &yaml.Node{Kind: yaml.ScalarNode, Value: value}
	}
	err = e.propose(keys, node, why)
	return err == nil, err
}

// ProposeItems is ProposeValue for a list, such as {"tools", NAME, "ignore"} or {"mask"}.
// It appends the items that the list lacks.
func (e *Editor) ProposeItems(keys, items []string, why string) (changed bool, err error) {
	if err := e.flush(); err != nil {
		return false, err
	}
	var listed []*yaml.Node
	if list := lookUp(e.loaded.root, keys); list != nil {
		listed = yamlread.Items(list)
	}
	more := yamledit.Flow(yamledit.List())
	for _, item := range yamledit.Texts(items).Content {
		same := func(n *yaml.Node) bool { return n.Value == item.Value }
		if !slices.ContainsFunc(listed, same) && !slices.ContainsFunc(more.Content, same) {
			more.Content = append(more.Content, item)
		}
	}
	if len(more.Content) == 0 {
		return false, nil
	}
	err = e.propose(keys, more, why)
	return err == nil, err
}

// lookUp returns the value that the keys lead to, or nil.
func lookUp(n *yaml.Node, keys []string) *yaml.Node {
	for _, key := range keys {
		_, n = yamlread.Member(n, key)
	}
	return n
}

// propose puts the value where the keys lead, and adds the reason to its line.
func (e *Editor) propose(keys []string, value *yaml.Node, why string) error {
	if err := e.put(keys, value); err != nil {
		return err
	}
	why = strings.Join(strings.FieldsFunc(why, func(r rune) bool { return r == ' ' || !unicode.IsGraphic(r) }), " ")
	return e.editComment(keys, func(line string) string {
		if strings.Contains(line, proposedMark) {
			return line + reasonSeparator + why
		}
		return line + "  " + proposedMark + why
	})
}

// editComment rewrites the line on which the value under the keys ends. Only its comment may change.
func (e *Editor) editComment(keys []string, rewrite func(line string) string) error {
	return e.change(nest(keys, lookUp(e.loaded.root, keys)), func(s *yamledit.Source) bool {
		value := lookUp(s.Root, keys)
		if value == nil {
			return false
		}
		s.RewriteLine(value, rewrite)
		return true
	})
}

// put sets the value where the keys lead or, if it is a list, appends its items there.
// It creates the mappings on the way.
func (e *Editor) put(keys []string, value *yaml.Node) error {
	nested := nest(keys, value)
	return e.change(nested, func(s *yamledit.Source) bool {
		parent := s.Root
		expanded := e.loaded.root
		for i, key := range keys {
			if !yamledit.CanEdit(parent, expanded, key) {
				return false
			}
			_, old := yamlread.Member(parent, key)
			if i == len(keys)-1 || old == nil || len(old.Content) == 0 {
				putMember(s, parent, key, lookUp(nested, keys[:i+1]))
				break
			}
			parent = old
			_, expanded = yamlread.Member(expanded, key)
		}
		return true
	})
}

func putMember(s *yamledit.Source, parent *yaml.Node, key string, value *yaml.Node) {
	_, old := yamlread.Member(parent, key)
	switch {
	case old == nil && parent == s.Root:
		s.Insert(parent, key, value, "tools", "cases") // the long lists stay last
	case value.Kind == yaml.ScalarNode:
		s.Set(parent, key, value)
	case old != nil && old.Kind == yaml.ScalarNode && !yamlread.IsNull(old): // it stands for a list of one
		list := yamledit.Texts([]string{old.Value})
		list.Content = append(list.Content, value.Content...)
		s.Set(parent, key, list)
	default:
		s.Add(parent, key, value)
	}
}

// nest wraps the value in a mapping for each key. The third, a tool's or a service's rule, stays on one line.
func nest(keys []string, value *yaml.Node) *yaml.Node {
	for i, key := range slices.Backward(keys) {
		value = yamledit.Mapping(yamledit.Text(key), value)
		if i > 1 {
			value = yamledit.Flow(value)
		}
	}
	return value
}
