package suite

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/retake/retake/suite/internal/jsonnum"
	"github.com/retake/retake/suite/internal/wording"
	"github.com/retake/retake/suite/internal/yamlread"
	"github.com/retake/retake/suite/trace"
)

// withShape reads the matcher for a call's arguments.
func withShape() yamlread.Shape[*matcher] {
	return yamlread.Shape[*matcher]{
		Read: func(r *yamlread.Reader, key string, n *yaml.Node) *matcher {
			if n.Kind != yaml.MappingNode {
				r.Errorf(n, "%s must be a mapping of arguments, such as {flight: UA212}, not %s",
					key, yamlread.Describe(n))
				return nil
			}
			return readMatcher(r, n)
		},
		Schema: func() yamlread.Schema {
			return yamlread.Schema{"type": "object", "allOf": []yamlread.Schema{argumentRef()}}
		},
	}
}

// argumentShape reads the matcher for one value under "with".
func argumentShape() yamlread.Shape[*matcher] {
	read := func(r *yamlread.Reader, _ string, n *yaml.Node) *matcher { return readMatcher(r, n) }
	return yamlread.Shape[*matcher]{Read: read, Schema: argumentRef}
}

// argumentRef refers to argumentSchema, which is defined once because it contains itself.
func argumentRef() yamlread.Schema { return yamlread.Schema{"$ref": "#/definitions/argument"} }

func argumentSchema() yamlread.Schema {
	return yamlread.Schema{
		"properties":           yamlread.Mapping("a matcher", operatorFields, nil).Schema()["properties"],
		"items":                argumentRef(),
		"additionalProperties": argumentRef(),
		"patternProperties":    yamlread.Schema{`^\$\$`: argumentRef()},
	}
}

func readMatcher(r *yamlread.Reader, n *yaml.Node) *matcher {
	m := &matcher{source: yamlread.JSON(n), text: n.Value}
	switch {
	case n.Kind == yaml.SequenceNode:
		m.kind = hasItems
		for _, item := range n.Content {
			m.parts = append(m.parts, readMatcher(r, item))
		}
	case n.Kind == yaml.MappingNode && hasOperator(n):
		readOperator(r, n, m)
	case n.Kind == yaml.MappingNode:
		m.kind = hasMembers
		for key, value := range yamlread.Pairs(n.Content) {
			part := readMatcher(r, value)
			part.key = strings.TrimPrefix(key.Value, "$")
			m.parts = append(m.parts, part)
		}
	}
	return m
}

// isOperator reports whether a key starts with one "$". An argument whose name starts with "$" is written with two.
func isOperator(key string) bool { return strings.HasPrefix(key, "$") && !strings.HasPrefix(key, "$$") }

func hasOperator(mapping *yaml.Node) bool {
	for key := range yamlread.Pairs(mapping.Content) {
		if isOperator(key.Value) {
			return true
		}
	}
	return false
}

// operatorFields are the keys that make a mapping a matcher and not a literal.
func operatorFields(m *matcher) []yamlread.Field {
	// ofKind makes reading the field also set the matcher's kind.
	ofKind := func(kind matcherKind, f yamlread.Field) yamlread.Field {
		read := f.Read
		f.Read = func(r *yamlread.Reader, n *yaml.Node) {
			m.kind = kind
			read(r, n)
		}
		return f
	}
	exact := yamlread.Convert(yamlread.AnyValue(), func(v trace.JSON) string { return canonical(string(v)) })
	values := yamlread.Then(yamlread.OneOrList(argumentShape()), checkNotEmpty)
	absent := yamlread.Convert(yamlread.Bool(), func(absent bool) matcherKind {
		if absent {
			return isAbsent
		}
		return isPresent
	})
	return []yamlread.Field{
		ofKind(isExactly, yamlread.Bind("$exact", &m.text, exact,
			"This value, of this type, with no other member at any depth.")),
		ofKind(contains, yamlread.Bind("$contains", &m.parts, values,
			"A list with these items among others, in any order; or text with these pieces.")),
		ofKind(matchesRegex, yamlread.Bind("$regex", &m.re, yamlread.Regexp(),
			"Text in which this regular expression is found.")),
		ofKind(isOneOf, yamlread.Bind("$one_of", &m.parts, values, "Any of these values or matchers.")),
		ofKind(inRange, yamlread.Bind("$min", &m.min, yamlread.Number(), "A number that is at least this.")),
		ofKind(inRange, yamlread.Bind("$max", &m.max, yamlread.Number(), "A number that is at most this.")),
		yamlread.Bind("$absent", &m.kind, absent,
			"true: the argument is missing or null. false: it has any other value."),
	}
}

func checkNotEmpty(r *yamlread.Reader, n *yaml.Node, parts []*matcher) []*matcher {
	if len(parts) == 0 {
		r.Errorf(n, "the matcher needs at least one value")
	}
	return parts
}

// readOperator reads into m a mapping that has an operator.
func readOperator(r *yamlread.Reader, n *yaml.Node, m *matcher) {
	fields := operatorFields(m)
	names := yamlread.Keys(fields)
	before := r.Problems()
	for key, value := range yamlread.Pairs(n.Content) {
		i := slices.Index(names, key.Value)
		switch {
		case i >= 0:
			fields[i].Read(r, value)
		case isOperator(key.Value):
			r.Unknown(key, "matcher", " (an argument of that name is written "+wording.Quote("$"+key.Value)+")", names)
		default:
			r.Errorf(key, "the argument %s stands beside a matcher; a matcher takes the place of a whole value",
				wording.Quote(key.Value))
		}
	}
	if r.Problems() > before {
		return
	}
	keys := yamlread.KeysOf(n, names...)
	hasBothBounds := m.min != "" && m.max != ""
	switch {
	case len(keys) > 2, len(keys) == 2 && !hasBothBounds:
		r.Errorf(keys[1], "%s and %s cannot be combined; only $min and $max can", keys[0].Value, keys[1].Value)
	case hasBothBounds && jsonnum.Compare(m.min, m.max) > 0:
		r.Errorf(n, "$min %s is above $max %s", m.min, m.max)
	}
}
