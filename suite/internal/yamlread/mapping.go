package yamlread

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/retake/retake/suite/internal/wording"
)

// A Field is a key of a mapping, bound to the place where its value goes.
type Field struct {
	Key string
	// Help describes the key in the JSON Schema.
	Help   string
	Read   func(r *Reader, n *yaml.Node)
	Schema func() Schema
}

// Bind returns the field that reads key as s, and stores the value in to.
func Bind[T any](key string, to *T, s Shape[T], help string) Field {
	read := func(r *Reader, n *yaml.Node) { *to = s.Read(r, key, n) }
	return Field{Key: key, Help: help, Read: read, Schema: s.Schema}
}

// Keys returns the keys of the fields.
func Keys(fields []Field) []string {
	keys := make([]string, len(fields))
	for i, f := range fields {
		keys[i] = f.Key
	}
	return keys
}

// skippedPrefix starts the keys that are not read: a home for anchors and for other tools' data.
const skippedPrefix = "x-"

// Mapping reads a mapping with fixed keys; null is an empty one. what names it in errors.
// check, if not nil, looks at the keys together, unless one of them is unknown.
func Mapping[T any](what string, fields func(*T) []Field, check func(r *Reader, n *yaml.Node, value *T)) Shape[T] {
	return Shape[T]{
		Read: func(r *Reader, _ string, n *yaml.Node) (value T) {
			allKnown := r.readFields(what, n, fields(&value))
			if allKnown && check != nil {
				check(r, n, &value)
			}
			return value
		},
		Schema: func() Schema {
			properties := Schema{}
			for _, f := range fields(new(T)) {
				property := f.Schema()
				property["description"] = f.Help
				properties[f.Key] = property
			}
			return Schema{
				"type":                 []string{"object", "null"},
				"properties":           properties,
				"patternProperties":    Schema{"^" + skippedPrefix: Schema{}},
				"additionalProperties": false,
			}
		},
	}
}

func (r *Reader) readFields(what string, n *yaml.Node, fields []Field) (allKnown bool) {
	if n.Kind != yaml.MappingNode && !IsNull(n) {
		r.Errorf(n, "%s must be a mapping, not %s; use the keys %s", what, Describe(n), wording.OneOf(Keys(fields)))
		return false
	}
	allKnown = true
	for key, value := range Pairs(n.Content) {
		i := slices.IndexFunc(fields, func(f Field) bool { return f.Key == key.Value })
		switch {
		case i >= 0:
			fields[i].Read(r, value)
		case !strings.HasPrefix(key.Value, skippedPrefix):
			allKnown = false
			r.Unknown(key, "key", " in "+what, Keys(fields))
		}
	}
	return allKnown
}

// A Named value stands under a key that the user chose.
type Named[T any] struct {
	Key   *yaml.Node
	Value T
}

// NamedBy reads a mapping with keys of the user's choice, in the file's order. what says what a key is.
func NamedBy[T any](what string, item Shape[T]) Shape[[]Named[T]] {
	return Shape[[]Named[T]]{
		Read: func(r *Reader, key string, n *yaml.Node) (list []Named[T]) {
			if n.Kind != yaml.MappingNode && !IsNull(n) {
				r.Errorf(n, "%s must be a mapping by %s, not %s", key, what, Describe(n))
				return nil
			}
			for name, value := range Pairs(n.Content) {
				if name.Value == "" {
					r.Errorf(name, "%s has an empty %s", key, what)
				}
				list = append(list, Named[T]{name, item.Read(r, wording.Quote(name.Value), value)})
			}
			return list
		},
		Schema: func() Schema {
			return Schema{"type": []string{"object", "null"}, "additionalProperties": item.Schema()}
		},
	}
}

// Map is NamedBy for a mapping whose order does not matter.
func Map[T any](what string, item Shape[T]) Shape[map[string]T] {
	return Convert(NamedBy(what, item), func(list []Named[T]) map[string]T {
		out := make(map[string]T, len(list))
		for _, m := range list {
			out[m.Key.Value] = m.Value
		}
		return out
	})
}
