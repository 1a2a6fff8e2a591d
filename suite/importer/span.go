package importer

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/internal/rawjson"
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

func newSpan(id, parentID, name string) *span {
	return &span{id: id, parentID: parentID, name: name, attributes: map[string]gjson.Result{}}
}

func (s *span) String() string { return fmt.Sprintf("span %.64s (%.64s)", s.id, s.name) }

func (s *span) millis() int64 { return max(0, s.end.Sub(s.start).Milliseconds()) }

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

func (s *span) has(names ...string) bool { return present(s.value(names...)) }

// set adds an attribute, unless it is null.
func (s *span) set(name string, v gjson.Result) {
	if present(v) {
		s.attributes[name] = v
	}
}

// flatten adds a value that an exporter nested, under the dotted names that the conventions use.
func (s *span) flatten(name string, v gjson.Result, depth int) {
	const deepest = 10
	if name != "" {
		s.set(name, v)
		name += "."
	}
	numbersItems := v.IsArray() && strings.HasPrefix(name, "llm.") // as OpenInference does
	if depth < deepest && (v.IsObject() || numbersItems) {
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
			rest, below := strings.CutPrefix(name, prefix+".")
			if below && rest != "" && rest[0] >= '0' && rest[0] <= '9' {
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

// A branch puts a value together again from the attributes that it was spread over.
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
	leafIsWhole := b.leaf.IsObject() && !strings.Contains(b.leaf.Raw, `.`) // a dotted key would need spreading
	if b.below == nil || leafIsWhole {
		return rawjson.Of(b.leaf)
	}
	var items []trace.JSON
	var object rawjson.Object
	for _, key := range slices.SortedFunc(maps.Keys(b.below), numerically) {
		value := b.below[key].json()
		if _, err := strconv.Atoi(key); err == nil {
			items = append(items, value)
		} else {
			object = object.Set(key, value)
		}
	}
	if items != nil {
		return rawjson.List(items...)
	}
	return object.OrNil()
}

// numerically orders texts that differ only in a number by that number.
func numerically(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) }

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
