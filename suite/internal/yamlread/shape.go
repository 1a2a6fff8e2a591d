package yamlread

import (
	"go.yaml.in/yaml/v3"
)

// Schema is a piece of JSON Schema.
type Schema = map[string]any

// A Shape is a kind of value: how it is read, and how it is described to
// editors. Both come from one place, so that they cannot disagree.
type Shape[T any] struct {
	// Read reports what is wrong with n, which stands under key, and then returns what it can.
	Read   func(r *Reader, key string, n *yaml.Node) T
	Schema func() Schema
}

// Then checks or converts what s reads. f is not called for a value that s refused.
func Then[T, U any](s Shape[T], f func(r *Reader, n *yaml.Node, value T) U) Shape[U] {
	read := func(r *Reader, key string, n *yaml.Node) (zero U) {
		before := r.Problems()
		value := s.Read(r, key, n)
		if r.Problems() > before {
			return zero
		}
		return f(r, n, value)
	}
	return Shape[U]{read, s.Schema}
}

// Convert is Then for a conversion that cannot fail.
func Convert[T, U any](s Shape[T], f func(T) U) Shape[U] {
	return Then(s, func(_ *Reader, _ *yaml.Node, value T) U { return f(value) })
}

// Pointer tells a value that is set from one that is not.
func Pointer[T any](s Shape[T]) Shape[*T] {
	read := func(r *Reader, key string, n *yaml.Node) *T { return new(s.Read(r, key, n)) }
	return Shape[*T]{read, s.Schema}
}

// Either reads a node of the given kind as a, and any other as b.
func Either[T any](kind yaml.Kind, a, b Shape[T]) Shape[T] {
	return Shape[T]{
		Read: func(r *Reader, key string, n *yaml.Node) T {
			if n.Kind == kind {
				return a.Read(r, key, n)
			}
			return b.Read(r, key, n)
		},
		Schema: func() Schema { return Schema{"anyOf": []Schema{b.Schema(), a.Schema()}} },
	}
}

// List reads a list; null is an empty one.
func List[T any](item Shape[T]) Shape[[]T] {
	return Shape[[]T]{
		Read: func(r *Reader, key string, n *yaml.Node) (list []T) {
			if n.Kind != yaml.SequenceNode && !IsNull(n) {
				r.Errorf(n, `%s must be a list, not %s; start each item with "- "`, key, Describe(n))
				return nil
			}
			for _, child := range n.Content {
				list = append(list, item.Read(r, key, child))
			}
			return list
		},
		Schema: func() Schema { return Schema{"type": []string{"array", "null"}, "items": item.Schema()} },
	}
}

// OneOrList reads a list, or one value that stands for a list of one.
func OneOrList[T any](item Shape[T]) Shape[[]T] {
	list := List(item)
	return Shape[[]T]{
		Read: func(r *Reader, key string, n *yaml.Node) []T {
			return list.Read(r, key, &yaml.Node{Kind: yaml.SequenceNode, Content: Items(n)})
		},
		Schema: func() Schema { return Schema{"anyOf": []Schema{list.Schema(), item.Schema()}} },
	}
}
