package volatile

import (
	"slices"
	"strings"
	"unicode"
)

// A line is a line of text with its volatile values.
type line struct {
	text  string
	spans []span
	// shape is the text without its volatile values.
	shape string
	// used marks a recorded line that has given its values to a line of the take.
	used bool
}

func (l *line) value(i int) string { return l.text[l.spans[i].start:l.spans[i].end] }

func (r *Rules) lines(text string, in scope, isToday func(date string) bool) []*line {
	var lines []*line
	for text := range strings.SplitSeq(text, "\n") {
		l := &line{text: text, spans: r.spans(text, in, isToday)}
		done := 0
		for _, s := range l.spans {
			placeholder := "\x00" + string(rune(s.kind-dateKind))
			l.shape += text[done:s.start] + placeholder
			done = s.end
		}
		l.shape += text[done:]
		lines = append(lines, l)
	}
	return lines
}

// restore returns text with the volatile values of recorded in place of its own.
func (r *Rules) restore(text string, recorded []*line, in scope) string {
	lines := r.lines(text, in, r.isTakeDay)
	values := recordedValues(lines, recorded)
	texts := make([]string, len(lines))
	for n, l := range lines {
		texts[n] = l.text
		for i, s := range slices.Backward(l.spans) {
			value, found := values[&l.spans[i]]
			if !found || value == l.value(i) {
				continue
			}
			deliberate := !s.isMask() && r.Tracked(l.value(i))
			if !deliberate && !r.isRecordedID(s, l.value(i)) {
				texts[n] = texts[n][:s.start] + value + texts[n][s.end:]
			}
		}
	}
	return strings.Join(texts, "\n")
}

// isRecordedID reports whether a mask has found a long id of the recorded world, such as that of another order. To put
// the recorded value in its place would hide that the agent now deals with something else.
func (r *Rules) isRecordedID(s span, value string) bool {
	const shortest = 16
	return s.isMask() && r.IsData != nil && len(value) >= shortest && !strings.Contains(value, ":") &&
		strings.ContainsFunc(value, unicode.IsLetter) && r.IsData(value)
}

// recordedValues finds the recorded value for each span of lines. Lines pair up by their shape. Values on edited lines
// pair up by the JSON key before them, and else in order, where both sides have as many of a kind.
func recordedValues(lines, recorded []*line) map[*span]string {
	values := map[*span]string{}
	onEditedLines := map[int][]labelled{} // by kind
	for _, l := range lines {
		if l.spans == nil {
			continue
		}
		old := useLine(recorded, l.shape)
		for i := range l.spans {
			s := &l.spans[i]
			if old == nil {
				onEditedLines[s.kind] = append(onEditedLines[s.kind], labelled{s, l.key(i)})
			} else {
				values[s] = old.value(i)
			}
		}
	}
	for kind, spans := range onEditedLines {
		old := unusedValues(recorded, kind)
		if len(old) != len(spans) {
			continue
		}
		for _, s := range spans {
			i := max(slices.IndexFunc(old, func(v keyedValue) bool { return v.key == s.key }), 0)
			values[s.span] = old[i].value
			old = slices.Delete(old, i, i+1)
		}
	}
	return values
}

// useLine returns the first unused line of the given shape, or nil, and marks it as used.
func useLine(recorded []*line, shape string) *line {
	for _, l := range recorded {
		if !l.used && l.shape == shape {
			l.used = true
			return l
		}
	}
	return nil
}

// A labelled is a span with the JSON key before it.
type labelled struct {
	*span
	key string
}

type keyedValue struct{ key, value string }

// key returns the JSON key that stands right before a span, or "".
func (l *line) key(i int) string {
	name, isKey := strings.CutSuffix(strings.TrimRight(l.text[:l.spans[i].start], `" `), `":`)
	if !isKey {
		return ""
	}
	return name[strings.LastIndexByte(name, '"')+1:]
}

func unusedValues(recorded []*line, kind int) []keyedValue {
	var values []keyedValue
	for _, l := range recorded {
		for i, s := range l.spans {
			if !l.used && s.kind == kind {
				values = append(values, keyedValue{l.key(i), l.value(i)})
			}
		}
	}
	return values
}
