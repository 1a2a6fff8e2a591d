package suite

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"
	"golang.org/x/text/unicode/norm"

	"github.com/retake/retake/suite/trace"
)

// A Pattern selects calls by tool and arguments.
type Pattern struct {
	// Tool is a tool's name, or a request's method and URL. "*" stands for any text.
	Tool string
	// with is nil for any arguments.
	with *matcher
}

// Match reports whether the pattern selects the call.
func (p *Pattern) Match(tool string, args trace.JSON) bool {
	return wildcard(p.Tool, tool) && (p.with == nil || p.with.match(arguments(args)))
}

// Why says which matcher fails on the arguments. It is empty if none does.
func (p *Pattern) Why(args trace.JSON) string {
	if p.with == nil {
		return ""
	}
	return p.with.why("", arguments(args))
}

// Arguments returns the pattern's "with" as it is written, or nil.
func (p *Pattern) Arguments() trace.JSON {
	if p.with == nil {
		return nil
	}
	return p.with.source
}

func (p *Pattern) String() string {
	switch {
	case p.with == nil || p.with.kind == hasMembers && len(p.with.parts) == 0:
		return p.Tool
	case p.with.kind == hasMembers:
		return p.Tool + " with " + p.with.list()
	}
	return p.Tool + " with " + p.with.String()
}

func arguments(args trace.JSON) gjson.Result {
	if len(args) == 0 {
		return gjson.Parse("{}")
	}
	return gjson.ParseBytes(args)
}

// wildcard matches all of text against a pattern in which only "*" is special.
func wildcard(pattern, text string) bool {
	head, pattern, wild := strings.Cut(pattern, "*")
	text, ok := strings.CutPrefix(text, head)
	if !ok || !wild {
		return ok && text == ""
	}
	for {
		if head, pattern, wild = strings.Cut(pattern, "*"); !wild {
			return strings.HasSuffix(text, head)
		}
		if _, text, ok = strings.Cut(text, head); !ok {
			return false
		}
	}
}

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
	if m.kind >= isExactly && v.IsObject() && strings.Contains(v.Raw, `"$`) && canonical(v.Raw) == canonical(string(m.source)) {
		return true // the argument is itself a query that looks like a matcher
	}
	text, scalar := spelling(v)
	switch m.kind {
	case isScalar:
		if m.isNull() || v.Type == gjson.Null {
			return m.isNull() && v.Raw == "null"
		}
		if v.Type == gjson.Number && isNumber(m.text) {
			return compareNumbers(text, m.text) == 0
		}
		return scalar && (text == m.text || v.Raw == string(m.source) || v.Type == gjson.Number && isNumber(string(m.source)) && compareNumbers(text, string(m.source)) == 0)
	case hasMembers:
		return v.IsObject() && !slices.ContainsFunc(m.parts, func(part *matcher) bool { return !part.match(child(v, part.key)) })
	case hasItems:
		return v.IsArray() && slices.EqualFunc(m.parts, v.Array(), (*matcher).match)
	case isExactly:
		return canonical(v.Raw) == m.text
	case contains:
		if v.IsArray() {
			return assignable(m.parts, v.Array())
		}
		return scalar && !slices.ContainsFunc(m.parts, func(part *matcher) bool { return part.kind != isScalar || !strings.Contains(text, part.text) })
	case matchesRegex:
		return scalar && m.re.MatchString(text)
	case isOneOf:
		return slices.ContainsFunc(m.parts, func(part *matcher) bool { return part.match(v) })
	case inRange:
		return isNumber(text) && (m.min == "" || compareNumbers(text, m.min) >= 0) && (m.max == "" || compareNumbers(text, m.max) <= 0)
	}
	return (v.Type == gjson.Null) == (m.kind == isAbsent)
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
	var place func(m *matcher, tried []bool) bool
	place = func(m *matcher, tried []bool) bool {
		for i, v := range values {
			if !tried[i] && m.match(v) {
				if tried[i] = true; holder[i] == nil || place(holder[i], tried) {
					holder[i] = m
					return true
				}
			}
		}
		return false
	}
	return !slices.ContainsFunc(matchers, func(m *matcher) bool { return !place(m, make([]bool, len(values))) })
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
		got = shorten(show(v), 200)
	}
	if path == "" {
		return "the arguments are " + got + ", not " + m.String()
	}
	return path + " is " + got + ", not " + m.String()
}

// show writes a value for a reader: text is bare unless that would mislead.
func show(v gjson.Result) string {
	s := v.Str
	if s == "" || s != strings.TrimSpace(s) || trace.Valid([]byte(s)) == nil || strings.ContainsFunc(s, func(r rune) bool { return r == ',' || !unicode.IsGraphic(r) }) {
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
		} else if m.min == "" {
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
		if words[i] = part.String(); m.kind == hasMembers {
			words[i] = part.key + ": " + words[i]
		}
	}
	return strings.Join(words, ", ")
}

// A Phrase is sought in text.
type Phrase struct {
	// re is nil where the phrase is plain text, of which folded is the form that is sought.
	re           *regexp.Regexp
	text, folded string
}

// Find reports whether text holds the phrase. Plain text is found whatever its
// case, its white space and the style of its quotation marks.
func (p *Phrase) Find(text string) bool {
	if p.re != nil {
		return p.re.MatchString(text)
	}
	return strings.Contains(fold(text), p.folded)
}

func (p *Phrase) String() string {
	if p.re != nil {
		return "/" + p.re.String() + "/"
	}
	return `"` + strings.Join(strings.Fields(p.text), " ") + `"`
}

func fold(text string) string {
	return strings.Map(func(r rune) rune {
		switch r {
		case '‘', '’':
			return '\''
		case '“', '”':
			return '"'
		case '‐', '‑':
			return '-'
		}
		return unicode.ToLower(unicode.ToUpper(r))
	}, strings.Join(strings.Fields(norm.NFC.String(text)), " "))
}
