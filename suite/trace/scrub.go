package trace

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// A scrubber is one pass of a Redactor.
type scrubber struct {
	*Redactor
	// learning makes it remember the values that it finds in fields.
	learning bool
	// toService says that the text is a request to a service. There the vague names
	// are credentials too, unless the model chose the value, and so it is in modelArgs.
	toService bool
	modelArgs string
	// nesting counts the form values that the text is inside.
	nesting int
}

func (s scrubber) json(raw JSON) JSON {
	return rewrite(raw, func(at *place, v gjson.Result) JSON {
		value := v.Str
		if v.Type == gjson.Number {
			value = v.Raw
		} else if v.Type != gjson.String {
			return nil
		}
		next := s.byPlace(at, v, value)
		switch {
		case next != "":
		case v.Type == gjson.Number:
			next = s.byValue(value)
			if next != value && Valid([]byte(next)) == nil {
				return JSON(next) // a number that Restore knows
			}
			if !strings.HasPrefix(next, Placeholder) {
				return nil
			}
		case signed(at, value):
			next = s.byValue(value)
		default:
			next = s.text(value)
		}
		if next == value {
			return nil
		}
		return String(next)
	}, s.key)
}

func (s scrubber) key(name string) string {
	if len(name) < shortestWord {
		return name
	}
	return untilStable(name, s.byShape)
}

// byPlace redacts a scalar for the field that it is in. A suite's own fields
// cover everything below them, except where a schema only describes the field.
func (s scrubber) byPlace(at *place, v gjson.Result, value string) string {
	switch {
	case at.key == "token" && hasAny(at.object, "logprob", "logProbability"):
		return ""
	case at.key == "name" && s.fields["name"] && hasAny(at.object, toolMembers...):
		return ""
	case len(s.fields) > 0 && s.fields[fieldName(at.key)],
		// In JSON, "key" names an entry of a map, and a lone digit is a flag.
		v.Type == gjson.String && !strings.EqualFold(at.key, "key"),
		v.Type == gjson.Number && len(value) > 3 && secrecyOf(at.key) == password:
		if with := s.field(at.key, value); with != "" {
			return with
		}
	}
	for up := at.up; up != nil && len(s.fields) > 0; up = up.up {
		if s.fields[fieldName(up.key)] && !describes(up) {
			return s.field(up.key, value)
		}
	}
	return ""
}

// Beside one of these, "name" is the name of a tool, which a replay needs.
var toolMembers = []string{
	"arguments", "args", "input", "response", "tool_call_id",
	"parameters", "parametersJsonSchema", "input_schema", "inputSchema",
}

func hasAny(object gjson.Result, names ...string) bool {
	if object.IsObject() {
		for key := range object.ForEach {
			if slices.Contains(names, key.Str) {
				return true
			}
		}
	}
	return false
}

// describes reports whether the member at that place is a property of a JSON Schema.
func describes(at *place) bool {
	if at.up == nil || at.up.key != "properties" {
		return false
	}
	schema := at.object.Get(gjson.Escape(at.key))
	return hasAny(schema, "type", "anyOf", "oneOf", "allOf", "enum", "$ref", "description")
}

// signed reports whether a value is one that its provider refuses once it is altered.
func signed(at *place, value string) bool {
	if len(value) < 40 || strings.ContainsAny(value, " \n") {
		return false
	}
	redactedThinking := at.key == "data" && strings.Contains(at.object.Get("type").Str, "redacted")
	return redactedThinking || slices.Contains(signedFields, fieldName(at.key))
}

func (s scrubber) text(text string) string {
	if Opaque(text) {
		return untilStable(text, s.bySuitesRules)
	}
	return untilStable(text, func(text string) string {
		start := strings.TrimLeft(text, " \t\r\n")
		mayBeJSON := len(start) > 1 && strings.IndexByte(`{["`, start[0]) >= 0
		if mayBeJSON && Valid([]byte(text)) == nil {
			return string(s.json(JSON(text)))
		}
		return s.byShape(s.pairs(s.multipart(text)))
	})
}

// untilStable applies f until nothing changes, since a placeholder can uncover a
// match beside it. Every change puts a placeholder in the place of other text.
func untilStable(text string, f func(string) string) string {
	for range 16 {
		next := f(text)
		if next == text {
			break
		}
		text = next
	}
	return text
}

// byShape replaces what is a secret wherever it stands.
func (s scrubber) byShape(text string) string {
	text = withoutUnsignedJWTs(text)
	// A key goes whole, before a known value inside it can break its shape.
	if len(text) >= shortestCredential {
		for _, p := range builtIn().patterns {
			text = p.apply(text)
		}
	}
	return s.bySuitesRules(text)
}

// bySuitesRules replaces the known values, and what the suite's own patterns match.
func (s scrubber) bySuitesRules(text string) string {
	text = s.byValue(text)
	for _, p := range s.patterns[len(builtIn().patterns):] {
		text = p.apply(text)
	}
	return text
}

// No built-in pattern matches fewer bytes than "a://:b@" has.
const shortestCredential = 7

func (s scrubber) byValue(text string) string {
	s.mu.RLock()
	known := s.known
	s.mu.RUnlock()
	for _, k := range known {
		if strings.Contains(text, k.value) {
			text = k.replace(text)
		}
	}
	return text
}

// replace leaves placeholders alone, and a short value or a number where it is
// only part of a longer one.
func (k knownSecret) replace(text string) string {
	whole := len(k.value) < shortestSecret || digits(k.value) == k.value
	taken := placeholdersIn(text)
	var out strings.Builder
	done := 0
	for from := 0; ; from++ {
		i := strings.Index(text[from:], k.value)
		if i < 0 {
			return out.String() + text[done:]
		}
		from += i
		to := from + len(k.value)
		followsWord := from > 0 && isAlnum(text[from-1])
		precedesWord := to < len(text) && isAlnum(text[to])
		inside := followsWord || precedesWord || joined(text, from, to)
		if !taken.overlap(from, to) && (!whole || !inside) {
			out.WriteString(text[done:from] + k.with)
			done = to
			from = to - 1
		}
	}
}
