package trace

import (
	"iter"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/internal/rawjson"
)

// A Scanner checks JSON and cuts it into values in one pass, without copying or
// decoding them. After a fault it gives only nil, and Err says why.
type Scanner struct{ inner rawjson.Scanner }

// Scan returns a Scanner that accepts what Valid does.
func Scan(data []byte) Scanner { return Scanner{rawjson.Scan(data)} }

// Peek returns the first byte of the next value, or 0.
func (s *Scanner) Peek() byte { return s.inner.Peek() }

// Value takes the next value. like is nil, or what Value has given at this
// depth before: if the value is that again, Value gives like itself, unchecked.
func (s *Scanner) Value(like JSON) JSON { return s.inner.Value(like) }

// Members steps through the object that comes next, and yields each name. The
// loop must take one value each time, and must not end early.
func (s *Scanner) Members() iter.Seq[string] { return s.inner.Members() }

// Items steps through the list that comes next as Members does, and yields each index.
func (s *Scanner) Items() iter.Seq[int] { return s.inner.Items() }

// Err returns an error unless all of the data has been taken, without a fault.
func (s *Scanner) Err() error { return s.inner.Err() }

// Valid returns an error unless data is one JSON value of a depth that Retake
// can work with.
func Valid(data []byte) error { return rawjson.Valid(data) }

// String returns s as a JSON string, with only the escapes that JSON requires.
func String(s string) JSON { return rawjson.String(s) }

// Canonical returns the one spelling of raw's value: keys sorted, no white
// space, and numbers compared by their exact decimal value, so that 5 equals
// 5.0 and no digit of a long id is lost.
func Canonical(raw JSON) JSON {
	if len(raw) == 0 {
		return nil
	}
	return rawjson.AppendCanonical(make([]byte, 0, len(raw)), raw, nil)
}

// MapStrings returns raw with each string value passed through f. Everything
// that f leaves alone keeps its bytes.
func MapStrings(raw JSON, f func(string) string) JSON {
	return rewrite(raw, func(_ *place, v gjson.Result) JSON {
		if v.Type == gjson.String {
			if s := f(v.Str); s != v.Str {
				return String(s)
			}
		}
		return nil
	}, nil)
}

// A place is where a value sits: under which key, inside which value. The
// items of a list share the place of the list.
type place struct {
	key    string
	object gjson.Result
	up     *place
}

// rewrite offers each scalar of raw to f, which returns its replacement or nil.
// Keys pass through rename, unless that is nil.
func rewrite(raw JSON, f func(at *place, v gjson.Result) JSON, rename func(string) string) JSON {
	var out []byte
	done := 0
	put := func(v gjson.Result, next JSON) {
		out = append(append(out, raw[done:v.Index]...), next...)
		done = v.Index + len(v.Raw)
	}
	var walk func(at *place, v gjson.Result)
	walk = func(at *place, v gjson.Result) {
		if v.Type != gjson.JSON {
			if next := f(at, v); next != nil {
				put(v, next)
			}
			return
		}
		object := v.IsObject()
		for key, value := range v.ForEach {
			if !object {
				walk(at, value)
				continue
			}
			if rename != nil {
				if name := rename(key.Str); name != key.Str {
					put(key, String(name))
				}
			}
			walk(&place{key.Str, v, at}, value)
		}
	}
	if len(raw) > 0 {
		walk(&place{}, gjson.ParseBytes(raw))
	}
	if out == nil {
		return raw
	}
	return append(out, raw[done:]...)
}
