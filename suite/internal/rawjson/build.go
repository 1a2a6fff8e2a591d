package rawjson

import (
	"slices"
	"strconv"

	"github.com/tidwall/gjson"
)

// An Object builds a JSON object in the order of its calls. The zero value is
// empty. As with append, use each value once.
type Object []byte

// Set adds a member, unless value is empty.
func (o Object) Set(key string, value JSON) Object {
	if len(value) == 0 {
		return o
	}
	separator := byte(',')
	if len(o) == 0 {
		separator = '{'
	}
	o = slices.Grow(o, len(key)+len(value)+len(`,"":}`))
	o = append(o, separator)
	o = AppendString(o, key)
	o = append(o, ':')
	return append(o, value...)
}

// Text adds a string.
func (o Object) Text(key, value string) Object { return o.Set(key, String(value)) }

// TextIfAny adds a string, unless it is empty.
func (o Object) TextIfAny(key, value string) Object {
	if value == "" {
		return o
	}
	return o.Text(key, value)
}

// Number adds an integer.
func (o Object) Number(key string, n int) Object { return o.Set(key, JSON(strconv.Itoa(n))) }

// Child adds an object, even an empty one.
func (o Object) Child(key string, value Object) Object { return o.Set(key, value.JSON()) }

// Copy adds v's member of that name, if v has one.
func (o Object) Copy(key string, v gjson.Result) Object { return o.Set(key, Bytes(v.Get(key).Raw)) }

// Merge adds the members of another object.
func (o Object) Merge(other JSON) Object {
	for key, value := range gjson.Parse(View(other)).ForEach {
		if key.Type == gjson.String {
			o = o.Set(key.Str, Bytes(value.Raw))
		}
	}
	return o
}

// JSON returns the finished object, which is {} if it has no members.
func (o Object) JSON() JSON {
	if len(o) == 0 {
		return JSON("{}")
	}
	return JSON(append(o, '}'))
}

// OrNil returns the finished object, or nil if it has no members.
func (o Object) OrNil() JSON {
	if len(o) == 0 {
		return nil
	}
	return o.JSON()
}

// List returns a JSON list of the items.
func List(items ...JSON) JSON {
	size := len("[]") + len(items)
	for _, item := range items {
		size += len(item)
	}
	out := append(make(JSON, 0, size), '[')
	for i, item := range items {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(out, item...)
	}
	return append(out, ']')
}

// Comma ends the last member or item of the open object or list in out, if it has one.
func Comma(out []byte) []byte {
	if last := out[len(out)-1]; last == '{' || last == '[' {
		return out
	}
	return append(out, ',')
}

// Of returns a copy of a value's JSON, or nil if the value is absent or null.
func Of(v gjson.Result) JSON {
	if v.Type == gjson.Null {
		return nil
	}
	return JSON(v.Raw)
}

// First returns the value at the first of the paths that has one other than null.
func First(v gjson.Result, paths ...string) gjson.Result {
	for _, path := range paths {
		if value := v.Get(path); value.Type != gjson.Null {
			return value
		}
	}
	return gjson.Result{}
}
