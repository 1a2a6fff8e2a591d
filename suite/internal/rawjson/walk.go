package rawjson

import (
	"iter"
	"strconv"
	"strings"
)

// Nested reports whether v is an object or a list.
func Nested(v JSON) bool { return len(v) > 0 && (v[0] == '{' || v[0] == '[') }

// Inside yields the members of a valid object, each key with its quotes. For a
// list it yields the items, with nil keys.
func Inside(v JSON) iter.Seq2[JSON, JSON] {
	return func(yield func(key, value JSON) bool) {
		s := scanLine(v)
		opener := s.Peek()
		for more := s.enter(); more; more = s.next(opener) {
			var key JSON
			if opener == '{' {
				key = s.key()
			}
			if !yield(key, s.Value(nil)) {
				return
			}
		}
	}
}

// At returns the value at a JSON Pointer, given without its first slash, or nil.
// It reads no further than that value's end.
func At(v JSON, pointer string) JSON {
	s := scanLine(v)
	for step := range strings.SplitSeq(pointer, "/") {
		if !s.seek(step) {
			return nil
		}
	}
	return s.Value(nil)
}

// seek enters the next value, and stops before the member or item that step names.
func (s *Scanner) seek(step string) bool {
	opener := s.Peek()
	index := 0
	for more := s.enter(); more; more = s.next(opener) {
		var key JSON
		if opener == '{' {
			key = s.key()
		}
		if PointerStep(key, index) == step {
			return true
		}
		s.Value(nil)
		index++
	}
	return false
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

// PointerStep returns what a JSON Pointer calls the member with that quoted key
// or, if key is nil, the item with that index.
func PointerStep(key JSON, index int) string {
	if key == nil {
		return strconv.Itoa(index)
	}
	return pointerEscapes.Replace(Unquote(key))
}
