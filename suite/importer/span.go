package importer

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/trace"
)

// A span is one timed event of any tracer: a span, an observation or a run.
type span struct {
	id, parentID, name string
	kind               spanKind
	start, end         time.Time
	// attributes also holds the tracer's own fields, such as "input" and "output".
	attributes map[string]gjson.Result
	// failure says why it failed, if it did.
	failure string
	// dropped counts the attributes and events that the exporter left out.
	dropped int64

	parent *span
	// step is the call that a tool's span ran, once that is known.
	step *trace.Step
}

type spanKind int

const (
	otherSpan spanKind = iota
	modelSpan
	toolSpan
)

func (s *span) String() string { return fmt.Sprintf("span %.64s (%.64s)", s.id, s.name) }

// get returns the first of these attributes that s has, and its name.
func (s *span) get(names ...string) (gjson.Result, string) {
	for _, name := range names {
		if v := s.attributes[name]; present(v) {
			return v, name
		}
	}
	return gjson.Result{}, ""
}

func (s *span) value(names ...string) gjson.Result {
	v, _ := s.get(names...)
	return v
}

// set adds an attribute, unless it is null.
func (s *span) set(name string, v gjson.Result) {
	if present(v) {
		s.attributes[name] = v
	}
}

// flatten adds a value that an exporter nested, under the dotted names that the conventions use.
func (s *span) flatten(name string, v gjson.Result, depth int) {
	if name != "" {
		s.set(name, v)
		name += "."
	}
	if depth < 10 && (v.IsObject() || v.IsArray() && strings.HasPrefix(name, "llm.")) {
		for key, value := range v.ForEach {
			s.flatten(name+key.String(), value, depth+1)
		}
	}
}

// nested is get for values that may have been spread over names like prefix.0.role.
func (s *span) nested(prefixes ...string) (gjson.Result, string) {
	for _, prefix := range prefixes {
		root := &branch{}
		for name, v := range s.attributes {
			if rest, ok := strings.CutPrefix(name, prefix+"."); ok && rest != "" && rest[0] >= '0' && rest[0] <= '9' {
				root.add(strings.SplitN(rest, ".", 12), v)
			}
		}
		if root.below != nil {
			return gjson.ParseBytes(root.json()), prefix
		}
		if v := s.attributes[prefix]; present(v) {
			return v, prefix
		}
	}
	return gjson.Result{}, ""
}

type branch struct {
	leaf  gjson.Result
	below map[string]*branch
}

func (b *branch) add(path []string, v gjson.Result) {
	for _, key := range path {
		if b.below == nil {
			b.below = map[string]*branch{}
		}
		if b.below[key] == nil {
			b.below[key] = &branch{}
		}
		b = b.below[key]
	}
	b.leaf = v
}

func (b *branch) json() trace.JSON {
	if b.below == nil || b.leaf.IsObject() && !strings.Contains(b.leaf.Raw, `.`) {
		return raw(b.leaf)
	}
	keys := slices.SortedFunc(maps.Keys(b.below), func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
	var items []trace.JSON
	var members object
	for _, key := range keys {
		value := b.below[key].json()
		if _, err := strconv.Atoi(key); err == nil {
			items = append(items, value)
		} else {
			members = members.set(key, value)
		}
	}
	if items != nil {
		return list(items...)
	}
	return members.json()
}

// above returns the nearest span around s that fits, or nil.
func (s *span) above(fits func(*span) bool) *span {
	for up := s.parent; up != nil; up = up.parent {
		if fits(up) {
			return up
		}
	}
	return nil
}

func isTool(s *span) bool { return s.kind == toolSpan }

// arrange drops repeated spans, links the rest and sorts them by their start.
func arrange(spans []*span) []*span {
	byID := map[string]*span{}
	spans = slices.DeleteFunc(spans, func(s *span) bool {
		if s.id != "" && byID[s.id] != nil {
			return true
		}
		byID[s.id] = s
		return false
	})
	delete(byID, "")
	const deepest = 200
	depth := map[*span]int{}
	for _, s := range spans {
		// A chain that never ends is a loop, and its spans get no parent.
		for up := byID[s.parentID]; up != nil && depth[s] < deepest; up = byID[up.parentID] {
			depth[s]++
		}
		if depth[s] < deepest {
			s.parent = byID[s.parentID]
		}
	}
	// Clocks may be coarse: at one instant, what ended first comes first.
	slices.SortStableFunc(spans, func(a, b *span) int {
		if order := a.start.Compare(b.start); order != 0 || a.start.IsZero() {
			return order
		}
		return cmp.Or(depth[a]-depth[b], a.end.Compare(b.end))
	})
	return spans
}

// A cutter tells text that a tracer has cut short. It is the length to which
// the run's attributes seem to have been limited, or 0.
type cutter int

// newCutter suspects a limit where the longest attribute has exactly a length that people configure.
func newCutter(spans []*span) cutter {
	longest := 0
	for _, s := range spans {
		for _, v := range s.attributes {
			if len(v.Str) > longest {
				longest = max(longest, utf8.RuneCountInString(v.Str))
			}
		}
	}
	if longest >= 256 && (longest&(longest-1) == 0 || longest%1000 == 0 || longest == 4095) {
		return cutter(longest)
	}
	return 0
}

var cutMark = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)([\[<(][^\[\]<>()\n]{0,40}truncated[^\[\]<>()\n]{0,60}[\]>)]|(\.\.\.|…) ?truncated)[.…\s]*$`)
})

// hiddenMark is what OpenInference puts in place of content that it is told to hide.
const hiddenMark = "__REDACTED__"

// flaw says what is wrong with a text that is cut.
func flaw(text string) string { return pick(text == hiddenMark, "hidden by the tracer", "cut short") }

func (limit cutter) cut(text string) bool {
	if text == hiddenMark || cutMark().MatchString(text[max(0, len(text)-120):]) {
		return true
	}
	if start := strings.TrimLeft(text, " \n"); len(start) > 1 && (start[0] == '{' || start[0] == '[') {
		if trace.Valid([]byte(start)) == nil {
			return false
		}
		var value json.RawMessage
		if errors.Is(json.NewDecoder(strings.NewReader(strings.TrimRight(start, ".…"))).Decode(&value), io.ErrUnexpectedEOF) {
			return true
		}
	}
	return limit > 0 && len(text) >= int(limit) && utf8.RuneCountInString(text) == int(limit)
}

// cutAttribute returns the name of an attribute of s, at or below prefix, that is cut short, if any.
func (limit cutter) cutAttribute(s *span, prefix string) string {
	var names []string
	for name, v := range s.attributes {
		if (name == prefix || strings.HasPrefix(name, prefix+".")) && limit.cut(v.Str) {
			names = append(names, name)
		}
	}
	if names == nil {
		return ""
	}
	return slices.Min(names)
}
