package suite

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/retake/retake/suite/trace"
)

// with reads the matcher for a call's arguments.
func with() shape[*matcher] {
	return shape[*matcher]{func(r *reader, key string, n *yaml.Node) *matcher {
		if n.Kind != yaml.MappingNode {
			r.errorf(n, "%s must be a mapping of arguments, such as {flight: UA212}, not %s", key, describe(n))
			return nil
		}
		return r.matcher(n)
	}, func() schema { return schema{"type": "object", "allOf": []schema{argument().schema()}} }}
}

func argument() shape[*matcher] {
	return shape[*matcher]{
		func(r *reader, _ string, n *yaml.Node) *matcher { return r.matcher(n) },
		func() schema { return schema{"$ref": "#/definitions/argument"} },
	}
}

// operators are the keys that make a mapping a matcher and not a literal.
func operators(m *matcher) []field {
	as := func(kind matcherKind, f field) field {
		read := f.read
		f.read = func(r *reader, n *yaml.Node) { m.kind = kind; read(r, n) }
		return f
	}
	exact := then(anyValue(), func(_ *reader, _ *yaml.Node, v trace.JSON) string { return canonical(string(v)) })
	some := then(several(argument()), func(r *reader, n *yaml.Node, parts []*matcher) []*matcher {
		if len(parts) == 0 {
			r.errorf(n, "the matcher needs at least one value")
		}
		return parts
	})
	number := scalar("a number", func() schema { return schema{"type": "number"} }, func(s string) (string, bool) {
		s = string(appendJSON(nil, &yaml.Node{Kind: yaml.ScalarNode, Value: s}))
		return s, isNumber(s)
	})
	absent := then(boolean(), func(_ *reader, _ *yaml.Node, absent bool) matcherKind {
		if absent {
			return isAbsent
		}
		return isPresent
	})
	return []field{
		as(isExactly, bind("$exact", &m.text, exact, "This value, of this type, with no other member at any depth.")),
		as(contains, bind("$contains", &m.parts, some, "A list with these items among others, in any order; or text with these pieces.")),
		as(matchesRegex, bind("$regex", &m.re, expression(), "Text in which this regular expression is found.")),
		as(isOneOf, bind("$one_of", &m.parts, some, "Any of these values or matchers.")),
		as(inRange, bind("$min", &m.min, number, "A number that is at least this.")),
		as(inRange, bind("$max", &m.max, number, "A number that is at most this.")),
		bind("$absent", &m.kind, absent, "true: the argument is missing or null. false: it has any other value."),
	}
}

func (r *reader) matcher(n *yaml.Node) *matcher {
	m := &matcher{source: appendJSON(nil, n), text: n.Value}
	switch n.Kind {
	case yaml.SequenceNode:
		m.kind = hasItems
		for _, item := range n.Content {
			m.parts = append(m.parts, r.matcher(item))
		}
	case yaml.MappingNode:
		for pair := range slices.Chunk(n.Content, 2) {
			if isOperator(pair[0].Value) {
				r.operator(n, m)
				return m
			}
		}
		m.kind = hasMembers
		for pair := range slices.Chunk(n.Content, 2) {
			part := r.matcher(pair[1])
			part.key = strings.TrimPrefix(pair[0].Value, "$")
			m.parts = append(m.parts, part)
		}
	}
	return m
}

// An argument whose name starts with "$" is written with two.
func isOperator(key string) bool { return strings.HasPrefix(key, "$") && !strings.HasPrefix(key, "$$") }

func (r *reader) operator(n *yaml.Node, m *matcher) {
	fields := operators(m)
	var names []string
	for _, f := range fields {
		names = append(names, f.key)
	}
	before := len(r.problems)
	for pair := range slices.Chunk(n.Content, 2) {
		key := pair[0]
		if i := slices.Index(names, key.Value); i >= 0 {
			fields[i].read(r, pair[1])
		} else if isOperator(key.Value) {
			r.unknown(key, "matcher", " (an argument of that name is written "+quote("$"+key.Value)+")", names)
		} else {
			r.errorf(key, "the argument %s stands beside a matcher; a matcher takes the place of a whole value", quote(key.Value))
		}
	}
	switch both := m.min != "" && m.max != ""; {
	case len(r.problems) > before:
	case len(n.Content) > 4 || len(n.Content) == 4 && !both:
		r.errorf(n.Content[2], "%s and %s cannot be combined; only $min and $max can", n.Content[0].Value, n.Content[2].Value)
	case both && compareNumbers(m.min, m.max) > 0:
		r.errorf(n, "$min %s is above $max %s", m.min, m.max)
	}
}

// argumentSchema describes one value under "with".
func argumentSchema() schema {
	operator := mapping("a matcher", operators, nil).schema()
	return schema{
		"properties": operator["properties"], "items": argument().schema(), "additionalProperties": argument().schema(),
		"patternProperties": schema{`^\$\$`: argument().schema()},
	}
}

func phrase() shape[*Phrase] {
	plain := then(text(), func(_ *reader, _ *yaml.Node, s string) *Phrase { return &Phrase{text: s, folded: fold(s)} })
	regex := mapping("a phrase", func(re **regexp.Regexp) []field {
		return []field{bind("$regex", re, expression(), "A regular expression that is sought in the text.")}
	}, func(r *reader, n *yaml.Node, _ **regexp.Regexp) {
		if len(keysOf(n, "$regex")) == 0 {
			r.errorf(n, "a phrase is text or {$regex: EXPRESSION}")
		}
	})
	return either(yaml.MappingNode, then(regex, func(_ *reader, _ *yaml.Node, re *regexp.Regexp) *Phrase { return &Phrase{re: re} }), plain)
}
