package wire

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/retake/retake/suite/internal/rawjson"
	"github.com/retake/retake/suite/trace"
)

type object = rawjson.Object

var null = trace.JSON("null")

// A reader hands out the members of an object and keeps those that nobody
// took, so that an unknown field, or a known one of another type, still counts.
type reader struct{ members []member }

type member struct {
	name string
	// value lacks its Str while it is a long string that nobody has taken as text.
	value gjson.Result
}

// longString is the length from which a reader unescapes a string only on demand.
// Unescaping is most of the cost of reading a message, and a tool's result never needs it.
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
	s := rawjson.Scan(rawjson.Bytes(v.Raw))
	for name := range s.Members() {
		if raw := s.Value(nil); len(raw) > longString && raw[0] == '"' {
			r.members = append(r.members, member{name, gjson.Result{Type: gjson.String, Raw: rawjson.View(raw)}})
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
func inPlace(raw trace.JSON) gjson.Result { return gjson.Parse(rawjson.View(raw)) }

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
	equal := func(v gjson.Result) bool { return v.Type == gjson.String && unescaped(v).Str == value }
	return r.takeIf(name, equal).Exists()
}

// keep puts what is left of a nested object among the rest.
func (r *reader) keep(name string, inner *reader) {
	r.members = append(r.members, member{name, gjson.ParseBytes(inner.rest())})
}

// rest returns the members that nobody took, or nil if there are none. Null and
// an empty list count as absent, since clients write them or not as they please.
func (r *reader) rest() trace.JSON { return r.addRest(nil).OrNil() }

func (r *reader) addRest(rest object) object {
	for _, m := range r.members {
		emptyList := m.value.IsArray() && strings.Trim(m.value.Raw, "[] \t\r\n") == ""
		if m.value.Type != gjson.Null && !emptyList {
			rest = rest.Set(m.name, trace.JSON(m.value.Raw))
		}
	}
	return rest
}

// without returns an object's other members, as rest does.
func without(v gjson.Result, known ...string) trace.JSON {
	return addOthers(nil, v, known...).OrNil()
}

// addOthers adds to o the members that without returns.
func addOthers(o object, v gjson.Result, known ...string) object {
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
			o = o.Set(key.Str, trace.JSON(value.Raw))
		}
	}
	return o
}

// typed starts an object with its "type".
func typed(kind string) object { return object{}.Text("type", kind) }

// setRaw returns a copy of raw with value at path. The paths are this
// package's own, and sjson fails only on a malformed one.
func setRaw(raw trace.JSON, path string, value trace.JSON) trace.JSON {
	out, _ := sjson.SetRawBytes(slices.Clone(raw), path, value)
	return out
}

// deleted returns a copy of raw without the value at path, which may be empty.
func deleted(raw trace.JSON, path string) trace.JSON {
	if out, err := sjson.DeleteBytes(slices.Clone(raw), path); err == nil {
		return out
	}
	return raw
}
