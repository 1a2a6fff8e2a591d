package suite

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/internal/jsonnum"
	"github.com/retake/retake/suite/internal/wording"
	"github.com/retake/retake/suite/trace"
)

// A matcher is a test of one value in a call's arguments.
type matcher struct {
	kind matcherKind
	// key is the member that it tests, where it is a part of hasMembers.
	key string
	// source is the matcher as written.
	source trace.JSON
	// text is a scalar's spelling, or the canonical JSON of an exact value.
	text     string
	re       *regexp.Regexp
	min, max string
	parts    []*matcher
}

type matcherKind int

const (
	isScalar   matcherKind = iota
	hasMembers             // an object with at least these members
	hasItems               // a list of just these items, in order
	isExactly
	contains // a list with these items among others, or text with these pieces
	matchesRegex
	isOneOf
	inRange
	isAbsent
	isPresent
)

// match takes the zero Result for a member that is absent.
func (m *matcher) match(v gjson.Result) bool {
	if m.isSpelledBy(v) {
		return true
	}
	switch m.kind {
	case isScalar:
		return m.matchScalar(v)
	case hasMembers:
		fails := func(part *matcher) bool { return !part.match(child(v, part.key)) }
		return v.IsObject() && !slices.ContainsFunc(m.parts, fails)
	case hasItems:
		return v.IsArray() && slices.EqualFunc(m.parts, v.Array(), (*matcher).match)
	case isExactly:
		return canonical(v.Raw) == m.text
	case contains:
		return m.matchContains(v)
	case matchesRegex:
		text, scalar := spelling(v)
		return scalar && m.re.MatchString(text)
	case isOneOf:
		return slices.ContainsFunc(m.parts, func(part *matcher) bool { return part.match(v) })
	case inRange:
		return m.matchRange(v)
	case isAbsent:
		return v.Type == gjson.Null
	}
	return v.Type != gjson.Null // isPresent
}

// isSpelledBy reports whether the argument is the operator itself, as a database query such as {"$regex": "a"} may be.
func (m *matcher) isSpelledBy(v gjson.Result) bool {
	isOperator := m.kind != isScalar && m.kind != hasMembers && m.kind != hasItems
	return isOperator && v.IsObject() && strings.Contains(v.Raw, `"$`) &&
		canonical(v.Raw) == canonical(string(m.source))
}

func (m *matcher) matchScalar(v gjson.Result) bool {
	if m.isNull() || v.Type == gjson.Null {
		return m.isNull() && v.Raw == "null"
	}
	text, scalar := spelling(v)
	if v.Type == gjson.Number {
		// The source differs from the text for a number such as .5, which JSON writes as 0.5.
		for _, number := range []string{m.text, string(m.source)} {
			if jsonnum.Valid(number) {
				return jsonnum.Compare(text, number) == 0
			}
		}
	}
	return scalar && (text == m.text || v.Raw == string(m.source))
}

func (m *matcher) matchContains(v gjson.Result) bool {
	if v.IsArray() {
		return assignable(m.parts, v.Array())
	}
	text, scalar := spelling(v)
	lacks := func(part *matcher) bool { return part.kind != isScalar || !strings.Contains(text, part.text) }
	return scalar && !slices.ContainsFunc(m.parts, lacks)
}

func (m *matcher) matchRange(v gjson.Result) bool {
	text, _ := spelling(v)
	if !jsonnum.Valid(text) {
		return false
	}
	tooLow := m.min != "" && jsonnum.Compare(text, m.min) < 0
	tooHigh := m.max != "" && jsonnum.Compare(text, m.max) > 0
	return !tooLow && !tooHigh
}

func (m *matcher) isNull() bool { return string(m.source) == "null" }

func canonical(raw string) string { return string(trace.Canonical(trace.JSON(raw))) }

// spelling returns the text of a string, a number or a boolean.
func spelling(v gjson.Result) (text string, scalar bool) {
	switch v.Type {
	case gjson.String:
		return v.Str, true
	case gjson.Null, gjson.JSON:
		return "", false
	}
	return v.Raw, true
}

// child returns an object's member. Of a repeated key the last counts, as in most tools' parsers.
func child(object gjson.Result, name string) (found gjson.Result) {
	for key, value := range object.ForEach {
		if key.Str == name {
			found = value
		}
	}
	return found
}

// assignable reports whether each matcher can have an item of its own.
func assignable(matchers []*matcher, values []gjson.Result) bool {
	holder := make([]*matcher, len(values))
	// place finds m an item. It may move an item's holder to another that has not been tried.
	var place func(m *matcher, tried []bool) bool
	place = func(m *matcher, tried []bool) bool {
		for i, v := range values {
			if tried[i] || !m.match(v) {
				continue
			}
			tried[i] = true
			if holder[i] == nil || place(holder[i], tried) {
				holder[i] = m
				return true
			}
		}
		return false
	}
	for _, m := range matchers {
		if !place(m, make([]bool, len(values))) {
			return false
		}
	}
	return true
}

// why explains the first mismatch at or below path.
func (m *matcher) why(path string, v gjson.Result) string {
	switch {
	case m.match(v):
		return ""
	case m.kind == hasMembers && v.IsObject():
		for _, part := range m.parts {
			if why := part.why(strings.TrimPrefix(path+"."+part.key, "."), child(v, part.key)); why != "" {
				return why
			}
		}
	case m.kind == hasItems && v.IsArray() && len(v.Array()) == len(m.parts):
		for i, item := range v.Array() {
			if why := m.parts[i].why(fmt.Sprintf("%s[%d]", path, i), item); why != "" {
				return why
			}
		}
	}
	got := "missing"
	if v.Exists() {
		got = wording.Shorten(show(v), 200)
	}
	if path == "" {
		return "the arguments are " + got + ", not " + m.String()
	}
	return path + " is " + got + ", not " + m.String()
}

// show writes a value for a reader: text is bare unless that would mislead.
func show(v gjson.Result) string {
	s := v.Str
	hasBlankEdge := s == "" || s != strings.TrimSpace(s)
	looksLikeJSON := trace.Valid([]byte(s)) == nil
	hasUnclearCharacter := strings.ContainsFunc(s, func(r rune) bool { return r == ',' || !unicode.IsGraphic(r) })
	if hasBlankEdge || looksLikeJSON || hasUnclearCharacter {
		return v.Raw
	}
	return s
}

func (m *matcher) String() string {
	switch m.kind {
	case hasMembers:
		return "{" + m.list() + "}"
	case hasItems:
		return "[" + m.list() + "]"
	case isExactly:
		return "exactly " + m.text
	case contains:
		return "containing (" + m.list() + ")"
	case matchesRegex:
		return "matching /" + m.re.String() + "/"
	case isOneOf:
		return "one of (" + m.list() + ")"
	case inRange:
		if m.max == "" {
			return "at least " + m.min
		}
		if m.min == "" {
			return "at most " + m.max
		}
		return "from " + m.min + " to " + m.max
	case isAbsent:
		return "absent"
	case isPresent:
		return "present"
	}
	return show(gjson.ParseBytes(m.source))
}

func (m *matcher) list() string {
	words := make([]string, len(m.parts))
	for i, part := range m.parts {
		words[i] = part.String()
		if m.kind == hasMembers {
			words[i] = part.key + ": " + words[i]
		}
	}
	return strings.Join(words, ", ")
}
