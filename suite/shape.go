package suite

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// schema is a piece of JSON Schema.
type schema = map[string]any

// A shape is a kind of value in the manifest: how it is read, and how it is
// described to editors. Both come from one place, so that they cannot disagree.
type shape[T any] struct {
	// read reports what is wrong with n, which stands under key, and then returns what it can.
	read   func(r *reader, key string, n *yaml.Node) T
	schema func() schema
}

// A field is a key of a mapping, bound to the place where its value goes.
type field struct {
	key, help string
	read      func(r *reader, n *yaml.Node)
	schema    func() schema
}

func bind[T any](key string, to *T, s shape[T], help string) field {
	return field{key, help, func(r *reader, n *yaml.Node) { *to = s.read(r, key, n) }, s.schema}
}

// then converts what s reads. f is not called for a value that s refused.
func then[T, U any](s shape[T], f func(r *reader, n *yaml.Node, value T) U) shape[U] {
	return shape[U]{func(r *reader, key string, n *yaml.Node) (out U) {
		before := len(r.problems)
		if value := s.read(r, key, n); len(r.problems) == before {
			return f(r, n, value)
		}
		return out
	}, s.schema}
}

// pointer tells a value that is set from one that is not.
func pointer[T any](s shape[T]) shape[*T] {
	return shape[*T]{func(r *reader, key string, n *yaml.Node) *T { return new(s.read(r, key, n)) }, s.schema}
}

// either reads a node of the given kind as a, and any other as b.
func either[T any](kind yaml.Kind, a, b shape[T]) shape[T] {
	return shape[T]{func(r *reader, key string, n *yaml.Node) T {
		if n.Kind == kind {
			return a.read(r, key, n)
		}
		return b.read(r, key, n)
	}, func() schema { return schema{"anyOf": []schema{b.schema(), a.schema()}} }}
}

// listOf reads a list; null is an empty one.
func listOf[T any](item shape[T]) shape[[]T] {
	return shape[[]T]{func(r *reader, key string, n *yaml.Node) (list []T) {
		if n.Kind != yaml.SequenceNode && !isNull(n) {
			r.errorf(n, `%s must be a list, not %s; start each item with "- "`, key, describe(n))
			return nil
		}
		for _, child := range n.Content {
			list = append(list, item.read(r, key, child))
		}
		return list
	}, func() schema { return schema{"type": []string{"array", "null"}, "items": item.schema()} }}
}

// several reads a list, or one value that stands for a list of one.
func several[T any](item shape[T]) shape[[]T] {
	list := listOf(item)
	return shape[[]T]{func(r *reader, key string, n *yaml.Node) []T {
		return list.read(r, key, &yaml.Node{Kind: yaml.SequenceNode, Content: items(n)})
	}, func() schema { return schema{"anyOf": []schema{list.schema(), item.schema()}} }}
}

// A named value stands under a key that the user chose.
type named[T any] struct {
	key   *yaml.Node
	value T
}

// namedBy reads a mapping with keys of the user's choice, in the file's order.
func namedBy[T any](what string, value shape[T]) shape[[]named[T]] {
	return shape[[]named[T]]{func(r *reader, key string, n *yaml.Node) (list []named[T]) {
		if n.Kind != yaml.MappingNode && !isNull(n) {
			r.errorf(n, "%s must be a mapping by %s, not %s", key, what, describe(n))
			return nil
		}
		for pair := range slices.Chunk(n.Content, 2) {
			if pair[0].Value == "" {
				r.errorf(pair[0], "%s has an empty %s", key, what)
			}
			list = append(list, named[T]{pair[0], value.read(r, quote(pair[0].Value), pair[1])})
		}
		return list
	}, func() schema {
		return schema{"type": []string{"object", "null"}, "additionalProperties": value.schema()}
	}}
}

func mapOf[T any](what string, value shape[T]) shape[map[string]T] {
	return then(namedBy(what, value), func(_ *reader, _ *yaml.Node, list []named[T]) map[string]T {
		out := make(map[string]T, len(list))
		for _, m := range list {
			out[m.key.Value] = m.value
		}
		return out
	})
}

// mapping reads a mapping with fixed keys; null is an empty one. check, if not
// nil, looks at the keys together, unless one of them is unknown.
func mapping[T any](what string, fields func(*T) []field, check func(r *reader, n *yaml.Node, value *T)) shape[T] {
	return shape[T]{func(r *reader, _ string, n *yaml.Node) (value T) {
		if r.fields(what, n, fields(&value)) && check != nil {
			check(r, n, &value)
		}
		return value
	}, func() schema {
		properties := schema{}
		for _, f := range fields(new(T)) {
			property := f.schema()
			property["description"] = f.help
			properties[f.key] = property
		}
		return schema{
			"type": []string{"object", "null"}, "properties": properties,
			"patternProperties": schema{"^" + ownPrefix: schema{}}, "additionalProperties": false,
		}
	}}
}

// ownPrefix starts the keys that Retake skips: a home for anchors and for other tools' data.
const ownPrefix = "x-"

// fields reads a mapping into its fields, and reports whether it knew every key.
func (r *reader) fields(what string, n *yaml.Node, fields []field) (known bool) {
	keys := func() (keys []string) {
		for _, f := range fields {
			keys = append(keys, f.key)
		}
		return keys
	}
	if n.Kind != yaml.MappingNode && !isNull(n) {
		r.errorf(n, "%s must be a mapping, not %s; use the keys %s", what, describe(n), oneOf(keys()))
		return false
	}
	known = true
	for pair := range slices.Chunk(n.Content, 2) {
		name := pair[0].Value
		if i := slices.IndexFunc(fields, func(f field) bool { return f.key == name }); i >= 0 {
			fields[i].read(r, pair[1])
		} else if !strings.HasPrefix(name, ownPrefix) {
			known = false
			r.unknown(pair[0], "key", " in "+what, keys())
		}
	}
	return known
}

// unknown reports a word that is none of the valid ones.
func (r *reader) unknown(n *yaml.Node, kind, where string, valid []string) {
	const worthAdvice = 1000 // problems; advice on a file of nothing but errors would take long
	advice := ""
	if len(r.problems) < worthAdvice {
		advice = didYouMean(n.Value, valid) + "; use " + oneOf(valid)
	}
	r.errorf(n, "unknown %s %s%s%s", kind, quote(n.Value), where, advice)
}
