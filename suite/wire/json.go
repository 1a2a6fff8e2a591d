package wire

import (
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/trace"
)

var null = trace.JSON("null")

// A reader hands out the members of an object and keeps those that nobody
// took, so that an unknown field, or a known one of another type, still counts.
type reader struct{ members []member }

type member struct {
	name string
	// value lacks its Str while it is a long string that nobody has taken as text.
	value gjson.Result
}

// Unescaping is most of the cost of reading a message, and a tool's result
// never needs it.
const longString = 256

// read returns a reader of v. A value that is no object stays whole in rest.
func read(v gjson.Result) *reader {
	r := &reader{}
	r.readFrom(v)
	return r
}

func (r *reader) readFrom(v gjson.Result) {
	if !v.IsObject() {
		r.members = []member{{"", v}}
		return
	}
	r.members = make([]member, 0, 4)
	s := trace.Scan(unsafe.Slice(unsafe.StringData(v.Raw), len(v.Raw)))
	for name := range s.Members() {
		if raw := s.Value(nil); len(raw) > longString && raw[0] == '"' {
			r.members = append(r.members, member{name, gjson.Result{Type: gjson.String, Raw: view(raw)}})
		} else {
			r.members = append(r.members, member{name, inPlace(raw)})
		}
	}
	if s.Err() == nil {
		return
	}
	r.members = nil // gjson reads what it can of anything
	for key, value := range v.ForEach {
		r.members = append(r.members, member{key.Str, value})
	}
}

// inPlace is gjson.ParseBytes without the copy, for JSON that never changes.
func inPlace(raw trace.JSON) gjson.Result { return gjson.Parse(view(raw)) }

func view(raw trace.JSON) string { return unsafe.String(unsafe.SliceData(raw), len(raw)) }

// readProto is read for Google's JSON, which spells each name in two ways.
func readProto(v gjson.Result) *reader {
	r := read(v)
	for i, m := range r.members {
		r.members[i].name = camel(m.name)
	}
	return r
}

func camel(name string) string {
	if !strings.Contains(name, "_") {
		return name
	}
	words := strings.Split(name, "_")
	for i, word := range words[1:] {
		if word == "" || word[0] < 'a' || word[0] > 'z' {
			return name
		}
		words[i+1] = strings.ToUpper(word[:1]) + word[1:]
	}
	return strings.Join(words, "")
}

func (r *reader) takeIf(name string, fits func(gjson.Result) bool) gjson.Result {
	return unescaped(r.remove(name, fits))
}

func unescaped(v gjson.Result) gjson.Result {
	if v.Type == gjson.String && len(v.Raw) > longString {
		return gjson.Parse(v.Raw)
	}
	return v
}

func (r *reader) remove(name string, fits func(gjson.Result) bool) gjson.Result {
	for i, m := range r.members {
		if m.name == name && fits(m.value) {
			r.members = slices.Delete(r.members, i, i+1)
			return m.value
		}
	}
	return gjson.Result{}
}

// take returns a member of any type but null.
func (r *reader) take(name string) gjson.Result { return unescaped(r.takeRaw(name)) }

// takeRaw is take for a caller that does not read a string's text.
func (r *reader) takeRaw(name string) gjson.Result {
	return r.remove(name, func(v gjson.Result) bool { return v.Type != gjson.Null })
}

func (r *reader) text(name string) string {
	return r.takeIf(name, func(v gjson.Result) bool { return v.Type == gjson.String }).Str
}

func (r *reader) object(name string) gjson.Result { return r.takeIf(name, gjson.Result.IsObject) }

func (r *reader) list(name string) []gjson.Result {
	return r.takeIf(name, gjson.Result.IsArray).Array()
}

// is takes a member only if it is that string.
func (r *reader) is(name, value string) bool {
	return r.takeIf(name, func(v gjson.Result) bool { return v.Type == gjson.String && unescaped(v).Str == value }).Exists()
}

// keep puts what is left of a nested object among the rest.
func (r *reader) keep(name string, inner *reader) {
	r.members = append(r.members, member{name, gjson.ParseBytes(inner.rest())})
}

// rest returns the members that nobody took, or nil if there are none. Null and
// an empty list count as absent, since clients write them or not as they please.
func (r *reader) rest() trace.JSON { return r.addRest(nil).orNil() }

func (r *reader) addRest(rest object) object {
	for _, m := range r.members {
		if m.value.Type != gjson.Null && (!m.value.IsArray() || strings.Trim(m.value.Raw, "[] \t\r\n") != "") {
			rest = rest.set(m.name, trace.JSON(m.value.Raw))
		}
	}
	return rest
}

// without returns an object's other members, as rest does.
func without(v gjson.Result, known ...string) trace.JSON {
	return object(nil).others(v, known...).orNil()
}

// others adds what without returns.
func (o object) others(v gjson.Result, known ...string) object {
	r := read(v)
	for _, name := range known {
		r.takeRaw(name)
	}
	return r.addRest(o)
}

// except returns an object's other members, exactly as they are.
func except(v gjson.Result, names ...string) object {
	var o object
	for key, value := range v.ForEach {
		if key.Type == gjson.String && !slices.Contains(names, key.Str) {
			o = o.set(key.Str, trace.JSON(value.Raw))
		}
	}
	return o
}

// first returns the value at the first of the paths that has one.
func first(v gjson.Result, paths ...string) gjson.Result {
	for _, path := range paths {
		if value := v.Get(path); value.Type != gjson.Null {
			return value
		}
	}
	return gjson.Result{}
}

// An object builds a JSON object in the order of its calls. As with append,
// use each value once.
type object []byte

// set adds a member, unless value is empty.
func (o object) set(key string, value trace.JSON) object {
	if len(value) == 0 {
		return o
	}
	separator := byte(',')
	if len(o) == 0 {
		separator = '{'
	}
	o = slices.Grow(o, len(key)+len(value)+5)
	return append(append(append(append(o, separator), trace.String(key)...), ':'), value...)
}

func (o object) text(key, value string) object { return o.set(key, trace.String(value)) }

// some adds a string, unless it is empty.
func (o object) some(key, value string) object {
	if value == "" {
		return o
	}
	return o.text(key, value)
}

func (o object) number(key string, n int) object { return o.set(key, trace.JSON(strconv.Itoa(n))) }

func (o object) child(key string, value object) object { return o.set(key, value.json()) }

// copy adds a member of v, if v has it.
func (o object) copy(key string, v gjson.Result) object {
	return o.set(key, trace.JSON(v.Get(key).Raw))
}

// merge adds the members of another object.
func (o object) merge(other trace.JSON) object {
	for key, value := range gjson.ParseBytes(other).ForEach {
		if key.Type == gjson.String {
			o = o.set(key.Str, trace.JSON(value.Raw))
		}
	}
	return o
}

func (o object) json() trace.JSON {
	if len(o) == 0 {
		return trace.JSON("{}")
	}
	return trace.JSON(append(o, '}'))
}

// orNil is json for an object that is left out when it is empty.
func (o object) orNil() trace.JSON {
	if len(o) == 0 {
		return nil
	}
	return o.json()
}

// typed starts an object with its "type".
func typed(kind string) object { return object{}.text("type", kind) }

func list(items []trace.JSON) trace.JSON {
	size := 2 + len(items)
	for _, item := range items {
		size += len(item)
	}
	out := append(make(trace.JSON, 0, size), '[')
	for i, item := range items {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(out, item...)
	}
	return append(out, ']')
}

func listOf(items ...trace.JSON) trace.JSON { return list(items) }

// rawOf returns a value's JSON, or nil where it is absent or null.
func rawOf(v gjson.Result) trace.JSON {
	if v.Type == gjson.Null {
		return nil
	}
	return trace.JSON(v.Raw)
}
