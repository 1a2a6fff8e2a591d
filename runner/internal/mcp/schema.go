package mcp

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/trace"
)

// A tool that declares an outputSchema must give structuredContent that fits it, and clients check that. This file
// shapes what Retake makes up, a stub or a stand-in, to that schema.

// withStructure returns a tool's result with structuredContent that fits the schema. invented says that the schema
// needed a value which the result lacks.
func withStructure(result trace.JSON, schema gjson.Result) (fitted trace.JSON, invented bool) {
	value := gjson.GetBytes(result, "structuredContent")
	if !value.Exists() {
		value = gjson.GetBytes(result, "content.0.text")
	}
	s := shaper{root: schema}
	// Server frameworks wrap a result that is no object in one that has a single member.
	members := s.resolve(schema, gjson.Result{}).Get("properties").Map()
	if names := slices.Collect(maps.Keys(members)); len(names) == 1 && !value.Get(gjson.Escape(names[0])).Exists() {
		value = gjson.Parse(fmt.Sprintf(`{%s:%s}`, trace.String(names[0]), cmp.Or(value.Raw, "null")))
	}
	return set(result, "structuredContent", s.fit(schema, value, 0)), s.invented
}

// A shaper fits values to the parts of one JSON Schema. It knows types, required members, choices, lower bounds and
// the common formats.
type shaper struct {
	root     gjson.Result
	invented bool
}

// deepest ends a schema that requires itself.
const deepest = 12

// resolve follows a schema's references, and picks the alternative that suits the value.
func (s *shaper) resolve(schema, value gjson.Result) gjson.Result {
	for range deepest {
		choices := slices.Concat(schema.Get("anyOf").Array(), schema.Get("oneOf").Array(), schema.Get("allOf").Array())
		pointer, isReference := strings.CutPrefix(schema.Get(`\$ref`).Str, "#")
		switch {
		case isReference:
			schema = s.root
			for _, key := range strings.FieldsFunc(pointer, func(r rune) bool { return r == '/' }) {
				schema = schema.Get(gjson.Escape(key))
			}
		case len(choices) > 0 && !schema.Get("type").Exists():
			suited := slices.IndexFunc(choices, func(choice gjson.Result) bool { return allows(choice, value) })
			schema = choices[max(suited, 0)]
		default:
			return schema
		}
	}
	return schema
}

// allows reports whether a schema names the type of a value.
func allows(schema, value gjson.Result) bool {
	kind := "null"
	switch {
	case value.IsObject():
		kind = "object"
	case value.IsArray():
		kind = "array"
	case value.IsBool():
		kind = "boolean"
	case value.Type == gjson.String:
		kind = "string"
	case value.Type == gjson.Number:
		kind = "number"
	}
	isWhole := kind == "number" && value.Num == float64(value.Int())
	return slices.ContainsFunc(schema.Get("type").Array(), func(named gjson.Result) bool {
		return named.Str == kind || (named.Str == "integer" && isWhole)
	})
}

// fit returns the JSON of a value that fits the schema: the given one, as far as it does.
func (s *shaper) fit(schema, value gjson.Result, depth int) string {
	schema = s.resolve(schema, value)
	kind := ""
	if kinds := schema.Get("type").Array(); len(kinds) > 0 {
		kind = kinds[0].Str
	}
	// A text may spell the value that is wanted, and any value can be spelled as a text.
	if spelled := gjson.Parse(value.Str); !allows(schema, value) && gjson.Valid(value.Str) && allows(schema, spelled) {
		value = spelled
	}
	if kind == "string" && !allows(schema, value) && value.Type != gjson.Null {
		value = gjson.ParseBytes(trace.String(value.Raw))
	}
	choices := slices.Concat(schema.Get("enum").Array(), schema.Get("const").Array())
	isChoice := slices.ContainsFunc(choices, func(choice gjson.Result) bool { return choice.Raw == value.Raw })
	fits := value.Exists() && (kind == "" || allows(schema, value))
	switch {
	case depth > deepest:
		return "null"
	case len(choices) > 0 && !isChoice:
		s.invented = true
		return choices[0].Raw
	case (fits && value.IsObject()) || (!fits && kind == "object"):
		return s.fitObject(schema, value, depth)
	case (fits && value.IsArray()) || (!fits && kind == "array"):
		return s.fitArray(schema, value, depth)
	case fits:
		return value.Raw
	}
	s.invented = true
	return blank(schema, kind)
}

func (s *shaper) fitObject(schema, value gjson.Result, depth int) string {
	described := schema.Get("properties").Map()
	given := map[string]gjson.Result{}
	if value.IsObject() {
		given = value.Map()
	}
	for _, name := range schema.Get("required").Array() {
		if !given[name.Str].Exists() {
			given[name.Str] = gjson.Result{}
		}
	}
	var members []string
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if described[name].Exists() || schema.Get("additionalProperties").Type != gjson.False {
			members = append(members, string(trace.String(name))+":"+s.fit(described[name], given[name], depth+1))
		}
	}
	return "{" + strings.Join(members, ",") + "}"
}

func (s *shaper) fitArray(schema, value gjson.Result, depth int) string {
	const mostInvented = 100
	given := value.Array()
	for len(given) < min(int(schema.Get("minItems").Int()), mostInvented) {
		given = append(given, gjson.Result{})
	}
	items := make([]string, len(given))
	for i, item := range given {
		items[i] = s.fit(schema.Get("items"), item, depth+1)
	}
	return "[" + strings.Join(items, ",") + "]"
}

var formatExamples = map[string]string{
	"date-time": "1970-01-01T00:00:00Z",
	"date":      "1970-01-01",
	"time":      "00:00:00Z",
	"email":     "nobody@example.com",
	"uri":       "https://example.com/",
	"uuid":      "00000000-0000-4000-8000-000000000000",
}

// blank returns the plainest value of a type that a schema accepts.
func blank(schema gjson.Result, kind string) string {
	const longest = 1000
	if given := schema.Get("default"); given.Exists() {
		return given.Raw
	}
	switch kind {
	case "string":
		filler := strings.Repeat("-", min(max(int(schema.Get("minLength").Int()), 0), longest))
		return string(trace.String(cmp.Or(formatExamples[schema.Get("format").Str], filler)))
	case "number", "integer":
		if above := schema.Get("exclusiveMinimum"); above.Type == gjson.Number {
			return fmt.Sprint(above.Int() + 1)
		}
		return cmp.Or(schema.Get("minimum").Raw, "0")
	case "boolean":
		return "false"
	}
	return "null"
}
